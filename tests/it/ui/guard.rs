//! Who is answered, and with whose rights.

use testbed::{Page, Site};

use super::*;

const ASK: &str = "/confirm?action=suspend&on=platform/acme";

async fn is_suspended(fleet: &Fleet) -> bool {
    present(&fleet.provisioner, "Platform", "", "acme").await["spec"]["suspend"] == true
}

#[tokio::test]
async fn nothing_is_answered_without_the_token_or_for_another_host_and_no_other_origin_acts() {
    let bench = Bench::start().await;
    let (view, browser) = tokio::join!(view_as(&bench, Auth::AdminToken), Browser::start());
    for path in ["/", "/?token=guessed", "/guessed/", "/changes", "/panel/events?on=cluster/acme.core1"] {
        browser.open(&format!("{}{path}", view.origin)).await;
        browser.shows("body", &["This needs a token"]).await;
    }
    let rebound = view.origin.replace("http://127.0.0.1", "rebound.example");
    let answer = view.send("GET", &view.root(), &[("host", &rebound)], "").await;
    assert!(answer.status() == 403 && !answer.body().contains("acme"));

    browser.open(&view.url).await;
    browser.open(&view.page(ASK)).await;
    let form = browser.eval("return new URLSearchParams(new FormData(document.forms[0])).toString()").await;
    let form = form.as_str().unwrap();
    let send = async |method, path: &str, origin: Option<&str>| {
        let headers = [("content-type", "application/x-www-form-urlencoded")];
        let headers: Vec<_> = headers.into_iter().chain(origin.map(|it| ("origin", it))).collect();
        view.send(method, &(view.root() + path), &headers, form).await.status()
    };
    assert_eq!(send("GET", &format!("/act?{form}"), Some(&view.origin)).await, 405);
    for origin in [None, Some("null"), Some("https://evil.example")] {
        assert_eq!(send("POST", "/act", origin).await, 403, "{origin:?}");
    }
    // Not even a page that knows the token can act from another port.
    let html = browser.eval("return document.forms[0].outerHTML").await;
    let site = Site::http().await;
    let page = format!(
        "<!DOCTYPE html>{}",
        html.as_str().unwrap().replace("action=\"/", &format!("action=\"{}/", view.origin))
    );
    browser.open(&site.put("/trap", Page::Content(page.into()))).await;
    browser.click("Suspend").await;
    browser.shows("body", &["does not come from the view's own pages"]).await;
    assert!(!is_suspended(&bench).await);
    let first = view.send("GET", &view.url[view.origin.len()..], &[], "").await;
    assert!(first.status() == 200 && !first.headers().contains_key("set-cookie"), "a cookie goes to every port");
    assert_eq!(first.headers()["referrer-policy"], "same-origin");
    assert_eq!(send("POST", "/act", Some(&view.origin)).await, 303);
    assert!(is_suspended(&bench).await);

    let refused = bench.provisioner.run(BINARY, &["ui", "--no-open", "--listen", "0.0.0.0:0"]).await;
    assert_mentions(&refused.stderr, &["loopback only", "ssh -L"]);
}

#[tokio::test]
async fn a_user_sees_and_does_only_what_their_own_rights_allow() {
    let bench = Bench::supplied().await;
    let home = &bench.provisioner;
    let metadata = json!({ "name": "visitor", "namespace": "default" });
    home.apply(json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata })).await;
    let token = home.mint("default", "visitor").await;
    let (view, browser) = tokio::join!(view_as(&bench, Auth::Token(&token)), Browser::start());
    browser.open(&view.url).await;
    browser.shows("main", &["You may not see this fleet", "Ask for the right to get, list and watch"]).await;

    for line in [
        "create clusterrole visitor --verb=get,list,watch --resource=*.chandler.dev",
        "create clusterrolebinding visitor --clusterrole=visitor --serviceaccount=default:visitor",
    ] {
        home.kubectl(&line.split(' ').collect::<Vec<_>>()).await.success();
    }
    browser.shows("#grid-acme", &["core2 ✓ready ✓ready"]).await;
    browser.open(&view.page("/namespace/payments")).await;
    browser.shows("#secrets", &["This cannot be shown", "Ask for that right"]).await;
    browser.open(&view.page(ASK)).await;
    browser.click("Suspend").await;
    browser.shows("#outcome", &["Nothing was done", "Ask for the right to patch it"]).await;
    assert!(!is_suspended(&bench).await);
}
