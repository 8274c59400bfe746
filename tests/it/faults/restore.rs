//! Losing the provisioner, or the operator, takes nothing from the clusters.

use anyhow::ensure;
use serde_json::json;
use testbed::{NAMESPACE, eventually};

use super::*;

/// What Git holds beside the Platform. It is within the budget, so only doubt can save it.
fn the_rest() -> Value {
    let tool = resources(&[config_map("default", "tool", json!({}))]);
    json!([
        object("ManagedNamespace", "scratch", json!({ "deletionPolicy": "Delete", "secrets": [{ "name": "db" }] })),
        service("tools", json!({ "clusterNames": ["core1"], "resources": tool })),
    ])
}

async fn supply_the_rest(bench: &Bench) {
    for object in the_rest().as_array().unwrap() {
        supply(bench, object.clone()).await;
    }
    put_sources(bench, "scratch", &["db"]).await;
    for cluster in &bench.workloads {
        present(cluster, "ExternalSecret", "scratch", "db").await;
    }
}

async fn orphans_number(bench: &Bench, count: usize) -> Value {
    eventually(&format!("the workload clusters have {count} orphans"), async || {
        let mut status = bench.provisioner.try_get("Platform", "", "acme").await?["status"].take();
        let listed = status["orphans"].as_array().into_iter().flatten().filter_map(Value::as_str);
        ensure!(listed.filter(|orphan| !orphan.starts_with("provisioner")).count() == count, "{status}");
        Ok(status["orphans"].take())
    })
    .await
}

#[tokio::test]
async fn a_provisioner_restored_empty_prunes_nothing_and_takes_back_what_is_applied_later() {
    let mut bench = Bench::start().await;
    supply_the_rest(&bench).await;
    let before = state::workload_uids(&bench).await;

    bench.operator.kill();
    bench.provisioner.rebuild().await;
    bench.store_kubeconfigs().await;
    bench.operator.restart();
    supply(&bench, platform(&bench)).await;
    let orphans = orphans_number(&bench, 13).await.to_string();
    assert_mentions(&orphans, &["core1: ConfigMap/default/tool", "edge1: Namespace/scratch"]);
    catch_up(&bench).await;

    supply_the_rest(&bench).await;
    orphans_number(&bench, 0).await;
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));
    state::compare(&before, &state::workload_uids(&bench).await).unwrap();
    let reader = store_client(bench.core2(), "scratch", "default").await;
    assert_eq!(read_status(&reader, "scratch", "db").await, 200);
}

#[tokio::test]
async fn a_provisioner_emptied_under_a_running_operator_prunes_nothing_whichever_list_comes_first() {
    let bench = Bench::start().await;
    supply_the_rest(&bench).await;

    // The operator sees the new Platform while it still remembers the old one's objects.
    let is_slow =
        |request: &Request| ["/managednamespaces", "/optionalservices"].iter().any(|it| request.path.ends_with(it));
    bench.provisioner.proxy.answer_when(503, is_slow);
    bench.provisioner.rebuild().await;
    bench.store_kubeconfigs().await;
    supply(&bench, platform(&bench)).await;
    bench.provisioner.proxy.heal().await;

    catch_up(&bench).await;
    orphans_number(&bench, 13).await;
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));
}

#[tokio::test]
async fn helm_uninstall_removes_nothing_from_any_cluster() {
    let mut bench = Bench::start().await;
    supply_the_rest(&bench).await;
    let uids = async |bench: &Bench| -> state::State {
        state::read(bench).await.into_iter().map(|(key, mut object)| (key, object["metadata"]["uid"].take())).collect()
    };
    let before = uids(&bench).await;

    // A Pod outlives its permissions for a while.
    bench.provisioner.helm(&["uninstall", "chandler", "--namespace", NAMESPACE]).await.success();
    bench.provisioner.proxy.cut();
    eventually("the operator is refused", async || {
        let reads = bench.traffic.reads();
        reads.iter().filter(|read| read.path.ends_with("/platforms") && matches!(read.status, Some(401 | 403))).count()
            > 1
    })
    .await;
    assert!(bench.operator.terminate().await.success());

    state::compare(&before, &uids(&bench).await).unwrap();
    assert!(exists(&bench.provisioner, "ManagedNamespace", "", "scratch").await);
    let reader = store_client(bench.core1(), "scratch", "default").await;
    assert_eq!(read_status(&reader, "scratch", "db").await, 200);
}
