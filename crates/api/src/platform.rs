//! The Platform: a provisioner and its clusters.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    ClusterAuth, Delivery, Discovery, HealthCheck, Interval, Name, Pairs, Receiver, Rollout, Summary, Tunnel, refresh,
    schema,
};

/// The highest index that a cluster can have.
pub const MAX_INDEX: u32 = 1_000_000_000;

/// The clusters of a platform, and the settings that they share.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "chandler.dev", version = "v1alpha1", kind = "Platform", category = "chandler", shortname = "plat")]
#[kube(doc = "A Platform lists the workload clusters that this cluster, the provisioner, supplies.")]
#[kube(status = "PlatformStatus", derive = "PartialEq", validation = schema::named_by_label())]
#[kube(
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Clusters", type_ = "string", json_path = ".status.clusters"),
    printcolumn(name = "Primary", type_ = "string", json_path = ".status.primaryCluster"),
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
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.discovery) || !has(self.clusters) || self.clusters.all(c, has(c.kubeconfigSecretRef) || has(c.auth))",
    "message": "each of clusters needs a kubeconfigSecretRef or auth, unless discovery finds it",
}]))]
pub struct PlatformSpec {
    /// The organisation, for expressions to read as platform.org.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub org: Option<Org>,

    /// How the members reach this cluster.
    pub provisioner: Provisioner,

    /// How members that accept no connection reach the operator, for chandler join --tunnel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tunnel: Option<Tunnel>,

    /// The members. A member that chandler join has added stays when you apply a file that has never listed it. If the
    /// Platform is applied client-side, an edit by hand that drops such an entry must also drop its annotation
    /// joined.chandler.dev/<name>.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 2000), transform = schema::keyed_by_name)]
    pub clusters: Vec<ClusterEntry>,

    /// Where to find further members. A member takes its object's labels. An entry of clusters with the same name
    /// overrides them, and with a kubeconfig or auth of its own replaces the discovered cluster. A name such as Prod_EU becomes
    /// prod-eu, and a name of over 63 characters is cut and ends in a digest. The object's label or annotation
    /// chandler.dev/cluster chooses the name, and chandler.dev/index the index. If two objects give one name, the
    /// recorded one stays. A member leaves when its object goes or stops matching, but not while those objects cannot
    /// be listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), transform = super::discovery::stays_selective)]
    pub discovery: Vec<Discovery>,

    /// The one primary; every other member is a standby. On a change, Chandler demotes the old primary before it
    /// promotes the new one. The handover waits with HandoverHeld while the old primary cannot be reached, has left the
    /// Platform, is another cluster under the same name, runs a suspended or stalled service, or has not stepped down
    /// within two minutes. The handover goes on when that ends, or on approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = schema::cluster_name)]
    pub primary_cluster: Option<Name>,

    /// Who writes the copies of Secrets: the External Secrets Operator on each member, or with Direct, Chandler itself.
    /// A Direct member gets no account, token or SecretStore, unless an entry of secrets asks for ExternalSecrets.
    #[serde(default)]
    pub secret_delivery: Delivery,
    /// The tokens that the SecretStores use.
    #[serde(default)]
    pub tokens: Tokens,

    /// Free-form settings, for expressions to read as model. Quote a version such as 1.10, which kubectl would turn
    /// into 1.1.
    #[serde(default, skip_serializing_if = "Map::is_empty", deserialize_with = "schema::or_empty")]
    #[schemars(schema_with = "schema::free_form")]
    pub model: Map<String, Value>,

    /// More of the model. Chandler merges all of it key by key, and two different values for one path are an error,
    /// also for lists. YAML is read as kubectl reads it, so yes is true. A number whose text would change, such as 1.10
    /// or 0644, is InvalidModel: quote it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub model_from: Vec<ModelSource>,

    /// Where and how the servers of an OptionalService are exposed.
    #[serde(default)]
    pub ingress: Ingress,

    /// Take over objects that someone else made, and clusters that belong to another Platform, instead of reporting a
    /// Conflict. A Platform that has lost a cluster takes it back only after its own spec changes.
    #[serde(default)]
    pub adopt_existing: bool,

