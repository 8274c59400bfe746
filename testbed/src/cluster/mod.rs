//! One real control plane.

mod baseline;
mod control_plane;
mod issuer;
mod kubeconfig;
mod tokens;

use std::{
    ops::Deref,
    path::{Path, PathBuf},
    sync::Arc,
};

use tempfile::TempDir;

pub use control_plane::Controllers;
pub use kubeconfig::{Auth, Route};

use crate::{
    Client, Output, Proxy, Traffic,
    etcd::Etcd,
    pki::Pki,
    port::Port,
    process::{self, scratch_dir},
    tools::Tool,
};

/// A cluster. It dereferences to an admin's [`Client`] that bypasses the proxy.
pub struct Cluster {
    pub name: String,
    pub proxy: Proxy,
    admin: Client,
    plane: control_plane::ControlPlane,
    baseline: baseline::Baseline,
    pki: Pki,
    port: Port,
    etcd: Arc<Etcd>,
    dir: TempDir,
}

impl Deref for Cluster {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.admin
    }
}

impl Cluster {
    /// Starts the API server alone; [`Cluster::finish_setup`] does the rest.
    pub(crate) async fn launch(name: &str, flags: &[String], etcd: Arc<Etcd>, traffic: Traffic) -> Self {
        let pki = Pki::generate(name).expect("generate certificates");
        let port = Port::reserve();
        let url = format!("https://{}", port.address);
        let cluster = Self {
            name: name.into(),
            proxy: Proxy::start(name, &url, &pki, traffic).await,
            admin: Client::new(&url, &pki.ca, &pki.admin_token),
            plane: control_plane::ControlPlane::new(flags),
            baseline: baseline::Baseline::default(),
            pki,
            port,
            etcd,
            dir: scratch_dir(name),
        };
        cluster.file("kubeconfig", &cluster.kubeconfig(Route::Direct, Auth::AdminToken));
        cluster.start_api_server().await;
        cluster
    }

    /// Starts the controllers and takes the present state as the one to reset to. The garbage collector looks for
    /// new kinds only every 30 s, so the CRDs go in before this.
    pub(crate) async fn finish_setup(&self) {
        self.start_controllers().await;
        self.controllers_settled().await;
        if !self.list("ValidatingAdmissionPolicy", "").await.is_empty() {
            self.policies_reloaded().await;
        }
        self.record_baseline().await;
    }

    /// The API server's own address.
    pub fn url(&self) -> String {
        format!("https://{}", self.port.address)
    }

    /// The CA of both the API server and its proxy.
    pub fn ca_pem(&self) -> &str {
        &self.pki.ca
    }

    pub fn admin_token(&self) -> &str {
        &self.pki.admin_token
    }

    /// A direct client that authenticates with `token`.
    pub fn client_with(&self, token: &str) -> Client {
        Client::new(&self.url(), self.ca_pem(), token)
    }

    /// A file with an admin's direct kubeconfig.
    pub fn kubeconfig_path(&self) -> PathBuf {
        self.dir.path().join("kubeconfig")
    }

    pub async fn kubectl(&self, args: &[&str]) -> Output {
        self.run(&Tool::Kubectl.path().await, args).await
    }

    pub async fn helm(&self, args: &[&str]) -> Output {
        self.run(&Tool::Helm.path().await, args).await
    }

    /// Runs any program with `KUBECONFIG` set for this cluster's admin.
    pub async fn run(&self, program: impl AsRef<Path>, args: &[&str]) -> Output {
        // A home of its own, or kubectl's discovery cache would carry one test's CRDs into the next.
        let home = scratch_dir("home");
        let mut command = process::command(program.as_ref());
        command.args(args).env("KUBECONFIG", self.kubeconfig_path()).env("HOME", home.path());
        Output::of(command).await
    }

    fn etcd_prefix(&self) -> String {
        format!("/{}", self.name)
    }
}
