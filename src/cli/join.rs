//! `chandler join`

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{ClusterEntry, Interval, KubeconfigRef, Name, Platform, WorkloadCluster, keys};
use chandler_client::{
    ClusterAccessor, Fence, Policy,
    credential::{self, MEMBER_ACCOUNT},
    kubeconfig::{ca_bundle, sole_context},
    probe, request,
};
use chandler_core::{
    object::{Cause, Failure, annotation},
    plan::KubeconfigLocation,
};
use chandler_inspect::{live, text::note};
use kube::{Client, ResourceExt};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::{
    args::interval,
    member::{
        self, MemberArgs, PlatformClient,
        account::{self, Extra},
        allow::{self, Allow, Privilege},
    },
    output::print,
    target::block_on,
};

const EXAMPLES: &str = "\
The current context is the provisioner's. Running this again is safe, and repairs an expired credential.

Examples:
  chandler join core1 --context eks-core1 --label tier=core
  chandler join core1 --context eks-core1 --allow teams,deployments.apps,bind:admin
  chandler join edge1 --context kind-edge1 --server https://edge1.example.com:6443
  chandler join core2 --context core2 --no-platform-edit >> clusters.yaml";

const RANCHER: &str = "\
the address is that of Rancher's proxy, which refuses ServiceAccount tokens unless JWT authentication is enabled for \
the cluster: enable that, or join through a context of the cluster's authorized endpoint";

/// Add a cluster to a Platform, with an account and a credential that renews itself
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    member: MemberArgs,

    /// The context of the cluster that joins; its exec plugin, if it has one, runs only here
    #[arg(long, value_name = "NAME")]
    context: String,

    /// The cluster's API as the operator reaches it [default: as before, else the context's]
    #[arg(long, value_name = "URL")]
    server: Option<String>,

    /// A label for clusterSelector to match; may be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,

    /// Let the account manage a kind (resourcequotas), bind a role (bind:edit), or do both for what a team's
    /// namespace usually holds (teams); may be repeated
    #[arg(long, value_name = "KIND|bind:ROLE|teams", value_delimiter = ',')]
    allow: Vec<Allow>,

    /// Make the account cluster-admin, for services with arbitrary resources
    #[arg(long)]
    any_resource: bool,

    /// Let the account restart Deployments, StatefulSets and DaemonSets, for secrets[].restart
    #[arg(long)]
    allow_restart: bool,

    /// Print the entry for spec.clusters instead of adding it
    #[arg(long)]
    no_platform_edit: bool,

    /// How long each credential lasts; the cluster may grant less [default: as before, else 720h]
    #[arg(long, value_name = "TIME", value_parser = interval)]
    ttl: Option<Interval>,

    /// How often the operator renews it; sooner if a third of its life is over [default: as before, else 24h]
    #[arg(long, value_name = "TIME", value_parser = interval)]
    renew_after: Option<Interval>,
}

struct CredentialSettings {
    platform: Name,
    server: Option<String>,
    ttl: Interval,
    renew_after: Interval,
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("write it like tier=core")
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    ensure!(
        args.ttl.as_ref().is_none_or(|ttl| ttl.get() >= Duration::from_secs(600)),
        "--ttl must be at least 10m, the shortest token that Kubernetes issues"
    );
    block_on(args.join())
}

