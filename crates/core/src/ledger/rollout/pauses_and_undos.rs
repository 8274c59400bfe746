//! The undos and pauses that a member remembers, so that a provisioner that has lost them lifts none.
//!
//! A member's word holds a service back on that member alone.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::object::{Digest, Owner};

/// For one member.
const MAX_STOPS: usize = 1000;

/// By service or class. This is a stored format: fields may be added, never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct PausesAndUndos(Arc<BTreeMap<Owner, PauseOrUndo>>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PauseOrUndo {
    /// When it was undone or rolled back, and to which revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) undone: Option<(Timestamp, Digest)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) paused: Option<Timestamp>,
}

impl PausesAndUndos {
    pub fn parse(text: &str) -> Self {
        serde_json::from_str::<BTreeMap<_, _>>(text).unwrap_or_default().into_iter().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, owner: &Owner) -> Option<&PauseOrUndo> {
        self.0.get(owner)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Owner, &PauseOrUndo)> {
        self.0.iter()
    }
}

impl FromIterator<(Owner, PauseOrUndo)> for PausesAndUndos {
    fn from_iter<I: IntoIterator<Item = (Owner, PauseOrUndo)>>(all: I) -> Self {
        Self(Arc::new(all.into_iter().take(MAX_STOPS).collect()))
    }
}

/// Moves one of the state's times on, even if the clock was set back.
pub(super) fn renew(time: &mut Option<Timestamp>, now: Timestamp) {
    *time = Some(now).max(*time);
}
