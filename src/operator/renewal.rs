//! Reports when a member's credential expires, and renews one that `chandler join` made.
//!
//! The old token is never revoked and the new one is stored in one write, after it has been tried. So the
//! Secret holds a working credential wherever the process stops.

use std::time::Duration;

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use kube::{api::Patch, core::Request};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{post::Post, probe, sleep_until};
use crate::{
    api::{Name, Reason},
    connect::{Target, client, params},
    credential::{self, Kubeconfig, Renewal, secret_data},
    document,
    object::Problem,
    watch::{Document, doubling},
};

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(15);
/// A cluster whose clock is far behind issues tokens that are due at once.
const SHORTEST_GAP: Duration = Duration::from_secs(3);

pub struct Renewer<'a> {
    post: &'a Post,
    source: &'a Kubeconfig,
    not_before: Instant,
}

impl<'a> Renewer<'a> {
    pub fn new(post: &'a Post, source: &'a Kubeconfig) -> Self {
        Self { post, source, not_before: Instant::now() }
    }

    /// Looks after one version of the Secret, given with its content if it could be opened. It never returns: a
    /// renewal changes the Secret, and the caller then starts again.
    pub async fn tend(&mut self, stored: Option<(Value, (Target, Name))>) {
        let expiry = stored.as_ref().and_then(|(_, (target, _))| credential::expiry(target));
        let due = stored.as_ref().and_then(|(secret, (target, _))| credential::renewal_due(secret, target));
        self.post.report(|report| {
            (report.credential_expiry, report.renewal_due, report.renewal_failure) = (expiry, due, None)
        });
        if let Some((secret, (target, key))) = &stored
            && let Some(renewal) = Renewal::of(secret, target)
        {
            while Timestamp::now() < renewal.due {
                sleep_until(Some(renewal.due)).await;
            }
            tokio::time::sleep_until(self.not_before).await;
            self.not_before = Instant::now() + SHORTEST_GAP;
            Box::pin(self.keep_trying(secret, key, target, renewal.ttl)).await;
        }
        std::future::pending().await
    }

    async fn keep_trying(&self, secret: &Value, key: &str, target: &Target, ttl: Duration) {
        let Self { post, source, .. } = *self;
        let mut failures = 0;
        while let Err(error) = self.renew(secret, key, target, ttl).await {
            let secret = source.secret();
            let message =
                format!("{secret} cannot be renewed: {error:#}: it is retried, and `chandler join` repairs it");
            post.metrics.errors.inc();
            post.report(|report| report.renewal_failure = Some(Problem::new(Reason::RenewalFailed, message)));
            tokio::time::sleep(doubling(FIRST_RETRY, failures, LONGEST_RETRY)).await;
            failures = failures.saturating_add(1);
        }
        tracing::info!(platform = %post.platform, cluster = %post.target.name(), "renewed the cluster's credential");
    }

    async fn renew(&self, secret: &Value, key: &str, target: &Target, ttl: Duration) -> anyhow::Result<()> {
        let Self { post, source, .. } = *self;
        let settings = &post.shared.settings;
        let connect = |target: &Target| client::build(&target.config(), settings.fence.clone()).map(|it| it.client);
        let old = connect(target)?;
        let identity = probe::identity(&old).await?;
        let token = credential::mint_member_token_in(&old, credential::home_of(target), ttl).await?;

        let mut kubeconfig = document::parse(&String::from_utf8_lossy(&secret_data(secret, key)))?;
        let slot = kubeconfig.pointer_mut("/users/0/user/token").context("it is not as `chandler join` wrote it")?;
        *slot = token.expose_secret().into();
        let data = json!({ key: BASE64_STANDARD.encode(kubeconfig.to_string()) });
        let renewed = source.open(&json!({ "data": data }), settings.options.policy);
        let (renewed, _) = renewed.map_err(|problem| anyhow::anyhow!(problem.message))?;
        ensure!(renewed != *target, "it is not as `chandler join` wrote it");
        let reached = probe::identity(&connect(&renewed)?).await.context("the new token does not work")?;
        ensure!(reached == identity, "the new token reaches another cluster");

        let patch = json!({ "metadata": { "resourceVersion": secret["metadata"]["resourceVersion"] }, "data": data });
        let params = params::patch();
        let secrets = Request::new(format!("/api/v1/namespaces/{}/secrets", source.namespace));
        Document::fetch(
            &post.shared.provisioner.client,
            secrets.patch_metadata(&source.name, &params, &Patch::Merge(patch)),
        )
        .await?;
        Ok(())
    }
}
