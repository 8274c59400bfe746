//! One list, and the watches that follow it, up to the first failure.

use std::{sync::Arc, time::Duration};

use chandler_core::{
    json::{Meta, ObjectExt},
    object::{Cause, Failure},
};
use futures::{StreamExt, stream::BoxStream};
use kube::{
    api::{ListParams, WatchParams},
    core::{Request, WatchEvent},
};
use serde_json::Value;
use tokio::time::timeout;

use super::lines::Lines;
use crate::{BoundedJson, Pager, Transport, classify, transport::AnswerBody};

/// How long after its time a watch that is still silent is asked for again.
const GRACE: Duration = Duration::from_secs(5);

pub enum Event {
    /// Every object follows, as `Seen`, up to `Listed`.
    Listing,
    Seen(Value),
    Gone(Value),
    Listed,
    Failed(Failure),
    Recovered,
}

/// What is listed and watched.
#[derive(Clone)]
pub struct Query {
    pub objects: Request,
    pub metadata_only: bool,
    /// On the provisioner, how each object is read.
    pub parse: fn(&str) -> Result<Value, Failure>,
    /// On the provisioner, whether a page is fetched before the last one has been handled.
    pub reads_ahead: bool,
    /// The list serves only to learn the current version.
    pub skips_list: bool,
    pub list: ListParams,
    /// How long each watch lasts.
    pub seconds: u32,
}

struct Feed {
    client: Arc<dyn Transport>,
    query: Query,
    /// Where the next watch starts.
    version: Option<String>,
    state: FeedState,
    /// While a list runs.
    pager: Option<Box<Pager>>,
}

enum FeedState {
    New,
    /// The rest of one page.
    Listing(std::vec::IntoIter<Value>),
    Watching(Option<Lines<AnswerBody>>),
}

/// The stream ends after its first error.
pub fn open(client: Arc<dyn Transport>, query: Query) -> BoxStream<'static, Result<Event, Failure>> {
    let feed = Feed { client, query, version: None, state: FeedState::New, pager: None };
    futures::stream::try_unfold(feed, |mut feed| async { Ok(Some((feed.next().await?, feed))) }).boxed()
}

impl Feed {
    /// Requests are boxed, so that a feed that waits does not keep room for one.
    async fn next(&mut self) -> Result<Event, Failure> {
        let patience = Duration::from_secs(self.query.seconds.into()) + GRACE;
        loop {
            match &mut self.state {
                FeedState::New => {
                    self.state = FeedState::Listing(Default::default());
                    return Ok(Event::Listing);
                }
                FeedState::Listing(page) => match page.next() {
                    Some(object) => return Ok(Event::Seen(object)),
                    None if self.version.is_none() => Box::pin(self.turn_page()).await?,
                    None => {
                        self.state = FeedState::Watching(None);
                        return Ok(Event::Listed);
                    }
                },
                FeedState::Watching(None) => {
                    self.state = FeedState::Watching(timeout(patience, Box::pin(self.watch())).await.ok().transpose()?)
                }
                FeedState::Watching(Some(lines)) => match timeout(patience, lines.next()).await.unwrap_or(Ok(None))? {
                    Some(line) => {
                        if let Some(event) = self.read(&line)? {
                            return Ok(event);
                        }
                    }
                    None => self.state = FeedState::Watching(None),
                },
            }
        }
    }

    /// Only the last page sets the version.
    async fn turn_page(&mut self) -> Result<(), Failure> {
        let Query { objects, metadata_only, list, skips_list, .. } = &self.query;
        let pager = self.pager.get_or_insert_with(|| Pager::new(list.clone()).into());
        let mut page = pager.next(&*self.client, objects, *metadata_only || *skips_list).await?;
        if *skips_list {
            (page.items, page.next) = Default::default();
        }
        if page.next.is_none() {
            self.pager = None;
            self.version = Some(usable(page.version.as_deref())?);
        }
        self.state = FeedState::Listing(page.items.into_iter());
        Ok(())
    }

    async fn watch(&mut self) -> Result<Lines<AnswerBody>, Failure> {
        let Query { objects, metadata_only, list, seconds, .. } = &self.query;
        let params = WatchParams {
            label_selector: list.label_selector.clone(),
            field_selector: list.field_selector.clone(),
            timeout: Some(*seconds),
            ..WatchParams::default()
        };
        let version = self.version.as_deref().unwrap_or_default();
        let request =
            if *metadata_only { objects.watch_metadata(&params, version) } else { objects.watch(&params, version) };
        Ok(Lines::new(self.client.stream(request.map_err(kube::Error::BuildRequest).map_err(classify)?).await?))
    }

