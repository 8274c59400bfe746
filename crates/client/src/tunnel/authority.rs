//! A CA by which relays know the operator. The shared view knows its API by another.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::keys;
use chandler_core::object::secret_data;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::NoServerSessionStorage,
    sign::CertifiedKey,
};
use serde_json::{Value, json};
use x509_cert::{Certificate, der::Decode, ext::pkix};

use crate::{connection, signing};

/// The name of its Secret, in the operator's namespace.
pub const AUTHORITY: &str = keys::TUNNEL_CA;
/// What the operator's certificate is for, whatever its URL.
pub(super) const SERVER_NAME: &str = "chandler-tunnel";

const NO_CERTIFICATE: &str = "tls.crt must hold the certificate of a CA, in PEM";
const NO_KEY: &str =
    "tls.key must hold the key of tls.crt as PKCS #8, which starts with BEGIN PRIVATE KEY; `openssl pkey` converts one";

/// A certificate and its key, in PEM.
#[derive(Clone, PartialEq)]
pub struct Authority {
    certificate: String,
    key: String,
}

impl Authority {
    /// Neither this nor what it signs expires. A site cannot be told of a new CA while it is off, and its clock may be wrong.
    pub fn generate() -> Result<Self, rcgen::Error> {
        Self::generate_as("Chandler tunnel CA")
    }

    pub fn generate_as(common_name: &str) -> Result<Self, rcgen::Error> {
        let (key, mut params) = (new_key()?, named(common_name, Vec::new())?);
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok(Self { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() })
    }

    pub fn read(secret: &Value) -> Self {
        let [certificate, key] =
            ["tls.crt", "tls.key"].map(|key| String::from_utf8_lossy(&secret_data(secret, key)).into_owned());
        Self { certificate, key }
    }

    pub fn certificate(&self) -> &str {
        &self.certificate
    }

    pub fn manifest(&self) -> Value {
        let [certificate, key] = [&self.certificate, &self.key].map(|pem| BASE64_STANDARD.encode(pem));
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": { "name": AUTHORITY, "labels": { keys::MANAGED_BY: keys::MANAGER } },
            "type": "kubernetes.io/tls",
            "data": { "tls.crt": certificate, "tls.key": key },
        })
    }

    /// The listener's TLS settings, with a new key that is never stored.
    pub fn server(&self) -> Result<Arc<ServerConfig>, &'static str> {
        self.server_for(SERVER_NAME)
    }

    pub fn server_for(&self, name: &str) -> Result<Arc<ServerConfig>, &'static str> {
        let certificate = CertificateDer::from_pem_slice(self.certificate.as_bytes()).ok();
        let certificate = certificate.filter(|it| is_ca(it)).ok_or(NO_CERTIFICATE)?;
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes()).or(Err(NO_KEY))?;
        let pair = CertifiedKey::new(vec![certificate.clone()], signing::key(&key).ok_or(NO_KEY)?);
        pair.keys_match().or(Err(NO_KEY))?;
        let key = KeyPair::try_from(key.secret_der()).or(Err(NO_KEY))?;
        let issuer = Issuer::from_ca_cert_der(&certificate, key).or(Err(NO_CERTIFICATE))?;
        let issue = || {
            let (key, mut params) = (new_key()?, named(name, vec![name.to_owned()])?);
            params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
            Ok::<_, rcgen::Error>((params.signed_by(&key, &issuer)?.der().clone(), key.serialize_der()))
        };
        let (own, key) = issue().or(Err(NO_KEY))?;
        let builder = connection::server_builder();
        let mut config = builder.with_single_cert(vec![own], PrivateKeyDer::Pkcs8(key.into())).or(Err(NO_KEY))?;
        (config.session_storage, config.send_tls13_tickets) = (Arc::new(NoServerSessionStorage {}), 0);
        Ok(Arc::new(config))
    }
}

/// With rcgen's own choice, P-384, the logins after a failover would take several times the CPU.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

fn is_ca(der: &[u8]) -> bool {
    let Ok(certificate) = Certificate::from_der(der) else { return false };
    matches!(certificate.tbs_certificate().get_extension::<pkix::BasicConstraints>(), Ok(Some((_, it))) if it.ca)
}

fn named(common_name: &str, hosts: Vec<String>) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    Ok(params)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_given_ca_that_cannot_sign_is_refused_by_the_name_of_its_key() {
        let [one, other] = [(); 2].map(|()| Authority::generate().unwrap());
        assert!(Authority::read(&one.manifest()).server().is_ok());
        assert_eq!(Authority { key: other.key, ..one }.server().err(), Some(NO_KEY));
        let leaf = rcgen::generate_simple_self_signed(["a.example.com".to_owned()]).unwrap();
        let leaf = Authority { certificate: leaf.cert.pem(), key: leaf.signing_key.serialize_pem() };
        assert_eq!(leaf.server().err(), Some(NO_CERTIFICATE));
        assert_eq!(Authority::read(&json!({})).server().err(), Some(NO_CERTIFICATE));
    }
}
