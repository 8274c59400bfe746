//! What works as it is declared, and is probably not what was meant.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use chandler_api::Name;

use super::{Body, ClaimGroup, Plan, Role};
use crate::object::{Field, Kind, Owner};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    pub field: Field,
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}

impl Plan {
    pub fn warnings(&self) -> Vec<(&Owner, Warning)> {
        let sources = self.owners.iter().filter_map(|(owner, plan)| Some((owner, plan.sources.as_ref()?)));
        let notes = sources.flat_map(|(owner, sources)| sources.notes.iter().map(move |note| (owner, note.clone())));
        self.units.values().flat_map(|unit| open_sources(unit)).chain(notes).collect()
    }
}

/// A source Secret for each cluster keeps nothing apart where `access: Namespace` is stated.
fn open_sources(unit: &ClaimGroup) -> Vec<(&Owner, Warning)> {
    let reads_all = unit.provisioner.iter().any(|(key, claim)| {
        let is_reader = key.kind == Kind::ServiceAccount && key.name.starts_with(Role::Reader.secret());
        is_reader && matches!(&claim.body, Body::Account(_, grant) if grant.all)
    });
    let mut sources: BTreeMap<_, BTreeSet<&Name>> = BTreeMap::new();
    for (key, claim) in unit.members.values().filter(|_| reads_all).flat_map(|claims| claims.iter()) {
        if let Some(copy) = claim.body.copy().filter(|copy| copy.source.namespace == key.namespace) {
            sources.entry((&claim.owner, &copy.field, &key.name)).or_default().insert(&copy.source.name);
        }
    }
    let advice =
        "but with Namespace access each cluster can read the others' sources: set secretStore.access to Declared";
    let differing = sources.into_iter().filter(|(_, names)| names.len() > 1);
    let warning =
        |field: &Field| Warning { field: field.join(".from.name"), message: format!("differs by cluster, {advice}") };
    differing.map(|((owner, field, _), _)| (owner, warning(field))).collect()
}
