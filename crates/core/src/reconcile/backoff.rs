//! How long the next write of an object waits, after a failure or in a conflict with another controller.

use std::time::Duration;

use jiff::Timestamp;

use super::queue::doubling;
use crate::object::Problem;

/// This many writes of one unchanged object, none long after the one before, are a conflict.
const CONFLICT_AFTER: u8 = 10;
const CONFLICT_MEMORY: Duration = Duration::from_secs(30);
const MAX_CONFLICT_BACKOFF: Duration = Duration::from_secs(120);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(8);

/// The last operation failed.
pub struct Retry {
    pub problem: Problem,
    attempts: u32,
    pub retry_at: Option<Timestamp>,
}

impl Retry {
    pub fn after(before: Option<&Self>, problem: Problem, now: Timestamp) -> Self {
        let attempts = before.map_or(0, |before| before.attempts.saturating_add(1));
        let wait = doubling(FIRST_RETRY, attempts, LONGEST_RETRY);
        Self { problem, attempts, retry_at: now.checked_add(wait).ok() }
    }
}

/// Counts the writes of an object whose claims have not changed.
#[derive(Clone, Copy, Default)]
#[repr(Rust, packed)]
pub struct Writes {
    count: u8,
    /// In microseconds, which take half the room of a timestamp.
    last: i64,
}

impl Writes {
    pub fn add(&mut self, now: Timestamp) {
        let count = if now < self.after(CONFLICT_MEMORY) { self.count.saturating_add(1) } else { 1 };
        *self = Self { count, last: now.as_microsecond() };
    }

    /// During a conflict: until when no write is made, and when the conflict counts as over.
    pub fn conflict(&self, now: Timestamp) -> Option<(Timestamp, Timestamp)> {
        let over = self.after(CONFLICT_MEMORY);
        (self.count >= CONFLICT_AFTER && now < over).then(|| (self.after(Duration::ZERO), over))
    }

    pub fn shortest_backoff(&self) -> Timestamp {
        self.since_last(FIRST_RETRY)
    }

    fn after(&self, extra: Duration) -> Timestamp {
        let backoff = self.count.checked_sub(CONFLICT_AFTER).map(|rounds| Duration::from_secs(1 << rounds.min(16)));
        self.since_last(backoff.unwrap_or_default().min(MAX_CONFLICT_BACKOFF) + extra)
    }

    fn since_last(&self, wait: Duration) -> Timestamp {
        let last = Timestamp::from_microsecond(self.last).unwrap_or_default();
        last.checked_add(wait).unwrap_or(last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_many_writes_in_quick_succession_are_a_conflict_and_its_backoff_is_bounded() {
        let at = |second| Timestamp::from_second(second).unwrap();
        for (count, gap, backoff) in
            [(9, 1, None), (10, 1, Some(1)), (10, 29, Some(1)), (100, 30, None), (13, 1, Some(8)), (300, 1, Some(120))]
        {
            let (mut writes, last) = (Writes::default(), count * gap);
            (1..=count).for_each(|n| writes.add(at(n * gap)));
            let expected = backoff.map(|backoff| (at(last + backoff), at(last + backoff + 30)));
            assert_eq!(writes.conflict(at(last)), expected, "{count} writes, {gap} s apart");
            assert_eq!(expected.and_then(|(_, over)| writes.conflict(over)), None);
        }
    }
}
