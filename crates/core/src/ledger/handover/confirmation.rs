//! Who is primary, where the ledger is new or was restored. Each membership says who it last was.
//!
//! A member's word promotes nobody. If it differs from the ledger's, all that depends on the primary stays as it is until a
//! person has decided.

use chandler_api::{Name, Reason};

use crate::{
    ledger::{Findings, LedgerInputs, PendingApproval},
    object::Problem,
    plan::Assignment,
};

/// Returns whether the assignment can be relied on.
pub fn confirm(assignment: &mut Assignment, inputs: &LedgerInputs, findings: &mut Findings) -> bool {
    if !assignment.unconfirmed {
        return true;
    }
    let (members, wanted) = (&inputs.listed.members, &inputs.listed.primary.holder);
    let reports = || members.keys().map(|name| inputs.reports.of(name));
    if reports().any(|it| it.is_connecting())
        || reports().all(|it| it.cluster_info().is_none())
        || inputs.listed.probing
    {
        return false;
    }
    let named: Vec<_> =
        members.keys().filter_map(|it| named_by(it, inputs)).chain(&assignment.rival).cloned().collect();
    let other_than = |holder: &Option<Name>| named.iter().find(|name| holder.as_ref() != Some(name));
    let Some(rival) = other_than(wanted).filter(|_| other_than(&assignment.holder).is_some()) else {
        if other_than(&assignment.holder).is_some() {
            *assignment = Assignment::held_by(wanted.clone());
        }
        (assignment.unconfirmed, assignment.rival) = (false, None);
        return true;
    };
    assignment.rival = Some(rival.clone());
    findings.waiting.insert(PendingApproval::Promote { from: rival.clone(), to: wanted.clone() });
    let cause = format!("members say that {rival} is the primary, which this provisioner has no record of");
    let message = format!("{cause}: set it to {rival}, or approve the change");
    findings.problems.push(Problem::at(Reason::HandoverHeld, "spec.primaryCluster", message));
    false
}

/// What an approved change of primary comes to. A rival that can still be told to step down does so first.
pub fn approved(assignment: &Assignment, from: Name, to: Option<Name>, inputs: &LedgerInputs) -> Assignment {
    let has_it_already = to.as_ref().is_some_and(|to| named_by(to, inputs) == Some(to));
    if assignment.unconfirmed && inputs.reports.of(&from).cluster_info().is_some() && !has_it_already {
        return Assignment { successor: to, leaving_since: Some(inputs.now), ..Assignment::held_by(Some(from)) };
    }
    Assignment::held_by(to)
}

fn named_by<'a>(member: &Name, inputs: &LedgerInputs<'a>) -> Option<&'a Name> {
    let membership = inputs.reports.of(member).cluster_info()?.membership.as_ref()?;
    membership.notes.primary.as_ref().filter(|_| membership.platform == inputs.listed.name)
}
