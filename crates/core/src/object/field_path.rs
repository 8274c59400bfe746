//! Fields that Chandler sets once, and then leaves to others.

use std::fmt;

use chandler_api::Name;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::items;

/// A JSON pointer. In a list, a step is a position, an item's `name`, or `*`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldPath(Vec<Name>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptField {
    pub path: FieldPath,
    /// It stays away once someone has removed it.
    pub may_be_removed: bool,
    /// A chart made it up, so it gives way to a new version of the generated values.
    pub is_generated: bool,
}

/// What the live object has at a place of the manifest.
#[derive(Clone, Copy)]
enum Counterpart<'a> {
    Value(&'a Value),
    Removed,
    /// It lacks what would hold the field too.
    New,
}

impl FieldPath {
    pub fn new<T: Into<Name>>(steps: impl IntoIterator<Item = T>) -> Self {
        Self(steps.into_iter().map(Into::into).collect())
    }

    pub fn parse(pointer: &str) -> Self {
        let mut path = Self::new(pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")));
        // A Secret is written with `data` alone.
        if let Some(first) = path.0.first_mut().filter(|first| *first == "stringData") {
            *first = "data".into();
        }
        path
    }

    /// What names the object, and what says that it is Chandler's, cannot be left to others.
    pub fn can_be_kept(&self) -> bool {
        match &self.0.iter().map(Name::as_str).collect::<Vec<_>>()[..] {
            ["metadata", "labels" | "annotations", key] => *key != "*" && !key.starts_with("chandler.dev/"),
            [] | ["" | "*" | "apiVersion" | "kind" | "metadata", ..] => false,
            _ => true,
        }
    }

    pub fn starts_with(&self, step: &str) -> bool {
        self.0.first().is_some_and(|first| first == step)
    }

    /// Whether it lies in the metadata of the object, or of a template in it.
    pub(crate) fn is_in_metadata(&self) -> bool {
        self.0.split_last().is_some_and(|(_, parents)| parents.iter().any(|step| step == "metadata"))
    }

    /// Each string of a value, with the path that names it alone.
    pub fn strings(value: &Value) -> Vec<(Self, &str)> {
        fn collect<'v>(node: &'v Value, path: &mut Vec<Name>, found: &mut Vec<(FieldPath, &'v str)>) {
            let children: Vec<(Name, &Value)> = match node {
                Value::String(text) => return found.push((FieldPath(path.clone()), text)),
                Value::Object(map) => map.iter().map(|(key, child)| (key.into(), child)).collect(),
                Value::Array(list) => {
                    let names: std::collections::HashSet<_> = list.iter().filter_map(name_of).collect();
                    let step = |at: usize, item| {
                        if names.len() == list.len() { step_to(at, item) } else { at.to_string().into() }
                    };
                    list.iter().enumerate().map(|(at, item)| (step(at, item), item)).collect()
                }
                _ => return,
            };
            for (step, child) in children {
                path.push(step);
                collect(child, path, found);
                path.pop();
            }
        }
        let mut found = Vec::new();
        collect(value, &mut Vec::new(), &mut found);
        found
    }

    /// With a position in place of each item's name.
    #[must_use]
    pub(crate) fn by_position(&self, object: &Value) -> Self {
        let mut node = object;
        Self::new(self.0.iter().map(|step| {
            let at = items(node).enumerate().position(|(at, item)| selects(step, at, item));
            node = at.map_or(&node[step.as_str()], |at| &node[at]);
            at.map_or(step.clone(), |at| at.to_string().into())
        }))
    }

    /// The first value that it names.
    pub fn get<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(object, |node, step| match node {
            Value::Array(list) => {
                list.iter().enumerate().find(|(at, item)| selects(step, *at, item)).map(|(_, item)| item)
            }
            _ => node.get(step.as_str()),
        })
    }

    pub fn set(&self, manifest: &mut Value, value: &Value) {
        walk(&self.0, manifest, None, &mut |stated, _| {
            stated.clone_from(value);
            true
        });
    }

    pub fn remove(&self, manifest: &mut Value) {
        walk(&self.0, manifest, None, &mut |_, _| false);
    }

    /// With `*` for each position in a list.
    #[must_use]
    pub fn without_positions(&self) -> Self {
        Self::new(self.0.iter().map(|step| if step.parse::<usize>().is_ok() { "*" } else { step.as_str() }))
    }

    /// The places at which two values differ.
    pub fn differences(one: &Value, other: &Value) -> Vec<Self> {
        let mut found = Vec::new();
        compare(one, other, &mut Vec::new(), &mut found);
        found
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|step| write!(f, "/{}", step.replace('~', "~0").replace('/', "~1")))
    }
}

impl KeptField {
    pub fn new(path: FieldPath) -> Self {
        Self { path, may_be_removed: false, is_generated: false }
    }

    /// Gives the manifest the live object's value.
    pub fn carry_over(&self, manifest: &mut Value, live: &Value) {
        walk(&self.path.0, manifest, Some(live), &mut |stated, counterpart| {
            if let Counterpart::Value(value) = counterpart {
                stated.clone_from(value);
            }
            !(self.may_be_removed && matches!(counterpart, Counterpart::Removed))
        });
    }
}

fn name_of(item: &Value) -> Option<&str> {
    item["name"].as_str()
}

