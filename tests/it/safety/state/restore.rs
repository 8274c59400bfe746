//! A provisioner that knows less than its members do.

use super::*;
use crate::rollouts::rollout_of;

/// The operator's ConfigMaps, as a snapshot of etcd has them.
async fn snapshot(fleet: &Fleet) -> Vec<Value> {
    let mut all = fleet.provisioner.list("ConfigMap", NAMESPACE).await;
    all.retain(|it| it["metadata"]["name"].as_str().unwrap().starts_with("chandler-"));
    all
}

async fn restore(fleet: &Fleet, snapshot: &[Value]) {
    for config_map in snapshot {
        let name = config_map["metadata"]["name"].as_str().unwrap();
        fleet.provisioner.patch("ConfigMap", NAMESPACE, name, json!({ "data": config_map["data"] })).await;
    }
}

/// Waits until every member's membership has this key, with the serial that the ledger has for it.
async fn remembered(fleet: &Fleet, key: &str) {
    for cluster in &fleet.workloads {
        eventually(&format!("{} remembers its {key}", cluster.name), async || {
            let given = format!("{}.", ledger(fleet).await["members"][&cluster.name]["serial"]);
            let data = cluster.try_get("ConfigMap", "kube-system", "chandler").await?["data"].take();
            ensure!(
                data[key].is_string() && data["serial"].as_str().is_some_and(|it| it.starts_with(&given)),
                "{data}"
            );
            Ok(())
        })
        .await;
    }
}

#[tokio::test]
async fn an_empty_namespace_that_was_added_after_a_snapshot_is_not_deleted() {
    let mut bench = Bench::start().await;
    remembered(&bench, "serial").await;
    let (old, before) = (snapshot(&bench).await, ledger(&bench).await["serial"].take());
    let lab = json!({ "clusterNames": ["core2"], "deletionPolicy": "Delete", "secretStore": { "enabled": false } });
    supply(&bench, object("ManagedNamespace", "lab", lab)).await;
    eventually("the serial is raised", async || ledger(&bench).await["serial"] != before).await;
    remembered(&bench, "serial").await;

    bench.operator.kill();
    restore(&bench, &old).await;
    bench.provisioner.delete("ManagedNamespace", "", "lab").await;
    bench.operator.restart();
    lists_orphans(&bench, &["core2: Namespace/lab"]).await;
}

#[tokio::test]
async fn what_was_added_after_a_snapshot_is_not_deleted() {
    let mut bench = Bench::start().await;
    let tool = simple("tool", json!({ "clusterNames": ["core1"] }));
    supply(&bench, tool.clone()).await;
    let old = snapshot(&bench).await;
    let both = resources(&["tool", "added"].map(|name| config_map("default", name, json!({}))));
    supply(&bench, service("tool", json!({ "clusterNames": ["core1", "edge1"], "resources": both }))).await;
    supply(&bench, object("ManagedNamespace", "lab", json!({ "clusterNames": ["core2"], "deletionPolicy": "Delete" })))
        .await;
    remembered(&bench, "serial").await;

    bench.operator.kill();
    restore(&bench, &old).await;
    bench.provisioner.apply(&tool).await;
    bench.provisioner.delete("ManagedNamespace", "", "lab").await;
    bench.edge1().proxy.refuse().await;
    bench.operator.restart();
    lists_orphans(&bench, &["core1: ConfigMap/default/added", "core2: Namespace/lab"]).await;
    bench.edge1().proxy.heal().await;
    lists_orphans(&bench, &["edge1: ConfigMap/default/tool"]).await;
    ready(&bench, SERVICE, "tool").await;
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));

    // What the snapshot does declare is managed as before.
    bench.provisioner.delete(SERVICE, "", "tool").await;
    absent(bench.core1(), "ConfigMap", "default", "tool").await;
}

