//! The holder of a `Single` service. One that stays silent is given up after `failoverAfter`.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::tallies_for;
use crate::{
    api::{Mode, Name},
    ledger::{Facts, Findings},
    object::Owner,
    plan::{Hold, OwnerPlan, Plan, Seat},
};

pub fn singles(seats: &mut BTreeMap<Name, Seat>, plan: &Plan, facts: &Facts, findings: &mut Findings) {
    let is_single = |service: &OwnerPlan| service.enabled && service.mode == Mode::Single;
    seats.retain(|name, _| {
        let owner = Owner::Service(name.clone());
        plan.terms.holds.get(&owner) == Some(&Hold::Doubt) || plan.owners.get(&owner).is_some_and(is_single)
    });
    for (owner, service) in plan.owners.iter().filter(|(_, service)| is_single(service)) {
        let single = Single { owner, service, plan, facts };
        if let Some(seat) = seats.get_mut(owner.name()) {
            single.follow(seat, findings);
        } else if let Some(holder) = single.first_holder(findings) {
            seats.insert(owner.name().clone(), Seat::held_by(Some(holder)));
        }
    }
}

struct Single<'a> {
    owner: &'a Owner,
    service: &'a OwnerPlan,
    plan: &'a Plan,
    facts: &'a Facts<'a>,
}

impl Single<'_> {
    /// Where it already runs, as after the loss of the provisioner, it stays. So every cluster is heard first.
    fn first_holder(&self, findings: &Findings) -> Option<Name> {
        let (reports, placed) = (self.facts.reports, &self.service.placed);
        let is_heard = |cluster: &Name| {
            self.is_serving(cluster) || reports.of(cluster).is_down() || findings.refused.contains_key(cluster)
        };
        if !placed.iter().all(is_heard) {
            return None;
        }
        let runs_it = |cluster: &&Name| {
            let tallies =
                tallies_for(cluster, reports.of(cluster).work.as_deref(), reports.provisioner.work.as_deref());
            tallies.iter().any(|(owner, tally)| *owner == self.owner && tally.holds.single)
        };
        placed.iter().find(runs_it).cloned().or_else(|| self.candidate())
    }

    fn follow(&self, seat: &mut Seat, findings: &mut Findings) {
        let Some(holder) = seat.holder.clone().filter(|holder| !self.is_pinned_to(holder)) else { return };
        let is_served = self.plan.fleet().members.contains_key(&holder) && !findings.refused.contains_key(&holder);
        let silent_since = self.facts.reports.of(&holder).down_since().or(seat.leaving_since.filter(|_| !is_served));
        let given_up = silent_since.is_some_and(|since| self.has_waited(since, findings));

        match &seat.successor {
            None if is_served && !given_up && self.service.placed.contains(&holder) => {}
            None => {
                seat.successor = self.candidate();
                seat.leaving_since = seat.successor.is_some().then_some(self.facts.now);
            }
            Some(successor) if self.is_connecting(successor) => {}
            Some(successor) if !self.can_hold(successor) => {
                seat.successor = self.candidate().or(seat.successor.take());
            }
            Some(_) if self.has_stepped_down(&holder, seat, given_up) => *seat = Seat::held_by(seat.successor.take()),
            Some(_) => {}
        }
    }

    /// What is suspended or in doubt does not move, and nor does it leave a holder whose name may be misspelt.
    fn is_pinned_to(&self, holder: &Name) -> bool {
        let fleet = self.plan.fleet();
        let is_held = self.plan.terms.holds.get(self.owner).is_some_and(|hold| match hold {
            Hold::Suspended | Hold::Doubt => true,
            Hold::Unsure(clusters) => clusters.contains(holder) && !self.service.placed.contains(holder),
        });
        is_held || fleet.is_frozen() || fleet.members.get(holder).is_some_and(|member| member.suspended)
    }

    fn has_waited(&self, since: Timestamp, findings: &mut Findings) -> bool {
        let deadline = since.checked_add(self.service.failover_after).unwrap_or(Timestamp::MAX);
        if self.facts.now < deadline {
            findings.wake_at(deadline);
        }
        self.facts.now >= deadline
    }

    /// Of a holder that is `given_up`, only the objects on the provisioner have to be gone.
    fn has_stepped_down(&self, holder: &Name, seat: &Seat, given_up: bool) -> bool {
        let (reports, revision) = (self.facts.reports, self.service.changed_at);
        let here = reports.provisioner.work_at(revision);
        let there = reports.of(holder).complete_work_at(revision);
        let has_been_told = self.service.single.as_ref() == Some(seat);
        let counts = |owner: &Owner| owner == self.owner || matches!(owner, Owner::Platform(_));
        // What was made for a cluster that has left the Platform is never deleted.
        let awaited = here.filter(|_| self.plan.fleet().members.contains_key(holder));
        let holds =
            tallies_for(holder, there, awaited).iter().any(|(owner, tally)| tally.holds.single && counts(owner));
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
        let report = self.facts.reports.of(cluster);
        report.work_at(1).is_some() && !report.is_down()
    }

    /// After a restart, the stored successor gets the time to answer.
    fn is_connecting(&self, cluster: &Name) -> bool {
        self.service.placed.contains(cluster) && self.facts.reports.of(cluster).is_connecting()
    }
}
