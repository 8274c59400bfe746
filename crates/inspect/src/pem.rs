//! The certificates in PEM text.

use chandler_client::kubeconfig;
use rustls::pki_types::{CertificateDer, pem::PemObject};

/// As DER, up to the first that is malformed.
pub fn certificates(pem: &[u8]) -> Vec<Vec<u8>> {
    CertificateDer::pem_slice_iter(pem).map_while(Result::ok).map(|der| der.to_vec()).collect()
}

/// The certificates of a PEM text and nothing else, as base64 PEM, spelt as the operator spells its own.
pub fn ca_bundle(pem: &[u8]) -> Option<String> {
    let certificates = certificates(pem);
    (!certificates.is_empty()).then(|| kubeconfig::ca_bundle(&certificates))
}
