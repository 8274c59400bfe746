//! The ManagedNamespace: a namespace and the access to its secrets.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Name, NamespaceStatus, Pairs, Placement, ResourceEntry, Rollout, SecretEntry, schema};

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
#[kube(status = "NamespaceStatus", derive = "PartialEq", validation = schema::named_by_label())]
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
    ),
    printcolumn(name = "Sync-Problem", type_ = "string", priority = 1, json_path = ".status.syncProblem.message")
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

    /// The stages in which a new value of a staged secret reaches the members. Defaults to that of the secret's class,
    /// or else the Platform's; {} means at once. An edit of this spec itself is not staged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,

    /// Freeze what this puts on clusters: no apply, no prune. Tokens are still renewed, and copies that are not staged
    /// still follow their source Secrets. Access can shrink, but not grow. A changed entry of secrets, a repair and a restart wait. An
    /// account that someone deletes meanwhile comes back as it was, unless the operator was down.
    #[serde(default)]
    pub suspend: bool,

    /// The namespace of the NamespaceRequest that this was made for. The operator sets it, and deletes this object with
    /// that request, or if this object is suspended once it is resumed. You may set suspend, labels, annotations,
    /// resources, secretStore and rollout on such an object. Its other fields follow the request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(schema::LABEL))]
    #[schemars(extend("x-kubernetes-validations" = [{ "rule": "self == oldSelf", "message": "requestedBy is immutable" }]))]
    pub requested_by: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NamespaceContents {
    /// NamespaceClasses whose contents this namespace gets too. A ManagedNamespace with no placement takes that of the
    /// first class that has one. If an edit drops that class, or puts a wider class in its place, the namespace is held
    /// with InvalidSpec until it states a placement. A service's namespaces always go where the service does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), inner(length(max = 63), pattern(schema::LABEL)))]
    pub classes: Vec<Name>,

    /// Values that its classes declare, in place of their defaults. Expressions read them as ns.values.
    #[serde(default, skip_serializing_if = "Map::is_empty", deserialize_with = "schema::or_empty")]
    #[schemars(schema_with = "schema::free_form")]
    pub values: Map<String, Value>,

    /// Labels for the Namespace. The provisioner's Namespace gets them only if Chandler created it and it is not
    /// guarded. Other people's keys are left alone.
    #[serde(default, skip_serializing_if = "Pairs::is_empty", deserialize_with = "schema::or_empty")]
    #[schemars(transform = schema::labels)]
    pub labels: Pairs,

    /// Annotations for the Namespace, by the same rules as labels.
    #[serde(default, skip_serializing_if = "Pairs::is_empty", deserialize_with = "schema::or_empty")]
    #[schemars(transform = schema::annotations)]
    pub annotations: Pairs,

    /// The SecretStores, and what their tokens may do. A store is v1 where the member's ESO serves that, and otherwise
    /// v1beta1. A member without ESO gets all else, and gets its stores when ESO's CRDs appear.
    #[serde(default)]
    pub secret_store: SecretStore,

    /// Secrets of the provisioner to copy into this namespace on each member. If you remove an entry, its copies stop
    /// following the source Secret at once, and are deleted once the other entries are delivered. A member that is the
    /// provisioner gets each copy Direct, except a copy that would replace its own source Secret.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), transform = schema::keyed_by_name)]
    pub secrets: Vec<SecretEntry>,

    /// Further objects, such as quotas, policies and bindings. Their namespace defaults to this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 500))]
    pub resources: Vec<ResourceEntry>,

    /// What happens to the Namespace on a member where it is no longer declared. Retain leaves it, with its
    /// NetworkPolicies, quotas and LimitRanges but without its bindings. Delete removes it with all that it holds,
    /// volumes included, if Chandler created it, no other owner has something in it, and all that declare it say
    /// Delete, also a service that is switched off. Once an owner with Retain has let go, the Namespace stays for good.
    /// It is never deleted on the provisioner.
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
    /// Give each member the SecretStore default, which reads from the provisioner. With false, no member gets an
    /// account here, so the secrets must be delivered Direct, unless another owner gives the namespace a store.
    pub enabled: bool,

    /// Also give members the SecretStore writer for PushSecrets, with an account eso-writer-<member>. A Direct member
    /// gets none. With Declared access a writer can create any Secret, but read, change and delete only the declared
    /// ones. When a Namespace is deleted, its writer is revoked first, so Chandler sets the deletionPolicy of the
    /// writer's PushSecrets to None to let them go. What they pushed stays on the provisioner.
    pub writer: bool,
    /// Which of the placed members get the writer. Defaults to all of them. An edit cannot take this out while writer
    /// is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writer_placement: Option<Placement>,

    /// Namespace lets a member read every Secret of this namespace, through the Role chandler:eso-reader. Declared lets
    /// it read only the source Secrets that secrets lists for it and that its ESO delivers, through a Role of its own.
    /// If no owner states an access, a member gets Namespace only if all of these hold: a ManagedNamespace gives it a
    /// store here; Chandler created the provisioner's Namespace; this is not the ingress namespace; no entry has keys,
    /// or a source Secret that differs by member; and the provisioner, as a member, has no shared copy here that this
    /// member is not to get. Access that is not stated never widens by itself: once access: Declared, enabled: false or
    /// such an entry has limited a member, it stays limited until you state Namespace. A narrowing counts even while
    /// the owner is invalid.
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
