//! Work that an object brings with it, and whose outcome no watch shows. It is done again while something is wrong.

use std::time::Duration;

use jiff::Timestamp;

use super::queue::doubling;
use crate::object::Problem;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_secs(20);

/// How it last went.
pub struct FollowUp {
    /// The version of the object that it left.
    pub version: u64,
    pub problem: Option<Problem>,
    failures: u32,
    at: Timestamp,
    pub again_at: Option<Timestamp>,
}

impl FollowUp {
    pub fn after(before: Option<&Self>, version: u64, problem: Option<Problem>, now: Timestamp) -> Self {
        let failures = before.filter(|it| it.problem.is_some()).map_or(0, |it| it.failures.saturating_add(1));
        let again_at =
            problem.as_ref().and_then(|_| now.checked_add(doubling(FIRST_PAUSE, failures, LONGEST_PAUSE)).ok());
        Self { version, problem, failures, at: now, again_at }
    }

    pub fn next_poll(&self) -> Timestamp {
        self.at.checked_add(POLL).unwrap_or(self.at)
    }
}
