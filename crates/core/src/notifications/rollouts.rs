//! News of the rollouts of services, classes and staged secrets.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Name, NotificationEvent as Event, RolloutPhase};
use serde::{Deserialize, Serialize};

use super::{NotificationInputs, Occurrence, Subject};
use crate::{
    ledger::rollout::RolloutSummary,
    object::{Digest, Owner},
    plan::Plan,
};

/// The last thing that was noted of one rollout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ToldOfRollout {
    mark: Digest,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_halt: bool,
    /// People know that it waits or has failed, so they are to hear of its end.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_open: bool,
}

impl ToldOfRollout {
    /// What to note now, and what to tell. A rollout that is first seen when it is complete is no news.
    pub(super) fn after(before: Option<Self>, summary: &RolloutSummary) -> (Option<Self>, Option<Event>) {
        let Some(standing) = summary.standing.filter(|_| !summary.is_provisional) else { return (before, None) };
        let status = &summary.status;
        let revision = |it: Option<Digest>| it.map(String::from).unwrap_or_default();
        let (event, detail) = match (status.phase, &status.promotion) {
            (RolloutPhase::Halted, _) => (Event::RolloutHalted, revision(standing.wanted)),
            (RolloutPhase::RolledBack, _) => (Event::RolledBack, revision(standing.complete)),
            (RolloutPhase::Waiting, Some(promotion)) => (Event::ApprovalWaiting, promotion.clone()),
            (RolloutPhase::Complete, _) if standing.has_been_healthy && !standing.has_failure => {
                (Event::RolloutComplete, revision(standing.wanted))
            }
            _ => {
                let before = before.unwrap_or_default();
                let has_recovered = before.is_halt && !standing.has_failure;
                return (Some(if has_recovered { Self { is_open: true, ..Self::default() } } else { before }), None);
            }
        };
        let mark = Digest::of([standing.attempt.to_string(), event.to_string(), detail]);
        if before.is_some_and(|it| it.mark == mark) {
            return (before, None);
        }
        let is_open = event != Event::RolloutComplete;
        let is_news = is_open || before.is_some_and(|it| it.is_open || standing.passed_stages > 0);
        (Some(Self { mark, is_halt: event == Event::RolloutHalted, is_open }), is_news.then_some(event))
    }
}

fn key(subject: &Subject) -> Digest {
    Digest::of([subject.to_string()])
}

pub(super) fn news(told: &mut BTreeMap<Digest, ToldOfRollout>, inputs: &NotificationInputs) -> Vec<Occurrence> {
    let mut occurrences = Vec::new();
    for (subject, summary) in inputs.findings.all_rollouts() {
        let key = key(&subject);
        let (note, event) = ToldOfRollout::after(told.get(&key).copied(), summary);
        told.extend(note.map(|note| (key, note)));
        occurrences.extend(event.map(|event| describe(event, subject, summary, inputs.plan)));
    }
    occurrences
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
            if let Some(first) = summary.behind.first() {
                cause += &format!("; it has still to reach {} more, such as {first}", summary.behind.len());
            }
        }
        _ => {}
    }
    if !summary.concerned.is_empty() {
        clusters.clone_from(&summary.concerned);
    }
    let clusters = clusters.into_iter().map(|cluster| (cluster, None)).collect();
    Occurrence { event, subject, owners, revision, stage: status.stage.clone(), clusters, cause, command }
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
