//! Has a new render keep the values that the member has, where the result is sure to agree with itself.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{
    certificate::CertificateFacts,
    generated::{Generated, GeneratedField, GeneratedValue, LiveObjects, ValueKind},
    pattern,
};
use crate::object::Key;

/// What a member has so far.
pub struct PreviousValues<'a> {
    /// With what was rotated since.
    pub previous: Option<&'a Generated>,
    pub live: &'a LiveObjects,
    /// The Secrets whose values are to be made anew.
    pub renewed: &'a BTreeSet<Key>,
    pub now: Timestamp,
}

/// What the member has in the place of one new value.
#[derive(Default)]
struct Predecessors {
    /// Each with whether it fills a field by itself, and whether that is a Secret's. Such a field counts for more.
    found: Vec<(GeneratedValue, [bool; 2])>,
    /// A field that is there, but from which it cannot be read.
    unclear: Option<String>,
    /// A field that it stands in.
    home: String,
    is_renewed: bool,
}

impl Predecessors {
    /// Else the field that is to blame.
    fn only(&self) -> Result<Option<&GeneratedValue>, String> {
        let most = self.found.iter().map(|(_, weight)| weight).max();
        let mut found = self.found.iter().filter(|(_, weight)| Some(weight) == most).map(|(value, _)| value);
        match found.next() {
            _ if self.is_renewed => Ok(None),
            Some(first) if found.all(|other| other.text == first.text) => Ok(Some(first)),
            Some(_) => Err(format!("{} differs from another copy of that value on the member", self.home)),
            None => {
                self.unclear.as_ref().map_or(Ok(None), |it| Err(format!("{it} has a value that cannot be told apart")))
            }
        }
    }
}

fn title(field: &GeneratedField) -> String {
    format!("{} {}", field.key, field.path)
}

impl Generated {
    /// With the member's passwords, and its certificates if they are still the right ones. Else says what is in doubt.
    pub fn keeping(&self, previous_values: &PreviousValues) -> Result<Self, String> {
        let before = self.predecessors(previous_values);
        let mut kept = self.replacing_all(&before);
        let made =
            || self.values.iter().enumerate().filter(|(_, it)| !it.is_looked_up && it.kind != ValueKind::Passing);
        let certificates: Vec<_> = made().filter_map(|(_, value)| value.certificate()).collect();
        let is_of_certificate = |value: &GeneratedValue| match value.kind {
            ValueKind::PrivateKey => certificates.iter().any(|it| it.may_have_key(&value.text)),
            kind => kind == ValueKind::Certificate,
        };
        let (group, passwords): (Vec<_>, Vec<_>) = made().partition(|(_, value)| is_of_certificate(value));
        let mut keep = |at: usize, old: &GeneratedValue| {
            kept.values[at] = GeneratedValue { kind: self.values[at].kind, is_looked_up: false, ..old.clone() };
        };

        let still_right = |(at, new): &(usize, &GeneratedValue)| {
            let old = before[*at].only().ok().flatten()?;
            (new.kind == ValueKind::PrivateKey || serves_for(old, new, &certificates, previous_values.now))
                .then_some((*at, old))
        };
        // A certificate fits only the key and the CA of its own render, so all stay or none does.
        for (at, old) in group.iter().map(still_right).collect::<Option<Vec<_>>>().unwrap_or_default() {
            keep(at, old);
        }

        let is_all_hex = made().all(|(_, value)| value.kind == ValueKind::Hex);
        let mut has_kept = false;
        for (at, new) in passwords.iter().filter(|(_, value)| value.kind != ValueKind::Derived) {
            let Some(old) = before[*at].only()?.filter(|old| old.text != new.text) else { continue };
            if new.kind == ValueKind::Hex && !is_all_hex {
                return Err(format!("{} may be a password, or the hash of another value", before[*at].home));
            }
            keep(*at, old);
            has_kept = true;
        }
        let is_made_from_others = |(at, value): &&(usize, &GeneratedValue)| {
            value.kind == ValueKind::Derived || (value.kind == ValueKind::Hex && !is_all_hex && !before[*at].is_renewed)
        };
        match passwords.iter().find(is_made_from_others).filter(|_| has_kept) {
            Some((at, _)) => {
                Err(format!("{} may be made from a password, and would not fit the member's", before[*at].home))
            }
            None => Ok(kept),
        }
    }

    /// With its own values, as Helm would write them.
    #[must_use]
    pub fn replacing(&self, previous_values: &PreviousValues) -> Self {
        self.replacing_all(&self.predecessors(previous_values))
    }

    /// With each value that the member has, whether or not they agree.
    #[must_use]
    pub fn as_found(&self, previous_values: &PreviousValues) -> Self {
        let mut found = self.clone();
        for (value, before) in found.values.iter_mut().zip(self.predecessors(previous_values)) {
            if let Some((old, _)) = before.found.into_iter().max_by_key(|(_, weight)| *weight) {
                *value = GeneratedValue { kind: value.kind, ..old };
            }
        }
        found
    }

