//! What one receiver gets of the news.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Name, NotificationEvent as Event, OwnerRef, Pairs, Receiver, Selector};

use super::{Message, NotificationInputs, Occurrence};
use crate::{
    clip::one_line,
    object::{Digest, Owner, headline},
};

/// How many clusters and subjects a message names.
const MAX_NAMED: usize = 20;
/// More news of one kind at once is one message, as when a shared source halts in every namespace.
const MAX_APART: usize = 5;
const MAX_CAUSE_BYTES: usize = 1000;
const USUAL_NAMESPACE: &str = "chandler-system";

/// An occurrence, with the owner and the clusters that a receiver's selector leaves.
struct Selected<'a> {
    occurrence: &'a Occurrence,
    owner: &'a Owner,
    clusters: Vec<&'a Name>,
}

pub(super) fn messages(receiver: &Receiver, occurrences: &[Occurrence], inputs: &NotificationInputs) -> Vec<Message> {
    let mut by_event: BTreeMap<Event, Vec<Selected>> = BTreeMap::new();
    for occurrence in occurrences.iter().filter(|it| receiver.events.as_ref().is_none_or(|all| all.contains(&it.event)))
    {
        by_event.entry(occurrence.event).or_default().extend(select(receiver.selector.as_ref(), occurrence, inputs));
    }
    let groups = by_event.values().flat_map(|all| all.chunks(if all.len() > MAX_APART { all.len() } else { 1 }));
    groups.map(|group| message(&group[0], &group[1..], inputs)).collect()
}

fn select<'a>(
    selector: Option<&Selector>,
    occurrence: &'a Occurrence,
    inputs: &NotificationInputs,
) -> Option<Selected<'a>> {
    let NotificationInputs { snapshot, plan, .. } = *inputs;
    occurrence.owners.iter().find_map(|owner| {
        let resource =
            if let Owner::Platform(_) = owner { snapshot.platform.as_ref() } else { snapshot.resource(owner) };
        let matches = |cluster: Option<&Name>| {
            selector.is_none_or(|selector| {
                let member = cluster.and_then(|name| plan.fleet().members.get(name));
                let mut labels = member.map_or_else(Pairs::new, |member| member.labels.clone());
                labels.extend(resource.and_then(|it| it.labels.as_deref()).cloned().unwrap_or_default());
                selector.matches(&labels)
            })
        };
        if let Some(known) = &occurrence.known {
            let mut told = plan.fleet().members.values().filter(|it| it.index.is_some_and(|it| known.contains(it)));
            if selector.is_none() || told.any(|member| matches(Some(&member.name))) {
                return None;
            }
        }
        let clusters: Vec<_> = occurrence.clusters.keys().filter(|name| matches(Some(name))).collect();
        let is_selected = if occurrence.clusters.is_empty() { matches(None) } else { !clusters.is_empty() };
        is_selected.then_some(Selected { occurrence, owner, clusters })
    })
}

fn message(first: &Selected, others: &[Selected], inputs: &NotificationInputs) -> Message {
    let (Selected { occurrence, owner, .. }, platform) = (first, &inputs.plan.fleet().name);
    let clusters: BTreeSet<&Name> = others.iter().chain([first]).flat_map(|it| it.clusters.iter().copied()).collect();
    let own_cause = |name: &&Name| Some(headline(Some(*name), occurrence.clusters.get(*name)?.as_deref()?));
    let is_narrowed = first.clusters.len() < occurrence.clusters.len() || occurrence.owners.first() != Some(*owner);
    let common_cause = occurrence.narrow_cause.as_ref().filter(|_| is_narrowed).unwrap_or(&occurrence.cause);
    let cause = first.clusters.first().and_then(own_cause).unwrap_or_else(|| common_cause.clone());
    let namespace = Some(inputs.snapshot.operator_namespace()).filter(|it| **it != USUAL_NAMESPACE);
    let flag = namespace.map(|it| format!(" --operator-namespace {it}")).unwrap_or_default();
    let subject = occurrence.subject.to_string();
    let subjects = if others.is_empty() { subject.clone() } else { format!("{subject} and {} more", others.len()) };
    let mut message = Message {
        id: Digest::default(),
        time: inputs.now,
        platform: platform.clone(),
        event: occurrence.event.to_string(),
        summary: summary(occurrence.event, &subjects, &clusters),
        owner: OwnerRef { kind: owner.kind().into(), name: owner.name().clone() },
        subject,
        other_subjects: others.iter().take(MAX_NAMED).map(|it| it.occurrence.subject.to_string()).collect(),
        subject_count: others.len() + 1,
        revision: occurrence.revision.clone(),
        stage: occurrence.stage.clone(),
        clusters: clusters.iter().take(MAX_NAMED).map(|name| (*name).clone()).collect(),
        cluster_count: clusters.len(),
        cause: one_line(&cause.replace(reorders_text, " "), MAX_CAUSE_BYTES),
        command: format!("chandler {}{flag}", occurrence.command),
    };
    message.id = Digest::of([serde_json::json!(message).to_string()]);
    message
}

/// These could make a quotation read as part of the next command.
fn reorders_text(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn summary(event: Event, subjects: &str, clusters: &BTreeSet<&Name>) -> String {
    let (members, are) = match clusters.first().filter(|_| clusters.len() == 1) {
        Some(name) => (name.to_string(), "is"),
        None => (format!("{} members", clusters.len()), "are"),
    };
    match event {
        Event::ApprovalWaiting => format!("a step of {subjects} waits for approval"),
        Event::RolloutHalted => format!("the rollout of {subjects} has halted"),
        Event::RolledBack => format!("the rollout of {subjects} was rolled back"),
        Event::RolloutComplete => format!("the rollout of {subjects} is complete"),
        Event::MemberLost => format!("{members} {are} lost"),
        Event::MemberBack => format!("{members} {are} back"),
        Event::CredentialExpiring => format!("a credential of {members} expires soon"),
        Event::CopyStale => format!("a copy of {subjects} is stale on {members}"),
    }
}
