//! Sees work finish without polling, at the same cost to the servers whoever does the work.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use futures::future::try_join_all;
use http_body_util::BodyExt;
use serde_json::Value;
use tokio::{sync::mpsc, task::JoinSet};

use crate::{
    api::{Api, JSON, METADATA, METADATA_LIST, key},
    kind::Kind,
};

struct Event {
    source: usize,
    at: Instant,
    deleted: bool,
    object: Value,
}

/// The changes to some collections, from the moment of opening.
pub struct Watch {
    events: mpsc::UnboundedReceiver<Result<Event>>,
    _tasks: JoinSet<()>,
}

impl Watch {
    /// Objects come whole if they are custom resources, and otherwise as metadata.
    pub async fn open(sources: impl IntoIterator<Item = (&Api, Kind)>) -> Result<Self> {
        let starts = sources.into_iter().map(async |(api, kind)| {
            let list = api.json("GET", &format!("{}?limit=1", kind.path("", "")), METADATA_LIST, None).await?;
            anyhow::Ok((api.clone(), kind, version(&list)))
        });
        let ((sender, events), mut tasks) = (mpsc::unbounded_channel(), JoinSet::new());
        for (source, (api, kind, since)) in try_join_all(starts).await?.into_iter().enumerate() {
            let sender = sender.clone();
            tasks.spawn(async move {
                if let Err(error) = follow(&api, kind, since, source, &sender).await {
                    let _ = sender.send(Err(error.context(format!("watch {} on {}", kind.plural, api.name()))));
                }
            });
        }
        Ok(Self { events, _tasks: tasks })
    }

    /// Waits until `count` objects are `done` at once, and returns when the last of them was seen. The test is
    /// given the source's position too.
    pub async fn until(
        &mut self,
        count: usize,
        limit: Duration,
        done: impl Fn(usize, &Value) -> bool,
    ) -> Result<Instant> {
        let (deadline, mut finished) = (Instant::now() + limit, HashSet::new());
        loop {
            let Ok(event) = tokio::time::timeout_at(deadline.into(), self.events.recv()).await else {
                bail!("only {} of {count} objects were as expected after {limit:?}", finished.len());
            };
            let Event { source, at, deleted, object } = event.context("the watches ended")??;
            if !deleted && done(source, &object) {
                finished.insert((source, key(&object)));
            } else {
                finished.remove(&(source, key(&object)));
            }
            if finished.len() == count {
                return Ok(at);
            }
        }
    }
}

async fn follow(
    api: &Api,
    kind: Kind,
    mut since: u64,
    source: usize,
    events: &mpsc::UnboundedSender<Result<Event>>,
) -> Result<()> {
    let built_in = kind.api_version == "v1" || kind.api_version.contains(".k8s.io/");
    // A server ends a watch that falls behind.
    loop {
        let path = format!("{}?watch=true&resourceVersion={since}", kind.path("", ""));
        let answer = api.open("GET", &path, if built_in { METADATA } else { JSON }, None).await?;
        ensure!(answer.status().is_success(), "{}", answer.status());
        let (mut body, mut buffer) = (answer.into_body(), Vec::new());
        while let Some(frame) = body.frame().await {
            let at = Instant::now();
            buffer.extend_from_slice(&frame?.into_data().unwrap_or_default());
            while let Some(end) = buffer.iter().position(|byte| *byte == b'\n') {
                let mut event: Value = serde_json::from_slice(buffer.drain(..=end).as_slice())?;
                ensure!(event["type"] != "ERROR", "{}", event["object"]["message"]);
                since = version(&event["object"]);
                let deleted = event["type"] == "DELETED";
                let _ = events.send(Ok(Event { source, at, deleted, object: event["object"].take() }));
            }
        }
    }
}

pub fn version(object: &Value) -> u64 {
    object["metadata"]["resourceVersion"].as_str().and_then(|text| text.parse().ok()).unwrap_or(0)
}

/// Whether the object's current generation is Ready on this many clusters.
pub fn is_ready(object: &Value, clusters: usize) -> bool {
    let status = &object["status"];
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
        && status["observedGeneration"] == object["metadata"]["generation"]
        && (object["kind"] == Kind::ROW.name || status["readyClusters"] == clusters)
}
