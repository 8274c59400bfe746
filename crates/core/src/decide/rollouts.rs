//! The rollouts of one Platform, as far as a plan depends on them.

use std::collections::BTreeMap;

use chandler_api::Name;

use super::TrackedRollout;
use crate::{
    inputs::Snapshot,
    ledger::{
        Reports,
        rollout::{FleetHealth, PausesAndUndos},
    },
    object::Owner,
    plan::{Fleet, OwnerInput, Plan, RevisionMap, RolloutStrategy},
};

#[derive(Clone, Default)]
pub struct Rollouts {
    /// A service or a class that is not among these is planned by its spec on every cluster.
    pub tracked: BTreeMap<Owner, TrackedRollout>,
    /// The stored states have not been read, so every service and class is left as it is.
    pub is_unread: bool,
    /// What each member was last seen to remember, if anything.
    remembered: BTreeMap<Name, PausesAndUndos>,
}

impl Rollouts {
    pub(super) fn hear(&mut self, platform: &Name, reports: &Reports) {
        self.remembered.retain(|member, _| reports.members.contains_key(member));
        for (member, info) in reports.members.iter().filter_map(|(name, it)| Some((name, it.cluster_info()?))) {
            match info.membership.as_ref().filter(|it| it.platform == *platform && !it.notes.stops.is_empty()) {
                Some(membership) => self.remembered.insert(member.clone(), membership.notes.stops.clone()),
                None => self.remembered.remove(member),
            };
        }
    }

    /// Says which revision each cluster is to have.
    pub(super) fn attach_to(&mut self, owner_inputs: &mut [OwnerInput], snapshot: &Snapshot, fleet: &Fleet) {
        let renamed = FleetHealth::renames(fleet);
        for input in owner_inputs.iter_mut().filter(|it| matches!(it.owner, Owner::Service(_) | Owner::Class(_))) {
            if self.is_unread {
                input.revision_map = Some(RevisionMap::lost().into());
            } else if let Some((rollout, resource)) =
                self.tracked.get_mut(&input.owner).zip(snapshot.resource(&input.owner))
            {
                rollout.heed(&input.owner, &self.remembered);
                let strategy = RolloutStrategy::of(&input.spec, fleet);
                input.revision_map = rollout.revision_map(&resource.controls, &strategy, &renamed);
            }
        }
    }

    /// What each member is to remember: the undos and pauses that are stored, and those that only it knows of.
    pub fn stops(&self, plan: &Plan, reports: &Reports) -> BTreeMap<Name, PausesAndUndos> {
        let mut all: BTreeMap<&Name, BTreeMap<_, _>> = BTreeMap::new();
        for (owner, stop) in self.tracked.iter().filter_map(|(owner, it)| Some((owner, it.state()?.stop()?))) {
            for member in plan.clusters_of(owner) {
                all.entry(&member.name).or_default().insert(owner.clone(), stop);
            }
        }
        for (member, stops) in &self.remembered {
            // A service that has not been restored yet has orphans there.
            let report = reports.of(member).complete_sync_report_at(plan.version).filter(|_| !plan.fleet().is_frozen());
            let may_return = self.is_unread || report.is_none_or(|report| report.orphan_count > 0);
            let is_unknown = |owner| match self.tracked.get(owner) {
                Some(rollout) => rollout.state().is_none() || rollout.is_stopped_on(member),
                None => may_return,
            };
            let unknown = stops.iter().filter(|(owner, _)| is_unknown(*owner));
            all.entry(member).or_default().extend(unknown.map(|(owner, stop)| (owner.clone(), *stop)));
        }
        all.into_iter().map(|(member, stops)| (member.clone(), stops.into_iter().collect())).collect()
    }
}
