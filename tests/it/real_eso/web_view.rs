//! The web view's paths follow what ESO does, also while no status changes.

use super::*;
use crate::ui::{open, shows_but};

#[tokio::test]
async fn each_path_follows_its_source_and_its_copy_without_a_reload() {
    let mut bench = WithEso::start().await;
    shop(&bench, json!({ "secrets": [{ "name": "absent" }, { "name": "db" }] })).await;
    unsynced(&bench, "SourceMissing").await;
    let (view, browser) = open(&bench).await;
    browser.open(&view.page("/namespace/shop")).await;
    browser.eval("window.unreloaded = true").await;
    let (absent, db) = ("#secrets article:nth-of-type(1)", "#secrets article:nth-of-type(2)");
    browser.shows(db, &["shop/db", "✕Source broken"]).await;

    // The status names only the first missing source, so it says the same throughout.
    set_password(&bench, "db", "one").await;
    let whole = ["✓Source holds", "✓SecretStore holds ✓ExternalSecret holds ✓Copy holds", "Current"];
    shows_but(&browser, db, &whole, &["broken"]).await;
    has_password(bench.core1(), "db", "one").await;

    bench.eso.pause();
    set_password(&bench, "db", "two").await;
    browser.shows(db, &["broken", "Stale"]).await;
    bench.eso.resume();
    shows_but(&browser, db, &whole, &["broken"]).await;

    bench.provisioner.delete("Secret", "shop", "db").await;
    browser.shows(db, &["✕Source broken"]).await;
    browser.shows(absent, &["shop/absent", "✕Source broken"]).await;
    assert_eq!(browser.eval("return window.unreloaded").await, true);
}
