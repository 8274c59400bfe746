//! Something that is wrong, on its way to a status.

use std::fmt;

use chandler_api::{Name, Reason};

/// Twenty of these must fit in a status, and one in an Event's note.
const MAX_MESSAGE: usize = 900;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Problem {
    pub reason: Reason,
    pub cluster: Option<Name>,
    /// The object, the cause and the next step.
    pub message: String,
}

impl Problem {
    pub fn new(reason: Reason, message: impl AsRef<str>) -> Self {
        Self { reason, cluster: None, message: crate::clip::one_line(message.as_ref(), MAX_MESSAGE) }
    }

    #[must_use]
    pub fn on(mut self, cluster: &Name) -> Self {
        self.cluster = Some(cluster.clone());
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cluster {
            Some(cluster) => write!(f, "{cluster}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}
