//! The order in which a service's objects, and services, go.

use super::*;

fn operator() -> Value {
    let mut deployment = crate::secrets::support::workload("Deployment", "operator");
    deployment["metadata"]["namespace"] = "default".into();
    deployment
}

fn widget() -> Value {
    yaml(
        "{apiVersion: example.com/v1, kind: Widget, metadata: {name: first, namespace: default, finalizers: [example.com/clean-up]}}",
    )
}

/// Waits until the Widget is being deleted, and shows that its operator outlasts it.
async fn assert_operator_goes_last(bench: &Bench) {
    absent(bench.core1(), "Widget", "default", "first").await;
    catch_up(bench).await;
    assert!(exists(bench.core1(), "Deployment", "default", "operator").await);
    assert!(exists(bench.core1(), "ConfigMap", "default", "settings").await);
    bench.core1().patch("Widget", "default", "first", json!({ "metadata": { "finalizers": null } })).await;
    absent(bench.core1(), "Deployment", "default", "operator").await;
    absent(bench.core1(), "ConfigMap", "default", "settings").await;
}

#[tokio::test]
async fn custom_resources_go_before_their_operator_in_a_withdrawal_and_in_a_handover() {
    let bench = start().await;
    let manifests = resources(&[
        definition("Widget", "Namespaced"),
        operator(),
        config_map("default", "settings", json!({})),
        widget(),
    ]);
    supply(&bench, app(json!({ "resources": manifests }))).await;
    bench.edit(SERVICE, "app", json!({ "enabled": false })).await;
    lists_problem(&bench, "app", &["stay until Widget/default/first is gone"]).await;
    assert_operator_goes_last(&bench).await;

    bench.edit("Platform", "acme", json!({ "primaryCluster": "core1" })).await;
    supply(&bench, app(json!({ "resources": manifests, "mode": "Primary", "clusterNames": ["core1", "core2"] }))).await;
    bench.edit("Platform", "acme", json!({ "primaryCluster": "core2" })).await;
    absent(bench.core1(), "Widget", "default", "first").await;
    catch_up(&bench).await;
    assert!(exists(bench.core1(), "Deployment", "default", "operator").await);
}

#[tokio::test]
async fn a_dependency_goes_after_its_dependent_even_if_it_is_deleted_first_and_the_operator_restarts() {
    let mut bench = start().await;
    declare(&bench, &[definition("Widget", "Namespaced"), operator(), config_map("default", "settings", json!({}))])
        .await;
    let dependent = json!({ "clusterNames": ["core1"], "dependsOn": ["app"], "resources": resources(&[widget()]) });
    supply(&bench, service("widgets", dependent)).await;

    bench.edit(SERVICE, "app", json!({ "enabled": false })).await;
    lists_problem(&bench, "app", &["stays until OptionalService/widgets, which depends on it, is gone"]).await;
    bench.operator.kill();
    for name in ["app", "widgets"] {
        bench.provisioner.delete(SERVICE, "", name).await;
    }
    bench.operator.restart();
    assert_operator_goes_last(&bench).await;
    becomes(bench.core1(), ["ConfigMap", "kube-system", "chandler"], "/data/journal", Value::Null).await;
}
