//! The clusters that joined a Platform whose file does not list them. Pure.

use std::borrow::Cow;

use serde_json::Value;

use crate::{
    api::keys,
    json::{ObjectExt, items},
};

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
