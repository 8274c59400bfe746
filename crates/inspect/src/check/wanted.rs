//! What the plan wants for one store. Pure.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Name, Reason};
use chandler_core::{
    json::{ObjectExt, view},
    neighbours::eso::{KubernetesProvider, SecretStoreSpec},
    object::{Key, Kind, Owner},
    plan::{Body, Claim, ClaimGroupId, Plan, Role},
};
use k8s_openapi::api::rbac::v1::{self as rbac, PolicyRule};
use serde_json::Value;

use super::link::{Broken, Link, repair};
use crate::live::requests::NO_SECRET;

pub struct Wanted {
    pub cluster: Name,
    pub namespace: Name,
    pub role: Role,
    /// The store's `spec.provider.kubernetes`.
    pub provider: KubernetesProvider,
    /// The name of the Role and of its binding.
    pub rbac: Name,
    pub rules: Vec<PolicyRule>,
    /// The Secrets that the account may use, or `None` for all.
    pub reach: Option<BTreeSet<Name>>,
    /// The source of each ExternalSecret.
    pub secrets: BTreeMap<Name, Name>,
    pub certificates: BTreeSet<Name>,
    /// An owner that the operator does not act for at present.
    pub frozen: Option<Owner>,
}

impl Wanted {
    /// The stores of one namespace on one cluster; else why it has none.
    pub fn of(plan: &Plan, cluster: &Name, namespace: &Name) -> Result<Vec<Self>, Broken> {
        let unplaced = |cause, remedy| Err(Broken::new(Link::Namespace, cause, remedy));
        if plan.fleet().members.get(cluster).is_some_and(|member| member.is_provisioner()) {
            return unplaced("this member is the provisioner, which gets no stores", "read the Secrets directly");
        }
        let unit = plan.units.get(&ClaimGroupId::Namespace(namespace.clone()));
        let Some((unit, there)) = unit.and_then(|unit| Some((unit, unit.members.get(cluster)?))) else {
            return unplaced(
                "it is not placed on this cluster",
                "add the cluster to clusterNames, or widen clusterSelector",
            );
        };
        let is_due = |(_, claim): &&(Key, Claim)| !awaits_rollout(plan, &claim.owner, cluster);
        let due: Vec<_> = there.iter().filter(is_due).cloned().collect();
        if due.is_empty() && !there.is_empty() {
            return unplaced("a rollout has not brought it to this cluster yet", "see `chandler rollout status`");
        }
        let there = due.as_slice();
        if let Err(problem) = &plan.fleet().server {
            return Err(Broken::from_problem(Link::Store, problem));
        }
        let owners: BTreeSet<_> = there.iter().map(|(_, claim)| &claim.owner).collect();
        // What is wrong with one copy is about that copy's chain, and not the store's.
        let problems =
            owners.iter().filter_map(|owner| unit.problems.get(owner)).flatten().filter(|it| it.cluster.is_none());
        if let Some(problem) =
            problems.into_iter().find(|it| matches!(it.reason, Reason::StoreRefused | Reason::InvalidSpec))
        {
            return Err(Broken::from_problem(Link::Account, problem));
        }
        let frozen = owners.into_iter().find(|owner| plan.constraints.freezes(owner, Some(cluster)));
        let certificates = plan.owners.keys().filter_map(|owner| plan.units.get(&ClaimGroupId::Owner(owner.clone())));
        let certificates = certificates.flat_map(|unit| unit.provisioner.iter()).filter(|(key, claim)| {
            key.kind == Kind::Certificate && key.namespace == *namespace && claim.clusters.contains(cluster)
        });
        let certificates: BTreeSet<_> = certificates.map(|(key, _)| key.name.clone()).collect();

        let content = |claims, kind, name: &str| Some(bodies(claims, kind, name).first()?.object()?.content());
        let mut stores = Vec::new();
        for role in Role::ALL {
            let Some(store) = content(there, Kind::SecretStore, role.store()) else { continue };
            let accounts = bodies(&unit.provisioner, Kind::ServiceAccount, &role.account(cluster));
            let Some((_, rbac)) = accounts.first().and_then(|body| body.object()?.after.clone()) else {
                return Err(Broken::new(Link::Account, "none is planned", repair(frozen)));
            };
            let grants =
                accounts.iter().filter_map(|body| if let Body::Account(_, grant) = body { Some(grant) } else { None });
            let copies = there.iter().filter(|(key, _)| key.kind == Kind::ExternalSecret && role == Role::Reader);
            stores.push(Self {
                cluster: cluster.clone(),
                namespace: namespace.clone(),
                role,
                provider: store.spec_as::<SecretStoreSpec>().provider.kubernetes,
                rules: rules(&content(&unit.provisioner, Kind::Role, &rbac).unwrap_or_default()),
                rbac,
                reach: grants
                    .clone()
                    .all(|it| !it.all)
                    .then(|| grants.flat_map(|it| it.secrets.iter().cloned()).collect()),
                secrets: copies
                    .filter_map(|(key, claim)| Some((key.name.clone(), claim.body.copy()?.source.name.clone())))
                    .collect(),
                certificates: certificates.iter().filter(|_| role == Role::Reader).cloned().collect(),
                frozen: frozen.cloned(),
            });
        }
        if stores.is_empty() { unplaced("it has no store", "set secretStore.enabled to true") } else { Ok(stores) }
    }

    pub fn may_use(&self, secret: &str) -> bool {
        self.reach.as_ref().is_none_or(|names| names.contains(secret))
    }

    /// The Secret to try the token on. It need not exist.
    pub fn probe(&self) -> &str {
        self.secrets.values().chain(self.reach.iter().flatten()).next().map_or(NO_SECRET, Name::as_str)
    }
}

/// Whether the operator gives the cluster nothing of this owner's, because a rollout has still to get there.
pub fn awaits_rollout(plan: &Plan, owner: &Owner, cluster: &Name) -> bool {
    plan.owners.get(owner).is_some_and(|it| it.awaits_first_revision.contains(cluster))
}

pub fn rules(role: &Value) -> Vec<PolicyRule> {
    view::<rbac::Role>(role).rules.unwrap_or_default()
}

fn bodies<'a>(claims: &'a [(Key, Claim)], kind: Kind, name: &str) -> Vec<&'a Body> {
    claims.iter().filter(|(key, _)| key.kind == kind && key.name == name).map(|(_, claim)| &claim.body).collect()
}
