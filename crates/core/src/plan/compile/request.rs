//! What is particular to a namespace that a team asked for.

use std::{collections::BTreeSet, sync::Arc};

use chandler_api::{ManagedNamespaceSpec, Name, NamespaceClassSpec, PROVISIONER, Placement, Reason, Selector, keys};

use super::class::{CompiledClass, Instance};
use crate::{
    object::{Owner, Problem},
    plan::{Fleet, evaluate::context::Context, fleet::placement},
};

/// What the plan knows of the request behind a ManagedNamespace.
#[derive(Clone, Debug, PartialEq)]
pub struct Requested {
    /// The request's namespace.
    pub by: Name,
    /// The clusters of its class.
    pub offered: BTreeSet<Name>,
    /// Its team may not have it any more.
    pub is_withdrawn: bool,
}

impl Requested {
    /// The placement of a namespace that its team may not have. Like every selector that matches no cluster, it ends
    /// access at once, and has the rest wait for approval.
    pub fn withdrawn() -> Placement {
        let match_labels = [(keys::WITHDRAWN.to_owned(), "true".to_owned())].into();
        Placement { cluster_names: None, cluster_selector: Some(Selector { match_labels, ..Selector::default() }) }
    }

    pub fn is_withdrawn(own: &Placement) -> bool {
        own.cluster_selector.as_ref().is_some_and(|selector| selector.match_labels.contains_key(keys::WITHDRAWN))
    }

    /// The clusters of a class with this placement.
    pub fn offer(of_class: &Placement, fleet: &Fleet) -> BTreeSet<Name> {
        placement::place(of_class, "spec", fleet).0
    }

    /// Those of them that a request's own placement keeps, and what may be misspelt in that.
    pub fn place(of_class: &Placement, own: &Placement, fleet: &Fleet) -> (BTreeSet<Name>, Option<Problem>) {
        narrow(&Self::offer(of_class, fleet), own, fleet)
    }

    /// A placement on those of these clusters that a request's own placement keeps, unless it keeps all. Where that may be
    /// misspelt it names a cluster that cannot be offered too, so that the withdrawal waits for approval.
    pub fn narrowed(clusters: &BTreeSet<Name>, own: &Placement, fleet: &Fleet) -> Option<Placement> {
        let (kept, slip) = narrow(clusters, own, fleet);
        let names = kept.iter().cloned().chain(slip.map(|_| PROVISIONER.into()));
        (kept != *clusters).then(|| Placement { cluster_names: Some(names.collect()), cluster_selector: None })
    }
}

/// Those of the `offered` clusters that a request's own placement keeps.
///
/// A cluster that is not offered is treated as one that does not exist, so a team learns nothing of the others.
pub(crate) fn narrow(offered: &BTreeSet<Name>, own: &Placement, fleet: &Fleet) -> (BTreeSet<Name>, Option<Problem>) {
    if Requested::is_withdrawn(own) {
        let message = "its team may not have it any more, since the class does not select the \
                       team, or a later team has the name: approve the withdrawal, or restore the team's Namespace";
        return (BTreeSet::new(), Some(Problem::at(Reason::NoClustersMatch, "spec.clusterSelector", message)));
    }
    let placed = offered & &placement::place(own, "spec", fleet).0;
    let is_foreign = |given: &&Name| !offered.contains(given.to_ascii_lowercase().as_str());
    let mut labels = offered.iter().filter_map(|name| fleet.members.get(name)).map(|member| &member.labels);
    let cause = match (own.cluster_names.iter().flatten().find(is_foreign), &own.cluster_selector) {
        _ if offered.is_empty() => None,
        (Some(name), _) => Some(("spec.clusterNames", format!("{name} is not one of the class's clusters"))),
        (None, Some(selector)) if !labels.any(|labels| selector.matches(labels)) => {
            Some(("spec.clusterSelector", format!("none of the class's clusters matches {selector}")))
        }
        (None, _) => None,
    };
    let problem = cause.map(|(field, cause)| {
        let choice = offered.iter().take(20).map(Name::as_str).collect::<Vec<_>>().join(", ");
        Problem::at(Reason::NoClustersMatch, field, format!("{cause}: choose from {choice}"))
    });
    (placed, problem)
}

/// A class, compiled to try requests against.
pub(crate) struct RequestableClass(Result<Arc<CompiledClass>, Problem>);

impl RequestableClass {
    pub fn new(name: &Name, spec: &NamespaceClassSpec) -> Self {
        Self(CompiledClass::new(&Owner::Class(name.clone()), spec, None))
    }

    pub fn is_valid(&self) -> bool {
        self.0.is_ok()
    }

    /// Whether the namespace's values are the class's, and pass its validations.
    pub fn accepts(&self, name: &Name, spec: &ManagedNamespaceSpec, fleet: &Fleet) -> Result<(), Problem> {
        let (classes, requested_by) = (vec![self.0.clone()?], spec.requested_by.as_ref());
        Instance::new(name, requested_by, &spec.contents, &"spec".into(), classes, &Context::new(fleet)).map(drop)
    }
}
