//! The account that Chandler uses on a joined cluster, and its rights.

use kube::Client;
use serde_json::{Value, json};

use super::{apply, delete};
use crate::{
    api::keys,
    credential::{MEMBER_ACCOUNT, MEMBER_NAMESPACE},
    plan::mark_key,
};

const RBAC: &str = "rbac.authorization.k8s.io";
const WIDE_BINDING: &str = "chandler-member-any-resource";
const MANAGE: [&str; 6] = ["get", "list", "watch", "create", "patch", "delete"];

/// The kind, collection and name of each part. The first owns the rest, so that the account can remove all of
/// itself with one request.
fn parts() -> [(&'static str, String, &'static str); 6] {
    let rbac = |rest: &str| format!("/apis/{RBAC}/v1/{rest}");
    [
        ("ClusterRole", rbac("clusterroles"), MEMBER_ACCOUNT),
        ("ServiceAccount", format!("/api/v1/namespaces/{MEMBER_NAMESPACE}/serviceaccounts"), MEMBER_ACCOUNT),
        ("Role", rbac(&format!("namespaces/{MEMBER_NAMESPACE}/roles")), MEMBER_ACCOUNT),
        ("RoleBinding", rbac(&format!("namespaces/{MEMBER_NAMESPACE}/rolebindings")), MEMBER_ACCOUNT),
        ("ClusterRoleBinding", rbac("clusterrolebindings"), MEMBER_ACCOUNT),
        ("ClusterRoleBinding", rbac("clusterrolebindings"), WIDE_BINDING),
    ]
}

fn rule(groups: &[&str], resources: &[&str], verbs: &[&str], name: Option<&str>) -> Value {
    let mut rule = json!({ "apiGroups": groups, "resources": resources, "verbs": verbs });
    if let Some(name) = name {
        rule["resourceNames"] = json!([name]);
    }
    rule
}

fn content(kind: &str, name: &str) -> Value {
    let binding = |kind: &str, role: &str| {
        let subject = json!({ "kind": "ServiceAccount", "name": MEMBER_ACCOUNT, "namespace": MEMBER_NAMESPACE });
        json!({ "roleRef": { "apiGroup": RBAC, "kind": kind, "name": role }, "subjects": [subject] })
    };
    match kind {
        "ClusterRole" => json!({ "rules": [
            rule(&[""], &["namespaces", "secrets"], &MANAGE, None),
            rule(&["external-secrets.io"], &["secretstores", "externalsecrets"], &MANAGE, None),
            rule(&["networking.istio.io", "gateway.networking.k8s.io"], &["gateways"], &MANAGE, None),
            rule(&["apiextensions.k8s.io"], &["customresourcedefinitions"], &["list", "watch"], None),
            rule(&[RBAC], &["clusterroles"], &["delete"], Some(MEMBER_ACCOUNT)),
        ] }),
        "Role" => json!({ "rules": [
            rule(&[""], &["configmaps"], &MANAGE, Some(&mark_key().name)),
            rule(&[""], &["serviceaccounts/token"], &["create"], Some(MEMBER_ACCOUNT)),
        ] }),
        "RoleBinding" => binding("Role", name),
        "ClusterRoleBinding" => binding("ClusterRole", if name == WIDE_BINDING { "cluster-admin" } else { name }),
        _ => json!({ "automountServiceAccountToken": false }),
    }
}

/// Makes or repairs the account. Rights that an earlier run widened stay wide.
pub async fn install(client: &Client, any_resource: bool) -> anyhow::Result<()> {
    let mut owners = json!([]);
    for (kind, collection, name) in parts().into_iter().filter(|(.., name)| any_resource || *name != WIDE_BINDING) {
        let mut manifest = content(kind, name);
        manifest["apiVersion"] = if kind == "ServiceAccount" { "v1".to_owned() } else { format!("{RBAC}/v1") }.into();
        manifest["kind"] = kind.into();
        manifest["metadata"] =
            json!({ "name": name, "labels": { keys::MANAGED_BY: keys::MANAGER }, "ownerReferences": owners });
        let stored = apply(client, &format!("{collection}/{name}"), &manifest).await?;
        if kind == "ClusterRole" {
            owners = json!([{ "apiVersion": manifest["apiVersion"], "kind": kind, "name": name, "uid": stored["metadata"]["uid"] }]);
        }
    }
    Ok(())
}

/// Returns whether there was an account. As the account itself, it leaves the rest to garbage collection.
pub async fn remove(client: &Client, as_itself: bool) -> anyhow::Result<bool> {
    let mut found = false;
    for (_, collection, name) in parts().into_iter().take(if as_itself { 1 } else { usize::MAX }) {
        found |= delete(client, &format!("{collection}/{name}")).await?;
    }
    Ok(found)
}
