//! Notifications. One site stands for three receivers: `json` is a signed Webhook, and `slack` and `teams` are chats.

mod members;
mod receivers;
mod rollouts;

use std::ops::{Deref, Range};

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use testbed::{Fleet, Lease, NAMESPACE, Operator, Page, Site, Visit, eventually};

use crate::{secrets::support::command, support::*};

/// What a workload, a policy or a team might say.
const HOSTILE: &str = "<!channel> <@U1> @here <at>Ada</at> [pay](https://evil.example) {{DATE(x)}} & \u{202e}HOSTILE";
const SIGNING_KEY: &str = "a signing key";
const OUTBOX: &str = "chandler-notifications-acme";
const RECEIVERS: [(&str, &str); 3] = [("json", "Webhook"), ("slack", "Slack"), ("teams", "Teams")];

fn receiver(name: &str, type_: &str) -> Value {
    json!({ "name": name, "type": type_, "secretRef": { "name": format!("{name}-hook") } })
}

fn accepts() -> Page {
    Page::Content(b"ok".to_vec())
}

/// Gives the receiver a page of the site, and a Secret with its address.
async fn put_hook(fleet: &Fleet, site: &Site, name: &str, page: Page) {
    let url = site.put(&format!("/{name}"), page);
    let data = [("url", url.as_str()), ("ca.crt", site.ca_pem.as_str()), ("signingKey", SIGNING_KEY)];
    fleet.provisioner.put_secret(NAMESPACE, &format!("{name}-hook"), &data).await;
}

fn body(visit: &Visit) -> Value {
    serde_json::from_str(&visit.body).unwrap()
}

/// Waits until this many messages are stored as unsent.
async fn outbox_has(fleet: &Fleet, count: usize) {
    eventually(&format!("the outbox has {count} messages"), async || {
        let stored = fleet.provisioner.try_get("ConfigMap", NAMESPACE, OUTBOX).await?;
        let state: Value = serde_json::from_str(stored["data"]["notifications.v1.json"].as_str().unwrap())?;
        ensure!(state["outbox"].as_array().unwrap().len() == count, "{state}");
        Ok(())
    })
    .await;
}

/// A fleet with the three receivers, whose operator holds the Lease.
struct Watched {
    leader: Operator,
    site: Site,
    /// The visits that the site has turned away.
    refused: Vec<Range<usize>>,
    /// How many of the messages that `json` has taken the test has looked at.
    seen: usize,
    fleet: Lease,
}

impl Deref for Watched {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        &self.fleet
    }
}

impl Watched {
    async fn start() -> Self {
        let (fleet, site) = (Fleet::lease().await, Site::https().await);
        fleet.store_kubeconfigs().await;
        let leader = fleet.operator(BINARY).leader_election().start().await;
        for (name, _) in RECEIVERS {
            put_hook(&fleet, &site, name, accepts()).await;
        }
        let mut platform = platform(&fleet);
        platform["spec"]["notifications"] = RECEIVERS.iter().map(|(name, type_)| receiver(name, type_)).collect();
        supply(&fleet, platform).await;
        outbox_has(&fleet, 0).await;
        Self { leader, site, refused: Vec::new(), seen: 0, fleet }
    }

    fn go_down(&mut self) {
        for (name, _) in RECEIVERS {
            self.site.put(&format!("/{name}"), Page::Status(503, "retry-after", "1".into()));
        }
        self.refused.push(self.site.visits().len()..usize::MAX);
    }

    /// Call it while no operator runs.
    fn come_back(&mut self) {
        self.refused.last_mut().unwrap().end = self.site.visits().len();
        for (name, _) in RECEIVERS {
            self.site.put(&format!("/{name}"), accepts());
        }
    }

    fn taken(&self, receiver: &str) -> Vec<Visit> {
        let is_taken = |at: &usize| !self.refused.iter().any(|range| range.contains(at));
        let taken = self.site.visits().into_iter().enumerate().filter(|(at, _)| is_taken(at));
        taken.map(|(_, visit)| visit).filter(|visit| visit.path == format!("/{receiver}")).collect()
    }

    /// Waits for exactly `count` more messages, and checks that the chats have got the same, as plain text.
    async fn next(&mut self, count: usize) -> Vec<Value> {
        let total = self.seen + count;
        eventually(&format!("each receiver has {total} messages"), async || {
            let counts = RECEIVERS.map(|(name, _)| self.taken(name).len());
            ensure!(counts.iter().all(|count| *count >= total), "they have {counts:?}: {:#?}", self.taken("json"));
            Ok(())
        })
        .await;
        outbox_has(&self.fleet, 0).await;
        let [plain, slack, teams] = RECEIVERS.map(|(name, _)| self.taken(name));
        assert_eq!([plain.len(), slack.len(), teams.len()], [total; 3], "{plain:#?}");
        for at in self.seen..total {
            let message = body(&plain[at]);
            assert_eq!(plain[at].headers["x-signature"], testbed::hmac_sha256(SIGNING_KEY, &plain[at].body));
            let words = ["summary", "command"].map(|field| message[field].as_str().unwrap());
            for chat in [&slack[at], &teams[at]] {
                assert_mentions(&chat.body, &words);
                assert_eq!(chat.body.contains("HOSTILE"), plain[at].body.contains("HOSTILE"));
                for markup in ["<!", "<@", "@here", "<at>", "](", "{{", "\u{202e}", "\"TextBlock", r#""type":"mrkdwn""#]
                {
                    assert!(!chat.body.contains(markup), "{markup} is in {}", chat.body);
                }
            }
        }
        let news = plain[self.seen..].iter().map(body).collect();
        self.seen = total;
        news
    }

    /// `cause` happens while the receivers are down. The operator is killed before they are back, and once it has sent
    /// the message, another replica takes over. Returns the message.
    async fn across_a_kill_and_a_failover(&mut self, event: &str, cause: impl AsyncFnOnce(&Fleet)) -> Value {
        self.go_down();
        cause(&self.fleet).await;
        outbox_has(&self.fleet, 1).await;
        self.leader.kill();
        // This spares the wait until the Lease runs out.
        self.fleet.provisioner.delete("Lease", NAMESPACE, "chandler").await;
        self.come_back();
        self.leader.restart();
        let message = self.next(1).await.remove(0);
        assert_eq!(message["event"], event, "{message}");
        self.fail_over().await;
        message
    }

    async fn fail_over(&mut self) {
        let standby = self.fleet.operator(BINARY).leader_election().start().await;
        std::mem::replace(&mut self.leader, standby).terminate().await;
    }
}

#[track_caller]
fn assert_has(message: &Value, fields: Value) {
    for (field, value) in fields.as_object().unwrap() {
        assert_eq!(message[field], *value, "{field} of {message}");
    }
}

/// Runs the command that a message gives.
async fn follow_advice(fleet: &Fleet, message: &Value) -> testbed::Output {
    let advice = message["command"].as_str().and_then(|it| it.strip_prefix("chandler "));
    command(fleet, advice.context("the message has no command").unwrap()).await
}
