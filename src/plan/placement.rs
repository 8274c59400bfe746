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
    let named = placement.cluster_names.iter().flatten().map(|given| Name::from(given.to_ascii_lowercase()));
    placed.extend(named.filter(|name| fleet.members.contains_key(name)));
    (placed, unknown_names(placement, "spec", fleet))
}

/// `field` is where the placement is.
pub fn unknown_names(placement: &Placement, field: &str, fleet: &Fleet) -> Vec<Problem> {
    let is_unknown = |given: &&Name| {
        let name = given.to_ascii_lowercase();
        name != PROVISIONER && !fleet.members.contains_key(name.as_str())
    };
    let problem = |given| {
        let cause = format!("{given} is not a cluster of Platform {}", fleet.name);
        Problem::new(
            Reason::UnknownCluster,
            format!("{field}.clusterNames: {cause}: correct the name, or add the cluster"),
        )
    };
    placement.cluster_names.iter().flatten().filter(is_unknown).take(MAX_PROBLEMS).map(problem).collect()
}

/// An unknown name may be a misspelling of any cluster that is not placed, so nothing is pruned on those.
pub fn maybe_meant(placed: &BTreeSet<Name>, unknown: &[Problem], fleet: &Fleet) -> BTreeSet<Name> {
    fleet.members.keys().filter(|name| !unknown.is_empty() && !placed.contains(*name)).cloned().collect()
}
