//! What matters of a certificate that a chart has made.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use x509_cert::{
    Certificate,
    der::{Decode, oid::ObjectIdentifier},
};

use crate::object::Digest;

const SUBJECT_ALT_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.29.17");
const AUTHORITY_KEY: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.29.35");
const SUBJECT_KEY: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.29.14");

pub struct CertificateFacts {
    /// All that a chart can ask of it: its names, its issuer, its lifetime and the kind of its key.
    pub request: Digest,
    /// When two thirds of its life are over.
    pub renew_at: Timestamp,
    pub expires: Timestamp,
    pub authority_key: Vec<u8>,
    subject_key: Vec<u8>,
    public_key: Vec<u8>,
}

/// A block may be indented.
fn der(pem: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(pem.split("-----").nth(2)?.split_whitespace().collect::<String>()).ok()
}

fn contains(bytes: &[u8], part: &[u8]) -> bool {
    !part.is_empty() && memchr::memmem::find(bytes, part).is_some()
}

impl CertificateFacts {
    pub fn read(pem: &str) -> Option<Self> {
        let certificate = Certificate::from_der(&der(pem)?).ok()?;
        let content = certificate.tbs_certificate();
        let extension = |id| {
            let found = content.extensions().into_iter().flatten().find(|it| it.extn_id == id);
            found.map(|it| it.extn_value.as_bytes().to_vec()).unwrap_or_default()
        };
        let [from, expires] = [content.validity().not_before, content.validity().not_after]
            .map(|it| Timestamp::UNIX_EPOCH.checked_add(it.to_unix_duration()).ok());
        let (life, public_key) = (expires?.duration_since(from?), content.subject_public_key_info());
        let public_key = public_key.subject_public_key.raw_bytes().to_vec();
        let about =
            format!("{} {} {} {}", content.subject(), content.issuer(), (life.as_mins() + 30) / 60, public_key.len());
        Some(Self {
            request: Digest::of([about.into_bytes(), extension(SUBJECT_ALT_NAME)]),
            renew_at: expires?.checked_sub(life / 3).ok()?,
            expires: expires?,
            authority_key: extension(AUTHORITY_KEY),
            subject_key: extension(SUBJECT_KEY),
            public_key,
        })
    }

    pub fn is_issued_by(&self, issuer: &Self) -> bool {
        contains(&self.authority_key, issuer.subject_key.get(2..).unwrap_or_default())
    }

    /// An RSA or ECDSA key holds its public part. An Ed25519 key does not, so any of those may be the one.
    pub fn may_have_key(&self, pem: &str) -> bool {
        let Some(key) = der(pem) else { return false };
        contains(&key, self.public_key.get(16..40).unwrap_or_default())
            || (self.public_key.len() == 32 && key.len() == 48)
    }
}
