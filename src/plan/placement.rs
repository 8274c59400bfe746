//! Which members a placement selects.

use std::collections::BTreeSet;

use super::Fleet;
use crate::{
    api::{MAX_PROBLEMS, Name, PROVISIONER, Placement, Reason},
    object::Problem,
};

/// The selected members, and a problem for each name that is no member's.
pub fn place(placement: &Placement, fleet: &Fleet) -> (BTreeSet<Name>, Vec<Problem>) {
    let selected = fleet.members.values().filter(|member| match &placement.cluster_selector {
        Some(selector) => selector.matches(&member.labels),
        None => placement.cluster_names.is_none(),
    });
    let mut placed: BTreeSet<_> = selected.map(|member| member.name.clone()).collect();
    let mut problems = Vec::new();
    for given in placement.cluster_names.iter().flatten() {
        let name = Name::from(given.to_ascii_lowercase());
        if fleet.members.contains_key(&name) {
            placed.insert(name);
        } else if name != PROVISIONER && problems.len() < MAX_PROBLEMS {
            let message = format!(
                "spec.clusterNames: {given} is not a cluster of Platform {}: correct the name, or add the cluster",
                fleet.name
            );
            problems.push(Problem::new(Reason::UnknownCluster, message));
        }
    }
    (placed, problems)
}

/// An unknown name may be a misspelling of any cluster that is not placed, so nothing is pruned on those.
pub fn maybe_meant(placed: &BTreeSet<Name>, unknown: &[Problem], fleet: &Fleet) -> BTreeSet<Name> {
    fleet.members.keys().filter(|name| !unknown.is_empty() && !placed.contains(*name)).cloned().collect()
}
