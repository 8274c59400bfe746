//! What to do about one object. Each rule is a pure function of an [`ObjectContext`].
//!
//! `desired` decides the objects that someone wants, and leaves copies to `copy` and tokens to `token`. `prune` decides
//! the rest. The other modules each have one reason to wait, or to keep an object.

mod apply;
mod copy;
mod deletion_order;
mod desired;
mod follow_up;
mod hosts;
mod lost_value;
mod obstacle;
mod old_copy;
mod prediction;
mod prune;
mod requested;
mod retention;
mod runs;
mod token;
mod unselected;
mod volumes;
mod withdrawal;

pub use desired::decide;
pub use hosts::served_hosts;
pub use prediction::{ANY_NAMESPACE, PredictedChange, PredictedStep, Prediction};
pub use prune::release;
pub use volumes::volume_need;

use super::{Action, decision::Step, view::ObjectContext};

/// What the writer is asked to do for this step. Every operation passes through here before it starts.
pub fn action(ctx: &ObjectContext, step: Step) -> Action {
    let mut action = match step {
        Step::Apply(write) => apply::build(ctx, *write),
        Step::Other(action) => action,
    };
    match &mut action {
        Action::Apply(apply) => apply.volumes = volumes::check(ctx),
        Action::Delete { volumes, .. } => *volumes = volumes::check(ctx),
        _ => {}
    }
    action
}
