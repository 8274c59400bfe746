//! The CA by which the shared view knows the operator's API. Its key is in a Secret that all replicas share, and its
//! certificate is in a ConfigMap too, since the view can read no Secret.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, anyhow};
use chandler_api::keys;
use chandler_client::{apply::without_values, params, request, tunnel::Authority, watch::changes};
use chandler_core::{
    json::ObjectExt,
    object::{Cause, Failure},
};
use chandler_inspect::{live::ProvisionerClient, pem::certificates};
use futures::{StreamExt, stream};
use kube::{
    api::{Patch, PatchParams},
    core::Request,
};
use rustls::ServerConfig;
use serde_json::json;
use tokio::{sync::watch, time::sleep};

use crate::{listener::Tls, listing::config_maps};

/// Of the Secret and of the ConfigMap.
const NAME: &str = "chandler-ui-api-ca";
const KEY: &str = "ca.crt";
/// What the API's certificate is for, whatever its URL.
pub const SERVER_NAME: &str = "chandler-ui-api";
const RETRY: Duration = Duration::from_secs(5);

/// The only certificates that the view trusts for the API, as DER.
pub async fn published(provisioner: &ProvisionerClient) -> Result<Vec<Vec<u8>>, Failure> {
    let path = format!("{}/{NAME}", config_maps(&provisioner.operator_namespace).url_path);
    let found = request::get_optional(&provisioner.client, &path).await?.unwrap_or_default();
    let roots = certificates(found.entry(KEY).unwrap_or_default().as_bytes());
    let missing = || Failure::new(Cause::Tls, format!("ui-api has not written ConfigMap/{NAME}: read its log"));
    Some(roots).filter(|it| !it.is_empty()).ok_or_else(missing)
}

/// Keeps both objects, and follows the Secret. Until that is read, the API has a CA that nobody trusts.
pub fn keep(provisioner: Arc<ProvisionerClient>) -> anyhow::Result<Tls> {
    let (sender, tls) = watch::channel(generate()?.server_for(SERVER_NAME).map_err(|cause| anyhow!(cause))?);
    let namespace = &provisioner.operator_namespace;
    let secrets = Request::new(format!("/api/v1/namespaces/{namespace}/secrets"));
    let ticks = [&secrets, &config_maps(namespace)].map(|it| changes(&provisioner.client, it, NAME).boxed());
    let mut ticks = stream::select_all(ticks);
    tokio::spawn(async move {
        loop {
            match settle(&provisioner, &secrets, &sender).await {
                Ok(()) => {
                    ticks.next().await;
                }
                Err(error) => {
                    tracing::warn!("cannot keep {NAME}, so the shared view cannot call: {error:#}");
                    sleep(RETRY).await;
                }
            }
        }
    });
    Ok(tls)
}

fn generate() -> anyhow::Result<Authority> {
    Authority::generate_as("Chandler ui-api CA").context("cannot make a CA")
}

async fn settle(
    provisioner: &ProvisionerClient,
    secrets: &Request,
    tls: &watch::Sender<Arc<ServerConfig>>,
) -> anyhow::Result<()> {
    let (client, path) = (&provisioner.client, format!("{}/{NAME}", secrets.url_path));
    if request::get_optional(client, &path).await?.is_none() {
        let mut manifest = generate()?.manifest();
        manifest["metadata"]["name"] = NAME.into();
        let created = request::fetch(client, secrets.create(&params::post(), manifest.to_string().into_bytes())).await;
        // Another replica may have been first. An admission check may quote what it refuses.
        if let Some(failure) = created.err().filter(|it| it.cause != Cause::Conflict) {
            anyhow::bail!("{}", without_values(&failure.detail, &manifest));
        }
    }
    let authority = Authority::read(&request::get(client, &path).await?);
    tls.send_replace(authority.server_for(SERVER_NAME).map_err(|cause| anyhow!("{cause}, or delete the Secret"))?);
    if published(provisioner).await.ok() != Some(certificates(authority.certificate().as_bytes())) {
        let metadata = json!({ "name": NAME, "labels": { keys::MANAGED_BY: keys::MANAGER } });
        let data = json!({ KEY: authority.certificate() });
        let manifest = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data });
        let (collection, params) = (config_maps(&provisioner.operator_namespace), PatchParams::apply(keys::MANAGER));
        let prepared = collection.patch(NAME, &params.force(), &Patch::Apply(manifest));
        request::fetch(client, prepared).await?;
    }
    Ok(())
}
