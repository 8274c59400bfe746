//! When a member's credential expires.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use secrecy::ExposeSecret;
use x509_cert::{Certificate, der::Decode};

use super::claims::TokenClaims;
use crate::RestConfig;

/// When the token or the client certificate expires, if it says.
pub fn expiry(rest_config: &RestConfig) -> Option<Timestamp> {
    lifetimes(rest_config).map(|(_, expires)| expires).min()
}

/// When two thirds of the life of the token or the client certificate are over, if it says.
pub(super) fn two_thirds_over(rest_config: &RestConfig) -> Option<Timestamp> {
    let by_life = |(issued, expires): (Option<Timestamp>, Timestamp)| {
        expires.checked_sub(expires.duration_since(issued?) / 3).ok()
    };
    lifetimes(rest_config).map(by_life).min()?
}

/// For the token and the client certificate, when it was issued if it says, and when it expires.
fn lifetimes(rest_config: &RestConfig) -> impl Iterator<Item = (Option<Timestamp>, Timestamp)> {
    let (auth, claims) = (rest_config.config().auth_info, claims(rest_config));
    let token = claims.expiry().map(|expires| (claims.issued(), expires));
    let certificate = auth.client_certificate_data.and_then(|chain| {
        let der = CertificateDer::from_pem_slice(&BASE64_STANDARD.decode(chain).ok()?).ok()?;
        let certificate = Certificate::from_der(&der).ok()?;
        let validity = certificate.tbs_certificate().validity();
        let [from, until] = [validity.not_before, validity.not_after]
            .map(|it| Timestamp::UNIX_EPOCH.checked_add(it.to_unix_duration()).ok());
        Some((from, until?))
    });
    token.into_iter().chain(certificate)
}

pub(super) fn claims(rest_config: &RestConfig) -> TokenClaims {
    rest_config.config().auth_info.token.map(|token| TokenClaims::of(token.expose_secret())).unwrap_or_default()
}
