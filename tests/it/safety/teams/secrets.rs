//! Which Secrets a request can name.

use serde_json::{Value, json};
use testbed::{NAMESPACE, chart, eventually};

use crate::{
    requests::*,
    secrets::support::{arrives, typed_secret},
    support::*,
};

fn naming(names: &[&str]) -> Value {
    json!({ "secrets": names.iter().map(|name| json!({ "name": name })).collect::<Value>() })
}

#[tokio::test]
async fn a_request_names_only_secrets_that_its_author_may_read_and_no_token() {
    let (bench, shop) = offering(storeless()).await;
    let many: Vec<_> = (0..25).map(|at| format!("s{at}")).collect();
    let many: Vec<_> = many.iter().map(String::as_str).collect();
    let_read(&bench, "shop", &[&many[..], &["db", "ci"]].concat()).await;
    cut_off(&shop.client, "shop", "root").await;
    let try_ask = async |spec: Value| shop.client.try_apply(request("shop", "shop-a", spec)).await;
    let is_denied =
        async |spec: Value, words: &str| assert_mentions(&try_ask(spec).await.unwrap_err().message, &[words]);

    is_denied(naming(&["db", "root"]), "spec.secrets[1]: you may not get").await;
    is_denied(naming(&[&many[..23], &["root"]].concat()), "spec.secrets[23]: you may not get").await;
    is_denied(naming(&many), "more than 24").await;
    try_ask(naming(&many[..24])).await.unwrap();
    is_denied(json!({ "secrets": [{ "name": "db", "from": { "name": "root" } }] }), "spec.secrets[0]").await;

    let mut token =
        typed_secret("shop", "ci", "kubernetes.io/service-account-token", &[("token", "of the provisioner")]);
    token["metadata"]["annotations"] = json!({ "kubernetes.io/service-account.name": "team" });
    bench.provisioner.apply(token).await;
    bench.provisioner.put_secret("shop", "db", &[("password", "own")]).await;
    shop.ask("shop-a", naming(&["db", "ci"])).await;
    arrives(bench.core1(), "shop-a", "db", &[("password", "own")]).await;
    shop.is_refused("shop-a", &["spec.secrets[1]", "is a token"]).await;
    assert!(!exists(bench.core1(), "Secret", "shop-a", "ci").await);
}

#[tokio::test]
async fn without_the_policy_a_request_gets_no_new_secret_and_keeps_those_that_it_has() {
    let (bench, shop) = offering(storeless()).await;
    let home = &bench.provisioner;
    for name in ["db", "root"] {
        home.put_secret("shop", name, &[("password", "first")]).await;
    }
    shop.gets("shop-a", naming(&["db"])).await;
    home.delete("ValidatingAdmissionPolicyBinding", "", "chandler-request-secrets").await;
    shop.ask("shop-a", naming(&["db", "root"])).await;
    shop.is_refused("shop-a", &["spec.secrets[1]", "admission policy"]).await;
    shop.ask("shop-b", naming(&["root"])).await;
    shop.is_refused("shop-b", &["spec.secrets[0]", "admission policy"]).await;
    home.put_secret("shop", "db", &[("password", "second")]).await;
    arrives(bench.core1(), "shop-a", "db", &[("password", "second")]).await;

    // The policy has not seen what was written without it.
    home.helm(&["upgrade", "chandler", chart(), "--namespace", NAMESPACE]).await.success();
    catch_up(&bench).await;
    shop.gets("shop-c", json!({})).await;
    assert!(!exists(home, MANAGED, "", "shop-b").await && !exists(bench.core1(), "Secret", "shop-a", "root").await);
    shop.gets("shop-b", naming(&["root", "db"])).await;
    arrives(bench.core1(), "shop-b", "root", &[("password", "first")]).await;
}

#[tokio::test]
async fn an_edit_that_is_refused_still_gives_up_secrets_and_clusters() {
    let (bench, shop) = offering(json!({})).await;
    for name in ["db", "old"] {
        bench.provisioner.put_secret("shop", name, &[("password", "first")]).await;
    }
    shop.gets("shop-a", naming(&["db", "old"])).await;
    let reader = store_client(bench.core2(), "shop-a", "default").await;
    let mut edit = naming(&["db", "new"]);
    (edit["values"], edit["clusterNames"]) = (json!({ "pods": 500 }), json!(["core1"]));
    shop.ask("shop-a", edit).await;
    shop.is_refused("shop-a", &["200 pods"]).await;
    cut_off(&reader, "shop-a", "any").await;
    for name in ["old", "db"] {
        bench.provisioner.put_secret("shop", name, &[("password", "second")]).await;
    }
    arrives(bench.core1(), "shop-a", "db", &[("password", "second")]).await;
    arrives(bench.core1(), "shop-a", "old", &[("password", "first")]).await;

    let mut edit = naming(&["db"]);
    (edit["values"], edit["clusterNames"]) = (json!({ "pods": 500 }), json!(["core1"]));
    shop.ask("shop-a", edit.clone()).await;
    absent(bench.core1(), "Secret", "shop-a", "old").await;
    eventually("only what was granted and is still asked for stays", async || {
        let spec = present(&bench.provisioner, MANAGED, "", "shop-a").await["spec"].take();
        spec["secrets"] == json!([{ "name": "db", "from": { "namespace": "shop" } }]) && spec["values"].is_null()
    })
    .await;

    edit["clusterNames"] = json!(["coer1"]);
    shop.ask("shop-a", edit).await;
    assert_mentions(&approval(&bench, 1).await["waiting"].to_string(), &["withdraw ManagedNamespace/shop-a on core1"]);
    assert!(exists(bench.core1(), "Secret", "shop-a", "db").await);
}

#[tokio::test]
async fn a_secret_that_a_request_names_through_its_classs_values_needs_consent() {
    let from = json!({ "namespace": "${{ ns.requestedBy }}", "name": "${{ ns.values.note }}" });
    let (bench, shop) =
        offering(json!({ "values": { "note": "db" }, "secrets": [{ "name": "login", "from": from }] })).await;
    bench.provisioner.put_secret("shop", "root", &[("password", "first")]).await;
    shop.ask("shop-a", json!({ "values": { "note": "root" } })).await;
    present(&bench.provisioner, MANAGED, "", "shop-a").await;
    unready(&bench, MANAGED, "shop-a", "NotShared").await;
    assert!(!exists(bench.core1(), "Secret", "shop-a", "login").await);
}

#[tokio::test]
async fn a_class_that_is_emptied_for_several_teams_is_paid_for_by_the_platform() {
    let (bench, shop) = offering(storeless()).await;
    bench.edit("Platform", "acme", json!({ "deletionBudget": 1 })).await;
    shop.gets("shop-a", json!({})).await;
    Team::onboard(&bench, "blog").await.gets("blog-a", json!({})).await;
    bench.edit(CLASS, "team", json!({ "resources": null })).await;
    approval(&bench, 2).await;
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));
}
