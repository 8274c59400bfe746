//! The decision, with clusters that are played by a map.

mod inputs;
mod properties;
mod rotations;
mod rules;
mod staged_copies;

use std::collections::BTreeMap;

use chandler_api::{Name, RolloutPhase};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{
    FleetHealth, RolloutControls, RolloutInputs, RolloutState, RolloutSummary, SpecRevision,
    health::{ClusterHealth, ClusterView, SkipReason},
};
use crate::{
    object::Digest,
    plan::{Fleet, RolloutStrategy},
};

const OFFLINE: ClusterHealth = ClusterHealth::Absent(SkipReason::Unreachable);
const UNREADY: ClusterHealth = ClusterHealth::Unready(String::new());
const RELAPSED: ClusterHealth = ClusterHealth::Relapsed(String::new());

fn revision(number: u8) -> Digest {
    Digest::of([[number]])
}

struct World {
    state: RolloutState,
    strategy: RolloutStrategy,
    wanted: u8,
    inputs: Option<super::RevisionInputs>,
    holder: &'static str,
    controls: RolloutControls,
    /// Each cluster's stage, and what it says.
    clusters: BTreeMap<Name, (usize, ClusterHealth)>,
    started: Timestamp,
    now: Timestamp,
}

impl World {
    /// Every cluster has revision 0. A cluster's stage is the digit in its name.
    fn new(rollout: Value, clusters: &[&str]) -> Self {
        let strategy =
            RolloutStrategy::new(Some(&serde_json::from_value(rollout).unwrap()), &Fleet::deleted(&"acme".into()));
        let stage = |name: &str| name.chars().find_map(|it| it.to_digit(10)).unwrap() as usize;
        let clusters = clusters.iter().map(|name| (Name::new(name), (stage(name), ClusterHealth::Healthy))).collect();
        let (now, controls) = (Timestamp::UNIX_EPOCH, RolloutControls::default());
        let state = RolloutState::first(
            Some(&SpecRevision { revision: revision(0), ..SpecRevision::default() }),
            &controls,
            true,
            now,
        );
        let mut world =
            Self { state, strategy, wanted: 0, inputs: None, holder: "", controls, clusters, started: now, now };
        world.step();
        world
    }

    fn observed(&self) -> FleetHealth {
        let view = |(name, (stage, health)): (&Name, &(usize, ClusterHealth))| {
            let revision = self.state.revision_of(name);
            (
                name.clone(),
                ClusterView {
                    stage: *stage,
                    index: name.bytes().next().map(u32::from),
                    revision,
                    health: health.clone(),
                    is_holder: self.holder == name,
                    is_vacant: *health == ClusterHealth::Vacant,
                },
            )
        };
        FleetHealth { clusters: self.clusters.iter().map(view).collect(), last_index: 255, ..FleetHealth::default() }
    }

    fn step_with(&mut self, observed: &FleetHealth) -> RolloutSummary {
        let spec_revision =
            SpecRevision { revision: revision(self.wanted), inputs: self.inputs.clone(), ..SpecRevision::default() };
        let Self { controls, strategy, started, now, .. } = &*self;
        let inputs = RolloutInputs {
            spec_revision: Some(&spec_revision),
            controls,
            strategy,
            observed,
            started: *started,
            now: *now,
        };
        let (state, rollout_summary) = super::advance(self.state.clone(), &inputs);
        // Only what is stored counts.
        self.state = serde_json::from_value(json!(state)).unwrap();
        rollout_summary
    }

    fn step(&mut self) -> RolloutSummary {
        self.step_with(&self.observed())
    }

    /// Lets some minutes pass, and then decides until nothing changes.
    fn after(&mut self, minutes: i64) -> RolloutPhase {
        self.now += SignedDuration::from_mins(minutes);
        loop {
            let (before, rollout_summary) = (self.state.clone(), self.step());
            if self.state == before {
                return rollout_summary.status.phase;
            }
        }
    }

    fn set(&mut self, cluster: &str, health: ClusterHealth) {
        self.clusters.get_mut(cluster).unwrap().1 = health;
    }

    fn updated(&self) -> Vec<&str> {
        let is_updated = |name: &&Name| self.state.revision_of(name) == Some(revision(self.wanted));
        self.clusters.keys().filter(is_updated).map(Name::as_str).collect()
    }
}
