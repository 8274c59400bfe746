//! How the writer's steps end in a dry run. The API server keeps no step, so what takes several is told by its end.

use chandler_api::keys;
use chandler_core::{
    json::{Meta, ObjectExt},
    object::{Cause, Failure, ManagedMetadata},
    reconcile::{Apply, Done, ExistingCopy},
};
use jiff::{SignedDuration, Timestamp};
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use super::{Call, Stop};
use crate::apply::{DryRun, Effect};

/// The UID of an object that the dry run has created.
const NOT_CREATED: &str = "not-created-yet";

impl Call<'_> {
    /// Returns the object as the apply would leave it, without the server's defaults.
    pub(super) async fn predict_apply(
        &self,
        dry_run: &DryRun,
        apply: &Apply,
        params: &PatchParams,
    ) -> Result<Value, Failure> {
        let (before, manifest) = (dry_run.object(self.key), without_preconditions(&apply.manifest));
        // No token is minted, and no Secret's value is sent: the files may never be applied.
        let is_withheld = apply.mint.is_some() || apply.source().is_some();
        let effect = match before {
            None if is_withheld => Effect::Created(manifest),
            Some(before) if apply.source().is_some() && before.secret_type() != manifest.secret_type() => {
                Effect::Replaced(manifest)
            }
            Some(before) if is_withheld => Effect::Updated { after: applied_secret(&before, &manifest), before },
            before => {
                match (self.send(self.request.patch(&self.key.name, params, &Patch::Apply(&manifest))).await, before) {
                    // Its namespace may be created by the dry run too.
                    (Ok(_) | Err(Failure { cause: Cause::NotFound, .. }), None) => Effect::Created(manifest),
                    (Ok(after), Some(before)) => Effect::Updated { before, after },
                    (Err(failure), _) => return Err(failure),
                }
            }
        };
        Ok(self.leave(dry_run, apply, effect))
    }

    /// Ends an apply that needs several requests with the `effect` of them all.
    pub(super) fn predict_end(&self, dry_run: &DryRun, apply: &Apply, effect: fn(Value) -> Effect) -> Done {
        Done::Written(self.live(&self.leave(dry_run, apply, effect(without_preconditions(&apply.manifest)))))
    }

    fn leave(&self, dry_run: &DryRun, apply: &Apply, effect: Effect) -> Value {
        let mut object = without_preconditions(&apply.manifest);
        object.set_meta(Meta::Uid, dry_run.object(self.key).as_ref().map_or(NOT_CREATED, |before| before.uid()));
        dry_run.set(self.key, Some(object.clone()));
        dry_run.note(self.key, effect);
        object
    }

    /// The object may be one that only the dry run has, so no server is asked.
    pub(super) fn predict_edit(&self, dry_run: &DryRun, metadata: Value) -> Done {
        let Some(mut object) = dry_run.object(self.key) else { return Done::Found(None) };
        json_patch::merge(&mut object, &json!({ "metadata": metadata }));
        let live = self.live(&object);
        dry_run.set(self.key, Some(object));
        Done::Written(live)
    }

    /// No watch will show that the object has gone.
    pub(super) fn predict_delete(&self, dry_run: &DryRun) -> Done {
        dry_run.set(self.key, None);
        dry_run.note(self.key, Effect::Deleted);
        Done::Found(None)
    }

    /// What an ExternalSecret would in the end do to the `secret` of its name.
    pub(super) fn predict_copy(&self, dry_run: &DryRun, secret: &Value, verdict: ExistingCopy) -> Result<(), Stop> {
        let is_ours = || !dry_run.is_gone(self.key) || ManagedMetadata::read(&self.copy_key(), secret).is_some();
        match verdict {
            ExistingCopy::Usable if is_ours() => {}
            ExistingCopy::Usable => dry_run.note(self.key, Effect::CopyAdopted),
            ExistingCopy::Replaceable | ExistingCopy::Mistyped(_) => dry_run.note(self.key, Effect::CopyReplaced),
            ExistingCopy::Foreign(problem) => return Err(Stop::Problem(problem)),
        }
        Ok(())
    }
}

/// Makes a token's Secret look fresh, so that the reconciler asks for no other token.
pub(super) fn add_lifetime(apply: &mut Apply) {
    if apply.mint.is_some() {
        let now = Timestamp::now();
        apply.manifest.set_annotation(keys::ISSUED_AT, now.to_string());
        apply.manifest.set_annotation(keys::EXPIRES_AT, (now + SignedDuration::from_hours(1)).to_string());
    }
}

/// A dry run has nothing to protect, and its objects are not always the server's.
fn without_preconditions(manifest: &Value) -> Value {
    let mut manifest = manifest.clone();
    manifest.remove_meta(Meta::Uid);
    manifest.remove_meta(Meta::ResourceVersion);
    manifest
}

/// What a server would make of the apply: the data is the manifest's, and only other managers' metadata stays.
fn applied_secret(before: &Value, manifest: &Value) -> Value {
    let ours = before.managed_fields().find(|it| it.is_ours()).map_or(&Value::Null, |it| it.fields);
    let mut after = before.clone();
    for part in ["labels", "annotations"] {
        if let Some(Value::Object(pairs)) = after.metadata_mut().and_then(|metadata| metadata.get_mut(part)) {
            pairs.retain(|key, _| ours["f:metadata"][format!("f:{part}")][format!("f:{key}")].is_null());
        }
    }
    *after.data_mut() = Value::Null;
    json_patch::merge(&mut after, manifest);
    after
}
