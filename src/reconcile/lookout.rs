//! What one look at all of a cluster's objects shows, for the decisions that depend on many.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    api::Name,
    object::{Digest, Key, Owner},
    plan::ChartStage,
};

/// The stage, the weight, and for a hook that runs, its name.
pub type Rank = (ChartStage, i32, Option<Name>);

pub struct Lookout {
    pub fronts: BTreeMap<Digest, Front>,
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

/// The first object of a chart that is not done.
pub struct Front {
    pub rank: Rank,
    pub key: Key,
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
