//! Sign-ins that are forged, expired or replayed, and the end of a session.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use futures::StreamExt;
use testbed::{FleetOptions, SharedViewPlan};

use super::*;

const FLEET: &str = "There is no Platform yet";

/// With another value for one parameter.
fn with(url: &str, name: &str, value: &str) -> String {
    let given = url.split(['?', '&']).find(|it| it.starts_with(&format!("{name}=")));
    url.replace(given.unwrap_or_else(|| panic!("{url} has no {name}")), &format!("{name}={value}"))
}

async fn is_refused(browser: &Browser, cause: &str) {
    browser.shows("main", &["You are not signed in", cause]).await;
}

#[tokio::test]
async fn a_sign_in_that_is_forged_expired_or_replayed_is_refused_and_a_session_ends() {
    let fleet = Fleet::lease().await;
    let (view, browser) = share(&fleet).await;
    let (stranger, again) = (Guest::of(&view.provider), format!("{}/sign-in", view.url));
    for path in ["/", "/teams", "/changes", "/panel/events?on=cluster/a"] {
        assert!(stranger.next(path).await.starts_with(&view.provider.issuer), "{path}");
        assert_eq!(stranger.send("GET", path, &[("sec-fetch-mode", "cors")], "").await.status(), 401, "{path}");
    }
    assert_eq!(stranger.send("POST", "/act", &[("origin", &view.url)], "").await.status(), 401);

    // Forged: a made-up answer, and a real one for someone else's browser.
    browser.open(&format!("{}/signed-in?code=a&state=b", view.url)).await;
    is_refused(&browser, "did not begin in this browser").await;
    let strangers = stranger.log_in(&stranger.next("/").await, ADMIN).await;
    browser.open(&strangers).await;
    is_refused(&browser, "did not begin in this browser").await;

    // From here on the stranger begins sign-ins in the browser's name, so that their way can be tampered with.
    browser.open(&again).await;
    let own = browser.cookie("chandler-browser").await["value"].as_str().unwrap().to_owned();
    stranger.cookies.lock().insert("chandler-browser".to_owned(), own);
    let begin = async || stranger.next("/sign-in").await;
    let other_challenge = "c".repeat(43);
    for (name, value, cause) in
        [("nonce", "other", "of another sign-in"), ("code_challenge", &*other_challenge, "refused the code")]
    {
        browser.open(&stranger.log_in(&with(&begin().await, name, value), ADMIN).await).await;
        is_refused(&browser, cause).await;
    }
    browser.set_cookie(SESSION, "made-up").await;
    browser.open(&view.url).await;
    log_in(&browser, Login { seconds: -60, ..ADMIN }).await;
    is_refused(&browser, "the ID token has expired").await;

    // Replayed: the whole answer, and its code in a new sign-in.
    let answer = stranger.log_in(&begin().await, ADMIN).await;
    browser.open(&answer).await;
    browser.shows("body", &["oidc:ada@example.com", FLEET]).await;
    browser.open(&answer).await;
    is_refused(&browser, "has been used").await;
    let code = answer.split(['?', '&']).find_map(|it| it.strip_prefix("code=")).unwrap();
    browser.open(&with(&stranger.log_in(&begin().await, ADMIN).await, "code", code)).await;
    is_refused(&browser, "refused the code").await;

    // Signing out ends the session itself, and with it each copy of its cookie.
    browser.open(&view.url).await;
    let copy = browser.cookie(SESSION).await["value"].as_str().unwrap().to_owned();
    stranger.cookies.lock().insert(SESSION.to_owned(), copy);
    assert_eq!(stranger.get("/").await.status(), 200);
    let changes = stranger.changes().await;
    browser.click("Sign out").await;
    browser.shows("main", &["You have signed out", "Sign out of the provider too"]).await;
    changes.count().await;
    assert_eq!(stranger.get("/").await.status(), 303);

    // A session ends with its ID token, and the open page goes through the provider by itself.
    browser.click("Sign in").await;
    log_in(&browser, Login { seconds: 8, ..ADMIN }).await;
    browser.shows("main", &[FLEET]).await;
    let first = browser.cookie(SESSION).await["value"].take();
    let is_renewed = async || browser.cookie(SESSION).await["value"].as_str().is_some_and(|it| first != it);
    eventually("the page has signed in again", is_renewed).await;
    browser.shows("main", &[FLEET]).await;
    browser.open("about:blank").await;
    stranger.cookies.lock().insert(SESSION.to_owned(), first.as_str().unwrap().to_owned());
    assert_eq!(stranger.get("/").await.status(), 303);

    let oldest = view.guest(VIEWER).await;
    for _ in 0..10 {
        assert_eq!(oldest.get("/").await.status(), 200);
        view.guest(VIEWER).await;
    }
    assert_eq!(oldest.get("/").await.status(), 303, "a person has ten sessions at most");

    // The operator believes nothing but the provider's own token for this client.
    let provider = &view.provider;
    let real = provider.id_token(OidcProvider::CLIENT, VIEWER).await;
    let [header, claims, signature] = real.split('.').collect::<Vec<_>>()[..] else { panic!("{real}") };
    let raised = BASE64.encode(String::from_utf8(BASE64.decode(claims).unwrap()).unwrap().replace("viewers", "admins"));
    let other_provider = OidcProvider::start(&view.url).await;
    for (token, cause) in [
        (format!("{header}.{raised}.{signature}"), "not signed"),
        (format!("{}.{raised}.", BASE64.encode(r#"{"alg":"none"}"#)), "not signed"),
        (format!("{}.{raised}.{signature}", BASE64.encode(r#"{"alg":"HS256"}"#)), "not signed"),
        (other_provider.id_token(OidcProvider::CLIENT, ADMIN).await, "another issuer"),
        (provider.id_token(OidcProvider::OTHER_CLIENT, ADMIN).await, "another client"),
        (provider.id_token(OidcProvider::CLIENT, Login { seconds: -60, ..ADMIN }).await, "expired"),
        (fleet.provisioner.mint(NAMESPACE, "chandler-ui").await, "the ID token"),
        ("nothing".to_owned(), "cannot be read"),
    ] {
        let (status, said) = view.call("POST", "/act?action=suspend&on=platform/acme&shown=0", &token).await;
        assert!(status == 401 && said.contains(cause), "{cause}: {status} {said}");
    }
    assert_eq!(view.call("GET", "/panel/objects?on=service/a", &real).await.0, 200);
}

#[tokio::test]
async fn without_prefixes_no_claim_names_the_system_and_a_session_ends_with_its_lifetime() {
    let (fleet, plan) = tokio::join!(Fleet::lease(), SharedViewPlan::new());
    let mut values = plan.provider.chart_values();
    json_patch::merge(
        &mut values,
        &json!({ "sessionLifetime": "6s", "oidc": { "usernamePrefix": "", "groupsPrefix": "" } }),
    );
    bind(&fleet.provisioner, "chandler-viewer", "viewers", "").await;
    fleet.provisioner.create_namespace("shared").await;
    bind(&fleet.provisioner, "cluster-admin", "system:authenticated", "shared").await;
    let view = plan.start(&fleet.provisioner, BINARY, &values).await;

    let operator = Login::new("system:serviceaccount:chandler-system:chandler", "");
    let answer = Guest::of(&view.provider).sign_in(operator).await;
    assert!(answer.status() == 401 && answer.body().contains("may not begin with system:"), "{answer:?}");
    let master = Login::new("mal@example.com", "system:masters,system:authenticated");
    let guest = view.guest(master).await;
    for path in ["/", "/teams?team=shared"] {
        let answer = guest.get(path).await;
        assert!(answer.status() == 403 && answer.body().contains("in no group"), "{answer:?}");
    }
    for (login, status) in [(operator, 401), (master, 403), (VIEWER, 200)] {
        let token = view.provider.id_token(OidcProvider::CLIENT, login).await;
        assert_eq!(view.call("GET", "/panel/objects?on=service/a", &token).await.0, status, "{}", login.name);
    }

    let viewer = view.guest(VIEWER).await;
    assert_eq!(viewer.get("/").await.status(), 200);
    viewer.changes().await.count().await;
    assert_eq!(viewer.get("/").await.status(), 303);
}

#[tokio::test]
async fn a_client_whose_tokens_are_credentials_of_the_provisioner_is_refused() {
    let (plan, dir) = (SharedViewPlan::new().await, testbed::scratch_dir("oidc-ca"));
    let ca = dir.path().join("ca.crt");
    std::fs::write(&ca, &plan.provider.ca).unwrap();
    let api_server_flags = vec![
        format!("--oidc-issuer-url={}", plan.provider.issuer),
        format!("--oidc-client-id={}", OidcProvider::CLIENT),
        format!("--oidc-ca-file={}", ca.display()),
    ];
    let fleet = Fleet::start(FleetOptions { workloads: Vec::new(), api_server_flags }).await;
    let values = plan.provider.chart_values();
    let view = plan.start(&fleet.provisioner, BINARY, &values).await;
    let client = fleet.provisioner.client_with(&view.provider.id_token(OidcProvider::CLIENT, ADMIN).await);
    eventually("the provisioner takes the token", async || client.request("GET", "/api", None).await).await;
    let answer = Guest::of(&view.provider).sign_in(ADMIN).await;
    assert!(answer.status() == 401 && answer.body().contains("register a client for the view alone"), "{answer:?}");
}
