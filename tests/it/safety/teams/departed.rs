//! The copies on a member that leaves.

use anyhow::ensure;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use testbed::{NAMESPACE, eventually};

use crate::{
    join::User,
    secrets::support::{arrives, command, has_password, set_password, shop, synced},
    support::*,
};

const LIST: &str = "chandler-copies-acme";

/// Waits until `who-can-read` names exactly these clusters as having left with a copy of a Secret of `shop`.
async fn left_with(bench: &Bench, secret: &str, clusters: &[&str]) {
    eventually(&format!("{clusters:?} have left with {secret}"), async || {
        let said = command(bench, &format!("who-can-read shop/{secret} -o json")).await;
        let report: Value = serde_json::from_str(&said.stdout)?;
        let left = report["clusters"].as_array().unwrap().iter().filter(|it| it["left"] == true);
        ensure!(left.map(|it| &it["cluster"]).eq(clusters), "{report}");
        Ok(())
    })
    .await;
}

#[tokio::test]
async fn a_copy_on_a_cluster_that_has_left_is_named_until_its_source_changes_however_it_left() {
    let mut bench = Bench::start().await;
    let entries = json!([
        { "name": "login", "from": { "name": "db" }, "delivery": "Direct" },
        { "name": "api", "delivery": "Direct" },
    ]);
    let store = json!({ "enabled": false });
    shop(&bench, json!({ "clusterNames": ["core1", "core2", "edge1"], "secretStore": store, "secrets": entries }))
        .await;
    set_password(&bench, "db", "hunter2").await;
    set_password(&bench, "api", "swordfish").await;
    synced(&bench).await;
    has_password(bench.edge1(), "login", "hunter2").await;
    left_with(&bench, "db", &[]).await;

    let said = command(&bench, "leave edge1 --gone").await.success();
    assert_mentions(&said, &["Secret/shop/login, a copy of Secret/shop/db", "Secret/shop/api"]);
    left_with(&bench, "db", &["edge1"]).await;

    // The file drops one while no operator runs.
    bench.operator.kill();
    bench.edit("Platform", "acme", json!({ "clusters": [platform(&bench)["spec"]["clusters"][0]] })).await;
    left_with(&bench, "db", &["core2", "edge1"]).await;
    let stored = present(&bench.provisioner, "ConfigMap", NAMESPACE, LIST).await;
    bench.operator.restart();
    eventually("the departure is noted", async || {
        present(&bench.provisioner, "ConfigMap", NAMESPACE, LIST).await != stored
    })
    .await;
    bench.provisioner.delete("ConfigMap", NAMESPACE, LIST).await;
    let stored = present(&bench.provisioner, "ConfigMap", NAMESPACE, LIST).await;
    let packed = BASE64_STANDARD.decode(stored["binaryData"]["copies.v1.json.gz"].as_str().unwrap()).unwrap();
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(&packed[..])).unwrap();
    assert!(
        text.contains("leftWith") && !text.contains("hunter2") && !text.contains(&BASE64_STANDARD.encode("hunter2"))
    );

    bench.provisioner.patch("Secret", "shop", "db", json!({ "metadata": { "labels": { "audited": "yes" } } })).await;
    left_with(&bench, "db", &["core2", "edge1"]).await;
    set_password(&bench, "db", "changed").await;
    left_with(&bench, "db", &[]).await;
    left_with(&bench, "api", &["core2", "edge1"]).await;

    bench.provisioner.delete("Platform", "", "acme").await;
    left_with(&bench, "db", &["core1"]).await;
    left_with(&bench, "api", &["core1", "core2", "edge1"]).await;
}

