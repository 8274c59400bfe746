//! What counts as healthy, and what the status says of that which is not. The tests write what controllers would.

mod causes;
mod checks;
mod kinds;
mod stages;

use anyhow::ensure;
use serde_json::{Value, json};
use testbed::{Cluster, Fleet, Request, eventually};

use crate::{services::SERVICE, support::*};

/// Applies a service of these manifests on core1, with these further fields.
async fn declare(fleet: &Fleet, name: &str, manifests: &[Value], mut spec: Value) {
    json_patch::merge(&mut spec, &json!({ "clusterNames": ["core1"], "resources": resources(manifests) }));
    fleet.provisioner.apply(service(name, spec)).await;
}

/// Waits until the service is not ready, and says all these words.
async fn says(fleet: &Fleet, name: &str, words: &[&str]) -> String {
    eventually(&format!("{name} says {words:?}"), async || {
        let object = fleet.provisioner.try_get(SERVICE, "", name).await?;
        let ready = condition(&object, "Ready")?;
        let message = ready["message"].as_str().unwrap_or_default();
        ensure!(ready["status"] == "False" && words.iter().all(|word| message.contains(word)), "{ready}");
        Ok(message.to_owned())
    })
    .await
}

/// In `default`.
fn workload(kind: &str, name: &str, spec: Value) -> Value {
    let mut workload = crate::secrets::support::workload(kind, name);
    json_patch::merge(&mut workload, &json!({ "metadata": { "namespace": "default" }, "spec": spec }));
    workload
}

/// Writes this status as that of the object's current generation.
async fn report(cluster: &Cluster, [kind, namespace, name]: [&str; 3], mut status: Value) {
    status["observedGeneration"] = present(cluster, kind, namespace, name).await["metadata"]["generation"].take();
    cluster.patch_status(kind, namespace, name, status).await;
}

/// The status of a Deployment with one Pod.
fn rolled_out(is_ready: bool) -> Value {
    let (count, available) = if is_ready { (1, "True") } else { (0, "False") };
    let conditions = json!([
        { "type": "Available", "status": available },
        { "type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable" },
    ]);
    json!({ "replicas": 1, "updatedReplicas": 1, "readyReplicas": count, "availableReplicas": count, "conditions": conditions })
}

/// A kind of `example.com` with a status. With `shows_ready`, `kubectl get` has a column for it.
fn reporting_kind(kind: &str, status_fields: Value, shows_ready: bool) -> Value {
    let mut definition = definition(kind, "Namespaced");
    let anything = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
    let mut status = anything.clone();
    status["properties"] = status_fields;
    let version = &mut definition["spec"]["versions"][0];
    version["schema"]["openAPIV3Schema"]["properties"] = json!({ "spec": anything, "status": status });
    version["subresources"] = json!({ "status": {} });
    let column =
        json!({ "name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].status" });
    version["additionalPrinterColumns"] = shows_ready.then_some(column).into_iter().collect();
    definition
}

fn custom(kind: &str, spec: Value) -> Value {
    json!({ "apiVersion": "example.com/v1", "kind": kind, "metadata": { "namespace": "default", "name": "one" }, "spec": spec })
}

fn saying(type_: &str, status: &str) -> Value {
    json!({ "conditions": [{ "type": type_, "status": status, "reason": "Because" }] })
}

async fn put_pod(cluster: &Cluster, app: &str, name: &str, status: Value) -> Value {
    let metadata = json!({ "namespace": "default", "name": name, "labels": { "app": app } });
    let spec = json!({ "containers": [{ "name": "app", "image": "app" }] });
    cluster.apply(json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "namespace": "default", "name": "default" } })).await;
    cluster.apply(json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec })).await;
    cluster.patch_status("Pod", "default", name, status).await
}
