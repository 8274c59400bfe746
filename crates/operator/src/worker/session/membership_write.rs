//! One write of a cluster's membership, in whichever namespace takes it.

use std::time::Duration;

use chandler_api::Side;
use chandler_client::{credential::system_namespace, params, request};
use chandler_core::{
    json::{Meta, ObjectExt},
    ledger::Membership,
    object::{Cause, Failure, Problem, explain},
    plan::SystemNamespace,
};
use kube::{api::Patch, core::Request};
use serde_json::Value;

pub struct Written {
    pub system_namespace: SystemNamespace,
    /// `None` if someone else wrote first.
    pub object: Option<Value>,
}

/// `version` is that of the ConfigMap in `system_namespace`, or 0 if there is none. Only a membership that does not exist may move.
pub async fn write(
    client: kube::Client,
    system_namespace: SystemNamespace,
    mut manifest: Value,
    version: u64,
    after: Duration,
) -> Result<Written, Problem> {
    tokio::time::sleep(after).await;
    // Of two Platforms that find a cluster unmarked, only one gets it.
    manifest.set_meta(Meta::ResourceVersion, version.max(params::CREATE_ONLY).to_string());
    let refusal = match apply(&client, system_namespace, &mut manifest).await {
        Err(failure)
            if system_namespace == SystemNamespace::System
                && version == 0
                && system_namespace::is_refusal(&failure) =>
        {
            failure
        }
        outcome => return outcome.map_err(|failure| problem(system_namespace, &failure)),
    };
    apply(&client, SystemNamespace::Hosted, &mut manifest).await.map_err(|failure| {
        let Problem { reason, message, .. } = problem(system_namespace, &refusal);
        Problem::new(
            reason,
            format!("{message}; nor can it be written in {}: {failure}", SystemNamespace::Hosted.namespace()),
        )
    })
}

async fn apply(
    client: &kube::Client,
    system_namespace: SystemNamespace,
    manifest: &mut Value,
) -> Result<Written, Failure> {
    manifest.set_meta(Meta::Namespace, system_namespace.namespace());
    let (config_maps, name) = (
        Request::new(system_namespace::collection(system_namespace, "configmaps")),
        Membership::key(system_namespace).name,
    );
    let patch = Patch::Apply(&*manifest);
    match system_namespace::write(system_namespace, client, || {
        request::fetch(client, config_maps.patch(&name, &params::apply(), &patch))
    })
    .await
    {
        Ok(object) => Ok(Written { system_namespace, object: Some(object) }),
        Err(Failure { cause: Cause::Conflict, .. }) => Ok(Written { system_namespace, object: None }),
        Err(failure) => Err(failure),
    }
}

pub fn problem(system_namespace: SystemNamespace, failure: &Failure) -> Problem {
    explain(&Membership::key(system_namespace).to_string(), Side::Workload, ("", "configmaps"), failure)
}
