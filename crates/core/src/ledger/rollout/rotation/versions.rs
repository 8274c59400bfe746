//! From what a secret's sources hold to its versions.
//!
//! A version has one value for each source, since the source may differ by member, and knows which members have which.
//! A member whose entry names a source that its version lacks stays on the one that it had. So an edit of `from` makes a
//! new version like any other. A source that replaces none is added to all versions, so its first delivery is not
//! staged. Its members are unconfirmed until they have shown that it is a first delivery.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Indexes, Name};
use serde::{Deserialize, Serialize};

use super::{Offer, Offers, RolloutState, Rotation, RotationInputs, SpecRevision, offers::offered};
use crate::object::{Digest, Key, Kind};

/// By the source's `namespace/name`.
pub type Values = BTreeMap<Name, Digest>;

/// For each source that is there and consents, the indexes of the members whose entries name it.
pub type Wishes = BTreeMap<Name, BTreeSet<u32>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Version {
    pub(super) values: Values,
    /// By source. It outlasts a value whose consent is withdrawn, since the copies have still to be found and deleted.
    pub(super) members: BTreeMap<Name, Indexes>,
}

impl Version {
    pub(super) fn source_of(&self, index: u32) -> Option<&Name> {
        self.members.iter().find(|(_, members)| members.contains(index)).map(|(source, _)| source)
    }

    /// Gives each member the source that it names, if this version has a value of that.
    pub(super) fn seat(&mut self, wishes: &Wishes) {
        let granted: Vec<_> = wishes.iter().filter(|(source, _)| self.values.contains_key(*source)).collect();
        let moving: BTreeSet<u32> = granted.iter().flat_map(|(_, members)| members.iter().copied()).collect();
        self.keep_members(|index| !moving.contains(&index));
        for (source, members) in granted {
            let seated = self.members.entry(source.clone()).or_default();
            *seated = seated.iter().chain(members.iter().copied()).collect();
        }
    }

    fn keep_members(&mut self, stays: impl Fn(u32) -> bool) {
        for members in self.members.values_mut() {
            *members = members.iter().filter(|index| stays(*index)).collect();
        }
        self.members.retain(|_, members| !members.is_empty());
    }
}

pub(super) fn source_name(source: &Key) -> Name {
    format!("{}/{}", source.namespace, source.name).into()
}

pub fn source_key(name: &str) -> Key {
    let (namespace, name) = name.split_once('/').unwrap_or_default();
    Key::new(Kind::Secret, &namespace.into(), name)
}

pub(super) fn wishes(inputs: &RotationInputs) -> Wishes {
    let is_offered = |source: &Key| matches!(inputs.offers.named.get(source), Some(Offer::Value(_)));
    let mut wishes = Wishes::new();
    for (member, index) in &inputs.observed.indexes {
        if let Some(source) = (inputs.source_of)(member).filter(is_offered) {
            wishes.entry(source_name(&source)).or_default().insert(*index);
        }
    }
    wishes
}

impl Rotation {
    pub(super) fn wanted_value(&self, source: &Name) -> Option<Digest> {
        self.versions.get(&self.rollout.wanted?)?.values.get(source).copied()
    }

    pub(super) fn given_to(&self, member: &Name) -> Option<&Version> {
        self.versions.get(&self.rollout.revision_of(member)?)
    }

    pub(super) fn sources_in_versions(&self) -> BTreeSet<&Name> {
        self.versions.values().flat_map(|it| it.values.keys().chain(it.members.keys())).collect()
    }

    /// Whether it has taken in all that its sources say.
    pub fn has_heard(&self, offers: &Offers) -> bool {
        offered(&offers.named)
            .all(|(it, offer)| self.wanted_value(&it) == Some(offer.value) || self.relapse(&it, offer).is_some())
            && self.new_leaks(offers).iter().all(BTreeMap::is_empty)
    }

    /// No value outlives its source's consent.
    pub(super) fn forget_refused(&mut self, offers: &Offers) {
        for (source, _) in offers.named.iter().chain(&offers.former).filter(|(_, offer)| **offer == Offer::Refusal) {
            for version in self.versions.values_mut() {
                version.values.remove(&source_name(source));
            }
        }
        let is_empty = !self.versions.is_empty() && self.versions.values().all(|it| it.values.is_empty());
        if is_empty && offers.former.is_empty() {
            let RolloutState { paused, paused_at, .. } = self.rollout;
            self.rollout = RolloutState { paused, paused_at, ..RolloutState::default() };
            (self.versions, self.unconfirmed, self.exposed, self.lifted_by) = Default::default();
        }
    }

