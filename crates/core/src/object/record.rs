//! The record that every object carries in the annotation `chandler.dev/record`.
//!
//! It is written in the same request as the object, and says all that is needed to decide the object's
//! fate once its owners are gone. This is a stored format: fields may be added, never changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use chandler_api::{Name, Pairs};
use serde::{Deserialize, Serialize};

use super::{Key, Kind};

/// A custom resource that wants objects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Owner {
    Platform(Name),
    /// It owns nothing itself: its contents belong to the namespaces that use it.
    Class(Name),
    Namespace(Name),
    Service(Name),
    Refresh(Name),
}

impl Owner {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Platform(_) => "Platform",
            Self::Class(_) => "NamespaceClass",
            Self::Namespace(_) => "ManagedNamespace",
            Self::Service(_) => "OptionalService",
            Self::Refresh(_) => "ClusterSecretRefresh",
        }
    }

    pub fn key(&self) -> Key {
        Key::cluster_scoped(Kind::new(chandler_api::GROUP, self.kind()), self.name().clone())
    }

    pub fn name(&self) -> &Name {
        let (Self::Platform(name)
        | Self::Class(name)
        | Self::Namespace(name)
        | Self::Service(name)
        | Self::Refresh(name)) = self;
        name
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind(), self.name())
    }
}

impl From<Owner> for String {
    fn from(owner: Owner) -> Self {
        owner.to_string()
    }
}

impl TryFrom<String> for Owner {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (kind, name) = text.split_once('/').ok_or("an owner is written Kind/name")?;
        let kinds = [Self::Platform, Self::Class, Self::Namespace, Self::Service, Self::Refresh];
        kinds
            .into_iter()
            .map(|make| make(name.into()))
            .find(|owner| owner.kind() == kind)
            .ok_or("unknown kind of owner")
    }
}

/// What an object is for, which decides the rules that it is pruned by. Where two categories want one
/// object, the earlier has it, so that no manifest can hold up a revocation or a renewal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Category {
    /// An account, role or binding on the provisioner.
    Access,
    /// A WorkloadCluster, or the Platform's own ClusterSecretRefresh.
    Bookkeeping,
    Token,
    Namespace,
    /// A SecretStore, an ExternalSecret, or a copy that the operator writes itself.
    Store,
    Certificate,
    Resource,
}

/// The exclusive roles that a cluster had when an object was written. A handover is over once the old
/// holder has no object with that role.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct ExclusiveRoles {
    /// It was the primary, and the owner depends on who is.
    #[serde(skip_serializing_if = "is_default")]
    pub primary: bool,
    /// It was the holder of this `Single` service.
    #[serde(skip_serializing_if = "is_default")]
    pub single: bool,
}

impl ExclusiveRoles {
    /// Whether going from these roles to `next` gives one up.
    pub fn yields_to(self, next: Self) -> bool {
        (self.primary && !next.primary) || (self.single && !next.single)
    }

    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self { primary: self.primary || other.primary, single: self.single || other.single }
    }
}

/// One owner's part of a Namespace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Contribution {
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Pairs,
    #[serde(skip_serializing_if = "is_default")]
    pub annotations: Pairs,
    /// `deletionPolicy: Delete`
    #[serde(skip_serializing_if = "is_default")]
    pub delete: bool,
    /// It was left by an earlier Platform of this name, and its owner has not come back.
    #[serde(skip_serializing_if = "is_default")]
    pub inherited: bool,
}

/// What one owner lets one account use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Grant {
    /// Every Secret of the namespace.
    #[serde(skip_serializing_if = "is_default")]
    pub all: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub secrets: BTreeSet<Name>,
    /// The part of this that its classes ask for, which stays while one of them is missing.
    #[serde(skip_serializing_if = "is_default")]
    pub classes: Option<Box<Grant>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// Another UID than the Platform's means that an earlier Platform of the same name left the object.
    pub platform_uid: Name,
    pub class: Category,
    pub owners: BTreeSet<Owner>,
    /// For a certificate or resource on the provisioner: the clusters that it was made for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub clusters: BTreeSet<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub seats: ExclusiveRoles,
    /// For a Namespace: each owner's part, which stays while that owner is suspended or in doubt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shares: BTreeMap<Owner, Contribution>,
    /// For an account: each owner's grant, which cannot grow while that owner is suspended or in doubt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub grants: BTreeMap<Owner, Grant>,
    /// For the Secret that holds a release's delete hooks: their SHA-256.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hooks: Option<Name>,
}

impl Record {
    pub fn new(platform_uid: &Name, class: Category) -> Self {
        Self {
            platform_uid: platform_uid.clone(),
            class,
            owners: BTreeSet::new(),
            clusters: BTreeSet::new(),
            seats: ExclusiveRoles::default(),
            shares: BTreeMap::new(),
            grants: BTreeMap::new(),
            hooks: None,
        }
    }

    /// Whether deleting an object of this kind with this record takes a Secret away from workloads.
    pub fn is_copy(&self, kind: &Kind) -> bool {
        self.class == Category::Store && *kind != Kind::SecretStore
    }

    /// Whether workloads would miss the object: a copy or a resource.
    pub(crate) fn is_missed(&self, kind: &Kind) -> bool {
        self.class == Category::Resource || self.is_copy(kind)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
