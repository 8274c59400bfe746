//! An administrator and a viewer.

use super::*;
use crate::{
    rotations::{self, staged},
    secrets::support::set_password,
};

#[tokio::test]
async fn an_administrator_acts_under_their_own_name_and_sees_the_members_through_the_operator() {
    let bench = Bench::start().await;
    let ((view, browser), _) = tokio::join!(share(&bench), wait_at_prod(&bench));
    sign_in(&browser, &format!("{}/service/web", view.url), ADMIN).await;
    let cookie = browser.cookie(SESSION).await;
    assert!(cookie["httpOnly"] == true && cookie["sameSite"] == "Lax", "{cookie}");
    browser.shows("#objects", &["ConfigMap/default/web ✓healthy"]).await;
    browser.shows("#difference", &["version: \"2\""]).await;

    act(&browser, "Promote", &["Promote OptionalService/web to stage prod?"]).await;
    have(&bench, ["2"; 3]).await;
    let recorded = ["oidc:ada@example.com", "Promote OptionalService/web to stage prod"];
    browser.shows("#actions", &recorded).await;
    assert_mentions(&rollout(&bench, 0, "history service/web").await, &recorded);
    assert_mentions(event(&bench, "web", "Action").await["note"].as_str().unwrap(), &recorded);
    assert_mentions(&view.logs(), &recorded);

    browser.open(&format!("{}/cluster/acme.edge1", view.url)).await;
    shows_but(&browser, "#events", &["As of"], &["cannot be shown"]).await;
    act(&browser, "Suspend", &["the cluster edge1"]).await;
    act(&browser, "Resume", &["the cluster edge1"]).await;
    browser.click("Approvals").await;
    browser.shows("#actions-acme", &["oidc:ada@example.com", "Suspend the cluster edge1", "Resume the cluster"]).await;

    staged(&bench, "MARKED-one").await;
    set_password(&bench, "db", "MARKED-two").await;
    rotations::reaches(&bench, "Waiting").await;
    browser.open(&format!("{}/namespace/shop", view.url)).await;
    browser.shows("#secrets", &["shop/db", "✓Source holds", "Current"]).await;
    shows_but(&browser, "main", &["Rotation of secret/shop/db"], &["MARKED", "cannot be shown"]).await;
    let viewer = view.guest(VIEWER).await;
    eventually("a viewer sees that it waits", async || {
        viewer.get("/approvals").await.body().contains("secret/shop/db waits for stage prod")
    })
    .await;
    act(&browser, "Promote", &["Promote secret/shop/db to stage prod?"]).await;
    rotations::have(&bench, ["MARKED-two"; 3]).await;
    browser.shows("#actions", &["oidc:ada@example.com", "Promote secret/shop/db"]).await;

    bench.edit("Platform", "acme", json!({ "deletionBudget": 0 })).await;
    supply(&bench, object("ManagedNamespace", "old", json!({ "clusterNames": ["core1"], "deletionPolicy": "Delete" })))
        .await;
    bench.provisioner.delete("ManagedNamespace", "", "old").await;
    browser.click("Fleet").await;
    browser.click("Review").await;
    act(&browser, "Approve", &["delete Namespace/old on core1"]).await;
    absent(bench.core1(), "Namespace", "", "old").await;
    browser.click("Approvals").await;
    browser.shows("#actions-acme", &["Approve 1 step of Platform/acme: delete Namespace/old on core1"]).await;
    assert_eq!(browser.errors().await, [""; 0]);

    // A right that goes between the question and the answer.
    browser.open(&format!("{}/confirm?action=suspend&on=service/web", view.url)).await;
    browser.shows("#question", &["Suspend OptionalService/web?"]).await;
    let guest = view.guest(ADMIN).await;
    bind(&bench.provisioner, "chandler-viewer", "oidc:admins", "").await;
    bench.provisioner.delete("ClusterRoleBinding", "", "people-cluster-admin").await;
    eventually("the button is gone", async || {
        let page = guest.get("/service/web").await;
        page.status() == 200 && !page.body().contains("Suspend…")
    })
    .await;
    browser.click("Suspend").await;
    browser.shows("#outcome", &["Nothing was done", "oidc:ada@example.com may not patch it"]).await;
    assert!(!is_suspended(&bench, "OptionalService", "web").await);
    let logs = view.logs();
    assert!(!logs.contains(OidcProvider::SECRET) && !logs.contains("eyJ") && !logs.contains("MARKED"), "{logs}");
}

