//! Where a member's kubeconfig is.

use serde::{Deserialize, Serialize};

use crate::{
    api::{KubeconfigRef, Name},
    object::{Key, Kind},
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
}
