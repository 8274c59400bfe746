//! The OptionalService: a feature with parts in several places.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    DistributeEntry, HealthCheck, IgnoreEntry, Interval, Name, NamespaceContents, PatchEntry, Placement, ResourceEntry,
    Rollout, RolloutStatus, SourceEntry, SourceStatus, Summary, VersionStatus, schema,
};

/// Where the service runs, and what it is made of.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "chandler.dev",
    version = "v1alpha1",
    kind = "OptionalService",
    category = "chandler",
    shortname = "osvc"
)]
#[kube(doc = "An OptionalService switches a feature on for some clusters, with its namespaces, certificates, \
              gateway and resources.")]
#[kube(status = "ServiceStatus", derive = "PartialEq", validation = schema::named_by_label())]
#[kube(
    printcolumn(name = "Platform", type_ = "string", json_path = ".spec.platform"),
    printcolumn(name = "Enabled", type_ = "boolean", json_path = ".spec.enabled"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Clusters", type_ = "string", json_path = ".status.clusters"),
    printcolumn(name = "Holder", type_ = "string", json_path = ".status.holder"),
    printcolumn(
        name = "Synced",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"SecretsSynced\")].status"
    ),
    printcolumn(name = "Rollout", type_ = "string", json_path = ".status.rollout.phase"),
    printcolumn(name = "Stage", type_ = "string", json_path = ".status.rollout.stage"),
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
pub struct OptionalServiceSpec {
    /// The Platform that this belongs to. It cannot be changed.
    #[schemars(transform = schema::platform_name)]
    pub platform: Name,

    #[serde(flatten)]
    pub placement: Placement,

    /// Switch the service on. Switching it off withdraws it, within the Platform's deletionBudget.
    #[serde(default)]
    pub enabled: bool,

    /// Namespaces for each placed member. Several declarations of one namespace merge. Unless access is stated, a
    /// service lets members read only the source Secrets that it declares.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), transform = schema::keyed_by_name)]
    pub managed_namespaces: Vec<ServiceNamespace>,

    /// Secrets and bundles of certificates for the namespaces that each placed member has, whoever made them. They go to
    /// all placed members in every mode, and an edit is not staged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub distribute: Vec<DistributeEntry>,

    /// cert-manager Certificates on the provisioner, each with dnsNames or a commonName. Any string may hold ${{ CEL
    /// }}.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub certs: Vec<Cert>,

    /// The HTTPS servers of one Gateway, named after the service, in the ingress namespace. Any string
    /// may hold ${{ CEL }}.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub servers: Vec<Server>,

    /// Any other objects, in any order. An object that you remove is pruned only once the service's other objects on
    /// that cluster are applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 500))]
    pub resources: Vec<ResourceEntry>,

    /// Objects to fetch: files, OCI artifacts, Git repositories and Helm charts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), transform = schema::keyed_by_name)]
    pub sources: Vec<SourceEntry>,

    /// Changes to those objects, made in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub patches: Vec<PatchEntry>,

    /// Fields that are set when an object is created, and then left to others. Neither an edit on the cluster nor a new
    /// value in the manifest has Chandler write them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub ignore: Vec<IgnoreEntry>,

    /// Which placed members get the resources and the Gateway: All; only the Primary; or a Single reachable member, the
    /// first by name. A Single service moves when its holder is no longer placed or has not answered for failoverAfter,
    /// and does not move back. A holder that returns is demoted before anything else is written to it. Namespaces with
    /// their own resources, stores and secrets go to all placed members in every mode. A change between Primary and
    /// Single is a handover, and a change to or from All is not.
    #[serde(default)]
    pub mode: Mode,

    /// Under mode Single, how long the holder may be unreachable before the service moves. After the operator restarts,
    /// the time counts from its first failed attempt. The service also waits this long if the holder's name comes to
    /// lead to another cluster.
    #[serde(default = "default_failover_after")]
    pub failover_after: Interval,

    /// The service is Ready once this many members are. Defaults to all of them, or to the one holder under modes
    /// Primary and Single. status.problems still lists the others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1_000_000))]
    pub min_ready_clusters: Option<u32>,

    /// Services whose resources must be ready, on a member and on the provisioner, before this service's resources and
    /// Gateway are applied or updated there. A dependency counts as ready on its standbys. It is withdrawn only after
    /// this service.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = 63)))]
    pub depends_on: Vec<Name>,

    /// Count a resource as ready only once it is healthy, not once it is applied. A workload's Pods must be ready, a Job
    /// complete or suspended, and a custom resource accepted by its controller. What certs, servers and secrets make
    /// shows in SecretsSynced instead.
    #[serde(default = "default_wait")]
    pub wait: bool,

    /// Your own rules for when a resource is healthy. The first that matches takes the place of the built-in rule. Those
    /// of the service's classes come next, and then the Platform's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub health_checks: Vec<HealthCheck>,

    /// The stages in which a change of content reaches the members. Defaults to the Platform's; {} means at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,

    /// Freeze what this puts on clusters: no apply, no prune, no move. Tokens are still renewed, and
    /// access is still revoked.
    #[serde(default)]
    pub suspend: bool,
}

fn default_failover_after() -> Interval {
    Interval::seconds(60)
}

fn default_wait() -> bool {
    true
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    #[default]
    All,
    Primary,
    Single,
}

/// One namespace, with the fields of a ManagedNamespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ServiceNamespace {
    /// The namespace's name.
    #[schemars(transform = schema::dns_label)]
    pub name: Name,

    #[serde(flatten)]
    pub contents: NamespaceContents,
}

