//! One connection to one workload cluster: finds out which cluster it is, keeps its mark, and serves it
//! for as long as the ledger says that it is this member.

use std::{collections::BTreeSet, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use kube::{
    api::{Patch, PatchParams},
    core::Request,
};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::{
    kind_watch, probe,
    site::{Site, Turn},
    spawn, when,
    workers::Post,
};
use crate::{
    api::{Name, Reason, Side, keys},
    apply::explain,
    connect::{self, Cause, Connection, Failure, client},
    ledger::{Link, Mark, Sighting},
    object::{Kind, Problem, resource_version},
    plan::{Standing, mark_key},
    watch::{Document, Event, Served, Signals, Watch},
};

const PROBE_INTERVAL: Duration = Duration::from_secs(10);
const PROBES_PER_VERSION: u32 = 6;
/// The least time between two writes of the mark that someone else's change made necessary.
const MARK_GAP: Duration = Duration::from_millis(500);

struct Session {
    post: Post,
    config: kube::Config,
    connection: Connection,
    sighting: Sighting,
    mark_version: u64,
    /// The kinds that the mark should have, once the site has said so.
    kinds: Option<BTreeSet<Kind>>,
    marking: Option<BoxFuture<'static, Result<Value, Failure>>>,
    last_marked: Option<Mark>,
    site: Option<(Site, AbortOnDropHandle<()>)>,
}

/// Returns why it ended; nothing if the address now leads to another cluster.
pub async fn run(post: Post, target: &connect::Target) -> Option<Problem> {
    let config = target.config();
    let connection = match client::build(&config, post.shared.settings.fence.clone()) {
        Ok(connection) => connection,
        Err(error) => return Some(Problem::new(Reason::KubeconfigInvalid, error.to_string())),
    };
    let session = Session {
        post,
        config,
        connection,
        sighting: Sighting::default(),
        mark_version: 0,
        kinds: None,
        marking: None,
        last_marked: None,
        site: None,
    };
    let (plural, failure) = session.serve().await.err()?;
    let subject = if plural == "configmaps" { mark_key().to_string() } else { target.url().to_owned() };
    Some(explain(&subject, Side::Workload, ("", plural), &failure))
}

impl Session {
    /// An error comes with the resource that it concerns.
    async fn serve(mut self) -> Result<(), (&'static str, Failure)> {
        let client = self.connection.client.clone();
        self.sighting.identity = probe::identity(&client).await.map_err(|failure| ("namespaces", failure))?;
        let key = mark_key();
        let Some(served) = Served::fixed(&key.kind) else { return Ok(()) };
        let mut marks = Watch::new(&self.connection, served.resource(&key.kind), false)
            .within(&key.namespace)
            .fields(&format!("metadata.name={}", key.name));
        let (version, listed) = tokio::join!(probe::version(&client), probe::in_time(self.first_list(&mut marks)));
        listed.map_err(|failure| ("configmaps", failure))?;
        self.sighting.version = version.unwrap_or_default();

        let mut accounts = self.post.shared.listen_for_accounts(&self.post.platform, &self.post.target.name());
        let mut check =
            probe::recheck(client.clone(), PROBE_INTERVAL.mul_f64(0.5 + fastrand::f64() / 2.0), false).boxed();
        let (mut probes, mut suspected, mut unconfirmed) = (0, false, false);
        self.review();
        loop {
            let mut suspect = false;
            tokio::select! {
                Ok(()) = self.post.orders.changed() => self.review(),
                event = marks.next() => {
                    match event {
                        Event::Listing => (unconfirmed, self.mark_version) = (true, 0),
                        Event::Seen(object) => unconfirmed &= !self.see_mark(Some(&object)),
                        Event::Gone(_) => drop(self.see_mark(None)),
                        Event::Listed if unconfirmed => drop(self.see_mark(None)),
                        Event::Failed(_) => suspect = true,
                        Event::Listed | Event::Recovered => {}
                    }
                    self.review();
                }
                written = when(self.marking.as_mut()) => {
                    self.marking = None;
                    match written {
                        Ok(object) => drop(self.see_mark(Some(&object))),
                        // The watch will show what it has become.
                        Err(Failure { cause: Cause::Conflict, .. }) => {}
                        Err(failure) => return Err(("configmaps", failure)),
                    }
                    self.review();
                }
                checked = &mut check => {
                    let (identity, version) = checked.map_err(|failure| ("namespaces", failure))?;
                    if identity != self.sighting.identity {
                        return Ok(());
                    }
                    self.sighting.version = version.unwrap_or(self.sighting.version);
                    (probes, suspected) = (probes + 1, false);
                    check = probe::recheck(client.clone(), PROBE_INTERVAL, probes % PROBES_PER_VERSION == 0).boxed();
                    self.review();
                }
                Some(namespace) = accounts.recv() => if let Some((site, _)) = &mut self.site {
                    site.board().account_changed(&namespace);
                },
                turn = when(self.site.as_mut().map(|(site, _)| site.turn())) => match turn {
                    Turn::Suspect => suspect = true,
                    Turn::Report(work, revision) => {
                        let kinds = self.kinds.replace(work.kinds.clone());
                        self.post.report(|report| (report.work, report.revision) = (Some(work), revision));
                        if kinds != self.kinds {
                            self.review();
                        }
                    }
                },
            }
            if suspect && !std::mem::replace(&mut suspected, true) {
                check = probe::recheck(client.clone(), Duration::from_millis(250), true).boxed();
            }
        }
    }

    async fn first_list(&mut self, marks: &mut Watch) -> Result<(), Failure> {
        loop {
            match marks.next().await {
                Event::Seen(object) => drop(self.see_mark(Some(&object))),
                Event::Listed => return Ok(()),
                Event::Failed(failure) => return Err(failure),
                _ => {}
            }
        }
    }

    /// Returns whether there is a ConfigMap.
    fn see_mark(&mut self, object: Option<&Value>) -> bool {
        let version = object.map_or(0, resource_version);
        if version == 0 || version > self.mark_version {
            (self.sighting.mark, self.mark_version) = (object.and_then(Mark::read), version);
        }
        object.is_some()
    }

    /// Brings the mark and the site into line with the orders. Nothing is written to a cluster before its
    /// mark says that it is this Platform's.
    fn review(&mut self) {
        let orders = self.post.orders.borrow_and_update().clone();
        let fleet = orders.plan.fleet();
        let mark = self.sighting.mark.clone();
        let member = fleet.members.get(&self.post.target.name()).filter(|member| {
            let Standing::Admitted { identity, taken_from, .. } = &member.standing else { return false };
            let may_replace = |mark: &Mark| mark.platform == fleet.name || Some(&mark.platform) == taken_from.as_ref();
            *identity == self.sighting.identity && mark.as_ref().is_none_or(may_replace)
        });
        self.post.report(|report| {
            report.link = Link::Up(self.sighting.clone());
            report.revision = if member.is_some() { report.revision } else { 0 };
        });
        let Some(member) = member else { return (self.site, self.kinds) = (None, None) };

        let recorded = mark.as_ref().map(|mark| mark.kinds.clone()).unwrap_or_default();
        let wanted = Mark::wanted(fleet, member, mark.as_ref(), self.kinds.clone().unwrap_or_else(|| recorded.clone()));
        if self.site.is_none() && mark.as_ref().is_some_and(|mark| mark.platform == fleet.name) {
            let definitions = Signals::<Name>::default();
            let watch = spawn(kind_watch::definitions(self.connection.clone(), definitions.clone()));
            let (link, identity) = ((&self.config, self.connection.clone()), self.sighting.identity.clone());
            self.site = Some((Site::new(&self.post, link, definitions, identity, orders.clone(), &recorded), watch));
        }
        if self.marking.is_none() && mark.as_ref() != Some(&wanted) {
            self.marking = Some(self.write_mark(wanted));
        }
        if let Some((site, _)) = &mut self.site {
            // A kind may be written only while it is recorded, whichever way a write under way turns out.
            let writing = self.last_marked.as_ref().filter(|_| self.marking.is_some());
            site.board().record(&writing.map_or_else(|| recorded.clone(), |writing| &recorded & &writing.kinds));
            if !std::sync::Arc::ptr_eq(site.board().orders(), &orders) {
                site.board().follow(orders);
            }
        }
    }

    fn write_mark(&mut self, mark: Mark) -> BoxFuture<'static, Result<Value, Failure>> {
        let (key, client) = (mark_key(), self.connection.client.clone());
        let mut manifest = mark.manifest();
        // Of two Platforms that find a cluster unmarked, only one gets it. No object has the version 1.
        manifest["metadata"]["resourceVersion"] = self.mark_version.max(1).to_string().into();
        let again = self.last_marked.replace(mark.clone()) == Some(mark);
        async move {
            if again {
                tokio::time::sleep(MARK_GAP).await;
            }
            let request = Request::new(format!("/api/v1/namespaces/{}/configmaps", key.namespace));
            let params = PatchParams::apply(keys::MANAGER).force();
            Document::fetch(&client, request.patch(&key.name, &params, &Patch::Apply(manifest))).await
        }
        .boxed()
    }
}
