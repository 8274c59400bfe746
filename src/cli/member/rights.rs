//! The objects that make up the account of a joined cluster.

use std::collections::BTreeSet;

use chandler_api::keys;
use chandler_client::credential::{MEMBER_ACCOUNT, TOKEN_SECRET, system_namespace};
use chandler_core::{
    json::{Meta, ObjectExt},
    ledger,
    plan::{SystemNamespace, membership_key},
};
use k8s_openapi::api::rbac::v1::PolicyRule;
use serde_json::{Value, json};

use super::allow::Privilege;

const RBAC: &str = "rbac.authorization.k8s.io";
const RESTART: &str = "chandler-member-restart";
const ALLOWED: &str = "chandler-member-allowed";
const READ: [&str; 2] = ["get", "list"];
const MANAGE: [&str; 6] = ["get", "list", "watch", "create", "patch", "delete"];

/// Rights that the account has only on request.
#[derive(Clone, Copy, PartialEq)]
pub enum Extra {
    AnyResource,
    Restart,
    /// What `--allow` has named, in this run and earlier ones.
    Allowed,
}

impl Extra {
    pub(super) const ALL: [Self; 3] = [Self::AnyResource, Self::Restart, Self::Allowed];

    pub(super) fn binding(self, system_namespace: SystemNamespace) -> AccountPart {
        match self {
            Self::AnyResource => cluster_binding("chandler-member-any-resource", "cluster-admin", system_namespace),
            Self::Restart => cluster_binding(RESTART, RESTART, system_namespace),
            Self::Allowed => cluster_binding(ALLOWED, ALLOWED, system_namespace),
        }
    }

    pub(super) fn parts(self, system_namespace: SystemNamespace, allowed: &[PolicyRule]) -> Vec<AccountPart> {
        let workloads = rule(&["apps"], &["deployments", "statefulsets", "daemonsets"], &["get", "patch"], None);
        let role = match self {
            Self::AnyResource => None,
            Self::Restart => Some(rbac("ClusterRole", None, RESTART, json!({ "rules": [workloads, pod_causes()] }))),
            Self::Allowed => Some(allowed_role(allowed)),
        };
        role.into_iter().chain([self.binding(system_namespace)]).collect()
    }
}

/// To say why a workload is not ready.
fn pod_causes() -> PolicyRule {
    rule(&[""], &["events", "pods"], &["list", "watch"], None)
}

pub(super) fn allowed_role(rules: &[PolicyRule]) -> AccountPart {
    rbac("ClusterRole", None, ALLOWED, json!({ "rules": rules }))
}

