//! A list and watch that never ends, and says when it fails and when it has recovered.

use std::time::Duration;

use chandler_core::{
    json::{Meta, ObjectExt},
    object::{Cause, Failure},
};
use futures::{
    Stream, StreamExt,
    stream::{self, BoxStream},
};
use kube::{Client, core::Request, runtime::watcher::Config};
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{
    Event,
    watcher::{self, Mode, Query},
};
use crate::{Backoff, BoundedJson, Connection, Timeouts, bounded_object::outline, page::smaller_page};

const PAGE_SIZE: u32 = 200;
/// A watch that has held this long counts as working.
const STEADY: Duration = Duration::from_secs(1);

pub struct Watch {
    client: Client,
    query: Query,
    /// What each list begins with. The query's shrinks while pages are too large.
    page_size: u32,
    is_listing: bool,
    stream: Option<BoxStream<'static, Result<Event, Failure>>>,
    backoff: Backoff,
    start_at: Instant,
    steady_at: Option<Instant>,
    failing: bool,
}

/// Ticks whenever one object changes. It stays silent while the object cannot be watched.
pub fn changes(client: &Client, objects: &Request, name: &str) -> impl Stream<Item = ()> + use<> {
    let watch = Watch::lasting(Timeouts::DEFAULT.watch, client, objects.clone(), true);
    watch.fields(&format!("metadata.name={name}")).into_stream().filter_map(|event| {
        std::future::ready(matches!(event, Event::InitDone | Event::Apply(_) | Event::Delete(_)).then_some(()))
    })
}

impl Watch {
    /// The server is trusted neither to end its lists nor to keep its pages small.
    pub fn new(connection: &Connection, objects: Request, metadata_only: bool) -> Self {
        let Timeouts { watch, http1_watch, .. } = Timeouts::DEFAULT;
        let length = if connection.multiplexed() { watch.mul_f64(1.0 + fastrand::f64() / 2.0) } else { http1_watch };
        Self::lasting(length, &connection.client, objects, metadata_only)
    }

    /// A list may be of any length, and metadata comes without `managedFields`.
    pub fn on_provisioner(connection: &Connection, objects: Request, metadata_only: bool) -> Self {
        let parse = if metadata_only { without_managed_fields } else { BoundedJson::parse };
        Self::new(connection, objects, metadata_only).parsed_by(parse)
    }

    fn lasting(length: Duration, client: &Client, objects: Request, metadata_only: bool) -> Self {
        let config = Config::default().page_size(PAGE_SIZE).timeout(length.as_secs() as u32);
        Self {
            client: client.clone(),
            query: Query { path: objects.url_path, metadata_only, config, mode: Mode::Bounded },
            page_size: PAGE_SIZE,
            is_listing: false,
            stream: None,
            backoff: Backoff::default(),
            start_at: Instant::now(),
            steady_at: None,
            failing: false,
        }
    }

    fn parsed_by(mut self, parse: fn(&str) -> Result<Value, Failure>) -> Self {
        self.query.mode = Mode::Lazy { parse, reads_ahead: false };
        self
    }

    #[must_use]
    pub fn labels(mut self, selector: &str) -> Self {
        self.query.config = self.query.config.labels(selector);
        self
    }

    #[must_use]
    pub fn fields(mut self, selector: &str) -> Self {
        self.query.config = self.query.config.fields(selector);
        self
    }

    #[must_use]
    pub fn in_pages_of(mut self, size: u32) -> Self {
        (self.page_size, self.query.config.page_size) = (size, Some(size));
        self
    }

    /// For a long list on the provisioner: the server prepares the next page while this one is handled. Metadata keeps
    /// its `managedFields`.
    #[must_use]
    pub fn reading_ahead(mut self, page_size: u32) -> Self {
        self.query.mode = Mode::Lazy { parse: BoundedJson::parse, reads_ahead: true };
        self.in_pages_of(page_size)
    }

    /// The watch begins now, and what exists already is not shown.
    #[must_use]
    pub fn changes_only(mut self) -> Self {
        self.query.mode = Mode::ChangesOnly;
        self.in_pages_of(1)
    }

    /// For objects on the provisioner that anyone may have made.
    #[must_use]
    pub fn outlined(self) -> Self {
        self.parsed_by(outline)
    }

    pub fn into_stream(self) -> impl Stream<Item = Event> {
        stream::unfold(self, |mut watch| async { Some((watch.next().await, watch)) })
    }

    /// Cancelling this loses nothing.
    pub async fn next(&mut self) -> Event {
        loop {
            let Some(stream) = &mut self.stream else {
                sleep_until(self.start_at).await;
                self.is_listing = true;
                self.stream = Some(watcher::open(self.client.clone(), &self.query));
                continue;
            };
            let item = match self.steady_at {
                Some(at) => timeout_at(at, stream.next()).await.ok(),
                None => Some(stream.next().await),
            };
            let failure = match item {
                Some(Some(Ok(event))) => {
                    if matches!(event, Event::InitDone) {
                        (self.is_listing, self.query.config.page_size) = (false, Some(self.page_size));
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
            if self.is_listing
                && let Some(smaller) = smaller_page(self.query.config.page_size, &failure)
            {
                (self.query.config.page_size, self.stream) = (Some(smaller), None);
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
