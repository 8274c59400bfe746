//! Which members a placement selects, and where an owner is placed. Nothing else decides that.

use std::{collections::BTreeSet, sync::Arc};

use chandler_api::{MAX_PROBLEMS, Name, Operator, PROVISIONER, Placement, Reason, Selector};

use crate::{
    object::{Field, Owner, Problem},
    plan::{
        ClassPlacement, Fleet,
        compile::{class, compiled_spec::CompiledSpec},
    },
};

/// Where one ManagedNamespace or OptionalService goes.
#[derive(Default)]
pub struct Placed {
    pub clusters: BTreeSet<Name>,
    /// The clusters that a misspelt name may stand for.
    pub unknown_on: BTreeSet<Name>,
    pub problems: Vec<Problem>,
    /// It is not what the specs come to, since that would be wider by a slip.
    pub is_held: bool,
    pub by: Option<Arc<ClassPlacement>>,
}

/// `former` is the class that placed it before. Dropping that class, or putting another in its place, widens nothing.
pub fn of_owner(compiled_spec: &CompiledSpec, former: Option<&Arc<ClassPlacement>>, fleet: &Fleet) -> Placed {
    let CompiledSpec { placement, placed_by, lacks_class, .. } = compiled_spec;
    let is_own = placed_by.is_none() && *placement != Placement::default();
    let is_same_class = former.is_some_and(|former| Some(&former.class) == placed_by.as_ref());
    let select = |placement: &Placement| place(placement, "", fleet).0;
    if *lacks_class && !is_same_class {
        // It is in doubt, so this gives no cluster anything new, and none counts as withdrawn.
        let clusters = select(former.map_or(&Placement::default(), |former| &former.placement));
        return Placed { clusters, by: former.cloned(), ..Placed::default() };
    }
    let field = placed_by.as_ref().map_or_else(|| Field::from("spec"), class::field_of);
    let (clusters, mut problems) = place(placement, &field, fleet);
    let unknown_on = maybe_meant(&clusters, &problems, fleet);
    problems.extend(unmatched(placement, &field, fleet));
    let by = placed_by.clone().map(|class| ClassPlacement { class, placement: placement.clone() });
    let by = by.map(|by| former.filter(|former| ***former == by).cloned().unwrap_or_else(|| by.into()));
    let mut placed = Placed { clusters, unknown_on, problems, is_held: false, by };
    let is_everywhere = |it: &Placement| it.cluster_selector.as_ref().is_some_and(Selector::is_empty);
    let Some(former) = former.filter(|it| !is_own && !is_same_class && !is_everywhere(&it.placement)) else {
        return placed;
    };
    let before = select(&former.placement);
    let reach = match placed.clusters.difference(&before).next() {
        _ if placed_by.is_none() => "every cluster".to_owned(),
        Some(cluster) => format!("{cluster} too"),
        None => return placed,
    };
    let message = format!(
        "{} decided its clusters, and without that it would go to {reach}, so it is held: \
         put that back, or state spec.clusterNames, or `clusterSelector: {{}}` for every cluster",
        Owner::Class(former.class.clone())
    );
    placed.problems.push(Problem::at(Reason::InvalidSpec, "spec.classes", message));
    Placed { clusters: &placed.clusters & &before, is_held: true, by: Some(former.clone()), ..placed }
}

/// The selected members, and a problem for each name that is no member's. `field` is where the placement is.
pub fn place(placement: &Placement, field: impl Into<Field>, fleet: &Fleet) -> (BTreeSet<Name>, Vec<Problem>) {
    let selected = fleet.members.values().filter(|member| match &placement.cluster_selector {
        Some(selector) => selector.matches(&member.labels),
        None => placement.cluster_names.is_none(),
    });
    let mut placed: BTreeSet<_> = selected.map(|member| member.name.clone()).collect();
    let named = placement.cluster_names.iter().flatten().map(|given| Name::from(given.to_ascii_lowercase()));
    placed.extend(named.filter(|name| fleet.members.contains_key(name)));
    placed.retain(|name| !fleet.members[name].purged);
    (placed, unknown_names(placement, field, fleet))
}

/// `field` is where the placement is.
pub fn unknown_names(placement: &Placement, field: impl Into<Field>, fleet: &Fleet) -> Vec<Problem> {
    let field = field.into();
    let is_unknown = |given: &&Name| {
        let name = given.to_ascii_lowercase();
        name != PROVISIONER && !fleet.members.contains_key(name.as_str())
    };
    let problem = |given| {
        let cause = format!("{given} is not a cluster of Platform {}", fleet.name);
        Problem::at(
            Reason::UnknownCluster,
            field.join(".clusterNames"),
            format!("{cause}: correct the name, or add the cluster"),
        )
    };
    // One more than a status holds, so that it says that its list is cut.
    placement.cluster_names.iter().flatten().filter(is_unknown).take(MAX_PROBLEMS + 1).map(problem).collect()
}

/// Says so if the selector matches no member, and which label was probably meant.
pub fn unmatched(placement: &Placement, field: impl Into<Field>, fleet: &Fleet) -> Option<Problem> {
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
    let message = format!("no cluster of Platform {} matches {selector}: {remedy}", fleet.name);
    Some(Problem::at(Reason::NoClustersMatch, field.into().join(".clusterSelector"), message))
}

/// An unknown name may be a misspelling of any cluster that is not placed, so nothing is pruned on those.
pub fn maybe_meant(placed: &BTreeSet<Name>, unknown: &[Problem], fleet: &Fleet) -> BTreeSet<Name> {
    let others = fleet.members.values().filter(|it| !unknown.is_empty() && !placed.contains(&it.name) && !it.purged);
    others.map(|member| member.name.clone()).collect()
}
