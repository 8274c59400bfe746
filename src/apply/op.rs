//! What the board asks of the writer, and what comes back.

use std::sync::Arc;

use serde_json::Value;

use super::Rights;
use crate::{
    api::Name,
    object::{Key, Live, Problem},
    tokens::MintRequest,
    watch::Served,
};

pub struct Op {
    pub key: Key,
    pub served: Arc<Served>,
    pub action: Action,
}

pub enum Action {
    Apply(Box<Apply>),
    /// Make the External Secrets Operator retry.
    Nudge {
        uid: Name,
        epoch: Name,
    },
    Delete {
        uid: Name,
        /// Only if it still has this resource version.
        version: Option<u64>,
        foreground: bool,
    },
    /// Take Chandler's record off, and leave the object.
    Release {
        uid: Name,
        managed: bool,
    },
}

pub struct Apply {
    pub manifest: Value,
    pub version: Name,
    /// A user wrote the manifest.
    pub authored: bool,
    pub expect: Expect,
    pub rights: Rights,
    /// Delete it if the change cannot be made in place.
    pub force: bool,
    pub mint: Option<MintRequest>,
    /// The token that is replaced still works, so nothing needs to retry.
    pub keep_epoch: Option<Name>,
    /// It was right before, and someone changed it.
    pub repair: bool,
}

pub enum Expect {
    Absent,
    Ours(Name),
    /// It has to be read first.
    Unknown,
}

pub enum Done {
    /// What was asked for is done, and left the object like this.
    Written(Box<Live>),
    Deleted(Name),
    /// Nothing was written, because the object is not what the board thought.
    Found(Option<Box<Live>>),
    Failed(Problem),
}
