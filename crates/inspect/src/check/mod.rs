//! Walks the chain from each source Secret to its copy, and names the first broken link.

mod chain;
mod copies;
mod evidence;
mod link;
mod report;
mod upgrade;
mod wanted;
mod warnings;

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Delivery, Name, Reason};
use chandler_client::discover;
use chandler_core::{
    ledger::copies::ANY_NAMESPACE,
    object::{Failure, Key, Kind, Owner, Problem, SigningKey},
    plan::{ClaimGroupId, Plan, Role, Target},
    secrets::SourceSecrets,
};
use futures::{StreamExt, TryStreamExt, stream};
use kube::Client;

use crate::{
    live::{
        AT_ONCE, ConnectedMember, LivePlan, ProvisionerClient,
        copies::{CopyState, Planned},
        distributed,
    },
    names::require_known,
    offline::Input,
};
use chain::StoreVerdict;
use evidence::{MemberEvidence, ProvisionerEvidence};
use report::{Chain, CheckReport};
use wanted::{Wanted, awaits_rollout};

pub use link::{Broken, Link};

/// An empty list stands for all.
pub struct Selection {
    pub clusters: Vec<Name>,
    pub namespaces: Vec<Name>,
    /// A service whose distributed copies are walked in every namespace. With one, no list stands for all namespaces.
    pub service: Option<Owner>,
}

impl Selection {
    fn has_namespace(&self, name: &Name) -> bool {
        (self.namespaces.is_empty() && self.service.is_none()) || self.namespaces.contains(name)
    }

    fn has_all_of(&self, owner: &Owner) -> bool {
        self.service.as_ref().map_or(self.namespaces.is_empty(), |service| service == owner)
    }
}

/// Reads the selected clusters of one Platform or of all, and walks their chains.
pub async fn check(
    provisioner: &ProvisionerClient,
    platform: Option<&Name>,
    selection: &Selection,
) -> anyhow::Result<CheckReport> {
    let mut live_plans = LivePlan::take_each(provisioner, platform, &selection.clusters).await?;
    for live_plan in live_plans.iter_mut().filter(|it| upgrade::is_due(it) && selection.namespaces.is_empty()) {
        live_plan.add_content(provisioner, &Input::default()).await?;
    }
    let report = walk(provisioner, &live_plans, selection).await?;
    // Only a member knows the namespaces of its distributed copies.
    let is_unlisted = |chain: &Chain| chain.namespace.as_ref().is_none_or(|it| it == ANY_NAMESPACE);
    let distributes = live_plans.iter().flat_map(|it| it.plan.units.values()).any(|it| !it.distributed.is_empty());
    if !(distributes && report.chains.iter().any(is_unlisted)) {
        let managed = live_plans.iter().flat_map(|it| namespaces(&it.plan));
        let walked = report.chains.iter().filter_map(|chain| chain.namespace.as_ref());
        require_known("managed namespace", &selection.namespaces, managed.chain(walked).collect::<BTreeSet<_>>())?;
    }
    Ok(report)
}

pub async fn walk(
    provisioner: &ProvisionerClient,
    live_plans: &[LivePlan],
    selection: &Selection,
) -> anyhow::Result<CheckReport> {
    let mut report = CheckReport::default();
    for live_plan in live_plans {
        let chosen = namespaces(&live_plan.plan).filter(|name| selection.has_namespace(name));
        let sources = stream::iter(chosen).map(async |name| anyhow::Ok((name, read_source(provisioner, name).await?)));
        let sources = sources.buffered(AT_ONCE).try_collect().await?;
        let is_chosen = |copies: &Vec<Key>| {
            copies.iter().any(|it| it.namespace.is_empty() || selection.has_namespace(&it.namespace))
        };
        let copied = live_plan
            .plan
            .source_secrets()
            .into_iter()
            .filter(|(_, copies)| is_chosen(copies))
            .map(|(source, _)| source);
        let signing_key = SigningKey::generate();
        let mut copied = provisioner.source_secrets(copied, &signing_key).await?;
        provisioner.add_versions(&live_plan.plan, &mut copied, &signing_key).await?;
        provisioner.renew_bundles(&live_plan.plan, &mut copied, &signing_key).await?;
        let walk = Walk { selection, plan: &live_plan.plan, sources, copied, signing_key };
        report
            .warnings
            .extend(live_plan.plan.warnings().into_iter().map(|(owner, warning)| format!("{owner}: {warning}")));
        report.warnings.extend(live_plan.warnings.iter().cloned());
        let found = walk.sources.iter().map(|(name, found)| (*name, found));
        report.changes.extend(upgrade::changes(live_plan, found, selection).await);
        let parts = stream::iter(&live_plan.members).map(|(name, reached)| walk.cluster(name, reached));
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
    plan.units.keys().filter_map(|id| if let ClaimGroupId::Namespace(name) = id { Some(name) } else { None })
}

struct Walk<'a> {
    selection: &'a Selection,
    plan: &'a Plan,
    sources: BTreeMap<&'a Name, ProvisionerEvidence>,
    copied: SourceSecrets,
    /// For comparing a copy with its source.
    signing_key: SigningKey,
}

