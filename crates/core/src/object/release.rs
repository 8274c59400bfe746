//! What a member remembers of one Helm release. This is a stored format: fields may be added, never changed.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Digest, Owner};

/// Tells a release from the others on its member. Neither its service nor its source has a part in it.
pub fn release_id(namespace: &str, name: &str) -> Digest {
    Digest::of(["release", namespace, name])
}

/// The digests of a chart's archive and of its values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ChartInput {
    pub chart: Digest,
    pub values: Digest,
}

/// How Helm was run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RenderMode {
    #[default]
    Install,
    Upgrade,
    /// As an install on an empty cluster. The commands render so without a member, and so did Chandler 0.1.0.
    ClientOnly,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "lowercase")]
pub enum Operation {
    #[default]
    Install,
    Upgrade,
    Rollback,
    Delete,
}

/// How far an operation has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "lowercase")]
pub enum ReleasePhase {
    /// The hooks before it run.
    Pre,
    /// The objects are applied, or deleted.
    Main,
    /// The hooks after it run.
    Post,
    #[default]
    Done,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReleaseState {
    pub owners: BTreeSet<Owner>,
    /// What it was rendered from, and how. The newest is first.
    pub history: Vec<(ChartInput, RenderMode)>,
    /// The render that it has, or is getting.
    pub render: Digest,
    /// That render with its patches.
    #[serde(rename = "revision")]
    pub digest: Digest,
    /// An install has ended, with all its hooks.
    pub installed: bool,
    pub operation: Operation,
    #[serde(rename = "stage")]
    pub phase: ReleasePhase,
    /// Counts the attempts, so that each has hooks of its own.
    pub serial: u32,
    /// How many hooks of this phase have succeeded.
    pub succeeded: usize,
    /// The Job or Pod that this phase waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<RunningHook>,
    /// When the hook started. Only delete hooks have a time limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    /// When a hook failed that is deleted for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_at: Option<Timestamp>,
    /// The pre-install hooks that have succeeded, while the install has not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prepared: Option<Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunningHook {
    /// The digest of its key.
    pub object: Digest,
    pub is_last: bool,
}

impl ReleaseState {
    pub fn input(&self) -> Option<ChartInput> {
        self.history.first().map(|(input, _)| *input)
    }

    /// How it was last rendered from this input.
    pub fn mode_for(&self, input: ChartInput) -> Option<RenderMode> {
        self.history.iter().find(|(known, _)| *known == input).map(|(_, mode)| *mode)
    }
}
