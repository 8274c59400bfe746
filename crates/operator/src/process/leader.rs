//! Leader election on a Lease.
//!
//! The holder's right to write is a deadline, which each renewal moves on and which every client checks on
//! every write. So a leader that is cut off, or was paused, has stopped writing before another takes over.
//! Expiry is measured on this process's own clock from when it last saw the Lease change, never by
//! comparing clocks.

use std::time::{Duration, Instant};

use chandler_api::keys;
use chandler_client::{Fence, classify, params, probe};
use chandler_core::object::{Cause, Digest, Failure};
use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::{Api, Client, core::ObjectMeta};
use tokio::time::sleep;

use crate::Options;

const LEASE_DURATION: Duration = Duration::from_secs(15);
const WRITE_DEADLINE: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_secs(1);
const REQUEST_PATIENCE: Duration = Duration::from_secs(3);

pub struct Elector {
    api: Api<Lease>,
    name: String,
    identity: String,
    fence: Fence,
    /// The Lease, and when it was first seen like that.
    seen: Option<(Lease, Instant)>,
    /// When the term of another holder runs out. Deleting the Lease does not end it, since the holder may not know.
    taken_until: Option<Instant>,
}

impl Elector {
    pub fn new(client: Client, options: &Options, fence: Fence) -> Self {
        let name = match &options.platform_selector {
            Some(selector) => format!("chandler-{}", Digest::of([selector])),
            None => "chandler".to_owned(),
        };
        let host = std::env::var("POD_NAME").unwrap_or_else(|_| "chandler".to_owned());
        let identity = format!("{host}_{:08x}", fastrand::u32(..));
        Self { api: Api::namespaced(client, &options.namespace), name, identity, fence, seen: None, taken_until: None }
    }

    /// Returns once this process leads.
    pub async fn acquire(&mut self) {
        let mut last_failure = None;
        loop {
            match self.attempt(false).await {
                Ok(true) => {
                    tracing::info!(lease = %self.name, identity = %self.identity, "leading");
                    return;
                }
                Ok(false) => last_failure = None,
                Err(failure) => {
                    if failure.cause != Cause::Conflict && last_failure.as_ref() != Some(&failure) {
                        tracing::warn!(lease = %self.name, error = %failure, "cannot take the Lease");
                    }
                    last_failure = Some(failure);
                }
            }
            sleep(LOOK_EVERY).await;
        }
    }

    /// Renews the Lease, and returns once this process no longer leads.
    pub async fn hold(&mut self) {
        let fence = self.fence.clone();
        let renew = async {
            let mut renewed = true;
            loop {
                sleep(if renewed { RENEW_EVERY } else { LOOK_EVERY }).await;
                match self.attempt(renewed).await {
                    Ok(false) => return,
                    outcome => renewed = outcome.is_ok(),
                }
            }
        };
        tokio::select! {
            biased;
            () = fence.lapsed() => {}
            () = renew => {}
        }
        fence.close();
    }

    /// Frees the Lease, so that another replica need not wait for it to run out.
    pub async fn resign(&mut self) {
        if self.seen.is_none() {
            return;
        }
        // A renewal that was under way may land between the read and the write.
        while self.free().await.is_err_and(|failure| failure.cause == Cause::Conflict) {}
    }

    async fn free(&self) -> Result<(), Failure> {
        if let Some(mut lease) = self.api.get_opt(&self.name).await.map_err(classify)?
            && let Some(spec) = lease.spec.as_mut().filter(|spec| spec.holder_identity.as_ref() == Some(&self.identity))
        {
            spec.holder_identity = None;
            self.api.replace(&self.name, &params::post(), &lease).await.map_err(classify)?;
        }
        Ok(())
    }

    /// Returns whether the Lease is ours. With `current`, the last write is trusted instead of reading first.
    async fn attempt(&mut self, current: bool) -> Result<bool, Failure> {
        probe::within(REQUEST_PATIENCE, self.take(current)).await
    }

    async fn take(&mut self, current: bool) -> Result<bool, Failure> {
        let started = Instant::now();
        if !current {
            let found = self.api.get_opt(&self.name).await.map_err(classify)?;
            let unchanged = self.seen.take().filter(|(lease, _)| Some(lease) == found.as_ref());
            self.seen = unchanged.or(found.map(|lease| (lease, Instant::now())));
        }
        let before = self.seen.as_ref().and_then(|(lease, _)| lease.spec.clone()).unwrap_or_default();
        let ours = before.holder_identity.as_ref() == Some(&self.identity);
        let is_held = before.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty());
        if let Some((_, since)) = &self.seen {
            self.taken_until = (is_held && !ours).then(|| *since + LEASE_DURATION);
        }
        if self.taken_until.is_some_and(|until| Instant::now() < until) {
            return Ok(false);
        }
        let now = Some(MicroTime(Timestamp::now()));
        let spec = LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: LEASE_DURATION.as_secs().try_into().ok(),
            acquire_time: if ours { before.acquire_time } else { now.clone() },
            renew_time: now,
            lease_transitions: Some(before.lease_transitions.map_or(0, |count| count.saturating_add((!ours).into()))),
            ..LeaseSpec::default()
        };
        let lease = match &self.seen {
            Some((lease, _)) => self
                .api
                .replace(&self.name, &params::post(), &Lease { spec: Some(spec), ..lease.clone() })
                .await
                .map_err(classify)?,
            None => {
                let labels = Some([(keys::MANAGED_BY.to_owned(), keys::MANAGER.to_owned())].into());
                let metadata = ObjectMeta { name: Some(self.name.clone()), labels, ..ObjectMeta::default() };
                self.api.create(&params::post(), &Lease { metadata, spec: Some(spec) }).await.map_err(classify)?
            }
        };
        self.seen = Some((lease, Instant::now()));
        self.fence.extend(started + WRITE_DEADLINE);
        Ok(true)
    }
}
