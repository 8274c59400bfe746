//! The order in which resources go: dependents before their dependencies, and custom resources before the workloads
//! that may have to finalize them.

use std::borrow::Cow;

use chandler_api::Reason;

use super::{Reconciler, decide::ObjectContext, decision::Decision, queue::Wake, scan::RemainsByOwner, tracked::Phase};
use crate::object::{Class, Key, Owner, Problem, Record};

impl Reconciler {
    pub(super) fn remains(&self) -> RemainsByOwner {
        let mut all = RemainsByOwner::new();
        for (key, tracked) in self.objects.iter().filter(|(_, tracked)| tracked.phase != Phase::Orphan) {
            let Some(record) = self.owned(tracked).map(|it| it.record()).filter(|it| it.class == Class::Resource)
            else {
                continue;
            };
            let is_leaving = tracked.claims.is_empty() && tracked.phase != Phase::Frozen;
            for owner in record.owners.iter().filter(|owner| is_leaving || self.journal.owners.contains_key(owner)) {
                for cluster in self.clusters_of(record) {
                    let remains = all.entry((owner.clone(), cluster.clone())).or_default();
                    remains.is_leaving |= is_leaving;
                    remains.has_leaving_workload |= is_leaving && key.kind.group() == "apps";
                    if is_leaving && is_finalized_first(key) {
                        remains.leaving_custom_resource.get_or_insert_with(|| key.clone());
                    }
                }
            }
        }
        all
    }
}

/// A PushSecret may be unable to go until its Namespace does.
fn is_finalized_first(key: &Key) -> bool {
    key.kind.is_custom() && key.kind.name() != "PushSecret"
}

impl ObjectContext<'_> {
    /// For a resource or a Namespace that is to be deleted.
    pub fn awaits_deletion_order(&self, record: &Record, is_demotion: bool) -> Option<Decision> {
        let reconciler = self.reconciler;
        let all = match &reconciler.scan {
            _ if record.class != Class::Resource && record.class != Class::Namespace => return None,
            Some(scan) => Cow::Borrowed(&scan.remains),
            // A demotion comes before all other work, so it cannot wait for the next look.
            None if is_demotion => Cow::Owned(reconciler.remains()),
            None => return Some(Decision::waiting(Wake::Sweep, None)),
        };
        let awaited = |(owner, cluster): (&Owner, _)| {
            let remains = |owner: &Owner| all.get(&(owner.clone(), Clone::clone(cluster)));
            let is_withdrawn =
                reconciler.desired_state.plan.owners.get(owner).is_none_or(|plan| !plan.placed.contains(cluster));
            let dependents = reconciler.journal.owners.iter().filter(|(dependent, entry)| {
                matches!(owner, Owner::Service(name) if entry.depends_on.contains(name))
                    && !record.owners.contains(dependent)
            });
            let mut dependents = dependents
                .filter(|(it, _)| remains(it).is_some_and(|it| is_withdrawn || (is_demotion && it.is_leaving)));
            if let Some((dependent, _)) = dependents.next() {
                return Some(format!(
                    "{owner} stays until {dependent}, which depends on it, is gone: withdraw that, or change its dependsOn"
                ));
            }
            let own = remains(owner)
                .filter(|it| it.has_leaving_workload && !self.key.kind.is_custom() && record.hooks.is_none())?;
            let first = own.leaving_custom_resource.as_ref()?;
            Some(format!("the workloads of {owner} stay until {first} is gone: if that lasts, check its finalizers"))
        };
        let clusters = || reconciler.clusters_of(record);
        let message =
            record.owners.iter().flat_map(|owner| clusters().map(move |cluster| (owner, cluster))).find_map(awaited)?;
        Some(Decision::waiting(Wake::Sweep, Some(Problem::new(Reason::Progressing, message))))
    }
}
