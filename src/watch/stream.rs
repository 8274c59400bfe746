//! A list and watch that never ends, and says when it fails and when it has recovered.

use std::time::Duration;

use futures::{StreamExt, stream::BoxStream};
use kube::{Api, core::ApiResource, runtime::watcher};
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{Backoff, Document};
use crate::connect::{Cause, Connection, Failure};

const PAGE_SIZE: u32 = 200;
/// A watch that has held this long counts as working.
const STEADY: Duration = Duration::from_secs(1);

pub enum Event {
    /// Every object follows, as `Seen`, up to `Listed`.
    Listing,
    Seen(Value),
    Gone(Value),
    Listed,
    Failed(Failure),
    Recovered,
}

pub struct Watch {
    connection: Connection,
    resource: ApiResource,
    namespace: Option<String>,
    metadata_only: bool,
    config: watcher::Config,
    stream: Option<BoxStream<'static, watcher::Result<watcher::Event<Value>>>>,
    backoff: Backoff,
    start_at: Instant,
    steady_at: Option<Instant>,
    failing: bool,
}

impl Watch {
    pub fn new(connection: &Connection, resource: ApiResource, metadata_only: bool) -> Self {
        // Over HTTP/2 a dead connection is found by pings. Over HTTP/1.1 only the end of the watch shows it.
        let seconds = if connection.multiplexed() { 60 + fastrand::u32(..30) } else { 8 };
        Self {
            connection: connection.clone(),
            resource,
            namespace: None,
            metadata_only,
            config: watcher::Config::default().page_size(PAGE_SIZE).timeout(seconds),
            stream: None,
            backoff: Backoff::default(),
            start_at: Instant::now(),
            steady_at: None,
            failing: false,
        }
    }

    #[must_use]
    pub fn within(mut self, namespace: &str) -> Self {
        self.namespace = Some(namespace.to_owned());
        self
    }

    #[must_use]
    pub fn labels(mut self, selector: &str) -> Self {
        self.config = self.config.labels(selector);
        self
    }

    #[must_use]
    pub fn fields(mut self, selector: &str) -> Self {
        self.config = self.config.fields(selector);
        self
    }

    /// Lists from the server's cache, which may be behind. The watch that follows catches up.
    #[must_use]
    pub fn cached(mut self) -> Self {
        self.config = self.config.any_semantic();
        self
    }

    /// Cancelling this loses nothing.
    pub async fn next(&mut self) -> Event {
        loop {
            let Some(stream) = &mut self.stream else {
                sleep_until(self.start_at).await;
                self.stream = Some(if self.metadata_only { self.open::<true>() } else { self.open::<false>() });
                continue;
            };
            let item = match self.steady_at {
                Some(at) => timeout_at(at, stream.next()).await.ok(),
                None => Some(stream.next().await),
            };
            let failure = match item {
                Some(Some(Ok(event))) => return self.translate(event),
                Some(Some(Err(error))) => Failure::from(error),
                Some(None) => Failure { cause: Cause::Gone, detail: "the watch ended".to_owned() },
                None => {
                    self.steady_at = None;
                    self.backoff.reset();
                    if std::mem::take(&mut self.failing) {
                        return Event::Recovered;
                    }
                    continue;
                }
            };
            // After any error all is listed again: the server may have been restored, and versions with it.
            // An expired version is routine, unless it keeps happening.
            let routine = failure.cause == Cause::Gone && self.backoff.failures() < 3;
            self.stream = None;
            self.steady_at = None;
            self.start_at = Instant::now() + self.backoff.pause();
            if !routine {
                self.failing = true;
                return Event::Failed(failure);
            }
        }
    }

    fn translate(&mut self, event: watcher::Event<Value>) -> Event {
        match event {
            watcher::Event::Init => Event::Listing,
            watcher::Event::InitApply(object) | watcher::Event::Apply(object) => Event::Seen(object),
            watcher::Event::Delete(object) => Event::Gone(object),
            watcher::Event::InitDone => {
                self.steady_at = (self.backoff.failures() > 0).then(|| Instant::now() + STEADY);
                Event::Listed
            }
        }
    }

    fn open<const METADATA: bool>(&self) -> BoxStream<'static, watcher::Result<watcher::Event<Value>>> {
        let client = self.connection.client.clone();
        let api = match &self.namespace {
            Some(namespace) => Api::<Document<METADATA>>::namespaced_with(client, namespace, &self.resource),
            None => Api::all_with(client, &self.resource),
        };
        let open = |event| match event {
            watcher::Event::<Document<METADATA>>::Init => watcher::Event::Init,
            watcher::Event::InitApply(document) | watcher::Event::Apply(document) => {
                watcher::Event::Apply(document.value)
            }
            watcher::Event::Delete(document) => watcher::Event::Delete(document.value),
            watcher::Event::InitDone => watcher::Event::InitDone,
        };
        watcher(api, self.config.clone()).map(move |item| item.map(open)).boxed()
    }
}
