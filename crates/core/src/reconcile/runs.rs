//! Jobs, which run once for each version of their manifest.
//!
//! A Job gets its `ttlSecondsAfterFinished` only once the cluster's journal has its success. So none is collected
//! unseen, whenever the operator is down, and one that failed stays to be looked at.

use serde_json::Value;

use super::{decide::ObjectContext, decision::Decision, queue::Wake, tracked::Phase};
use crate::{json::ObjectExt, object::Journal, plan::Desired};

impl ObjectContext<'_> {
    fn is_in(&self, journal: &Journal, desired: &Desired) -> bool {
        let Some(object) = desired.object().filter(|object| object.is_run) else { return false };
        desired.record.owners.iter().any(|owner| journal.done(owner, self.key.digest()) == Some(object.digest))
    }

    pub fn has_happened(&self, desired: &Desired) -> bool {
        self.is_in(&self.reconciler.journal, desired)
    }

    /// For one that has run and is gone.
    pub fn after_run(&self, desired: &Desired) -> Option<Decision> {
        let is_gone = self.ours().is_none_or(|(live, _)| live.terminating);
        (is_gone && self.has_happened(desired)).then(|| Decision::new(Phase::Right, Wake::Change))
    }

    pub fn withhold_ttl(&self, desired: &Desired, manifest: &mut Value) {
        if desired.object().is_some_and(|object| object.is_run) && !self.is_in(&self.reconciler.stored_journal, desired)
        {
            manifest.spec_mut().as_object_mut().and_then(|spec| spec.remove("ttlSecondsAfterFinished"));
        }
    }

    /// Whether the one that is there is of another version, and has finished. The writer makes way for a hook itself.
    pub fn is_superseded(&self, desired: &Desired) -> bool {
        let Some((object, (live, stamp))) = desired.object().zip(self.ours()) else { return false };
        object.is_run && object.hook_task().is_none() && stamp.digest != object.digest && live.completion.is_some()
    }
}
