//! `chandler join`

mod print;

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{ClusterEntry, Interval, KubeconfigRef, Name, Platform, WorkloadCluster, keys};
use chandler_client::{
    ClusterAccessor, Fence, Policy, connection,
    credential::{self, MEMBER_ACCOUNT, RECOVERY_KEY, TokenClaims},
    kubeconfig::{ca_bundle, sole_context},
    probe, request,
    tunnel::{AUTHORITY_KEY, Fingerprint, RELAY, RELAY_KEY, TICKET_KEY, needs_tunnel},
};
use chandler_core::{
    json::ObjectExt,
    object::{Cause, Failure, annotation},
    plan::{Endpoint, KubeconfigLocation},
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
        relay::{OPTIONS_KEY, Relay, RelayOptions},
    },
    output,
    target::block_on,
};

const EXAMPLES: &str = "\
The current context is the provisioner's. Running this again is safe, and repairs an expired credential.

Examples:
  chandler join core1 --context eks-core1 --label tier=core
  chandler join core1 --context eks-core1 --allow teams,deployments.apps,bind:admin
  chandler join edge1 --context kind-edge1 --server https://edge1.example.com:6443
  chandler join core2 --context core2 --no-platform-edit >> clusters.yaml
  chandler join shop7 --context shop7 --tunnel
  chandler join shop8 --tunnel --print > shop8.yaml";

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
    #[arg(long, value_name = "NAME", required_unless_present = "print")]
    context: Option<String>,

    /// Install a relay that dials out to the operator, for a cluster that accepts no connection [default: as before]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    tunnel: Option<bool>,

    #[command(flatten)]
    relay: RelayOptions,

    /// Print the cluster's manifests for someone else to apply; with --tunnel they hold a ticket that works once
    #[arg(long, conflicts_with_all = ["context", "server", "recovery"])]
    print: bool,

    /// With --print --tunnel: how long the ticket lasts [default: 24h]
    #[arg(long, value_name = "TIME", value_parser = interval, requires = "tunnel", conflicts_with = "context")]
    ticket_ttl: Option<Interval>,

    /// With --print --tunnel: print a ticket for a member that has a credential; the site that redeems it takes its place
    #[arg(long, requires = "tunnel", conflicts_with = "context")]
    replace: bool,

    /// With --print: put the account in chandler-system, for a cluster that refuses objects in kube-system
    #[arg(long, conflicts_with = "context")]
    hosted: bool,

    /// With --print: give the rights to this user, such as a cloud's identity, and make no account; may be repeated
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    #[arg(conflicts_with_all = ["context", "tunnel"])]
    user: Vec<String>,

    /// The same for a group
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    #[arg(conflicts_with_all = ["context", "tunnel"])]
    group: Vec<String>,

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

    /// Also store a lasting token, with which the operator gets in again after a long outage [default: as before, else
    /// with --tunnel or where the cluster grants less than --ttl]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    recovery: Option<bool>,
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("write it like tier=core")
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    ensure!(
        args.ttl.as_ref().is_none_or(|ttl| ttl.get() >= Duration::from_secs(600)),
        "--ttl must be at least 10m, the shortest token that Kubernetes issues"
    );
    match &args.context {
        Some(context) => block_on(args.join(context)),
        None if args.tunnel == Some(true) => block_on(args.print_tunnel()),
        None => args.print_account(),
    }
}

