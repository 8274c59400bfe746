//! Follows the provisioner with watches, and makes a new [`ViewState`] whenever something has changed.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::anyhow;
use chandler_api::keys;
use chandler_client::{
    Fence, connection,
    watch::{Event, Index, Watch},
};
use chandler_core::{
    inputs::TeamRequest,
    json::{Meta, ObjectExt},
    object::{Failure, Served},
};
use chandler_inspect::live::{Liveness, OwnObjects, ProvisionerClient, own_request};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout_at},
};

use crate::{
    listing::{Listing, config_maps},
    view_state::{FleetSnapshot, Outage, ShownRequest, ViewState},
};

/// Changes come in bursts, and one view state serves for all that come within this time.
const GATHER: Duration = Duration::from_millis(50);
/// A watch does not show that its server has stopped answering, so the operator's Lease is read this often.
const PULSE: Duration = Duration::from_secs(2);
/// Whatever a team makes past this is not shown.
const REQUESTS_OF_A_TEAM: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum WatchedKind {
    Own(&'static str),
    Clusters,
    Ledgers,
    Rollouts,
    Requests,
}

impl WatchedKind {
    /// The pages are of use without the others.
    fn is_essential(self) -> bool {
        matches!(self, Self::Own(_) | Self::Clusters)
    }
}

struct Collection {
    objects: Index<Arc<Value>>,
    is_listed: bool,
    failure: Option<Failure>,
}

enum WatchUpdate {
    Watched(WatchedKind, Event),
    Pulse(Result<Liveness, Failure>),
}

struct Reflector {
    collections: BTreeMap<WatchedKind, Collection>,
    pulse: Result<Liveness, Failure>,
    has_changed: bool,
}

pub fn start(provisioner: Arc<ProvisionerClient>, is_shared: bool) -> anyhow::Result<watch::Receiver<ViewState>> {
    let built = connection::build(&provisioner.config, Fence::closed());
    let connection = built.map_err(|error| anyhow!("{error}; `kubectl version` may show why"))?;
    let watch = |objects| Watch::on_provisioner(&connection, objects, false);
    let (kind, served) = Served::requests();
    let config_maps = config_maps(&provisioner.operator_namespace);
    let others = [
        (WatchedKind::Clusters, watch(own_request("WorkloadCluster")).in_pages_of(500)),
        (WatchedKind::Ledgers, watch(config_maps.clone()).labels(keys::LEDGER)),
        (WatchedKind::Rollouts, watch(config_maps).labels(keys::ROLLOUT)),
        (WatchedKind::Requests, watch(served.objects(&kind, "")).in_pages_of(50)),
    ];
    let watches =
        OwnObjects::KINDS.map(|kind| (WatchedKind::Own(kind), watch(own_request(kind)))).into_iter().chain(others);

    let (mut collections, mut feeds) = (BTreeMap::new(), vec![pulses(provisioner.clone())]);
    for (what, watch) in watches {
        collections.insert(what, Collection::new(what));
        feeds.push(watch.into_stream().map(move |event| WatchUpdate::Watched(what, event)).boxed());
    }
    let url = &provisioner.config.cluster_url;
    let server = url.authority().and_then(|it| it.as_str().rsplit('@').next()).unwrap_or_default().to_owned();
    let (sender, view_states) = watch::channel(ViewState {
        server,
        operator_namespace: provisioner.operator_namespace.clone(),
        is_shared,
        ..ViewState::default()
    });
    let mut reflector = Reflector { collections, pulse: Ok(Liveness::Unknown), has_changed: false };
    tokio::spawn(async move {
        let mut feed = stream::select_all(feeds);
        while let Some(first) = feed.next().await {
            reflector.hear(first);
            let until = Instant::now() + GATHER;
            while let Ok(Some(more)) = timeout_at(until, feed.next()).await {
                reflector.hear(more);
            }
            let before = sender.borrow().clone();
            if let Some(view_state) = tokio::task::block_in_place(|| reflector.next_view_state(before)) {
                sender.send_replace(view_state);
            }
        }
    });
    Ok(view_states)
}

fn pulses(provisioner: Arc<ProvisionerClient>) -> BoxStream<'static, WatchUpdate> {
    let next = |(provisioner, pause): (Arc<ProvisionerClient>, Duration)| async move {
        sleep(pause).await;
        Some((WatchUpdate::Pulse(provisioner.operator().await), (provisioner, PULSE)))
    };
    stream::unfold((provisioner, Duration::ZERO), next).boxed()
}

