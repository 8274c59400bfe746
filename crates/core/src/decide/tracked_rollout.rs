//! One service's or class's rollout: its stored state, and the revision that its spec comes to.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Name, RolloutPhase};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    inputs::Resource,
    ledger::{
        Reports,
        rollout::{FleetHealth, PausesAndUndos, RevisionInputs, RolloutControls, RolloutState, SpecRevision},
    },
    object::{Digest, LastWriter, Owner, Problem},
    plan::{Plan, Resolved, Revision, RevisionMap, RolloutStrategy, Spec},
};

#[derive(Clone, Default)]
pub struct TrackedRollout {
    /// As it is stored. Where none is, [`Self::follow`] makes up the first.
    pub state: Option<Result<RolloutState, Problem>>,
    /// The revisions that have been read, and the spec's own.
    pub revisions: BTreeMap<Digest, Arc<Revision>>,
    /// The members that remember an undo or a pause which the state has missed.
    stopped: BTreeSet<Name>,
    current: Option<Current>,
    /// As the planner last got it.
    revision_map: Option<Arc<RevisionMap>>,
}

/// What the spec and the model come to.
#[derive(Clone)]
struct Current {
    spec: Arc<Spec>,
    model: Option<Arc<Value>>,
    resolved: Option<Arc<Resolved>>,
    revision: Option<(Arc<Revision>, SpecRevision)>,
}

impl TrackedRollout {
    pub fn new(state: Option<Result<RolloutState, Problem>>) -> Self {
        Self { state, ..Self::default() }
    }

    pub fn state(&self) -> Option<&RolloutState> {
        self.state.as_ref()?.as_ref().ok()
    }

    pub fn spec_revision(&self) -> Option<&SpecRevision> {
        Some(&self.current.as_ref()?.revision.as_ref()?.1)
    }

    /// The revision that the spec comes to.
    pub fn wanted(&self) -> Option<Digest> {
        self.spec_revision().map(|spec_revision| spec_revision.revision)
    }

    /// Whether the spec comes to a revision that the state has not taken in.
    pub fn has_new_revision(&self) -> bool {
        self.wanted().is_some() && self.state().is_some_and(|state| state.wanted() != self.wanted())
    }

    /// The revisions that some cluster has or may be given, and that have not been read.
    pub fn unread_revisions(&self) -> Vec<Digest> {
        let needed = self.state().map(RolloutState::needed).unwrap_or_default();
        needed.into_iter().filter(|id| !self.revisions.contains_key(id)).collect()
    }

