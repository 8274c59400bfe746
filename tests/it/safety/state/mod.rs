//! An undo, a restore and an uninstall do no harm.

mod definitions;
mod put_back;
mod restore;
mod roles;
mod root_ca;
mod undo;

use anyhow::ensure;
use serde_json::{Value, json};
use testbed::{Fleet, NAMESPACE, eventually};

use crate::{
    rollouts::{have, reaches, rollout, web},
    services::{SERVICE, becomes},
    support::*,
};

/// A service that has one ConfigMap, `default/NAME`, and these further fields.
fn simple(name: &str, mut spec: Value) -> Value {
    spec["resources"] = resources(&[config_map("default", name, json!({}))]);
    service(name, spec)
}

/// The members that have the ConfigMap of a [`simple`] service.
async fn runners<'f>(fleet: &'f Fleet, name: &str) -> Vec<&'f str> {
    let mut runners = Vec::new();
    for cluster in &fleet.workloads {
        runners.extend(exists(cluster, "ConfigMap", "default", name).await.then_some(cluster.name.as_str()));
    }
    runners
}

/// Waits until the Platform lists an orphan with each of these texts.
async fn lists_orphans(fleet: &Fleet, texts: &[&str]) {
    eventually(&format!("{texts:?} are orphans"), async || {
        let orphans = fleet.provisioner.try_get("Platform", "", "acme").await?["status"]["orphans"].to_string();
        ensure!(texts.iter().all(|text| orphans.contains(text)), "{orphans}");
        Ok(())
    })
    .await;
}

/// Gives every member version 1 of `web`, then version 2, and undoes that.
async fn undo_web(fleet: &Fleet) {
    for version in ["1", "2"] {
        supply(fleet, web(version, &json!({}))).await;
    }
    rollout(fleet, 0, "undo service/web").await;
    have(fleet, ["1"; 3]).await;
}

/// The writes of the ConfigMap `default/NAME`, in order, as `cluster METHOD`.
fn moves(fleet: &Fleet, name: &str) -> Vec<String> {
    let writes =
        fleet.traffic.writes().into_iter().filter(|it| it.path.ends_with(&format!("default/configmaps/{name}")));
    writes.map(|it| format!("{} {}", it.cluster, it.method)).collect()
}