    /// Whether every member has what the named sources hold, and nothing is held back or in doubt.
    pub(super) fn is_over(&self, RotationInputs { offers, is_in_doubt, .. }: &RotationInputs) -> bool {
        let is_wanted = |(source, offer): (&Key, &Offer)| {
            offer.value().is_some_and(|it| self.wanted_value(&source_name(source)) == Some(it.value))
        };
        self.is_settled() && self.rollout.reversal.is_none() && !is_in_doubt && offers.named.iter().all(is_wanted)
    }

    /// A source's name or a selector may only be mistyped. So what no member is left for goes once the rotation is over.
    pub(super) fn forget_unnamed(&mut self, inputs: &RotationInputs) {
        let Offers { named, former } = inputs.offers;
        for (source, history) in &mut self.sources {
            let source = source_key(source);
            history.is_unnamed = !named.contains_key(&source) || former.contains_key(&source);
        }
        if !self.is_over(inputs) {
            return;
        }
        let is_named = |source: &Name| named.contains_key(&source_key(source));
        for version in self.versions.values_mut() {
            version.keep_members(|index| self.members.contains(index));
            version.values.retain(|source, _| is_named(source) || version.members.contains_key(source));
        }
        let kept: BTreeSet<_> = self.sources_in_versions().into_iter().cloned().collect();
        self.sources.retain(|source, history| kept.contains(source) || history.has_leaked());
    }

    /// Returns the version that the sources come to.
    pub(super) fn take_values(&mut self, inputs: &RotationInputs, wishes: &Wishes) -> Option<Digest> {
        let (mut current, mut new) = (Values::new(), BTreeSet::new());
        for (source, offer) in offered(&inputs.offers.named) {
            if self.relapse(&source, offer).is_some() {
                continue;
            }
            self.note(&source, offer);
            if !self.versions.values().any(|it| it.values.contains_key(&source))
                && self.add_source(&source, offer.value, wishes)
            {
                new.insert(source_key(&source));
            }
            current.insert(source, offer.value);
        }
        if !new.is_empty() {
            let has_new = |member: &&Name| (inputs.source_of)(member).is_none_or(|source| new.contains(&source));
            let members = inputs.observed.fleet.clusters.keys().filter(|it| !self.exposed.contains(*it));
            self.unconfirmed.extend(members.filter(has_new).cloned());
        }
        if !current.is_empty() && self.rollout.wanted.is_none_or(|id| !self.versions.contains_key(&id)) {
            self.begin_with(current.clone(), inputs);
        }
        self.versions.values_mut().for_each(|version| version.seat(wishes));
        let wanted = self.rollout.wanted?;
        let mut next = self.versions.get(&wanted)?.clone();
        next.values.extend(current);
        next.seat(wishes);
        // A source that every member has left makes no difference.
        let in_effect = |version: &Version| {
            let counts =
                |it: &Name| version.members.contains_key(it) || inputs.offers.named.contains_key(&source_key(it));
            let mut values = version.values.clone();
            values.retain(|source, _| counts(source));
            values
        };
        next.values = in_effect(&next);
        let has_same = |id: &Digest| self.versions.get(id).is_some_and(|it| in_effect(it) == next.values);
        let known =
            self.rollout.complete.into_iter().chain([wanted]).chain(self.versions.keys().copied()).find(has_same);
        let id = known.unwrap_or_else(|| name(&next.values, &self.versions.keys().collect()));
        self.versions.entry(id).or_insert(next);
        Some(id)
    }

    /// Adds a source's first value to each version in which it replaces no other source. Returns whether that gives it
    /// to some member with no stage.
    fn add_source(&mut self, source: &Name, value: Digest, wishes: &Wishes) -> bool {
        let (in_use, mut is_given) = (self.rollout.in_use(), self.versions.is_empty());
        for (id, version) in &mut self.versions {
            let mut members = wishes.get(source).into_iter().flatten();
            if members.all(|index| version.source_of(*index).is_none_or(|had| had == source)) {
                version.values.insert(source.clone(), value);
                is_given |= in_use.contains(id);
            }
        }
        is_given
    }

    /// Makes these values the only version, which every member is to have.
    pub(super) fn begin_with(&mut self, values: Values, inputs: &RotationInputs) {
        let revision = name(&values, &BTreeSet::new());
        let spec_revision = SpecRevision { revision, ..Default::default() };
        let first = RolloutState::first(Some(&spec_revision), inputs.controls, true, inputs.now);
        self.rollout = RolloutState { paused: self.rollout.paused, paused_at: self.rollout.paused_at, ..first };
        self.versions = [(revision, Version { values, ..Version::default() })].into();
        self.lifted_by = None;
    }
}

/// A version with one source is named as its value is. One that has gained or lost a source keeps its name.
fn name(values: &Values, taken: &BTreeSet<&Digest>) -> Digest {
    let mut name = values.values().copied().reduce(|a, b| Digest::of([a.bytes(), b.bytes()])).unwrap_or_default();
    while taken.contains(&name) {
        name = Digest::of([name.bytes()]);
    }
    name
}
