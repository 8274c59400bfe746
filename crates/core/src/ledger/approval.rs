//! The digest by which a person approves what waits, and what an approval releases.

use std::collections::BTreeSet;

use super::{Ledger, LedgerInputs, PendingApproval, handover};
use crate::object::Digest;

/// Stands for exactly this list, of this Platform, this once.
pub fn digest(ledger: &Ledger, waiting: &BTreeSet<PendingApproval>) -> String {
    let context = [ledger.platform_uid.to_string(), ledger.approvals.to_string()];
    // The letter keeps YAML from reading it as a number.
    format!("d{}", Digest::of(context.into_iter().chain(waiting.iter().map(PendingApproval::to_string))))
}

pub fn release(ledger: &mut Ledger, waiting: BTreeSet<PendingApproval>, inputs: &LedgerInputs) {
    ledger.approvals = ledger.approvals.wrapping_add(1);
    for step in waiting {
        match step {
            PendingApproval::Promote { from, to } => {
                ledger.primary = handover::approved(&ledger.primary, from, to, inputs)
            }
            PendingApproval::Rename { to, .. } => {
                if let Some(member_entry) = ledger.members.get_mut(&to) {
                    member_entry.retired = member_entry.former.take();
                }
            }
            PendingApproval::Delete(deletion) => {
                ledger.budget.held.0.remove(&deletion);
                ledger.budget.permitted.0.insert(deletion);
            }
        }
    }
}
