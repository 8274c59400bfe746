//! `chandler check`

mod chain;
mod copies;
mod evidence;
mod link;
mod report;
mod upgrade;
mod wanted;
mod warnings;

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use kube::Client;

use super::{
    Verdict,
    args::{label, require_known},
    live::{AT_ONCE, ConnectFleet, ProvisionerClient, Reached, Survey, copies::Planned},
    output::{Format, count, note},
    target::block_on,
};
use crate::{
    api::{Delivery, Name, Reason},
    client::discover,
    object::{Failure, Key, Kind, Problem, SigningKey},
    offline::Input,
    plan::{Plan, Role, UnitId},
    secrets::Sources,
};
use chain::StoreVerdict;
use evidence::{MemberEvidence, ProvisionerEvidence};
pub use link::{Broken, Link};
use report::{Chain, CheckReport};
use wanted::Wanted;

/// Find out why a secret is not arriving: walk the chain of each store and Direct copy, and name the first broken link
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler check
  chandler check --cluster core1 --namespace payments

Exits with 0 if every chain holds, 1 if one is broken, and 2 on an error.")]
pub struct Args {
    /// Only these clusters
    #[arg(long, value_name = "NAME", value_parser = label, value_delimiter = ',')]
    cluster: Vec<Name>,

    /// Only these managed namespaces
    #[arg(short, long, value_name = "NAME", value_parser = label, value_delimiter = ',')]
    namespace: Vec<Name>,

    /// Only this Platform
    #[arg(long, value_name = "NAME", value_parser = label)]
    platform: Option<Name>,

    /// How the result is printed
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,

    #[command(flatten)]
    connect: ConnectFleet,
}

pub fn run(args: &Args) -> anyhow::Result<Verdict> {
    let report = block_on(async {
        let provisioner = args.connect.open().await?;
        let mut surveys = Survey::take_each(&provisioner, args.platform.as_ref(), &args.cluster).await?;
        for survey in surveys.iter_mut().filter(|it| upgrade::is_due(it) && args.namespace.is_empty()) {
            survey.add_content(&provisioner, &Input::default()).await?;
        }
        require_known("managed namespace", &args.namespace, surveys.iter().flat_map(|it| namespaces(&it.plan)))?;
        walk(&provisioner, &surveys, &Selection { clusters: args.cluster.clone(), namespaces: args.namespace.clone() })
            .await
    })?;
    args.output.print(&report, || report.text())?;
    let broken = report.chains.iter().filter(|chain| chain.broken.is_some()).count();
    let (chains, warnings) = (count(report.chains.len(), "chain"), count(report.warnings.len(), "warning"));
    let changes = (!report.changes.is_empty()).then(|| format!(", {}", count(report.changes.len(), "upgrade change")));
    note(format!("{chains}: {broken} broken, {warnings}{}", changes.unwrap_or_default()));
    Ok(Verdict::clean_if(broken == 0))
}

/// An empty list stands for all.
pub struct Selection {
    pub clusters: Vec<Name>,
    pub namespaces: Vec<Name>,
}

impl Selection {
    fn has_namespace(&self, name: &Name) -> bool {
        self.namespaces.is_empty() || self.namespaces.contains(name)
    }
}

pub async fn walk(
    provisioner: &ProvisionerClient,
    surveys: &[Survey],
    selection: &Selection,
) -> anyhow::Result<CheckReport> {
    let mut report = CheckReport::default();
    for survey in surveys {
        let chosen = namespaces(&survey.plan).filter(|name| selection.has_namespace(name));
        let sources = stream::iter(chosen).map(async |name| anyhow::Ok((name, read_source(provisioner, name).await?)));
        let sources = sources.buffered(AT_ONCE).try_collect().await?;
        let is_chosen = |copies: &Vec<Key>| copies.iter().any(|it| selection.has_namespace(&it.namespace));
        let copied =
            survey.plan.sources().into_iter().filter(|(_, copies)| is_chosen(copies)).map(|(source, _)| source);
        let signing_key = SigningKey::generate();
        let copied = provisioner.sources(copied, &signing_key).await?;
        let walk = Walk { selection, plan: &survey.plan, sources, copied, signing_key };
        report
            .warnings
            .extend(survey.plan.warnings().into_iter().map(|(owner, warning)| format!("{owner}: {warning}")));
        let found = walk.sources.iter().map(|(name, found)| (*name, found));
        report.changes.extend(upgrade::changes(survey, found, selection).await);
        let parts = stream::iter(&survey.members).map(|(name, reached)| walk.cluster(name, reached));
        for part in parts.buffered(AT_ONCE).collect::<Vec<_>>().await {
            report.chains.extend(part.chains);
            report.warnings.extend(part.warnings);
        }
    }
    Ok(report)
}

async fn read_source(provisioner: &ProvisionerClient, namespace: &Name) -> anyhow::Result<ProvisionerEvidence> {
    let source = ProvisionerEvidence::read(&provisioner.client, namespace).await;
    source.map_err(|failure| anyhow::anyhow!("cannot read the provisioner's namespace {namespace}: {failure}"))
}

