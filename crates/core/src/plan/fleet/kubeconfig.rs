//! Where a member's kubeconfig is.

use chandler_api::{Discovery, KubeconfigRef, Name, PlatformSpec};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    json::items,
    neighbours::cluster_profile::ProfileAccess,
    object::{Key, Kind},
};

/// For a discovered cluster this is stored in the ledger: fields may be added, never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KubeconfigLocation {
    pub namespace: Name,
    pub name: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    /// The Secret is in Argo CD's format.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub argo_cd: bool,
    /// A ClusterProfile says how to get in, and the Secret holds no kubeconfig.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Box<ProfileAccess>>,
}

impl KubeconfigLocation {
    pub fn new(secret: &KubeconfigRef, operator_namespace: &Name) -> Self {
        Self {
            namespace: secret.namespace.as_ref().unwrap_or(operator_namespace).clone(),
            name: secret.name.clone(),
            key: secret.key.clone(),
            context: secret.context.clone(),
            argo_cd: false,
            profile: None,
        }
    }

    pub fn secret(&self) -> Key {
        Key::new(Kind::Secret, &self.namespace, self.name.clone())
    }

    pub fn path(&self) -> String {
        format!("/api/v1/namespaces/{}/secrets/{}", self.namespace, self.name)
    }
}

/// Where a Platform says that its kubeconfigs are.
pub(crate) struct KubeconfigPlaces {
    pub listed: Vec<KubeconfigLocation>,
    /// The namespaces in which it discovers clusters.
    pub searched: Vec<Name>,
}

impl KubeconfigPlaces {
    pub fn of(spec: &PlatformSpec, operator_namespace: &Name) -> Self {
        let secrets = spec.clusters.iter().filter_map(|entry| entry.kubeconfig_secret_ref.as_ref());
        let searches = spec.discovery.iter().filter_map(Discovery::search);
        Self {
            listed: secrets.map(|secret| KubeconfigLocation::new(secret, operator_namespace)).collect(),
            searched: searches.flat_map(|(_, search)| search.namespaces(operator_namespace)).cloned().collect(),
        }
    }

    /// From a spec that does not fit its type, as that of a later release may not.
    pub fn make_out(spec: &Value, operator_namespace: &Name) -> Self {
        let listed = items(&spec["clusters"]).map(|entry| &entry["kubeconfigSecretRef"]).filter_map(|secret| {
            let (name, namespace) =
                (secret["name"].as_str()?, secret["namespace"].as_str().unwrap_or(operator_namespace));
            Some(KubeconfigLocation { namespace: namespace.into(), name: name.into(), ..KubeconfigLocation::default() })
        });
        let searches = items(&spec["discovery"])
            .filter_map(Value::as_object)
            .flat_map(|entry| entry.values())
            .filter(|it| !it.is_array());
        let searched = searches.flat_map(|search| {
            let given: Vec<_> = items(&search["namespaces"]).filter_map(Value::as_str).map(Name::new).collect();
            if given.is_empty() { vec![operator_namespace.clone()] } else { given }
        });
        Self { listed: listed.collect(), searched: searched.collect() }
    }
}
