//! The WorkloadCluster: what users read about one member.

use jiff::Timestamp;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ClusterEndpoint, DiscoveredFrom, Name, Summary};

/// Which member this is. The operator writes it; change the Platform instead.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "chandler.dev",
    version = "v1alpha1",
    kind = "WorkloadCluster",
    category = "chandler",
    shortname = "wlc"
)]
#[kube(
    doc = "A WorkloadCluster reports on one member of a Platform. The operator writes it, named <platform>.<cluster>."
)]
#[kube(status = "ClusterStatus", derive = "PartialEq")]
#[kube(
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Reachable", type_ = "boolean", json_path = ".status.reachable"),
    printcolumn(name = "Version", type_ = "string", json_path = ".status.version"),
    printcolumn(name = "Primary", type_ = "boolean", json_path = ".status.primary"),
    printcolumn(name = "Namespaces", type_ = "integer", json_path = ".status.namespaces"),
    printcolumn(name = "Token-Expiry", type_ = "string", json_path = ".status.earliestTokenExpiry"),
    printcolumn(
        name = "Synced",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"SecretsSynced\")].status"
    ),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Credential-Expiry", type_ = "string", priority = 1, json_path = ".status.credentialExpiry"),
    printcolumn(name = "Index", type_ = "integer", priority = 1, json_path = ".status.index"),
    printcolumn(
        name = "Message",
        type_ = "string",
        priority = 1,
        json_path = ".status.conditions[?(@.type==\"Ready\")].message"
    ),
    printcolumn(name = "Sync-Problem", type_ = "string", priority = 1, json_path = ".status.syncProblem.message")
)]
pub struct WorkloadClusterSpec {
    /// The Platform that lists the cluster.
    pub platform: Name,

    /// The cluster's name in that Platform.
    pub cluster: Name,
}

/// What the operator last saw of the cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// Whether its API answers to the stored kubeconfig.
    #[serde(default)]
    pub reachable: bool,

    /// Whether it is behind a tunnel, so that only the operator can reach it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tunnel: bool,

    /// Its Kubernetes version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Name>,

    /// The UID of its kube-system namespace, by which Chandler knows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Name>,

    /// Its number within the Platform.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<u32>,

    /// Whether it is the primary.
    #[serde(default)]
    pub primary: bool,

    /// How many managed namespaces are placed on it.
    #[serde(default)]
    pub namespaces: u32,

    /// When the first of its tokens expires.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earliest_token_expiry: Option<Timestamp>,

    /// When the token or client certificate of its kubeconfig expires, if that says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credential_expiry: Option<Timestamp>,

    /// Where its kubeconfig points.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<ClusterEndpoint>,

    /// For a discovered member, the object that it was found in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub discovered: Option<Box<DiscoveredFrom>>,

    /// While a chart is placed on it, the APIs that it serves. Each API version is followed by its kinds, such as
    /// apps/v1,DaemonSet,Deployment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub apis: Option<Name>,
}

/// The name of the WorkloadCluster for a member.
pub fn workload_cluster_name(platform: &str, cluster: &str) -> Name {
    smol_str::format_smolstr!("{platform}.{cluster}")
}
