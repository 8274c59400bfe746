//! Takes each Helm release through its operations, as `helm upgrade --install`, `rollback` and `uninstall` do.
//!
//! ```text
//! crds/ ─> pre hooks ─> objects in order, pruning ─> post hooks
//! ```
//!
//! Each step is taken in the member's journal first, and acted on once that is stored. So the operator may be killed
//! anywhere, and no hook that has succeeded runs again. A hook is claimed only while its phase lasts.

mod begin;
mod hooks;
mod inherit;
mod order;
#[cfg(test)]
mod tests;
mod uninstall;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Name, Reason};
use jiff::Timestamp;

use super::{
    Deletion, Reconciler, Subject, SyncReport,
    tracked::{Phase, TrackedObject},
    tracked_release::ActiveRelease,
};
use crate::{
    object::{Class, Digest, Key, Operation, Owner, Problem, ReleasePhase, ReleaseState},
    plan::{Hold, OwnerPlan},
};

impl Reconciler {
    /// Takes in the plan's releases.
    pub(super) fn gather_releases(&mut self) {
        let mut wanted: BTreeMap<Digest, Vec<_>> = BTreeMap::new();
        for (owner, plan) in self.desired_state.plan.releases(&self.target) {
            wanted.entry(plan.id).or_default().push((owner, plan));
        }
        let mut active = BTreeMap::new();
        for (id, wishes) in wanted {
            let has = self.journal.releases.get(&id).map(|state| state.digest);
            let plan = wishes.iter().find(|(_, plan)| Some(plan.digest) == has).unwrap_or(&wishes[0]).1.clone();
            let of = |agrees| {
                wishes.iter().filter(|(_, it)| (it.digest == plan.digest) == agrees).map(|it| it.0.clone()).collect()
            };
            let (owners, rivals) = (of(true), of(false));
            let hindrance =
                self.releases.active.get(&id).filter(|it| it.plan == plan).and_then(|it| it.hindrance.clone());
            active.insert(id, ActiveRelease { plan, owners, rivals, leaving: None, hindrance });
        }
        self.add_uninstalls(&mut active);
        let gist = |it: &ActiveRelease| {
            (it.plan.digest, it.plan.is_rollback, it.plan.mode, it.owners.clone(), it.rivals.clone())
        };
        self.changed |= !active.values().map(gist).eq(self.releases.active.values().map(gist));
        self.releases.active = active;
        let is_held = |plan: &OwnerPlan| {
            plan.sources.as_ref().zip(self.target.member()).is_some_and(|(it, here)| it.held.contains(here))
        };
        let held = self
            .desired_state
            .plan
            .owners
            .iter()
            .filter(|(_, plan)| is_held(plan))
            .map(|(owner, _)| owner.name().clone());
        let before = std::mem::replace(&mut self.releases.held, held.collect());
        self.changed |= before != self.releases.held;
    }

    /// Takes each release as far as what is on the member allows.
    pub(super) fn advance_releases(&mut self, now: Timestamp) {
        if self.releases.active.is_empty() && self.journal.releases.is_empty() && self.releases.leaving.is_empty() {
            return;
        }
        self.gather_releases();
        self.releases.alarm = None;
        for (id, release) in self.releases.active.clone() {
            let before = self.journal.releases.get(&id).cloned();
            let is_frozen = release.owners.iter().all(|owner| self.is_frozen(owner));
            if is_frozen || before.as_ref() != self.stored_journal.releases.get(&id) {
                continue;
            }
            let (state, hindrance) = match self.begun(&release, before.as_ref(), now) {
                Ok(state) if Some(&state) != before.as_ref() => (Some(state), None),
                Ok(state) => self.proceed(&release, state, now),
                Err(hindrance) => (None, hindrance),
            };
            self.releases.active.entry(id).and_modify(|release| release.hindrance = hindrance);
            if let Some(state) = state.filter(|state| Some(state) != before.as_ref()) {
                Arc::make_mut(&mut self.journal).releases.insert(id, state);
            }
        }
        self.forget_releases();
        if self.is_dry_run {
            self.set_stored_journal(&self.journal.clone());
        }
        self.claim_hooks();
        self.settle(now);
    }

    /// Once nothing is left of a release, the next of its name is an install.
    fn forget_releases(&mut self) {
        let is_unwanted = |(id, state): &(&Digest, &ReleaseState)| {
            !self.releases.active.contains_key(id)
                && self.awaiting(**id).is_none()
                && !state.owners.iter().any(|owner| self.is_frozen(owner))
        };
        let is_gone = |(_, state): &(&Digest, &ReleaseState)| self.leftovers(&state.owners).next().is_none();
        let gone: Vec<_> =
            self.journal.releases.iter().filter(is_unwanted).filter(is_gone).map(|(id, _)| *id).collect();
        for id in gone {
            Arc::make_mut(&mut self.journal).releases.remove(&id);
        }
    }

