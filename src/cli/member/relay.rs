//! The relay of a cluster behind a tunnel: its objects, and what the provisioner knows of the tunnel.

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Name, Platform, keys};
use chandler_client::{
    credential::{MEMBER_ACCOUNT, system_namespace},
    request,
    tunnel::{AUTHORITY, Authority, Fingerprint, RELAY, RelaySettings, new_credential},
};
use chandler_core::{
    json::{ObjectExt, items},
    object::secret_data,
    plan::SystemNamespace,
};
use kube::{Client, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{MemberArgs, apply, cannot_write, delete, try_apply};

/// The key of the member's Secret on the provisioner that has the [`RelayOptions`].
pub const OPTIONS_KEY: &str = "tunnel.options";
/// The keys of the relay's Secret, and so the files of its folder.
pub const URL: &str = "url";
pub const CA: &str = "ca.crt";
pub const PROXY: &str = "proxy";
pub const CREDENTIAL: &str = "credential";
pub const TICKET: &str = "ticket";

const NAMESPACE: &str = SystemNamespace::Hosted.namespace();
const FOLDER: &str = "/etc/chandler-relay";

/// What was chosen the last time stands.
#[derive(Clone, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RelayOptions {
    /// The relay's image [default: as before, else the operator's]
    #[arg(long, value_name = "IMAGE")]
    image: Option<String>,

    /// A Secret in the cluster's chandler-system with which to pull that image [default: as before]
    #[arg(long, value_name = "NAME")]
    image_pull_secret: Option<String>,

    /// The proxy through which the relay dials out, or "" for none [default: as before]
    #[arg(long, value_name = "URL")]
    relay_proxy: Option<String>,
}

pub struct Relay {
    pub options: RelayOptions,
    platform: Name,
    cluster: Name,
    url: String,
    ca: String,
    image: String,
}

impl Relay {
    /// Fails if the provisioner is not set up for tunnels. `stored` is the member's Secret there.
    pub async fn plan(
        provisioner: &Client,
        member: &MemberArgs,
        platform: Option<&Platform>,
        given: &RelayOptions,
        stored: &Value,
    ) -> anyhow::Result<Self> {
        let namespace = &member.namespace;
        let platform = platform.context("--tunnel needs the Platform: apply it first")?;
        let tunnel = platform.spec.tunnel.as_ref().with_context(|| {
            let name = platform.name_any();
            format!("Platform {name} has no spec.tunnel.url: set it to where members reach the operator's tunnel port")
        })?;
        let path = format!("/api/v1/namespaces/{namespace}/secrets/{AUTHORITY}");
        let authority = request::get_optional(provisioner, &path).await;
        let authority = authority.with_context(|| format!("cannot read Secret/{namespace}/{AUTHORITY}"))?;
        let authority = authority.with_context(|| {
            format!(
                "Secret/{namespace}/{AUTHORITY} does not exist, so the operator has no tunnel port yet: set the chart's \
                 tunnel.enabled, or pass it --tunnel-listen"
            )
        })?;
        let ca = Authority::read(&authority).certificate().to_owned();

        let before: RelayOptions = serde_json::from_slice(&secret_data(stored, OPTIONS_KEY)).unwrap_or_default();
        let choose =
            |given: &Option<String>, before: Option<String>| given.clone().or(before).filter(|it| !it.is_empty());
        let options = RelayOptions {
            image: choose(&given.image, before.image),
            image_pull_secret: choose(&given.image_pull_secret, before.image_pull_secret),
            relay_proxy: choose(&given.relay_proxy, before.relay_proxy),
        };
        RelaySettings::new(&tunnel.url, &ca, options.relay_proxy.as_deref().unwrap_or_default())
            .map_err(|cause| anyhow::anyhow!("the relay would refuse its settings: {cause}"))?;
        let image = match &options.image {
            Some(image) => image.clone(),
            None => operators_image(provisioner, namespace).await?,
        };
        let (platform, cluster) = (platform.name_any().into(), member.name.clone());
        Ok(Self { options, platform, cluster, url: tunnel.url.clone(), ca, image })
    }

