//! One write of a cluster's membership, in whichever namespace takes it.

use std::time::Duration;

use chandler_api::Side;
use chandler_client::{LeanClient, Transport, credential::system_namespace, params, request};
use chandler_core::{
    json::{Meta, ObjectExt},
    ledger::Membership,
    object::{Cause, Failure, Problem, explain},
    plan::SystemNamespace,
};
use kube::{api::Patch, core::Request};
use serde_json::Value;

pub struct Written {
    pub home: SystemNamespace,
    /// `None` if someone else wrote first.
    pub object: Option<Value>,
}

/// `version` is that of the ConfigMap in `home`, or 0 if there is none. Only a membership that does not exist may move.
pub async fn write(
    client: LeanClient,
    home: SystemNamespace,
    mut manifest: Value,
    version: u64,
    after: Duration,
) -> Result<Written, Problem> {
    tokio::time::sleep(after).await;
    // Of two Platforms that find a cluster unmarked, only one gets it.
    manifest.set_meta(Meta::ResourceVersion, version.max(params::CREATE_ONLY).to_string());
    let refusal = match apply(&client, home, &mut manifest).await {
        Err(failure) if home == SystemNamespace::System && version == 0 && system_namespace::is_refusal(&failure) => {
            failure
        }
        outcome => return outcome.map_err(|failure| problem(home, &failure)),
    };
    apply(&client, SystemNamespace::Hosted, &mut manifest).await.map_err(|failure| {
        let Problem { reason, message, .. } = problem(home, &refusal);
        Problem::new(
            reason,
            format!("{message}; nor can it be written in {}: {failure}", SystemNamespace::Hosted.namespace()),
        )
    })
}

async fn apply(client: &dyn Transport, home: SystemNamespace, manifest: &mut Value) -> Result<Written, Failure> {
    manifest.set_meta(Meta::Namespace, home.namespace());
    let (config_maps, name) =
        (Request::new(system_namespace::collection(home, "configmaps")), Membership::key(home).name);
    let patch = Patch::Apply(&*manifest);
    match system_namespace::write(home, client, || {
        request::fetch(client, config_maps.patch(&name, &params::apply(), &patch))
    })
    .await
    {
        Ok(object) => Ok(Written { home, object: Some(object) }),
        Err(Failure { cause: Cause::Conflict, .. }) => Ok(Written { home, object: None }),
        Err(failure) => Err(failure),
    }
}

pub fn problem(home: SystemNamespace, failure: &Failure) -> Problem {
    explain(&Membership::key(home).to_string(), Side::Workload, ("", "configmaps"), failure)
}