    /// An owner that names the release, and of which it is not known yet what it wants here.
    fn awaiting(&self, id: Digest) -> Option<&Owner> {
        let mut naming = self.desired_state.plan.owners.iter().filter(|(_, plan)| {
            plan.sources.as_ref().is_some_and(|it| it.release_ids.contains(&id))
                && self.target.member().is_some_and(|member| plan.placed.contains(member))
        });
        naming.find(|(owner, _)| self.is_frozen(owner)).map(|(owner, _)| owner)
    }

    /// The resources that these owners have here and no longer claim.
    fn leftovers<'s>(&'s self, owners: &'s BTreeSet<Owner>) -> impl Iterator<Item = &'s Key> {
        let is_left = |tracked: &TrackedObject| {
            tracked.claims.is_empty()
                && self.ours(tracked).is_some_and(|(live, stamp)| {
                    !live.terminating
                        && stamp.record.class == Class::Resource
                        && !stamp.record.owners.is_disjoint(owners)
                })
        };
        self.objects.iter().filter(move |(_, tracked)| is_left(tracked)).map(|(key, _)| key)
    }

    /// Whether the objects of this revision may be written.
    fn has_reached_objects(&self, release: Digest, digest: Digest) -> bool {
        self.stored_journal.releases.get(&release).is_some_and(|state| {
            state.digest == digest && state.operation != Operation::Delete && state.phase >= ReleasePhase::Main
        })
    }

    /// Nothing of theirs is pruned yet.
    pub(super) fn owners_before_their_objects(&self) -> impl Iterator<Item = &Owner> {
        let is_early =
            |it: &&ActiveRelease| it.leaving.is_none() && !self.has_reached_objects(it.plan.id, it.plan.digest);
        self.releases.active.values().filter(is_early).flat_map(|release| &release.owners)
    }

    pub(super) fn report_releases(&self, sync_report: &mut SyncReport) {
        for (id, release) in &self.releases.active {
            let (plan, state) = (&release.plan, self.stored_journal.releases.get(id));
            let is_done = state.is_some_and(|it| it.digest == plan.digest && it.phase == ReleasePhase::Done);
            for owner in release.owners.iter().filter(|_| !is_done && !self.is_dry_run) {
                let is_in_doubt =
                    self.desired_state.plan.constraints.holds.get(owner).is_some_and(|hold| *hold != Hold::Suspended);
                let suspended = (self.is_frozen(owner) && !is_in_doubt).then(|| {
                    let message = format!(
                        "the release {} is behind the spec, which is suspended: set suspend to false",
                        plan.title()
                    );
                    Problem::new(Reason::Suspended, message)
                });
                sync_report.fail(owner, suspended.as_ref().or(release.hindrance.as_ref()));
            }
            for (rival, owner) in release.rivals.iter().zip(std::iter::repeat(release.owners.first())) {
                let owner = owner.map(Owner::to_string).unwrap_or_default();
                let cause = format!("{owner} has the release {} with another chart, values or patches", plan.title());
                sync_report.fail(
                    rival,
                    Some(&Problem::new(Reason::Conflict, format!("{cause}: remove one, or make them agree"))),
                );
            }
            sync_report
                .needs
                .extend(self.skip_need(release).filter(|_| release.hindrance.as_ref().is_some_and(is_held)));
            let secrets =
                plan.secrets.iter().filter_map(|key| self.objects.get(key).filter(|it| it.phase != Phase::Idle));
            let versions: Vec<_> = secrets.filter_map(|it| Some(it.live.as_ref()?.version.to_be_bytes())).collect();
            sync_report.generated.extend((!versions.is_empty()).then(|| (*id, Digest::of(versions))));
        }
        let need = |service: &Name| Deletion {
            subject: Subject::GeneratedValues(service.clone()),
            cluster: self.target.name(),
        };
        sync_report.needs.extend(self.releases.held.iter().map(need));
    }

    fn skip_need(&self, release: &ActiveRelease) -> Option<Deletion> {
        let cluster = self.target.member().filter(|_| release.leaving.is_some())?.clone();
        Some(Deletion { subject: Subject::DeleteHooks(release.plan.title()), cluster })
    }
}

fn is_held(problem: &Problem) -> bool {
    problem.reason == Reason::DeletionHeld
}
