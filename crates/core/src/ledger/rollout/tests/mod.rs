//! The decision, with clusters that are played by a map.

mod properties;
mod rules;

use std::collections::BTreeMap;

use chandler_api::{Name, RolloutPhase};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{
    Arrival, FleetHealth, Outlook, RolloutInputs, RolloutState, Steering,
    fitness::{Absence, ClusterView, Fitness},
};
use crate::{
    object::Digest,
    plan::{Course, Fleet},
};

const OFFLINE: Fitness = Fitness::Absent(Absence::Unreachable);
const UNREADY: Fitness = Fitness::Unready(String::new());
const RELAPSED: Fitness = Fitness::Relapsed(String::new());

fn revision(number: u8) -> Digest {
    Digest::of([[number]])
}

struct World {
    state: RolloutState,
    course: Course,
    wanted: u8,
    holder: &'static str,
    steering: Steering,
    /// Each cluster's stage, and what it says.
    clusters: BTreeMap<Name, (usize, Fitness)>,
    started: Timestamp,
    now: Timestamp,
}

impl World {
    /// Every cluster has revision 0. A cluster's stage is the digit in its name.
    fn new(rollout: Value, clusters: &[&str]) -> Self {
        let course = Course::new(Some(&serde_json::from_value(rollout).unwrap()), &Fleet::deleted(&"acme".into()));
        let stage = |name: &str| name.chars().find_map(|it| it.to_digit(10)).unwrap() as usize;
        let clusters = clusters.iter().map(|name| (Name::new(name), (stage(name), Fitness::Healthy))).collect();
        let (now, steering) = (Timestamp::UNIX_EPOCH, Steering::default());
        let state =
            RolloutState::first(Some(&Arrival { revision: revision(0), ..Arrival::default() }), &steering, true, now);
        let mut world = Self { state, course, wanted: 0, holder: "", steering, clusters, started: now, now };
        world.step();
        world
    }

    fn observed(&self) -> FleetHealth {
        let view = |(name, (stage, fitness)): (&Name, &(usize, Fitness))| {
            let revision = self.state.revision_of(name);
            (
                name.clone(),
                ClusterView {
                    stage: *stage,
                    index: name.bytes().next().map(u32::from),
                    revision,
                    fitness: fitness.clone(),
                    is_holder: self.holder == name,
                    is_vacant: *fitness == Fitness::Vacant,
                },
            )
        };
        FleetHealth { clusters: self.clusters.iter().map(view).collect(), last_index: 255, ..FleetHealth::default() }
    }

    fn step_with(&mut self, observed: &FleetHealth) -> Outlook {
        let arrival = Arrival { revision: revision(self.wanted), ..Arrival::default() };
        let Self { steering, course, started, now, .. } = &*self;
        let inputs =
            RolloutInputs { arrival: Some(&arrival), steering, course, observed, started: *started, now: *now };
        let (state, outlook) = super::advance(self.state.clone(), &inputs);
        // Only what is stored counts.
        self.state = serde_json::from_value(json!(state)).unwrap();
        outlook
    }

    fn step(&mut self) -> Outlook {
        self.step_with(&self.observed())
    }

    /// Lets some minutes pass, and then decides until nothing changes.
    fn after(&mut self, minutes: i64) -> RolloutPhase {
        self.now += SignedDuration::from_mins(minutes);
        loop {
            let (before, outlook) = (self.state.clone(), self.step());
            if self.state == before {
                return outlook.status.phase;
            }
        }
    }

    fn set(&mut self, cluster: &str, fitness: Fitness) {
        self.clusters.get_mut(cluster).unwrap().1 = fitness;
    }

    fn updated(&self) -> Vec<&str> {
        let is_updated = |name: &&Name| self.state.revision_of(name) == Some(revision(self.wanted));
        self.clusters.keys().filter(is_updated).map(Name::as_str).collect()
    }
}
