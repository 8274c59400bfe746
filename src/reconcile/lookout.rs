//! What one look at all of a cluster's objects shows, for the decisions that depend on many.

use std::collections::BTreeMap;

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
