//! What the rotations of an owner's secrets add to its status.

use std::collections::BTreeSet;

use chandler_api::{MAX_LISTED_ROTATIONS, Name, Reason, RotationStatus};

use crate::{
    ledger::rollout::RolloutSummary,
    object::{Key, Problem},
};

#[derive(Debug, Default)]
pub struct RotationFindings {
    /// Each keeps the owner from being ready.
    pub problems: Vec<Problem>,
    /// The clusters that lack a source's value.
    pub behind: BTreeSet<Name>,
    /// The clusters on which a value has failed.
    pub failed: BTreeSet<Name>,
    pub is_undone: bool,
    /// For those who may not read the ConfigMaps of rotations.
    pub statuses: Vec<RotationStatus>,
}

impl RotationFindings {
    pub fn add(&mut self, copy: &Key, summary: &RolloutSummary) {
        // An undo that names no version is the mistake of whoever asked for it, and not the owner's.
        for problem in summary.problems.iter().filter(|it| it.own_field().is_none()) {
            let mut told = Self::about(copy, problem.reason, &problem.message);
            told.cluster.clone_from(&problem.cluster);
            self.problems.push(told);
        }
        if self.statuses.len() < MAX_LISTED_ROTATIONS {
            let (namespace, name) = (copy.namespace.clone(), copy.name.clone());
            self.statuses.push(RotationStatus { namespace, name, rollout: summary.status.clone() });
        }
        self.behind.extend(summary.behind.iter().cloned());
        self.failed.extend(summary.failed.iter().cloned());
        self.is_undone |= summary.status.withdrawn_revision.is_some();
    }

    /// The subject is written as `chandler rollout` takes it.
    fn about(copy: &Key, reason: Reason, message: &str) -> Problem {
        Problem::new(reason, format!("secret/{}/{}: {message}", copy.namespace, copy.name)).about(copy)
    }
}
