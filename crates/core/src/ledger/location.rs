//! Where a ledger is kept: in a ConfigMap of its operator's namespace.

use std::collections::BTreeSet;

use chandler_api::{Name, keys};
use k8s_openapi::api::rbac::v1::ClusterRoleBinding;
use serde_json::Value;

use crate::{
    json::{ObjectExt, view},
    object::label,
};

/// A format that this release could not read would have another key.
pub const DATA_KEY: &str = "ledger.v1.json";

pub fn config_map_name(platform: &str) -> String {
    format!("chandler-ledger-{platform}")
}

/// If this ConfigMap is a ledger, open or closed: its operator's namespace, and its Platform.
pub fn locate(config_map: &Value) -> Option<(Name, Name)> {
    let platform = label(config_map, keys::LEDGER).and(label(config_map, keys::PLATFORM))?;
    let namespace = Some(config_map.namespace()).filter(|it| !it.is_empty())?;
    (config_map.name() == config_map_name(platform)).then(|| (namespace.into(), platform.into()))
}

/// A ledger is closed once its Platform is deleted and cleaned up after.
pub fn is_open(config_map: &Value) -> bool {
    label(config_map, keys::LEDGER) != Some("closed")
}

/// The labels of the binding that gives an operator its rights.
pub const INSTALLATION_LABELS: &str = "app.kubernetes.io/name=chandler";

/// The namespace of the account that such a binding is for.
pub fn bound_namespace(binding: &Value) -> Option<Name> {
    let mut subjects = view::<ClusterRoleBinding>(binding).subjects?.into_iter();
    subjects.find(|subject| subject.kind == "ServiceAccount")?.namespace.map(Name::new)
}

/// The namespaces that have an operator. Those in `bound` are certain, since no tenant can make a ClusterRoleBinding.
/// Anyone can make a ConfigMap, so a ledger counts only for a Platform that `is_served_elsewhere` and has no ledger in
/// a certain one.
pub fn installations<'a>(
    bound: BTreeSet<&'a str>,
    ledgers: &[(&'a str, &'a str)],
    is_served_elsewhere: impl Fn(&str) -> bool,
) -> BTreeSet<&'a str> {
    let located: BTreeSet<_> =
        ledgers.iter().filter(|(namespace, _)| bound.contains(namespace)).map(|(_, it)| it).collect();
    let credible = ledgers.iter().filter(|(_, platform)| is_served_elsewhere(platform) && !located.contains(platform));
    credible.map(|(namespace, _)| *namespace).chain(bound.iter().copied()).collect()
}
