//! NamespaceRequests, made by teams that have only the chart's team role, and the right to get their own Secrets.

mod abuse;
pub mod commands;
mod deletion;
mod refusals;
mod reviews;
mod serving;

use anyhow::ensure;
use serde_json::{Value, json};
use testbed::{Client, eventually};

use crate::{secrets::support::arrives, support::*};

pub const REQUEST: &str = "NamespaceRequest";
pub const CLASS: &str = "NamespaceClass";
pub const MANAGED: &str = "ManagedNamespace";

/// The class `team`, on core1 and core2, with `more` merged into its spec.
pub fn class(more: Value) -> Value {
    let hard = json!({ "pods": "${{ string(ns.values.pods) }}" });
    let quota = json!({ "apiVersion": "v1", "kind": "ResourceQuota", "metadata": { "name": "quota" }, "spec": { "hard": hard } });
    let mut spec = json!({
        "clusterSelector": { "matchLabels": { "tier": "core" } },
        "values": { "pods": 10, "note": "" },
        "validations": [{ "expression": "ns.values.pods <= 200", "message": "ask for more than 200 pods" }],
        "labels": { "team": "${{ ns.requestedBy }}" },
        "annotations": { "note": "${{ ns.values.note }}" },
        "resources": resources(&[quota, json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "welcome" } })]),
        "requests": { "namespaceSelector": { "matchLabels": { "tenant": "true" } } },
    });
    json_patch::merge(&mut spec, &more);
    object(CLASS, "team", spec)
}

pub fn storeless() -> Value {
    json!({ "secretStore": { "enabled": false } })
}

/// A fleet with [`class`], and the team `shop`.
pub async fn offering(more: Value) -> (Bench, Team) {
    let bench = Bench::start().await;
    supply(&bench, class(more)).await;
    let shop = Team::onboard(&bench, "shop").await;
    (bench, shop)
}

/// A request of the class `team`, unless `spec` names another.
pub fn request(namespace: &str, name: &str, mut spec: Value) -> Value {
    if spec["class"].is_null() {
        spec["class"] = "team".into();
    }
    json!({ "apiVersion": "chandler.dev/v1alpha1", "kind": REQUEST, "metadata": { "namespace": namespace, "name": name }, "spec": spec })
}

/// Lets a team get these of its Secrets, or with none named, all.
pub async fn let_read(bench: &Bench, namespace: &str, names: &[&str]) {
    let (version, metadata) = ("rbac.authorization.k8s.io/v1", json!({ "namespace": namespace, "name": "secrets" }));
    let rule = json!({ "apiGroups": [""], "resources": ["secrets"], "verbs": ["get"], "resourceNames": names });
    let role = json!({ "apiVersion": version, "kind": "Role", "metadata": metadata, "rules": [rule] });
    let binding = json!({
        "apiVersion": version, "kind": "RoleBinding", "metadata": metadata,
        "roleRef": { "kind": "Role", "name": "secrets" },
        "subjects": [{ "kind": "ServiceAccount", "namespace": namespace, "name": "team" }],
    });
    bench.provisioner.apply(json!([role, binding])).await;
}

pub struct Team {
    pub namespace: String,
    pub client: Client,
}

impl Team {
    /// Does what the guide has the platform team do.
    pub async fn onboard(bench: &Bench, namespace: &str) -> Self {
        let metadata = json!({ "namespace": namespace, "name": "team" });
        let own = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": namespace, "labels": { "tenant": "true" } } });
        let account = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata });
        let binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": metadata,
            "roleRef": { "kind": "ClusterRole", "name": "chandler-team" },
            "subjects": [{ "kind": "ServiceAccount", "namespace": namespace, "name": "team" }],
        });
        bench.provisioner.apply(json!([own, account])).await;
        let_read(bench, namespace, &[]).await;
        bench.provisioner.apply(binding).await;
        let client = bench.provisioner.client_with(&bench.provisioner.mint(namespace, "team").await);
        eventually("the binding is in force", async || client.try_list(REQUEST, namespace).await).await;
        Self { namespace: namespace.to_owned(), client }
    }

    pub async fn ask(&self, name: &str, spec: Value) {
        self.client.apply(request(&self.namespace, name, spec)).await;
    }

    pub async fn withdraw(&self, name: &str) {
        self.client.delete(REQUEST, &self.namespace, name).await;
    }

    /// Waits until a condition has this reason and all these words, and returns the status.
    pub async fn sees(&self, name: &str, [type_, reason]: [&str; 2], words: &[&str]) -> Value {
        eventually(&format!("{name} has {type_} with reason {reason} and {words:?}"), async || {
            let mut request = self.client.try_get(REQUEST, &self.namespace, name).await?;
            let found = condition(&request, type_)?;
            let message = found["message"].as_str().unwrap_or_default();
            ensure!(found["reason"] == reason && words.iter().all(|word| message.contains(word)), "{found}");
            Ok(request["status"].take())
        })
        .await
    }

    pub async fn is_served(&self, name: &str) -> Value {
        self.sees(name, ["Ready", "Reconciled"], &[]).await
    }

    pub async fn is_refused(&self, name: &str, words: &[&str]) -> Value {
        self.sees(name, ["Ready", "RequestRefused"], words).await
    }

    pub async fn gets(&self, name: &str, spec: Value) -> Value {
        self.ask(name, spec).await;
        self.is_served(name).await
    }

    /// Asks, is refused with these words, and takes the request back.
    pub async fn does_not_get(&self, bench: &Bench, name: &str, spec: Value, words: &[&str]) {
        self.ask(name, spec).await;
        self.is_refused(name, words).await;
        let managed = bench.provisioner.get(MANAGED, "", name).await;
        assert!(managed.is_none_or(|it| it["spec"]["requestedBy"] != *self.namespace), "{name} was granted");
        self.withdraw(name).await;
    }
}
