//! Follows the provisioner's CA, which SecretStores get unless the Platform names another.
//!
//! Kubernetes publishes it in each namespace, and gives Pods their copy from there.

use chandler_client::{Backoff, kubeconfig::ca_bundle, request};
use chandler_core::{
    json::ObjectExt,
    object::{Key, Kind},
};
use rustls::pki_types::{CertificateDer, pem::PemObject};

use super::{Shared, cache::Urgency};

const CONFIG_MAP: &str = "kube-root-ca.crt";

/// Keeps `shared.own_ca` current, and calls `known` whenever it is. Never returns.
pub async fn follow(shared: &Shared, mut known: impl FnMut()) {
    let (config, operator_namespace) = (&shared.settings.config, shared.operator_namespace());
    let own = config.root_cert.as_deref().unwrap_or_default();
    let mut changes = shared.config_maps.listen(Key::new(Kind::ConfigMap, operator_namespace, CONFIG_MAP));
    let path = format!("/api/v1/namespaces/{operator_namespace}/configmaps/{CONFIG_MAP}");
    // An operator outside the cluster may reach it through a proxy, whose CA is not the published one.
    let (mut is_own, mut backoff) = (config.root_cert_file.is_some(), Backoff::default());
    loop {
        changes.mark_unchanged();
        let read = request::get_optional(&shared.provisioner.client, &path).await;
        let pem = read.iter().flatten().find_map(|it| it.entry("ca.crt")).unwrap_or_default();
        let published: Vec<_> =
            CertificateDer::pem_slice_iter(pem.as_bytes()).map_while(Result::ok).map(|der| der.to_vec()).collect();
        is_own |= published.iter().any(|certificate| own.contains(certificate));
        if is_own && !published.is_empty() {
            let bundle = Some(ca_bundle(&published));
            let before = std::mem::replace(&mut *shared.own_ca.lock(), bundle.clone());
            shared.announce(Urgency::change_if(before != bundle));
        }
        known();
        if read.is_ok() {
            backoff.reset();
            let _ = changes.changed().await;
        } else {
            tokio::time::sleep(backoff.pause()).await;
        }
    }
}