impl Walk<'_> {
    async fn cluster(&self, cluster: &Name, reached: &Result<ConnectedMember, Problem>) -> CheckReport {
        let chain = || Chain { platform: self.plan.fleet().name.clone(), cluster: cluster.clone(), ..Chain::default() };
        let stop = |mut report: CheckReport, broken| {
            report.chains.push(Chain { broken: Some(broken), ..chain() });
            report
        };
        let client = match reached {
            Ok(reached) => &reached.client,
            Err(problem)
                if problem.reason == Reason::Unreachable
                    && self.plan.fleet().members.get(cluster).is_some_and(|it| it.has_tunnel()) =>
            {
                let chain =
                    Chain { broken: Some(Broken::from_problem(Link::Cluster, problem)), unchecked: true, ..chain() };
                return CheckReport { chains: vec![chain], ..CheckReport::default() };
            }
            Err(problem) => {
                use Reason::*;
                let is_kubeconfig = matches!(problem.reason, KubeconfigMissing | KubeconfigInvalid | Unauthorized);
                return stop(
                    CheckReport::default(),
                    Broken::from_problem(if is_kubeconfig { Link::Kubeconfig } else { Link::Cluster }, problem),
                );
            }
        };
        let mut report = CheckReport { chains: self.distributed(client, cluster).await, ..CheckReport::default() };
        let served: BTreeSet<_> = report.chains.iter().filter_map(|it| it.namespace.clone()).collect();
        let mut stores = Vec::new();
        for (&namespace, source) in &self.sources {
            let direct = self.copies(client, cluster, namespace, Delivery::Direct).await;
            let has_direct = !direct.is_empty() || served.contains(namespace);
            report.warnings.extend(
                direct.iter().filter(|(_, judged)| matches!(judged, Ok(CopyState::Earlier(_)))).map(|(name, _)| {
                    let cause = "its rollout keeps some members on an earlier value";
                    format!(
                        "Secret/{namespace}/{name}: {cause}: see `chandler rollout status secret/{namespace}/{name}`"
                    )
                }),
            );
            let chain_of = |(name, judged): (Name, Result<CopyState, Broken>)| Chain {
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

    /// A chain for each distributed copy, or one for all of an entry's if they cannot be listed.
    async fn distributed(&self, client: &Client, cluster: &Name) -> Vec<Chain> {
        let (plan, selection, target) = (self.plan, self.selection, Target::Member(cluster.clone()));
        let entries = plan.distributions(&target).filter(|it| !awaits_rollout(plan, &it.owner, cluster));
        let entries = entries.filter(|it| selection.has_all_of(&it.owner) || !selection.namespaces.is_empty());
        let (wanted, sources) = ((plan, entries.collect::<Vec<_>>()), (&self.copied, &self.signing_key));
        let mut chains = Vec::new();
        for (entry, compared) in distributed::compare((client, cluster), wanted, sources).await {
            let chain = |namespace: Name, broken: Option<Broken>| Chain {
                platform: plan.fleet().name.clone(),
                cluster: cluster.clone(),
                namespace: Some(namespace),
                copy: Some(entry.name.clone()),
                kind: (entry.kind == Kind::ConfigMap).then_some("ConfigMap"),
                distributed_by: Some((entry.owner.clone(), entry.copy.field.clone())),
                broken,
                ..Chain::default()
            };
            let frozen = Some(&entry.owner).filter(|owner| plan.constraints.freezes(owner, Some(cluster)));
            match compared {
                Err(failure) => chains.push(chain(ANY_NAMESPACE.into(), Some(unreadable(failure)))),
                Ok(compared) => {
                    for (copy, state) in compared {
                        if selection.has_all_of(&entry.owner) || selection.has_namespace(&copy.key.namespace) {
                            chains.push(chain(copy.key.namespace.clone(), copies::judge(&copy, &state, frozen).err()));
                        }
                    }
                }
            }
        }
        chains
    }

    /// Compares each copy of this delivery with its source.
    async fn copies(
        &self,
        client: &Client,
        cluster: &Name,
        namespace: &Name,
        delivery: Delivery,
    ) -> Vec<(Name, Result<CopyState, Broken>)> {
        let planned = Planned::on(self.plan, cluster, Some(namespace))
            .into_iter()
            .filter(|it| it.delivery == delivery && !awaits_rollout(self.plan, it.owner, cluster));
        let judged = stream::iter(planned).map(async |copy| {
            let state = copy.compare(client, &self.copied, &self.signing_key).await.map_err(unreadable);
            let frozen = Some(copy.owner).filter(|owner| self.plan.constraints.freezes(owner, Some(cluster)));
            (copy.key.name.clone(), state.and_then(|state| copies::judge(&copy, &state, frozen).map(|()| state)))
        });
        judged.buffered(4).collect().await
    }
}

fn unreadable(failure: Failure) -> Broken {
    Broken::new(
        Link::Cluster,
        &failure,
        failure.next_step("run `chandler join` again, or grant the kubeconfig's user that right"),
    )
}
