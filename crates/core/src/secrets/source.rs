//! What is remembered of the provisioner's Secrets that are copied.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use chandler_api::{Name, Reason, keys};
use jiff::Timestamp;
use serde_json::Value;

use super::{GenerationMarks, Pins, upstream::well_known};
use crate::{
    json::ObjectExt,
    object::{Digest, Key, Problem, SigningKey, Tag, annotation},
};

/// Each key costs memory, and anyone who may write in the namespace decides how many there are.
pub const MAX_KEYS: usize = 2000;
/// So many names of copies fit into an annotation.
const MAX_MARKED: usize = 500;

#[derive(Default)]
pub struct SourceSecrets {
    /// A source that has not been read yet has no entry.
    pub secrets: HashMap<Key, Arc<SourceSecretState>>,
    /// The Platform that each namespace of the provisioner serves.
    pub platforms: HashMap<Name, Name>,
    /// For each staged copy.
    pub pins: HashMap<Key, Arc<Pins>>,
}

#[derive(Debug, PartialEq)]
pub enum SourceSecretState {
    Missing,
    Unreadable(Problem),
    Found(SourceSecret),
}

#[derive(Clone, Debug, PartialEq)]
pub struct SourceSecret {
    pub uid: Name,
    pub type_: Name,
    pub(super) signing_key: u32,
    /// For each key, a keyed digest of its value.
    pub(super) values: BTreeMap<Name, Tag>,
    pub(super) share_with: Box<str>,
    /// Its annotation `chandler.dev/leaked`.
    pub leak: Option<Box<str>>,
    /// The keys that are empty, or that its annotation `chandler.dev/not-secret` lists.
    pub(super) not_secret: Box<[Name]>,
    /// It has the content of a staged secret's version.
    pub(super) is_version: bool,
    /// Present if Chandler has generated it, or may.
    pub marks: Option<Box<GenerationMarks>>,
}

impl SourceSecretState {
    pub fn read(key: &Key, secret: Option<&Value>, signing_key: &SigningKey) -> Self {
        let Some(secret) = secret else { return Self::Missing };
        let data = secret.data().as_object();
        if data.is_some_and(|data| data.len() > MAX_KEYS) {
            let message = format!("{key} on the provisioner has more than {MAX_KEYS} keys: split it");
            return Self::Unreadable(Problem::new(Reason::SyncFailed, message));
        }
        let sign = |(name, value): (&String, &Value)| {
            (name.into(), signing_key.sign(["value", value.as_str().unwrap_or_default()]))
        };
        let listed: BTreeSet<_> =
            annotation(secret, keys::NOT_SECRET).unwrap_or_default().split(',').map(str::trim).collect();
        let not_secret = secret.entries().filter(|(name, value)| value.is_empty() || listed.contains(name));
        let own_type = secret.secret_type().filter(|type_| *type_ != "Opaque");
        Self::Found(SourceSecret {
            uid: secret.uid().into(),
            type_: own_type.or(well_known(annotation(secret, keys::SOURCE_TYPE))).unwrap_or("Opaque").into(),
            marks: GenerationMarks::read(secret).map(Box::new),
            signing_key: signing_key.id(),
            values: data.into_iter().flatten().map(sign).collect(),
            leak: annotation(secret, keys::LEAKED).map(Box::from),
            not_secret: not_secret.map(|(name, _)| Name::new(name)).collect(),
            is_version: false,
            share_with: annotation(secret, keys::SHARE_WITH).unwrap_or_default().into(),
        })
    }
}

impl SourceSecret {
    pub fn is_shared_with(&self, namespace: &str) -> bool {
        is_shared_with(&self.share_with, namespace)
    }

    /// When the leak was declared, if its mark is a [`leak_mark`] that names this copy.
    pub fn leak_declared_for(&self, copy: &Key) -> Option<Timestamp> {
        let mut words = self.leak.as_deref()?.split(' ');
        let time = words.next()?.parse().ok()?;
        words.any(|it| it.split_once('/') == Some((copy.namespace.as_str(), copy.name.as_str()))).then_some(time)
    }

    /// Changes with any key or value. Without the signing key, no guess can be tested against it.
    pub fn fingerprint(&self) -> Digest {
        Digest::of(self.values.iter().flat_map(|(name, value)| [name.as_bytes(), value]))
    }
}

/// A text for `chandler.dev/leaked`. It names the staged copies of the source, so that a rotation which sees the source
/// for the first time can tell this leak from one that is none of its business.
pub fn leak_mark<'a>(now: Timestamp, staged: impl Iterator<Item = &'a Key>) -> String {
    let copies = staged.take(MAX_MARKED).map(|copy| format!("{}/{}", copy.namespace, copy.name));
    [now.to_string()].into_iter().chain(copies).collect::<Vec<_>>().join(" ")
}

/// `share_with` is a Secret's annotation.
pub(crate) fn is_shared_with(share_with: &str, namespace: &str) -> bool {
    share_with.split(',').any(|pattern| matches(pattern.trim(), namespace))
}

/// `*` stands for any run of characters.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}
