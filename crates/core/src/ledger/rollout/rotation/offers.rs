//! What each source of a staged copy has for it now.

use std::collections::BTreeMap;

use chandler_api::Name;
use jiff::Timestamp;

use super::{Rotation, versions::source_name};
use crate::{
    object::{Digest, Key},
    plan::{SecretCopy, StagedCopy},
    secrets::{PREVIOUS, SourceOrigin, SourceSecret, SourceSecretState, SourceSecrets},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Offer {
    Value(Offered),
    /// It is missing or cannot be read, or its entry has a flaw.
    Nothing,
    /// It does not consent.
    Refusal,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Offered {
    /// Names the content, less what is `withheld`.
    pub value: Digest,
    /// A digest of its annotation `chandler.dev/leaked`.
    pub mark: Option<Digest>,
    /// When that was set, if it names this copy.
    pub declared_at: Option<Timestamp>,
    /// Each of the secret keys in that content, with the name of its value.
    pub keys: Vec<(Name, Digest)>,
    /// Likewise, each `<key>.previous` that holds a leaked value.
    pub withheld: Vec<(Name, Digest)>,
    pub origin: SourceOrigin,
}

/// By source.
#[derive(Debug, Default)]
pub struct Offers {
    /// Those that the entries name.
    pub named: BTreeMap<Key, Offer>,
    /// Those that a version has, and no sound entry names. They give no new value, but their consent and leaks count.
    pub former: BTreeMap<Key, Offer>,
}

impl Offered {
    pub fn withheld_keys(&self) -> Vec<Name> {
        self.withheld.iter().map(|(name, _)| name.clone()).collect()
    }
}

impl Offer {
    pub fn value(&self) -> Option<&Offered> {
        if let Self::Value(offered) = self { Some(offered) } else { None }
    }
}

/// Those that have a value, each by its `namespace/name`.
pub(super) fn offered(offers: &BTreeMap<Key, Offer>) -> impl Iterator<Item = (Name, &Offered)> {
    offers.iter().filter_map(|(source, offer)| Some((source_name(source), offer.value()?)))
}

impl Rotation {
    /// `None` until every source has been read.
    pub fn offers(&self, copy: &StagedCopy, table: &SourceSecrets) -> Option<Offers> {
        let offer = |entry: &SecretCopy| {
            let state = table.secrets.get(&entry.source)?;
            Some(match (state.offered_to(&copy.key, entry), &**state) {
                (Some(found), _) => Offer::Value(Offered {
                    origin: SourceOrigin::new(entry, found),
                    ..self.read(&copy.key, &entry.source, found)
                }),
                (None, SourceSecretState::Found(_)) => Offer::Refusal,
                (None, _) => Offer::Nothing,
            })
        };
        let mut offers = Offers::default();
        for entry in copy.entries.values().filter(|entry| entry.flaw.is_none()) {
            if !offers.named.contains_key(&entry.source) {
                offers.named.insert(entry.source.clone(), offer(entry)?);
            }
        }
        let like = copy.entries.values().next()?;
        for (source, origin) in self.origins().into_iter().filter(|(source, _)| !offers.named.contains_key(source)) {
            let former = offer(&origin.entry(&source, like))?;
            offers.former.insert(source, former);
        }
        for entry in copy.entries.values() {
            offers.named.entry(entry.source.clone()).or_insert(Offer::Nothing);
        }
        Some(offers)
    }

    /// For a command that knows no entries: what the sources in `table` say, if they consent.
    pub fn presumed_offers(&self, copy: &Key, table: &SourceSecrets) -> Offers {
        let mut offers = Offers::default();
        for (source, state) in &table.secrets {
            let SourceSecretState::Found(found) = &**state else { continue };
            let is_former = self.sources.get(&source_name(source)).is_some_and(|it| it.is_unnamed);
            let all = if is_former { &mut offers.former } else { &mut offers.named };
            all.insert(source.clone(), Offer::Value(self.read(copy, source, found)));
        }
        offers
    }

    /// What a source keeps in `<key>.previous` when it declares a leak is an earlier value too.
    fn read(&self, copy: &Key, source: &Key, found: &SourceSecret) -> Offered {
        let all = found.secret_ids(copy);
        let mark = found.leak.as_deref().map(|text| Digest::of([text]));
        let marked = Offered { mark, declared_at: found.leak_declared_for(copy), ..Offered::default() };
        let declares = self.has_new_mark(&source_name(source), &marked);
        let is_current = |id: &Digest| all.iter().any(|(name, it)| it == id && !name.ends_with(PREVIOUS));
        let is_withheld = |(name, id): &(Name, Digest)| {
            name.ends_with(PREVIOUS) && !is_current(id) && (declares || self.leaked_keys.contains(id))
        };
        let (withheld, keys) = all.iter().cloned().partition(is_withheld);
        let offered = Offered { keys, withheld, ..marked };
        Offered { value: found.without(&offered.withheld_keys()).value_id(copy, source), ..offered }
    }
}
