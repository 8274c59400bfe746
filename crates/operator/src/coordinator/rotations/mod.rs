//! The rotations of one Platform's staged secrets. The workers follow what is stored of each, through the table of
//! sources, so no step of a rotation makes a new plan.

mod store;
mod tracker;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::Name;
use chandler_client::Backoff;
use chandler_core::{
    ledger::{
        Findings, Reports,
        rollout::{FleetHealth, Rotation, StoredRotation},
    },
    object::{Key, Problem},
    plan::{Plan, StagedNotes},
    secrets::Upstream,
};
use jiff::Timestamp;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    process::{metrics::RotationMetrics, spawn},
    provisioner::{Shared, cache::Urgency, source_secrets::SourceSecretSubscription},
};
use store::{Batch, Finished, RotationStore};
use tracker::{Pass, RotationTracker};

/// A leak waits for the batch that is under way, so a batch is short.
const MAX_BATCH: usize = 64;

pub struct Rotations {
    store: RotationStore,
    /// `None` until the stored ones have been listed.
    trackers: Option<BTreeMap<Key, RotationTracker>>,
    /// The Secrets that keep the values, and their sources, which the plan may no longer name.
    versions: SourceSecretSubscription,
    batch: Option<(oneshot::Receiver<Finished>, AbortOnDropHandle<()>)>,
    sweep: Sweep,
    metrics: RotationMetrics,
    started: Timestamp,
}

/// The deletion of the values that nothing needs.
#[derive(Default)]
struct Sweep {
    is_due: bool,
    /// The last batch was one, so steps have the next turn.
    was_last: bool,
    /// Why the last one failed, and when the next may begin.
    failure: Option<(Problem, Timestamp)>,
    backoff: Backoff,
}

impl Rotations {
    pub fn new(shared: &Arc<Shared>, platform: &Name) -> Self {
        Self {
            store: RotationStore { shared: shared.clone(), platform: platform.clone(), platform_uid: Name::default() },
            trackers: None,
            versions: SourceSecretSubscription::new(shared, &format!("{platform}/versions").into()),
            batch: None,
            sweep: Sweep::default(),
            metrics: shared.settings.metrics.rotations(platform),
            started: Timestamp::now(),
        }
    }

    /// No timeout counts the time before this, in which no worker could run.
    pub fn start_clock(&mut self) {
        self.started = Timestamp::now();
    }

    /// Takes the rotations that a list has found. They are listed again only after a restore of the provisioner.
    pub fn adopt(&mut self, found: Vec<StoredRotation>) {
        let trackers = self.trackers.get_or_insert_default();
        for stored in found {
            let copy = stored.copy.clone();
            let tracker = track(&self.store, &copy, Some(stored));
            trackers.insert(copy, tracker);
        }
    }

    /// What the ledger is to say of the rotations, and those that have passed a milestone since it said `before`. While
    /// members are still being reached, none passes one, since their serials could not be raised.
    pub fn notes(&self, before: &StagedNotes, is_probing: bool) -> (StagedNotes, Vec<&Rotation>) {
        let Some(trackers) = &self.trackers else { return (before.clone(), Vec::new()) };
        let (mut notes, mut moved) = (StagedNotes::new(), Vec::new());
        for (copy, tracker) in trackers {
            let noted = before.get(&copy.namespace).and_then(|it| it.get(&copy.name)).copied();
            let Some(milestone) = tracker.state.as_ref().map_or(noted, Rotation::milestone) else { continue };
            let milestone = noted.filter(|_| is_probing).unwrap_or(milestone);
            moved.extend(tracker.state.as_ref().ok().filter(|_| noted.is_some_and(|noted| noted != milestone)));
            notes.entry(copy.namespace.clone()).or_default().insert(copy.name.clone(), milestone);
        }
        (notes, moved)
    }

    /// The members' Secrets of which a staged copy has a version, each with the copy's namespace.
    pub fn upstreams(&self, plan: &Plan) -> Vec<(Upstream, Name)> {
        let mut all = Vec::new();
        for (copy, tracker) in self.trackers.iter().flatten().filter(|(copy, _)| plan.staged_copy(copy).is_some()) {
            let origins = tracker.state.iter().flat_map(|state| state.origins().into_values());
            all.extend(origins.filter_map(|it| Some((it.upstream()?, copy.namespace.clone()))));
        }
        all
    }

