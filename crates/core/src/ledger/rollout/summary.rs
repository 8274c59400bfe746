//! A rollout's status, and the problems that it gives its owner.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{
    KEPT_REVISIONS, MAX_PROBLEMS, Name, Omission, Reason, RevisionStatus, RolloutPhase, RolloutStatus, StageStatus,
    keys,
};
use jiff::Timestamp;

use super::{
    RolloutInputs, RolloutState, Standing,
    health::{ClusterHealth, ClusterView, SkipReason},
    progress::ClusterProgress,
    stage::{RolloutPosition, Wait},
    state::RevertCause,
};
use crate::{
    clip::one_line,
    object::{Digest, Problem},
    plan::RolloutStrategy,
};

#[derive(Debug, Default)]
pub struct RolloutSummary {
    pub status: RolloutStatus,
    /// Each keeps the owner from being ready.
    pub problems: Vec<Problem>,
    /// The clusters that lack what the spec says.
    pub behind: BTreeSet<Name>,
    /// The clusters on which the revision has failed.
    pub failed: BTreeSet<Name>,
    /// The spec comes to no revision, as while its model is invalid. So `status` is of an earlier spec.
    pub is_outdated: bool,
    /// The state is about to be stored, and a status would say more than is certain.
    pub is_provisional: bool,
    /// `None` while the status says more than the stored state, or less than is about to be known.
    pub standing: Option<Standing>,
    /// The clusters that have halted it or had it rolled back, or those that wait for approval.
    pub concerned: BTreeSet<Name>,
    /// For a staged secret, since when some member has lacked the newest value.
    pub unfinished_since: Option<Timestamp>,
    /// When time alone could change it.
    pub next_time: Option<Timestamp>,
    /// Of the name and the content of each thing that the spec's `valuesFrom` reads.
    pub value_digests: BTreeMap<Digest, Digest>,
    /// The last annotation `chandler.dev/fetch` whose results the status covers.
    pub observed_fetch: Option<Name>,
}

impl RolloutSummary {
    /// For a state whose successor cannot be stored. It says nothing of a step that has not been taken.
    pub fn stuck(state: &RolloutState, inputs: &RolloutInputs) -> Self {
        let mut rollout_summary = Self::new(state, RolloutPosition::default(), inputs);
        if state.reversal.is_none() {
            rollout_summary.status.phase = RolloutPhase::Progressing;
            "its next step cannot be stored: see status.problems".clone_into(&mut rollout_summary.status.message);
            rollout_summary.problems.clear();
        }
        rollout_summary
    }

