//! Follows one Secret of the provisioner. Only its metadata is watched, and it is read whenever that changes.

use chandler_client::Backoff;
use chandler_core::object::{Failure, Key, resource_version};
use serde_json::Value;
use tokio::sync::watch;

use super::Shared;

pub fn path(key: &Key) -> String {
    format!("/api/v1/namespaces/{}/secrets/{}", key.namespace, key.name)
}

pub struct SecretWatch<'a> {
    shared: &'a Shared,
    path: String,
    changes: watch::Receiver<u64>,
    version: u64,
}

impl<'a> SecretWatch<'a> {
    pub fn new(shared: &'a Shared, key: &Key) -> Self {
        Self { shared, path: path(key), changes: shared.secrets.listen(key.clone()), version: 0 }
    }

    /// Tries until the provisioner answers. `failing` hears of failures once they no longer look like chance.
    pub async fn read(&mut self, failing: impl Fn(&Failure)) -> Option<Value> {
        let mut backoff = Backoff::default();
        loop {
            match self.shared.read_secret(&self.path).await {
                Ok(secret) => {
                    self.version = secret.as_ref().map_or(0, resource_version);
                    return secret;
                }
                Err(failure) if backoff.failures() > 3 => failing(&failure),
                Err(_) => {}
            }
            tokio::time::sleep(backoff.pause()).await;
        }
    }

    /// Waits until it may differ from what was read.
    pub async fn changed(&mut self) {
        while self.changes.changed().await.is_ok()
            && self.version != 0
            && *self.changes.borrow_and_update() == self.version
        {}
    }
}
