//! What the statuses, the commands, the web view and GitOps tools say, against what is on the members.

mod commands;
mod gitops;
mod seeded;
mod states;
mod versions;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{BAD_IMAGE, Cluster, Fleet, Site, eventually};

use crate::{
    addons::file,
    rollouts::{reaches, rollout, rollout_of, web, with_approval},
    secrets::support::{command, workload},
    services::{SERVICE, becomes},
    support::*,
};

/// What a command prints with `-o json`.
async fn printed(fleet: &Fleet, args: &str) -> Value {
    serde_json::from_str(&command(fleet, &format!("{args} -o json")).await.success()).unwrap()
}

fn squeezed(text: &str) -> String {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

/// Waits until a command prints all of these, whatever the width of its columns, and returns what it printed.
async fn prints(fleet: &Fleet, args: &str, words: &[&str]) -> String {
    eventually(&format!("`{args}` prints {words:?}"), async || {
        let text = squeezed(&command(fleet, args).await.success());
        if words.iter().all(|word| text.contains(word)) { Ok(text) } else { Err(text) }
    })
    .await
}

async fn kubectl(fleet: &Fleet, args: &str) -> String {
    squeezed(&fleet.provisioner.kubectl(&args.split(' ').collect::<Vec<_>>()).await.success())
}

fn deployment(name: &str, image: &str) -> Value {
    let mut deployment = workload("Deployment", name);
    deployment["metadata"]["namespace"] = "default".into();
    deployment["spec"]["template"]["spec"]["containers"][0]["image"] = image.into();
    deployment
}

/// The service `web` with a Deployment that no controller looks after, so that its canary fails.
fn halting() -> Value {
    let mut policy = with_approval();
    policy["timeout"] = "1s".into();
    service("web", json!({ "rollout": policy, "resources": resources(&[deployment("web", "web")]) }))
}

/// A source that no server has.
fn missing(site: &Site) -> Value {
    json!({ "name": "app", "url": format!("{}/missing", site.url), "digest": testbed::sha256(b"missing") })
}

/// Waits until the operator has noticed whether a member answers.
async fn is_reachable(fleet: &Fleet, cluster: &Cluster, reachable: bool) {
    let id = ["WorkloadCluster", "", &format!("acme.{}", cluster.name)];
    becomes(&fleet.provisioner, id, "/status/reachable", reachable).await;
}

/// Has a member refuse each write of an object whose name ends like this.
fn refuse_writes(cluster: &Cluster, name: &'static str) {
    cluster.proxy.answer_when(403, move |it| it.method != "GET" && it.path.ends_with(name));
}
