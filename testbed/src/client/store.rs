//! Connecting as the External Secrets Operator would.

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::Client;

impl Client {
    /// A client made from nothing but one of this cluster's SecretStores and the Secret that it names.
    pub async fn store_client(&self, namespace: &str, store: &str) -> Result<Self> {
        let store = self.try_get("SecretStore", namespace, store).await?;
        let field = |path: &str| {
            let value = store["spec"]["provider"]["kubernetes"].pointer(path).and_then(Value::as_str);
            value.with_context(|| format!("the SecretStore has no {path}"))
        };
        ensure!(field("/remoteNamespace")? == namespace, "the SecretStore reads another namespace");
        let ca = String::from_utf8(BASE64_STANDARD.decode(field("/server/caBundle")?)?)?;
        let (secret, key) = (field("/auth/token/bearerToken/name")?, field("/auth/token/bearerToken/key")?);
        let token = self.secret_value(namespace, secret, key).await.context("the store's token is missing")?;
        Ok(Self::new(field("/server/url")?, &ca, &token))
    }
}
