//! What becomes of an object that nobody wants any more: the rules of deletion.

use chandler_api::Name;

use super::{
    Action, Reconciler,
    decide::ObjectContext,
    decision::Decision,
    intake::Owned,
    kinds::builtin,
    queue::{Priority, Wake},
    tracked::{Phase, TrackedObject},
};
use crate::{
    object::{CachedObject, Class, Key, Kind, Owner, Record, Share},
    plan::{Body, Desired, OwnerPlan, Role, UnitId},
};

impl Reconciler {
    /// The clusters that an object with this record is for.
    pub(super) fn clusters_of<'r>(&'r self, record: &'r Record) -> impl Iterator<Item = &'r Name> {
        self.target.member().into_iter().chain(&record.clusters)
    }

    /// Whether an annotation forbids deleting the object: one on the cluster, or one that only its owner's spec has yet.
    pub(super) fn is_protected(&self, key: &Key, live: &CachedObject, record: &Record) -> bool {
        let plan = &self.desired_state.plan;
        let covers = |owner: &OwnerPlan| {
            self.clusters_of(record).any(|cluster| owner.protections.cover(plan.fleet(), cluster, key, record.class))
        };
        live.keep || record.owners.iter().filter_map(|owner| plan.owners.get(owner)).any(covers)
    }

    /// Whether it was written for a role that its cluster no longer has.
    pub(super) fn is_demotion(&self, record: &Record) -> bool {
        let (plan, fleet) = (&self.desired_state.plan, self.desired_state.plan.fleet());
        record.owners.iter().filter_map(|owner| plan.owners.get(owner)).any(|owner| {
            self.clusters_of(record).any(|cluster| {
                let lost_primary = record.seats.primary && fleet.primary.active() != Some(cluster);
                let lost_single =
                    record.seats.single && owner.single.as_ref().is_some_and(|it| it.active() != Some(cluster));
                (lost_primary || lost_single) && (record.platform_uid == fleet.uid || owner.placed.contains(cluster))
            })
        })
    }
}

