//! What a desired object has to wait for.

use chandler_api::Reason;

use super::{decide::ObjectContext, decision::Decision, kinds::builtin, queue::Wake, tracked::Phase};
use crate::{
    object::{Class, Key, Kind, Owner, Problem},
    plan::{Desired, UnitId},
};

impl ObjectContext<'_> {
    /// A resource waits until its dependencies are ready on at least one of the clusters that it is for.
    pub fn gate(&self, desired: &Desired) -> Option<Decision> {
        let mut first = None;
        for claim in self.tracked.claims.iter().filter(|_| desired.class() == Class::Resource) {
            let Owner::Service(service) = &claim.owner else { return None };
            for cluster in self.reconciler.target.member().into_iter().chain(claim.clusters.iter()) {
                first = first.or(Some(self.reconciler.desired_state.gates.get(&(service.clone(), cluster.clone()))?));
            }
        }
        let message = format!("{} waits until OptionalService/{} is ready", self.key, first?);
        Some(Decision::waiting(Wake::Sweep, Some(Problem::new(Reason::DependencyNotReady, message))))
    }

    /// An owner that is frozen keeps the content that it has, whatever the others want.
    pub fn pinned(&self, desired: &Desired) -> Option<Decision> {
        let owner = desired.pinned_by.first()?;
        self.ours().filter(|(_, stamp)| stamp.digest != desired.digest(""))?;
        let others =
            desired.record.owners.difference(&desired.pinned_by).map(Owner::to_string).collect::<Vec<_>>().join(", ");
        let cause = format!("{others} wants other content than {owner}, which is suspended or stalled");
        Some(Decision::stuck(self.key, Reason::Conflict, format!("{}: {cause}: make them agree", self.key)))
    }

    /// Someone else has made this Namespace of the provisioner, and the plan does not know yet. It gives less once it does.
    fn is_misjudged_namespace(&self) -> bool {
        let unit = || self.reconciler.desired_state.plan.units.get(&UnitId::Namespace(self.key.name.clone()));
        self.on_provisioner()
            && self.key.kind == Kind::Namespace
            && self.tracked.live.as_ref().is_some_and(|live| !live.created)
            && unit().is_some_and(|unit| unit.presumes_created)
    }

    /// What has to be in place before the object is created.
    pub fn obstacle(&self, desired: &Desired) -> Option<Decision> {
        let side = self.reconciler.target.side();
        if !builtin(side).contains(&self.key.kind) && !self.reconciler.recorded.contains(&self.key.kind) {
            return Some(Decision::waiting(Wake::Change, self.reconciler.record_error.clone()));
        }
        if self.ours().is_some() {
            return None;
        }
        if self.is_misjudged_namespace() {
            return Some(Decision::waiting(Wake::Sweep, None));
        }
        if let Some(decision) = self.awaits_requested_namespace() {
            return Some(decision);
        }
        let namespaces = self.reconciler.kinds.get(&Kind::Namespace);
        if desired.class() == Class::Token && namespaces.is_some_and(|state| !state.listed) {
            return None;
        }
        let parent = self.key.parent()?;
        let tracked = self.reconciler.objects.get(&parent);
        let is_coming = tracked.is_some_and(|tracked| tracked.phase == Phase::Pending);
        match self.reconciler.namespace_of(self.key) {
            // Access is given only in a namespace that serves this Platform. A Secret that binds tokens gives none.
            Some(_)
                if desired.class() == Class::Access
                    && self.key.kind != Kind::Secret
                    && tracked.and_then(|tracked| self.reconciler.ours(tracked)).is_none() =>
            {
                return Some(Decision::waiting(Wake::Change, None));
            }
            Some(namespace) if !namespace.terminating => {}
            _ if is_coming => return Some(Decision::waiting(Wake::Object(parent), None)),
            Some(_) => {
                let message = format!("{} waits until {parent} is gone", self.key);
                return Some(Decision::stuck(self.key, Reason::NamespaceTerminating, message));
            }
            None => {
                let message =
                    format!("{}: {parent} does not exist: create it, or declare it as a managed namespace", self.key);
                return Some(Decision::waiting(
                    Wake::Object(parent),
                    Some(Problem::new(Reason::NamespaceMissing, message).about(self.key)),
                ));
            }
        }
        let (kind, name) = desired.object()?.after.clone()?;
        let earlier = Key::new(kind, &self.key.namespace, name);
        let tracked = self.reconciler.objects.get(&earlier).filter(|tracked| !tracked.claims.is_empty())?;
        // A store is worth having even if its token cannot be minted now; a binding to the wrong role is not.
        let in_the_way =
            tracked.phase != Phase::Right && (desired.class() == Class::Access || tracked.problem().is_none());
        in_the_way.then(|| Decision::waiting(Wake::Object(earlier), None))
    }
}
