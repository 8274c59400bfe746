//! Numbers a new plan, and notes whose claims it changes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::Name;

use super::{ClaimGroup, ClaimGroupId, Constraints, OwnerPlan, Plan, ReleasePlan};
use crate::object::Owner;

type Units = BTreeMap<ClaimGroupId, Arc<ClaimGroup>>;

/// Returns `last` itself if nothing differs from it.
pub fn succeed(
    last: Option<Arc<Plan>>,
    constraints: Arc<Constraints>,
    units: Units,
    mut owners: BTreeMap<Owner, OwnerPlan>,
) -> Arc<Plan> {
    let version = last.as_ref().map_or(1, |last| last.version + 1);
    owners.values_mut().for_each(|plan| plan.changed_at = version);
    // New constraints can change the fate of any object.
    if let Some(last) = last.filter(|last| Arc::ptr_eq(&last.constraints, &constraints)) {
        let changed: Vec<_> = not_in(&units, &last.units).chain(not_in(&last.units, &units)).collect();
        let touched: BTreeSet<_> = changed.iter().flat_map(|unit| unit.owners()).collect();
        for (owner, plan) in owners.iter_mut().filter(|(owner, _)| !touched.contains(owner)) {
            if let Some(before) = last
                .owners
                .get(owner)
                .filter(|before| before.placed == plan.placed && releases(before) == releases(plan))
            {
                plan.changed_at = before.changed_at;
            }
        }
        if changed.is_empty() && owners == last.owners {
            return last;
        }
    }
    Arc::new(Plan { version, constraints, units, owners })
}

/// Their hooks are in no claim group.
fn releases(plan: &OwnerPlan) -> Option<&BTreeMap<Name, Vec<Arc<ReleasePlan>>>> {
    plan.sources.as_ref().map(|sources| &sources.releases)
}

/// The claim groups of `these` that `those` lacks, or has with other content.
fn not_in<'a>(these: &'a Units, those: &'a Units) -> impl Iterator<Item = &'a Arc<ClaimGroup>> {
    let is_kept = |id, unit| those.get(id).is_some_and(|other| Arc::ptr_eq(other, unit) || other == unit);
    these.iter().filter(move |(id, unit)| !is_kept(id, unit)).map(|(_, unit)| unit)
}
