//! What a plan cannot tell.

use std::{collections::BTreeSet, fmt};

use chandler_api::Name;
use serde::Serialize;

use crate::text::some_of;

/// Something that the files may change, beside all that is listed.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Unknown {
    /// Objects would be withdrawn, or may be.
    #[serde(rename = "mayDelete")]
    pub is_loss: bool,
    pub subject: String,
    /// With what to do about it, if anything can be done.
    pub cause: String,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub clusters: BTreeSet<Name>,
}

impl Unknown {
    pub(super) fn new(subject: impl ToString, cause: impl Into<String>, clusters: BTreeSet<Name>) -> Self {
        Self { is_loss: false, subject: subject.to_string(), cause: cause.into(), clusters }
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.subject)?;
        if !self.clusters.is_empty() {
            write!(f, " on {}", some_of(&Vec::from_iter(&self.clusters), 5))?;
        }
        write!(f, ": {}{}", if self.is_loss { "objects may be deleted: " } else { "" }, self.cause)
    }
}
