//! A decision is stored before anyone acts on it.

use serde_json::json;
use testbed::{NAMESPACE, eventually};

use super::*;

const LEDGER: &str = "chandler-ledger-acme";

#[tokio::test]
async fn while_the_ledger_cannot_be_written_access_is_revoked_but_nothing_is_deleted_or_moved() {
    let bench = Bench::start().await;
    let (core1, core2) = (bench.core1(), bench.core2());
    let brief = json!({ "clusterNames": ["core1"], "deletionPolicy": "Delete" });
    supply(&bench, object("ManagedNamespace", "brief", brief)).await;
    let writer = resources(&[config_map("default", "writer", json!({}))]);
    supply(&bench, service("database", json!({ "mode": "Primary", "resources": writer }))).await;
    let reader = store_client(core1, "brief", "default").await;

    bench.provisioner.proxy.answer_when(500, |request| request.method == "PUT" && request.path.ends_with(LEDGER));
    bench.edit("Platform", "acme", json!({ "primaryCluster": "core2" })).await;
    bench.provisioner.delete("ManagedNamespace", "", "brief").await;
    cut_off(&reader, "brief", "any").await;
    assert_mentions(&unready(&bench, "Platform", "acme", "ServerError").await, &[LEDGER]);
    catch_up(&bench).await;
    assert!(exists(core1, "Namespace", "", "brief").await);
    assert!(exists(core1, "ConfigMap", "default", "writer").await);
    assert!(!exists(core2, "ConfigMap", "default", "writer").await);

    bench.provisioner.proxy.heal().await;
    absent(core1, "Namespace", "", "brief").await;
    present(core2, "ConfigMap", "default", "writer").await;
    assert!(!exists(core1, "ConfigMap", "default", "writer").await);
    ready(&bench, "Platform", "acme").await;
}

#[tokio::test]
async fn a_ledger_that_someone_else_has_written_is_read_again_and_not_overwritten() {
    let bench = Bench::empty().await;
    let mut without_edge1 = platform(&bench);
    without_edge1["spec"]["clusters"].as_array_mut().unwrap().pop();
    supply(&bench, without_edge1).await;

    eventually("the ledger is edited", async || {
        let stored = bench.provisioner.try_get("ConfigMap", NAMESPACE, LEDGER).await?;
        let mut ledger: Value = serde_json::from_str(stored["data"]["ledger.v1.json"].as_str().unwrap()).unwrap();
        ledger["lastIndex"] = 40.into();
        let metadata = json!({ "resourceVersion": stored["metadata"]["resourceVersion"] });
        let patch = json!({ "metadata": metadata, "data": { "ledger.v1.json": ledger.to_string() } });
        bench.provisioner.try_patch("ConfigMap", NAMESPACE, LEDGER, patch).await
    })
    .await;
    supply(&bench, platform(&bench)).await;
    assert_eq!(ready(&bench, "WorkloadCluster", "acme.edge1").await["status"]["index"], 41);
}
