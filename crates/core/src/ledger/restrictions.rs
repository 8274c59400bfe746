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
        let restricted = plan.owners.iter().filter(|(_, it)| it.restrictions != Restrictions::default());
        Self::grouping(restricted.map(|(owner, it)| (owner.name().clone(), it.restrictions.clone())))
    }

    pub(super) fn grouping(namespaces: impl IntoIterator<Item = (Name, Restrictions)>) -> Self {
        let mut groups: Vec<(Restrictions, BTreeSet<Name>)> = Vec::new();
        for (name, own) in namespaces {
            match groups.iter_mut().find(|(restrictions, _)| *restrictions == own) {
                Some((_, names)) => names.extend([name]),
                None => groups.push((own, [name].into())),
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
