//! The digest by which a person approves what waits, and what an approval releases.

use std::collections::BTreeSet;

use super::{Ledger, Waiting};
use crate::{object::Digest, plan::Assignment};

/// Stands for exactly this list, of this Platform, this once.
pub fn digest(ledger: &Ledger, waiting: &BTreeSet<Waiting>) -> String {
    let context = [ledger.platform_uid.to_string(), ledger.approvals.to_string()];
    // The letter keeps YAML from reading it as a number.
    format!("d{}", Digest::of(context.into_iter().chain(waiting.iter().map(Waiting::to_string))))
}

pub fn release(ledger: &mut Ledger, waiting: BTreeSet<Waiting>) {
    ledger.approvals = ledger.approvals.wrapping_add(1);
    for step in waiting {
        match step {
            Waiting::Promote { to, .. } => ledger.primary = Assignment::held_by(to),
            Waiting::Rename { to, .. } => {
                if let Some(enrolment) = ledger.members.get_mut(&to) {
                    enrolment.retired = enrolment.former.take();
                }
            }
            Waiting::Delete(deletion) => {
                ledger.budget.held.0.remove(&deletion);
                ledger.budget.permitted.0.insert(deletion);
            }
        }
    }
}
