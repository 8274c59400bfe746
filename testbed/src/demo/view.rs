//! The web view of the demo's fleet, and pictures of it.

use std::{fs, path::Path};

use anyhow::Result;

use super::{Demo, rollout, step};
use crate::{Auth, Browser, Route, WebView};

const PAGES: [(&str, &str); 8] = [
    ("fleet", "/"),
    ("cluster", "/cluster/acme.edge1"),
    ("namespace", "/namespace/shop"),
    ("request", "/namespace/blog-preview"),
    ("broken-path", "/namespace/payments"),
    ("service", "/service/web"),
    ("class", "/class/sandbox"),
    ("approvals", "/approvals"),
];

impl Demo {
    /// Leaves a change waiting for approval, so that each page has something to show.
    pub async fn start_view(&self) -> WebView {
        step("Correcting the tag, which then waits for approval, and running `chandler ui`");
        rollout::correct(&self.fleet).await;
        WebView::start(&self.binary, &self.fleet.provisioner.kubeconfig(Route::Direct, Auth::AdminToken)).await
    }

    /// Writes each page in light, in dark, and in a narrow window.
    pub async fn take_screenshots(&self, folder: &Path) -> Result<()> {
        let (view, browser) = (self.start_view().await, Browser::start().await);
        fs::create_dir_all(folder)?;
        browser.open(&view.url).await;
        for (name, path) in PAGES.into_iter().chain([("confirm", "/confirm?action=promote&on=service/web")]) {
            browser.open(&view.page(path)).await;
            let is_loaded = async || browser.eval("return !document.body.innerText.includes('Loading…')").await == true;
            crate::eventually("the panels are filled", is_loaded).await;
            for (look, scheme, width) in [("light", "light", 1200), ("dark", "dark", 1200), ("narrow", "light", 400)] {
                fs::write(folder.join(format!("{name}-{look}.png")), browser.screenshot(scheme, width).await)?;
            }
        }
        Ok(())
    }
}