impl Args {
    async fn join(&self, context: &String) -> anyhow::Result<()> {
        let name = &self.member.name;
        let provisioner = self.member.provisioner().await?;
        let (platform, platform_name) = self.platform(&provisioner).await?;

        let (config, workload) = self.member.workload(context).await?;

        let source = self.member.credential(&provisioner, &platform_name).await?;
        let identity = probe::identity(&workload).await.with_context(|| format!("cannot reach {context}"))?;
        if let Some(platform) = &platform {
            self.check(context, &provisioner, platform, &workload, &identity).await?;
        }
        ensure!(
            !config.accept_invalid_certs,
            "{context} has insecure-skip-tls-verify: give it a certificate-authority"
        );

        let stored = request::get_optional(&provisioner.0, &source.path()).await?.unwrap_or_default();
        let had_tunnel = needs_tunnel(&stored);
        let relay = match self.tunnel.unwrap_or(had_tunnel) {
            true => Some(Relay::plan(&provisioner.0, &self.member, platform.as_ref(), &self.relay, &stored).await?),
            false => self.refuse_relay_options().map(|()| None)?,
        };
        let cluster = match &relay {
            Some(_) => self.behind_tunnel(&config, &workload).await?,
            None => {
                let before = self.server_before(&provisioner, &source, &platform_name, &identity, &stored).await?;
                let server = self.server.clone().or(before.filter(|_| !had_tunnel));
                json!({
                    "server": server.unwrap_or_else(|| config.cluster_url.to_string()),
                    "certificate-authority-data": config.root_cert.as_deref().map(ca_bundle),
                    "tls-server-name": config.tls_server_name,
                })
            }
        };
        let frame = self.secret_frame(&source, &platform_name, &stored)?;
        // Anything that the operator would refuse is found before anything is written.
        let (_, untried) = with_kubeconfig(&frame, &source, &cluster, &"untried".into())?;
        let url = untried.rest_config().url();
        let is_rancher = url.contains("/k8s/clusters/");
        if is_rancher {
            note(format!("{name}: warning: {RANCHER}"));
        }

        let (privileges, ttl) = (self.privileges(&workload).await?, self.ttl(&stored)?.get());
        let (system_namespace, token) =
            account::install(&workload, &self.extras(&privileges), &privileges, ttl).await?;
        note(format!("{name}: the account {}/{MEMBER_ACCOUNT} is in place", system_namespace.namespace()));
        let (mut secret, accessor) = with_kubeconfig(&frame, &source, &cluster, &token)?;
        // An address that is given for the operator need not be reachable from here.
        if relay.is_none()
            && is_same_url(cluster["server"].as_str().unwrap_or_default(), &config.cluster_url.to_string())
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

        let mut set = |key: &str, value: &str| secret["data"][key] = BASE64_STANDARD.encode(value).into();
        // The operator may have written these, so leaving them out would not remove them.
        for key in
            [RELAY_KEY, TICKET_KEY, AUTHORITY_KEY, OPTIONS_KEY].into_iter().filter(|key| stored.entry(key).is_some())
        {
            set(key, "");
        }
        let before = stored.entry(RECOVERY_KEY).map(|token| !token.is_empty());
        match self.recovery.or(before).or((relay.is_some() || is_capped(&token, ttl)).then_some(true)) {
            Some(true) => match account::recovery_token(&workload, system_namespace).await? {
                Some(token) => set(RECOVERY_KEY, token.expose_secret()),
                None => note(format!("{name}: warning: {}", account::NO_RECOVERY)),
            },
            Some(false) => {
                account::revoke_recovery_token(&workload, system_namespace).await?;
                set(RECOVERY_KEY, "");
            }
            None => {}
        }
        if let Some(relay) = &relay {
            set(RELAY_KEY, relay.install(&workload, Fingerprint::stored(&stored)).await?.as_str());
            set(AUTHORITY_KEY, relay.authority().as_str());
            set(OPTIONS_KEY, &json!(relay.options).to_string());
            note(format!("{name}: the relay chandler-system/{RELAY} is in place"));
        }
        member::apply(&provisioner.0, &source.path(), &secret).await?;
        if had_tunnel && relay.is_none() && member::relay::remove(&workload).await? {
            note(format!("{name}: removed its relay"));
        }
        let expiry = credential::expiry(accessor.rest_config());
        let until = expiry.map(|time| format!(", valid until {time}")).unwrap_or_default();
        note(format!("{name}: its credential is in {}{until}", source.secret()));

        if let Some(entry) = self.list(&provisioner, platform.as_ref(), &platform_name, &source).await? {
            return output::print(&entry).map(drop);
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
        output::print(&format!("{name} is Ready\n")).map(drop)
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

    fn extras(&self, privileges: &BTreeSet<Privilege>) -> Vec<Extra> {
        let asked = [
            self.any_resource.then_some(Extra::AnyResource),
            self.allow_restart.then_some(Extra::Restart),
            (!privileges.is_empty()).then_some(Extra::Allowed),
        ];
        asked.into_iter().flatten().collect()
    }

    fn refuse_relay_options(&self) -> anyhow::Result<()> {
        ensure!(self.relay == RelayOptions::default(), "--image, --image-pull-secret and --relay-proxy need --tunnel");
        Ok(())
    }

    /// The Platform if it exists, and its name.
    async fn platform(&self, provisioner: &PlatformClient) -> anyhow::Result<(Option<Platform>, Name)> {
        let platform = provisioner.platform(self.member.platform.as_ref()).await?;
        let named = platform.as_ref().map(|platform| Name::from(platform.name_any()));
        let name = named.or(self.member.platform.clone().filter(|_| self.no_platform_edit));
        Ok((platform, name.context("there is no such Platform: apply one first (`chandler init` writes one)")?))
    }

    /// Puts the cluster in the Platform, or returns the entry for the user to put there.
    async fn list(
        &self,
        provisioner: &PlatformClient,
        platform: Option<&Platform>,
        platform_name: &Name,
        source: &KubeconfigLocation,
    ) -> anyhow::Result<Option<String>> {
        let name = &self.member.name;
        let entry = |listed: Option<ClusterEntry>| {
            let mut entry = listed.unwrap_or_else(|| ClusterEntry { name: name.clone(), ..ClusterEntry::default() });
            self.fill(&mut entry, source);
            entry
        };
        if self.no_platform_edit {
            note(format!("{name}: add this to spec.clusters of Platform {platform_name}:"));
            return Ok(Some(serde_saphyr::to_string(&[entry(None)])?));
        }
        if provisioner.edit_cluster(platform_name, name, |listed| Some(entry(listed))).await? {
            let listed = platform.iter().flat_map(|it| &it.spec.clusters).find(|it| it.name == *name).cloned();
            note(format!(
                "{name}: warning: the Platform's file is now behind, since it lists {name}. Put this entry there:\n{}",
                serde_saphyr::to_string(&[entry(listed)])?.trim_end()
            ));
        }
        Ok(None)
    }

    /// The address that was chosen the last time, which stands only for the same cluster.
    async fn server_before(
        &self,
        provisioner: &PlatformClient,
        source: &KubeconfigLocation,
        platform: &str,
        identity: &Name,
        stored: &Value,
    ) -> anyhow::Result<Option<String>> {
        let known = provisioner
            .workload_cluster(platform, &self.member.name)
            .await?
            .and_then(|workload_cluster| workload_cluster.status?.identity);
        let before = ClusterAccessor::read(source, stored, Policy::default())
            .ok()
            .filter(|_| known.is_none_or(|known| known == *identity));
        Ok(before.map(|accessor| accessor.rest_config().url().to_owned()))
    }

    /// The kubeconfig's cluster. A relay reaches the API server as a Pod does. A context with another CA than the Pods'
    /// goes through a proxy, so it says nothing of that server's certificate.
    async fn behind_tunnel(&self, config: &kube::Config, workload: &Client) -> anyhow::Result<Value> {
        let published = request::get_optional(workload, "/api/v1/namespaces/default/configmaps/kube-root-ca.crt").await;
        let published = published.context("cannot read ConfigMap/default/kube-root-ca.crt")?.unwrap_or_default();
        let of_pods = pem::parse_many(published.entry("ca.crt").unwrap_or_default()).unwrap_or_default();
        let of_pods: Vec<_> = of_pods.into_iter().map(pem::Pem::into_contents).collect();
        let is_direct = of_pods.is_empty() || config.root_cert.iter().flatten().any(|it| of_pods.contains(it));
        let (roots, name) = match is_direct {
            true => (config.root_cert.as_deref(), connection::server_name(config)),
            false => (Some(&of_pods[..]), "kubernetes.default.svc".to_owned()),
        };
        Ok(json!({
            "server": self.server.as_deref().unwrap_or(Endpoint::NO_ADDRESS),
            "certificate-authority-data": roots.map(ca_bundle),
            "tls-server-name": name,
        }))
    }

    /// Refuses what is most likely the wrong context.
    async fn check(
        &self,
        context: &str,
        provisioner: &PlatformClient,
        platform: &Platform,
        workload: &Client,
        identity: &Name,
    ) -> anyhow::Result<()> {
        let (name, platform_name) = (&self.member.name, platform.name_any());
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

    fn ttl(&self, stored: &Value) -> anyhow::Result<Interval> {
        setting(self.ttl.as_ref(), stored, keys::CREDENTIAL_TTL, "720h")
    }

    /// The member's Secret, without its data.
    fn secret_frame(&self, source: &KubeconfigLocation, platform: &Name, stored: &Value) -> anyhow::Result<Value> {
        let (ttl, renew_after) =
            (self.ttl(stored)?, setting(self.renew_after.as_ref(), stored, keys::RENEW_AFTER, "24h")?);
        Ok(json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {
                "name": source.name,
                "labels": { keys::MANAGED_BY: keys::MANAGER },
                "annotations": {
                    keys::PLATFORM: platform,
                    keys::CLUSTER: self.member.name,
                    keys::CREDENTIAL_TTL: ttl,
                    keys::RENEW_AFTER: renew_after,
                },
            },
            "data": {},
        }))
    }

    fn fill(&self, entry: &mut ClusterEntry, source: &KubeconfigLocation) {
        entry.labels.extend(self.labels.iter().cloned());
        entry.auth = None;
        let named =
            entry.kubeconfig_secret_ref.as_ref().map(|secret| KubeconfigLocation::new(secret, &self.member.namespace));
        if named.as_ref() != Some(source) {
            let (name, namespace) = (source.name.clone(), Some(source.namespace.clone()));
            entry.kubeconfig_secret_ref = Some(KubeconfigRef { name, namespace, key: None, context: None });
        }
    }
}

/// What was chosen the last time stands, unless a flag says otherwise.
fn setting(given: Option<&Interval>, stored: &Value, key: &str, default: &str) -> anyhow::Result<Interval> {
    match given {
        Some(given) => Ok(given.clone()),
        None => interval(annotation(stored, key).unwrap_or(default)).map_err(|error| anyhow!("{key}: {error}")),
    }
}

/// The Secret for this token, and what the operator will make of it.
fn with_kubeconfig(
    frame: &Value,
    source: &KubeconfigLocation,
    cluster: &Value,
    token: &SecretString,
) -> anyhow::Result<(Value, ClusterAccessor)> {
    let (mut secret, kubeconfig) = (frame.clone(), sole_context(cluster, &json!({ "token": token.expose_secret() })));
    secret["data"]["value"] = BASE64_STANDARD.encode(kubeconfig.to_string()).into();
    let opened = ClusterAccessor::read(source, &secret, Policy::default());
    let accessor = opened.map_err(|problem| anyhow!("the operator would refuse {problem} (see --server)"))?;
    Ok((secret, accessor))
}

fn is_same_url(one: &str, other: &str) -> bool {
    one.trim_end_matches('/') == other.trim_end_matches('/')
}

/// Whether the cluster granted less than was asked for.
fn is_capped(token: &SecretString, asked: Duration) -> bool {
    let claims = TokenClaims::of(token.expose_secret());
    claims.expiry().zip(claims.issued()).is_some_and(|(end, start)| end.duration_since(start).unsigned_abs() < asked)
}
