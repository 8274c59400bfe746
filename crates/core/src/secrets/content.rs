//! What one copy is to hold, given its entry and its source.

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Name, Reason, keys};
use serde_json::{Map, Value};

use super::{PREVIOUS, SourceSecret, SourceSecretState};
use crate::{
    json::ObjectExt,
    object::{Digest, Key, Kind, Problem, SourceSecretVersion},
    plan::{SecretCopy, TOKEN_TYPES},
};

/// The API server refuses a Secret of these types that lacks a key of each group.
pub(super) const REQUIRED_KEYS: [(&str, &[&[&str]]); 5] = [
    ("kubernetes.io/tls", &[&["tls.crt"], &["tls.key"]]),
    ("kubernetes.io/dockerconfigjson", &[&[".dockerconfigjson"]]),
    ("kubernetes.io/dockercfg", &[&[".dockercfg"]]),
    ("kubernetes.io/ssh-auth", &[&["ssh-privatekey"]]),
    ("kubernetes.io/basic-auth", &[&["username", "password"]]),
];

#[derive(Clone, Debug, PartialEq)]
pub struct CopyContent {
    pub type_: Name,
    /// Each key of the copy with the source's key that it comes from, sorted.
    pub keys: Vec<(Name, Name)>,
    pub version: SourceSecretVersion,
    /// The copy is a ConfigMap.
    is_text: bool,
}

#[derive(Debug, PartialEq)]
pub enum Unavailable {
    /// There is nothing to copy yet, or nothing of the type. As for a Certificate that is not issued, `Ready` does not wait.
    Absent(Problem),
    /// The source is there, but does not allow or have what the entry asks for.
    Refused(Problem),
}

impl CopyContent {
    /// `key` is the copy's, or its ExternalSecret's.
    pub fn of(key: &Key, copy: &SecretCopy, source: &SourceSecretState) -> Result<Self, Unavailable> {
        match source {
            SourceSecretState::Found(source) => Self::from_source(key, copy, source),
            SourceSecretState::Unreadable(problem) => Err(Unavailable::Absent(problem.clone())),
            SourceSecretState::Missing => {
                let SecretCopy { field, source, .. } = copy;
                let message = match (&copy.upstream, &copy.generation) {
                    (Some(upstream), _) => format!("nothing has been taken from {upstream} yet"),
                    (_, Some(_)) => format!("the provisioner has no {source}, which is to be generated"),
                    _ => format!("the provisioner has no {source}: create it, or correct the name"),
                };
                Err(Unavailable::Absent(Problem::at(Reason::SourceMissing, field, message)))
            }
        }
    }

    fn from_source(key: &Key, copy: &SecretCopy, source: &SourceSecret) -> Result<Self, Unavailable> {
        let (field, from, namespace) = (&copy.field, copy.title(), &key.namespace);
        if copy.is_requesters && TOKEN_TYPES.contains(&source.type_.as_str()) {
            let message =
                format!("{from} is a token of the provisioner, which a request cannot copy: remove the entry");
            return Err(Unavailable::Refused(Problem::at(Reason::RequestRefused, field, message)));
        }
        if copy.needs_consent(namespace) && !source.is_shared_with(namespace) {
            let remedy = format!("add {namespace} to its annotation {}", keys::SHARE_WITH);
            let message = format!("{from} is not shared with {namespace}: {remedy}");
            let path = if copy.source_cluster().is_some() { ".from.cluster" } else { ".from.namespace" };
            return Err(Unavailable::Refused(Problem::at(Reason::NotShared, field.join(path), message)));
        }
        let is_missing = |name: &Name| !source.values.contains_key(&source.key_for(name));
        if let Some((at, (name, _))) = copy.keys.iter().enumerate().find(|(_, it)| is_missing(&it.0)) {
            let message = format!("{from} has no key {name}: add it there, or correct the name");
            let field = field.join(format_args!(".keys[{at}].name"));
            return Err(Unavailable::Refused(Problem::at(Reason::KeyMissing, field, message)));
        }
        let mut keys: Vec<_> = match &copy.keys[..] {
            [] => source.values.keys().map(|name| (name.clone(), name.clone())).collect(),
            chosen => chosen.iter().map(|(name, target)| (target.clone(), source.key_for(name))).collect(),
        };
        keys.sort();
        let type_ = copy.stated_type().unwrap_or(source.copy_type());
        if let Some(needed) = lacking(type_, &keys) {
            let cause = format!("a {type_} needs the key {needed}, which the copy of {from} would not have");
            let message = format!("{cause}: add it, or change the type");
            return Err(Unavailable::Absent(Problem::at(Reason::KeyMissing, field.join(".type"), message)));
        }
        // The copy's own name is part of it, so nobody learns a value by having a guess copied to another namespace.
        let name = Key::new(Kind::Secret, namespace, key.name.clone()).digest().bytes();
        let values = keys.iter().flat_map(|(target, name)| [target.as_bytes(), &source.values[name]]);
        let version = SourceSecretVersion {
            key: source.signing_key,
            content: Digest::of([&name[..]].into_iter().chain(values)),
            origin: source.origin(copy),
        };
        Ok(Self { type_: type_.into(), keys, version, is_text: key.kind == Kind::ConfigMap })
    }

