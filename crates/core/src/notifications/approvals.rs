//! News of the deletions, handovers and renames that wait for a person.

use std::collections::BTreeSet;

use chandler_api::{Indexes, Name, NotificationEvent, Reason};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{News, NotificationInputs, Occurrence};
use crate::{
    ledger::PendingApproval,
    object::{Digest, Owner},
};

const STEPS_NAMED: usize = 5;
/// A team can add to the list at will.
const BETWEEN_ADDITIONS: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ToldOfApprovals {
    /// Digests of the steps, without their clusters.
    steps: BTreeSet<Digest>,
    clusters: Indexes,
    at: Option<Timestamp>,
}

/// A step without its cluster, so that a member that comes or goes makes no new step.
fn title(step: &PendingApproval) -> String {
    match step {
        PendingApproval::Delete(deletion) => deletion.subject.to_string(),
        other => other.to_string(),
    }
}

fn clusters(step: &PendingApproval) -> [Option<&Name>; 2] {
    match step {
        PendingApproval::Delete(deletion) => [Some(&deletion.cluster), None],
        PendingApproval::Promote { from, to } => [Some(from), to.as_ref()],
        PendingApproval::Rename { to, .. } => [Some(to), None],
    }
}

fn owner(step: &PendingApproval) -> Option<Owner> {
    let PendingApproval::Delete(deletion) = step else { return None };
    deletion.subject.owner().or_else(|| deletion.subject.namespace().cloned().map(Owner::Namespace))
}

/// The list is told whenever it has a step that was not told before.
pub(super) fn find(told: &mut ToldOfApprovals, inputs: &NotificationInputs, news: &mut News) {
    let NotificationInputs { findings, plan, ledger, reports, now, .. } = *inputs;
    let titles: BTreeSet<_> = findings.waiting.iter().map(title).collect();
    let steps: BTreeSet<_> = titles.iter().map(|title| Digest::of([title])).collect();
    // After a restart, a handover is tried for a while before it waits again.
    let is_moving = findings.problems.iter().any(|it| it.reason == Reason::HandingOver);
    if !told.steps.is_empty() && !is_moving && reports.are_settled(plan.version, &findings.refused) {
        let held: BTreeSet<_> = ledger.held().into_iter().map(|it| it.subject).collect();
        let held: BTreeSet<_> = held.iter().map(|subject| Digest::of([subject.to_string()])).collect();
        told.steps.retain(|step| held.contains(step) || steps.contains(step));
        if told.steps.is_empty() {
            *told = ToldOfApprovals::default();
        }
    }
    let concerned: BTreeSet<_> = findings.waiting.iter().flat_map(clusters).flatten().collect();
    let (is_new, indexes) = (!steps.is_subset(&told.steps), inputs.indexes(concerned.iter().copied()));
    if !is_new && indexes.iter().all(|index| told.clusters.contains(index)) {
        return;
    }
    if is_new && news.defers(told.at.and_then(|at| at.checked_add(BETWEEN_ADDITIONS).ok()), now) {
        return;
    }

    let (old, new): (Vec<_>, Vec<_>) = titles.iter().partition(|title| told.steps.contains(&Digest::of([title])));
    let named: Vec<_> = new.into_iter().chain(old).take(STEPS_NAMED).map(String::as_str).collect();
    let more = Some(titles.len() - named.len()).filter(|rest| *rest > 0).map(|rest| format!("; and {rest} more"));
    let platform = &plan.fleet().name;
    let (event, of_platform) = (NotificationEvent::ApprovalWaiting, Owner::Platform(platform.clone()));
    let mut occurrence = Occurrence {
        clusters: concerned.into_iter().map(|cluster| (cluster.clone(), None)).collect(),
        cause: format!("this needs approval: {}{}", named.join("; "), more.unwrap_or_default()),
        narrow_cause: Some("a deletion, a handover or a rename needs approval".to_owned()),
        known: (!is_new).then(|| told.clusters.clone()),
        ..Occurrence::of(event, of_platform, format!("approve {platform}"))
    };
    occurrence.owners.extend(findings.waiting.iter().filter_map(owner).collect::<BTreeSet<_>>());
    news.occurrences.push(occurrence);
    told.steps.extend(steps);
    told.clusters = told.clusters.iter().chain(indexes.iter()).collect();
    told.at = if is_new { Some(now) } else { told.at };
}
