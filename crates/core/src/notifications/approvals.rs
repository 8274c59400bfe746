//! News of the deletions, handovers and renames that wait for a person.

use std::collections::BTreeSet;

use chandler_api::{NotificationEvent, Reason};

use super::{NotificationInputs, Occurrence};
use crate::{
    ledger::PendingApproval,
    object::{Digest, Owner},
};

const STEPS_NAMED: usize = 5;

/// A step without its cluster, so that a member that comes or goes makes no new step.
fn title(step: &PendingApproval) -> String {
    match step {
        PendingApproval::Delete(deletion) => deletion.subject.to_string(),
        other => other.to_string(),
    }
}

/// The list is told whenever it has a step that was not told before.
pub(super) fn news(told: &mut BTreeSet<Digest>, inputs: &NotificationInputs) -> Option<Occurrence> {
    let NotificationInputs { findings, plan, ledger, reports, .. } = *inputs;
    let titles: BTreeSet<_> = findings.waiting.iter().map(title).collect();
    let (old, new): (Vec<_>, Vec<_>) = titles.iter().partition(|title| told.contains(&Digest::of([title])));
    // After a restart, a handover is tried for a while before it waits again.
    let is_moving = findings.problems.iter().any(|it| it.reason == Reason::HandingOver);
    if !told.is_empty() && !is_moving && reports.are_settled(plan.version, &findings.refused) {
        let held: BTreeSet<_> = ledger.held().into_iter().map(|it| it.subject).collect();
        let held: BTreeSet<_> = held.iter().map(|subject| Digest::of([subject.to_string()])).collect();
        told.retain(|step| held.contains(step));
    }
    told.extend(titles.iter().map(|title| Digest::of([title])));
    if new.is_empty() {
        return None;
    }
    let named: Vec<_> = new.into_iter().chain(old).take(STEPS_NAMED).map(String::as_str).collect();
    let more = Some(titles.len() - named.len()).filter(|rest| *rest > 0).map(|rest| format!("; and {rest} more"));
    let clusters = findings.waiting.iter().flat_map(|step| match step {
        PendingApproval::Delete(deletion) => [Some(&deletion.cluster), None],
        PendingApproval::Promote { from, to } => [Some(from), to.as_ref()],
        PendingApproval::Rename { to, .. } => [Some(to), None],
    });
    let platform = &plan.fleet().name;
    let (event, owner) = (NotificationEvent::ApprovalWaiting, Owner::Platform(platform.clone()));
    Some(Occurrence {
        clusters: clusters.flatten().map(|cluster| (cluster.clone(), None)).collect(),
        cause: format!("this needs approval: {}{}", named.join("; "), more.unwrap_or_default()),
        ..Occurrence::of(event, owner, format!("approve {platform}"))
    })
}
