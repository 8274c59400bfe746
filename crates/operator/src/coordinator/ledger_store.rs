//! Keeps a Platform's ledger in a ConfigMap of the operator's namespace.

use chandler_api::{Name, Reason, Side, keys};
use chandler_client::{params, request};
use chandler_core::{
    json::{Meta, ObjectExt},
    ledger::{DATA_KEY, Ledger, config_map_name, is_open},
    object::{Cause, Failure, Problem, explain},
};
use kube::{
    Client,
    api::{DeleteParams, Preconditions},
    core::Request,
};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::process::spawn;

pub struct LedgerStore {
    client: Client,
    request: Request,
    platform: Name,
    subject: String,
    /// `None` until it is read, and after a write whose outcome is not known.
    stored: Option<StoredLedger>,
    /// A write that has been begun. Until it is ended, the ledger before it stands.
    saving: Option<AbortOnDropHandle<Result<StoredLedger, Failure>>>,
}

struct StoredLedger {
    ledger: Ledger,
    /// `None` if there is no ConfigMap.
    version: Option<String>,
    closed: bool,
}

impl LedgerStore {
    pub fn new(client: &Client, operator_namespace: &Name, platform: &Name) -> Self {
        Self {
            client: client.clone(),
            request: Request::new(format!("/api/v1/namespaces/{operator_namespace}/configmaps")),
            platform: platform.clone(),
            subject: format!("ConfigMap/{operator_namespace}/{}", config_map_name(platform)),
            stored: None,
            saving: None,
        }
    }

    /// Reads it if that is needed. If it has vanished, `known` stands.
    pub async fn load(&mut self, known: &Ledger) -> Result<&Ledger, Problem> {
        if self.stored.is_none() {
            // The read has to show whatever has become of that write.
            let _ = self.end_save().await;
            self.forget();
        }
        let stored = match self.stored.take() {
            Some(stored) => stored,
            None => {
                let path = format!("{}/{}", self.request.url_path, config_map_name(&self.platform));
                match request::get_optional(&self.client, &path).await.map_err(|failure| self.explain(&failure))? {
                    Some(object) => self.decode(&object)?,
                    None => StoredLedger { ledger: known.clone(), version: None, closed: true },
                }
            }
        };
        Ok(&self.stored.insert(stored).ledger)
    }

    /// Has it read again, since someone else may have deleted it.
    pub fn forget(&mut self) {
        self.stored = None;
    }

    /// Writes it if it differs, unless someone else has written it since it was read.
    pub async fn save(&mut self, ledger: &Ledger, closed: bool) -> Result<(), Problem> {
        self.end_save().await?;
        if self.stored.as_ref().is_some_and(|stored| (stored.closed, &stored.ledger) == (closed, ledger)) {
            return Ok(());
        }
        let version = self.stored.take().and_then(|stored| stored.version);
        let written = self.write(ledger.clone(), closed, version).await;
        self.stored = Some(written.map_err(|failure| self.explain(&failure))?);
        Ok(())
    }

    /// Whether there is a ConfigMap, as far as is known, and it is not closed.
    pub fn is_open(&self) -> bool {
        self.stored.as_ref().is_some_and(|stored| !stored.closed)
    }

    pub fn is_saving(&self) -> bool {
        self.saving.is_some()
    }

    /// Starts the write of an open ledger. No other may be under way.
    pub fn begin_save(&mut self, ledger: Ledger) {
        let version = self.stored.as_ref().and_then(|stored| stored.version.clone());
        self.saving = Some(spawn(self.write(ledger, false, version)));
    }

    /// Waits for the write that has been begun, if any, and returns its ledger. Cancelling this loses nothing.
    pub async fn end_save(&mut self) -> Result<Option<Ledger>, Problem> {
        let Some(saving) = &mut self.saving else { return Ok(None) };
        let written = saving.await.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)));
        (self.saving, self.stored) = (None, None);
        let written = written.map_err(|failure| self.explain(&failure))?;
        Ok(Some(self.stored.insert(written).ledger.clone()))
    }

    fn write(
        &self,
        ledger: Ledger,
        closed: bool,
        version: Option<String>,
    ) -> impl Future<Output = Result<StoredLedger, Failure>> + Send + use<> {
        let state = if closed { "closed" } else { "active" };
        let labels = json!({ keys::MANAGED_BY: keys::MANAGER, keys::PLATFORM: self.platform, keys::LEDGER: state });
        let body = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": { "name": config_map_name(&self.platform), "labels": labels, "resourceVersion": version },
            "data": { DATA_KEY: json!(ledger).to_string() },
        });
        let params = params::post();
        let request = match version {
            Some(_) => self.request.replace(&config_map_name(&self.platform), &params, body.to_string().into_bytes()),
            None => self.request.create(&params, body.to_string().into_bytes()),
        };
        let client = self.client.clone();
        async move {
            let written = request::fetch(&client, request).await;
            written.map(|object| StoredLedger { ledger, version: version_of(&object), closed })
        }
    }

    pub async fn delete(&mut self) -> Result<(), Problem> {
        self.end_save().await?;
        let Some(version) = self.stored.take().and_then(|stored| stored.version) else { return Ok(()) };
        let params =
            DeleteParams::default().preconditions(Preconditions { resource_version: Some(version), uid: None });
        match request::fetch(&self.client, self.request.delete(&config_map_name(&self.platform), &params)).await {
            Err(failure) if failure.cause != Cause::NotFound => Err(self.explain(&failure)),
            _ => Ok(()),
        }
    }

    fn decode(&self, object: &Value) -> Result<StoredLedger, Problem> {
        let ledger = serde_json::from_str(object.entry(DATA_KEY).unwrap_or_default()).map_err(|error| {
            let remedy = "restore it, or delete it to have it rebuilt from the clusters' membership ConfigMaps";
            Problem::new(
                Reason::InvalidSpec,
                format!("{}: {DATA_KEY} cannot be read ({error}): {remedy}", self.subject),
            )
        })?;
        Ok(StoredLedger { ledger, version: version_of(object), closed: !is_open(object) })
    }

    fn explain(&self, failure: &Failure) -> Problem {
        explain(&self.subject, Side::Provisioner, ("", "configmaps"), failure)
    }
}

fn version_of(object: &Value) -> Option<String> {
    object.meta(Meta::ResourceVersion).as_str().map(str::to_owned)
}
