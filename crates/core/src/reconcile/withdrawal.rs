//! What counts as a withdrawal, and so needs the deletion budget.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Mode, Name, Reason};

use super::{
    Deletion, Reconciler, Subject, decide::ObjectContext, decision::Decision, how_to_approve, intake::Owned,
    queue::Wake, tracked::Phase,
};
use crate::{
    object::{Class, Kind, Owner, Problem, Record},
    plan::{Assignment, Claim},
};

/// An owner that loses its last object of one of these sorts on a member is withdrawn there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ObjectSort {
    Resource,
    Workload,
    Copy,
}

fn sorts(class: Class, kind: &Kind) -> &'static [ObjectSort] {
    match class {
        Class::Resource if kind.is_workload() => &[ObjectSort::Resource, ObjectSort::Workload],
        Class::Resource => &[ObjectSort::Resource],
        Class::Store if *kind != Kind::SecretStore => &[ObjectSort::Copy],
        _ => &[],
    }
}

/// Who has the role once any handover is over.
fn next_holder(role: &Assignment) -> Option<&Name> {
    if role.leaving_since.is_some() { role.successor.as_ref() } else { role.holder.as_ref() }
}

impl Reconciler {
    /// What taking this owner's object away counts as, if it needs the budget.
    pub(super) fn withdrawal(&self, owner: &Owner, is_missed: bool) -> Option<Subject> {
        let is_unmatched = || self.desired_state.plan.owners.get(owner).is_some_and(|plan| plan.unmatched.is_some());
        match owner {
            Owner::Service(name) => Some(Subject::Service(name.clone())),
            Owner::Namespace(name) => (is_missed || is_unmatched()).then(|| Subject::ManagedNamespace(name.clone())),
            Owner::Platform(_) | Owner::Class(_) | Owner::Refresh(_) => None,
        }
    }

    /// The owners that pruning would leave with no resource, no workload or no copy on this member.
    pub(super) fn emptied(&self) -> BTreeSet<Owner> {
        let mut has_some_left: BTreeMap<(&Owner, ObjectSort), bool> = BTreeMap::new();
        for (key, tracked) in self.objects.iter().filter(|_| self.target.member().is_some()) {
            let stays = |claim: &&Claim| claim.body.object().is_none_or(|object| object.hook_task().is_none());
            for claim in tracked.claims.iter().filter(|_| tracked.phase != Phase::Idle).filter(stays) {
                has_some_left.extend(sorts(claim.body.class(), &key.kind).iter().map(|it| ((&claim.owner, *it), true)));
            }
            let is_leaving = |it: &Owned| {
                tracked.claims.is_empty()
                    && !(it.live().terminating
                        || key.kind.is_precious()
                        || self.is_protected(key, it.live(), it.record()))
                    && !self.is_handed_over(it.record())
            };
            let Some(record) = self.owned(tracked).filter(is_leaving).map(Owned::record) else { continue };
            for owner in &record.owners {
                for sort in sorts(record.class, &key.kind) {
                    has_some_left.entry((owner, *sort)).or_default();
                }
            }
        }
        has_some_left.into_iter().filter(|(_, has_some)| !has_some).map(|((owner, _), _)| owner.clone()).collect()
    }

    /// Whether the object goes because another cluster takes over its role.
    fn is_handed_over(&self, record: &Record) -> bool {
        self.is_demotion(record)
            && (record.seats.single || next_holder(&self.desired_state.plan.fleet().primary).is_some())
    }
}

impl ObjectContext<'_> {
    /// These reach the ledger and the Platform's status, so only a sealed record can ask for them. `None` until it is
    /// known which owners are emptied.
    pub fn needs(&self, owned: Owned, goes: bool) -> Option<Vec<Deletion>> {
        let (reconciler, record) = (self.reconciler, owned.record());
        let plan = &reconciler.desired_state.plan;
        let is_missed = goes && record.is_missed(&self.key.kind);
        let is_placed = |owner| {
            plan.owners.get(owner).zip(reconciler.target.member()).is_some_and(|(it, here)| it.placed.contains(here))
        };
        let emptied = match is_missed && record.owners.iter().any(is_placed) && !reconciler.is_handed_over(record) {
            true => Some(&reconciler.scan.as_ref()?.emptied),
            false => None,
        };
        // An inherited share came from a record that may have had no seal.
        let owners =
            || record.owners.iter().filter(|owner| !record.shares.get(owner).is_some_and(|share| share.inherited));
        let mut needs = Vec::new();
        for cluster in reconciler.clusters_of(record).filter_map(|cluster| plan.fleet().known_as(cluster)) {
            let is_withdrawn = |owner: &&Owner| {
                plan.owners.get(owner).is_none_or(|it| !it.placed.contains(cluster))
                    || emptied.is_some_and(|it| it.contains(owner) && !reconciler.was_paid_for(self.key))
            };
            let subjects = owners().filter(is_withdrawn).filter_map(|owner| reconciler.withdrawal(owner, is_missed));
            needs.extend(subjects.map(|subject| Deletion { subject, cluster: cluster.clone() }));
            if goes && self.key.kind == Kind::Namespace {
                needs.push(Deletion { subject: Subject::Namespace(self.key.name.clone()), cluster: cluster.clone() });
            }
        }
        Some(needs)
    }

    pub fn held(&self, need: &Deletion) -> Decision {
        let message = || format!("to {} needs approval: {}", need.subject, how_to_approve(&self.fleet().name));
        let problem =
            self.reconciler.desired_state.held.contains(need).then(|| Problem::new(Reason::DeletionHeld, message()));
        Decision { phase: Phase::Held, ..Decision::waiting(Wake::Sweep, problem) }
    }

    /// While no placed cluster is to run a service, what is there may be its only instance.
    pub fn awaits_holder(&self, record: &Record) -> Option<Decision> {
        let (owner, remedy) = record.owners.iter().find_map(|owner| {
            let plan = self.reconciler.desired_state.plan.owners.get(owner).filter(|it| !it.placed.is_empty())?;
            let (role, remedy) = match plan.mode {
                Mode::All => return None,
                Mode::Primary => (Some(&self.fleet().primary), "set the Platform's primaryCluster to one of them"),
                Mode::Single => (plan.single.as_ref(), "check that one is reachable"),
            };
            (!role.and_then(next_holder).is_some_and(|it| plan.placed.contains(it))).then_some((owner, remedy))
        })?;
        let message = format!("{} stays while no cluster on which {owner} is placed can run it: {remedy}", self.key);
        let problem = Problem::new(Reason::NoHolder, message);
        Some(Decision { phase: Phase::Frozen, ..Decision::waiting(Wake::Sweep, Some(problem)) })
    }
}
