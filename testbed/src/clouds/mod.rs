//! Stand-ins on loopback for the token services, cluster APIs and registries of AWS, Google and Azure.
//!
//! One port serves plain HTTP, TLS and `CONNECT`. As a proxy it answers for every host itself, and forwards nothing.

mod aws;
mod azure;
mod gcp;
mod registry;
mod server;

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Cluster,
    pki::{Pki, random},
    port::Port,
    process::{self, scratch_dir},
    proxy::tls_config,
};

/// What the Pod's projected token would be.
const POD_TOKEN: &str = "token-of-the-pod";

/// Points every cloud's endpoint at this address.
fn endpoints(address: &str) -> Vec<(&'static str, String)> {
    let urls = [
        "AWS_ENDPOINT_URL",
        "CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER",
        "AZURE_AUTHORITY_HOST",
        "AZURE_RESOURCE_MANAGER_ENDPOINT",
    ];
    let others = [
        ("GCE_METADATA_HOST", address.to_owned()),
        ("AWS_EC2_METADATA_DISABLED", "true".to_owned()),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", format!("http://{address}")),
    ];
    urls.into_iter().map(|name| (name, format!("https://{address}"))).chain(others).collect()
}

/// For a cleared environment: every cloud's endpoint is a loopback port of the testbed's on which nothing listens.
pub fn no_clouds() -> Vec<(&'static str, String)> {
    static CLOSED: LazyLock<Port> = LazyLock::new(Port::reserve);
    endpoints(&CLOSED.address.to_string())
}

#[derive(Clone)]
pub enum CloudFault {
    /// A status and a body.
    Refuse(u16, String),
    /// The same, from a service whose clock is an hour ahead.
    Skewed(u16, String),
    Hang,
}

struct Grant {
    /// Who it is, which starts with the cloud's name.
    user: String,
    /// For AWS, the secret key.
    audience: String,
    expires: Instant,
}

struct State {
    life: Duration,
    /// The address and the CA, by the cluster's name. Each is a cluster of all three clouds.
    clusters: BTreeMap<String, (String, String)>,
    grants: BTreeMap<String, Grant>,
    calls: Vec<String>,
    faults: Vec<(String, CloudFault)>,
    artifact: Vec<u8>,
}

impl State {
    fn grant(&mut self, user: &str, audience: &str) -> String {
        let token = format!("granted{}", aws::hex(&random::<12>()));
        let grant = Grant { user: user.into(), audience: audience.into(), expires: Instant::now() + self.life };
        self.grants.insert(token.clone(), grant);
        token
    }

    fn valid(&self, token: &str) -> Option<&Grant> {
        self.grants.get(token).filter(|grant| Instant::now() < grant.expires)
    }

    fn is_for(&self, token: &str, audience: &str) -> bool {
        self.valid(token).is_some_and(|grant| grant.audience == audience)
    }

