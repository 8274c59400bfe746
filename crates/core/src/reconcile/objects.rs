//! One cluster's objects, by key.

use std::{
    borrow::Borrow,
    collections::{BTreeMap, BTreeSet},
};

use chandler_api::Name;
use internment::ArcIntern;
use jiff::Timestamp;

use super::{
    decision::{Decision, Step},
    queue::{Priority, Queue},
    tracked::TrackedObject,
};
use crate::object::{Key, Kind};

#[derive(Default)]
pub struct TrackedObjects {
    /// Members mostly have the same keys, so each is stored once. The boxes keep the vacant places of the map small.
    by_key: BTreeMap<SharedKey, Box<TrackedObject>>,
    /// How many objects are under way.
    under_way: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SharedKey(ArcIntern<Key>);

impl Borrow<Key> for SharedKey {
    fn borrow(&self) -> &Key {
        &self.0
    }
}

impl TrackedObjects {
    pub fn get(&self, key: &Key) -> Option<&TrackedObject> {
        self.by_key.get(key).map(|tracked| &**tracked)
    }

    pub fn get_mut(&mut self, key: &Key) -> Option<&mut TrackedObject> {
        self.by_key.get_mut(key).map(|tracked| &mut **tracked)
    }

    pub fn get_or_add(&mut self, key: &Key) -> &mut TrackedObject {
        self.by_key.entry(SharedKey(ArcIntern::new(key.clone()))).or_default()
    }

    /// Returns the decision's step if that may be taken now. An object that is neither desired nor there is dropped.
    pub fn note_decision(
        &mut self,
        key: &Key,
        decision: Decision,
        queue: &mut Queue,
        now: Timestamp,
    ) -> Option<(Priority, Step)> {
        let tracked = self.by_key.get_mut(key)?;
        self.under_way -= usize::from(tracked.is_under_way());
        let step = tracked.note_decision(key, decision, queue, now);
        self.under_way += usize::from(tracked.is_under_way());
        if tracked.is_empty() {
            self.remove(key);
        }
        step
    }

    fn remove(&mut self, key: &Key) -> Option<Box<TrackedObject>> {
        self.by_key.remove(key).inspect(|tracked| self.under_way -= usize::from(tracked.is_under_way()))
    }

    /// Takes the namespace off the claims on a kind that turned out to have none.
    pub fn make_cluster_scoped(&mut self, kind: &Kind) {
        let misplaced = self.keys().filter(|key| key.kind == *kind && !key.namespace.is_empty());
        for key in misplaced.cloned().collect::<Vec<_>>() {
            let Some(tracked) = self.remove(&key) else { continue };
            self.get_or_add(&Key::cluster_scoped(key.kind, key.name)).claims_mut().exchange(&[], tracked.claims());
        }
    }

    pub fn any_under_way(&self) -> bool {
        self.under_way > 0
    }

    pub fn live_keys(&self, kind: &Kind) -> BTreeSet<Key> {
        let present = self.iter().filter(|(key, tracked)| key.kind == *kind && tracked.live().is_some());
        present.map(|(key, _)| key.clone()).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &TrackedObject)> {
        self.by_key.iter().map(|(key, tracked)| (&*key.0, &**tracked))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Key, &mut TrackedObject)> {
        self.by_key.iter_mut().map(|(key, tracked)| (&*key.0, &mut **tracked))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.iter().map(|(key, _)| key)
    }

    pub fn in_namespace<'s>(&'s self, namespace: &'s Name) -> impl Iterator<Item = (&'s Key, &'s TrackedObject)> {
        let from_first = self.by_key.range::<Key, _>(Key::new(Kind::Namespace, namespace, "")..);
        from_first.map(|(key, tracked)| (&*key.0, &**tracked)).take_while(move |(key, _)| key.namespace == *namespace)
    }
}
