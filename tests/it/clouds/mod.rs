//! Members and registries that are reached with the operator's own identity. Every cloud is the testbed's stand-in.

mod chart;
mod discovered;
mod faults;
mod members;
mod oidc;
mod profiles;
mod registries;

use std::time::Duration;

use anyhow::ensure;
use serde_json::{Value, json};
use testbed::{Clouds, Cluster, Fleet, Lease, Output, Request, RequestKind, eventually};

use crate::{addons::Workstation, support::*};

const HOUR: Duration = Duration::from_secs(3600);
/// Google's crate renews no more often than every 10 s.
const BRIEFLY: Duration = Duration::from_secs(20);
const ROLE: &str = "arn:aws:iam::111122223333:role/member";

fn eks(name: &str) -> Value {
    json!({ "aws": { "cluster": format!("arn:aws:eks:eu-west-1:111122223333:cluster/{name}") } })
}

fn gke(name: &str) -> Value {
    json!({ "gcp": { "cluster": format!("projects/acme/locations/europe-west1/clusters/{name}") } })
}

fn aks(name: &str) -> Value {
    let id = format!("/subscriptions/s/resourceGroups/g/providers/Microsoft.ContainerService/managedClusters/{name}");
    json!({ "azure": { "cluster": id } })
}

/// A fleet whose members accept the clouds' tokens.
async fn managed(life: Duration) -> (Lease, Clouds) {
    let (fleet, clouds) = (Fleet::lease().await, Clouds::start(life).await);
    futures::future::join_all(fleet.workloads.iter().map(|cluster| clouds.manage(cluster))).await;
    (fleet, clouds)
}

/// With an operator that has an identity in each cloud, except as `changes` say.
async fn operate(fleet: Lease, clouds: &Clouds, changes: &[(&str, &str)]) -> Bench {
    let environment = clouds.environment();
    Bench::with(fleet, |fleet| {
        let operator = environment.iter().fold(fleet.operator(BINARY), |it, (name, value)| it.env(name, value));
        changes.iter().fold(operator.args(&["--log-level=trace"]), |it, (name, value)| it.env(name, value))
    })
    .await
}

/// `acme`, with these members and their `auth`.
fn platform_of(fleet: &Fleet, members: &[(&str, Value)]) -> Value {
    let entry = |(name, auth): &(&str, Value)| json!({ "name": name, "auth": auth });
    let spec = json!({ "provisioner": { "url": fleet.provisioner.url() }, "clusters": members.iter().map(entry).collect::<Value>() });
    json!({ "apiVersion": "chandler.dev/v1alpha1", "kind": "Platform", "metadata": { "name": "acme" }, "spec": spec })
}

/// The main job: a namespace, with a store that reads the provisioner's Secret.
async fn assert_supplied(fleet: &Fleet, clusters: &[&Cluster]) {
    let secrets = json!({ "secrets": [{ "name": "database" }] });
    fleet.provisioner.apply(object("ManagedNamespace", "web", secrets)).await;
    put_sources(fleet, "web", &["database"]).await;
    for cluster in clusters {
        ready(fleet, "WorkloadCluster", &format!("acme.{}", cluster.name)).await;
        present(cluster, "ExternalSecret", "web", "database").await;
        assert_eq!(read_status(&store_client(cluster, "web", "default").await, "web", "database").await, 200);
    }
}

/// Waits until each cluster refuses the token that the operator has last used there. By then the operator must have
/// gone on with others, and done nothing else but probe.
async fn assert_renewed_unnoticed(fleet: &Fleet, clusters: &[&Cluster]) {
    // As `at_rest`, but tokens are minted all the time.
    eventually("the last write is two probes ago", async || {
        let written = fleet.traffic.writes().last().map_or(0, |it| it.sequence);
        let later = fleet.traffic.reads().into_iter().filter(|it| it.sequence > written && it.cluster == "core1");
        later.filter(|it| it.path == "/api/v1/namespaces/kube-system").count() >= 2
    })
    .await;
    let last_token = |cluster: &Cluster| {
        let requests = fleet.traffic.requests().into_iter();
        requests.rev().find(|it| it.cluster == cluster.name).and_then(|it| it.bearer)
    };
    let tokens: Vec<_> = clusters.iter().map(|cluster| last_token(cluster).unwrap()).collect();
    fleet.traffic.clear();
    for (cluster, old) in clusters.iter().zip(&tokens) {
        let client = cluster.client_with(old);
        eventually(&format!("{}'s token has expired, and the operator has another", cluster.name), async || {
            let answer = client.request("GET", "/api/v1/namespaces/default", None).await;
            answer.is_err_and(|it| it.code == Some(401)) && last_token(cluster).is_some_and(|it| it != *old)
        })
        .await;
    }
    let is_probe = |it: &Request| ["/api/v1/namespaces/kube-system", "/version"].contains(&it.path.as_str());
    let is_news = |it: &Request| match it.cluster.as_str() {
        "provisioner" => it.kind() == RequestKind::Write,
        _ => !is_probe(it) || it.status == Some(401),
    };
    let news: Vec<_> = fleet.traffic.requests().into_iter().filter(is_news).collect();
    assert!(news.is_empty(), "{news:#?}");
    // The watches that the first tokens opened still see a deletion, and the new tokens may write.
    for cluster in clusters {
        cluster.delete("SecretStore", "web", "default").await;
        present(cluster, "SecretStore", "web", "default").await;
    }
}

/// Waits until the member is not ready, and one of its problems has this reason and all these words.
async fn complains(fleet: &Fleet, member: &str, reason: &str, words: &[&str]) {
    eventually(&format!("{member} is {reason}, with {words:?}"), async || {
        let row = fleet.provisioner.try_get("WorkloadCluster", "", &format!("acme.{member}")).await?;
        let says = |it: &Value| words.iter().all(|word| it["message"].as_str().is_some_and(|it| it.contains(word)));
        let mut problems = row["status"]["problems"].as_array().into_iter().flatten();
        let is_said = problems.any(|it| it["reason"] == reason && says(it));
        ensure!(is_said && condition(&row, "Ready")?["status"] == "False", "{}", row["status"]);
        Ok(())
    })
    .await;
}

/// Runs a command against the provisioner, with this further environment.
async fn command(desk: &Workstation, fleet: &Fleet, environment: &[(&str, String)], args: &str) -> Output {
    let kubeconfig = fleet.provisioner.kubeconfig_path().display().to_string();
    let mut all: Vec<_> = environment.iter().map(|(name, value)| (*name, value.as_str())).collect();
    all.push(("KUBECONFIG", &kubeconfig));
    desk.run_with(&all, args).await
}

/// No token, key or password of a cloud is in the log or on the provisioner.
async fn assert_nothing_leaked(bench: &Bench, clouds: &Clouds) {
    let mut seen = bench.operator.logs();
    for kind in ["Platform", "WorkloadCluster", "OptionalService", "ConfigMap", "Event.events.k8s.io"] {
        seen.extend(bench.provisioner.list(kind, "").await.iter().map(Value::to_string));
    }
    let secrets = clouds.secrets();
    assert!(!secrets.is_empty());
    for secret in secrets.iter().map(String::as_str).chain(["k8s-aws-v1.", "token-of-the-pod"]) {
        assert!(!seen.contains(secret), "{secret} has leaked");
    }
}
