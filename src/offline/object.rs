//! One of Chandler's objects, as a file has it.

use serde_json::Value;

use super::{Document, Parsed};

pub struct InputObject {
    pub document: Document,
    /// `None` if it has an error.
    pub parsed: Option<Parsed>,
    /// The spec with its defaults.
    pub spec: Value,
}
