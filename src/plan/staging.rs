//! Which revision of one service or class each cluster is to have.

use std::{collections::BTreeMap, sync::Arc};

use super::Revision;
use crate::{api::Name, object::Digest};

#[derive(Debug, Default, PartialEq)]
pub struct Staging {
    /// What the spec comes to.
    pub wanted: Option<Digest>,
    /// For every cluster that is no exception.
    pub usual: Option<Digest>,
    pub exceptions: BTreeMap<Name, Option<Digest>>,
    /// The revisions other than the wanted one, as far as they could be read. The oldest is first.
    pub earlier: Vec<Arc<Revision>>,
    /// A person has gone back on the spec, so it takes no access away.
    pub is_undone: bool,
}

/// What one cluster has of it. Older comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edition {
    /// A place in [`Staging::earlier`].
    Earlier(usize),
    Current,
    /// The first revision has not got there.
    Awaited,
    /// Its revision has not been read.
    Lost,
}

impl Staging {
    /// For when it is not known which revisions the clusters have.
    pub fn lost() -> Self {
        Self { usual: Some(Digest::default()), is_undone: true, ..Self::default() }
    }

    pub fn revision_of(&self, cluster: &Name) -> Option<Digest> {
        *self.exceptions.get(cluster).unwrap_or(&self.usual)
    }

    pub fn edition(&self, cluster: &Name) -> Edition {
        let Some(id) = self.revision_of(cluster) else { return Edition::Awaited };
        match self.earlier.iter().position(|it| it.id == id) {
            _ if self.wanted == Some(id) => Edition::Current,
            Some(at) => Edition::Earlier(at),
            None => Edition::Lost,
        }
    }
}
