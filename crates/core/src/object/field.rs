//! A place in the spec of one of Chandler's objects.

use std::fmt;

use super::Owner;

/// A field that a problem can point at. It prints as `spec.secrets[0]`, or as `NamespaceClass/team: spec.secrets[0]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Field {
    /// Whose field it is, if it is not of the object that is being planned.
    pub owner: Option<Owner>,
    pub path: String,
}

impl Field {
    /// A field of another object, such as a class that a namespace uses.
    pub fn of(owner: Owner, path: &str) -> Self {
        Self { owner: Some(owner), path: path.to_owned() }
    }

    /// A field within this one. `rest` begins with `.` or `[`.
    #[must_use]
    pub fn join(&self, rest: impl fmt::Display) -> Self {
        Self { owner: self.owner.clone(), path: format!("{}{rest}", self.path) }
    }

    /// Whether `path` is `parent`, or lies within it.
    pub fn is_within(path: &str, parent: &str) -> bool {
        path.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }
}

impl From<String> for Field {
    fn from(path: String) -> Self {
        Self { owner: None, path }
    }
}

impl From<&str> for Field {
    fn from(path: &str) -> Self {
        path.to_owned().into()
    }
}

impl From<&Self> for Field {
    fn from(field: &Self) -> Self {
        field.clone()
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.owner {
            Some(owner) => write!(f, "{owner}: {}", self.path),
            None => f.write_str(&self.path),
        }
    }
}