    /// Whether a Secret on a cluster has exactly this content. Both must have been read with one signing key.
    pub fn is_in(&self, source: &SourceSecret, copy: &SourceSecret) -> bool {
        let wanted = self.keys.iter().map(|(target, name)| (target, &source.values[name]));
        copy.type_ == self.type_ && wanted.eq(&copy.values)
    }

    /// The copy's `data`, from the source itself. With a null source, every value is empty.
    pub fn data(&self, source: &Value) -> Map<String, Value> {
        let value = |name: &str| match source.entry(name).unwrap_or_default() {
            encoded if self.is_text => {
                String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded).unwrap_or_default()).into()
            }
            encoded => encoded.into(),
        };
        self.keys.iter().map(|(target, name)| (target.to_string(), value(name))).collect()
    }
}

impl SourceSecretState {
    /// A generated Secret that is lost comes back without its annotations. That withdraws nothing from the copies of the
    /// one before.
    pub fn is_generated_without_consent(&self) -> bool {
        matches!(self, Self::Found(source) if source.marks.is_some() && source.share_with.is_empty())
    }

    /// Whether the operator made it because it knew of no earlier one.
    pub fn was_generated_unasked(&self) -> bool {
        matches!(self, Self::Found(it) if it.marks.as_ref().is_some_and(|marks| marks.first_with == Some(it.signing_key)))
    }

    /// Whether there was an earlier one after all, of which the copy has a value. Its member was not in the fleet, or was
    /// taken for a new one, when this was made. Another signing key shows that, or else another Secret under the same entry.
    pub fn would_replace_lost_value(
        &self,
        (key, copy): (&Key, &SecretCopy),
        had: SourceSecretVersion,
        is_same_entry: bool,
    ) -> bool {
        let Self::Found(source) = self else { return false };
        let differs = || CopyContent::of(key, copy, self).is_ok_and(|new| new.version.content != had.content);
        self.was_generated_unasked()
            && (had.key != source.signing_key || (is_same_entry && !self.is_origin_of(copy, had) && differs()))
    }

    /// Whether a copy with this version was made from this Secret.
    pub fn is_origin_of(&self, copy: &SecretCopy, version: SourceSecretVersion) -> bool {
        matches!(self, Self::Found(it) if is_origin((it.uid.as_str(), it.copy_type()), copy, version))
    }
}

/// Whether a copy with this version was made from the Secret of this UID and type. The entry may have been edited since.
pub(super) fn is_origin((uid, own_type): (&str, &str), copy: &SecretCopy, version: SourceSecretVersion) -> bool {
    copy.stated_type().into_iter().chain([own_type, "Opaque"]).any(|type_| Digest::of([uid, type_]) == version.origin)
}

impl SourceSecret {
    /// A generated Secret has no value before its first one, or after a leak, and nor has a version whose value before
    /// has leaked. The current one then stands in.
    fn key_for(&self, name: &Name) -> Name {
        let may_lack = self.marks.is_some() || self.is_version;
        let current = name.strip_suffix(PREVIOUS).filter(|_| may_lack && !self.values.contains_key(name));
        current.map_or(name.clone(), Name::new)
    }

    fn origin(&self, copy: &SecretCopy) -> Digest {
        Digest::of([&self.uid, copy.stated_type().unwrap_or(self.copy_type())])
    }

    /// The type of a whole copy.
    pub fn copy_type(&self) -> &str {
        if TOKEN_TYPES.contains(&self.type_.as_str()) { "Opaque" } else { &self.type_ }
    }
}

fn lacking(type_: &str, keys: &[(Name, Name)]) -> Option<String> {
    let (_, groups) = REQUIRED_KEYS.into_iter().find(|(known, _)| *known == type_)?;
    let has = |needed: &&str| keys.iter().any(|(target, _)| target == needed);
    groups.iter().find(|group| !group.iter().any(has)).map(|group| group.join(" or "))
}
