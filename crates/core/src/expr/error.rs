//! Errors that name the field, and read the same each time that they happen.

use std::sync::LazyLock;

use cel::{ExecutionError, Value};
use regex::Regex;

use super::limits::MAX_MESSAGE_BYTES;
use crate::{
    clip::one_line,
    redact::{Redactor, is_sensitive_path},
};

pub(super) const MAX_FIELD_BYTES: usize = 250;
const MAX_KEY_BYTES: usize = 320;

static LITERAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#).expect("the pattern is valid"));

/// An expression that does not compile, or has no usable result for a cluster.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {message}")]
pub struct ExprError {
    /// The path of the string that holds the expression.
    pub field: String,
    pub message: String,
    /// The key that a map did not have, when that is the cause.
    pub missing_key: Option<String>,
}

impl ExprError {
    pub(super) fn new(field: &str, message: impl AsRef<str>) -> Self {
        Self {
            field: one_line(field, MAX_FIELD_BYTES),
            message: one_line(message.as_ref(), MAX_MESSAGE_BYTES),
            missing_key: None,
        }
    }

    pub(super) fn evaluating(field: &str, source: &str, error: &ExecutionError) -> Self {
        let missing_key = match error {
            ExecutionError::NoSuchKey(key) => Some(one_line(key, MAX_KEY_BYTES)),
            _ => None,
        };
        Self { missing_key, ..Self::within(field, source, &describe(error)) }
    }

    pub(super) fn within(field: &str, source: &str, message: &str) -> Self {
        let message = format!("{} (in `{}`)", one_line(message, 280), one_line(source, 100));
        // The field's text may end up in a Secret, and so may any that the expression spells out.
        let mut redactor = Redactor::default();
        if is_sensitive_path(field) || [".data", ".helm.values"].iter().any(|part| field.contains(part)) {
            // One in brackets is a key.
            let literals = LITERAL.find_iter(source).filter(|it| !source[..it.start()].ends_with(['[', '?']));
            literals.for_each(|it| redactor.learn_all(&it.as_str()[1..it.len() - 1].into()));
        }
        Self::new(field, redactor.message(&message))
    }
}

/// The path of `key` in the map at `parent`.
pub(super) fn child_path(parent: &str, key: &str) -> String {
    let plain = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    // A path is built for every node below this one, so a huge key must not be copied into each.
    let key = &key[..key.floor_char_boundary(MAX_KEY_BYTES)];
    match (plain, parent.is_empty()) {
        (true, true) => key.to_owned(),
        (true, false) => format!("{parent}.{key}"),
        (false, _) => format!("{parent}[{key:?}]"),
    }
}

/// The crate's own messages print whole values, with maps in hash order; these name types instead.
fn describe(error: &ExecutionError) -> String {
    use ExecutionError as E;
    match error {
        E::NoSuchKey(key) => format!("no such key: {}", one_line(key, 100)),
        E::UndeclaredReference(name) => format!("unknown function `{name}`"),
        E::FunctionError { function, message } if function.is_empty() => message.clone(),
        E::FunctionError { function, message } => format!("{function}: {message}"),
        E::UnexpectedType { got, want } => format!("expected {want}, got {got}"),
        E::UnsupportedBinaryOperator(operator, left, right) => {
            format!("operator `{operator}` does not take {} and {}", kind(left), kind(right))
        }
        E::ValuesNotComparable(left, right) => format!("cannot compare {} with {}", kind(left), kind(right)),
        E::UnsupportedKeyType(key) => format!("{} cannot be a map key", kind(key)),
        E::UnsupportedIndex(index, of) => format!("{} cannot index {}", kind(index), kind(of)),
        E::IndexOutOfBounds(Value::Int(index)) => format!("index {index} is out of range"),
        E::IndexOutOfBounds(_) => "the index is out of range".into(),
        E::DivisionByZero(_) | E::RemainderByZero(_) => "division by zero".into(),
        E::Overflow(operator, ..) => format!("operator `{operator}` overflows"),
        E::DuplicateKey(_) => "a map gives one key twice".into(),
        E::NoSuchOverload(_) | E::InvalidArgumentCount { .. } | E::MissingArgumentOrTarget => error.to_string(),
        _ => "a value has a type that cannot be used here".into(),
    }
}

fn kind(value: &Value) -> String {
    value.type_of().to_string()
}
