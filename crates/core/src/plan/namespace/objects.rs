//! The content of the objects that carry secrets from the provisioner to a cluster.

use std::collections::BTreeSet;

use chandler_api::{Name, Pairs, keys};
use serde_json::{Value, json};
use smol_str::format_smolstr;

use crate::{
    neighbours::eso,
    object::{Category, Digest, Kind},
    plan::{Object, Role, SecretCopy, StoreServer, Version},
};

/// No Secret can have this name. Empty `resourceNames` would allow every name, and ESO fails a store that may get none.
pub const NO_SECRET: &str = "chandler:nothing-declared";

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
    let mut account = Object::new(Category::Access, Version::V1, &content);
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
            named["resourceNames"] = if names.is_empty() { json!([NO_SECRET]) } else { json!(names) };
            // Create cannot be limited by name.
            [named].into_iter().chain((role == Role::Writer).then(|| rule(&["create"]))).collect()
        }
    };
    Object::new(Category::Access, Version::V1, &json!({ "rules": rules }))
}

pub fn binding(name: &Name, namespace: &str, accounts: &[Name]) -> Object {
    let subject = |account| json!({ "kind": "ServiceAccount", "name": account, "namespace": namespace });
    let content = json!({
        "roleRef": { "apiGroup": Kind::Role.group(), "kind": "Role", "name": name },
        "subjects": accounts.iter().map(subject).collect::<Vec<_>>(),
    });
    let mut binding = Object::new(Category::Access, Version::V1, &content);
    binding.after = Some((Kind::Role, name.clone()));
    binding.force = true;
    binding
}

pub fn store(role: Role, namespace: &str, server: &StoreServer) -> Object {
    let bearer_token = eso::SecretKeySelector { name: role.secret().into(), key: "token".into() };
    let kubernetes = eso::KubernetesProvider {
        remote_namespace: namespace.into(),
        server: eso::KubernetesServer { url: server.url.clone(), ca_bundle: server.ca_bundle.clone() },
        auth: eso::KubernetesAuth { token: eso::TokenAuth { bearer_token } },
    };
    let mut store =
        using_token(role, &json!({ "spec": eso::SecretStoreSpec { provider: eso::Providers { kubernetes } } }));
    store.force = true;
    store
}

/// What only the source Secret can say, its type and its version, is added when this is written.
pub fn external_secret(name: &str, copy: &SecretCopy) -> Object {
    let remote = |property| Some(eso::RemoteRef { key: copy.source.name.clone(), property });
    let one_key = |(key, target): &(Name, Name)| eso::DataEntry {
        secret_key: Some(target.clone()),
        remote_ref: remote(Some(key.clone())),
        ..Default::default()
    };
    let all_keys = copy.keys.is_empty().then(|| eso::DataEntry { extract: remote(None), ..Default::default() });
    // ESO takes these for Go templates, in which `{{ .password }}` would put a value into an annotation.
    let literal =
        |pairs: &Pairs| pairs.iter().map(|(key, it)| (key.clone(), it.replace("{{", r#"{{ "{{" }}"#))).collect();
    let metadata = eso::TemplateMetadata { labels: literal(&copy.labels), annotations: literal(&copy.annotations) };
    let metadata = Some(metadata).filter(|it| !(it.labels.is_empty() && it.annotations.is_empty()));
    let template = eso::SecretTemplate { type_: copy.stated_type().map(Name::new), metadata };
    let template = Some(template).filter(|it| it.type_.is_some() || it.metadata.is_some());
    let spec = eso::ExternalSecretSpec {
        secret_store_ref: eso::StoreRef { kind: "SecretStore".into(), name: Role::Reader.store().into() },
        target: eso::TargetSecret { name: name.into(), template },
        data: copy.keys.iter().map(one_key).collect(),
        data_from: Vec::from_iter(all_keys),
    };
    using_token(Role::Reader, &json!({ "spec": spec }))
}

/// It has no data: that is read from the source Secret each time that it is written.
pub fn direct_copy(copy: &SecretCopy) -> Object {
    let content = json!({ "metadata": { "labels": copy.labels, "annotations": copy.annotations } });
    let mut object = Object::new(Category::Store, Version::V1, &content);
    object.digest = Digest::of([json!([content, copy.source.to_string(), copy.keys, copy.type_]).to_string()]);
    object.force = true;
    object
}

fn using_token(role: Role, content: &Value) -> Object {
    let mut object = Object::new(Category::Store, Version::V1OrBeta, content);
    object.after = Some((Kind::Secret, role.secret().into()));
    object
}
