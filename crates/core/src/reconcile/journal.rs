//! Keeps a cluster's journal. A report carries it to where it is stored.

use std::{collections::BTreeSet, sync::Arc};

use super::Reconciler;
use crate::{
    object::{Class, Completion, Digest, Journal, Key, Live, Owner, Provenance},
    plan::{Claim, Hold},
};

/// Stands for a copy in the journal. Content digests of another signing key have another entry.
pub(super) fn copy_id(carrier: &Key, signing_key: u32) -> Digest {
    Digest::of(["copy", &carrier.namespace, &carrier.name, &signing_key.to_string()])
}

fn restarts(claim: &&Claim) -> bool {
    claim.body.copy().is_some_and(|copy| !copy.restart.is_empty())
}

impl Reconciler {
    /// Has it begin with the journal that an earlier one left.
    #[must_use]
    pub fn remembering(mut self, journal: &Arc<Journal>) -> Self {
        (self.journal, self.stored_journal) = (journal.clone(), journal.clone());
        self.gather_releases();
        self.claim_hooks();
        self
    }

    /// This is the journal that a restart would find.
    pub fn set_stored_journal(&mut self, journal: &Arc<Journal>) {
        if self.stored_journal == *journal {
            return;
        }
        let before = std::mem::replace(&mut self.stored_journal, journal.clone());
        if before.releases != journal.releases {
            self.changed = true;
            self.claim_hooks();
            self.queue.dirty.append(&mut self.queue.parked);
        }
        for (key, tracked) in self.objects.iter_mut() {
            if tracked.claims.iter().filter_map(|claim| claim.body.object()).any(|object| object.is_run)
                && before.owners != journal.owners
            {
                tracked.verified = None;
                self.queue.dirty.insert(key.clone());
            }
        }
    }

    pub(super) fn note_success(&mut self, key: &Key, live: &Live) {
        let stamp = live
            .stamp
            .as_ref()
            .filter(|it| it.provenance == Provenance::Sealed && live.completion == Some(Completion::Succeeded));
        for (owner, version) in
            stamp.iter().flat_map(|stamp| stamp.record.owners.iter().map(|owner| (owner, stamp.digest)))
        {
            if self.journal.done(owner, key.digest()) != Some(version) {
                Arc::make_mut(&mut self.journal).note(owner, key.digest(), version);
            }
        }
    }

    pub(super) fn keep_journal(&mut self) {
        self.note_copies();
        if self.journal.is_empty() && !self.desired_state.plan.owners.values().any(|plan| plan.needs_journal) {
            return;
        }
        let mut journal = Journal::clone(&self.journal);
        self.note_dependencies(&mut journal);
        self.forget(&mut journal);
        if journal != *self.journal {
            self.journal = journal.into();
        }
    }

    /// Notes a copy's content once its workloads have been restarted for it.
    fn note_copies(&mut self) {
        for (key, tracked) in self.objects.iter() {
            let delivered = tracked.live.as_ref().and_then(|live| live.delivered.as_deref());
            let Some(version) = delivered.filter(|it| it.restart.is_none()).map(|it| it.version) else { continue };
            for claim in tracked.claims.iter().filter(restarts) {
                let id = copy_id(key, version.key);
                if self.journal.done(&claim.owner, id) != Some(version.content) {
                    Arc::make_mut(&mut self.journal).note(&claim.owner, id, version.content);
                }
            }
        }
    }

    /// An owner in doubt adds none, so the journal never has a cycle.
    fn note_dependencies(&self, journal: &mut Journal) {
        let plan = &self.desired_state.plan;
        for (owner, planned) in plan
            .owners
            .iter()
            .filter(|(owner, it)| !it.depends_on.is_empty() || self.journal.owners.contains_key(owner))
        {
            if self.has_a_place(owner) {
                let (known, listed) = (
                    &mut journal.owners.entry(owner.clone()).or_default().depends_on,
                    planned.depends_on.iter().cloned().collect(),
                );
                *known =
                    if plan.constraints.holds.get(owner) == Some(&Hold::Doubt) { &*known & &listed } else { listed };
            }
        }
    }

    /// What an owner no longer has is forgotten once nothing is left of it, so it runs again if it comes back.
    fn forget(&self, journal: &mut Journal) {
        let (mut claimed, mut unsettled) = (BTreeSet::new(), BTreeSet::new());
        for (key, tracked) in self.objects.iter() {
            for (owner, object) in tracked.claims.iter().filter_map(|claim| Some((&claim.owner, claim.body.object()?)))
            {
                claimed.extend(object.is_run.then(|| (owner, key.digest())));
            }
            for claim in tracked.claims.iter().filter(restarts) {
                let delivered = tracked.live.as_ref().and_then(|live| live.delivered.as_ref());
                let signing_key = delivered.map_or_else(|| self.seal.key.id(), |it| it.version.key);
                claimed.insert((&claim.owner, copy_id(key, signing_key)));
            }
            let record = self.ours(tracked).map(|(_, stamp)| &stamp.record).filter(|it| it.class == Class::Resource);
            unsettled.extend(record.filter(|_| tracked.claims.is_empty()).into_iter().flat_map(|it| &it.owners));
        }
        journal.owners.retain(|owner, entry| {
            if !self.is_frozen(owner) && !unsettled.contains(owner) {
                entry.done.retain(|id, _| claimed.contains(&(owner, *id)) || self.is_needed_to_inherit(owner, *id));
                entry.depends_on.retain(|_| self.has_a_place(owner));
            }
            !entry.done.is_empty() || !entry.depends_on.is_empty()
        });
    }

    fn has_a_place(&self, owner: &Owner) -> bool {
        let placed = self.desired_state.plan.owners.get(owner).map(|plan| &plan.placed);
        placed.is_some_and(|placed| self.target.member().map_or(!placed.is_empty(), |cluster| placed.contains(cluster)))
    }

    /// On the provisioner, it may have something for any cluster.
    pub(super) fn is_frozen(&self, owner: &Owner) -> bool {
        let constraints = &self.desired_state.plan.constraints;
        let for_some = || constraints.fleet.members.keys().any(|cluster| constraints.freezes(owner, Some(cluster)));
        constraints.freezes(owner, self.target.member()) || (self.target.member().is_none() && for_some())
    }
}
