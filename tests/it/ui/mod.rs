//! `chandler ui`, in a real Chromium.

mod actions;
mod guard;
mod pages;

use serde_json::json;
use testbed::{Auth, Browser, Fleet, NAMESPACE, Route, WebView, eventually};

use crate::{
    rollouts::{have, wait_at_prod, web, with_approval},
    support::*,
};

async fn view_as(fleet: &Fleet, auth: Auth<'_>) -> WebView {
    WebView::start(BINARY, &fleet.provisioner.kubeconfig(Route::Proxied, auth)).await
}

/// An admin's view, and a browser that shows its first page.
async fn open(fleet: &Fleet) -> (WebView, Browser) {
    let (view, browser) = tokio::join!(view_as(fleet, Auth::AdminToken), Browser::start());
    browser.open(&view.url).await;
    (view, browser)
}
