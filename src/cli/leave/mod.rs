//! `chandler leave`

mod purge;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, anyhow, bail, ensure};
use chandler_api::Name;
use chandler_client::{Fence, Policy, probe, request, tunnel::needs_tunnel};
use chandler_core::{
    object::{Category, Cause, Failure, Key, Kind},
    plan::{CredentialSource, SystemNamespace},
};
use chandler_inspect::{
    live::{self, MemberObject, ProvisionerClient, objects_on},
    text::note,
};
use kube::{Client, ResourceExt};

use super::{
    member::{self, MemberArgs, PlatformClient, account},
    output::print,
    target::block_on,
};
use purge::Purge;

const EXAMPLES: &str = "\
The current context is the provisioner's. If this stops halfway, run it again.

Examples:
  chandler leave edge1
  chandler leave edge1 --clean --context kind-edge1
  chandler leave edge1 --purge
  chandler leave edge1 --gone";

/// Remove a cluster from its Platform, with its stored credential and its account
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    member: MemberArgs,

    /// The context of the cluster that leaves [default: use its stored credential]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,

    /// Also delete the tokens and SecretStores that Chandler put there
    #[arg(long)]
    clean: bool,

    /// First withdraw every namespace, service and refresh from it, copies included, after showing what that deletes
    #[arg(long)]
    purge: bool,

    /// With --purge on a terminal, do not ask
    #[arg(short, long, requires = "purge")]
    yes: bool,

    /// The cluster no longer exists: change only the provisioner
    #[arg(long, conflicts_with_all = ["clean", "context", "purge"])]
    gone: bool,
}

/// The copies on a cluster, each with its source Secret if that is known.
type Copies = BTreeMap<Key, Option<String>>;

pub fn run(args: &Args) -> anyhow::Result<()> {
    block_on(args.leave())
}

impl Args {
    async fn leave(&self) -> anyhow::Result<()> {
        let name = &self.member.name;
        let provisioner = self.member.provisioner().await?;
        let found = provisioner.platform(self.member.platform.as_ref()).await?;
        let platform = found.as_ref().map(|platform| platform.name_any().into()).or(self.member.platform.clone());
        let platform: Name =
            platform.context("there is no Platform: name the one that the cluster had with --platform")?;

        let joined = self.member.credential(&provisioner, &platform).await?;
        let entries = found.as_ref().map_or(&[][..], |platform| &platform.spec.clusters);
        let listed = CredentialSource::listed(entries, &self.member.namespace);
        let source = listed.into_iter().find(|(entry, _)| entry.name == *name).map(|(_, source)| source);
        let stored = request::get_optional(&provisioner.0, &joined.path()).await?;
        let is_stored = stored.is_some();
        let has_tunnel = stored.as_ref().is_some_and(needs_tunnel);
        let is_out_of_reach = has_tunnel && self.context.is_none() && !self.gone;
        ensure!(
            !(is_out_of_reach && (self.clean || self.purge)),
            "only the operator can reach {name}, through its tunnel: --clean and --purge need --context"
        );
        if source.is_none() && !is_stored {
            let is_member = provisioner.workload_cluster(&platform, name).await?.is_some();
            ensure!(
                !is_member,
                "{name} was discovered: delete or relabel the object that it came from, then run this with --context"
            );
            ensure!(
                self.context.is_some(),
                "Platform {platform} has no cluster {name}; to remove a membership ConfigMap that it left, give --context"
            );
        }
        let workload = match self.gone || is_out_of_reach {
            true => None,
            false => {
                let source = source.clone().unwrap_or_else(|| CredentialSource::Stored(joined.clone(), None));
                Some(self.connect(&provisioner, &source, &platform).await?)
            }
        };

        let fleet = self.member.fleet().await?;
        if let Some(workload) = workload.as_ref().filter(|_| self.purge) {
            ensure!(
                source.is_some(),
                "{name} is not a member of Platform {platform}, so nothing can be withdrawn from it: join it again \
                 first, or leave out --purge"
            );
            Purge { member: &self.member, fleet: &fleet, platform: &platform, workload }.run(self.yes).await?;
        }
        if found.is_some() && provisioner.edit_cluster(&platform, name, |_| None).await? {
            note(format!("{name}: warning: the Platform's file is now behind: take {name} out there too"));
        }
        // Until the operator has let go, it would put back whatever is removed.
        let has_left = |found: Option<_>| match found {
            None => Ok(()),
            Some(_) => Err(format!("{name} is still a member: is the operator running, or does discovery find it?")),
        };
        self.member.wait_for(&provisioner, &platform, has_left).await?;
        note(format!("{name}: it is out of Platform {platform}, which revokes its access"));

        let own_secret =
            source.as_ref().and_then(CredentialSource::kubeconfig).filter(|source| source.secret() != joined.secret());
        let mut stays = Vec::new();
        let (mut copies, values) = self.noted_copies(&fleet, &platform).await.unwrap_or_else(|error| {
            note(format!("{name}: warning: the sources of its copies are not known: {error:#}"));
            Default::default()
        });
        match &workload {
            Some(workload) => {
                let may_have_account = self.context.is_some() || own_secret.is_none();
                stays.extend(self.let_go(workload, &platform, may_have_account, &mut copies).await?);
                stays.extend((!may_have_account).then(|| {
                    "on the cluster: the account of your kubeconfig, with its rights; --context removes one that \
                     `chandler join --print` gave"
                        .to_owned()
                }));
            }
            None if is_out_of_reach => stays.push(format!(
                "on the cluster, which only the operator could reach: everything, its relay and account included; the \
                 relay's credential has ended, and `chandler leave {name} --context CONTEXT` removes both"
            )),
            None => stays.push(
                "on the cluster, if it still exists: everything, its membership ConfigMap and account included"
                    .to_owned(),
            ),
        }
        stays.extend(copies.iter().map(|(copy, source)| match source {
            Some(source) => {
                format!("on the cluster: {copy}, a copy of {source}: change that if the cluster must not know it")
            }
            None => format!("on the cluster: {copy}, a copy"),
        }));
        stays.extend(
            values.iter().map(|it| format!("on the cluster: {it}: change that if the cluster must not know it")),
        );
        if member::delete(&provisioner.0, &joined.path()).await? {
            note(format!("{name}: deleted {}", joined.secret()));
        }
        stays.extend(
            own_secret
                .map(|source| format!("on the provisioner: {}, which `chandler join` did not make", source.secret())),
        );
        stays.push(
            "on the provisioner: any resources made for it, which the Platform's status lists as orphans".to_owned(),
        );
        print(&format!("{name} has left. What stays:\n  {}\n", stays.join("\n  "))).map(drop)
    }

