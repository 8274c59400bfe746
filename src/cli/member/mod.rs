//! What `join` and `leave` share: the two clusters that they speak to, and the Platform's list.

pub mod account;
pub mod allow;
pub mod relay;
mod rights;

use std::path::PathBuf;

use anyhow::{Context, anyhow, bail};
use chandler_api::{ClusterEntry, Interval, Name, PROVISIONER, Platform, WorkloadCluster, keys, workload_cluster_name};
use chandler_client::{self as client, Fence, classify, connection, credential::system_namespace, request};
use chandler_core::{
    inputs::joined::{self, MANAGER},
    json::ObjectExt,
    ledger::Membership,
    object::{Cause, Failure, annotation},
    plan::{KubeconfigLocation, SystemNamespace, membership_key},
};
use chandler_inspect::live::{ProvisionerClient, requests};
use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, Patch, PatchParams},
    core::Request,
};
use serde_json::{Value, json};

use super::{
    args::{interval, label},
    connect::open_provisioner,
    deadline::Deadline,
    target::{CachedKubeconfig, KubeArgs},
};

#[derive(clap::Args)]
pub struct MemberArgs {
    /// The cluster's name in the Platform
    #[arg(value_parser = cluster_name)]
    pub name: Name,

    /// The kubeconfig file [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    #[arg(skip)]
    reading: CachedKubeconfig,

    /// The provisioner's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    provisioner_context: Option<String>,

    /// The Platform [default: the only one]
    #[arg(long, value_name = "NAME", value_parser = label)]
    pub platform: Option<Name>,

    /// The operator's namespace
    #[arg(short, long, default_value = "chandler-system", value_parser = label)]
    pub namespace: Name,

    /// How long to wait for the operator
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = interval)]
    timeout: Interval,
}

fn cluster_name(text: &str) -> Result<Name, &'static str> {
    label(text).ok().filter(|name| name != PROVISIONER).ok_or("use a DNS label other than provisioner")
}

impl MemberArgs {
    pub fn context(&self, context: Option<&String>) -> KubeArgs {
        KubeArgs { kubeconfig: self.kubeconfig.clone(), context: context.cloned(), reading: self.reading.clone() }
    }

    /// A context of the user's own, reached as the operator reaches a member, so that both accept the same certificates.
    pub async fn workload(&self, context: &String) -> anyhow::Result<(kube::Config, Client)> {
        let config = self.context(Some(context)).config().await?;
        let connection = connection::build(&config, Fence::open())
            .map_err(|error| anyhow!("{context}: {error}; `kubectl --context {context} version` may show why"))?;
        Ok((config, connection.client))
    }

    pub async fn provisioner(&self) -> anyhow::Result<PlatformClient> {
        Ok(PlatformClient(self.context(self.provisioner_context.as_ref()).client().await?))
    }

    /// Where `join` keeps the cluster's credential: in the Secret that its entry names, so that the Platform's file stays
    /// right, unless that is someone else's or another entry names it too.
    pub async fn credential(&self, provisioner: &PlatformClient, platform: &str) -> anyhow::Result<KubeconfigLocation> {
        let plain =
            |name| KubeconfigLocation { namespace: self.namespace.clone(), name, ..KubeconfigLocation::default() };
        let (mut own, mut others) = (None, Vec::new());
        for listed in provisioner.platforms().await? {
            for entry in &listed.spec.clusters {
                let source =
                    entry.kubeconfig_secret_ref.as_ref().map(|it| KubeconfigLocation::new(it, &self.namespace));
                match listed.name_any() == platform && entry.name == self.name {
                    true => own = source,
                    false => others.extend(source.map(|it| it.secret())),
                }
            }
        }
        let is_made_for_it = |secret: &Value| {
            [keys::PLATFORM, keys::CLUSTER].map(|key| annotation(secret, key)) == [Some(platform), Some(&self.name)]
        };
        let named = match own {
            Some(named) => Some(named),
            // A `leave` that stopped halfway has taken the entry out.
            None => {
                let made = joined_secrets(&provisioner.0, &self.namespace).await.unwrap_or_default();
                made.iter().find(|it| is_made_for_it(it)).map(|it| plain(it.name().into()))
            }
        };
        if let Some(named) = named.filter(|it| *it == plain(it.name.clone()) && !others.contains(&it.secret()))
            && request::get_optional(&provisioner.0, &named.path()).await?.as_ref().is_none_or(is_made_for_it)
        {
            return Ok(named);
        }
        Ok(plain(joined_secret_name(platform, &self.name)))
    }

