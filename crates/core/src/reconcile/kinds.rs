//! What is known of each kind on one cluster.

use std::{collections::BTreeSet, sync::Arc};

use chandler_api::{Reason, Side};
use jiff::{SignedDuration, Timestamp};

use crate::object::{CHECK_THE_SERVER, Failure, Key, Kind, Live, Problem, Served};

/// How long a member may take over anything before the fleet goes on without it.
pub const PATIENCE: SignedDuration = SignedDuration::from_secs(30);
const GONE_AFTER: SignedDuration = SignedDuration::from_secs(20);

/// One event from the watch of one kind.
pub enum Observation {
    /// The cluster serves the kind like this, or not at all.
    Served(Option<Arc<Served>>),
    /// Every object is about to be listed.
    Listing,
    Seen(Key, Box<Live>),
    /// It was deleted, or lost its labels, at this resource version.
    Gone(Key, u64),
    Listed,
    Failed(Failure),
    /// The watch has held since it last failed.
    Recovered,
}

#[derive(Default)]
pub struct KindState {
    pub served: Option<Arc<Served>>,
    pub missing: bool,
    /// There has been a complete list.
    pub listed: bool,
    /// While a list runs, the objects that it has not confirmed yet.
    pub unconfirmed: Option<BTreeSet<Key>>,
    pub last_error: Option<Problem>,
    /// It has been missing for longer than a server that is starting would hide it.
    pub is_gone: bool,
    /// Since when it has been missing, or its list has been awaited.
    pub since: Option<Timestamp>,
}

impl KindState {
    pub fn has_answered(&self) -> bool {
        self.listed || self.missing || self.last_error.is_some()
    }

    /// When [`Self::tick`] next has something to do.
    pub fn deadline(&self) -> Option<Timestamp> {
        self.since?.checked_add(if self.missing { GONE_AFTER } else { PATIENCE }).ok()
    }

    /// Returns whether a deadline has just passed. The provisioner is waited for as long as it takes.
    pub fn tick(&mut self, kind: &Kind, is_member: bool, now: Timestamp) -> bool {
        let is_awaited =
            if self.missing { !self.is_gone } else { is_member && self.last_error.is_none() && !self.is_current() };
        self.since = self.since.or(Some(now)).filter(|_| is_awaited);
        if self.deadline().is_none_or(|deadline| now < deadline) {
            return false;
        }
        (self.since, self.is_gone) = (None, self.missing);
        let cause = format!("the list of {kind} has not finished in {} s", PATIENCE.as_secs());
        self.last_error =
            (!self.missing).then(|| Problem::new(Reason::NotResponding, format!("{cause}: {CHECK_THE_SERVER}")));
        true
    }

    pub fn end_wait(&mut self) {
        self.last_error.take_if(|last_error| last_error.reason == Reason::NotResponding);
    }

    /// Whether the reconciler has every object of this kind, as it is now.
    pub fn is_current(&self) -> bool {
        self.last_error.is_none() && (self.missing || (self.listed && self.unconfirmed.is_none()))
    }
}

/// The kinds that are always watched, and so need no record.
pub fn builtin(side: Side) -> &'static [Kind] {
    match side {
        Side::Workload => &[Kind::Namespace, Kind::Secret, Kind::SecretStore, Kind::ExternalSecret],
        Side::Provisioner => &[
            Kind::Namespace,
            Kind::Role,
            Kind::RoleBinding,
            Kind::ServiceAccount,
            Kind::WorkloadCluster,
            Kind::Refresh,
        ],
    }
}

pub fn missing(key: &Key, versions: &[&str]) -> Problem {
    if matches!(key.kind, Kind::SecretStore | Kind::ExternalSecret) {
        let message = format!("{key} waits for the External Secrets Operator, whose CRDs are missing: install it");
        return Problem::new(Reason::ExternalSecretsMissing, message).about(key);
    }
    let (kind, versions) = (&key.kind, versions.join(" or "));
    let message =
        format!("{key}: {kind} is not served in version {versions}: install its CRD, or correct apiVersion and kind");
    Problem::new(Reason::KindMissing, message).about(key)
}
