//! The namespace of a workload cluster that has Chandler's own objects: the membership ConfigMap, and the account of
//! `chandler join`.

use crate::object::{Key, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SystemNamespace {
    /// `kube-system`, wherever that can be written.
    System,
    /// `chandler-system`. A provisioner that is also a member has its operator there, so it is never deleted.
    Hosted,
}

impl SystemNamespace {
    pub const ALL: [Self; 2] = [Self::System, Self::Hosted];

    pub const fn namespace(self) -> &'static str {
        match self {
            Self::System => "kube-system",
            Self::Hosted => "chandler-system",
        }
    }
}

/// The ConfigMap on each workload cluster that says whose it is.
pub fn membership_key() -> Key {
    Key::new(Kind::ConfigMap, &SystemNamespace::System.namespace().into(), "chandler")
}

/// Whether the membership ConfigMap is, or on a hosted cluster would be, this object.
pub fn is_membership(key: &Key) -> bool {
    SystemNamespace::ALL.into_iter().any(|it| *key == Key { namespace: it.namespace().into(), ..membership_key() })
}