    /// What a managed control plane does with a token.
    fn review(&self, cluster: &str, review: &Value) -> Value {
        let token = review["spec"]["token"].as_str().unwrap_or_default();
        let opaque = self.valid(token).filter(|it| [gcp::AUDIENCE, azure::AKS].contains(&it.audience.as_str()));
        let user = opaque.map(|it| it.user.clone()).or_else(|| aws::verify_token(self, token, cluster));
        let status =
            json!({ "authenticated": user.is_some(), "user": { "username": user, "groups": [Clouds::GROUP] } });
        json!({ "apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "status": status })
    }
}

/// It stops on drop, or with the runtime that started it.
pub struct Clouds {
    state: Arc<Mutex<State>>,
    ca: String,
    dir: TempDir,
    port: Port,
    _task: AbortOnDropHandle<()>,
}

impl Clouds {
    /// Of every cloud identity, on a cluster that [`Self::manage`] has set up.
    pub const GROUP: &str = "cloud-identities";
    /// Those of ECR, Artifact Registry and ACR. Each serves [`Self::publish`]'s content under any name and tag.
    pub const REGISTRIES: [&str; 3] =
        ["111122223333.dkr.ecr.eu-west-1.amazonaws.com", "europe-docker.pkg.dev", "acme.azurecr.io"];

    /// Each token and each key lasts for `life`.
    pub async fn start(life: Duration) -> Self {
        let (port, dir) = (Port::reserve(), scratch_dir("clouds"));
        let pki = Pki::generate_for("clouds", &Self::REGISTRIES).expect("generate certificates");
        process::write(dir.path().join("ca.crt"), &pki.ca);
        process::write(dir.path().join("token"), POD_TOKEN);
        let (clusters, grants, calls, faults, artifact) = Default::default();
        let state = Arc::new(Mutex::new(State { life, clusters, grants, calls, faults, artifact }));
        let tls = TlsAcceptor::from(Arc::new(tls_config(&pki).expect("configure TLS")));
        let listener = TcpListener::bind(port.address).await.expect("listen on a reserved port");
        let task = AbortOnDropHandle::new(tokio::spawn(server::serve(listener, tls, state.clone())));
        Self { state, ca: pki.ca, dir, port, _task: task }
    }

    /// With its port.
    pub fn address(&self) -> String {
        self.port.address.to_string()
    }

    /// A file with what the Pod's projected token would be.
    pub fn token_file(&self) -> String {
        self.dir.path().join("token").display().to_string()
    }

    /// What a Pod with an identity in each cloud has. Any other host is reached through this server too.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let identities = [
            ("SSL_CERT_FILE", self.dir.path().join("ca.crt").display().to_string()),
            ("HTTPS_PROXY", format!("http://{}", self.address())),
            ("AWS_REGION", "eu-west-1".into()),
            ("AWS_ROLE_ARN", "arn:aws:iam::111122223333:role/chandler".into()),
            ("AWS_WEB_IDENTITY_TOKEN_FILE", self.token_file()),
            ("AZURE_CLIENT_ID", "chandler".into()),
            ("AZURE_TENANT_ID", azure::TENANT.into()),
            ("AZURE_FEDERATED_TOKEN_FILE", self.token_file()),
        ];
        endpoints(&self.address()).into_iter().chain(identities).collect()
    }

    /// Lists a cluster under this name in each cloud: in AWS's account 111122223333, Google's project `acme` and Azure's
    /// subscription `s`.
    pub fn list(&self, name: &str, url: &str, ca_pem: &str) {
        self.state.lock().clusters.insert(name.to_owned(), (url.to_owned(), BASE64_STANDARD.encode(ca_pem)));
    }

    /// Lists the cluster's proxy, and restarts its API server so that it accepts the clouds' tokens as an admin's.
    pub async fn manage(&self, cluster: &Cluster) {
        self.list(&cluster.name, &cluster.proxy.url(), cluster.ca_pem());
        let server = format!("https://{}/review/{}", self.address(), cluster.name);
        let webhook = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "a",
            "clusters": [{ "name": "a", "cluster": { "server": server, "certificate-authority-data": BASE64_STANDARD.encode(&self.ca) } }],
            "users": [{ "name": "a", "user": {} }],
            "contexts": [{ "name": "a", "context": { "cluster": "a", "user": "a" } }],
        });
        let file = process::write(self.dir.path().join(&cluster.name), &webhook.to_string());
        let flag = format!("--authentication-token-webhook-config-file={}", file.display());
        let others = ["--authentication-token-webhook-version=v1", "--authentication-token-webhook-cache-ttl=1s"];
        cluster.restart_with(&[&flag, others[0], others[1]]).await;
        let group = format!("--group={}", Self::GROUP);
        let bind = ["create", "clusterrolebinding", Self::GROUP, "--clusterrole=cluster-admin", &group];
        cluster.kubectl(&bind).await.success();
    }

    /// A `.tar.gz`, as the first layer of every artifact.
    pub fn publish(&self, archive: Vec<u8>) {
        self.state.lock().artifact = archive;
    }

    /// A line for each request other than a member's review, such as `aws describe core1` or `gcp token`.
    pub fn calls(&self) -> Vec<String> {
        self.state.lock().calls.clone()
    }

    /// How many of [`Self::calls`] start with this.
    pub fn count(&self, start: &str) -> usize {
        self.calls().iter().filter(|call| call.starts_with(start)).count()
    }

    /// Every token, key and password that was given out.
    pub fn secrets(&self) -> Vec<String> {
        self.state.lock().grants.keys().cloned().collect()
    }

    /// For the calls that start with this. The last fault that fits counts.
    pub fn fail(&self, start: &str, fault: CloudFault) {
        self.state.lock().faults.push((start.to_owned(), fault));
    }

    pub fn heal(&self) {
        self.state.lock().faults.clear();
    }
}
