//! The status of a ManagedNamespace, an OptionalService or a ClusterSecretRefresh.

use std::collections::BTreeSet;

use chandler_api::{Mode, Name, Reason, RefreshStatus, ServiceStatus, Summary};

use super::{Assessment, ClusterReport, Pace, Status, Stored, View, assessment::Lack};
use crate::{
    ledger::PendingApproval,
    object::{Owner, Problem},
    plan::{Assignment, Hold, OwnerPlan, Target},
    reconcile::{SyncReport, TokenSummary},
};

impl Status {
    /// A status with nothing but the fields that every kind has.
    pub fn bare(owner: &Owner, summary: Summary) -> Self {
        match owner {
            Owner::Platform(_) => Self::Platform(chandler_api::PlatformStatus { summary, ..Default::default() }),
            Owner::Class(_) => Self::Class(chandler_api::ClassStatus { summary, ..Default::default() }),
            Owner::Namespace(_) => Self::Namespace(summary.into()),
            Owner::Service(_) => Self::Service(ServiceStatus { summary, ..Default::default() }),
            Owner::Refresh(_) => Self::Refresh(RefreshStatus { summary, ..Default::default() }),
        }
    }
}

impl View<'_> {
    pub fn owner(&self, owner: &Owner, stored: Stored) -> Option<(Status, Pace)> {
        let plan = self.plan.owners.get(owner)?;
        if let Owner::Class(name) = owner {
            return Some(self.class(name, plan, stored));
        }
        let assignment = self.assignment(plan);
        let assessed = self.assess(owner, plan, assignment.as_ref());
        let rollout = self.rollout(owner, &assessed, stored);
        let (summary, pace) = assessed.finish(stored);
        let pace = pace.with_step(rollout.as_ref(), stored);
        let mut status = Status::bare(owner, summary);
        let rotations = || self.findings.rotations.get(owner).map(|it| it.statuses.clone()).unwrap_or_default();
        match &mut status {
            Status::Namespace(status) => {
                (status.kept_declared, status.rotations) = (plan.restrictions.declared.published(), rotations());
                // Otherwise the specs say it.
                let is_held = self.plan.constraints.holds.get(owner) == Some(&Hold::Doubt);
                status.placed_by =
                    plan.restrictions.placed_by.as_ref().filter(|_| is_held).map(|it| it.published().into());
            }
            Status::Service(status) => {
                let digests = self.findings.rollouts.get(owner).into_iter().flat_map(|it| &it.value_digests);
                status.value_digests = digests.map(|(key, content)| (key.to_string(), content.to_string())).collect();
                status.observed_fetch = self.findings.rollouts.get(owner).and_then(|it| it.observed_fetch.clone());
                status.rotations = rotations();
                let Assignment { holder, successor, .. } = assignment.unwrap_or_default();
                (status.holder, status.successor) = (holder.filter(|holder| plan.placed.contains(holder)), successor);
                status.sources = plan.sources.iter().flat_map(|it| it.resolved.iter().cloned()).collect();
                (status.versions, status.rollout) = (self.versions.status(owner), rollout);
            }
            Status::Refresh(status) => {
                let sync_reports = self.reports.members.values().filter_map(|report| report.sync_report.as_ref());
                let tokens = sync_reports
                    .filter_map(|sync_report| sync_report.of(owner, None)?.tokens.as_deref().copied())
                    .reduce(TokenSummary::plus);
                status.tokens = tokens.map_or(0, |tokens| tokens.count);
                status.earliest_expiry = tokens.map(|tokens| tokens.earliest_expiry);
                let in_seconds = |time: jiff::Timestamp| jiff::Timestamp::from_second(time.as_second()).ok();
                status.next_renewal = tokens.and_then(|tokens| in_seconds(tokens.next_renewal?));
                // A cluster that has been down since this process started still has tokens, and they go on ageing.
                let is_uncounted = |cluster: &Name| {
                    let report = self.reports.of(cluster);
                    report.is_down() && report.sync_report.is_none() && self.ledger.members.contains_key(cluster)
                };
                if let Some(Status::Refresh(before)) = stored.status.filter(|_| plan.placed.iter().any(is_uncounted)) {
                    status.tokens = status.tokens.max(before.tokens);
                    status.earliest_expiry = status.earliest_expiry.into_iter().chain(before.earliest_expiry).min();
                }
            }
            _ => {}
        }
        Some((status, pace))
    }

    pub(super) fn assignment(&self, plan: &OwnerPlan) -> Option<Assignment> {
        match plan.mode {
            _ if !plan.enabled => None,
            Mode::All => None,
            Mode::Primary => Some(self.plan.fleet().primary.clone()),
            Mode::Single => Some(plan.single.clone().unwrap_or_default()),
        }
    }

    pub(super) fn assess(&self, owner: &Owner, plan: &OwnerPlan, assignment: Option<&Assignment>) -> Assessment {
        let fleet = self.plan.fleet();
        let hold = self.plan.constraints.holds.get(owner);
        let mut it = if matches!(owner, Owner::Refresh(_)) { Assessment::default() } else { Assessment::syncing() };

        if let Some((sync, unknown)) = it.sync.as_mut().zip(plan.unknown_secrets.as_ref()) {
            sync.failure = Some(unknown.problem.clone());
        } else if let Some(sync) = &mut it.sync {
            sync.failure = self.findings.secrets.unsynced.get(owner).cloned();
        }

        // What concerns no cluster in particular holds all of them back.
        let here = self.reports.provisioner.sync_report_at(plan.changed_at);
        it.unreported = here.is_none();
        let shared_ready = here.is_some_and(|sync_report| it.add_provisioner(sync_report, owner, None));
        let is_stalled = hold == Some(&Hold::Doubt) || plan.problems.iter().any(stalls_all);
        let common = shared_ready && !is_stalled && fleet.server.is_ok();
        let (fails_everywhere, is_unsynced_everywhere) =
            (is_stalled || fleet.server.is_err() || it.faults > 0, it.sync_failures > 0);

        let mut problems = plan.problems.clone();
        problems.extend(fleet.server.clone().err().map(|it| it.owned_by(Owner::Platform(fleet.name.clone()))));
        problems.extend(self.moves(plan, assignment));
        problems.extend(self.shut_out(owner, plan));
        problems.extend(self.findings.secrets.problems.get(owner).into_iter().flatten().cloned());
        let rollout = self.findings.rollouts.get(owner);
        problems.extend(rollout.iter().flat_map(|it| it.problems.iter().cloned()));
        let rotations = self.findings.rotations.get(owner);
        problems.extend(rotations.iter().flat_map(|it| it.problems.iter().cloned()));
        // A selector that adds nothing to the named clusters is worth a warning; one that leaves no cluster is a fault.
        let idle_selector =
            problems.iter().find(|it| it.reason == Reason::NoClustersMatch && !plan.placed.is_empty()).cloned();
        let unhindered =
            problems.iter().all(|problem| is_tolerable(problem) || Some(problem) == idle_selector.as_ref());
        let faults = problems.iter().filter(|problem| problem.reason.is_fault());
        let blamed: BTreeSet<_> = faults.filter_map(|problem| problem.cluster.clone()).collect();
        problems.into_iter().for_each(|problem| it.report(problem));

        let of_classes = plan.classes.iter().filter_map(|it| self.findings.rollouts.get(&Owner::Class(it.clone())));
        let halted_classes: Vec<_> = of_classes.filter(|it| !it.failed.is_empty()).collect();
        let is_undone = rollout.is_some_and(|it| it.status.withdrawn_revision.is_some())
            || rotations.is_some_and(|it| it.is_undone);
        let holder = assignment.and_then(Assignment::active).filter(|it| plan.placed.contains(*it));

        let (mut holder_ready, mut withdrawn) = (false, true);
        it.is_blocked = !plan.placed.is_empty() || it.faults > 0;
        for (cluster, member) in &fleet.members {
            let (faults, sync_failures) = (it.faults, it.sync_failures);
            let ready_here = here.is_none_or(|sync_report| it.add_provisioner(sync_report, owner, Some(cluster)));
            let mut ready_there = self.assess_cluster(&mut it, owner, plan, cluster);
            if halted_classes.iter().any(|it| it.failed.contains(cluster))
                && let Some(problem) = self.health_problem(owner, plan, cluster)
            {
                it.problems.remove(&problem.clone().on(cluster));
                it.report(problem.clone().with_reason(Reason::Unhealthy).on(cluster));
                ready_there = false;
            }
            if plan.placed.contains(cluster) {
                let is_unsure = matches!(hold, Some(Hold::UnknownOn(clusters)) if clusters.contains(cluster));
                let has_fault = plan.failing_on.contains(cluster)
                    || rollout.is_some_and(|it| it.failed.contains(cluster))
                    || rotations.is_some_and(|it| it.failed.contains(cluster));
                let has_problem =
                    plan.problems.iter().any(|it| it.cluster.as_ref() == Some(cluster) && !it.reason.is_remark());
                let is_behind = rollout.is_some_and(|it| it.behind.contains(cluster))
                    || rotations.is_some_and(|it| it.behind.contains(cluster));
                let is_healthy = common && ready_here && ready_there && !is_unsure && !has_fault && !has_problem;
                let ready = is_healthy && !is_behind;
                let is_failing = has_fault || fails_everywhere || it.faults > faults || blamed.contains(cluster);
                it.total += 1;
                it.ready += u32::from(ready);
                let lack = match ready {
                    true => (is_unsynced_everywhere || it.sync_failures > sync_failures).then_some(Lack::Unsynced),
                    false if is_failing => Some(Lack::Failing),
                    false if is_healthy && is_undone => Some(Lack::Undone),
                    false => Some(Lack::Pending),
                };
                it.lacking.extend(lack.map(|lack| (cluster.clone(), (lack, member.index))));
                holder_ready |= ready && holder == Some(cluster);
                // A standby gets too little to show that the spec can be applied.
                if it.is_blocked && holder.is_none_or(|holder| holder == cluster) {
                    let is_suspended = fleet.suspended || member.suspended || hold == Some(&Hold::Suspended);
                    // A suspension takes the place of the hold that says so.
                    let is_unplanned = hold == Some(&Hold::Suspended) && plan.failing_on.contains(cluster);
                    it.is_blocked = !ready
                        && (is_failing || is_suspended)
                        && (is_stalled || is_unsure || is_unplanned || !self.is_applied(owner, plan, cluster));
                }
            } else {
                withdrawn &= ready_here && ready_there;
            }
        }

        // A rotation that is under way must not hide a copy that fails.
        if let Some((sync, rotations)) = it.sync.as_mut().zip(rotations.filter(|it| !it.behind.is_empty())) {
            sync.failure = sync.failure.take().or(rotations.problems.iter().min().cloned());
        }

        let least = plan.min_ready.filter(|_| plan.enabled);
        if let Some(least) = least.filter(|least| *least > it.total) {
            let message = format!("{least} is more than the {} placed clusters: lower it", it.total);
            it.report(Problem::at(Reason::InvalidSpec, "spec.minReadyClusters", message));
        }
        let enough = match assignment {
            Some(_) => holder_ready && it.ready >= least.unwrap_or(1),
            None => it.ready >= least.unwrap_or(it.total),
        };
        it.is_ready = common && unhindered && withdrawn && enough;
        let disabled = (!plan.enabled).then(|| Problem::new(Reason::Disabled, "this is not enabled"));
        it.remark = self.suspension(owner).or(disabled).or(idle_selector);
        it
    }

    pub(super) fn suspension(&self, owner: &Owner) -> Option<Problem> {
        match self.plan.constraints.holds.get(owner) {
            _ if self.plan.fleet().suspended => Some(Problem::new(Reason::Suspended, "the Platform is suspended")),
            Some(Hold::Suspended) => Some(Problem::new(Reason::Suspended, "this is suspended")),
            _ => None,
        }
    }

    /// A namespace does not wait for its workloads, but the rollout of its class does.
    fn health_problem(&self, owner: &Owner, plan: &OwnerPlan, cluster: &Name) -> Option<&Problem> {
        let progress = self.reports.of(cluster).sync_report_at(plan.changed_at)?.of(owner, None)?;
        Some(&progress.health_problem.as_ref()?.problem)
    }

    /// Whether all that the plan has for a cluster is known to be written, there and on the provisioner.
    fn is_applied(&self, owner: &Owner, plan: &OwnerPlan, cluster: &Name) -> bool {
        let (there, here) = (self.reports.of(cluster), &self.reports.provisioner);
        [(there, None), (here, None), (here, Some(cluster))].into_iter().all(|(report, made_for)| {
            report.sync_report_at(plan.changed_at).is_some_and(|sync_report| {
                let backlog = sync_report.of(owner, made_for).and_then(|it| it.backlog.as_ref());
                backlog.is_none_or(|it| !it.has_unapplied)
            })
        })
    }

    /// Adds what one cluster says, and returns whether nothing is left to do on it. One that is not placed
    /// is waited for only while it answers.
    fn assess_cluster(&self, it: &mut Assessment, owner: &Owner, plan: &OwnerPlan, cluster: &Name) -> bool {
        let cluster_report = self.cluster_report(cluster, plan.changed_at);
        // After a restart, content has to be read again before anything is known.
        let is_awaited = plan.sources.as_ref().is_some_and(|it| it.awaited.contains(cluster));
        it.unreported |= matches!(cluster_report, ClusterReport::Behind | ClusterReport::Connecting)
            || (is_awaited && matches!(cluster_report, ClusterReport::Reported(_)));
        match cluster_report {
            ClusterReport::Reported(sync_report) => {
                sync_report.of(owner, None).is_none_or(|progress| it.add(progress, cluster))
            }
            cluster_report if !plan.placed.contains(cluster) => !matches!(cluster_report, ClusterReport::Behind),
            cluster_report => {
                if let ClusterReport::Unserved(problem) = cluster_report {
                    it.report(problem);
                }
                it.add_silence();
                false
            }
        }
    }

    /// Why a service is between clusters.
    fn moves(&self, plan: &OwnerPlan, assignment: Option<&Assignment>) -> Vec<Problem> {
        let mut problems = Vec::new();
        if plan.follows_primary {
            let is_handover = |problem: &&Problem| matches!(problem.reason, Reason::HandoverHeld | Reason::HandingOver);
            problems.extend(self.findings.problems.iter().filter(is_handover).cloned());
        }
        let is_rename =
            |step: &&PendingApproval| matches!(step, PendingApproval::Rename { to, .. } if plan.renames.contains(to));
        let renames = self
            .findings
            .waiting
            .iter()
            .take_while(|step| !matches!(step, PendingApproval::Delete(_)))
            .filter(is_rename);
        problems.extend(renames.map(|step| self.held(step)));
        let placed = |holder: &Name| plan.placed.contains(holder);
        problems.extend(match (plan.mode, assignment) {
            (Mode::Single, Some(Assignment { holder: Some(from), successor: Some(to), .. })) => {
                Some(Problem::new(Reason::HandingOver, format!("moving from {from} to {to}")))
            }
            (_, Some(assignment))
                if assignment.holder.as_ref().is_some_and(placed) || assignment.leaving_since.is_some() =>
            {
                None
            }
            (Mode::Primary, Some(_)) => {
                let message = "no placed cluster is the primary: set the Platform's primaryCluster to one of them";
                Some(Problem::new(Reason::NoHolder, message))
            }
            (_, Some(_)) => {
                Some(Problem::new(Reason::NoHolder, "no placed cluster can hold it yet: check that one is reachable"))
            }
            (_, None) => None,
        });
        problems
    }
}

impl Assessment {
    /// Adds the provisioner's objects for one cluster, or for none in particular. Returns whether they are ready.
    fn add_provisioner(&mut self, sync_report: &SyncReport, owner: &Owner, made_for: Option<&Name>) -> bool {
        sync_report.of(owner, made_for).is_none_or(|progress| self.add(progress, &Target::Provisioner.name()))
    }
}

/// Whether an owner can be ready in spite of this, given enough ready clusters.
fn is_tolerable(problem: &Problem) -> bool {
    problem.reason.is_remark() || problem.cluster.is_some()
}

/// What fails for one cluster holds back that cluster alone.
fn stalls_all(problem: &Problem) -> bool {
    problem.reason.stalls() && problem.cluster.is_none()
}
