//! An object's part in its release.

use chandler_api::Name;

use super::Rank;
use crate::object::{ChartLabel, Digest};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChartStep {
    pub release: Digest,
    pub digest: Digest,
    pub rank: Rank,
    pub role: ChartRole,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChartRole {
    /// It comes from `crds/` of this chart.
    Definition(ChartLabel),
    Template,
    /// The Secret that holds the delete hooks, with their SHA-256.
    DeleteHooks(Name),
    Hook(HookTask),
}

/// What is to be done with a hook of the phase that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookTask {
    /// Write it over any that is there.
    Apply,
    /// Delete any that is there first.
    Recreate,
    /// It has served, and is not repaired.
    Leave,
    Delete,
}
