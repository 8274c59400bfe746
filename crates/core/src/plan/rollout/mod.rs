//! Revisions and stages: which version of a spec each cluster is to have.

pub(super) mod revision;
pub(super) mod revision_map;
pub(super) mod stages;
pub(super) mod window;
