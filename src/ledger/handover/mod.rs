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

use crate::{
    api::Name,
    apply::{Tally, Work},
    object::Owner,
};

/// The tallies of one cluster's objects: all of those `there`, and those `here` on the provisioner that were
/// made for it. A write that is under way is tallied under the Platform, and may be for any cluster.
fn tallies_for<'a>(cluster: &Name, there: Option<&'a Work>, here: Option<&'a Work>) -> Vec<(&'a Owner, &'a Tally)> {
    let tallies = |work: Option<&'a Work>| work.into_iter().flat_map(|work| &work.tallies);
    let here = tallies(here)
        .filter(|((owner, made_for), _)| made_for.as_ref() == Some(cluster) || matches!(owner, Owner::Platform(_)));
    tallies(there).chain(here).map(|((owner, _), tally)| (owner, tally)).collect()
}
