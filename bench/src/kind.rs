//! The kinds that the benchmark touches.

use anyhow::Result;
use serde_json::{Value, json};

use crate::api::Api;

#[derive(Clone, Copy)]
pub struct Kind {
    pub api_version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
}

impl Kind {
    pub const NAMESPACE: Self = Self::new("v1", "Namespace", "namespaces");
    pub const SECRET: Self = Self::new("v1", "Secret", "secrets");
    pub const CONFIG_MAP: Self = Self::new("v1", "ConfigMap", "configmaps");
    pub const DEPLOYMENT: Self = Self::new("apps/v1", "Deployment", "deployments");
    pub const POD: Self = Self::new("v1", "Pod", "pods");
    pub const ACCOUNT: Self = Self::new("v1", "ServiceAccount", "serviceaccounts");
    pub const QUOTA: Self = Self::new("v1", "ResourceQuota", "resourcequotas");
    pub const LIMITS: Self = Self::new("v1", "LimitRange", "limitranges");
    pub const ROLE: Self = Self::new("rbac.authorization.k8s.io/v1", "Role", "roles");
    pub const BINDING: Self = Self::new("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings");
    pub const STORE: Self = Self::new("external-secrets.io/v1", "SecretStore", "secretstores");
    pub const EXTERNAL_SECRET: Self = Self::new("external-secrets.io/v1", "ExternalSecret", "externalsecrets");
    pub const PLATFORM: Self = Self::new("chandler.dev/v1alpha1", "Platform", "platforms");
    pub const MANAGED: Self = Self::new("chandler.dev/v1alpha1", "ManagedNamespace", "managednamespaces");
    pub const CLASS: Self = Self::new("chandler.dev/v1alpha1", "NamespaceClass", "namespaceclasses");
    pub const REQUEST: Self = Self::new("chandler.dev/v1alpha1", "NamespaceRequest", "namespacerequests");
    pub const ROW: Self = Self::new("chandler.dev/v1alpha1", "WorkloadCluster", "workloadclusters");
    pub const REFRESH: Self = Self::new("chandler.dev/v1alpha1", "ClusterSecretRefresh", "clustersecretrefreshes");
    pub const SERVICE: Self = Self::new("chandler.dev/v1alpha1", "OptionalService", "optionalservices");

    const fn new(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self { api_version, name, plural }
    }

    /// An empty namespace means all of them, or none; an empty name means the collection.
    pub fn path(self, namespace: &str, name: &str) -> String {
        let root = if self.api_version == "v1" { "api" } else { "apis" };
        let within = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
        format!("/{root}/{}{within}/{}/{name}", self.api_version, self.plural).trim_end_matches('/').into()
    }

    /// Completes `content` with its type and name.
    pub fn object(self, name: &str, mut content: Value) -> Value {
        content["apiVersion"] = self.api_version.into();
        content["kind"] = self.name.into();
        content["metadata"]["name"] = name.into();
        content
    }

    pub async fn apply(self, api: &Api, namespace: &str, name: &str, content: Value) -> Result<()> {
        api.apply(&self.path(namespace, name), &self.object(name, content)).await
    }
}

/// The content of a ResourceQuota.
pub fn quota(pods: &str) -> Value {
    json!({ "spec": { "hard": { "pods": pods } } })
}

/// The content of a Deployment of one Pod, whose label and container are called `app`.
pub fn deployment(app: &str, image: &str) -> Value {
    let labels = json!({ "app": app });
    let pod =
        json!({ "metadata": { "labels": labels }, "spec": { "containers": [{ "name": "app", "image": image }] } });
    json!({ "spec": { "selector": { "matchLabels": labels }, "template": pod } })
}

/// What its controller writes once that generation is available.
pub fn rolled_out(generation: &Value) -> Value {
    let conditions = [("Available", "MinimumReplicasAvailable"), ("Progressing", "NewReplicaSetAvailable")]
        .map(|(type_, reason)| json!({ "type": type_, "status": "True", "reason": reason }));
    json!({ "status": {
        "observedGeneration": generation, "conditions": conditions,
        "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
    } })
}