impl Args {
    async fn join(&self) -> anyhow::Result<()> {
        let name = &self.member.name;
        let provisioner = self.member.provisioner().await?;
        let platform = provisioner.platform(self.member.platform.as_ref()).await?;
        let named = platform.as_ref().map(|platform| Name::from(platform.name_any()));
        let platform_name = named.or(self.member.platform.clone().filter(|_| self.no_platform_edit));
        let platform_name =
            platform_name.context("there is no such Platform: apply one first (`chandler init` writes one)")?;

        let (config, workload) = self.member.workload(&self.context).await?;

        let source = self.member.credential(&provisioner, &platform_name).await?;
        let identity = probe::identity(&workload).await.with_context(|| format!("cannot reach {}", self.context))?;
        if let Some(platform) = &platform {
            self.check(&provisioner, platform, &workload, &identity).await?;
        }

        let settings = self.settings(&provisioner, &source, &platform_name, &identity).await?;
        // Anything that the operator would refuse is found before anything is written.
        let (_, untried) = self.secret(&source, &config, &settings, &"untried".into())?;
        let is_rancher = untried.rest_config().url().contains("/k8s/clusters/");
        if is_rancher {
            note(format!("{name}: warning: {RANCHER}"));
        }

        let privileges = self.privileges(&workload).await?;
        let asked = [
            self.any_resource.then_some(Extra::AnyResource),
            self.allow_restart.then_some(Extra::Restart),
            (!privileges.is_empty()).then_some(Extra::Allowed),
        ];
        let extras: Vec<_> = asked.into_iter().flatten().collect();
        let (system_namespace, token) = account::install(&workload, &extras, &privileges, settings.ttl.get()).await?;
        note(format!("{name}: the account {}/{MEMBER_ACCOUNT} is in place", system_namespace.namespace()));
        let (secret, accessor) = self.secret(&source, &config, &settings, &token)?;
        // An address that is given for the operator need not be reachable from here.
        if settings.server.as_ref().is_none_or(|server| server == config.cluster_url.to_string().trim_end_matches('/'))
        {
            let client = accessor.connect(Fence::closed())?.client;
            let explain = |failure: Failure| match failure.cause {
                Cause::Unauthorized | Cause::Forbidden if is_rancher => {
                    format!("the new token does not work: {failure}; {RANCHER}")
                }
                _ => format!("the new token does not work: {failure}"),
            };
            self.member.poll(async || probe::identity(&client).await.map(drop).map_err(explain)).await?;
        }
        member::apply(&provisioner.0, &source.path(), &secret).await?;
        let expiry = credential::expiry(accessor.rest_config());
        let until = expiry.map(|time| format!(", valid until {time}")).unwrap_or_default();
        note(format!("{name}: its credential is in {}{until}", source.secret()));

        if self.no_platform_edit {
            let mut entry = ClusterEntry { name: name.clone(), ..ClusterEntry::default() };
            self.fill(&mut entry, &source);
            note(format!("{name}: add this to spec.clusters of Platform {platform_name}:"));
            return print(&serde_saphyr::to_string(&[entry])?).map(drop);
        }
        let entry = |listed: Option<ClusterEntry>| {
            let mut entry = listed.unwrap_or_else(|| ClusterEntry { name: name.clone(), ..ClusterEntry::default() });
            self.fill(&mut entry, &source);
            entry
        };
        if provisioner.edit_cluster(&platform_name, name, |listed| Some(entry(listed))).await? {
            let listed = platform.iter().flat_map(|it| &it.spec.clusters).find(|it| it.name == *name).cloned();
            note(format!(
                "{name}: warning: the Platform's file is now behind, since it lists {name}. Put this entry there:\n{}",
                serde_saphyr::to_string(&[entry(listed)])?.trim_end()
            ));
        }
        note(format!("{name}: it is in Platform {platform_name}; waiting until it is Ready"));
        let is_ready = |found: Option<WorkloadCluster>| {
            let status = found.and_then(|it| it.status).ok_or("it has no status: is the operator running?")?;
            let ready = status.summary.condition("Ready").ok_or("it has no status")?;
            let is_current = status.identity.as_ref() == Some(&identity) && status.credential_expiry >= expiry;
            (ready.status == "True" && is_current)
                .then_some(())
                .ok_or_else(|| format!("{}: {}", ready.reason, ready.message))
        };
        self.member.wait_for(&provisioner, &platform_name, is_ready).await?;
        print(&format!("{name} is Ready\n")).map(drop)
    }

    async fn privileges(&self, workload: &Client) -> anyhow::Result<BTreeSet<Privilege>> {
        if self.allow.is_empty() {
            return Ok(BTreeSet::new());
        }
        let served = account::served_resources(workload).await?;
        let privileges = allow::resolve(&self.allow, &served).map_err(anyhow::Error::msg)?;
        for absent in privileges.iter().filter(|it| !it.is_served(&served)) {
            let (name, remedy) = (&self.member.name, "check that this is the plural, and its API group");
            note(format!("{name}: warning: the cluster does not have {absent} yet: {remedy}"));
        }
        Ok(privileges)
    }