    /// Of the CA that it is given.
    pub fn authority(&self) -> Fingerprint {
        Fingerprint::of(&self.ca)
    }

    /// Installs or repairs it. A credential that the provisioner still knows stays, so a running relay is not disturbed.
    pub async fn install(&self, workload: &Client, known: Option<Fingerprint>) -> anyhow::Result<Fingerprint> {
        let found = request::get_optional(workload, &secret_path()).await;
        let found = found.with_context(|| format!("cannot read Secret/{NAMESPACE}/{RELAY}"))?.unwrap_or_default();
        let kept = String::from_utf8(secret_data(&found, CREDENTIAL)).ok();
        let credential = kept.filter(|it| Some(Fingerprint::of(it)) == known).unwrap_or_else(new_credential);
        let (secret, path) = (self.secret(Some((CREDENTIAL, &credential))), secret_path());
        system_namespace::write(SystemNamespace::Hosted, workload, || try_apply(workload, &path, &secret))
            .await
            .with_context(|| cannot_write(&secret))?;
        apply(workload, &format!("/api/v1/namespaces/{NAMESPACE}"), &namespace()).await?;
        let fingerprint = Fingerprint::of(&credential);
        apply(workload, &deployment_path(), &self.deployment(Some(&fingerprint))).await?;
        Ok(fingerprint)
    }

    /// For someone else to apply. With a ticket, a Job redeems it and writes the relay's credential.
    pub fn manifests(&self, ticket: Option<&str>) -> Vec<Value> {
        let relay = [self.secret(ticket.map(|ticket| (TICKET, ticket))), self.deployment(None)];
        relay.into_iter().chain(ticket.map(|ticket| self.job(ticket))).collect()
    }

    fn secret(&self, proof: Option<(&str, &str)>) -> Value {
        let proxy = self.options.relay_proxy.as_deref().unwrap_or_default();
        let entries = [(URL, self.url.as_str()), (CA, self.ca.as_str()), (PROXY, proxy)].into_iter().chain(proof);
        let data: serde_json::Map<String, Value> =
            entries.map(|(key, value)| (key.to_owned(), BASE64_STANDARD.encode(value).into())).collect();
        let mut secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata(RELAY), "data": data });
        secret.set_annotation(keys::PLATFORM, self.platform.as_str());
        secret.set_annotation(keys::CLUSTER, self.cluster.as_str());
        secret
    }

    /// Its Pod has no token, and starts once the Secret has a credential.
    fn deployment(&self, credential: Option<&Fingerprint>) -> Value {
        let labels = json!({ "app.kubernetes.io/name": RELAY });
        let files = [URL, CA, PROXY, CREDENTIAL].map(|key| json!({ "key": key, "path": key }));
        let mut pod = self.pod(&["relay", "--config", FOLDER], json!({ "secretName": RELAY, "items": files }));
        pod["automountServiceAccountToken"] = false.into();
        // A kubelet takes a minute to refresh a Secret's files, so new settings get a new Pod.
        let settings = json!([self.url, self.ca, self.options.relay_proxy, credential]);
        let checksum = Fingerprint::of(&settings.to_string());
        let metadata_of_pod = json!({ "labels": labels, "annotations": { keys::SECRETS_CHECKSUM: checksum } });
        json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": metadata(RELAY),
            "spec": { "selector": { "matchLabels": labels }, "template": { "metadata": metadata_of_pod, "spec": pod } },
        })
    }

    /// Each ticket has its own, since a Job cannot be changed.
    fn job(&self, ticket: &str) -> Value {
        let mut pod = self.pod(&["relay", "--config", FOLDER, "--enrol"], json!({ "secretName": RELAY }));
        pod["serviceAccountName"] = MEMBER_ACCOUNT.into();
        pod["automountServiceAccountToken"] = true.into();
        pod["restartPolicy"] = "Never".into();
        let name = format!("chandler-enrol-{}", ticket_id(ticket));
        json!({ "apiVersion": "batch/v1", "kind": "Job", "metadata": metadata(&name), "spec": { "template": { "spec": pod } } })
    }

    fn pod(&self, args: &[&str], secret: Value) -> Value {
        let container = json!({
            "name": "relay",
            "image": self.image,
            "args": args,
            "volumeMounts": [{ "name": "settings", "mountPath": FOLDER, "readOnly": true }],
            "resources": { "requests": { "cpu": "5m", "memory": "16Mi" }, "limits": { "memory": "128Mi" } },
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "capabilities": { "drop": ["ALL"] },
                "readOnlyRootFilesystem": true,
            },
        });
        let mut pod = json!({
            "containers": [container],
            "nodeSelector": { "kubernetes.io/os": "linux" },
            "securityContext": { "runAsNonRoot": true, "seccompProfile": { "type": "RuntimeDefault" } },
            "volumes": [{ "name": "settings", "secret": secret }],
        });
        if let Some(name) = &self.options.image_pull_secret {
            pod["imagePullSecrets"] = json!([{ "name": name }]);
        }
        pod
    }
}

