//! The spec of one custom resource, as the planner takes it.

use chandler_api::{
    ClusterSecretRefreshSpec, DeletionPolicy, ManagedNamespaceSpec, Name, NamespaceClassSpec, OptionalServiceSpec,
};

use crate::object::{Owner, Problem};

#[derive(Debug, PartialEq)]
pub enum Spec {
    Namespace(ManagedNamespaceSpec),
    Service(OptionalServiceSpec),
    Refresh(ClusterSecretRefreshSpec),
    Class(NamespaceClassSpec),
    /// It could not be decoded, for this reason.
    Unreadable(Problem),
}

impl Spec {
    /// The namespaces that it declares with `Retain`, or with a class that has.
    pub fn retains(&self, owner: &Owner, class_retains: impl Fn(&Name) -> bool) -> Vec<Name> {
        let declared = match self {
            Self::Namespace(spec) => vec![(owner.name(), &spec.contents)],
            Self::Service(spec) => spec.managed_namespaces.iter().map(|it| (&it.name, &it.contents)).collect(),
            Self::Refresh(_) | Self::Class(_) | Self::Unreadable(_) => Vec::new(),
        };
        declared
            .into_iter()
            .filter(|(_, it)| it.deletion_policy == DeletionPolicy::Retain || it.classes.iter().any(&class_retains))
            .map(|(name, _)| name.clone())
            .collect()
    }
}
