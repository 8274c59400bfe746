//! The TLS settings of a client.

use std::sync::{Arc, OnceLock};

use base64::{Engine, engine::general_purpose::STANDARD};
use kube::client::ConfigExt;
use rustls::{
    ClientConfig, ConfigBuilder, ServerConfig,
    client::Resumption,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WantsServerCert,
    sign::{CertifiedKey, SingleCertAndKey},
};
use secrecy::ExposeSecret;

use super::verifier::Verifier;
use crate::{ClientError, signing};

/// Has every client of this process offer X25519 first, as kubectl does. rustls begins with P-384, which takes 2 ms on
/// each side of each connection.
pub fn prefer_x25519() {
    // It fails if the program has chosen already.
    let _ = provider().install_default();
}

/// The start of a server's settings.
pub(crate) fn server_builder() -> ConfigBuilder<ServerConfig, WantsServerCert> {
    let builder = ServerConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions();
    builder.expect("ring supports the default TLS versions").with_no_client_auth()
}

#[allow(deprecated, reason = "ring is the provider that kube uses")]
fn provider() -> CryptoProvider {
    use rustls::crypto::ring;
    let kx_groups = vec![ring::kx_group::X25519, ring::kx_group::SECP256R1, ring::kx_group::SECP384R1];
    CryptoProvider { kx_groups, ..ring::default_provider() }
}

pub(super) fn settings(config: &kube::Config) -> Result<ClientConfig, ClientError> {
    let auth = &config.auth_info;
    let mut settings = if auth.exec.is_some() {
        // A plugin may give a certificate. Only the operator's or the user's own kubeconfig has one.
        config.rustls_client_config().map_err(|_| ClientError::Certificates)?
    } else {
        let mut settings = trust(config)?;
        if let Some(chain) = load(auth.client_certificate_data.as_deref(), auth.client_certificate.as_deref())? {
            let key = load(auth.client_key_data.as_ref().map(ExposeSecret::expose_secret), auth.client_key.as_deref())?;
            let identity = key.and_then(|key| identity(&chain, &key)).ok_or(ClientError::Identity)?;
            settings.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
        }
        settings
    };
    // A Pod's CA is a file, which kube's verifier reads again when it rotates.
    let bundle = config.root_cert.as_ref().filter(|_| !config.accept_invalid_certs && config.root_cert_file.is_none());
    if let Some(verifier) = bundle.and_then(|bundle| Verifier::new(bundle, settings.crypto_provider().clone())) {
        settings.dangerous().set_certificate_verifier(Arc::new(verifier));
    }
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

/// PEM that is given inline, or else in a file. A member's kubeconfig never names one.
fn load(data: Option<&str>, file: Option<&str>) -> Result<Option<Vec<u8>>, ClientError> {
    match data {
        Some(data) => {
            STANDARD.decode(data.split_whitespace().collect::<String>()).map(Some).or(Err(ClientError::Identity))
        }
        None => file.map(std::fs::read).transpose().or(Err(ClientError::Certificates)),
    }
}

/// rustls' usual way in parses the certificate, and so refuses the X.509 version 1 that
/// `openssl x509 -req` writes and Kubernetes accepts. Judging it is the server's job.
fn identity(chain: &[u8], key: &[u8]) -> Option<CertifiedKey> {
    let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<Vec<_>, _>>().ok()?;
    let key = signing::key(&PrivateKeyDer::from_pem_slice(key).ok()?)?;
    (!chain.is_empty()).then(|| CertifiedKey::new(chain, key))
}
