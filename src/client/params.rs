//! The parameters that every write has in common.

use kube::api::{PatchParams, PostParams};

use crate::api::keys::MANAGER;

/// An apply with a resource version that no object has creates, or else fails with a conflict. That saves
/// reading every object before it is made.
pub const CREATE_ONLY: u64 = 1;

pub fn apply() -> PatchParams {
    PatchParams::apply(MANAGER).force()
}

/// For a merge patch or a JSON patch.
pub fn patch() -> PatchParams {
    PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() }
}

pub fn post() -> PostParams {
    PostParams { field_manager: Some(MANAGER.to_owned()), dry_run: false }
}
