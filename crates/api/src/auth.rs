//! Signing in with the operator's own identity, so that no credential is stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A cloud in which the operator has an identity.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Cloud {
    Aws,
    Gcp,
    Azure,
}

impl Cloud {
    pub const ALL: [Self; 3] = [Self::Aws, Self::Gcp, Self::Azure];

    /// A regular expression, with no anchors, for the hosts of this cloud's registries.
    pub fn registry_hosts(self) -> &'static str {
        match self {
            Self::Aws => {
                "[0-9]{12}[.]dkr[.-]ecr(-fips)?[.][a-z]+(-[a-z]+)+-[0-9]+[.](amazonaws[.]com([.]cn)?|on[.]aws)"
            }
            Self::Gcp => "([-a-z0-9]+-docker[.]pkg[.]dev|([a-z]+[.])?gcr[.]io)",
            Self::Azure => "[-a-z0-9]+[.]azurecr[.](io|cn|us)",
        }
    }
}

/// Give exactly one of oidc, aws, gcp and azure.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "(has(self.oidc) ? 1 : 0) + (has(self.aws) ? 1 : 0) + (has(self.gcp) ? 1 : 0) + \
             (has(self.azure) ? 1 : 0) == 1",
    "message": "give exactly one of oidc, aws, gcp and azure",
}]))]
pub struct ClusterAuth {
    /// A member that trusts the provisioner's ServiceAccount issuer. It gets ten-minute tokens of the account
    /// chandler-member in the operator's namespace, which has no rights on the provisioner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oidc: Option<OidcAuth>,

    /// An EKS cluster, reached with the operator's AWS identity.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aws: Option<AwsAuth>,

    /// A GKE cluster, reached with the operator's Google identity.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gcp: Option<GcpAuth>,

    /// An AKS cluster with Microsoft Entra integration, reached with the operator's Azure identity.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub azure: Option<AzureAuth>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OidcAuth {
    /// The URL of the member's API server, such as https://dc1.example.com:6443.
    #[schemars(length(max = 2048), regex(pattern = "^https://[^/@?# ]+(/[^?# ]*)?$"))]
    pub server: String,

    /// The CA that signed the certificate at that URL, as PEM or as base64 of PEM. Defaults to the system's roots.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 65536))]
    pub ca_bundle: Option<String>,

    /// The audience that the member accepts. Each member needs its own, and none of the provisioner's, since a member
    /// could use its tokens wherever their audience is accepted.
    #[schemars(length(min = 1, max = 253))]
    pub audience: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AwsAuth {
    /// The cluster's ARN, such as arn:aws:eks:eu-west-1:111122223333:cluster/one. The identity needs
    /// eks:DescribeCluster on it.
    #[schemars(
        length(max = 256),
        regex(pattern = "^arn:aws[-a-z]*:eks:[a-z]+(-[a-z]+)+-[0-9]+:[0-9]{12}:cluster/[A-Za-z0-9][-A-Za-z0-9_]*$")
    )]
    pub cluster: String,

    /// A role to assume first. A cluster in another account than the operator's needs one.
    #[serde(rename = "roleARN", default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048), regex(pattern = "^arn:aws[-a-z]*:iam::[0-9]{12}:role/[!-~]+$"))]
    pub role_arn: Option<String>,

    /// The external ID that the role's trust policy asks for.
    #[serde(rename = "externalID", default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 2, max = 1224))]
    pub external_id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GcpAuth {
    /// The cluster's name, such as projects/acme/locations/europe-west1/clusters/one. The identity needs
    /// container.clusters.get on it.
    #[schemars(
        length(max = 256),
        regex(pattern = "^projects/[a-z0-9][-a-z0-9.:]*/locations/[-a-z0-9]+/clusters/[-a-z0-9]+$")
    )]
    pub cluster: String,

    /// Which of the control plane's addresses is used: Private for its internal IP address, or DNS for its DNS name.
    /// Defaults to the one that GKE calls the cluster's endpoint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<GkeEndpoint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum GkeEndpoint {
    Private,
    #[serde(rename = "DNS")]
    Dns,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AzureAuth {
    /// The cluster's resource ID, as az aks show --query id prints it. The identity needs the role Azure Kubernetes
    /// Service Cluster User Role on it.
    #[schemars(
        length(max = 512),
        regex(
            pattern = "^/subscriptions/[-A-Za-z0-9]+/resource[Gg]roups/[-A-Za-z0-9_.()]+/providers/[Mm]icrosoft[.][Cc]ontainer[Ss]ervice/managed[Cc]lusters/[-A-Za-z0-9_]+$"
        )
    )]
    pub cluster: String,

    /// For a private cluster, use its public DNS name, which resolves outside its private DNS zone.
    #[serde(rename = "publicFQDN", default, skip_serializing_if = "std::ops::Not::not")]
    pub public_fqdn: bool,

    /// The client ID of the identity to use. It needs a federated credential for the operator's ServiceAccount.
    /// Defaults to the operator's own.
    #[serde(rename = "clientID", default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), regex(pattern = "^[-A-Za-z0-9]+$"))]
    pub client_id: Option<String>,

    /// The tenant of that identity. Defaults to the operator's own.
    #[serde(rename = "tenantID", default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), regex(pattern = "^[A-Za-z0-9][-A-Za-z0-9.]*$"))]
    pub tenant_id: Option<String>,
}
