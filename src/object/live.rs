//! What is remembered of an object on a cluster. It holds no content, and what many objects have in
//! common is stored once.

use internment::ArcIntern;
use jiff::Timestamp;
use serde_json::Value;

use super::{Delivered, Digest, Fields, Key, Kind, Provenance, Record, host_digest, hosts};
use crate::{
    api::{Name, Side, keys},
    health::{
        Health, Synced, {self},
    },
    json::{Meta, ObjectExt},
};

/// An API server allows no more for all of an object's annotations.
const MAX_RECORD_BYTES: usize = 256 << 10;
const MAX_WORD_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct Live {
    pub uid: Name,
    pub version: u64,
    pub terminating: bool,
    /// Present if Chandler wrote the object and has not let go of it.
    pub stamp: Option<Stamp>,
    pub fields: Option<ArcIntern<Fields>>,
    /// Whoever else wrote to it last.
    pub other_manager: Option<Name>,
    pub health: Health,
    pub synced: Synced,
    /// It carries `chandler.dev/prune: disabled`.
    pub keep: bool,
    /// It is a Namespace that Chandler created.
    pub created: bool,
    /// Its status counts Pods, which outlive it unless it is deleted in the foreground.
    pub has_pods: bool,
    pub cluster_uid: Option<Name>,
    pub token_epoch: Option<Name>,
    pub lifetime: Option<Lifetime>,
    /// For a `Direct` copy or an ExternalSecret.
    pub delivered: Option<Box<Delivered>>,
    /// For a Gateway, a digest of each host that it serves.
    pub hosts: Box<[Digest]>,
}

/// Chandler's labels and annotations on an object.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamp {
    pub platform: Name,
    pub side: Side,
    pub record: ArcIntern<Record>,
    pub digest: Digest,
    pub provenance: Provenance,
}

/// When a token was minted, and when it stops working.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifetime {
    pub issued: Timestamp,
    pub expires: Timestamp,
}

impl Live {
    pub fn read(key: &Key, object: &Value) -> Self {
        let time = |name| annotation(object, name)?.parse().ok();
        let counts = |field: &str| object.status()[field].as_u64().is_some_and(|count| count > 0);
        let stamp = Stamp::read(key, object);
        let syncs = matches!(key.kind, Kind::SecretStore | Kind::ExternalSecret | Kind::Certificate);
        Self {
            uid: short(object.uid()),
            version: resource_version(object),
            terminating: is_terminating(object),
            fields: stamp.as_ref().and_then(|_| Fields::ours(object)).map(ArcIntern::new),
            stamp,
            other_manager: other_manager(object).map(short),
            health: health::kstatus(key.kind.group(), key.kind.name(), object),
            synced: if syncs { health::synced(key.kind.name(), object) } else { Synced::Silent },
            keep: annotation(object, keys::PRUNE) == Some("disabled"),
            created: annotation(object, keys::CREATED) == Some("true"),
            has_pods: ["replicas", "active", "currentNumberScheduled"].into_iter().any(counts),
            cluster_uid: annotation(object, keys::CLUSTER_UID).map(short),
            token_epoch: annotation(object, keys::TOKEN_EPOCH).map(short),
            lifetime: time(keys::ISSUED_AT)
                .zip(time(keys::EXPIRES_AT))
                .map(|(issued, expires)| Lifetime { issued, expires }),
            delivered: Delivered::read(object).map(Box::new),
            hosts: hosts(&key.kind, object).map(|host| host_digest(&host)).collect(),
        }
    }
}

impl Stamp {
    /// Controllers copy labels and annotations to the objects that they make, so a stamp counts only
    /// on the object that it names. Anyone can write one: only its seal says that Chandler did.
    pub fn read(key: &Key, object: &Value) -> Option<Self> {
        let (id, digest) = annotation(object, keys::DIGEST)?.split_once('.')?;
        let side = label(object, keys::SIDE)?;
        if id.parse() != Ok(key.digest()) {
            return None;
        }
        Some(Self {
            platform: short(label(object, keys::PLATFORM)?),
            side: [Side::Workload, Side::Provisioner].into_iter().find(|known| known.label() == side)?,
            record: ArcIntern::new(
                serde_json::from_str(annotation(object, keys::RECORD).filter(|it| it.len() <= MAX_RECORD_BYTES)?)
                    .ok()?,
            ),
            digest: digest.parse().ok()?,
            provenance: Provenance::read(object),
        })
    }
}

/// A word that someone else chose, cut to a length that no real one has.
pub(crate) fn short(word: &str) -> Name {
    word[..word.floor_char_boundary(MAX_WORD_BYTES)].into()
}

/// The field manager other than Chandler that wrote last, status aside.
pub fn other_manager(object: &Value) -> Option<&str> {
    let others = object.managed_fields().filter(|it| it.manager != keys::MANAGER && it.subresource != "status");
    others.max_by_key(|it| it.time).map(|it| it.manager).filter(|it| !it.is_empty())
}

pub fn is_terminating(object: &Value) -> bool {
    !object.meta(Meta::DeletionTimestamp).is_null()
}

pub fn label<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object.meta(Meta::Labels)[key].as_str()
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object.meta(Meta::Annotations)[key].as_str()
}

/// The resource version as a number, which orders a write's answer against watch events. It is 0, and
/// orders nothing, on a server whose versions are not numbers.
pub fn resource_version(object: &Value) -> u64 {
    object.meta(Meta::ResourceVersion).as_str().and_then(|version| version.parse().ok()).unwrap_or(0)
}
