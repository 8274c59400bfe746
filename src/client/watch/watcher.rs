//! kube-runtime's `watcher`, for objects of any kind.

use std::{borrow::Cow, fmt};

use futures::{Stream, StreamExt, stream::BoxStream};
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
use crate::object::{Cause, Failure};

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
        Some(page_size) => read_ahead(events, page_size as usize).boxed(),
        None => events.boxed(),
    };
    let parse = query.parse;
    events.map(move |event| translate(event, parse)).boxed()
}

/// Takes up to `count` items before they are asked for, and none after the first error.
fn read_ahead<T: Send + 'static, E: Send + 'static>(
    items: impl Stream<Item = Result<T, E>> + Send + 'static,
    count: usize,
) -> impl Stream<Item = Result<T, E>> {
    let (sender, mut receiver) = mpsc::channel(count);
    let task = AbortOnDropHandle::new(tokio::spawn(async move {
        let mut items = std::pin::pin!(items);
        while let Some(item) = items.next().await {
            let has_failed = item.is_err();
            if sender.send(item).await.is_err() || has_failed {
                return;
            }
        }
    }));
    futures::stream::poll_fn(move |context| {
        let _ends_with_the_stream = &task;
        receiver.poll_recv(context)
    })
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
        Err(InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error)) => Err(error.into()),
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
    async fn reading_ahead_keeps_the_order_and_stops_at_an_error() {
        let items = futures::stream::iter([Ok(1), Ok(2), Ok(3), Err("lost"), Ok(4)]);
        assert_eq!(read_ahead(items, 2).collect::<Vec<_>>().await, [Ok(1), Ok(2), Ok(3), Err("lost")]);
    }
}
