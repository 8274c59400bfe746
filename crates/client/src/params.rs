//! The parameters that every write has in common.

use chandler_api::keys::MANAGER;
use json_patch::{AddOperation, PatchOperation, TestOperation, jsonptr::PointerBuf};
use kube::api::{Patch, PatchParams, PostParams};
use serde_json::Value;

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

/// Replaces fields whole, each named by its path, provided that one other field has the expected value.
pub fn set_if<'a, P: IntoIterator<Item = &'a str>>(
    (path, value): ([&str; 2], Value),
    fields: impl IntoIterator<Item = (P, Value)>,
) -> Patch<()> {
    let test = PatchOperation::Test(TestOperation { path: PointerBuf::from_tokens(path), value });
    let add = |(path, value)| PatchOperation::Add(AddOperation { path: PointerBuf::from_tokens(path), value });
    Patch::Json(json_patch::Patch([test].into_iter().chain(fields.into_iter().map(add)).collect()))
}
