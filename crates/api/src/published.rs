//! What statuses say for those who may read no ConfigMap and no Secret, and so neither the ledger nor a member.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Name, Pairs, Placement, RolloutStatus, Summary};

/// The most staged secrets whose rollouts one status lists.
pub const MAX_LISTED_ROTATIONS: usize = 64;

/// Where a member's kubeconfig points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClusterEndpoint {
    /// The address of its API server, which expressions read as cluster.apiServer.
    pub url: Name,

    /// The key of the Secret that holds the kubeconfig.
    pub key: Name,
}

/// The object that a member was discovered from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DiscoveredFrom {
    /// The kind of search that found it, as spec.discovery of the Platform calls it.
    pub origin: Name,

    /// The object's name.
    pub object: Name,

    /// The object's labels.
    #[serde(default, skip_serializing_if = "Pairs::is_empty")]
    pub labels: Pairs,

    /// Those of its annotations that expressions read, but for any whose name suggests a credential.
    #[serde(default, skip_serializing_if = "Pairs::is_empty")]
    pub annotations: Pairs,

    /// The Secret that holds its kubeconfig.
    pub kubeconfig: DiscoveredSecret,
}

/// A Secret of the provisioner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DiscoveredSecret {
    /// The Secret's namespace.
    pub namespace: Name,

    /// The Secret's name.
    pub name: Name,
}

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NamespaceStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// Where the access has been Declared, and stays so until secretStore.access says Namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_declared: Option<DeclaredAccess>,

    /// While its spec cannot be planned, the class that last decided its clusters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placed_by: Option<Box<FormerPlacement>>,

    /// The rollouts of its staged secrets; at most 64.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rotations: Vec<RotationStatus>,
}

/// What a class said of a namespace's clusters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FormerPlacement {
    /// The class's name.
    pub class: Name,

    #[serde(flatten)]
    pub placement: Placement,
}

/// The clusters whose access does not widen by itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeclaredAccess {
    /// It is so on every cluster.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub everywhere: bool,

    /// Or else on these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cluster_names: Vec<Name>,
}

/// The rollout of one staged secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RotationStatus {
    /// The copy's namespace.
    pub namespace: Name,

    /// The copy's name.
    pub name: Name,

    /// How far its latest value has got, and the versions that are kept.
    pub rollout: RolloutStatus,
}

impl From<Summary> for NamespaceStatus {
    fn from(summary: Summary) -> Self {
        Self { summary, ..Self::default() }
    }
}
