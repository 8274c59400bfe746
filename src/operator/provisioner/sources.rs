//! Keeps the table of sources current, and tells the workers whose copies a change concerns.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use parking_lot::{Mutex, RwLock};
use tokio::sync::broadcast;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Shared,
    secret_watch::{
        SecretWatch, {self},
    },
};
use crate::{
    api::{Name, Side},
    object::{Failure, Key, Problem, explain},
    operator::process::spawn,
    reconcile::Apply,
    secrets::{SourceState, Sources},
};

/// A worker that falls further behind looks at all its copies.
const BACKLOG: usize = 1024;

pub struct SourceWatches {
    pub table: Arc<RwLock<Sources>>,
    changes: broadcast::Sender<Arc<[Key]>>,
    followed: Mutex<HashMap<Key, Followed>>,
}

struct Followed {
    /// By Platform.
    copies: BTreeMap<Name, Vec<Key>>,
    _task: AbortOnDropHandle<()>,
}

impl Default for SourceWatches {
    fn default() -> Self {
        Self { table: Arc::default(), changes: broadcast::Sender::new(BACKLOG), followed: Mutex::default() }
    }
}

impl SourceWatches {
    /// Each message has the copies whose source changed.
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<[Key]>> {
        self.changes.subscribe()
    }

    /// Notes which Platform a namespace of the provisioner serves.
    pub fn set_platform(&self, namespace: &Name, platform: Option<Name>) {
        let mut table = self.table.write();
        if table.platforms.get(namespace) == platform.as_ref() {
            return;
        }
        match platform {
            Some(platform) => table.platforms.insert(namespace.clone(), platform),
            None => table.platforms.remove(namespace),
        };
        drop(table);
        let followed = self.followed.lock();
        let copies = followed.values().flat_map(|source| source.copies.values().flatten());
        self.tell(copies.filter(|copy| copy.namespace == *namespace).cloned().collect());
    }

    fn set(&self, source: &Key, state: SourceState) {
        let followed = self.followed.lock();
        let Some(Followed { copies, .. }) = followed.get(source) else { return };
        let mut table = self.table.write();
        if table.secrets.get(source).is_none_or(|known| **known != state) {
            table.secrets.insert(source.clone(), state.into());
            self.tell(copies.values().flatten().cloned().collect());
        }
    }

    fn tell(&self, copies: Arc<[Key]>) {
        if !copies.is_empty() {
            // It fails only while there is no worker.
            let _ = self.changes.send(copies);
        }
    }
}

/// The sources of one Platform, which are followed until this is dropped.
pub struct Interest {
    shared: Arc<Shared>,
    platform: Name,
}

impl Interest {
    pub fn new(shared: &Arc<Shared>, platform: &Name) -> Self {
        Self { shared: shared.clone(), platform: platform.clone() }
    }

    /// `wanted` has the copies of each source.
    pub fn follow(&self, wanted: BTreeMap<Key, Vec<Key>>) {
        let watches = &self.shared.sources;
        let mut followed = watches.followed.lock();
        followed.values_mut().for_each(|source| drop(source.copies.remove(&self.platform)));
        for (source, copies) in wanted {
            let start = |source: &Key| Followed {
                copies: BTreeMap::new(),
                _task: spawn(follow(self.shared.clone(), source.clone())),
            };
            followed.entry(source).or_insert_with_key(start).copies.insert(self.platform.clone(), copies);
        }
        for (source, _) in followed.extract_if(|_, source| source.copies.is_empty()) {
            watches.table.write().secrets.remove(&source);
        }
    }
}

impl Drop for Interest {
    fn drop(&mut self) {
        self.follow(BTreeMap::new());
    }
}

async fn follow(shared: Arc<Shared>, source: Key) {
    let mut watch = SecretWatch::new(&shared, &source);
    loop {
        let failing =
            |failure: &Failure| shared.sources.set(&source, SourceState::Unreadable(unreadable(&source, failure)));
        let state = SourceState::read(&source, Box::pin(watch.read(failing)).await.as_ref(), &shared.signing_key);
        shared.sources.set(&source, state);
        watch.changed().await;
    }
}

/// Reads the values of a `Direct` copy into its manifest, which is dropped once it is written.
pub async fn fill(shared: &Shared, apply: &mut Apply) -> Result<(), Problem> {
    let Some(source) = apply.source().cloned() else { return Ok(()) };
    let secret = shared.read_secret(&secret_watch::path(&source)).await.map_err(|it| unreadable(&source, &it))?;
    apply.fill(secret.as_ref(), &SourceState::read(&source, secret.as_ref(), &shared.signing_key))
}

/// The reason is not the failure's own, which would be taken for the member's.
fn unreadable(source: &Key, failure: &Failure) -> Problem {
    let explained = explain(&format!("{source} on the provisioner"), Side::Provisioner, ("", "secrets"), failure);
    Problem { reason: crate::api::Reason::SyncFailed, ..explained }
}
