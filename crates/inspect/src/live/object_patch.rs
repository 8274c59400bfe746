//! A change that a person asks of one of Chandler's objects, by a command or in the web view.

use chandler_client::request;
use chandler_core::{
    json::{Meta, ObjectExt},
    object::{Cause, Failure, Owner},
};
use kube::{
    api::{Patch, PatchParams},
    core::Request,
};
use serde_json::{Value, json};

use super::{ProvisionerClient, own_request, requests::MANAGER};

#[derive(Clone)]
pub enum ObjectPatch {
    Merge(Value),
    /// The operations of a JSON patch.
    Json(Vec<Value>),
}

impl ObjectPatch {
    pub fn annotation(key: &str, value: &str) -> Self {
        Self::Merge(json!({ "metadata": { "annotations": { key: value } } }))
    }

    /// Makes it fail with a conflict if anything has been written since `object` was read.
    pub fn only_if_unchanged(mut self, object: &Value) -> Self {
        let version = object.meta(Meta::ResourceVersion);
        match &mut self {
            Self::Merge(patch) => patch["metadata"]["resourceVersion"] = version.clone(),
            Self::Json(operations) => {
                operations.push(json!({ "op": "replace", "path": "/metadata/resourceVersion", "value": version }));
            }
        }
        self
    }
}

impl ProvisionerClient {
    pub async fn send_patch(&self, owner: &Owner, object_patch: &ObjectPatch) -> Result<(), Failure> {
        self.patch_in(&own_request(owner.kind()), owner.name(), object_patch).await
    }

    pub(crate) async fn patch_in(
        &self,
        collection: &Request,
        name: &str,
        object_patch: &ObjectPatch,
    ) -> Result<(), Failure> {
        let patch = match object_patch {
            ObjectPatch::Merge(patch) => Patch::Merge(patch),
            ObjectPatch::Json(operations) => Patch::Json(
                serde_json::from_value(json!(operations))
                    .map_err(|error| Failure::new(Cause::Invalid, error.to_string()))?,
            ),
        };
        let params = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
        request::fetch(&self.client, collection.patch(name, &params, &patch)).await.map(drop)
    }
}
