//! Whether a request's author may read the Secrets that it names. Only the API server knows who wrote a request, so the
//! chart's admission policy checks that. This finds out whether the policy was there to do so.

use chandler_client::request;
use chandler_core::{
    json::{ObjectExt, items},
    object::{Cause, Failure},
};
use jiff::Timestamp;
use kube::{api::ListParams, core::Request};
use serde_json::Value;

use super::intake::SeenRequest;
use crate::provisioner::Shared;

/// On the policy and its binding, whose names are the release's.
const LABEL: &str = "chandler.dev/policy=request-secrets";

/// The generation of a request that names Secrets, if the policy has checked it. That is decided when a generation
/// is first answered, so a policy that comes later vouches for nothing that was written before it.
pub async fn authorized_generation(shared: &Shared, seen: &SeenRequest) -> Result<Option<i64>, Failure> {
    let generation = seen.metadata.generation;
    if !seen.request.spec().is_ok_and(|spec| !spec.secrets.is_empty()) {
        return Ok(None);
    }
    let is_checked = match &seen.status {
        Some(status) if Some(status.summary.observed_generation) == generation => {
            status.authorized_generation == generation
        }
        Some(_) => in_force_since(shared).await?.is_some(),
        None => {
            let since = in_force_since(shared).await?;
            since.zip(seen.request.created).is_some_and(|(since, created)| since <= created)
        }
    };
    Ok(generation.filter(|_| is_checked))
}

async fn in_force_since(shared: &Shared) -> Result<Option<Timestamp>, Failure> {
    let list = async |plural: &str| {
        let collection = Request::new(format!("/apis/admissionregistration.k8s.io/v1/{plural}"));
        match request::fetch(&shared.provisioner.client, collection.list(&ListParams::default().labels(LABEL))).await {
            Err(Failure { cause: Cause::Forbidden | Cause::NotFound, .. }) => Ok(Value::Null),
            listed => listed,
        }
    };
    let (policies, bindings) =
        futures::try_join!(list("validatingadmissionpolicies"), list("validatingadmissionpolicybindings"))?;
    let since = |binding: &Value| {
        let policy = items(&policies["items"]).find(|policy| binding.spec()["policyName"] == policy.name())?;
        let denies = items(&binding.spec()["validationActions"]).any(|action| action == "Deny");
        denies.then_some(policy.created()?.max(binding.created()?))
    };
    Ok(items(&bindings["items"]).filter_map(since).min())
}
