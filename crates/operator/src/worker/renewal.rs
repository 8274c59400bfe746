//! Reports when a member's credential expires, and renews one that `chandler join` made.
//!
//! The old token is never revoked and the new one is stored in one write, after it has been tried. So the
//! Secret holds a working credential wherever the process stops.

use std::time::Duration;

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Name, Reason};
use chandler_client::{
    Backoff, RestConfig, connection,
    credential::{self, Renewal, read_kubeconfig},
    params, probe, request,
};
use chandler_core::{
    document,
    json::{Meta, ObjectExt},
    object::{Problem, secret_data},
    plan::Kubeconfig,
};
use jiff::Timestamp;
use kube::{api::Patch, core::Request};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::context::WorkerContext;
use crate::process::sleep_until;

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(15);
/// A cluster whose clock is far behind issues tokens that are due at once.
const SHORTEST_GAP: Duration = Duration::from_secs(3);

/// All that a renewal needs of the Secret.
struct StoredCredential {
    kubeconfig: Vec<u8>,
    key: Name,
    version: Value,
    rest_config: RestConfig,
}

pub struct Renewer<'a> {
    context: &'a WorkerContext,
    source: &'a Kubeconfig,
    not_before: Instant,
}

impl<'a> Renewer<'a> {
    pub fn new(context: &'a WorkerContext, source: &'a Kubeconfig) -> Self {
        Self { context, source, not_before: Instant::now() }
    }

    /// Looks after one version of the Secret, given with its content if it could be opened. It never returns: a
    /// renewal changes the Secret, and the caller then starts again.
    pub async fn maintain_copy(&mut self, stored: Option<(Value, (RestConfig, Name))>) {
        let expiry = stored.as_ref().and_then(|(_, (rest_config, _))| credential::expiry(rest_config));
        let due = stored.as_ref().and_then(|(secret, (rest_config, _))| credential::renewal_due(secret, rest_config));
        self.context.report(|report| {
            (report.credential_expiry, report.renewal_due, report.renewal_failure) = (expiry, due, None)
        });
        let renewable = stored.and_then(|(secret, (rest_config, key))| {
            let renewal = Renewal::of(&secret, &rest_config)?;
            let (kubeconfig, version) = (secret_data(&secret, &key), secret.meta(Meta::ResourceVersion).clone());
            Some((renewal, Box::new(StoredCredential { kubeconfig, key, version, rest_config })))
        });
        if let Some((renewal, stored)) = renewable {
            while Timestamp::now() < renewal.due {
                sleep_until(Some(renewal.due)).await;
            }
            tokio::time::sleep_until(self.not_before).await;
            self.not_before = Instant::now() + SHORTEST_GAP;
            Box::pin(self.keep_trying(&stored, renewal.ttl)).await;
        }
        std::future::pending().await
    }

    async fn keep_trying(&self, stored: &StoredCredential, ttl: Duration) {
        let Self { context, source, .. } = *self;
        let mut backoff = Backoff::between(FIRST_RETRY, LONGEST_RETRY);
        while let Err(error) = self.renew(stored, ttl).await {
            let secret = source.secret();
            let message =
                format!("{secret} cannot be renewed: {error:#}: it is retried, and `chandler join` repairs it");
            context.metrics.errors.inc();
            context.report(|report| report.renewal_failure = Some(Problem::new(Reason::RenewalFailed, message)));
            tokio::time::sleep(backoff.pause()).await;
        }
        tracing::info!(platform = %context.platform, cluster = %context.target.name(), "renewed the cluster's credential");
    }

    async fn renew(&self, stored: &StoredCredential, ttl: Duration) -> anyhow::Result<()> {
        let Self { context, source, .. } = *self;
        let (settings, StoredCredential { kubeconfig, key, version, rest_config }) = (&context.shared.settings, stored);
        let connect = |rest_config: &RestConfig| {
            connection::build(&rest_config.config(), settings.fence.clone()).map(|it| it.client)
        };
        let old = connect(rest_config)?;
        let identity = probe::identity(&old).await?;
        let token = credential::mint_member_token(&old, credential::system_namespace_of(rest_config), ttl).await?;

        let mut kubeconfig = document::parse(&String::from_utf8_lossy(kubeconfig))?;
        let stored = kubeconfig.pointer_mut("/users/0/user/token").context("it is not as `chandler join` wrote it")?;
        *stored = token.expose_secret().into();
        let data = json!({ key.as_str(): BASE64_STANDARD.encode(kubeconfig.to_string()) });
        let renewed = read_kubeconfig(source, &json!({ "data": data }), settings.options.policy);
        let (renewed, _) = renewed.map_err(|problem| anyhow::anyhow!(problem.message))?;
        ensure!(renewed != *rest_config, "it is not as `chandler join` wrote it");
        let reached = probe::identity(&connect(&renewed)?).await.context("the new token does not work")?;
        ensure!(reached == identity, "the new token reaches another cluster");

        let patch = json!({ "metadata": { "resourceVersion": version }, "data": data });
        let params = params::patch();
        let secrets = Request::new(format!("/api/v1/namespaces/{}/secrets", source.namespace));
        request::fetch(
            &context.shared.provisioner.client,
            secrets.patch_metadata(&source.name, &params, &Patch::Merge(patch)),
        )
        .await?;
        Ok(())
    }
}
