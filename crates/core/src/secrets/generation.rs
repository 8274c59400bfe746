//! The values that Chandler makes up, and how they are written to a source Secret.

use std::{collections::BTreeSet, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Generate, GeneratedFormat, GeneratedKey, Name, keys};
use jiff::Timestamp;
use ring::rand::{SecureRandom, SystemRandom};
use serde_json::{Value, json};

use crate::{
    json::{Meta, ObjectExt},
    object::{Key, annotation},
    plan::is_secret_key,
    schema::FieldError,
};

/// Ends the name of the key that holds the value before.
pub const PREVIOUS: &str = ".previous";
const LETTERS_AND_DIGITS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const SHORTEST_USE: Duration = Duration::from_secs(1);

/// What an entry's `generate` asks for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Generation {
    pub keys: Vec<GeneratedKey>,
    pub every: Option<Duration>,
}

/// What a source Secret says of its own generation. These annotations are a stored format.
#[derive(Clone, Debug, PartialEq)]
pub struct GenerationMarks {
    /// `None` for a Secret that has just been handed over.
    pub at: Option<Timestamp>,
    /// The keys that have been made once.
    pub keys: BTreeSet<Name>,
    pub is_rotation_asked: bool,
    /// If nobody asked for its first values: the id of the signing key of that time. Only a replacement ends it.
    pub first_with: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GenerationStep {
    /// Makes the keys that were never made, and keeps every value that is there.
    Complete,
    /// Makes every key anew, and keeps the values before.
    Rotate,
    /// Makes every key anew, and keeps no earlier value.
    Replace,
}

impl GenerationMarks {
    /// `None` if the Secret is someone else's.
    pub fn read(secret: &Value) -> Option<Self> {
        let at = annotation(secret, keys::GENERATED_AT);
        let made = annotation(secret, keys::GENERATED_KEYS).unwrap_or_default().split_terminator(',');
        (at.is_some() || annotation(secret, keys::ADOPT) == Some("true")).then(|| Self {
            at: at.and_then(|at| at.parse().ok()),
            keys: made.take(super::MAX_KEYS).map(Name::new).collect(),
            is_rotation_asked: annotation(secret, keys::ROTATE).is_some(),
            first_with: annotation(secret, keys::GENERATED_FIRST).and_then(|id| id.parse().ok()),
        })
    }
}

impl Generation {
    pub fn new(Generate { keys, every }: Generate) -> Self {
        Self { keys, every: every.map(|every| every.get()) }
    }

    pub(crate) fn check(&self) -> Result<(), FieldError> {
        if self.every.is_some_and(|every| every < SHORTEST_USE) {
            return Err(("generate.every".to_owned(), "must be at least 1s: raise it, or remove it".to_owned()));
        }
        for (at, key) in self.keys.iter().enumerate() {
            let name = &key.name;
            let (part, cause) = if !is_secret_key(name) || !is_secret_key(&format!("{name}{PREVIOUS}")) {
                ("name", format!("{name:?} is not a Secret's key: use at most 244 letters, digits, '-', '_' and '.'"))
            } else if name.ends_with(PREVIOUS) {
                ("name", format!("a key that ends in {PREVIOUS} holds the value before: choose another name"))
            } else if self.keys[..at].iter().any(|earlier| earlier.name == *name) {
                ("name", format!("{name} is listed twice: remove one"))
            } else if key.alphabet.is_some() && key.format != GeneratedFormat::Password {
                ("alphabet", "only a Password has an alphabet: remove it, or change the format".to_owned())
            } else if alphabet(key).len() < 2 {
                ("alphabet", "needs at least two different characters: write each one out".to_owned())
            } else if let Some(range) = key.alphabet.iter().find_map(|it| range_in(it)) {
                ("alphabet", format!("{range} would be three characters, and no range: write each character out"))
            } else {
                continue;
            };
            return Err((format!("generate.keys[{at}].{part}"), cause));
        }
        Ok(())
    }

