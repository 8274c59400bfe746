//! Keeps a cluster's journal. A report carries it to where it is stored.

use std::{collections::BTreeSet, sync::Arc};

use super::{cluster::ClusterContext, objects::TrackedObjects, releases, view::View};
use crate::{
    object::{Category, Completion, Digest, Journal, Key, Live, Owner, Provenance, ReleaseState},
    plan::{Claim, Hold},
};

/// Stands for a copy in the journal. Content digests of another signing key have another entry.
pub(super) fn copy_id(carrier: &Key, signing_key: u32) -> Digest {
    Digest::of(["copy", &carrier.namespace, &carrier.name, &signing_key.to_string()])
}

fn restarts(claim: &&Claim) -> bool {
    claim.body.copy().is_some_and(|copy| !copy.restart.is_empty())
}

#[derive(Default)]
pub struct Journals {
    current: Arc<Journal>,
    stored: Arc<Journal>,
}

impl Journals {
    pub fn new(stored: &Arc<Journal>) -> Self {
        Self { current: stored.clone(), stored: stored.clone() }
    }

    /// With what is not stored yet.
    pub fn current(&self) -> &Arc<Journal> {
        &self.current
    }

    /// What a restart would find.
    pub fn stored(&self) -> &Journal {
        &self.stored
    }

    /// Returns the journal that was stored before, if that differs.
    pub fn set_stored(&mut self, journal: &Arc<Journal>) -> Option<Arc<Journal>> {
        (self.stored != *journal).then(|| std::mem::replace(&mut self.stored, journal.clone()))
    }

    pub fn set_release(&mut self, id: Digest, state: ReleaseState) {
        Arc::make_mut(&mut self.current).releases.insert(id, state);
    }

    pub fn forget_release(&mut self, id: Digest) {
        Arc::make_mut(&mut self.current).releases.remove(&id);
    }

    /// Notes the object's version if it is a sealed Job or Pod that has succeeded.
    pub fn note_success(&mut self, key: &Key, live: &Live) {
        let sealed = live.stamp.as_ref().filter(|it| it.provenance == Provenance::Sealed);
        if let Some(stamp) = sealed.filter(|_| live.completion == Some(Completion::Succeeded)) {
            stamp.record.owners.iter().for_each(|owner| self.note(owner, key.digest(), stamp.digest));
        }
    }

    /// Notes a copy's content once its workloads have been restarted for it.
    pub fn note_copies(&mut self, objects: &TrackedObjects) {
        for (key, tracked) in objects.iter() {
            let delivered = tracked.live().and_then(|live| live.delivered.as_deref());
            let Some(version) = delivered.filter(|it| it.restart.is_none()).map(|it| it.version) else { continue };
            for claim in tracked.claims().iter().filter(restarts) {
                self.note(&claim.owner, copy_id(key, version.key), version.content);
            }
        }
    }

    /// Takes what [`revised`] has made.
    pub fn replace(&mut self, journal: Journal) {
        self.current = journal.into();
    }

    fn note(&mut self, owner: &Owner, id: Digest, version: Digest) {
        if self.current.done(owner, id) != Some(version) {
            Arc::make_mut(&mut self.current).note(owner, id, version);
        }
    }
}

/// The journal with the plan's dependencies, and without what no owner has any more; `None` if it is so already.
pub fn revised(view: View) -> Option<Journal> {
    let current = &**view.journals.current();
    if current.is_empty() && !view.cluster.plan().owners.values().any(|plan| plan.needs_journal) {
        return None;
    }
    let mut journal = current.clone();
    note_dependencies(view.cluster, &mut journal);
    forget(view, &mut journal);
    (journal != *current).then_some(journal)
}

/// An owner in doubt adds none, so the journal never has a cycle.
fn note_dependencies(cluster: &ClusterContext, journal: &mut Journal) {
    let plan = cluster.plan();
    for (owner, planned) in &plan.owners {
        if (!planned.depends_on.is_empty() || journal.owners.contains_key(owner)) && has_a_place(cluster, owner) {
            let known = &mut journal.owners.entry(owner.clone()).or_default().depends_on;
            let listed = planned.depends_on.iter().cloned().collect();
            *known = if plan.constraints.holds.get(owner) == Some(&Hold::Doubt) { &*known & &listed } else { listed };
        }
    }
}

/// What an owner no longer has is forgotten once nothing is left of it, so it runs again if it comes back.
fn forget(view: View, journal: &mut Journal) {
    let (mut claimed, mut unsettled) = (BTreeSet::new(), BTreeSet::new());
    for (key, tracked) in view.objects.iter() {
        for (owner, object) in tracked.claims().iter().filter_map(|claim| Some((&claim.owner, claim.body.object()?))) {
            claimed.extend(object.is_run.then(|| (owner, key.digest())));
        }
        for claim in tracked.claims().iter().filter(restarts) {
            let delivered = tracked.live().and_then(|live| live.delivered.as_ref());
            let signing_key = delivered.map_or_else(|| view.cluster.seal().key.id(), |it| it.version.key);
            claimed.insert((&claim.owner, copy_id(key, signing_key)));
        }
        let record = tracked.ours().map(|(_, stamp)| &stamp.record).filter(|it| it.class == Category::Resource);
        unsettled.extend(record.filter(|_| tracked.claims().is_empty()).into_iter().flat_map(|it| &it.owners));
    }
    journal.owners.retain(|owner, entry| {
        if !view.cluster.is_frozen(owner) && !unsettled.contains(owner) {
            entry
                .done
                .retain(|id, _| claimed.contains(&(owner, *id)) || releases::is_needed_to_inherit(view, owner, *id));
            entry.depends_on.retain(|_| has_a_place(view.cluster, owner));
        }
        !entry.done.is_empty() || !entry.depends_on.is_empty()
    });
}

fn has_a_place(cluster: &ClusterContext, owner: &Owner) -> bool {
    let placed = cluster.plan().owners.get(owner).map(|plan| &plan.placed);
    placed.is_some_and(|placed| cluster.member().map_or(!placed.is_empty(), |member| placed.contains(member)))
}