    fn replacing_all(&self, before: &[Predecessors]) -> Self {
        let mut new = self.clone();
        for (value, before) in new.values.iter_mut().zip(before).filter(|(it, _)| it.kind != ValueKind::Passing) {
            for (old, _) in before.found.iter().filter(|(old, _)| old.text != value.text).collect::<Vec<_>>() {
                value.former.clone_from(&old.former);
                value.supersede(&old.text);
            }
        }
        new
    }

    fn predecessors(&self, previous_values: &PreviousValues) -> Vec<Predecessors> {
        let mut all: Vec<Predecessors> = self.values.iter().map(|_| Predecessors::default()).collect();
        for field in &self.fields {
            let (slots, is_whole) = (pattern::slots(&field.pattern), pattern::is_whole(&field.pattern));
            let (olds, is_clear) = self.before(field, previous_values);
            for (slot, old) in slots.iter().zip(olds) {
                let Some(it) = all.get_mut(slot.value) else { continue };
                if it.home.is_empty() {
                    it.home = title(field);
                }
                it.is_renewed |= previous_values.renewed.contains(&field.key);
                it.unclear = it.unclear.take().or_else(|| (old.is_none() && !is_clear).then(|| title(field)));
                it.found.extend(old.map(|old| (old, [is_whole, field.is_in_secret()])));
            }
        }
        all
    }

    /// What stood in each slot of a field, and whether a slot that had nothing is sure to be new.
    fn before(&self, field: &GeneratedField, previous_values: &PreviousValues) -> (Vec<Option<GeneratedValue>>, bool) {
        let (slots, live) = (pattern::slots(&field.pattern), field.live_text(previous_values.live));
        let earlier = previous_values.previous.and_then(|previous| {
            Some((previous, previous.fields.iter().find(|it| it.key == field.key && it.path == field.path)?))
        });
        let is_as_written = |(_, earlier): &(&Generated, &GeneratedField)| {
            !field.is_in_secret() || live.is_none_or(|text| pattern::capture(&earlier.pattern, text).is_some())
        };
        if let Some((previous, earlier)) = earlier.filter(is_as_written) {
            let olds = pattern::slots(&earlier.pattern);
            // One of the two was cut at a stated word that a password has by chance, so no part stands for the whole.
            if olds.len() != slots.len() && (pattern::is_whole(&earlier.pattern) || pattern::is_whole(&field.pattern)) {
                return (vec![None; slots.len()], false);
            }
            let counterpart = |(at, slot): (usize, &pattern::Slot)| {
                let is_alike = |old: &&pattern::Slot| {
                    let is_bare = |it: &pattern::Slot| !it.before.ends_with(|it: char| it.is_ascii_punctuation());
                    (old.before.chars().last() == slot.before.chars().last() || (is_bare(old) && is_bare(slot)))
                        && old.after == slot.after
                };
                let by_line = olds.iter().filter(|old| old.before == slot.before).collect::<Vec<_>>();
                let old = match by_line[..] {
                    [only] if slots.iter().filter(|it| it.before == slot.before).count() == 1 => Some(only),
                    _ => olds.get(at).filter(|_| olds.len() == slots.len()).filter(is_alike),
                };
                previous.values.get(old?.value).cloned()
            };
            let found: Vec<_> = slots.iter().enumerate().map(counterpart).collect();
            let is_clear = found.iter().flatten().count() >= olds.len();
            return (found, is_clear);
        }
        let kind = |slot: &pattern::Slot| self.values.get(slot.value).map_or(ValueKind::Passing, |it| it.kind);
        match live.and_then(|text| pattern::capture(&field.pattern, text)) {
            Some(texts) => {
                let old =
                    |(slot, text): (_, String)| (!text.is_empty()).then(|| GeneratedValue::new(&text, kind(slot)));
                (slots.iter().zip(texts).map(old).collect(), true)
            }
            None => {
                (vec![None; slots.len()], live.is_none() || (previous_values.previous.is_some() && earlier.is_none()))
            }
        }
    }
}

/// `made` are the certificates of the new render. An issuer that is not among them was looked up, and has to be the same.
fn serves_for(old: &GeneratedValue, new: &GeneratedValue, made: &[CertificateFacts], now: Timestamp) -> bool {
    old.certificate().zip(new.certificate()).is_some_and(|(has, wanted)| {
        let has_issuer = has.authority_key == wanted.authority_key
            || wanted.authority_key.is_empty()
            || made.iter().any(|issuer| wanted.is_issued_by(issuer));
        old.request == new.request && now < has.renew_at && has_issuer
    })
}
