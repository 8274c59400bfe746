//! The status fields that every kind has.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Indexes, Name, Reason};

/// The most problems that a status lists, so that its size does not grow with the fleet.
pub const MAX_PROBLEMS: usize = 20;

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The generation that this status describes.
    #[serde(default)]
    pub observed_generation: i64,

    /// Ready, Reconciling and Stalled follow kstatus. SecretsSynced is True while every store
    /// and Certificate works, and every copy is of its source's current version. A refresh and a class do not have it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,

    /// How many clusters have everything that this generation asks for. For a Platform, how many are reached.
    #[serde(default)]
    pub ready_clusters: u32,

    /// How many clusters this is for.
    #[serde(default)]
    pub total_clusters: u32,

    /// Both counts as ready/total, for kubectl get.
    #[serde(default)]
    pub clusters: String,

    /// What is wrong; at most 20 entries.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<ProblemEntry>,

    /// There are more problems than are listed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub more_problems: bool,

    /// Why SecretsSynced is False, in the form of an entry of problems. Absent otherwise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sync_problem: Option<ProblemEntry>,

    /// For a ManagedNamespace, service, class or refresh: the indexes of the clusters on which it is not ready or
    /// not synced, however many they are. Absent if there is none, and on the other kinds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster_states: Option<ClusterStates>,
}

/// Clusters by their index, which `kubectl get workloadclusters -o wide` shows. One that was never reached has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClusterStates {
    /// Where something is wrong, or a rollout has failed, such as 1-3,7.
    #[serde(default, skip_serializing_if = "Indexes::is_empty")]
    pub failing: Indexes,

    /// Where it is on its way.
    #[serde(default, skip_serializing_if = "Indexes::is_empty")]
    pub pending: Indexes,

    /// Where an undo or a rollback has withdrawn the spec's revision, and an earlier one is healthy.
    #[serde(default, skip_serializing_if = "Indexes::is_empty")]
    pub undone: Indexes,

    /// Where it is ready, but a store, a copy or a Certificate does not work.
    #[serde(default, skip_serializing_if = "Indexes::is_empty")]
    pub unsynced: Indexes,
}

impl Summary {
    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }

    /// The problem that a condition reports. Some conditions report none, such as `Reconciled`.
    pub fn problem_behind(&self, condition: &Condition) -> Option<&ProblemEntry> {
        let candidates = if condition.type_ == "SecretsSynced" { self.sync_problem.as_slice() } else { &self.problems };
        candidates.iter().find(|problem| problem.reason == condition.reason)
    }
}

/// One thing that is wrong.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProblemEntry {
    /// The cluster that it concerns, if it concerns one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Name>,

    /// The kind of problem, as in a condition.
    pub reason: String,

    /// The subject, the cause and the next step, for a person. A program should read the other fields.
    pub message: String,

    /// The Chandler object to correct, if it is not this one: a namespace's class, or a namespace that uses this class.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<OwnerRef>,

    /// The object that it concerns, if it concerns one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<ObjectRef>,

    /// The field that it concerns, such as spec.secrets[0].from.name. The field is the owner's, if an owner is given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

/// One of Chandler's own objects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OwnerRef {
    /// The owner's kind, such as NamespaceClass.
    pub kind: Name,

    /// The owner's name.
    pub name: Name,
}

/// An object of a cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ObjectRef {
    /// The object's API group. Absent for the core group.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub group: Name,

    /// The object's kind.
    pub kind: Name,

    /// The object's namespace. Absent for a cluster-scoped object.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub namespace: Name,

    /// The object's name.
    pub name: Name,
}

impl ProblemEntry {
    /// A reason of a later release is taken to be one.
    pub fn is_fault(&self) -> bool {
        self.reason.parse().ok().is_none_or(Reason::is_fault)
    }

    /// In the status of a class: whether this is the problem of one namespace or service that lists the class.
    pub fn is_of_a_namespace(&self) -> bool {
        self.owner.as_ref().is_some_and(|owner| matches!(&*owner.kind, "ManagedNamespace" | "OptionalService"))
    }
}
