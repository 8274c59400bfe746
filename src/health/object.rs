//! Reads fields and conditions from an object of any shape.

use serde_json::Value;

/// An object whose fields are addressed by JSON pointer. A field of the wrong type counts as absent.
#[derive(Clone, Copy)]
pub(super) struct AnyObject<'a>(pub &'a Value);

pub(super) struct Condition<'a> {
    pub status: &'a str,
    pub reason: &'a str,
    pub message: &'a str,
    pub observed_generation: Option<i64>,
}

impl<'a> AnyObject<'a> {
    pub fn text(self, pointer: &str) -> Option<&'a str> {
        self.0.pointer(pointer)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn number(self, pointer: &str) -> Option<i64> {
        self.0.pointer(pointer)?.as_i64()
    }

    pub fn flag(self, pointer: &str) -> bool {
        self.0.pointer(pointer).and_then(Value::as_bool).unwrap_or(false)
    }

    pub fn items(self, pointer: &str) -> impl Iterator<Item = AnyObject<'a>> + use<'a> {
        self.0.pointer(pointer).and_then(Value::as_array).into_iter().flatten().map(AnyObject)
    }

    pub fn condition(self, kind: &str) -> Option<Condition<'a>> {
        let found = self.items("/status/conditions").find(|item| item.text("/type") == Some(kind))?;
        Some(Condition {
            status: found.text("/status").unwrap_or("Unknown"),
            reason: found.text("/reason").unwrap_or_default(),
            message: found.text("/message").unwrap_or_default(),
            observed_generation: found.number("/observedGeneration"),
        })
    }

    /// Whether `condition` says that it is about an earlier spec.
    pub fn is_ahead_of(self, condition: &Condition<'_>) -> bool {
        self.number("/metadata/generation").zip(condition.observed_generation).is_some_and(|(now, seen)| now > seen)
    }
}

impl Condition<'_> {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    pub fn is_false(&self) -> bool {
        self.status == "False"
    }

    /// `lead`, followed by whichever of the reason and the message are there.
    pub fn explain(&self, lead: &str) -> String {
        [lead, self.reason, self.message].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }
}
