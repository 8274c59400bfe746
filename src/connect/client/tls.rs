//! The TLS settings of a client.

use std::sync::{Arc, OnceLock};

use base64::{Engine, engine::general_purpose::STANDARD};
use kube::client::ConfigExt;
use rustls::{
    ClientConfig,
    client::Resumption,
    crypto::ring::sign::any_supported_type,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use secrecy::ExposeSecret;

use super::ClientError;

pub(super) fn settings(config: &kube::Config) -> Result<ClientConfig, ClientError> {
    let auth = &config.auth_info;
    let mut settings = if auth.exec.is_some() || auth.client_certificate.is_some() || auth.client_key.is_some() {
        // Only the operator's own kubeconfig may keep its certificate elsewhere.
        config.rustls_client_config().map_err(|_| ClientError::Certificates)?
    } else {
        let mut settings = trust(config)?;
        if let Some(chain) = &auth.client_certificate_data {
            let key = auth.client_key_data.as_ref().map(ExposeSecret::expose_secret);
            let identity = key.and_then(|key| identity(chain, key)).ok_or(ClientError::Identity)?;
            settings.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
        }
        settings
    };
    // A session cache costs memory in each client, and a shared one would mix up their identities.
    settings.resumption = Resumption::disabled();
    Ok(settings)
}

/// Settings that verify the server as `config` asks, and present no certificate.
fn trust(config: &kube::Config) -> Result<ClientConfig, ClientError> {
    /// The system's roots are many, so all the clients that need them share one copy.
    static SYSTEM: OnceLock<ClientConfig> = OnceLock::new();

    let mut bare = kube::Config::new(config.cluster_url.clone());
    let verifies = !config.accept_invalid_certs && config.cluster_url.scheme_str() == Some("https");
    if verifies && config.root_cert.is_none() && config.root_cert_file.is_none() {
        if let Some(shared) = SYSTEM.get() {
            return Ok(shared.clone());
        }
        let loaded = bare.rustls_client_config().map_err(|_| ClientError::NoSystemRoots)?;
        return Ok(SYSTEM.get_or_init(|| loaded).clone());
    }
    bare.root_cert = Some(config.root_cert.clone().unwrap_or_default());
    bare.root_cert_file = config.root_cert_file.clone();
    bare.accept_invalid_certs = config.accept_invalid_certs;
    bare.rustls_client_config().map_err(|_| ClientError::Certificates)
}

/// rustls' usual way in parses the certificate, and so refuses the X.509 version 1 that
/// `openssl x509 -req` writes and Kubernetes accepts. Judging it is the server's job.
fn identity(chain: &str, key: &str) -> Option<CertifiedKey> {
    let decode = |data: &str| STANDARD.decode(data.split_whitespace().collect::<String>()).ok();
    let chain = CertificateDer::pem_slice_iter(&decode(chain)?).collect::<Result<Vec<_>, _>>().ok()?;
    let key = any_supported_type(&PrivateKeyDer::from_pem_slice(&decode(key)?).ok()?).ok()?;
    (!chain.is_empty()).then(|| CertifiedKey::new(chain, key))
}