    /// How many deletions may happen within ten minutes without approval. Each of these counts one: a Namespace that is
    /// deleted on a member; a service that is withdrawn from a member; a ManagedNamespace whose withdrawal deletes a
    /// copy or a resource; and a namespace that loses copies because their source Secret stops being shared. An owner
    /// also counts as withdrawn where an edit, a label or a when leaves it with no resource, no workload or no copy. A
    /// handover does not count. One edit goes ahead whole or waits whole, until you approve it, undo it or raise the
    /// budget. Objects that you delete one after another are separate changes. Each team has a budget of this size for
    /// the requests that it deletes or narrows, but the Platform's budget pays for what an edit of a class withdraws,
    /// or empties for several teams. Teams' deletions are listed for approval only while nothing else waits.
    #[serde(default = "default_deletion_budget")]
    #[schemars(range(max = 1_000_000))]
    pub deletion_budget: u32,

    /// Your own rules for when a resource is healthy, where neither its service nor its class has one that matches. A
    /// change takes effect at once, on every member.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub health_checks: Vec<HealthCheck>,

    /// The rollout of each OptionalService, NamespaceClass and staged secret that has none of its own. An object with
    /// its own takes nothing from this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,

    /// Who is told when something waits for approval, a rollout halts or ends, a member is lost or back, a credential
    /// nears its end, or a copy is stale. A receiver that fails is retried for 24 hours, and the Platform stays Ready
    /// with the remark NotificationFailed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), transform = schema::keyed_by_name)]
    pub notifications: Vec<Receiver>,

    /// Freeze every member: no apply, no prune, no move. Tokens are still renewed, access is still revoked, and copies
    /// still follow their source Secrets.
    #[serde(default)]
    pub suspend: bool,
}

fn default_deletion_budget() -> u32 {
    5
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Org {
    /// A short name, such as acme.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub name: Option<String>,

    /// The DNS domain, such as example.com.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub domain: Option<String>,

    /// The name as people read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub display_name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Provisioner {
    /// The URL of this cluster's API, as the members reach it. It goes into every store.
    #[schemars(length(max = 2048), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^https://[^/@:?# ][^/@?# ]*(/[^?# ]*)?$')",
        "message": "must be an https:// URL with no user, query or fragment, such as https://api.example.com:6443",
    }]))]
    pub url: String,

    /// The CA that signed the certificate at that URL, as base64 PEM. Defaults to this cluster's own, from the
    /// ConfigMap kube-root-ca.crt in the operator's namespace, and follows when that is rotated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 65536), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^[A-Za-z0-9+/=[:space:]]+$')",
        "message": "must be base64 of a PEM certificate: use the output of base64 < ca.crt",
    }]))]
    pub ca_bundle: Option<String>,
}

/// One workload cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.auth) || !has(self.kubeconfigSecretRef)",
    "message": "give auth or kubeconfigSecretRef, not both",
}]))]
pub struct ClusterEntry {
    /// The member's name, a DNS label other than provisioner. If you rename a member, objects on the provisioner whose
    /// names would change wait for approval. If two names reach one cluster, the name that had it is served, or else
    /// the first.
    #[schemars(transform = schema::dns_label, extend("x-kubernetes-validations" = [{
        "rule": "self != 'provisioner'",
        "message": "the name provisioner is reserved: choose another",
    }]))]
    pub name: Name,

    /// The Secret that holds the member's kubeconfig, with its credentials inline. A discovered member needs none. The
    /// file may be YAML or JSON, in UTF-8 or UTF-16, and unknown fields are ignored. Its server may have a path. Its
    /// certificate-authority-data holds a CA or the server's own certificate, and defaults to the system's roots. Its
    /// proxy-url may be http, https or socks5. A client key may be RSA of 2048 to 4096 bits, ECDSA P-256, P-384 or
    /// P-521, or Ed25519, with no passphrase.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kubeconfig_secret_ref: Option<KubeconfigRef>,

    /// Reach the member with the operator's own identity, in place of a stored kubeconfig. Give one of oidc, aws, gcp and
    /// azure. A cloud's API gives the member's address and CA.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auth: Option<Box<ClusterAuth>>,

    /// Labels for clusterSelector to match.
    #[serde(default, skip_serializing_if = "Pairs::is_empty", deserialize_with = "schema::or_empty")]
    #[schemars(transform = schema::labels)]
    pub labels: Pairs,

    /// A number that is the member's alone, such as a mesh id. It never changes once it is recorded. If it is omitted,
    /// Chandler gives out indexes in the order of clusters once it has tried every member, each above all that it gave
    /// before. The index of a cluster that has left cannot be had under another name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_INDEX))]
    pub index: Option<u32>,

    /// Who writes this member's copies of Secrets. Defaults to Direct behind a tunnel, and otherwise to the Platform's
    /// secretDelivery.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_delivery: Option<Delivery>,
    /// For expressions to read as cluster.ingressClassName.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 253))]
    pub ingress_class_name: String,

    /// Free-form settings, for expressions to read as cluster.values.
    #[serde(default, skip_serializing_if = "Map::is_empty", deserialize_with = "schema::or_empty")]
    #[schemars(schema_with = "schema::free_form")]
    pub values: Map<String, Value>,

    /// Freeze this member: no apply, no prune, no move. Access is still revoked. The tokens that the member has are
    /// renewed, but it gets no further token. A token Secret that goes missing is replaced, unless the operator
    /// restarts or reconnects first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspend: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KubeconfigRef {
    /// The Secret's name.
    #[schemars(transform = schema::object_name)]
    pub name: Name,

    /// The Secret's namespace. Defaults to the operator's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = schema::dns_label)]
    pub namespace: Option<Name>,

    /// The key that holds the kubeconfig. Defaults to the first of value, value.yaml, kubeconfig, config and
    /// admin.conf, or else the only key. A key that is named but not found is an error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<Name>,

    /// The context to use. Defaults to the current one, or else the only one. Chandler judges only that context's
    /// cluster and user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1024))]
    pub context: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    /// How long a token lasts, from 10m to 8760h. The API server may grant less.
    #[serde(default = "refresh::default_ttl")]
    #[schemars(transform = schema::token_ttl)]
    pub ttl: Interval,

    /// How often a token is renewed; at least 10s. It is renewed sooner once two thirds of its life are over, and up to
    /// a tenth early to spread the load.
    #[serde(default = "refresh::default_refresh_interval")]
    #[schemars(transform = schema::refresh_interval)]
    pub refresh_interval: Interval,
}