    /// Works out the spec's revision. `model` is `None` while it cannot be read, and `model_writer` changed it last.
    pub fn follow(
        &mut self,
        (resource, spec): (&Resource, &Arc<Spec>),
        (model, model_writer): (Option<&Arc<Value>>, Option<&LastWriter>),
        resolved: Option<&Arc<Resolved>>,
        now: Timestamp,
    ) {
        let before = self.current.take();
        let is_same_spec = before.as_ref().is_some_and(|it| Arc::ptr_eq(&it.spec, spec));
        let stands = |it: &Current| {
            it.model.as_ref().map(Arc::as_ptr) == model.map(Arc::as_ptr)
                || it.revision.as_ref().is_some_and(|(revision, _)| !revision.reads_model())
        };
        let has_found_the_same = |it: &Current| it.resolved.as_ref().map(Arc::as_ptr) == resolved.map(Arc::as_ptr);
        self.current = before.filter(|it| is_same_spec && stands(it) && has_found_the_same(it)).or_else(|| {
            let revision = Revision::of(spec, model.map(Arc::as_ref), resolved).map(|revision| {
                let by = model_writer.filter(|_| revision.reads_model());
                let writer = if is_same_spec { by } else { by.max(resource.writer.as_ref()) };
                let (manager, locations) = (writer.map(|it| it.manager.clone()), revision.locations().collect());
                let inputs = resolved.map(|resolved| RevisionInputs {
                    spec: revision.spec_id(),
                    versions: resolved.versions.clone(),
                    values: resolved.value_digests().collect(),
                    empty: resolved.empty_values(),
                    ..RevisionInputs::default()
                });
                let passed_over = resolved.iter().flat_map(|resolved| resolved.passed_over().into_keys()).collect();
                let spec_revision = SpecRevision { revision: revision.id, manager, locations, inputs, passed_over };
                (self.revisions.entry(revision.id).insert_entry(revision.into()).get().clone(), spec_revision)
            });
            Some(Current { spec: spec.clone(), model: model.cloned(), resolved: resolved.cloned(), revision })
        });
        // A first state that was made before the sources had been read could not tell what the clusters have.
        let was_blind = self.state().is_some_and(|state| state.wanted().is_none()) && self.wanted().is_some();
        let has_shown_it =
            || resource.status.as_deref().is_some_and(|it| it.rollout().is_some()) && self.is_supplied(resource);
        if self.state.is_none() || (was_blind && has_shown_it()) {
            let first = RolloutState::first(self.spec_revision(), &resource.controls, self.is_supplied(resource), now);
            self.state = Some(Ok(first));
        }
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

    /// Drops the revisions that no cluster has or may be given.
    pub fn forget_unused_revisions(&mut self) {
        let (wanted, needed) = (self.wanted(), self.state().map(RolloutState::needed).unwrap_or_default());
        self.revisions.retain(|id, _| needed.contains(id) || Some(*id) == wanted);
    }

    /// `remembered` is by member.
    pub(super) fn heed(&mut self, owner: &Owner, remembered: &BTreeMap<Name, PausesAndUndos>) {
        let has_missed = |stops: &PausesAndUndos| {
            self.state().zip(stops.get(owner)).is_some_and(|(state, stop)| state.has_missed(stop, self.wanted()))
        };
        self.stopped = remembered.iter().filter(|(_, stops)| has_missed(stops)).map(|(name, _)| name.clone()).collect();
    }

    pub(super) fn is_stopped_on(&self, member: &Name) -> bool {
        self.stopped.contains(member)
    }

    /// The same allocation for as long as it is the same.
    pub(super) fn revision_map(
        &mut self,
        controls: &RolloutControls,
        strategy: &RolloutStrategy,
        renamed: &BTreeMap<Name, Name>,
    ) -> Option<Arc<RevisionMap>> {
        let inputs = self.spec_revision().and_then(|it| it.inputs.as_ref());
        // Only the state remembers what a look-up gave, so a result goes nowhere before it is stored.
        let resolved = self.current.as_ref().and_then(|it| it.resolved.as_ref());
        let awaits_state = resolved.is_some_and(|it| it.is_pending || !it.versions.is_empty())
            || self.state().is_some_and(|state| state.stays_withdrawn(inputs));
        let mut revision_map = match self.state() {
            None => Some(RevisionMap::lost()),
            Some(state) if !awaits_state && state.holds_nothing_back(self.wanted(), controls, strategy) => None,
            Some(state) => state.revision_map(self.wanted(), renamed, |id| self.revisions.get(&id).cloned()),
        };
        if let Some((revision_map, state)) = revision_map.as_mut().zip(self.state()) {
            revision_map.is_undone |= state.stays_undone(inputs);
        }
        for member in &self.stopped {
            let everywhere = || RevisionMap { wanted: self.wanted(), usual: self.wanted(), ..RevisionMap::default() };
            let revision_map = revision_map.get_or_insert_with(everywhere);
            revision_map.exceptions.insert(member.clone(), None);
            revision_map.stopped.insert(member.clone());
        }
        if self.revision_map.as_deref() != revision_map.as_ref() {
            self.revision_map = revision_map.map(Arc::new);
        }
        self.revision_map.clone()
    }

    /// How the clusters are, by the plan that last followed this rollout. The reports are read only if they can matter.
    pub fn health(&self, owner: &Owner, plan: &Plan, reports: &Reports) -> FleetHealth {
        let planned = |cluster: &Name| self.revision_map.as_ref().map_or(self.wanted(), |it| it.revision_of(cluster));
        let is_settled = self.state().is_none_or(|state| state.is_settled() && state.wanted() == self.wanted());
        let mut health = FleetHealth::new(owner, plan, (!is_settled).then_some(reports), planned, self.wanted());
        health.set_stopped(&self.stopped);
        health
    }
}
