//! Arbitrary objects, and patches to them.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One object to keep in place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ResourceEntry {
    /// The object. Any string may hold ${{ CEL }}, which is evaluated for each member. A namespaced kind needs
    /// metadata.namespace, except in the resources of a namespace. A List stands for its items. The object waits for
    /// its Namespace and its CRD. chandler.dev/force never recreates a Namespace, a CRD or a volume, nor anything for a
    /// manifest that is invalid.
    #[schemars(schema_with = "manifest")]
    pub manifest: Value,

    /// Where the object goes: on each member, or on the provisioner once for each different result. In a guarded
    /// namespace of the provisioner, a Role, a RoleBinding or a ServiceAccount token Secret stalls its owner, and a
    /// manifest of the Namespace adds no labels or annotations.
    #[serde(default)]
    pub target: Side,

    /// A CEL condition. The object is left out on the members where it is false.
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
    /// matches any. If a patch has matched before and matches nothing, the change is held with PatchFailed, also after
    /// an edit of either target or patch. A patch that has never matched is only a remark.
    #[serde(default)]
    pub target: PatchTarget,

    /// A map to merge, a list of JSON 6902 operations, or a string: the YAML text of either, or one expression that
    /// gives either. A patch applies whole or not at all. Any string may hold ${{ CEL }}. Text is parsed before its
    /// expressions are evaluated, so quote any that YAML would misread. {$patch: delete} leaves the object out, and
    /// needs a kind or a name in target. "${{ null }}" removes a key. A plain null that a client-side apply has dropped
    /// holds the change with InvalidSpec.
    #[schemars(schema_with = "anything")]
    pub patch: Value,

    /// How a map is applied. Merge replaces lists. Strategic merges the lists of built-in kinds by their keys, as
    /// kustomize does, with $patch: delete and $patch: replace. If omitted, and for a custom resource under Strategic,
    /// lists are replaced, but a patch that would drop a named item or a field of a container is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub strategy: Option<PatchStrategy>,

    /// A CEL condition. The patch is left out on the members where it is false.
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

    /// JSON pointers, such as /spec/replicas. In a list, a step is a position, an item's name, or *. Of metadata you
    /// can name only single labels and annotations, and none of Chandler's own.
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

impl PatchTarget {
    /// `actual` is an object's group, version, kind, name and namespace.
    pub fn selects(&self, actual: [&str; 5]) -> bool {
        let wanted = [&self.group, &self.version, &self.kind, &self.name, &self.namespace];
        wanted.into_iter().zip(actual).all(|(wanted, actual)| wanted.as_ref().is_none_or(|wanted| wanted == actual))
    }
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
