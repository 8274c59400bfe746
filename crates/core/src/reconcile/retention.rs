//! A Namespace that stays keeps what confines its workloads: its network policies, quotas and limit ranges.

use super::{decide::ObjectContext, tracked::Phase};
use crate::object::{Kind, Owner, Record};

fn confines(kind: &Kind) -> bool {
    kind.name().ends_with("NetworkPolicy")
        || matches!((kind.group(), kind.name()), ("", "ResourceQuota" | "LimitRange"))
}

impl ObjectContext<'_> {
    /// Whether the object confines a Namespace that its owner has stopped declaring. A Namespace that is deleted takes
    /// it along.
    pub fn confines_former_namespace(&self, record: &Record) -> bool {
        let parent = self.key.parent().filter(|_| confines(&self.key.kind));
        let Some(namespace) = parent.and_then(|parent| self.reconciler.objects.get(&parent)) else { return false };
        let has_declared = |owner: &Owner| match owner {
            Owner::Namespace(name) => *name == self.key.namespace,
            // While others declare the Namespace, it is theirs to confine.
            _ => {
                namespace.claims.is_empty()
                    && self.reconciler.ours(namespace).is_some_and(|(_, it)| it.record.owners.contains(owner))
            }
        };
        record.owners.iter().any(|owner| has_declared(owner) && namespace.claims.iter().all(|it| it.owner != *owner))
    }

    /// A Namespace's record says who declared it, so Chandler lets go of it only after what confines it.
    pub fn awaits_confinement(&self, record: &Record) -> bool {
        let reconciler = self.reconciler;
        let may_hide_some = |kind| reconciler.kinds.get(kind).is_some_and(|state| !state.is_current());
        reconciler.recorded.iter().any(|kind| confines(kind) && may_hide_some(kind))
            || reconciler.objects.in_namespace(&self.key.name).any(|(key, tracked)| {
                let owned = reconciler.owned(tracked).filter(|it| !it.live().terminating);
                confines(&key.kind)
                    && tracked.claims.is_empty()
                    && tracked.phase != Phase::Orphan
                    && owned.is_some_and(|it| !it.record().owners.is_disjoint(&record.owners))
            })
    }
}
