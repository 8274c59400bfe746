//! The rollouts of one Platform. A plan follows what is stored of each; the next step is decided from that plan, and
//! stored beside the coordinator.

mod keeper;
mod store;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use tokio::sync::Semaphore;

use crate::{
    api::Name,
    fetch::ContentStore,
    inputs::{OwnKind, Resource, Snapshot},
    ledger::{
        Reports,
        rollout::{FleetHealth, Outlook},
    },
    object::{Digest, LastWriter, Owner, Problem},
    operator::provisioner::Shared,
    plan::{Course, Fleet, Plan, Source, Staging},
};
use keeper::{Keeper, Office};
use store::{RolloutStore, StoredRollout, config_map_name};

const AT_ONCE: usize = 8;

pub struct Rollouts {
    office: Office,
    platform: Name,
    /// The states that were stored when the coordinator began, and that no object has claimed yet.
    found: Option<BTreeMap<String, StoredRollout>>,
    keepers: BTreeMap<Owner, Keeper>,
}

fn resource<'a>(snapshot: &'a Snapshot, owner: &Owner) -> Option<&'a Resource> {
    snapshot.objects.get(&(OwnKind::of(owner), owner.name().clone()))
}

impl Rollouts {
    pub fn new(shared: &Arc<Shared>, platform: &Name) -> Self {
        let office =
            Office { shared: shared.clone(), turns: Semaphore::new(AT_ONCE).into(), started: Timestamp::now() };
        Self { office, platform: platform.clone(), found: None, keepers: BTreeMap::new() }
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
                )
            });
            keeper.follow(resource, &source.spec, fleet.model.as_ref().ok(), model_writer);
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
