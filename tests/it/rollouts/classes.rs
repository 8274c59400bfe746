//! A class that many teams use.

use super::*;

const CLASS: &str = "NamespaceClass";

fn class(version: &str, rollout: Value) -> Value {
    let hard = json!({ "pods": "${{ ns.values.pods }}" });
    let quota = json!({ "apiVersion": "v1", "kind": "ResourceQuota", "metadata": { "name": "quota" }, "spec": { "hard": hard } });
    let contents = resources(&[quota, deployment("${{ ns.name }}", version)]);
    let spec = json!({ "values": { "pods": "5" }, "labels": { "version": version }, "resources": contents, "rollout": rollout });
    object(CLASS, "team", spec)
}

fn member(name: &str, values: Value) -> Value {
    object(
        "ManagedNamespace",
        name,
        json!({ "classes": ["team"], "values": values, "secretStore": { "enabled": false } }),
    )
}

async fn versions(bench: &Bench, namespace: &str, expected: [&str; 4]) {
    for (cluster, version) in bench.clusters().zip(expected) {
        becomes(cluster, ["Namespace", "", namespace], "/metadata/labels/version", version).await;
    }
}

#[tokio::test]
async fn a_class_waits_for_its_workloads_but_not_for_a_team_whose_own_value_is_broken() {
    let bench = Bench::start().await;
    // No controller keeps a quota's status here, and without one the API server admits no Pod.
    let _quotas = join_all(bench.workloads.iter().map(|it| it.run_controllers(&["resourcequota"]))).await;
    let _pods = run_pods(&bench).await;
    supply(&bench, class("1", json!({}))).await;
    for (name, values) in
        [("plain", json!({})), ("large", json!({ "pods": "50" })), ("refused", json!({})), ("misspelt", json!({}))]
    {
        supply(&bench, member(name, values)).await;
    }
    bench.provisioner.apply(member("refused", json!({ "pods": "lots" }))).await;
    bench.provisioner.apply(member("misspelt", json!({ "pdos": "7" }))).await;
    unready(&bench, "ManagedNamespace", "misspelt", "InvalidSpec").await;

    let mut hasty = with_approval();
    hasty["timeout"] = "2s".into();
    bench.provisioner.apply(class(BAD_IMAGE, hasty)).await;
    rollout_of(&bench, CLASS, "team", json!({ "phase": "Halted", "stage": "canary" })).await;
    versions(&bench, "plain", ["1", "1", "1", BAD_IMAGE]).await;
    assert_mentions(
        &bench.provisioner.kubectl(&["get", "nsc"]).await.success(),
        &["Halted", "canary", "RolloutHalted"],
    );

    bench.provisioner.apply(class("2", with_approval())).await;
    let waiting = rollout_of(&bench, CLASS, "team", json!({ "phase": "Waiting", "stage": "prod" })).await;
    assert_mentions(
        &waiting["ignored"].to_string(),
        &["ManagedNamespace/misspelt", "pdos", "ManagedNamespace/refused"],
    );
    supply(&bench, member("late", json!({}))).await;
    versions(&bench, "late", ["1", "1", "1", "2"]).await;
    rollout(&bench, 0, "promote class/team").await;
    rollout(&bench, 0, "status class/team --watch").await;
    versions(&bench, "large", ["2"; 4]).await;

    rollout(&bench, 0, &format!("undo class/team --to {}", waiting["history"][2]["revision"].as_str().unwrap())).await;
    versions(&bench, "large", ["1"; 4]).await;
}
