//! No Secret is lost: not a team's own, not in a withdrawal, and not when the delivery changes.

use super::*;

#[tokio::test]
async fn a_teams_own_secret_is_a_conflict_and_stays_untouched_until_it_is_adopted() {
    let bench = WithEso::start().await;
    let core1 = bench.core1();
    core1.create_namespace("shop").await;
    let theirs = core1.put_secret("shop", "db", &[("own", "theirs")]).await;
    shop(&bench, json!({ "secrets": [{ "name": "db" }, { "name": "other" }] })).await;
    set_password(&bench, "db", "one").await;
    set_password(&bench, "other", "two").await;
    assert_mentions(&unready(&bench, "ManagedNamespace", "shop", "Conflict").await, &["Secret/shop/db", "adopt"]);
    has_password(core1, "other", "two").await;

    bench.edit("ManagedNamespace", "shop", json!({ "secrets": null })).await;
    absent(core1, "Secret", "shop", "other").await;
    assert_eq!(core1.get("Secret", "shop", "db").await.unwrap(), theirs);

    core1
        .patch("Secret", "shop", "db", json!({ "metadata": { "annotations": { "chandler.dev/adopt": "true" } } }))
        .await;
    bench.edit("ManagedNamespace", "shop", json!({ "secrets": [{ "name": "db" }] })).await;
    assert_eq!(has_password(core1, "db", "one").await["metadata"]["uid"], theirs["metadata"]["uid"]);
}

#[tokio::test]
async fn a_secret_that_a_team_makes_while_the_source_is_missing_is_not_taken_over() {
    let bench = WithEso::start().await;
    shop(&bench, json!({ "secrets": [{ "name": "db" }] })).await;
    unsynced(&bench, "SourceMissing").await;
    let theirs = bench.core1().put_secret("shop", "db", &[("own", "theirs")]).await;
    set_password(&bench, "db", "one").await;
    unready(&bench, "ManagedNamespace", "shop", "Conflict").await;
    assert!(!exists(bench.core1(), "ExternalSecret", "shop", "db").await);
    assert_eq!(bench.core1().get("Secret", "shop", "db").await.unwrap(), theirs);
}

#[tokio::test]
async fn a_withdrawal_past_the_budget_takes_only_the_accounts_until_it_is_approved() {
    let bench = WithEso::delivered().await;
    bench.edit("Platform", "acme", json!({ "deletionBudget": 0 })).await;
    ready(&bench, "Platform", "acme").await;
    let reader = store_client(bench.core1(), "shop", "default").await;
    bench.provisioner.delete("ManagedNamespace", "", "shop").await;

    cut_off(&reader, "shop", "db").await;
    let held = wait_for(&bench, "Platform", "acme", "Ready", "False", Some("DeletionHeld")).await;
    assert_eq!(held["status"]["approval"]["waiting"], json!(["withdraw ManagedNamespace/shop on core1"]));
    catch_up(&bench).await;
    for (kind, name) in [("Secret", "db"), ("ExternalSecret", "db"), ("SecretStore", "default")] {
        assert!(exists(bench.core1(), kind, "shop", name).await, "{kind}");
    }
    assert_mentions(
        &command(&bench, "who-can-read shop/db").await.success(),
        &["acme.core1", "NotUpdated (NotDeclared)"],
    );

    approve(&bench, &held["status"]["approval"]["digest"]).await;
    absent(bench.core1(), "Secret", "shop", "db").await;
    absent(bench.core1(), "SecretStore", "shop", "default").await;
    assert!(exists(bench.core1(), "Deployment", "shop", "api").await);
}

#[tokio::test]
async fn a_change_of_delivery_leaves_no_moment_without_the_copy() {
    let bench = WithEso::delivered().await;
    let core1 = bench.core1();
    let uid = has_password(core1, "db", "start").await["metadata"]["uid"].take();
    for (round, delivery) in (1..).zip(["Direct", "ExternalSecrets", "Direct"]) {
        bench.edit("Platform", "acme", json!({ "secretDelivery": delivery })).await;
        let is_direct = delivery == "Direct";
        eventually("the copy has changed hands", async || {
            let copy = core1.get("Secret", "shop", "db").await.expect("the copy is always there")["metadata"].take();
            let by_eso =
                [core1.get("ExternalSecret", "shop", "db").await.is_some(), copy["ownerReferences"].is_array()];
            by_eso == [!is_direct; 2] && copy["annotations"]["chandler.dev/record"].is_string() == is_direct
        })
        .await;
        set_password(&bench, "db", &format!("round {round}")).await;
        // A Secret that is deleted and made again has another UID.
        assert_eq!(has_password(core1, "db", &format!("round {round}")).await["metadata"]["uid"], uid);
        restarted(core1, [if is_direct { "Secret" } else { "ExternalSecret" }, "db"], round).await;
        synced(&bench).await;
    }
    absent(core1, "Secret", "shop", "eso-reader").await;
    assert!(!exists(&bench.provisioner, "ServiceAccount", "shop", "eso-reader-core1").await);
}
