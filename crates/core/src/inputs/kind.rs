//! Chandler's own kinds.

use chandler_api::Name;

use crate::object::{Kind, Owner, Served};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum OwnKind {
    Clusters,
    Classes,
    Namespaces,
    Services,
    Refreshes,
    Platforms,
}

/// One object of Chandler's own kinds.
pub type Id = (OwnKind, Name);

impl OwnKind {
    pub const ALL: [Self; 6] =
        [Self::Clusters, Self::Classes, Self::Namespaces, Self::Services, Self::Refreshes, Self::Platforms];

    pub fn served(self) -> (Kind, Served) {
        Served::own(match self {
            Self::Clusters => "WorkloadCluster",
            Self::Classes => "NamespaceClass",
            Self::Namespaces => "ManagedNamespace",
            Self::Services => "OptionalService",
            Self::Refreshes => "ClusterSecretRefresh",
            Self::Platforms => "Platform",
        })
    }

    pub fn owner(self, name: &Name) -> Option<Owner> {
        match self {
            Self::Clusters => None,
            Self::Classes => Some(Owner::Class(name.clone())),
            Self::Namespaces => Some(Owner::Namespace(name.clone())),
            Self::Services => Some(Owner::Service(name.clone())),
            Self::Refreshes => Some(Owner::Refresh(name.clone())),
            Self::Platforms => Some(Owner::Platform(name.clone())),
        }
    }

    pub fn of(owner: &Owner) -> Self {
        match owner {
            Owner::Class(_) => Self::Classes,
            Owner::Namespace(_) => Self::Namespaces,
            Owner::Service(_) => Self::Services,
            Owner::Refresh(_) => Self::Refreshes,
            Owner::Platform(_) => Self::Platforms,
        }
    }
}
