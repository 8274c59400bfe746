//! The metrics that name an owner or a receiver. An owner that is in order has none.

use std::{collections::HashMap, hash::Hash};

use chandler_api::{Name, RolloutPhase};
use chandler_core::{
    ledger::{Findings, Reports},
    notifications::Subject,
};
use jiff::{SignedDuration, Timestamp};
use prometheus_client::{
    encoding::EncodeLabelSet,
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

use super::metrics::add;

/// Each rotation makes copies stale for a moment.
const STALE_AFTER: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ByWait {
    platform: String,
    owner: String,
    reason: &'static str,
    /// Only for a stale copy.
    cluster: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ByHalt {
    platform: String,
    owner: String,
    phase: String,
    /// The first that has failed. Empty after an undo.
    cluster: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ByOwner {
    platform: String,
    owner: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ByReceiver {
    platform: String,
    receiver: String,
}

#[derive(Clone)]
pub struct NamedMetrics {
    halts: Family<ByHalt, Gauge>,
    waits: Family<ByWait, Gauge>,
    rotations: Family<ByOwner, Gauge>,
    failing: Family<ByReceiver, Gauge>,
    waiting: Family<ByReceiver, Gauge>,
    sent: Family<ByReceiver, Counter>,
    errors: Family<ByReceiver, Counter>,
    dropped: Family<ByReceiver, Counter>,
}

impl NamedMetrics {
    pub fn new(r: &mut Registry) -> Self {
        Self {
            halts: add(r, "rollout_halted", "1 for each service, class or staged secret that is Halted or RolledBack"),
            rotations: add(
                r,
                "secret_rotation_unfinished_timestamp_seconds",
                "When this staged secret's rotation began",
            ),
            waits: add(r, "owner_waiting", "1 for each owner whose stage, generation or stale copy waits"),
            failing: add(r, "receiver_failing", "1 if the receiver's Secret is unusable, or the last attempt failed"),
            waiting: add(r, "notifications_waiting", "Notifications that the receiver has not taken yet"),
            sent: add(r, "notifications_sent", "Notifications that the receiver has taken"),
            errors: add(r, "notification_errors", "Attempts to send a notification that failed"),
            dropped: add(r, "notifications_dropped", "Notifications that were given up"),
        }
    }

    pub fn owners(&self, platform: &Name) -> OwnerMetrics {
        OwnerMetrics {
            platform: platform.clone(),
            halts: Series { family: self.halts.clone(), values: HashMap::new() },
            waits: Series { family: self.waits.clone(), values: HashMap::new() },
            rotations: Series { family: self.rotations.clone(), values: HashMap::new() },
        }
    }

    pub fn receiver(&self, platform: &Name, receiver: &Name) -> ReceiverMetrics {
        let labels = ByReceiver { platform: platform.to_string(), receiver: receiver.to_string() };
        ReceiverMetrics {
            failing: self.failing.get_or_create_owned(&labels),
            waiting: self.waiting.get_or_create_owned(&labels),
            sent: self.sent.get_or_create_owned(&labels),
            errors: self.errors.get_or_create_owned(&labels),
            dropped: self.dropped.get_or_create_owned(&labels),
            all: self.clone(),
            labels,
        }
    }
}

/// One Platform's series of a family. They go with it.
struct Series<L: Clone + Eq + Hash> {
    family: Family<L, Gauge>,
    values: HashMap<L, i64>,
}

impl<L: Clone + Eq + Hash> Series<L> {
    fn replace(&mut self, values: HashMap<L, i64>) {
        for labels in self.values.keys().filter(|labels| !values.contains_key(labels)) {
            self.family.remove(labels);
        }
        for (labels, value) in &values {
            self.family.get_or_create(labels).set(*value);
        }
        self.values = values;
    }
}

impl<L: Clone + Eq + Hash> Drop for Series<L> {
    fn drop(&mut self) {
        self.replace(HashMap::new());
    }
}

pub struct OwnerMetrics {
    platform: Name,
    halts: Series<ByHalt>,
    waits: Series<ByWait>,
    rotations: Series<ByOwner>,
}

impl OwnerMetrics {
    pub fn set(&mut self, reports: &Reports, findings: &mut Findings) {
        self.set_rollouts(findings);
        let wait = |subject: Subject, reason: &'static str, cluster: &str| {
            let (platform, owner, cluster) = (self.platform.to_string(), subject.to_string(), cluster.to_owned());
            (ByWait { platform, owner, reason, cluster }, 1)
        };
        let stages = findings
            .all_rollouts()
            .filter(|(_, it)| it.status.phase == RolloutPhase::Waiting && it.status.promotion.is_some());
        let mut waits: HashMap<_, _> = stages.map(|(subject, _)| wait(subject, "ApprovalWaiting", "")).collect();
        let overdue = findings.secrets.overdue_owners.iter().cloned();
        waits.extend(overdue.map(|owner| wait(Subject::Object(owner), "GenerationOverdue", "")));
        for (cluster, report) in &reports.members {
            let stale = report.sync_report.iter().flat_map(|it| &it.stale);
            match stale.map(|(owner, (since, _))| (*since + STALE_AFTER, owner)).min() {
                Some((due, _)) if Timestamp::now() < due => findings.wake_at(due),
                Some((_, owner)) => waits.extend([wait(Subject::Object(owner.clone()), "CopyStale", cluster.as_str())]),
                None => {}
            }
        }
        self.waits.replace(waits);
    }

    fn set_rollouts(&mut self, findings: &Findings) {
        let platform = || self.platform.to_string();
        let halted = findings
            .all_rollouts()
            .filter(|(_, it)| matches!(it.status.phase, RolloutPhase::Halted | RolloutPhase::RolledBack));
        let halts = halted.map(|(subject, it)| {
            let (owner, phase) = (subject.to_string(), it.status.phase.to_string());
            let cluster = it.concerned.first().map(Name::to_string).unwrap_or_default();
            (ByHalt { platform: platform(), owner, phase, cluster }, 1)
        });
        self.halts.replace(halts.collect());
        let unfinished = findings.staged.iter().filter_map(|(copy, it)| {
            let since = it.unfinished_since?.as_second();
            Some((ByOwner { platform: platform(), owner: Subject::Secret(copy.clone()).to_string() }, since))
        });
        self.rotations.replace(unfinished.collect());
    }
}

pub struct ReceiverMetrics {
    all: NamedMetrics,
    labels: ByReceiver,
    pub failing: Gauge,
    pub waiting: Gauge,
    pub sent: Counter,
    pub errors: Counter,
    pub dropped: Counter,
}

impl Drop for ReceiverMetrics {
    fn drop(&mut self) {
        for family in [&self.all.failing, &self.all.waiting] {
            family.remove(&self.labels);
        }
        for family in [&self.all.sent, &self.all.errors, &self.all.dropped] {
            family.remove(&self.labels);
        }
    }
}
