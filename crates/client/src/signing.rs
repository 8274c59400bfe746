//! The keys that a client can prove its certificate with.

use std::sync::Arc;

use p521::{
    SecretKey,
    ecdsa::{DerSignature, signature::Signer as _},
    pkcs8::{DecodePrivateKey, EncodePublicKey},
};
use rustls::{
    SignatureAlgorithm, SignatureScheme,
    crypto::ring::sign::any_supported_type,
    pki_types::{PrivateKeyDer, SubjectPublicKeyInfoDer},
    sign::{Signer, SigningKey},
};

pub(super) fn key(der: &PrivateKeyDer<'_>) -> Option<Arc<dyn SigningKey>> {
    any_supported_type(der).ok().or_else(|| Some(Arc::new(P521::read(der)?)))
}

/// Kubernetes accepts this curve, and ring lacks it. The key's `Debug` shows nothing of it.
#[derive(Clone, Debug)]
struct P521(p521::ecdsa::SigningKey);

impl P521 {
    fn read(der: &PrivateKeyDer<'_>) -> Option<Self> {
        let key = match der {
            PrivateKeyDer::Pkcs8(der) => SecretKey::from_pkcs8_der(der.secret_pkcs8_der()).ok(),
            PrivateKeyDer::Sec1(der) => SecretKey::from_sec1_der(der.secret_sec1_der()).ok(),
            _ => None,
        };
        key.map(|key| Self(key.into()))
    }
}

impl SigningKey for P521 {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&self.scheme()).then(|| Box::new(self.clone()) as _)
    }

    fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'_>> {
        Some(p521::PublicKey::from(self.0.verifying_key()).to_public_key_der().ok()?.into_vec().into())
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::ECDSA
    }
}

impl Signer for P521 {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        let signature: DerSignature =
            self.0.try_sign(message).map_err(|_| rustls::Error::General("the client's key cannot sign".into()))?;
        Ok(signature.as_bytes().to_vec())
    }

    fn scheme(&self) -> SignatureScheme {
        SignatureScheme::ECDSA_NISTP521_SHA512
    }
}
