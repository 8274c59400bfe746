//! The status of a WorkloadCluster, and of the Platform.

use std::collections::HashMap;

use super::{Assessment, Pace, Status, Stored, View, Word};
use crate::{
    api::{Approval, ClusterStatus, MAX_PROBLEMS, Name, PlatformStatus, Reason, keys},
    apply::{Deletion, Tally},
    ledger::{self, Waiting},
    object::{Kind, Owner, Problem},
    plan::{Member, Standing, Target, UnitId},
};

const MAX_APPROVAL_LINES: usize = 50;
const CLUSTERS_IN_A_LINE: usize = 20;

impl View<'_> {
    /// The status of every member's row. A row is ready when all that is placed on its cluster is.
    pub fn rows<'s>(&self, stored: impl Fn(&Name) -> Option<Stored<'s>>) -> Vec<(Name, Status, Pace)> {
        let mut on_provisioner: HashMap<&Name, Vec<&Tally>> = HashMap::new();
        for ((_, cluster), tally) in self.reports.provisioner.work.iter().flat_map(|work| &work.tallies) {
            cluster.iter().for_each(|cluster| on_provisioner.entry(cluster).or_default().push(tally));
        }
        let row = |member: &Member| {
            let tallies = on_provisioner.get(&member.name).map_or(&[][..], Vec::as_slice);
            let (status, pace) = self.row(member, tallies, stored(&member.name)?);
            Some((member.name.clone(), Status::Cluster(status), pace))
        };
        self.plan.fleet().members.values().filter_map(row).collect()
    }

    fn row(&self, member: &Member, on_provisioner: &[&Tally], stored: Stored) -> (ClusterStatus, Pace) {
        let (name, fleet) = (&member.name, self.plan.fleet());
        let report = self.reports.of(name);
        let mut it = Assessment::syncing();
        it.unheard = self.reports.provisioner.work_at(self.plan.revision).is_none();
        let mut ready = self.check(&mut it, member) && !it.unheard;
        let there = report.work_at(1).into_iter().flat_map(|work| work.tallies.values());
        for tally in there {
            ready &= it.add(tally, name);
        }
        for tally in on_provisioner {
            ready &= it.add(tally, &Target::Provisioner.name());
        }
        (it.is_ready, it.ready, it.total) = (ready, ready.into(), 1);
        if member.suspended || fleet.suspended {
            it.remark = Some(Problem::new(Reason::Suspended, "this cluster is suspended"));
        }
        let before = match stored.status {
            Some(Status::Cluster(before)) if member.standing != Standing::Refused => Some(before),
            _ => None,
        };
        let expiry = |work: &std::sync::Arc<crate::apply::Work>| {
            work.tallies.values().filter_map(|tally| Some(tally.tokens.as_ref()?.earliest_expiry)).min()
        };
        let (summary, pace) = it.finish(stored);
        let status = ClusterStatus {
            summary,
            reachable: report.sighting().is_some(),
            version: report.sighting().map(|seen| &seen.version).or(before.and_then(|it| it.version.as_ref())).cloned(),
            identity: member.identity().cloned(),
            index: member.index.filter(|_| member.identity().is_some()),
            primary: fleet.primary.holder.as_ref() == Some(name),
            namespaces: self.namespaces_on(member),
            credential_expiry: report.credential_expiry,
            // What was last known of a cluster that is down still holds: its tokens go on ageing.
            earliest_token_expiry: report.work.as_ref().map_or(before.and_then(|it| it.earliest_token_expiry), expiry),
        };
        (status, pace)
    }

    fn namespaces_on(&self, member: &Member) -> u32 {
        let units = self.plan.units.iter().filter(|(id, _)| matches!(id, UnitId::Namespace(_))).map(|(_, unit)| unit);
        let is_placed =
            |owner: &Owner| self.plan.owners.get(owner).is_some_and(|plan| plan.placed.contains(&member.name));
        let count = units.filter(|unit| match member.is_provisioner() {
            true => unit.provisioner.iter().any(|(key, claim)| key.kind == Kind::Namespace && is_placed(&claim.owner)),
            false => unit.members.contains_key(&member.name),
        });
        count.count().try_into().unwrap_or(u32::MAX)
    }

    /// Whether the member is reached, marked and watched. What is placed on it is not looked at.
    fn check(&self, it: &mut Assessment, member: &Member) -> bool {
        let name = &member.name;
        let mut problems: Vec<_> =
            self.findings.problems.iter().filter(|it| it.cluster.as_ref() == Some(name)).cloned().collect();
        problems.extend(self.reports.of(name).renewal_failure.clone().map(|problem| problem.on(name)));
        let reported = match self.word(name, self.plan.revision) {
            Word::Reported(work) => {
                problems.extend(work.trouble.iter().map(|problem| problem.clone().on(name)));
                true
            }
            Word::Unserved(problem) => {
                problems.push(problem);
                false
            }
            Word::Behind | Word::Connecting => {
                it.unheard = true;
                false
            }
        };
        if !reported {
            it.add_silence();
        }
        let mark = self.reports.of(name).sighting().and_then(|seen| seen.mark.as_ref());
        let marked =
            mark.is_some_and(|mark| mark.cluster == *name && mark.index.is_some() && mark.index == member.index);
        let ready = reported && marked && problems.is_empty();
        problems.into_iter().for_each(|problem| it.report(problem));
        ready
    }

    /// The Platform is ready when its members are served and nothing waits for approval. What fails for one
    /// namespace or service shows on that object and in the cluster's row.
    pub fn platform(&self, stored: Stored, rows_written: bool) -> (Status, Pace) {
        let fleet = self.plan.fleet();
        let provisioner = Target::Provisioner.name();
        let mut it = Assessment::syncing();
        let here = self.reports.provisioner.work_at(self.plan.revision);
        it.unheard = here.is_none();
        for member in fleet.members.values() {
            let ready = self.check(&mut it, member);
            (it.total, it.ready) = (it.total + 1, it.ready + u32::from(ready));
            let there = self.reports.of(&member.name).work_at(1).into_iter().flat_map(|work| work.tallies.values());
            there.for_each(|tally| it.add_sync(tally, &member.name));
        }
        here.iter().flat_map(|work| work.tallies.values()).for_each(|tally| it.add_sync(tally, &provisioner));
        let own = here.and_then(|work| work.of(&Owner::Platform(fleet.name.clone()), None));
        let bookkept = own.is_none_or(|tally| it.add(tally, &provisioner));

        let errors = fleet.server.as_ref().err().into_iter().chain(fleet.model.as_ref().err());
        let trouble = here.iter().flat_map(|work| &work.trouble).map(|problem| problem.clone().on(&provisioner));
        let waiting = self.findings.waiting.iter().filter(|step| !matches!(step, Waiting::Promote { .. }));
        let held = waiting.take(MAX_PROBLEMS).map(|step| self.held(step));
        errors
            .chain(&self.findings.problems)
            .cloned()
            .chain(trouble)
            .chain(held)
            .for_each(|problem| it.report(problem));
        // A cluster or a source that is not there yet is worth saying, but is nothing to wait for.
        let nothing_wrong = it.problems.iter().all(|problem| problem.reason == Reason::NotDiscovered);
        it.is_ready = here.is_some() && bookkept && rows_written && it.ready == it.total && nothing_wrong;
        let suspended = fleet.suspended.then(|| Problem::new(Reason::Suspended, "this is suspended"));
        it.remark = suspended.or_else(|| it.problems.first().cloned());

        let (summary, pace) = it.finish(stored);
        let members = self.reports.members.iter().filter_map(|(name, report)| Some((name, report.work.as_deref()?)));
        let works = || here.map(|work| (&provisioner, work)).into_iter().chain(members.clone());
        let orphans = works().flat_map(|(name, work)| work.orphans.iter().map(move |key| format!("{name}: {key}")));
        let status = PlatformStatus {
            summary,
            primary_cluster: fleet.primary.holder.clone(),
            approval: self.approval(),
            orphan_count: works().map(|(_, work)| work.orphan_count).sum(),
            orphans: orphans.take(MAX_PROBLEMS).collect(),
        };
        (Status::Platform(status), pace)
    }

    pub(super) fn held(&self, step: &Waiting) -> Problem {
        let reason = if matches!(step, Waiting::Delete(_)) { Reason::DeletionHeld } else { Reason::RenameHeld };
        let platform = &self.plan.fleet().name;
        let next = format!(
            "read status.approval of Platform {platform}, and set its annotation {} to the digest",
            keys::APPROVE
        );
        Problem::new(reason, format!("to {step} needs approval: {next}"))
    }

    fn approval(&self) -> Option<Approval> {
        let waiting = Some(&self.findings.waiting).filter(|waiting| !waiting.is_empty())?;
        let mut lines = Vec::new();
        let mut deletions = Vec::new();
        for step in waiting {
            match step {
                Waiting::Delete(deletion) => deletions.push(deletion),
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
        let count = waiting.len().try_into().unwrap_or(u32::MAX);
        Some(Approval { digest: ledger::digest(self.ledger, waiting), count, waiting: lines })
    }
}
