//! How sure the writer must be that a deletion takes no volume along, and the approval that it needs otherwise.

use chandler_api::Reason;

use super::{Action, Deletion, Reconciler, Subject, VolumeCheck, tracked::TrackedObject};
use crate::object::{Class, Key, Kind};

impl Reconciler {
    /// Every operation passes through here before it starts.
    pub(super) fn set_volume_check(&self, key: &Key, tracked: &TrackedObject, action: &mut Action) {
        let volumes = match action {
            Action::Apply(apply) => &mut apply.volumes,
            Action::Delete { volumes, .. } => volumes,
            _ => return,
        };
        let recorded = self.ours(tracked).map(|(_, stamp)| stamp.record.class);
        let class = tracked.claims.iter().map(|claim| claim.body.class()).chain(recorded).max();
        *volumes = if class.is_some_and(|class| class < Class::Certificate) {
            VolumeCheck::Skip
        } else if self.volume_approval(key, tracked).is_some_and(|need| self.desired_state.permitted.contains(&need)) {
            VolumeCheck::Approved
        } else if is_about_access(&key.kind) {
            VolumeCheck::IfVisible
        } else {
            VolumeCheck::Required
        };
    }

    /// What to ask for, if the writer has refused to delete the object.
    pub(super) fn volume_need(&self, key: &Key, tracked: &TrackedObject) -> Option<Deletion> {
        tracked.retry.as_ref().filter(|retry| retry.problem.reason == Reason::DeletionHeld)?;
        self.volume_approval(key, tracked)
    }

    fn volume_approval(&self, key: &Key, tracked: &TrackedObject) -> Option<Deletion> {
        // A CRD is never deleted. What is at risk is the data that its update would drop.
        if key.kind == Kind::Definition {
            return Some(Deletion { subject: Subject::Definition(key.name.clone()), cluster: self.target.name() });
        }
        let recorded = self.ours(tracked).into_iter().flat_map(|(_, stamp)| &stamp.record.owners);
        // Without a seal, a record could name any number of owners.
        let mut credible =
            recorded.filter(|it| self.owned(tracked).is_some() || self.desired_state.plan.owners.contains_key(it));
        let owner = tracked.claims.first().map(|claim| &claim.owner).or_else(|| credible.next())?;
        Some(Deletion { subject: Subject::Volumes(owner.clone()), cluster: self.target.name() })
    }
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
