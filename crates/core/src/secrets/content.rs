//! What one copy is to hold, given its entry and its source.

use chandler_api::{Name, Reason, keys};
use serde_json::{Map, Value};

use super::{SourceSecret, SourceSecretState};
use crate::{
    json::ObjectExt,
    object::{Digest, Key, Kind, Problem, SourceSecretVersion},
    plan::{SecretCopy, TOKEN_TYPES},
};

/// The API server refuses a Secret of these types that lacks a key of each group.
const REQUIRED_KEYS: [(&str, &[&[&str]]); 5] = [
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
                let message = format!("the provisioner has no {source}: create it, or correct the name");
                Err(Unavailable::Absent(Problem::at(Reason::SourceMissing, field, message)))
            }
        }
    }

    fn from_source(key: &Key, copy: &SecretCopy, source: &SourceSecret) -> Result<Self, Unavailable> {
        let (field, from, namespace) = (&copy.field, &copy.source, &key.namespace);
        if copy.is_requesters && TOKEN_TYPES.contains(&source.type_.as_str()) {
            let message =
                format!("{from} is a token of the provisioner, which a request cannot copy: remove the entry");
            return Err(Unavailable::Refused(Problem::at(Reason::RequestRefused, field, message)));
        }
        if from.namespace != *namespace && !copy.is_requesters && !source.is_shared_with(namespace) {
            let remedy = format!("add {namespace} to its annotation {}", keys::SHARE_WITH);
            let message = format!("{from} is not shared with {namespace}: {remedy}");
            return Err(Unavailable::Refused(Problem::at(Reason::NotShared, field.join(".from.namespace"), message)));
        }
        if let Some((at, (name, _))) = copy.keys.iter().enumerate().find(|(_, it)| !source.values.contains_key(&it.0)) {
            let message = format!("{from} has no key {name}: add it there, or correct the name");
            let field = field.join(format_args!(".keys[{at}].name"));
            return Err(Unavailable::Refused(Problem::at(Reason::KeyMissing, field, message)));
        }
        let mut keys: Vec<_> = match &copy.keys[..] {
            [] => source.values.keys().map(|name| (name.clone(), name.clone())).collect(),
            chosen => chosen.iter().map(|(name, target)| (target.clone(), name.clone())).collect(),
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
        Ok(Self { type_: type_.into(), keys, version })
    }

    /// Whether a Secret on a cluster has exactly this content. Both must have been read with one signing key.
    pub fn is_in(&self, source: &SourceSecret, copy: &SourceSecret) -> bool {
        let wanted = self.keys.iter().map(|(target, name)| (target, &source.values[name]));
        copy.type_ == self.type_ && wanted.eq(&copy.values)
    }

    /// The copy's `data`, from the source itself. With a null source, every value is empty.
    pub fn data(&self, source: &Value) -> Map<String, Value> {
        let value = |name: &str| source.entry(name).unwrap_or_default().into();
        self.keys.iter().map(|(target, name)| (target.to_string(), value(name))).collect()
    }
}

impl SourceSecretState {
    /// Whether a copy with this version was made from this Secret.
    pub fn is_origin_of(&self, copy: &SecretCopy, version: SourceSecretVersion) -> bool {
        matches!(self, Self::Found(source) if source.origin(copy) == version.origin)
    }
}

impl SourceSecret {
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
