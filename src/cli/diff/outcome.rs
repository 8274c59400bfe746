//! What a rehearsal found.

use std::collections::BTreeSet;

use super::{change::Change, order::ArrivalOrder};
use crate::{api::Reason, object::Problem, reconcile::Deletion};

#[derive(Default)]
pub struct Outcome {
    pub changes: Vec<Change>,
    /// What counts against the deletion budget.
    pub deletions: BTreeSet<Deletion>,
    pub errors: BTreeSet<String>,
    pub warnings: BTreeSet<String>,
    pub rollouts: Vec<ArrivalOrder>,
}

impl Outcome {
    pub fn add(&mut self, other: Self) {
        self.changes.extend(other.changes);
        self.deletions.extend(other.deletions);
        self.errors.extend(other.errors);
        self.warnings.extend(other.warnings);
    }

    /// A problem is an error if the files could not take effect as they are.
    pub fn report(&mut self, problem: &Problem, text: String) {
        use Reason::*;
        match problem.reason {
            Progressing | Unhealthy | DependencyNotReady | HandingOver => false,
            Suspended
            | HandoverHeld
            | NoClustersMatch
            | PatchUnmatched
            | WorkloadMissing
            | StageEmpty
            | KindMissing
            | ExternalSecretsMissing
            | NamespaceMissing
            | NamespaceTerminating => self.warnings.insert(text),
            _ => self.errors.insert(text),
        };
    }
}
