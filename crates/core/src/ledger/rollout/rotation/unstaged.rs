//! The health of members that get a version outside the stages: after a leak, as a first value, or where there are none.
//!
//! Nothing goes back by itself here, since there is no version to go back to, or that has leaked.

use std::collections::BTreeSet;

use chandler_api::{Name, Reason, RolloutPhase};
use jiff::SignedDuration;

use super::{Rotation, RotationInputs, status::stop};
use crate::{
    ledger::rollout::{
        RolloutSummary,
        health::{ClusterHealth, ClusterView},
        progress::{Clock, ClusterProgress},
    },
    object::Problem,
    plan::RolloutStrategy,
};

/// Where there are no stages to take it from.
const TIMEOUT: SignedDuration = SignedDuration::from_mins(10);

fn clock(inputs: &RotationInputs) -> Clock {
    let timeout = if let RolloutStrategy::Staged(stages) = inputs.strategy { stages.timeout } else { TIMEOUT };
    Clock { timeout, started: inputs.started, now: inputs.now }
}

impl Rotation {
    /// Whether the member's health is awaited, and by no stage.
    fn awaits(&self, member: &Name) -> bool {
        let rollout = &self.rollout;
        let is_unproved =
            rollout.history.first().is_some_and(|it| !it.complete && Some(it.revision) == rollout.complete);
        let has_unproved = is_unproved && rollout.revision_of(member) == rollout.complete;
        rollout.progress_of(member).is_none() && (has_unproved || self.exposed.contains(member))
    }

    /// `is_outdated` says that the members' reports are about other values. Returns whether anything has changed.
    pub(super) fn judge_unstaged(&mut self, inputs: &RotationInputs, is_outdated: bool) -> bool {
        let clock = clock(inputs);
        let judge = |(name, view): (&Name, &ClusterView)| {
            let is_ill = matches!(
                view.health,
                ClusterHealth::Unready(_) | ClusterHealth::Relapsed(_) | ClusterHealth::Failed(_)
            );
            let before = self.unhealthy.get(name).copied().or(is_ill.then_some(ClusterProgress::Open(clock.now)))?;
            let progress = before.next(&view.health, false, &clock);
            progress.is_under_way().then(|| (name.clone(), progress))
        };
        let awaited = inputs.observed.fleet.clusters.iter().filter(|(name, _)| !is_outdated && self.awaits(name));
        let unhealthy = awaited.filter_map(judge).collect();
        let before = std::mem::replace(&mut self.unhealthy, unhealthy);
        before != self.unhealthy
    }

    pub(super) fn failed_unstaged(&self) -> impl Iterator<Item = &Name> {
        self.unhealthy.iter().filter(|(_, it)| **it == ClusterProgress::Failed).map(|(name, _)| name)
    }

    /// `is_delivered` says that no stage has anything left to do.
    pub(super) fn name_unhealthy(&self, summary: &mut RolloutSummary, inputs: &RotationInputs, is_delivered: bool) {
        let (members, clock) = (&inputs.observed.fleet.clusters, clock(inputs));
        let deadlines = self.unhealthy.values().filter_map(|it| it.deadline(&clock)).filter(|it| clock.now < *it);
        summary.next_time = deadlines.chain(summary.next_time).min();
        let stage_of = |view: &ClusterView| match inputs.strategy {
            RolloutStrategy::Staged(stages) => stages.all.get(view.stage).map(|it| it.spec.name.clone()),
            RolloutStrategy::AtOnce | RolloutStrategy::Invalid(_) => None,
        };
        for (name, view) in members.iter().filter(|(_, view)| view.health != ClusterHealth::Healthy) {
            if self.awaits(name) && self.rollout.is_proved() && self.version_of(name) == self.rollout.complete {
                let own = stage_of(view);
                if let Some(stage) = summary.status.stages.iter_mut().find(|it| Some(&it.name) == own.as_ref()) {
                    (stage.healthy_clusters, stage.passed) = (stage.healthy_clusters.saturating_sub(1), false);
                }
            }
        }
        let failed: BTreeSet<_> = self.failed_unstaged().cloned().collect();
        summary.failed.extend(failed.iter().cloned());
        let first = failed.first().and_then(|name| members.get_key_value(name));
        let Some((name, view)) = first.filter(|_| is_delivered) else { return };
        let cause = format!("the value went out at once, and has failed ({name}: {})", view.health.describe());
        let remedy = match self.exposed.contains(name) {
            true => {
                "old Pods may still use the leaked value, so mend that, or correct the source and declare the leak again"
            }
            false => "mend that, or correct the source",
        };
        stop(summary, RolloutPhase::Halted, Problem::new(Reason::RolloutHalted, format!("{cause}: {remedy}")));
        (summary.status.stage, summary.concerned) = (stage_of(view), failed);
        summary.standing = summary.standing.filter(|_| view.health != ClusterHealth::Unreported);
    }
}
