//! What a rotation remembers of its sources' values, and what it does when they are declared leaked.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Name, Reason, keys};
use serde::{Deserialize, Serialize};

use super::{
    Offer, Offered, Offers, Rotation, RotationInputs,
    offers::offered,
    versions::{Values, Wishes, source_key, source_name},
};
use crate::{
    object::{Digest, Key, Problem},
    secrets::SourceOrigin,
};

/// How many contents and marks are remembered of one source, and of all sources of one copy.
const REMEMBERED: (usize, usize) = (100, 4000);
/// Likewise, how many values of single keys.
const REMEMBERED_KEYS: (usize, usize) = (4000, 8000);

/// Each list has the newest last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SourceHistory {
    pub(super) origin: SourceOrigin,
    /// The contents that it has had since the last leak.
    values: Vec<Digest>,
    /// The values of their secret keys.
    keys: Vec<Digest>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    leaked: Vec<Digest>,
    /// The texts of `chandler.dev/leaked` that were acted on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    marks: Vec<Digest>,
    /// No sound entry names it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_unnamed: bool,
}

impl SourceHistory {
    pub fn has_leaked(&self) -> bool {
        !self.leaked.is_empty()
    }
}

fn remember(list: &mut Vec<Digest>, new: impl IntoIterator<Item = Digest>, most: usize) {
    let new: BTreeSet<_> = new.into_iter().collect();
    list.retain(|known| !new.contains(known));
    list.extend(new);
    list.drain(..list.len().saturating_sub(most));
}

fn ids(keys: &[(Name, Digest)]) -> impl Iterator<Item = Digest> {
    keys.iter().map(|(_, id)| *id)
}

impl Rotation {
    fn share_of(&self, (one, all): (usize, usize)) -> usize {
        (all / self.sources.len().max(1)).clamp(all / 1000, one)
    }

    pub(super) fn note(&mut self, source: &Name, offer: &Offered) {
        let (most, most_keys) = (self.share_of(REMEMBERED), self.share_of(REMEMBERED_KEYS));
        let first = || SourceHistory { marks: offer.mark.into_iter().collect(), ..SourceHistory::default() };
        let history = self.sources.entry(source.clone()).or_insert_with(first);
        history.origin.clone_from(&offer.origin);
        remember(&mut history.values, [offer.value], most);
        remember(&mut history.keys, ids(&offer.keys), most_keys);
    }

    /// The mark of a source that is seen for the first time may be for others, or of a leak that is long over.
    pub(super) fn has_new_mark(&self, source: &Name, offer: &Offered) -> bool {
        match self.sources.get(source) {
            Some(history) => offer.mark.is_some_and(|mark| !history.marks.contains(&mark)),
            None => offer.declared_at.zip(self.rollout.history.first()).is_some_and(|(at, newest)| newest.time <= at),
        }
    }

    /// Why no member gets what a source holds, if some of that was declared leaked. What another source of the copy
    /// had before a leak is barred too, unless this one has had it all along.
    pub(super) fn relapse(&self, source: &Name, offer: &Offered) -> Option<Problem> {
        if self.wanted_value(source) == Some(offer.value) {
            return None;
        }
        let (subject, cause) = (source_key(source), "a value that was declared leaked, so no member gets it");
        let message = if self.sources.get(source).is_some_and(|it| it.leaked.contains(&offer.value)) {
            format!("{subject} has gone back to {cause}: give it a new value")
        } else {
            let (key, _) = offer.keys.iter().find(|(_, id)| self.leaked_keys.contains(id))?;
            let otherwise = format!("if it is no secret, list it in the annotation {}", keys::NOT_SECRET);
            format!("the key {key} of {subject} has {cause}: give it a new value, or {otherwise}")
        };
        Some(Problem::new(Reason::RolloutHalted, message))
    }

