//! Follows one cluster's mark, and writes it.
//!
//! Only the namespace that has the mark is watched. The other is looked at on connecting to a cluster with no mark in
//! `kube-system`, and when the mark cannot be created there.

use std::{collections::BTreeSet, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;

use super::mark_write::{self, Written, problem};
use crate::{
    connect::{Cause, Connection, Failure},
    credential::Home,
    ledger::Mark,
    object::{Key, Kind, Problem, resource_version},
    operator::{probe, when},
    plan::mark_key,
    watch::{Backoff, Event, Served, Watch},
};

/// The least time between two writes of the mark that someone else's change made necessary.
const GAP: Duration = Duration::from_millis(500);

pub struct Marker {
    connection: Connection,
    home: Home,
    watch: Watch,
    mark: Option<Mark>,
    /// The ConfigMap is someone else's.
    foreign: bool,
    version: u64,
    /// A list is under way, and has not shown the ConfigMap yet.
    unconfirmed: bool,
    writing: Option<BoxFuture<'static, Result<Written, Problem>>>,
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
        let mut this = Self::new(connection);
        let mut listed = probe::in_time(this.first_list()).await;
        if this.mark.is_none() && matches!(listed, Ok(()) | Err(Failure { cause: Cause::Forbidden, .. })) {
            match probe::in_time(Box::pin(Home::find(&connection.client, &mark_key().name, Mark::is_in))).await {
                Ok((Home::Hosted, _)) => {
                    this.move_to(Home::Hosted);
                    listed = probe::in_time(this.first_list()).await;
                }
                Ok((Home::System, _)) | Err(Failure { cause: Cause::Forbidden, .. }) => {}
                Err(failure) => listed = Err(failure),
            }
        }
        listed.map_err(|failure| problem(this.home, &failure))?;
        Ok(this)
    }

    fn new(connection: &Connection) -> Self {
        Self {
            connection: connection.clone(),
            home: Home::System,
            watch: watch(connection, Home::System),
            mark: None,
            foreign: false,
            version: 0,
            unconfirmed: false,
            writing: None,
            last_written: None,
            trouble: None,
            backoff: Backoff::default(),
        }
    }

    /// Nothing is written until the new watch has listed.
    fn move_to(&mut self, home: Home) {
        (self.home, self.watch) = (home, watch(&self.connection, home));
        self.see(None);
        self.unconfirmed = true;
    }

    async fn first_list(&mut self) -> Result<(), Failure> {
        loop {
            match self.watch.next().await {
                Event::Seen(object) => self.see(Some(&object)),
                Event::Listed => {
                    self.unconfirmed = false;
                    return Ok(());
                }
                Event::Failed(failure) => return Err(failure),
                _ => {}
            }
        }
    }

    pub fn mark(&self) -> Option<&Mark> {
        self.mark.as_ref()
    }

    pub fn key(&self) -> Key {
        Mark::key(self.home)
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
                    self.trouble = Some(problem(self.home, &failure));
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

    fn finish(&mut self, written: Result<Written, Problem>) -> News {
        self.writing = None;
        let Written { home, object } = match written {
            Ok(written) => written,
            Err(problem) => return News::WriteFailed(self.trouble.insert(problem).clone()),
        };
        if home != self.home {
            self.move_to(home);
        }
        // After a conflict, the watch will show what it has become.
        if object.is_some() {
            self.see(object.as_ref());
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
        let write = mark_write::write(self.connection.client.clone(), self.home, mark.manifest(), self.version, pause);
        self.last_written = Some(mark);
        self.writing = Some(write.boxed());
    }
}

fn watch(connection: &Connection, home: Home) -> Watch {
    let key = Mark::key(home);
    let served = Served::fixed(&key.kind).expect("every cluster serves ConfigMaps");
    Watch::new(connection, served.objects(&key.kind, &key.namespace), false)
        .fields(&format!("metadata.name={}", key.name))
}
