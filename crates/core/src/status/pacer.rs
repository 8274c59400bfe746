//! When a changed status is written: results at once, and the steps on the way to them sparingly.

use std::{collections::HashMap, hash::Hash};

use jiff::{SignedDuration, Timestamp};

use super::Pace;

const SOON: SignedDuration = SignedDuration::from_secs(1);
const GIVING_WAY: SignedDuration = SignedDuration::from_secs(2);
const EVENTUALLY: SignedDuration = SignedDuration::from_secs(20);
/// The least time between two writes of one status that differ only in counts, times or wording.
const DETAIL_GAP: SignedDuration = SignedDuration::from_secs(1);
const PROGRESS_GAP: SignedDuration = SignedDuration::from_secs(5);
/// Statuses that only show progress share four writes a second, and may save up for twenty. A large fleet would
/// otherwise spend more of the provisioner on saying that it is busy than on its work.
const PROGRESS_COST: SignedDuration = SignedDuration::from_millis(250);
const PROGRESS_SAVINGS: SignedDuration = SignedDuration::from_secs(5);
/// A write that ends must be followed by another look, since its status may be out of date already.
const WHILE_WRITING: SignedDuration = SignedDuration::from_millis(50);

/// How a status differs from the stored one.
#[derive(Clone, Copy)]
pub struct StatusChange {
    pub pace: Pace,
    /// Only in counts, times or wording.
    pub is_detail: bool,
    /// It says that work is under way, and that nothing is wrong.
    pub is_progress: bool,
    /// It is good news, and the workers have better use for the provisioner just now.
    pub gives_way: bool,
}

#[derive(Default)]
struct Timing {
    /// Since when the status has differed, at this pace.
    differs: Option<(Timestamp, Pace)>,
    written: Option<Timestamp>,
    failed: bool,
    writing: bool,
}

impl Timing {
    fn due(&mut self, change: StatusChange, now: Timestamp) -> Timestamp {
        let was_unreported =
            |(_, pace): &(Timestamp, Pace)| *pace == Pace::Eventually && change.pace != Pace::Eventually;
        let since = self.differs.filter(|it| !was_unreported(it)).map_or(now, |(since, _)| since);
        self.differs = Some((since, change.pace));
        let (patience, gap) = match change.pace {
            Pace::Now if change.gives_way => (GIVING_WAY, DETAIL_GAP),
            Pace::Now => (SignedDuration::ZERO, DETAIL_GAP),
            Pace::Soon => (SOON, PROGRESS_GAP),
            Pace::Eventually => (EVENTUALLY, PROGRESS_GAP),
        };
        let rested = self.written.filter(|_| self.failed || change.is_detail).map(|at| at + gap);
        rested.map_or(since + patience, |rested| rested.max(since + patience))
    }
}

pub struct Pacer<K> {
    timings: HashMap<K, Timing>,
    /// When the writes of progress so far are paid for.
    paid_at: Timestamp,
}

impl<K> Default for Pacer<K> {
    fn default() -> Self {
        Self { timings: HashMap::new(), paid_at: Timestamp::UNIX_EPOCH }
    }
}

impl<K: Eq + Hash> Pacer<K> {
    /// Takes every status that differs. Returns those to write now, and when to offer again.
    pub fn offer<T>(
        &mut self,
        changes: impl Iterator<Item = (K, StatusChange, T)>,
        now: Timestamp,
    ) -> (Vec<T>, Option<Timestamp>) {
        let mut before = std::mem::take(&mut self.timings);
        let mut offered: Vec<_> = changes
            .map(|(id, change, status)| {
                let mut timing = before.remove(&id).unwrap_or_default();
                (timing.due(change, now), id, timing, change, status)
            })
            .collect();
        offered.sort_by_key(|(due, ..)| *due);
        // The clock may have been set back.
        self.paid_at = self.paid_at.clamp(now - PROGRESS_SAVINGS, now);
        let (mut writes, mut looks) = (Vec::new(), Vec::new());
        for (due, id, mut timing, change, status) in offered {
            let due = if change.is_progress { due.max(self.paid_at + PROGRESS_COST) } else { due };
            if !timing.writing && due <= now {
                timing.writing = true;
                self.paid_at += PROGRESS_COST * i32::from(change.is_progress);
                writes.push(status);
            }
            looks.push(if timing.writing { now + WHILE_WRITING } else { due });
            self.timings.insert(id, timing);
        }
        let recent = |timing: &Timing| timing.writing || timing.written.is_some_and(|at| now < at + PROGRESS_GAP);
        let kept = before.into_iter().filter(|(_, timing)| recent(timing));
        self.timings.extend(kept.map(|(id, timing)| (id, Timing { differs: None, ..timing })));
        (writes, looks.into_iter().min())
    }

    /// A write that [`Self::offer`] asked for has ended.
    pub fn finish(&mut self, id: K, written: bool, now: Timestamp) {
        self.timings.insert(id, Timing { written: Some(now), failed: !written, ..Timing::default() });
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    const RESULT: StatusChange =
        StatusChange { pace: Pace::Now, is_detail: false, is_progress: false, gives_way: false };
    const PROGRESS: StatusChange = StatusChange { pace: Pace::Soon, is_progress: true, ..RESULT };

    fn at(milliseconds: i64) -> Timestamp {
        Timestamp::from_millisecond(1_000_000 + milliseconds).unwrap()
    }

    fn offer(pacer: &mut Pacer<u32>, ids: Range<u32>, change: StatusChange, time: i64) -> Vec<u32> {
        pacer.offer(ids.map(|id| (id, change, id)), at(time)).0
    }

    #[test]
    fn progress_that_is_overtaken_within_a_second_is_never_written() {
        let mut pacer = Pacer::default();
        assert_eq!(pacer.offer([(0, PROGRESS, ())].into_iter(), at(0)), (vec![], Some(at(1000))));
        assert_eq!(offer(&mut pacer, 0..1, RESULT, 900), [0]);
        assert!(offer(&mut pacer, 0..1, RESULT, 910).is_empty(), "its write is still under way");
    }

    #[test]
    fn a_large_fleet_shares_a_few_writes_of_progress_but_its_results_do_not_wait() {
        let mut pacer = Pacer::default();
        offer(&mut pacer, 0..1000, PROGRESS, 0);
        assert_eq!(offer(&mut pacer, 0..1000, PROGRESS, 1000).len(), 20);
        assert_eq!(offer(&mut pacer, 20..1000, PROGRESS, 2000), [20, 21, 22, 23]);
        assert_eq!(offer(&mut pacer, 24..1000, RESULT, 2000).len(), 976);
    }

    #[test]
    fn good_news_waits_until_the_work_is_done_but_not_for_long() {
        let (mut pacer, good_news) = (Pacer::default(), StatusChange { gives_way: true, ..RESULT });
        assert_eq!(pacer.offer([(0, good_news, ())].into_iter(), at(0)), (vec![], Some(at(2000))));
        assert_eq!(offer(&mut pacer, 0..2, good_news, 2000), [0]);
        assert_eq!(offer(&mut pacer, 1..2, RESULT, 2010), [1]);
    }

    #[test]
    fn a_detail_or_a_failed_write_waits_for_a_gap() {
        for (written, is_detail) in [(true, true), (false, false)] {
            let (mut pacer, change) = (Pacer::default(), StatusChange { is_detail, ..RESULT });
            pacer.finish(0, written, at(0));
            assert!(offer(&mut pacer, 0..1, change, 999).is_empty());
            assert_eq!(offer(&mut pacer, 0..1, change, 1000), [0]);
        }
    }
}