/// `rules`, and one more for each privilege that they do not have. An account that may delete resources must also be
/// able to follow a volume up through its owners, to read what charts commonly look up, and to see why a Pod is not ready.
pub(super) fn add_rules(mut rules: Vec<PolicyRule>, privileges: &BTreeSet<Privilege>) -> Vec<PolicyRule> {
    let asked = privileges.iter().map(|privilege| match privilege {
        Privilege::Manage { plural, group } => rule(&[group], &[plural], &MANAGE, None),
        Privilege::Bind(role) => rule(&[RBAC], &["clusterroles", "roles"], &["bind"], Some(role)),
    });
    let owners = [
        rule(&[""], &["pods"], &["get"], None),
        rule(&["apps"], &["daemonsets", "deployments", "replicasets", "statefulsets"], &["list"], None),
        rule(&["batch"], &["cronjobs", "jobs"], &["list"], None),
    ];
    let lookups = [
        rule(&[""], &["configmaps", "nodes", "persistentvolumeclaims", "serviceaccounts", "services"], &READ, None),
        rule(&["apps"], &["daemonsets", "deployments", "statefulsets"], &["get"], None),
        rule(&["apiextensions.k8s.io"], &["customresourcedefinitions"], &["get"], None),
        rule(&["networking.k8s.io"], &["ingressclasses"], &READ, None),
        rule(&["scheduling.k8s.io"], &["priorityclasses"], &READ, None),
        rule(&["storage.k8s.io"], &["storageclasses"], &READ, None),
    ];
    let has_any = !(rules.is_empty() && privileges.is_empty());
    for rule in asked.chain(owners.into_iter().chain(lookups).chain([pod_causes()]).filter(|_| has_any)) {
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    rules
}

pub(super) struct AccountPart {
    pub path: String,
    pub manifest: Value,
}

/// It owns all the other parts, so that the account can remove all of itself with one request.
pub(super) fn cluster_role(system_namespace: SystemNamespace) -> AccountPart {
    let mut rules = vec![
        rule(&[""], &["namespaces", "secrets"], &MANAGE, None),
        rule(&["external-secrets.io"], &["secretstores", "externalsecrets"], &MANAGE, None),
        rule(&["external-secrets.io"], &["pushsecrets"], &["list", "patch"], None),
        rule(&["networking.istio.io", "gateway.networking.k8s.io"], &["gateways"], &MANAGE, None),
        rule(&["apiextensions.k8s.io"], &["customresourcedefinitions"], &["list", "watch"], None),
        // Before a deletion, the operator keeps the volumes that would go with the object.
        rule(&[""], &["persistentvolumeclaims", "persistentvolumes"], &["list", "patch"], None),
        rule(&["snapshot.storage.k8s.io"], &["volumesnapshots", "volumesnapshotcontents"], &["list", "patch"], None),
        rule(&[RBAC], &["clusterroles"], &["delete"], Some(MEMBER_ACCOUNT)),
    ];
    if system_namespace == SystemNamespace::Hosted {
        // A membership that is already in kube-system still counts, and no Role can be made there.
        rules.push(rule(
            &[""],
            &["configmaps"],
            &["get", "list", "watch", "patch", "delete"],
            Some(&membership_key().name),
        ));
    }
    rbac("ClusterRole", None, MEMBER_ACCOUNT, json!({ "rules": rules }))
}

pub(super) fn binding(system_namespace: SystemNamespace) -> AccountPart {
    cluster_binding(MEMBER_ACCOUNT, MEMBER_ACCOUNT, system_namespace)
}

/// The ServiceAccount, and its rights in its own namespace.
pub(super) fn namespaced(system_namespace: SystemNamespace) -> [AccountPart; 3] {
    let account = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "automountServiceAccountToken": false });
    let rules = [
        rule(&[""], &["configmaps"], &MANAGE, Some(&membership_key().name)),
        rule(&[""], &["serviceaccounts/token"], &["create"], Some(MEMBER_ACCOUNT)),
    ];
    [
        part(&system_namespace::collection(system_namespace, "serviceaccounts"), MEMBER_ACCOUNT, account),
        rbac("Role", Some(system_namespace), MEMBER_ACCOUNT, json!({ "rules": rules })),
        rbac("RoleBinding", Some(system_namespace), MEMBER_ACCOUNT, bind("Role", MEMBER_ACCOUNT, system_namespace)),
    ]
}

/// The cluster writes a token of the account into it, which does not expire.
pub(super) fn token_secret(system_namespace: SystemNamespace) -> AccountPart {
    let mut secret = json!({ "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token" });
    secret.set_annotation("kubernetes.io/service-account.name", MEMBER_ACCOUNT);
    part(&system_namespace::collection(system_namespace, "secrets"), TOKEN_SECRET, secret)
}

/// Where the account is that this binding names.
pub(super) fn bound_namespace(binding: &Value) -> Option<SystemNamespace> {
    let bound = ledger::bound_namespace(binding)?;
    SystemNamespace::ALL.into_iter().find(|system_namespace| bound == system_namespace.namespace())
}

fn cluster_binding(name: &str, role: &str, system_namespace: SystemNamespace) -> AccountPart {
    rbac("ClusterRoleBinding", None, name, bind("ClusterRole", role, system_namespace))
}

fn bind(kind: &str, role: &str, system_namespace: SystemNamespace) -> Value {
    let subject =
        json!({ "kind": "ServiceAccount", "name": MEMBER_ACCOUNT, "namespace": system_namespace.namespace() });
    json!({ "roleRef": { "apiGroup": RBAC, "kind": kind, "name": role }, "subjects": [subject] })
}

fn rule(groups: &[&str], resources: &[&str], verbs: &[&str], name: Option<&str>) -> PolicyRule {
    let words = |words: &[&str]| words.iter().map(|word| word.to_string()).collect();
    PolicyRule {
        api_groups: Some(words(groups)),
        resources: Some(words(resources)),
        verbs: words(verbs),
        resource_names: name.map(|name| words(&[name])),
        non_resource_urls: None,
    }
}

fn rbac(kind: &str, system_namespace: Option<SystemNamespace>, name: &str, mut manifest: Value) -> AccountPart {
    manifest.set_type_meta(&format!("{RBAC}/v1"), kind);
    let scope = system_namespace
        .map(|system_namespace| format!("namespaces/{}/", system_namespace.namespace()))
        .unwrap_or_default();
    part(&format!("/apis/{RBAC}/v1/{scope}{}s", kind.to_lowercase()), name, manifest)
}

fn part(collection: &str, name: &str, mut manifest: Value) -> AccountPart {
    manifest.set_meta(Meta::Name, name);
    manifest.set_label(keys::MANAGED_BY, keys::MANAGER);
    AccountPart { path: format!("{collection}/{name}"), manifest }
}
