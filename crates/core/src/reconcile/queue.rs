//! The order in which one cluster's operations start.

use std::{collections::BTreeSet, time::Duration};

use chandler_api::Name;
use jiff::Timestamp;

use crate::object::{Key, Kind};

/// However many objects fail, one cluster sees no more than ten retries a second.
const RETRY_GAP: Duration = Duration::from_millis(100);

/// The pause after this many earlier failures.
pub fn doubling(first: Duration, failures: u32, longest: Duration) -> Duration {
    first.saturating_mul(1 << failures.min(16)).min(longest)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Revocation,
    /// Nothing later in this order starts until these are done.
    Demotion,
    Token,
    Ordinary,
    /// The write of a large object.
    Bulky,
}

/// When to decide an object again.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Wake {
    /// Only when it, its kind, its namespace or the constraints change.
    #[default]
    Change,
    /// Also when this other object changes.
    Object(Key),
    /// Also before every report, because it depends on desired state or on many objects.
    Sweep,
    At(Timestamp),
}

/// Names come before namespaces, so the provisioner makes one cluster's accounts together. That cluster's tokens then
/// travel in a few large packets, and the clusters become ready one after another instead of all at the end.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct QueueKey {
    priority: Priority,
    /// The copies of a source that keeps changing take turns.
    rewritten_at: Option<Timestamp>,
    namespaced: bool,
    kind: Kind,
    name: Name,
    namespace: Name,
}

#[derive(Default)]
pub struct Queue {
    /// To be decided.
    pub dirty: BTreeSet<Key>,
    /// Decided to need an operation. Each is decided once more when its turn comes.
    ready: BTreeSet<QueueKey>,
    /// What is waited for, and what waits for it.
    pub waiting_on: BTreeSet<(Key, Key)>,
    pub parked: BTreeSet<Key>,
    /// No object has an earlier alarm.
    pub first_alarm: Option<Timestamp>,
    pub retries: BTreeSet<(Timestamp, Key)>,
    next_retry: Timestamp,
    pub demotions: usize,
}

impl Queue {
    pub fn wake_dependents(&mut self, key: &Key) {
        let first = (key.clone(), Key::cluster_scoped(Kind::Namespace, ""));
        while let Some(pair) = self.waiting_on.range(&first..).next().filter(|(awaited, _)| awaited == key).cloned() {
            self.waiting_on.remove(&pair);
            self.dirty.insert(pair.1);
        }
    }

    pub fn push_ready(&mut self, priority: Priority, rewritten_at: Option<Timestamp>, key: Key) {
        let Key { namespace, kind, name } = key;
        self.ready.insert(QueueKey {
            priority,
            rewritten_at,
            namespaced: !namespace.is_empty(),
            kind,
            name,
            namespace,
        });
    }

    pub fn count_ready(&self) -> usize {
        self.ready.len()
    }

    pub fn is_bulky_next(&self) -> bool {
        self.demotions == 0 && self.ready.first().is_some_and(|turn| turn.priority == Priority::Bulky)
    }

    pub fn pop_ready(&mut self, last: Priority) -> Option<(Priority, Key)> {
        let last = if self.demotions == 0 { last } else { last.min(Priority::Demotion) };
        self.ready.first().filter(|turn| turn.priority <= last)?;
        let QueueKey { priority, kind, name, namespace, .. } = self.ready.pop_first()?;
        Some((priority, Key { namespace, kind, name }))
    }

    pub fn pop_retry(&mut self, now: Timestamp) -> Option<Key> {
        self.retry_time().filter(|at| *at <= now)?;
        self.next_retry = now.checked_add(RETRY_GAP).unwrap_or(now);
        self.retries.pop_first().map(|(_, key)| key)
    }

    pub fn next_time(&self) -> Option<Timestamp> {
        self.first_alarm.into_iter().chain(self.retry_time()).min()
    }

    fn retry_time(&self) -> Option<Timestamp> {
        self.retries.first().map(|(at, _)| self.next_retry.max(*at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn revocations_go_first_and_then_each_clusters_accounts_together() {
        let key = |kind, namespace: &str, name: &str| Key::new(kind, &namespace.into(), name);
        let expected = [
            (Priority::Revocation, key(Kind::ServiceAccount, "z", "eso-reader-z")),
            (Priority::Ordinary, key(Kind::Namespace, "", "b")),
            (Priority::Ordinary, key(Kind::WorkloadCluster, "", "acme.core1")),
            (Priority::Ordinary, key(Kind::RoleBinding, "b", "chandler:eso-reader")),
            (Priority::Ordinary, key(Kind::ServiceAccount, "a", "eso-reader-core1")),
            (Priority::Ordinary, key(Kind::ServiceAccount, "b", "eso-reader-core1")),
            (Priority::Ordinary, key(Kind::ServiceAccount, "a", "eso-reader-core2")),
        ];
        let mut queue = Queue::default();
        for (priority, key) in expected.iter().rev().cloned() {
            queue.push_ready(priority, None, key);
        }
        assert_eq!(std::iter::from_fn(|| queue.pop_ready(Priority::Bulky)).collect::<Vec<_>>(), expected);
    }
}
