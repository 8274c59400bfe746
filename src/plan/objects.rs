//! The content of the objects that carry secrets from the provisioner to a cluster.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use smol_str::format_smolstr;

use super::{Object, Role, StoreServer, Version};
use crate::{
    api::{Name, keys},
    object::{Class, Kind},
};

/// The name of a Role and of its binding: one for all clusters with `Namespace` access, and one for each
/// cluster with `Declared` access.
pub fn rbac_name(role: Role, cluster: Option<&str>) -> Name {
    match cluster {
        Some(cluster) => format_smolstr!("chandler:{}", role.account(cluster)),
        None => format_smolstr!("chandler:{}", role.secret()),
    }
}

pub fn account(role: Role, cluster: &str, identity: &Name, binding: Name) -> Object {
    let content = json!({
        "metadata": {
            "labels": { keys::CLUSTER: cluster, keys::ROLE: role.label() },
            "annotations": { keys::CLUSTER_UID: identity, keys::SECRET_NAME: role.secret() },
        },
        "automountServiceAccountToken": false,
    });
    // An account that is made after its binding never has a token that does not work yet.
    let mut account = Object::new(Class::Access, Version::V1, &content);
    account.after = Some((Kind::RoleBinding, binding));
    account.cluster_uid = Some(identity.clone());
    account
}

/// A Role for these Secrets, or with `None` for all of them.
pub fn role(role: Role, secrets: Option<&BTreeSet<Name>>) -> Object {
    let rule = |verbs: &[&str]| json!({ "apiGroups": [""], "resources": ["secrets"], "verbs": verbs });
    let rules: Vec<Value> = match (secrets, role) {
        (None, Role::Reader) => vec![rule(&["get", "list"])],
        (None, Role::Writer) => vec![rule(&["get", "create", "update", "delete"])],
        (Some(names), _) => {
            let mut named = rule(if role == Role::Writer { &["get", "update", "delete"] } else { &["get"] });
            named["resourceNames"] = json!(names);
            // Empty resourceNames would allow every name, and create cannot be limited by name.
            let named = (!names.is_empty()).then_some(named);
            named.into_iter().chain((role == Role::Writer).then(|| rule(&["create"]))).collect()
        }
    };
    Object::new(Class::Access, Version::V1, &json!({ "rules": rules }))
}

pub fn binding(name: &Name, namespace: &str, accounts: &[Name]) -> Object {
    let subject = |account| json!({ "kind": "ServiceAccount", "name": account, "namespace": namespace });
    let content = json!({
        "roleRef": { "apiGroup": Kind::Role.group(), "kind": "Role", "name": name },
        "subjects": accounts.iter().map(subject).collect::<Vec<_>>(),
    });
    let mut binding = Object::new(Class::Access, Version::V1, &content);
    binding.after = Some((Kind::Role, name.clone()));
    binding.force = true;
    binding
}

pub fn store(role: Role, namespace: &str, server: &StoreServer) -> Object {
    let mut provider = json!({
        "remoteNamespace": namespace,
        "server": { "url": server.url },
        "auth": { "token": { "bearerToken": { "name": role.secret(), "key": "token" } } },
    });
    if let Some(bundle) = &server.ca_bundle {
        provider["server"]["caBundle"] = bundle.as_str().into();
    }
    let mut store = using_token(role, &json!({ "spec": { "provider": { "kubernetes": provider } } }));
    store.force = true;
    store
}

pub fn external_secret(name: &str, type_: Option<&str>) -> Object {
    let mut spec = json!({
        "secretStoreRef": { "kind": "SecretStore", "name": Role::Reader.store() },
        "target": { "name": name },
        "dataFrom": [{ "extract": { "key": name } }],
    });
    if let Some(type_) = type_ {
        spec["target"]["template"] = json!({ "type": type_ });
    }
    using_token(Role::Reader, &json!({ "spec": spec }))
}

fn using_token(role: Role, content: &Value) -> Object {
    let mut object = Object::new(Class::Store, Version::V1OrBeta, content);
    object.after = Some((Kind::Secret, role.secret().into()));
    object
}
