//! A real node: containerd, a kubelet and the scheduler. It needs root, and runs only inside `hack/node-sandbox.sh`.

mod config;
mod image;
mod network;
mod postgres;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU8, Ordering},
};

use anyhow::ensure;
use serde_json::{Value, json};

pub use image::Image;
pub(crate) use network::HOST;
pub use network::Relay;
pub use postgres::Postgres;

use crate::{
    Cluster, Controllers, Output, eventually_within,
    port::Port,
    process::{self, Process, scratch_dir},
    tools::Tool,
    wait::STARTUP,
};

/// The one node of a cluster. Its programs stop on drop, and its containers and files go with the sandbox.
pub struct Node {
    name: String,
    /// Of its Pods' subnet.
    index: u8,
    dir: PathBuf,
    /// The kubelet and containerd.
    programs: Vec<Process>,
    _scheduler: Process,
    _controllers: Controllers,
    _port: Port,
}

/// A memory cgroup's figures, in MiB.
#[derive(Debug)]
pub struct Memory {
    pub limit: u64,
    pub peak: u64,
}

impl Cluster {
    /// Runs Deployments and Jobs from these images. `sandbox` holds each Pod's namespaces, so it must sleep.
    pub async fn start_node(&self, sandbox: &Image, images: &[&Image]) -> Node {
        static NODES: AtomicU8 = AtomicU8::new(0);
        network::prepare();
        let mut scheduler = process::command(&Tool::KubeScheduler.path().await);
        scheduler.args(["--leader-elect=false", "--secure-port=0", "--kubeconfig"]).arg(self.kubeconfig_path());
        let (dir, port) = (scratch_dir("node").keep(), Port::reserve());
        let number = port.address.port();
        let mut node = Node {
            name: self.name.clone(),
            index: NODES.fetch_add(1, Ordering::Relaxed),
            programs: Vec::new(),
            _scheduler: Process::spawn(&mut scheduler, dir.join("scheduler.log")),
            _controllers: self.run_controllers(&["deployment", "replicaset", "job"]).await,
            _port: port,
            dir,
        };
        node.start_containerd(sandbox).await;
        for image in images.iter().chain([&sandbox]) {
            node.ctr(&["images", "import", "--no-unpack", &image.archive().to_string_lossy()]).await.success();
        }
        node.start_kubelet(self, number).await;
        node
    }
}

impl Node {
    /// Has the Service `kubernetes` of its cluster lead to `url`, for this node's Pods and for no other's.
    pub async fn serve_only_its_pods(&self, cluster: &Cluster, url: &str) -> Relay {
        let relay = Relay::private(url, self.index).await;
        let port: u16 = relay.url.rsplit(':').next().and_then(|it| it.parse().ok()).expect("the URL has a port");
        let ports = json!({ "spec": { "ports": [{ "name": "https", "port": port }] } });
        cluster.patch("Service", "default", "kubernetes", ports).await;
        relay
    }

    /// What a Pod's containers have printed.
    pub fn logs(&self, pod: &Value) -> String {
        let [namespace, name, uid] =
            ["namespace", "name", "uid"].map(|it| pod["metadata"][it].as_str().unwrap_or_default());
        logs_in(&self.dir.join(format!("logs/{namespace}_{name}_{uid}")))
    }

    /// Sends a signal such as `STOP` to a Pod's first container.
    pub async fn signal(&self, pod: &Value, signal: &str) {
        self.ctr(&["tasks", "kill", "--signal", signal, container_id(pod)]).await.success();
    }

    /// What the kernel has for a Pod's first container.
    pub fn memory(&self, pod: &Value) -> Memory {
        let id = container_id(pod);
        let read = |v1: &str, v2: &str| {
            let text = fs::read_to_string(format!("/sys/fs/cgroup/memory/k8s.io/{id}/memory.{v1}"))
                .or_else(|_| fs::read_to_string(format!("/sys/fs/cgroup/k8s.io/{id}/memory.{v2}")))
                .unwrap_or_else(|error| panic!("container {id} has no memory cgroup: {error}"));
            text.trim().parse::<u64>().unwrap_or(u64::MAX) >> 20
        };
        Memory { limit: read("limit_in_bytes", "max"), peak: read("max_usage_in_bytes", "peak") }
    }

