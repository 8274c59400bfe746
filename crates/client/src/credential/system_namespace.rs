//! Finds and writes in the namespace of a workload cluster that has Chandler's own objects.

use chandler_core::{
    object::{Cause, Failure},
    plan::SystemNamespace,
};
use kube::Client;
use kube::core::Request;
use serde_json::{Value, json};

use crate::{params, request};

/// The path of a kind of the core group.
pub fn collection(system_namespace: SystemNamespace, plural: &str) -> String {
    format!("/api/v1/namespaces/{}/{plural}", system_namespace.namespace())
}

/// Whether a write was refused on purpose. An authorizer answers 403; a policy or a webhook may answer 400 or 422.
pub fn is_refusal(failure: &Failure) -> bool {
    matches!(failure.cause, Cause::Forbidden | Cause::Invalid)
}

/// The first system namespace whose ConfigMap of this name `counts`, or else the first that may be read; and what it has.
pub async fn find(
    client: &Client,
    name: &str,
    counts: fn(&Value) -> bool,
) -> Result<(SystemNamespace, Option<Value>), Failure> {
    let system = config_map(SystemNamespace::System, client, name).await;
    let is_settled = match &system {
        Ok(found) => found.as_ref().is_some_and(counts),
        Err(failure) => failure.cause != Cause::Forbidden,
    };
    if !is_settled {
        match config_map(SystemNamespace::Hosted, client, name).await {
            Ok(found) if system.is_err() || found.as_ref().is_some_and(counts) => {
                return Ok((SystemNamespace::Hosted, found));
            }
            // The account of an ordinary member has no rights there.
            Ok(_) | Err(Failure { cause: Cause::Forbidden, .. }) => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok((SystemNamespace::System, system?))
}

pub async fn config_map(
    system_namespace: SystemNamespace,
    client: &Client,
    name: &str,
) -> Result<Option<Value>, Failure> {
    request::get_optional(client, &format!("{}/{name}", collection(system_namespace, "configmaps"))).await
}

/// Makes a write in this namespace, and the namespace first if the write finds none.
pub async fn write<T, F>(
    system_namespace: SystemNamespace,
    client: &Client,
    write: impl Fn() -> F,
) -> Result<T, Failure>
where
    F: Future<Output = Result<T, Failure>>,
{
    match write().await {
        Err(Failure { cause: Cause::NotFound, .. }) if system_namespace == SystemNamespace::Hosted => {}
        outcome => return outcome,
    }
    let namespace =
        json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": system_namespace.namespace() } });
    let request = Request::new("/api/v1/namespaces").create(&params::post(), namespace.to_string().into());
    match request::fetch(client, request).await {
        Ok(_) | Err(Failure { cause: Cause::Conflict, .. }) => write().await,
        Err(failure) => Err(failure),
    }
}
