//! The rollouts of one Platform. A plan follows what is stored of each; the next step is decided from that plan, and
//! stored beside the coordinator.

mod keeper;
mod store;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::Name;
use chandler_core::{
    inputs::{OwnKind, Resource, Snapshot},
    ledger::{
        Reports,
        rollout::{FleetHealth, Outlook, Stops},
    },
    object::{Digest, Key, Kind, LastWriter, Owner, Problem},
    plan::{Course, Fleet, Plan, Source, Staging},
};
use chandler_fetch::ContentStore;
use jiff::Timestamp;
use tokio::sync::Semaphore;

use crate::provisioner::Shared;
use keeper::{Keeper, Office};
use store::{RolloutStore, StoredRollout, config_map_name};

const AT_ONCE: usize = 8;

pub struct Rollouts {
    office: Office,
    platform: Name,
    /// The states that were stored when the coordinator began, and that no object has claimed yet.
    found: Option<BTreeMap<String, StoredRollout>>,
    keepers: BTreeMap<Owner, Keeper>,
    /// What each member was last seen to remember, if anything.
    remembered: BTreeMap<Name, Stops>,
}

fn resource<'a>(snapshot: &'a Snapshot, owner: &Owner) -> Option<&'a Resource> {
    snapshot.objects.get(&(OwnKind::of(owner), owner.name().clone()))
}

impl Rollouts {
    pub fn new(shared: &Arc<Shared>, platform: &Name) -> Self {
        let office =
            Office { shared: shared.clone(), turns: Semaphore::new(AT_ONCE).into(), started: Timestamp::now() };
        Self { office, platform: platform.clone(), found: None, keepers: BTreeMap::new(), remembered: BTreeMap::new() }
    }

    /// Has every state read again, since the provisioner was restored.
    pub fn forget(&mut self) {
        (self.found, self.keepers) = Default::default();
    }

    pub fn hear(&mut self, reports: &Reports) {
        self.remembered.retain(|member, _| reports.members.contains_key(member));
        for (member, sighting) in reports.members.iter().filter_map(|(name, it)| Some((name, it.sighting()?))) {
            match sighting.mark.as_ref().filter(|it| it.platform == self.platform && !it.notes.stops.is_empty()) {
                Some(membership) => self.remembered.insert(member.clone(), membership.notes.stops.clone()),
                None => self.remembered.remove(member),
            };
        }
    }

    /// What each member is to remember: the undos and pauses that are stored, and those that only it knows of.
    pub fn stops(&self, plan: &Plan, reports: &Reports) -> BTreeMap<Name, Stops> {
        let mut all: BTreeMap<&Name, BTreeMap<_, _>> = BTreeMap::new();
        for (owner, stop) in self.keepers.iter().filter_map(|(owner, it)| Some((owner, it.state()?.stop()?))) {
            for member in plan.clusters_of(owner) {
                all.entry(&member.name).or_default().insert(owner.clone(), stop);
            }
        }
        for (member, stops) in &self.remembered {
            // A service that has not been restored yet has orphans there.
            let work = reports.of(member).complete_work_at(plan.revision).filter(|_| !plan.fleet().is_frozen());
            let may_return = self.found.is_none() || work.is_none_or(|work| work.orphan_count > 0);
            let is_unknown = |owner| match self.keepers.get(owner) {
                Some(keeper) => keeper.state().is_none() || keeper.stopped.contains(member),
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
            let shared = &self.office.shared;
            self.found = Some(store::list(&shared.provisioner.client, shared.home(), &self.platform).await?);
        }
        Ok(())
    }

    /// Says which revision each cluster is to have. `model_writer` is who last changed a ConfigMap of the model.
    pub fn lend(
        &mut self,
        sources: &mut [Source],
        snapshot: &Snapshot,
        fleet: &Fleet,
        model_writer: Option<&LastWriter>,
    ) {
        let mut before = std::mem::take(&mut self.keepers);
        let model_writer = model_writer.max(snapshot.platform.as_ref().and_then(|platform| platform.writer.as_ref()));
        let renamed = FleetHealth::renames(fleet);
        for source in sources.iter_mut().filter(|it| matches!(it.owner, Owner::Service(_) | Owner::Class(_))) {
            let (owner, shared) = (&source.owner, &self.office.shared);
            let Some((resource, found)) = resource(snapshot, owner).zip(self.found.as_mut()) else {
                source.staging = Some(Staging::lost().into());
                continue;
            };
            let known = before.remove(owner).filter(|it| it.store.content.uid.as_ref() == Some(&resource.uid));
            let mut keeper = known.unwrap_or_else(|| {
                let (client, home) = (shared.provisioner.client.clone(), shared.home().clone());
                let content = ContentStore { client, home, owner: owner.clone(), uid: Some(resource.uid.clone()) };
                // One that was written for another UID is taken too: it was restored from a backup.
                Keeper::new(
                    RolloutStore { content, platform: self.platform.clone() },
                    found.remove(&config_map_name(owner)),
                    shared.config_maps.listen(Key::new(Kind::ConfigMap, shared.home(), config_map_name(owner))),
                )
            });
            keeper.follow(resource, &source.spec, fleet.model.as_ref().ok(), model_writer);
            keeper.heed(&self.remembered);
            source.staging = keeper.staging(resource, &Course::of(&source.spec, fleet), &renamed);
            self.keepers.insert(owner.clone(), keeper);
        }
    }

    /// Takes the next step of each, by the plan that was made from what was last lent.
    pub fn advance(&mut self, snapshot: &Snapshot, plan: &Plan, reports: &Reports) -> BTreeMap<Owner, Outlook> {
        let renamed = FleetHealth::renames(plan.fleet());
        let advance = |(owner, keeper): (&Owner, &mut Keeper)| {
            let mut observed = keeper.observe(plan, reports);
            observed.renamed.clone_from(&renamed);
            let outlook =
                keeper.advance(resource(snapshot, owner)?, &plan.owners.get(owner)?.course, &observed, &self.office);
            Some((owner.clone(), outlook))
        };
        self.keepers.iter_mut().filter_map(advance).collect()
    }

    /// The sources' content that a service's history needs, if that is known.
    pub fn locations(&self, owner: &Owner) -> Option<BTreeSet<Digest>> {
        Some(self.keepers.get(owner)?.state()?.locations().collect())
    }
}
