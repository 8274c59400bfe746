//! A receiver on loopback, which prints what it gets.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::step;
use crate::{Fleet, NAMESPACE, Page, Site, eventually};

pub struct Inbox {
    site: Site,
    printed: AtomicUsize,
}

impl Inbox {
    pub async fn open(fleet: &Fleet) -> Self {
        step("Adding the receiver ops to the Platform: a server on loopback that stands in for Slack");
        let site = Site::http().await;
        let url = site.put("/ops", Page::Content(b"ok".to_vec()));
        fleet.provisioner.put_secret(NAMESPACE, "ops-hook", &[("url", &url)]).await;
        let receiver = json!({ "name": "ops", "type": "Slack", "secretRef": { "name": "ops-hook" } });
        fleet.provisioner.patch("Platform", "", "acme", json!({ "spec": { "notifications": [receiver] } })).await;
        Self { site, printed: AtomicUsize::new(0) }
    }

    /// Waits for a message with these words, and prints it with those before.
    pub async fn show(&self, words: &str) {
        let has_it = async || self.site.visits().iter().any(|visit| visit.body.contains(words));
        eventually(&format!("ops is told {words:?}"), has_it).await;
        self.print_news();
    }

    pub fn print_news(&self) {
        let visits = self.site.visits();
        for visit in &visits[self.printed.swap(visits.len(), Ordering::Relaxed)..] {
            let message: Value = serde_json::from_str(&visit.body).unwrap_or_default();
            println!("\nops got this notification:");
            for line in message["text"].as_str().unwrap_or_default().lines() {
                println!("  | {line}");
            }
        }
    }
}
