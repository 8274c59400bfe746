//! A worker's place: where its desired state come from, and where its reports go.

use std::sync::Arc;

use chandler_api::Name;
use chandler_client::Connection;
use chandler_core::{
    ledger::{RecoveryState, Report},
    plan::Target,
    reconcile::{DesiredState, FinishedDeletions},
};
use tokio::sync::{Notify, Semaphore, watch};

use crate::{process::metrics::ClusterMetrics, provisioner::Shared};

#[derive(Clone)]
pub struct WorkerContext {
    pub shared: Arc<Shared>,
    pub platform: Name,
    pub target: Target,
    pub desired_state: watch::Receiver<Arc<DesiredState>>,
    /// What the membership is to remember. There are none until the coordinator has seen what it says now.
    pub notes: watch::Sender<Option<RecoveryState>>,
    /// The client with which a member is served, and its charts read it.
    pub client: watch::Sender<Option<Connection>>,
    pub metrics: Arc<ClusterMetrics>,
    pub spare_permits: Arc<Semaphore>,
    pub bulky_permits: Arc<Semaphore>,
    pub warm_up_permits: Arc<Semaphore>,
    pub report: watch::Sender<Arc<Report>>,
    pub reported: Arc<Notify>,
    pub finished: FinishedDeletions,
}

impl WorkerContext {
    /// The report that follows each write wakes the coordinator.
    pub fn count_addition(&self) {
        self.report.send_if_modified(|report| {
            Arc::make_mut(report).additions += 1;
            false
        });
    }

    /// Changes the report, and wakes the coordinator if it really differs.
    pub fn report(&self, change: impl FnOnce(&mut Report)) {
        let differs = self.report.send_if_modified(|report| {
            let mut next = Report::clone(report);
            change(&mut next);
            next.keep_time(jiff::Timestamp::now());
            next != **report && {
                *report = Arc::new(next);
                true
            }
        });
        if differs {
            self.reported.notify_one();
        }
    }
}
