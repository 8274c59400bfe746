//! Jobs, which run once for each version of their manifest.
//!
//! A Job gets its `ttlSecondsAfterFinished` only once the cluster's journal has its success. So none is collected
//! unseen, whenever the operator is down, and one that failed stays to be looked at.

use serde_json::Value;

use crate::{
    json::ObjectExt,
    object::Journal,
    plan::Desired,
    reconcile::{decision::Decision, queue::Wake, tracked::Phase, view::ObjectContext},
};

fn is_in(ctx: &ObjectContext, journal: &Journal, desired: &Desired) -> bool {
    let Some(object) = desired.object().filter(|object| object.is_run) else { return false };
    desired.record.owners.iter().any(|owner| journal.done(owner, ctx.key.digest()) == Some(object.digest))
}

pub fn has_happened(ctx: &ObjectContext, desired: &Desired) -> bool {
    is_in(ctx, ctx.view.journals.current(), desired)
}

/// For one that has run and is gone.
pub fn after_run(ctx: &ObjectContext, desired: &Desired) -> Option<Decision> {
    let is_gone = ctx.ours().is_none_or(|(live, _)| live.terminating);
    (is_gone && has_happened(ctx, desired)).then(|| Decision::new(Phase::Right, Wake::Change))
}

pub fn withhold_ttl(ctx: &ObjectContext, desired: &Desired, manifest: &mut Value) {
    if desired.object().is_some_and(|object| object.is_run) && !is_in(ctx, ctx.view.journals.stored(), desired) {
        manifest.spec_mut().as_object_mut().and_then(|spec| spec.remove("ttlSecondsAfterFinished"));
    }
}

/// Whether the one that is there is of another version, and has finished. The writer makes way for a hook itself.
pub fn is_superseded(ctx: &ObjectContext, desired: &Desired) -> bool {
    let Some((object, (live, stamp))) = desired.object().zip(ctx.ours()) else { return false };
    object.is_run && object.hook_task().is_none() && stamp.digest != object.digest && live.completion.is_some()
}
