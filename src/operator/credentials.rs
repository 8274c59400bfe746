//! Reads a member's kubeconfig from its Secret, again whenever that changes.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use tokio::sync::watch;

use super::shared::Shared;
use crate::{
    api::{Name, Reason, Side},
    apply::explain,
    connect::{Policy, Target, kubeconfig},
    object::{Key, Kind, Problem, resource_version},
    plan::Kubeconfig,
    watch::{Backoff, Document},
};

/// The kubeconfig, and the key of the Secret that it was in.
pub type Credentials = Result<(Target, Name), Problem>;

/// Sends only what really differs, so rewriting the Secret costs one read and no reconnection.
pub async fn follow(shared: &Shared, source: &Kubeconfig, sender: &watch::Sender<Option<Credentials>>) {
    let key = Key::new(Kind::Secret, &source.namespace, source.name.clone());
    let path = format!("/api/v1/namespaces/{}/secrets/{}", key.namespace, key.name);
    let mut changes = shared.secrets.listen(key.clone());
    let mut backoff = Backoff::default();
    loop {
        let (version, credentials) = match Document::get_optional(&shared.provisioner.client, &path).await {
            Ok(Some(secret)) => {
                (resource_version(&secret), read(&key, &secret, source, shared.settings.options.policy))
            }
            Ok(None) => {
                let message = format!(
                    "{key} does not exist: create it with the cluster's kubeconfig, or correct kubeconfigSecretRef"
                );
                (0, Err(Problem::new(Reason::KubeconfigMissing, message)))
            }
            // While the provisioner does not answer, a kubeconfig that was read before stands.
            Err(failure) => {
                if backoff.failures() > 3 && sender.borrow().is_none() {
                    sender.send_replace(Some(Err(explain(
                        &key.to_string(),
                        Side::Provisioner,
                        ("", "secrets"),
                        &failure,
                    ))));
                }
                tokio::time::sleep(backoff.pause()).await;
                continue;
            }
        };
        backoff.reset();
        if sender.borrow().as_ref() != Some(&credentials) {
            sender.send_replace(Some(credentials));
        }
        while changes.changed().await.is_ok() && version != 0 && *changes.borrow_and_update() == version {}
    }
}

fn read(key: &Key, secret: &Value, source: &Kubeconfig, policy: Policy) -> Credentials {
    let invalid = |error| Problem::new(Reason::KubeconfigInvalid, format!("{key}: {error}"));
    let keys: Vec<_> = secret["data"].as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
    let picked = kubeconfig::pick_key(&keys, source.key.as_deref()).map_err(invalid)?;
    let bytes = BASE64_STANDARD.decode(secret["data"][picked].as_str().unwrap_or_default()).unwrap_or_default();
    Ok((kubeconfig::read(&bytes, source.context.as_deref(), policy).map_err(invalid)?, picked.into()))
}
