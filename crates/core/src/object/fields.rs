//! Drift, read from `managedFields`.
//!
//! Whoever changes or removes a field takes it away from its manager. So an object is as Chandler
//! applied it for as long as Chandler still manages every field of what it applied. That test needs no
//! copy of the object, and defaults, normalised values and other people's fields do not disturb it.

use std::{borrow::Cow, collections::BTreeMap};

use serde_json::Value;

use crate::json::ObjectExt;

/// A `fieldsV1` tree. A node without children stands for a whole value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fields(BTreeMap<Box<str>, Fields>);

impl Fields {
    /// The fields that Chandler applied and still manages, if there are any. Those that it leaves to an autoscaler count.
    pub fn ours(object: &Value) -> Option<Self> {
        let others: Vec<_> = object.managed_fields().filter(|it| !it.is_ours()).map(|it| it.fields).collect();
        let mut ours = Cow::Borrowed(object.managed_fields().find(|it| it.is_ours())?.fields);
        object
            .managed_fields()
            .filter(|it| it.is_autoscaler())
            .for_each(|it| json_patch::merge(ours.to_mut(), it.fields));
        Some(Self::read(&ours, &others, object))
    }

    /// A free-form map that has lost all its keys is written just as a whole value is. It is told apart
    /// by being empty, or by others managing keys inside it.
    fn read(node: &Value, others: &[&Value], live: &Value) -> Self {
        let has_children = |node: &&Value| node.as_object().is_some_and(|children| !children.is_empty());
        let Some(children) = node.as_object().filter(|children| !children.is_empty()) else {
            let emptied = others.iter().any(has_children) || live.as_object().is_some_and(|map| map.is_empty());
            return Self(emptied.then(|| (".".into(), Self::default())).into_iter().collect());
        };
        let child = |(name, node): (&String, &Value)| {
            let others: Vec<_> = others.iter().filter_map(|other| other.get(name)).collect();
            let live = name.strip_prefix("f:").map_or(&Value::Null, |field| &live[field]);
            (name.as_str().into(), Self::read(node, &others, live))
        };
        Self(children.iter().map(child).collect())
    }

    /// How many fields there are, at every depth.
    pub fn count(&self) -> usize {
        self.0.iter().map(|(name, node)| 1 + name.len() / 256 + node.count()).sum()
    }

    /// Whether these fields include everything that applying `manifest` sets.
    pub fn cover(&self, manifest: &Value) -> bool {
        let top = manifest.as_object().into_iter().flatten();
        top.filter(|(field, _)| !matches!(field.as_str(), "apiVersion" | "kind" | "status")).all(
            |(field, value)| match (field.as_str(), self.field(field)) {
                ("metadata", Some(node)) => {
                    let mut fields = value.as_object().into_iter().flatten();
                    fields
                        .all(|(field, value)| matches!(field.as_str(), "name" | "namespace") || node.has(field, value))
                }
                _ => self.has(field, value),
            },
        )
    }

    fn field(&self, name: &str) -> Option<&Self> {
        self.0.get(format!("f:{name}").as_str())
    }

    fn has(&self, field: &str, value: &Value) -> bool {
        self.field(field).map_or_else(|| sets_nothing(value), |node| node.covers_value(value))
    }

    fn covers_value(&self, value: &Value) -> bool {
        match value {
            _ if self.0.is_empty() => true,
            Value::Object(map) => map.iter().all(|(field, value)| self.has(field, value)),
            Value::Array(items) => {
                let parse = |name: &str| serde_json::from_str::<Value>(name.get(2..)?).ok();
                let nodes: Vec<_> = self.0.iter().filter_map(|(name, node)| Some((parse(name)?, node))).collect();
                nodes.len() >= items.len()
                    && items
                        .iter()
                        .all(|item| nodes.iter().any(|(id, node)| names(id, item) && node.covers_value(item)))
            }
            _ => true,
        }
    }
}

/// Whether a list node's name stands for `item`. The name may hold keys that the server defaulted.
fn names(id: &Value, item: &Value) -> bool {
    match id {
        Value::Object(keys) => keys.iter().all(|(key, value)| item.get(key).is_none_or(|given| given == value)),
        _ => id == item,
    }
}

fn sets_nothing(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.values().all(sets_nothing),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fields(ours: Value, theirs: Value, mut object: Value) -> Fields {
        object["metadata"]["managedFields"] = json!([
            { "manager": "kubectl-edit", "operation": "Update", "fieldsV1": theirs },
            { "manager": "chandler", "operation": "Apply", "fieldsV1": ours },
        ]);
        Fields::ours(&object).unwrap()
    }

    #[test]
    fn a_field_that_someone_took_is_drift() {
        let manifest = json!({ "kind": "ConfigMap", "metadata": { "name": "a" }, "data": { "a": "1", "b": "2" } });
        let whole = json!({ "f:metadata": { ".": {} }, "f:data": { "f:a": {}, "f:b": {} } });
        let edited = json!({ "f:metadata": { ".": {} }, "f:data": { "f:a": {} } });
        assert!(fields(whole, json!({ "f:data": { "f:c": {} } }), json!({})).cover(&manifest));
        assert!(!fields(edited, json!({ "f:data": { "f:b": {} } }), json!({})).cover(&manifest));
    }

    #[test]
    fn list_items_are_found_although_the_server_defaulted_part_of_their_key() {
        let ours = json!({ "f:ports": { r#"k:{"port":80,"protocol":"TCP"}"#: { ".": {}, "f:port": {} } } });
        let fields = fields(ours, json!({}), json!({}));
        assert!(fields.cover(&json!({ "ports": [{ "port": 80 }], "extra": null, "none": [] })));
        assert!(!fields.cover(&json!({ "ports": [{ "port": 81 }] })));
        assert!(!fields.cover(&json!({ "ports": [{ "port": 80, "name": "http" }] })));
    }

    #[test]
    fn a_free_form_map_that_lost_its_only_key_is_not_mistaken_for_a_whole_value() {
        let manifest = json!({ "image": { "tag": "1" } });
        let ours = || json!({ "f:image": {} });
        assert!(fields(ours(), json!({}), manifest.clone()).cover(&manifest));
        assert!(!fields(ours(), json!({ "f:image": { "f:tag": {} } }), json!({})).cover(&manifest));
        assert!(!fields(ours(), json!({}), json!({ "image": {} })).cover(&manifest));
    }
}
