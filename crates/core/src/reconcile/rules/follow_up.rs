//! When the work that goes with an object, and that no watch shows, is done.

use crate::{
    object::CachedObject,
    reconcile::{
        Action,
        decision::{Decision, Step},
        queue::{Priority, Wake},
        view::ObjectContext,
    },
};

/// Takes `action` once, and with `each_version_of`, once more for each version of that object.
pub fn take_once(ctx: &ObjectContext, decision: &mut Decision, each_version_of: Option<&CachedObject>, action: Action) {
    let last = ctx.tracked.follow_up();
    let is_due = last.is_none_or(|last| {
        each_version_of.is_some_and(|live| live.version != last.version)
            || last.again_at.is_some_and(|at| at <= ctx.now)
    });
    decision.notes.problem = last.and_then(|last| last.problem.clone());
    if is_due {
        decision.step = Some((Priority::Ordinary, Step::Other(action)));
    } else if let Some(at) = last.and_then(|last| last.again_at) {
        decision.wake = Wake::At(at);
    }
}

/// Takes `action` now and then, for what no watch shows.
pub fn poll(ctx: &ObjectContext, decision: &mut Decision, action: Action) {
    let last = ctx.tracked.follow_up();
    match last.map(|last| last.next_poll()).filter(|at| ctx.now < *at) {
        Some(at) => decision.wake = Wake::At(at),
        None => decision.step = Some((Priority::Ordinary, Step::Other(action))),
    }
}
