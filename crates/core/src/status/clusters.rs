//! The status of a WorkloadCluster.

use std::collections::HashMap;

use chandler_api::{ClusterStatus, Name, Reason, keys};

use super::{Assessment, ClusterReport, Pace, Status, Stored, View};
use crate::{
    object::{Kind, Owner, Problem},
    plan::{AdmissionState, ClaimGroupId, Member, Target},
    reconcile::{OwnerProgress, SyncReport},
};

impl View<'_> {
    /// The status of every member's WorkloadCluster. One is ready when all that is placed on its cluster is, but for
    /// what teams have asked for.
    pub fn clusters<'s>(&self, stored: impl Fn(&Name) -> Option<Stored<'s>>) -> Vec<(Name, Status, Pace)> {
        let mut on_provisioner: HashMap<&Name, Vec<&OwnerProgress>> = HashMap::new();
        for (cluster, progress) in self.without_teams(self.reports.provisioner.sync_report.as_deref()) {
            cluster.iter().for_each(|cluster| on_provisioner.entry(cluster).or_default().push(progress));
        }
        // Most members have the same APIs, and so share their text.
        let mut apis = HashMap::new();
        let status_of = |member: &Member| {
            let entries = on_provisioner.get(&member.name).map_or(&[][..], Vec::as_slice);
            let (mut status, pace) = self.cluster(member, entries, stored(&member.name)?);
            if let Some(capabilities) = &self.reports.of(&member.name).capabilities {
                status.apis = apis.entry(capabilities.clone()).or_insert_with(|| capabilities.published()).clone();
            }
            status.apis.take_if(|_| !self.plan.has_charts_for(&member.name));
            Some((member.name.clone(), Status::Cluster(status), pace))
        };
        self.plan.fleet().members.values().filter_map(status_of).collect()
    }

    fn cluster(&self, member: &Member, on_provisioner: &[&OwnerProgress], stored: Stored) -> (ClusterStatus, Pace) {
        let (name, fleet) = (&member.name, self.plan.fleet());
        let report = self.reports.of(name);
        let mut it = Assessment::syncing();
        it.unreported = self.reports.provisioner.sync_report_at(self.plan.version).is_none();
        let mut ready = self.check(&mut it, member) && !it.unreported;
        for (_, progress) in self.without_teams(report.sync_report_at(1)) {
            ready &= it.add(progress, name);
        }
        for progress in on_provisioner {
            ready &= it.add(progress, &Target::Provisioner.name());
        }
        // The objects that it failed on may only say that they are on their way.
        if !ready && !report.is_down() {
            for (owner, _) in self.findings.rollouts.iter().filter(|(_, rollout)| rollout.failed.contains(name)) {
                let message = format!("the rollout of {owner} has failed here: see `chandler rollout status {owner}`");
                it.report(Problem::new(Reason::RolloutHalted, message).on(name).owned_by(owner.clone()));
            }
        }
        (it.is_ready, it.ready, it.total) = (ready, ready.into(), 1);
        if member.suspended || fleet.suspended {
            it.remark = Some(Problem::new(Reason::Suspended, "this cluster is suspended"));
        }
        if member.purged {
            let remedy = format!("finish `chandler leave {name} --purge`, or remove the Platform's annotation");
            let message = format!("nothing is placed on this cluster: {remedy} {}{name}", keys::PURGE_PREFIX);
            it.remark = Some(Problem::new(Reason::Suspended, message));
        }
        let before = match stored.status {
            Some(Status::Cluster(before)) if member.admission_state != AdmissionState::Refused => Some(before),
            _ => None,
        };
        let expiry = |sync_report: &std::sync::Arc<SyncReport>| {
            sync_report
                .owner_progress
                .values()
                .filter_map(|progress| Some(progress.tokens.as_ref()?.earliest_expiry))
                .min()
        };
        let (summary, pace) = it.finish(stored);
        let status = ClusterStatus {
            summary,
            reachable: report.cluster_info().is_some(),
            tunnel: member.has_tunnel(),
            version: report
                .cluster_info()
                .map(|seen| &seen.version)
                .or(before.and_then(|it| it.version.as_ref()))
                .cloned(),
            identity: member.identity().cloned(),
            index: member.index.filter(|_| member.identity().is_some()),
            primary: fleet.primary.holder.as_ref() == Some(name),
            namespaces: self.namespaces_on(member),
            credential_expiry: report.credential_expiry,
            endpoint: member.endpoint.as_ref().and_then(|endpoint| endpoint.published()),
            discovered: self.ledger.discovered.get(name).map(|it| it.published().into()),
            apis: before.and_then(|it| it.apis.clone()),
            // What was last known of a cluster that is down still holds: its tokens go on ageing.
            earliest_token_expiry: report
                .sync_report
                .as_ref()
                .map_or(before.and_then(|it| it.earliest_token_expiry), expiry),
        };
        (status, pace)
    }

    /// How far the platform team's own owners have got, each with the one cluster that its objects are for. A team's
    /// fault shows on its request and its ManagedNamespace alone.
    pub(super) fn without_teams<'w>(
        &self,
        sync_report: Option<&'w SyncReport>,
    ) -> impl Iterator<Item = (&'w Option<Name>, &'w OwnerProgress)> {
        let is_teams = |owner: &Owner| match self.plan.owners.get(owner) {
            Some(planned) => planned.requested.is_some(),
            None => matches!(owner, Owner::Namespace(name) if self.findings.given_back.contains(name)),
        };
        let owner_progress = sync_report.into_iter().flat_map(|sync_report| &sync_report.owner_progress);
        owner_progress
            .filter(move |((owner, _), _)| !is_teams(owner))
            .map(|((_, cluster), progress)| (cluster, progress))
    }

    fn namespaces_on(&self, member: &Member) -> u32 {
        let units =
            self.plan.units.iter().filter(|(id, _)| matches!(id, ClaimGroupId::Namespace(_))).map(|(_, unit)| unit);
        let is_placed =
            |owner: &Owner| self.plan.owners.get(owner).is_some_and(|plan| plan.placed.contains(&member.name));
        let count = units.filter(|unit| match member.is_provisioner() {
            true => unit.provisioner.iter().any(|(key, claim)| key.kind == Kind::Namespace && is_placed(&claim.owner)),
            false => unit.members.contains_key(&member.name),
        });
        count.count().try_into().unwrap_or(u32::MAX)
    }

    /// Whether the member is reached, has its membership, and is watched. What is placed on it is not looked at.
    pub(super) fn check(&self, it: &mut Assessment, member: &Member) -> bool {
        let name = &member.name;
        let mut problems: Vec<_> =
            self.findings.problems.iter().filter(|it| it.cluster.as_ref() == Some(name)).cloned().collect();
        problems.extend(self.reports.of(name).renewal_failure.clone().map(|problem| problem.on(name)));
        let reported = match self.cluster_report(name, self.plan.version) {
            ClusterReport::Reported(sync_report) => {
                problems.extend(sync_report.watch_errors.iter().map(|problem| problem.clone().on(name)));
                true
            }
            ClusterReport::Unserved(problem) => {
                problems.push(problem);
                false
            }
            ClusterReport::Behind | ClusterReport::Connecting => {
                it.unreported = true;
                false
            }
        };
        if !reported {
            it.add_silence();
        }
        let membership = self.reports.of(name).cluster_info().and_then(|seen| seen.membership.as_ref());
        let is_member = membership.is_some_and(|membership| {
            membership.cluster == *name && membership.index.is_some() && membership.index == member.index
        });
        let ready = reported && is_member && problems.is_empty();
        problems.into_iter().for_each(|problem| it.report(problem));
        ready
    }
}