    /// For what a command does with the whole fleet.
    pub async fn fleet(&self) -> anyhow::Result<ProvisionerClient> {
        open_provisioner(&self.context(self.provisioner_context.as_ref()), &self.namespace).await
    }

    /// Asks until the answer is `Ok`. An `Err` says what is still awaited.
    pub async fn poll(&self, check: impl AsyncFnMut() -> Result<(), String>) -> anyhow::Result<()> {
        Deadline::after(self.timeout.get()).poll(check).await.map_err(|awaited| self.gave_up(&awaited))
    }

    /// Waits until `check` accepts the member's WorkloadCluster, or that there is none.
    pub async fn wait_for(
        &self,
        PlatformClient(client): &PlatformClient,
        platform: &str,
        check: impl Fn(Option<WorkloadCluster>) -> Result<(), String>,
    ) -> anyhow::Result<()> {
        let (api, name) = (Api::<WorkloadCluster>::all(client.clone()), workload_cluster_name(platform, &self.name));
        let changes = client::watch::changes(client, &Request::new(api.resource_url()), &name);
        let check = async || check(api.get_opt(&name).await.map_err(|error| classify(error).to_string())?);
        Deadline::after(self.timeout.get()).wait_on(changes, check).await.map_err(|awaited| self.gave_up(&awaited))
    }

    fn gave_up(&self, awaited: &str) -> anyhow::Error {
        anyhow!("gave up after {}: {awaited}", String::from(self.timeout.clone()))
    }
}

/// The dots keep the names of two Platforms apart.
pub fn joined_secret_name(platform: &str, cluster: &str) -> Name {
    format!("kubeconfig.{platform}.{cluster}").into()
}

/// The metadata of the Secrets that Chandler made in the operator's namespace.
pub async fn joined_secrets(client: &Client, operator_namespace: &str) -> Result<Vec<Value>, Failure> {
    let secrets = Request::new(format!("/api/v1/namespaces/{operator_namespace}/secrets"));
    requests::pages(client, &secrets, &format!("{}={}", keys::MANAGED_BY, keys::MANAGER), true).await
}

pub struct PlatformClient(pub Client);

impl PlatformClient {
    /// Each with all its listed and joined clusters in `spec.clusters`.
    async fn platforms(&self) -> anyhow::Result<Vec<Platform>> {
        let listed = Api::<Platform>::all(self.0.clone()).list(&ListParams::default()).await.map_err(classify);
        let mut platforms = listed.context("cannot list Platforms; is --provisioner-context the provisioner's?")?.items;
        platforms.iter_mut().for_each(|platform| platform.spec.clusters.extend(unlisted(platform)));
        Ok(platforms)
    }

    /// The named Platform if it exists, or else the only one.
    pub async fn platform(&self, name: Option<&Name>) -> anyhow::Result<Option<Platform>> {
        let mut platforms = self.platforms().await?;
        platforms.retain(|platform| name.is_none_or(|name| platform.name_any() == *name));
        if platforms.len() > 1 {
            let names: Vec<_> = platforms.iter().map(ResourceExt::name_any).collect();
            bail!("there are several Platforms; choose one with --platform: {}", names.join(", "));
        }
        Ok(platforms.pop())
    }

    pub async fn workload_cluster(&self, platform: &str, cluster: &str) -> Result<Option<WorkloadCluster>, Failure> {
        Api::all(self.0.clone()).get_opt(&workload_cluster_name(platform, cluster)).await.map_err(classify)
    }