impl Collection {
    fn new(what: WatchedKind) -> Self {
        let room = if what == WatchedKind::Requests { REQUESTS_OF_A_TEAM } else { usize::MAX / 2 };
        Self { objects: Index::with_room(room), is_listed: false, failure: None }
    }

    /// Returns whether the objects may have changed.
    fn observe(&mut self, what: WatchedKind, mut event: Event) -> bool {
        match &mut event {
            Event::InitApply(object) | Event::Apply(object) => {
                object.remove_meta(Meta::ManagedFields);
            }
            Event::InitDone => self.is_listed = true,
            Event::Failed(failure) => self.failure = Some(failure.clone()),
            Event::Recovered => self.failure = None,
            Event::Init | Event::Delete(_) => {}
        }
        self.objects.observe(&event, |object| match what {
            WatchedKind::Requests => shown_request(object).map(Arc::new),
            _ => Some(object.clone().into()),
        })
    }
}

impl Reflector {
    fn hear(&mut self, update: WatchUpdate) {
        match update {
            WatchUpdate::Watched(what, event) => {
                self.has_changed |=
                    self.collections.entry(what).or_insert_with(|| Collection::new(what)).observe(what, event)
            }
            WatchUpdate::Pulse(pulse) => self.pulse = pulse,
        }
    }

    /// By namespace and name.
    fn all(&self, what: WatchedKind) -> Vec<Arc<Value>> {
        let listed = self.collections.get(&what).filter(|it| it.is_listed);
        let mut objects: Vec<_> = listed.into_iter().flat_map(|it| it.objects.values()).collect();
        objects.sort_by_cached_key(|it| (it.namespace().to_owned(), it.name().to_owned()));
        objects
    }

    /// `None` if it would be the same.
    fn next_view_state(&mut self, before: ViewState) -> Option<ViewState> {
        let essential = self.collections.iter().filter(|(what, _)| what.is_essential());
        let failure = essential.filter_map(|(_, it)| it.failure.as_ref()).chain(self.pulse.as_ref().err()).next();
        let since = before.outage.as_ref().map_or_else(Timestamp::now, |it| it.since);
        let outage = failure.map(|failure| Outage { failure: failure.clone(), since });
        let operator = self.pulse.clone().unwrap_or_default();
        let is_heard =
            |(what, it): (&WatchedKind, &Collection)| it.is_listed || (!what.is_essential() && it.failure.is_some());
        let snapshot = match self.collections.iter().all(is_heard) && std::mem::take(&mut self.has_changed) {
            true => Some(Arc::new(self.snapshot(&before))),
            false if (&outage, &operator) == (&before.outage, &before.operator) => return None,
            false => before.snapshot.clone(),
        };
        Some(ViewState { snapshot, outage, operator, ..before })
    }

    fn snapshot(&self, view_state: &ViewState) -> FleetSnapshot {
        FleetSnapshot::new(Listing {
            operator_namespace: view_state.operator_namespace.clone(),
            own: OwnObjects::KINDS.map(|kind| self.all(WatchedKind::Own(kind))).into(),
            workload_clusters: self.all(WatchedKind::Clusters),
            ledgers: self.all(WatchedKind::Ledgers),
            rollouts: self.all(WatchedKind::Rollouts),
            requests: self.all(WatchedKind::Requests),
        })
    }
}

/// A team decides how large its requests are, so only what a page shows is kept. A review is no request.
fn shown_request(request: &Value) -> Option<Value> {
    let metadata =
        json!({ "namespace": request.namespace(), "name": request.name(), "generation": request.generation() });
    let spec = TeamRequest::read(request).spec().ok().map(ShownRequest::from);
    request.spec()["review"]
        .is_null()
        .then(|| json!({ "metadata": metadata, "spec": spec, "status": request.status() }))
}
