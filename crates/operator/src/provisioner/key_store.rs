//! Keeps the signing key in a Secret of the operator's namespace.

use chandler_api::Name;
use chandler_client::{Backoff, params, request};
use chandler_core::{
    json::{Meta, ObjectExt},
    object::{Cause, Failure, SigningKey, resource_version},
};
use kube::{Client, api::Patch, core::Request};
use serde_json::Value;
use tokio::time::sleep;

use super::{
    Shared,
    secret_watch::{self, SecretWatch},
};

/// The stored key, or else a new one. Tokens and revocations do not wait for a key that cannot be stored: [`keep`]
/// goes on trying.
pub async fn load(client: &Client, operator_namespace: &Name) -> SigningKey {
    let location = SigningKey::location(operator_namespace);
    let mut backoff = Backoff::default();
    loop {
        match request::get_optional(client, &secret_watch::path(&location)).await {
            Ok(secret) => {
                if let Some(key) = secret.as_ref().and_then(SigningKey::read) {
                    return key;
                }
                let key = SigningKey::generate();
                // Another installation in this namespace may have been first.
                if !store(client, operator_namespace, &key, secret.as_ref())
                    .await
                    .is_err_and(|it| it.cause == Cause::Conflict)
                {
                    return key;
                }
            }
            Err(failure) => {
                tracing::warn!(object = %location, error = %failure, "cannot read the signing key; retrying")
            }
        }
        sleep(backoff.pause()).await;
    }
}

/// Puts the key back if it is deleted. Returns once another is stored, as from a backup.
pub async fn keep(shared: &Shared) {
    let (client, operator_namespace) = (&shared.provisioner.client, shared.operator_namespace());
    let location = SigningKey::location(operator_namespace);
    let (mut watch, mut backoff) = (SecretWatch::new(shared, &location), Backoff::default());
    loop {
        let secret = watch.read(|_| {}).await;
        match secret.as_ref().and_then(SigningKey::read) {
            Some(stored) if stored != *shared.signing_key => return,
            Some(_) => {
                backoff.reset();
                watch.changed().await;
            }
            None => {
                if let Err(failure) = store(client, operator_namespace, &shared.signing_key, secret.as_ref()).await {
                    tracing::warn!(object = %location, error = %failure, "cannot store the signing key; retrying");
                }
                sleep(backoff.pause()).await;
            }
        }
    }
}

/// Writes it unless the Secret is no longer as it was `found`.
async fn store(
    client: &Client,
    operator_namespace: &Name,
    key: &SigningKey,
    found: Option<&Value>,
) -> Result<(), Failure> {
    let mut manifest = key.manifest(operator_namespace);
    manifest.set_meta(Meta::ResourceVersion, found.map_or(params::CREATE_ONLY, resource_version).to_string());
    let secrets = Request::new(format!("/api/v1/namespaces/{operator_namespace}/secrets"));
    let request = secrets.patch_metadata(
        &SigningKey::location(operator_namespace).name,
        &params::apply(),
        &Patch::Apply(&manifest),
    );
    // An admission check may quote what it refuses.
    let redact = |it: Failure| Failure { detail: chandler_client::apply::without_values(&it.detail, &manifest), ..it };
    request::fetch(client, request).await.map(drop).map_err(redact)
}
