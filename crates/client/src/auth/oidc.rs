//! Tokens of the provisioner's own issuer, for a member that trusts it.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Name, OidcAuth, Side};
use chandler_core::object::{Cause, Problem, explain};
use jiff::Timestamp;
use kube::Client;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use super::{
    Located, invalid, no_identity,
    renewed::{Issued, Issuer, Renewed},
};
use crate::credential::{MEMBER_ACCOUNT, TokenClaims, request_token};

/// The shortest that Kubernetes issues. Nothing revokes such a token, not even the end of its account.
const LIFE: Duration = Duration::from_secs(600);

/// The account `chandler-member` of the operator's namespace, as one client may use it.
#[derive(Clone)]
pub struct MemberAccount {
    client: Client,
    namespace: Name,
}

impl MemberAccount {
    pub fn new(provisioner: &Client, operator_namespace: &Name) -> Self {
        Self { client: provisioner.clone(), namespace: operator_namespace.clone() }
    }

    pub(super) fn tokens(&self, audience: &str) -> Renewed<Arc<str>> {
        Renewed::start(Tokens { account: self.clone(), audience: audience.to_owned(), is_checked: false })
    }

    /// With no audience, the token is for all that the provisioner accepts.
    async fn mint(&self, audiences: &[&str]) -> Result<(SecretString, Timestamp), Problem> {
        let request = json!({ "spec": { "expirationSeconds": LIFE.as_secs(), "audiences": audiences } });
        let granted = request_token(&self.client, &self.namespace, MEMBER_ACCOUNT, &request).await;
        let account = format!("ServiceAccount/{}/{MEMBER_ACCOUNT}", self.namespace);
        granted.map_err(|failure| match failure.cause {
            Cause::NotFound => no_identity(format!("{account} does not exist: upgrade the chart, or create it")),
            Cause::Forbidden => {
                no_identity(format!("{account}: {failure}: run this as a user who may create its tokens"))
            }
            _ => explain(&account, Side::Provisioner, ("", "serviceaccounts/token"), &failure),
        })
    }
}

struct Tokens {
    account: MemberAccount,
    audience: String,
    /// The provisioner refuses this audience, so a token is worthless there whatever rights the account is given.
    is_checked: bool,
}

impl Issuer for Tokens {
    type Token = Arc<str>;
    const SERVICE: &'static str = "the provisioner";

    async fn issue(&mut self) -> Result<Issued<Arc<str>>, Problem> {
        if !self.is_checked {
            let (own, _) = self.account.mint(&[]).await?;
            if TokenClaims::of(own.expose_secret()).has_audience(&self.audience) {
                return Err(invalid("auth.oidc.audience is one that the provisioner accepts too: choose another"));
            }
            self.is_checked = true;
        }
        let (token, expiry) = self.account.mint(&[self.audience.as_str()]).await?;
        // Both times are the provisioner's, so this machine's clock does not count.
        let issued = TokenClaims::of(token.expose_secret()).issued();
        let granted = issued.and_then(|issued| Duration::try_from(expiry.duration_since(issued)).ok());
        Ok(Issued::lasting(token.expose_secret().into(), granted.unwrap_or(LIFE)))
    }
}

pub(super) fn locate(auth: &OidcAuth) -> Located {
    let encoded = |ca: &String| if ca.contains("-----BEGIN") { BASE64_STANDARD.encode(ca) } else { ca.clone() };
    Located { server: auth.server.clone(), ca: auth.ca_bundle.as_ref().map(encoded) }
}
