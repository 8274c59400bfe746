//! Keeps a cluster from being paid twice for one deletion.
//!
//! A seal does not name the object's UID, which does not exist when it is written. So a cluster could bring a deleted
//! object back, record and all, and have it spend the fleet's budget again and again.

use std::{collections::BTreeSet, sync::Arc};

use parking_lot::Mutex;

use super::{
    Deletion, DeletionTarget,
    cluster::{ClusterContext, Loss},
    kinds::Kinds,
    objects::TrackedObjects,
};
use crate::object::{Digest, Key, Kind, Record};

/// The deletions that are over on one member. Clones share them, so that they outlive the member's connections.
#[derive(Clone, Default)]
pub struct FinishedDeletions(Arc<Mutex<Finished>>);

#[derive(Default)]
struct Finished {
    subjects: BTreeSet<DeletionTarget>,
    /// By the digests of their keys, the objects that went under the budget while their owners stayed placed.
    objects: BTreeSet<Digest>,
}

impl FinishedDeletions {
    pub(super) fn is_replay(&self, cluster: &ClusterContext, needs: &[Deletion]) -> bool {
        let finished = self.0.lock();
        needs.iter().any(|need| finished.subjects.contains(&need.subject) && !cluster.is_permitted(need))
    }

    /// Call it before the report that lets the permits lapse.
    pub(super) fn note_subjects(&self, cluster: &ClusterContext, objects: &TrackedObjects, kinds: &Kinds) {
        let Some(member) = cluster.member() else { return };
        let permitted = cluster.desired_state().permitted.iter().filter(|it| it.cluster == *member);
        let is_over = |subject: &&DeletionTarget| {
            kinds.are_all_current() && !is_placed(cluster, objects, subject) && !has_some_of(cluster, objects, subject)
        };
        self.0.lock().subjects.extend(permitted.map(|it| &it.subject).filter(is_over).cloned());
    }

    /// What is placed again will be written again, and then be deleted in its own right.
    pub(super) fn forget_placed(&self, cluster: &ClusterContext, objects: &TrackedObjects) {
        self.0.lock().subjects.retain(|subject| !is_placed(cluster, objects, subject));
    }

    /// An object that has come back since goes without the budget.
    pub(super) fn was_paid_for(&self, key: &Key) -> bool {
        self.0.lock().objects.contains(&key.digest())
    }

    pub(super) fn note_object(&self, cluster: &ClusterContext, objects: &TrackedObjects, key: &Key) {
        let mut needs = objects.get(key).into_iter().flat_map(|tracked| tracked.needs());
        if needs.any(|need| !need.subject.needs_approval() && is_placed(cluster, objects, &need.subject)) {
            self.0.lock().objects.insert(key.digest());
        }
    }

    /// What is desired again is deleted in its own right.
    pub(super) fn forget_object(&self, key: &Key) {
        let objects = &mut self.0.lock().objects;
        if !objects.is_empty() {
            objects.remove(&key.digest());
        }
    }
}

fn is_placed(cluster: &ClusterContext, objects: &TrackedObjects, subject: &DeletionTarget) -> bool {
    match (subject.owner(), namespace_key(subject)) {
        (Some(owner), _) => cluster.is_placed(&owner),
        (_, Some(key)) => objects.get(&key).is_some_and(|tracked| !tracked.claims().is_empty()),
        (None, None) => true,
    }
}

fn has_some_of(cluster: &ClusterContext, objects: &TrackedObjects, subject: &DeletionTarget) -> bool {
    let mut present = objects
        .iter()
        .filter_map(|(key, tracked)| Some((key, tracked.owned().filter(|it| !it.live().terminating)?.record())));
    match subject.owner() {
        Some(owner) => {
            let is_paid_for =
                |key: &Key, record: &Record| cluster.withdrawal(&owner, Loss::of_deleting(&key.kind, record)).is_some();
            present.any(|(key, record)| record.owners.contains(&owner) && is_paid_for(key, record))
        }
        None => present.any(|(key, _)| Some(key) == namespace_key(subject).as_ref()),
    }
}

fn namespace_key(subject: &DeletionTarget) -> Option<Key> {
    subject.namespace().map(|name| Key::cluster_scoped(Kind::Namespace, name.clone()))
}
