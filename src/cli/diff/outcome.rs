//! What a rehearsal found.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{change::Change, order::ArrivalOrder};
use crate::{
    api::{Name, Reason},
    cli::output::Colour,
    object::Problem,
    reconcile::Deletion,
};

#[derive(Default)]
pub struct Outcome {
    pub changes: Vec<Change>,
    /// What counts against the deletion budget.
    pub deletions: BTreeSet<Deletion>,
    pub errors: BTreeSet<String>,
    pub warnings: BTreeSet<String>,
    pub rollouts: Vec<ArrivalOrder>,
    pub leaving: Vec<Departure>,
}

/// The clusters that a Platform lists, and its file does not.
#[derive(Serialize)]
pub struct Departure {
    pub platform: Name,
    pub clusters: Vec<Name>,
}

impl Departure {
    pub fn text(&self) -> String {
        let loss = format!("{} would leave Platform/{}, and lose all access.", self.clusters.join(", "), self.platform);
        format!(
            "{}\nIf the file is only behind, copy the entries from `kubectl get platform {} -o yaml`.\n",
            Colour::Red.paint(loss),
            self.platform
        )
    }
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
