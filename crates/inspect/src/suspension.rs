//! The patches that suspend and resume an object or a cluster.

use chandler_api::keys;
use chandler_core::{
    inputs::joined,
    json::{Meta, ObjectExt},
};
use serde_json::{Value, json};

use crate::live::ObjectPatch;

pub fn of_object(suspend: bool) -> ObjectPatch {
    ObjectPatch::Merge(json!({ "spec": { "suspend": suspend } }))
}

/// The JSON patch for the Platform, unless there is nothing to change. Applying the Platform's file again would take
/// the field away, and leaves the annotation.
pub fn of_cluster(platform: &Value, cluster: &str, suspend: bool) -> Option<ObjectPatch> {
    let (key, annotations) = (format!("{}{cluster}", keys::SUSPEND_PREFIX), platform.meta(Meta::Annotations));
    let path = format!("/metadata/annotations/{}", key.replace('/', "~1"));
    let annotate = match (suspend, annotations.is_null()) {
        (true, true) => Some(json!({ "op": "add", "path": "/metadata/annotations", "value": { key: "true" } })),
        (true, false) => Some(json!({ "op": "add", "path": path, "value": "true" })),
        (false, _) => annotations.get(&key).map(|_| json!({ "op": "remove", "path": path })),
    };
    let changes: Vec<_> = entry_change(platform, cluster, suspend).into_iter().chain(annotate).collect();
    // The test makes the patch fail if the list has changed since it was read.
    let test = json!({ "op": "test", "path": "/metadata/generation", "value": platform.meta(Meta::Generation) });
    (!changes.is_empty()).then(|| ObjectPatch::Json([test].into_iter().chain(changes).collect()))
}

fn entry_change(platform: &Value, cluster: &str, suspend: bool) -> Option<Value> {
    let entries = platform.spec()["clusters"].as_array();
    let entry = json!({ "name": cluster, "suspend": true });
    if let Some(mut joined) = joined::unlisted(platform).into_iter().find(|entry| entry["name"] == cluster) {
        joined["suspend"] = suspend.into();
        let path = format!("/metadata/annotations/{}", joined::key(cluster).replace('/', "~1"));
        return Some(json!({ "op": "add", "path": path, "value": joined.to_string() }));
    }
    let at = entries.and_then(|entries| entries.iter().position(|entry| entry["name"] == cluster));
    Some(match (at, entries) {
        (Some(at), Some(entries)) if !suspend && entries[at] == entry => {
            json!({ "op": "remove", "path": format!("/spec/clusters/{at}") })
        }
        (Some(at), _) => json!({ "op": "add", "path": format!("/spec/clusters/{at}/suspend"), "value": suspend }),
        (None, _) if !suspend => return None,
        (None, Some(_)) => json!({ "op": "add", "path": "/spec/clusters/-", "value": entry }),
        (None, None) => json!({ "op": "add", "path": "/spec/clusters", "value": [entry] }),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patched(spec: &Value, suspend: bool) -> Value {
        let mut platform = json!({ "metadata": { "generation": 3 }, "spec": spec });
        let Some(ObjectPatch::Json(operations)) = of_cluster(&platform, "edge1", suspend) else { panic!("no patch") };
        let patch: json_patch::Patch = serde_json::from_value(operations.into()).unwrap();
        json_patch::patch(&mut platform, &patch).unwrap();
        platform["spec"].take()
    }

    #[test]
    fn a_discovered_cluster_has_an_entry_only_while_it_is_suspended() {
        let entry = json!({ "name": "edge1", "suspend": true });
        assert_eq!(patched(&json!({}), true), json!({ "clusters": [entry] }));

        let others = json!({ "clusters": [{ "name": "core1" }] });
        let suspended = patched(&others, true);
        assert_eq!(suspended, json!({ "clusters": [{ "name": "core1" }, entry] }));
        assert_eq!(patched(&suspended, false), others);
        assert!(of_cluster(&json!({ "spec": others }), "edge1", false).is_none());
    }

    #[test]
    fn a_joined_cluster_that_the_file_lacks_gets_no_entry_that_would_hide_its_own() {
        let annotations = json!({ joined::key("edge1"): r#"{"name":"edge1","index":4,"suspend":true}"# });
        let change = entry_change(&json!({ "metadata": { "annotations": annotations } }), "edge1", false).unwrap();
        assert_eq!(change["path"], "/metadata/annotations/joined.chandler.dev~1edge1");
        let entry: Value = serde_json::from_str(change["value"].as_str().unwrap()).unwrap();
        assert_eq!(entry, json!({ "name": "edge1", "index": 4, "suspend": false }));
    }

    #[test]
    fn a_listed_cluster_keeps_its_entry() {
        let spec = |suspend: bool| json!({ "clusters": [{ "name": "edge1", "index": 4, "suspend": suspend }] });
        assert_eq!(patched(&spec(false), true), spec(true));
        assert_eq!(patched(&spec(true), false), spec(false));
    }
}
