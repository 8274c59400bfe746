//! A request that is granted, and what its status tells the team.

use testbed::Manifests;

use super::*;
use crate::{join::User, manual::page};

#[tokio::test]
async fn a_team_gets_its_namespace_and_secrets_and_reads_where_they_are_with_no_other_right() {
    let (mut bench, shop) = offering(storeless()).await;
    let status = shop.gets("shop-cart", json!({ "values": { "pods": 20 }, "secrets": [{ "name": "db" }] })).await;
    assert_eq!([&status["clusters"], &status["clusterNames"]], [&json!("2/2"), &json!(["core1", "core2"])]);
    assert_eq!(present(bench.core1(), "ResourceQuota", "shop-cart", "quota").await["spec"]["hard"]["pods"], "20");
    assert_eq!(present(bench.core2(), "Namespace", "", "shop-cart").await["metadata"]["labels"]["team"], "shop");
    assert!(!exists(bench.edge1(), "Namespace", "", "shop-cart").await);

    let status = shop.sees("shop-cart", ["SecretsSynced", "SourceMissing"], &["shop/db"]).await;
    assert_eq!(status["syncProblem"]["field"], "spec.secrets[0]");
    for password in ["first", "second"] {
        bench.provisioner.put_secret("shop", "db", &[("password", password)]).await;
        arrives(bench.core2(), "shop-cart", "db", &[("password", password)]).await;
    }
    shop.sees("shop-cart", ["SecretsSynced", "Synced"], &[]).await;
    let table = bench.provisioner.kubectl(&["get", "nsr", "--namespace", "shop"]).await.success();
    assert_mentions(&table, &["CLASS", "SYNCED", "shop-cart", "2/2", "Reconciled"]);

    for (kind, namespace) in [(MANAGED, ""), (CLASS, ""), ("Secret", "shop"), (REQUEST, "default")] {
        assert_eq!(shop.client.try_list(kind, namespace).await.unwrap_err().code, Some(403), "{kind}");
    }
    let forged =
        shop.client.try_patch(REQUEST, "shop", "shop-cart/status", json!({ "status": { "clusters": "9/9" } })).await;
    assert_eq!(forged.unwrap_err().code, Some(403));

    wait_for(&bench, MANAGED, "shop-cart", "SecretsSynced", "True", None).await;
    bench.operator.kill();
    bench.traffic.clear();
    bench.operator.restart();
    shop.gets("shop-later", json!({})).await;
    let writes = bench.traffic.writes().into_iter().map(|it| it.path);
    assert_eq!(writes.filter(|path| path.contains("shop-cart")).collect::<Vec<_>>(), [""; 0]);
}

#[tokio::test]
async fn the_sample_is_served_on_a_member_that_joined_with_the_preset() {
    let user = User::new().await;
    let bench = &user.bench;
    user.chandler("join edge1 --context edge1 --allow teams --label env=staging").await.success();
    bench.provisioner.apply(Value::from(page("config/samples/requests.yaml").objects())).await;
    bench.provisioner.put_secret("blog", "cms", &[("key", "value")]).await;
    let blog = Team { namespace: "blog".into(), client: Client::clone(&bench.provisioner) };
    assert_eq!(blog.is_served("blog-preview").await["clusterNames"], json!(["edge1"]));
    arrives(bench.edge1(), "blog-preview", "cms", &[("key", "value")]).await;
    blog.withdraw("blog-preview").await;
    absent(bench.edge1(), "Namespace", "", "blog-preview").await;
}

#[tokio::test]
async fn an_edit_is_followed_and_leaves_what_the_platform_team_has_set() {
    let (bench, shop) = offering(json!({})).await;
    shop.gets("shop-cart", json!({ "values": { "pods": 20 } })).await;
    bench.edit(MANAGED, "shop-cart", json!({ "labels": { "audited": "yes" }, "values": { "pods": 99 } })).await;
    eventually("the request's own field is put back", async || {
        bench.provisioner.get(MANAGED, "", "shop-cart").await.unwrap()["spec"]["values"]["pods"] == 20
    })
    .await;
    let status = shop.gets("shop-cart", json!({ "clusterNames": ["core2"] })).await;
    assert_eq!(status["clusterNames"], json!(["core2"]));
    assert_eq!(present(bench.core2(), "ResourceQuota", "shop-cart", "quota").await["spec"]["hard"]["pods"], "10");
    assert_eq!(present(bench.core2(), "Namespace", "", "shop-cart").await["metadata"]["labels"]["audited"], "yes");
    absent(bench.core1(), "ConfigMap", "shop-cart", "welcome").await;
}

#[tokio::test]
async fn a_status_names_no_other_owner_and_no_source_of_the_class() {
    let (bench, shop) =
        offering(json!({ "secrets": [{ "name": "pull", "from": { "namespace": "vault", "name": "root" } }] })).await;
    shop.gets("shop-cart", json!({})).await;
    let namespaces = json!([{ "name": "shop-cart", "labels": { "team": "bank" } }]);
    bench.provisioner.apply(service("bank", json!({ "managedNamespaces": namespaces }))).await;
    assert_mentions(&unready(&bench, MANAGED, "shop-cart", "Conflict").await, &["bank"]);
    let status =
        shop.sees("shop-cart", ["Ready", "Conflict"], &["ask the platform team", "ManagedNamespace/shop-cart"]).await;
    assert_eq!(
        condition(&json!({ "status": status, "metadata": { "generation": 1 } }), "SecretsSynced").unwrap()["status"],
        "False"
    );
    for hidden in ["bank", "vault", "root", "edge1"] {
        assert!(!status.to_string().contains(hidden), "{hidden} is in {status}");
    }
}

#[tokio::test]
async fn a_team_reads_why_a_member_refuses_an_object_of_its_namespace() {
    let (_bench, shop) = offering(json!({})).await;
    shop.ask("shop-cart", json!({ "values": { "pods": -1 } })).await;
    let status = shop.sees("shop-cart", ["Ready", "ApplyFailed"], &["greater than or equal to 0"]).await;
    let quota = json!({ "kind": "ResourceQuota", "namespace": "shop-cart", "name": "quota" });
    assert_eq!(status["problems"][0]["object"], quota);
}
