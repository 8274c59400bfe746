//! What counts as a withdrawal, and so needs the deletion budget.

use chandler_api::{Mode, Reason};

use crate::{
    object::{Kind, Owner, Problem, Record},
    reconcile::{
        Deletion, DeletionTarget,
        cluster::{Loss, next_holder},
        decision::Decision,
        how_to_approve,
        queue::Wake,
        tracked::{Owned, Phase},
        view::ObjectContext,
    },
};

/// These reach the ledger and the Platform's status, so only a sealed record can ask for them. `None` until it is
/// known which owners are emptied.
pub fn needs(ctx: &ObjectContext, owned: Owned, loss: Loss) -> Option<Vec<Deletion>> {
    let record = owned.record();
    let plan = ctx.cluster().plan();
    let is_placed = || record.owners.iter().any(|owner| ctx.cluster().is_placed(owner));
    let emptied = match loss == Loss::Missed && is_placed() && !ctx.cluster().is_handed_over(record) {
        true => Some(&ctx.view.scans.latest()?.emptied),
        false => None,
    };
    // An inherited share came from a record that may have had no seal.
    let owners = || record.owners.iter().filter(|owner| !record.shares.get(owner).is_some_and(|share| share.inherited));
    let mut needs = Vec::new();
    for cluster in ctx.cluster().clusters_of(record).filter_map(|cluster| plan.fleet().known_as(cluster)) {
        let is_withdrawn = |owner: &&Owner| {
            plan.owners.get(owner).is_none_or(|it| !it.placed.contains(cluster))
                || emptied.is_some_and(|it| it.contains(owner) && !ctx.view.finished.was_paid_for(ctx.key))
        };
        let subjects = owners().filter(is_withdrawn).filter_map(|owner| ctx.cluster().withdrawal(owner, loss));
        needs.extend(subjects.map(|subject| Deletion { subject, cluster: cluster.clone() }));
        if loss != Loss::None && ctx.key.kind == Kind::Namespace {
            needs.push(Deletion { subject: DeletionTarget::Namespace(ctx.key.name.clone()), cluster: cluster.clone() });
        }
    }
    Some(needs)
}

pub fn held(ctx: &ObjectContext, need: &Deletion) -> Decision {
    let message = || format!("to {} needs approval: {}", need.subject, how_to_approve(&ctx.cluster().fleet().name));
    let problem =
        ctx.cluster().desired_state().held.contains(need).then(|| Problem::new(Reason::DeletionHeld, message()));
    Decision { phase: Phase::Held, ..Decision::waiting(Wake::Sweep, problem) }
}

/// While no placed cluster is to run a service, what is there may be its only instance.
pub fn awaits_holder(ctx: &ObjectContext, record: &Record) -> Option<Decision> {
    let (owner, remedy) = record.owners.iter().find_map(|owner| {
        let plan = ctx.cluster().plan().owners.get(owner).filter(|it| !it.placed.is_empty())?;
        let (role, remedy) = match plan.mode {
            Mode::All => return None,
            Mode::Primary => (Some(&ctx.cluster().fleet().primary), "set the Platform's primaryCluster to one of them"),
            Mode::Single => (plan.single.as_ref(), "check that one is reachable"),
        };
        (!role.and_then(next_holder).is_some_and(|it| plan.placed.contains(it))).then_some((owner, remedy))
    })?;
    let message = format!("{} stays while no cluster on which {owner} is placed can run it: {remedy}", ctx.key);
    let problem = Problem::new(Reason::NoHolder, message);
    Some(Decision { phase: Phase::Frozen, ..Decision::waiting(Wake::Sweep, Some(problem)) })
}
