//! Staged secrets. edge1 is the canary, and core1 and core2 are prod. `real_node` has Pods that really log in.

mod crashes;
mod leaks;
mod revocation;
mod slips;
mod stages;

use std::collections::BTreeSet;

use anyhow::ensure;
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::join_all;
use serde_json::{Value, json};
use testbed::{Cluster, Fleet, NAMESPACE, eventually};

use crate::{
    rollouts::{rollout, with_approval},
    secrets::support::{command, has_password, set_password, shop, workload},
    support::*,
};

const STATE: &str = "chandler-rollout-secret.shop.db";
const ALL: [&str; 3] = ["core1", "core2", "edge1"];

/// Has `shop` deliver this entry to every member, with prod waiting for approval.
async fn declare(fleet: &Fleet, entry: Value) {
    let (store, rollout) = (json!({ "enabled": false }), with_approval());
    shop(fleet, json!({ "clusterNames": ALL, "secretStore": store, "rollout": rollout, "secrets": [entry] })).await;
}

/// Every member has `shop/db` with this password.
pub async fn staged(fleet: &Fleet, password: &str) {
    declare(fleet, json!({ "name": "db", "staged": true })).await;
    set_password(fleet, "db", password).await;
    have(fleet, [password; 3]).await;
    reaches(fleet, "Complete").await;
}

/// Waits until core1, core2 and edge1 have these passwords together. An empty one is no copy.
pub async fn have(fleet: &Fleet, expected: [&str; 3]) {
    eventually(&format!("the members have {expected:?}"), async || {
        let found = join_all(fleet.workloads.iter().map(|it| it.secret_value("shop", "db", "password"))).await;
        let found: Vec<_> = found.into_iter().map(Option::unwrap_or_default).collect();
        ensure!(found == expected, "they have {found:?}");
        Ok(())
    })
    .await;
}

async fn status(fleet: &Fleet) -> anyhow::Result<Value> {
    let stored = fleet.provisioner.try_get("ConfigMap", NAMESPACE, STATE).await?;
    Ok(serde_json::from_str(stored["data"]["status.json"].as_str().unwrap())?)
}

pub async fn reaches(fleet: &Fleet, phase: &str) -> Value {
    eventually(&format!("the rotation is {phase}"), async || {
        let status = status(fleet).await?;
        ensure!(status["phase"] == phase, "{status}");
        Ok(status)
    })
    .await
}

/// Waits until exactly these passwords are kept in the operator's namespace, and returns their Secrets.
async fn kept(fleet: &Fleet, expected: &[&str]) -> Vec<Value> {
    eventually(&format!("the versions {expected:?} are kept"), async || {
        let mut secrets = fleet.provisioner.list("Secret", NAMESPACE).await;
        secrets.retain(|it| it["metadata"]["labels"]["chandler.dev/versions"] == "acme");
        let mut found: Vec<_> = secrets.iter().map(password_in).collect();
        found.sort();
        ensure!(found == expected, "they are {found:?}");
        Ok(secrets)
    })
    .await
}

fn password_in(secret: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(secret["data"]["password"].as_str().unwrap_or_default()).unwrap()).unwrap()
}

/// The passwords that the operator has sent to prod since the traffic was last cleared.
fn sent_to_prod(fleet: &Fleet) -> BTreeSet<String> {
    let writes = fleet.traffic.writes().into_iter();
    let copies = writes.filter(|it| it.cluster.starts_with("core") && it.path.ends_with("/shop/secrets/db"));
    copies.map(|it| password_in(&it.json())).filter(|it| !it.is_empty()).collect()
}

/// What `chandler rotate --leaked` writes.
async fn declare_leak(fleet: &Fleet, source: &str, text: &str) {
    let mark = json!({ "metadata": { "annotations": { "chandler.dev/leaked": text } } });
    fleet.provisioner.patch("Secret", "shop", source, mark).await;
}

/// Waits until `api` has been restarted this often, and then reports as its controller would.
async fn comes_up(cluster: &Cluster, restarts: u64, works: bool) {
    crate::secrets::support::restarted(cluster, ["Secret", "db"], restarts).await;
    let (ready, reason) = if works { (1, "NewReplicaSetAvailable") } else { (0, "ProgressDeadlineExceeded") };
    let condition =
        |type_, reason| json!({ "type": type_, "status": if works { "True" } else { "False" }, "reason": reason });
    let status = json!({
        "observedGeneration": restarts + 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": ready, "availableReplicas": ready,
        "conditions": [condition("Available", "MinimumReplicasAvailable"), condition("Progressing", reason)],
    });
    cluster.patch_status("Deployment", "shop", "api", status).await;
}
