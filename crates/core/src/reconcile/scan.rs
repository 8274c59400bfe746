//! What one look at all of a cluster's objects shows, for the decisions that depend on many.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::Name;

use crate::object::{Key, Owner, Record, ReleasePhase};

pub struct ClusterScan {
    /// The records of the Secrets whose delete hooks are due, each with how far they have got.
    pub uninstalls: Vec<(Record, ReleasePhase)>,
    pub remains: RemainsByOwner,
    /// The owners that are about to lose their last resource, workload or copy.
    pub emptied: BTreeSet<Owner>,
    pub undelivered: BTreeMap<Owner, Undelivered>,
}

/// The first of one owner's copies that the cluster lacks.
#[derive(Default)]
pub struct Undelivered {
    pub unwritten: Option<Key>,
    /// Its ExternalSecret is written, but ESO does not report it as synced.
    pub unsynced: Option<Key>,
}

/// By owner and cluster.
pub type RemainsByOwner = BTreeMap<(Owner, Name), Remains>;

/// The resources that one owner has there.
#[derive(Clone, Default)]
pub struct Remains {
    pub is_leaving: bool,
    pub has_leaving_workload: bool,
    pub leaving_custom_resource: Option<Key>,
}