#[tokio::test]
async fn purge_shows_and_withdraws_everything_from_one_member_under_the_rules_of_deletion() {
    let user = User::new().await;
    let (bench, core1) = (&user.bench, user.bench.core1());
    for name in ["core1", "core2"] {
        user.chandler(&format!("join {name} --context {name} --any-resource")).await.success();
    }
    bench.edit("Platform", "acme", json!({ "deletionBudget": 1 })).await;
    let direct = json!([{ "name": "db", "delivery": "Direct" }]);
    shop(bench, json!({ "clusterNames": ["core1", "core2"], "secrets": direct })).await;
    set_password(bench, "db", "hunter2").await;
    supply(bench, object("ManagedNamespace", "brief", json!({ "deletionPolicy": "Delete" }))).await;
    supply(bench, service("web", json!({ "resources": resources(&[config_map("default", "web", json!({}))]) }))).await;
    has_password(core1, "db", "hunter2").await;

    bench.edit("ManagedNamespace", "shop", json!({ "suspend": true })).await;
    assert_mentions(&user.chandler("leave core1 --purge").await.stderr, &["Secret/shop/db would stay", "suspended"]);
    assert!(exists(core1, "ConfigMap", "default", "web").await);
    bench.edit("ManagedNamespace", "shop", json!({ "suspend": false })).await;

    let said = user.chandler("leave core1 --purge --timeout 40s").await.success();
    let listed =
        ["delete Secret/shop/db on core1", "delete Namespace/brief on core1", "release Namespace/shop on core1"];
    assert_mentions(&said, &listed);
    assert!(said.contains("core1 has left") && !said.contains("a copy") && !said.contains("on core2"), "{said}");
    for (kind, namespace, name) in
        [("Secret", "shop", "db"), ("ConfigMap", "default", "web"), ("Namespace", "", "brief")]
    {
        assert!(!exists(core1, kind, namespace, name).await, "{name}");
        assert!(exists(bench.core2(), kind, namespace, name).await, "{name}");
    }
    assert!(exists(core1, "Namespace", "", "shop").await);
    left_with(bench, "db", &[]).await;

    user.chandler("join core1 --context core1 --any-resource").await.success();
    arrives(core1, "shop", "db", &[("password", "hunter2")]).await;
}

#[tokio::test]
async fn purge_changes_nothing_while_a_service_on_the_member_is_suspended() {
    let user = User::new().await;
    user.chandler("join core1 --context core1 --any-resource").await.success();
    let web = service("web", json!({ "resources": resources(&[config_map("default", "web", json!({}))]) }));
    supply(&user.bench, web).await;
    user.chandler("suspend service/web").await.success();

    let refused = user.chandler("leave core1 --purge --timeout 10s").await;
    assert_eq!(refused.status.code(), Some(1), "{}{}", refused.stdout, refused.stderr);
    assert_mentions(&refused.stderr, &["ConfigMap/default/web would stay", "OptionalService/web", "resume"]);

    user.chandler("resume service/web").await.success();
    user.chandler("leave core1 --purge --timeout 40s").await.success();
    assert!(!exists(user.bench.core1(), "ConfigMap", "default", "web").await);
}

#[tokio::test]
async fn purge_changes_nothing_while_the_state_of_a_rollout_is_damaged() {
    const STATE: &str = "chandler-rollout-service.web";
    let mut user = User::new().await;
    for name in ["core1", "core2"] {
        user.chandler(&format!("join {name} --context {name} --any-resource")).await.success();
    }
    let web = service("web", json!({ "resources": resources(&[config_map("default", "web", json!({}))]) }));
    supply(&user.bench, web).await;
    let sound = present(&user.bench.provisioner, "ConfigMap", NAMESPACE, STATE).await;
    user.bench.operator.kill();
    user.bench.provisioner.patch("ConfigMap", NAMESPACE, STATE, json!({ "data": { "rollout.v1.json": "{" } })).await;

    let before = present(&user.bench.provisioner, "Platform", "", "acme").await;
    let refused = user.chandler("leave core1 --purge --timeout 10s").await;
    assert_eq!(refused.status.code(), Some(1), "{}{}", refused.stdout, refused.stderr);
    assert_mentions(&refused.stderr, &["OptionalService/web cannot be withdrawn", STATE, "restore it, or delete it"]);
    let after = present(&user.bench.provisioner, "Platform", "", "acme").await;
    assert_eq!(after["spec"], before["spec"]);
    assert_eq!(after["metadata"]["annotations"], before["metadata"]["annotations"]);

    user.bench.provisioner.patch("ConfigMap", NAMESPACE, STATE, json!({ "data": sound["data"] })).await;
    user.bench.operator.restart();

    // A user who may not list the rollouts is not refused.
    let provisioner = &user.bench.provisioner;
    let direct = std::fs::read_to_string(&user.kubeconfig).unwrap();
    std::fs::write(&user.kubeconfig, direct.replace(&provisioner.url(), &provisioner.proxy.url())).unwrap();
    let (token, (forbidden, was_forbidden)) = (provisioner.admin_token().to_owned(), std::sync::mpsc::channel());
    provisioner.proxy.answer_when(403, move |request| {
        request.bearer.as_ref() == Some(&token) && request.query.contains("rollout") && forbidden.send(()).is_ok()
    });
    let said = user.chandler("leave core1 --purge --timeout 40s").await.success();
    assert_mentions(&said, &["delete ConfigMap/default/web on core1", "core1 has left"]);
    assert_eq!(was_forbidden.try_recv(), Ok(()));
    assert!(!exists(user.bench.core1(), "ConfigMap", "default", "web").await);
}
