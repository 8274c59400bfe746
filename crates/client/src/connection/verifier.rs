//! Verifies a server against a kubeconfig's CA bundle, which may hold the server's own certificate.
//!
//! Go, and so kubectl, trusts a certificate that is itself in the bundle, whoever signed it and whether or not it is a
//! CA. Only the search for an issuer is left out then: name, dates, purpose and the handshake's signature still count.

use std::sync::Arc;

use ring::digest::{Digest, SHA256, digest};
use rustls::{
    CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::CryptoProvider,
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};
use x509_cert::{
    Certificate,
    der::{
        Decode,
        oid::db::rfc5280::{ANY_EXTENDED_KEY_USAGE, ID_KP_SERVER_AUTH},
    },
    ext::pkix::ExtendedKeyUsage,
};

#[derive(Debug)]
pub(super) struct Verifier {
    by_issuer: Arc<WebPkiServerVerifier>,
    /// Of each certificate in the bundle.
    digests: Vec<Digest>,
}

impl Verifier {
    pub fn new(bundle: &[Vec<u8>], provider: Arc<CryptoProvider>) -> Option<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(bundle.iter().map(|der| der.as_slice().into()));
        let by_issuer = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build().ok()?;
        Some(Self { by_issuer, digests: bundle.iter().map(|der| digest(&SHA256, der)).collect() })
    }
}

fn check_dates_and_purpose(der: &[u8], now: UnixTime) -> Result<(), CertificateError> {
    let certificate = Certificate::from_der(der).or(Err(CertificateError::BadEncoding))?;
    let content = certificate.tbs_certificate();
    if now.as_secs() < content.validity().not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet);
    }
    if now.as_secs() > content.validity().not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired);
    }
    match content.get_extension::<ExtendedKeyUsage>().or(Err(CertificateError::BadEncoding))? {
        Some((_, usages)) if !usages.0.iter().any(|it| [ID_KP_SERVER_AUTH, ANY_EXTENDED_KEY_USAGE].contains(it)) => {
            Err(CertificateError::InvalidPurpose)
        }
        _ => Ok(()),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let by_issuer = self.by_issuer.verify_server_cert(own, intermediates, name, ocsp, now);
        let presented = digest(&SHA256, own);
        if by_issuer.is_ok() || self.digests.iter().all(|known| known.as_ref() != presented.as_ref()) {
            return by_issuer;
        }
        let parsed = ParsedCertificate::try_from(own)?;
        check_dates_and_purpose(own, now)?;
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_issuer.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_issuer.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.by_issuer.supported_verify_schemes()
    }
}
