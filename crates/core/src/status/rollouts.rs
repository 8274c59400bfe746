//! What a status says of a rollout. The stages know which revision each cluster is to have, and the assessment
//! knows whether it has arrived.

use chandler_api::{RolloutPhase, RolloutStatus};

use super::{Assessment, Pace, Status, Stored, View};
use crate::{ledger::rollout::RolloutSummary, object::Owner};

impl View<'_> {
    /// With no stage to pass, a revision goes out at once. That alone does not make it complete.
    pub(super) fn rollout(&self, owner: &Owner, assessed: &Assessment, stored: Stored) -> Option<RolloutStatus> {
        let Some(RolloutSummary { status, is_outdated, .. }) = self.findings.rollouts.get(owner) else {
            return stored.status.and_then(Status::rollout).cloned();
        };
        let has_been_healthy = !is_outdated && status.history.first().is_some_and(|it| it.complete);
        if status.phase != RolloutPhase::Complete || has_been_healthy || assessed.is_ready {
            return Some(status.clone());
        }
        let (_, cause) = assessed.headline();
        Some(match assessed.is_blocked {
            true => RolloutStatus {
                phase: RolloutPhase::NotApplied,
                message: format!("no cluster could get it: {cause}"),
                updated_clusters: 0,
                ..status.clone()
            },
            false => RolloutStatus { phase: RolloutPhase::Progressing, message: cause, ..status.clone() },
        })
    }
}

impl Pace {
    /// A step of a rollout is said at once, since a person or a pipeline may be waiting for it.
    pub(super) fn with_step(self, rollout: Option<&RolloutStatus>, stored: Stored) -> Self {
        let before = stored.status.and_then(Status::rollout);
        let is_awaited = |now: &RolloutStatus| {
            before.is_none_or(|before| before.step() != now.step())
                && !matches!(now.phase, RolloutPhase::Progressing | RolloutPhase::NotApplied | RolloutPhase::Complete)
        };
        if self == Self::Soon && rollout.is_some_and(is_awaited) { Self::Now } else { self }
    }
}
