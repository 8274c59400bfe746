//! What is changed on an object that is handed back: only its labels, annotations and field managers.

use chandler_api::{Name, keys};
use chandler_core::{
    json::{Meta, ObjectExt, items},
    object::{Kind, label},
};
use serde_json::{Value, json};

pub const PREFIX: &str = "chandler.dev/";
pub const HELM_MANAGER: &str = "helm";

/// A merge patch, which fails if the object has changed. `release` is the namespace and name of the one that gets it.
///
/// A Namespace may have stores and other owners, so it stays Chandler's, but is never deleted.
pub fn handed_back(kind: &Kind, object: &Value, release: Option<[&Name; 2]>) -> Value {
    let mut patch = json!({ "metadata": { "resourceVersion": object.meta(Meta::ResourceVersion) } });
    if *kind == Kind::Namespace {
        patch.set_annotation(keys::PRUNE, "disabled");
    } else {
        for marks in ["labels", "annotations"] {
            let keys = object.metadata()[marks].as_object().into_iter().flat_map(|it| it.keys());
            keys.filter(|key| key.starts_with(PREFIX)).for_each(|key| patch["metadata"][marks][key] = Value::Null);
        }
        if label(object, keys::MANAGED_BY) == Some(keys::MANAGER) {
            patch["metadata"]["labels"][keys::MANAGED_BY] = Value::Null;
        }
        if release.is_some() {
            patch.set_meta(Meta::ManagedFields, managed_by_helm(object));
        }
    }
    if let Some([namespace, name]) = release {
        patch.set_label(keys::MANAGED_BY, "Helm");
        patch.set_annotation("meta.helm.sh/release-name", name.as_str());
        patch.set_annotation("meta.helm.sh/release-namespace", namespace.as_str());
    }
    patch
}

/// Helm 4 applies server-side and does not force, so it could neither change nor remove a field of Chandler's.
fn managed_by_helm(object: &Value) -> Value {
    let is_applied = |entry: &Value| {
        entry["operation"] == "Apply"
            && entry["subresource"].is_null()
            && [keys::MANAGER, HELM_MANAGER].iter().any(|it| entry["manager"] == *it)
    };
    let (mut applied, mut entries): (Vec<_>, Vec<_>) =
        items(object.meta(Meta::ManagedFields)).cloned().partition(is_applied);
    applied.sort_by_key(|entry| entry["manager"] == keys::MANAGER);
    entries.extend(applied.into_iter().reduce(|mut all, entry| {
        json_patch::merge(&mut all, &entry);
        all
    }));
    entries.iter_mut().filter(|it| is_applied(it)).for_each(|it| it["manager"] = HELM_MANAGER.into());
    entries.into()
}
