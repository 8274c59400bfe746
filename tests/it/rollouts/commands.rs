//! `check` and `diff` agree with the operator in the middle of a rollout.

use super::*;
use crate::requests::commands::with_file;

/// The service `web`, with a `Direct` copy of each of these Secrets.
fn web_with_copies(version: &str, secrets: &[&str], rollout: &Value) -> Value {
    let copies: Vec<_> = secrets.iter().map(|name| json!({ "name": name, "delivery": "Direct" })).collect();
    let mut service = web(version, rollout);
    service["spec"]["managedNamespaces"] =
        json!([{ "name": "shop", "secretStore": { "enabled": false }, "secrets": copies }]);
    service
}

/// The copies that `check` finds in order. It must find no other.
async fn checked(bench: &Bench) -> Vec<String> {
    let report: Value = serde_json::from_str(&command(bench, "check -o json").await.success()).unwrap();
    assert_eq!(report["warnings"], json!([]));
    let name = |chain: &Value| ["cluster", "copy"].map(|field| chain[field].as_str().unwrap()).join("/");
    report["chains"].as_array().unwrap().iter().map(name).collect()
}

/// What `diff` says that the service would change, and in which order that would arrive.
async fn differences(bench: &Bench, service: &Value) -> (Vec<String>, Value) {
    let output = with_file(bench, "diff -o json", std::slice::from_ref(service)).await;
    let mut found: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.stderr));
    assert_eq!(found["errors"], json!([]));
    let line = |change: &Value| ["action", "object", "cluster"].map(|field| change[field].as_str().unwrap()).join(" ");
    let changes: Vec<_> = found["changes"].as_array().unwrap().iter().map(line).collect();
    assert_eq!(output.status.code(), Some(i32::from(!changes.is_empty())));
    (changes, found["rollouts"][0].take())
}

#[tokio::test]
async fn check_and_diff_expect_of_each_member_the_revision_that_the_operator_gives_it() {
    let mut bench = Bench::start().await;
    bench.provisioner.create_namespace("shop").await;
    for name in ["old", "new"] {
        bench.provisioner.put_secret("shop", name, &[("password", "hunter2")]).await;
    }
    let version = |version, secrets: &[&str]| web_with_copies(version, secrets, &with_approval());
    let (first, second) = (version("1", &["old"]), version("2", &["old", "new"]));

    bench.provisioner.apply(&first).await;
    reaches(&bench, "Waiting", "prod").await;
    present(bench.edge1(), "Secret", "shop", "old").await;
    assert_eq!(checked(&bench).await, ["edge1/old"]);
    assert_eq!(differences(&bench, &first).await.0, [""; 0]);
    rollout(&bench, 0, "promote service/web").await;
    reaches(&bench, "Complete", "").await;

    bench.provisioner.apply(&second).await;
    let waiting = reaches(&bench, "Waiting", "prod").await;
    have(&bench, ["1", "1", "2"]).await;
    present(bench.edge1(), "Secret", "shop", "new").await;
    assert_eq!(checked(&bench).await, ["core1/old", "core2/old", "edge1/new", "edge1/old"]);
    let (changes, order) = differences(&bench, &second).await;
    assert_eq!((changes, &order["revision"]), (Vec::new(), &waiting["revision"]));

    // A revision that the files would bring is shown wherever it would arrive.
    let expected = [
        "create Secret/shop/new core1",
        "create Secret/shop/new core2",
        "update ConfigMap/default/web core1",
        "update ConfigMap/default/web core2",
        "update ConfigMap/default/web edge1",
    ];
    assert_eq!(differences(&bench, &version("3", &["old", "new"])).await.0, expected);

    rollout(&bench, 0, "pause service/web").await;
    rollout_of(&bench, SERVICE, "web", json!({ "paused": true })).await;
    assert_eq!(checked(&bench).await.len(), 4);
    let (changes, order) = differences(&bench, &second).await;
    assert_eq!(changes, [""; 0]);
    assert_mentions(order["held"].as_str().unwrap(), &["paused"]);

    // A member that waits is still checked, against its own revision.
    bench.operator.kill();
    bench.core1().delete("Secret", "shop", "old").await;
    let broken = command(&bench, "check").await;
    assert_eq!(broken.status.code(), Some(1));
    assert_mentions(&broken.stdout, &["core1/shop (copy old)"]);
    assert_eq!(differences(&bench, &second).await.0, ["create Secret/shop/old core1"]);
}

/// Takes the copy `old` from one member, and expects `check` to find that and nothing else.
async fn check_finds_a_lost_copy(bench: &Bench, member: &testbed::Cluster, cluster: &str) {
    member.delete("Secret", "shop", "old").await;
    let output = command(bench, "check -o json").await;
    assert_eq!(output.status.code(), Some(1), "{}{}", output.stdout, output.stderr);
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let broken = report["chains"].as_array().unwrap().iter().filter(|chain| !chain["broken"].is_null());
    let broken: Vec<_> = broken.map(|chain| ["cluster", "copy"].map(|field| chain[field].as_str().unwrap())).collect();
    assert_eq!(broken, [[cluster, "old"]]);
}

#[tokio::test]
async fn check_covers_a_canary_on_which_an_expression_fails_during_the_first_rollout() {
    let mut bench = Bench::start().await;
    bench.provisioner.create_namespace("shop").await;
    bench.provisioner.put_secret("shop", "old", &[("password", "hunter2")]).await;
    bench.provisioner.apply(web_with_copies("1", &["old"], &with_approval())).await;
    reaches(&bench, "Waiting", "prod").await;
    present(bench.edge1(), "Secret", "shop", "old").await;

    bench.provisioner.apply(web_with_copies("${{ cluster.labels.missing }}", &["old"], &with_approval())).await;
    eventually("the expression fails on edge1", async || {
        let service = present(&bench.provisioner, SERVICE, "", "web").await;
        let mut problems = service["status"]["problems"].as_array().into_iter().flatten();
        problems.any(|it| it["reason"] == "InvalidExpression" && it["cluster"] == "edge1")
    })
    .await;
    assert_eq!(checked(&bench).await, ["edge1/old"]);
    bench.operator.kill();
    check_finds_a_lost_copy(&bench, bench.edge1(), "edge1").await;
}

#[tokio::test]
async fn check_covers_a_member_that_remembers_a_pause_which_a_restored_provisioner_has_missed() {
    const STATE: &str = "chandler-rollout-service.web";
    let mut bench = Bench::start().await;
    bench.provisioner.create_namespace("shop").await;
    bench.provisioner.put_secret("shop", "old", &[("password", "hunter2")]).await;
    supply(&bench, web_with_copies("1", &["old"], &json!({}))).await;
    join_all(bench.workloads.iter().map(|cluster| present(cluster, "Secret", "shop", "old"))).await;
    reaches(&bench, "Complete", "").await;
    let backup = present(&bench.provisioner, "ConfigMap", NAMESPACE, STATE).await;

    rollout(&bench, 0, "pause service/web").await;
    eventually("core1 remembers the pause", async || {
        let membership = present(bench.core1(), "ConfigMap", "kube-system", "chandler").await;
        membership["data"]["rollouts"].as_str().is_some_and(|it| it.contains("paused"))
    })
    .await;
    bench.operator.kill();
    bench.provisioner.patch("ConfigMap", NAMESPACE, STATE, json!({ "data": backup["data"] })).await;
    assert_eq!(checked(&bench).await, ["core1/old", "core2/old", "edge1/old"]);
    check_finds_a_lost_copy(&bench, bench.core1(), "core1").await;
}