    pub(super) fn new(state: &RolloutState, front: RolloutPosition, inputs: &RolloutInputs) -> Self {
        let clusters = &inputs.observed.clusters;
        let (mut phase, mut message) = phase(state, &front, inputs);
        let mut promotion = if let Some((_, Wait::Approval(promotion))) = front.stage { Some(promotion) } else { None };
        let mut stage = front.failure.as_ref().map(|(stage, _)| stage).or(front.stage.as_ref().map(|(stage, _)| stage));
        if let Some(cluster) = inputs.observed.stopped().next().filter(|_| promotion.is_none()) {
            promotion = Some(state.lifting_promotion());
            if !matches!(phase, RolloutPhase::Halted | RolloutPhase::RolledBack) {
                let cause = format!("{cluster} remembers an undo or a pause that this provisioner has no record of");
                let remedy = "restore the rollout's state, or run `chandler rollout promote` to let the spec go out";
                (phase, message, stage) = (RolloutPhase::Waiting, format!("{cause}: {remedy}"), None);
            }
        }
        let is_due = |name: &Name| state.is_due(name) || state.progress_of(name) == Some(ClusterProgress::Skipped);
        let omission = |(name, view): (&Name, &ClusterView)| {
            let message = match view.health {
                _ if state.is_spared(name) => {
                    "it was not placed while this revision was current, so it keeps what it has".to_owned()
                }
                ClusterHealth::Absent(SkipReason::Stopped) => view.health.describe(),
                ClusterHealth::Absent(SkipReason::Suspended) if state.reversal.is_some() => view.health.describe(),
                ClusterHealth::Absent(_) if is_due(name) => view.health.describe(),
                _ => return None,
            };
            Some(Omission { name: name.clone(), message })
        };
        let status = RolloutStatus {
            revision: state.target().map(String::from),
            withdrawn_revision: state.wanted.filter(|_| state.reversal.is_some()).map(String::from),
            phase,
            stage: stage.cloned(),
            updated_clusters: count(clusters.keys().filter(|name| is_updated(state, name))),
            message,
            paused: state.paused,
            promotion: promotion.map(String::from),
            stages: stages(state, inputs),
            skipped: clusters.iter().filter_map(omission).take(MAX_PROBLEMS).collect(),
            ignored: if phase == RolloutPhase::Complete { Vec::new() } else { ignored(state, inputs) },
            history: history(state),
        };
        let reason = match phase {
            RolloutPhase::Progressing | RolloutPhase::Soaking => Some(Reason::RollingOut),
            RolloutPhase::Waiting if is_suspended(inputs) => Some(Reason::Suspended),
            RolloutPhase::Waiting => Some(Reason::RolloutWaiting),
            RolloutPhase::Paused => Some(Reason::RolloutPaused),
            RolloutPhase::Halted => Some(Reason::RolloutHalted),
            RolloutPhase::RolledBack => Some(Reason::RolledBack),
            RolloutPhase::NotApplied | RolloutPhase::Complete => None,
        };
        let problems = reason.map(|reason| Problem::new(reason, &status.message)).into_iter().chain(refusal(state));
        let behind: BTreeSet<_> =
            clusters.keys().filter(|name| state.revision_of(name) != state.wanted).cloned().collect();
        let left_out = clusters.iter().filter(|(name, view)| {
            phase == RolloutPhase::Complete
                && behind.contains(*name)
                && view.health == ClusterHealth::Absent(SkipReason::Suspended)
        });
        let left_out = left_out.take(MAX_PROBLEMS + 1).map(|(name, _)| {
            let cause = format!("it is suspended, and lacks the {}'s revision", origin(inputs));
            Problem::new(Reason::Suspended, format!("{cause}: run `chandler resume`")).on(name)
        });
        Self {
            problems: problems.chain(left_out).collect(),
            failed: state.failed().filter(|name| clusters.contains_key(*name)).cloned().collect(),
            is_outdated: inputs.spec_revision.is_none(),
            is_provisional: false,
            standing: None,
            concerned: state.concerned(&status, inputs),
            unfinished_since: None,
            next_time: front.next_time,
            value_digests: state.value_digests(),
            observed_fetch: None,
            status,
            behind,
        }
    }
}

/// What a new revision comes from.
fn origin(inputs: &RolloutInputs) -> &'static str {
    if inputs.observed.is_of_a_secret { "source" } else { "spec" }
}

fn is_suspended(inputs: &RolloutInputs) -> bool {
    let clusters = &inputs.observed.clusters;
    !clusters.is_empty() && clusters.values().all(|view| view.health == ClusterHealth::Absent(SkipReason::Suspended))
}

fn count<T>(items: impl Iterator<Item = T>) -> u32 {
    items.count().try_into().unwrap_or(u32::MAX)
}

fn is_updated(state: &RolloutState, cluster: &Name) -> bool {
    state.target().is_some() && state.revision_of(cluster) == state.target()
}

fn phase(state: &RolloutState, front: &RolloutPosition, inputs: &RolloutInputs) -> (RolloutPhase, String) {
    use RolloutPhase::*;
    let clusters = &inputs.observed.clusters;
    let [wanted, complete] = [state.wanted, state.complete].map(|it| it.map(String::from).unwrap_or_default());
    let origin = origin(inputs);
    let again = format!("correct the {origin}, or try it again with `chandler rollout undo --to`");
    let is_done = clusters.is_empty() || (state.is_proved() && front.stage.is_none() && state.target().is_some());
    match (&state.reversal, &front.failure, &front.stage) {
        (Some(RevertCause::Undo), ..) => {
            (RolledBack, format!("revision {wanted} was undone, and clusters have {complete}: {again}"))
        }
        (Some(RevertCause::Rollback(failure)), ..) => {
            (RolledBack, format!("revision {wanted} failed ({failure}), and clusters have {complete}: {again}"))
        }
        (_, Some((stage, failure)), _) => {
            let remedy = format!("mend that, correct the {origin}, or run `chandler rollout undo`");
            (Halted, format!("revision {wanted} has failed in stage {stage} ({failure}): {remedy}"))
        }
        _ if is_done => (Complete, String::new()),
        _ if state.paused => (Paused, "no further cluster is updated: run `chandler rollout resume`".to_owned()),
        _ if is_suspended(inputs) => {
            (Waiting, "it is suspended on all its clusters, so none is updated: run `chandler resume`".to_owned())
        }
        (.., Some((stage, Wait::Approval(_)))) if is_unmatched(stage, inputs) => {
            let remedy = "correct it, or run `chandler rollout promote` to go on without the stage";
            (Waiting, format!("the clusterSelector of stage {stage} matches no member: {remedy}"))
        }
        (.., Some((stage, Wait::Approval(_)))) => {
            (Waiting, format!("stage {stage} needs approval: run `chandler rollout promote`"))
        }
        (.., Some((stage, Wait::Window(time)))) => (Waiting, format!("the window of stage {stage} opens at {time:.0}")),
        (.., Some((stage, Wait::Witness))) => (
            Waiting,
            format!("no cluster of stage {stage} can prove the revision: bring one back, or change the stages"),
        ),
        (.., Some((stage, Wait::Soak(time)))) => (Soaking, format!("stage {stage} soaks until {time:.0}")),
        (.., Some((stage, Wait::Clusters))) => {
            let mut awaited =
                clusters.iter().filter(|(name, _)| state.progress_of(name).is_some_and(ClusterProgress::is_under_way));
            let first = awaited.next().map(|(name, view)| format!(" ({name}: {})", view.health.describe()));
            (Progressing, format!("stage {stage} is being updated{}", first.unwrap_or_default()))
        }
        _ if matches!(inputs.strategy, RolloutStrategy::Invalid(_)) => {
            (Waiting, "no cluster is updated until spec.rollout is corrected".to_owned())
        }
        _ => (Progressing, "the revision is not known yet".to_owned()),
    }
}

