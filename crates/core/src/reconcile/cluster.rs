//! What a reconciler knows apart from its objects: which cluster it serves, and what is desired there.

use std::sync::Arc;

use chandler_api::{Name, Side};
use parking_lot::{RwLock, RwLockReadGuard};

use super::{Deletion, DeletionTarget, DesiredState};
use crate::{
    object::{CachedObject, Key, Kind, Owner, Record, Seal, SigningKey},
    plan::{Accounts, Assignment, Fleet, OwnerPlan, Plan, Target},
    secrets::SourceSecrets,
};

#[derive(Clone, Copy, PartialEq)]
pub enum RunMode {
    Live,
    /// Nothing that is written will really run, so nothing waits for a hook.
    DryRun,
}

/// What workloads lose when Chandler stops managing an object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// The object stays.
    None,
    /// The object goes, and no workload uses it.
    Harmless,
    /// A resource or a copy goes.
    Missed,
}

impl Loss {
    pub fn of_deleting(kind: &Kind, record: &Record) -> Self {
        if record.is_missed(kind) { Self::Missed } else { Self::Harmless }
    }
}

pub struct ClusterContext {
    target: Target,
    seal: Seal,
    mode: RunMode,
    desired_state: Arc<DesiredState>,
    accounts: Arc<RwLock<Accounts>>,
    source_secrets: Arc<RwLock<SourceSecrets>>,
}

impl ClusterContext {
    pub fn new(
        target: Target,
        identity: Name,
        signing_key: Arc<SigningKey>,
        accounts: Arc<RwLock<Accounts>>,
        desired_state: Arc<DesiredState>,
    ) -> Self {
        let platform = desired_state.plan.fleet().name.clone();
        let seal = Seal { key: signing_key, platform, side: target.side(), cluster: identity };
        Self { target, seal, mode: RunMode::Live, desired_state, accounts, source_secrets: Arc::default() }
    }

    pub fn with_source_secrets(self, source_secrets: Arc<RwLock<SourceSecrets>>) -> Self {
        Self { source_secrets, ..self }
    }

    pub fn with_mode(self, mode: RunMode) -> Self {
        Self { mode, ..self }
    }

    /// Returns the desired state that it had before.
    pub fn follow(&mut self, desired_state: Arc<DesiredState>) -> Arc<DesiredState> {
        std::mem::replace(&mut self.desired_state, desired_state)
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// `None` on the provisioner.
    pub fn member(&self) -> Option<&Name> {
        self.target.member()
    }

    pub fn side(&self) -> Side {
        self.target.side()
    }

    pub fn is_provisioner(&self) -> bool {
        self.target == Target::Provisioner
    }

    /// The cluster that the connection really reaches.
    pub fn identity(&self) -> &Name {
        &self.seal.cluster
    }

    pub fn seal(&self) -> &Seal {
        &self.seal
    }

    pub fn mode(&self) -> RunMode {
        self.mode
    }

    pub fn is_dry_run(&self) -> bool {
        self.mode == RunMode::DryRun
    }

    pub fn desired_state(&self) -> &Arc<DesiredState> {
        &self.desired_state
    }

    pub fn plan(&self) -> &Plan {
        &self.desired_state.plan
    }

    pub fn fleet(&self) -> &Arc<Fleet> {
        &self.plan().constraints.fleet
    }

    pub fn accounts(&self) -> RwLockReadGuard<'_, Accounts> {
        self.accounts.read()
    }

    pub fn source_secrets(&self) -> RwLockReadGuard<'_, SourceSecrets> {
        self.source_secrets.read()
    }

    pub fn is_permitted(&self, need: &Deletion) -> bool {
        self.desired_state.permitted.contains(need)
    }

    /// The deletion of `subject` on this cluster.
    pub fn deletion(&self, subject: DeletionTarget) -> Deletion {
        Deletion { subject, cluster: self.target.name() }
    }

    /// Whether the owner is placed on this member. None is placed on the provisioner.
    pub fn is_placed(&self, owner: &Owner) -> bool {
        self.plan().owners.get(owner).zip(self.member()).is_some_and(|(plan, member)| plan.placed.contains(member))
    }

    /// On the provisioner, the owner may have something for any cluster.
    pub fn is_frozen(&self, owner: &Owner) -> bool {
        let constraints = &self.plan().constraints;
        let for_some = || constraints.fleet.members.keys().any(|cluster| constraints.freezes(owner, Some(cluster)));
        constraints.freezes(owner, self.member()) || (self.is_provisioner() && for_some())
    }

    /// Whether the cluster was this Platform's before its records were sealed, or before the provisioner was lost.
    pub fn may_have_unsealed(&self) -> bool {
        self.member().and_then(|name| self.fleet().members.get(name)).is_some_and(|member| !member.only_sealed)
    }

    /// The clusters that an object with this record is for.
    pub fn clusters_of<'r>(&'r self, record: &'r Record) -> impl Iterator<Item = &'r Name> {
        self.member().into_iter().chain(&record.clusters)
    }

    /// Whether an annotation forbids deleting the object: one on the cluster, or one that only its owner's spec has yet.
    pub fn is_protected(&self, key: &Key, live: &CachedObject, record: &Record) -> bool {
        live.keep || self.is_protected_by_spec(key, record)
    }

    pub fn is_protected_by_spec(&self, key: &Key, record: &Record) -> bool {
        let plan = self.plan();
        let covers = |owner: &OwnerPlan| {
            self.clusters_of(record).any(|cluster| owner.protections.cover(plan.fleet(), cluster, key, record.class))
        };
        record.owners.iter().filter_map(|owner| plan.owners.get(owner)).any(covers)
    }

    /// Whether the object was written for a role that its cluster no longer has.
    pub fn is_demotion(&self, record: &Record) -> bool {
        let (plan, fleet) = (self.plan(), self.fleet());
        record.owners.iter().filter_map(|owner| plan.owners.get(owner)).any(|owner| {
            self.clusters_of(record).any(|cluster| {
                let lost_primary = record.seats.primary && fleet.primary.active() != Some(cluster);
                let lost_single =
                    record.seats.single && owner.single.as_ref().is_some_and(|it| it.active() != Some(cluster));
                (lost_primary || lost_single) && (record.platform_uid == fleet.uid || owner.placed.contains(cluster))
            })
        })
    }

    /// Whether the object goes because another cluster takes over its role.
    pub fn is_handed_over(&self, record: &Record) -> bool {
        self.is_demotion(record) && (record.seats.single || next_holder(&self.fleet().primary).is_some())
    }

    /// What taking this owner's object away counts as, if it needs the budget.
    pub fn withdrawal(&self, owner: &Owner, loss: Loss) -> Option<DeletionTarget> {
        let is_unmatched = || self.plan().owners.get(owner).is_some_and(|plan| plan.unmatched.is_some());
        match owner {
            Owner::Service(name) => Some(DeletionTarget::Service(name.clone())),
            Owner::Namespace(name) => {
                (loss == Loss::Missed || is_unmatched()).then(|| DeletionTarget::ManagedNamespace(name.clone()))
            }
            Owner::Platform(_) | Owner::Class(_) | Owner::Refresh(_) => None,
        }
    }
}

/// Who has the role once any handover is over.
pub fn next_holder(role: &Assignment) -> Option<&Name> {
    if role.leaving_since.is_some() { role.successor.as_ref() } else { role.holder.as_ref() }
}
