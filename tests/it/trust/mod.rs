//! No cluster, tenant or slip harms the rest of the fleet.

mod access;
mod accounts;
mod key;
mod marks;
mod memory;
mod records;
mod slips;
mod slow;

use anyhow::ensure;
use chandler_core::object::{Key, Kind};
use serde_json::{Value, json};
use testbed::{Cluster, Fleet, NAMESPACE, Request, eventually};

use crate::{faults::state, secrets::support::command, support::*};

/// A core object with all the labels and annotations that anyone can work out.
fn forged(kind: &str, namespace: &str, name: &str, record: &Value) -> Value {
    let mut object = json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": name } });
    if !namespace.is_empty() {
        object["metadata"]["namespace"] = namespace.into();
    }
    let digest = Key::of(&Kind::new("", kind), &object).digest();
    object["metadata"]["labels"] = json!({ "chandler.dev/platform": "acme", "chandler.dev/side": "workload" });
    object["metadata"]["annotations"] = json!({
        "chandler.dev/record": record.to_string(),
        "chandler.dev/digest": format!("{digest}.{digest}"),
        "chandler.dev/created": "true",
    });
    object
}

fn lists(path_end: &'static str) -> impl Fn(&Request) -> bool + Send {
    move |request| request.method == "GET" && request.path.ends_with(path_end)
}

async fn platform_uid(fleet: &Fleet) -> Value {
    present(&fleet.provisioner, "Platform", "", "acme").await["metadata"]["uid"].take()
}

/// Waits until the Platform lists this orphan, and returns its status.
async fn orphaned(fleet: &Fleet, orphan: &str) -> Value {
    eventually(&format!("{orphan} is an orphan"), async || {
        let status = fleet.provisioner.try_get("Platform", "", "acme").await?["status"].take();
        ensure!(status["orphans"].to_string().contains(orphan), "{status}");
        Ok(status)
    })
    .await
}

/// Takes `monitoring`'s token away, and sees a new one that works arrive.
async fn mints_on(cluster: &Cluster) {
    cluster.delete("Secret", "monitoring", "eso-reader").await;
    assert_eq!(read_status(&store_client(cluster, "monitoring", "default").await, "monitoring", "none").await, 404);
}

/// A namespace that is deleted when its ManagedNamespace is.
fn brief(name: &str, clusters: &[&str]) -> Value {
    object("ManagedNamespace", name, json!({ "clusterNames": clusters, "deletionPolicy": "Delete" }))
}

/// A service with the ConfigMap `default/writer` on the primary.
fn database() -> Value {
    service(
        "database",
        json!({ "mode": "Primary", "resources": resources(&[config_map("default", "writer", json!({}))]) }),
    )
}

/// The object as a backup tool would create it again.
fn backup(mut object: Value) -> Value {
    let metadata = object["metadata"].take();
    let kept = ["name", "namespace", "labels", "annotations"].into_iter().filter(|field| !metadata[field].is_null());
    object["metadata"] = kept.map(|field| (field, metadata[field].clone())).collect();
    object.as_object_mut().unwrap().remove("status");
    object
}
