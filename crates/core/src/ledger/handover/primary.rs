//! The change of primary. It never goes ahead by itself unless the old one is known to have stepped down.

use chandler_api::{Name, Reason};
use jiff::SignedDuration;

use super::{confirmation::confirm, progress_for};
use crate::{
    ledger::{Findings, LedgerInputs, PendingApproval, Report},
    object::{Owner, Problem},
    plan::{AdmissionState, Assignment, Hold, Member, Plan},
    reconcile::OwnerProgress,
};

/// A demotion that takes longer than this may be overruled by approval.
const PATIENCE: SignedDuration = SignedDuration::from_mins(2);

pub fn primary(assignment: &mut Assignment, inputs: &LedgerInputs, findings: &mut Findings) {
    let wanted = inputs.listed.primary.holder.clone();
    if let Some(name) = wanted.as_ref().filter(|name| !inputs.listed.members.contains_key(*name)) {
        let message = format!("{name} is not one of the clusters: correct it, or add the cluster");
        findings.problems.push(Problem::at(Reason::UnknownCluster, "spec.primaryCluster", message));
        return;
    }
    if !confirm(assignment, inputs, findings) || awaits_predecessor(assignment, inputs, findings) {
        return;
    }
    let Some(holder) = assignment.holder.clone().filter(|_| assignment.holder != wanted) else {
        *assignment = Assignment::held_by(wanted);
        return;
    };
    let Some(plan) = inputs.plan.filter(|_| !inputs.listed.is_frozen()) else { return };

    let demotion = OldPrimary::new(&holder, plan, inputs).demotion(assignment);
    if matches!(demotion, Demotion::Running | Demotion::Stuck(_)) {
        assignment.successor.clone_from(&wanted);
        assignment.leaving_since.get_or_insert(inputs.now);
    }
    let obstacle = match demotion {
        Demotion::Done => {
            *assignment = Assignment::held_by(wanted);
            return;
        }
        Demotion::Unreported => None,
        Demotion::Frozen(why) | Demotion::Stuck(why) => Some(why),
        Demotion::Running => match assignment.leaving_since.and_then(|since| since.checked_add(PATIENCE).ok()) {
            Some(deadline) if inputs.now < deadline => {
                findings.wake_at(deadline);
                None
            }
            _ => Some("is slow to step down".to_owned()),
        },
    };
    findings.problems.push(match obstacle {
        Some(why) => {
            findings.waiting.insert(PendingApproval::Promote { from: holder.clone(), to: wanted });
            let message =
                format!("the old primary {holder} {why}: mend that, or make sure that it has stopped and approve");
            Problem::new(Reason::HandoverHeld, message)
        }
        None => Problem::new(Reason::HandingOver, format!("the old primary {holder} is stepping down")),
    });
}

/// Nothing leads to the cluster that had the primary's name any more, so only a person can say that it has stopped.
fn awaits_predecessor(assignment: &mut Assignment, inputs: &LedgerInputs, findings: &mut Findings) -> bool {
    let Some(holder) = assignment.holder.clone().filter(|_| assignment.replaced.is_some()) else { return false };
    let Some(plan) = inputs.plan.filter(|plan| !plan.fleet().is_frozen()) else { return true };
    let is_unknown = |(owner, hold): (&Owner, &Hold)| matches!((owner, hold), (Owner::Service(_), Hold::Doubt));
    if !plan.owners.values().any(|it| it.follows_primary) && !plan.constraints.holds.iter().any(is_unknown) {
        assignment.replaced = None;
        return false;
    }
    let remedy = "correct its kubeconfig, or make sure that the earlier cluster has stopped and approve";
    let message = format!("the primary's name, {holder}, leads to another cluster than before: {remedy}");
    findings.problems.push(Problem::new(Reason::HandoverHeld, message));
    findings.waiting.insert(PendingApproval::Promote { from: holder, to: inputs.listed.primary.holder.clone() });
    true
}

enum Demotion {
    Done,
    Running,
    /// Its worker has not reported on the current plan.
    Unreported,
    Stuck(String),
    /// It could not be finished, so it is not begun.
    Frozen(String),
}

