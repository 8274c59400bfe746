//! Where a member's kubeconfig is, and how its Secret is read.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::argo_cd;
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
        let read = |bytes: &[u8]| kubeconfig::read(bytes, self.context.as_deref(), policy);
        if self.argo_cd {
            let converted = argo_cd::kubeconfig(secret).map_err(|cause| invalid(cause.to_owned()))?;
            let target = read(converted.to_string().as_bytes()).map_err(|error| invalid(error.to_string()))?;
            return Ok((target, argo_cd::CONFIG.into()));
        }
        let keys: Vec<_> = secret["data"].as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
        let key = kubeconfig::pick_key(&keys, self.key.as_deref());
        let opened = key.and_then(|key| Ok((read(&secret_data(secret, key))?, key.into())));
        opened.map_err(|error| invalid(argo_cd::mistaken(secret).map_or_else(|| error.to_string(), str::to_owned)))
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