    /// What was chosen the last time stands, unless a flag says otherwise. The address stands only for the same cluster.
    async fn settings(
        &self,
        provisioner: &PlatformClient,
        source: &KubeconfigLocation,
        platform: &str,
        identity: &Name,
    ) -> anyhow::Result<CredentialSettings> {
        let stored = request::get_optional(&provisioner.0, &source.path()).await?.unwrap_or_default();
        let known = provisioner
            .workload_cluster(platform, &self.member.name)
            .await?
            .and_then(|workload_cluster| workload_cluster.status?.identity);
        let before = ClusterAccessor::read(source, &stored, Policy::default())
            .ok()
            .filter(|_| known.is_none_or(|known| known == *identity));
        let setting = |given: &Option<Interval>, key, default| match given {
            Some(given) => Ok(given.clone()),
            None => interval(annotation(&stored, key).unwrap_or(default)).map_err(|error| anyhow!("{key}: {error}")),
        };
        Ok(CredentialSettings {
            platform: platform.into(),
            server: self.server.clone().or(before.map(|accessor| accessor.rest_config().url().to_owned())),
            ttl: setting(&self.ttl, keys::CREDENTIAL_TTL, "720h")?,
            renew_after: setting(&self.renew_after, keys::RENEW_AFTER, "24h")?,
        })
    }

    /// Refuses what is most likely the wrong context.
    async fn check(
        &self,
        provisioner: &PlatformClient,
        platform: &Platform,
        workload: &Client,
        identity: &Name,
    ) -> anyhow::Result<()> {
        let (name, context, platform_name) = (&self.member.name, &self.context, platform.name_any());
        match live::membership(workload).await.context("cannot read the cluster's membership ConfigMap")? {
            Some(membership) if membership.platform != platform_name && !platform.spec.adopt_existing => bail!(
                "{context} belongs to Platform {0}: run `chandler leave {1} --platform {0} --context {context}` first",
                membership.platform,
                membership.cluster
            ),
            Some(membership)
                if membership.platform == platform_name
                    && membership.cluster != *name
                    && !membership.is_copy(name, identity) =>
            {
                let is_member = provisioner.workload_cluster(&platform_name, &membership.cluster).await?.is_some();
                ensure!(
                    !is_member,
                    "{context} is already the member {}: use that name, or check --context",
                    membership.cluster
                );
            }
            _ => {}
        }
        let status = provisioner
            .workload_cluster(&platform_name, name)
            .await?
            .and_then(|workload_cluster| workload_cluster.status);
        if status.is_some_and(|status| status.reachable && status.identity.is_some_and(|known| known != *identity)) {
            bail!(
                "{name} is another cluster than {context}, and it answers: check --context, or run `chandler leave {name}` first"
            );
        }
        Ok(())
    }

    /// The Secret for this token, and what the operator will make of it.
    fn secret(
        &self,
        source: &KubeconfigLocation,
        config: &kube::Config,
        settings: &CredentialSettings,
        token: &SecretString,
    ) -> anyhow::Result<(Value, ClusterAccessor)> {
        ensure!(
            !config.accept_invalid_certs,
            "{} has insecure-skip-tls-verify: give it a certificate-authority",
            self.context
        );
        let cluster = json!({
            "server": settings.server.clone().unwrap_or_else(|| config.cluster_url.to_string()),
            "certificate-authority-data": config.root_cert.as_deref().map(ca_bundle),
            "tls-server-name": config.tls_server_name,
        });
        let kubeconfig = sole_context(&cluster, &json!({ "token": token.expose_secret() }));
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {
                "name": source.name,
                "labels": { keys::MANAGED_BY: keys::MANAGER },
                "annotations": {
                    keys::PLATFORM: settings.platform,
                    keys::CLUSTER: self.member.name,
                    keys::CREDENTIAL_TTL: settings.ttl,
                    keys::RENEW_AFTER: settings.renew_after,
                },
            },
            "data": { "value": BASE64_STANDARD.encode(kubeconfig.to_string()) },
        });
        let opened = ClusterAccessor::read(source, &secret, Policy::default());
        let accessor = opened.map_err(|problem| anyhow!("the operator would refuse {problem} (see --server)"))?;
        Ok((secret, accessor))
    }

    fn fill(&self, entry: &mut ClusterEntry, source: &KubeconfigLocation) {
        entry.labels.extend(self.labels.iter().cloned());
        let named =
            entry.kubeconfig_secret_ref.as_ref().map(|secret| KubeconfigLocation::new(secret, &self.member.namespace));
        if named.as_ref() != Some(source) {
            let (name, namespace) = (source.name.clone(), Some(source.namespace.clone()));
            entry.kubeconfig_secret_ref = Some(KubeconfigRef { name, namespace, key: None, context: None });
        }
    }
}
