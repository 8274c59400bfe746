//! The values that a chart has made up for one member, and where they stand. This is a stored format.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::keys;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    certificate::CertificateFacts,
    pattern::{self, Piece},
};
use crate::{
    json::ObjectExt,
    object::{Digest, FieldPath, Key, Kind, annotation},
    plan::{Bundle, sources::bundle::BundleItem},
};

/// A member may still show this many of the values that one had before.
const FORMER_KEPT: usize = 4;

/// Those of a release's objects that the member has.
pub type LiveObjects = BTreeMap<Key, Value>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Generated {
    pub(super) values: Vec<GeneratedValue>,
    pub(super) fields: Vec<GeneratedField>,
}

/// It has no `Debug` of its own, which would show the text.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct GeneratedValue {
    pub text: String,
    pub kind: ValueKind,
    /// For a certificate, what the chart asked for. It stays when someone puts another in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Digest>,
    /// The digests of those that it has replaced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former: Vec<Digest>,
    /// The chart itself has taken it from the member.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_looked_up: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum ValueKind {
    Password,
    /// Hexadecimal, in a Secret: a password, or the hash of one.
    Hex,
    /// It is made from something else, as a bcrypt hash is, and that cannot be done again.
    Derived,
    Certificate,
    PrivateKey,
    /// Nothing relies on its staying, as with a checksum annotation or a hook's name.
    Passing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct GeneratedField {
    /// The object's place in its render. A hook may have the key of another object.
    pub at: usize,
    pub key: Key,
    /// Finds it in another render, or on the member.
    pub path: FieldPath,
    /// Finds it in its own render, also while the name of an item of a list is taken out.
    pub position: FieldPath,
    pub pattern: Vec<Piece>,
}

impl std::fmt::Debug for GeneratedValue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.kind.fmt(f)
    }
}

impl GeneratedValue {
    pub fn new(text: &str, kind: ValueKind) -> Self {
        let request = (kind == ValueKind::Certificate).then(|| CertificateFacts::read(text)).flatten();
        Self {
            text: text.to_owned(),
            kind,
            request: request.map(|it| it.request),
            former: Vec::new(),
            is_looked_up: false,
        }
    }

    /// Notes that the member may have this other text until it is written.
    pub fn supersede(&mut self, text: &str) {
        let digest = Digest::of([text]);
        self.former.retain(|it| *it != digest);
        self.former.insert(0, digest);
        self.former.truncate(FORMER_KEPT);
    }

    pub fn certificate(&self) -> Option<CertificateFacts> {
        (self.kind == ValueKind::Certificate).then(|| CertificateFacts::read(&self.text))?
    }
}

impl GeneratedField {
    pub fn is_in_secret(&self) -> bool {
        self.key.kind == Kind::Secret && self.path.starts_with("data")
    }

    pub fn live_text<'l>(&self, live: &'l LiveObjects) -> Option<&'l str> {
        self.path.get(live.get(&self.key)?)?.as_str().filter(|text| !text.is_empty())
    }
}