fn step_to(at: usize, item: &Value) -> Name {
    let is_plain = |name: &&str| *name != "*" && name.parse::<usize>().is_err();
    name_of(item).filter(is_plain).map_or_else(|| at.to_string().into(), Name::new)
}

fn selects(step: &str, at: usize, item: &Value) -> bool {
    step == "*" || step.parse().map_or_else(|_| name_of(item) == Some(step), |position: usize| position == at)
}

/// Visits each place that the steps name in `node`, and removes it unless `visit` returns true.
fn walk(
    steps: &[Name],
    node: &mut Value,
    live: Option<&Value>,
    visit: &mut dyn FnMut(&mut Value, Counterpart) -> bool,
) {
    let Some((step, rest)) = steps.split_first() else { return };
    let mut enter = |child: &mut Value, found: Option<&Value>, otherwise| {
        walk(rest, child, found, visit);
        !rest.is_empty() || visit(child, found.map_or(otherwise, Counterpart::Value))
    };
    match node {
        Value::Object(map) => {
            let otherwise = if live.is_some() { Counterpart::Removed } else { Counterpart::New };
            map.retain(|key, child| {
                (step != "*" && step != key) || enter(child, live.and_then(|it| it.get(key)), otherwise)
            });
        }
        Value::Array(list) => {
            let mut positions = 0..;
            // A position means the same in both lists only while no item has come or gone.
            let is_aligned = live.and_then(Value::as_array).is_some_and(|live| live.len() == list.len());
            list.retain_mut(|item| {
                let at = positions.next().unwrap_or_default();
                // The live list may be in another order, or be that of an earlier manifest.
                let found = live.and_then(|live| match name_of(item) {
                    Some(name) => items(live).find(|other| name_of(other) == Some(name)),
                    None => live.get(at).filter(|_| is_aligned || step == "*"),
                });
                !selects(step, at, item) || enter(item, found, Counterpart::New)
            });
        }
        _ => {}
    }
}

fn compare(one: &Value, other: &Value, path: &mut Vec<Name>, found: &mut Vec<FieldPath>) {
    let children: Vec<(Name, &Value, &Value)> = match (one, other) {
        _ if one == other => return,
        (Value::Object(one), Value::Object(other)) if one.keys().eq(other.keys()) => {
            one.iter().zip(other.values()).map(|((key, one), other)| (key.into(), one, other)).collect()
        }
        (Value::Array(one), Value::Array(other)) if one.iter().map(name_of).eq(other.iter().map(name_of)) => {
            one.iter().zip(other).enumerate().map(|(at, (one, other))| (step_to(at, one), one, other)).collect()
        }
        _ => return found.push(FieldPath(path.clone())),
    };
    for (step, one, other) in children {
        path.push(step);
        compare(one, other, path, found);
        path.pop();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn env(pairs: &[(&str, &str)]) -> Value {
        json!({ "env": pairs.iter().map(|(name, value)| json!({ "name": name, "value": value })).collect::<Value>() })
    }

    fn carried(pointer: &str, may_be_removed: bool, mut manifest: Value, live: &Value) -> Value {
        KeptField { may_be_removed, ..KeptField::new(FieldPath::parse(pointer)) }.carry_over(&mut manifest, live);
        manifest
    }

    #[test]
    fn an_item_keeps_the_value_of_its_namesake_wherever_that_is() {
        let (manifest, live) = (env(&[("new", "1"), ("token", "2")]), env(&[("token", "kept")]));
        for pointer in ["/env/token/value", "/env/1/value", "/env/*/value"] {
            assert_eq!(
                carried(pointer, true, manifest.clone(), &live),
                env(&[("new", "1"), ("token", "kept")]),
                "{pointer}"
            );
        }
    }

    #[test]
    fn a_position_is_not_carried_over_from_a_list_of_another_length() {
        let (manifest, live) =
            (json!({ "args": ["new", "--token=2", "last"] }), json!({ "args": ["--token=1", "last"] }));
        assert_eq!(carried("/args/1", false, manifest.clone(), &live), manifest);
    }

    #[test]
    fn a_field_that_was_removed_comes_back_only_if_it_may_not_be() {
        let (manifest, live) = (json!({ "data": { "a/b": "1" } }), json!({ "data": {} }));
        assert_eq!(carried("/data/a~1b", true, manifest.clone(), &live), live);
        assert_eq!(carried("/data/a~1b", false, manifest.clone(), &live), manifest);
    }

    #[test]
    fn differences_are_named_by_what_survives_a_change_of_order() {
        let found = FieldPath::differences(&env(&[("a", "1"), ("b", "2")]), &env(&[("a", "1"), ("b", "3")]));
        assert_eq!(found, [FieldPath::parse("/env/b/value")]);
        let reordered = FieldPath::differences(&env(&[("a", "1"), ("b", "2")]), &env(&[("b", "2"), ("a", "1")]));
        assert_eq!(reordered, [FieldPath::parse("/env")]);
    }

    #[test]
    fn an_objects_name_and_record_cannot_be_kept() {
        for pointer in [
            "",
            "/",
            "/*",
            "/kind",
            "/metadata",
            "/metadata/labels",
            "/metadata/labels/*",
            "/metadata/annotations/chandler.dev~1record",
        ] {
            assert!(!FieldPath::parse(pointer).can_be_kept(), "{pointer}");
        }
        assert!(FieldPath::parse("/metadata/labels/app").can_be_kept());
    }
}
