//! The TokenRequest API of the provisioner.

use std::sync::Arc;

use chandler_core::{
    object::{Failure, Lifetime},
    reconcile::MintRequest,
};
use jiff::Timestamp;
use kube::Client;
use secrecy::SecretString;
use serde_json::json;
use tokio::sync::Semaphore;

use crate::credential::request_token;

/// However many clusters want tokens, the provisioner sees no more requests than this at once.
const AT_ONCE: usize = 32;

#[derive(Clone)]
pub struct Minter {
    client: Client,
    permits: Arc<Semaphore>,
}

#[derive(Debug)]
pub struct Minted {
    pub token: SecretString,
    pub lifetime: Lifetime,
}

impl Minter {
    pub fn new(client: Client) -> Self {
        Self { client, permits: Arc::new(Semaphore::new(AT_ONCE)) }
    }

    pub async fn mint(&self, request: &MintRequest) -> Result<Minted, Failure> {
        let MintRequest { namespace, account, account_uid, bound_to, settings } = request;
        let _permit = self.permits.acquire().await;
        let mut spec = json!({ "audiences": settings.audiences, "expirationSeconds": settings.ttl.as_secs() });
        if let Some((name, uid)) = bound_to {
            spec["boundObjectRef"] = json!({ "apiVersion": "v1", "kind": "Secret", "name": name, "uid": uid });
        }
        let body = json!({ "metadata": { "uid": account_uid }, "spec": spec });
        let issued = Timestamp::now();
        let (token, expires) = request_token(&self.client, namespace, account, &body).await?;
        Ok(Minted { token, lifetime: Lifetime { issued, expires } })
    }
}
