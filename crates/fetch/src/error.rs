//! Why a render input could not be made.

use std::time::Duration;

use chandler_api::Reason;
use chandler_core::{object::Problem, plan::invalid_content};

#[derive(Clone, Debug)]
pub struct FetchError {
    pub problem: Problem,
    /// The source's other render inputs would fail alike, so they are not tried.
    pub is_general: bool,
    /// How long the server asks to be left alone.
    pub retry_after: Option<Duration>,
    /// The server has answered that there is no such thing.
    pub is_absent: bool,
}

impl FetchError {
    pub(super) fn unfetched(message: impl AsRef<str>) -> Self {
        Problem::new(Reason::FetchFailed, message).into()
    }

    pub(super) fn invalid(message: impl AsRef<str>) -> Self {
        invalid_content(message).into()
    }

    /// Whether the same content would always fail so.
    pub(super) fn is_of_content(&self) -> bool {
        self.problem.reason == Reason::InvalidContent
    }

    pub(super) fn absent(self) -> Self {
        Self { is_absent: true, ..self }
    }

    /// For what other values or another cluster may not meet.
    pub(super) fn particular(self) -> Self {
        Self { is_general: false, ..self }
    }
}

impl From<Problem> for FetchError {
    fn from(problem: Problem) -> Self {
        Self { problem, is_general: true, retry_after: None, is_absent: false }
    }
}
