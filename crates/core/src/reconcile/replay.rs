//! Keeps a cluster from being paid twice for one deletion.
//!
//! A seal does not name the object's UID, which does not exist when it is written. So a cluster could bring a deleted
//! object back, record and all, and have it spend the fleet's budget again and again.

use super::{Deletion, Reconciler, Subject, kinds::KindState};
use crate::object::{Key, Kind, Record};

impl Reconciler {
    pub(super) fn is_replay(&self, needs: &[Deletion]) -> bool {
        let finished = self.finished.lock();
        needs
            .iter()
            .any(|need| finished.subjects.contains(&need.subject) && !self.desired_state.permitted.contains(need))
    }

    /// Call it before the report that lets the permits lapse.
    pub(super) fn note_finished(&self) {
        let Some(cluster) = self.target.member() else { return };
        let permitted = self.desired_state.permitted.iter().filter(|it| it.cluster == *cluster).map(|it| &it.subject);
        let is_over = |subject: &&Subject| {
            self.kinds.values().all(KindState::is_current) && !self.is_placed(subject) && !self.has_some_of(subject)
        };
        self.finished.lock().subjects.extend(permitted.filter(is_over).cloned());
    }

    /// What is placed again will be written again, and then be deleted in its own right.
    pub(super) fn forget_finished(&self) {
        self.finished.lock().subjects.retain(|subject| !self.is_placed(subject));
    }

    /// An object that has come back since goes without the budget.
    pub(super) fn was_paid_for(&self, key: &Key) -> bool {
        self.finished.lock().objects.contains(&key.digest())
    }

    pub(super) fn note_deleted(&self, key: &Key) {
        let mut needs = self.objects.get(key).into_iter().flat_map(|it| &it.notes).flat_map(|notes| &notes.needs);
        if needs.any(|need| !need.subject.needs_approval() && self.is_placed(&need.subject)) {
            self.finished.lock().objects.insert(key.digest());
        }
    }

    /// What is desired again is deleted in its own right.
    pub(super) fn forget_deleted(&self, key: &Key) {
        let objects = &mut self.finished.lock().objects;
        if !objects.is_empty() {
            objects.remove(&key.digest());
        }
    }

    fn is_placed(&self, subject: &Subject) -> bool {
        match (subject.owner(), namespace_key(subject)) {
            (Some(owner), _) => {
                let placed = self.desired_state.plan.owners.get(&owner).zip(self.target.member());
                placed.is_some_and(|(plan, cluster)| plan.placed.contains(cluster))
            }
            (_, Some(key)) => self.objects.get(&key).is_some_and(|tracked| !tracked.claims.is_empty()),
            (None, None) => true,
        }
    }

    fn has_some_of(&self, subject: &Subject) -> bool {
        let mut present = self.objects.iter().filter_map(|(key, tracked)| {
            Some((key, self.owned(tracked).filter(|it| !it.live().terminating)?.record()))
        });
        match subject.owner() {
            Some(owner) => {
                let is_paid_for =
                    |key: &Key, record: &Record| self.withdrawal(&owner, record.is_missed(&key.kind)).is_some();
                present.any(|(key, record)| record.owners.contains(&owner) && is_paid_for(key, record))
            }
            None => present.any(|(key, _)| Some(key) == namespace_key(subject).as_ref()),
        }
    }
}

fn namespace_key(subject: &Subject) -> Option<Key> {
    subject.namespace().map(|name| Key::cluster_scoped(Kind::Namespace, name.clone()))
}