fn namespaces(plan: &Plan) -> impl Iterator<Item = &Name> {
    plan.units.keys().filter_map(|id| if let UnitId::Namespace(name) = id { Some(name) } else { None })
}

struct Walk<'a> {
    selection: &'a Selection,
    plan: &'a Plan,
    sources: BTreeMap<&'a Name, ProvisionerEvidence>,
    copied: Sources,
    /// For comparing a copy with its source.
    signing_key: SigningKey,
}

impl Walk<'_> {
    async fn cluster(&self, cluster: &Name, reached: &Result<Reached, Problem>) -> CheckReport {
        let chain = || Chain { platform: self.plan.fleet().name.clone(), cluster: cluster.clone(), ..Chain::default() };
        let stop = |mut report: CheckReport, broken| {
            report.chains.push(Chain { broken: Some(broken), ..chain() });
            report
        };
        let client = match reached {
            Ok(reached) => &reached.client,
            Err(problem) => {
                use Reason::*;
                let is_kubeconfig = matches!(problem.reason, KubeconfigMissing | KubeconfigInvalid | Unauthorized);
                return stop(
                    CheckReport::default(),
                    Broken::from_problem(if is_kubeconfig { Link::Kubeconfig } else { Link::Cluster }, problem),
                );
            }
        };
        let mut report = CheckReport::default();
        let mut stores = Vec::new();
        for (&namespace, source) in &self.sources {
            let direct = self.copies(client, cluster, namespace, Delivery::Direct).await;
            let has_direct = !direct.is_empty();
            let chain_of = |(name, judged): (Name, Result<(), Broken>)| Chain {
                namespace: Some(namespace.clone()),
                copy: Some(name),
                broken: judged.err(),
                ..chain()
            };
            report.chains.extend(direct.into_iter().map(chain_of));
            match Wanted::of(self.plan, cluster, namespace) {
                Ok(wanted) => stores.extend(wanted.into_iter().map(|wanted| (wanted, source))),
                // That a namespace has no store on a cluster is a fault only if that very pair was asked about.
                Err(Broken { link: Link::Namespace, .. })
                    if has_direct || self.selection.clusters.is_empty() || self.selection.namespaces.is_empty() => {}
                Err(broken) => {
                    report.chains.push(Chain { namespace: Some(namespace.clone()), broken: Some(broken), ..chain() })
                }
            }
        }
        if stores.is_empty() {
            return report;
        }
        let served = futures::try_join!(discover(client, &Kind::SecretStore), discover(client, &Kind::ExternalSecret));
        let served = match served {
            Ok((Some(stores), Some(copies))) => [stores, copies],
            Ok(_) => {
                return stop(
                    report,
                    Broken::new(
                        Link::Eso,
                        "its CRDs are missing",
                        "install the External Secrets Operator on the cluster",
                    ),
                );
            }
            Err(failure) => return stop(report, unreadable(failure)),
        };
        let read = stream::iter(&stores).map(|(wanted, _)| MemberEvidence::read(client, &served, wanted)).buffered(4);
        for ((wanted, source), delivered) in stores.iter().zip(read.collect::<Vec<_>>().await) {
            report.warnings.extend(delivered.iter().flat_map(|delivered| warnings::of(wanted, source, delivered)));
            let store =
                delivered.map_err(unreadable).and_then(|it| chain::judge(wanted, source, &it, jiff::Timestamp::now()));
            let (namespace, store_name) = (Some(wanted.namespace.clone()), Some(wanted.role.store()));
            let mut chain = Chain { namespace, store: store_name, ..chain() };
            match store {
                Err(broken) => chain.broken = Some(broken),
                Ok(StoreVerdict { mut copies, certificate }) => {
                    let first = copies.values().next().cloned().or(certificate);
                    if wanted.role == Role::Reader {
                        let compared = self.copies(client, cluster, &wanted.namespace, Delivery::ExternalSecrets).await;
                        for (name, broken) in compared.into_iter().filter_map(|(name, it)| Some((name, it.err()?))) {
                            copies.entry(name).or_insert(broken);
                        }
                    }
                    chain.broken = first.or_else(|| copies.values().next().cloned());
                    chain.broken_copies = Some(copies);
                }
            }
            report.chains.push(chain);
        }
        report
    }

    /// Compares each copy of this delivery with its source.
    async fn copies(
        &self,
        client: &Client,
        cluster: &Name,
        namespace: &Name,
        delivery: Delivery,
    ) -> Vec<(Name, Result<(), Broken>)> {
        let planned = Planned::on(self.plan, cluster, Some(namespace)).into_iter().filter(|it| it.delivery == delivery);
        let judged = stream::iter(planned).map(async |copy| {
            let state = copy.compare(client, &self.copied, &self.signing_key).await.map_err(unreadable);
            let frozen = Some(copy.owner).filter(|owner| self.plan.terms.freezes(owner, Some(cluster)));
            (copy.key.name.clone(), state.and_then(|state| copies::judge(&copy, &state, frozen)))
        });
        judged.buffered(4).collect().await
    }
}

fn unreadable(failure: Failure) -> Broken {
    Broken::new(Link::Cluster, failure, "check the API server, and the rights of the kubeconfig's user")
}