impl Default for Tokens {
    fn default() -> Self {
        Self { ttl: refresh::default_ttl(), refresh_interval: refresh::default_refresh_interval() }
    }
}

/// One part of the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelSource {
    /// A ConfigMap, each key of which holds a JSON or YAML map, or nothing.
    pub config_map_ref: ConfigMapRef,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigMapRef {
    /// The ConfigMap's name.
    #[schemars(transform = schema::object_name)]
    pub name: Name,

    /// The ConfigMap's namespace. Defaults to the operator's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = schema::dns_label)]
    pub namespace: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "self.provider != 'GatewayAPI' || has(self.gatewayClassName)",
    "message": "gatewayClassName is required with provider GatewayAPI",
}]))]
pub struct Ingress {
    /// Whose Gateway kind is written.
    pub provider: IngressProvider,

    /// The namespace of the Gateways and their certificates. Chandler manages it wherever a service has servers, with
    /// Declared access, so a member reads only the keys of its own servers.
    #[schemars(transform = schema::dns_label)]
    pub namespace: Name,

    /// The labels of the gateway Pods, for Istio. Defaults to istio: ingressgateway.
    // The schema has no default, since a client-side apply would merge the user's labels with it.
    #[serde(skip_serializing_if = "is_default_selector")]
    #[schemars(transform = schema::labels, extend("minProperties" = 1, "x-kubernetes-map-type" = "atomic"))]
    pub selector: Pairs,

    /// The GatewayClass, for GatewayAPI.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = schema::object_name)]
    pub gateway_class_name: Option<String>,
}

impl Default for Ingress {
    fn default() -> Self {
        Self {
            provider: IngressProvider::Istio,
            namespace: "istio-ingress".into(),
            selector: Pairs::from([("istio".to_owned(), "ingressgateway".to_owned())]),
            gateway_class_name: None,
        }
    }
}

fn is_default_selector(selector: &Pairs) -> bool {
    *selector == Ingress::default().selector
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum IngressProvider {
    Istio,
    GatewayAPI,
}

/// What the operator last saw of the Platform.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlatformStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// The cluster that is primary now. It follows spec.primaryCluster once the old one is demoted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub primary_cluster: Option<Name>,

    /// What waits for approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Approval>,

    /// How many objects are no longer declared, but were left in place: they were made for an earlier
    /// Platform of this name or for a cluster that has left, have no valid seal, or came back after a deletion.
    #[serde(default)]
    pub orphan_count: u32,

    /// Up to 20 of those objects, from each cluster in turn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub orphans: Vec<String>,

    /// With modelFrom, a digest of the whole model. chandler diff --plan tells by it whether files change the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_digest: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    /// Set the annotation chandler.dev/approve on the Platform to this value to release exactly this list.
    pub digest: String,

    /// How many steps wait.
    pub count: u32,

    /// The steps, grouped by what they delete or move; at most 50 lines.
    pub waiting: Vec<String>,
}
