//! What a user's manifest needs where an apply alone would not make the object right.

use chandler_api::Name;
use chandler_core::{
    json::{Meta, ObjectExt},
    object::{
        Cause, Failure,
        managers::{self, ManagedFieldPath},
    },
    reconcile::{Apply, Done, add_others_pull_secrets},
};
use kube::api::{GetParams, Patch};
use serde_json::{Value, json};

use super::{Call, Stop};
use crate::{params, request};

impl Call<'_> {
    pub(super) async fn read_whole(&self) -> Result<Option<Value>, Failure> {
        if self.dry_run().is_some_and(|dry_run| dry_run.is_gone(self.key)) {
            return Ok(None);
        }
        let found = match self.send(self.request.get(&self.key.name, &GetParams::default())).await {
            Err(Failure { cause: Cause::NotFound, .. }) => None,
            found => Some(found?),
        };
        if let Some(dry_run) = self.dry_run() {
            dry_run.set(self.key, found.clone());
        }
        Ok(found)
    }

    pub(super) async fn try_create(&self, apply: &Apply) -> Result<(), Failure> {
        request::try_create(self.client, &self.request, &apply.manifest).await
    }

    /// Returns its metadata as it then is.
    pub(super) async fn set_managers(&self, object: &Value, managers: Value) -> Result<Value, Failure> {
        self.merge(json!({ "resourceVersion": object.meta(Meta::ResourceVersion), "managedFields": managers })).await
    }

    /// A manifest that is valid by itself is refused for what others, or the server's defaults, have left beside it.
    /// This has the next apply remove that. Returns whether it is worth another.
    pub(super) async fn clear_the_way(&self, apply: &Apply, refusal: &Failure) -> Result<bool, Failure> {
        let regions = ManagedFieldPath::blamed_by(refusal);
        if !apply.authored || regions.is_empty() || self.key.kind.is_precious() {
            return Ok(false);
        }
        let Some(object) = self.read_whole().await?.filter(|it| it.uid() == apply.manifest.uid()) else {
            return Ok(false);
        };
        let Some(managers) = managers::seize(&object, &regions) else { return Ok(false) };
        if self.try_create(apply).await.is_err_and(|it| it.blames_the_manifest()) {
            return Ok(false);
        }
        self.set_managers(&object, managers).await.map(|_| true)
    }

    /// Applies nothing, which takes away all that Chandler has set.
    pub(super) async fn vacate(&self, uid: Name) -> Result<Done, Stop> {
        if self.dry_run().is_some() {
            return self.release(uid, true).await;
        }
        let Some(object) = self.read_whole().await?.filter(|it| it.uid() == uid) else { return self.found().await };
        let metadata =
            json!({ "name": self.key.name, "uid": uid, "resourceVersion": object.meta(Meta::ResourceVersion) });
        let mut nothing = json!({ "apiVersion": object.api_version(), "kind": object.kind(), "metadata": metadata });
        add_others_pull_secrets(&mut nothing, &object);
        let left = self.patch(&params::apply(), &Patch::Apply(&nothing)).await?;
        match self.live(&left) {
            // Someone else has come to manage a part of the record.
            live if live.stamp.is_some() => self.release(uid, true).await,
            live => Ok(Done::Written(live)),
        }
    }
}
