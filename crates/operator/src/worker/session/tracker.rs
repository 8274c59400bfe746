//! Follows one cluster's membership, and writes it.
//!
//! Only the namespace that has the membership is watched. The other is looked at on connecting to a cluster with
//! none in `kube-system`, and when none can be created there.

use std::{collections::BTreeSet, time::Duration};

use chandler_client::{
    Backoff, Connection,
    credential::system_namespace,
    probe,
    watch::{Event, Watch},
};
use chandler_core::{
    ledger::Membership,
    object::{Cause, Failure, Key, Kind, Problem, Served, resource_version},
    plan::{SystemNamespace, membership_key},
};
use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;

use super::membership_write::{self, Written, problem};
use crate::process::when;

/// The least time between two writes of the membership that someone else's change made necessary.
const GAP: Duration = Duration::from_millis(500);

pub struct MembershipTracker {
    connection: Connection,
    system_namespace: SystemNamespace,
    watch: Watch,
    membership: Option<Membership>,
    /// The ConfigMap is someone else's.
    foreign: bool,
    version: u64,
    /// A list is under way, and has not shown the ConfigMap yet.
    unconfirmed: bool,
    writing: Option<BoxFuture<'static, Result<Written, Problem>>>,
    last_written: Option<Membership>,
    /// Why the last write or list failed.
    last_error: Option<Problem>,
    backoff: Backoff,
}

pub enum MembershipEvent {
    Changed,
    /// The watch failed or started again.
    Interrupted,
    WriteFailed(Problem),
}

impl MembershipTracker {
    /// Returns once the membership is known.
    pub async fn read(connection: &Connection) -> Result<Self, Problem> {
        let mut this = Self::new(connection);
        let mut listed = probe::in_time(this.first_list()).await;
        if this.membership.is_none() && matches!(listed, Ok(()) | Err(Failure { cause: Cause::Forbidden, .. })) {
            match probe::in_time(Box::pin(system_namespace::find(
                &connection.client,
                &membership_key().name,
                Membership::is_in,
            )))
            .await
            {
                Ok((SystemNamespace::Hosted, _)) => {
                    this.move_to(SystemNamespace::Hosted);
                    listed = probe::in_time(this.first_list()).await;
                }
                Ok((SystemNamespace::System, _)) | Err(Failure { cause: Cause::Forbidden, .. }) => {}
                Err(failure) => listed = Err(failure),
            }
        }
        listed.map_err(|failure| problem(this.system_namespace, &failure))?;
        Ok(this)
    }

    fn new(connection: &Connection) -> Self {
        Self {
            connection: connection.clone(),
            system_namespace: SystemNamespace::System,
            watch: watch(connection, SystemNamespace::System),
            membership: None,
            foreign: false,
            version: 0,
            unconfirmed: false,
            writing: None,
            last_written: None,
            last_error: None,
            backoff: Backoff::default(),
        }
    }

    /// Nothing is written until the new watch has listed.
    fn move_to(&mut self, system_namespace: SystemNamespace) {
        (self.system_namespace, self.watch) = (system_namespace, watch(&self.connection, system_namespace));
        self.see(None);
        self.unconfirmed = true;
    }

    async fn first_list(&mut self) -> Result<(), Failure> {
        loop {
            match self.watch.next().await {
                Event::InitApply(object) | Event::Apply(object) => self.see(Some(&object)),
                Event::InitDone => {
                    self.unconfirmed = false;
                    return Ok(());
                }
                Event::Failed(failure) => return Err(failure),
                _ => {}
            }
        }
    }

    pub fn membership(&self) -> Option<&Membership> {
        self.membership.as_ref()
    }

    pub fn key(&self) -> Key {
        Membership::key(self.system_namespace)
    }

    pub fn is_foreign(&self) -> bool {
        self.foreign
    }

    pub fn last_error(&self) -> Option<&Problem> {
        self.last_error.as_ref()
    }

    /// The kinds that are recorded, whichever way a write under way turns out.
    pub fn recorded(&self) -> BTreeSet<Kind> {
        let Some(membership) = &self.membership else { return BTreeSet::new() };
        match self.last_written.as_ref().filter(|_| self.writing.is_some()) {
            Some(next) => &membership.kinds & &next.kinds,
            None => membership.kinds.clone(),
        }
    }

    /// Cancelling this loses nothing.
    pub async fn next(&mut self) -> MembershipEvent {
        tokio::select! {
            event = self.watch.next() => self.observe(event),
            written = when(self.writing.as_mut()) => self.finish(written),
        }
    }

    fn observe(&mut self, event: Event) -> MembershipEvent {
        match event {
            Event::Init => {
                self.unconfirmed = true;
                self.version = 0;
                return MembershipEvent::Interrupted;
            }
            Event::Failed(failure) => {
                if self.unconfirmed {
                    self.last_error = Some(problem(self.system_namespace, &failure));
                }
                return MembershipEvent::Interrupted;
            }
            Event::InitApply(object) | Event::Apply(object) => self.see(Some(&object)),
            Event::Delete(_) => self.see(None),
            Event::InitDone if self.unconfirmed => self.see(None),
            Event::InitDone | Event::Recovered => {}
        }
        MembershipEvent::Changed
    }

    fn finish(&mut self, written: Result<Written, Problem>) -> MembershipEvent {
        self.writing = None;
        let Written { system_namespace, object } = match written {
            Ok(written) => written,
            Err(problem) => return MembershipEvent::WriteFailed(self.last_error.insert(problem).clone()),
        };
        if system_namespace != self.system_namespace {
            self.move_to(system_namespace);
        }
        // After a conflict, the watch will show what it has become.
        if object.is_some() {
            self.see(object.as_ref());
        }
        MembershipEvent::Changed
    }

    fn see(&mut self, object: Option<&Value>) {
        self.unconfirmed = false;
        let version = object.map_or(0, resource_version);
        if version == 0 || version > self.version {
            self.membership = object.and_then(Membership::read);
            self.foreign = object.is_some_and(Membership::is_foreign);
            self.version = version;
        }
    }

    /// Starts a write if the membership differs and none is under way.
    pub fn ensure(&mut self, membership: Membership) {
        if self.writing.is_some() || self.unconfirmed {
            return;
        }
        if self.membership.as_ref() == Some(&membership) {
            self.last_error = None;
            self.backoff.reset();
            return;
        }
        let pause = match &self.last_error {
            Some(_) => self.backoff.pause(),
            None if self.last_written.as_ref() == Some(&membership) => GAP,
            None => Duration::ZERO,
        };
        let write = membership_write::write(
            self.connection.client.clone(),
            self.system_namespace,
            membership.manifest(),
            self.version,
            pause,
        );
        self.last_written = Some(membership);
        self.writing = Some(write.boxed());
    }
}

fn watch(connection: &Connection, system_namespace: SystemNamespace) -> Watch {
    let key = Membership::key(system_namespace);
    let served = Served::fixed(&key.kind).expect("every cluster serves ConfigMaps");
    Watch::new(connection, served.objects(&key.kind, &key.namespace), false)
        .fields(&format!("metadata.name={}", key.name))
}
