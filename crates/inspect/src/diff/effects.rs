//! Words what the writer's dry run of one operation would do as changes for a person. Pure.

use chandler_api::{Name, WorkloadRef, keys};
use chandler_client::apply::Effect;
use chandler_core::{
    object::{Category, Key, Kind, ManagedMetadata, annotation},
    reconcile::{Action, Op},
    redact::Redactor,
};
use serde_json::Value;

use super::change::{Change, Verb, narrows};

/// What has to be kept of an operation to word its effects.
pub struct OpSummary {
    pub key: Key,
    /// The object's, before the operation.
    pub stamp: Option<ManagedMetadata>,
    is_token: bool,
    /// It replaces a token that still works.
    is_renewal: bool,
    /// It is a copy that Chandler has delivered in the other way so far.
    has_predecessor: bool,
    restarts: Vec<WorkloadRef>,
}

impl OpSummary {
    pub fn of(op: &Op, stamp: Option<ManagedMetadata>) -> Self {
        let apply = if let Action::Apply(apply) = &op.action { Some(apply) } else { None };
        let copy = apply.and_then(|apply| apply.copy.as_ref());
        let restart = copy.filter(|copy| copy.is_new_version()).and_then(|copy| copy.restart.as_ref());
        Self {
            key: op.key.clone(),
            stamp,
            is_token: apply.is_some_and(|apply| apply.mint.is_some()),
            is_renewal: apply.is_some_and(|apply| apply.keep_epoch.is_some()),
            has_predecessor: op.key.kind == Kind::Secret && copy.is_some_and(|copy| copy.predecessor.is_some()),
            restarts: restart.iter().flat_map(|due| &due.workloads).cloned().collect(),
        }
    }

    pub fn changes(&self, effects: &[Effect], cluster: &Name, redactor: &Redactor) -> Vec<Change> {
        let restarts = self.restarts.iter().filter(|_| !effects.is_empty()).map(|workload| {
            let kind = Kind::new("apps", &workload.kind.to_string());
            (Verb::Restart, Key::new(kind, &self.key.namespace, workload.name.clone()), [None, None])
        });
        let all = effects.iter().filter_map(|effect| self.describe(effect)).chain(restarts);
        all.filter_map(|(verb, key, states)| Change::new(verb, cluster.clone(), &key, states, redactor)).collect()
    }

    /// The verb, the object, and what is shown of the object before and after.
    fn describe<'a>(&self, effect: &'a Effect) -> Option<(Verb, Key, [Option<&'a Value>; 2])> {
        let copy = || Key { kind: Kind::Secret, ..self.key.clone() };
        let is_access = self.stamp.as_ref().is_some_and(|stamp| stamp.record.class == Category::Access);
        let (verb, before, after) = match effect {
            Effect::Created(after) => (Verb::Create, None, Some(after)),
            Effect::Updated { before, after } if self.is_due_anyway(before, after) => return None,
            Effect::Updated { before, after } => (self.update_verb(before, after), Some(before), Some(after)),
            // A manifest has none of the server's defaults, so a comparison would mislead.
            Effect::Overwritten(after) => (Verb::Update, None, Some(after)),
            Effect::Replaced(after) => (Verb::Replace, None, Some(after)),
            Effect::Deleted => (if is_access { Verb::Revoke } else { Verb::Delete }, None, None),
            Effect::Released => (Verb::Release, None, None),
            Effect::CopyAdopted => return Some((Verb::Adopt, copy(), [None, None])),
            Effect::CopyReplaced => return Some((Verb::Replace, copy(), [None, None])),
        };
        Some((verb, self.key.clone(), if self.is_token { [None, None] } else { [before, after] }))
    }

    /// A token's renewal with the same settings does not come from the files.
    fn is_due_anyway(&self, before: &Value, after: &Value) -> bool {
        self.is_token && self.is_renewal && annotation(before, keys::DIGEST) == annotation(after, keys::DIGEST)
    }

    fn update_verb(&self, before: &Value, after: &Value) -> Verb {
        if !self.has_predecessor && ManagedMetadata::read(&self.key, before).is_none() {
            Verb::Adopt
        } else if narrows(&self.key.kind, before, after) {
            Verb::Revoke
        } else {
            Verb::Update
        }
    }
}
