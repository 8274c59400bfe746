//! Hands a Platform's statuses to the publisher.

use std::time::Instant;

use chandler_api::{Name, keys, workload_cluster_name};
use chandler_core::{
    inputs::{OwnKind, Snapshot},
    ledger::{Findings, Reports},
    object::{Owner, Problem},
    plan::Plan,
    reconcile::SyncReport,
    status::{Assessment, Status, View},
};
use jiff::Timestamp;

use super::{Coordinator, Next, RETRY, events::Notice, pass_interval, publisher::StatusUpdate};

impl Coordinator {
    pub(super) fn give_up(&mut self, snapshot: &Snapshot, problem: Option<Problem>) -> Next {
        let update = snapshot.platform.as_ref().zip(problem).and_then(|(resource, problem)| {
            let (summary, pace) = Assessment::stalled(problem).finish(resource.stored(Timestamp::now()));
            let status = Status::bare(&Owner::Platform(self.name.clone()), summary);
            StatusUpdate::new(&(OwnKind::Platforms, self.name.clone()), resource, status, pace)
        });
        self.publisher.offer(update.into_iter().collect(), false);
        Next::Wait(Some(Timestamp::now() + RETRY))
    }

    /// A deleted Platform has no status in which to list its orphans, so an Event does.
    pub(super) async fn announce_deletion(&self, left: &SyncReport) {
        let mut note = "the Platform is deleted, and its access revoked".to_owned();
        if left.orphan_count > 0 {
            let (count, label) = (left.orphan_count, format!("{}={}", keys::PLATFORM, self.name));
            let some = left.orphans.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            note += &format!("; its orphans on the provisioner ({count}) have the label {label}, and include {some}");
        }
        let notice = Notice { is_warning: false, reason: "Deleted".to_owned(), note };
        let id = (OwnKind::Platforms, self.name.clone());
        notice.publish(&self.shared.provisioner.client, &id, &self.ledger.platform_uid).await;
    }

    /// Says whose access the first plan of this process narrows with no edit, as that of a new release may.
    pub(super) fn announce_narrowed(&self, narrowed: Vec<(Owner, String)>, snapshot: &Snapshot) {
        let notice = |(owner, note): (Owner, String)| {
            let (id, resource) =
                snapshot.objects.iter().find(|((kind, name), _)| kind.owner(name).as_ref() == Some(&owner))?;
            Some((
                Notice { is_warning: true, reason: "AccessNarrowed".to_owned(), note },
                id.clone(),
                resource.uid.clone(),
            ))
        };
        let (notices, client): (Vec<_>, _) =
            (narrowed.into_iter().filter_map(notice).collect(), self.shared.provisioner.client.clone());
        tokio::spawn(async move {
            for (notice, id, uid) in notices {
                notice.publish(&client, &id, &uid).await;
            }
        });
    }

    /// Returns when statuses are to be looked at again.
    pub(super) fn publish(
        &mut self,
        snapshot: &Snapshot,
        plan: &Plan,
        reports: &Reports,
        findings: &Findings,
    ) -> Option<Timestamp> {
        let (started, now) = (Instant::now(), Timestamp::now());
        if now < self.statuses_at {
            return Some(self.statuses_at);
        }
        let view = View { plan, reports, ledger: &self.ledger, findings, versions: &self.versions };
        let workload_cluster = |cluster: &Name| {
            snapshot.objects.get_key_value(&(OwnKind::Clusters, workload_cluster_name(&self.name, cluster)))
        };
        let clusters = view.clusters(|cluster| Some(workload_cluster(cluster)?.1.stored(now)));
        self.workers.gauge(&clusters, reports, findings);
        let (mut updates, mut phases) = (Vec::new(), Vec::new());
        for (cluster, status, pace) in clusters {
            updates.extend(
                workload_cluster(&cluster).and_then(|(id, resource)| StatusUpdate::new(id, resource, status, pace)),
            );
        }
        for (id @ (own, name), resource) in &snapshot.objects {
            let is_certain = |owner: &Owner| match owner {
                Owner::Service(_) | Owner::Class(_) => {
                    findings.rollouts.get(owner).is_some_and(|it| !it.is_provisional)
                }
                _ => true,
            };
            let status = own.owner(name).filter(is_certain).and_then(|owner| view.owner(&owner, resource.stored(now)));
            let newest = status.as_ref().map(|(status, _)| status).or(resource.status.as_deref());
            phases.extend(newest.and_then(Status::rollout).map(|rollout| rollout.phase));
            updates.extend(status.and_then(|(status, pace)| StatusUpdate::new(id, resource, status, pace)));
        }
        self.workers.gauge_rollouts(&phases);
        let shows_index = |cluster| {
            let status = workload_cluster(cluster).and_then(|(_, resource)| resource.status.as_deref());
            matches!(status, Some(Status::Cluster(status)) if status.index.is_some())
        };
        if let Some(resource) = &snapshot.platform {
            let (mut status, pace) = view.platform(resource.stored(now), plan.fleet().members.keys().all(shows_index));
            if let Status::Platform(status) = &mut status {
                status.model_digest = self.model.digest.map(String::from);
            }
            updates.extend(StatusUpdate::new(&(OwnKind::Platforms, self.name.clone()), resource, status, pace));
        }
        let next = self.publisher.offer(updates, self.workers.are_busy());
        self.publishing = started.elapsed();
        self.statuses_at = now + pass_interval::after(self.publishing, plan.fleet().members.len());
        next
    }
}
