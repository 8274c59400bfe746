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
    inputs::{OwnKind, Resource, Snapshot},
    ledger::{
        Reports,
        rollout::{FleetHealth, RolloutSummary, Stops},
    },
    object::{Digest, Key, Kind, LastWriter, Owner, Problem},
    plan::{Fleet, OwnerInput, Plan, RevisionMap, RolloutStrategy},
};
use chandler_fetch::ClusterArtifactStore;
use jiff::Timestamp;
use tokio::sync::Semaphore;

use crate::provisioner::Shared;
use store::{RolloutStore, StoredRollout, config_map_name};
use tracker::{RolloutTracker, TrackerContext};

const AT_ONCE: usize = 8;

pub struct Rollouts {
    context: TrackerContext,
    platform: Name,
    /// The states that were stored when the coordinator began, and that no object has claimed yet.
    found: Option<BTreeMap<String, StoredRollout>>,
    trackers: BTreeMap<Owner, RolloutTracker>,
    /// What each member was last seen to remember, if anything.
    remembered: BTreeMap<Name, Stops>,
}

fn resource<'a>(snapshot: &'a Snapshot, owner: &Owner) -> Option<&'a Resource> {
    snapshot.objects.get(&(OwnKind::of(owner), owner.name().clone()))
}

impl Rollouts {
    pub fn new(shared: &Arc<Shared>, platform: &Name) -> Self {
        let context = TrackerContext {
            shared: shared.clone(),
            permits: Semaphore::new(AT_ONCE).into(),
            started: Timestamp::now(),
        };
        Self {
            context,
            platform: platform.clone(),
            found: None,
            trackers: BTreeMap::new(),
            remembered: BTreeMap::new(),
        }
    }

    /// Has every state read again, since the provisioner was restored.
    pub fn forget(&mut self) {
        (self.found, self.trackers) = Default::default();
    }

    pub fn hear(&mut self, reports: &Reports) {
        self.remembered.retain(|member, _| reports.members.contains_key(member));
        for (member, cluster_info) in reports.members.iter().filter_map(|(name, it)| Some((name, it.cluster_info()?))) {
            match cluster_info
                .membership
                .as_ref()
                .filter(|it| it.platform == self.platform && !it.notes.stops.is_empty())
            {
                Some(membership) => self.remembered.insert(member.clone(), membership.notes.stops.clone()),
                None => self.remembered.remove(member),
            };
        }
    }

    /// What each member is to remember: the undos and pauses that are stored, and those that only it knows of.
    pub fn stops(&self, plan: &Plan, reports: &Reports) -> BTreeMap<Name, Stops> {
        let mut all: BTreeMap<&Name, BTreeMap<_, _>> = BTreeMap::new();
        for (owner, stop) in self.trackers.iter().filter_map(|(owner, it)| Some((owner, it.state()?.stop()?))) {
            for member in plan.clusters_of(owner) {
                all.entry(&member.name).or_default().insert(owner.clone(), stop);
            }
        }
        for (member, stops) in &self.remembered {
            // A service that has not been restored yet has orphans there.
            let sync_report =
                reports.of(member).complete_sync_report_at(plan.version).filter(|_| !plan.fleet().is_frozen());
            let may_return = self.found.is_none() || sync_report.is_none_or(|sync_report| sync_report.orphan_count > 0);
            let is_unknown = |owner| match self.trackers.get(owner) {
                Some(tracker) => tracker.state().is_none() || tracker.stopped.contains(member),
                None => may_return,
            };
            let unknown = stops.iter().filter(|(owner, _)| is_unknown(*owner));
            all.entry(member).or_default().extend(unknown.map(|(owner, stop)| (owner.clone(), *stop)));
        }
        all.into_iter().map(|(member, stops)| (member.clone(), stops.into_iter().collect())).collect()
    }

    /// Until this has succeeded once, every service and class is left as it is.
    pub async fn load(&mut self) -> Result<(), Problem> {
        if self.found.is_none() {
            let shared = &self.context.shared;
            self.found =
                Some(store::list(&shared.provisioner.client, shared.operator_namespace(), &self.platform).await?);
        }
        Ok(())
    }

    /// Says which revision each cluster is to have. `model_writer` is who last changed a ConfigMap of the model.
    pub fn attach_to(
        &mut self,
        owner_inputs: &mut [OwnerInput],
        snapshot: &Snapshot,
        fleet: &Fleet,
        model_writer: Option<&LastWriter>,
    ) {
        let mut before = std::mem::take(&mut self.trackers);
        let model_writer = model_writer.max(snapshot.platform.as_ref().and_then(|platform| platform.writer.as_ref()));
        let renamed = FleetHealth::renames(fleet);
        for owner_input in owner_inputs.iter_mut().filter(|it| matches!(it.owner, Owner::Service(_) | Owner::Class(_)))
        {
            let (owner, shared) = (&owner_input.owner, &self.context.shared);
            let Some((resource, found)) = resource(snapshot, owner).zip(self.found.as_mut()) else {
                owner_input.revision_map = Some(RevisionMap::lost().into());
                continue;
            };
            let known = before.remove(owner).filter(|it| it.store.content.uid.as_ref() == Some(&resource.uid));
            let mut tracker = known.unwrap_or_else(|| {
                let (client, operator_namespace) =
                    (shared.provisioner.client.clone(), shared.operator_namespace().clone());
                let content = ClusterArtifactStore {
                    client,
                    operator_namespace,
                    owner: owner.clone(),
                    uid: Some(resource.uid.clone()),
                };
                // One that was written for another UID is taken too: it was restored from a backup.
                RolloutTracker::new(
                    RolloutStore { content, platform: self.platform.clone() },
                    found.remove(&config_map_name(owner)),
                    shared.config_maps.listen(Key::new(
                        Kind::ConfigMap,
                        shared.operator_namespace(),
                        config_map_name(owner),
                    )),
                )
            });
            tracker.follow(resource, &owner_input.spec, fleet.model.as_ref().ok(), model_writer);
            tracker.heed(&self.remembered);
            owner_input.revision_map =
                tracker.revision_map(resource, &RolloutStrategy::of(&owner_input.spec, fleet), &renamed);
            self.trackers.insert(owner.clone(), tracker);
        }
    }

    /// Takes the next step of each, by the plan that was made from what was last lent.
    pub fn advance(&mut self, snapshot: &Snapshot, plan: &Plan, reports: &Reports) -> BTreeMap<Owner, RolloutSummary> {
        let renamed = FleetHealth::renames(plan.fleet());
        let advance = |(owner, tracker): (&Owner, &mut RolloutTracker)| {
            let mut observed = tracker.observe(plan, reports);
            observed.renamed.clone_from(&renamed);
            let rollout_summary = tracker.advance(
                resource(snapshot, owner)?,
                &plan.owners.get(owner)?.strategy,
                &observed,
                &self.context,
            );
            Some((owner.clone(), rollout_summary))
        };
        self.trackers.iter_mut().filter_map(advance).collect()
    }

    /// The sources' content that a service's history needs, if that is known.
    pub fn locations(&self, owner: &Owner) -> Option<BTreeSet<Digest>> {
        Some(self.trackers.get(owner)?.state()?.locations().collect())
    }
}
