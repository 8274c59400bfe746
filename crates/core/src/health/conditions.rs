//! Reads the conditions of an object of any kind.

use serde_json::Value;

use crate::json::{ConditionRef, ObjectExt};

pub(super) fn condition<'a>(object: &'a Value, type_: &str) -> Option<ConditionRef<'a>> {
    object.conditions().find(|it| it.type_ == type_)
}

/// Whether the condition says that it is about an earlier spec.
pub(super) fn is_outdated(condition: &ConditionRef<'_>, object: &Value) -> bool {
    object.generation().zip(condition.observed_generation).is_some_and(|(now, seen)| now > seen)
}

/// `lead`, followed by whichever of the reason and the message are there.
pub(super) fn explain(ConditionRef { reason, message, .. }: ConditionRef<'_>, lead: &str) -> String {
    [lead, reason, message].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}
