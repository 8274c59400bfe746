//! What an earlier spec of a ManagedNamespace kept narrow, so that dropping a line widens nothing by itself.
//!
//! The ledger remembers these. This is a stored format: fields may be added, never changed.

use std::{collections::BTreeSet, sync::Arc};

use chandler_api::{Name, Placement};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Restrictions {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placed_by: Option<Arc<ClassPlacement>>,
    #[serde(skip_serializing_if = "KeptDeclared::is_empty")]
    pub declared: KeptDeclared,
}

/// Where a spec or an entry has had the access be `Declared`. It stays so until `Namespace` is stated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KeptDeclared {
    pub everywhere: bool,
    /// The clusters for which a service has said so.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub on: BTreeSet<Name>,
}

impl KeptDeclared {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn has(&self, cluster: &Name) -> bool {
        self.everywhere || self.on.contains(cluster)
    }
}

/// The class that decides a namespace's clusters, and what it says.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassPlacement {
    pub class: Name,
    pub placement: Placement,
}
