//! Staged rollouts. edge1 is the canary, and core1 and core2 are prod.

mod classes;
mod commands;
mod crashes;
mod failure;
mod fleet;
mod history;
mod order;
mod unstaged;

use anyhow::ensure;
use futures::future::join_all;
use serde_json::{Value, json};
use testbed::{BAD_IMAGE, Fleet, NAMESPACE, Pods, eventually};

use crate::{
    secrets::support::command,
    services::{SERVICE, becomes},
    support::*,
};

/// The two stages, each with these further fields.
fn stages(mut canary: Value, mut prod: Value) -> Value {
    canary["name"] = "canary".into();
    canary["clusterSelector"] = json!({ "matchLabels": { "tier": "edge" } });
    prod["name"] = "prod".into();
    json!({ "stages": [canary, prod] })
}

pub fn with_approval() -> Value {
    stages(json!({}), json!({ "approval": true }))
}

fn settings(version: &str) -> Value {
    config_map("default", "web", json!({ "version": version }))
}

fn deployment(namespace: &str, version: &str) -> Value {
    let mut deployment = crate::secrets::support::workload("Deployment", "web");
    deployment["metadata"]["namespace"] = namespace.into();
    deployment["spec"]["template"]["spec"]["containers"][0]["image"] = format!("web:{version}").into();
    deployment
}

/// The service `web`, which is healthy as soon as it is applied.
pub fn web(version: &str, rollout: &Value) -> Value {
    service("web", json!({ "rollout": rollout, "resources": resources(&[settings(version)]) }))
}

/// The same, with a Deployment.
fn web_with_pods(version: &str, rollout: &Value) -> Value {
    let manifests = [settings(version), deployment("default", version)];
    service("web", json!({ "rollout": rollout, "resources": resources(&manifests) }))
}

/// On core1, core2 and edge1.
async fn run_pods(fleet: &Fleet) -> Vec<Pods> {
    join_all(fleet.workloads.iter().map(|cluster| cluster.run_pods())).await
}

/// Waits until the rollout of the current generation has these fields, and returns all of it.
pub async fn rollout_of(fleet: &Fleet, kind: &str, name: &str, wanted: Value) -> Value {
    eventually(&format!("the rollout of {name} has {wanted}"), async || {
        let mut object = fleet.provisioner.try_get(kind, "", name).await?;
        condition(&object, "Ready")?;
        let has = |(field, value): (&String, &Value)| object["status"]["rollout"][field] == *value;
        ensure!(wanted.as_object().unwrap().iter().all(has), "{}", object["status"]);
        Ok(object["status"]["rollout"].take())
    })
    .await
}

pub async fn reaches(fleet: &Fleet, phase: &str, stage: &str) -> Value {
    rollout_of(fleet, SERVICE, "web", json!({ "phase": phase, "stage": (!stage.is_empty()).then_some(stage) })).await
}

/// Waits until core1, core2 and edge1 have these versions together. An empty one is none.
pub async fn have(fleet: &Fleet, expected: [&str; 3]) {
    eventually(&format!("the clusters have {expected:?}"), async || {
        let found = join_all(fleet.workloads.iter().map(|it| it.get("ConfigMap", "default", "web"))).await;
        let found: Vec<_> =
            found.iter().map(|it| it.as_ref().map_or("", |it| it["data"]["version"].as_str().unwrap())).collect();
        ensure!(found == expected, "they have {found:?}");
        Ok(())
    })
    .await;
}

/// Runs `chandler rollout`, which must end with this code, and returns all that it said.
pub async fn rollout(fleet: &Fleet, code: i32, args: &str) -> String {
    let output = command(fleet, &format!("rollout {args}")).await;
    let said = output.stdout + &output.stderr;
    assert_eq!(output.status.code(), Some(code), "{args}: {said}");
    said
}

async fn annotate(fleet: &Fleet, key: &str, value: Value) {
    let patch = json!({ "metadata": { "annotations": { format!("chandler.dev/{key}"): value } } });
    fleet.provisioner.patch(SERVICE, "", "web", patch).await;
}

/// Gives every cluster version 1 at once, and then has version 2 wait for the approval of prod.
pub async fn wait_at_prod(fleet: &Fleet) -> Value {
    supply(fleet, web("1", &json!({}))).await;
    fleet.provisioner.apply(web("2", &with_approval())).await;
    reaches(fleet, "Waiting", "prod").await
}

fn writes_to_members(fleet: &Fleet) -> Vec<String> {
    let writes = fleet.traffic.writes().into_iter().filter(|it| it.cluster != "provisioner");
    // Each member notes an undo or a pause in its membership.
    let writes = writes.filter(|it| !it.path.ends_with(MEMBERSHIP));
    writes.filter(|it| !it.path.contains("sentinel")).map(|it| format!("{} {}", it.cluster, it.path)).collect()
}
