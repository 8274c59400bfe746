//! The ServiceAccount of a joined cluster, and the TokenRequest API.

use std::time::Duration;

use chandler_core::{
    json::ObjectExt,
    object::{Cause, Failure},
    plan::SystemNamespace,
};
use jiff::Timestamp;
use k8s_openapi::api::authentication::v1::TokenRequestStatus;
use kube::{Client, api::PostParams, core::Request};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};

use super::expiry::claims;
use crate::{RestConfig, request};

/// The account that `chandler join` makes on a workload cluster. Its roles and bindings have its name.
pub const MEMBER_ACCOUNT: &str = "chandler-member";

/// A new token for the member's account, from the workload cluster that `client` reaches.
pub async fn mint_member_token(
    client: &Client,
    system_namespace: SystemNamespace,
    ttl: Duration,
) -> Result<SecretString, Failure> {
    let request = json!({ "spec": { "expirationSeconds": ttl.as_secs() } });
    Ok(request_token(client, system_namespace.namespace(), MEMBER_ACCOUNT, &request).await?.0)
}

/// Where the account of a joined credential is, as its token says.
pub fn system_namespace_of(rest_config: &RestConfig) -> SystemNamespace {
    let hosted = format!("system:serviceaccount:{}:{MEMBER_ACCOUNT}", SystemNamespace::Hosted.namespace());
    if claims(rest_config).subject() == Some(&hosted) { SystemNamespace::Hosted } else { SystemNamespace::System }
}

/// Sends a TokenRequest, and returns the token and its expiry. The server may grant less than was asked, without
/// an error.
pub async fn request_token(
    client: &Client,
    namespace: &str,
    account: &str,
    request: &Value,
) -> Result<(SecretString, Timestamp), Failure> {
    let accounts = Request::new(format!("/api/v1/namespaces/{namespace}/serviceaccounts"));
    let request = accounts.create_subresource("token", account, &PostParams::default(), request.to_string().into());
    let granted = TokenRequestStatus::deserialize(request::fetch(client, request).await?.status()).ok();
    let granted = granted.filter(|it| !it.token.is_empty()).map(|it| (it.token.into(), it.expiration_timestamp.0));
    granted.ok_or_else(|| Failure::new(Cause::Undecodable, "the answer holds no token"))
}
