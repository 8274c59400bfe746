//! Demote, then promote: moving the primary, and the holder of a `Single` service.
//!
//! Objects carry the seats that they were written for. A holder has stepped down when none of its objects
//! carries that seat any more, on its own cluster or on the provisioner.

mod primary;
mod single;
#[cfg(test)]
mod tests;

pub use primary::primary;
pub use single::singles;

use super::{Facts, Findings, Sighting};
use crate::{
    api::Name,
    apply::{Tally, Work},
    object::Owner,
    plan::Seat,
};

/// A holder that is renamed keeps its seat. It is known by its mark, which has the old name until the ledger
/// with the new one is stored.
fn follow_rename(seat: &mut Seat, facts: &Facts, findings: &Findings) {
    let Some(holder) = seat.holder.as_ref().filter(|holder| !facts.listed.members.contains_key(*holder)) else {
        return;
    };
    let was_holder = |name: &&Name| {
        let Some(Sighting { identity, mark: Some(mark), .. }) = facts.reports.of(name).sighting() else { return false };
        mark.platform == facts.listed.name && mark.cluster == *holder && !mark.is_copy(name, identity)
    };
    if let Some(name) = facts.order.iter().filter(|name| !findings.refused.contains_key(*name)).find(was_holder) {
        *seat = Seat::held_by(Some(name.clone()));
    }
}

/// The tallies of one cluster's objects: all of those `there`, and those `here` on the provisioner that were
/// made for it. A write that is under way is tallied under the Platform, and may be for any cluster.
fn tallies_for<'a>(cluster: &Name, there: Option<&'a Work>, here: Option<&'a Work>) -> Vec<(&'a Owner, &'a Tally)> {
    let tallies = |work: Option<&'a Work>| work.into_iter().flat_map(|work| &work.tallies);
    let here = tallies(here)
        .filter(|((owner, made_for), _)| made_for.as_ref() == Some(cluster) || matches!(owner, Owner::Platform(_)));
    tallies(there).chain(here).map(|((owner, _), tally)| (owner, tally)).collect()
}
