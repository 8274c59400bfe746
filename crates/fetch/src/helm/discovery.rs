//! What Helm is told of a member's version and APIs. It becomes `.Capabilities`.

use std::collections::BTreeMap;

use chandler_core::plan::Capabilities;
use serde_json::{Value, json};

pub const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
/// Helm needs one even for a chart that never reads it.
const ANY_VERSION: &str = "v1.30.0";

pub fn version(capabilities: &Capabilities) -> Value {
    let version = Some(&*capabilities.version).filter(|it| !it.is_empty()).unwrap_or(ANY_VERSION);
    let mut numbers = version.trim_start_matches('v').split('.');
    json!({ "gitVersion": version, "major": numbers.next(), "minor": numbers.next() })
}

/// The group, the version and perhaps the kind.
fn parts(api: &str) -> (&str, &str, Option<&str>) {
    match api.split('/').collect::<Vec<_>>()[..] {
        ["v1", kind] => ("", "v1", Some(kind)),
        [group, version, kind, ..] => (group, version, Some(kind)),
        [group, version] => (group, version, None),
        _ => ("", api, None),
    }
}

/// The core group, or all others. Only the kinds count, so the resources have made-up names.
pub fn groups(capabilities: &Capabilities, is_core: bool) -> Value {
    let mut groups: BTreeMap<&str, BTreeMap<&str, Vec<Value>>> = BTreeMap::new();
    // With no group at all, Helm would assume its own.
    for (group, version, kind) in capabilities.apis.iter().map(|api| parts(api)).chain([("", "v1", None)]) {
        let resource = |kind: &str| {
            let response = json!({ "group": group, "version": version, "kind": kind });
            json!({ "resource": kind.to_lowercase(), "responseKind": response, "scope": "Namespaced" })
        };
        groups.entry(group).or_default().entry(version).or_default().extend(kind.map(resource));
    }
    let item = |(group, versions): (&str, BTreeMap<_, _>)| {
        let versions =
            versions.into_iter().map(|(version, resources)| json!({ "version": version, "resources": resources }));
        json!({ "metadata": { "name": group }, "versions": versions.collect::<Value>() })
    };
    let items: Value = groups.into_iter().filter(|(group, _)| group.is_empty() == is_core).map(item).collect();
    json!({ "apiVersion": "apidiscovery.k8s.io/v2", "kind": "APIGroupDiscoveryList", "items": items })
}

/// For an API of the chart's `crds/`, which Helm would have installed by now. It has no objects yet.
pub fn resources(capabilities: &Capabilities, api: &str) -> Option<Value> {
    let kinds = capabilities.apis.iter().filter_map(|it| it.strip_prefix(api)?.strip_prefix('/'));
    let resources: Value =
        kinds.map(|kind| json!({ "name": kind.to_lowercase(), "kind": kind, "namespaced": true })).collect();
    capabilities
        .apis
        .contains(api)
        .then(|| json!({ "kind": "APIResourceList", "groupVersion": api, "resources": resources }))
}
