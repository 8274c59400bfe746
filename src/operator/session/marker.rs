//! Follows one cluster's mark, and writes it.

use std::{collections::BTreeSet, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use kube::{Client, api::Patch, core::Request};
use serde_json::Value;

use crate::{
    api::Side,
    apply::explain,
    connect::{Cause, Connection, Failure, params},
    ledger::Mark,
    object::{Kind, Problem, resource_version},
    operator::{probe, when},
    plan::mark_key,
    watch::{Backoff, Document, Event, Served, Watch},
};

/// The least time between two writes of the mark that someone else's change made necessary.
const GAP: Duration = Duration::from_millis(500);

pub struct Marker {
    client: Client,
    watch: Watch,
    mark: Option<Mark>,
    /// The ConfigMap is someone else's.
    foreign: bool,
    version: u64,
    /// A list is under way, and has not shown the ConfigMap yet.
    unconfirmed: bool,
    writing: Option<BoxFuture<'static, Result<Value, Failure>>>,
    last_written: Option<Mark>,
    /// Why the last write or list failed.
    trouble: Option<Problem>,
    backoff: Backoff,
}

pub enum News {
    Changed,
    /// The watch failed or started again.
    Interrupted,
    WriteFailed(Problem),
}

impl Marker {
    /// Returns once the mark is known.
    pub async fn read(connection: &Connection) -> Result<Self, Problem> {
        let key = mark_key();
        let served = Served::fixed(&key.kind).expect("every cluster serves ConfigMaps");
        let watch = Watch::new(connection, served.objects(&key.kind, &key.namespace), false);
        let mut this = Self {
            client: connection.client.clone(),
            watch: watch.fields(&format!("metadata.name={}", key.name)),
            mark: None,
            foreign: false,
            version: 0,
            unconfirmed: false,
            writing: None,
            last_written: None,
            trouble: None,
            backoff: Backoff::default(),
        };
        probe::in_time(this.first_list()).await.map_err(|failure| problem(&failure))?;
        Ok(this)
    }

    async fn first_list(&mut self) -> Result<(), Failure> {
        loop {
            match self.watch.next().await {
                Event::Seen(object) => self.see(Some(&object)),
                Event::Listed => return Ok(()),
                Event::Failed(failure) => return Err(failure),
                _ => {}
            }
        }
    }

    pub fn mark(&self) -> Option<&Mark> {
        self.mark.as_ref()
    }

    pub fn is_foreign(&self) -> bool {
        self.foreign
    }

    pub fn trouble(&self) -> Option<&Problem> {
        self.trouble.as_ref()
    }

    /// The kinds that are recorded, whichever way a write under way turns out.
    pub fn recorded(&self) -> BTreeSet<Kind> {
        let Some(mark) = &self.mark else { return BTreeSet::new() };
        match self.last_written.as_ref().filter(|_| self.writing.is_some()) {
            Some(next) => &mark.kinds & &next.kinds,
            None => mark.kinds.clone(),
        }
    }

    /// Cancelling this loses nothing.
    pub async fn next(&mut self) -> News {
        tokio::select! {
            event = self.watch.next() => self.observe(event),
            written = when(self.writing.as_mut()) => self.finish(written),
        }
    }

    fn observe(&mut self, event: Event) -> News {
        match event {
            Event::Listing => {
                self.unconfirmed = true;
                self.version = 0;
                return News::Interrupted;
            }
            Event::Failed(failure) => {
                if self.unconfirmed {
                    self.trouble = Some(problem(&failure));
                }
                return News::Interrupted;
            }
            Event::Seen(object) => self.see(Some(&object)),
            Event::Gone(_) => self.see(None),
            Event::Listed if self.unconfirmed => self.see(None),
            Event::Listed | Event::Recovered => {}
        }
        News::Changed
    }

    fn finish(&mut self, written: Result<Value, Failure>) -> News {
        self.writing = None;
        match written {
            Ok(object) => self.see(Some(&object)),
            // The watch will show what it has become.
            Err(Failure { cause: Cause::Conflict, .. }) => {}
            Err(failure) => return News::WriteFailed(self.trouble.insert(problem(&failure)).clone()),
        }
        News::Changed
    }

    fn see(&mut self, object: Option<&Value>) {
        self.unconfirmed = false;
        let version = object.map_or(0, resource_version);
        if version == 0 || version > self.version {
            self.mark = object.and_then(Mark::read);
            self.foreign = object.is_some_and(Mark::is_foreign);
            self.version = version;
        }
    }

    /// Starts a write if the mark differs and none is under way.
    pub fn want(&mut self, mark: Mark) {
        if self.writing.is_some() || self.unconfirmed {
            return;
        }
        if self.mark.as_ref() == Some(&mark) {
            self.trouble = None;
            self.backoff.reset();
            return;
        }
        let pause = match &self.trouble {
            Some(_) => self.backoff.pause(),
            None if self.last_written.as_ref() == Some(&mark) => GAP,
            None => Duration::ZERO,
        };
        let mut manifest = mark.manifest();
        // Of two Platforms that find a cluster unmarked, only one gets it.
        manifest["metadata"]["resourceVersion"] = self.version.max(params::CREATE_ONLY).to_string().into();
        self.last_written = Some(mark);
        self.writing = Some(write(self.client.clone(), manifest, pause).boxed());
    }
}

async fn write(client: Client, manifest: Value, after: Duration) -> Result<Value, Failure> {
    tokio::time::sleep(after).await;
    let key = mark_key();
    let request = Request::new(format!("/api/v1/namespaces/{}/configmaps", key.namespace));
    let params = params::apply();
    Document::fetch(&client, request.patch(&key.name, &params, &Patch::Apply(manifest))).await
}

fn problem(failure: &Failure) -> Problem {
    explain(&mark_key().to_string(), Side::Workload, ("", "configmaps"), failure)
}
