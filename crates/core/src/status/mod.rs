//! Turns the plan and the workers' reports into statuses. Pure.

mod assessment;
mod classes;
mod clusters;
mod denied_secrets;
mod owners;
mod pacer;
mod platform;
mod requests;
mod rollouts;
mod versions;

use chandler_api::{
    ClassStatus, ClusterStatus, Name, NamespaceStatus, PlatformStatus, Reason, RefreshStatus, RolloutStatus,
    ServiceStatus, Summary,
};
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    ledger::{ConnectionState, Findings, Ledger, Reports},
    object::Problem,
    plan::Plan,
    reconcile::{PATIENCE, SyncReport},
};

pub use assessment::{Assessment, Pace};
pub use pacer::{Pacer, StatusChange};
pub use requests::RequestView;
pub use versions::RunningVersions;

/// The status of an object of any kind.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Status {
    Platform(PlatformStatus),
    Cluster(ClusterStatus),
    Namespace(NamespaceStatus),
    Service(ServiceStatus),
    Refresh(RefreshStatus),
    Class(ClassStatus),
}

impl Status {
    pub fn rollout(&self) -> Option<&RolloutStatus> {
        match self {
            Self::Service(ServiceStatus { rollout, .. }) | Self::Class(ClassStatus { rollout, .. }) => rollout.as_ref(),
            _ => None,
        }
    }

    pub fn summary(&self) -> &Summary {
        match self {
            Self::Platform(PlatformStatus { summary, .. })
            | Self::Cluster(ClusterStatus { summary, .. })
            | Self::Class(ClassStatus { summary, .. })
            | Self::Namespace(NamespaceStatus { summary, .. })
            | Self::Service(ServiceStatus { summary, .. })
            | Self::Refresh(RefreshStatus { summary, .. }) => summary,
        }
    }
}

/// The object that a status is for, as it is stored.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    pub generation: i64,
    pub status: Option<&'a Status>,
    pub now: Timestamp,
}

/// All that is known of one Platform at one moment.
pub struct View<'a> {
    pub plan: &'a Plan,
    pub reports: &'a Reports,
    pub ledger: &'a Ledger,
    pub findings: &'a Findings,
    pub versions: &'a RunningVersions,
}

/// What can be said of one cluster.
enum ClusterReport<'a> {
    Reported(&'a SyncReport),
    /// It is served, but has not reported on this revision.
    Behind,
    Connecting,
    Unserved(Problem),
}

impl View<'_> {
    fn cluster_report(&self, cluster: &Name, plan_version: u64) -> ClusterReport<'_> {
        let report = self.reports.of(cluster);
        match (&report.connection, self.findings.refused.get(cluster)) {
            (_, Some(problem)) => ClusterReport::Unserved(problem.clone()),
            (ConnectionState::Down { problem, .. }, _) => ClusterReport::Unserved(problem.clone().on(cluster)),
            _ if report.is_down() && report.sync_report_at(1).is_none() => {
                let cause = format!("it answers, but has not finished connecting in {} s", PATIENCE.as_secs());
                ClusterReport::Unserved(
                    Problem::new(Reason::NotResponding, format!("{cause}: check the API server and any proxy"))
                        .on(cluster),
                )
            }
            (ConnectionState::Connecting, _) => ClusterReport::Connecting,
            (ConnectionState::Up(_), _) => {
                report.sync_report_at(plan_version).map_or(ClusterReport::Behind, ClusterReport::Reported)
            }
        }
    }
}
