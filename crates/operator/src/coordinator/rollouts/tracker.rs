//! Stores one service's or class's rollout, and reads it again when that is needed.

use std::{collections::BTreeSet, sync::Arc};

use chandler_client::Backoff;
use chandler_core::{
    decide::TrackedRollout,
    ledger::rollout::{self, FleetHealth, RolloutControls, RolloutInputs, RolloutState, RolloutSummary, StoredRollout},
    object::{Digest, Problem},
    plan::RolloutStrategy,
};
use jiff::Timestamp;
use tokio::sync::{Semaphore, oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

use super::store::{RolloutStore, StoreRequest, StoreResponse};
use crate::{
    process::spawn,
    provisioner::{Shared, cache::Urgency},
};

pub struct RolloutTracker {
    pub store: RolloutStore,
    /// The ConfigMap's, if there is one.
    version: Option<String>,
    /// The ConfigMap's versions, as the provisioner's watch sees them.
    changes: watch::Receiver<u64>,
    /// The revisions that are known to be stored.
    stored_revisions: BTreeSet<Digest>,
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

impl RolloutTracker {
    pub fn new(store: RolloutStore, stored: Option<&StoredRollout>, changes: watch::Receiver<u64>) -> Self {
        Self {
            version: stored.map(|it| it.version.clone()),
            changes,
            stored_revisions: BTreeSet::new(),
            store_request: None,
            last_error: None,
            backoff: Backoff::default(),
            must_reread: false,
            is_refused: false,
            is_restored: stored.is_some_and(|it| Some(&it.uid) != store.content.uid.as_ref()),
            store,
        }
    }

    /// Gives `rollout` what has been stored or read since the last pass.
    pub fn catch_up(&mut self, rollout: &mut TrackedRollout) {
        self.reap(rollout);
        // A ConfigMap that someone has deleted is put back, and one that someone has restored is taken.
        if self.store_request.is_none() && self.changes.has_changed().unwrap_or(false) {
            self.must_reread |= Some(self.changes.borrow_and_update().to_string()) != self.version;
        }
    }

    /// Whether the stored state may be about to change.
    pub fn is_busy(&self) -> bool {
        self.store_request.is_some() || self.must_reread
    }

    fn reap(&mut self, rollout: &mut TrackedRollout) {
        let Some((receiver, _)) = &mut self.store_request else { return };
        let outcome = match receiver.try_recv() {
            Err(oneshot::error::TryRecvError::Empty) => return,
            finished => finished.unwrap_or_default(),
        };
        self.store_request = None;
        self.is_refused = outcome.is_refused.unwrap_or(self.is_refused);
        self.stored_revisions.extend(outcome.put.iter().chain(outcome.got.keys()));
        rollout.revisions.extend(outcome.got);
        if let Some(stored) = outcome.stored {
            self.must_reread = false;
            self.version = stored.as_ref().map(|it| it.version.clone());
            match stored.filter(|it| !it.is_left_over(self.store.content.uid.as_ref())) {
                Some(stored) => (rollout.state, self.is_restored) = (Some(stored.state), stored.uid.is_empty()),
                None => drop(rollout.state.take_if(|state| state.is_err())),
            }
        }
        let unreadable = rollout.state.as_ref().and_then(|state| state.as_ref().err()).cloned();
        if let Some(problem) = outcome.last_error.or(unreadable) {
            self.last_error = Some((problem, Timestamp::now() + self.backoff.pause()));
        }
    }

    /// Decides, and begins to store the result.
    pub fn advance(
        &mut self,
        rollout: &TrackedRollout,
        controls: &RolloutControls,
        strategy: &RolloutStrategy,
        observed: &FleetHealth,
        context: &TrackerContext,
    ) -> RolloutSummary {
        let now = Timestamp::now();
        let (mut summary, mut store_request) = (RolloutSummary::default(), StoreRequest::default());
        match &rollout.state {
            Some(Ok(state)) => {
                let inputs = RolloutInputs {
                    spec_revision: rollout.spec_revision(),
                    controls,
                    strategy,
                    observed,
                    started: context.started,
                    now,
                };
                let next;
                (next, summary) = rollout::advance(state.clone(), &inputs);
                let is_new = next != *state || self.version.is_none() || self.is_restored;
                if is_new && self.is_refused {
                    summary = RolloutSummary::stuck(state, &inputs);
                }
                let is_unreported = !state.has_heard(rollout.wanted(), controls) || self.version.is_none();
                summary.is_provisional =
                    is_new && !self.is_refused && (is_unreported || *strategy == RolloutStrategy::AtOnce);
                store_request = self.store_request_for(rollout, state, next, is_new);
            }
            unreadable => {
                summary.problems.extend(unreadable.iter().filter_map(|it| it.as_ref().err().cloned()));
                store_request.rereads = true;
            }
        }
        let is_needed = store_request.rereads || store_request.save.is_some() || !store_request.get.is_empty();
        if !is_needed && self.last_error.take().is_some() {
            self.backoff = Backoff::default();
        }
        summary.problems.extend(self.last_error.iter().map(|(problem, _)| problem.clone()));
        match self.last_error.as_ref().map(|(_, retry)| *retry).filter(|retry| now < *retry) {
            Some(retry) => summary.next_time = summary.next_time.into_iter().chain([retry]).min(),
            None if is_needed && self.store_request.is_none() => self.send(store_request, context),
            None => {}
        }
        summary
    }

    fn store_request_for(
        &self,
        rollout: &TrackedRollout,
        state: &RolloutState,
        next: RolloutState,
        is_new: bool,
    ) -> StoreRequest {
        let mut store_request =
            StoreRequest { get: next.needed(), rereads: self.must_reread, ..StoreRequest::default() };
        store_request.get.retain(|id| !rollout.revisions.contains_key(id));
        if is_new && !self.must_reread {
            let is_unstored = |id: &Digest| !self.stored_revisions.contains(id);
            store_request.put =
                next.kept().filter(is_unstored).filter_map(|id| rollout.revisions.get(&id).cloned()).collect();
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
