//! Reports when a member's credential expires, and renews one that `chandler join` made.
//!
//! The old token is never revoked and the new one is stored in one write, after it has been tried. So the
//! Secret holds a working credential wherever the process stops.

use std::time::Duration;

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use kube::{
    api::{Patch, PatchParams},
    core::Request,
};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{credentials::SecretWatch, probe, sleep_until, workers::Post};
use crate::{
    api::{Reason, keys},
    connect::{Target, client},
    credential::{self, Renewal},
    document,
    object::Problem,
    plan::{Kubeconfig, secret_data},
    watch::Document,
};

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(15);

pub async fn run(post: &Post, source: &Kubeconfig) {
    let mut watch = SecretWatch::new(&post.shared, source);
    loop {
        let secret = watch.read(|_| {}).await.unwrap_or_default();
        let opened = source.open(&secret, post.shared.settings.options.policy).ok();
        let expiry = opened.as_ref().and_then(|(target, _)| credential::expiry(target));
        post.report(|report| (report.credential_expiry, report.renewal_failure) = (expiry, None));
        let renew = async {
            if let Some((target, key)) = &opened
                && let Some(renewal) = Renewal::of(&secret, target)
            {
                keep_trying(post, &Attempt { post, source, secret: &secret, key, target }, &renewal).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            () = watch.changed() => {}
            () = renew => {}
        }
    }
}

async fn keep_trying(post: &Post, attempt: &Attempt<'_>, renewal: &Renewal) {
    while Timestamp::now() < renewal.due {
        sleep_until(Some(renewal.due)).await;
    }
    let mut pause = FIRST_RETRY;
    while let Err(error) = attempt.renew(renewal.ttl).await {
        let secret = attempt.source.secret();
        let message = format!("{secret} cannot be renewed: {error:#}: it is retried, and `chandler join` repairs it");
        post.metrics.errors.inc();
        post.report(|report| report.renewal_failure = Some(Problem::new(Reason::RenewalFailed, message)));
        tokio::time::sleep(pause).await;
        pause = LONGEST_RETRY.min(pause * 2);
    }
    tracing::info!(platform = %post.platform, cluster = %post.target.name(), "renewed the cluster's credential");
}

struct Attempt<'a> {
    post: &'a Post,
    source: &'a Kubeconfig,
    secret: &'a Value,
    key: &'a str,
    target: &'a Target,
}

impl Attempt<'_> {
    async fn renew(&self, ttl: Duration) -> anyhow::Result<()> {
        let Self { post, source, secret, key, target } = *self;
        let settings = &post.shared.settings;
        let connect = |target: &Target| client::build(&target.config(), settings.fence.clone()).map(|it| it.client);
        let old = connect(target)?;
        let identity = probe::identity(&old).await?;
        let token = credential::mint_member_token(&old, ttl).await?;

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
        let params = PatchParams { field_manager: Some(keys::MANAGER.to_owned()), ..PatchParams::default() };
        let secrets = Request::new(format!("/api/v1/namespaces/{}/secrets", source.namespace));
        Document::fetch(
            &post.shared.provisioner.client,
            secrets.patch_metadata(&source.name, &params, &Patch::Merge(patch)),
        )
        .await?;
        Ok(())
    }
}
