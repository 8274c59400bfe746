//! The pages on a phone.

use super::*;

/// What is shown and reaches past the window, or is cut off by what holds it.
const OFF_SCREEN: &str = "
    const shown = [...document.querySelectorAll('body *')].filter((it) => it.checkVisibility());
    const isOff = (it) => it.getBoundingClientRect().right > innerWidth;
    const isCut = (it) => it.matches('.scroll, .badge, pre') && it.scrollWidth > it.clientWidth + 1;
    return shown.filter((it) => isOff(it) || isCut(it)).map((it) => it.outerHTML.slice(0, 100))";

#[tokio::test]
async fn at_390_pixels_no_state_and_no_action_is_off_screen() {
    let bench = Bench::supplied().await;
    wait_at_prod(&bench).await;
    let long = "a-namespace-with-a-name-that-is-as-long-as-kubernetes-allows-it";
    bench.provisioner.apply(object("ManagedNamespace", long, json!({ "secrets": [{ "name": "lost" }] }))).await;
    let (view, browser) = open(&bench).await;
    browser.emulate("light", 390, 844).await;
    let fits = async |path: &str, phrases: &[&str]| {
        browser.open(&view.page(path)).await;
        shows_but(&browser, "main", phrases, &["Loading…"]).await;
        assert_eq!(browser.eval(OFF_SCREEN).await, json!([]), "{path}");
    };
    fits("/", &["◔pending", "!unsynced", "Waiting at prod"]).await;
    fits("/approvals", &["Promote…"]).await;
    fits("/cluster/acme.core1", &["web OptionalService ◔pending"]).await;
    fits(&format!("/namespace/{long}"), &["Who can read it"]).await;
    fits("/service/web", &["Return to it…", "✓healthy"]).await;
    fits("/confirm?action=promote&on=service/web", &["version: \"2\""]).await;

    // With more columns the grid is dense, and a row lists only what is not ready.
    let more: Vec<_> = (0..8).map(|at| object("ManagedNamespace", &format!("team-{at}"), json!({}))).collect();
    bench.provisioner.apply(json!(more)).await;
    fits("/", &["core1 primary ✓10 ready ! ◔"]).await;
    let labels = "return [...document.querySelectorAll('.grid tbody tr:first-child td')]
        .filter((it) => it.checkVisibility()).map((it) => getComputedStyle(it, '::before').content)";
    assert_eq!(browser.eval(labels).await, json!([format!("\"ns {long}\""), "\"svc web\""]));
}
