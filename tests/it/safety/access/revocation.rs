//! Access ends at once, whatever is invalid or half rolled out.

use super::*;

#[tokio::test]
async fn a_narrowing_counts_while_values_expressions_or_classes_are_invalid() {
    let bench = Bench::start().await;
    let all = ["a", "b", "c", "d", "of-class"];
    let entries = |names: &[&str]| names.iter().map(|name| json!({ "name": name })).collect::<Value>();
    let edit = async |spec| bench.edit("ManagedNamespace", "shop", spec).await;
    let class = json!({
        "clusterNames": ["core1", "core2"],
        "values": { "pods": 10 },
        "validations": [{ "expression": "ns.values.pods <= 50" }],
        "secrets": entries(&["of-class"]),
    });
    bench.provisioner.apply(object("NamespaceClass", "team", class)).await;
    let spec = json!({ "classes": ["team"], "secretStore": { "access": "Declared" }, "secrets": entries(&all[..4]) });
    bench.provisioner.apply(namespace("shop", spec)).await;
    reads_only(bench.core2(), "shop", &all, &all).await;

    edit(json!({ "values": { "pods": 90 }, "secrets": entries(&all[1..4]) })).await;
    unready(&bench, "ManagedNamespace", "shop", "InvalidSpec").await;
    reads_only(bench.core1(), "shop", &all, &all[1..]).await;

    edit(json!({ "values": null, "secrets": entries(&["c", "d", "x-${{ typo( }}"]) })).await;
    reads_only(bench.core1(), "shop", &all, &all[2..]).await;

    let slip = json!({ "clusterNames": ["core1"], "labels": { "team": "${{ typo( }}" } });
    bench.edit("NamespaceClass", "team", slip).await;
    reads_only(bench.core2(), "shop", &all, &[]).await;
    reads_only(bench.core1(), "shop", &all, &all[2..]).await;

    bench.provisioner.delete("NamespaceClass", "", "team").await;
    edit(json!({ "secrets": entries(&["d"]) })).await;
    reads_only(bench.core1(), "shop", &all, &all[3..]).await;

    edit(json!({ "secrets": null, "secretStore": { "enabled": false } })).await;
    reads_only(bench.core1(), "shop", &all, &[]).await;
    assert_eq!(deletes(&bench).len(), 0, "an owner in doubt keeps what it has");
}

#[tokio::test]
async fn a_dropped_entry_stops_following_its_source_while_a_stage_keeps_its_copy() {
    let bench = Bench::start().await;
    let spec = |names: &[&str]| {
        let secrets: Value = names.iter().map(|name| json!({ "name": name, "delivery": "Direct" })).collect();
        json!({ "managedNamespaces": [{ "name": "shop", "secrets": secrets }] })
    };
    bench.provisioner.apply(service("shop", spec(&["db", "other"]))).await;
    present(&bench.provisioner, "Namespace", "", "shop").await;
    set_password(&bench, "db", "first").await;
    set_password(&bench, "other", "first").await;
    has_password(bench.core1(), "db", "first").await;
    ready(&bench, "OptionalService", "shop").await;

    let mut dropped = spec(&["other"]);
    dropped["rollout"] = json!({ "stages": [{ "name": "canary", "clusterSelector": { "matchLabels": { "tier": "edge" } } }, { "name": "prod", "approval": true }] });
    bench.edit("OptionalService", "shop", dropped).await;
    assert_mentions(
        &problem(&bench, "OptionalService", "shop", "RollingOut").await,
        &["Secret/shop/db", "stopped following"],
    );
    for password in ["second", "third"] {
        set_password(&bench, "db", password).await;
        set_password(&bench, "other", password).await;
        has_password(bench.core1(), "other", password).await;
    }
    has_password(bench.core1(), "db", "first").await;
}
