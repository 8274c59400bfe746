//! The NamespaceRequest: how a team asks for a namespace.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Name, Placement, Review, ReviewAnswer, SecretEntry, Summary, schema};

/// The most clusters that a request's status names.
pub const MAX_LISTED_CLUSTERS: usize = 100;

/// What the team asks for. Nothing in it is evaluated, and it may take 8 KiB.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "chandler.dev", version = "v1alpha1", kind = "NamespaceRequest", namespaced)]
#[kube(category = "chandler", shortname = "nsr")]
#[kube(
    doc = "A NamespaceRequest asks for the namespace of its own name, as a NamespaceClass offers it. The name must \
              start with that of the request's own namespace and a '-'."
)]
#[kube(status = "RequestStatus", derive = "PartialEq", validation = schema::named_by_label())]
#[kube(validation = super::review::is_never_a_request())]
#[kube(
    printcolumn(name = "Class", type_ = "string", json_path = ".spec.class"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Clusters", type_ = "string", json_path = ".status.clusters"),
    printcolumn(
        name = "Synced",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"SecretsSynced\")].status"
    ),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(
        name = "Message",
        type_ = "string",
        priority = 1,
        json_path = ".status.conditions[?(@.type==\"Ready\")].message"
    ),
    printcolumn(name = "Sync-Problem", type_ = "string", json_path = ".status.syncProblem.message")
)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = super::placement::stays_stated)]
pub struct NamespaceRequestSpec {
    /// The NamespaceClass. It says what the namespace holds, and which members it may be on. It can later be changed
    /// only to a class with the same Platform and placement.
    #[schemars(transform = schema::dns_label)]
    pub class: Name,

    #[serde(flatten)]
    pub placement: Placement,

    /// Values that the class declares, in place of their defaults.
    #[serde(default, skip_serializing_if = "Map::is_empty", deserialize_with = "schema::or_empty")]
    #[schemars(schema_with = "schema::free_form")]
    pub values: Map<String, Value>,

    /// Secrets of the request's own namespace to copy into the new namespace on each member. They need no annotation,
    /// and are delivered Direct. Whoever writes the request must be allowed to get each, and may list 24 at most if
    /// allowed only by name. A request that was written while the admission policy was not installed is granted no new
    /// entry until it is edited. A ServiceAccount token or a bootstrap token is never copied. An entry cannot have the
    /// name of one of the class's. Here ${{ }} is text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = schema::keyed_by_name)]
    pub secrets: Vec<SecretEntry>,

    /// Makes this a question, which is answered in status.review and never granted. chandler validate and chandler
    /// classes write it, and delete the object again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
}

/// What became of the request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RequestStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// The clusters that the namespace is placed on; at most 100 are named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cluster_names: Vec<Name>,

    /// The last generation whose author is known to have been allowed to read the Secrets that it names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub authorized_generation: Option<i64>,

    /// The answer to spec.review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Box<ReviewAnswer>>,
}
