//! What a dry run found.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Name, Reason};
use chandler_core::{
    object::{Owner, Problem},
    reconcile::Deletion,
};
use serde::Serialize;

use super::{change::Change, order::ArrivalOrder};
use crate::text::Colour;

#[derive(Default)]
pub struct Outcome {
    pub changes: Vec<Change>,
    /// What counts against the deletion budget.
    pub deletions: BTreeSet<Deletion>,
    pub errors: BTreeSet<String>,
    pub warnings: BTreeSet<String>,
    pub rollouts: Vec<ArrivalOrder>,
    pub leaving: Vec<RemovedClusters>,
    /// The errors and warnings about the files' own objects.
    of_files: BTreeSet<String>,
    /// The errors about a whole cluster, each with that cluster.
    of_clusters: BTreeMap<String, Name>,
}

/// The clusters that a Platform's file has listed, and drops.
#[derive(Serialize)]
pub struct RemovedClusters {
    pub platform: Name,
    pub clusters: Vec<Name>,
}

impl RemovedClusters {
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
        self.rollouts.extend(other.rollouts);
        self.of_files.extend(other.of_files);
        self.of_clusters.extend(other.of_clusters);
    }

    /// Whether something that it has found may have nothing to do with the files, which hold the `given` owners.
    pub fn concerns_others(&self, given: &BTreeSet<Owner>) -> bool {
        self.changes.iter().any(|change| !change.is_of_files)
            || self.errors.iter().chain(&self.warnings).any(|text| !self.of_files.contains(text))
            || self.rollouts.iter().any(|order| !given.contains(&order.object))
    }

    /// Leaves out what is so `anyway`, without the files, unless it is about their own objects or their clusters.
    pub fn leave_out(&mut self, anyway: &Self, given: &BTreeSet<Owner>, is_concerned: impl Fn(&Name) -> bool) {
        let changes: BTreeSet<_> = anyway.changes.iter().collect();
        self.changes.retain(|change| change.is_of_files || !changes.contains(change));
        let counts =
            |text: &String| self.of_files.contains(text) || self.of_clusters.get(text).is_some_and(&is_concerned);
        self.errors.retain(|text| counts(text) || !anyway.errors.contains(text));
        self.warnings.retain(|text| counts(text) || !anyway.warnings.contains(text));
        self.rollouts.retain(|order| given.contains(&order.object) || !anyway.rollouts.contains(order));
        self.deletions.retain(|deletion| !anyway.deletions.contains(deletion));
    }

    /// Reports that not all is known of a cluster.
    pub fn report_cluster(&mut self, cluster: &Name, problem: &Problem) {
        let text = format!("{cluster}: {}", problem.message);
        self.of_clusters.insert(text.clone(), cluster.clone());
        self.report(problem, text, false);
    }

    /// A problem is an error if the files could not take effect as they are.
    pub fn report(&mut self, problem: &Problem, text: String, is_of_files: bool) {
        use Reason::*;
        self.of_files.extend(is_of_files.then(|| text.clone()));
        match problem.reason {
            Progressing | Unhealthy | DependencyNotReady | HandingOver | RollingOut => false,
            Suspended
            | HandoverHeld
            | NoClustersMatch
            | PatchUnmatched
            | WorkloadMissing
            | StageEmpty
            | NoEffect
            | ValueShared
            | CertificateExpiring
            | KindMissing
            | ExternalSecretsMissing
            | NamespaceMissing
            | NamespaceTerminating => self.warnings.insert(text),
            _ => self.errors.insert(text),
        };
    }
}
