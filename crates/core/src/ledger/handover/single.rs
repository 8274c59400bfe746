//! The holder of a `Single` service. One that stays silent is given up after `failoverAfter`.

use std::collections::BTreeMap;

use chandler_api::{Mode, Name};
use jiff::Timestamp;

use super::progress_for;
use crate::{
    ledger::{Findings, Ledger, LedgerInputs},
    object::{ExclusiveRoles, Owner},
    plan::{Assignment, Hold, OwnerPlan, Plan},
};

/// A service that changes from `Primary` to `Single` is held by the primary, until the rules for a holder move it.
pub fn follow_modes(ledger: &mut Ledger, plan: &Plan) {
    let Ledger { primary, singles, on_primary, .. } = ledger;
    let has_mode =
        |mode| plan.owners.iter().filter(move |(_, it)| it.enabled && it.mode == mode).map(|(it, _)| it.name());
    for name in has_mode(Mode::Single).filter(|name| on_primary.contains(*name) && primary.holder.is_some()) {
        let holder = primary.rival.clone().or(primary.holder.clone());
        singles
            .entry(name.clone())
            .or_insert(Assignment { replaced: primary.replaced.clone(), ..Assignment::held_by(holder) });
    }
    on_primary.retain(|name| plan.constraints.holds.get(&Owner::Service(name.clone())) == Some(&Hold::Doubt));
    on_primary.extend(has_mode(Mode::Primary).cloned());
}

pub fn singles(
    assignments: &mut BTreeMap<Name, Assignment>,
    plan: &Plan,
    inputs: &LedgerInputs,
    findings: &mut Findings,
) {
    let is_single = |service: &OwnerPlan| service.enabled && service.mode == Mode::Single;
    assignments.retain(|name, assignment| {
        let owner = &Owner::Service(name.clone());
        match plan.owners.get(owner) {
            _ if plan.constraints.holds.get(owner) == Some(&Hold::Doubt) => true,
            Some(service) if service.enabled && service.mode == Mode::Primary => {
                !Single { owner, service, plan, inputs }.yields_to_primary(assignment, findings)
            }
            service => service.is_some_and(is_single),
        }
    });
    for (owner, service) in plan.owners.iter().filter(|(_, service)| is_single(service)) {
        let single = Single { owner, service, plan, inputs };
        if let Some(assignment) = assignments.get_mut(owner.name()) {
            single.follow(assignment, findings);
        } else if let Some(holder) = single.first_holder(findings) {
            assignments.insert(owner.name().clone(), Assignment::held_by(Some(holder)));
        }
    }
}

struct Single<'a> {
    owner: &'a Owner,
    service: &'a OwnerPlan,
    plan: &'a Plan,
    inputs: &'a LedgerInputs<'a>,
}