    /// Takes the next step of each rotation, and adds to the findings what their owners' statuses are to say.
    pub fn advance(&mut self, platform_uid: &Name, plan: &Plan, reports: &Reports, findings: &mut Findings) {
        self.store.platform_uid.clone_from(platform_uid);
        if self.reap() {
            // The ledger's notes follow what is stored.
            findings.wake_at(Timestamp::now());
        }
        let Some(trackers) = &mut self.trackers else { return };
        if trackers.is_empty() && plan.staged_copies().next().is_none() {
            return self.metrics.clear();
        }
        let (store, renamed, now) = (&self.store, FleetHealth::renames(plan.fleet()), Timestamp::now());
        let is_busy = self.batch.is_some();
        let (Findings { rollouts, rotations, staged, .. }, mut times) = (&mut *findings, Vec::new());
        let pass = Pass { store, plan, reports, rollouts, renamed: &renamed, started: self.started, now, is_busy };
        let (mut steps, mut phases, mut has_new_values) = (Vec::new(), Vec::new(), false);
        for copy in plan.staged_copies() {
            let tracker = trackers.entry(copy.key.clone()).or_insert_with_key(|copy| track(store, copy, None));
            let before = std::mem::take(&mut tracker.followed);
            let (mut summary, step) = tracker.advance(copy, &pass);
            has_new_values |= before != tracker.followed;
            store.shared.source_secrets.pin(&copy.key, &store.platform, Some(&tracker.pins));
            steps.extend(step.map(|step| (copy.key.clone(), step)));
            phases.extend(summary.status.revision.is_some().then_some(summary.status.phase));
            summary.problems.extend(self.sweep.failure.iter().map(|(problem, _)| problem.clone()));
            for owner in copy.owners() {
                rotations.entry(owner.clone()).or_default().add(&copy.key, &summary);
            }
            times.extend(summary.next_time);
            staged.push((copy.key.clone(), summary));
        }
        let mut ended = BTreeSet::new();
        for (copy, tracker) in trackers.iter_mut().filter(|(copy, _)| plan.staged_copy(copy).is_none()) {
            has_new_values |= !std::mem::take(&mut tracker.followed).is_empty();
            tracker.pins = Arc::default();
            store.shared.source_secrets.pin(copy, &store.platform, None);
            let may_return = |it: &Rotation| it.is_in_doubt(plan) || it.is_left_on_a_member(copy, plan, reports);
            if tracker.state.as_ref().map_or(plan.fleet().is_frozen(), may_return) {
                continue;
            }
            match tracker.retire(copy, &pass) {
                Some(step) => steps.extend(step.map(|step| (copy.clone(), step))),
                None => drop(ended.insert(copy.clone())),
            }
        }
        if has_new_values {
            let mut wanted: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for (copy, tracker) in trackers.iter() {
                tracker.followed.iter().for_each(|key| wanted.entry(key.clone()).or_default().push(copy.clone()));
            }
            self.versions.follow(wanted);
        }
        let states = trackers.iter().filter(|(copy, _)| plan.staged_copy(copy).is_some());
        self.metrics.set(&phases, states.filter_map(|(_, it)| it.state.as_ref().ok()?.unfinished_since()).min());

        let retry = self.sweep.failure.as_ref().map(|(_, retry)| *retry).filter(|retry| now < *retry);
        retry.into_iter().chain(times).for_each(|time| findings.wake_at(time));
        let sweeps = (self.sweep.is_due || !ended.is_empty()) && retry.is_none();
        if is_busy {
            return;
        }
        if sweeps && (steps.is_empty() || !self.sweep.was_last) {
            self.start_sweep(ended);
        } else if !steps.is_empty() {
            steps.truncate(MAX_BATCH);
            self.start(Batch::Steps(steps));
        }
    }

    fn start_sweep(&mut self, mut ended: BTreeSet<Key>) {
        let (operator_namespace, platform) = (self.store.shared.operator_namespace(), &self.store.platform);
        let trackers = self.trackers.get_or_insert_default();
        let (mut needed, mut unknown) = (BTreeSet::new(), BTreeSet::new());
        for (copy, tracker) in trackers.iter().filter(|(copy, _)| !ended.contains(copy)) {
            needed.extend(tracker.state.iter().flat_map(|state| state.stored(operator_namespace).into_keys()));
            unknown.extend(tracker.is_uncertain().then(|| copy.clone()));
        }
        // These have no ConfigMap to delete.
        trackers.retain(|copy, tracker| tracker.is_stored_by(platform) || !ended.remove(copy));
        self.sweep.is_due = false;
        self.start(Batch::Sweep { needed, unknown, ended });
    }

    fn start(&mut self, batch: Batch) {
        self.sweep.was_last = matches!(batch, Batch::Sweep { .. });
        let (store, (sender, receiver)) = (self.store.clone(), oneshot::channel());
        let task = spawn(async move {
            let shared = store.shared.clone();
            let _ = sender.send(store.run(batch).await);
            shared.announce(Urgency::Change);
        });
        self.batch = Some((receiver, task));
    }

    /// Returns whether a batch has finished.
    fn reap(&mut self) -> bool {
        let Some(((receiver, _), trackers)) = self.batch.as_mut().zip(self.trackers.as_mut()) else { return false };
        match receiver.try_recv() {
            Err(oneshot::error::TryRecvError::Empty) => return false,
            Err(oneshot::error::TryRecvError::Closed) => {}
            Ok(Finished::Steps(outcomes)) => {
                for (copy, outcome) in outcomes {
                    self.sweep.is_due |= trackers.get_mut(&copy).is_some_and(|it| it.finish(outcome, &self.store));
                }
            }
            Ok(Finished::Sweep(Ok(ended))) => {
                trackers.retain(|copy, _| !ended.contains(copy));
                self.sweep = Sweep { is_due: self.sweep.is_due, was_last: true, ..Sweep::default() };
            }
            Ok(Finished::Sweep(Err(problem))) => {
                tracing::warn!(platform = %self.store.platform, error = %problem, "cannot delete old versions; retrying");
                (self.sweep.is_due, self.sweep.failure) =
                    (true, Some((problem, Timestamp::now() + self.sweep.backoff.pause())));
            }
        }
        self.batch = None;
        true
    }
}

fn track(store: &RotationStore, copy: &Key, stored: Option<StoredRotation>) -> RotationTracker {
    let location = StoredRotation::location(store.shared.operator_namespace(), copy);
    // From now on, a change of its sources wakes the coordinator.
    store.shared.source_secrets.pin(copy, &store.platform, Some(&Arc::default()));
    RotationTracker::new(stored, store.shared.config_maps.listen(location))
}

impl Drop for Rotations {
    fn drop(&mut self) {
        for copy in self.trackers.iter().flat_map(BTreeMap::keys) {
            self.store.shared.source_secrets.pin(copy, &self.store.platform, None);
        }
    }
}
