//! `chandler leave`

use std::collections::BTreeMap;

use anyhow::{Context, anyhow, bail, ensure};
use kube::{Client, ResourceExt};

use super::{
    live::requests,
    member::{self, MemberArgs, PlatformClient, account},
    output::{note, print},
    target::block_on,
};
use crate::{
    api::{ClusterEntry, Name, Side, keys},
    client::{Fence, Policy, connection, discover, request},
    ledger::Membership,
    object::{Cause, Class, Failure, Key, Kind, Stamp},
    plan::{Kubeconfig, SystemNamespace, membership_key},
};

const EXAMPLES: &str = "\
The current context is the provisioner's. If this stops halfway, run it again.

Examples:
  chandler leave edge1
  chandler leave edge1 --clean --context kind-edge1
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

    /// The cluster no longer exists: change only the provisioner
    #[arg(long, conflicts_with_all = ["clean", "context"])]
    gone: bool,
}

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
        let entry = found.iter().flat_map(|platform| &platform.spec.clusters).find(|entry| entry.name == *name);
        let source = entry.and_then(|entry| entry.kubeconfig_secret_ref.as_ref());
        let source = source.map(|secret| Kubeconfig::new(secret, &self.member.namespace));
        let is_stored = request::get_optional(&provisioner.0, &joined.path()).await?.is_some();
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
        let workload = match self.gone {
            true => None,
            false => Some(self.connect(&provisioner, source.as_ref().unwrap_or(&joined), &platform).await?),
        };

        let remove = |clusters: &mut Vec<ClusterEntry>| clusters.retain(|entry| entry.name != *name);
        if found.is_some() && provisioner.edit_clusters(&platform, remove).await?.is_some() {
            note(format!(
                "{name}: warning: the Platform's file is now behind: if it lists {name}, take it out there too"
            ));
        }
        // Until the operator has let go, it would put back whatever is removed.
        let has_left = |found: Option<_>| match found {
            None => Ok(()),
            Some(_) => Err(format!("{name} is still a member: is the operator running, or does discovery find it?")),
        };
        self.member.wait_for(&provisioner, &platform, has_left).await?;
        note(format!("{name}: it is out of Platform {platform}, which revokes its access"));

        let own_secret = source.filter(|source| source.secret() != joined.secret());
        let mut stays = Vec::new();
        match &workload {
            Some(workload) => {
                stays.extend(self.let_go(workload, &platform, self.context.is_some() || own_secret.is_none()).await?)
            }
            None => stays.push(
                "on the cluster, if it still exists: everything, its membership ConfigMap and account included"
                    .to_owned(),
            ),
        }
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

    /// Reaches the cluster, and makes sure that it is the right one, before anything is changed.
    async fn connect(
        &self,
        provisioner: &PlatformClient,
        source: &Kubeconfig,
        platform: &Name,
    ) -> anyhow::Result<Client> {
        let name = &self.member.name;
        let remedy = "give --context, or --gone if the cluster no longer exists";
        let workload = if let Some(context) = &self.context {
            self.member.workload(context).await?.1
        } else {
            let secret = request::get_optional(&provisioner.0, &source.path()).await?;
            let secret = secret.with_context(|| format!("{} does not exist: {remedy}", source.secret()))?;
            let (rest_config, _) =
                source.open(&secret, Policy::default()).map_err(|problem| anyhow!("{problem}; {remedy}"))?;
            connection::build(&rest_config.config(), Fence::open())?.client
        };
        let membership = member::membership(&workload)
            .await
            .map_err(|failure| anyhow!("cannot reach {name}: {failure}; {remedy}"))?;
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
        let identity = member::identity(&workload).await?;
        ensure!(
            known.is_none_or(|known| known == identity),
            "that cluster is not {name}: check --context, or use --gone"
        );
        Ok(workload)
    }

    /// Returns what stays on the cluster.
    async fn let_go(&self, workload: &Client, platform: &Name, may_have_account: bool) -> anyhow::Result<Vec<String>> {
        let name = &self.member.name;
        let selector = format!("{}={platform},{}={}", keys::PLATFORM, keys::SIDE, Side::Workload.label());
        let (home, membership) = SystemNamespace::find(workload, &membership_key().name, Membership::is_in).await?;
        let recorded =
            membership.as_ref().and_then(Membership::read).map(|membership| membership.kinds).unwrap_or_default();
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for kind in [Kind::Namespace, Kind::SecretStore, Kind::Secret, Kind::ExternalSecret].into_iter().chain(recorded)
        {
            let Some(served) = discover(workload, &kind).await? else { continue };
            for object in &requests::pages(workload, &served.objects(&kind, ""), &selector, true).await? {
                let key = Key::of(&kind, object);
                let Some(stamp) = Stamp::read(&key, object) else { continue };
                // Deleting an ExternalSecret would delete the Secret that workloads use.
                let goes = stamp.record.class == Class::Token
                    || (stamp.record.class == Class::Store && kind == Kind::SecretStore);
                if self.clean && goes {
                    let collection = served.objects(&kind, &key.namespace).url_path;
                    member::delete(workload, &format!("{collection}/{}", key.name)).await?;
                    note(format!("{name}: deleted {key}"));
                } else {
                    *counts.entry(kind.name().to_owned()).or_default() += 1;
                }
            }
        }
        member::remove_membership(workload, platform).await?;
        let as_itself = self.context.is_none();
        if may_have_account && account::remove(workload, as_itself).await? {
            let is_out = async || match member::identity(workload).await {
                Err(Failure { cause: Cause::Unauthorized | Cause::Forbidden, .. }) => Ok(()),
                _ if !as_itself => Ok(()),
                _ => Err("the account still has its rights: run this again with --context".to_owned()),
            };
            self.member.poll(is_out).await?;
            note(format!("{name}: removed its account"));
        }
        let objects = counts.into_iter().map(|(kind, count)| format!("on the cluster: {count} of kind {kind}"));
        let namespace = (home == SystemNamespace::Hosted)
            .then(|| format!("on the cluster: Namespace/{}, which had its membership ConfigMap", home.namespace()));
        Ok(objects.chain(namespace).collect())
    }
}
