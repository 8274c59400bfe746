//! What may be announced of a rollout: only what its stored state shows, so that a restart comes to the same.

use std::collections::BTreeSet;

use chandler_api::{Name, RolloutPhase, RolloutStatus};

use super::{RolloutInputs, RolloutState, health::ClusterHealth, progress::ClusterProgress, state::RevertCause};
use crate::{object::Digest, plan::RolloutStrategy};

/// The part of a state that notifications rest on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Standing {
    /// Tells one way through the stages from the next.
    pub attempt: Digest,
    pub wanted: Option<Digest>,
    pub complete: Option<Digest>,
    pub passed_stages: usize,
    pub has_failure: bool,
    pub is_reversed: bool,
    /// The newest revision has been healthy on every cluster that could be reached.
    pub has_been_healthy: bool,
}

impl RolloutState {
    pub(super) fn standing(&self) -> Standing {
        Standing {
            attempt: self.attempt.id,
            wanted: self.wanted,
            complete: self.complete,
            passed_stages: self.attempt.passed.len(),
            has_failure: self.failed().next().is_some(),
            is_reversed: self.reversal.is_some(),
            has_been_healthy: self.history.first().is_some_and(|it| it.complete),
        }
    }

    pub(super) fn failed(&self) -> impl Iterator<Item = &Name> {
        self.clusters.iter().filter(|(_, it)| it.progress == Some(ClusterProgress::Failed)).map(|(name, _)| name)
    }

    /// Whether the cluster whose failure the status quotes has not said what is wrong, as after a restart.
    pub(super) fn awaits_cause(&self, inputs: &RolloutInputs) -> bool {
        let first = self.failed().find_map(|name| inputs.observed.clusters.get(name));
        first.is_some_and(|view| view.health == ClusterHealth::Unreported)
    }

    /// The clusters that have failed, or those of a stage that waits for approval.
    pub(super) fn concerned(&self, status: &RolloutStatus, inputs: &RolloutInputs) -> BTreeSet<Name> {
        match (status.phase, inputs.strategy) {
            (RolloutPhase::Halted, _) => self.failed().cloned().collect(),
            (RolloutPhase::RolledBack, _) if self.reversal != Some(RevertCause::Undo) => self.attempt.failed.clone(),
            (RolloutPhase::Waiting, RolloutStrategy::Staged(stages)) if status.promotion.is_some() => {
                let stage = stages.all.iter().position(|it| Some(&it.spec.name) == status.stage.as_ref());
                let members = inputs.observed.clusters.iter().filter(|(_, view)| Some(view.stage) == stage);
                members.map(|(name, _)| name.clone()).collect()
            }
            _ => BTreeSet::new(),
        }
    }
}