fn is_unmatched(stage: &Name, inputs: &RolloutInputs) -> bool {
    let RolloutStrategy::Staged(stages) = inputs.strategy else { return false };
    inputs.observed.unmatched_stages.iter().filter_map(|at| stages.all.get(*at)).any(|it| it.spec.name == *stage)
}

fn stages(state: &RolloutState, inputs: &RolloutInputs) -> Vec<StageStatus> {
    let RolloutStrategy::Staged(stages) = inputs.strategy else { return Vec::new() };
    let is_healthy = |name: &&Name| match state.progress_of(name) {
        Some(progress) => matches!(progress, ClusterProgress::Healthy(_)),
        None => state.is_proved(),
    };
    let statuses = stages.all.iter().enumerate().filter_map(|(at, stage)| {
        let members =
            || inputs.observed.clusters.iter().filter(move |(_, view)| view.stage == at).map(|(name, _)| name);
        let updated = || members().filter(|name| is_updated(state, name));
        let total_clusters = count(members());
        (total_clusters > 0 || !stage.is_implied()).then(|| StageStatus {
            name: stage.spec.name.clone(),
            total_clusters,
            updated_clusters: count(updated()),
            healthy_clusters: count(updated().filter(is_healthy)),
            passed: total_clusters > 0 && (state.is_proved() || state.attempt.passed.contains(&stage.spec.name)),
        })
    });
    statuses.filter(|_| state.reversal.is_none()).collect()
}

fn ignored(state: &RolloutState, inputs: &RolloutInputs) -> Vec<Omission> {
    let overdue = |(name, view): (&Name, &ClusterView)| {
        let (ClusterHealth::Lagging(owner, message), Some(ClusterProgress::Healthy(_))) =
            (&view.health, state.progress_of(name))
        else {
            return None;
        };
        Some(Omission { name: owner.to_string().into(), message: format!("{name}: {message}") })
    };
    let overdue = inputs.observed.clusters.iter().filter_map(overdue);
    inputs.observed.ignored.iter().cloned().chain(overdue).take(MAX_PROBLEMS).collect()
}

pub(super) fn history(state: &RolloutState) -> Vec<RevisionStatus> {
    let entries = state.history.iter().take(2 * KEPT_REVISIONS).map(|entry| RevisionStatus {
        revision: entry.revision.into(),
        time: entry.time,
        manager: entry.manager.clone(),
        complete: entry.complete,
        sources: entry.sources.clone(),
        found: entry.inputs.iter().flat_map(|it| it.found()).take(MAX_PROBLEMS).collect(),
    });
    entries.collect()
}

fn refusal(state: &RolloutState) -> Option<Problem> {
    let (undo, _) = state.undo.as_ref().filter(|(_, is_refused)| *is_refused)?;
    let named = one_line(undo.split_whitespace().next().unwrap_or_default(), 64);
    let remedy = "name one from status.rollout.history, or remove the annotation";
    let message = format!("{} names {named:?}, which is no revision that is kept: {remedy}", keys::UNDO);
    Some(Problem::at(Reason::InvalidSpec, "metadata.annotations", message))
}
