//! The requests that a copy needs beside the write of its own object.

use chandler_api::{Name, keys};
use chandler_core::{
    json::{Meta, ObjectExt},
    object::{Cause, Failure, Key, Kind, Served, foreign_keys},
    reconcile::{Apply, Done, ExistingCopy, MaintainCopy, OwnExternalSecret, shield},
};
use kube::api::{GetParams, Patch};
use serde_json::{Value, json};

use super::{Call, Stop};
use crate::params;

impl Call<'_> {
    /// For an ExternalSecret, the Secret of its name. Only a whole Secret shows its type; its values are dropped.
    pub(super) async fn existing_copy(&self, apply: &Apply) -> Result<Option<Value>, Stop> {
        if apply.copy.is_some() && self.key.kind == Kind::ExternalSecret { self.read_copy().await } else { Ok(None) }
    }

    async fn read_copy(&self) -> Result<Option<Value>, Stop> {
        self.on_copy(async |copy| match copy.send(copy.request.get(&copy.key.name, &GetParams::default())).await {
            Ok(secret) => Ok(Some(json!({ "metadata": secret.metadata(), "type": secret.secret_type() }))),
            Err(Failure { cause: Cause::NotFound, .. }) => Ok(None),
            Err(failure) => Err(failure.into()),
        })
        .await
    }

    pub(super) fn copy_key(&self) -> Key {
        Key { kind: Kind::Secret, ..self.key.clone() }
    }

    /// Makes requests for the Secret of this ExternalSecret's name, and words their failures as that Secret's.
    async fn on_copy<T>(&self, requests: impl AsyncFnOnce(&Call) -> Result<T, Stop>) -> Result<T, Stop> {
        let key = self.copy_key();
        let served = Served::fixed(&key.kind).expect("every cluster serves Secrets");
        let call = Call {
            bound: None,
            volumes: self.volumes,
            client: self.client,
            mode: self.mode,
            side: self.side,
            key: &key,
            served: &served,
            request: served.objects(&key.kind, &key.namespace),
        };
        requests(&call).await.map_err(|stop| Stop::Problem(call.problem(stop)))
    }

    /// Sees to it that ESO will find no Secret but one that it may write. `uid` is the ExternalSecret's, if it
    /// exists. Returns the outcome if that had to be deleted.
    pub(super) async fn make_way(
        &self,
        apply: &mut Apply,
        secret: Option<&Value>,
        uid: Option<&Name>,
    ) -> Result<Option<Done>, Stop> {
        let Some(copy) = apply.copy.as_ref().filter(|_| self.key.kind == Kind::ExternalSecret) else { return Ok(None) };
        let Some(secret) = secret else {
            // ESO has delivered nothing yet, so no workload runs on earlier content.
            if let Some(annotations) =
                apply.manifest.meta_mut(Meta::Annotations).as_object_mut().filter(|_| uid.is_some())
            {
                annotations.remove(keys::RESTART_DUE);
            }
            return Ok(None);
        };
        let secret_uid = Name::new(secret.uid());
        let is_declared = uid.is_some() && uid == apply.rights.known_uid.as_ref();
        let own = if is_declared { OwnExternalSecret::Present } else { OwnExternalSecret::Absent };
        let verdict = ExistingCopy::judge(secret, &apply.rights, &copy.type_check, own);
        if let Some(dry_run) = self.dry_run() {
            return self.predict_copy(dry_run, secret, verdict).map(|()| None);
        }
        match (verdict, uid) {
            (ExistingCopy::Usable, _) => {
                let shield = shield(secret);
                if !shield.is_empty() && !is_declared {
                    self.on_copy(async |it| Ok(it.merge(json!({ "uid": secret_uid, "annotations": shield })).await?))
                        .await?;
                }
                Ok(None)
            }
            // While the ExternalSecret is there, ESO would take the Secret over, or make it again with the old type.
            (ExistingCopy::Replaceable, Some(uid)) => self.delete(uid.clone()).await.map(Some),
            (ExistingCopy::Foreign(_), Some(uid)) if is_declared => self.delete(uid.clone()).await.map(Some),
            (ExistingCopy::Replaceable, None) => {
                self.on_copy(async |it| it.delete(secret_uid).await).await.map(|_| None)
            }
            (ExistingCopy::Foreign(problem) | ExistingCopy::Mistyped(problem), _) => Err(Stop::Problem(problem)),
        }
    }

    /// A `Direct` copy has its source's keys and no others, as one that ESO writes does.
    pub(super) async fn drop_foreign_keys(&self, apply: &Apply, written: Value) -> Result<Value, Failure> {
        let data: Value = foreign_keys(&written).into_iter().map(|key| (key, Value::Null)).collect();
        if apply.source().is_none() || data.as_object().is_none_or(|keys| keys.is_empty()) {
            return Ok(written);
        }
        let patch = json!({ "metadata": { "uid": written.meta(Meta::Uid) }, "data": data });
        self.patch(&params::patch(), &Patch::Merge(&patch)).await
    }

    pub(super) async fn maintain_copy(&self, maintain_copy: MaintainCopy) -> Result<Done, Stop> {
        if let Some(type_check) = &maintain_copy.type_check
            && let Some(secret) = self.read_copy().await?
        {
            match ExistingCopy::judge(&secret, &maintain_copy.rights, type_check, OwnExternalSecret::Present) {
                ExistingCopy::Usable => {}
                ExistingCopy::Replaceable | ExistingCopy::Foreign(_) => {
                    return self.delete(maintain_copy.uid).await;
                }
                ExistingCopy::Mistyped(problem) => {
                    return Ok(Done::FollowedUp { live: None, restarted: Vec::new(), problem: Some(problem) });
                }
            }
        }
        self.restart(maintain_copy).await
    }
}
