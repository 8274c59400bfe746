//! A Namespace that stays keeps what confines its workloads: its network policies, quotas and limit ranges.

use crate::{
    object::{Kind, Owner, Record},
    reconcile::{tracked::Phase, view::ObjectContext},
};

pub fn confines(kind: &Kind) -> bool {
    kind.name().ends_with("NetworkPolicy")
        || matches!((kind.group(), kind.name()), ("", "ResourceQuota" | "LimitRange"))
}

/// Whether the object confines a Namespace that its owner has stopped declaring. A Namespace that is deleted takes
/// it along.
pub fn confines_former_namespace(ctx: &ObjectContext, record: &Record) -> bool {
    let parent = ctx.key.parent().filter(|_| confines(&ctx.key.kind));
    let Some(namespace) = parent.and_then(|parent| ctx.view.objects.get(&parent)) else { return false };
    let has_declared = |owner: &Owner| match owner {
        Owner::Namespace(name) => *name == ctx.key.namespace,
        // While others declare the Namespace, it is theirs to confine.
        _ => namespace.claims().is_empty() && namespace.ours().is_some_and(|(_, it)| it.record.owners.contains(owner)),
    };
    record.owners.iter().any(|owner| has_declared(owner) && namespace.claims().iter().all(|it| it.owner != *owner))
}

/// A Namespace's record says who declared it, so Chandler lets go of it only after what confines it.
pub fn awaits_confinement(ctx: &ObjectContext, record: &Record) -> bool {
    let may_hide_some = |kind| ctx.view.kinds.get(kind).is_some_and(|state| !state.is_current());
    ctx.view.kinds.recorded().any(|kind| confines(kind) && may_hide_some(kind))
        || ctx.view.objects.in_namespace(&ctx.key.name).any(|(key, tracked)| {
            let owned = tracked.owned().filter(|it| !it.live().terminating);
            confines(&key.kind)
                && tracked.claims().is_empty()
                && tracked.phase() != Phase::Orphan
                && owned.is_some_and(|it| !it.record().owners.is_disjoint(&record.owners))
        })
}
