//! A reflector that keeps one fact about each object, and not the object.

use std::{borrow::Cow, sync::Arc};

use chandler_core::object::{Key, Kind, MemoryQuota};
use kube::runtime::{
    reflector::{Lookup, ObjectRef, Store, store::Writer},
    watcher,
};
use serde_json::Value;

use super::Event;

/// Whoever can write in a namespace decides how many objects it has.
const OBJECTS_PER_NAMESPACE: usize = 4096;

pub struct Index<T: Clone + 'static> {
    writer: Writer<Extract<T>>,
    store: Store<Extract<T>>,
    per_namespace: usize,
    quota: MemoryQuota,
}

#[derive(Clone)]
struct Extract<T> {
    key: Key,
    value: Option<T>,
}

impl<T: Clone + PartialEq> Default for Index<T> {
    fn default() -> Self {
        Self::with_room(OBJECTS_PER_NAMESPACE)
    }
}

impl<T: Clone + PartialEq> Index<T> {
    pub fn with_room(per_namespace: usize) -> Self {
        let writer = Writer::default();
        Self { store: writer.as_reader(), writer, per_namespace, quota: quota(per_namespace) }
    }

    /// Keeps the objects for which `read` has a value. Returns whether the index may have changed.
    pub fn observe(&mut self, event: &Event, read: impl FnOnce(&Value) -> Option<T>) -> bool {
        let (object, value) = match event {
            Event::InitApply(object) | Event::Apply(object) => (object, read(object)),
            Event::Delete(object) => (object, None),
            Event::Init => {
                self.quota = quota(self.per_namespace);
                self.writer.apply_watcher_event(&watcher::Event::Init);
                return false;
            }
            Event::InitDone => {
                self.writer.apply_watcher_event(&watcher::Event::InitDone);
                return true;
            }
            Event::Failed(_) | Event::Recovered => return false,
        };
        // One index holds one kind, so any will do.
        let key = Key::of(&Kind::ConfigMap, object);
        let fits = self.quota.charge(&key, value.is_some().into());
        let fact = Extract { key, value: value.filter(|_| fits) };
        let before = self.store.get(&fact.to_object_ref(()));
        // What a list adds counts at once, since it may guard a namespace. What it lacks goes only at its end.
        if matches!(event, Event::InitApply(_)) {
            if fact.value.is_none() {
                return false;
            }
            self.writer.apply_watcher_event(&watcher::Event::InitApply(fact.clone()));
        }
        let is_new = before.as_ref().and_then(|it| it.value.as_ref()) != fact.value.as_ref();
        let event = if fact.value.is_some() { watcher::Event::Apply(fact) } else { watcher::Event::Delete(fact) };
        self.writer.apply_watcher_event(&event);
        is_new
    }

    /// In no order.
    pub fn values(&self) -> impl Iterator<Item = T> + use<T> {
        self.store.state().into_iter().filter_map(|fact: Arc<Extract<T>>| fact.value.clone())
    }

    pub fn has(&self, namespace: &str, name: &str) -> bool {
        self.store.get(&ObjectRef::new(name).within(namespace)).is_some()
    }
}

fn quota(per_namespace: usize) -> MemoryQuota {
    MemoryQuota::new(per_namespace, usize::MAX / 2)
}

/// A store needs only the name and the namespace.
impl<T> Lookup for Extract<T> {
    type DynamicType = ();

    fn name(&self) -> Option<Cow<'_, str>> {
        Some(self.key.name.as_str().into())
    }

    fn namespace(&self) -> Option<Cow<'_, str>> {
        Some(self.key.namespace.as_str().into())
    }

    fn kind((): &()) -> Cow<'_, str> {
        Cow::default()
    }

    fn group((): &()) -> Cow<'_, str> {
        Cow::default()
    }

    fn version((): &()) -> Cow<'_, str> {
        Cow::default()
    }

    fn plural((): &()) -> Cow<'_, str> {
        Cow::default()
    }

    fn resource_version(&self) -> Option<Cow<'_, str>> {
        None
    }

    fn uid(&self) -> Option<Cow<'_, str>> {
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(namespace: &str, name: &str) -> Value {
        json!({ "metadata": { "namespace": namespace, "name": name } })
    }

    fn seen(namespace: &str, name: &str) -> Event {
        Event::Apply(object(namespace, name))
    }

    #[test]
    fn a_full_namespace_takes_no_room_from_another_and_a_list_adds_at_once_but_removes_at_its_end() {
        let mut index = Index::with_room(1);
        let changes = [
            seen("a", "1"),
            seen("a", "1"),
            seen("a", "2"),
            seen("b", "1"),
            Event::Init,
            Event::InitApply(object("a", "2")),
        ];
        assert_eq!(changes.map(|event| index.observe(&event, |_| Some(()))), [true, false, false, true, false, true]);
        assert!(index.has("a", "1") && index.has("a", "2") && index.has("b", "1"));
        assert!(index.observe(&Event::InitDone, |_| None));
        assert!(index.has("a", "2") && index.values().count() == 1);
        assert!(index.observe(&seen("a", "2"), |_| None) && index.values().count() == 0);
    }
}
