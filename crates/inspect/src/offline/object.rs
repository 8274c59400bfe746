//! One of Chandler's objects, as a file has it.

use chandler_core::{
    inputs::{Parsed, TeamRequest},
    json::ObjectExt,
};
use serde_json::{Value, json};

use super::Document;

pub struct InputObject {
    pub document: Document,
    /// `None` if it has an error.
    pub parsed: Option<Parsed>,
    /// The spec with its defaults.
    pub spec: Value,
}

/// A NamespaceRequest, as a file has it.
pub struct RequestInput {
    pub document: Document,
    /// It fits its schema.
    pub is_valid: bool,
    /// The spec as an API server would store it.
    pub spec: Value,
}

impl RequestInput {
    pub fn request(&self) -> TeamRequest {
        TeamRequest::read(&json!({ "metadata": self.document.value.metadata(), "spec": self.spec }))
    }
}
