//! The order in which resources go: dependents before their dependencies, and custom resources before the workloads
//! that may have to finalize them.

use std::borrow::Cow;

use chandler_api::Reason;

use super::prune::Cause;
use crate::{
    object::{Category, Owner, Problem, Record},
    reconcile::{decision::Decision, queue::Wake, scan, view::ObjectContext},
};

/// For a resource or a Namespace that is to be deleted.
pub fn awaits_deletion_order(ctx: &ObjectContext, record: &Record, cause: Cause) -> Option<Decision> {
    let is_demotion = cause == Cause::Demotion;
    let all = match ctx.view.scans.latest() {
        _ if record.class != Category::Resource && record.class != Category::Namespace => return None,
        Some(scan) => Cow::Borrowed(&scan.remains),
        // A demotion comes before all other work, so it cannot wait for the next look.
        None if is_demotion => Cow::Owned(scan::remains(ctx.view)),
        None => return Some(Decision::waiting(Wake::Sweep, None)),
    };
    let awaited = |(owner, cluster): (&Owner, _)| {
        let remains = |owner: &Owner| all.get(&(owner.clone(), Clone::clone(cluster)));
        let is_withdrawn = ctx.cluster().plan().owners.get(owner).is_none_or(|plan| !plan.placed.contains(cluster));
        let dependents = ctx.view.journals.current().owners.iter().filter(|(dependent, entry)| {
            matches!(owner, Owner::Service(name) if entry.depends_on.contains(name))
                && !record.owners.contains(dependent)
        });
        let mut dependents =
            dependents.filter(|(it, _)| remains(it).is_some_and(|it| is_withdrawn || (is_demotion && it.is_leaving)));
        if let Some((dependent, _)) = dependents.next() {
            return Some(format!(
                "{owner} stays until {dependent}, which depends on it, is gone: withdraw that, or change its dependsOn"
            ));
        }
        let own = remains(owner)
            .filter(|it| it.has_leaving_workload && !ctx.key.kind.is_custom() && record.hooks.is_none())?;
        let first = own.leaving_custom_resource.as_ref()?;
        Some(format!("the workloads of {owner} stay until {first} is gone: if that lasts, check its finalizers"))
    };
    let clusters = || ctx.cluster().clusters_of(record);
    let message =
        record.owners.iter().flat_map(|owner| clusters().map(move |cluster| (owner, cluster))).find_map(awaited)?;
    Some(Decision::waiting(Wake::Sweep, Some(Problem::new(Reason::Progressing, message))))
}
