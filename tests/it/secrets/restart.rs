//! Workloads are restarted when their copy has new content, and only then.

use testbed::{NAMESPACE, eventually};

use super::*;

const DB: [&str; 2] = ["Secret", "db"];

fn restarting(name: &str, workloads: &[(&str, &str)]) -> Value {
    let restart: Value = workloads.iter().map(|(kind, name)| json!({ "kind": kind, "name": name })).collect();
    json!({ "name": name, "keys": [{ "name": "password" }], "restart": restart })
}

/// `db` is delivered to core1, and restarts the Deployment `api`.
async fn delivered() -> Bench {
    let bench = direct().await;
    bench.core1().create_namespace("shop").await;
    bench.core1().apply(workload("Deployment", "api")).await;
    shop(&bench, json!({ "secrets": [restarting("db", &[("Deployment", "api")])] })).await;
    set_password(&bench, "db", "start").await;
    synced(&bench).await;
    bench
}

#[tokio::test]
async fn new_content_restarts_and_nothing_else_does() {
    let mut bench = delivered().await;
    bench.provisioner.patch("Secret", "shop", "db", json!({ "metadata": { "labels": { "a": "b" } } })).await;
    bench.provisioner.put_secret("shop", "db", &[("password", "start"), ("not-copied", "x")]).await;
    bench.core1().patch("Secret", "shop", "db", json!({ "data": { "password": "eA==" } })).await;
    has_password(bench.core1(), "db", "start").await;
    bench.provisioner.delete("Secret", "shop", "db").await;
    unsynced(&bench, "SourceMissing").await;
    set_password(&bench, "db", "start").await;
    synced(&bench).await;
    // A new leader begins as a new process does.
    bench.operator.restart();
    catch_up(&bench).await;
    restarted(bench.core1(), DB, 0).await;

    set_password(&bench, "db", "rotated").await;
    restarted(bench.core1(), DB, 1).await;
    set_password(&bench, "db", "start").await;
    restarted(bench.core1(), DB, 2).await;

    bench.provisioner.delete("Secret", "shop", "db").await;
    unsynced(&bench, "SourceMissing").await;
    set_password(&bench, "db", "made again").await;
    restarted(bench.core1(), DB, 3).await;

    bench.operator.kill();
    set_password(&bench, "db", "while it was down").await;
    bench.operator.restart();
    restarted(bench.core1(), DB, 4).await;
    assert_eq!(metric(&bench, "workload_restarts_total", "core1").await, Some(1));
}

#[tokio::test]
async fn a_crash_after_any_write_of_a_rotation_loses_no_restart_and_doubles_none() {
    rotate_with_crashes(&mut delivered().await, "Secret").await;
}

#[tokio::test]
async fn a_lost_key_is_put_back_or_replaced_and_restarts_nothing() {
    let mut bench = delivered().await;
    let key = bench.provisioner.secret_value(NAMESPACE, "chandler-key", "key").await;
    bench.provisioner.delete("Secret", NAMESPACE, "chandler-key").await;
    present(&bench.provisioner, "Secret", NAMESPACE, "chandler-key").await;
    assert_eq!(bench.provisioner.secret_value(NAMESPACE, "chandler-key", "key").await, key);

    let version = async |bench: &Bench| {
        bench.core1().get("Secret", "shop", "db").await.unwrap()["metadata"]["annotations"]["chandler.dev/source-version"].take()
    };
    let before = version(&bench).await;
    bench.operator.kill();
    bench.provisioner.delete("Secret", NAMESPACE, "chandler-key").await;
    bench.operator.restart();
    eventually("the version is made with the new key", async || version(&bench).await != before).await;
    restarted(bench.core1(), DB, 0).await;
    set_password(&bench, "db", "rotated").await;
    restarted(bench.core1(), DB, 1).await;
}

#[tokio::test]
async fn a_workload_that_is_missing_or_refuses_holds_up_no_other_and_restarts_none_twice() {
    let bench = delivered().await;
    let core1 = bench.core1();
    core1.apply(workload("StatefulSet", "cache")).await;
    let all = [("Deployment", "api"), ("StatefulSet", "cache"), ("DaemonSet", "agent")];
    set_password(&bench, "tls", "start").await;
    bench
        .edit("ManagedNamespace", "shop", json!({ "secrets": [restarting("db", &all), restarting("tls", &all[..2])] }))
        .await;
    let warned = wait_for(&bench, "ManagedNamespace", "shop", "Ready", "True", Some("WorkloadMissing")).await;
    assert_mentions(&warned["status"]["problems"].to_string(), &["spec.secrets[0].restart", "DaemonSet/shop/agent"]);

    core1.proxy.answer_when(500, |request| request.path.ends_with("/statefulsets/cache"));
    set_password(&bench, "db", "rotated").await;
    set_password(&bench, "tls", "rotated").await;
    unready(&bench, "ManagedNamespace", "shop", "ServerError").await;
    eventually("both are retried", async || {
        bench.traffic.writes().iter().filter(|it| it.status == Some(500)).count() >= 6
    })
    .await;
    assert_eq!(restarts(core1, "Deployment", "api").await, 2);

    core1.proxy.heal().await;
    core1.apply(workload("DaemonSet", "agent")).await;
    wait_for(&bench, "ManagedNamespace", "shop", "Ready", "True", Some("Reconciled")).await;
    assert_eq!([restarts(core1, "StatefulSet", "cache").await, restarts(core1, "DaemonSet", "agent").await], [2, 0]);
    restarted(core1, DB, 2).await;
}

#[tokio::test]
async fn a_suspended_copy_follows_its_source_but_no_new_entry_and_its_restart_waits() {
    let bench = delivered().await;
    bench.edit("ManagedNamespace", "shop", json!({ "suspend": true })).await;
    wait_for(&bench, "ManagedNamespace", "shop", "Ready", "True", Some("Suspended")).await;
    set_password(&bench, "db", "rotated").await;
    has_password(bench.core1(), "db", "rotated").await;

    set_password(&bench, "admin", "not while suspended").await;
    let mut entry = restarting("db", &[("Deployment", "api")]);
    entry["from"] = json!({ "name": "admin" });
    bench.edit("ManagedNamespace", "shop", json!({ "secrets": [entry] })).await;
    unready(&bench, "ManagedNamespace", "shop", "Suspended").await;
    has_password(bench.core1(), "db", "rotated").await;
    assert_eq!(restarts(bench.core1(), "Deployment", "api").await, 0);

    bench
        .edit(
            "ManagedNamespace",
            "shop",
            json!({ "suspend": false, "secrets": [restarting("db", &[("Deployment", "api")])] }),
        )
        .await;
    restarted(bench.core1(), DB, 1).await;
}
