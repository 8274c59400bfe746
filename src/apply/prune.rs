//! What becomes of an object that nobody wants any more: the rules of deletion.

use super::{
    Action, Deletion, Subject,
    decide::Case,
    how_to_approve,
    kinds::builtin,
    queue::{Priority, Wake},
    slot::{Slot, Standing},
    verdict::Verdict,
};
use crate::{
    api::{Name, Reason},
    object::{Class, Key, Kind, Live, Owner, Problem, Record},
    plan::{Body, Role},
};

impl Case<'_> {
    pub fn prune(&self) -> Verdict {
        let Some((live, stamp)) = self.ours() else { return Verdict::default() };
        if live.terminating {
            return self.help_deletion(Verdict::default());
        }
        let record = &*stamp.record;
        if let Some(verdict) = self.hand_over(live, record) {
            return verdict;
        }
        let delete = |priority, foreground| Verdict::delete(priority, live, foreground);
        match record.class {
            Class::Access => return delete(Priority::Revocation, false),
            Class::Bookkeeping => return delete(Priority::Ordinary, false),
            _ => {}
        }
        let demotion = self.is_demotion(record);
        if let Some(verdict) = self.left_behind(record, demotion) {
            return verdict;
        }
        let is_namespace = self.key.kind == Kind::Namespace;
        let may_go = if is_namespace { self.may_delete_namespace(live, record) } else { !self.key.kind.is_precious() };
        let goes = may_go && !live.keep;
        if let Some(verdict) = self.doubt(goes && is_namespace) {
            return verdict;
        }
        if goes && is_namespace && self.contents().any(|slot| self.is_staying(slot)) {
            return Verdict::new(Standing::Frozen, Wake::Sweep);
        }
        let needs = self.needs(record, goes);
        let mut verdict = match needs.iter().find(|need| !self.board.orders.permitted.contains(need)) {
            Some(need) => self.held(need),
            None if !demotion && self.must_wait(record, goes) => Verdict::waiting(Wake::Sweep, None),
            None if !goes => self.release(),
            None if demotion => delete(Priority::Demotion, live.has_pods || may_own_pods(&self.key.kind)),
            None => delete(Priority::Ordinary, false),
        };
        verdict.notes.needs = needs;
        verdict
    }

    /// A PushSecret that is to delete what it pushed never can once its writer is revoked, and its Namespace would
    /// wait for it for ever.
    pub fn help_deletion(&self, mut verdict: Verdict) -> Verdict {
        if let Some((live, _)) = self.ours().filter(|_| self.key.kind == Kind::Namespace && !self.on_provisioner()) {
            let general = verdict.notes.problem.take();
            self.follow_up(&mut verdict, Some(live), Action::FreePushSecrets);
            verdict.notes.problem = verdict.notes.problem.or(general);
        }
        verdict
    }

    /// Stops managing the object, and leaves it as it is.
    pub fn release(&self) -> Verdict {
        self.ours().map_or_else(Verdict::default, |(live, _)| {
            let managed = self.key.kind != Kind::Namespace || live.created;
            Verdict::act(Priority::Ordinary, Action::Release { uid: live.uid.clone(), managed })
        })
    }

    /// A list that failed may hide a change that would save the object. A Namespace takes objects of every kind
    /// along, so all must be known, and until then it keeps what is in it.
    fn doubt(&self, deletes_namespace: bool) -> Option<Verdict> {
        let board = self.board;
        if !deletes_namespace {
            let state = board.kinds.get(&self.key.kind).filter(|state| !state.is_current())?;
            return Some(Verdict::waiting(Wake::Change, state.trouble.clone()));
        }
        let may_exist = |kind: &Kind| builtin(board.target.side()).contains(kind) || board.recorded.contains(kind);
        let (_, state) = board.kinds.iter().find(|(kind, state)| may_exist(kind) && !state.is_current())?;
        Some(Verdict { standing: Standing::Held, ..Verdict::waiting(Wake::Sweep, state.trouble.clone()) })
    }

    fn clusters<'r>(&'r self, record: &'r Record) -> impl Iterator<Item = &'r Name> {
        self.board.target.member().into_iter().chain(&record.clusters)
    }

    /// Whether it was written for a seat that its cluster no longer has.
    fn is_demotion(&self, record: &Record) -> bool {
        let plan = &self.board.orders.plan;
        record.owners.iter().filter_map(|owner| plan.owners.get(owner)).any(|owner| {
            self.clusters(record).any(|cluster| {
                let lost_primary = record.seats.primary && self.fleet().primary.active() != Some(cluster);
                let lost_single =
                    record.seats.single && owner.single.as_ref().is_some_and(|it| it.active() != Some(cluster));
                (lost_primary || lost_single)
                    && (record.platform_uid == self.fleet().uid || owner.placed.contains(cluster))
            })
        })
    }

    /// What an earlier Platform left, and what was made for a cluster that has left, stays. Only that
    /// cluster's own certificates go.
    fn left_behind(&self, record: &Record, demotion: bool) -> Option<Verdict> {
        let fleet = self.fleet();
        let orphan = Verdict::new(Standing::Orphan, Wake::Sweep);
        let own_certificate = record.class == Class::Certificate && record.clusters.len() == 1;
        if record.platform_uid != fleet.uid && !demotion && !(own_certificate && fleet.is_deleted()) {
            return Some(orphan);
        }
        let left = record.clusters.iter().find(|cluster| fleet.known_as(cluster).is_none())?;
        if fleet.members.values().any(|member| member.former.as_ref() == Some(left))
            || (own_certificate && fleet.probing)
        {
            return Some(Verdict::new(Standing::Frozen, Wake::Change));
        }
        (!own_certificate).then_some(orphan)
    }

    fn may_delete_namespace(&self, live: &Live, record: &Record) -> bool {
        // The edit that takes a namespace off a cluster may also be the one that says Retain.
        let plans = &self.board.orders.plan.owners;
        let retains = |owner: &Owner| plans.get(owner).is_some_and(|plan| plan.retains.contains(&self.key.name));
        let all_agree =
            !record.shares.is_empty() && record.shares.iter().all(|(owner, share)| share.delete && !retains(owner));
        // A service that was switched off earlier has left the record, but perhaps not its data.
        let retained = plans.values().any(|plan| !plan.enabled && plan.retains.contains(&self.key.name));
        all_agree && !retained && live.created && !self.on_provisioner()
    }

    /// The other objects in this Namespace.
    fn contents(&self) -> impl Iterator<Item = &Slot> {
        self.board.in_namespace(&self.key.name).map(|(_, slot)| slot)
    }

    /// Whether deleting the Namespace would take along something that is wanted or must be left alone.
    /// A token only follows its namespace.
    fn is_staying(&self, slot: &Slot) -> bool {
        let is_token = |slot| self.board.ours(slot).is_some_and(|(_, stamp)| stamp.record.class == Class::Token);
        slot.claims.iter().any(|claim| !matches!(claim.body, Body::Token(_)))
            || (matches!(slot.standing, Standing::Frozen | Standing::Orphan) && !is_token(slot))
    }

    fn needs(&self, record: &Record, goes: bool) -> Vec<Deletion> {
        let plan = &self.board.orders.plan;
        let is_missed = goes && (record.class == Class::Resource || record.is_copy(&self.key.kind));
        let mut needs = Vec::new();
        for cluster in self.clusters(record).filter_map(|cluster| plan.fleet().known_as(cluster)) {
            let is_withdrawn = |owner: &&Owner| plan.owners.get(owner).is_none_or(|it| !it.placed.contains(cluster));
            let subjects = record.owners.iter().filter(is_withdrawn).filter_map(|owner| match owner {
                Owner::Service(name) => Some(Subject::Service(name.clone())),
                Owner::Namespace(name) => is_missed.then(|| Subject::ManagedNamespace(name.clone())),
                Owner::Platform(_) | Owner::Refresh(_) => None,
            });
            needs.extend(subjects.map(|subject| Deletion { subject, cluster: cluster.clone() }));
            if goes && self.key.kind == Kind::Namespace {
                needs.push(Deletion { subject: Subject::Namespace(self.key.name.clone()), cluster: cluster.clone() });
            }
        }
        needs
    }

    fn held(&self, need: &Deletion) -> Verdict {
        let message =
            || format!("to {} would pass the deletion budget: {}", need.subject, how_to_approve(&self.fleet().name));
        let problem = self.board.orders.held.contains(need).then(|| Problem::new(Reason::DeletionHeld, message()));
        Verdict { standing: Standing::Held, ..Verdict::waiting(Wake::Sweep, problem) }
    }

    fn must_wait(&self, record: &Record, goes: bool) -> bool {
        let namespace = self.key.parent().and_then(|parent| self.board.slots.get(&parent));
        let is_present = |slot: &Slot| self.board.ours(slot).is_some_and(|(live, _)| !live.terminating);
        // While an owner's withdrawal waits, only its accounts go.
        let is_fellow = |slot: &Slot| {
            !std::ptr::eq(slot, self.slot)
                && self.board.ours(slot).is_some_and(|(_, it)| !it.record.owners.is_disjoint(&record.owners))
        };
        // Emptying a namespace does most of the harm that holding its deletion is meant to prevent.
        if namespace.is_some_and(|slot| slot.standing == Standing::Held) {
            return true;
        }
        match record.class {
            // With a typo in a kind or a name, the old object goes only once the new one is there.
            Class::Resource | Class::Certificate => {
                self.board.unapplied.as_ref().is_none_or(|owners| !owners.is_disjoint(&record.owners))
            }
            // A token stays for as long as the store that uses it does.
            Class::Token => Role::ALL.iter().filter(|role| role.secret() == self.key.name).any(|role| {
                let store = self.board.slots.get(&Key::new(Kind::SecretStore, &self.key.namespace, role.store()));
                store.is_some_and(|store| is_present(store))
                    || namespace.is_some_and(|slot| slot.standing == Standing::Frozen)
            }),
            Class::Namespace => {
                self.contents().any(|slot| slot.standing == Standing::Held && (goes || is_fellow(slot)))
            }
            Class::Store if self.key.kind == Kind::SecretStore => self
                .board
                .in_namespace(&self.key.namespace)
                .any(|(_, slot)| slot.standing == Standing::Held && is_fellow(slot)),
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
