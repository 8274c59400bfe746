//! How a team asks the operator what it would make of a request, and which classes the team may use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{DeletionPolicy, Name, schema};

/// What a review asks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    /// The name of the request that is tried. Without it, the answer lists the classes that the team may ask for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = schema::dns_label)]
    pub name: Option<Name>,

    /// Reviews that have the same batch compete for the last places of a class, as their requests would.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63))]
    pub batch: Option<Name>,
}

/// The operator's answer to a review.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewAnswer {
    /// Whether the request would be granted.
    #[serde(default)]
    pub granted: bool,

    /// The field that is to be corrected, if one is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,

    /// Why the request would be refused, or would not reach a cluster that it names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,

    /// The clusters that the namespace would be on; at most 100 are named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cluster_names: Vec<Name>,

    /// For a review without a name, the classes that the team may ask for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<OfferedClass>,
}

/// What a team may know of a class that selects it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OfferedClass {
    /// The class's name.
    pub name: Name,

    /// The values that a request may set, with their defaults. Absent if they are too large to be listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::free_form")]
    pub values: Option<Map<String, Value>>,

    /// The messages of the class's validations.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,

    /// The Secrets that the class copies into each namespace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<Name>,

    /// How many namespaces of the class the team may have.
    pub max_per_namespace: u32,

    /// How many it has.
    pub used: u32,

    /// What becomes of a namespace when its request is deleted.
    pub deletion_policy: DeletionPolicy,

    /// Another installation serves the class, so its clusters are not named.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub clusters_unknown: bool,

    /// The clusters that a namespace may be on; at most 100 are named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cluster_names: Vec<Name>,
}

/// The name of a request that can be granted has a '-'. Since no name changes, such a request never becomes a review.
pub(super) fn is_never_a_request() -> kube::core::Rule {
    kube::core::Rule::new("!has(self.spec.review) || !self.metadata.name.contains('-')")
        .message("metadata.name of a review has no '-': remove spec.review to make this a request")
}