    async fn start_containerd(&mut self, sandbox: &Image) {
        let bridge = Path::new(config::CNI_PLUGINS).join("bridge");
        assert!(bridge.is_file(), "{} is missing: install containernetworking-plugins", bridge.display());
        fs::create_dir(self.dir.join("cni")).expect("create a folder");
        let network = config::network(self.index);
        process::write(self.dir.join("cni/pods.conflist"), &network.to_string());
        let config = config::containerd(&self.dir, self.socket(), &sandbox.name);
        let mut containerd = process::command(Path::new("containerd"));
        containerd.arg("--config").arg(process::write(self.dir.join("containerd.toml"), &config));
        self.programs.push(Process::spawn(&mut containerd, self.dir.join("containerd.log")));
        eventually_within(STARTUP, "containerd answers", async || {
            self.programs.iter_mut().for_each(Process::assert_running);
            self.ctr(&["version"]).await.status.success()
        })
        .await;
    }

    async fn start_kubelet(&mut self, cluster: &Cluster, port: u16) {
        let config = config::kubelet(&self.dir, self.socket(), port).to_string();
        let mut kubelet = process::command(&Tool::Kubelet.path().await);
        kubelet.args(["--hostname-override", &self.name, "--node-ip", HOST]);
        for (flag, path) in [
            ("--config", process::write(self.dir.join("kubelet.json"), &config)),
            ("--kubeconfig", cluster.kubeconfig_path()),
            ("--root-dir", self.dir.join("kubelet")),
            ("--cert-dir", self.dir.join("certificates")),
        ] {
            kubelet.arg(flag).arg(path);
        }
        self.programs.insert(0, Process::spawn(&mut kubelet, self.dir.join("kubelet.log")));
        eventually_within(STARTUP, &format!("{}'s node is ready", self.name), async || {
            self.programs.iter_mut().for_each(Process::assert_running);
            let conditions = cluster.try_get("Node", "", &self.name).await?["status"]["conditions"].take();
            let is_ready = |it: &Value| it["type"] == "Ready" && it["status"] == "True";
            ensure!(conditions.as_array().is_some_and(|all| all.iter().any(is_ready)), "{conditions}");
            Ok(())
        })
        .await;
        // No node controller runs that would take `not-ready` off.
        cluster.patch("Node", "", &self.name, json!({ "spec": { "taints": null } })).await;
    }

    async fn ctr(&self, args: &[&str]) -> Output {
        let mut ctr = process::command(Path::new("ctr"));
        ctr.args(["--address", &self.socket(), "--namespace=k8s.io"]).args(args);
        Output::of(ctr).await
    }

    fn socket(&self) -> String {
        format!("{}/containerd.sock", self.dir.display())
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for (name, program) in ["kubelet", "containerd"].iter().rev().zip(self.programs.iter().rev()) {
                eprintln!("---- the end of the log of {}'s {name} ----\n{}", self.name, program.log_tail(20));
            }
            eprintln!("---- the logs of {}'s Pods ----\n{}", self.name, logs_in(&self.dir.join("logs")));
        }
    }
}

fn container_id(pod: &Value) -> &str {
    let id = pod["status"]["containerStatuses"][0]["containerID"].as_str();
    id.and_then(|id| id.strip_prefix("containerd://")).unwrap_or_else(|| panic!("no container runs: {}", pod["status"]))
}

/// Each file below `path`, after its name.
fn logs_in(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| logs_in(&entry.path())).collect(),
        Err(_) => fs::read_to_string(path).map(|log| format!("{}:\n{log}", path.display())).unwrap_or_default(),
    }
}