    /// Adds, changes or removes one cluster's entry, unless it is right already. Other people's edits are not lost.
    /// Returns whether that has changed an entry that is the Platform's author's, whose file is then behind.
    pub async fn edit_cluster(
        &self,
        platform: &Name,
        name: &Name,
        edit: impl Fn(Option<ClusterEntry>) -> Option<ClusterEntry>,
    ) -> anyhow::Result<bool> {
        let api = Api::<Platform>::all(self.0.clone());
        let params = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
        for _ in 0..10 {
            let current = api.get(platform).await.map_err(classify)?;
            let mut clusters = current.spec.clusters.clone();
            let at = clusters.iter().position(|entry| entry.name == *name);
            let before = at.map(|at| clusters.remove(at));
            let before = before.or_else(|| unlisted(&current).into_iter().find(|entry| entry.name == *name));
            let (after, purge) = (edit(before.clone()), format!("{}{name}", keys::PURGE_PREFIX));
            if after == before && !current.annotations().contains_key(&purge) {
                return Ok(false);
            }
            let is_authors = before.is_some() && !current.annotations().contains_key(&joined::key(name));
            let note = after.as_ref().filter(|_| !is_authors).map(|entry| json!(entry).to_string());
            after.iter().for_each(|entry| clusters.insert(at.unwrap_or(clusters.len()), entry.clone()));
            let annotations = json!({ joined::key(name): note, purge: null });
            let metadata = json!({ "resourceVersion": current.resource_version(), "annotations": annotations });
            let patch = json!({ "metadata": metadata, "spec": { "clusters": clusters } });
            match api.patch(platform, &params, &Patch::Merge(patch)).await.map_err(classify) {
                Err(Failure { cause: Cause::Conflict, .. }) => {}
                outcome => {
                    return outcome
                        .map(|_| is_authors && after != before)
                        .with_context(|| format!("cannot change Platform {platform}"));
                }
            }
        }
        Err(anyhow!("Platform {platform} keeps changing; run this again"))
    }
}

fn unlisted(platform: &Platform) -> Vec<ClusterEntry> {
    let entries = joined::unlisted(&json!(platform)).into_iter();
    entries.filter_map(|entry| serde_json::from_value(entry).ok()).collect()
}

/// Removes this Platform's membership from both namespaces, since one that was overruled would count again.
pub async fn remove_membership(client: &Client, platform: &Name) -> anyhow::Result<()> {
    let name = membership_key().name;
    for system_namespace in SystemNamespace::ALL.into_iter().rev() {
        let found = match system_namespace::config_map(system_namespace, client, &name).await {
            Err(Failure { cause: Cause::Forbidden, .. }) => None,
            found => found?,
        };
        let is_ours = |config_map: &Value| match Membership::read(config_map) {
            Some(membership) => membership.platform == *platform,
            None => system_namespace == SystemNamespace::System && !Membership::is_foreign(config_map),
        };
        if found.as_ref().is_some_and(is_ours) {
            delete(client, &format!("{}/{name}", system_namespace::collection(system_namespace, "configmaps"))).await?;
        }
    }
    Ok(())
}

/// Applies an object at its own path.
pub async fn apply(client: &Client, path: &str, manifest: &Value) -> anyhow::Result<Value> {
    try_apply(client, path, manifest).await.with_context(|| cannot_write(manifest))
}

/// Sends a merge patch to the object at this path.
pub async fn merge(client: &Client, path: &str, patch: &Value) -> anyhow::Result<()> {
    let (collection, name) = path.rsplit_once('/').unwrap_or_default();
    let params = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
    let request = Request::new(collection).patch_metadata(name, &params, &Patch::Merge(patch));
    request::fetch(client, request).await.map(drop).with_context(|| format!("cannot write {path}"))
}

async fn try_apply(client: &Client, path: &str, manifest: &Value) -> Result<Value, Failure> {
    let (collection, name) = path.rsplit_once('/').unwrap_or_default();
    let request = Request::new(collection).patch(name, &PatchParams::apply(MANAGER).force(), &Patch::Apply(manifest));
    request::fetch(client, request).await
}

fn cannot_write(manifest: &Value) -> String {
    format!("cannot write {}/{}", manifest.kind(), manifest.name())
}

/// Returns whether there was such an object.
pub async fn delete(client: &Client, path: &str) -> anyhow::Result<bool> {
    let (collection, name) = path.rsplit_once('/').unwrap_or_default();
    match request::fetch(client, Request::new(collection).delete(name, &kube::api::DeleteParams::background())).await {
        Err(Failure { cause: Cause::NotFound, .. }) => Ok(false),
        outcome => outcome.map(|_| true).with_context(|| format!("cannot delete {path}")),
    }
}
