//! What an owner has not got onto a cluster, whatever the health of the rest.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::Name;

use super::{
    SyncReport,
    tracked::{Phase, TrackedObject},
};
use crate::object::{Category, Owner};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Backlog {
    /// Some object is not as the owner declares it.
    pub has_unapplied: bool,
    /// The sources of such objects, each with whether the cluster has any of its objects in some version.
    pub sources: BTreeMap<Name, bool>,
    /// A resource that the owner no longer declares is still there.
    pub has_leftovers: bool,
}

/// Fills in the backlogs of one report.
#[derive(Default)]
pub struct BacklogCounter<'a> {
    /// The sources of which the cluster has some object.
    present: BTreeSet<(&'a Owner, &'a Name)>,
}

impl<'a> BacklogCounter<'a> {
    pub fn count(&mut self, tracked: &'a TrackedObject, report: &mut SyncReport) {
        if tracked.phase() == Phase::Idle {
            return;
        }
        let is_right = tracked.phase() == Phase::Right;
        for claim in tracked.claims() {
            let source = claim.body.source();
            self.present.extend(source.filter(|_| tracked.ours().is_some()).map(|source| (&claim.owner, source)));
            if !is_right || tracked.losers().iter().any(|(owner, _)| *owner == claim.owner) {
                let backlog = report.entry(&claim.owner, claim.clusters.iter()).backlog.get_or_insert_default();
                backlog.has_unapplied = true;
                backlog.sources.extend(source.map(|source| (source.clone(), false)));
            }
        }
        // Only a sealed record is believed, so that a member cannot make the report grow.
        let record = tracked.owned().map(|it| it.record()).filter(|it| !is_right && it.class == Category::Resource);
        let Some(record) = record else { return };
        for owner in record.owners.iter().filter(|owner| tracked.claims().iter().all(|it| it.owner != **owner)) {
            report.entry(owner, record.clusters.iter()).backlog.get_or_insert_default().has_leftovers = true;
        }
    }

    pub fn finish(self, report: &mut SyncReport) {
        for (owner, source) in self.present {
            let backlog = report.owner_progress.get_mut(&(owner.clone(), None)).and_then(|it| it.backlog.as_mut());
            if let Some(is_present) = backlog.and_then(|it| it.sources.get_mut(source)) {
                *is_present = true;
            }
        }
    }
}
