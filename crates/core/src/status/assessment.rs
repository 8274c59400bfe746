//! From what is wrong to conditions. Every kind's conditions are made here, by the same rules.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{ClusterStates, MAX_PROBLEMS, Name, ProblemEntry, Reason, Summary};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use super::Stored;
use crate::{object::Problem, reconcile::OwnerProgress};

#[derive(Default)]
pub struct Assessment {
    pub(super) ready: u32,
    pub(super) total: u32,
    pub(super) is_ready: bool,
    /// The placed clusters on which not all is well, with their indexes.
    pub(super) lacking: BTreeMap<Name, (Lack, Option<u32>)>,
    /// How many faults, and how many failures to sync, have been added. Only the first are kept.
    pub(super) faults: usize,
    pub(super) sync_failures: usize,
    /// Why it is ready, where that is not simply `Reconciled`.
    pub(super) remark: Option<Problem>,
    pub(super) problems: BTreeSet<Problem>,
    pub(super) has_more_problems: bool,
    /// No cluster has all of the spec, and none is on its way there.
    pub(super) is_blocked: bool,
    /// A worker has not reported on the current plan, so this may be about to change.
    pub(super) unreported: bool,
    /// `None` for a kind without the condition `SecretsSynced`.
    pub(super) sync: Option<Sync>,
}

/// The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lack {
    Failing,
    Pending,
    Undone,
    Unsynced,
}

#[derive(Default)]
pub(super) struct Sync {
    pub some: bool,
    pub silent: bool,
    pub failure: Option<Problem>,
}

/// How soon a changed status is worth a write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Now,
    /// It will probably be overtaken in a moment.
    Soon,
    /// It only says that a worker has not reported yet, as after a restart.
    Eventually,
}

impl Assessment {
    /// For an object that nothing can be done for.
    pub fn stalled(problem: Problem) -> Self {
        Self { problems: [problem].into(), ..Self::default() }
    }

    pub(super) fn syncing() -> Self {
        Self { sync: Some(Sync::default()), ..Self::default() }
    }

    pub(super) fn report(&mut self, problem: Problem) {
        self.faults += usize::from(problem.reason.is_fault());
        self.problems.insert(problem);
        if self.problems.len() > MAX_PROBLEMS {
            self.problems.pop_last();
            self.has_more_problems = true;
        }
    }

    /// Adds the problems of one owner on one cluster, and returns whether it is ready.
    pub(super) fn add(&mut self, progress: &OwnerProgress, cluster: &Name) -> bool {
        for problem in &progress.problems {
            self.report(problem.clone().on(cluster));
        }
        self.has_more_problems |= progress.has_more_problems;
        self.add_sync(progress, cluster);
        !progress.unready
    }

    pub(super) fn add_sync(&mut self, progress: &OwnerProgress, cluster: &Name) {
        if let Some(sync) = &mut self.sync {
            sync.some |= progress.synced;
            sync.silent |= progress.silent;
            self.sync_failures += usize::from(progress.unsynced.is_some());
            let comes_first = |new: &&Problem| sync.failure.as_ref().is_none_or(|kept| new.reason < kept.reason);
            if let Some(problem) = progress.unsynced.as_deref().filter(comes_first) {
                sync.failure = Some(problem.clone().on(cluster));
            }
        }
    }

    /// What a cluster that cannot be asked has to sync is not known.
    pub(super) fn add_silence(&mut self) {
        self.sync.iter_mut().for_each(|sync| sync.silent = true);
    }

    /// The reason and message of `Ready`. A remark is never why something is not ready.
    pub(super) fn headline(&self) -> (Reason, String) {
        let is_remark = |problem: &&Problem| problem.reason.is_remark();
        let (problem, otherwise) = if self.is_ready {
            (self.remark.as_ref().or(self.problems.iter().find(is_remark)), Reason::Reconciled)
        } else {
            (self.problems.iter().find(|problem| !is_remark(problem)), Reason::Progressing)
        };
        match problem {
            Some(problem) => (problem.reason, problem.to_string()),
            None => (otherwise, format!("{} of {} clusters are ready", self.ready, self.total)),
        }
    }

    pub fn finish(self, stored: Stored) -> (Summary, Pace) {
        let before = stored.status.map(super::Status::summary);
        let (reason, message) = self.headline();
        let stalled = !self.is_ready && reason.stalls();
        let reconciling = !self.is_ready && !stalled && reason != Reason::Suspended;
        let condition = |type_: &str, status: Option<bool>, reason: Reason, message: &str| {
            let status = status.map_or("Unknown", |status| if status { "True" } else { "False" });
            let unchanged = before.and_then(|before| before.condition(type_)).filter(|before| before.status == status);
            let now = || Time(jiff::Timestamp::from_second(stored.now.as_second()).unwrap_or(stored.now));
            Condition {
                type_: type_.to_owned(),
                status: status.to_owned(),
                reason: reason.to_string(),
                message: message.to_owned(),
                observed_generation: Some(stored.generation),
                last_transition_time: unchanged.map_or_else(now, |before| before.last_transition_time.clone()),
            }
        };
        let mut conditions = vec![
            condition("Ready", Some(self.is_ready), reason, &message),
            condition("Reconciling", Some(reconciling), reason, if reconciling { &message } else { "" }),
            condition("Stalled", Some(stalled), reason, if stalled { &message } else { "" }),
        ];
        // Most rotations are over in milliseconds, and are worth no write.
        let is_rotating =
            self.sync.as_ref().and_then(|sync| sync.failure.as_ref()).is_some_and(|it| it.reason == Reason::CopyStale);
        let sync_problem = self.sync.as_ref().and_then(|sync| sync.failure.clone()).map(ProblemEntry::from);
        conditions.extend(self.sync.map(|sync| {
            let (status, reason, message) = sync.verdict();
            condition("SecretsSynced", status, reason, &message)
        }));
        let is_new = before.is_none_or(|before| before.observed_generation != stored.generation);
        let pace = match (
            self.unreported && !is_new,
            (self.is_ready && (is_new || !is_rotating)) || (stalled && !self.unreported),
        ) {
            (true, _) => Pace::Eventually,
            (false, true) => Pace::Now,
            (false, false) => Pace::Soon,
        };
        let with = |lack| self.lacking.values().filter(|it| it.0 == lack).filter_map(|it| it.1).collect();
        let cluster_states = (!self.lacking.is_empty()).then(|| ClusterStates {
            failing: with(Lack::Failing),
            pending: with(Lack::Pending),
            undone: with(Lack::Undone),
            unsynced: with(Lack::Unsynced),
        });
        let summary = Summary {
            cluster_states,
            observed_generation: stored.generation,
            conditions,
            ready_clusters: self.ready,
            total_clusters: self.total,
            clusters: format!("{}/{}", self.ready, self.total),
            problems: self.problems.into_iter().map(ProblemEntry::from).collect(),
            more_problems: self.has_more_problems,
            sync_problem,
        };
        (summary, pace)
    }
}

impl Sync {
    fn verdict(self) -> (Option<bool>, Reason, String) {
        match self {
            Self { failure: Some(problem), .. } => (Some(false), problem.reason, problem.to_string()),
            Self { silent: true, .. } => {
                (None, Reason::AwaitingSync, "a store, ExternalSecret or Certificate has no status yet".to_owned())
            }
            Self { some: true, .. } => (
                Some(true),
                Reason::Synced,
                "every copy is current, and every store and Certificate is reported to work".to_owned(),
            ),
            Self { .. } => (Some(true), Reason::NothingToSync, "there is no store, copy or Certificate".to_owned()),
        }
    }
}
