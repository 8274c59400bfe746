//! Keeps a manifest's sensitive values out of the message with which it was refused: an admission check may quote them.

use serde_json::Value;

use crate::redact::Redactor;

pub fn without_values(message: &str, manifest: &Value) -> String {
    Redactor::of(manifest).message(message)
}
