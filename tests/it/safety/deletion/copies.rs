//! When copies go, and that they keep up.

use std::sync::atomic::{AtomicBool, Ordering};

use testbed::NAMESPACE;

use super::*;

async fn share_with(bench: &Bench, namespaces: &str) {
    let patch = json!({ "metadata": { "annotations": { "chandler.dev/share-with": namespaces } } });
    bench.provisioner.patch("Secret", "shared", "key", patch).await;
}

/// `shared/key` has the password `one`, and is shared with every namespace. Returns an entry for it.
async fn shared_source(bench: &Bench) -> Value {
    bench.provisioner.create_namespace("shared").await;
    bench.provisioner.put_secret("shared", "key", &[("password", "one")]).await;
    share_with(bench, "*").await;
    json!({ "name": "key", "from": { "namespace": "shared" } })
}

#[tokio::test]
async fn an_old_copy_goes_only_once_the_new_entry_is_delivered() {
    let bench = Bench::start().await;
    let entry = |name| json!({ "secrets": [{ "name": name, "delivery": "Direct" }] });
    shop(&bench, entry("database")).await;
    set_password(&bench, "database", "one").await;
    has_password(bench.core1(), "database", "one").await;

    bench.edit("ManagedNamespace", "shop", entry("databse")).await;
    unsynced(&bench, "SourceMissing").await;
    let message = unready(&bench, "ManagedNamespace", "shop", "Progressing").await;
    assert_mentions(&message, &["Secret/shop/database stays until Secret/shop/databse is delivered"]);
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));

    set_password(&bench, "databse", "two").await;
    absent(bench.core1(), "Secret", "shop", "database").await;
}

#[tokio::test]
async fn withdrawn_consent_deletes_the_copies_under_the_budget_and_a_missing_source_does_not() {
    let mut bench = Bench::start().await;
    bench.edit("Platform", "acme", json!({ "deletionBudget": 1 })).await;
    shop(&bench, json!({ "secrets": [shared_source(&bench).await] })).await;
    has_password(bench.core1(), "key", "one").await;
    bench.provisioner.delete("Secret", "shared", "key").await;
    unsynced(&bench, "SourceMissing").await;
    catch_up(&bench).await;
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));

    bench.operator.kill();
    shared_source(&bench).await;
    share_with(&bench, "others").await;
    bench.operator.restart();
    absent(bench.core1(), "Secret", "shop", "key").await;

    bench.edit("Platform", "acme", json!({ "deletionBudget": 0 })).await;
    share_with(&bench, "shop").await;
    has_password(bench.core1(), "key", "one").await;
    ready(&bench, "Platform", "acme").await;
    share_with(&bench, "others").await;
    let waiting = approval(&bench, 1).await;
    assert_eq!(waiting["waiting"], json!(["delete the unshared copies in namespace shop on core1"]));
    has_password(bench.core1(), "key", "one").await;
    approve(&bench, &waiting["digest"]).await;
    absent(bench.core1(), "Secret", "shop", "key").await;
}

#[tokio::test]
async fn a_copy_that_lost_its_consent_under_an_earlier_release_waits_for_approval() {
    let mut bench = Bench::start().await;
    shop(&bench, json!({ "secrets": [shared_source(&bench).await] })).await;
    has_password(bench.core1(), "key", "one").await;

    bench.operator.kill();
    share_with(&bench, "others").await;
    let mut earlier = ledger(&bench).await;
    earlier["budget"].as_object_mut().unwrap().remove("unchecked").unwrap();
    let patch = json!({ "data": { "ledger.v1.json": earlier.to_string() } });
    bench.provisioner.patch("ConfigMap", NAMESPACE, "chandler-ledger-acme", patch).await;
    bench.operator.restart();
    approval(&bench, 1).await;
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));
}

#[tokio::test]
async fn no_external_secret_waits_for_its_source_where_it_could_take_a_teams_secret() {
    let bench = Bench::start().await;
    let core1 = bench.core1();
    shop(&bench, json!({ "secrets": [{ "name": "db" }] })).await;
    unsynced(&bench, "SourceMissing").await;
    ready(&bench, "ManagedNamespace", "shop").await;
    assert!(!exists(core1, "ExternalSecret", "shop", "db").await);
    set_password(&bench, "db", "one").await;
    present(core1, "ExternalSecret", "shop", "db").await;

    bench.provisioner.delete("Secret", "shop", "db").await;
    unsynced(&bench, "SourceMissing").await;
    catch_up(&bench).await;
    assert!(deletes(&bench).is_empty(), "its copy would go with it");
    core1.put_secret("shop", "db", &[("password", "the team's")]).await;
    absent(core1, "ExternalSecret", "shop", "db").await;
    has_password(core1, "db", "the team's").await;
}

#[tokio::test]
async fn every_copy_follows_a_source_that_never_rests() {
    let bench = Bench::start().await;
    let spec = json!({ "clusterNames": ["core1"], "secretStore": { "enabled": false }, "secrets": [shared_source(&bench).await] });
    let names: Vec<_> = (0..40).map(|n| format!("team-{n}")).collect();
    bench
        .provisioner
        .apply(names.iter().map(|name| object("ManagedNamespace", name, spec.clone())).collect::<Value>())
        .await;
    let all_have = async |password: &str| {
        for name in &names {
            let has = async || bench.core1().secret_value(name, "key", "password").await.as_deref() == Some(password);
            eventually(&format!("{name} has the password {password}"), has).await;
        }
    };
    all_have("one").await;

    let is_over = AtomicBool::new(false);
    let write = async {
        for tick in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
            let password = if tick < 20 { "one" } else { "two" };
            bench.provisioner.put_secret("shared", "key", &[("password", password), ("tick", &tick.to_string())]).await;
        }
    };
    let check = async {
        all_have("two").await;
        catch_up(&bench).await;
        is_over.store(true, Ordering::Relaxed);
    };
    tokio::join!(write, check);
}

#[tokio::test]
async fn a_copy_that_went_missing_unseen_restarts_its_workload_only_for_new_content() {
    let mut bench = Bench::start().await;
    bench.core1().create_namespace("shop").await;
    bench.core1().apply(workload("Deployment", "api")).await;
    let entry = json!({ "name": "db", "delivery": "Direct", "restart": [{ "kind": "Deployment", "name": "api" }] });
    shop(&bench, json!({ "secrets": [entry] })).await;
    set_password(&bench, "db", "one").await;
    eventually("the journal has the copy", async || {
        present(bench.core1(), "ConfigMap", "kube-system", "chandler").await["data"]["journal"].is_string()
    })
    .await;

    for (password, restarts) in [("one", 0), ("two", 1)] {
        bench.operator.kill();
        bench.core1().delete("Secret", "shop", "db").await;
        set_password(&bench, "db", password).await;
        bench.operator.restart();
        has_password(bench.core1(), "db", password).await;
        restarted(bench.core1(), ["Secret", "db"], restarts).await;
    }
}
