//! kube-runtime's `watcher`, for objects of any kind.

use std::{borrow::Cow, fmt};

use chandler_core::object::{Cause, Failure};
use futures::{
    FutureExt, Stream, StreamExt,
    stream::{self, BoxStream},
};
use kube::{
    Api, Client, Resource,
    core::{DynamicResourceScope, ObjectMeta, Request},
    runtime::{WatchStreamExt, watcher},
};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, value::RawValue};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::feed::{Event, Query};

pub fn open(client: Client, query: &Query) -> BoxStream<'static, Result<Event, Failure>> {
    let config = watcher::Config {
        label_selector: query.list.label_selector.clone(),
        field_selector: query.list.field_selector.clone(),
        page_size: query.list.limit,
        timeout: Some(query.seconds),
        ..watcher::Config::default()
    };
    match query.metadata_only {
        true => follow::<true>(client, query, config),
        false => follow::<false>(client, query, config),
    }
}

fn follow<const METADATA: bool>(
    client: Client,
    query: &Query,
    config: watcher::Config,
) -> BoxStream<'static, Result<Event, Failure>> {
    let events = watcher(Api::<Watched<METADATA>>::all_with(client, &query.objects.url_path), config);
    let events = match query.list.limit.filter(|_| query.reads_ahead) {
        Some(page_size) => read_ahead(events.boxed(), page_size as usize, |it| {
            matches!(it, Ok(watcher::Event::Init | watcher::Event::InitApply(_)))
        })
        .boxed(),
        None => events.boxed(),
    };
    let parse = query.parse;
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

/// Ticks whenever one object changes. It stays silent while the object cannot be watched.
pub fn changes(client: &Client, objects: &Request, name: &str) -> impl Stream<Item = ()> + use<> {
    let api = Api::<Watched<true>>::all_with(client.clone(), &objects.url_path);
    watcher::watch_object(api, name).default_backoff().filter_map(|event| std::future::ready(event.ok().map(drop)))
}

fn translate<const METADATA: bool>(
    event: watcher::Result<watcher::Event<Watched<METADATA>>>,
    parse: fn(&str) -> Result<Value, Failure>,
) -> Result<Event, Failure> {
    use watcher::Error::{InitialListFailed, NoResourceVersion, WatchError, WatchFailed, WatchStartFailed};
    match event {
        Ok(watcher::Event::Init) => Ok(Event::Listing),
        Ok(watcher::Event::InitApply(it) | watcher::Event::Apply(it)) => parse(it.text.get()).map(Event::Seen),
        Ok(watcher::Event::Delete(it)) => parse(it.text.get()).map(Event::Gone),
        Ok(watcher::Event::InitDone) => Ok(Event::Listed),
        Err(InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error)) => Err(crate::classify(error)),
        Err(WatchError(status)) => Err(Failure::from(&*status)),
        Err(error @ NoResourceVersion) => Err(Failure::new(Cause::Undecodable, error.to_string())),
    }
}

/// An object, or only its metadata. kube's `DynamicObject` would fail a whole list over one that is nested too deep.
#[derive(Clone)]
struct Watched<const METADATA: bool> {
    /// Only what the watcher itself reads.
    metadata: ObjectMeta,
    /// The watcher holds a whole page, and parsed JSON can take a hundred times the memory of its text.
    text: Box<RawValue>,
}

impl<'de, const METADATA: bool> Deserialize<'de> for Watched<METADATA> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Versioned {
            metadata: ResourceVersion,
        }

        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct ResourceVersion {
            resource_version: String,
        }

        let text = Box::<RawValue>::deserialize(deserializer)?;
        let resource_version =
            serde_json::from_str::<Versioned>(text.get()).ok().map(|it| it.metadata.resource_version);
        Ok(Self { metadata: ObjectMeta { resource_version, ..ObjectMeta::default() }, text })
    }
}

/// The object may be a Secret.
impl<const METADATA: bool> fmt::Debug for Watched<METADATA> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.metadata.resource_version.fmt(f)
    }
}

impl<const METADATA: bool> Resource for Watched<METADATA> {
    /// The path of the collection, which is all that a watch needs to know of its kind.
    type DynamicType = String;
    type Scope = DynamicResourceScope;

    fn url_path(path: &String, _: Option<&str>) -> String {
        path.clone()
    }

    fn metadata_api() -> bool {
        METADATA
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }

    fn kind(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn group(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn version(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn plural(_: &String) -> Cow<'_, str> {
        Cow::default()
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
