//! Follows what a member's ExternalSecrets read through Chandler's stores, so that a status can name those that an
//! unstated `Declared` shuts out. It runs only for a member that has such access somewhere.

use std::{sync::Arc, time::Duration};

use chandler_api::Name;
use chandler_client::{
    Connection, discover,
    watch::{Event, Watch},
};
use chandler_core::{
    json::ObjectExt,
    ledger::StoreReaders,
    neighbours::eso::ExternalSecretSpec,
    object::{Category, Cause, Key, Kind, ManagedMetadata, MemoryQuota, short},
    plan::Role,
};
use serde_json::Value;
use tokio::{sync::watch, time::timeout};

use crate::worker::context::WorkerContext;

const BYTES_PER_NAMESPACE: usize = 64 << 10;
const BYTES_IN_ALL: usize = 1 << 20;
/// Discovery lags a CRD's change, and a kind can appear with no CRD event.
const WHILE_MISSING: Duration = Duration::from_secs(10);

pub async fn follow(context: WorkerContext, connection: Connection, mut definitions: watch::Receiver<u64>) {
    let publish = |readers: &Arc<StoreReaders>| context.report(|report| report.readers = readers.clone());
    loop {
        if let Ok(Some(served)) = discover(&connection.client, &Kind::ExternalSecret).await {
            let mut watch = Watch::new(&connection, served.objects(&Kind::ExternalSecret, ""), false);
            let (mut table, mut is_listed) = (ReaderTable::new(), false);
            loop {
                let is_news = match watch.next().await {
                    Event::Init => {
                        (table, is_listed) = (ReaderTable::new(), false);
                        false
                    }
                    Event::InitDone => !std::mem::replace(&mut is_listed, true),
                    Event::InitApply(object) | Event::Apply(object) => table.set(&object, sources(&object)),
                    Event::Delete(object) => table.set(&object, Vec::new()),
                    Event::Failed(failure) if failure.cause == Cause::NotFound => break,
                    Event::Failed(_) | Event::Recovered => false,
                };
                if is_news && is_listed {
                    publish(&table.readers);
                }
            }
            publish(&Arc::default());
        }
        drop(timeout(WHILE_MISSING, definitions.changed()).await);
    }
}

/// Those that Chandler writes for its copies read only what is declared.
fn sources(object: &Value) -> Vec<Option<Name>> {
    if ManagedMetadata::read(&Key::of(&Kind::ExternalSecret, object), object)
        .is_some_and(|it| it.record.class == Category::Store)
    {
        return Vec::new();
    }
    let spec: ExternalSecretSpec = object.spec_as();
    spec.reads_through(Role::Reader.store()).map(|name| name.map(|name| short(name))).collect()
}

struct ReaderTable {
    readers: Arc<StoreReaders>,
    quota: MemoryQuota,
}

impl ReaderTable {
    fn new() -> Self {
        Self { readers: Arc::default(), quota: MemoryQuota::new(BYTES_PER_NAMESPACE, BYTES_IN_ALL) }
    }

    /// Returns whether that is news.
    fn set(&mut self, object: &Value, sources: Vec<Option<Name>>) -> bool {
        let key = Key::of(&Kind::ExternalSecret, object);
        let sizes = sources.iter().map(|name| 64 + name.as_ref().map_or(0, |it| it.len()));
        let bytes = if sources.is_empty() { 0 } else { sizes.sum::<usize>() + key.namespace.len() + key.name.len() };
        let sources = (self.quota.charge(&key, bytes) && bytes > 0).then_some(sources);
        let id = (key.namespace, key.name);
        if self.readers.get(&id) == sources.as_ref() {
            return false;
        }
        match sources {
            Some(sources) => Arc::make_mut(&mut self.readers).insert(id, sources),
            None => Arc::make_mut(&mut self.readers).remove(&id),
        };
        true
    }
}
