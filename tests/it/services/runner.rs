//! Mode `Single`, and `minReadyClusters`.

use std::time::{Duration, Instant};

use super::*;

const LISTENER: [&str; 3] = ["ConfigMap", "arc-runner", "listener"];

async fn holders(fleet: &Fleet) -> Vec<&str> {
    let mut holders = Vec::new();
    for cluster in &fleet.workloads {
        if exists(cluster, "ConfigMap", "arc-runner", "listener").await {
            holders.push(cluster.name.as_str());
        }
    }
    holders
}

#[tokio::test]
async fn the_runner_has_one_holder_moves_when_that_stops_answering_and_does_not_move_back() {
    let mut bench = Bench::start().await;
    bench.provisioner.apply(scenario("runner")).await;
    assert_eq!(ready(&bench, SERVICE, "runner").await["status"]["holder"], "core1");
    put_sources(&bench, "arc-runner", &["github-app"]).await;
    for cluster in &bench.workloads {
        present(cluster, "ExternalSecret", "arc-runner", "github-app").await;
    }
    assert_eq!(holders(&bench).await, ["core1"]);

    let cut_at = Instant::now();
    bench.core1().proxy.freeze();
    becomes(bench.core2(), LISTENER, "/data/cluster", "core2").await;
    assert!(cut_at.elapsed() >= Duration::from_secs(10), "it moved before failoverAfter");
    becomes(&bench.provisioner, [SERVICE, "", "runner"], "/status/holder", "core2").await;
    ready(&bench, SERVICE, "runner").await;
    lists_problem(&bench, "runner", &["core1", "Unreachable"]).await;

    // The old holder has other work waiting too, and the operator has forgotten all that it did not store.
    bench.operator.kill();
    bench.provisioner.apply(scenario("namespaces")).await;
    bench.core1().proxy.heal().await;
    bench.traffic.clear();
    bench.operator.restart();
    ready(&bench, "ManagedNamespace", "payments").await;
    becomes(&bench.provisioner, [SERVICE, "", "runner"], "/status/clusters", "3/3").await;
    let first = writes_to(&bench, "core1", "").into_iter().find(|it| !it.path.ends_with(MEMBERSHIP)).unwrap();
    assert!(first.method == "DELETE" && first.path.ends_with("/configmaps/listener"), "{first:?}");
    assert_eq!(holders(&bench).await, ["core2"]);
    assert!(exists(bench.core1(), "ExternalSecret", "arc-runner", "github-app").await);
}

#[tokio::test]
async fn a_holder_that_is_no_longer_placed_hands_over_but_one_that_is_misspelt_does_not() {
    let bench = Bench::start().await;
    bench.provisioner.apply(scenario("runner")).await;
    ready(&bench, SERVICE, "runner").await;

    bench.edit(SERVICE, "runner", json!({ "clusterNames": ["cor1", "edge1"] })).await;
    unready(&bench, SERVICE, "runner", "UnknownCluster").await;
    bench.edit(SERVICE, "runner", json!({ "clusterNames": ["core1", "edge1"] })).await;
    assert_eq!(ready(&bench, SERVICE, "runner").await["status"]["holder"], "core1");

    bench.edit(SERVICE, "runner", json!({ "clusterNames": ["edge1"] })).await;
    assert_eq!(ready(&bench, SERVICE, "runner").await["status"]["holder"], "edge1");
    assert_eq!(holders(&bench).await, ["edge1"]);
    let demotion = writes_to(&bench, "core1", "/configmaps/listener").pop().unwrap();
    assert!(demotion.sequence < writes_to(&bench, "edge1", "/configmaps/listener")[0].sequence);
}

#[tokio::test]
async fn one_healthy_cluster_meets_min_ready_clusters_and_the_failures_stay_listed() {
    let bench = Bench::start().await;
    let spec = json!({ "mode": "All", "minReadyClusters": 1, "resources": [job("register", "runner:1")] });
    bench.provisioner.apply(service("runners", spec)).await;
    finish_job(bench.core1(), "register", false).await;
    finish_job(bench.edge1(), "register", false).await;
    unready(&bench, SERVICE, "runners", "Unhealthy").await;

    finish_job(bench.core2(), "register", true).await;
    assert_eq!(ready(&bench, SERVICE, "runners").await["status"]["clusters"], "1/3");
    for cluster in ["core1", "edge1"] {
        let object = lists_problem(&bench, "runners", &[cluster, "Unhealthy", "Job/default/register"]).await;
        assert_eq!(condition(&object, "Ready").unwrap()["status"], "True");
    }

    bench.edit(SERVICE, "runners", json!({ "minReadyClusters": null })).await;
    unready(&bench, SERVICE, "runners", "Unhealthy").await;
}