    /// The copies that the operator has noted for the cluster, and whose source Secrets have not changed since. Then
    /// likewise the releases that have a Secret's values.
    async fn noted_copies(
        &self,
        fleet: &ProvisionerClient,
        platform: &Name,
    ) -> anyhow::Result<(Copies, BTreeSet<String>)> {
        let (lists, key) = (fleet.copy_lists(Some(platform)).await?, fleet.signing_key().await?);
        let noted = lists.iter().flat_map(|(_, list)| list.iter()).filter(|(on, _)| on.name == self.member.name);
        let (mut copies, mut values) = (Copies::new(), BTreeSet::new());
        for (_, copy) in noted {
            let source = fleet.get(&copy.source()).await?;
            if copy.is_values && copy.is_current(source.as_slice(), &key) {
                values.insert(format!(
                    "the release {}/{}, with values of {}",
                    copy.namespace,
                    copy.name,
                    copy.source()
                ));
            } else if copy.is_current(source.as_slice(), &key) {
                let title =
                    copy.source_cluster().iter().fold(copy.named().to_string(), |it, on| format!("{it} on {on}"));
                copies.insert(Key::new(Kind::Secret, &copy.namespace, copy.name.clone()), Some(title));
            }
        }
        Ok((copies, values))
    }

    /// Reaches the cluster, and makes sure that it is the right one, before anything is changed.
    async fn connect(
        &self,
        provisioner: &PlatformClient,
        source: &CredentialSource,
        platform: &Name,
    ) -> anyhow::Result<Client> {
        let name = &self.member.name;
        let remedy = "give --context, or --gone if the cluster no longer exists";
        let workload = if let Some(context) = &self.context {
            self.member.workload(context).await?.1
        } else {
            let accessor = live::accessor((&provisioner.0, &self.member.namespace), source, Policy::default()).await;
            accessor.map_err(|problem| anyhow!("{problem}; {remedy}"))?.connect(Fence::open())?.client
        };
        let membership =
            live::membership(&workload).await.map_err(|failure| anyhow!("cannot reach {name}: {failure}; {remedy}"))?;
        if let Some(membership) =
            membership.filter(|membership| (&membership.platform, &membership.cluster) != (platform, name))
        {
            bail!(
                "that cluster is {} of Platform {}: check --context, or use --gone to leave it alone",
                membership.cluster,
                membership.platform
            );
        }
        let known = provisioner
            .workload_cluster(platform, name)
            .await?
            .and_then(|workload_cluster| workload_cluster.status?.identity);
        let identity = probe::identity(&workload).await?;
        ensure!(
            known.is_none_or(|known| known == identity),
            "that cluster is not {name}: check --context, or use --gone"
        );
        Ok(workload)
    }

    /// Returns what stays on the cluster, and adds the copies among that to `copies`.
    async fn let_go(
        &self,
        workload: &Client,
        platform: &Name,
        may_have_account: bool,
        copies: &mut Copies,
    ) -> anyhow::Result<Vec<String>> {
        let name = &self.member.name;
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        let (system_namespace, objects) = objects_on(workload, platform).await?;
        for MemberObject { key, path, record, .. } in objects {
            // Deleting an ExternalSecret would delete the Secret that workloads use.
            let goes =
                record.class == Category::Token || (record.class == Category::Store && key.kind == Kind::SecretStore);
            if self.clean && goes {
                member::delete(workload, &path).await?;
                note(format!("{name}: deleted {key}"));
                continue;
            }
            *counts.entry(key.kind.name().to_owned()).or_default() += 1;
            if record.is_copy(&key.kind) {
                copies.entry(key.carried()).or_default();
            }
        }
        member::remove_membership(workload, platform).await?;
        let as_itself = self.context.is_none();
        if !as_itself && member::relay::remove(workload).await? {
            note(format!("{name}: removed its relay"));
        }
        if may_have_account && account::remove(workload, as_itself).await? {
            let is_out = async || match probe::identity(workload).await {
                Err(Failure { cause: Cause::Unauthorized | Cause::Forbidden, .. }) => Ok(()),
                _ if !as_itself => Ok(()),
                Err(failure) => Err(format!("cannot tell whether its account is gone: {failure}")),
                Ok(_) => Err("the account still has its rights: run this again with --context".to_owned()),
            };
            self.member.poll(is_out).await?;
            note(format!("{name}: removed its account"));
        }
        let objects = counts.into_iter().map(|(kind, count)| format!("on the cluster: {count} of kind {kind}"));
        let namespace = (system_namespace == SystemNamespace::Hosted).then(|| {
            format!("on the cluster: Namespace/{}, which had its membership ConfigMap", system_namespace.namespace())
        });
        Ok(objects.chain(namespace).collect())
    }
}
