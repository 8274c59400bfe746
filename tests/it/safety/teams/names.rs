//! Whose a requested namespace is.

use serde_json::{Value, json};
use testbed::eventually;

use crate::{requests::*, secrets::support::arrives, support::*};

const BINDING: &str = "chandler.dev/requested-by-uid";

async fn remove_namespace(bench: &Bench, name: &str) {
    bench.provisioner.delete("Namespace", "", name).await;
    eventually("the Namespace is gone", async || bench.provisioner.get("Namespace", "", name).await.is_none()).await;
}

async fn set_metadata(bench: &Bench, namespace: &str, metadata: Value) {
    bench.provisioner.patch("Namespace", "", namespace, json!({ "metadata": metadata })).await;
}

#[tokio::test]
async fn a_later_team_of_the_same_name_inherits_nothing_until_it_is_handed_over() {
    let (bench, first) = offering(storeless()).await;
    let uid = present(&bench.provisioner, "Namespace", "", "shop").await["metadata"]["uid"].take();
    bench.provisioner.put_secret("shop", "db", &[("password", "first team's")]).await;
    let with_db = json!({ "secrets": [{ "name": "db" }] });
    for (name, spec) in [("shop-a", json!({})), ("shop-b", json!({})), ("shop-c", with_db)] {
        first.gets(name, spec).await;
    }
    bench.edit(MANAGED, "shop-c", json!({ "suspend": true })).await;
    // Of shop-b, only the members keep something.
    first.withdraw("shop-b").await;
    absent(bench.core1(), "ConfigMap", "shop-b", "welcome").await;
    tokio::join!(remove_namespace(&bench, "shop"), remove_namespace(&bench, "shop-b"));
    absent(bench.core1(), "ConfigMap", "shop-a", "welcome").await;

    let later = Team::onboard(&bench, "shop").await;
    for name in ["shop-a", "shop-b", "shop-c"] {
        later.ask(name, json!({})).await;
        later.is_refused(name, &["an earlier team", "chandler.dev/inherits"]).await;
    }
    wait_for(&bench, MANAGED, "shop-c", "Ready", "False", None).await;
    bench.provisioner.put_secret("shop", "db", &[("password", "later team's")]).await;
    later.gets("shop-d", json!({ "secrets": [{ "name": "db" }] })).await;
    arrives(bench.core1(), "shop-d", "db", &[("password", "later team's")]).await;
    assert_eq!(bench.core1().secret_value("shop-c", "db", "password").await.unwrap(), "first team's");
    for name in ["shop-a", "shop-b"] {
        assert!(!exists(bench.core1(), "ConfigMap", name, "welcome").await, "{name}");
    }

    set_metadata(&bench, "shop", json!({ "annotations": { "chandler.dev/inherits": uid } })).await;
    for name in ["shop-a", "shop-b"] {
        later.is_served(name).await;
        present(bench.core1(), "ConfigMap", name, "welcome").await;
    }
}

#[tokio::test]
async fn a_request_that_was_granted_without_a_binding_carries_on_and_gets_one() {
    let (mut bench, shop) = offering(storeless()).await;
    bench.provisioner.put_secret("shop", "db", &[("password", "first")]).await;
    shop.gets("shop-a", json!({ "secrets": [{ "name": "db" }] })).await;
    bench.operator.kill();
    // As a release without bindings and without the policy has left it.
    bench.edit(MANAGED, "shop-a", json!({ "annotations": null })).await;
    bench.provisioner.patch_status(REQUEST, "shop", "shop-a", json!({ "authorizedGeneration": null })).await;
    for cluster in [&bench.provisioner, bench.core1()] {
        cluster.patch("Namespace", "", "shop-a", json!({ "metadata": { "annotations": { BINDING: null } } })).await;
    }
    bench.operator.restart();
    let uid = present(&bench.provisioner, "Namespace", "", "shop").await["metadata"]["uid"].take();
    for cluster in [&bench.provisioner, bench.core1()] {
        eventually("the Namespace is bound", async || {
            present(cluster, "Namespace", "", "shop-a").await["metadata"]["annotations"][BINDING] == uid
        })
        .await;
    }
    bench.provisioner.put_secret("shop", "db", &[("password", "second")]).await;
    arrives(bench.core1(), "shop-a", "db", &[("password", "second")]).await;
    shop.is_served("shop-a").await;
    assert_eq!(deletes(&bench).len(), 0);
}

#[tokio::test]
async fn a_team_that_its_class_no_longer_selects_loses_its_secrets_at_once_and_the_rest_on_approval() {
    let (bench, shop) = offering(json!({})).await;
    let blog = Team::onboard(&bench, "blog").await;
    bench.provisioner.put_secret("shop", "db", &[("password", "first")]).await;
    shop.gets("shop-a", json!({ "secrets": [{ "name": "db" }] })).await;
    blog.gets("blog-a", json!({})).await;
    let reader = store_client(bench.core1(), "shop-a", "default").await;
    let label = async |value: &str| set_metadata(&bench, "shop", json!({ "labels": { "tenant": value } })).await;

    label("no").await;
    assert_mentions(&approval(&bench, 1).await["waiting"].to_string(), &["withdraw ManagedNamespace/shop-a"]);
    cut_off(&reader, "shop-a", "any").await;
    shop.is_refused("shop-a", &["does not select", "asked to withdraw"]).await;
    bench.provisioner.put_secret("shop", "db", &[("password", "second")]).await;
    catch_up(&bench).await;
    assert_eq!(bench.core1().secret_value("shop-a", "db", "password").await.unwrap(), "first");
    assert!(exists(bench.core1(), "ConfigMap", "shop-a", "welcome").await);

    label("true").await;
    shop.is_served("shop-a").await;
    arrives(bench.core1(), "shop-a", "db", &[("password", "second")]).await;
    eventually("nothing waits", async || ready(&bench, "Platform", "acme").await["status"]["approval"].is_null()).await;

    label("no").await;
    eventually("the withdrawal is approved", async || {
        let waiting = present(&bench.provisioner, "Platform", "", "acme").await["status"]["approval"].take();
        approve(&bench, &waiting["digest"]).await;
        !exists(bench.core1(), "ConfigMap", "shop-a", "welcome").await
    })
    .await;
    absent(bench.core2(), "Secret", "shop-a", "db").await;
    blog.is_served("blog-a").await;
}