impl Single<'_> {
    /// Where it already runs, as after the loss of the provisioner, it stays. So every cluster is heard first.
    fn first_holder(&self, findings: &Findings) -> Option<Name> {
        let (reports, placed) = (self.inputs.reports, &self.service.placed);
        let is_heard = |cluster: &Name| {
            self.is_serving(cluster) || reports.of(cluster).is_down() || findings.refused.contains_key(cluster)
        };
        if !placed.iter().all(is_heard) {
            return None;
        }
        let runs_it = |cluster: &&Name| {
            let entries = progress_for(
                cluster,
                reports.of(cluster).sync_report.as_deref(),
                reports.provisioner.sync_report.as_deref(),
            );
            entries.iter().any(|(owner, progress)| *owner == self.owner && self.is_run_by(progress.holds))
        };
        placed.iter().find(runs_it).cloned().or_else(|| self.candidate())
    }

    /// Whether objects with these roles run the service. They may have been written while it had mode `Primary`.
    fn is_run_by(&self, roles: ExclusiveRoles) -> bool {
        roles.single || (roles.primary && !self.service.follows_primary)
    }

    /// The holder, if the role may move. A cluster that had the holder's name before counts as a silent holder.
    fn movable_holder(&self, assignment: &mut Assignment, findings: &mut Findings) -> Option<Name> {
        assignment.replaced.take_if(|(_, since)| self.has_waited(*since, findings));
        assignment.holder.clone().filter(|holder| assignment.replaced.is_none() && !self.is_pinned_to(holder))
    }

    fn is_served(&self, cluster: &Name, findings: &Findings) -> bool {
        self.plan.fleet().members.contains_key(cluster) && !findings.refused.contains_key(cluster)
    }

    fn is_given_up(&self, holder: &Name, assignment: &Assignment, findings: &mut Findings) -> bool {
        let unserved_since = assignment.leaving_since.filter(|_| !self.is_served(holder, findings));
        let silent_since = self.inputs.reports.of(holder).down_since().or(unserved_since);
        silent_since.is_some_and(|since| self.has_waited(since, findings))
    }

    /// For a service that has changed to mode `Primary`. Returns whether the primary may run it.
    fn yields_to_primary(&self, assignment: &mut Assignment, findings: &mut Findings) -> bool {
        let Some(holder) = self.movable_holder(assignment, findings) else { return false };
        if self.plan.fleet().primary.active() == Some(&holder) {
            return true;
        }
        assignment.leaving_since.get_or_insert(self.inputs.now);
        self.has_stepped_down(&holder, assignment, self.is_given_up(&holder, assignment, findings))
    }

    fn follow(&self, assignment: &mut Assignment, findings: &mut Findings) {
        let Some(holder) = self.movable_holder(assignment, findings) else { return };
        let (is_served, given_up) =
            (self.is_served(&holder, findings), self.is_given_up(&holder, assignment, findings));
        match &assignment.successor {
            None if is_served && !given_up && self.service.placed.contains(&holder) => {}
            None => {
                assignment.successor = self.candidate();
                assignment.leaving_since = assignment.successor.is_some().then_some(self.inputs.now);
            }
            Some(successor) if self.is_connecting(successor) => {}
            Some(successor) if !self.can_hold(successor) => {
                assignment.successor = self.candidate().or(assignment.successor.take());
            }
            Some(_) if self.has_stepped_down(&holder, assignment, given_up) => {
                *assignment = Assignment::held_by(assignment.successor.take())
            }
            Some(_) => {}
        }
    }

    /// What is suspended or in doubt does not move, and nor does it leave a holder whose name may be misspelt.
    fn is_pinned_to(&self, holder: &Name) -> bool {
        let fleet = self.plan.fleet();
        let is_held = self.plan.constraints.holds.get(self.owner).is_some_and(|hold| match hold {
            Hold::Suspended | Hold::Doubt => true,
            Hold::UnknownOn(clusters) => clusters.contains(holder) && !self.service.placed.contains(holder),
        });
        is_held || fleet.is_frozen() || fleet.members.get(holder).is_some_and(|member| member.suspended)
    }

    fn has_waited(&self, since: Timestamp, findings: &mut Findings) -> bool {
        let deadline = since.checked_add(self.service.failover_after).unwrap_or(Timestamp::MAX);
        if self.inputs.now < deadline {
            findings.wake_at(deadline);
        }
        self.inputs.now >= deadline
    }

    /// Of a holder that is `given_up`, only the objects on the provisioner have to be gone.
    fn has_stepped_down(&self, holder: &Name, assignment: &Assignment, given_up: bool) -> bool {
        let (reports, plan_version) = (self.inputs.reports, self.service.changed_at);
        let here = reports.provisioner.sync_report_at(plan_version);
        let there = reports.of(holder).complete_sync_report_at(plan_version);
        let has_been_told = self.service.single.as_ref() == Some(assignment);
        let counts = |owner: &Owner| owner == self.owner || matches!(owner, Owner::Platform(_));
        // What was made for a cluster that has left the Platform is never deleted.
        let awaited = here.filter(|_| self.plan.fleet().members.contains_key(holder));
        let holds = progress_for(holder, there, awaited)
            .iter()
            .any(|(owner, progress)| self.is_run_by(progress.holds) && counts(owner));
        has_been_told && here.is_some() && (there.is_some() || given_up) && !holds
    }

    fn candidate(&self) -> Option<Name> {
        self.service.placed.iter().find(|cluster| self.can_hold(cluster)).cloned()
    }

    fn can_hold(&self, cluster: &Name) -> bool {
        let is_free = self.plan.fleet().members.get(cluster).is_some_and(|member| !member.is_frozen());
        is_free && self.service.placed.contains(cluster) && self.is_serving(cluster)
    }

    fn is_serving(&self, cluster: &Name) -> bool {
        let report = self.inputs.reports.of(cluster);
        report.sync_report_at(1).is_some() && !report.is_down()
    }

    /// After a restart, the stored successor gets the time to answer.
    fn is_connecting(&self, cluster: &Name) -> bool {
        self.service.placed.contains(cluster) && self.inputs.reports.of(cluster).is_connecting()
    }
}
