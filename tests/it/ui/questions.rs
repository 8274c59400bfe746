//! A question says what will really happen, and then that happens.

use super::*;

async fn suspend_core2(fleet: &Fleet, verb: &str) {
    crate::secrets::support::command(fleet, &format!("{verb} cluster/acme.core2")).await.success();
}

/// Opens the question anew until it says this, since it does not change while it is being read.
async fn asks(view: &WebView, browser: &Browser, query: &str, phrases: &[&str]) {
    eventually(&format!("{query} says {phrases:?}"), async || {
        browser.open(&view.page(&format!("/confirm?on=service/web&action={query}"))).await;
        let text = browser.shows("main", &[]).await;
        if phrases.iter().all(|phrase| text.contains(phrase)) { Ok(()) } else { Err(text) }
    })
    .await;
}

#[tokio::test]
async fn a_first_revision_is_shown_whole_and_no_cluster_is_promised_that_is_suspended_or_paused() {
    let bench = Bench::start().await;
    let mut service = web("1", &with_approval());
    let login = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "login", "namespace": "default" }, "stringData": { "a": "hunter2-horse" } });
    service["spec"]["resources"].as_array_mut().unwrap().push(json!({ "manifest": login }));
    bench.provisioner.apply(service).await;
    reaches(&bench, "Waiting", "prod").await;
    let (view, browser) = open(&bench).await;
    browser.click("Approvals 1").await;
    let content = ["All of revision", "version: \"1\"", "a: (hidden"];
    shows_but(&browser, "main", &content, &["hunter2"]).await;
    act(&browser, "Promote", &content).await;
    have(&bench, ["1"; 3]).await;
    reaches(&bench, "Complete", "").await;

    bench.provisioner.apply(web("2", &with_approval())).await;
    reaches(&bench, "Waiting", "prod").await;
    suspend_core2(&bench, "suspend").await;
    let core2 = "Suspended, so unchanged until resumed core2";
    asks(&view, &browser, "promote", &["goes to 1 cluster.", "Getting it core1 Suspended", core2]).await;
    rollout(&bench, 0, "pause service/web").await;
    asks(&view, &browser, "promote", &["No cluster gets revision", "is paused", "only after that core1", core2]).await;
    browser.click("Promote").await;
    browser.shows("#done", &["Promoted. No cluster gets revision"]).await;
    reaches(&bench, "Paused", "prod").await;
    have(&bench, ["1", "1", "2"]).await;
    asks(&view, &browser, "unpause", &["goes to 1 cluster", "Getting it core1", core2, "already edge1"]).await;
    browser.click("Resume rollout").await;
    have(&bench, ["2", "1", "2"]).await;
    reaches(&bench, "Complete", "").await;

    bench.edit("Platform", "acme", json!({ "suspend": true })).await;
    asks(&view, &browser, "undo", &["No cluster gets revision", "Platform/acme is suspended"]).await;
    browser.open(&view.page("/confirm?action=resume&on=cluster/acme.core2")).await;
    shows_but(&browser, "#question", &["Platform/acme is suspended too"], &["repairs any drift"]).await;
    bench.edit("Platform", "acme", json!({ "suspend": false })).await;
    asks(&view, &browser, "undo", &["goes to 2 clusters at once", "Getting it core1 edge1", core2]).await;
    browser.click("Undo").await;
    have(&bench, ["1"; 3]).await;
}

#[tokio::test]
async fn a_revision_that_failed_is_offered_with_a_warning_and_the_change_is_from_what_clusters_have() {
    let bench = Bench::start().await;
    let on = |clusters: &[&str], mut service: Value| {
        service["spec"]["clusterNames"] = json!(clusters);
        service
    };
    supply(&bench, on(&["core1", "edge1"], web("1", &json!({})))).await;
    let good = reaches(&bench, "Complete", "").await["revision"].take();
    // No controller makes its Deployment ready.
    let mut bad = on(&["core1", "core2", "edge1"], web("2", &json!({})));
    let mut deployment = crate::secrets::support::workload("Deployment", "web");
    deployment["metadata"]["namespace"] = "default".into();
    bad["spec"]["resources"].as_array_mut().unwrap().push(json!({ "manifest": deployment }));
    bench.provisioner.apply(bad).await;
    have(&bench, ["2"; 3]).await;
    bench.provisioner.apply(on(&["core1", "core2", "edge1"], web("3", &with_approval()))).await;
    reaches(&bench, "Waiting", "prod").await;

    let (view, browser) = open(&bench).await;
    asks(&view, &browser, "promote", &["goes to 2 clusters"]).await;
    shows_but(&browser, "#question", &["version: \"2\"", "version: \"3\""], &["version: \"1\""]).await;
    browser.click("Cancel").await;
    browser.shows("#history tbody tr:nth-child(2)", &["did not complete", "Return to it…"]).await;
    browser.click("Return to it…").await;
    browser.shows("#question", &["did not complete: it failed", "Getting it edge1", "already core1 core2"]).await;
    assert_eq!(texts(&browser, "button.danger").await, json!(["Undo"]));

    let spared = "never placed there core2";
    asks(&view, &browser, &format!("undo&to={}", good.as_str().unwrap()), &["Getting it core1 edge1", spared]).await;
    assert_eq!(texts(&browser, "button.danger").await, json!([]));
    browser.click("Undo").await;
    have(&bench, ["1", "2", "1"]).await;
    browser.click("Try it again…").await;
    browser.shows("#question", &["This revision was withdrawn", "stage by stage"]).await;
    assert_eq!(texts(&browser, "button.danger").await, json!(["Try it again"]));
}

#[tokio::test]
async fn a_question_names_what_follows_an_empty_stage_and_what_an_undo_gives_back() {
    let bench = Bench::start().await;
    let on_core = |version, rollout: Value| {
        let mut service = web(version, &rollout);
        service["spec"]["clusterNames"] = json!(["core1", "core2"]);
        service
    };
    supply(&bench, on_core("1", json!({}))).await;
    let good = reaches(&bench, "Complete", "").await["revision"].take();
    let stage = |name: &str, tier: &str| json!({ "name": name, "approval": true, "clusterSelector": { "matchLabels": { "tier": tier } } });
    let stages = json!([stage("canary", "egde"), stage("unplaced", "edge"), { "name": "prod" }]);
    bench.provisioner.apply(on_core("2", json!({ "stages": stages }))).await;
    reaches(&bench, "Waiting", "canary").await;
    let (view, browser) = open(&bench).await;
    asks(&view, &browser, "promote", &["later stages untested", "Then stage prod, with no further approval"]).await;
    browser.click("Promote").await;
    have(&bench, ["2", "2", ""]).await;

    rollout(&bench, 0, &format!("undo service/web --to {}", good.as_str().unwrap())).await;
    asks(&view, &browser, &format!("undo&to={}", good.as_str().unwrap()), &["get back any Secret and access"]).await;
}
