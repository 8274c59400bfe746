//! Renews the token of a joined cluster.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Interval, keys};
use chandler_core::{
    document,
    object::{Cause, Failure, Problem, annotation, secret_data},
};
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::{account::system_namespace_of, expiry::claims, mint_member_token, recovery};
use crate::{ClientError, ClusterAccessor, Fence, RestConfig, probe};

const SHORTEST_WAIT: Duration = Duration::from_secs(5);

/// How the Secret of a joined cluster asks to be renewed. It is not `Debug`, since it holds the token.
pub struct Renewal {
    pub due: Timestamp,
    ttl: Duration,
    kubeconfig: Vec<u8>,
    recovery_token: Option<SecretString>,
}

#[derive(Debug, thiserror::Error)]
pub enum RenewalError {
    #[error("{0}")]
    Unreadable(Box<Problem>),
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    Request(#[from] Failure),
    #[error("it is not as `chandler join` wrote it")]
    Edited,
    #[error("the new token does not work: {0}")]
    NewTokenFails(Failure),
    #[error("the new token reaches another cluster")]
    AnotherCluster,
}

impl Renewal {
    /// It is due after the Secret's interval or a third of the token's life, whichever comes first, which leaves
    /// the rest for the cluster to be out of reach.
    pub(super) fn of(secret: &Value, key: &str, rest_config: &RestConfig) -> Option<Self> {
        let setting = |key| Some(Interval::try_from(annotation(secret, key)?.to_owned()).ok()?.get());
        let (ttl, interval) = (setting(keys::CREDENTIAL_TTL)?, setting(keys::RENEW_AFTER)?);
        let claims = claims(rest_config);
        let (issued, expires) = (claims.issued()?, claims.expiry()?);
        let granted = Duration::try_from(expires.duration_since(issued)).ok()?;
        let due = issued.checked_add(interval.min(granted / 3).max(SHORTEST_WAIT)).ok()?;
        Some(Self { due, ttl, kubeconfig: secret_data(secret, key), recovery_token: recovery::stored(secret) })
    }

    /// Mints a token and tries it. Returns the Secret's `data` that holds it, for the caller to store.
    pub async fn renew(&self, accessor: &ClusterAccessor, fence: &Fence) -> Result<Value, RenewalError> {
        let mut old = accessor.connect(fence.clone())?.client;
        let identity = match (probe::identity(&old).await, &self.recovery_token) {
            // The token has most likely expired during an outage.
            (Err(Failure { cause: Cause::Unauthorized, .. }), Some(token)) => {
                old = self.with_token(accessor, token)?.1.connect(fence.clone())?.client;
                probe::identity(&old).await?
            }
            (identity, _) => identity?,
        };
        let token = mint_member_token(&old, system_namespace_of(accessor.rest_config()), self.ttl).await?;

        let (data, renewed) = self.with_token(accessor, &token)?;
        if renewed == *accessor {
            return Err(RenewalError::Edited);
        }
        let reached = probe::identity(&renewed.connect(fence.clone())?.client).await;
        if reached.map_err(RenewalError::NewTokenFails)? != identity {
            return Err(RenewalError::AnotherCluster);
        }
        Ok(data)
    }

    /// The Secret's `data` with this token in the kubeconfig, and the accessor that it gives.
    fn with_token(
        &self,
        accessor: &ClusterAccessor,
        token: &SecretString,
    ) -> Result<(Value, ClusterAccessor), RenewalError> {
        let mut kubeconfig =
            document::parse(&String::from_utf8_lossy(&self.kubeconfig)).or(Err(RenewalError::Edited))?;
        *kubeconfig.pointer_mut("/users/0/user/token").ok_or(RenewalError::Edited)? = token.expose_secret().into();
        let data = json!({ accessor.key().as_str(): BASE64_STANDARD.encode(kubeconfig.to_string()) });
        let renewed = accessor.reread(&json!({ "data": data })).map_err(|it| RenewalError::Unreadable(it.into()))?;
        Ok((data, renewed))
    }
}
