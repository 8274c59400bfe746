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
    /// The copies of a source that keeps changing are written round-robin.
    rewritten_at: Option<Timestamp>,
    namespaced: bool,
    kind: Kind,
    name: Name,
    namespace: Name,
}

#[derive(Default)]
pub struct Queue {
    /// To be decided.
    dirty: BTreeSet<Key>,
    /// Decided to need an operation. Each is decided once more before it starts.
    ready: BTreeSet<QueueKey>,
    /// What is waited for, and what waits for it.
    waiting_on: BTreeSet<(Key, Key)>,
    /// To be decided again after the next scan.
    parked: BTreeSet<Key>,
    /// No object has an earlier alarm.
    first_alarm: Option<Timestamp>,
    retries: BTreeSet<(Timestamp, Key)>,
    next_retry: Timestamp,
    /// How many demotions are running.
    demotions: usize,
}

impl Queue {
    pub fn mark_dirty(&mut self, key: Key) {
        self.dirty.insert(key);
    }

    pub fn mark_all_dirty(&mut self, keys: impl IntoIterator<Item = Key>) {
        self.dirty.extend(keys);
    }

    pub fn is_dirty(&self, key: &Key) -> bool {
        self.dirty.contains(key)
    }

    pub fn has_dirty(&self) -> bool {
        !self.dirty.is_empty()
    }

    pub fn pop_dirty(&mut self) -> Option<Key> {
        self.dirty.pop_first()
    }

    pub fn clear_dirty(&mut self) {
        self.dirty.clear();
    }

    /// Notes when the object is to be decided again.
    pub fn schedule(&mut self, key: &Key, wake: Wake) {
        self.parked.remove(key);
        match wake {
            Wake::Change => {}
            Wake::Object(other) => _ = self.waiting_on.insert((other, key.clone())),
            Wake::Sweep => _ = self.parked.insert(key.clone()),
            Wake::At(at) => self.first_alarm = self.first_alarm.into_iter().chain([at]).min(),
        }
    }

    pub fn has_parked(&self) -> bool {
        !self.parked.is_empty()
    }

    pub fn wake_parked(&mut self) {
        self.dirty.append(&mut self.parked);
    }

    /// `alarms` lists those of all objects. It is called only if one is due.
    pub fn ring_alarms<'k, I: Iterator<Item = (&'k Key, Timestamp)>>(
        &mut self,
        now: Timestamp,
        alarms: impl Fn() -> I,
    ) {
        if self.first_alarm.is_some_and(|at| at <= now) {
            self.first_alarm = alarms().map(|(_, at)| at).filter(|at| now < *at).min();
            self.dirty.extend(alarms().filter(|(_, at)| *at <= now).map(|(key, _)| key.clone()));
        }
    }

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
        self.demotions == 0 && self.ready.first().is_some_and(|next| next.priority == Priority::Bulky)
    }

    pub fn pop_ready(&mut self, last: Priority) -> Option<(Priority, Key)> {
        let last = if self.demotions == 0 { last } else { last.min(Priority::Demotion) };
        self.ready.first().filter(|next| next.priority <= last)?;
        let QueueKey { priority, kind, name, namespace, .. } = self.ready.pop_first()?;
        Some((priority, Key { namespace, kind, name }))
    }

    pub fn note_started(&mut self, priority: Priority) {
        self.demotions += usize::from(priority == Priority::Demotion);
    }

    pub fn note_finished(&mut self, priority: Priority, key: Key) {
        self.demotions -= usize::from(priority == Priority::Demotion);
        self.dirty.insert(key);
    }

    pub fn push_retry(&mut self, at: Timestamp, key: Key) {
        self.retries.insert((at, key));
    }

    pub fn cancel_retry(&mut self, at: Timestamp, key: Key) {
        self.retries.remove(&(at, key));
    }

    /// Takes these retries out, however long they had to wait.
    pub fn take_retries(&mut self, which: impl Fn(&Key) -> bool) -> Vec<Key> {
        self.retries.extract_if(.., |(_, key)| which(key)).map(|(_, key)| key).collect()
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

    #[test]
    fn nothing_later_in_the_order_starts_while_a_demotion_runs() {
        use Priority::*;
        for (running, last, expected) in
            [(Ordinary, Bulky, 5), (Ordinary, Token, 3), (Demotion, Bulky, 2), (Demotion, Revocation, 1)]
        {
            let (mut queue, key) = (Queue::default(), Key::cluster_scoped(Kind::Namespace, "lab"));
            for priority in [Revocation, Demotion, Token, Ordinary, Bulky] {
                queue.push_ready(priority, None, key.clone());
            }
            queue.note_started(running);
            assert_eq!(std::iter::from_fn(|| queue.pop_ready(last)).count(), expected, "{running:?}, up to {last:?}");
            queue.note_finished(running, key);
            assert_eq!(std::iter::from_fn(|| queue.pop_ready(Bulky)).count(), 5 - expected);
        }
    }

    #[test]
    fn an_object_is_woken_only_by_what_it_waits_for() {
        let [key, other, third] = ["a", "b", "c"].map(|name| Key::cluster_scoped(Kind::Namespace, name));
        let at = |second| Timestamp::from_second(second).unwrap();
        for (wake, expected) in [
            (Wake::Change, [false; 3]),
            (Wake::Object(other.clone()), [true, false, false]),
            (Wake::Object(third), [false; 3]),
            (Wake::Sweep, [false, true, false]),
            (Wake::At(at(5)), [false, false, true]),
            (Wake::At(at(6)), [false; 3]),
        ] {
            let mut queue = Queue::default();
            queue.schedule(&key, Wake::Sweep);
            queue.schedule(&key, wake.clone());
            let alarm = if let Wake::At(at) = wake { Some((&key, at)) } else { None };
            queue.wake_dependents(&other);
            let by_object = queue.pop_dirty().is_some();
            queue.wake_parked();
            let by_scan = queue.pop_dirty().is_some();
            queue.ring_alarms(at(5), || alarm.into_iter());
            assert_eq!([by_object, by_scan, queue.pop_dirty().is_some()], expected, "{wake:?}");
        }
    }
}
