//! Reads and writes the ConfigMaps of one Platform's rotations, and the Secrets that keep their values.
//!
//! One batch runs at a time, so no value is deleted that another request is just storing.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Name, Side, keys};
use chandler_client::{apply::without_values, params, request};
use chandler_core::{
    json::{Meta, ObjectExt, items},
    ledger::rollout::{StoredRotation, version_manifest},
    object::{Cause, Digest, Failure, Key, Kind, Problem, explain},
    secrets::SourceSecretState,
};
use futures::{StreamExt, stream};
use kube::{
    api::{DeleteParams, ListParams},
    core::Request,
};
use serde_json::Value;

use crate::provisioner::{Shared, source_secrets};

const AT_ONCE: usize = 8;
const PAGE: u32 = 500;

#[derive(Clone)]
pub struct RotationStore {
    pub shared: Arc<Shared>,
    pub platform: Name,
    pub platform_uid: Name,
}

/// What a source has, less the keys that are `withheld`.
pub struct NewValue {
    pub id: Digest,
    pub source: Key,
    pub withheld: Vec<Name>,
}

/// For one rotation.
pub enum Step {
    Read,
    /// Stores each value from its source, and then the ConfigMap that names them.
    Write {
        values: BTreeMap<Key, NewValue>,
        config_map: Option<Value>,
    },
}

pub enum Batch {
    Steps(Vec<(Key, Step)>),
    /// Deletes the values that nothing needs, and then the ConfigMaps of the copies that have `ended`.
    Sweep {
        needed: BTreeSet<Key>,
        unknown: BTreeSet<Key>,
        ended: BTreeSet<Key>,
    },
}

pub enum Outcome {
    Written(Box<StoredRotation>),
    /// The ConfigMap as someone else has left it, or its absence.
    Read(Option<Box<StoredRotation>>),
    /// Nothing is known that was not before.
    Unchanged,
    Failed(Problem),
}

pub enum Finished {
    Steps(Vec<(Key, Outcome)>),
    /// With the copies that have ended.
    Sweep(Result<BTreeSet<Key>, Problem>),
}

fn failed(key: &Key, failure: &Failure) -> Problem {
    let plural = if key.kind == Kind::Secret { "secrets" } else { "configmaps" };
    explain(&format!("{key} on the provisioner"), Side::Provisioner, ("", plural), failure)
}

impl RotationStore {
    pub async fn run(self, batch: Batch) -> Finished {
        match batch {
            Batch::Sweep { needed, unknown, ended } => {
                Finished::Sweep(self.sweep(&needed, &unknown, &ended).await.map(|()| ended))
            }
            Batch::Steps(steps) => {
                let take = |(copy, step): (Key, Step)| {
                    let store = self.clone();
                    async move {
                        let outcome = store.take(&copy, step).await.unwrap_or_else(Outcome::Failed);
                        (copy, outcome)
                    }
                };
                Finished::Steps(stream::iter(steps).map(take).buffer_unordered(AT_ONCE).collect().await)
            }
        }
    }

    fn collection(&self, plural: &str) -> Request {
        Request::new(format!("/api/v1/namespaces/{}/{plural}", self.shared.operator_namespace()))
    }

    async fn take(&self, copy: &Key, step: Step) -> Result<Outcome, Problem> {
        let (client, config_maps) = (&self.shared.provisioner.client, self.collection("configmaps"));
        let key = StoredRotation::location(self.shared.operator_namespace(), copy);
        let decode = |object: Value| Box::new(StoredRotation::read(copy.clone(), &object));
        if let Step::Write { values, config_map } = step {
            for (stored, value) in &values {
                if !self.put(copy, stored, value).await? {
                    return Ok(Outcome::Unchanged);
                }
            }
            let Some(manifest) = config_map else { return Ok(Outcome::Unchanged) };
            let (body, exists) = (manifest.to_string().into_bytes(), manifest.meta(Meta::ResourceVersion).is_string());
            let write = match exists {
                true => config_maps.replace(&key.name, &params::post(), body),
                false => config_maps.create(&params::post(), body),
            };
            match request::fetch(client, write).await {
                // Someone else has written or deleted it, so it is read again.
                Err(it) if it.cause == Cause::Conflict || (it.cause == Cause::NotFound && exists) => {}
                written => return written.map(decode).map(Outcome::Written).map_err(|it| failed(&key, &it)),
            }
        }
        let found = request::get_optional(client, &format!("{}/{}", config_maps.url_path, key.name)).await;
        found.map(|found| Outcome::Read(found.map(decode))).map_err(|it| failed(&key, &it))
    }

