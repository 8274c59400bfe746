//! Jobs and hooks, which happen once for each version of their manifest.
//!
//! A Job gets its `ttlSecondsAfterFinished` only once the cluster's journal has its success. So none is collected
//! unseen, whenever the operator is down, and one that failed stays to be looked at.

use serde_json::Value;

use super::{
    decide::Case,
    decision::Decision,
    queue::{Priority, Wake},
    tracked::Phase,
};
use crate::{json::ObjectExt, object::Journal, plan::Desired};

impl Case<'_> {
    fn is_in(&self, journal: &Journal, desired: &Desired) -> bool {
        let Some(object) = desired.object().filter(|object| object.happens_once()) else { return false };
        desired.record.owners.iter().any(|owner| journal.done(owner, self.key.digest()) == Some(object.digest))
    }

    pub fn has_happened(&self, desired: &Desired) -> bool {
        self.is_in(&self.reconciler.journal, desired)
    }

    /// A hook for an install at an upgrade, or the other way round.
    pub fn is_left_out(&self, desired: &Desired) -> bool {
        let step = desired.object().and_then(|object| object.step.as_deref()).zip(desired.record.owners.first());
        step.is_some_and(|(step, owner)| self.reconciler.turn_of(owner, step).is_none())
    }

    /// What becomes of one that need not run, unless it is there and stays.
    pub fn after_run(&self, desired: &Desired) -> Option<Decision> {
        let is_left_out = self.is_left_out(desired);
        if !is_left_out && !self.has_happened(desired) {
            return None;
        }
        let Some((live, _)) = self.ours().filter(|(live, _)| !live.terminating) else {
            return Some(Decision::new(Phase::Right, Wake::Change));
        };
        let is_transient = desired.object()?.step.as_ref().is_some_and(|step| step.timing.is_transient);
        let has_served = is_left_out || (is_transient && self.is_in(&self.reconciler.stored_journal, desired));
        let may_go = self.reconciler.owned(self.tracked).is_some() && !live.keep && !self.key.kind.is_precious();
        match (has_served && may_go, is_left_out) {
            (true, _) => Some(Decision { phase: Phase::Right, ..Decision::delete(Priority::Ordinary, live, false) }),
            (false, true) => Some(Decision::new(Phase::Right, Wake::Change)),
            (false, false) => None,
        }
    }

    pub fn withhold_ttl(&self, desired: &Desired, manifest: &mut Value) {
        if desired.object().is_some_and(|object| object.is_run) && !self.is_in(&self.reconciler.stored_journal, desired)
        {
            manifest.spec_mut().as_object_mut().and_then(|spec| spec.remove("ttlSecondsAfterFinished"));
        }
    }

    /// Whether the one that is there is of another version, and has finished or is a hook.
    pub fn is_superseded(&self, desired: &Desired) -> bool {
        let Some((object, (live, stamp))) = desired.object().zip(self.ours()) else { return false };
        let is_hook = object.step.as_ref().is_some_and(|step| step.timing.is_hook);
        object.is_run && stamp.digest != object.digest && (live.ending.is_some() || is_hook)
    }
}