    fn read(&mut self, line: &[u8]) -> Result<Option<Event>, Failure> {
        let (event, BoundedJson(object)): (fn(Value) -> Event, BoundedJson) =
            match serde_json::from_slice(line).map_err(kube::Error::SerdeError).map_err(classify)? {
                WatchEvent::Added(document) | WatchEvent::Modified(document) => (Event::Seen, document),
                WatchEvent::Deleted(document) => (Event::Gone, document),
                WatchEvent::Bookmark(bookmark) => {
                    self.version = Some(usable(Some(&bookmark.metadata.resource_version))?);
                    return Ok(None);
                }
                WatchEvent::Error(status) => return Err(Failure::from(&*status)),
            };
        self.version = Some(usable(object.meta(Meta::ResourceVersion).as_str())?);
        Ok(Some(event(object)))
    }
}

/// A watch from no version would start now, and hide every deletion since.
fn usable(version: Option<&str>) -> Result<String, Failure> {
    let version = version.filter(|version| !version.is_empty()).map(str::to_owned);
    version.ok_or_else(|| Failure::new(Cause::Undecodable, "the answer has no resourceVersion to watch from"))
}

#[cfg(test)]
mod tests {
    use kube::{Client, client::Body};
    use parking_lot::Mutex;
    use serde_json::json;

    use super::*;

    fn object(name: &str, version: u32) -> Value {
        json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name, "resourceVersion": version.to_string() } })
    }

    fn page(names: &[&str], metadata: Value) -> String {
        json!({ "metadata": metadata, "items": names.iter().map(|name| object(name, 2)).collect::<Vec<_>>() })
            .to_string()
    }

    fn line(type_: &str, object: Value) -> String {
        format!("{}\n", json!({ "type": type_, "object": object }))
    }

    /// What a feed makes of these answers, and the query of each request.
    async fn follow(answers: Vec<String>) -> (Vec<String>, Vec<String>) {
        let (queries, mut answers) = (Arc::new(Mutex::new(Vec::new())), answers.into_iter());
        let asked = queries.clone();
        let server = tower::service_fn(move |request: http::Request<Body>| {
            asked.lock().push(request.uri().query().unwrap_or_default().to_owned());
            let answer = answers.next().map(|text| http::Response::new(Body::from(text.into_bytes())));
            std::future::ready(answer.ok_or("one request too many"))
        });
        let (objects, list) = (Request::new("/api/v1/secrets"), ListParams::default().labels("ours"));
        let query = Query {
            objects,
            metadata_only: true,
            parse: BoundedJson::parse,
            reads_ahead: false,
            skips_list: false,
            list,
            seconds: 60,
        };
        let name = |object: Value| object["metadata"]["name"].as_str().unwrap().to_owned();
        let events = open(Arc::new(Client::new(server, "default")), query).map(|event| match event {
            Ok(Event::Listing) => "listing".to_owned(),
            Ok(Event::Seen(object)) => format!("+{}", name(object)),
            Ok(Event::Gone(object)) => format!("-{}", name(object)),
            Ok(Event::Listed) => "listed".to_owned(),
            Ok(Event::Failed(_) | Event::Recovered) => panic!("those are the watch's own"),
            Err(failure) => format!("{:?}", failure.cause),
        });
        let events = events.collect().await;
        (events, queries.lock().clone())
    }

    #[tokio::test]
    async fn every_page_is_listed_and_each_watch_goes_on_from_the_last_version() {
        let (events, queries) = follow(vec![
            page(&["a"], json!({ "resourceVersion": "5", "continue": "more" })),
            page(&[], json!({ "resourceVersion": "5", "continue": "yet-more" })),
            page(&["b"], json!({ "resourceVersion": "5", "continue": "" })),
            line("ADDED", object("c", 6)) + &line("DELETED", object("a", 7)) + r#"{"type":"ADDED","obj"#,
            line("BOOKMARK", object("", 9)),
            line("ERROR", json!({ "status": "Failure", "code": 410, "reason": "Expired", "message": "too old" })),
        ])
        .await;
        assert_eq!(events, ["listing", "+a", "+b", "listed", "+c", "-a", "Gone"]);
        let expected =
            ["", "continue=more", "continue=yet-more", "resourceVersion=5", "resourceVersion=7", "resourceVersion=9"];
        assert_eq!(queries.len(), expected.len());
        for (query, part) in queries.iter().zip(expected) {
            assert!(query.contains(part) && query.contains("labelSelector=ours"), "{query}");
        }
    }

    #[tokio::test]
    async fn an_answer_that_has_no_version_or_is_no_list_or_event_is_a_failure() {
        for answer in [page(&["a"], json!({})), object("a", 5).to_string(), "[]".to_owned()] {
            assert_eq!(follow(vec![answer]).await.0, ["listing", "Undecodable"]);
        }
        for answer in [line("ADDED", json!({ "metadata": { "name": "a" } })), "<html>\n".to_owned()] {
            let (events, _) = follow(vec![page(&[], json!({ "resourceVersion": "5" })), answer]).await;
            assert_eq!(events, ["listing", "listed", "Undecodable"]);
        }
    }
}
