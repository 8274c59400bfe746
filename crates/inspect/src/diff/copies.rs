//! Rehearses the writes of copies. No value is sent to a cluster, not even in a dry run: the files may never be
//! applied.

use chandler_api::Side;
use chandler_core::{
    json::{Meta, ObjectExt},
    object::{Key, Kind, Problem, Stamp, explain},
    reconcile::{Apply, ExistingCopy},
    secrets::SourceSecretState,
};
use serde_json::Value;

use super::{
    change::{Change, Verb},
    dry_run::DryRun,
};
use crate::live::requests;

impl DryRun<'_> {
    /// What writing a copy's own object does to others: to the Secret that ESO finds, and to the workloads.
    pub async fn beside_copy(&self, key: &Key, apply: &Apply, exists: bool) -> Result<Vec<Change>, Problem> {
        let Some(copy) = &apply.copy else { return Ok(Vec::new()) };
        let mut changes = Vec::new();
        for workload in copy.restart.iter().filter(|_| copy.is_new_version()).flat_map(|due| &due.workloads) {
            let workload =
                Key::new(Kind::new("apps", &workload.kind.to_string()), &key.namespace, workload.name.clone());
            changes.extend(self.change(Verb::Restart, &workload, None, None));
        }
        if key.kind == Kind::ExternalSecret {
            let key = Key { kind: Kind::Secret, ..key.clone() };
            let found = requests::get(self.client, &key).await;
            let found =
                found.map_err(|failure| explain(&key.to_string(), Side::Workload, ("", "secrets"), &failure))?;
            let Some(secret) = found else { return Ok(changes) };
            match ExistingCopy::judge(&secret, &apply.rights, &copy.type_check, exists) {
                ExistingCopy::Usable if exists || Stamp::read(&key, &secret).is_some() => {}
                ExistingCopy::Usable => changes.extend(self.change(Verb::Adopt, &key, None, None)),
                ExistingCopy::Replaceable | ExistingCopy::Mistyped(_) => {
                    changes.extend(self.change(Verb::Replace, &key, None, None))
                }
                ExistingCopy::Foreign(problem) => return Err(problem),
            }
        }
        Ok(changes)
    }

    /// The copy as it would be, and the change.
    pub async fn direct_copy(
        &self,
        key: &Key,
        mut apply: Apply,
        before: Option<Value>,
    ) -> Result<(Value, Vec<Change>), Problem> {
        if let Some(source) = apply.source().cloned() {
            let found = requests::get(&self.context.provisioner.client, &source).await;
            let found =
                found.map_err(|failure| explain(&source.to_string(), Side::Provisioner, ("", "secrets"), &failure))?;
            apply.fill(found.as_ref(), &SourceSecretState::read(&source, found.as_ref(), &self.context.signing_key))?;
        }
        let mut manifest = apply.manifest;
        let is_carried = apply.copy.is_some_and(|copy| copy.predecessor.is_some());
        let changes = match &before {
            None => self.change(Verb::Create, key, None, Some(&manifest)),
            Some(before) if before.secret_type() != manifest.secret_type() => {
                self.change(Verb::Replace, key, None, Some(&manifest))
            }
            Some(before) => {
                let verb = if is_carried || Stamp::read(key, before).is_some() { Verb::Update } else { Verb::Adopt };
                self.change(verb, key, Some(before), Some(&applied(before, &manifest)))
            }
        };
        manifest.set_meta(Meta::Uid, before.as_ref().map_or("not-created-yet", |it| it.uid()));
        Ok((manifest, changes))
    }
}

/// What a server would make of the apply: the data is the manifest's, and only other managers' metadata stays.
fn applied(before: &Value, manifest: &Value) -> Value {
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
