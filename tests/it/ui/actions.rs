//! Each action asks first, and is tied to what it showed.

use super::*;

const TAB: &str = "\u{e004}";
const ENTER: &str = "\u{e007}";

#[tokio::test]
async fn an_approval_releases_what_was_shown_and_nothing_once_that_has_changed() {
    let bench = Bench::start().await;
    bench.edit("Platform", "acme", json!({ "deletionBudget": 0 })).await;
    for name in ["one", "two"] {
        supply(
            &bench,
            object("ManagedNamespace", name, json!({ "clusterNames": ["core1"], "deletionPolicy": "Delete" })),
        )
        .await;
    }
    let (_view, browser) = open(&bench).await;
    bench.provisioner.delete("ManagedNamespace", "", "one").await;
    browser.click("Review").await;
    browser.shows("#held-acme", &["holds 1 step", "delete Namespace/one on core1"]).await;
    browser.click("Approve…").await;
    browser.shows("#question", &["cannot be undone", "delete Namespace/one on core1"]).await;

    bench.provisioner.delete("ManagedNamespace", "", "two").await;
    approval(&bench, 2).await;
    browser.click("Approve").await;
    browser.shows("#outcome", &["Nothing was done", "has changed since it was shown"]).await;
    let platform = present(&bench.provisioner, "Platform", "", "acme").await;
    assert!(platform["metadata"]["annotations"]["chandler.dev/approve"].is_null() && deletes(&bench).is_empty());

    browser.click("Review it again").await;
    browser.shows("#question", &["Namespace/one", "Namespace/two"]).await;
    // Past the link to the content, the name and the two pages.
    browser.press(&(TAB.repeat(5) + ENTER)).await;
    browser.shows("#done", &["Approved"]).await;
    for name in ["one", "two"] {
        absent(bench.core1(), "Namespace", "", name).await;
    }
}

#[tokio::test]
async fn a_rollout_is_promoted_paused_and_undone_and_a_service_and_a_cluster_are_suspended() {
    let bench = Bench::start().await;
    wait_at_prod(&bench).await;
    let (view, browser) = open(&bench).await;
    browser.open(&view.page("/service/web")).await;
    browser.click("Promote…").await;
    browser.shows("main", &["Promote OptionalService/web to stage prod?", "core1 core2", "version: \"2\""]).await;
    bench.provisioner.apply(web("3", &with_approval())).await;
    browser.click("Promote").await;
    browser.shows("#outcome", &["Nothing was done"]).await;
    have(&bench, ["1", "1", "3"]).await;

    browser.click("Go to service/web").await;
    browser.shows("#difference", &["version: \"3\""]).await;
    browser.shows("#rollout", &["prod ◔Waiting"]).await;
    act(&browser, "Promote", &["2 clusters"]).await;
    have(&bench, ["3"; 3]).await;
    browser.shows("#rollout", &["✓Complete"]).await;
    act(&browser, "Pause rollout", &["No further cluster is updated"]).await;
    browser.shows("#heading", &["Resume rollout"]).await;
    bench.provisioner.apply(web("4", &with_approval())).await;
    browser.shows("#rollout", &["Paused", "0 of 1 updated"]).await;
    have(&bench, ["3"; 3]).await;
    act(&browser, "Resume rollout", &["stage by stage"]).await;
    have(&bench, ["3", "3", "4"]).await;
    act(&browser, "Undo", &["at once, with no stages"]).await;
    have(&bench, ["3"; 3]).await;

    let suspended = async |kind, name, pointer| {
        present(&bench.provisioner, kind, "", name).await.pointer(pointer).is_some_and(|it| *it == true)
    };
    for (page, kind, name, pointer) in [
        ("/service/web", "OptionalService", "web", "/spec/suspend"),
        ("/cluster/acme.core2", "Platform", "acme", "/spec/clusters/1/suspend"),
        ("/", "Platform", "acme", "/spec/suspend"),
    ] {
        browser.open(&view.page(page)).await;
        act(&browser, "Suspend", &["Tokens are still renewed"]).await;
        assert!(suspended(kind, name, pointer).await, "{page}");
        act(&browser, "Resume", &["repairs any drift"]).await;
        assert!(!suspended(kind, name, pointer).await, "{page}");
        browser.shows(".heading", &["Suspend…"]).await;
    }
}

#[tokio::test]
async fn a_second_click_and_back_do_nothing_more_and_say_what_was_done() {
    let mut bench = Bench::start().await;
    for version in ["1", "2", "3"] {
        supply(&bench, web(version, &json!({}))).await;
    }
    let (view, browser) = open(&bench).await;
    let patches = |fleet: &Fleet| {
        let writes = fleet.traffic.writes().into_iter();
        writes.filter(|it| it.parameter("fieldManager") == Some("chandler-cli") && it.status != Some(409)).count()
    };
    browser.open(&view.page("/service/web")).await;
    browser.click("Undo…").await;
    browser.shows("#question", &["Return OptionalService/web to"]).await;
    let form = browser.eval("return new URLSearchParams(new FormData(document.forms[0])).toString()").await;
    // The second click cancels the request of the first.
    browser
        .eval("const yes = document.querySelector('form button'); yes.click(); setTimeout(() => yes.click(), 20)")
        .await;
    let result = browser.shows("#done", &["Undone. Revision", "goes to 3 clusters"]).await;
    have(&bench, ["2"; 3]).await;
    let headers = [("content-type", "application/x-www-form-urlencoded"), ("origin", &view.origin)];
    assert_eq!(view.send("POST", &(view.root() + "/act"), &headers, form.as_str().unwrap()).await.status(), 303);

    // A fresh question would now offer version 1.
    browser.back().await;
    browser.shows("#outcome", &["This was done", &result]).await;
    assert_eq!((texts(&browser, "form").await, patches(&bench)), (json!([]), 1));

    // Someone else is quicker.
    browser.open(&view.page("/confirm?action=suspend&on=service/web")).await;
    bench.edit("OptionalService", "web", json!({ "suspend": true })).await;
    browser.click("Suspend").await;
    browser.shows("#outcome", &["It is so already", "OptionalService/web is suspended"]).await;
    assert_eq!(patches(&bench), 1);

    bench.operator.kill();
    browser.click("Go to service/web").await;
    assert_mentions(&act(&browser, "Pause rollout", &[]).await, &["The operator has still to act on it"]);
}