    /// Returns whether the source still had that value.
    async fn put(&self, copy: &Key, stored: &Key, value: &NewValue) -> Result<bool, Problem> {
        let NewValue { id, source, withheld } = value;
        let read = source_secrets::read(&self.shared, source).await?;
        let (SourceSecretState::Found(found), Some(secret)) = (&*read.state, &read.secret) else { return Ok(false) };
        if found.without(withheld).value_id(copy, source) != *id {
            return Ok(false);
        }
        let platform = (&self.platform, &self.platform_uid);
        let data: Value =
            secret.entries().filter(|(name, _)| !withheld.iter().any(|it| it.as_str() == *name)).collect();
        let manifest = version_manifest(stored, copy, platform, (found.copy_type(), &data));
        let create = self.collection("secrets").create(&params::post(), manifest.to_string().into_bytes());
        match request::fetch(&self.shared.provisioner.client, create).await {
            // An admission check may quote what it refuses.
            Err(it) if it.cause != Cause::Conflict => {
                Err(failed(stored, &Failure { detail: without_values(&it.detail, &manifest), ..it }))
            }
            _ => Ok(true),
        }
    }

    /// `unknown` are the copies whose state cannot be read. They keep all their values.
    async fn sweep(
        &self,
        needed: &BTreeSet<Key>,
        unknown: &BTreeSet<Key>,
        ended: &BTreeSet<Key>,
    ) -> Result<(), Problem> {
        let (client, secrets) = (&self.shared.provisioner.client, self.collection("secrets"));
        let mut params = ListParams::default().labels(&format!("{}={}", keys::VERSIONS, self.platform)).limit(PAGE);
        loop {
            let page = request::fetch(client, secrets.list_metadata(&params)).await;
            let subject = "cannot list the stored versions of secrets";
            let page = page.map_err(|it| explain(subject, Side::Provisioner, ("", "secrets"), &it))?;
            let is_needed = |secret: &Value| {
                needed.contains(&Key::of(&Kind::Secret, secret))
                    || StoredRotation::copy_of(secret).is_some_and(|copy| unknown.contains(&copy))
            };
            let unneeded: Vec<_> = items(&page["items"]).filter(|it| !is_needed(it)).collect();
            for secret in unneeded {
                self.shared.discarded.lock().insert(secret.uid().into());
                self.delete(&secrets, &Key::of(&Kind::Secret, secret)).await?;
            }
            match page.metadata()["continue"].as_str().filter(|token| !token.is_empty()) {
                Some(token) => params = params.continue_token(token),
                None => break,
            }
        }
        for copy in ended {
            let key = StoredRotation::location(self.shared.operator_namespace(), copy);
            self.delete(&self.collection("configmaps"), &key).await?;
        }
        Ok(())
    }

    async fn delete(&self, collection: &Request, key: &Key) -> Result<(), Problem> {
        let delete = collection.delete(&key.name, &DeleteParams::default());
        match request::fetch(&self.shared.provisioner.client, delete).await {
            Ok(_) => tracing::info!(platform = %self.platform, object = %key, "deleted"),
            Err(failure) if failure.cause == Cause::NotFound => {}
            Err(failure) => return Err(failed(key, &failure)),
        }
        Ok(())
    }
}
