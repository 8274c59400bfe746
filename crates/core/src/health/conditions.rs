//! Reads the conditions of an object of any kind.

use serde_json::Value;

use crate::json::{ConditionRef, ObjectExt, conditions};

pub(super) fn condition<'a>(object: &'a Value, type_: &str) -> Option<ConditionRef<'a>> {
    last_of(&object.status()["conditions"], type_)
}

/// Some controllers add a condition for each change, and leave the earlier ones.
pub(super) fn last_of<'a>(list: &'a Value, type_: &str) -> Option<ConditionRef<'a>> {
    conditions(list).filter(|it| it.type_ == type_).last()
}

/// Whether the condition says that it is about an earlier spec.
pub(super) fn is_outdated(condition: &ConditionRef<'_>, object: &Value) -> bool {
    object.generation().zip(condition.observed_generation).is_some_and(|(now, seen)| now > seen)
}

/// `lead`, followed by whichever of the reason and the message are there.
pub(super) fn explain(ConditionRef { reason, message, .. }: ConditionRef<'_>, lead: &str) -> String {
    [lead, reason, message].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}

/// As a Deployment says that it has given up, and so do the kinds that are modelled on it.
pub(super) fn overdue(object: &Value) -> Option<String> {
    let progress = condition(object, "Progressing").filter(|it| it.reason == "ProgressDeadlineExceeded")?;
    Some(explain(progress, "the rollout failed"))
}
