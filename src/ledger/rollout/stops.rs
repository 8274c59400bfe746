//! The undos and pauses that a member remembers, so that a provisioner that has lost them lifts none.
//!
//! A member's word holds a service back on that member alone.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::RolloutState;
use crate::object::{Digest, Owner};

/// For one member.
const MAX_STOPS: usize = 1000;

/// By service or class. This is a stored format: fields may be added, never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Stops(Arc<BTreeMap<Owner, Stop>>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stop {
    /// When it was undone or rolled back, and to which revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    undone: Option<(Timestamp, Digest)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    paused: Option<Timestamp>,
}

impl Stops {
    pub fn parse(text: &str) -> Self {
        serde_json::from_str::<BTreeMap<_, _>>(text).unwrap_or_default().into_iter().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, owner: &Owner) -> Option<&Stop> {
        self.0.get(owner)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Owner, &Stop)> {
        self.0.iter()
    }
}

impl FromIterator<(Owner, Stop)> for Stops {
    fn from_iter<I: IntoIterator<Item = (Owner, Stop)>>(all: I) -> Self {
        Self(Arc::new(all.into_iter().take(MAX_STOPS).collect()))
    }
}

impl RolloutState {
    /// What its members are to remember.
    pub fn stop(&self) -> Option<Stop> {
        let undone = self.undone_at.zip(self.complete).filter(|_| self.reversal.is_some());
        Some(Stop { undone, paused: self.paused_at.filter(|_| self.paused) }).filter(|it| *it != Stop::default())
    }

    /// Whether the stop is newer than all that this state has heard of. An undo is over once the spec, which comes to
    /// `wanted`, has gone back too.
    pub fn has_missed(&self, stop: &Stop, wanted: Option<Digest>) -> bool {
        stop.paused > self.paused_at
            || stop.undone.is_some_and(|(at, to)| Some(at) > self.undone_at && Some(to) != wanted)
    }

    /// The value of `chandler.dev/promote` that lifts the stops which it has missed.
    pub(super) fn lifting_promotion(&self) -> Digest {
        let time = |at: Option<Timestamp>| at.map(|it| it.to_string()).unwrap_or_default();
        Digest::of([self.attempt.id.to_string(), time(self.undone_at), time(self.paused_at)])
    }
}

/// Moves one of the state's times on, even if the clock was set back.
pub(super) fn renew(time: &mut Option<Timestamp>, now: Timestamp) {
    *time = Some(now).max(*time);
}
