//! The content of a Secret.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use crate::json::ObjectExt;

/// One key of a Secret, decoded; empty if there is none.
pub fn secret_data(secret: &Value, key: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(secret.entry(key).unwrap_or_default()).unwrap_or_default()
}
