//! Any object as JSON, read so that no one object can fail a whole list.

use std::{cell::Cell, fmt};

use chandler_core::object::Failure;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};

/// The JSON reader fails at 128 levels, and an API server stores thousands. What lies deeper than this is
/// read as null, which is still too deep to pass for a valid manifest.
const MAX_DEPTH: usize = 100;

/// Small maps take a hundred times the memory of their text. This is more than any object that a server stores needs.
const MAX_PARSED_BYTES: usize = 160 << 20;
const MAP_BYTES: usize = 640;
const ENTRY_BYTES: usize = 64;
const TOO_MANY_PARTS: &str = "too many parts";

/// It is not `Debug`, since an object may be a Secret.
pub struct BoundedJson(pub Value);

impl BoundedJson {
    pub(super) fn parse(text: &str) -> Result<Value, Failure> {
        serde_json::from_str(text).map(|Self(value)| value).map_err(|error| explain(&error))
    }
}

impl<'de> Deserialize<'de> for BoundedJson {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ParseBudget::default().parse(deserializer).map(Self)
    }
}

/// The decoder's own message would quote the answer. serde carries an error of ours only as text.
pub(crate) fn explain(error: &serde_json::Error) -> Failure {
    match error.to_string().starts_with(TOO_MANY_PARTS) {
        true => Failure::too_large("the answer, once parsed,", MAX_PARSED_BYTES),
        false => Failure::undecodable(),
    }
}

/// The memory that is left for the values of one answer.
pub(crate) struct ParseBudget(Cell<usize>);

impl Default for ParseBudget {
    fn default() -> Self {
        Self(Cell::new(MAX_PARSED_BYTES))
    }
}

impl ParseBudget {
    pub fn parse<'de, D: Deserializer<'de>>(&self, deserializer: D) -> Result<Value, D::Error> {
        Levels(MAX_DEPTH, &self.0).deserialize(deserializer)
    }
}

/// Reads a value down to this many levels, within this many bytes.
#[derive(Clone, Copy)]
struct Levels<'a>(usize, &'a Cell<usize>);

impl Levels<'_> {
    fn spend<E: serde::de::Error>(self, bytes: usize) -> Result<(), E> {
        self.1.set(self.1.get().checked_sub(bytes).ok_or_else(|| E::custom(TOO_MANY_PARTS))?);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Levels<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.spend(ENTRY_BYTES)?;
        match self.0.checked_sub(1) {
            Some(left) => deserializer.deserialize_any(Self(left, self.1)),
            None => IgnoredAny::deserialize(deserializer).map(|_| Value::Null),
        }
    }
}

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        })*
    };
}

impl<'de> Visitor<'de> for Levels<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str, visit_string: String);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| access.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = access.next_key()? {
            self.spend(if map.is_empty() { MAP_BYTES } else { 0 })?;
            map.insert(key, access.next_value_seed(self)?);
        }
        Ok(map.into())
    }
}