#[tokio::test]
async fn a_snapshot_takes_back_no_handover_and_no_undo_until_they_are_approved() {
    let mut bench = Bench::start().await;
    supply(&bench, simple("db", json!({ "mode": "Primary" }))).await;
    for version in ["1", "2"] {
        supply(&bench, web(version, &json!({}))).await;
    }
    let old = snapshot(&bench).await;
    rollout(&bench, 0, "undo service/web").await;
    bench.edit("Platform", "acme", json!({ "primaryCluster": "core2" })).await;
    present(bench.core2(), "ConfigMap", "default", "db").await;
    have(&bench, ["1"; 3]).await;
    remembered(&bench, "rollouts").await;

    bench.operator.kill();
    restore(&bench, &old).await;
    bench.edit("Platform", "acme", json!({ "primaryCluster": "core1" })).await;
    bench
        .provisioner
        .patch(SERVICE, "", "web", json!({ "metadata": { "annotations": { "chandler.dev/undo": null } } }))
        .await;
    bench.traffic.clear();
    bench.operator.restart();
    let waiting = approval(&bench, 1).await;
    assert_mentions(&waiting.to_string(), &["promote core1 although core2 has not stepped down"]);
    assert_mentions(&reaches(&bench, "Waiting", "").await["message"].to_string(), &["remembers an undo"]);
    bench.operator.restart();
    catch_up(&bench).await;
    assert_eq!([moves(&bench, "db"), moves(&bench, "web")], [[""; 0]; 2]);

    unready(&bench, SERVICE, "db", "HandoverHeld").await;
    approve(&bench, &waiting["digest"]).await;
    ready(&bench, SERVICE, "db").await;
    assert_eq!(moves(&bench, "db"), ["core2 DELETE", "core1 PATCH"]);
    rollout(&bench, 0, "promote service/web").await;
    have(&bench, ["2"; 3]).await;
}

#[tokio::test]
async fn a_rebuilt_provisioner_promotes_no_second_primary_and_lifts_no_pause() {
    let mut bench = Bench::start().await;
    bench.edit("Platform", "acme", json!({ "primaryCluster": "core2" })).await;
    becomes(&bench.provisioner, ["Platform", "", "acme"], "/status/primaryCluster", "core2").await;
    supply(&bench, simple("db", json!({ "mode": "Primary" }))).await;
    supply(&bench, web("1", &json!({}))).await;
    rollout(&bench, 0, "pause service/web").await;
    remembered(&bench, "rollouts").await;

    bench.operator.kill();
    bench.provisioner.rebuild().await;
    bench.store_kubeconfigs().await;
    bench.operator.restart();
    bench.provisioner.apply(platform(&bench)).await;
    assert_mentions(&unready(&bench, "Platform", "acme", "HandoverHeld").await, &["set it to core2"]);
    bench.provisioner.apply(json!([simple("db", json!({ "mode": "Primary" })), web("2", &json!({}))])).await;
    rollout_of(&bench, SERVICE, "web", json!({ "phase": "Waiting" })).await;
    catch_up(&bench).await;
    assert_eq!(runners(&bench, "db").await, ["core2"]);
    have(&bench, ["1"; 3]).await;

    bench.edit("Platform", "acme", json!({ "primaryCluster": "core2" })).await;
    ready(&bench, SERVICE, "db").await;
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));
}

#[tokio::test]
async fn a_member_cannot_feign_a_restore() {
    let bench = Bench::start().await;
    supply(&bench, simple("tool", json!({ "clusterNames": ["core1"] }))).await;
    let lies = json!({ "data": { "serial": format!("{}.{:032x}", u64::MAX, 7), "primary": "edge1" } });
    bench.edge1().patch("ConfigMap", "kube-system", "chandler", lies).await;
    becomes(bench.edge1(), ["ConfigMap", "kube-system", "chandler"], "/data/primary", "core1").await;
    bench.provisioner.delete(SERVICE, "", "tool").await;
    absent(bench.core1(), "ConfigMap", "default", "tool").await;
    ready(&bench, "Platform", "acme").await;
}
