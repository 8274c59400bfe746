//! Demote, then promote: moving the primary, and the holder of a `Single` service.
//!
//! Objects carry the exclusive roles that they were written for. A holder has stepped down when none of its objects
//! carries that role any more, on its own cluster or on the provisioner.

mod confirmation;
mod primary;
mod single;
#[cfg(test)]
mod tests;

use chandler_api::Name;
use jiff::Timestamp;

use super::{Ledger, MemberEntry};
use crate::{
    object::Owner,
    plan::Assignment,
    reconcile::{OwnerProgress, SyncReport},
};

pub use confirmation::approved;
pub use primary::primary;
pub use single::{follow_modes, singles};

/// A holder that is renamed keeps its role. Only the ledger says that it was: a membership could name anyone.
pub fn follow_renames(ledger: &mut Ledger) {
    for assignment in ledger.singles.values_mut().chain([&mut ledger.primary]) {
        let was_holder = |it: &MemberEntry| {
            assignment.holder.is_some() && (it.former == assignment.holder || it.retired == assignment.holder)
        };
        if let Some((name, _)) = ledger.members.iter().find(|(_, it)| was_holder(it) && it.lost_at.is_none()) {
            let Assignment { replaced, unconfirmed, .. } = std::mem::take(assignment);
            *assignment = Assignment { holder: Some(name.clone()), replaced, unconfirmed, ..Assignment::default() };
        }
    }
}

/// A role was given to a cluster, not to a name. Call it when `name` comes to stand for the identity `after`.
pub fn follow_identity(
    assignment: &mut Assignment,
    name: &Name,
    (before, after): (Option<&Name>, &Name),
    now: Timestamp,
) {
    if assignment.holder.as_ref() == Some(name) {
        let first = assignment.replaced.take().or(before.map(|identity| (identity.clone(), now)));
        assignment.replaced = first.filter(|(identity, _)| identity != after);
    }
}

/// The progress of one cluster's objects: all of those `there`, and those `here` on the provisioner that were
/// made for it. A write that is under way is tallied under the Platform, and may be for any cluster.
fn progress_for<'a>(
    cluster: &Name,
    there: Option<&'a SyncReport>,
    here: Option<&'a SyncReport>,
) -> Vec<(&'a Owner, &'a OwnerProgress)> {
    let entries = |sync_report: Option<&'a SyncReport>| {
        sync_report.into_iter().flat_map(|sync_report| &sync_report.owner_progress)
    };
    let here = entries(here)
        .filter(|((owner, made_for), _)| made_for.as_ref() == Some(cluster) || matches!(owner, Owner::Platform(_)));
    entries(there).chain(here).map(|((owner, _), progress)| (owner, progress)).collect()
}
