//! All that a board holds about one object.

use std::time::Duration;

use internment::ArcIntern;
use jiff::Timestamp;

use super::{Deletion, queue::Priority};
use crate::{
    api::Name,
    object::{Digest, Fields, Live, Owner, Problem, Seats},
    plan::Claim,
    watch::doubling,
};

/// This many writes of one unchanged object, none long after the one before, are a fight.
const FIGHT_AFTER: u8 = 10;
const FIGHT_MEMORY: Duration = Duration::from_secs(30);
const LONGEST_TRUCE: Duration = Duration::from_secs(120);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(8);

#[derive(Default)]
pub struct Slot {
    pub claims: Vec<Claim>,
    pub live: Option<Box<Live>>,
    /// The UID that it had when its stamp was last seen.
    pub former_uid: Option<Name>,
    pub standing: Standing,
    /// It is pending, nothing is wrong, and it needs no report to get on.
    pub under_way: bool,
    pub notes: Option<Box<Notes>>,
    /// The content and the managed fields that were last found to agree.
    pub verified: Option<(Digest, Option<ArcIntern<Fields>>)>,
    pub flight: Option<Box<Flight>>,
    pub setback: Option<Box<Setback>>,
    pub writes: Writes,
    /// When it is to be decided again.
    pub alarm: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Standing {
    /// There is nothing to do, and nothing to report.
    #[default]
    Idle,
    Right,
    /// It is not as wanted yet. Its notes may say why.
    Pending,
    /// Its deletion has no permit yet, or cannot be judged yet.
    Held,
    /// It is left as it is because its owners are frozen.
    Frozen,
    Orphan,
}

#[derive(Debug, Default, PartialEq)]
pub struct Notes {
    pub problem: Option<Problem>,
    pub losers: Vec<(Owner, Problem)>,
    pub needs: Vec<Deletion>,
}

/// An operation under way.
pub struct Flight {
    pub priority: Priority,
    pub digest: Option<Digest>,
    pub seats: Seats,
    pub routine: bool,
    /// The newest version that the watch has reported meanwhile, which the answer must not overwrite.
    pub newest_event: u64,
    /// The claims changed meanwhile.
    pub outdated: bool,
}

/// The last operation failed.
pub struct Setback {
    pub problem: Problem,
    pub attempts: u32,
    pub retry_at: Option<Timestamp>,
}

impl Setback {
    pub fn after(before: Option<&Self>, problem: Problem, now: Timestamp) -> Self {
        let attempts = before.map_or(0, |before| before.attempts.saturating_add(1));
        let wait = doubling(FIRST_RETRY, attempts, LONGEST_RETRY);
        Self { problem, attempts, retry_at: now.checked_add(wait).ok() }
    }
}

/// Counts the writes of an object whose claims have not changed.
#[derive(Clone, Copy, Default)]
pub struct Writes {
    count: u8,
    last: Timestamp,
}

impl Writes {
    pub fn add(&mut self, now: Timestamp) {
        let count = if now < self.after(FIGHT_MEMORY) { self.count.saturating_add(1) } else { 1 };
        *self = Self { count, last: now };
    }

    /// During a fight: until when no write is made, and when the fight counts as over.
    pub fn fight(&self, now: Timestamp) -> Option<(Timestamp, Timestamp)> {
        let over = self.after(FIGHT_MEMORY);
        (self.count >= FIGHT_AFTER && now < over).then(|| (self.after(Duration::ZERO), over))
    }

    fn after(&self, extra: Duration) -> Timestamp {
        let truce = self.count.checked_sub(FIGHT_AFTER).map(|rounds| Duration::from_secs(1 << rounds.min(16)));
        self.last.checked_add(truce.unwrap_or_default().min(LONGEST_TRUCE) + extra).unwrap_or(self.last)
    }
}

impl Slot {
    pub fn is_empty(&self) -> bool {
        self.claims.is_empty() && self.live.is_none() && self.flight.is_none()
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.notes.as_ref()?.problem.as_ref()
    }
}
