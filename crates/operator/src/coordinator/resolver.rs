//! Finds what the services' sources read outside their specs, before their revisions are worked out.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use chandler_api::{Name, Reason};
use chandler_core::{
    inputs::Snapshot,
    ledger::rollout::RolloutSummary,
    object::{Owner, Problem},
    plan::{Fleet, Resolved, ResolvedByService, WantedByService},
    status::Status,
};
use jiff::Timestamp;

use super::{look_ups::LookUps, rollouts::Rollouts, values::ValuesLoader};
use crate::provisioner::Shared;

/// How long a read, or a look-up that someone has asked for, may take before the status says so.
pub const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Resolver {
    wanted: WantedByService,
    values: ValuesLoader,
    look_ups: LookUps,
    /// Each is the same allocation for as long as it is the same.
    resolved: ResolvedByService,
    /// Of each service, the generation since which all its values have been read.
    read_for: BTreeMap<Name, i64>,
}

impl Resolver {
    pub fn resolved(&self) -> &ResolvedByService {
        &self.resolved
    }

    pub fn retry_at(&self) -> Option<Timestamp> {
        self.values.retry_at()
    }

    /// `fleet` is called only if some service reads anything.
    pub fn follow(
        &mut self,
        shared: &Arc<Shared>,
        snapshot: &Snapshot,
        rollouts: &Rollouts,
        fleet: impl FnOnce() -> Fleet,
    ) {
        self.wanted.follow(snapshot.rolled_out().map(|(owner, _, spec)| (owner, spec)), fleet);
        let keys = self.wanted.iter().flat_map(|(_, wanted)| wanted.values_keys()).collect();
        self.values.follow(shared, keys);
        let (mut before, read_for) = (std::mem::take(&mut self.resolved), std::mem::take(&mut self.read_for));
        for (service, wanted) in self.wanted.iter() {
            let (owner, mut resolved) =
                (Owner::Service(service.clone()), Resolved::new(wanted, |key| self.values.answer(key)));
            match snapshot.resource(&owner).and_then(|it| Some((it, rollouts.state_of(&owner, &it.uid)?))) {
                Some((resource, state)) => {
                    resolved.miss_optional(|key| state.is_some_and(|state| state.relies_on(key)));
                    self.look_ups.resolve(shared, (service, resource), state, &mut resolved);
                    // An edit that comes together with new values does not go out with the old ones.
                    let is_edited = read_for.get(service) != Some(&resource.generation);
                    if is_edited && wanted.values_keys().any(|key| self.values.awaited_since(key).is_some()) {
                        resolved.is_pending = true;
                    } else {
                        self.read_for.insert(service.clone(), resource.generation);
                    }
                }
                None => resolved.is_pending = true,
            }
            let known = before.remove(service).filter(|known| **known == resolved);
            self.resolved.insert(service.clone(), known.unwrap_or_else(|| resolved.into()));
        }
        self.look_ups.poll(shared, |service| self.resolved.contains_key(service));
    }

    /// Adds what keeps a service from being ready although its clusters have their revisions.
    pub fn report(&self, snapshot: &Snapshot, summaries: &mut BTreeMap<Owner, RolloutSummary>) {
        for (service, resolved) in &self.resolved {
            let owner = Owner::Service(service.clone());
            let Some((resource, summary)) = snapshot.resource(&owner).zip(summaries.get_mut(&owner)) else { continue };
            self.look_ups.report((service, resource), resolved, summary);
            self.report_reads(resolved, summary);
            summary.observed_fetch = match resource.status.as_deref() {
                _ if !resolved.is_pending && self.look_ups.are_current(service) => resource.fetch.clone(),
                Some(Status::Service(status)) => status.observed_fetch.clone(),
                _ => None,
            };
            if resolved.is_pending && summary.problems.is_empty() {
                summary.problems.push(Problem::new(Reason::Progressing, "waiting for what its sources read"));
            }
        }
    }

    /// A read that is quick changes no status.
    fn report_reads(&self, resolved: &Resolved, summary: &mut RolloutSummary) {
        let awaited = resolved.wanted.values_keys().filter_map(|key| Some((self.values.awaited_since(key)?, key)));
        let Some((since, key)) = awaited.min() else { return };
        if Timestamp::now() < since + PATIENCE {
            summary.is_provisional |= resolved.is_pending;
            summary.next_time = summary.next_time.into_iter().chain([since + PATIENCE]).min();
        } else {
            summary.problems.push(Problem::new(Reason::Progressing, format!("reading {}", key.object)));
        }
    }
}
