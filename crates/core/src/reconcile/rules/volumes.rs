//! How sure the writer must be that a deletion takes no volume along, and the approval that it needs otherwise.

use chandler_api::Reason;

use crate::{
    object::{Category, Kind},
    reconcile::{Deletion, DeletionTarget, VolumeCheck, view::ObjectContext},
};

pub fn check(ctx: &ObjectContext) -> VolumeCheck {
    let recorded = ctx.ours().map(|(_, stamp)| stamp.record.class);
    let class = ctx.tracked.claims().iter().map(|claim| claim.body.class()).chain(recorded).max();
    if class.is_some_and(|class| class < Category::Certificate) {
        VolumeCheck::Skip
    } else if approval(ctx).is_some_and(|need| ctx.cluster().is_permitted(&need)) {
        VolumeCheck::Approved
    } else if is_about_access(&ctx.key.kind) {
        VolumeCheck::IfVisible
    } else {
        VolumeCheck::Required
    }
}

/// What to ask for, if the writer has refused to delete the object.
pub fn volume_need(ctx: &ObjectContext) -> Option<Deletion> {
    ctx.tracked.last_failure().filter(|problem| problem.reason == Reason::DeletionHeld)?;
    approval(ctx)
}

fn approval(ctx: &ObjectContext) -> Option<Deletion> {
    // A CRD is never deleted. What is at risk is the data that its update would drop.
    if ctx.key.kind == Kind::Definition {
        return Some(ctx.cluster().deletion(DeletionTarget::Definition(ctx.key.name.clone())));
    }
    let recorded = ctx.ours().into_iter().flat_map(|(_, stamp)| &stamp.record.owners);
    // Without a seal, a record could name any number of owners.
    let mut credible =
        recorded.filter(|it| ctx.tracked.owned().is_some() || ctx.cluster().plan().owners.contains_key(it));
    let owner = ctx.tracked.claims().first().map(|claim| &claim.owner).or_else(|| credible.next())?;
    Some(ctx.cluster().deletion(DeletionTarget::Volumes(owner.clone())))
}

/// Objects of these kinds give access or route traffic, and no controller makes them the owner of a volume. Their
/// removal must not wait for a right that Chandler lacks.
fn is_about_access(kind: &Kind) -> bool {
    match kind.group() {
        "" => matches!(kind, Kind::Secret | Kind::ServiceAccount),
        "rbac.authorization.k8s.io" | "networking.k8s.io" | "networking.istio.io" | "gateway.networking.k8s.io" => true,
        _ => matches!(kind, Kind::Certificate | Kind::SecretStore | Kind::ExternalSecret),
    }
}
