//! The digest by which a person approves what waits, and what an approval releases.

use std::collections::BTreeSet;

use super::{Ledger, LedgerInputs, Waiting, handover};
use crate::object::Digest;

/// Stands for exactly this list, of this Platform, this once.
pub fn digest(ledger: &Ledger, waiting: &BTreeSet<Waiting>) -> String {
    let context = [ledger.platform_uid.to_string(), ledger.approvals.to_string()];
    // The letter keeps YAML from reading it as a number.
    format!("d{}", Digest::of(context.into_iter().chain(waiting.iter().map(Waiting::to_string))))
}

pub fn release(ledger: &mut Ledger, waiting: BTreeSet<Waiting>, inputs: &LedgerInputs) {
    ledger.approvals = ledger.approvals.wrapping_add(1);
    for step in waiting {
        match step {
            Waiting::Promote { from, to } => ledger.primary = handover::approved(&ledger.primary, from, to, inputs),
            Waiting::Rename { to, .. } => {
                if let Some(member_entry) = ledger.members.get_mut(&to) {
                    member_entry.retired = member_entry.former.take();
                }
            }
            Waiting::Delete(deletion) => {
                ledger.budget.held.0.remove(&deletion);
                ledger.budget.permitted.0.insert(deletion);
            }
        }
    }
}
