//! What people do to a rollout: they change the spec, pause it, and undo it.
//!
//! Each act is taken into the state, so a tool that applies the same file again lifts none.

use std::collections::BTreeSet;

use chandler_api::{Name, keys};
use jiff::Timestamp;
use serde_json::Value;

use super::{
    FleetHealth, RevisionInputs, RolloutInputs, RolloutState,
    pauses_and_undos::renew,
    state::{Attempt, HistoryEntry, RevertCause},
};
use crate::{
    object::{Digest, annotation, short},
    plan::RolloutStrategy,
};

/// The annotations of a service, a class, or the ConfigMap of a staged secret.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RolloutControls {
    pub paused: Option<Name>,
    pub promote: Option<Name>,
    pub undo: Option<Name>,
}

/// The revision that a spec comes to.
#[derive(Clone, Debug, Default)]
pub struct SpecRevision {
    pub revision: Digest,
    pub manager: Option<Name>,
    pub locations: BTreeSet<Digest>,
    /// For a service whose spec alone does not say what its content is.
    pub inputs: Option<RevisionInputs>,
    /// The optional references among those that find nothing.
    pub passed_over: BTreeSet<Digest>,
}

impl RolloutControls {
    pub fn read(object: &Value) -> Self {
        let said = |key| annotation(object, key).map(|value| short(value.trim()));
        Self { paused: said(keys::PAUSED), promote: said(keys::PROMOTE), undo: said(keys::UNDO) }
    }

    /// A value that is misspelt pauses, since that does no harm.
    fn pauses(&self) -> Option<bool> {
        self.paused.as_ref().map(|value| value != "false")
    }
}

impl RolloutState {
    /// For an object that has none stored. `is_supplied` says that its clusters have this revision already.
    pub fn first(
        spec_revision: Option<&SpecRevision>,
        controls: &RolloutControls,
        is_supplied: bool,
        now: Timestamp,
    ) -> Self {
        let mut state = Self { undo: controls.undo.clone().map(|undo| (undo, false)), ..Self::default() };
        if let Some(spec_revision) = spec_revision.filter(|_| is_supplied) {
            state.arrive(spec_revision, now);
            state.put_everywhere(state.wanted);
        }
        state
    }

    /// Whether it has taken in all that people have said.
    pub fn has_heard(&self, wanted: Option<Digest>, controls: &RolloutControls) -> bool {
        wanted.is_none_or(|wanted| self.wanted == Some(wanted))
            && controls.pauses().is_none_or(|paused| paused == self.paused)
            && self.undo.as_ref().map(|(undo, _)| undo) == controls.undo.as_ref()
    }

    /// Whether every cluster may have the spec before this state has heard of it.
    pub fn holds_nothing_back(
        &self,
        wanted: Option<Digest>,
        controls: &RolloutControls,
        strategy: &RolloutStrategy,
    ) -> bool {
        let is_new = wanted.is_some() && wanted != self.wanted;
        let is_undoing = controls.undo.is_some() && self.undo.as_ref().map(|(undo, _)| undo) != controls.undo.as_ref();
        *strategy == RolloutStrategy::AtOnce
            && !controls.pauses().unwrap_or(self.paused)
            && !is_undoing
            && (is_new || self.reversal.is_none())
    }

