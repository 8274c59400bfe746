//! What a merge patch takes away without saying so, since it replaces lists.

use serde_json::Value;

use super::error::child_path;
use crate::{clip::one_line, json::ObjectExt};

/// The first named item of a list, or field of a container, that merging `patch` into `manifest` would drop.
pub(super) fn first(manifest: &Value, patch: &Value, path: &str) -> Option<String> {
    match (manifest, patch) {
        (Value::Object(before), Value::Object(patch)) => {
            patch.iter().find_map(|(key, patch)| first(before.get(key)?, patch, &child_path(path, key)))
        }
        (Value::Array(_), Value::Array(_)) => replaced(manifest, patch, path),
        _ => None,
    }
}

/// Within a list nothing is merged, so what `after` does not repeat is gone.
fn replaced(before: &Value, after: &Value, path: &str) -> Option<String> {
    match before {
        Value::Object(fields) => {
            fields.iter().find_map(|(key, value)| replaced(value, &after[key], &child_path(path, key)))
        }
        Value::Array(items) => items.iter().enumerate().find_map(|(at, item)| {
            let Some(name) = name_of(item) else { return replaced(item, &after[at], &format!("{path}[{at}]")) };
            // A volume may be mounted several times.
            let earlier = items[..at].iter().filter(|it| name_of(it) == Some(name)).count();
            let successor = after.as_array().into_iter().flatten().filter(|it| name_of(it) == Some(name)).nth(earlier);
            let item_path = format!("{path}[{}]", one_line(name, 64));
            let Some(successor) = successor else { return Some(item_path) };
            let is_container = path.ends_with("containers") || path.ends_with("Containers");
            let mut fields = item.as_object().filter(|_| is_container).into_iter().flatten();
            let lost = fields.find(|(key, value)| !value.is_null() && successor.get(key).is_none());
            replaced(item, successor, &item_path).or_else(|| Some(child_path(&item_path, lost?.0)))
        }),
        _ => None,
    }
}

fn name_of(item: &Value) -> Option<&str> {
    item["name"].as_str().or(Some(item.name())).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_has_a_name_or_belongs_to_a_container_counts() {
        let app = json!({ "name": "app", "image": "a", "args": ["x"], "env": [{ "name": "A", "value": "1" }] });
        let before = json!({ "containers": [app, { "name": "logs" }], "tolerations": [{ "key": "a" }] });
        let with = |change: Value| {
            let mut app = app.clone();
            json_patch::merge(&mut app, &change);
            first(&before, &json!({ "containers": [{ "name": "logs" }, app] }), "")
        };
        assert_eq!(with(json!({ "image": "b", "args": [], "env": [{ "name": "A", "valueFrom": {} }] })), None);
        assert_eq!(with(json!({ "env": null })).unwrap(), "containers[app].env[A]");
        assert_eq!(with(json!({ "args": null })).unwrap(), "containers[app].args");
        assert_eq!(first(&before, &json!({ "containers": [app] }), "").unwrap(), "containers[logs]");
        assert_eq!(first(&before, &json!({ "containers": null, "tolerations": [] }), ""), None);
    }
}
