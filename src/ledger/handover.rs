//! Demote, then promote: moving the primary, and the holder of a `Single` service.
//!
//! Objects carry the seats that they were written for. A holder has stepped down when none of its objects
//! carries that seat any more, on its own cluster or on the provisioner.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{Facts, Findings, Link, Waiting};
use crate::{
    api::{Mode, Name, Reason},
    apply::{Tally, Work},
    object::{Owner, Problem},
    plan::{Hold, OwnerPlan, Plan, Seat, Standing},
};

/// A demotion that takes longer than this may be overruled by approval.
const PATIENCE: SignedDuration = SignedDuration::from_mins(2);

pub fn primary(seat: &mut Seat, facts: &Facts, findings: &mut Findings) {
    let wanted = facts.listed.primary.holder.as_ref();
    if let Some(name) = wanted.filter(|name| !facts.listed.members.contains_key(*name)) {
        let message = format!("spec.primaryCluster: {name} is not one of the clusters: correct it, or add the cluster");
        return findings.problems.push(Problem::new(Reason::UnknownCluster, message));
    }
    let Some(holder) = seat.holder.clone().filter(|holder| Some(holder) != wanted) else {
        return *seat = Seat::held_by(wanted.cloned());
    };
    let Some(plan) = facts.plan.filter(|_| !facts.listed.is_frozen()) else { return };
    let begin = |seat: &mut Seat| {
        (seat.successor, seat.leaving_since) = (wanted.cloned(), seat.leaving_since.or(Some(facts.now)));
    };
    let obstacle = match stepping_down(&holder, seat, plan, facts) {
        Demotion::Done => return *seat = Seat::held_by(wanted.cloned()),
        Demotion::Unheard => None,
        Demotion::Frozen(why) => Some(why),
        Demotion::Stuck(why) => {
            begin(seat);
            Some(why)
        }
        Demotion::Running => {
            begin(seat);
            let deadline = seat.leaving_since.and_then(|since| since.checked_add(PATIENCE).ok()).unwrap_or(facts.now);
            (facts.now < deadline).then(|| findings.wake_at(deadline));
            (facts.now >= deadline).then(|| "is slow to step down".to_owned())
        }
    };
    findings.problems.push(match obstacle {
        Some(why) => {
            findings.waiting.insert(Waiting::Promote { from: holder.clone(), to: wanted.cloned() });
            let message =
                format!("the old primary {holder} {why}: mend that, or make sure that it has stopped and approve");
            Problem::new(Reason::HandoverHeld, message)
        }
        None => Problem::new(Reason::HandingOver, format!("the old primary {holder} is stepping down")),
    });
}

enum Demotion {
    Done,
    Running,
    /// Its worker has not reported on the current plan.
    Unheard,
    Stuck(String),
    /// It could not be finished, so it is not begun.
    Frozen(String),
}

fn stepping_down(holder: &Name, seat: &Seat, plan: &Plan, facts: &Facts) -> Demotion {
    let report = facts.reports.of(holder);
    let member = plan.fleet().members.get(holder).filter(|_| facts.listed.members.contains_key(holder));
    let follows = |owner: &OwnerPlan| owner.follows_primary && (member.is_none() || owner.placed.contains(holder));
    let here = facts.reports.provisioner.work.as_deref();
    let tallies = || tallies_for(holder, report.work.as_deref(), here);
    let holding = || tallies().filter(|(_, tally)| tally.holds.primary);
    let in_doubt = plan.terms.holds.values().any(|hold| *hold == Hold::Doubt);
    let matters = in_doubt || plan.owners.values().any(follows) || holding().next().is_some();
    let out_of_reach = |why: &str| if matters { Demotion::Stuck(why.to_owned()) } else { Demotion::Done };

    let there = match member.map(|member| &member.standing) {
        None => return out_of_reach("has left the Platform"),
        Some(Standing::Refused) => return out_of_reach("is no longer served"),
        Some(_) if report.is_down() => return out_of_reach("cannot be reached"),
        Some(_) => report.work_at(plan.revision),
    };
    let Some((there, here)) = there.zip(facts.reports.provisioner.work_at(plan.revision)) else {
        let is_astray = report
            .sighting()
            .zip(member.and_then(|it| it.identity()))
            .is_some_and(|(seen, known)| seen.identity != *known);
        return if is_astray { out_of_reach("cannot be reached with its kubeconfig") } else { Demotion::Unheard };
    };
    if let Some((owner, _)) = holding().find(|(owner, _)| plan.terms.freezes(owner, Some(holder))) {
        return Demotion::Frozen(format!("still runs {owner}, which is suspended or stalled"));
    }
    if let Some(problem) = there.trouble.iter().chain(&here.trouble).next().filter(|_| matters) {
        return Demotion::Stuck(format!("cannot be checked ({})", problem.message));
    }
    if plan.fleet().primary != *seat || seat.leaving_since.is_none() {
        return if matters { Demotion::Running } else { Demotion::Done };
    }
    let is_lagging = |(owner, tally): &(&Owner, &Tally)| {
        tally.holds.primary || (tally.resources_unready && plan.owners.get(*owner).is_some_and(follows))
    };
    let lagging: Vec<_> = tallies().filter(is_lagging).collect();
    match lagging.iter().flat_map(|(_, tally)| &tally.problems).find(|problem| !problem.reason.is_progress()) {
        Some(problem) => Demotion::Stuck(format!("cannot step down ({})", problem.message)),
        None if lagging.is_empty() => Demotion::Done,
        None => Demotion::Running,
    }
}

