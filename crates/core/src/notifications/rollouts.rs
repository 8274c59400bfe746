//! News of the rollouts of services, classes and staged secrets.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Indexes, Name, NotificationEvent as Event, RolloutPhase};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{News, NotificationInputs, Occurrence, Subject};
use crate::{
    ledger::rollout::{RolloutSummary, Standing},
    object::{Digest, Owner},
    plan::Plan,
};

/// A canary that keeps crashing and recovering halts its rollout each time.
const BETWEEN_RELAPSES: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ToldOfRollout {
    /// Stands for the last thing that was noted, while that holds.
    mark: Option<Digest>,
    /// The clusters that it was told of.
    #[serde(skip_serializing_if = "Indexes::is_empty")]
    clusters: Indexes,
    /// The mark of the last halt, and when that was told.
    #[serde(skip_serializing_if = "Option::is_none")]
    halt: Option<(Digest, Timestamp)>,
    /// People know that it waits or has failed, so they are to hear of its end.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_open: bool,
}

/// What a rollout has come to, unless it is merely under way, and the mark of that.
fn milestone(summary: &RolloutSummary, standing: &Standing) -> Option<(Event, Digest)> {
    let revision = |it: Option<Digest>| it.map(String::from).unwrap_or_default();
    let (event, detail) = match (summary.status.phase, &summary.status.promotion) {
        (RolloutPhase::Halted, _) => (Event::RolloutHalted, revision(standing.wanted)),
        (RolloutPhase::RolledBack, _) => (Event::RolledBack, revision(standing.complete)),
        _ if summary.is_outdated => return None,
        (RolloutPhase::Waiting, Some(promotion)) => (Event::ApprovalWaiting, promotion.clone()),
        (RolloutPhase::Complete, _) if standing.has_been_healthy && !standing.has_failure => {
            (Event::RolloutComplete, revision(standing.wanted))
        }
        _ => return None,
    };
    Some((event, Digest::of([standing.attempt.to_string(), event.to_string(), detail])))
}

fn key(subject: &Subject) -> Digest {
    Digest::of([subject.to_string()])
}

pub(super) fn find(all: &mut BTreeMap<Digest, ToldOfRollout>, inputs: &NotificationInputs, news: &mut News) {
    for (subject, summary) in inputs.findings.all_rollouts().filter(|(_, it)| !it.is_provisional) {
        let Some(standing) = &summary.standing else { continue };
        let key = key(&subject);
        let (was_seen, told) = (all.contains_key(&key), all.entry(key).or_default());
        let Some((event, mark)) = milestone(summary, standing) else {
            let halt = told.halt.map(|(mark, _)| mark);
            told.mark.take_if(|mark| Some(*mark) == halt && !standing.has_failure);
            continue;
        };
        let (clusters, plan) = (inputs.indexes(&summary.concerned), inputs.plan);
        if told.mark == Some(mark) {
            // A further cluster is news only to a receiver that selects none of the others.
            if !clusters.iter().all(|index| told.clusters.contains(index)) {
                let known = Some(told.clusters.clone());
                told.clusters = told.clusters.iter().chain(clusters.iter()).collect();
                news.occurrences.push(Occurrence { known, ..describe(event, subject, summary, plan) });
            }
            continue;
        }
        let same_halt = told.halt.filter(|(halt, _)| *halt == mark);
        if news.defers(same_halt.and_then(|(_, at)| at.checked_add(BETWEEN_RELAPSES).ok()), inputs.now) {
            continue;
        }
        // A rollout that is first seen when it is complete is no news.
        let is_open = event != Event::RolloutComplete;
        if is_open || told.is_open || (was_seen && standing.passed_stages > 0) {
            news.occurrences.push(describe(event, subject, summary, plan));
        }
        let halt = if event == Event::RolloutHalted { Some((mark, inputs.now)) } else { told.halt };
        *told = ToldOfRollout { mark: Some(mark), clusters, halt, is_open };
    }
}

pub(super) fn forget_the_gone(told: &mut BTreeMap<Digest, ToldOfRollout>, inputs: &NotificationInputs) {
    let objects = inputs.snapshot.rolled_out().map(|(owner, ..)| Subject::Object(owner));
    let secrets = inputs.plan.staged_copies().map(|copy| Subject::Secret(copy.key.clone()));
    let present: BTreeSet<_> = objects.chain(secrets).map(|subject| key(&subject)).collect();
    told.retain(|key, _| present.contains(key));
}

fn describe(event: Event, subject: Subject, summary: &RolloutSummary, plan: &Plan) -> Occurrence {
    let status = &summary.status;
    let (owners, mut clusters) = owners_and_clusters(&subject, plan);
    let revision = status.withdrawn_revision.as_ref().or(status.revision.as_ref()).cloned();
    let (mut cause, mut command) = (status.message.clone(), format!("rollout status {subject}"));
    match (event, &status.revision) {
        (Event::ApprovalWaiting, Some(revision)) => {
            command = format!("rollout promote {subject} --revision {revision}")
        }
        (Event::RolloutComplete, Some(revision)) => {
            clusters.retain(|cluster| !summary.behind.contains(cluster));
            cause = format!("revision {revision} is healthy on every cluster that it has reached");
            if !summary.behind.is_empty() {
                cause += &format!("; it has still to reach {} more", summary.behind.len());
            }
        }
        _ => {}
    }
    if !summary.concerned.is_empty() {
        clusters.clone_from(&summary.concerned);
    }
    let clusters = clusters.into_iter().map(|cluster| (cluster, None)).collect();
    let quotes_a_cluster = matches!(event, Event::RolloutHalted | Event::RolledBack) && summary.concerned.len() > 1;
    let narrow_cause = quotes_a_cluster.then(|| "the revision has failed on these clusters, and on others".to_owned());
    let stage = status.stage.clone();
    Occurrence { event, subject, owners, revision, stage, clusters, cause, narrow_cause, known: None, command }
}

fn owners_and_clusters(subject: &Subject, plan: &Plan) -> (Vec<Owner>, BTreeSet<Name>) {
    match subject {
        Subject::Secret(copy) => match plan.staged_copy(copy) {
            Some(copy) => (copy.owners().into_iter().cloned().collect(), copy.entries.keys().cloned().collect()),
            None => Default::default(),
        },
        Subject::Object(owner) => {
            let placed = plan.owners.iter().filter(|(other, planned)| match owner {
                Owner::Class(class) => planned.classes.contains(class),
                _ => *other == owner,
            });
            (vec![owner.clone()], placed.flat_map(|(_, planned)| planned.placed.iter().cloned()).collect())
        }
    }
}
