//! The metrics that name an owner or a receiver. A fleet with no halt, no rotation under way and no receiver has none.

use std::{collections::HashMap, hash::Hash};

use chandler_api::{Name, RolloutPhase};
use chandler_core::{ledger::Findings, notifications::Subject};
use prometheus_client::{
    encoding::EncodeLabelSet,
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

use super::metrics::add;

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
    rotations: Series<ByOwner>,
}

impl OwnerMetrics {
    pub fn set(&mut self, findings: &Findings) {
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
