//! The values of one namespace: its classes' defaults, and what it sets itself.

use chandler_api::Reason;
use serde_json::{Map, Value};

use crate::{
    clip::one_line,
    object::{Field, Problem},
};

pub type Values = Map<String, Value>;

#[derive(Clone, Copy, PartialEq)]
pub enum NewKeys {
    /// As for a class.
    Declare,
    /// As for a namespace. A map that is declared empty still takes any key.
    Refuse,
}

/// Lays `given` over `values`, map by map. `field` is where `given` is.
pub fn merge(values: &mut Values, given: &Values, new_keys: NewKeys, field: &Field) -> Result<(), Problem> {
    for (key, value) in given {
        let field = field.join(format_args!(".{}", one_line(key, 64)));
        let refuse = |detail: String| Err(Problem::at(Reason::InvalidSpec, &field, detail));
        match (values.get_mut(key), value) {
            (None, _) if new_keys == NewKeys::Refuse => {
                return refuse(format!(" no class declares this value: {}", suggestion(key, values)));
            }
            (Some(Value::Object(declared)), Value::Object(given)) if !declared.is_empty() => {
                merge(declared, given, new_keys, &field)?;
            }
            (Some(declared), _) if !declared.is_null() && type_of(declared) != type_of(value) => {
                let (declared, given) = (type_of(declared), type_of(value));
                return refuse(format!(" is declared as {declared}, but this is {given}: give {declared}"));
            }
            _ => drop(values.insert(key.clone(), value.clone())),
        }
    }
    Ok(())
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}

fn suggestion(key: &str, declared: &Values) -> String {
    match crate::clip::closest(key, declared.keys().map(String::as_str)) {
        Some(meant) => format!("did you mean {meant}?"),
        None if declared.is_empty() => "remove it, or list a class that declares it".to_owned(),
        None => format!("use one of {}", declared.keys().take(20).map(String::as_str).collect::<Vec<_>>().join(", ")),
    }
}
