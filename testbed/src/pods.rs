//! Deployments that come up: the real Deployment and ReplicaSet controllers, and a stand-in for the kubelet.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::{Client, Cluster, cluster::Controllers};

/// A Pod whose image has this word is never ready, as if that could not be pulled.
pub const BAD_IMAGE: &str = "typo";

/// They stop on drop.
pub struct Pods {
    is_sick: Arc<AtomicBool>,
    _kubelet: AbortOnDropHandle<()>,
    _controllers: Controllers,
}

impl Pods {
    /// While the cluster is sick, no Pod is ready.
    pub fn set_sick(&self, is_sick: bool) {
        self.is_sick.store(is_sick, Ordering::Relaxed);
    }
}

impl Cluster {
    pub async fn run_pods(&self) -> Pods {
        let (client, is_sick) = (self.client_with(self.admin_token()), Arc::new(AtomicBool::new(false)));
        let flag = is_sick.clone();
        let kubelet = tokio::spawn(async move {
            loop {
                for pod in client.try_list("Pod", "").await.unwrap_or_default() {
                    report(&client, &pod, flag.load(Ordering::Relaxed)).await;
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        });
        let _controllers = self.run_controllers(&["deployment", "replicaset"]).await;
        Pods { is_sick, _kubelet: AbortOnDropHandle::new(kubelet), _controllers }
    }
}

/// A write that fails is made again in the next round.
async fn report(client: &Client, pod: &Value, is_sick: bool) {
    let text = |pointer| pod.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let ready = if is_sick || text("/spec/containers/0/image").contains(BAD_IMAGE) { "False" } else { "True" };
    if text("/status/conditions/0/status") != ready {
        let mut pod = pod.clone();
        pod["status"]["phase"] = "Running".into();
        pod["status"]["conditions"] = json!([{ "type": "Ready", "status": ready }]);
        let path = format!("/api/v1/namespaces/{}/pods/{}/status", text("/metadata/namespace"), text("/metadata/name"));
        let _ = client.request("PUT", &path, Some(&pod)).await;
    }
}
