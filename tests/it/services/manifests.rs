//! What becomes of one manifest: its annotations, its scope, and `suspend`.

use super::*;

#[tokio::test]
async fn a_manifest_with_reconcile_disabled_is_left_alone_and_one_with_prune_disabled_is_left_behind() {
    let bench = Bench::start().await;
    let resources = |version: &str| {
        let data = json!({ "version": version });
        let kept = annotated(config_entry("kept", data.clone()), "chandler.dev/prune", "disabled");
        let never = annotated(config_entry("never", data.clone()), "chandler.dev/reconcile", "disabled");
        json!([config_entry("tuned", data), kept, never])
    };
    let spec = json!({ "clusterNames": ["core1", "core2"], "resources": resources("1") });
    bench.provisioner.apply(service("cache", spec)).await;
    ready(&bench, SERVICE, "cache").await;
    assert!(!exists(bench.core1(), "ConfigMap", "default", "never").await);

    let version = async |cluster: &Cluster, name: &str| {
        cluster.get("ConfigMap", "default", name).await.map(|mut object| object["data"]["version"].take())
    };
    let hands_off = json!({
        "when": "cluster.name == 'core2'",
        "target": { "name": "tuned" },
        "patch": { "metadata": { "annotations": { "chandler.dev/reconcile": "disabled" } } },
    });
    bench.edit(SERVICE, "cache", json!({ "resources": resources("2"), "patches": [hands_off] })).await;
    ready(&bench, SERVICE, "cache").await;
    assert_eq!(version(bench.core1(), "tuned").await.unwrap(), "2");
    assert_eq!(version(bench.core2(), "tuned").await.unwrap(), "1");

    bench.edit(SERVICE, "cache", json!({ "enabled": false })).await;
    ready(&bench, SERVICE, "cache").await;
    assert_eq!(version(bench.core1(), "tuned").await, None);
    assert_eq!(version(bench.core2(), "tuned").await.unwrap(), "1");
    assert_eq!(version(bench.core1(), "kept").await.unwrap(), "2");

    bench.edit(SERVICE, "cache", json!({ "enabled": true, "resources": resources("3"), "patches": null })).await;
    ready(&bench, SERVICE, "cache").await;
    assert_eq!(version(bench.core2(), "tuned").await.unwrap(), "3");
    assert_eq!(version(bench.core1(), "kept").await.unwrap(), "3");
}

#[tokio::test]
async fn a_job_is_recreated_only_with_force_and_only_for_a_valid_manifest() {
    let bench = Bench::start().await;
    let spec = |job: Value| json!({ "clusterNames": ["core1"], "wait": false, "resources": [job] });
    let forced = |image| spec(annotated(job("migrate", image), "chandler.dev/force", "enabled"));
    let live = async || bench.core1().get("Job", "default", "migrate").await.unwrap();
    bench.provisioner.apply(service("schema", spec(job("migrate", "schema:1")))).await;
    ready(&bench, SERVICE, "schema").await;
    let first = live().await;

    bench.edit(SERVICE, "schema", spec(job("migrate", "schema:2"))).await;
    let message = unready(&bench, SERVICE, "schema", "ApplyFailed").await;
    assert_mentions(&message, &["core1", "Job/default/migrate", "chandler.dev/force"]);
    bench.edit(SERVICE, "schema", forced("")).await;
    unready(&bench, SERVICE, "schema", "ApplyFailed").await;
    assert_nothing_was_deleted(&bench);

    bench.edit(SERVICE, "schema", forced("schema:2")).await;
    ready(&bench, SERVICE, "schema").await;
    let second = live().await;
    assert_eq!(second["spec"]["template"]["spec"]["containers"][0]["image"], "schema:2");
    assert_ne!(second["metadata"]["uid"], first["metadata"]["uid"]);
}

#[tokio::test]
async fn a_suspended_service_neither_applies_nor_prunes_but_still_revokes() {
    let bench = Bench::start().await;
    let resources = [config_entry("changed", json!({ "version": "1" })), config_entry("dropped", json!({}))];
    let spec = json!({ "managedNamespaces": [{ "name": "cache" }], "resources": resources });
    bench.provisioner.apply(service("cache", spec)).await;
    ready(&bench, SERVICE, "cache").await;
    let edge1 = store_client(bench.edge1(), "cache", "default").await;

    bench.traffic.clear();
    let resources = [config_entry("changed", json!({ "version": "2" }))];
    bench.edit(SERVICE, "cache", json!({ "suspend": true, "clusterNames": ["core1"], "resources": resources })).await;
    unready(&bench, SERVICE, "cache", "Suspended").await;
    cut_off(&edge1, "cache", "any").await;
    catch_up(&bench).await;
    for cluster in &bench.workloads {
        let mut writes = writes_to(&bench, &cluster.name, "");
        writes.retain(|write| write.path.contains("/namespaces/default/") || write.path.contains("/secretstores/"));
        assert!(writes.is_empty(), "{writes:#?}");
    }

    bench.edit(SERVICE, "cache", json!({ "suspend": false })).await;
    wait_for(&bench, SERVICE, "cache", "Ready", "True", Some("Reconciled")).await;
    assert_eq!(bench.core1().get("ConfigMap", "default", "changed").await.unwrap()["data"]["version"], "2");
    assert!(!exists(bench.core1(), "ConfigMap", "default", "dropped").await);
    assert!(!exists(bench.edge1(), "ConfigMap", "default", "changed").await);
}