struct OldPrimary<'a> {
    name: &'a Name,
    /// `None` once it has left the Platform.
    member: Option<&'a Member>,
    report: &'a Report,
    provisioner: &'a Report,
    /// As last reported, which may be long ago.
    progress: Vec<(&'a Owner, &'a OwnerProgress)>,
    plan: &'a Plan,
}

impl<'a> OldPrimary<'a> {
    fn new(name: &'a Name, plan: &'a Plan, inputs: &LedgerInputs<'a>) -> Self {
        let (report, provisioner) = (inputs.reports.of(name), &*inputs.reports.provisioner);
        let member = plan.fleet().members.get(name).filter(|_| inputs.listed.members.contains_key(name));
        let progress = progress_for(name, report.sync_report.as_deref(), provisioner.sync_report.as_deref());
        Self { name, member, report, provisioner, progress, plan }
    }

    fn demotion(&self, assignment: &Assignment) -> Demotion {
        let unless_idle = |demotion| if self.may_be_active() { demotion } else { Demotion::Done };
        if let Some(why) = self.out_of_reach() {
            return unless_idle(Demotion::Stuck(why.to_owned()));
        }
        let plan_version = self.plan.version;
        let Some((there, here)) =
            self.report.sync_report_at(plan_version).zip(self.provisioner.sync_report_at(plan_version))
        else {
            return Demotion::Unreported;
        };
        if let Some(owner) = self.holding().find(|owner| self.plan.constraints.freezes(owner, Some(self.name))) {
            return Demotion::Frozen(format!("still runs {owner}, which is suspended or stalled"));
        }
        if let Some(problem) = there.watch_errors.first().or(here.watch_errors.first()) {
            return unless_idle(Demotion::Stuck(format!("cannot be checked ({})", problem.message)));
        }
        let has_been_told = assignment.leaving_since.is_some() && self.plan.fleet().primary == *assignment;
        if has_been_told { self.progress() } else { unless_idle(Demotion::Running) }
    }

    fn out_of_reach(&self) -> Option<&'static str> {
        let Some(member) = self.member else { return Some("has left the Platform") };
        let identities = self.report.cluster_info().zip(member.identity());
        if member.admission_state == AdmissionState::Refused {
            Some("is no longer served")
        } else if self.report.overdue_since.is_some() && self.report.cluster_info().is_some() {
            Some("does not finish answering")
        } else if self.report.is_down() {
            Some("cannot be reached")
        } else if identities.is_some_and(|(seen, known)| seen.identity != *known) {
            Some("cannot be reached with its kubeconfig")
        } else {
            None
        }
    }

    /// The standby state is reached once no object has the role, and what replaced them is ready.
    fn progress(&self) -> Demotion {
        let lags = |owner, progress: &OwnerProgress| {
            progress.holds.primary || (progress.resources_unready && self.follows(owner))
        };
        let lagging: Vec<_> = self.progress.iter().filter(|(owner, progress)| lags(owner, progress)).collect();
        let mut problems = lagging.iter().flat_map(|(_, progress)| &progress.problems);
        match problems.find(|problem| !problem.reason.is_progress() && !problem.reason.is_remark()) {
            Some(problem) => Demotion::Stuck(format!("cannot step down ({})", problem.message)),
            None if lagging.is_empty() => Demotion::Done,
            None => Demotion::Running,
        }
    }

    /// Whether anything on it may depend on its being the primary. Without a report, a service that is no
    /// longer placed on it may still be running there.
    fn may_be_active(&self) -> bool {
        let is_unknown = self.member.is_none() || self.report.sync_report.is_none();
        let mut followers = self.plan.owners.values().filter(|owner| owner.follows_primary);
        followers.any(|owner| is_unknown || owner.placed.contains(self.name))
            || self.holding().next().is_some()
            || self.plan.constraints.holds.values().any(|hold| *hold == Hold::Doubt)
    }

    fn follows(&self, owner: &Owner) -> bool {
        self.plan.owners.get(owner).is_some_and(|owner| owner.follows_primary && owner.placed.contains(self.name))
    }

    /// The owners of the objects that were written for it as the primary.
    fn holding(&self) -> impl Iterator<Item = &Owner> {
        self.progress.iter().filter(|(_, progress)| progress.holds.primary).map(|(owner, _)| *owner)
    }
}
