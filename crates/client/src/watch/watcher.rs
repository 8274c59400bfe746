//! One run of kube-runtime's `watcher`: a list, and the watches that follow it, up to the first failure.

use chandler_core::object::{Cause, Failure};
use futures::{
    FutureExt, Stream, StreamExt,
    stream::{self, BoxStream},
};
use kube::{Api, Client, runtime::watcher};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::{Event, object::Watched, scope};
use crate::BoundedJson;

/// What is listed and watched.
pub struct Query {
    /// Of the collection.
    pub path: String,
    pub metadata_only: bool,
    pub config: watcher::Config,
    pub mode: Mode,
}

#[derive(Clone, Copy)]
pub enum Mode {
    /// The list must end, and each page is parsed as it arrives, within a bound.
    Bounded,
    /// As `Bounded`, but the list serves only to learn the current version.
    ChangesOnly,
    /// For the provisioner, whose lists are as long as the fleet is large. Each object stays text until its turn.
    Lazy {
        parse: fn(&str) -> Result<Value, Failure>,
        /// Whether a page is fetched before the last one has been handled.
        reads_ahead: bool,
    },
}

/// The stream must be dropped at its first error.
pub fn open(client: Client, query: &Query) -> BoxStream<'static, Result<Event, Failure>> {
    match query.metadata_only {
        true => follow::<true>(client, query),
        false => follow::<false>(client, query),
    }
}

fn follow<const METADATA: bool>(client: Client, query: &Query) -> BoxStream<'static, Result<Event, Failure>> {
    let events = watcher(Api::<Watched<METADATA>>::all_with(client, &query.path), query.config.clone()).boxed();
    let (events, parse): (_, fn(&str) -> _) = match query.mode {
        Mode::Bounded => (scope::enter(events, false).boxed(), BoundedJson::parse),
        Mode::ChangesOnly => (scope::enter(events, true).boxed(), BoundedJson::parse),
        Mode::Lazy { parse, reads_ahead: false } => (events, parse),
        Mode::Lazy { parse, reads_ahead: true } => {
            let page_size = query.config.page_size.unwrap_or(1) as usize;
            let ahead = read_ahead(events, page_size, |it| {
                matches!(it, Ok(watcher::Event::Init | watcher::Event::InitApply(_)))
            });
            (ahead.boxed(), parse)
        }
    };
    events.map(move |event| translate(event, parse)).boxed()
}

/// Takes up to `count` items before they are asked for, for as long as `goes_on` says so. A page is bounded in bytes, and
/// a run of events is not.
fn read_ahead<T: Send + 'static>(
    mut items: BoxStream<'static, T>,
    count: usize,
    goes_on: fn(&T) -> bool,
) -> impl Stream<Item = T> {
    let (sender, mut receiver) = mpsc::channel(count);
    let rest = AbortOnDropHandle::new(tokio::spawn(async move {
        while let Some(item) = items.next().await {
            let is_last = !goes_on(&item);
            if sender.send(item).await.is_err() || is_last {
                return Some(items);
            }
        }
        None
    }));
    let rest = rest.map(|rest| stream::iter(rest.ok().flatten()).flatten()).flatten_stream();
    stream::poll_fn(move |context| receiver.poll_recv(context)).chain(rest)
}

fn translate<const METADATA: bool>(
    event: watcher::Result<watcher::Event<Watched<METADATA>>>,
    parse: fn(&str) -> Result<Value, Failure>,
) -> Result<Event, Failure> {
    use watcher::Error::{InitialListFailed, NoResourceVersion, WatchError, WatchFailed, WatchStartFailed};
    match event {
        Ok(watcher::Event::Init) => Ok(Event::Init),
        Ok(watcher::Event::InitApply(it)) => it.into_value(parse).map(Event::InitApply),
        Ok(watcher::Event::Apply(it)) => it.into_value(parse).map(Event::Apply),
        Ok(watcher::Event::Delete(it)) => it.into_value(parse).map(Event::Delete),
        Ok(watcher::Event::InitDone) => Ok(Event::InitDone),
        Err(InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error)) => Err(crate::classify(error)),
        Err(WatchError(status)) => Err(Failure::from(&*status)),
        Err(NoResourceVersion) => {
            Err(Failure::new(Cause::Undecodable, "the answer has no resourceVersion to watch from"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn reading_ahead_keeps_the_order_and_ends_where_it_is_told_to() {
        let (taken, mut seen) = tokio::sync::watch::channel(0);
        let items = stream::iter(1..=5).inspect(move |item| taken.send_modify(|last| *last = *item));
        let mut items = Box::pin(read_ahead(items.boxed(), 10, |item| *item < 3));
        seen.wait_for(|last| *last == 3).await.unwrap();
        assert_eq!((items.next().await, *seen.borrow()), (Some(1), 3));
        assert_eq!(items.collect::<Vec<_>>().await, [2, 3, 4, 5]);
    }
}
