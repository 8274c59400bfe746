//! Each step of a rollout is told once. edge1 is the canary, and prod needs approval.

use super::*;
use crate::{
    rollouts::{rollout, with_approval},
    secrets::support::{set_password, workload},
};

/// Reports as the canary's controller would that this generation of a Deployment has failed.
pub async fn fail(fleet: &Fleet, namespace: &str, name: &str, generation: u64) {
    eventually(&format!("edge1 has generation {generation} of {name}"), async || {
        let found = fleet.edge1().get("Deployment", namespace, name).await;
        found.is_some_and(|it| it["metadata"]["generation"] == generation)
    })
    .await;
    let failure =
        json!({ "type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded", "message": HOSTILE });
    let status =
        json!({ "observedGeneration": generation, "replicas": 1, "updatedReplicas": 1, "conditions": [failure] });
    fleet.edge1().patch_status("Deployment", namespace, name, status).await;
}

pub fn deployment(namespace: &str, name: &str) -> Value {
    let mut deployment = workload("Deployment", name);
    deployment["metadata"]["namespace"] = namespace.into();
    deployment
}

/// The new revision waits for approval, and completes by the command that the message gives.
async fn approve_and_complete(watched: &mut Watched, of: &Value, change: impl AsyncFnOnce(&Fleet)) {
    let waiting = watched.across_a_kill_and_a_failover("ApprovalWaiting", change).await;
    assert_has(&waiting, of.clone());
    assert_has(&waiting, json!({ "stage": "prod", "clusters": ["core1", "core2"] }));
    let promote = async |fleet: &Fleet| drop(follow_advice(fleet, &waiting).await.success());
    let complete = watched.across_a_kill_and_a_failover("RolloutComplete", promote).await;
    assert_has(&complete, of.clone());
    assert_has(&complete, json!({ "revision": waiting["revision"], "clusterCount": 3 }));
}

async fn halt(watched: &mut Watched, of: &Value, change: impl AsyncFnOnce(&Fleet)) {
    let halted = watched.across_a_kill_and_a_failover("RolloutHalted", change).await;
    assert_has(&halted, of.clone());
    assert_has(&halted, json!({ "stage": "canary", "clusters": ["edge1"] }));
    assert_mentions(halted["cause"].as_str().unwrap(), &["edge1: ", "Deployment/", "<!channel>", "HOSTILE"]);
    assert_mentions(&follow_advice(watched, &halted).await.stdout, &["Halted"]);
    catch_up(watched).await;
}

/// Messages keep their order, so a repeat by the last leader would come before this one.
async fn nothing_is_repeated(watched: &mut Watched) {
    catch_up(watched).await;
    let rollout = json!({ "stages": [{ "name": "all", "approval": true }] });
    let contents = resources(&[config_map("default", "last", json!({}))]);
    watched.provisioner.apply(service("last", json!({ "rollout": rollout, "resources": contents }))).await;
    assert_has(&watched.next(1).await[0], json!({ "subject": "service/last" }));
}

/// For a service or a class with contents in `namespace`. `spec` makes the object from its fields.
async fn take_through_every_step(mut watched: Watched, of: Value, namespace: &str, spec: fn(Value) -> Value) {
    let settings = |version: &str| config_map(namespace, "web", json!({ "version": version }));
    let good = spec(json!({ "rollout": with_approval(), "resources": resources(&[settings("2")]) }));
    approve_and_complete(&mut watched, &of, async |fleet: &Fleet| drop(fleet.provisioner.apply(&good).await)).await;

    let contents = resources(&[settings("3"), deployment(namespace, "api")]);
    let mut bad = spec(json!({ "rollout": with_approval(), "resources": contents }));
    halt(&mut watched, &of, async |fleet: &Fleet| {
        fleet.provisioner.apply(&bad).await;
        fail(fleet, namespace, "api", 1).await;
    })
    .await;

    bad["spec"]["rollout"]["onFailure"] = "Rollback".into();
    let roll_back = async |fleet: &Fleet| drop(fleet.provisioner.apply(&bad).await);
    let rolled_back = watched.across_a_kill_and_a_failover("RolledBack", roll_back).await;
    assert_has(&rolled_back, of);
    assert_has(&rolled_back, json!({ "clusters": ["edge1"] }));
    assert_mentions(&rolled_back.to_string(), &["<!channel>"]);
    nothing_is_repeated(&mut watched).await;
}

#[tokio::test]
async fn each_step_of_a_service_is_told_once_across_a_kill_and_a_failover() {
    let watched = Watched::start().await;
    // With no stages, it is no news.
    supply(&watched, crate::rollouts::web("1", &json!({}))).await;
    let of =
        json!({ "platform": "acme", "subject": "service/web", "owner": { "kind": "OptionalService", "name": "web" } });
    Box::pin(take_through_every_step(watched, of, "default", |spec| service("web", spec))).await;
}

#[tokio::test]
async fn each_step_of_a_class_is_told_once_across_a_kill_and_a_failover() {
    let watched = Watched::start().await;
    let class: fn(Value) -> Value = |spec| object("NamespaceClass", "team", spec);
    supply(&watched, class(json!({}))).await;
    let user = json!({ "classes": ["team"], "secretStore": { "enabled": false } });
    supply(&watched, object("ManagedNamespace", "plain", user)).await;
    crate::rollouts::rollout_of(&watched, "NamespaceClass", "team", json!({ "phase": "Complete" })).await;
    let of = json!({ "subject": "class/team", "owner": { "kind": "NamespaceClass", "name": "team" } });
    Box::pin(take_through_every_step(watched, of, "plain", class)).await;
}

#[tokio::test]
async fn each_step_of_a_staged_secret_is_told_once_across_a_kill_and_a_failover() {
    let mut watched = Watched::start().await;
    // The first delivery is not staged, and is no news.
    crate::rotations::staged(&watched, "first-value").await;
    let of = json!({ "subject": "secret/shop/db", "owner": { "kind": "ManagedNamespace", "name": "shop" } });
    approve_and_complete(&mut watched, &of, async |fleet: &Fleet| set_password(fleet, "db", "second-value").await)
        .await;

    let entry = json!({ "name": "db", "staged": true, "restart": [{ "kind": "Deployment", "name": "api" }] });
    watched.edge1().apply(deployment("shop", "api")).await;
    watched.provisioner.patch("ManagedNamespace", "", "shop", json!({ "spec": { "secrets": [entry] } })).await;
    catch_up(&watched).await;
    halt(&mut watched, &of, async |fleet: &Fleet| {
        set_password(fleet, "db", "wrong-value").await;
        fail(fleet, "shop", "api", 2).await;
    })
    .await;
    let metrics = watched.leader.http_get("/metrics").await.unwrap();
    assert_mentions(
        &metrics,
        &[
            r#"chandler_rollout_halted{platform="acme",owner="secret/shop/db",phase="Halted",cluster="edge1"} 1"#,
            r#"chandler_secret_rotation_unfinished_timestamp_seconds{platform="acme",owner="secret/shop/db"}"#,
        ],
    );

    let undo = async |fleet: &Fleet| drop(rollout(fleet, 0, "undo secret/shop/db").await);
    let undone = watched.across_a_kill_and_a_failover("RolledBack", undo).await;
    assert_has(&undone, of);
    assert_mentions(undone["cause"].as_str().unwrap(), &["was undone"]);
    nothing_is_repeated(&mut watched).await;
    assert!(watched.site.visits().iter().all(|visit| !visit.body.contains("-value")));
}
