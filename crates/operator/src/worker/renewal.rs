//! Reports when a member's credential expires, and renews one that `chandler join` made.
//!
//! The old token is never revoked and the new one is stored in one write, after it has been tried. So the
//! Secret holds a working credential wherever the process stops.

use std::time::Duration;

use chandler_api::Reason;
use chandler_client::{
    Backoff, ClusterAccessor,
    credential::{self, Renewal, RenewalError, TokenProvider},
    params, request,
};
use chandler_core::{object::Problem, plan::KubeconfigLocation};
use jiff::Timestamp;
use kube::{api::Patch, core::Request};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::context::WorkerContext;
use crate::process::sleep_until;

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(15);
/// A cluster whose clock is far behind issues tokens that are due at once.
const SHORTEST_GAP: Duration = Duration::from_secs(3);

pub struct Renewer<'a> {
    context: &'a WorkerContext,
    source: &'a KubeconfigLocation,
    not_before: Instant,
}

impl<'a> Renewer<'a> {
    pub fn new(context: &'a WorkerContext, source: &'a KubeconfigLocation) -> Self {
        Self { context, source, not_before: Instant::now() }
    }

    /// Looks after one version of the Secret, if it could be read. It never returns: a renewal changes the Secret, and the
    /// caller then starts again.
    pub async fn maintain(&mut self, accessor: Option<&ClusterAccessor>, version: &Value) {
        let expiry = accessor.and_then(|it| credential::expiry(it.rest_config()));
        let due = accessor.and_then(|it| it.token_provider().due(it.rest_config()));
        self.context.report(|report| {
            (report.credential_expiry, report.renewal_due, report.renewal_failure) = (expiry, due, None)
        });
        match accessor.map(|it| (it, it.token_provider())) {
            None | Some((_, TokenProvider::Static)) => {}
            Some((accessor, TokenProvider::Renewed(renewal))) => {
                while Timestamp::now() < renewal.due {
                    sleep_until(Some(renewal.due)).await;
                }
                tokio::time::sleep_until(self.not_before).await;
                self.not_before = Instant::now() + SHORTEST_GAP;
                Box::pin(self.keep_trying(accessor, renewal, version)).await;
            }
        }
        std::future::pending().await
    }

    async fn keep_trying(&self, accessor: &ClusterAccessor, renewal: &Renewal, version: &Value) {
        let Self { context, source, .. } = *self;
        let mut backoff = Backoff::between(FIRST_RETRY, LONGEST_RETRY);
        while let Err(error) = self.renew(accessor, renewal, version).await {
            let secret = source.secret();
            let message = format!("{secret} cannot be renewed: {error}: it is retried, and `chandler join` repairs it");
            context.metrics.errors.inc();
            context.report(|report| report.renewal_failure = Some(Problem::new(Reason::RenewalFailed, message)));
            tokio::time::sleep(backoff.pause()).await;
        }
        tracing::info!(platform = %context.platform, cluster = %context.target.name(), "renewed the cluster's credential");
    }

    async fn renew(&self, accessor: &ClusterAccessor, renewal: &Renewal, version: &Value) -> Result<(), RenewalError> {
        let Self { context, source, .. } = *self;
        let data = renewal.renew(accessor, &context.shared.settings.fence).await?;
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
