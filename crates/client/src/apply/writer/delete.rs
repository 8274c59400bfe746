//! The one place from which the writer sends a delete.

use chandler_api::Name;
use chandler_core::{
    object::{Cause, Failure},
    reconcile::Done,
};
use kube::api::{DeleteParams, Preconditions, PropagationPolicy};

use super::{Call, Stop};

impl Call<'_> {
    pub(super) async fn delete(&self, uid: Name) -> Result<Done, Stop> {
        self.delete_with(PropagationPolicy::Background, uid, None).await
    }

    pub(super) async fn delete_with(
        &self,
        policy: PropagationPolicy,
        uid: Name,
        version: Option<u64>,
    ) -> Result<Done, Stop> {
        self.keep_volumes(&uid).await?;
        let resource_version = version.map(|version| version.to_string());
        let params = DeleteParams { propagation_policy: Some(policy), ..DeleteParams::default() }
            .preconditions(Preconditions { uid: Some(uid.to_string()), resource_version });
        match self.send(self.request.delete(&self.key.name, &params)).await {
            Ok(_) => Ok(Done::Deleted(uid)),
            Err(Failure { cause: Cause::NotFound, .. }) => Ok(Done::Found(None)),
            Err(Failure { cause: Cause::Conflict, .. }) => self.found().await,
            Err(failure) => Err(failure.into()),
        }
    }
}
