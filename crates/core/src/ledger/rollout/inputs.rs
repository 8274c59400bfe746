//! What a revision has read outside its spec: the results of look-ups, and values.
//!
//! These change with nobody at the keyboard, so a revision that differs only in them is treated with more care than an
//! edit. This is a stored format: fields may be added, never changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::SourceEntry;
use serde::{Deserialize, Serialize};

use super::{
    RolloutState,
    state::{HistoryEntry, RevertCause},
};
use crate::{
    object::Digest,
    plan::{Found, Resolved, Revision, Versions},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RevisionInputs {
    /// The revision that the spec and the model would be without them.
    pub spec: Digest,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub versions: Versions,
    /// A digest of each reference, and one of its content, which is zero where it has none.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<Digest, Digest>,
    /// The first result of each look-up that only later revisions have. A member that came since may need it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub supplement: Versions,
    /// Likewise for each reference, a revision that has its first content.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub lenders: BTreeMap<Digest, Digest>,
    /// The references whose content says nothing.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub empty: BTreeSet<Digest>,
    /// The references that have no content, and whose last content said something.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub missed: BTreeSet<Digest>,
}

/// For each input, a digest of what it gave.
pub(super) type InputDigests = BTreeMap<Digest, Option<Digest>>;

impl RevisionInputs {
    /// For a status.
    pub(super) fn found(&self) -> BTreeSet<String> {
        self.versions.values().flatten().map(ToString::to_string).collect()
    }

    fn digests(&self) -> InputDigests {
        let digest = |found: &Found| Digest::of([serde_json::to_vec(found).unwrap_or_default()]);
        let versions = self.versions.iter().map(|(id, found)| (*id, found.as_ref().map(digest)));
        versions
            .chain(self.values.iter().map(|(id, content)| (*id, Some(*content).filter(|it| *it != Digest::default()))))
            .collect()
    }
}

impl RolloutState {
    fn inputs_of(&self, revision: Option<Digest>) -> Option<&RevisionInputs> {
        self.history.iter().find(|entry| Some(entry.revision) == revision)?.inputs.as_ref()
    }

    /// As [`RevisionInputs::values`], for the spec's revision, unless they are too many for a status.
    pub(super) fn value_digests(&self) -> BTreeMap<Digest, Digest> {
        let values = self.inputs_of(self.wanted).map(|it| &it.values);
        values.filter(|it| it.len() <= 2000).cloned().unwrap_or_default()
    }

    /// What a look-up last gave, if it has been made. A tag's result lasts for as long as any revision has it.
    pub fn found(&self, look_up: Digest) -> Option<Option<&Found>> {
        let mut all = self.history.iter().filter_map(|entry| entry.inputs.as_ref()?.versions.get(&look_up)?.as_ref());
        let latest = || Some(self.inputs_of(self.wanted)?.versions.get(&look_up)?.as_ref());
        all.find(|found| found.is_final()).map(Some).or_else(latest)
    }

    /// Whether the spec's revision has the files that an entry reads at this result. A branch stays at its commit
    /// while only other files change, so that commit is no guide to those.
    pub fn has_read(&self, entry: &SourceEntry, found: &Found) -> bool {
        let wanted = self.history.iter().find(|it| Some(it.revision) == self.wanted);
        !matches!(found, Found::Branch { .. })
            || wanted.zip(found.location(entry)).is_some_and(|(it, location)| it.locations.contains(&location.id()))
    }

    /// Whether the last content of this reference gave the chart anything.
    pub fn relies_on(&self, reference: Digest) -> bool {
        self.inputs_of(self.wanted).is_some_and(|it| match it.values.get(&reference) {
            Some(content) if *content != Digest::default() => !it.empty.contains(&reference),
            _ => it.missed.contains(&reference),
        })
    }

    /// The inputs of a revision that arrives, with what they have to remember of the one before.
    pub(super) fn succeeding(&self, inputs: &RevisionInputs) -> RevisionInputs {
        let lacking = inputs.values.iter().filter(|(_, content)| **content == Digest::default()).map(|(id, _)| *id);
        RevisionInputs { missed: lacking.filter(|id| self.relies_on(*id)).collect(), ..inputs.clone() }
    }

    /// Whether a new result of this look-up may end an undo or a rollback.
    pub fn has_withdrawn(&self, look_up: Digest) -> bool {
        self.reversal.is_some() && self.withdrawn_inputs.contains_key(&look_up)
    }

    /// The inputs that may be why the wanted revision is taken back to `to`. If an edit is taken back, no new version or
    /// commit mends that, but other values may, and so may the success of a look-up that has failed.
    pub(super) fn inputs_to_blame(&self, to: Option<Digest>) -> InputDigests {
        let Some(withdrawn) = self.inputs_of(self.wanted) else { return InputDigests::new() };
        let mut blamed = withdrawn.digests();
        match self.inputs_of(to).filter(|kept| kept.spec == withdrawn.spec).map(RevisionInputs::digests) {
            Some(kept) => blamed.retain(|id, digest| kept.get(id) != Some(digest)),
            None => blamed.retain(|id, digest| digest.is_none() || withdrawn.values.contains_key(id)),
        }
        blamed
    }

    /// Whether a revision with these inputs would bring back what was undone or rolled back. Of several inputs that
    /// had moved, each may have been the bad one.
    pub fn stays_withdrawn(&self, inputs: Option<&RevisionInputs>) -> bool {
        let Some(inputs) = inputs.filter(|it| self.has_spec_of(it)) else { return false };
        let (digests, blamed) = (inputs.digests(), || self.withdrawn_inputs.iter());
        let has_changed = blamed().any(|(id, then)| digests.get(id).is_some_and(|now| now != then && now.is_some()));
        let remains = blamed().any(|(id, then)| then.is_some() && digests.get(id) == Some(then));
        let is_edited = self.inputs_of(self.complete).is_none_or(|kept| kept.spec != inputs.spec);
        (remains && !is_edited) || (self.reversal.is_some() && !has_changed)
    }

    /// What is still withdrawn once the look-ups have gone back to what the clusters have. A mirror that lags does that.
    pub(super) fn withdrawn_versions(&self, inputs: &RevisionInputs) -> InputDigests {
        let blamed = self.withdrawn_inputs.iter().filter(|(id, _)| inputs.versions.contains_key(id));
        blamed.map(|(id, digest)| (*id, *digest)).collect()
    }

    /// Gives the earlier revisions the results that they lack, so that no later one reaches their members unstaged.
    pub(super) fn supplement(&mut self, versions: &Versions) {
        for earlier in self.history.iter_mut().filter_map(|entry| entry.inputs.as_mut()) {
            for (id, found) in
                versions.iter().filter(|(id, found)| found.is_some() && !earlier.versions.contains_key(id))
            {
                earlier.supplement.entry(*id).or_insert_with(|| found.clone());
            }
        }
    }

    /// As [`Self::supplement`], for the values of the `revision` that arrives. It also takes the place of a lender with
    /// the same content, so that few have to be kept. An optional reference that is `passed_over` lends that.
    pub(super) fn lend(&mut self, revision: Digest, inputs: &RevisionInputs, passed_over: &BTreeSet<Digest>) {
        let differs = |(id, lender): &(Digest, Digest)| {
            self.inputs_of(Some(*lender)).is_some_and(|it| it.values.get(id) != inputs.values.get(id))
        };
        let lent = self.history.iter().filter_map(|entry| entry.inputs.as_ref()).flat_map(|it| it.lenders.clone());
        let staying: BTreeSet<(Digest, Digest)> = lent.filter(differs).collect();
        let usable = inputs.values.iter().filter(|(id, it)| **it != Digest::default() || passed_over.contains(*id));
        for earlier in self.history.iter_mut().filter_map(|entry| entry.inputs.as_mut()) {
            for (id, _) in usable.clone().filter(|(id, _)| !earlier.values.contains_key(*id)) {
                if earlier.lenders.get(id).is_none_or(|lender| !staying.contains(&(*id, *lender))) {
                    earlier.lenders.insert(*id, revision);
                }
            }
        }
    }

    /// The revisions that lend values to these, and are still kept.
    pub(super) fn lenders_of(&self, revisions: &BTreeSet<Digest>) -> BTreeSet<Digest> {
        let named = revisions.iter().filter_map(|id| self.inputs_of(Some(*id))).flat_map(|it| it.lenders.values());
        named.copied().filter(|lender| self.inputs_of(Some(*lender)).is_some()).collect()
    }

    /// What a revision lacks for the members that have come since. `None` while a lender has not been read.
    pub(super) fn supplement_of(
        &self,
        revision: Digest,
        content: impl Fn(Digest) -> Option<Arc<Revision>>,
    ) -> Option<Resolved> {
        let mut supplement = Resolved::default();
        let Some(inputs) = self.inputs_of(Some(revision)) else { return Some(supplement) };
        supplement.versions.clone_from(&inputs.supplement);
        for lender in self.lenders_of(&[revision].into()) {
            if let Some(lent) = content(lender)?.resolved() {
                supplement.borrow_values(lent, |id| inputs.lenders.get(&id) == Some(&lender));
            }
        }
        Some(supplement)
    }

    /// As [`Self::stays_withdrawn`], for a person's undo.
    pub fn stays_undone(&self, inputs: Option<&RevisionInputs>) -> bool {
        self.reversal == Some(RevertCause::Undo) && self.stays_withdrawn(inputs)
    }

    pub(super) fn has_spec_of(&self, inputs: &RevisionInputs) -> bool {
        self.inputs_of(self.wanted).is_some_and(|wanted| wanted.spec == inputs.spec)
    }

    /// Whether it differs from the wanted revision only because members with inputs of their own have come or gone.
    pub(super) fn is_equivalent(&self, inputs: &RevisionInputs) -> bool {
        let earlier = self.history.iter().rev().filter_map(|entry| entry.inputs.as_ref());
        let latest: InputDigests = earlier.flat_map(RevisionInputs::digests).collect();
        self.has_spec_of(inputs) && inputs.digests().iter().all(|(id, now)| latest.get(id).is_none_or(|it| it == now))
    }

    /// Has an equivalent revision go on from where the wanted one has got. An undo passes over the one that it replaces.
    pub(super) fn hand_over_to(&mut self, successor: &mut HistoryEntry) {
        let (before, after) = (self.wanted, Some(successor.revision));
        if let Some(entry) = self.entry(before) {
            successor.complete = std::mem::take(&mut entry.complete);
            (successor.placed, successor.sources) = (entry.placed.clone(), entry.sources.clone());
        }
        let given = self.clusters.values_mut().map(|cluster| &mut cluster.revision).chain([&mut self.complete]);
        given.filter(|revision| **revision == before).for_each(|revision| *revision = after);
    }
}
