//! Argo CD.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

/// The key `config` of a cluster's Secret. The values stay JSON, so that the rules for a kubeconfig judge them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterConfig {
    pub bearer_token: Value,
    pub username: Value,
    pub password: Value,
    pub proxy_url: Value,
    pub tls_client_config: Option<TlsClientConfig>,
    pub exec_provider_config: Option<Value>,
    pub aws_auth_config: Option<Value>,
    /// Only a kubeconfig has this.
    pub clusters: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TlsClientConfig {
    pub ca_data: Value,
    pub cert_data: Value,
    pub key_data: Value,
    pub server_name: Value,
    pub insecure: Value,
}
