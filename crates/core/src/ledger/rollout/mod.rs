//! Which clusters get a new revision of a service, a class or a staged secret, and when.
//!
//! [`advance`] is pure. The operator stores its result before any plan follows it, so a restart repeats no stage.
//!
//! ```text
//! controls: the spec and the annotations ─┐
//! health: the plan and the reports ───────┴─> progress: one cluster ─> stage: the order ─> summary: the status
//! ```

mod controls;
mod health;
mod inputs;
mod location;
mod pauses_and_undos;
mod progress;
mod rotation;
mod stage;
mod standing;
mod state;
mod summary;
#[cfg(test)]
mod tests;

use jiff::Timestamp;

use crate::plan::RolloutStrategy;

pub use controls::{RolloutControls, SpecRevision};
pub use health::FleetHealth;
pub use inputs::RevisionInputs;
pub use location::{DATA_KEY, StoredRollout, config_map_name, selector};
pub use pauses_and_undos::PausesAndUndos;
pub use rotation::{
    ENDED, Offer, Offered, Offers, Rotation, RotationFindings, RotationHealth, RotationInputs, StoredRotation,
    version_manifest,
};
pub use standing::Standing;
pub use state::RolloutState;
pub use summary::RolloutSummary;

pub struct RolloutInputs<'a> {
    /// What the spec comes to, if that is known.
    pub spec_revision: Option<&'a SpecRevision>,
    pub controls: &'a RolloutControls,
    pub strategy: &'a RolloutStrategy,
    /// By a plan that was made from the state that is advanced.
    pub observed: &'a FleetHealth,
    /// Since when the operator has run. The time before that counts against no cluster.
    pub started: Timestamp,
    pub now: Timestamp,
}

pub fn advance(mut state: RolloutState, inputs: &RolloutInputs) -> (RolloutState, RolloutSummary) {
    let stored = state.standing();
    state.follow_renames(&inputs.observed.renamed);
    state.apply_controls(inputs);
    let front = match inputs.strategy {
        RolloutStrategy::Staged(stages) => stage::proceed(&mut state, stages, inputs),
        RolloutStrategy::AtOnce | RolloutStrategy::Invalid(_) => stage::RolloutPosition::default(),
    };
    if inputs.spec_revision.is_some() {
        state.note_placement(inputs.observed);
    }
    state.take_note(inputs.observed);
    let mut rollout_summary = RolloutSummary::new(&state, front, inputs);
    let is_certain = state.standing() == stored && !state.awaits_cause(inputs);
    rollout_summary.standing = is_certain.then_some(stored);
    (state, rollout_summary)
}
