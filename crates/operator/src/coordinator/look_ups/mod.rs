//! Follows the services' branches and ranges. The work is done by a poller for each server, so no pass waits for it.
//!
//! A result lives in the rollout's state once it is part of a revision. That serves until the server has answered.

mod comparison;
mod poller;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use chandler_api::{Cloud, Name, Reason};
use chandler_core::{
    inputs::Resource,
    ledger::rollout::{RolloutState, RolloutSummary},
    object::{Digest, Owner, Problem},
    plan::{Found, LookUp, Resolved, Wanted},
};
use chandler_fetch::ClusterArtifactStore;
use jiff::Timestamp;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::resolver::PATIENCE;
use crate::{process::spawn, provisioner::Shared};
use comparison::{Comparison, Files};
use poller::{PollRequest, PollResults};

/// [`LookUp::server`], the Secret and the cloud. Services share a poller only if they sign in alike.
type ServerId = (String, Option<Name>, Option<Cloud>);

#[derive(Default)]
pub struct LookUps {
    services: BTreeMap<Name, Service>,
    servers: HashMap<ServerId, Server>,
    /// Grows whenever some service needs an answer that is newer than the last.
    serial: u64,
}

struct Server {
    request: watch::Sender<PollRequest>,
    results: watch::Receiver<PollResults>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Service {
    uid: Name,
    generation: i64,
    fetch: Option<Name>,
    wanted: Arc<Wanted>,
    /// By [`LookUp::id`].
    subscriptions: BTreeMap<Digest, Subscription>,
}

struct Subscription {
    look_up: LookUp,
    server: ServerId,
    interval: Duration,
    /// The source's place in the spec.
    at: usize,
    /// While it is polled, the serial before which no answer counts. An older one could take the service back.
    since: Option<u64>,
    answer: Option<Result<(), Problem>>,
    /// The last result of this process.
    found: Option<Found>,
    /// For a ref.
    files: Files,
    comparison: Option<Comparison>,
    /// In this pass, it is not known yet whether `found` is a revision.
    is_comparing: bool,
    /// From when it is late, while a look-up that the annotation has asked for is under way.
    overdue_at: Option<Timestamp>,
}

impl LookUps {
    /// Fills in the versions of one service. `state` is its rollout's, as that is stored.
    pub fn resolve(
        &mut self,
        shared: &Arc<Shared>,
        (name, resource): (&Name, &Resource),
        state: Option<&RolloutState>,
        resolved: &mut Resolved,
    ) {
        let service = self.services.entry(name.clone()).or_default();
        let is_urged = service.fetch != resource.fetch;
        let is_edited = service.generation != resource.generation;
        service.follow(resource, &resolved.wanted);
        for (id, it) in &mut service.subscriptions {
            let stored = state.and_then(|state| state.found(*id)).flatten();
            let tag = stored.into_iter().chain(&it.found).find(|found| found.is_final()).cloned();
            if tag.is_some() || !resource.is_enabled_service() || it.look_up.fault().is_some() {
                (it.since, it.answer, it.overdue_at) = (None, None, None);
            } else if it.since.is_none() || is_urged || (is_edited && it.failure().is_some()) {
                self.serial += 1;
                let is_repeated = it.since.replace(self.serial).is_some();
                it.overdue_at = (is_urged && is_repeated).then(|| Timestamp::now() + PATIENCE);
            }
            let is_heard = self.servers.get(&it.server).is_some_and(|server| it.hear(&server.results.borrow()));
            let is_undone = state.is_some_and(|state| state.has_withdrawn(*id));
            let is_news = it.is_news(stored, is_undone, || (shared.clone(), store(shared, name)));
            it.is_comparing = is_news.is_none();
            it.overdue_at.take_if(|_| is_heard && is_news.is_some());
            let found = tag.or(it.found.clone().filter(|_| is_news == Some(true))).or(stored.cloned());
            // The stored commit may be long outdated in the files that the service has not read so far.
            let has_new_files = || {
                state
                    .zip(stored)
                    .is_some_and(|(state, stored)| it.files.read.iter().any(|it| !state.has_read(it, stored)))
            };
            let is_unchecked = it.since.is_some() && (it.found.is_none() || it.is_comparing) && has_new_files();
            resolved.is_pending |= (found.is_none() && it.is_unanswered()) || is_unchecked;
            resolved.versions.insert(*id, found);
        }
    }

    /// Tells the pollers what is followed, which is only what the services that `exist` have.
    pub fn poll(&mut self, shared: &Arc<Shared>, exists: impl Fn(&Name) -> bool) {
        self.services.retain(|name, _| exists(name));
        let mut requests: HashMap<&ServerId, (&Name, PollRequest)> = HashMap::new();
        for (name, service) in &self.services {
            for (it, since) in service.subscriptions.values().filter_map(|it| Some((it, it.since?))) {
                let (_, request) = requests.entry(&it.server).or_insert_with(|| (name, PollRequest::default()));
                let interval = request.look_ups.entry(it.look_up.clone()).or_insert(it.interval);
                (*interval, request.serial) = (it.interval.min(*interval), since.max(request.serial));
            }
        }
        self.servers.retain(|id, _| requests.contains_key(id));
        for (id, (service, request)) in requests {
            let server = self.servers.entry(id.clone()).or_insert_with(|| {
                let ((request, requested), (found, results)) =
                    (watch::channel(request.clone()), watch::channel(PollResults::default()));
                let task = poller::poll(shared.clone(), (store(shared, service), id.1.clone(), id.2), requested, found);
                Server { request, results, _task: spawn(task) }
            });
            server.request.send_if_modified(|known| std::mem::replace(known, request.clone()) != request);
        }
    }

