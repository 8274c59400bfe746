//! The ManagedNamespace: a namespace and the access to its secrets.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Name, Pairs, Placement, ResourceEntry, SecretEntry, Summary, schema};

/// Where the namespace goes, and what it holds.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "chandler.dev",
    version = "v1alpha1",
    kind = "ManagedNamespace",
    category = "chandler",
    shortname = "mns"
)]
#[kube(doc = "A ManagedNamespace puts the namespace of its own name on the provisioner and on workload clusters, \
              each with a SecretStore that reads that namespace's Secrets from the provisioner.")]
#[kube(status = "Summary", derive = "PartialEq", validation = schema::named_by_label())]
#[kube(
    printcolumn(name = "Platform", type_ = "string", json_path = ".spec.platform"),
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
    )
)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = super::placement::stays_stated)]
pub struct ManagedNamespaceSpec {
    /// The Platform that this belongs to. It cannot be changed.
    #[schemars(transform = schema::platform_name)]
    pub platform: Name,

    #[serde(flatten)]
    pub placement: Placement,

    #[serde(flatten)]
    pub contents: NamespaceContents,

    /// Freeze what this puts on clusters: no apply, no prune. Tokens are still renewed, and access is
    /// still revoked.
    #[serde(default)]
    pub suspend: bool,

    /// The namespace of the NamespaceRequest that this was made for. The operator sets it, and deletes this object
    /// with that request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(schema::LABEL))]
    #[schemars(extend("x-kubernetes-validations" = [{ "rule": "self == oldSelf", "message": "requestedBy is immutable" }]))]
    pub requested_by: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NamespaceContents {
    /// NamespaceClasses whose contents this namespace gets too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), inner(length(max = 63), pattern(schema::LABEL)))]
    pub classes: Vec<Name>,

    /// Values that its classes declare, in place of their defaults. Expressions read them as ns.values.
    #[serde(default, skip_serializing_if = "Map::is_empty", deserialize_with = "schema::or_empty")]
    #[schemars(schema_with = "schema::free_form")]
    pub values: Map<String, Value>,

    /// Labels for the Namespace; on the provisioner, only if Chandler created it. Other people's keys are left alone.
    #[serde(default, skip_serializing_if = "Pairs::is_empty", deserialize_with = "schema::or_empty")]
    #[schemars(transform = schema::labels)]
    pub labels: Pairs,

    /// Annotations for the Namespace, likewise. Other people's keys are left alone.
    #[serde(default, skip_serializing_if = "Pairs::is_empty", deserialize_with = "schema::or_empty")]
    #[schemars(transform = schema::annotations)]
    pub annotations: Pairs,

    /// The SecretStores, and what their tokens may do.
    #[serde(default)]
    pub secret_store: SecretStore,

    /// Secrets of the provisioner to copy into this namespace on each cluster.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), transform = schema::keyed_by_name)]
    pub secrets: Vec<SecretEntry>,

    /// Further objects, such as quotas, policies and bindings. Their namespace defaults to this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 500))]
    pub resources: Vec<ResourceEntry>,

    /// What happens to the Namespace on a cluster where it is no longer declared. Delete removes it with
    /// all that it holds, if Chandler created it. It is never deleted on the provisioner.
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "self.enabled || !self.writer",
    "message": "writer needs enabled: true",
}, {
    "rule": "self.writer || !has(self.writerPlacement)",
    "message": "writerPlacement needs writer: true",
}]))]
#[schemars(transform = super::placement::writers_stay_stated)]
pub struct SecretStore {
    /// Give each cluster the SecretStore default, which reads from the provisioner.
    pub enabled: bool,

    /// Also give each cluster the SecretStore writer, for PushSecret.
    pub writer: bool,
    /// Which of the placed clusters get the writer. Defaults to all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writer_placement: Option<Placement>,

    /// Namespace lets a cluster use any Secret of this namespace; Declared, only those listed in secrets
    /// for that cluster. Unstated, it is Namespace only where a ManagedNamespace places a namespace that Chandler
    /// created on the provisioner, and no entry has keys or a source that differs by cluster. It never widens by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
}

impl Default for SecretStore {
    fn default() -> Self {
        Self { enabled: true, writer: false, writer_placement: None, access: None }
    }
}

// Ordered from narrow to wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Access {
    Declared,
    Namespace,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DeletionPolicy {
    #[default]
    Retain,
    Delete,
}