impl ObjectContext<'_> {
    pub fn prune(&self) -> Decision {
        let Some((live, stamp)) = self.ours() else { return Decision::default() };
        if live.terminating {
            return self.help_deletion(Decision::default());
        }
        let record = &*stamp.record;
        if let Some(decision) = self.hand_over(live, record) {
            return decision;
        }
        // These go even without a seal: `intake` has seen to it that they are Chandler's by their kind and name.
        match record.class {
            Class::Access => return Decision::delete(Priority::Revocation, live, false),
            Class::Bookkeeping => return Decision::delete(Priority::Ordinary, live, false),
            _ => {}
        }
        match self.reconciler.owned(self.tracked) {
            Some(owned) => self.prune_owned(owned),
            // After the provisioner is lost, a role must still not be held twice.
            None if self.reconciler.is_demotion(record)
                && self.is_planned_elsewhere(record)
                && !self.reconciler.is_protected(self.key, live, record)
                && !self.key.kind.is_precious() =>
            {
                self.doubt(false).unwrap_or_else(|| self.demote(live))
            }
            None => Decision::new(Phase::Orphan, Wake::Sweep),
        }
    }

    fn prune_owned(&self, owned: Owned) -> Decision {
        let (live, record) = (owned.live(), owned.record());
        let demotion = self.reconciler.is_demotion(record);
        if let Some(decision) = self.left_behind(record, demotion).or_else(|| self.awaits_holder(record)) {
            return decision;
        }
        if let Some(decision) = self.kept_by_release(live, record) {
            return decision;
        }
        let is_namespace = self.key.kind == Kind::Namespace;
        let may_go = if is_namespace {
            self.may_delete_namespace(&self.key.name, live, record)
        } else {
            !self.key.kind.is_precious()
        };
        let confines = self.confines_former_namespace(record);
        let keep = confines || self.reconciler.is_protected(self.key, live, record);
        let goes = may_go && !keep && !self.key.is_default_account();
        if let Some(decision) = self.doubt(goes && is_namespace) {
            return decision;
        }
        if goes && is_namespace && self.contents().any(|tracked| self.is_staying(tracked)) {
            return Decision::new(Phase::Frozen, Wake::Sweep);
        }
        let is_lost = goes || (confines && self.goes_with_namespace());
        let Some(needs) = self.needs(owned, is_lost) else { return Decision::new(Phase::Held, Wake::Sweep) };
        if self.reconciler.is_replay(&needs) {
            return Decision::new(Phase::Orphan, Wake::Sweep);
        }
        let mut decision = match needs.iter().find(|need| !self.reconciler.desired_state.permitted.contains(need)) {
            Some(need) => self.held(need),
            None if !demotion && self.must_wait(record, goes) => Decision::waiting(Wake::Sweep, None),
            None if record.hooks.is_none()
                && let Some(decision) = self.awaits_delete_hooks(live, record) =>
            {
                decision
            }
            None if self.key.is_default_account() && !keep => {
                Decision::act(Priority::Ordinary, Action::Vacate { uid: live.uid() })
            }
            None if !goes => self.release(),
            None if let Some(decision) = self.awaits_deletion_order(record, demotion) => decision,
            None if record.hooks.is_some()
                && let Some(decision) = self.awaits_delete_hooks(live, record) =>
            {
                decision
            }
            None if let Some(decision) = self.awaits_new_copies(live, record) => decision,
            None if demotion => self.demote(live),
            None => Decision::delete(Priority::Ordinary, live, false),
        };
        decision.notes.needs = needs;
        decision
    }

    fn demote(&self, live: &CachedObject) -> Decision {
        Decision::delete(Priority::Demotion, live, live.has_pods || may_own_pods(&self.key.kind))
    }

    /// Whether one of its owners has an object of this very name on another member.
    fn is_planned_elsewhere(&self, record: &Record) -> bool {
        let units = record
            .owners
            .iter()
            .filter_map(|owner| self.reconciler.desired_state.plan.units.get(&UnitId::Owner(owner.clone())));
        let mut claims = units.flat_map(|unit| unit.members.values()).flat_map(|claims| claims.iter());
        !self.on_provisioner() && claims.any(|(key, _)| key == self.key)
    }

    /// A PushSecret that is to delete what it pushed never can once its writer is revoked, and its Namespace would
    /// wait for it for ever.
    pub fn help_deletion(&self, mut decision: Decision) -> Decision {
        if let Some(live) = self
            .reconciler
            .owned(self.tracked)
            .map(Owned::live)
            .filter(|_| self.key.kind == Kind::Namespace && !self.on_provisioner())
        {
            let general = decision.notes.problem.take();
            self.follow_up(&mut decision, Some(live), Action::FreePushSecrets);
            decision.notes.problem = decision.notes.problem.or(general);
        }
        decision
    }

    /// Stops managing the object, and leaves it as it is.
    pub fn release(&self) -> Decision {
        self.ours().map_or_else(Decision::default, |(live, _)| {
            let managed = self.key.kind != Kind::Namespace || live.created;
            Decision::act(Priority::Ordinary, Action::Release { uid: live.uid(), managed })
        })
    }

    /// A list that failed may hide a change that would save the object. A Namespace takes objects of every kind
    /// along, so all must be known, and until then it keeps what is in it.
    fn doubt(&self, deletes_namespace: bool) -> Option<Decision> {
        let reconciler = self.reconciler;
        if !deletes_namespace {
            let state = reconciler.kinds.get(&self.key.kind).filter(|state| !state.is_current())?;
            return Some(Decision::waiting(Wake::Change, state.last_error.clone()));
        }
        let may_exist =
            |kind: &Kind| builtin(reconciler.target.side()).contains(kind) || reconciler.recorded.contains(kind);
        let (_, state) = reconciler.kinds.iter().find(|(kind, state)| may_exist(kind) && !state.is_current())?;
        Some(Decision { phase: Phase::Held, ..Decision::waiting(Wake::Sweep, state.last_error.clone()) })
    }

    /// What an earlier Platform left, and what was made for a cluster that has left, stays. Only that
    /// cluster's own certificates go.
    fn left_behind(&self, record: &Record, demotion: bool) -> Option<Decision> {
        let fleet = self.fleet();
        let orphan = Decision::new(Phase::Orphan, Wake::Sweep);
        let own_certificate = record.class == Class::Certificate && record.clusters.len() == 1;
        if record.platform_uid != fleet.uid && !demotion && !(own_certificate && fleet.is_deleted()) {
            return Some(orphan);
        }
        let left = record.clusters.iter().find(|cluster| fleet.known_as(cluster).is_none())?;
        if fleet.members.values().any(|member| member.former.as_ref() == Some(left))
            || (own_certificate && fleet.probing)
        {
            return Some(Decision::new(Phase::Frozen, Wake::Change));
        }
        (!own_certificate).then_some(orphan)
    }

    fn goes_with_namespace(&self) -> bool {
        let namespace = self.key.parent().and_then(|parent| self.reconciler.objects.get(&parent));
        let owned = namespace.filter(|it| it.claims.is_empty()).and_then(|it| self.reconciler.owned(it));
        owned.is_some_and(|it| self.may_delete_namespace(&self.key.namespace, it.live(), it.record()))
    }

    fn may_delete_namespace(&self, name: &Name, live: &CachedObject, record: &Record) -> bool {
        let plans = &self.reconciler.desired_state.plan.owners;
        let all_agree =
            !record.shares.is_empty() && record.shares.iter().all(|(owner, share)| !self.retains(name, owner, share));
        // A service that was switched off earlier has left the record, but perhaps not its data.
        let retained = plans.values().any(|plan| !plan.enabled && plan.retains.contains(name));
        all_agree && !retained && live.created && !self.on_provisioner()
    }

    /// A change to `Retain` counts before it has reached the record: it may come with the edit that withdraws the
    /// namespace, or while the cluster is down.
    fn retains(&self, name: &Name, owner: &Owner, share: &Share) -> bool {
        let plan = &self.reconciler.desired_state.plan;
        !share.delete
            || plan.owners.get(owner).is_some_and(|plan| plan.retains.contains(name))
            || plan.fleet().retained.contains(&(owner.clone(), name.clone()))
    }

    /// Whether writing this takes an owner that says `Retain` off a Namespace. From then on it is used, not owned.
    pub fn is_retained(&self, desired: &Desired) -> bool {
        let mut shares = self.ours().into_iter().flat_map(|(_, stamp)| &stamp.record.shares);
        !self.on_provisioner()
            && shares.any(|(owner, share)| {
                !desired.record.owners.contains(owner) && self.retains(&self.key.name, owner, share)
            })
    }

    /// The other objects in this Namespace.
    fn contents(&self) -> impl Iterator<Item = &TrackedObject> {
        self.reconciler.objects.in_namespace(&self.key.name).map(|(_, tracked)| tracked)
    }

    /// Whether deleting the Namespace would take along something that is desired or must be left alone.
    /// A token only follows its namespace.
    fn is_staying(&self, tracked: &TrackedObject) -> bool {
        let counts = |tracked| self.reconciler.owned(tracked).is_some_and(|owned| owned.record().class != Class::Token);
        tracked.claims.iter().any(|claim| !matches!(claim.body, Body::Token(_)))
            || (matches!(tracked.phase, Phase::Frozen | Phase::Orphan) && counts(tracked))
    }

    fn must_wait(&self, record: &Record, goes: bool) -> bool {
        let namespace = self.key.parent().and_then(|parent| self.reconciler.objects.get(&parent));
        let is_present = |tracked: &TrackedObject| {
            tracked.phase != Phase::Orphan && self.reconciler.ours(tracked).is_some_and(|(live, _)| !live.terminating)
        };
        // While an owner's withdrawal waits, only its accounts go.
        let is_fellow = |tracked: &TrackedObject| {
            !std::ptr::eq(tracked, self.tracked)
                && self.reconciler.ours(tracked).is_some_and(|(_, it)| !it.record.owners.is_disjoint(&record.owners))
        };
        // Emptying a namespace does most of the harm that holding its deletion is meant to prevent.
        if namespace.is_some_and(|tracked| tracked.phase == Phase::Held) {
            return true;
        }
        match record.class {
            // With a typo in a kind or a name, the old object goes only once the new one is there.
            Class::Resource | Class::Certificate => {
                self.reconciler.unapplied.as_ref().is_none_or(|owners| !owners.is_disjoint(&record.owners))
            }
            // A token stays for as long as the store that uses it does.
            Class::Token => Role::ALL.iter().filter(|role| role.secret() == self.key.name).any(|role| {
                let store =
                    self.reconciler.objects.get(&Key::new(Kind::SecretStore, &self.key.namespace, role.store()));
                store.is_some_and(is_present) || namespace.is_some_and(|tracked| tracked.phase == Phase::Frozen)
            }),
            Class::Namespace => {
                self.contents().any(|tracked| tracked.phase == Phase::Held && (goes || is_fellow(tracked)))
                    || (!goes && self.awaits_confinement(record))
            }
            Class::Store if self.key.kind == Kind::SecretStore => {
                self.reconciler.objects.in_namespace(&self.key.namespace).any(|(key, tracked)| {
                    let is_awaited =
                        key.kind == Kind::ExternalSecret && tracked.claims.is_empty() && tracked.problem().is_some();
                    (tracked.phase == Phase::Held || is_awaited) && is_fellow(tracked)
                })
            }
            Class::Access | Class::Bookkeeping | Class::Store => false,
        }
    }
}

/// Pods outlive their owner unless it is deleted in the foreground, and few kinds say whether they have any. So
/// every kind may, except those that are known to run nothing.
fn may_own_pods(kind: &Kind) -> bool {
    match kind.group() {
        "" => matches!(kind.name(), "Pod" | "ReplicationController"),
        "rbac.authorization.k8s.io" | "networking.k8s.io" | "networking.istio.io" | "policy" => false,
        _ => matches!(kind, Kind::Other(_)),
    }
}
