//! Remembers each ManagedNamespace's [`Restrictions`] from one plan to the next.

use std::collections::BTreeSet;

use chandler_api::Name;
use serde::{Deserialize, Serialize};

use crate::{
    object::Owner,
    plan::{OwnerInput, Plan, Restrictions},
};

/// Most namespaces have the same as many others, so they are stored in groups.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RestrictedNamespaces(Vec<(Restrictions, BTreeSet<Name>)>);

impl RestrictedNamespaces {
    pub fn of(plan: &Plan) -> Self {
        let mut groups: Vec<(Restrictions, BTreeSet<Name>)> = Vec::new();
        for (owner, own) in plan.owners.iter().filter(|(_, it)| it.restrictions != Restrictions::default()) {
            match groups.iter_mut().find(|(restrictions, _)| *restrictions == own.restrictions) {
                Some((_, names)) => names.extend([owner.name().clone()]),
                None => groups.push((own.restrictions.clone(), [owner.name().clone()].into())),
            }
        }
        Self(groups)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn attach_to(&self, owner_inputs: &mut [OwnerInput]) {
        for owner_input in
            owner_inputs.iter_mut().filter(|owner_input| matches!(owner_input.owner, Owner::Namespace(_)))
        {
            let group = self.0.iter().find(|(_, names)| names.contains(owner_input.owner.name()));
            owner_input.restrictions = group.map(|(restrictions, _)| restrictions.clone()).unwrap_or_default();
        }
    }
}
