//! Builds `model` from the Platform's own and the documents of `modelFrom`.

use serde_json::{Map, Value};

use super::error::{MAX_FIELD_BYTES, child_path};
use crate::{
    clip::one_line,
    document::{self, DocumentError},
};

/// Each `origin`, `first` and `second` is the name that the caller gave to a source.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error("{origin} {problem}")]
    Unreadable { origin: String, problem: DocumentError },
    #[error("{origin} must be a JSON or YAML map, such as `key: value`")]
    NotAMap { origin: String },
    #[error("{origin} has a number at line {line} whose text would change, as 1.10 becomes 1.1: quote it")]
    AlteredNumber { origin: String, line: usize },
    #[error("{path} has different values in {first} and {second}; keep one")]
    Conflict { path: String, first: String, second: String },
}

/// Reads one JSON or YAML map. An empty text is an empty map.
pub fn parse(source: &str, text: &str) -> Result<Value, ModelError> {
    match document::parse(text).map_err(|problem| ModelError::Unreadable { origin: source.into(), problem })? {
        Value::Null => Ok(Value::Object(Map::new())),
        map @ Value::Object(_) => match document::altered_number(text) {
            Some(line) => Err(ModelError::AlteredNumber { origin: source.into(), line }),
            None => Ok(map),
        },
        _ => Err(ModelError::NotAMap { origin: source.into() }),
    }
}

/// Merges maps key by key. Anything else, a list too, must be equal wherever it is given, so the
/// order of the sources does not matter. A source that is null is empty.
pub fn merge(sources: &[(String, Value)]) -> Result<Value, ModelError> {
    let mut model = Map::new();
    for (origin, value) in sources {
        let map = match value {
            Value::Null => continue,
            Value::Object(map) => map,
            _ => return Err(ModelError::NotAMap { origin: origin.clone() }),
        };
        let mut keys = Vec::new();
        if !merge_into(&mut model, map, &mut keys) {
            let gives_it = |value: &Value| keys.iter().try_fold(value, |value, key| value.get(key)).is_some();
            let first = sources.iter().find(|(_, value)| gives_it(value)).map_or(origin, |(first, _)| first);
            let path = keys.iter().fold(String::from("model"), |path, key| child_path(&path, key));
            return Err(ModelError::Conflict {
                path: one_line(&path, MAX_FIELD_BYTES),
                first: first.clone(),
                second: origin.clone(),
            });
        }
    }
    Ok(Value::Object(model))
}

/// Returns false at the first conflict, and leaves its path in `keys`.
fn merge_into<'a>(into: &mut Map<String, Value>, from: &'a Map<String, Value>, keys: &mut Vec<&'a str>) -> bool {
    for (key, value) in from {
        keys.push(key);
        let agrees = match (into.get_mut(key), value) {
            (Some(Value::Object(into)), Value::Object(from)) => merge_into(into, from, keys),
            (Some(present), _) => present == value,
            (None, _) => into.insert(key.clone(), value.clone()).is_none(),
        };
        if !agrees {
            return false;
        }
        keys.pop();
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn merged(values: &[Value]) -> Result<Value, String> {
        let sources: Vec<_> = ["a", "b", "c"].into_iter().map(String::from).zip(values.iter().cloned()).collect();
        merge(&sources).map_err(|error| error.to_string())
    }

    #[test]
    fn maps_merge_deeply_in_any_order_and_may_repeat_a_value() {
        let (one, other) = (json!({"images": {"a": "1"}, "zones": [1]}), json!({"images": {"b": "2"}, "zones": [1]}));
        let both = Ok(json!({"images": {"a": "1", "b": "2"}, "zones": [1]}));
        assert_eq!(merged(&[one.clone(), Value::Null, other.clone()]), both);
        assert_eq!(merged(&[other, one]), both);
        assert_eq!(merged(&[]), Ok(json!({})));
    }

    #[test]
    fn two_values_for_one_path_name_the_path_and_both_sources() {
        let sources = [json!({"images": {"x": 1}}), json!({"images": {"a.b": 1}}), json!({"images": {"a.b": 2}})];
        assert_eq!(merged(&sources).unwrap_err(), r#"model.images["a.b"] has different values in b and c; keep one"#);
    }

    #[test]
    fn lists_nulls_and_maps_conflict_with_anything_that_differs() {
        for (one, other) in [(json!([1]), json!([2])), (json!(null), json!(1)), (json!({}), json!("x"))] {
            let error = merged(&[json!({"k": one}), json!({"k": other})]).unwrap_err();
            assert_eq!(error, "model.k has different values in a and b; keep one");
        }
    }

    #[test]
    fn json_and_yaml_are_read_as_windows_editors_save_them() {
        for text in ["\u{feff}a:\r\n  b: 1\r\n", "\u{feff}{\r\n\t\"a\": {\"b\": 1}\r\n}\r\n", "---\na: {b: 1}"] {
            assert_eq!(parse("x", text), Ok(json!({"a": {"b": 1}})), "{text:?}");
        }
        assert_eq!(parse("x", "# nothing yet\r\n"), Ok(json!({})));
    }

    #[test]
    fn a_document_that_is_not_a_map_names_its_source() {
        assert_eq!(parse("key tag", "2.4.0"), Err(ModelError::NotAMap { origin: "key tag".into() }));
        let error = parse("key tags", "a: 1\nb: [\n").unwrap_err().to_string();
        assert!(error.starts_with("key tags is not valid JSON or YAML at line "), "{error}");
    }
}