/// The tallies of one cluster's objects, there and on the provisioner.
fn tallies_for<'a>(
    cluster: &'a Name,
    there: Option<&'a Work>,
    here: Option<&'a Work>,
) -> impl Iterator<Item = (&'a Owner, &'a Tally)> {
    let is_for_it = move |((owner, made_for), _): &(&(Owner, Option<Name>), &Tally)| {
        made_for.as_ref() == Some(cluster) || matches!(owner, Owner::Platform(_))
    };
    let here = here.into_iter().flat_map(|work| &work.tallies).filter(is_for_it);
    there.into_iter().flat_map(|work| &work.tallies).chain(here).map(|((owner, _), tally)| (owner, tally))
}

pub fn singles(seats: &mut BTreeMap<Name, Seat>, plan: &Plan, facts: &Facts, findings: &mut Findings) {
    let is_single = |service: &OwnerPlan| service.enabled && service.mode == Mode::Single;
    seats.retain(|name, _| {
        let owner = Owner::Service(name.clone());
        plan.terms.holds.get(&owner) == Some(&Hold::Doubt) || plan.owners.get(&owner).is_some_and(is_single)
    });
    for (owner, service) in plan.owners.iter().filter(|(_, service)| is_single(service)) {
        let single = Single { owner, service, plan, facts };
        match seats.get_mut(owner.name()) {
            Some(seat) => single.follow(seat, findings),
            None => seats.extend(
                single.first_holder(findings).map(|holder| (owner.name().clone(), Seat::held_by(Some(holder)))),
            ),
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
    fn can_hold(&self, cluster: &Name) -> bool {
        let is_free = self.plan.fleet().members.get(cluster).is_some_and(|member| !member.is_frozen());
        is_free && self.service.placed.contains(cluster) && self.facts.reports.of(cluster).work_at(1).is_some()
    }

    fn candidate(&self) -> Option<Name> {
        self.service.placed.iter().find(|cluster| self.can_hold(cluster)).cloned()
    }

    fn holds(&self, cluster: &Name, there: Option<&Work>) -> bool {
        let mut tallies = tallies_for(cluster, there, self.facts.reports.provisioner.work.as_deref());
        tallies.any(|(owner, tally)| tally.holds.single && (owner == self.owner || matches!(owner, Owner::Platform(_))))
    }

    /// Where it already runs, as after the loss of the provisioner, it stays.
    fn first_holder(&self, findings: &Findings) -> Option<Name> {
        let (reports, placed) = (self.facts.reports, &self.service.placed);
        let is_heard = |cluster: &Name| {
            reports.of(cluster).is_down()
                || reports.of(cluster).work_at(1).is_some()
                || findings.refused.contains_key(cluster)
        };
        if !placed.iter().all(is_heard) {
            return None;
        }
        let runs = |cluster: &&Name| {
            reports
                .of(cluster)
                .work
                .as_ref()
                .and_then(|work| work.of(self.owner, None))
                .is_some_and(|it| it.holds.single)
        };
        placed.iter().find(runs).cloned().or_else(|| self.candidate())
    }

    fn follow(&self, seat: &mut Seat, findings: &mut Findings) {
        let Some(holder) = seat.holder.clone() else { return };
        let member = self.plan.fleet().members.get(&holder);
        let is_held = matches!(self.plan.terms.holds.get(self.owner), Some(Hold::Suspended | Hold::Doubt));
        if is_held || self.plan.fleet().is_frozen() || member.is_some_and(|member| member.suspended) {
            return;
        }
        let report = self.facts.reports.of(&holder);
        let is_served = member.is_some() && !findings.refused.contains_key(&holder);
        let silent_since = match report.link {
            Link::Down { since, .. } => Some(since),
            _ => seat.leaving_since.filter(|_| !is_served),
        };
        let deadline =
            silent_since.map(|since| since.checked_add(self.service.failover_after).unwrap_or(Timestamp::MAX));
        let given_up = deadline.is_some_and(|deadline| deadline <= self.facts.now);
        if let Some(deadline) = deadline.filter(|_| !given_up) {
            findings.wake_at(deadline);
        }
        let must_go = given_up || !is_served || !self.service.placed.contains(&holder);
        if seat.leaving_since.is_none() {
            if let Some(successor) = self.candidate().filter(|_| must_go) {
                (seat.successor, seat.leaving_since) = (Some(successor), Some(self.facts.now));
            }
        } else if !seat.successor.as_ref().is_some_and(|successor| self.can_hold(successor)) {
            let is_connecting = seat.successor.as_ref().is_some_and(|successor| {
                self.service.placed.contains(successor) && self.facts.reports.of(successor).link == Link::Connecting
            });
            if !is_connecting {
                seat.successor = self.candidate().or(seat.successor.take());
            }
        } else if self.service.single.as_ref() == Some(seat)
            && self.facts.reports.provisioner.work_at(self.service.changed_at).is_some()
        {
            let there = report.work_at(self.service.changed_at).filter(|work| work.trouble.is_empty());
            if (there.is_some() || given_up) && !self.holds(&holder, there) {
                *seat = Seat::held_by(seat.successor.take());
            }
        }
    }
}
