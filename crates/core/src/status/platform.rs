//! The status of the Platform, with what waits for approval.

use chandler_api::{Approval, MAX_PROBLEMS, PlatformStatus, Reason};

use super::{Assessment, Pace, Status, Stored, View};
use crate::{
    clip::one_line,
    ledger::{self, PendingApproval},
    object::{Owner, Problem},
    plan::Target,
    reconcile::{Deletion, how_to_approve},
};

const MAX_APPROVAL_LINES: usize = 50;
const MAX_ORPHAN_BYTES: usize = 500;
const CLUSTERS_IN_A_LINE: usize = 20;

impl View<'_> {
    /// The Platform is ready when its members are served and nothing waits for approval but the teams' own deletions.
    /// What fails for one namespace or service shows on that object and in the WorkloadCluster.
    pub fn platform(&self, stored: Stored, cluster_statuses_written: bool) -> (Status, Pace) {
        let fleet = self.plan.fleet();
        let provisioner = Target::Provisioner.name();
        let mut it = Assessment::syncing();
        let here = self.reports.provisioner.sync_report_at(self.plan.version);
        it.unreported = here.is_none();
        for member in fleet.members.values() {
            let ready = self.check(&mut it, member);
            (it.total, it.ready) = (it.total + 1, it.ready + u32::from(ready));
            let there = self.without_teams(self.reports.of(&member.name).sync_report_at(1));
            there.for_each(|(_, progress)| it.add_sync(progress, &member.name));
        }
        self.without_teams(here).for_each(|(_, progress)| it.add_sync(progress, &provisioner));
        let own = here.and_then(|sync_report| sync_report.of(&Owner::Platform(fleet.name.clone()), None));
        let bookkept = own.is_none_or(|progress| it.add(progress, &provisioner));

        let errors = fleet.faults();
        let watch_errors = here
            .iter()
            .flat_map(|sync_report| &sync_report.watch_errors)
            .map(|problem| problem.clone().on(&provisioner));
        let waiting = self.findings.waiting.iter().filter(|step| !matches!(step, PendingApproval::Promote { .. }));
        let (of_teams, others): (Vec<_>, Vec<_>) = waiting.partition(|step| self.is_up_to_a_team(step));
        let held = others.into_iter().take(MAX_PROBLEMS + 1).map(|step| self.held(step));
        errors
            .chain(&self.findings.problems)
            .cloned()
            .chain(watch_errors)
            .chain(held)
            .for_each(|problem| it.report(problem));
        // A cluster or a source that is not there yet is worth saying, but is nothing to wait for.
        let nothing_wrong = it.problems.iter().all(|problem| problem.reason == Reason::NotDiscovered);
        it.is_ready = here.is_some() && bookkept && cluster_statuses_written && it.ready == it.total && nothing_wrong;
        if it.is_ready {
            of_teams.into_iter().take(MAX_PROBLEMS + 1).for_each(|step| it.report(self.held(step)));
        }
        self.findings.notifications.iter().for_each(|problem| it.report(problem.clone()));
        let suspended = fleet.suspended.then(|| Problem::new(Reason::Suspended, "this is suspended"));
        it.remark = suspended.or_else(|| it.problems.first().cloned());

        let (summary, pace) = it.finish(stored);
        let members =
            self.reports.members.iter().filter_map(|(name, report)| Some((name, report.sync_report.as_deref()?)));
        let sync_reports = || here.map(|sync_report| (&provisioner, sync_report)).into_iter().chain(members.clone());
        // The clusters take turns, so that one cannot crowd the others out.
        let turn = |at: usize| {
            sync_reports().filter_map(move |(name, sync_report)| Some((name, sync_report.orphans.get(at)?)))
        };
        let mut orphans: Vec<_> = (0..MAX_PROBLEMS).flat_map(turn).take(MAX_PROBLEMS).collect();
        orphans.sort_by_key(|(name, _)| (**name != provisioner, *name));
        let status = PlatformStatus {
            summary,
            primary_cluster: fleet.primary.holder.clone(),
            approval: self.approval(),
            model_digest: None,
            orphan_count: sync_reports().map(|(_, sync_report)| sync_report.orphan_count).sum(),
            orphans: orphans.iter().map(|(name, key)| one_line(&format!("{name}: {key}"), MAX_ORPHAN_BYTES)).collect(),
        };
        (Status::Platform(status), pace)
    }

    /// Whether a team can have this wait, by deleting or narrowing its request.
    fn is_up_to_a_team(&self, step: &PendingApproval) -> bool {
        let PendingApproval::Delete(Deletion { subject, cluster }) = step else { return false };
        subject.namespace().is_some_and(|name| match self.plan.owners.get(&Owner::Namespace(name.clone())) {
            Some(planned) => planned.requested.as_ref().is_some_and(|it| it.offered.contains(cluster)),
            None => self.findings.given_back.contains(name),
        })
    }

    pub(super) fn held(&self, step: &PendingApproval) -> Problem {
        let reason = if matches!(step, PendingApproval::Delete(_)) { Reason::DeletionHeld } else { Reason::RenameHeld };
        let next = how_to_approve(&self.plan.fleet().name);
        Problem::new(reason, format!("to {step} needs approval: {next}"))
    }

    fn approval(&self) -> Option<Approval> {
        let waiting = Some(&self.findings.waiting).filter(|waiting| !waiting.is_empty())?;
        let mut lines = Vec::new();
        let mut deletions = Vec::new();
        for step in waiting {
            match step {
                PendingApproval::Delete(deletion) => deletions.push(deletion),
                other => lines.push(other.to_string()),
            }
        }
        for (subject, clusters) in Deletion::group(deletions) {
            let (shown, rest) = clusters.split_at(clusters.len().min(CLUSTERS_IN_A_LINE));
            let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            lines.push(format!("{subject} on {}{more}", shown.join(", ")));
        }
        if lines.len() > MAX_APPROVAL_LINES {
            let rest = lines.split_off(MAX_APPROVAL_LINES - 1).len();
            lines.push(format!("and {rest} more lines"));
        }
        let (deletions, others) = PendingApproval::count(waiting);
        let count = (deletions + others).try_into().unwrap_or(u32::MAX);
        Some(Approval { digest: ledger::digest(self.ledger, waiting), count, waiting: lines })
    }
}