    /// Why the members do not get all that their sources hold.
    pub(super) fn barred(&self, offers: &Offers) -> Option<Problem> {
        let withheld = |(source, offer): (Name, &Offered)| {
            let ((key, _), source) = (offer.withheld.first()?, source_key(&source));
            let cause = format!("the key {key} of {source} has a value that was declared leaked");
            Some(Problem::new(Reason::RolloutWaiting, format!("{cause}, so the copies go without it: remove it")))
        };
        let relapse = offered(&offers.named).find_map(|(source, offer)| self.relapse(&source, offer));
        relapse.or_else(|| offered(&offers.named).find_map(withheld))
    }

    /// Of the named sources and then of the former ones, those that declare a leak which has not been acted on.
    pub(super) fn new_leaks<'a>(&self, offers: &'a Offers) -> [BTreeMap<Name, &'a Offered>; 2] {
        let declares = |(source, offer): &(Name, &Offered)| self.has_new_mark(source, offer);
        let named = offered(&offers.named).filter(declares).filter(|(it, offer)| self.relapse(it, offer).is_none());
        [named.collect(), offered(&offers.former).filter(declares).collect()]
    }

    /// The rollout of a source that has not leaked goes on as it was. Returns whether any has.
    pub(super) fn take_leaks(&mut self, inputs: &RotationInputs, wishes: &Wishes) -> bool {
        let [named, former] = self.new_leaks(inputs.offers);
        for (source, offer) in &former {
            // Nobody renews a source that is no longer used, so what it holds has leaked unless it is new.
            let is_renewed = self.sources.get(source).is_some_and(|it| !it.values.contains(&offer.value));
            let in_use = offered(&inputs.offers.named).filter(|(it, offer)| self.relapse(it, offer).is_none());
            let keys = in_use.map(|(_, it)| it).chain(is_renewed.then_some(*offer)).flat_map(|it| it.keys.clone());
            let spared = Offered { value: Digest::default(), keys: keys.collect(), ..(*offer).clone() };
            self.bar(source, &spared);
            self.leave(source, inputs, wishes);
        }
        for (source, offer) in &named {
            self.bar(source, offer);
            self.replace(source, offer, inputs, wishes);
        }
        !(named.is_empty() && former.is_empty())
    }

    fn complete_value(&self, source: &Name) -> Option<Digest> {
        self.versions.get(&self.rollout.complete?)?.values.get(source).copied()
    }

    /// By source, the newest values that have failed or been undone.
    pub fn rejected(&self) -> BTreeMap<Name, Digest> {
        let rollout = &self.rollout;
        let wanted = rollout.wanted.and_then(|id| self.versions.get(&id));
        let mut values = wanted.map(|it| it.values.clone()).unwrap_or_default();
        let is_stopped = rollout.reversal.is_some() || rollout.failed().next().is_some();
        let has_failed = self.is_level() && values.len() == 1 && self.failed_unstaged().next().is_some();
        values.retain(|source, value| has_failed || (is_stopped && self.complete_value(source) != Some(*value)));
        values
    }

    /// The source whose rejected value would go out at once if `leaked` were declared leaked now.
    /// `offers` lacks a source that is about to get new values.
    pub fn rejected_by_leak(&self, leaked: &Key, offers: &Offers) -> Option<Key> {
        let (name, rejected) = (source_name(leaked), self.rejected());
        if self.sources.get(&name)?.is_unnamed {
            // Its members would get the value of the source that they name.
            self.complete_value(&name)?;
            return rejected.keys().find(|it| self.complete_value(it).is_none()).map(|it| source_key(it));
        }
        let offered = offers.named.get(leaked).and_then(Offer::value)?;
        (rejected.get(&name) == Some(&offered.value)).then(|| leaked.clone())
    }

    /// A value that a key still has is none of the earlier ones, as a user name that stays.
    fn bar(&mut self, source: &Name, offer: &Offered) {
        let most = self.share_of(REMEMBERED);
        let history = self.sources.entry(source.clone()).or_default();
        let earlier = std::mem::take(&mut history.values).into_iter().filter(|it| *it != offer.value);
        remember(&mut history.leaked, earlier, most);
        remember(&mut history.marks, offer.mark, most);
        let earlier = std::mem::take(&mut history.keys).into_iter().chain(ids(&offer.withheld));
        self.bar_keys(earlier, offer);
    }

    fn bar_keys(&mut self, earlier: impl Iterator<Item = Digest>, present: &Offered) {
        let present: BTreeSet<_> = ids(&present.keys).collect();
        remember(&mut self.leaked_keys, earlier.filter(|id| !present.contains(id)), REMEMBERED_KEYS.1);
    }

    /// Puts the value of a named source into every version, in place of whatever its members had there.
    fn replace(&mut self, source: &Name, offer: &Offered, inputs: &RotationInputs, wishes: &Wishes) {
        let members = wishes.get(source).into_iter().flatten();
        let had = self.versions.values().flat_map(|it| members.clone().filter_map(move |index| it.source_of(*index)));
        let former: BTreeSet<_> =
            had.filter(|it| !inputs.offers.named.contains_key(&source_key(it))).cloned().collect();
        for former in &former {
            let earlier = self.sources.get(former).map(|it| it.keys.clone()).unwrap_or_default();
            self.bar_keys(earlier.into_iter(), offer);
        }
        if inputs.offers.named.len() == 1 || self.versions.is_empty() {
            self.begin_with(Values::from([(source.clone(), offer.value)]), inputs);
        }
        for version in self.versions.values_mut() {
            version.values.insert(source.clone(), offer.value);
            version.seat(wishes);
            version.values.retain(|it, _| !former.contains(it) || version.members.contains_key(it));
        }
        let (rollout, source) = (&mut self.rollout, Some(source_key(source)));
        for member in inputs.observed.fleet.clusters.keys().filter(|it| (inputs.source_of)(it) == source) {
            self.unconfirmed.remove(member);
            self.exposed.insert(member.clone());
            if rollout.revision_of(member).is_none() {
                rollout.clusters.entry(member.clone()).or_default().revision = rollout.complete.or(rollout.wanted);
            }
        }
    }

    /// Destroys the values of a former source. Its members get no newer one of it, which the spec no longer gives them,
    /// but the value of the source that they name.
    fn leave(&mut self, source: &Name, inputs: &RotationInputs, wishes: &Wishes) {
        for (member, index) in &inputs.observed.indexes {
            if self.given_to(member).and_then(|it| it.source_of(*index)) == Some(source) {
                self.unconfirmed.remove(member);
                self.exposed.insert(member.clone());
            }
        }
        let proved_first = [self.rollout.complete, self.rollout.wanted].into_iter().flatten();
        let known: Vec<_> = proved_first.filter_map(|id| Some(self.versions.get(&id)?.values.clone())).collect();
        let in_use = self.rollout.in_use();
        for (id, version) in &mut self.versions {
            version.values.remove(source);
            let Some(had) = version.members.remove(source).filter(|_| in_use.contains(id)) else { continue };
            let named = wishes.iter().filter(|(_, members)| members.iter().any(|index| had.contains(*index)));
            for (named, value) in named.filter_map(|(it, _)| Some((it, *known.iter().find_map(|all| all.get(it))?))) {
                version.values.entry(named.clone()).or_insert(value);
            }
        }
    }

    /// What is remembered once it has ended: which values have leaked, if any has.
    pub fn remains(&self) -> Option<Self> {
        let sources = self.sources.iter().filter(|(_, it)| it.has_leaked());
        let sources: BTreeMap<_, _> = sources.map(|(name, it)| (name.clone(), it.clone())).collect();
        let is_needed = !(sources.is_empty() && self.leaked_keys.is_empty());
        is_needed.then(|| Self { sources, leaked_keys: self.leaked_keys.clone(), ..Self::default() })
    }

    /// Each source that a version has or had, with what its last entry said of it.
    pub fn origins(&self) -> BTreeMap<Key, SourceOrigin> {
        let origin = |source| self.sources.get(source).map(|it: &SourceHistory| it.origin.clone()).unwrap_or_default();
        self.sources_in_versions().into_iter().map(|source| (source_key(source), origin(source))).collect()
    }
}
