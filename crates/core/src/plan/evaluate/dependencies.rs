//! Checks between owners: `dependsOn`, hosts that two services want, and secrets that nobody gives a store.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use chandler_api::{Delivery, Name, Reason};

use super::{
    evaluated_spec::{Declaration, EvaluatedSpec},
    gateway::Listener,
};
use crate::{
    object::{Digest, Owner, Problem, host_digest},
    plan::{Fleet, Member, compile::compiled_spec::CompiledSpec, namespace::grants},
};

/// Oldest first.
type Owners<'a> = [(&'a CompiledSpec, &'a EvaluatedSpec)];

/// For a cluster and the digest of a host, the service whose Gateway has it there now.
pub type Serving<'a> = dyn Fn(&Name, Digest) -> Option<Name> + 'a;

/// The owners that cannot go ahead, and why. A problem that names a cluster holds back only that one.
pub fn stalled(owners: &Owners, fleet: &Fleet, serving: &Serving) -> BTreeMap<Owner, Vec<Problem>> {
    let services: Vec<_> = owners.iter().copied().filter(|(it, _)| matches!(it.owner, Owner::Service(_))).collect();
    let mut stalled = stalled_services(&services, serving);
    let declarations: Vec<&Declaration> =
        owners.iter().flat_map(|(_, evaluated_spec)| &evaluated_spec.declarations).map(AsRef::as_ref).collect();
    for declaration in declarations.iter().filter(|declaration| !declaration.store.enabled) {
        for problem in storeless(declaration, &declarations, fleet) {
            stalled.entry(declaration.owner.clone()).or_default().push(problem);
        }
    }
    stalled
}

/// A declaration with no store of its own may list secrets only for clusters where another gives it one.
fn storeless(declaration: &Declaration, all: &[&Declaration], fleet: &Fleet) -> Vec<Problem> {
    let Declaration { namespace, secrets, .. } = declaration;
    let needs_store = |member: &&Member| {
        let mut copies = secrets.get(&member.name).into_iter().flatten().flat_map(|secrets| secrets.values());
        let cluster = fleet.delivery_to(member);
        copies.any(|it| grants::delivery(it.delivery, !it.keys.is_empty(), cluster, false) == Delivery::ExternalSecrets)
    };
    let has_store = |cluster| {
        all.iter().any(|it| it.namespace == *namespace && it.store.enabled && it.secrets.contains_key(cluster))
    };
    let members = secrets.keys().filter_map(|cluster| fleet.members.get(cluster)).filter(needs_store);
    let problem = |member: &Member| {
        let remedy = "set secretStore.enabled to true, or deliver them Direct";
        let message = format!("namespace {namespace} has secrets but no store: {remedy}");
        Problem::new(Reason::InvalidSpec, message).on(&member.name)
    };
    members.filter(|member| !has_store(&member.name)).map(problem).collect()
}

fn stalled_services(services: &Owners, serving: &Serving) -> BTreeMap<Owner, Vec<Problem>> {
    let by_name: HashMap<_, _> = services.iter().map(|service| (service.0.owner.name(), *service)).collect();
    // A host stays with the service that has it. One that nobody has goes to the oldest.
    let wanted = services
        .iter()
        .flat_map(|(it, evaluated_spec)| evaluated_spec.listeners.iter().map(|wanted| (wanted, it.owner.name())));
    let mut listening: HashMap<_, _> =
        wanted.filter(|((cluster, host), name)| serving(cluster, host_digest(host)).as_ref() == Some(name)).collect();
    let mut stalled = BTreeMap::new();
    for (compiled_spec, evaluated_spec) in services {
        let name = compiled_spec.owner.name();
        let mut problems = Vec::from_iter(cycle(name, &by_name));
        problems.extend(
            compiled_spec.depends_on.iter().flat_map(|needed| unplaced(evaluated_spec, needed, by_name.get(needed))),
        );
        problems.extend(taken(name, evaluated_spec, &listening));
        let held: BTreeSet<_> = problems.iter().map(|problem| problem.cluster.as_ref()).collect();
        let free = evaluated_spec.listeners.iter().filter(|(on, _)| !held.contains(&None) && !held.contains(&Some(on)));
        listening.extend(free.map(|listener| (listener, name)));
        if !problems.is_empty() {
            stalled.insert(compiled_spec.owner.clone(), problems);
        }
    }
    stalled
}

/// The service's hosts that another serves on the same cluster.
fn taken(name: &Name, evaluated_spec: &EvaluatedSpec, listening: &HashMap<&(Name, Listener), &Name>) -> Vec<Problem> {
    let problem = |listener @ (cluster, (port, host)): &(Name, Listener)| {
        let other = listening.get(listener).filter(|other| **other != name)?;
        let message = format!(
            "OptionalService/{other} and OptionalService/{name} both serve {host} on port {port}: \
             remove it from one"
        );
        Some(Problem::at(Reason::Conflict, "spec.servers", message).on(cluster))
    };
    evaluated_spec.listeners.iter().filter_map(problem).collect()
}

fn unplaced(
    evaluated_spec: &EvaluatedSpec,
    needed: &Name,
    found: Option<&(&CompiledSpec, &EvaluatedSpec)>,
) -> Vec<Problem> {
    let problem = |cause: &str| {
        Problem::at(Reason::DependencyNotPlaced, "spec.dependsOn", format!("{needed} {cause}"))
            .about(&Owner::Service(needed.clone()).key())
    };
    match found {
        None => vec![problem("is not a service of this Platform: create it, or correct the name")],
        Some((compiled_spec, _)) if !compiled_spec.enabled => vec![problem("is not enabled: enable it")],
        Some((_, theirs)) => {
            let cause = "is not placed on this cluster: widen its placement, or narrow this one";
            evaluated_spec.placed.difference(&theirs.placed).map(|cluster| problem(cause).on(cluster)).collect()
        }
    }
}

/// The shortest way from `start` back to itself.
fn cycle(start: &Name, services: &HashMap<&Name, (&CompiledSpec, &EvaluatedSpec)>) -> Option<Problem> {
    let mut seen = BTreeSet::new();
    let mut paths = VecDeque::from([vec![start.as_str()]]);
    while let Some(path) = paths.pop_front() {
        let needs = path.last().and_then(|last| services.get(&Name::new(last))).map(|service| &service.0.depends_on);
        for needed in needs.into_iter().flatten() {
            if needed == start {
                let message = format!("{} -> {start} is a cycle: remove one link", path.join(" -> "));
                return Some(Problem::at(Reason::DependencyCycle, "spec.dependsOn", message));
            }
            if seen.insert(needed) {
                paths.push_back([path.as_slice(), &[needed.as_str()]].concat());
            }
        }
    }
    None
}
