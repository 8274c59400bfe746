//! All that a reconciler holds about its Helm releases, beside their states in the journal.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::Name;
use jiff::Timestamp;

use super::{has_reached_objects, hooks, uninstall::leaving_hooks};
use crate::{
    object::{Digest, Journal, Key, Owner, Problem, ReleaseState},
    plan::{Claim, OwnerPlan, ReleasePlan},
    reconcile::{
        cluster::{ClusterContext, RunMode},
        objects::TrackedObjects,
        tracked::Phase,
    },
};

#[derive(Default)]
pub struct Releases {
    /// By their ids.
    active: BTreeMap<Digest, ActiveRelease>,
    /// The delete hooks that were read from the member, for the Secrets with these keys.
    delete_hooks: BTreeMap<Key, Arc<ReleasePlan>>,
    hook_claims: Vec<(Key, Claim)>,
    /// The services whose generated values wait for approval.
    held: Vec<Name>,
    /// When time alone changes something.
    alarm: Option<Timestamp>,
}

pub(super) struct ActiveRelease {
    pub plan: Arc<ReleasePlan>,
    /// The owners that want this revision. The first claims the hooks.
    pub owners: BTreeSet<Owner>,
    /// The owners that want another.
    pub conflicting: BTreeSet<Owner>,
    /// For an uninstall, the Secret that held its hooks.
    pub leaving: Option<Key>,
    /// What it waits for.
    pub problem: Option<Problem>,
}

/// One step of a release.
pub struct Transition {
    /// `None` if it stays as it is.
    pub(super) state: Option<ReleaseState>,
    pub(super) problem: Option<Problem>,
    pub(super) alarm: Option<Timestamp>,
}

impl Transition {
    pub(super) fn to(state: ReleaseState) -> Self {
        Self { state: Some(state), problem: None, alarm: None }
    }
}

impl Releases {
    pub fn is_empty(&self) -> bool {
        self.active.is_empty() && self.delete_hooks.is_empty()
    }

    pub(super) fn get(&self, id: &Digest) -> Option<&ActiveRelease> {
        self.active.get(id)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Digest, &ActiveRelease)> {
        self.active.iter()
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &ActiveRelease> {
        self.active.values()
    }

    pub(super) fn held(&self) -> &[Name] {
        &self.held
    }

    pub(super) fn has_delete_hooks(&self, secret: &Key) -> bool {
        self.delete_hooks.contains_key(secret)
    }

    pub fn set_delete_hooks(&mut self, secret: &Key, hooks: Arc<ReleasePlan>) {
        self.delete_hooks.insert(secret.clone(), hooks);
    }

    pub fn next_time(&self) -> Option<Timestamp> {
        self.alarm
    }

    /// Returns whether the alarm was due.
    pub fn take_alarm(&mut self, now: Timestamp) -> bool {
        self.alarm.take_if(|at| *at <= now).is_some()
    }

    /// Nothing of theirs is pruned yet.
    pub fn owners_before_their_objects<'a>(&'a self, stored: &'a Journal) -> impl Iterator<Item = &'a Owner> {
        let is_early =
            |it: &&ActiveRelease| it.leaving.is_none() && !has_reached_objects(stored, it.plan.id, it.plan.digest);
        self.values().filter(is_early).flat_map(|release| &release.owners)
    }

    /// Takes in the plan's releases, and the uninstalls that are due. Returns whether a report would differ.
    pub fn gather(&mut self, cluster: &ClusterContext, objects: &TrackedObjects, journal: &Journal) -> bool {
        let mut active = self.planned(cluster, journal);
        self.add_uninstalls(cluster, objects, &mut active);
        let is_held = |plan: &OwnerPlan| {
            plan.sources.as_ref().zip(cluster.member()).is_some_and(|(it, here)| it.held.contains(here))
        };
        let held = cluster.plan().owners.iter().filter(|(_, plan)| is_held(plan));
        let held: Vec<_> = held.map(|(owner, _)| owner.name().clone()).collect();
        let reported = |it: &ActiveRelease| {
            (it.plan.digest, it.plan.is_rollback, it.plan.mode, it.owners.clone(), it.conflicting.clone())
        };
        let has_changed = held != self.held || !active.values().map(reported).eq(self.values().map(reported));
        (self.active, self.held) = (active, held);
        has_changed
    }

    /// Where owners disagree, the revision that the member has wins.
    fn planned(&self, cluster: &ClusterContext, journal: &Journal) -> BTreeMap<Digest, ActiveRelease> {
        let mut by_id: BTreeMap<Digest, Vec<_>> = BTreeMap::new();
        for (owner, plan) in cluster.plan().releases(cluster.target()) {
            by_id.entry(plan.id).or_default().push((owner, plan));
        }
        let mut active = BTreeMap::new();
        for (id, wanted) in by_id {
            let has = journal.releases.get(&id).map(|state| state.digest);
            let plan = wanted.iter().find(|(_, plan)| Some(plan.digest) == has).unwrap_or(&wanted[0]).1.clone();
            let of = |agrees| {
                wanted.iter().filter(|(_, it)| (it.digest == plan.digest) == agrees).map(|it| it.0.clone()).collect()
            };
            let (owners, conflicting) = (of(true), of(false));
            let problem = self.get(&id).filter(|it| it.plan == plan).and_then(|it| it.problem.clone());
            active.insert(id, ActiveRelease { plan, owners, conflicting, leaving: None, problem });
        }
        active
    }

    fn add_uninstalls(
        &mut self,
        cluster: &ClusterContext,
        objects: &TrackedObjects,
        active: &mut BTreeMap<Digest, ActiveRelease>,
    ) {
        for (key, plan) in std::mem::take(&mut self.delete_hooks) {
            let tracked = objects.get(&key).filter(|it| it.phase() == Phase::Pending);
            let record =
                tracked.and_then(|it| leaving_hooks(cluster, &key, it)).filter(|_| !active.contains_key(&plan.id));
            let Some(owners) = record.map(|record| record.owners.clone()) else { continue };
            let problem = self.get(&plan.id).and_then(|it| it.problem.clone());
            let (conflicting, leaving) = (BTreeSet::new(), Some(key.clone()));
            active.insert(plan.id, ActiveRelease { plan: plan.clone(), owners, conflicting, leaving, problem });
            self.delete_hooks.insert(key, plan);
        }
    }

    /// Returns the releases to advance. Each sets the alarm again if it needs one.
    pub fn begin_pass(&mut self) -> Vec<Digest> {
        self.alarm = None;
        self.active.keys().copied().collect()
    }

    /// Returns the state that the journal has to take.
    pub fn note(&mut self, id: Digest, Transition { state, problem, alarm }: Transition) -> Option<ReleaseState> {
        self.active.entry(id).and_modify(|release| release.problem = problem);
        self.alarm = self.alarm.into_iter().chain(alarm).min();
        state
    }

    /// Claims the hooks that the stored state of each release calls for. Returns the old claims and the new.
    pub fn claim_hooks(&mut self, stored: &Journal, mode: RunMode) -> [Vec<(Key, Claim)>; 2] {
        let claims = hooks::claims(self, stored, mode);
        [std::mem::replace(&mut self.hook_claims, claims.clone()), claims]
    }
}
