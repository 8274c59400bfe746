//! All that a reconciler holds about one object.

use std::{num::NonZeroU32, time::Duration};

use chandler_api::{Name, Reason};
use internment::ArcIntern;
use jiff::Timestamp;

use super::{
    Deletion,
    claim_list::ClaimList,
    follow_up::FollowUp,
    queue::{Priority, doubling},
};
use crate::{
    health::Synced,
    object::{CachedObject, Delivered, Digest, ExclusiveRoles, Fields, Owner, Problem},
};

/// This many writes of one unchanged object, none long after the one before, are a conflict.
const CONFLICT_AFTER: u8 = 10;
const CONFLICT_MEMORY: Duration = Duration::from_secs(30);
const MAX_CONFLICT_BACKOFF: Duration = Duration::from_secs(120);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(8);

/// A large fleet has hundreds of thousands, so what few of them have is boxed.
#[derive(Default)]
pub struct TrackedObject {
    pub claims: ClaimList,
    pub live: Option<Box<CachedObject>>,

    pub phase: Phase,
    /// It is pending, nothing is wrong, and it needs no report to get on.
    pub under_way: bool,
    pub notes: Option<Box<Notes>>,

    pub verified: Option<Verified>,
    pub running: Option<Box<RunningOp>>,
    pub retry: Option<Box<Retry>>,
    pub writes: Writes,
    /// When it is to be decided again.
    pub alarm: Option<Alarm>,
    pub history: Option<Box<History>>,
}

const _: () = assert!(size_of::<TrackedObject>() <= 96, "the allocator's next size costs 3 MiB on 1,000 clusters");

/// The content and the managed fields that were last found to agree.
#[derive(PartialEq)]
pub struct Verified {
    pub content: Digest,
    fields: ArcIntern<Fields>,
}

impl Verified {
    pub fn new(content: Digest, fields: Option<&ArcIntern<Fields>>) -> Self {
        Self { content, fields: fields.cloned().unwrap_or_default() }
    }
}

/// A time, rounded down to its second. An object that is woken early sets its alarm again.
#[derive(Clone, Copy)]
pub struct Alarm(NonZeroU32);

impl Alarm {
    pub fn new(time: Timestamp) -> Self {
        let second = time.as_second().max(0).try_into().unwrap_or(u32::MAX);
        Self(NonZeroU32::new(second).unwrap_or(NonZeroU32::MIN))
    }

    pub fn time(self) -> Timestamp {
        Timestamp::from_second(self.0.get().into()).unwrap_or_default()
    }
}

/// What only copies, and objects that have gone, have.
#[derive(Default)]
pub struct History {
    /// The UID that it had when its stamp was last seen.
    pub former_uid: Option<Name>,
    /// What the object carried before it was deleted.
    pub former: Option<Box<Delivered>>,
    pub follow_up: Option<FollowUp>,
    /// Since when the copy has not been of its source's current version.
    pub stale_since: Option<Timestamp>,
    /// When the copy was last written for being stale.
    pub rewritten_at: Option<Timestamp>,
    /// For a CRD of a chart that is someone else's: until when that is believed, and what to say of it.
    pub left_to_others: Option<(Timestamp, Problem)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Phase {
    /// There is nothing to do, and nothing to report.
    #[default]
    Idle,
    Right,
    /// It is not as desired yet. Its notes may say why.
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
    /// Why a copy is not of its source, where that is no fault of the cluster.
    pub unsynced: Option<Problem>,
}

/// An operation under way.
pub struct RunningOp {
    pub priority: Priority,
    pub digest: Option<Digest>,
    pub roles: ExclusiveRoles,
    pub routine: bool,
    /// The version of the object that it was decided on.
    pub started_at: u64,
    /// The newest version that the watch has reported meanwhile, which the answer must not overwrite.
    pub newest_event: u64,
    /// The claims changed meanwhile.
    pub outdated: bool,
}

/// The last operation failed.
pub struct Retry {
    pub problem: Problem,
    pub attempts: u32,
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

impl TrackedObject {
    pub fn is_empty(&self) -> bool {
        self.claims.is_empty() && self.live.is_none() && self.running.is_none()
    }

    /// Forgets all that was learnt about what was desired before.
    pub fn start_afresh(&mut self) {
        self.writes = Writes::default();
        if let Some(running) = &mut self.running {
            running.outdated = true;
        }
        if let Some(history) = &mut self.history {
            (history.follow_up, history.left_to_others) = (None, None);
        }
    }

    /// Whether it is a copy whose source exists, and which does not have that source's current version.
    pub fn is_stale(&self) -> bool {
        let unsynced = self.notes.as_ref().and_then(|notes| notes.unsynced.as_ref());
        let is_behind =
            self.live.as_ref().is_some_and(|live| live.delivered.is_some() && matches!(live.synced, Synced::No { .. }));
        let is_refused = self.live.is_some() && self.phase != Phase::Right && self.problem().is_some();
        self.claims.iter().any(|claim| claim.body.copy().is_some())
            && unsynced.map_or(is_behind || is_refused, |problem| problem.reason == Reason::CopyStale)
    }

    pub fn rewritten_at(&self) -> Option<Timestamp> {
        self.history.as_ref()?.rewritten_at
    }

    pub fn former_uid(&self) -> Option<&Name> {
        self.history.as_ref()?.former_uid.as_ref()
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.notes.as_ref()?.problem.as_ref()
    }
}
