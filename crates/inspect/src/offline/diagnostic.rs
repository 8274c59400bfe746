//! One thing that is wrong with the input, and where.

use std::fmt;

use serde::Serialize;

use crate::text::{count, note};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Diagnostic {
    pub file: String,
    pub line: usize,
    pub severity: Severity,
    /// `Kind/name`
    #[serde(skip_serializing_if = "String::is_empty")]
    pub object: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub field: String,
    pub message: String,
}

impl Diagnostic {
    pub(super) fn in_file(file: &str, line: usize, message: impl Into<String>) -> Self {
        let (object, field) = Default::default();
        Self { file: file.into(), line, severity: Severity::Error, object, field, message: message.into() }
    }

    #[must_use]
    pub fn warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// As compilers write it, so that editors can jump there.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}: ", self.file, self.line, self.severity)?;
        for part in [&self.object, &self.field].into_iter().filter(|part| !part.is_empty()) {
            write!(f, "{part}: ")?;
        }
        f.write_str(&self.message)
    }
}

/// Shows the diagnostics, and fails if one is an error.
pub fn accept(diagnostics: &[Diagnostic]) -> anyhow::Result<()> {
    diagnostics.iter().collect::<std::collections::BTreeSet<_>>().into_iter().for_each(note);
    let errors: Vec<_> = diagnostics.iter().filter(|it| it.is_error()).cloned().collect();
    if errors.is_empty() { Ok(()) } else { Err(Rejected(errors).into()) }
}

/// The input's errors, which have been shown already.
#[derive(Debug)]
pub struct Rejected(pub Vec<Diagnostic>);

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the input has {}, so nothing was done", count(self.0.len(), "error"))
    }
}

impl std::error::Error for Rejected {}
