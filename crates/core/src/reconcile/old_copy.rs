//! When a copy goes: its entry is dropped, or its source stops being shared with it.

use std::collections::BTreeMap;

use chandler_api::Reason;

use super::{
    Deletion, Reconciler, Subject,
    decide::ObjectContext,
    decision::Decision,
    queue::{Priority, Wake},
    scan::Undelivered,
};
use crate::{
    health::Synced,
    object::{CachedObject, Key, Kind, Owner, Problem, Record},
    plan::{Desired, SecretCopy},
    secrets::SourceSecretState,
};

impl Reconciler {
    pub(super) fn undelivered(&self) -> BTreeMap<Owner, Undelivered> {
        let mut all: BTreeMap<Owner, Undelivered> = BTreeMap::new();
        for (key, tracked) in self.objects.iter() {
            for claim in tracked.claims.iter().filter(|claim| claim.body.copy().is_some()) {
                let live = self.ours(tracked).map(|(live, _)| live).filter(|live| !live.terminating);
                let copy = || Key { kind: Kind::Secret, ..key.clone() };
                match live {
                    None => all.entry(claim.owner.clone()).or_default().unwritten.get_or_insert_with(copy),
                    Some(live) if key.kind == Kind::ExternalSecret && live.synced != Synced::Yes => {
                        all.entry(claim.owner.clone()).or_default().unsynced.get_or_insert_with(copy)
                    }
                    Some(_) => continue,
                };
            }
        }
        all
    }
}

impl ObjectContext<'_> {
    /// A misspelt entry looks like a dropped one and a new one, so the old copy goes only once the new one is there.
    pub fn awaits_new_copies(&self, live: &CachedObject, record: &Record) -> Option<Decision> {
        let scan = self.reconciler.scan.as_ref().filter(|_| record.is_copy(&self.key.kind))?;
        // An ExternalSecret of which ESO has never spoken has no Secret to lose.
        let has_secret = self.key.kind == Kind::Secret || live.synced != Synced::Silent;
        let mut undelivered = record.owners.iter().filter_map(|owner| scan.undelivered.get(owner));
        let awaited =
            undelivered.find_map(|it| it.unwritten.as_ref().or(it.unsynced.as_ref().filter(|_| has_secret)))?;
        let remedy = "if that lasts, read the condition SecretsSynced, and correct or remove that entry";
        let message = format!("{} stays until {awaited} is delivered: {remedy}", self.key);
        Some(Decision::waiting(Wake::Sweep, Some(Problem::new(Reason::Progressing, message))))
    }

    /// For an entry that its source refuses. Only a copy of that very source goes: an entry that was edited to name
    /// another may be misspelt.
    pub fn refused(
        &self,
        desired: &Desired,
        copy: &SecretCopy,
        source: &SourceSecretState,
        problem: Problem,
    ) -> Decision {
        let is_of_source = |live: &CachedObject| {
            live.stamp.as_ref().is_some_and(|stamp| stamp.digest == desired.digest(""))
                || live.delivered.as_ref().is_some_and(|it| source.is_origin_of(copy, it.version))
        };
        let live = self.reconciler.owned(self.tracked).filter(|it| it.record().is_copy(&self.key.kind));
        let goes = |live: &&CachedObject| problem.reason == Reason::NotShared && !live.keep && is_of_source(live);
        let Some(live) = live.map(|it| it.live()).filter(goes) else {
            return Decision::waiting(Wake::Change, Some(problem));
        };
        if self.reconciler.was_paid_for(self.key) {
            return Decision::delete(Priority::Revocation, live, false);
        }
        let need =
            Deletion { subject: Subject::Copies(self.key.namespace.clone()), cluster: self.reconciler.target.name() };
        let mut decision = match self.reconciler.desired_state.permitted.contains(&need) {
            true => Decision::delete(Priority::Revocation, live, false),
            false => Decision::waiting(Wake::Sweep, None),
        };
        (decision.notes.needs, decision.notes.problem) = (vec![need], Some(problem));
        decision
    }
}