    /// Whether each look-up has succeeded since it was last asked for, and its result has been taken in.
    pub fn are_current(&self, service: &Name) -> bool {
        let mut all = self.services.get(service).into_iter().flat_map(|it| it.subscriptions.values());
        all.all(|it| it.overdue_at.is_none() && !it.is_unanswered() && !it.is_comparing && it.failure().is_none())
    }

    /// A failure keeps the service from being ready, since a newer result may not have arrived. It holds back nothing.
    pub fn report(&self, (name, resource): (&Name, &Resource), resolved: &Resolved, summary: &mut RolloutSummary) {
        let Some(service) = self.services.get(name) else { return };
        let now = Timestamp::now();
        for (id, it) in &service.subscriptions {
            let (field, found) =
                (format!("spec.sources[{}]", it.at), resolved.versions.get(id).and_then(Option::as_ref));
            if let Some(Problem { reason, message, .. }) = it.failure() {
                let effect = found.map(|found| format!(", so it stays at {found}")).unwrap_or_default();
                let message = format!("cannot look up {}{effect}: {message}", it.look_up);
                summary.problems.push(Problem::at(*reason, field, message));
            } else if (it.is_unanswered() && found.is_none()) || it.overdue_at.is_some_and(|at| at <= now) {
                summary.problems.push(Problem::at(Reason::Progressing, field, format!("looking up {}", it.look_up)));
            }
            summary.next_time = summary.next_time.into_iter().chain(it.overdue_at.filter(|at| now < *at)).min();
            let uncompared = it.comparison.as_ref().and_then(Comparison::failure);
            let is_uncompared = uncompared.is_some();
            summary.problems.extend(uncompared.map(|problem| problem.within(format!("spec.sources[{}]", it.at))));
            // After a restart, a failure that was reported stands until the server has been asked.
            let is_open = it.is_unanswered() || (it.is_comparing && !is_uncompared);
            summary.is_provisional |= is_open && resource.reports_failed_source();
        }
    }
}

/// It only reads.
fn store(shared: &Shared, service: &Name) -> ClusterArtifactStore {
    let (client, operator_namespace) = (shared.provisioner.client.clone(), shared.operator_namespace().clone());
    ClusterArtifactStore { client, operator_namespace, owner: Owner::Service(service.clone()), uid: None }
}

impl Service {
    fn follow(&mut self, resource: &Resource, wanted: &Arc<Wanted>) {
        if self.uid != resource.uid {
            *self = Self { uid: resource.uid.clone(), ..Self::default() };
        }
        (self.generation, self.fetch) = (resource.generation, resource.fetch.clone());
        if Arc::ptr_eq(&std::mem::replace(&mut self.wanted, wanted.clone()), wanted) {
            return;
        }
        let mut before = std::mem::take(&mut self.subscriptions);
        for (look_up, source) in wanted.look_ups() {
            let server =
                (look_up.server(), source.entry.secret_ref.as_ref().map(|it| it.name.clone()), source.entry.auth);
            let (id, interval, at) = (look_up.id(), LookUp::interval(&source.entry), source.at);
            let it = self.subscriptions.entry(id).or_insert_with(|| match before.remove(&id) {
                Some(known) if known.server == server => {
                    Subscription { interval, at, files: Files::default(), ..known }
                }
                _ => Subscription {
                    look_up,
                    server,
                    interval,
                    at,
                    since: None,
                    answer: None,
                    found: None,
                    files: Files::default(),
                    comparison: None,
                    is_comparing: false,
                    overdue_at: None,
                },
            });
            it.interval = it.interval.min(interval);
            if source.entry.git.is_some() {
                if it.files.read.is_empty() {
                    it.files.readable = wanted.readable_beside(&source.entry);
                }
                it.files.read.push(source.entry.clone());
            }
        }
    }
}

impl Subscription {
    fn failure(&self) -> Option<&Problem> {
        self.answer.as_ref()?.as_ref().err()
    }

    fn is_unanswered(&self) -> bool {
        self.since.is_some() && self.answer.is_none()
    }

    /// Returns whether the server has answered since it was last asked to.
    fn hear(&mut self, results: &PollResults) -> bool {
        let is_fresh = self.since.is_some_and(|since| since <= results.serial);
        let Some(result) = results.found.get(&self.look_up).filter(|_| is_fresh) else { return false };
        self.answer = Some(result.clone().map(|found| self.found = Some(found)));
        true
    }

    /// Whether its result takes the place of the stored one, once that is known. A commit with the same files does not.
    fn is_news(
        &mut self,
        stored: Option<&Found>,
        is_undone: bool,
        context: impl FnOnce() -> comparison::Context,
    ) -> Option<bool> {
        let (before, pair) = (self.comparison.take(), stored.zip(self.found.as_ref()));
        let Some((stored, found)) = pair.filter(|(old, new)| old != new && matches!(new, Found::Branch { .. })) else {
            return Some(true);
        };
        self.comparison.insert(Comparison::of(before, ([stored, found], &self.files, is_undone), context)).differs()
    }
}
