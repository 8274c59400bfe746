//! What has to be remembered of a cluster because no object on it says so. This is a stored format: fields may be
//! added, never changed.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::Name;
use serde::{Deserialize, Serialize};

use super::{Digest, Owner, ReleaseState};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Journal {
    pub owners: BTreeMap<Owner, JournalEntry>,
    /// By their ids. A membership stores them under a key of their own.
    #[serde(skip)]
    pub releases: BTreeMap<Digest, ReleaseState>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JournalEntry {
    /// For each Job and hook, by the digest of its key, the version that has run. For each copy that restarts
    /// workloads, the content with which they run. Chandler 0.1.0 also noted each chart here.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub done: BTreeMap<Digest, Digest>,
    /// It orders the owner's withdrawal, when its spec may be gone.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub depends_on: BTreeSet<Name>,
}

impl Journal {
    pub fn is_empty(&self) -> bool {
        self.owners.is_empty()
    }

    pub fn done(&self, owner: &Owner, id: Digest) -> Option<Digest> {
        self.owners.get(owner)?.done.get(&id).copied()
    }

    pub fn note(&mut self, owner: &Owner, id: Digest, version: Digest) {
        self.owners.entry(owner.clone()).or_default().done.insert(id, version);
    }
}
