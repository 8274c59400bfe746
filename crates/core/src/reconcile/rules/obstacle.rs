//! What a desired object has to wait for.

use chandler_api::Reason;

use super::requested;
use crate::{
    object::{Category, Key, Kind, Owner, Problem},
    plan::{ClaimGroupId, Desired},
    reconcile::{
        decision::Decision,
        queue::Wake,
        tracked::{Phase, TrackedObject},
        view::ObjectContext,
    },
};

/// A resource waits until its dependencies are ready on at least one of the clusters that it is for.
pub fn gate(ctx: &ObjectContext, desired: &Desired) -> Option<Decision> {
    let mut first = None;
    for claim in ctx.tracked.claims().iter().filter(|_| desired.class() == Category::Resource) {
        let Owner::Service(service) = &claim.owner else { return None };
        for cluster in ctx.cluster().member().into_iter().chain(claim.clusters.iter()) {
            first = first.or(Some(ctx.cluster().desired_state().gates.get(&(service.clone(), cluster.clone()))?));
        }
    }
    let message = format!("{} waits until OptionalService/{} is ready", ctx.key, first?);
    Some(Decision::waiting(Wake::Sweep, Some(Problem::new(Reason::DependencyNotReady, message))))
}

/// An owner that is frozen keeps the content that it has, whatever the others want.
pub fn pinned(ctx: &ObjectContext, desired: &Desired) -> Option<Decision> {
    let owner = desired.pinned_by.first()?;
    ctx.ours().filter(|(_, stamp)| stamp.digest != desired.digest(""))?;
    let others =
        desired.record.owners.difference(&desired.pinned_by).map(Owner::to_string).collect::<Vec<_>>().join(", ");
    let cause = format!("{others} wants other content than {owner}, which is suspended or stalled");
    Some(Decision::stuck(ctx.key, Reason::Conflict, format!("{}: {cause}: make them agree", ctx.key)))
}

/// Someone else has made this Namespace of the provisioner, and the plan does not know yet. It gives less once it does.
fn is_misjudged_namespace(ctx: &ObjectContext) -> bool {
    let unit = || ctx.cluster().plan().units.get(&ClaimGroupId::Namespace(ctx.key.name.clone()));
    ctx.cluster().is_provisioner()
        && ctx.key.kind == Kind::Namespace
        && ctx.tracked.live().is_some_and(|live| !live.created)
        && unit().is_some_and(|unit| unit.presumes_created)
}

/// What has to be in place before the object is created.
pub fn find(ctx: &ObjectContext, desired: &Desired) -> Option<Decision> {
    if !ctx.view.kinds.is_writable(&ctx.key.kind) {
        return Some(Decision::waiting(Wake::Change, ctx.view.kinds.record_error().cloned()));
    }
    if ctx.ours().is_some() {
        return None;
    }
    if is_misjudged_namespace(ctx) {
        return Some(Decision::waiting(Wake::Sweep, None));
    }
    if let Some(decision) = requested::awaits_requested_namespace(ctx) {
        return Some(decision);
    }
    let namespaces = ctx.view.kinds.get(&Kind::Namespace);
    if desired.class() == Category::Token && namespaces.is_some_and(|state| !state.is_listed()) {
        return None;
    }
    let parent = ctx.key.parent()?;
    let tracked = ctx.view.objects.get(&parent);
    let is_coming = tracked.is_some_and(|tracked| tracked.phase() == Phase::Pending);
    match tracked.and_then(TrackedObject::live) {
        // Access is given only in a namespace that serves this Platform. A Secret that binds tokens gives none.
        Some(_)
            if desired.class() == Category::Access
                && ctx.key.kind != Kind::Secret
                && tracked.and_then(|tracked| tracked.ours()).is_none() =>
        {
            return Some(Decision::waiting(Wake::Change, None));
        }
        Some(namespace) if !namespace.terminating => {}
        _ if is_coming => return Some(Decision::waiting(Wake::Object(parent), None)),
        Some(_) => {
            return Some(Decision::stuck(
                ctx.key,
                Reason::NamespaceTerminating,
                format!("{} waits until {parent} is gone", ctx.key),
            ));
        }
        None => {
            let message =
                format!("{}: {parent} does not exist: create it, or declare it as a managed namespace", ctx.key);
            return Some(Decision::waiting(
                Wake::Object(parent),
                Some(Problem::new(Reason::NamespaceMissing, message).about(ctx.key)),
            ));
        }
    }
    let (kind, name) = desired.object()?.after.clone()?;
    let earlier = Key::new(kind, &ctx.key.namespace, name);
    let tracked = ctx.view.objects.get(&earlier).filter(|tracked| !tracked.claims().is_empty())?;
    // A store is worth having even if its token cannot be minted now; a binding to the wrong role is not.
    let in_the_way =
        tracked.phase() != Phase::Right && (desired.class() == Category::Access || tracked.problem().is_none());
    in_the_way.then(|| Decision::waiting(Wake::Object(earlier), None))
}
