//! A list and watch that never ends, and says when it fails and when it has recovered.

use std::time::Duration;

use futures::{StreamExt, stream::BoxStream};
use kube::{Client, api::ListParams, core::Request};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{
    Event,
    feed::{self, Query},
};
use crate::{
    client::{Backoff, Connection},
    object::{Cause, Failure},
};

const PAGE_SIZE: u32 = 200;
/// A watch that has held this long counts as working.
const STEADY: Duration = Duration::from_secs(1);

pub struct Watch {
    client: Client,
    query: Query,
    stream: Option<BoxStream<'static, Result<Event, Failure>>>,
    backoff: Backoff,
    start_at: Instant,
    steady_at: Option<Instant>,
    failing: bool,
}

impl Watch {
    pub fn new(connection: &Connection, objects: Request, metadata_only: bool) -> Self {
        // Over HTTP/2 a dead connection is found by pings. Over HTTP/1.1 only the end of the watch shows it.
        let seconds = if connection.multiplexed() { 60 + fastrand::u32(..30) } else { 8 };
        Self {
            client: connection.client.clone(),
            query: Query { objects, metadata_only, list: ListParams::default().limit(PAGE_SIZE), seconds },
            stream: None,
            backoff: Backoff::default(),
            start_at: Instant::now(),
            steady_at: None,
            failing: false,
        }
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
                self.stream = Some(feed::open(self.client.clone(), self.query.clone()));
                continue;
            };
            let item = match self.steady_at {
                Some(at) => timeout_at(at, stream.next()).await.ok(),
                None => Some(stream.next().await),
            };
            let failure = match item {
                Some(Some(Ok(event))) => {
                    if matches!(event, Event::Listed) {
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
}
