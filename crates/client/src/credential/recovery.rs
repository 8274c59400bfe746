//! The token that outlasts an outage. A joined cluster's Secret may have it beside the kubeconfig. The operator sends it
//! only once the kubeconfig's own token is refused, to mint the next one.

use std::time::Duration;

use chandler_core::{
    object::{Failure, secret_data},
    plan::SystemNamespace,
};
use jiff::{SignedDuration, Timestamp};
use kube::Client;
use secrecy::SecretString;
use serde_json::{Value, json};

use super::{MEMBER_ACCOUNT, request_token, system_namespace::collection};
use crate::request;

/// Its key in the member's Secret on the provisioner.
pub const RECOVERY_KEY: &str = "recovery-token";
/// The Secret beside the account, on the member. Deleting it ends the token.
pub const TOKEN_SECRET: &str = "chandler-member-token";

const YEAR: SignedDuration = SignedDuration::from_hours(365 * 24);
const LOOKS: u32 = 40;
const BETWEEN_LOOKS: Duration = Duration::from_millis(250);

pub(super) fn stored(secret: &Value) -> Option<SecretString> {
    text(secret, RECOVERY_KEY)
}

fn text(secret: &Value, key: &str) -> Option<SecretString> {
    String::from_utf8(secret_data(secret, key)).ok().filter(|it| !it.is_empty()).map(SecretString::from)
}

/// Asks for a token of ten years that is bound to [`TOKEN_SECRET`]. Where the cluster caps tokens, only the one that it
/// writes into that Secret lasts. There is none if it writes none.
pub async fn mint_recovery_token(
    client: &Client,
    system_namespace: SystemNamespace,
) -> Result<Option<SecretString>, Failure> {
    let bound = json!({ "apiVersion": "v1", "kind": "Secret", "name": TOKEN_SECRET });
    let request = json!({ "spec": { "expirationSeconds": 10 * YEAR.as_secs(), "boundObjectRef": bound } });
    let (token, expires) = request_token(client, system_namespace.namespace(), MEMBER_ACCOUNT, &request).await?;
    if expires.duration_since(Timestamp::now()) > YEAR * 9 {
        return Ok(Some(token));
    }
    let path = format!("{}/{TOKEN_SECRET}", collection(system_namespace, "secrets"));
    for _ in 0..LOOKS {
        if let Some(token) = text(&request::get(client, &path).await?, "token") {
            return Ok(Some(token));
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
    Ok(None)
}
