//! A cluster's kube-apiserver and kube-controller-manager processes.

use std::path::PathBuf;

use parking_lot::Mutex;

use super::Cluster;
use crate::{
    eventually, eventually_within,
    process::{self, Process, Signal},
    tools::Tool,
    wait::STARTUP,
};

const CONTROLLERS: &str = "namespace-controller,garbage-collector-controller,serviceaccount-controller,\
                           root-ca-certificate-publisher-controller";

#[derive(Default)]
pub(super) struct ControlPlane {
    /// The flags that the cluster was set up with, and returns to on reset.
    pub baseline_flags: Vec<String>,
    pub flags: Mutex<Vec<String>>,
    api_server: Mutex<Option<Process>>,
    controllers: Mutex<Option<Process>>,
}

/// They stop on drop.
pub struct Controllers {
    _process: Process,
}

impl ControlPlane {
    pub fn new(flags: &[String]) -> Self {
        Self { baseline_flags: flags.into(), flags: Mutex::new(flags.into()), ..Self::default() }
    }
}

impl Cluster {
    /// Kills the API server. Its proxy refuses connections until [`Cluster::start`].
    pub async fn stop(&self) {
        self.proxy.refuse().await;
        self.plane.controllers.lock().take();
        self.plane.api_server.lock().take();
    }

    /// Starts a stopped API server on its old address and data, and waits until it is ready.
    pub async fn start(&self) {
        self.start_api_server().await;
        self.start_controllers().await;
        self.proxy.listen().await;
    }

    /// Restarts the API server with further flags, such as `--service-account-max-token-expiration=1h`.
    pub async fn restart_with(&self, flags: &[&str]) {
        self.stop().await;
        let extra = flags.iter().map(ToString::to_string);
        *self.plane.flags.lock() = self.plane.baseline_flags.iter().cloned().chain(extra).collect();
        self.start().await;
    }

    /// Sends the API server SIGSTOP. The test's own requests hang too.
    pub fn pause(&self) {
        self.with_api_server(|process| process.signal(Signal::Stop));
    }

    /// Sends the API server SIGCONT.
    pub fn resume(&self) {
        self.with_api_server(|process| process.signal(Signal::Continue));
    }

    /// Undoes `stop`, `pause` and `restart_with`.
    pub(super) async fn revive(&self) {
        let running = self.plane.api_server.lock().is_some();
        if running && *self.plane.flags.lock() == self.plane.baseline_flags {
            self.resume();
        } else {
            self.restart_with(&[]).await;
        }
    }

    pub(super) async fn start_api_server(&self) {
        let mut command = process::command(&Tool::KubeApiserver.path().await);
        let pki = &self.pki;
        command
            .arg(format!("--etcd-servers={}", self.etcd.url))
            .arg(format!("--etcd-prefix={}", self.etcd_prefix()))
            .arg(format!("--secure-port={}", self.port.address.port()))
            .args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"])
            .args(["--authorization-mode=RBAC", "--service-cluster-ip-range=10.96.0.0/16", "--profiling=false"])
            // Streaming lists wait for progress reports that the pinned etcd cannot give on request.
            .arg("--feature-gates=WatchList=false");
        if !self.plane.flags.lock().iter().any(|flag| flag.starts_with("--service-account-issuer=")) {
            command.arg("--service-account-issuer=https://kubernetes.default.svc");
        }
        for (flag, content) in [
            ("client-ca-file", &pki.ca),
            ("tls-cert-file", &pki.server.certificate),
            ("tls-private-key-file", &pki.server.key),
            ("service-account-key-file", &pki.signing_key.public_key_pem()),
            ("service-account-signing-key-file", &pki.signing_key.serialize_pem()),
            ("token-auth-file", &format!("{},admin,admin,system:masters\n", pki.admin_token)),
        ] {
            command.arg(format!("--{flag}")).arg(self.file(flag, content));
        }
        command.args(self.plane.flags.lock().iter());

        assert!(self.plane.api_server.lock().is_none(), "{} is already running", self.name);
        *self.plane.api_server.lock() = Some(Process::spawn(&mut command, self.dir.path().join("apiserver.log")));
        eventually_within(STARTUP, &format!("{}'s API server is ready", self.name), async || {
            self.with_api_server(Process::assert_running);
            self.request("GET", "/readyz", None).await
        })
        .await;
    }

    pub(super) async fn start_controllers(&self) {
        *self.plane.controllers.lock() = Some(self.controller_manager(CONTROLLERS).await);
    }

    /// Runs further controllers of kube-controller-manager, such as `job`.
    pub async fn run_controllers(&self, names: &[&str]) -> Controllers {
        let names: Vec<_> = names.iter().map(|name| format!("{name}-controller")).collect();
        Controllers { _process: self.controller_manager(&names.join(",")).await }
    }

    async fn controller_manager(&self, controllers: &str) -> Process {
        let mut command = process::command(&Tool::KubeControllerManager.path().await);
        command
            .args(["--controllers", controllers, "--leader-elect=false", "--secure-port=0"])
            .args([
                "--kube-api-qps=500",
                "--kube-api-burst=500",
                "--horizontal-pod-autoscaler-sync-period=1s",
                "--kubeconfig",
            ])
            .arg(self.kubeconfig_path())
            .arg("--service-account-private-key-file")
            .arg(self.dir.path().join("service-account-signing-key-file"))
            .arg("--root-ca-file")
            .arg(self.file("root-ca-file", &self.pki.ca));
        Process::spawn(&mut command, self.dir.path().join("controllers.log"))
    }

    /// Waits until the controllers have given every namespace its default account and CA bundle.
    pub(super) async fn controllers_settled(&self) {
        eventually(&format!("{}'s controllers have filled its namespaces", self.name), async || {
            self.plane.controllers.lock().as_mut().expect("the controllers were started").assert_running();
            let count = async |kind, name: &str| {
                self.list(kind, "").await.iter().filter(|object| object["metadata"]["name"] == name).count()
            };
            let namespaces = self.list("Namespace", "").await.len();
            count("ServiceAccount", "default").await == namespaces
                && count("ConfigMap", "kube-root-ca.crt").await == namespaces
        })
        .await;
    }

    fn with_api_server(&self, action: impl FnOnce(&mut Process)) {
        action(self.plane.api_server.lock().as_mut().unwrap_or_else(|| panic!("{} is stopped", self.name)));
    }

    pub(super) fn file(&self, name: &str, content: &str) -> PathBuf {
        process::write(self.dir.path().join(name), content)
    }
}
