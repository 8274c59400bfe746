//! Which members a placement selects.

use std::collections::BTreeSet;

use super::Fleet;
use crate::{
    api::{MAX_PROBLEMS, Name, Operator, PROVISIONER, Placement, Reason},
    object::Problem,
};

/// The selected members, and a problem for each name that is no member's. `field` is where the placement is.
pub fn place(placement: &Placement, field: &str, fleet: &Fleet) -> (BTreeSet<Name>, Vec<Problem>) {
    let selected = fleet.members.values().filter(|member| match &placement.cluster_selector {
        Some(selector) => selector.matches(&member.labels),
        None => placement.cluster_names.is_none(),
    });
    let mut placed: BTreeSet<_> = selected.map(|member| member.name.clone()).collect();
    let named = placement.cluster_names.iter().flatten().map(|given| Name::from(given.to_ascii_lowercase()));
    placed.extend(named.filter(|name| fleet.members.contains_key(name)));
    (placed, unknown_names(placement, field, fleet))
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

/// Says so if the selector matches no member, and which label was probably meant.
pub fn unmatched(placement: &Placement, field: &str, fleet: &Fleet) -> Option<Problem> {
    let selector = placement.cluster_selector.as_ref()?;
    if fleet.members.values().any(|member| selector.matches(&member.labels)) {
        return None;
    }
    let listed = selector.match_expressions.iter().filter(|it| it.operator == Operator::In);
    let asked = listed.flat_map(|it| it.values.iter().map(|value| (&it.key, value))).chain(&selector.match_labels);
    let known: BTreeSet<_> = fleet.members.values().flat_map(|member| &member.labels).collect();
    let likeness = |(key, value): (&String, &String), (other_key, other_value): (&String, &String)| {
        2.0 * strsim::jaro_winkler(key, other_key) + strsim::jaro_winkler(value, other_value)
    };
    let unknown = asked.filter(|pair| !known.contains(pair)).take(MAX_PROBLEMS);
    let guesses = unknown.flat_map(|asked| known.iter().map(move |known| (likeness(asked, *known), known)));
    let remedy = match guesses.filter(|(likeness, _)| *likeness >= 2.0).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, (key, value))) => format!("did you mean {key}: {value}?"),
        None => "correct it, or label a cluster".to_owned(),
    };
    let message =
        format!("{field}.clusterSelector: no cluster of Platform {} matches {selector}: {remedy}", fleet.name);
    Some(Problem::new(Reason::NoClustersMatch, message))
}

/// An unknown name may be a misspelling of any cluster that is not placed, so nothing is pruned on those.
pub fn maybe_meant(placed: &BTreeSet<Name>, unknown: &[Problem], fleet: &Fleet) -> BTreeSet<Name> {
    fleet.members.keys().filter(|name| !unknown.is_empty() && !placed.contains(*name)).cloned().collect()
}
