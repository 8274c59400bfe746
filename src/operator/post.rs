//! A worker's place: where its orders come from, and where its reports go.

use std::sync::Arc;

use tokio::sync::{Notify, Semaphore, watch};

use super::{metrics::ClusterMetrics, shared::Shared};
use crate::{
    api::Name,
    apply::{Finished, Orders},
    ledger::Report,
    plan::Target,
};

#[derive(Clone)]
pub struct Post {
    pub shared: Arc<Shared>,
    pub platform: Name,
    pub target: Target,
    pub orders: watch::Receiver<Arc<Orders>>,
    pub metrics: Arc<ClusterMetrics>,
    pub spare_turns: Arc<Semaphore>,
    pub report: watch::Sender<Arc<Report>>,
    pub reported: Arc<Notify>,
    pub finished: Finished,
}

impl Post {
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
