//! The shared view and its API as processes, with the arguments and the accounts that the chart gives them.

mod guest;
mod provider;

use std::{net::SocketAddr, path::Path};

use serde_json::{Value, json};
use tempfile::TempDir;

pub use guest::{Guest, Login};
pub use provider::OidcProvider;

use crate::{
    Auth, Cluster, NAMESPACE, Route, chart, eventually,
    http::Http,
    port::Port,
    process::{self, Process, scratch_dir},
};

const API_CA: &str = "chandler-ui-api-ca";

/// All of it is killed on drop.
pub struct SharedView {
    pub url: String,
    pub api_url: String,
    pub provider: OidcProvider,
    api_ca: String,
    view: Process,
    api: Process,
    _held: (Port, Port, TempDir),
}

/// A provider, and the address of the view that it is for. An API server can be told of it before the view starts.
pub struct SharedViewPlan {
    pub provider: OidcProvider,
    port: Port,
}

impl Cluster {
    /// Upgrades the release with these `ui` values, and keeps its others.
    pub async fn enable_shared_view(&self, values: &Value) {
        self.put_secret(NAMESPACE, "oidc", &[("clientSecret", &format!("{}\n", OidcProvider::SECRET))]).await;
        let dir = scratch_dir("values");
        let file = process::write(dir.path().join("values.json"), &json!({ "ui": values }).to_string());
        let file = format!("--values={}", file.display());
        self.helm(&["upgrade", "chandler", chart(), "--namespace", NAMESPACE, "--reuse-values", &file]).await.success();
    }
}

impl SharedViewPlan {
    pub async fn new() -> Self {
        let port = Port::reserve();
        Self { provider: OidcProvider::start(&format!("http://{}", port.address)).await, port }
    }

    /// `values` are the chart's under `ui`.
    pub async fn start(self, provisioner: &Cluster, binary: impl AsRef<Path>, values: &Value) -> SharedView {
        let Self { provider, port } = self;
        let (dir, api_port) = (scratch_dir("shared-view"), Port::reserve());
        let (url, api_url) = (provider.view_url.clone(), format!("https://{}", api_port.address));
        provisioner.enable_shared_view(values).await;
        let launcher = Launcher { provisioner, binary: binary.as_ref(), dir: dir.path(), api_url: &api_url };
        let (view, api) = tokio::join!(
            launcher.run("chandler-ui", "ui", port.address),
            launcher.run("chandler-ui-api", "ui-api", api_port.address)
        );
        let api_ca = eventually("the API has published its CA", async || {
            Some(provisioner.get("ConfigMap", NAMESPACE, API_CA).await?["data"]["ca.crt"].as_str()?.to_owned())
        })
        .await;
        SharedView { api_ca, url, api_url, provider, view, api, _held: (port, api_port, dir) }
    }
}

struct Launcher<'a> {
    provisioner: &'a Cluster,
    binary: &'a Path,
    dir: &'a Path,
    api_url: &'a str,
}

impl Launcher<'_> {
    /// Only the addresses differ from the container's.
    async fn run(&self, deployment: &str, container: &str, listen: SocketAddr) -> Process {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let all = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let deployment = self.provisioner.get("Deployment", NAMESPACE, deployment).await.expect("the chart has it");
        let pod = &deployment["spec"]["template"]["spec"];
        let spec = all(&pod["containers"]).into_iter().find(|it| it["name"] == container).expect("the Pod has it");
        let mut command = process::command(self.binary);
        command.args(all(&spec["args"]).iter().map(text).map(|argument| match argument.split_once('=') {
            Some(("--listen", _)) => format!("--listen={listen}"),
            Some(("--api-url", _)) => format!("--api-url={}", self.api_url),
            _ => argument.clone(),
        }));
        for variable in all(&spec["env"]) {
            let [secret, key] = ["name", "key"].map(|field| text(&variable["valueFrom"]["secretKeyRef"][field]));
            let value = match secret.is_empty() {
                true => text(&variable["value"]),
                false => self.provisioner.secret_value(NAMESPACE, &secret, &key).await.expect("the Secret has it"),
            };
            command.env(text(&variable["name"]), value);
        }
        let token = self.provisioner.mint(NAMESPACE, &text(&pod["serviceAccountName"])).await;
        let kubeconfig = self.provisioner.kubeconfig(Route::Direct, Auth::Token(&token));
        command.env("KUBECONFIG", process::write(self.dir.join(format!("{container}.kubeconfig")), &kubeconfig));
        let mut process = Process::spawn(&mut command, self.dir.join(format!("{container}.log")));
        eventually(&format!("{container} listens"), async || {
            process.assert_running();
            tokio::net::TcpStream::connect(listen).await
        })
        .await;
        process
    }
}

impl SharedView {
    pub async fn start(provisioner: &Cluster, binary: impl AsRef<Path>) -> Self {
        let plan = SharedViewPlan::new().await;
        let values = plan.provider.chart_values();
        plan.start(provisioner, binary, &values).await
    }

    /// Someone who has signed in.
    pub async fn guest(&self, login: Login<'_>) -> Guest {
        let guest = Guest::of(&self.provider);
        let answer = guest.sign_in(login).await;
        assert_eq!(answer.status(), 303, "{}", answer.body());
        guest
    }

    /// Calls the operator's API as the view would, and returns the status and the body.
    pub async fn call(&self, method: &str, path: &str, token: &str) -> (u16, String) {
        let request = http::Request::builder().method(method).uri(format!("{}{path}", self.api_url));
        let request = request.header("authorization", format!("Bearer {token}")).body(Default::default());
        let http = Http::expecting(&self.api_ca, Some("chandler-ui-api"));
        let answer = http.send(request.expect("a valid request")).await.expect("the API answers");
        (answer.status().as_u16(), String::from_utf8_lossy(answer.body()).into_owned())
    }

    /// The view's.
    pub fn pid(&self) -> u32 {
        self.view.id()
    }

    pub fn api_pid(&self) -> u32 {
        self.api.id()
    }

    /// Of the view, then of its API.
    pub fn logs(&self) -> String {
        self.view.log() + self.api.log().as_str()
    }
}

impl Drop for SharedView {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The shared view:\n{}\nIts API:\n{}", self.view.log_tail(20), self.api.log_tail(20));
        }
    }
}
