//! A list and watch that never ends, and says when it fails and when it has recovered.

use std::{sync::Arc, time::Duration};

use chandler_core::{
    json::{Meta, ObjectExt},
    object::{Cause, Failure},
};
use futures::{StreamExt, stream::BoxStream};
use kube::{Client, api::ListParams, core::Request};
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{
    Event,
    feed::{self, Query},
    watcher,
};
use crate::{Backoff, BoundedJson, Connection, LeanClient, outline::outline};

const PAGE_SIZE: u32 = 200;
/// A watch that has held this long counts as working.
const STEADY: Duration = Duration::from_secs(1);

enum WatchSource {
    Feed(Arc<LeanClient>),
    Watcher(Box<Client>),
}

pub struct Watch {
    source: WatchSource,
    query: Query,
    page_size: u32,

    is_listing: bool,
    stream: Option<BoxStream<'static, Result<Event, Failure>>>,
    backoff: Backoff,
    start_at: Instant,
    steady_at: Option<Instant>,
    failing: bool,
}

impl Watch {
    pub fn new(connection: &Connection, objects: Request, metadata_only: bool) -> Self {
        Self::lean(&connection.lean, objects, metadata_only)
    }

    /// For a worker.
    pub fn lean(client: &LeanClient, objects: Request, metadata_only: bool) -> Self {
        // Over HTTP/2 a dead connection is found by pings. Over HTTP/1.1 only the end of the watch shows it.
        let seconds = if client.multiplexed() { 60 + fastrand::u32(..30) } else { 8 };
        Self {
            source: WatchSource::Feed(client.clone().into()),
            query: Query {
                objects,
                metadata_only,
                parse: BoundedJson::parse,
                reads_ahead: false,
                skips_list: false,
                list: ListParams::default().limit(PAGE_SIZE),
                seconds,
            },
            page_size: PAGE_SIZE,

            is_listing: false,
            stream: None,
            backoff: Backoff::default(),
            start_at: Instant::now(),
            steady_at: None,
            failing: false,
        }
    }

    pub fn on_provisioner(connection: &Connection, objects: Request, metadata_only: bool) -> Self {
        let source = WatchSource::Watcher(connection.client.clone().into());
        let mut watch = Self { source, ..Self::new(connection, objects, metadata_only) };
        if metadata_only {
            watch.query.parse = without_managed_fields;
        }
        watch
    }

    /// On the provisioner they are otherwise left out of metadata.
    #[must_use]
    pub fn with_managed_fields(mut self) -> Self {
        self.query.parse = BoundedJson::parse;
        self
    }

    #[must_use]
    pub fn labels(mut self, selector: &str) -> Self {
        self.query.list = self.query.list.labels(selector);
        self
    }

    #[must_use]
    pub fn fields(mut self, selector: &str) -> Self {
        self.query.list = self.query.list.fields(selector);
        self
    }

    #[must_use]
    pub fn in_pages_of(mut self, size: u32) -> Self {
        (self.page_size, self.query.list.limit) = (size, Some(size));
        self
    }

    /// For a long list on the provisioner: the server prepares the next page while this one is handled.
    #[must_use]
    pub fn reading_ahead(mut self, page_size: u32) -> Self {
        self.query.reads_ahead = true;
        self.in_pages_of(page_size)
    }

    /// For a worker's kind of watch: it begins now, and what exists already is not shown.
    #[must_use]
    pub fn changes_only(mut self) -> Self {
        self.query.skips_list = true;
        self.in_pages_of(1)
    }

    /// For objects that anyone may have made.
    #[must_use]
    pub fn outlined(mut self) -> Self {
        self.query.parse = outline;
        self
    }

    /// Lists from the server's cache, which has no pages and may be behind. The watch that follows catches up.
    #[must_use]
    pub fn cached(mut self) -> Self {
        self.query.list = ListParams { limit: None, ..self.query.list.match_any() };
        self
    }

    /// Cancelling this loses nothing.
    pub async fn next(&mut self) -> Event {
        loop {
            let Some(stream) = &mut self.stream else {
                sleep_until(self.start_at).await;
                self.is_listing = true;
                self.stream = Some(match &self.source {
                    WatchSource::Feed(client) => feed::open(client.clone(), self.query.clone()),
                    WatchSource::Watcher(client) => watcher::open(Client::clone(client), &self.query),
                });
                continue;
            };
            let item = match self.steady_at {
                Some(at) => timeout_at(at, stream.next()).await.ok(),
                None => Some(stream.next().await),
            };
            let failure = match item {
                Some(Some(Ok(event))) => {
                    if matches!(event, Event::Listed) {
                        (self.is_listing, self.query.list.limit) =
                            (false, self.query.list.limit.and(Some(self.page_size)));
                        self.steady_at = (self.backoff.failures() > 0).then(|| Instant::now() + STEADY);
                    }
                    return event;
                }
                Some(Some(Err(failure))) => failure,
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
            // The lean feed asks for smaller pages by itself.
            if matches!(self.source, WatchSource::Watcher(_))
                && self.is_listing
                && failure.is_too_large()
                && let Some(limit @ 2..) = &mut self.query.list.limit
            {
                (*limit, self.stream) = (limit.div_ceil(5), None);
                continue;
            }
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
}

fn without_managed_fields(text: &str) -> Result<Value, Failure> {
    let mut object = BoundedJson::parse(text)?;
    object.remove_meta(Meta::ManagedFields);
    Ok(object)
}