/// One Certificate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cert {
    /// The name of the Certificate and of its Secret.
    #[schemars(transform = schema::templated_name)]
    pub name: String,

    /// The Certificate's namespace. Defaults to the ingress namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = schema::templated_name)]
    pub namespace: Option<String>,

    /// The names that the certificate is for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub dns_names: Vec<String>,

    /// The subject's common name; at most 64 bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub common_name: Option<String>,

    /// The issuer that signs it.
    pub issuer_ref: IssuerRef,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IssuerRef {
    /// The issuer's name.
    #[schemars(length(min = 1))]
    pub name: String,

    /// Issuer, ClusterIssuer, or the kind of an external issuer. cert-manager's default is Issuer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,

    /// The API group of an external issuer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
}

/// One HTTPS server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Server {
    /// A name that is unique within the service.
    #[schemars(length(min = 1))]
    pub name: String,

    /// The hosts that the server answers for. Under Gateway API each is a listener. namespace/host admits routes from
    /// that namespace only, */host from all, and ./host from the ingress namespace. Under Istio a plain host admits
    /// all. Under Gateway API it admits the namespaces that the service declares, makes or has a route in, or else the
    /// ingress namespace.
    #[schemars(length(min = 1, max = 64))]
    pub hosts: Vec<String>,

    /// The TLS Secret, which is copied from the ingress namespace of the provisioner.
    #[schemars(transform = schema::templated_name)]
    pub credential_name: String,

    /// The port.
    #[serde(default = "default_port")]
    #[schemars(range(min = 1))]
    pub port: u16,
}

fn default_port() -> u16 {
    443
}

/// What the operator last saw of the service.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// Under modes Primary and Single, the cluster that has the resources.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holder: Option<Name>,

    /// The cluster that gets them once the holder has given them up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub successor: Option<Name>,

    /// What each source was resolved to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceStatus>,

    /// Which version of each source the clusters run. A cluster that cannot be reached is listed as it was last seen.
    /// chandler versions shows this by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<VersionStatus>,

    /// How far the latest change has got, and the revisions that are kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutStatus>,

    /// The last value of the annotation chandler.dev/fetch for which every branch and range has been looked up, so that
    /// rollout covers what was found. A digest stands for a value of more than 256 bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_fetch: Option<Name>,

    /// The rollouts of its staged secrets; at most 64.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rotations: Vec<crate::RotationStatus>,

    /// For each thing that valuesFrom reads, a digest of its name and one of its content, which for a Secret is keyed.
    /// chandler diff --plan tells by these whether a file has changed. Absent if there are more than 2,000.
    #[serde(default, skip_serializing_if = "crate::Pairs::is_empty")]
    pub value_digests: crate::Pairs,
}
