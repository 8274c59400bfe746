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
    absent(bench.core1(), "ResourceQuota", "shop-cart", "quota").await;
    eventually("the Namespace stays, and is let go", async || {
        let namespace = bench.core1().get("Namespace", "", "shop-cart").await.unwrap();
        namespace["metadata"]["annotations"]["chandler.dev/record"].is_null()
    })
    .await;

    shop.gets("shop-cart", json!({})).await;
    present(bench.core1(), "ResourceQuota", "shop-cart", "quota").await;
}

#[tokio::test]
async fn a_team_spends_only_its_own_budget() {
    let (bench, shop) =
        offering(json!({ "deletionPolicy": "Delete", "clusterNames": ["core1"], "clusterSelector": null })).await;
    // A withdrawal counts once for the quota, and once for the Namespace.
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

    blog.withdraw("blog-a").await;
    bench.provisioner.delete(MANAGED, "", "lab").await;
    absent(bench.core1(), "Namespace", "", "blog-a").await;
    absent(bench.core1(), "Namespace", "", "lab").await;
    assert!(exists(bench.core1(), "Namespace", "", "shop-b").await);
    approve(&bench, &approval(&bench, 2).await["digest"]).await;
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
    shop.is_refused("shop-a", &["does not exist", "what was granted before stays"]).await;
    catch_up(&bench).await;
    assert_eq!(deletes(&bench).len(), 0);

    bench.provisioner.apply(class(json!({ "clusterNames": ["core1"], "clusterSelector": null }))).await;
    approval(&bench, 2).await;
    shop.sees("shop-a", ["Ready", "DeletionHeld"], &["waits for approval"]).await;
    assert!(exists(bench.core2(), "ResourceQuota", "shop-a", "quota").await);
    assert!(exists(bench.core2(), "ResourceQuota", "blog-a", "quota").await);
}
