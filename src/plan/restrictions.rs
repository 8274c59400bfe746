//! What an earlier spec of a ManagedNamespace kept narrow, so that dropping a line widens nothing by itself.
//!
//! The ledger remembers these. This is a stored format: fields may be added, never changed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::api::{Name, Placement};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Restrictions {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placed_by: Option<Arc<ClassPlacement>>,
    /// Its access was `Declared` by its own word or because of an entry, and stays so until `Namespace` is stated.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub declared: bool,
}

/// The class that decides a namespace's clusters, and what it says.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassPlacement {
    pub class: Name,
    pub placement: Placement,
}
