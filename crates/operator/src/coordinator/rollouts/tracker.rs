//! One service's or class's rollout: what is stored of it, and what is on its way there.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Name, RolloutPhase};
use chandler_client::Backoff;
use chandler_core::{
    inputs::Resource,
    ledger::{
        Reports,
        rollout::{self, FleetHealth, RolloutInputs, RolloutState, RolloutSummary, SpecRevision, Stops},
    },
    object::{Digest, LastWriter, Problem},
    plan::{Plan, Revision, RevisionMap, RolloutStrategy, Spec},
};
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::{Semaphore, oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

use super::store::{RolloutStore, StoreRequest, StoreResponse, StoredRollout};
use crate::{
    process::spawn,
    provisioner::{Shared, cache::Urgency},
};

pub struct RolloutTracker {
    pub store: RolloutStore,
    /// As it is stored. `None` until there is one, or its first is made up.
    state: Option<Result<RolloutState, Problem>>,
    version: Option<String>,
    /// The ConfigMap's versions, as the provisioner's watch sees them.
    changes: watch::Receiver<u64>,
    /// The members that remember an undo or a pause which the state has missed.
    pub stopped: BTreeSet<Name>,
    current: Option<Current>,
    /// Those in use.
    revisions: BTreeMap<Digest, Arc<Revision>>,
    /// The revisions that are known to be stored.
    stored_revisions: BTreeSet<Digest>,
    /// As the planner last got it.
    revision_map: Option<Arc<RevisionMap>>,
    store_request: Option<(oneshot::Receiver<StoreResponse>, AbortOnDropHandle<()>)>,
    /// What the last store request met, and when the next may begin.
    last_error: Option<(Problem, Timestamp)>,
    backoff: Backoff,
    must_reread: bool,
    /// The last attempt to store a state failed.
    is_refused: bool,
    /// The ConfigMap does not name this object as its owner.
    is_restored: bool,
}

/// What the spec and the model come to.
struct Current {
    spec: Arc<Spec>,
    model: Option<Arc<Value>>,
    revision: Option<(Arc<Revision>, SpecRevision)>,
}

impl RolloutTracker {
    pub fn new(store: RolloutStore, stored: Option<StoredRollout>, changes: watch::Receiver<u64>) -> Self {
        let is_restored = stored.as_ref().is_some_and(|it| Some(&it.uid) != store.content.uid.as_ref());
        let (state, version) = stored.map(|it| (it.state, it.version)).unzip();
        let (current, revisions, stored_revisions, revision_map, store_request, last_error, backoff) =
            Default::default();
        Self {
            store,
            state,
            version,
            changes,
            stopped: BTreeSet::new(),
            current,
            revisions,
            stored_revisions,
            revision_map,
            store_request,
            last_error,
            backoff,
            must_reread: false,
            is_refused: false,
            is_restored,
        }
    }

    pub fn state(&self) -> Option<&RolloutState> {
        self.state.as_ref()?.as_ref().ok()
    }

    fn spec_revision(&self) -> Option<&SpecRevision> {
        Some(&self.current.as_ref()?.revision.as_ref()?.1)
    }

    fn wanted(&self) -> Option<Digest> {
        self.spec_revision().map(|spec_revision| spec_revision.revision)
    }

    /// `model` is `None` while it cannot be read.
    pub fn follow(
        &mut self,
        resource: &Resource,
        spec: &Arc<Spec>,
        model: Option<&Arc<Value>>,
        by: Option<&LastWriter>,
    ) {
        self.reap();
        // One that someone has deleted is put back, and one that someone has restored is taken.
        if self.store_request.is_none() && self.changes.has_changed().unwrap_or(false) {
            self.must_reread |= Some(self.changes.borrow_and_update().to_string()) != self.version;
        }
        let before = self.current.take();
        let is_same_spec = before.as_ref().is_some_and(|it| Arc::ptr_eq(&it.spec, spec));
        let stands = |it: &Current| {
            it.model.as_ref().map(Arc::as_ptr) == model.map(Arc::as_ptr)
                || it.revision.as_ref().is_some_and(|(revision, _)| !revision.reads_model())
        };
        self.current = before.filter(|it| is_same_spec && stands(it)).or_else(|| {
            let revision = Revision::of(spec, model.map(Arc::as_ref)).map(|revision| {
                let by = by.filter(|_| revision.reads_model());
                let writer = if is_same_spec { by } else { by.max(resource.writer.as_ref()) };
                let (manager, locations) = (writer.map(|it| it.manager.clone()), revision.locations().collect());
                let spec_revision = SpecRevision { revision: revision.id, manager, locations };
                (self.revisions.entry(revision.id).insert_entry(revision.into()).get().clone(), spec_revision)
            });
            Some(Current { spec: spec.clone(), model: model.cloned(), revision })
        });
        if self.state.is_none() {
            let first = RolloutState::first(
                self.spec_revision(),
                &resource.controls,
                self.is_supplied(resource),
                Timestamp::now(),
            );
            self.state = Some(Ok(first));
        }
        let (wanted, in_use) = (self.wanted(), self.state().map(RolloutState::in_use).unwrap_or_default());
        let is_busy = self.store_request.is_some() || self.must_reread;
        self.revisions.retain(|id, _| is_busy || in_use.contains(id) || Some(*id) == wanted);
    }

    /// Whether an operator has said that the clusters have this spec. One that knew no rollouts gave it to all.
    fn is_supplied(&self, resource: &Resource) -> bool {
        let Some(status) = resource.status.as_deref() else { return false };
        match status.rollout() {
            Some(it) => {
                it.phase == RolloutPhase::Complete
                    && it.revision == self.wanted().map(String::from)
                    && it.history.first().is_some_and(|it| it.complete)
            }
            None => status.summary().observed_generation == resource.generation,
        }
    }

    fn reap(&mut self) {
        let Some((receiver, _)) = &mut self.store_request else { return };
        let outcome = match receiver.try_recv() {
            Err(oneshot::error::TryRecvError::Empty) => return,
            finished => finished.unwrap_or_default(),
        };
        self.store_request = None;
        self.is_refused = outcome.is_refused.unwrap_or(self.is_refused);
        self.stored_revisions.extend(outcome.put.iter().chain(outcome.got.keys()));
        self.revisions.extend(outcome.got);
        if let Some(stored) = outcome.stored {
            self.must_reread = false;
            self.version = stored.as_ref().map(|it| it.version.clone());
            // One that names another owner is an earlier object's, which the cluster has not deleted yet.
            match stored.filter(|it| it.uid.is_empty() || Some(&it.uid) == self.store.content.uid.as_ref()) {
                Some(stored) => (self.state, self.is_restored) = (Some(stored.state), stored.uid.is_empty()),
                None => drop(self.state.take_if(|state| state.is_err())),
            }
        }
        let unreadable = self.state.as_ref().and_then(|state| state.as_ref().err()).cloned();
        if let Some(problem) = outcome.last_error.or(unreadable) {
            self.last_error = Some((problem, Timestamp::now() + self.backoff.pause()));
        }
    }

    /// `remembered` is by member.
    pub fn heed(&mut self, remembered: &BTreeMap<Name, Stops>) {
        let has_missed = |stops: &Stops| {
            let stop = stops.get(&self.store.content.owner);
            self.state().zip(stop).is_some_and(|(state, stop)| state.has_missed(stop, self.wanted()))
        };
        self.stopped = remembered.iter().filter(|(_, stops)| has_missed(stops)).map(|(name, _)| name.clone()).collect();
    }

    /// The same allocation for as long as it is the same.
    pub fn revision_map(
        &mut self,
        resource: &Resource,
        strategy: &RolloutStrategy,
        renamed: &BTreeMap<Name, Name>,
    ) -> Option<Arc<RevisionMap>> {
        let mut revision_map = match self.state() {
            None => Some(RevisionMap::lost()),
            Some(state) if state.holds_nothing_back(self.wanted(), &resource.controls, strategy) => None,
            Some(state) => state.revision_map(self.wanted(), renamed, |id| self.revisions.get(&id).cloned()),
        };
        for member in &self.stopped {
            let everywhere = || RevisionMap { wanted: self.wanted(), usual: self.wanted(), ..RevisionMap::default() };
            revision_map.get_or_insert_with(everywhere).exceptions.insert(member.clone(), None);
        }
        if self.revision_map.as_deref() != revision_map.as_ref() {
            self.revision_map = revision_map.map(Arc::new);
        }
        self.revision_map.clone()
    }

    /// The reports are looked at only if they can matter.
    pub fn observe(&self, plan: &Plan, reports: &Reports) -> FleetHealth {
        let planned = |cluster: &Name| self.revision_map.as_ref().map_or(self.wanted(), |it| it.revision_of(cluster));
        let is_settled = self.state().is_none_or(|state| state.is_settled() && state.wanted() == self.wanted());
        let reports = (!is_settled).then_some(reports);
        let mut observed = FleetHealth::new(&self.store.content.owner, plan, reports, planned, self.wanted());
        observed.set_stopped(&self.stopped);
        observed
    }

    /// Decides, and begins to store the result.
    pub fn advance(
        &mut self,
        resource: &Resource,
        strategy: &RolloutStrategy,
        observed: &FleetHealth,
        context: &TrackerContext,
    ) -> RolloutSummary {
        let (now, controls) = (Timestamp::now(), &resource.controls);
        let (mut rollout_summary, mut store_request) = (RolloutSummary::default(), StoreRequest::default());
        match &self.state {
            Some(Ok(state)) => {
                let inputs = RolloutInputs {
                    spec_revision: self.spec_revision(),
                    controls,
                    strategy,
                    observed,
                    started: context.started,
                    now,
                };
                let next;
                (next, rollout_summary) = rollout::advance(state.clone(), &inputs);
                let is_new = next != *state || self.version.is_none() || self.is_restored;
                if is_new && self.is_refused {
                    rollout_summary = RolloutSummary::stuck(state, &inputs);
                }
                let is_unreported = !state.has_heard(self.wanted(), controls) || self.version.is_none();
                rollout_summary.is_provisional =
                    is_new && !self.is_refused && (is_unreported || *strategy == RolloutStrategy::AtOnce);
                store_request = self.store_request_for(state, next, is_new);
            }
            unreadable => {
                rollout_summary.problems.extend(unreadable.iter().filter_map(|it| it.as_ref().err().cloned()));
                store_request.rereads = true;
            }
        }
        let is_needed = store_request.rereads || store_request.save.is_some() || !store_request.get.is_empty();
        if !is_needed && self.last_error.take().is_some() {
            self.backoff = Backoff::default();
        }
        rollout_summary.problems.extend(self.last_error.iter().map(|(problem, _)| problem.clone()));
        match self.last_error.as_ref().map(|(_, retry)| *retry).filter(|retry| now < *retry) {
            Some(retry) => rollout_summary.next_time = rollout_summary.next_time.into_iter().chain([retry]).min(),
            None if is_needed && self.store_request.is_none() => self.send(store_request, context),
            None => {}
        }
        rollout_summary
    }

    fn store_request_for(&self, state: &RolloutState, next: RolloutState, is_new: bool) -> StoreRequest {
        let mut store_request =
            StoreRequest { get: next.in_use(), rereads: self.must_reread, ..StoreRequest::default() };
        store_request.get.retain(|id| !self.revisions.contains_key(id));
        if is_new && !self.must_reread {
            let is_unshelved = |id: &Digest| !self.stored_revisions.contains(id);
            store_request.put =
                next.kept().filter(is_unshelved).filter_map(|id| self.revisions.get(&id).cloned()).collect();
            store_request.drops_revisions = state.kept().any(|id| next.kept().all(|kept| kept != id));
            store_request.save = Some((next, self.version.clone()));
        }
        store_request
    }

    fn send(&mut self, store_request: StoreRequest, context: &TrackerContext) {
        if let Some((next, _)) = &store_request.save {
            self.stored_revisions.retain(|id| next.kept().any(|kept| kept == *id));
            self.must_reread = true;
        }
        let (sender, receiver) = oneshot::channel();
        let (store, shared, permits) = (self.store.clone(), context.shared.clone(), context.permits.clone());
        let task = spawn(async move {
            let _permit = permits.acquire().await;
            let _ = sender.send(store.run(store_request, &shared.discarded).await);
            shared.announce(Urgency::Change);
        });
        self.store_request = Some((receiver, task));
    }
}

/// What the trackers of one Platform share.
pub struct TrackerContext {
    pub shared: Arc<Shared>,
    pub permits: Arc<Semaphore>,
    pub started: Timestamp,
}
