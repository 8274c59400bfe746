//! OptionalService: a file for each scenario, and for each rule that the scenarios do not show.

mod cilium;
mod invalid;
mod login;
mod manifests;
mod namespaces;
mod order;
mod remote_app;
mod runner;
mod samples;
mod vault;

use anyhow::ensure;
use serde_json::{Value, json};
use testbed::{Cluster, Fleet, NAMESPACE, Request, eventually};

use crate::support::*;

pub const SERVICE: &str = "OptionalService";
const ISTIO_GATEWAY: &str = "Gateway.networking.istio.io";
const INGRESS: &str = "istio-ingress";

/// An entry of `resources`: a ConfigMap in `default`.
fn config_entry(name: &str, data: Value) -> Value {
    json!({ "manifest": config_map("default", name, data) })
}

/// An entry of `resources`: a Job in `default`.
pub fn job(name: &str, image: &str) -> Value {
    let pod = json!({ "restartPolicy": "Never", "containers": [{ "name": "main", "image": image }] });
    let metadata = json!({ "name": name, "namespace": "default" });
    let spec = json!({ "template": { "spec": pod } });
    json!({ "manifest": { "apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec } })
}

fn annotated(mut resource: Value, key: &str, value: &str) -> Value {
    resource["manifest"]["metadata"]["annotations"][key] = value.into();
    resource
}

/// Writes the status that the Job controller would.
pub async fn finish_job(cluster: &Cluster, name: &str, succeeded: bool) {
    present(cluster, "Job", "default", name).await;
    let time = "2025-01-01T00:00:00Z";
    let holds = |type_: &str, reason: &str| json!({ "type": type_, "status": "True", "reason": reason, "lastTransitionTime": time });
    let status = if succeeded {
        let conditions = ["SuccessCriteriaMet", "Complete"].map(|type_| holds(type_, "CompletionsReached"));
        json!({ "startTime": time, "completionTime": time, "succeeded": 1, "conditions": conditions })
    } else {
        let conditions = ["FailureTarget", "Failed"].map(|type_| holds(type_, "BackoffLimitExceeded"));
        json!({ "startTime": time, "failed": 7, "conditions": conditions })
    };
    cluster.patch_status("Job", "default", name, status).await;
}

/// Waits until a field of the object with this kind, namespace and name has a value. Returns the object.
pub async fn becomes(cluster: &Cluster, id: [&str; 3], pointer: &str, wanted: impl Into<Value>) -> Value {
    let ([kind, namespace, name], wanted) = (id, wanted.into());
    eventually(&format!("{pointer} of {id:?} on {} is {wanted}", cluster.name), async || {
        let object = cluster.try_get(kind, namespace, name).await?;
        let found = object.pointer(pointer).unwrap_or(&Value::Null);
        ensure!(*found == wanted, "it is {found}");
        Ok(object)
    })
    .await
}

/// Waits until the service lists a problem with all of these words in its cluster, reason or message.
pub async fn lists_problem(fleet: &Fleet, name: &str, words: &[&str]) -> Value {
    eventually(&format!("{name} lists a problem with {words:?}"), async || {
        let object = fleet.provisioner.try_get(SERVICE, "", name).await?;
        condition(&object, "Ready")?;
        let mut problems = object["status"]["problems"].as_array().into_iter().flatten().map(Value::to_string);
        ensure!(problems.any(|problem| words.iter().all(|word| problem.contains(word))), "{}", object["status"]);
        Ok(object)
    })
    .await
}

async fn names(cluster: &Cluster, kind: &str, namespace: &str) -> Vec<String> {
    let objects = cluster.list(kind, namespace).await;
    objects.iter().map(|object| object["metadata"]["name"].as_str().unwrap().to_owned()).collect()
}

/// The operator's writes to one cluster whose path ends like this, in order.
pub fn writes_to(fleet: &Fleet, cluster: &str, path_end: &str) -> Vec<Request> {
    let writes = fleet.traffic.writes().into_iter();
    writes.filter(|write| write.cluster == cluster && write.path.ends_with(path_end)).collect()
}

#[track_caller]
fn assert_nothing_was_deleted(fleet: &Fleet) {
    let deletes: Vec<_> = fleet.traffic.writes().into_iter().filter(|write| write.method == "DELETE").collect();
    assert!(deletes.is_empty(), "{deletes:#?}");
}
