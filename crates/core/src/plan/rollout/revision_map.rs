//! Which revision of one service or class each cluster is to have.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::Name;

use crate::{
    object::{Digest, FieldPath, KeptField, Kind},
    plan::{Body, ClaimGroup, Claims, Resolved, Revision},
};

#[derive(Debug, Default, PartialEq)]
pub struct RevisionMap {
    /// What the spec comes to.
    pub wanted: Option<Digest>,
    /// For every cluster that is no exception.
    pub usual: Option<Digest>,
    pub exceptions: BTreeMap<Name, Option<Digest>>,
    /// The members that remember a pause or an undo which the state has missed. Each is an exception with no revision,
    /// so it keeps what it has.
    pub stopped: BTreeSet<Name>,
    /// The revisions other than the wanted one, as far as they could be read. The oldest is first.
    pub earlier: Vec<Arc<Revision>>,
    /// By earlier revision, the results and the values that it lacks for the members that have come since.
    pub supplements: BTreeMap<Digest, Resolved>,
    /// A person has gone back on the spec, so it takes no access away.
    pub is_undone: bool,
    /// The revision to which an undo or a rollback has taken clusters back.
    pub gone_back_to: Option<Digest>,
}

/// What one cluster has of it. Older comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TargetRevision {
    /// A place in [`RevisionMap::earlier`].
    Earlier(usize),
    Current,
    /// The first revision has not got there, or the member is one of [`RevisionMap::stopped`].
    Awaited,
    /// Its revision has not been read.
    Lost,
}

impl RevisionMap {
    /// For when it is not known which revisions the clusters have.
    pub fn lost() -> Self {
        Self { usual: Some(Digest::default()), is_undone: true, ..Self::default() }
    }

    pub fn revision_of(&self, cluster: &Name) -> Option<Digest> {
        *self.exceptions.get(cluster).unwrap_or(&self.usual)
    }

    pub fn target_revision(&self, cluster: &Name) -> TargetRevision {
        let Some(id) = self.revision_of(cluster) else { return TargetRevision::Awaited };
        match self.earlier.iter().position(|it| it.id == id) {
            _ if self.wanted == Some(id) => TargetRevision::Current,
            Some(at) => TargetRevision::Earlier(at),
            None => TargetRevision::Lost,
        }
    }

    /// Whether clusters with this target revision may have had a later one.
    pub(crate) fn has_gone_back_to(&self, target_revision: TargetRevision) -> bool {
        matches!(target_revision, TargetRevision::Earlier(at) if self.earlier.get(at).is_some_and(|it| Some(it.id) == self.gone_back_to))
    }
}

/// Has each CRD that exists keep its spec. An earlier schema would drop the fields that objects have gained since.
pub(crate) fn leave_definitions(unit: &mut ClaimGroup) {
    let mut last: Option<(Claims, Claims)> = None;
    let lists = unit.members.values_mut().chain([&mut unit.provisioner]);
    for claims in lists.filter(|claims| claims.iter().any(|(key, _)| key.kind == Kind::Definition)) {
        last.take_if(|(before, _)| !Arc::ptr_eq(before, claims));
        *claims = last.get_or_insert_with(|| (claims.clone(), with_live_definitions(claims))).1.clone();
    }
}

fn with_live_definitions(claims: &Claims) -> Claims {
    let mut claims = claims.to_vec();
    for (_, claim) in claims.iter_mut().filter(|(key, _)| key.kind == Kind::Definition) {
        if let Body::Object(object) = &mut claim.body {
            *object = object.keeping(vec![KeptField::new(FieldPath::new(["spec"]))]).into();
        }
    }
    claims.into()
}
