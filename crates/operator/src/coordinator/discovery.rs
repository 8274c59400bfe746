//! The watches of a Platform's `discovery`.

use std::{sync::Arc, time::Duration};

use chandler_api::{Discovery, Origin, Reason, Search, Side};
use chandler_client::{
    Backoff, Connection, discover,
    watch::{Event, Index, Watch},
};
use chandler_core::{
    ledger::{Found, Listing, kind_of},
    object::{Cause, Failure, Key, Kind, Problem, Served, explain, is_terminating},
};
use tokio::{sync::watch, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    process::spawn,
    provisioner::{Shared, cache::Urgency},
};

const ARGO_CD_CLUSTERS: &str = "argocd.argoproj.io/secret-type=cluster";

#[derive(Default)]
pub struct Searches {
    running: Vec<(Discovery, watch::Receiver<Listing>, AbortOnDropHandle<()>)>,
    connection: Option<Connection>,
}

impl Searches {
    /// Starts and stops searches to match the spec, and returns what each has found.
    pub fn listings(&mut self, shared: &Arc<Shared>, wanted: &[Discovery]) -> Vec<Listing> {
        let mut before = std::mem::take(&mut self.running);
        for rule in wanted {
            let kept = before.iter().position(|(running, ..)| running == rule).map(|at| before.swap_remove(at));
            self.running.push(kept.unwrap_or_else(|| {
                // The shared connection has room for only so many watches.
                let own = || shared.settings.connect().unwrap_or_else(|_| shared.provisioner.clone());
                let connection = self.connection.get_or_insert_with(own).clone();
                let (listing, receiver) = watch::channel(Listing::default());
                let searcher = Searcher { shared: shared.clone(), connection, listing };
                (rule.clone(), receiver, spawn(searcher.run(rule.clone())))
            }));
        }
        self.running.iter().enumerate().map(|(at, (_, listing, _))| at_entry(at, listing.borrow().clone())).collect()
    }
}

/// Names the entry of the spec in the listing's trouble. A running search may move in that list.
fn at_entry(at: usize, mut listing: Listing) -> Listing {
    listing.last_error = listing.last_error.map(|it| it.within(format!("spec.discovery[{at}]")));
    listing
}

struct Searcher {
    shared: Arc<Shared>,
    connection: Connection,
    listing: watch::Sender<Listing>,
}

impl Searcher {
    async fn run(self, rule: Discovery) {
        let Some((origin, search)) = rule.search() else { return };
        let kind = kind_of(origin);
        let mut definitions = self.shared.definitions.listen(kind.group().into());
        let mut backoff = Backoff::default();
        loop {
            match discover(&self.connection.client, &kind).await {
                Ok(Some(served)) => self.follow(origin, search, &served).await,
                Ok(None) => {
                    let message = format!("{kind} is not installed; its clusters are picked up once it is");
                    self.doubt(Problem::new(Reason::NotDiscovered, message));
                }
                Err(failure) => self.fail(&kind, "", &failure),
            }
            // A new CRD shows in discovery a moment after its event.
            if timeout(backoff.pause(), definitions.changed()).await.is_ok() {
                backoff.reset();
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
    }

    /// Returns if the kind is no longer served like that.
    async fn follow(&self, origin: Origin, search: &Search, served: &Served) {
        let (kind, namespaces) = (kind_of(origin), search.namespaces(self.shared.operator_namespace()));
        let selectors =
            [(origin == Origin::ArgoCd).then(|| ARGO_CD_CLUSTERS.to_owned()), Some(search.selector.to_string())];
        let selectors: Vec<_> = selectors.into_iter().flatten().filter(|selector| !selector.is_empty()).collect();
        let objects = served.objects(&kind, if let [only] = namespaces { only } else { "" });
        // An Argo CD Secret has its cluster's name in its content, and a ClusterProfile its providers in its status.
        let metadata_only = matches!(origin, Origin::ClusterApi | Origin::Secret);
        let mut watch = Watch::on_provisioner(&self.connection, objects, metadata_only).labels(&selectors.join(","));
        // Only those who may write where clusters are discovered decide how many there are.
        let (mut index, mut failing) = (Index::with_room(usize::MAX / 2), false);
        loop {
            let event = watch.next().await;
            let is_new = index.observe(&event, |object| {
                let key = Key::of(&kind, object);
                let counts = !is_terminating(object) && namespaces.contains(&key.namespace);
                counts.then(|| (key.clone(), Found::read(origin, &key, object)))
            });
            match &event {
                Event::Init | Event::InitApply(_) | Event::Apply(_) | Event::Delete(_) if !is_new => {}
                Event::Init | Event::InitApply(_) | Event::Apply(_) | Event::Delete(_) => self.change(|listing| {
                    listing.found = index.values().collect();
                    true
                }),
                Event::Failed(Failure { cause: Cause::NotFound, .. }) => return,
                Event::Failed(failure) => {
                    failing = true;
                    self.fail(&kind, &served.plural, failure);
                }
                Event::InitDone | Event::Recovered => {
                    failing &= matches!(event, Event::InitDone);
                    self.change(|listing| {
                        (listing.found, listing.complete) = (index.values().collect(), true);
                        listing.last_error.take_if(|_| !failing);
                        true
                    });
                }
            }
        }
    }

    fn fail(&self, kind: &Kind, plural: &str, failure: &Failure) {
        self.doubt(explain(&format!("cannot list {kind}"), Side::Provisioner, (kind.group(), plural), failure));
    }

    fn doubt(&self, problem: Problem) {
        self.change(|listing| {
            listing.complete = false;
            listing.last_error.replace(problem.clone()) != Some(problem)
        });
    }

    fn change(&self, change: impl FnOnce(&mut Listing) -> bool) {
        self.shared.announce(Urgency::change_if(self.listing.send_if_modified(change)));
    }
}
