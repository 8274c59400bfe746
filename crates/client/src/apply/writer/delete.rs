//! The one place from which the writer sends a delete.

use chandler_api::Name;
use chandler_core::{
    object::{Cause, Failure},
    reconcile::{Apply, Done},
};
use kube::api::{DeleteParams, Preconditions, PropagationPolicy};

use super::{Call, Stop};
use crate::apply::Effect;

impl Call<'_> {
    pub(super) async fn delete(&self, uid: Name) -> Result<Done, Stop> {
        self.delete_with(PropagationPolicy::Background, uid, None).await
    }

    /// Deletes the object, so that the next operation creates it.
    pub(super) async fn replace(&self, apply: &Apply, uid: Name) -> Result<Done, Stop> {
        match self.dry_run() {
            None => self.delete(uid).await,
            Some(dry_run) => Ok(self.predict_end(dry_run, apply, Effect::Replaced)),
        }
    }

    pub(super) async fn delete_with(
        &self,
        policy: PropagationPolicy,
        uid: Name,
        version: Option<u64>,
    ) -> Result<Done, Stop> {
        self.keep_volumes(&uid).await?;
        let resource_version = version.filter(|_| self.dry_run().is_none()).map(|version| version.to_string());
        let params = DeleteParams { propagation_policy: Some(policy), ..DeleteParams::default() }
            .preconditions(Preconditions { uid: Some(uid.to_string()), resource_version });
        match self.send(self.request.delete(&self.key.name, &params)).await {
            Ok(_) | Err(Failure { cause: Cause::NotFound, .. }) if let Some(dry_run) = self.dry_run() => {
                Ok(self.predict_delete(dry_run))
            }
            Ok(_) => Ok(Done::Deleted(uid)),
            Err(Failure { cause: Cause::NotFound, .. }) => Ok(Done::Found(None)),
            Err(Failure { cause: Cause::Conflict, .. }) => self.found().await,
            Err(failure) => Err(failure.into()),
        }
    }
}
