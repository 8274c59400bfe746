//! Single facts from the metadata of any object.

use chandler_api::{Name, keys};
use serde_json::Value;

use crate::json::{Meta, ObjectExt};

const MAX_WORD_BYTES: usize = 256;

/// A word that someone else chose, cut to a length that no real one has.
pub fn short(word: &str) -> Name {
    word[..word.floor_char_boundary(MAX_WORD_BYTES)].into()
}

/// The field manager other than Chandler that wrote last, status aside.
pub fn other_manager(object: &Value) -> Option<&str> {
    let others = object.managed_fields().filter(|it| it.manager != keys::MANAGER && it.subresource != "status");
    others.max_by_key(|it| it.time).map(|it| it.manager).filter(|it| !it.is_empty())
}

/// The field manager that wrote some part of an object last. The later one is the greater.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LastWriter {
    time: Name,
    pub manager: Name,
}

impl LastWriter {
    /// Of those that have one of these fields of `part`.
    pub fn of(object: &Value, part: &str, is_meant: impl Fn(&str) -> bool) -> Option<Self> {
        let has_one = |fields: &Value| {
            let mut names = fields[format!("f:{part}")].as_object().into_iter().flat_map(|it| it.keys());
            names.any(|name| name.strip_prefix("f:").is_some_and(&is_meant))
        };
        let last = object.managed_fields().filter(|it| has_one(it.fields)).max_by_key(|it| it.time)?;
        Some(Self { time: short(last.time), manager: short(last.manager) })
    }
}

pub fn is_terminating(object: &Value) -> bool {
    !object.meta(Meta::DeletionTimestamp).is_null()
}

pub fn label<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object.meta(Meta::Labels)[key].as_str()
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object.meta(Meta::Annotations)[key].as_str()
}

/// The resource version as a number, which orders a write's answer against watch events. It is 0, and
/// orders nothing, on a server whose versions are not numbers.
pub fn resource_version(object: &Value) -> u64 {
    object.meta(Meta::ResourceVersion).as_str().and_then(|version| version.parse().ok()).unwrap_or(0)
}