    /// Where a change and an undo are both new, the undo is taken to be of that change.
    pub(super) fn apply_controls(&mut self, inputs: &RolloutInputs) {
        let RolloutInputs { spec_revision, controls, strategy, observed, now, .. } = *inputs;
        let was_paused = self.paused && self.paused_at.is_some();
        self.paused = controls.pauses().unwrap_or(self.paused);
        if self.paused && !was_paused {
            renew(&mut self.paused_at, now);
        }
        if self.reversal.is_some() {
            self.undone_at.get_or_insert(now);
            self.gone_back_to = self.complete;
        }
        if let Some(spec_revision) = spec_revision.filter(|it| Some(it.revision) != self.wanted) {
            self.arrive(spec_revision, now);
        }
        // Expressions name other content as members and their labels change.
        if let Some((entry, spec_revision)) =
            self.entry(self.wanted).zip(spec_revision.filter(|it| it.inputs.is_some()))
        {
            entry.locations.extend(&spec_revision.locations);
        }
        if self.undo.as_ref().map(|(undo, _)| undo) != controls.undo.as_ref() {
            self.undo = controls.undo.clone().map(|undo| {
                let is_refused = self.go_back(&undo, observed, now).is_none();
                (undo, is_refused)
            });
        }
        if observed.stopped().next().is_some()
            && controls.promote.as_deref() == Some(&self.lifting_promotion().to_string())
        {
            renew(&mut self.undone_at, now);
            renew(&mut self.paused_at, now);
        }
        if *strategy == RolloutStrategy::AtOnce && !self.paused {
            self.put_everywhere(self.target());
        }
    }

    fn arrive(&mut self, spec_revision: &SpecRevision, now: Timestamp) {
        let SpecRevision { revision, manager, locations, inputs, passed_over } = spec_revision;
        let inputs = &inputs.as_ref().map(|it| self.succeeding(it));
        let is_equivalent = inputs.as_ref().is_some_and(|it| self.is_equivalent(it));
        let (is_complete, is_withdrawn) = (Some(*revision) == self.complete, self.stays_withdrawn(inputs.as_ref()));
        let goes_on = !is_complete && (is_equivalent || is_withdrawn);
        let is_edit = inputs.as_ref().is_none_or(|it| !self.has_spec_of(it));
        let manager = if is_edit { manager.clone() } else { Some(keys::MANAGER.into()) };
        let remembered = inputs.as_ref().filter(|_| is_complete && !is_edit).map(|it| self.withdrawn_versions(it));
        if let Some(inputs) = inputs {
            self.supplement(&inputs.versions);
            self.lend(*revision, inputs, passed_over);
        }
        let known = self.history.extract_if(.., |entry| entry.revision == *revision).next().unwrap_or_default();
        let time = Timestamp::from_second(now.as_second()).unwrap_or(now);
        let (revision, locations, inputs) = (*revision, locations.clone(), inputs.clone());
        let mut entry = HistoryEntry { revision, time, manager, locations, inputs, complete: false, ..known };
        if goes_on && is_equivalent {
            self.hand_over_to(&mut entry);
        }
        self.history.insert(0, entry);
        self.wanted = Some(revision);
        self.undo.iter_mut().for_each(|(_, is_refused)| *is_refused = false);
        if !goes_on {
            self.begin(now);
            self.withdrawn_inputs = remembered.unwrap_or_default();
        } else if is_withdrawn {
            self.reversal.get_or_insert(RevertCause::Undo);
        }
    }

    /// The last complete revision has nothing to prove.
    pub(super) fn begin(&mut self, now: Timestamp) {
        (self.reversal, self.withdrawn_inputs) = Default::default();
        self.attempt = Attempt { id: Digest::of([self.attempt.id.to_string(), now.to_string()]), ..Attempt::default() };
        self.clusters.values_mut().for_each(|cluster| (cluster.progress, cluster.spared) = (None, false));
        if self.is_proved() {
            self.clusters.clear();
        }
    }

    /// To name the spec's own revision is to try that again.
    fn go_back(&mut self, undo: &str, observed: &FleetHealth, now: Timestamp) -> Option<()> {
        let named = undo.split_whitespace().next()?;
        let at = self.history.iter().position(|entry| entry.revision.to_string() == named)?;
        let revision = Some(self.history[at].revision);
        if revision != self.wanted {
            self.history[..at].iter_mut().for_each(|entry| entry.complete = false);
            self.reverse(revision, RevertCause::Undo, observed, now);
        } else if self.reversal.is_some() {
            self.begin(now);
        }
        Some(())
    }
}
