//! All that a reconciler holds about its Helm releases, beside their states in the journal.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::Name;
use jiff::Timestamp;

use crate::{
    object::{Digest, Key, Owner, Problem},
    plan::{Claim, ReleasePlan},
};

#[derive(Default)]
pub struct Releases {
    /// By their ids.
    pub active: BTreeMap<Digest, ActiveRelease>,
    /// The delete hooks that were read from the member, for the Secrets with these keys.
    pub leaving: BTreeMap<Key, Arc<ReleasePlan>>,
    pub hook_claims: Vec<(Key, Claim)>,
    /// The services whose generated values wait for approval.
    pub held: Vec<Name>,
    /// When time alone changes something.
    pub alarm: Option<Timestamp>,
}

#[derive(Clone)]
pub struct ActiveRelease {
    pub plan: Arc<ReleasePlan>,
    /// Those that want this revision. The first claims the hooks.
    pub owners: BTreeSet<Owner>,
    /// Those that want another.
    pub rivals: BTreeSet<Owner>,
    /// For an uninstall, the Secret that held its hooks.
    pub leaving: Option<Key>,
    pub hindrance: Option<Problem>,
}
