//! Takes a release over as the member has it, where no render of it is stored: Chandler 0.1.0 stored none, and a
//! provisioner may be lost. Each field that differs between two renders stays as it is until an input changes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::generated::{LiveObjects, mark};
use crate::{
    object::{FieldPath, Key, Kind},
    plan::{Bundle, sources::bundle::BundleItem},
};

/// The first values of generated fields, as Chandler 0.1.0 stored them: by object and field.
pub type EarlierValues = BTreeMap<String, Value>;

/// This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inherited(Vec<InheritedField>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct InheritedField {
    at: usize,
    key: Key,
    path: FieldPath,
    value: Value,
    /// It is left to the member, as opposed to being of another day.
    is_kept: bool,
}

impl Inherited {
    /// Gives each Job with a random name the steady one under which it has run.
    pub fn settle_names(first: &mut Bundle, second: &mut Bundle) {
        for (one, other) in first.items.iter_mut().zip(&mut second.items) {
            let is_run = one.body.object().is_some_and(|it| it.is_run) && one.key.kind == other.key.kind;
            if is_run && one.key != other.key {
                // A part that begins with a digit may be of a time, and be the same only by chance.
                let is_steady = |(a, b): &(&str, &str)| a == b && !a.starts_with(|it: char| it.is_ascii_digit());
                let steady = one.key.name.split('-').zip(other.key.name.split('-')).take_while(is_steady);
                one.key.name = steady.map(|(part, _)| part).chain(["job"]).collect::<Vec<_>>().join("-").into();
                other.key.name = one.key.name.clone();
            }
        }
    }

    /// The objects that have to be read. A date may be in any.
    pub fn holders<'b>(first: &'b Bundle, second: &Bundle, reads_the_time: bool) -> BTreeSet<&'b Key> {
        let varies = |item: &&BundleItem| twin(item, second).is_some_and(|twin| twin.body != item.body);
        let may_be_dated =
            |item: &&BundleItem| reads_the_time && item.hook.is_none() && item.key.kind != Kind::Definition;
        first.items.iter().filter(|item| varies(item) || may_be_dated(item)).map(|item| &item.key).collect()
    }

    pub fn find(
        first: &Bundle,
        second: &Bundle,
        live: &LiveObjects,
        earlier: &EarlierValues,
        reads_the_time: bool,
    ) -> Self {
        let mut fields = Vec::new();
        for (at, item) in first.items.iter().enumerate() {
            let objects = item.body.object().zip(twin(item, second).and_then(|twin| twin.body.object()));
            let live = live.get(&item.key);
            let Some((object, other)) = objects.filter(|(a, b)| a != b || (reads_the_time && live.is_some())) else {
                continue;
            };
            let content = object.content();
            let mut varying = FieldPath::differences(&content, &other.content());
            varying.retain(FieldPath::can_be_kept);
            let mut counts = BTreeMap::<_, usize>::new();
            let mut add = |path: &FieldPath, value: &Value, is_kept| {
                fields.push(InheritedField {
                    at,
                    key: item.key.clone(),
                    path: path.clone(),
                    value: value.clone(),
                    is_kept,
                });
            };
            for path in &varying {
                let name = format!("{} {}", item.key, path.without_positions());
                let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_default();
                let stored = earlier.get(&if count == 0 { name } else { format!("{name} {count}") });
                let value = live.and_then(|live| path.get(live)).or(stored).or(path.get(&content));
                value.into_iter().for_each(|value| add(path, value, true));
            }
            for (path, text) in FieldPath::strings(&content).into_iter().filter(|_| reads_the_time) {
                let found = live
                    .and_then(|live| path.get(live))
                    .filter(|it| it.as_str().is_some_and(|it| is_dated(text, it, &path)));
                found.into_iter().filter(|_| !varying.contains(&path)).for_each(|value| add(&path, value, false));
            }
        }
        Self(fields)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn secrets(&self) -> impl Iterator<Item = &Key> {
        self.0.iter().map(|field| &field.key).filter(|key| key.kind == Kind::Secret)
    }

    /// With what someone has changed in the member's Secrets since.
    #[must_use]
    pub fn rotated(&self, live: &LiveObjects) -> Self {
        let mut rotated = self.clone();
        for field in rotated.0.iter_mut().filter(|it| it.is_kept && it.key.kind == Kind::Secret) {
            live.get(&field.key)
                .and_then(|live| field.path.get(live))
                .into_iter()
                .for_each(|it| field.value = it.clone());
        }
        rotated
    }

    pub fn put_into(&self, mut bundle: Bundle) -> Bundle {
        for fields in self.0.chunk_by(|one, other| one.at == other.at) {
            let Some(item) = bundle.items.get_mut(fields[0].at) else { continue };
            item.edit(|item, content| {
                fields.iter().for_each(|field| field.path.set(content, &field.value));
                item.generated = fields.iter().filter(|it| it.is_kept).map(|it| it.path.clone()).collect();
                mark(item, content);
            });
        }
        bundle
    }
}

fn twin<'b>(item: &BundleItem, second: &'b Bundle) -> Option<&'b BundleItem> {
    second.items.iter().find(|other| other.identity() == item.identity())
}

/// Whether two texts differ as two dates do, or as the checksums of two.
fn is_dated(rendered: &str, live: &str, path: &FieldPath) -> bool {
    let has_year =
        |text: &str| text.as_bytes().windows(4).any(|it| it.starts_with(b"20") && it.iter().all(u8::is_ascii_digit));
    let letters = |text: &str| text.replace(|it: char| it.is_ascii_digit(), "");
    let is_checksum = |text: &str| text.len() == 64 && text.bytes().all(|it| it.is_ascii_hexdigit());
    let is_date = has_year(rendered) && rendered.len() == live.len() && letters(rendered) == letters(live);
    rendered != live && (is_date || (path.is_in_metadata() && is_checksum(rendered) && is_checksum(live)))
}
