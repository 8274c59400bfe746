//! The revocations that a plan asks for among a few objects of the provisioner, by the rules of its worker.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::Name;
use jiff::Timestamp;

use super::{DesiredState, Observation, Op, Priority, Reconciler, builtin_kinds};
use crate::{
    object::{Key, Live, Served, SigningKey},
    plan::{Accounts, Body, ClaimGroup, Plan, Target, covers},
};

/// What the provisioner's worker would do first to these `objects`. Nothing is said of any other.
pub fn revocations(
    plan: &Plan,
    (identity, signing_key): (&Name, &Arc<SigningKey>),
    objects: &BTreeMap<Key, Live>,
    now: Timestamp,
) -> Vec<Op> {
    let confine = |unit: &ClaimGroup| {
        let claims = unit.provisioner.iter().filter(|(key, _)| objects.contains_key(key));
        Arc::new(ClaimGroup { provisioner: claims.cloned().collect(), ..ClaimGroup::default() })
    };
    let units = plan.units.iter().map(|(id, unit)| (id.clone(), confine(unit))).collect();
    let plan = Arc::new(Plan {
        version: plan.version,
        constraints: plan.constraints.clone(),
        units,
        owners: plan.owners.clone(),
    });
    let (permitted, held, gates, provisioner_kinds, provisioner_journal) = Default::default();
    let desired_state = Arc::new(DesiredState { plan, permitted, held, gates, provisioner_kinds, provisioner_journal });
    let (target, recorded) = (Target::Provisioner, BTreeSet::new());
    let kinds = builtin_kinds(target.side());
    let mut reconciler =
        Reconciler::new(target, identity.clone(), signing_key.clone(), Arc::default(), desired_state, &recorded);
    for kind in kinds {
        reconciler.observe(kind, Observation::Served(Served::fixed(kind).map(Arc::new)));
        reconciler.observe(kind, Observation::Init);
        for (key, live) in objects.iter().filter(|(key, _)| key.kind == *kind) {
            reconciler.observe(kind, Observation::Apply(key.clone(), Box::new(live.clone())));
        }
        reconciler.observe(kind, Observation::InitDone);
    }
    std::iter::from_fn(|| reconciler.next_op_within(now, Priority::Revocation)).collect()
}

/// The namespaces in which the plan lets an account read more than its record says.
pub fn widened<'a>(plan: &'a Plan, accounts: &Accounts) -> BTreeSet<&'a Name> {
    let claims = plan.units.values().flat_map(|unit| unit.provisioner.iter());
    let growing = claims.filter(|(key, claim)| {
        let Body::Account(_, grant) = &claim.body else { return false };
        let record = accounts.get(&key.namespace, &key.name).and_then(|it| it.record.as_ref());
        record.is_some_and(|it| !covers(it.grants.get(&claim.owner), grant))
    });
    growing.map(|(key, _)| &key.namespace).collect()
}
