//! Arbitrary objects, and patches to them.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One object to keep in place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ResourceEntry {
    /// The object. Any string may hold ${{ CEL }}, which is evaluated for each cluster.
    #[schemars(schema_with = "manifest")]
    pub manifest: Value,

    /// Where it goes: on each workload cluster, or on the provisioner once for each different result.
    #[serde(default)]
    pub target: Side,

    /// A CEL condition. The object is left out for the clusters where it is false.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 4096))]
    pub when: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Side {
    #[default]
    Workload,
    Provisioner,
}

impl Side {
    /// The value of the label [`super::keys::SIDE`].
    pub fn label(self) -> &'static str {
        match self {
            Self::Workload => "workload",
            Self::Provisioner => "provisioner",
        }
    }
}

/// A change to some of the service's objects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PatchEntry {
    /// The objects to change: resources, those of sources, Certificates and the Gateway. A field that is omitted
    /// matches any.
    #[serde(default)]
    pub target: PatchTarget,

    /// A list of JSON 6902 operations, or a merge patch. Any string may hold ${{ CEL }}. {$patch: delete} leaves the
    /// object out.
    #[schemars(schema_with = "anything")]
    pub patch: Value,

    /// How a map is applied. Merge replaces lists. Strategic merges the lists of built-in kinds by their keys, as
    /// kustomize does. If omitted it is Merge, but a patch that would drop named items of a list is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub strategy: Option<PatchStrategy>,

    /// A CEL condition. The patch is left out for the clusters where it is false.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 4096))]
    pub when: Option<String>,

    /// Where in `patch` a client-side apply has dropped a null.
    #[serde(skip)]
    pub lost_null: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PatchStrategy {
    Merge,
    Strategic,
}

/// Fields of some of the service's objects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IgnoreEntry {
    /// The objects, as for a patch.
    #[serde(default)]
    pub target: PatchTarget,

    /// JSON pointers, such as /spec/replicas. In a list, a step is a position, an item's name, or *.
    #[schemars(length(min = 1, max = 64), inner(length(max = 512), regex(pattern = "^/.")))]
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PatchTarget {
    /// The API group; empty for the core group.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,

    /// The API version, without the group.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,

    /// The kind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,

    /// The object's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,

    /// The object's namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

fn manifest(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "object",
        "required": ["apiVersion", "kind"],
        "properties": {
            "apiVersion": { "type": "string", "description": "The object's API group and version." },
            "kind": { "type": "string", "description": "The object's kind." },
        },
        "x-kubernetes-preserve-unknown-fields": true,
    })
}

fn anything(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "x-kubernetes-preserve-unknown-fields": true })
}