/// Tells tickets apart, and gives none away.
pub fn ticket_id(ticket: &str) -> String {
    Fingerprint::of(ticket).as_str()[..10].to_owned()
}

/// A spec may take these objects over, as to upgrade the relay. The annotation keeps them when that spec goes.
fn metadata(name: &str) -> Value {
    json!({
        "name": name,
        "namespace": NAMESPACE,
        "labels": { "app.kubernetes.io/name": RELAY, keys::MANAGED_BY: keys::MANAGER },
        "annotations": { keys::PRUNE: "disabled" },
    })
}

pub fn namespace() -> Value {
    let metadata = json!({ "name": NAMESPACE, "annotations": { keys::PRUNE: "disabled" } });
    json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata })
}

pub fn secret_path() -> String {
    format!("/api/v1/namespaces/{NAMESPACE}/secrets/{RELAY}")
}

fn deployment_path() -> String {
    format!("/apis/apps/v1/namespaces/{NAMESPACE}/deployments/{RELAY}")
}

async fn operators_image(provisioner: &Client, namespace: &str) -> anyhow::Result<String> {
    let path =
        format!("/apis/apps/v1/namespaces/{namespace}/deployments?labelSelector=app.kubernetes.io%2Fname%3Dchandler");
    let list = request::get(provisioner, &path).await.context("cannot find the operator's image: give --image")?;
    let installed = items(&list["items"]).find_map(|it| it.pointer("/spec/template/spec/containers/0/image")?.as_str());
    Ok(installed.unwrap_or(concat!("chandler:", env!("CARGO_PKG_VERSION"))).to_owned())
}

/// Returns whether the cluster had a relay.
pub async fn remove(workload: &Client) -> anyhow::Result<bool> {
    let found = request::get_optional(workload, &secret_path()).await;
    if found.with_context(|| format!("cannot read Secret/{NAMESPACE}/{RELAY}"))?.is_none() {
        return Ok(false);
    }
    let jobs = format!("/apis/batch/v1/namespaces/{NAMESPACE}/jobs");
    let listed = request::get(workload, &format!("{jobs}?labelSelector=app.kubernetes.io%2Fname%3D{RELAY}")).await;
    let listed = listed.context("cannot list the relay's Jobs")?;
    let paths: Vec<_> = items(&listed["items"]).map(|job| format!("{jobs}/{}", job.name())).collect();
    for path in paths.into_iter().chain([deployment_path(), secret_path()]) {
        delete(workload, &path).await?;
    }
    Ok(true)
}
