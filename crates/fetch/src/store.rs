//! The artifact store of one service or class, or of a Platform's renders: Secrets in the operator's namespace on the provisioner.
//! This is a stored format.

use std::collections::{BTreeSet, HashSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{API_VERSION, Name, Reason, keys};
use chandler_client::{apply::without_values, params, request};
use chandler_core::{
    json::{ObjectExt, items},
    object::{Cause, Failure, Owner, Problem, annotation, label, secret_data},
};
use kube::{
    Client,
    api::{DeleteParams, ListParams, Patch},
    core::Request,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::ArtifactStore;

/// A Secret holds 1 MiB.
const PART_BYTES: usize = 768 << 10;
const MAX_PARTS: usize = 32;
const FIELD: &str = "content";

#[derive(Clone)]
pub struct ClusterArtifactStore {
    pub client: Client,
    pub operator_namespace: Name,
    pub owner: Owner,
    /// The owner's UID, by which the cluster deletes these with it. Without one, they are only read.
    pub uid: Option<Name>,
}

impl ClusterArtifactStore {
    fn secrets(&self) -> Request {
        Request::new(format!("/api/v1/namespaces/{}/secrets", self.operator_namespace))
    }

    pub(super) fn secret_name(&self, name: &str, part: usize) -> String {
        let prefix = match self.owner {
            Owner::Class(_) => "class.",
            Owner::Platform(_) => "platform.",
            _ => "",
        };
        format!("chandler-{prefix}{}-{name}-{part}", self.owner.name())
    }

    fn owner_label(&self) -> &'static str {
        match self.owner {
            Owner::Class(_) => keys::CLASS,
            Owner::Platform(_) => keys::RENDERS,
            _ => keys::SERVICE,
        }
    }

    /// By which the cluster deletes an object with the owner.
    pub fn owner_references(&self) -> Value {
        json!([{ "apiVersion": API_VERSION, "kind": self.owner.kind(), "name": self.owner.name(), "uid": self.uid }])
    }

    fn failed(&self, secret: &str, failure: &Failure) -> Problem {
        Problem::new(
            Reason::FetchFailed,
            format!("Secret/{}/{secret} on the provisioner: {failure}: it is retried", self.operator_namespace),
        )
    }

    async fn read(&self, secret: &str) -> Result<Option<Value>, Problem> {
        let found = request::get_optional(&self.client, &format!("{}/{secret}", self.secrets().url_path)).await;
        found.map_err(|failure| self.failed(secret, &failure))
    }

    /// Deletes all content whose name begins like this, but for `names`.
    pub async fn keep_only(
        &self,
        prefix: &str,
        names: &BTreeSet<String>,
        discarded: &Mutex<HashSet<Name>>,
    ) -> Result<(), Failure> {
        self.retain(|name, _| !name.starts_with(prefix) || names.contains(name), discarded).await
    }

    /// Deletes the content that `keeps` does not, given its name and when it was first stored. Each UID goes into
    /// `discarded` first, so that the Secret is not put back.
    pub async fn retain(
        &self,
        mut keeps: impl FnMut(&str, Option<jiff::Timestamp>) -> bool,
        discarded: &Mutex<HashSet<Name>>,
    ) -> Result<(), Failure> {
        let params = ListParams::default().labels(&format!("{}={}", self.owner_label(), self.owner.name()));
        let list = request::fetch(&self.client, self.secrets().list_metadata(&params)).await?;
        for secret in items(&list["items"]) {
            if label(secret, keys::CONTENT).is_none_or(|name| keeps(name, secret.created())) {
                continue;
            }
            discarded.lock().insert(secret.uid().into());
            match request::fetch(&self.client, self.secrets().delete(secret.name(), &DeleteParams::default())).await {
                Err(failure) if failure.cause != Cause::NotFound => return Err(failure),
                _ => {
                    tracing::info!(object = %format_args!("Secret/{}/{}", self.operator_namespace, secret.name()), "deleted")
                }
            }
        }
        Ok(())
    }
}

impl ArtifactStore for ClusterArtifactStore {
    async fn get(&self, name: &str) -> Result<Option<Vec<u8>>, Problem> {
        let Some(first) = self.read(&self.secret_name(name, 0)).await? else { return Ok(None) };
        let mut bytes = secret_data(&first, FIELD);
        for part in 1..annotation(&first, keys::PARTS).and_then(|it| it.parse().ok()).unwrap_or(1).min(MAX_PARTS) {
            let Some(secret) = self.read(&self.secret_name(name, part)).await? else { return Ok(None) };
            bytes.extend(secret_data(&secret, FIELD));
        }
        // It was restored from a backup, or the service was created again.
        if self.uid.as_ref().is_some_and(|uid| !first.owners().any(|owner| owner.uid == uid)) {
            self.put(name, &bytes).await?;
        }
        Ok(Some(bytes))
    }

    /// The first part is written last, so what has one is whole.
    async fn put(&self, name: &str, bytes: &[u8]) -> Result<(), Problem> {
        if self.uid.is_none() {
            return Ok(());
        }
        let parts = bytes.len().div_ceil(PART_BYTES).to_string();
        for (part, content) in bytes.chunks(PART_BYTES).enumerate().rev() {
            let secret = self.secret_name(name, part);
            let manifest = json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {
                    "name": secret,
                    "labels": { keys::MANAGED_BY: keys::MANAGER, self.owner_label(): self.owner.name(), keys::CONTENT: name },
                    "annotations": { keys::PARTS: parts },
                    "ownerReferences": self.owner_references(),
                },
                "data": { FIELD: BASE64_STANDARD.encode(content) },
            });
            let write =
                self.secrets().patch_metadata(&secret, &params::apply().validation_ignore(), &Patch::Apply(&manifest));
            // An admission check may quote what it refuses.
            let failed =
                |it: Failure| self.failed(&secret, &Failure { detail: without_values(&it.detail, &manifest), ..it });
            request::fetch(&self.client, write).await.map_err(failed)?;
        }
        Ok(())
    }

    async fn secret(&self, name: &Name) -> Result<Value, Problem> {
        let message = || {
            format!(
                "secretRef: the provisioner has no Secret/{}/{name}: create it, or correct the name",
                self.operator_namespace
            )
        };
        self.read(name).await?.ok_or_else(|| Problem::new(Reason::FetchFailed, message()))
    }
}
