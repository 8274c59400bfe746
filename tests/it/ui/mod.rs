//! `chandler ui`, in a real Chromium.

mod actions;
mod finding;
mod guard;
mod narrow;
mod pages;
mod questions;
mod rotations;
mod secrets;
pub mod shared;
mod states;

use serde_json::{Value, json};
use testbed::{Auth, Browser, Fleet, NAMESPACE, Route, WebView, eventually};

use crate::{
    rollouts::{have, reaches, rollout, wait_at_prod, web, with_approval},
    support::*,
};

async fn view_as(fleet: &Fleet, auth: Auth<'_>) -> WebView {
    WebView::start(BINARY, &fleet.provisioner.kubeconfig(Route::Proxied, auth)).await
}

/// An admin's view, and a browser that shows its first page.
pub async fn open(fleet: &Fleet) -> (WebView, Browser) {
    let (view, browser) = tokio::join!(view_as(fleet, Auth::AdminToken), Browser::start());
    browser.open(&view.url).await;
    (view, browser)
}

/// Follows a button, reads the question, says yes, and returns the result that is shown.
async fn act(browser: &Browser, action: &str, asked: &[&str]) -> String {
    browser.click(&format!("{action}…")).await;
    browser.shows("#question", asked).await;
    browser.click(action).await;
    browser.shows("#done", &[]).await
}

/// Waits until the element has the `wanted` phrases and none of the `unwanted`.
pub async fn shows_but(browser: &Browser, selector: &str, wanted: &[&str], unwanted: &[&str]) {
    eventually(&format!("{selector} shows {wanted:?} and not {unwanted:?}"), async || {
        let text = browser.shows(selector, &[]).await;
        let has = |phrase: &&str| text.contains(phrase);
        if wanted.iter().all(has) && !unwanted.iter().any(has) { Ok(()) } else { Err(text) }
    })
    .await;
}

/// The text of each of these elements.
async fn texts(browser: &Browser, selector: &str) -> Value {
    browser.eval(&format!("return [...document.querySelectorAll({selector:?})].map((it) => it.innerText)")).await
}
