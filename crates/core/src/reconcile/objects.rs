//! One cluster's objects, by key.

use std::{borrow::Borrow, collections::BTreeMap};

use chandler_api::Name;
use internment::ArcIntern;

use super::tracked::TrackedObject;
use crate::object::{Key, Kind};

/// Members mostly have the same keys, so each is stored once. The boxes keep the vacant places of the map small.
#[derive(Default)]
pub struct TrackedObjects(BTreeMap<SharedKey, Box<TrackedObject>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SharedKey(ArcIntern<Key>);

impl Borrow<Key> for SharedKey {
    fn borrow(&self) -> &Key {
        &self.0
    }
}

impl TrackedObjects {
    pub fn get(&self, key: &Key) -> Option<&TrackedObject> {
        self.0.get(key).map(|tracked| &**tracked)
    }

    pub fn get_mut(&mut self, key: &Key) -> Option<&mut TrackedObject> {
        self.0.get_mut(key).map(|tracked| &mut **tracked)
    }

    pub fn get_or_add(&mut self, key: &Key) -> &mut TrackedObject {
        self.0.entry(SharedKey(ArcIntern::new(key.clone()))).or_default()
    }

    pub fn remove(&mut self, key: &Key) -> Option<Box<TrackedObject>> {
        self.0.remove(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &TrackedObject)> {
        self.0.iter().map(|(key, tracked)| (&*key.0, &**tracked))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Key, &mut TrackedObject)> {
        self.0.iter_mut().map(|(key, tracked)| (&*key.0, &mut **tracked))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.iter().map(|(key, _)| key)
    }

    pub fn in_namespace<'s>(&'s self, namespace: &'s Name) -> impl Iterator<Item = (&'s Key, &'s TrackedObject)> {
        let from_first = self.0.range::<Key, _>(Key::new(Kind::Namespace, namespace, "")..);
        from_first.map(|(key, tracked)| (&*key.0, &**tracked)).take_while(move |(key, _)| key.namespace == *namespace)
    }
}
