//! A patch does what was meant, or holds the change.

use super::*;

fn deployment(name: &str) -> Value {
    let labels = json!({ "app": name });
    let pod = json!({ "containers": [{ "name": "app", "image": "app:1" }, { "name": "backup", "image": "backup:1" }] });
    let spec =
        json!({ "selector": { "matchLabels": labels }, "template": { "metadata": { "labels": labels }, "spec": pod } });
    json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": name, "namespace": "default" }, "spec": spec })
}

#[tokio::test]
async fn a_patch_drops_a_sidecar_or_an_object_only_where_it_says_so() {
    let bench = Bench::start().await;
    let with = |patch: Value| {
        app(json!({ "resources": resources(&[deployment("api"), settings("extra")]), "patches": [patch] }))
    };
    let image = |strategy: Option<&str>| {
        let patch =
            json!({ "spec": { "template": { "spec": { "containers": [{ "name": "app", "image": "app:2" }] } } } });
        let mut entry = json!({ "target": { "kind": "Deployment" }, "patch": patch });
        json_patch::merge(&mut entry, &json!({ "strategy": strategy }));
        with(entry)
    };
    let containers = async || {
        present(bench.core1(), "Deployment", "default", "api").await["spec"]["template"]["spec"]["containers"].take()
    };
    supply(&bench, image(Some("Strategic"))).await;
    bench.provisioner.apply(image(None)).await;
    assert_mentions(&unready(&bench, SERVICE, "app", "PatchFailed").await, &["containers[backup]", "Strategic"]);
    assert_eq!(containers().await[1]["name"], "backup");
    supply(&bench, image(Some("Merge"))).await;
    assert_eq!(containers().await[1], Value::Null);

    bench.provisioner.apply(with(json!({ "patch": { "$patch": "delete" } }))).await;
    assert_mentions(&unready(&bench, SERVICE, "app", "PatchFailed").await, &["needs a kind or a name"]);
    assert!(exists(bench.core1(), "ConfigMap", "default", "extra").await);
    supply(&bench, with(json!({ "target": { "name": "extra" }, "patch": { "$patch": "delete" } }))).await;
    absent(bench.core1(), "ConfigMap", "default", "extra").await;
    assert!(exists(bench.core1(), "Deployment", "default", "api").await);
}

#[tokio::test]
async fn a_patch_that_stops_matching_holds_the_change_also_across_a_restart() {
    let mut bench = Bench::start().await;
    let billing = |name: &str, target: &str| {
        let standby =
            json!({ "when": "!cluster.primary", "target": { "name": target }, "patch": { "spec": { "replicas": 0 } } });
        let idle = json!({ "target": { "name": "yet-to-come" }, "patch": { "spec": { "replicas": 0 } } });
        let manifests = resources(&[deployment(name)]);
        app(json!({ "clusterNames": ["core1", "core2"], "resources": manifests, "patches": [idle, standby] }))
    };
    supply(&bench, billing("billing", "billing")).await;
    lists_problem(&bench, "app", &["PatchUnmatched", "spec.patches[0]"]).await;

    bench.operator.kill();
    bench.provisioner.apply(billing("worker", "billing")).await;
    bench.operator.restart();
    assert_mentions(&unready(&bench, SERVICE, "app", "PatchFailed").await, &["spec.patches[1].target matched before"]);
    bench.provisioner.apply(billing("worker", "wroker")).await;
    unready(&bench, SERVICE, "app", "PatchFailed").await;
    catch_up(&bench).await;
    assert!(!exists(bench.core2(), "Deployment", "default", "worker").await);
    assert!(exists(bench.core2(), "Deployment", "default", "billing").await);

    supply(&bench, billing("worker", "worker")).await;
    assert_eq!(present(bench.core2(), "Deployment", "default", "worker").await["spec"]["replicas"], 0);
}
