//! The TokenRequest API of the provisioner.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::{
    authentication::v1::{TokenRequest, TokenRequestSpec},
    core::v1::ServiceAccount,
};
use kube::{Api, Client, api::PostParams, core::ObjectMeta};
use secrecy::SecretString;
use tokio::sync::Semaphore;

use crate::{
    api::Name,
    connect::{Cause, Failure},
    object::Lifetime,
    plan::TokenTerms,
};

/// However many clusters want tokens, the provisioner sees no more requests than this at once.
const AT_ONCE: usize = 32;

#[derive(Clone)]
pub struct Minter {
    client: Client,
    turns: Arc<Semaphore>,
}

#[derive(Clone, Debug)]
pub struct MintRequest {
    pub namespace: Name,
    pub account: Name,
    pub account_uid: Name,
    pub terms: Arc<TokenTerms>,
}

#[derive(Debug)]
pub struct Minted {
    pub token: SecretString,
    pub lifetime: Lifetime,
}

impl Minter {
    pub fn new(client: Client) -> Self {
        Self { client, turns: Arc::new(Semaphore::new(AT_ONCE)) }
    }

    pub async fn mint(&self, request: &MintRequest) -> Result<Minted, Failure> {
        let spec = TokenRequestSpec {
            audiences: request.terms.audiences.clone(),
            expiration_seconds: request.terms.ttl.as_secs().try_into().ok(),
            bound_object_ref: None,
        };
        let metadata = ObjectMeta { uid: Some(request.account_uid.to_string()), ..ObjectMeta::default() };
        let body = TokenRequest { metadata, spec, status: None };
        let accounts = Api::<ServiceAccount>::namespaced(self.client.clone(), &request.namespace);

        let _turn = self.turns.acquire().await;
        let issued = Timestamp::now();
        let answer = accounts.create_token_request(&request.account, &PostParams::default(), &body).await?;
        // The server may grant less than was asked, without an error.
        let granted = answer.status.filter(|status| !status.token.is_empty());
        let granted = granted.ok_or_else(|| Failure::new(Cause::Undecodable, "the answer holds no token"))?;
        Ok(Minted {
            token: granted.token.into(),
            lifetime: Lifetime { issued, expires: granted.expiration_timestamp.0 },
        })
    }
}
