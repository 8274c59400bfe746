//! What pruning has to wait for where a release is concerned: its delete hooks, a hook that runs, or its next owner.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::Reason;

use super::ActiveRelease;
use crate::{
    object::{CachedObject, Class, Digest, Key, Operation, Problem, Record, ReleasePhase},
    plan::{DeleteHooks, ReleasePlan},
    reconcile::{
        Action, Reconciler,
        decide::ObjectContext,
        decision::Decision,
        queue::{Priority, Wake},
        tracked::{Phase, TrackedObject},
    },
};

impl Reconciler {
    pub(in crate::reconcile) fn take_delete_hooks(&mut self, key: &Key, hooks: Arc<ReleasePlan>) {
        self.releases.leaving.insert(key.clone(), hooks);
        self.changed = true;
    }

    pub(super) fn add_uninstalls(&mut self, active: &mut BTreeMap<Digest, ActiveRelease>) {
        for (key, plan) in std::mem::take(&mut self.releases.leaving) {
            let tracked = self.objects.get(&key).filter(|it| it.phase == Phase::Pending);
            let record = tracked.and_then(|it| self.leaving_hooks(&key, it)).filter(|_| !active.contains_key(&plan.id));
            let Some(owners) = record.map(|record| record.owners.clone()) else { continue };
            let hindrance = self.releases.active.get(&plan.id).and_then(|it| it.hindrance.clone());
            let (rivals, leaving) = (Default::default(), Some(key.clone()));
            active.insert(plan.id, ActiveRelease { plan: plan.clone(), owners, rivals, leaving, hindrance });
            self.releases.leaving.insert(key, plan);
        }
    }

    /// The record of a Secret with delete hooks that are to run. A handover runs none, since the release lives on.
    fn leaving_hooks<'s>(&self, key: &Key, tracked: &'s TrackedObject) -> Option<&'s Record> {
        let owned = self.owned(tracked).filter(|it| it.record().hooks.is_some() && tracked.claims.is_empty())?;
        let id = DeleteHooks::release_of(key)?;
        let is_wanted = self.desired_state.plan.releases(&self.target).any(|(_, plan)| plan.id == id);
        let stays = owned.live().keep || owned.live().terminating || tracked.phase == Phase::Orphan;
        Some(owned.record()).filter(|record| !is_wanted && !stays && !self.is_demotion(record))
    }

    /// For each such Secret, its record and how far the uninstall has got.
    pub(in crate::reconcile) fn uninstalls(&self) -> Vec<(Record, ReleasePhase)> {
        let each = |(key, tracked)| Some((self.leaving_hooks(key, tracked)?.clone(), self.uninstall_phase(key)));
        self.objects.iter().filter_map(each).collect()
    }

    fn uninstall_phase(&self, secret: &Key) -> ReleasePhase {
        let state = DeleteHooks::release_of(secret).and_then(|id| self.stored_journal.releases.get(&id));
        state.filter(|it| it.operation == Operation::Delete).map_or(ReleasePhase::Pre, |it| it.phase)
    }

    pub(super) fn goes_between_delete_hooks(&self, key: &Key) -> bool {
        DeleteHooks::release_of(key).is_none() && self.objects.get(key).is_some_and(|it| it.phase != Phase::Orphan)
    }
}

impl ObjectContext<'_> {
    /// For an object that nobody claims, before its withdrawal is asked for.
    pub fn kept_by_release(&self, live: &CachedObject, record: &Record) -> Option<Decision> {
        let reconciler = self.reconciler;
        let states = reconciler.journal.releases.iter().filter(|(_, state)| !state.owners.is_disjoint(&record.owners));
        for (id, state) in states.filter(|_| record.class == Class::Resource) {
            let active = reconciler.releases.active.get(id).filter(|it| it.leaving.is_none());
            if let Some(next) = reconciler.awaiting(*id).filter(|_| active.is_none() && !reconciler.is_demotion(record))
            {
                let message = format!("{} stays until {next}, which has its release now, is rendered", self.key);
                let problem = Problem::new(Reason::Progressing, message);
                return Some(Decision { phase: Phase::Frozen, ..Decision::waiting(Wake::Sweep, Some(problem)) });
            }
            // Once it was let go, no watch would show its end.
            if active.is_some() && state.running.is_some_and(|it| it.object == self.key.digest()) {
                return Some(Decision::new(Phase::Frozen, Wake::Sweep));
            }
        }
        let of_owner = reconciler
            .releases
            .active
            .values()
            .filter(|it| it.leaving.is_none() && !it.owners.is_disjoint(&record.owners));
        let mut with_hook =
            of_owner.filter(|it| it.plan.hooks.iter().any(|hook| reconciler.as_served(&hook.key) == *self.key));
        let is_begun = reconciler.stored_journal.releases.contains_key(&with_hook.next()?.plan.id);
        let is_running = matches!(self.key.kind.name(), "Job" | "Pod") && live.completion.is_none() && !live.keep;
        Some(if is_begun && !is_running { self.release() } else { Decision::new(Phase::Frozen, Wake::Sweep) })
    }

    /// For an object that may be deleted.
    pub fn awaits_delete_hooks(&self, live: &CachedObject, record: &Record) -> Option<Decision> {
        let (reconciler, waiting) = (self.reconciler, Some(Decision::waiting(Wake::Sweep, None)));
        if reconciler.is_dry_run
            || !matches!(record.class, Class::Resource | Class::Namespace)
            || reconciler.is_demotion(record)
        {
            return None;
        }
        if let Some(checksum) = reconciler.leaving_hooks(self.key, self.tracked).and_then(|it| it.hooks.clone()) {
            if !reconciler.releases.leaving.contains_key(self.key) {
                let read = Action::ReadDeleteHooks { uid: live.uid(), checksum };
                return Some(Decision::act(Priority::Ordinary, read));
            }
            // While it is there, the withdrawal that was paid for is not over.
            let has_leftovers =
                || reconciler.leftovers(&record.owners).any(|key| reconciler.goes_between_delete_hooks(key));
            return waiting.filter(|_| reconciler.uninstall_phase(self.key) != ReleasePhase::Done || has_leftovers());
        }
        let Some(scan) = &reconciler.scan else { return waiting };
        let is_before = |phase: &ReleasePhase| *phase == ReleasePhase::Pre || record.class == Class::Namespace;
        let mut uninstalls = scan.uninstalls.iter().filter(|(other, _)| !other.owners.is_disjoint(&record.owners));
        waiting.filter(|_| uninstalls.any(|(_, phase)| is_before(phase)))
    }
}
