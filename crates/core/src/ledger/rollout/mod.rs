//! Which clusters get a new revision of a service or a class, and when.
//!
//! [`advance`] is pure. The operator stores its result before any plan follows it, so a restart repeats no stage.
//!
//! ```text
//! steering: the spec and the annotations ─┐
//! fitness: the plan and the reports ──────┴─> trial: one cluster ─> stage: the order ─> outlook: the status
//! ```

mod fitness;
mod outlook;
mod stage;
mod state;
mod steering;
mod stops;
#[cfg(test)]
mod tests;
mod trial;

use jiff::Timestamp;

use crate::plan::Course;

pub use fitness::FleetHealth;
pub use outlook::Outlook;
pub use state::RolloutState;
pub use steering::{Arrival, Steering};
pub use stops::Stops;

pub struct RolloutInputs<'a> {
    /// What the spec comes to, if that is known.
    pub arrival: Option<&'a Arrival>,
    pub steering: &'a Steering,
    pub course: &'a Course,
    /// By a plan that was made from the state that is advanced.
    pub observed: &'a FleetHealth,
    /// Since when the operator has run. The time before that counts against no cluster.
    pub started: Timestamp,
    pub now: Timestamp,
}

pub fn advance(mut state: RolloutState, inputs: &RolloutInputs) -> (RolloutState, Outlook) {
    state.follow_renames(&inputs.observed.renamed);
    state.steer(inputs);
    let front = match inputs.course {
        Course::Staged(stages) => stage::proceed(&mut state, stages, inputs),
        Course::AtOnce | Course::Invalid(_) => stage::Frontier::default(),
    };
    if inputs.arrival.is_some() {
        state.note_placement(inputs.observed);
    }
    state.take_note(inputs.observed);
    let outlook = Outlook::new(&state, front, inputs);
    (state, outlook)
}
