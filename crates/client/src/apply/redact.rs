//! Keeps a manifest's sensitive values out of the message with which it was refused: an admission check may quote them.

use chandler_core::redact::Redactor;
use serde_json::Value;

pub fn without_values(message: &str, manifest: &Value) -> String {
    Redactor::of(manifest).message(message)
}
