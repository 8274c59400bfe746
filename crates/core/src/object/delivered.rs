//! What a `Direct` copy or an ExternalSecret says of the content that it carries. These annotations are a stored
//! format.

use std::{collections::BTreeSet, fmt};

use chandler_api::{MAX_RESTARTS, WorkloadRef, is_dns_subdomain, keys};
use serde_json::Value;

use super::{Digest, annotation};
use crate::json::ObjectExt;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Delivered {
    pub version: SourceSecretVersion,
    pub restart: Option<Restart>,
    /// Someone else has put further keys into the copy.
    pub has_foreign_keys: bool,
}

impl Delivered {
    pub fn read(object: &Value) -> Option<Self> {
        Some(Self {
            version: SourceSecretVersion::parse(annotation(object, keys::SOURCE_VERSION)?)?,
            restart: annotation(object, keys::RESTART_DUE).and_then(Restart::parse),
            has_foreign_keys: !foreign_keys(object).is_empty(),
        })
    }
}

/// The keys of a Secret that Chandler did not apply. `managedFields` names them, so its metadata is enough.
pub fn foreign_keys(secret: &Value) -> BTreeSet<&str> {
    let (mut ours, mut others) = (BTreeSet::new(), BTreeSet::new());
    for entry in secret.managed_fields() {
        let fields = entry.fields["f:data"].as_object().into_iter().flatten();
        let is_ours = entry.is_ours();
        (if is_ours { &mut ours } else { &mut others }).extend(fields.filter_map(|(name, _)| name.strip_prefix("f:")));
    }
    &others - &ours
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceSecretVersion {
    /// Which signing key `content` was made with.
    pub key: u32,
    /// Of the copy's keys and values. Without the signing key, no guess can be tested against it.
    pub content: Digest,
    /// Of the source's UID and the copy's type, so that a source which is made again has ESO try again.
    pub origin: Digest,
}

impl SourceSecretVersion {
    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('.');
        let key = u32::from_str_radix(parts.next()?, 16).ok()?;
        Some(Self { key, content: parts.next()?.parse().ok()?, origin: parts.next()?.parse().ok()? })
    }

    /// For an ExternalSecret that keeps ESO from its copy. It has no origin.
    pub fn parked(self) -> Self {
        Self { origin: Digest::default(), ..self }
    }

    pub fn is_parked(self) -> bool {
        self == self.parked()
    }

    /// Versions from two signing keys cannot be compared, and a lost key must not restart a whole fleet.
    pub fn has_other_content(self, other: Self) -> bool {
        self.key == other.key && self.content != other.content
    }
}

impl fmt::Display for SourceSecretVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}.{}.{}", self.key, self.content, self.origin)
    }
}

/// Restarts that are still to be made. It is written in the same request as the new content, so a crash loses none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Restart {
    /// For the Pod templates. Setting it twice restarts once.
    pub checksum: Digest,
    pub workloads: BTreeSet<WorkloadRef>,
}

impl Restart {
    fn parse(text: &str) -> Option<Self> {
        let workload = |word: &str| {
            let (kind, name) = word.split_once('/').filter(|(_, name)| is_dns_subdomain(name))?;
            Some(WorkloadRef { kind: kind.parse().ok()?, name: name.into() })
        };
        let mut words = text.split(' ');
        // Several owners may each name their own.
        Some(Self {
            checksum: words.next()?.parse().ok()?,
            workloads: words.take(8 * MAX_RESTARTS).filter_map(workload).collect(),
        })
    }
}

impl fmt::Display for Restart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.checksum)?;
        self.workloads.iter().try_for_each(|workload| write!(f, " {workload}"))
    }
}
