//! Requests that are deleted.

use super::*;

#[tokio::test]
async fn a_deleted_request_is_withdrawn_also_if_no_operator_saw_it_go_and_its_team_can_have_the_name_again() {
    let (mut bench, shop) = offering(json!({})).await;
    shop.gets("shop-cart", json!({})).await;
    let reader = store_client(bench.core1(), "shop-cart", "default").await;
    bench.operator.kill();
    shop.withdraw("shop-cart").await;
    bench.operator.restart();
    absent(&bench.provisioner, MANAGED, "", "shop-cart").await;
    cut_off(&reader, "shop-cart", "db").await;
    absent(bench.core1(), "ConfigMap", "shop-cart", "welcome").await;
    eventually("the Namespace stays, and is let go", async || {
        let namespace = bench.core1().get("Namespace", "", "shop-cart").await.unwrap();
        namespace["metadata"]["annotations"]["chandler.dev/record"].is_null()
    })
    .await;

    shop.gets("shop-cart", json!({})).await;
    present(bench.core1(), "ConfigMap", "shop-cart", "welcome").await;
}

#[tokio::test]
async fn a_team_spends_only_its_own_budget() {
    let (bench, shop) =
        offering(json!({ "deletionPolicy": "Delete", "clusterNames": ["core1"], "clusterSelector": null })).await;
    // A withdrawal counts once for its resources, and once for the Namespace.
    bench.edit("Platform", "acme", json!({ "deletionBudget": 2 })).await;
    let blog = Team::onboard(&bench, "blog").await;
    for (team, name) in [(&shop, "shop-a"), (&shop, "shop-b"), (&blog, "blog-a")] {
        team.gets(name, json!({})).await;
    }
    let lab = json!({ "clusterNames": ["core1"], "deletionPolicy": "Delete" });
    supply(&bench, object(MANAGED, "lab", lab)).await;

    shop.withdraw("shop-a").await;
    absent(bench.core1(), "Namespace", "", "shop-a").await;
    shop.withdraw("shop-b").await;
    let waiting = approval(&bench, 2).await;
    assert_mentions(&waiting["waiting"].to_string(), &["Namespace/shop-b"]);
    bench.edit(CLASS, "team", json!({ "requests": { "maxPerNamespace": 1 } })).await;
    ready(&bench, CLASS, "team").await;
    shop.does_not_get(&bench, "shop-c", json!({}), &["requests.maxPerNamespace", "approve your deletions"]).await;

    blog.withdraw("blog-a").await;
    bench.provisioner.delete(MANAGED, "", "lab").await;
    absent(bench.core1(), "Namespace", "", "blog-a").await;
    absent(bench.core1(), "Namespace", "", "lab").await;
    assert!(exists(bench.core1(), "Namespace", "", "shop-b").await);

    ready(&bench, "Platform", "acme").await;
    ready(&bench, "WorkloadCluster", "acme.core1").await;

    // What the platform team withdraws is on the Platform's list, which hides the teams'.
    blog.gets("blog-b", json!({})).await;
    bench.provisioner.patch("Namespace", "", "blog", json!({ "metadata": { "labels": { "tenant": "no" } } })).await;
    blog.is_refused("blog-b", &["does not select"]).await;
    for name in ["blog-b", "shop-b"] {
        let digest = eventually(&format!("only {name} is listed"), async || {
            let mut waiting = approval(&bench, 2).await;
            waiting["waiting"].to_string().contains(name).then(|| waiting["digest"].take())
        })
        .await;
        approve(&bench, &digest).await;
    }
    absent(bench.core1(), "Namespace", "", "shop-b").await;
}

#[tokio::test]
async fn what_a_class_withdraws_from_several_teams_is_one_change_and_a_class_that_goes_withdraws_nothing() {
    let (bench, shop) = offering(json!({})).await;
    bench.edit("Platform", "acme", json!({ "deletionBudget": 1 })).await;
    let blog = Team::onboard(&bench, "blog").await;
    shop.gets("shop-a", json!({})).await;
    blog.gets("blog-a", json!({})).await;

    bench.provisioner.delete(CLASS, "", "team").await;
    unready(&bench, MANAGED, "shop-a", "ClassUnusable").await;
    catch_up(&bench).await;
    let status = shop.is_refused("shop-a", &["does not exist", "what was granted before stays"]).await;
    assert_eq!(status["clusterNames"], json!(["core1", "core2"]));
    assert_eq!(deletes(&bench).len(), 0);

    bench.provisioner.apply(class(json!({ "clusterNames": ["core1"], "clusterSelector": null }))).await;
    approval(&bench, 2).await;
    shop.sees("shop-a", ["Ready", "DeletionHeld"], &["waits for approval"]).await;
    assert!(exists(bench.core2(), "ConfigMap", "shop-a", "welcome").await);
    assert!(exists(bench.core2(), "ConfigMap", "blog-a", "welcome").await);
}

#[tokio::test]
async fn a_namespace_outlives_its_request_while_it_is_suspended_or_if_the_kind_itself_was_deleted() {
    let (mut bench, shop) = offering(json!({})).await;
    for name in ["shop-a", "shop-b", "shop-c"] {
        shop.gets(name, json!({})).await;
    }
    bench.edit(MANAGED, "shop-a", json!({ "suspend": true })).await;
    shop.sees("shop-a", ["Ready", "Suspended"], &[]).await;
    shop.withdraw("shop-a").await;
    shop.withdraw("shop-b").await;
    absent(&bench.provisioner, MANAGED, "", "shop-b").await;
    assert!(exists(&bench.provisioner, MANAGED, "", "shop-a").await);
    bench.edit(MANAGED, "shop-a", json!({ "suspend": false })).await;
    absent(&bench.provisioner, MANAGED, "", "shop-a").await;

    let (kind, name) = ("CustomResourceDefinition", "namespacerequests.chandler.dev");
    let granted = bench.provisioner.get(MANAGED, "", "shop-c").await.unwrap();
    let granted_at: jiff::Timestamp = granted["metadata"]["creationTimestamp"].as_str().unwrap().parse().unwrap();
    eventually("a later second has begun", async || jiff::Timestamp::now().as_second() > granted_at.as_second()).await;
    bench.provisioner.delete(kind, "", name).await;
    eventually("the kind is gone", async || bench.provisioner.get(kind, "", name).await.is_none()).await;
    bench.operator.kill();
    bench.provisioner.apply(crate::manual::page(&format!("crds/{name}.yaml"))).await;
    eventually("the kind is back", async || shop.client.try_apply(request("shop", "shop-d", json!({}))).await).await;
    bench.operator.restart();
    shop.is_served("shop-d").await;
    shop.withdraw("shop-d").await;
    absent(&bench.provisioner, MANAGED, "", "shop-d").await;
    assert!(exists(&bench.provisioner, MANAGED, "", "shop-c").await);
}
