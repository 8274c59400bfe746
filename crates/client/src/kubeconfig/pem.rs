//! The certificates and the key in a kubeconfig, checked now so that a fault is named by its field.

use base64::{Engine, engine::general_purpose::STANDARD};
use pem::{EncodeConfig, LineEnding, Pem};
use rustls::{
    InconsistentKeys, RootCertStore,
    pki_types::{
        CertificateDer, PrivateKeyDer,
        pem::{PemObject, SectionKind},
    },
    sign::CertifiedKey,
};

use super::{KubeconfigError, section::Section};
use crate::signing;

/// A client certificate chain and its key, as plain PEM whatever their first layout.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Identity {
    pub chain: String,
    pub key: String,
}

/// As in Go, a bundle serves if any of its blocks is a certificate.
pub(super) fn roots(cluster: Section<'_>, field: &'static str) -> Result<Option<Vec<Vec<u8>>>, KubeconfigError> {
    let Some(bundle) = cluster.data(field)? else { return Ok(None) };
    let usable = |der: &CertificateDer<'_>| RootCertStore::empty().add(der.clone()).is_ok();
    let mut roots: Vec<_> = certificates(&bundle).filter(usable).map(|der| der.to_vec()).collect();
    roots.sort_unstable();
    roots.dedup();
    if roots.is_empty() {
        Err(KubeconfigError::NoCertificate { section: cluster.name, field })
    } else {
        Ok(Some(roots))
    }
}

/// As in kubectl, a key without a certificate is ignored.
pub(super) fn identity(user: Section<'_>) -> Result<Option<Identity>, KubeconfigError> {
    let field = "client-certificate-data";
    let Some(chain) = user.data(field)? else { return Ok(None) };
    let chain: Vec<_> = certificates(&chain).collect();
    if chain.is_empty() {
        return Err(KubeconfigError::NoCertificate { section: user.name, field });
    }
    let key = private_key(&user.data("client-key-data")?.ok_or(KubeconfigError::CertificateWithoutKey)?)?;
    let signer = signing::key(&key).ok_or(KubeconfigError::UnsupportedKey)?;
    let pair = CertifiedKey::new(chain, signer);
    // Any other error is a certificate that rustls cannot parse, such as X.509 version 1. It can still be sent.
    if pair.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        return Err(KubeconfigError::KeyMismatch);
    }
    let label = match key {
        PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
        PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
        _ => "PRIVATE KEY",
    };
    let chain = pair.cert.iter().map(|der| block("CERTIFICATE", der)).collect();
    Ok(Some(Identity { chain, key: block(label, key.secret_der()) }))
}

/// The blocks that decode. Each is read alone, so that a damaged one does not hide the rest.
fn blocks(pem: &[u8]) -> impl Iterator<Item = (SectionKind, Vec<u8>)> {
    const BEGIN: &str = "-----BEGIN ";
    let text = String::from_utf8_lossy(pem);
    let decode = |block| <(SectionKind, Vec<u8>)>::from_pem_slice(format!("{BEGIN}{block}").as_bytes()).ok();
    text.split(BEGIN).skip(1).filter_map(decode).collect::<Vec<_>>().into_iter()
}

fn certificates(pem: &[u8]) -> impl Iterator<Item = CertificateDer<'static>> {
    blocks(pem).filter(|(kind, _)| *kind == SectionKind::Certificate).map(|(_, der)| der.into())
}

/// As in Go, the content decides the key's format, and not the block's label.
fn private_key(pem: &[u8]) -> Result<PrivateKeyDer<'static>, KubeconfigError> {
    let is_key =
        |kind| matches!(kind, SectionKind::PrivateKey | SectionKind::RsaPrivateKey | SectionKind::EcPrivateKey);
    let (_, der) = blocks(pem).find(|(kind, _)| is_key(*kind)).ok_or(KubeconfigError::NoKey)?;
    PrivateKeyDer::try_from(der).map_err(|_| KubeconfigError::NoKey)
}

/// Certificates as base64 PEM, the form that kubeconfigs and SecretStores have them in.
pub fn ca_bundle(certificates: &[Vec<u8>]) -> String {
    STANDARD.encode(certificates.iter().map(|der| block("CERTIFICATE", der)).collect::<String>())
}

fn block(label: &str, der: &[u8]) -> String {
    pem::encode_config(&Pem::new(label, der), EncodeConfig::new().set_line_ending(LineEnding::LF))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Another spelling would rewrite every SecretStore of a fleet.
    #[test]
    fn a_bundle_has_lines_of_64_characters_that_end_in_a_line_feed() {
        let block = |lines: &str| format!("-----BEGIN CERTIFICATE-----\n{lines}\n-----END CERTIFICATE-----\n");
        let line = "A".repeat(64);
        let text = block(&line) + &block(&format!("{line}\nAA=="));
        assert_eq!(ca_bundle(&[vec![0; 48], vec![0; 49]]), STANDARD.encode(text));
    }
}
