//! What the workers say.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use chandler_api::Name;
use internment::ArcIntern;
use jiff::Timestamp;

use super::Membership;
use crate::{
    object::Problem,
    plan::{Capabilities, Endpoint},
    reconcile::{PATIENCE, SyncReport},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub connection: ConnectionState,
    pub address: Option<Address>,
    pub credential_expiry: Option<Timestamp>,
    pub renewal_failure: Option<Problem>,
    /// The last report of the reconciler, which is kept while the cluster is down.
    pub sync_report: Option<Arc<SyncReport>>,
    /// The revision of the plan that `sync_report` describes; 0 while the cluster is not being served.
    pub plan_version: u64,
    /// When the credential should have been replaced.
    pub renewal_due: Option<Timestamp>,
    /// Since when it has not been served, but for spells too short to count.
    pub unserved_since: Option<Timestamp>,
    pub served_since: Option<Timestamp>,
    /// Since when it has counted as down although it may answer.
    pub overdue_since: Option<Timestamp>,
    /// Asked for only where a chart is placed, and kept while the cluster is down.
    pub capabilities: Option<ArcIntern<Capabilities>>,
    /// How many objects its worker has created or adopted, tokens and repairs aside.
    pub additions: u64,
    /// Followed only where some access is `Declared` without being stated.
    pub readers: Arc<StoreReaders>,
}

/// For the namespace and name of each ExternalSecret that is no copy's, the Secrets that it reads through Chandler's
/// store. `None` stands for a search.
pub type StoreReaders = BTreeMap<(Name, Name), Vec<Option<Name>>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ConnectionState {
    /// The first attempt is under way.
    #[default]
    Connecting,
    Down {
        problem: Problem,
        since: Timestamp,
    },
    Up(ClusterInfo),
}

/// Where a member's kubeconfig points.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub endpoint: Endpoint,
    pub ca: Option<u64>,
}

/// What a connection really reaches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterInfo {
    pub identity: Name,
    pub version: Name,
    pub membership: Option<Membership>,
}

impl Report {
    pub fn cluster_info(&self) -> Option<&ClusterInfo> {
        match &self.connection {
            ConnectionState::Up(cluster_info) => Some(cluster_info),
            ConnectionState::Connecting | ConnectionState::Down { .. } => None,
        }
    }

    /// Whether decisions are taken without it.
    pub fn is_down(&self) -> bool {
        self.down_since().is_some()
    }

    pub(crate) fn down_since(&self) -> Option<Timestamp> {
        let unreachable = if let ConnectionState::Down { since, .. } = self.connection { Some(since) } else { None };
        unreachable.into_iter().chain(self.overdue_since).min()
    }

    /// Whether its first answer is still worth waiting for.
    pub(crate) fn is_connecting(&self) -> bool {
        self.connection == ConnectionState::Connecting && !self.is_down()
    }

    fn is_unfinished(&self) -> bool {
        self.sync_report_at(1)
            .is_some_and(|sync_report| sync_report.watch_errors.iter().any(|problem| problem.reason.is_unfinished()))
    }

    /// Call it after each change. A member cannot win more time by being served for a moment now and then.
    pub fn keep_time(&mut self, now: Timestamp) {
        if self.sync_report_at(1).is_some() && !self.is_unfinished() {
            self.served_since.get_or_insert(now);
            return;
        }
        let has_lasted = self.served_since.take().is_some_and(|since| now.duration_since(since) >= PATIENCE);
        self.unserved_since = self.unserved_since.filter(|_| !has_lasted).or(Some(now));
    }

    /// Takes a wait that was the operator's own off the time for which it has not been served.
    pub fn excuse(&mut self, wait: std::time::Duration) {
        self.unserved_since = self.unserved_since.map(|since| since.checked_add(wait).unwrap_or(since));
    }

    /// When it counts as down, unless it is served by then.
    fn deadline(&self) -> Option<Timestamp> {
        let since = self.unserved_since.filter(|_| self.served_since.is_none())?;
        if self.is_unfinished() { Some(since) } else { since.checked_add(PATIENCE).ok() }
    }

    /// As [`Self::sync_report_at`], if it also shows every object.
    pub fn complete_sync_report_at(&self, plan_version: u64) -> Option<&SyncReport> {
        self.sync_report_at(plan_version).filter(|sync_report| sync_report.watch_errors.is_empty())
    }

    /// The reconciler's report, if it is of this revision or a later one.
    pub fn sync_report_at(&self, plan_version: u64) -> Option<&SyncReport> {
        self.sync_report.as_deref().filter(|_| self.plan_version >= plan_version.max(1))
    }
}

#[derive(Debug, Default)]
pub struct Reports {
    pub provisioner: Arc<Report>,
    pub members: BTreeMap<Name, Arc<Report>>,
}

impl Reports {
    pub fn of(&self, member: &str) -> &Report {
        static SILENT: LazyLock<Report> = LazyLock::new(Report::default);
        self.members.get(member).map_or(&SILENT, |report| report)
    }

    /// Has the members that answer but do not finish count as down. Returns when the next one would.
    pub fn give_up_on_the_slow(&mut self, now: Timestamp) -> Option<Timestamp> {
        for report in self.members.values_mut() {
            if let Some(deadline) = report.deadline().filter(|deadline| *deadline <= now) {
                Arc::make_mut(report).overdue_since = Some(deadline);
            }
        }
        self.members.values().filter_map(|report| report.deadline()).filter(|deadline| now < *deadline).min()
    }

    /// Whether every worker that can has reported on this revision.
    pub fn are_settled<T>(&self, plan_version: u64, refused: &BTreeMap<Name, T>) -> bool {
        let is_settled = |(name, report): (&Name, &Arc<Report>)| {
            report.is_down() || refused.contains_key(name) || report.sync_report_at(plan_version).is_some()
        };
        self.provisioner.sync_report_at(plan_version).is_some() && self.members.iter().all(is_settled)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_wait_for_its_turn_does_not_make_a_member_count_as_down() {
        let (start, wait) = (Timestamp::UNIX_EPOCH, Duration::from_secs(15));
        let mut report = Report::default();
        report.keep_time(start);
        report.excuse(wait);
        let mut reports = Reports { members: [("core1".into(), report.into())].into(), ..Reports::default() };
        let mut is_down_at = |now| {
            reports.give_up_on_the_slow(now);
            reports.of("core1").is_down()
        };
        assert!(!is_down_at(start + PATIENCE) && is_down_at(start + PATIENCE + wait));
    }
}
