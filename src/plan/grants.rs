//! What one cluster may use in one namespace, given everything that declares that namespace.

use std::collections::{BTreeMap, BTreeSet};

use super::{Guards, Role, copy::Secrets};
use crate::{
    api::{Access, Delivery, Name, SecretStore, is_dns_subdomain},
    object::{Grant, Owner},
};

/// One declaration, as it concerns one cluster.
#[derive(Clone, Copy, PartialEq)]
pub struct Party<'a> {
    pub owner: &'a Owner,
    pub store: &'a SecretStore,
    /// The cluster's.
    pub delivery: Delivery,
    /// The writer's placement has the cluster.
    pub may_write: bool,
    /// `None` when they could not be evaluated.
    pub secrets: Option<&'a Secrets>,
    /// Its owner is suspended or in doubt, so what it grants may shrink but not grow.
    pub frozen: bool,
}

pub type Grants = BTreeMap<Owner, Grant>;

impl Party<'_> {
    /// Whether it asks for this role's store. A `Direct` cluster gets one only for a secret that asks for ESO.
    pub fn gives(&self, role: Role) -> bool {
        let through_eso = self.delivery == Delivery::ExternalSecrets;
        self.store.enabled
            && match role {
                Role::Reader => {
                    through_eso || self.read_by_eso().map_or(self.frozen, |mut sources| sources.next().is_some())
                }
                Role::Writer => through_eso && self.store.writer && self.may_write,
            }
    }

    /// Whether it asks for this role, or for the reader, has secrets that need it.
    pub fn uses(&self, role: Role) -> bool {
        self.gives(role) || (role == Role::Reader && self.read_by_eso().is_some_and(|mut it| it.next().is_some()))
    }

    /// The sources that the cluster's ESO has to read, if they are known.
    fn read_by_eso(&self) -> Option<impl Iterator<Item = &Name>> {
        let copies = self.secrets?.values().filter(|copy| copy.delivery_on(self.delivery) == Delivery::ExternalSecrets);
        Some(copies.map(|copy| &copy.source.name).filter(|name| is_dns_subdomain(name)))
    }
}

/// Each owner's grant for one account. `recorded` is what that account was last given.
pub fn grants(role: Role, parties: &[Party], default: Access, recorded: Option<&Grants>) -> Grants {
    let mut grants = Grants::new();
    if !parties.iter().any(|party| party.gives(role)) {
        return grants;
    }
    let before = |party: &Party| recorded.and_then(|grants| grants.get(party.owner));
    // A frozen owner cannot widen what the others get either.
    let stated = |party: &Party| match (party.frozen, before(party)) {
        (true, Some(Grant { all: false, .. })) => Some(Access::Declared),
        (true, None) => party.store.access.filter(|access| *access == Access::Declared),
        _ => party.store.access,
    };
    let all = parties.iter().filter_map(stated).max().unwrap_or(default) == Access::Namespace;

    for party in parties.iter().filter(|party| party.uses(role)) {
        let declared = party.read_by_eso().map(|sources| sources.cloned().collect::<BTreeSet<_>>());
        let grant = match (party.frozen, before(party)) {
            (false, _) => Grant { all, secrets: declared.unwrap_or_default() },
            (true, None) => continue,
            (true, Some(before)) => {
                let secrets = match declared {
                    Some(declared) if before.all => declared,
                    Some(declared) => &declared & &before.secrets,
                    None => before.secrets.clone(),
                };
                Grant { all: all && before.all, secrets }
            }
        };
        let sum = grants.entry(party.owner.clone()).or_default();
        sum.all |= grant.all;
        sum.secrets.extend(grant.secrets);
    }
    grants
}

/// What both allow.
pub fn within(grants: Grants, limits: &Grants) -> Grants {
    let narrow = |(owner, grant): (Owner, Grant)| {
        let limit = limits.get(&owner)?;
        let secrets = match (grant.all, limit.all) {
            (_, true) => grant.secrets,
            (true, false) => limit.secrets.clone(),
            (false, false) => &grant.secrets & &limit.secrets,
        };
        Some((owner, Grant { all: grant.all && limit.all, secrets }))
    };
    grants.into_iter().filter_map(narrow).collect()
}

/// Whether `given` allows all that `wanted` does.
pub fn covers(given: Option<&Grant>, wanted: &Grant) -> bool {
    given.is_some_and(|given| given.all || (!wanted.all && given.secrets.is_superset(&wanted.secrets)))
}

/// The Secrets that the grants add up to, or `None` for all of them.
pub fn reach(grants: &Grants) -> Option<BTreeSet<Name>> {
    let named = || grants.values().flat_map(|grant| grant.secrets.iter().cloned()).collect();
    grants.values().all(|grant| !grant.all).then(named)
}

/// Why this may not be issued, if `namespace` is guarded.
pub fn refusal(role: Role, reach: Option<&BTreeSet<Name>>, namespace: &str, guards: &Guards) -> Option<String> {
    let kubeconfigs = guards.get(namespace)?;
    match (role, reach) {
        _ if guards.is_sealed(namespace) => Some(
            "nothing there may be read, since another Platform discovers clusters or has its operator in it: \
             use another namespace, or set secretStore.enabled to false"
                .to_owned(),
        ),
        (Role::Writer, _) => Some("no writer is issued: set secretStore.writer to false".to_owned()),
        (_, None) => Some(
            "no cluster may read all of it: set secretStore.access to Declared and list the secrets, \
             or set secretStore.enabled to false"
                .to_owned(),
        ),
        (_, Some(names)) => {
            let name = names.intersection(kubeconfigs).next()?;
            Some(format!(
                "{name} is a member's kubeconfig or the operator's key, which no cluster may read: remove it from secrets"
            ))
        }
    }
}
