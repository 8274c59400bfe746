//! When a member's credential expires, and when one that `chandler join` made is renewed.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Interval, keys};
use chandler_core::object::annotation;
use jiff::Timestamp;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use secrecy::ExposeSecret;
use serde_json::Value;
use x509_cert::{Certificate, der::Decode};

use super::claims::TokenClaims;
use crate::RestConfig;

const SHORTEST_WAIT: Duration = Duration::from_secs(5);

/// When the token or the client certificate expires, if it says.
pub fn expiry(rest_config: &RestConfig) -> Option<Timestamp> {
    lifetimes(rest_config).map(|(_, expires)| expires).min()
}

/// When the credential should have been replaced: by the operator if `chandler join` made it, and otherwise by
/// whatever keeps it, once two thirds of its life are over.
pub fn renewal_due(secret: &Value, rest_config: &RestConfig) -> Option<Timestamp> {
    let by_life = |(issued, expires): (Option<Timestamp>, Timestamp)| {
        expires.checked_sub(expires.duration_since(issued?) / 3).ok()
    };
    Renewal::of(secret, rest_config).map(|renewal| renewal.due).or_else(|| lifetimes(rest_config).map(by_life).min()?)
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

/// How the Secret of a joined cluster asks to be renewed.
pub struct Renewal {
    pub ttl: Duration,
    pub due: Timestamp,
}

impl Renewal {
    /// After the Secret's interval or a third of the token's life, whichever comes first, which leaves
    /// the rest for the cluster to be out of reach.
    pub fn of(secret: &Value, rest_config: &RestConfig) -> Option<Self> {
        let setting = |key| Some(Interval::try_from(annotation(secret, key)?.to_owned()).ok()?.get());
        let (ttl, interval) = (setting(keys::CREDENTIAL_TTL)?, setting(keys::RENEW_AFTER)?);
        let claims = claims(rest_config);
        let (issued, expires) = (claims.issued()?, claims.expiry()?);
        let granted = Duration::try_from(expires.duration_since(issued)).ok()?;
        Some(Self { ttl, due: issued.checked_add(interval.min(granted / 3).max(SHORTEST_WAIT)).ok()? })
    }
}
