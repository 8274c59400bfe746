//! Access that is `Declared` although no spec says so, and the reason for it. `access.rs` decides it.

use std::{collections::BTreeSet, fmt};

use chandler_api::Name;

use crate::object::Owner;

/// Why access that is not stated is `Declared`.
#[derive(Clone, Debug, PartialEq)]
pub enum Narrowing {
    NotCreated,
    Ingress,
    /// With the entry's field.
    Keys(String),
    /// With the entry's field.
    Varies(String),
    Earlier,
    NotPlaced,
    /// The provisioner is a member, and has a copy in the namespace that this cluster is not to get.
    OwnCopy,
    Unreadable,
}

impl fmt::Display for Narrowing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotCreated => f.write_str("Chandler did not create the provisioner's Namespace"),
            Self::Ingress => f.write_str("it is the ingress namespace"),
            Self::Keys(field) => write!(f, "{field} has keys"),
            Self::Varies(field) => write!(f, "the source of {field} differs by cluster"),
            Self::Earlier => f.write_str("it was Declared or had no store before, and does not widen by itself"),
            Self::NotPlaced => f.write_str("no ManagedNamespace gives this cluster a store there"),
            Self::OwnCopy => f.write_str("the provisioner has a copy there that is not meant for this cluster"),
            Self::Unreadable => f.write_str("a spec or a class that may have said so cannot be read"),
        }
    }
}

/// A cluster's access in one namespace, where that is `Declared` although no spec says so.
#[derive(Debug, PartialEq)]
pub struct ImpliedAccess {
    pub cause: Narrowing,
    /// Who gives the store, and where its spec declares the namespace.
    pub owner: Owner,
    pub field: String,
    pub readable: BTreeSet<Name>,
}

impl ImpliedAccess {
    /// What to write so that the cluster may read `secret`, or with `None`, search the namespace.
    pub fn remedy(&self, secret: Option<&str>) -> String {
        let Self { field, .. } = self;
        let whole = format!("`secretStore: {{access: Namespace}}` to {field}");
        match secret {
            Some(name) => format!("add `- name: {name}` to {field}.secrets, or {whole}"),
            None => format!("add {whole}"),
        }
    }
}