    /// Where several entries make one source Secret, it has all their keys, each at its greatest length, and the
    /// shortest `every`.
    pub(super) fn add(&mut self, other: &Self) {
        for key in &other.keys {
            match self.keys.iter_mut().find(|it| it.name == key.name) {
                Some(known) => *known = key.max(known).clone(),
                None => self.keys.push(key.clone()),
            }
        }
        self.every = self.every.into_iter().chain(other.every).min();
    }

    /// The source Secret after one step. It keeps the resource version of the one that was `found`, so two who take the
    /// same step cannot both store it.
    pub fn advance(&self, step: GenerationStep, source: &Key, found: Option<&Value>, now: Timestamp) -> Value {
        let blank = || {
            let labels = json!({ keys::MANAGED_BY: keys::MANAGER });
            let metadata = json!({ "name": source.name, "namespace": source.namespace, "labels": labels });
            json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata })
        };
        let mut secret = found.cloned().unwrap_or_else(blank);
        let (at, mut made) = GenerationMarks::read(&secret).map(|it| (it.at, it.keys)).unwrap_or_default();
        let mut data = secret.data().as_object().cloned().unwrap_or_default();
        if step == GenerationStep::Replace {
            for name in made.iter().chain(self.keys.iter().map(|key| &key.name)) {
                data.remove(&format!("{name}{PREVIOUS}"));
            }
        }
        for key in &self.keys {
            let is_new = !data.contains_key(key.name.as_str()) && !made.contains(&key.name);
            if step != GenerationStep::Complete || is_new {
                let before = data.insert(key.name.to_string(), BASE64_STANDARD.encode(value(key)).into());
                let kept = before.filter(|_| step == GenerationStep::Rotate);
                data.extend(kept.map(|before| (format!("{}{PREVIOUS}", key.name), before)));
            }
        }
        made.retain(|name| data.contains_key(name.as_str()));
        made.extend(self.keys.iter().map(|key| key.name.clone()));
        *secret.data_mut() = data.into();
        let at = at.filter(|_| step == GenerationStep::Complete).unwrap_or(now);
        secret.set_annotation(keys::GENERATED_AT, format!("{at:.3}"));
        secret.set_annotation(keys::GENERATED_KEYS, Vec::from_iter(made).join(","));
        if let Some(annotations) = secret.meta_mut(Meta::Annotations).as_object_mut() {
            // A client-side apply leaves the values of that day there.
            annotations.remove(crate::json::LAST_APPLIED);
            annotations.retain(|name, _| match name.as_str() {
                keys::ROTATE => step == GenerationStep::Complete,
                keys::GENERATED_FIRST => step != GenerationStep::Replace,
                _ => true,
            });
        }
        secret
    }
}

fn alphabet(key: &GeneratedKey) -> Vec<char> {
    let characters: BTreeSet<_> = key.alphabet.as_deref().unwrap_or(LETTERS_AND_DIGITS).chars().collect();
    characters.into_iter().collect()
}

/// Taken as it is written, such an alphabet would give far weaker passwords than its author means.
fn range_in(alphabet: &str) -> Option<&'static str> {
    ["a-z", "A-Z", "0-9", "a-f", "A-F"].into_iter().find(|range| alphabet.contains(range))
}

fn random_bytes(count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    SystemRandom::new().fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

fn value(key: &GeneratedKey) -> Vec<u8> {
    let length = usize::from(key.length);
    match key.format {
        GeneratedFormat::Password => password(&alphabet(key), length).into(),
        GeneratedFormat::Bytes => random_bytes(length),
        GeneratedFormat::Hex => random_bytes(length).iter().flat_map(|it| format!("{it:02x}").into_bytes()).collect(),
        GeneratedFormat::Base64 => BASE64_STANDARD.encode(random_bytes(length)).into(),
    }
}

/// A draw that falls beyond the alphabet is dropped, so that every character is as likely as any other.
fn password(alphabet: &[char], length: usize) -> String {
    let range = alphabet.len().next_power_of_two();
    let pair = |bytes: &[u8]| usize::from(u16::from_be_bytes([bytes[0], bytes[1]])) % range;
    let draws = std::iter::repeat_with(|| random_bytes(2 * length).chunks_exact(2).map(pair).collect::<Vec<_>>());
    draws.flatten().filter_map(|at| alphabet.get(at)).take(length).collect()
}
