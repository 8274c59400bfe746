//! What the ledger remembers of each service's patches and sources. This is a stored format: fields may be added,
//! never changed.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Indexes, Name};
use serde::{Deserialize, Serialize};

use crate::object::{Digest, Owner};

/// By service. The default is that of a ledger which an earlier release wrote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EditHistory(Option<BTreeMap<Name, ServiceEdits>>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServiceEdits {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) matched: Vec<MatchedPatch>,
    /// The patches and sources that have not changed since an earlier release applied them. That release ignored
    /// `$patch: delete` and kustomizations, so what these leave out may be running.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) inherited: BTreeSet<Digest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct MatchedPatch {
    pub id: PatchId,
    pub clusters: Indexes,
}

/// A patch has no name, and its position changes. So it is known by its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct PatchId {
    pub target: Digest,
    pub patch: Digest,
    pub when: Digest,
}

impl PatchId {
    pub fn digest(self) -> Digest {
        Digest::of([self.target, self.patch, self.when].map(Digest::bytes))
    }
}

impl EditHistory {
    /// For a Platform that no earlier release has served.
    pub fn empty() -> Self {
        Self(Some(BTreeMap::new()))
    }

    pub fn is_absent(&self) -> bool {
        self.0.is_none()
    }

    /// Takes in what a plan says of each of its owners. Where it says nothing, what is known stays.
    pub fn follow<'a>(&mut self, owners: impl Iterator<Item = (&'a Owner, Option<&'a ServiceEdits>)>) {
        let mut before = self.0.take().unwrap_or_default();
        let services = owners.filter(|(owner, _)| matches!(owner, Owner::Service(_))).filter_map(|(owner, edits)| {
            let edits = edits.cloned().or_else(|| before.remove(owner.name()))?;
            (edits != ServiceEdits::default()).then(|| (owner.name().clone(), edits))
        });
        self.0 = Some(services.collect());
    }

    pub(super) fn of(&self, owner: &Owner) -> Option<&ServiceEdits> {
        self.0.as_ref()?.get(owner.name()).filter(|_| matches!(owner, Owner::Service(_)))
    }

    pub fn is_inherited(&self, owner: &Owner, entry: Digest) -> bool {
        self.is_absent() || self.of(owner).is_some_and(|edits| edits.inherited.contains(&entry))
    }
}

impl ServiceEdits {
    /// Adds what is known of other clusters.
    pub fn add(&mut self, other: Self) {
        self.matched.extend(other.matched);
        self.inherited.extend(other.inherited);
    }
}
