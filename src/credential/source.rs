//! Where a member's kubeconfig is, and how its Secret is read.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    api::{KubeconfigRef, Name, Reason},
    connect::{Policy, Target, kubeconfig},
    object::{Key, Kind, Problem},
};

/// For a discovered cluster this is stored in the ledger: fields may be added, never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Kubeconfig {
    pub namespace: Name,
    pub name: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    /// The Secret is in Argo CD's format.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub argo_cd: bool,
}

impl Kubeconfig {
    pub fn new(secret: &KubeconfigRef, home: &Name) -> Self {
        Self {
            namespace: secret.namespace.as_ref().unwrap_or(home).clone(),
            name: secret.name.clone(),
            key: secret.key.clone(),
            context: secret.context.clone(),
            argo_cd: false,
        }
    }

    pub fn secret(&self) -> Key {
        Key::new(Kind::Secret, &self.namespace, self.name.clone())
    }

    pub fn path(&self) -> String {
        format!("/api/v1/namespaces/{}/secrets/{}", self.namespace, self.name)
    }

    /// The server and credentials that the Secret holds, and the key that they were in.
    pub fn open(&self, secret: &Value, policy: Policy) -> Result<(Target, Name), Problem> {
        let invalid = |cause: String| Problem::new(Reason::KubeconfigInvalid, format!("{}: {cause}", self.secret()));
        let (key, bytes) = if self.argo_cd {
            ("config", from_argo_cd(secret).map_err(|cause| invalid(cause.to_owned()))?.to_string().into_bytes())
        } else {
            let keys: Vec<_> = secret["data"].as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
            let key = kubeconfig::pick_key(&keys, self.key.as_deref()).map_err(|error| invalid(error.to_string()))?;
            (key, secret_data(secret, key))
        };
        let target = kubeconfig::read(&bytes, self.context.as_deref(), policy);
        Ok((target.map_err(|error| invalid(error.to_string()))?, key.into()))
    }
}

/// One key of a Secret, decoded; empty if there is none.
pub fn secret_data(secret: &Value, key: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap_or_default()).unwrap_or_default()
}

/// A kubeconfig of one context.
pub fn sole_context(cluster: &Value, user: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{ "name": "member", "cluster": cluster }],
        "users": [{ "name": "chandler", "user": user }],
        "contexts": [{ "name": "member", "context": { "cluster": "member", "user": "chandler" } }],
        "current-context": "member",
    })
}

/// Argo CD's format becomes a kubeconfig, so that the same rules judge it.
fn from_argo_cd(secret: &Value) -> Result<Value, &'static str> {
    let config = serde_json::from_slice(&secret_data(secret, "config")).ok().filter(Value::is_object);
    let config = config.ok_or("its key config is not a JSON object: add the cluster to Argo CD again")?;
    if !config["execProviderConfig"].is_null() || !config["awsAuthConfig"].is_null() {
        return Err(
            "its config needs an exec plugin, which the operator never runs: add the cluster with `chandler join`",
        );
    }
    let tls = &config["tlsClientConfig"];
    let cluster = json!({
        "server": String::from_utf8_lossy(&secret_data(secret, "server")).trim(),
        "certificate-authority-data": tls["caData"],
        "tls-server-name": tls["serverName"],
        "insecure-skip-tls-verify": tls["insecure"],
        "proxy-url": config["proxyUrl"],
    });
    let user = json!({
        "token": config["bearerToken"],
        "username": config["username"],
        "password": config["password"],
        "client-certificate-data": tls["certData"],
        "client-key-data": tls["keyData"],
    });
    Ok(sole_context(&cluster, &user))
}
