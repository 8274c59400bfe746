//! Reads an object that anyone may have made, at a cost that does not depend on its size.

use chandler_core::object::Failure;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use crate::{BoundedJson, classify};

const MAX_SPEC_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
struct Outline<'a> {
    metadata: OutlineMetadata,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
    status: Option<BoundedJson>,
}

/// Its `managedFields` are as large as the spec.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct OutlineMetadata {
    namespace: Option<String>,
    name: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
    generation: Option<i64>,
    creation_timestamp: Option<String>,
    deletion_timestamp: Option<String>,
}

/// What names the object, its status, and its spec. A large spec is null.
pub fn outline(text: &str) -> Result<Value, Failure> {
    let Outline { metadata, spec, status } =
        serde_json::from_str(text).map_err(kube::Error::SerdeError).map_err(classify)?;
    let spec =
        spec.map(RawValue::get).filter(|spec| spec.len() <= MAX_SPEC_BYTES).map(BoundedJson::parse).transpose()?;
    Ok(json!({ "metadata": metadata, "spec": spec, "status": status.map(|it| it.0) }))
}