#[tokio::test]
async fn a_viewer_only_looks_and_an_open_page_follows_each_change_of_their_rights() {
    let bench = Bench::start().await;
    let home = &bench.provisioner;
    let model = config_map(NAMESPACE, "model", json!({ "model.json": r#"{"region": "MARKED"}"# }));
    home.apply(model).await;
    bench.edit("Platform", "acme", json!({ "modelFrom": [{ "configMapRef": { "name": "model" } }] })).await;
    let regional = config_map("default", "regional", json!({ "region": "${{ model.region }}" }));
    let regional = service("regional", json!({ "resources": resources(&[regional]) }));
    let ((view, browser), ..) = tokio::join!(share(&bench), wait_at_prod(&bench), supply(&bench, regional));
    let admin = view.guest(ADMIN).await;
    sign_in(&browser, &view.url, VIEWER).await;
    browser.shows("#grid-acme", &["core1", "core2", "edge1"]).await;
    // The administrator's page is rendered first, and the viewer shares it.
    assert_mentions(admin.get("/service/web").await.body(), &["Promote…", "Suspend…", "oidc:ada@example.com"]);
    browser.open(&format!("{}/service/web", view.url)).await;
    browser.shows("#objects", &["ConfigMap/default/web ✓healthy"]).await;
    browser.shows("#difference", &["version: \"2\""]).await;
    shows_but(&browser, "body", &["prod ◔Waiting"], &["Promote…", "Suspend…", "Return to it", "ada@"]).await;

    // A revision has the model's values, which are in a ConfigMap.
    let viewer = view.guest(VIEWER).await;
    let status = present(home, "OptionalService", "", "regional").await["status"].take();
    let content =
        format!("/panel/difference?on=service/regional&to={}", status["rollout"]["revision"].as_str().unwrap());
    assert_mentions(admin.get(&content).await.body(), &["MARKED"]);
    let shown = viewer.get(&content).await.into_body();
    assert!(shown.contains("model.region") && !shown.contains("MARKED"), "{shown}");

    // Neither the view nor the operator takes an administrator's form from a viewer.
    let form = form(&admin, "suspend", "service/web").await;
    assert_eq!(viewer.get(&viewer.next("/confirm?action=suspend&on=service/web").await).await.status(), 403);
    assert_eq!(viewer.send("POST", "/act", &[("origin", &view.url)], &form).await.status(), 403);
    let token = view.provider.id_token(OidcProvider::CLIENT, VIEWER).await;
    assert_mentions(&view.call("POST", &format!("/act?{form}"), &token).await.1, &["Refused", "may not patch it"]);
    for origin in [&[][..], &[("origin", "null")], &[("origin", "http://127.0.0.1")]] {
        assert_eq!(admin.send("POST", "/act", origin, &form).await.status(), 403, "{origin:?}");
    }
    assert!(!is_suspended(&bench, "OptionalService", "web").await);

    let role = "create clusterrole web --verb=patch --resource=optionalservices --resource-name=web";
    home.kubectl(&role.split(' ').collect::<Vec<_>>()).await.success();
    bind(home, "web", "oidc:viewers", "").await;
    browser.shows("#heading", &["Promote…"]).await;
    assert!(!viewer.get("/service/regional").await.body().contains("Suspend…"));
    act(&browser, "Pause rollout", &["No further cluster"]).await;
    browser.shows("#actions", &["oidc:vera@example.com", "Pause the rollout"]).await;

    home.delete("ClusterRoleBinding", "", "people-chandler-viewer").await;
    let is_wiped = async || !browser.shows("body", &[]).await.contains("core1");
    testbed::eventually_within(std::time::Duration::from_secs(15), "the open page is wiped", is_wiped).await;
    browser.shows("main", &["You may not see this", "oidc:vera@example.com", "oidc:viewers"]).await;
    for path in ["/", "/approvals", "/service/web", "/service/none", &content] {
        let answer = viewer.get(path).await;
        assert!(answer.status() == 403 && !answer.body().contains("acme"), "{path}: {answer:?}");
    }
    assert_eq!(view.call("GET", &content, &token).await.0, 403);
}
