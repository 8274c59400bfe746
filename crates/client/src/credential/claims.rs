//! What a token that is a JWT says. The signature is not checked: this only guides its renewal, and reports.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chandler_core::json::{items, view};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

/// The values stay JSON, since an odd one must not hide the others.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TokenClaims {
    aud: Value,
    sub: Value,
    iat: Value,
    exp: Value,
    #[serde(rename = "kubernetes.io")]
    kubernetes: Value,
}

#[derive(Default, Deserialize)]
struct KubernetesClaim<'a> {
    #[serde(borrow)]
    serviceaccount: AccountClaim<'a>,
}

#[derive(Default, Deserialize)]
struct AccountClaim<'a> {
    uid: &'a str,
}

impl TokenClaims {
    /// Empty for a token that is no JWT.
    pub fn of(token: &str) -> Self {
        let payload = token.split('.').nth(1).and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok());
        payload.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub fn has_audience(&self, audience: &str) -> bool {
        self.aud == audience || items(&self.aud).any(|it| it == audience)
    }

    pub fn subject(&self) -> Option<&str> {
        self.sub.as_str()
    }

    pub fn issued(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.iat.as_i64()?).ok()
    }

    pub fn expiry(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.exp.as_i64()?).ok()
    }

    pub fn account_uid(&self) -> &str {
        view::<KubernetesClaim>(&self.kubernetes).serviceaccount.uid
    }
}
