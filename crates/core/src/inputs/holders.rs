//! A plan for the commands, which cannot wait for the operator to choose the holders of `Single` services.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::{Mode, Name};

use crate::plan::{Accounts, Assignment, Fleet, Inputs, OwnerInput, Plan, Planner};

/// Plans, with the first placed cluster as the holder of each `Single` service that has no placed one.
/// Also returns those services.
pub fn plan_with_holders(
    fleet: Fleet,
    owner_inputs: &[OwnerInput],
    mut singles: BTreeMap<Name, Assignment>,
    accounts: &Accounts,
) -> (Arc<Plan>, Vec<Name>) {
    let (fleet, mut planner) = (&Arc::new(fleet), Planner::default());
    let first = planner.plan(&Inputs { fleet, owner_inputs, singles: &singles, accounts });
    let mut guessed = Vec::new();
    for (owner, service) in first.owners.iter().filter(|(_, it)| it.enabled && it.mode == Mode::Single) {
        let holder = service.single.as_ref().and_then(|assignment| assignment.holder.as_ref());
        if !holder.is_some_and(|holder| service.placed.contains(holder)) {
            singles.insert(owner.name().clone(), Assignment::held_by(service.placed.first().cloned()));
            guessed.extend((service.placed.len() > 1).then(|| owner.name().clone()));
        }
    }
    (planner.plan(&Inputs { fleet, owner_inputs, singles: &singles, accounts }), guessed)
}
