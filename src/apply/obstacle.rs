//! What a wanted object has to wait for.

use super::{decide::Case, kinds::builtin, queue::Wake, slot::Standing, verdict::Verdict};
use crate::{
    api::Reason,
    object::{Class, Key, Kind, Owner, Problem},
    plan::Want,
};

impl Case<'_> {
    /// A resource waits until its dependencies are ready on at least one of the clusters that it is for.
    pub fn gate(&self, want: &Want) -> Option<Verdict> {
        let mut first = None;
        for claim in self.slot.claims.iter().filter(|_| want.class() == Class::Resource) {
            let Owner::Service(service) = &claim.owner else { return None };
            for cluster in self.board.target.member().into_iter().chain(claim.clusters.iter()) {
                first = first.or(Some(self.board.orders.gates.get(&(service.clone(), cluster.clone()))?));
            }
        }
        let message = format!("{} waits until OptionalService/{} is ready", self.key, first?);
        Some(Verdict::waiting(Wake::Sweep, Some(Problem::new(Reason::DependencyNotReady, message))))
    }

    /// An owner that is frozen keeps the content that it has, whatever the others want.
    pub fn pinned(&self, want: &Want) -> Option<Verdict> {
        let owner = want.pinned_by.first()?;
        self.ours().filter(|(_, stamp)| stamp.digest != want.digest(""))?;
        let others =
            want.record.owners.difference(&want.pinned_by).map(Owner::to_string).collect::<Vec<_>>().join(", ");
        let cause = format!("{others} wants other content than {owner}, which is suspended or stalled");
        Some(Verdict::stuck(Reason::Conflict, format!("{}: {cause}: make them agree", self.key)))
    }

    /// What has to be in place before the object is created.
    pub fn obstacle(&self, want: &Want) -> Option<Verdict> {
        let side = self.board.target.side();
        if !builtin(side).contains(&self.key.kind) && !self.board.recorded.contains(&self.key.kind) {
            return Some(Verdict::waiting(Wake::Change, self.board.record_trouble.clone()));
        }
        if self.ours().is_some() {
            return None;
        }
        let namespaces = self.board.kinds.get(&Kind::Namespace);
        if want.class() == Class::Token && namespaces.is_some_and(|state| !state.listed) {
            return None;
        }
        let parent = self.key.parent()?;
        let slot = self.board.slots.get(&parent);
        let is_coming = slot.is_some_and(|slot| slot.standing == Standing::Pending);
        match self.board.namespace_of(self.key) {
            // Access is given only in a namespace that serves this Platform.
            Some(_) if want.class() == Class::Access && slot.and_then(|slot| self.board.ours(slot)).is_none() => {
                return Some(Verdict::waiting(Wake::Change, None));
            }
            Some(namespace) if !namespace.terminating => {}
            _ if is_coming => return Some(Verdict::waiting(Wake::Object(parent), None)),
            Some(_) => {
                return Some(Verdict::stuck(
                    Reason::NamespaceTerminating,
                    format!("{} waits until {parent} is gone", self.key),
                ));
            }
            None => {
                let message =
                    format!("{}: {parent} does not exist: create it, or declare it as a managed namespace", self.key);
                return Some(Verdict::waiting(
                    Wake::Object(parent),
                    Some(Problem::new(Reason::NamespaceMissing, message)),
                ));
            }
        }
        let (kind, name) = want.object()?.after.clone()?;
        let earlier = Key::new(kind, &self.key.namespace, name);
        let slot = self.board.slots.get(&earlier).filter(|slot| !slot.claims.is_empty())?;
        // A store is worth having even if its token cannot be minted now; a binding to the wrong role is not.
        let in_the_way =
            slot.standing != Standing::Right && (want.class() == Class::Access || slot.problem().is_none());
        in_the_way.then(|| Verdict::waiting(Wake::Object(earlier), None))
    }
}
