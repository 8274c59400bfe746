//! The rollouts of one Platform. A plan follows what is stored of each; the next step is decided from that plan, and
//! stored beside the coordinator.

mod store;
mod tracker;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::Name;
use chandler_core::{
    decide::{self, TrackedRollout},
    inputs::{Resource, Snapshot},
    ledger::{
        Reports,
        rollout::{FleetHealth, PausesAndUndos, RolloutState, RolloutSummary, StoredRollout, config_map_name},
    },
    object::{Digest, Key, Kind, LastWriter, Owner, Problem},
    plan::{Plan, ResolvedByService},
};
use chandler_fetch::ClusterArtifactStore;
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::Semaphore;

use super::rotations::Rotations;
use crate::provisioner::Shared;
use store::RolloutStore;
use tracker::{RolloutTracker, TrackerContext};

const AT_ONCE: usize = 8;

pub struct Rollouts {
    context: TrackerContext,
    platform: Name,
    /// The states that were stored when the coordinator began, and that no object has claimed yet.
    found: Option<BTreeMap<String, StoredRollout>>,
    /// What the plan follows.
    known: decide::Rollouts,
    /// For each of those, what stores it.
    trackers: BTreeMap<Owner, RolloutTracker>,
}

impl Rollouts {
    pub fn new(shared: &Arc<Shared>, platform: &Name) -> Self {
        let context = TrackerContext {
            shared: shared.clone(),
            permits: Semaphore::new(AT_ONCE).into(),
            started: Timestamp::now(),
        };
        let (known, trackers) = Default::default();
        Self { context, platform: platform.clone(), found: None, known, trackers }
    }

    /// No timeout counts the time before this, in which no worker could run.
    pub fn start_clock(&mut self) {
        self.context.started = Timestamp::now();
    }

    /// Has every state read again, since the provisioner was restored.
    pub fn forget(&mut self) {
        (self.found, self.known.tracked, self.trackers) = Default::default();
    }

    /// What each member is to remember.
    pub fn stops(&self, plan: &Plan, reports: &Reports) -> BTreeMap<Name, PausesAndUndos> {
        self.known.stops(plan, reports)
    }

    /// Until this has succeeded once, every service and class is left as it is. The same list finds the rotations.
    pub async fn load(&mut self, rotations: &mut Rotations) -> Result<(), Problem> {
        if self.found.is_none() {
            let shared = &self.context.shared;
            let (found, of_secrets) =
                store::list(&shared.provisioner.client, shared.operator_namespace(), &self.platform).await?;
            self.found = Some(found);
            rotations.adopt(of_secrets);
        }
        Ok(())
    }

    /// Takes in what has been stored or read since the last pass. All steps of one pass go by the same states.
    pub fn catch_up(&mut self) {
        for (owner, tracker) in &mut self.trackers {
            self.known.tracked.get_mut(owner).into_iter().for_each(|rollout| tracker.catch_up(rollout));
        }
    }

    /// Takes in the specs. `model_writer` is who last changed a
    /// ConfigMap of the model. Returns what the plan is to follow.
    pub fn follow(
        &mut self,
        snapshot: &Snapshot,
        model: Option<&Arc<Value>>,
        model_writer: Option<&LastWriter>,
        resolved: &ResolvedByService,
    ) -> &mut decide::Rollouts {
        let (mut trackers, mut tracked) = (std::mem::take(&mut self.trackers), std::mem::take(&mut self.known.tracked));
        let model_writer = model_writer.max(snapshot.platform.as_ref().and_then(|platform| platform.writer.as_ref()));
        let (is_unread, now) = (self.found.is_none(), Timestamp::now());
        for (owner, resource, spec) in snapshot.rolled_out().filter(|_| !is_unread) {
            let known = trackers.remove(&owner).filter(|it| it.store.content.uid.as_ref() == Some(&resource.uid));
            let (tracker, mut rollout) =
                known.zip(tracked.remove(&owner)).unwrap_or_else(|| self.track(&owner, resource));
            let resolved = resolved.get(owner.name()).filter(|_| matches!(owner, Owner::Service(_)));
            rollout.follow((resource, spec), (model, model_writer), resolved, now);
            if !tracker.is_busy() {
                rollout.forget_unused_revisions();
            }
            self.known.tracked.insert(owner.clone(), rollout);
            self.trackers.insert(owner, tracker);
        }
        self.known.is_unread = is_unread;
        &mut self.known
    }

    fn track(&mut self, owner: &Owner, resource: &Resource) -> (RolloutTracker, TrackedRollout) {
        let (shared, name) = (&self.context.shared, config_map_name(owner));
        let content = ClusterArtifactStore {
            client: shared.provisioner.client.clone(),
            operator_namespace: shared.operator_namespace().clone(),
            owner: owner.clone(),
            uid: Some(resource.uid.clone()),
        };
        // A state that was written for another UID is taken too: it was restored from a backup.
        let stored = self.found.as_mut().and_then(|found| found.remove(&name));
        let changes = shared.config_maps.listen(Key::new(Kind::ConfigMap, shared.operator_namespace(), name));
        let store = RolloutStore { content, platform: self.platform.clone() };
        (RolloutTracker::new(store, stored.as_ref(), changes), TrackedRollout::new(stored.map(|it| it.state)))
    }

    /// Takes the next step of each rollout, by the plan that last followed it.
    pub fn advance(&mut self, snapshot: &Snapshot, plan: &Plan, reports: &Reports) -> BTreeMap<Owner, RolloutSummary> {
        let renamed = FleetHealth::renames(plan.fleet());
        let advance = |(owner, tracker): (&Owner, &mut RolloutTracker)| {
            let (rollout, controls) = (self.known.tracked.get(owner)?, &snapshot.resource(owner)?.controls);
            let mut health = rollout.health(owner, plan, reports);
            health.renamed.clone_from(&renamed);
            let strategy = &plan.owners.get(owner)?.strategy;
            Some((owner.clone(), tracker.advance(rollout, controls, strategy, &health, &self.context)))
        };
        self.trackers.iter_mut().filter_map(advance).collect()
    }

    /// As it is stored, also before the object is first followed. `None` while the states have not been read.
    pub fn state_of(&self, owner: &Owner, uid: &Name) -> Option<Option<&RolloutState>> {
        let unclaimed = self.found.as_ref()?;
        Some(match self.trackers.get(owner).filter(|it| it.store.content.uid.as_ref() == Some(uid)) {
            Some(_) => self.known.tracked.get(owner).and_then(TrackedRollout::state),
            None => unclaimed.get(&config_map_name(owner)).and_then(|it| it.state.as_ref().ok()),
        })
    }

    /// The sources' content that a service's history needs, if that is known.
    pub fn locations(&self, owner: &Owner) -> Option<BTreeSet<Digest>> {
        Some(self.known.tracked.get(owner)?.state()?.locations().collect())
    }
}
