//! What the operator has noted of the copies that each cluster has, or had when it left.

use anyhow::Context;
use chandler_api::{Name, keys};
use chandler_core::{json::ObjectExt, ledger::copies::CopyList, object::label};
use kube::core::Request;

use super::{ProvisionerClient, requests};

impl ProvisionerClient {
    /// By Platform: the named one, or all, the deleted ones included.
    pub async fn copy_lists(&self, platform: Option<&Name>) -> anyhow::Result<Vec<(Name, CopyList)>> {
        let collection = Request::new(format!("/api/v1/namespaces/{}/configmaps", self.operator_namespace));
        let selector = platform.map_or(keys::COPIES.to_owned(), |name| format!("{}={name}", keys::COPIES));
        let listed = requests::pages(&self.client, &collection, &selector, false).await;
        let listed = listed.with_context(|| format!("cannot list the ConfigMaps of {}", self.operator_namespace))?;
        let read = |found: &serde_json::Value| {
            let list = CopyList::read(found).with_context(|| {
                format!(
                    "ConfigMap/{}/{} cannot be read; use the operator's version of chandler",
                    self.operator_namespace,
                    found.name()
                )
            })?;
            Ok((label(found, keys::COPIES).unwrap_or_default().into(), list))
        };
        listed.iter().map(read).collect()
    }
}
