//! Lets many tasks hear of changes through one watch, which remembers only what somebody listens for.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
    sync::Arc,
};

use chandler_core::object::{Key, Kind, resource_version};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::Event;

/// For each key that has a listener, the newest resource version seen; 0 if it is gone.
pub struct ChangeNotifier<K>(Arc<Mutex<HashMap<K, watch::Sender<u64>>>>);

impl<K> Clone for ChangeNotifier<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K> Default for ChangeNotifier<K> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Eq + Hash + Clone> ChangeNotifier<K> {
    /// Listen first and read the object afterwards, and no change is missed.
    pub fn listen(&self, key: K) -> watch::Receiver<u64> {
        self.0.lock().entry(key).or_insert_with(|| watch::channel(0).0).subscribe()
    }

    /// Returns whether anybody listens.
    pub fn send(&self, key: &K, version: u64) -> bool {
        let mut senders = self.0.lock();
        let heard = senders.get(key).is_some_and(|sender| sender.send(version).is_ok());
        if !heard {
            senders.remove(key);
        }
        heard
    }

    pub fn keys(&self) -> HashSet<K> {
        self.0.lock().keys().cloned().collect()
    }
}

/// Feeds [`ChangeNotifier`] from the watch of one kind.
pub struct Versions {
    kind: Kind,
    signals: ChangeNotifier<Key>,
    /// While a list runs, the keys that it has shown.
    listed: Option<HashSet<Key>>,
}

impl Versions {
    pub fn new(kind: Kind, signals: ChangeNotifier<Key>) -> Self {
        Self { kind, signals, listed: None }
    }

    /// Returns whether a listener was told.
    pub fn observe(&mut self, event: &Event) -> bool {
        match event {
            Event::Init => self.listed = Some(HashSet::new()),
            Event::InitApply(object) | Event::Apply(object) => {
                let key = Key::of(&self.kind, object);
                let heard = self.signals.send(&key, resource_version(object));
                if heard && let Some(listed) = &mut self.listed {
                    listed.insert(key);
                }
                return heard;
            }
            Event::Delete(object) => return self.signals.send(&Key::of(&self.kind, object), 0),
            Event::InitDone => {
                let vanished = &self.signals.keys() - &self.listed.take().unwrap_or_default();
                return vanished.iter().filter(|key| self.signals.send(key, 0)).count() > 0;
            }
            Event::Failed(_) | Event::Recovered => {}
        }
        false
    }
}
