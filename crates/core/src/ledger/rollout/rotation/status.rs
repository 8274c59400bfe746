//! Where the status of a rotation says more than that of a service's rollout.

use chandler_api::{MAX_PROBLEMS, Reason, RolloutPhase};

use super::{Rotation, RotationHealth, RotationInputs};
use crate::{
    ledger::rollout::{
        RolloutSummary,
        health::{ClusterHealth, ClusterView, SkipReason},
        summary::history,
    },
    object::Problem,
};

/// Has this problem stand for the rotation.
pub(super) fn stop(summary: &mut RolloutSummary, phase: RolloutPhase, problem: Problem) {
    (summary.status.phase, summary.status.message) = (phase, problem.message.clone());
    summary.problems = vec![problem];
}

impl Rotation {
    pub(super) fn qualify(&self, summary: &mut RolloutSummary, inputs: &RotationInputs) {
        summary.status.history = history(&self.rollout);
        summary.status.ignored = inputs.observed.unused.iter().take(MAX_PROBLEMS).cloned().collect();
        let is_delivered = summary.status.phase == RolloutPhase::Complete;
        self.name_lagging(summary, inputs.observed);
        self.name_unhealthy(summary, inputs, is_delivered);
        let awaited = self.lifted_by.filter(|_| self.rollout.reversal.is_none() && !self.is_level());
        if let Some(promotion) = awaited {
            let cause = "the provisioner was restored, so a source may be older than what members have, or leaked";
            let remedy = "put the present value in each source, or run `chandler rollout promote` to let it go out";
            stop(summary, RolloutPhase::Waiting, Problem::new(Reason::RolloutWaiting, format!("{cause}: {remedy}")));
            summary.status.promotion = Some(promotion.into());
        }
        match self.barred(inputs.offers) {
            Some(problem) if problem.reason == Reason::RolloutHalted => stop(summary, RolloutPhase::Halted, problem),
            Some(problem) if summary.status.phase == RolloutPhase::Complete => {
                stop(summary, RolloutPhase::Waiting, problem);
            }
            _ => {}
        }
        if !inputs.is_asked {
            let cause = "no entry says `staged` any more, but it stays staged until its rotation is complete";
            let remedy = match self.rollout.paused {
                true => "write `staged: true` again, or run `chandler rollout resume` and complete it",
                false => "write `staged: true` again, or complete it, as with `rollout: {}` on its owner",
            };
            let message = &mut summary.status.message;
            *message = format!("{message}{}{cause}: {remedy}", if message.is_empty() { "" } else { "; " });
            summary.problems.push(Problem::new(Reason::RolloutWaiting, format!("{cause}: {remedy}")));
        }
    }

    /// A version that goes out at once is not complete for that alone.
    fn name_lagging(&self, summary: &mut RolloutSummary, observed: &RotationHealth) {
        let (status, members) = (&mut summary.status, &observed.fleet.clusters);
        let Some(newest) = self.rollout.history.first() else {
            "its source has given no value yet: see the owner's condition SecretsSynced"
                .clone_into(&mut status.message);
            return summary.problems.clear();
        };
        let is_absent = |view: &ClusterView| matches!(view.health, ClusterHealth::Absent(_));
        if status.phase == RolloutPhase::Complete && !newest.complete {
            let lagging = members.iter().filter(|(_, it)| it.health != ClusterHealth::Healthy);
            let lagging = lagging.min_by_key(|(_, view)| is_absent(view));
            let first = lagging.map(|(name, it)| format!(" ({name}: {})", it.health.describe()));
            status.phase = RolloutPhase::Progressing;
            status.message = format!("it is being delivered{}", first.unwrap_or_default());
            // The owner has the cause of an absence already.
            if lagging.is_some_and(|(_, view)| !is_absent(view)) {
                summary.problems.push(Problem::new(Reason::RollingOut, &status.message));
            }
        }
        let is_stuck = |view: &ClusterView| view.health == ClusterHealth::Absent(SkipReason::Undeliverable);
        let stuck = members.iter().find(|(_, view)| is_stuck(view));
        if let Some((name, _)) = stuck.filter(|_| self.rollout.reversal.is_some()) {
            let cause = "that version has no value for it, or its entry cannot be delivered";
            status.message = format!("the undo does not reach {name}, since {cause}: see the owner's status");
        }
        let exposed = self.exposed.iter().filter_map(|name| members.get_key_value(name));
        let Some((name, view)) = exposed.min_by_key(|(_, view)| !is_absent(view)) else { return };
        let message = format!("{name} may still use the leaked value: {}", view.health.describe());
        if status.phase == RolloutPhase::Complete {
            (status.phase, status.message) = (RolloutPhase::Waiting, message.clone());
        }
        let reason = if is_absent(view) { Reason::RolloutWaiting } else { Reason::RollingOut };
        summary.problems.push(Problem::new(reason, message));
    }
}
