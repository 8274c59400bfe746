//! Work that an object brings with it, and whose outcome no watch shows. It is done again while something is wrong.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    Action,
    decide::Case,
    decision::{Decision, Step},
    queue::{Priority, Wake, doubling},
};
use crate::object::{Live, Problem};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// How it last went.
pub struct FollowUp {
    /// The version of the object that it left.
    version: u64,
    problem: Option<Problem>,
    failures: u32,
    again_at: Option<Timestamp>,
}

impl FollowUp {
    pub fn after(before: Option<&Self>, version: u64, problem: Option<Problem>, now: Timestamp) -> Self {
        let failures = before.filter(|it| it.problem.is_some()).map_or(0, |it| it.failures.saturating_add(1));
        let again_at =
            problem.as_ref().and_then(|_| now.checked_add(doubling(FIRST_PAUSE, failures, LONGEST_PAUSE)).ok());
        Self { version, problem, failures, again_at }
    }
}

impl Case<'_> {
    /// Takes `action` once, and with `each_version_of`, once more for each version of that object.
    pub fn follow_up(&self, decision: &mut Decision, each_version_of: Option<&Live>, action: Action) {
        let last = self.tracked.history.as_ref().and_then(|history| history.follow_up.as_ref());
        let is_due = last.is_none_or(|last| {
            each_version_of.is_some_and(|live| live.version != last.version)
                || last.again_at.is_some_and(|at| at <= self.now)
        });
        decision.notes.problem = last.and_then(|last| last.problem.clone());
        if is_due {
            decision.step = Some((Priority::Ordinary, Step::Other(action)));
        } else if let Some(at) = last.and_then(|last| last.again_at) {
            decision.wake = Wake::At(at);
        }
    }
}