impl Generated {
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.values.is_empty()
    }

    pub(super) fn text_of(&self, field: &GeneratedField) -> String {
        pattern::fill(&field.pattern, &|at| self.values.get(at).map_or("", |value| &value.text))
    }

    /// The objects that hold a value which is worth keeping.
    pub fn holders(&self) -> BTreeSet<&Key> {
        let is_kept = |at: usize| self.values.get(at).is_some_and(|it| it.kind != ValueKind::Passing);
        let holds = |field: &&GeneratedField| pattern::slots(&field.pattern).iter().any(|slot| is_kept(slot.value));
        self.fields.iter().filter(holds).map(|field| &field.key).collect()
    }

    fn edit(&self, bundle: &Bundle, change: impl Fn(&mut BundleItem, &mut Value, &[&GeneratedField])) -> Bundle {
        let mut by_object: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        self.fields.iter().for_each(|field| by_object.entry(field.at).or_default().push(field));
        let mut bundle = bundle.clone();
        for (at, fields) in by_object {
            bundle
                .items
                .get_mut(at)
                .into_iter()
                .for_each(|item| item.edit(|item, content| change(item, content, &fields)));
        }
        bundle
    }

    /// With these fields empty, which is how a render is stored.
    pub fn taken_from(&self, bundle: &Bundle) -> Bundle {
        self.edit(bundle, |_, content, fields| fields.iter().for_each(|it| it.position.set(content, &"".into())))
    }

    /// With these fields filled in. A Secret that has one is marked, so that it is let go and not deleted.
    pub fn put_into(&self, bundle: &Bundle) -> Bundle {
        self.edit(bundle, |item, content, fields| {
            fields.iter().for_each(|field| field.position.set(content, &self.text_of(field).into()));
            item.generated = fields.iter().filter(|it| it.is_in_secret()).map(|it| it.path.clone()).collect();
            mark(item, content);
        })
    }

    /// With the values that someone has rotated in the member's Secrets.
    #[must_use]
    pub fn rotated(&self, live: &LiveObjects) -> Self {
        let mut fields: Vec<_> = self.fields.iter().filter(|field| field.is_in_secret()).collect();
        // A key of its own says more than a URL does.
        fields.sort_by_key(|field| pattern::is_whole(&field.pattern));
        let mut rotated = self.clone();
        for field in fields {
            let Some(found) = field.live_text(live).and_then(|text| pattern::capture(&field.pattern, text)) else {
                continue;
            };
            let of_secret = self.fields.iter().filter(|it| it.at == field.at && it.is_in_secret());
            let version = version_of(of_secret.map(|it| self.text_of(it))).to_string();
            let is_written = annotation(&live[&field.key], keys::GENERATED) == Some(&version);
            for (slot, text) in pattern::slots(&field.pattern).iter().zip(found) {
                let Some(value) = self.values.get(slot.value).filter(|it| it.text != text) else { continue };
                if is_written || !value.former.contains(&Digest::of([&text])) {
                    rotated.values[slot.value].supersede(&value.text);
                    rotated.values[slot.value].text = text;
                }
            }
        }
        rotated
    }

    /// Whether `other` is `own` but for the values. Both are renders with their values in them.
    pub fn explains(&self, own: &Bundle, other: &Bundle) -> bool {
        let text = |bundle: &Bundle, field: &GeneratedField| {
            let content = bundle.items.get(field.at)?.body.object()?.content();
            field.position.get(&content)?.as_str().map(str::to_owned)
        };
        let fits = |field: &GeneratedField| {
            text(other, field)
                .is_some_and(|it| pattern::capture(&field.pattern, &it).is_some() || Some(it) == text(own, field))
        };
        self.fields.iter().all(fits) && self.put_into(own).content_digest() == self.put_into(other).content_digest()
    }

    /// The certificate that is due first: its object, when to renew it, and when it expires.
    pub fn next_renewal(&self) -> Option<(&Key, Timestamp, Timestamp)> {
        let certificates = self.homes().filter_map(|(field, value)| Some((field, value.certificate()?)));
        let (field, first) = certificates.min_by_key(|(field, it)| (it.renew_at, !field.is_in_secret()))?;
        Some((&field.key, first.renew_at, first.expires))
    }

    /// Whether the chart has made a certificate, and not only looked one up.
    pub fn has_new_certificate(&self) -> bool {
        self.values.iter().any(|it| it.kind == ValueKind::Certificate && !it.is_looked_up)
    }

    /// A digest of each password and key in a Secret.
    pub fn fingerprints(&self) -> Vec<(Key, Digest)> {
        let is_secret = |value: &GeneratedValue| {
            matches!(value.kind, ValueKind::Password | ValueKind::Hex | ValueKind::PrivateKey) && value.text.len() >= 6
        };
        let secrets = self.homes().filter(|(field, value)| field.is_in_secret() && is_secret(value));
        secrets.map(|(field, value)| (field.key.clone(), Digest::of([&value.text]))).collect()
    }

    fn homes(&self) -> impl Iterator<Item = (&GeneratedField, &GeneratedValue)> {
        self.fields.iter().flat_map(move |field| {
            pattern::slots(&field.pattern)
                .into_iter()
                .filter_map(move |slot| Some((field, self.values.get(slot.value)?)))
        })
    }
}

fn version_of(texts: impl Iterator<Item = String>) -> Digest {
    Digest::of(texts.collect::<BTreeSet<_>>())
}

/// The version tells a value that Chandler has not written yet from one that someone has changed since.
pub(super) fn mark(item: &BundleItem, content: &mut Value) {
    if item.key.kind == Kind::Secret && !item.generated.is_empty() {
        let texts = item.generated.iter().filter_map(|path| Some(path.get(content)?.as_str()?.to_owned()));
        let version = version_of(texts);
        content.set_annotation(keys::GENERATED, version.to_string());
        content.set_annotation(keys::PRUNE, "disabled");
    }
}
