//! The clusters that joined a Platform whose file does not list them. Pure.
//!
//! A client-side apply replaces `spec.clusters` whole, and leaves the annotations that its file lacks. So the entry of
//! a joined cluster is noted in an annotation too, until a file lists that cluster and so takes it over.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use chandler_api::keys;
use serde_json::{Map, Value, json};

use crate::{
    json::{LAST_APPLIED, Meta, ObjectExt, items},
    object::annotation,
};

/// The field manager of `chandler join`. The Platform belongs to its author, so the operator's own is not used on it.
pub const MANAGER: &str = "chandler-join";

/// The annotation that notes a cluster's entry.
pub fn key(cluster: &str) -> String {
    format!("{}{cluster}", keys::JOINED_PREFIX)
}

/// The entries that only the Platform's annotations have.
pub fn unlisted(platform: &Value) -> Vec<Value> {
    let entry = |(key, text): (&str, &str)| {
        let name = key.strip_prefix(keys::JOINED_PREFIX)?;
        let entry = serde_json::from_str::<Value>(text).ok().filter(|entry| entry["name"] == name)?;
        items(&platform.spec()["clusters"]).all(|listed| listed["name"] != name).then_some(entry)
    };
    platform.annotations().filter_map(entry).collect()
}

/// A Platform's spec, with these further clusters.
pub fn with_entries<'a>(spec: &'a Value, entries: &[Value]) -> Cow<'a, Value> {
    let mut spec = Cow::Borrowed(spec);
    if !entries.is_empty() && spec.is_object() {
        let all = items(&spec["clusters"]).chain(entries).cloned().collect();
        spec.to_mut()["clusters"] = all;
    }
    spec
}

/// The merge patch that brings a Platform's notes up to date, unless they are.
pub fn correction(platform: &Value) -> Option<Value> {
    let last: Value =
        annotation(platform, LAST_APPLIED).and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    let applies = platform.managed_fields().filter(|it| it.operation == "Apply");
    let mut in_file: BTreeSet<_> = applies.flat_map(|it| owned_entries(it.fields)).collect();
    in_file.extend(entries(&last).into_keys().chain(notes(&last).into_keys()).map(str::to_owned));
    let joins = platform.managed_fields().filter(|it| it.manager == MANAGER);
    let joined: BTreeSet<_> = joins.flat_map(|it| owned_entries(it.fields)).collect();

    let (listed, noted) = (entries(platform), notes(platform));
    let mut annotations = Map::new();
    for name in joined.iter().map(String::as_str).chain(noted.keys().copied()) {
        let wanted = match listed.get(name) {
            _ if in_file.contains(name) => None,
            Some(entry) => Some(*entry),
            // Without a client-side apply, only someone who means it takes an entry out.
            None => noted.get(name).filter(|_| !last.is_null()),
        };
        if wanted != noted.get(name) {
            annotations.insert(key(name), wanted.map(Value::to_string).into());
        }
    }
    let mut patch = json!({ "metadata": { "resourceVersion": platform.meta(Meta::ResourceVersion) } });
    // A server-side apply removes an entry only if no other manager has it.
    if !joined.is_disjoint(&in_file) {
        patch.set_meta(Meta::ManagedFields, without_joins(platform, &(&joined & &in_file)));
    } else if annotations.is_empty() {
        return None;
    }
    patch.set_meta(Meta::Annotations, annotations);
    Some(patch)
}

fn entries(platform: &Value) -> BTreeMap<&str, &Value> {
    items(&platform.spec()["clusters"]).filter_map(|entry| Some((entry["name"].as_str()?, entry))).collect()
}

fn notes(platform: &Value) -> BTreeMap<&str, Value> {
    let notes = platform.annotations().filter_map(|(key, text)| Some((key.strip_prefix(keys::JOINED_PREFIX)?, text)));
    notes.map(|(name, text)| (name, serde_json::from_str(text).unwrap_or_default())).collect()
}

/// The clusters whose entries a manager has added or stated, as opposed to changed.
fn owned_entries(fields: &Value) -> impl Iterator<Item = String> {
    let entries = fields["f:spec"]["f:clusters"].as_object().into_iter().flatten();
    entries.filter(|(_, fields)| !fields["f:name"].is_null()).filter_map(|(item, _)| name_of(item))
}

/// `item` is as `managedFields` has it.
fn name_of(item: &str) -> Option<String> {
    Some(serde_json::from_str::<Value>(item.strip_prefix("k:")?).ok()?["name"].as_str()?.to_owned())
}

/// The Platform's field managers, with `join`'s no longer owning these entries.
fn without_joins(platform: &Value, clusters: &BTreeSet<String>) -> Vec<Value> {
    let mut managers: Vec<_> = items(platform.meta(Meta::ManagedFields)).cloned().collect();
    for manager in managers.iter_mut().filter(|it| it["manager"] == MANAGER) {
        if let Some(Value::Object(entries)) = manager.pointer_mut("/fieldsV1/f:spec/f:clusters") {
            entries.retain(|item, _| name_of(item).is_none_or(|name| !clusters.contains(&name)));
        }
    }
    managers
}
