//! The ServiceAccount of a joined cluster, and its tokens.

use std::time::Duration;

use kube::{Client, api::PostParams, core::Request};
use secrecy::SecretString;
use serde_json::json;

use crate::{
    connect::{Cause, Failure},
    watch::Document,
};

/// The account that `chandler join` makes on a workload cluster. Its roles and bindings have its name.
pub const MEMBER_NAMESPACE: &str = "kube-system";
pub const MEMBER_ACCOUNT: &str = "chandler-member";

/// A new token for the member's account, from the workload cluster that `client` reaches.
pub async fn mint_member_token(client: &Client, ttl: Duration) -> Result<SecretString, Failure> {
    let accounts = Request::new(format!("/api/v1/namespaces/{MEMBER_NAMESPACE}/serviceaccounts"));
    let body = json!({ "spec": { "expirationSeconds": ttl.as_secs() } }).to_string().into_bytes();
    let answer =
        Document::fetch(client, accounts.create_subresource("token", MEMBER_ACCOUNT, &PostParams::default(), body))
            .await?;
    let token = answer["status"]["token"].as_str().filter(|token| !token.is_empty());
    token.map(SecretString::from).ok_or_else(|| Failure::new(Cause::Undecodable, "the answer holds no token"))
}
