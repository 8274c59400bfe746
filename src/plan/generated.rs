//! The values that a chart makes up, such as passwords and certificates.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    Body, Object,
    bundle::{Bundle, BundleItem, invalid_content},
};
use crate::object::{FieldPath, Problem};

/// By object and field. This is a stored format.
pub(crate) type GeneratedValues = BTreeMap<String, Value>;

impl Bundle {
    /// Marks what differs in a second render of the same input.
    pub(crate) fn compared_with(&self, second: &Self) -> Result<Self, Problem> {
        let unsteady =
            |what: String| invalid_content(format!("{what} between two renders: fix it in the chart's values"));
        let mut bundle = self.clone();
        if self.items.len() != second.items.len() {
            return Err(unsteady("the number of objects differs".to_owned()));
        }
        for (item, other) in bundle.items.iter_mut().zip(&second.items) {
            if item.key != other.key && !item.settle_name(other) {
                return Err(unsteady(format!("the name of a {} differs", item.key.kind.name())));
            }
            if item.body != other.body {
                let contents = item.body.object().zip(other.body.object()).map(|(a, b)| (a.content(), b.content()));
                let found = contents.map(|(one, other)| FieldPath::differences(&one, &other));
                let found = found.filter(|paths| paths.iter().all(FieldPath::can_be_kept));
                item.generated = found.ok_or_else(|| unsteady(format!("the metadata of {} differs", item.key)))?;
            }
        }
        Ok(bundle)
    }

    pub(crate) fn generated_fields(&self) -> impl Iterator<Item = String> {
        self.items.iter().flat_map(|item| item.generated.iter().map(|path| format!("{} {path}", item.key)))
    }

    /// With the values that were generated first. Those that are new are added to `known`.
    pub(crate) fn with_values(&self, known: &mut GeneratedValues) -> Self {
        let mut bundle = self.clone();
        for BundleItem { key, body, generated, .. } in bundle.items.iter_mut().filter(|it| !it.generated.is_empty()) {
            let Body::Object(object) = body else { continue };
            let mut content = object.content();
            let mut counts = BTreeMap::<_, usize>::new();
            for path in generated {
                // An item that is added to a list moves the others, so they are known by their order instead.
                let name = format!("{key} {}", path.without_positions());
                let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_default();
                let name = if count == 0 { name } else { format!("{name} {count}") };
                let fresh = || path.get(&content).cloned().unwrap_or_default();
                let value = known.entry(name).or_insert_with(fresh);
                path.set(&mut content, value);
            }
            *object = Object::with_content(object, &content).into();
        }
        bundle
    }
}

impl BundleItem {
    /// Charts give a Job a random or dated name to have it run again. Here a new revision does that.
    fn settle_name(&mut self, other: &Self) -> bool {
        let parts = self.key.name.split('-').zip(other.key.name.split('-'));
        // A part that begins with a digit may be of a time, and be the same only by chance.
        let steady = parts.take_while(|(one, other)| one == other && !one.starts_with(|it: char| it.is_ascii_digit()));
        let name = steady.map(|(part, _)| part).chain(["job"]).collect::<Vec<_>>().join("-");
        let is_run = self.body.object().is_some_and(|object| object.is_run) && self.key.kind == other.key.kind;
        if is_run {
            self.key.name = name.into();
        }
        is_run
    }
}
