//! The NamespaceClass: what many namespaces have in common.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    DeletionPolicy, HealthCheck, Name, Pairs, Placement, ResourceEntry, Rollout, RolloutStatus, SecretEntry,
    SecretStore, Selector, Summary, schema,
};

/// What each namespace of the class gets.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "chandler.dev", version = "v1alpha1", kind = "NamespaceClass", category = "chandler", shortname = "nsc")]
#[kube(doc = "A NamespaceClass holds the labels, secrets and resources that many namespaces share. A namespace gets \
              them by listing the class in its classes.")]
#[kube(status = "ClassStatus", derive = "PartialEq", validation = schema::named_by_label())]
#[kube(
    printcolumn(name = "Platform", type_ = "string", json_path = ".spec.platform"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Namespaces", type_ = "string", json_path = ".status.namespaces"),
    printcolumn(name = "Rollout", type_ = "string", json_path = ".status.rollout.phase"),
    printcolumn(name = "Stage", type_ = "string", json_path = ".status.rollout.stage"),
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
pub struct NamespaceClassSpec {
    /// The Platform that this belongs to. It cannot be changed.
    #[schemars(transform = schema::platform_name)]
    pub platform: Name,

    #[serde(flatten)]
    pub placement: Placement,

    /// Every value that a namespace may set, with its default. Expressions read them as ns.values. Values merge by key,
    /// also within maps: first those of the classes in order, then the namespace's own. A list is replaced whole. A
    /// value that no class declares, or of another type than its default, is an error, but a map whose default is {}
    /// takes any keys. In a value, ${{ }} is text.
    #[serde(default, skip_serializing_if = "Map::is_empty", deserialize_with = "schema::or_empty")]
    #[schemars(schema_with = "schema::free_form")]
    pub values: Map<String, Value>,

    /// Conditions that each namespace must meet. A namespace that fails one keeps what it has, and the others carry on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub validations: Vec<Validation>,

    /// Labels for the Namespace. A value may hold ${{ CEL }} that reads what a validation may. For a label that differs
    /// by member, put a manifest of the Namespace in resources.
    #[serde(default, skip_serializing_if = "Pairs::is_empty", deserialize_with = "schema::or_empty")]
    #[schemars(transform = schema::annotations)]
    pub labels: Pairs,

    /// Annotations for the Namespace. A value may hold ${{ CEL }} that reads what a validation may.
    #[serde(default, skip_serializing_if = "Pairs::is_empty", deserialize_with = "schema::or_empty")]
    #[schemars(transform = schema::annotations)]
    pub annotations: Pairs,

    /// The SecretStores, and what their tokens may do. This decides for each namespace that leaves the field alone.
    /// Where several classes or the namespace state a setting, the widest counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_store: Option<SecretStore>,

    /// Secrets of the provisioner to copy into each namespace on each member. For a request, an entry whose from.name
    /// has an expression needs the source Secret's chandler.dev/share-with, also in the team's own namespace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), transform = schema::keyed_by_name)]
    pub secrets: Vec<SecretEntry>,

    /// Objects for each namespace, such as quotas, policies and bindings. Their namespace defaults to that one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 500))]
    pub resources: Vec<ResourceEntry>,

    /// Your own rules for when a resource in a namespace of this class is healthy, which decides the class's rollout. The
    /// first that matches takes the place of the built-in rule. The Platform's come next.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub health_checks: Vec<HealthCheck>,

    /// Retain keeps each Namespace, whatever its own deletionPolicy says. Delete leaves the choice to each
    /// ManagedNamespace, and is the policy of each namespace that a team requested.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deletion_policy: Option<DeletionPolicy>,

    /// Lets teams ask for namespaces of this class with a NamespaceRequest. If the class stops selecting a team, the
    /// team's ManagedNamespaces get the selector chandler.dev/withdrawn, which no member matches. Their access and
    /// rotations end at once, and their objects stay until an approval, whatever the budget. A class that is missing or
    /// unreadable withdraws nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requests: Option<RequestPolicy>,

    /// The stages in which a change of content reaches the members. All of the class's namespaces on one member change
    /// together. Defaults to the Platform's; {} means at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,

    /// Suspend every ManagedNamespace and OptionalService that uses this class.
    #[serde(default)]
    pub suspend: bool,
}

/// The most that maxPerNamespace may be.
pub const MAX_PER_NAMESPACE: u32 = 100;

/// Who may ask, and how often.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RequestPolicy {
    /// The namespaces of the provisioner from which requests are accepted. {} selects all.
    pub namespace_selector: Selector,

    /// How many namespaces of this class each team may have. A deletion that waits for approval keeps its place, and
    /// the oldest request gets the next free place.
    #[serde(default = "default_max_per_namespace")]
    #[schemars(range(max = MAX_PER_NAMESPACE))]
    pub max_per_namespace: u32,
}

fn default_max_per_namespace() -> u32 {
    5
}

/// One condition on a namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Validation {
    /// A CEL condition, such as ns.values.pods <= 200. It may read ns, model and platform, but not the clusters or
    /// which is the primary.
    #[schemars(length(min = 1, max = 4096))]
    pub expression: String,

    /// What to tell the author of a namespace for which it is false.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub message: Option<String>,
}

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClassStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// How many of the namespaces that use the class are ready.
    #[serde(default)]
    pub ready_namespaces: u32,

    /// How many namespaces use the class.
    #[serde(default)]
    pub total_namespaces: u32,

    /// Both counts as ready/total, for kubectl get.
    #[serde(default)]
    pub namespaces: String,

    /// How far the latest change has got, and the revisions that are kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutStatus>,
}
