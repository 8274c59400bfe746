//! The second half of the way: from a [`Decision`] to the plan.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::{Mode, Name};

use super::{Decision, Rollouts};
use crate::{
    inputs::Snapshot,
    ledger::{Findings, Ledger, Reports},
    plan::{
        self, Accounts, Assignment, Fleet, OwnerInput, Plan, Planner, RenderCache, ResolvedByService, Revision,
        RevisionMap,
    },
};

pub struct PlanInputs<'a> {
    pub snapshot: &'a Snapshot,
    pub reports: &'a Reports,
    pub accounts: &'a Accounts,
    pub content: SourceContent<'a>,
}

/// What the services' `sources` add to the plan.
#[derive(Clone, Copy)]
pub enum SourceContent<'a> {
    /// What has been fetched and rendered so far, by service. A service waits where it lacks something.
    Rendered(&'a BTreeMap<Name, Arc<RenderCache>>, &'a ResolvedByService),
    /// Nothing. The services are planned as if they had no sources.
    Omitted,
}

pub struct Planned {
    pub plan: Arc<Plan>,
    /// The ledger that the plan follows.
    pub ledger: Ledger,
    pub findings: Findings,
}

pub struct Forecast {
    pub plan: Arc<Plan>,
    /// The `Single` services for which the operator might choose another holder.
    pub guessed: Vec<Name>,
}

impl Decision {
    /// The planner and the rollouts remember the last call, so the cost follows what has changed.
    pub fn plan(self, planner: &mut Planner, rollouts: &mut Rollouts, inputs: &PlanInputs) -> Planned {
        let Self { listed, ledger, findings, provisioner, .. } = self;
        let fleet = planner.share(ledger.enrol(listed, inputs.reports, &findings.refused, &provisioner));
        let owner_inputs = owner_inputs(&fleet, &ledger, rollouts, inputs);
        let serving = |cluster: &Name, host| inputs.reports.of(cluster).sync_report.as_ref()?.hosts.get(&host).cloned();
        let (singles, accounts, staged) = (&ledger.singles, inputs.accounts, &ledger.staged);
        let plan = planner.plan_with(
            &plan::Inputs { fleet: &fleet, owner_inputs: &owner_inputs, singles, accounts, staged },
            &serving,
        );
        Planned { plan, ledger, findings }
    }

    /// What [`Self::plan`] would give. The decision and the rollouts stay as they are.
    pub fn trial_plan(&self, planner: &mut Planner, rollouts: &Rollouts, inputs: &PlanInputs) -> Arc<Plan> {
        let (listed, ledger) = (self.listed.clone(), self.ledger.clone());
        let findings = Findings { refused: self.findings.refused.clone(), ..Findings::default() };
        let decision = Self { listed, ledger, findings, loss: None, provisioner: self.provisioner.clone() };
        decision.plan(planner, &mut rollouts.clone(), inputs).plan
    }

    /// The operator's plan once every handover is over, for a command, which cannot wait for that. A `Single` service
    /// that has no placed holder gets its first cluster.
    pub fn forecast(&self, rollouts: &Rollouts, inputs: &PlanInputs) -> Forecast {
        self.forecast_with(&mut Planner::default(), rollouts, inputs)
    }

    /// The same, by a planner that may remember a like plan.
    pub fn forecast_with(&self, planner: &mut Planner, rollouts: &Rollouts, inputs: &PlanInputs) -> Forecast {
        let mut rollouts = rollouts.clone();
        let first = self.after_handovers().plan(planner, &mut rollouts, inputs).plan;
        let (mut decision, mut guessed) = (self.after_handovers(), Vec::new());
        for (owner, service) in first.owners.iter().filter(|(_, it)| it.enabled && it.mode == Mode::Single) {
            let holder = service.single.as_ref().and_then(|assignment| assignment.holder.as_ref());
            if !holder.is_some_and(|holder| service.placed.contains(holder)) {
                let assignment = Assignment::held_by(service.placed.first().cloned());
                decision.ledger.singles.insert(owner.name().clone(), assignment);
                guessed.extend((service.placed.len() > 1).then(|| owner.name().clone()));
            }
        }
        Forecast { plan: decision.plan(planner, &mut rollouts, inputs).plan, guessed }
    }

    /// The fleet of a forecast.
    pub fn fleet_after_handovers(&self) -> Fleet {
        self.after_handovers().fleet(&Reports::default())
    }

    fn after_handovers(&self) -> Self {
        let (listed, mut ledger) = (self.listed.clone(), self.ledger.clone());
        if !listed.is_frozen() && listed.primary.holder.as_ref().is_none_or(|it| listed.members.contains_key(it)) {
            ledger.primary = listed.primary.clone();
        }
        for assignment in ledger.singles.values_mut() {
            *assignment = Assignment::held_by(assignment.successor.take().or(assignment.holder.take()));
        }
        let findings = Findings { refused: self.findings.refused.clone(), ..Findings::default() };
        Self { listed, ledger, findings, loss: None, provisioner: self.provisioner.clone() }
    }
}

fn owner_inputs(fleet: &Fleet, ledger: &Ledger, rollouts: &mut Rollouts, inputs: &PlanInputs) -> Vec<OwnerInput> {
    let mut owner_inputs = if fleet.is_deleted() { Vec::new() } else { inputs.snapshot.owner_inputs() };
    ledger.restrictions.attach_to(&mut owner_inputs);
    rollouts.hear(&fleet.name, inputs.reports);
    rollouts.attach_to(&mut owner_inputs, inputs.snapshot, fleet);
    let with_content = |owner_input: OwnerInput| match inputs.content {
        SourceContent::Rendered(render_caches, resolved) => owner_input.with_content(render_caches, resolved),
        SourceContent::Omitted => without_sources(owner_input),
    };
    owner_inputs.into_iter().map(with_content).collect()
}

fn without_sources(owner_input: OwnerInput) -> OwnerInput {
    let revision_map = owner_input.revision_map.as_deref().map(|map| {
        let earlier = map.earlier.iter().map(|revision| Revision::without_sources(revision).into()).collect();
        let (exceptions, stopped) = (map.exceptions.clone(), map.stopped.clone());
        RevisionMap { earlier, exceptions, stopped, supplements: BTreeMap::new(), ..*map }.into()
    });
    OwnerInput { spec: owner_input.spec.without_sources(), revision_map, ..owner_input }
}
