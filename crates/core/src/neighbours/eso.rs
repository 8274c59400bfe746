//! The External Secrets Operator.

use chandler_api::{Name, Pairs};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Value;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretStoreSpec {
    pub provider: Providers,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Providers {
    pub kubernetes: KubernetesProvider,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KubernetesProvider {
    pub remote_namespace: Name,
    pub server: KubernetesServer,
    pub auth: KubernetesAuth,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KubernetesServer {
    pub url: String,
    /// Base64 PEM.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_bundle: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KubernetesAuth {
    pub token: TokenAuth,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TokenAuth {
    pub bearer_token: SecretKeySelector,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretKeySelector {
    pub name: Name,
    pub key: Name,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StoreRef {
    pub kind: Name,
    pub name: Name,
}

impl StoreRef {
    /// Whether it is the SecretStore of this name in the object's own namespace.
    pub fn is(&self, store: &str) -> bool {
        self.name == store && self.kind != "ClusterSecretStore"
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExternalSecretSpec {
    pub secret_store_ref: StoreRef,
    pub target: TargetSecret,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub data: Vec<DataEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub data_from: Vec<DataEntry>,
}

impl ExternalSecretSpec {
    /// The Secrets that it reads through this store. `None` stands for a search.
    pub fn reads_through<'a>(&'a self, store: &'a str) -> impl Iterator<Item = Option<&'a Name>> {
        self.data.iter().chain(&self.data_from).filter_map(move |entry| {
            let own = entry.source_ref.as_ref().map_or(Some(&self.secret_store_ref), |it| it.store_ref.as_ref());
            let key = entry.remote_ref.as_ref().or(entry.extract.as_ref()).map(|remote| &remote.key);
            (own?.is(store) && (key.is_some() || entry.find.is_some())).then_some(key)
        })
    }
}

/// An entry of `data`, or of `dataFrom`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DataEntry {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_key: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote_ref: Option<RemoteRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extract: Option<RemoteRef>,
    #[serde(skip_serializing)]
    pub find: Option<IgnoredAny>,
    #[serde(skip_serializing)]
    pub source_ref: Option<EntrySource>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RemoteRef {
    pub key: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub property: Option<Name>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EntrySource {
    pub store_ref: Option<StoreRef>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TargetSecret {
    pub name: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<SecretTemplate>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretTemplate {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub type_: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<TemplateMetadata>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TemplateMetadata {
    #[serde(skip_serializing_if = "Pairs::is_empty")]
    pub labels: Pairs,
    #[serde(skip_serializing_if = "Pairs::is_empty")]
    pub annotations: Pairs,
}

/// The template of an ExternalSecret's Secret, which has `type` and `metadata` where a Secret has them.
pub fn template_mut(external_secret: &mut Value) -> &mut Value {
    &mut external_secret["spec"]["target"]["template"]
}

/// Every version of ESO leaves the Secret as it is while the store does not exist.
pub fn park(external_secret: &mut Value) {
    external_secret["spec"]["secretStoreRef"]["name"] = "chandler-keeps-this-value".into();
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExternalSecretStatus<'a> {
    /// It begins with the generation that was last synced, and a dash.
    pub synced_resource_version: &'a str,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PushSecretSpec {
    pub secret_store_refs: Option<Vec<StoreRef>>,
}
