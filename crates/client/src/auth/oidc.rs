//! Tokens of the provisioner's own issuer, for a member that trusts it.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Name, OidcAuth, Side};
use chandler_core::object::{Cause, Problem, explain};
use kube::Client;
use secrecy::ExposeSecret;
use serde_json::json;

use super::{
    Located, invalid, no_identity,
    renewed::{Issued, Issuer, Pool, Renewed},
};
use crate::credential::{MEMBER_ACCOUNT, TokenClaims, request_token};

/// The shortest that Kubernetes issues. Nothing revokes such a token, not even the end of its account.
const LIFE: Duration = Duration::from_secs(600);

/// The account `chandler-member` of the operator's namespace, as one client may use it.
pub struct MemberAccount {
    client: Client,
    namespace: Name,
    tokens: Pool<Renewed<Arc<str>>>,
}

impl MemberAccount {
    pub fn new(provisioner: &Client, operator_namespace: &Name) -> Self {
        Self { client: provisioner.clone(), namespace: operator_namespace.clone(), tokens: Pool::new() }
    }

    pub(super) fn tokens(&self, audience: &str) -> Arc<Renewed<Arc<str>>> {
        self.tokens.get(audience, || {
            let (client, namespace) = (self.client.clone(), self.namespace.clone());
            Renewed::start(Tokens { client, namespace, audience: audience.to_owned() })
        })
    }
}

struct Tokens {
    client: Client,
    namespace: Name,
    audience: String,
}

impl Issuer for Tokens {
    type Token = Arc<str>;
    const SERVICE: &'static str = "the provisioner";

    async fn issue(&mut self, _: bool) -> Result<Issued<Arc<str>>, Problem> {
        let request = json!({ "spec": { "expirationSeconds": LIFE.as_secs(), "audiences": [self.audience] } });
        let granted = request_token(&self.client, &self.namespace, MEMBER_ACCOUNT, &request).await;
        let account = format!("ServiceAccount/{}/{MEMBER_ACCOUNT}", self.namespace);
        let (token, expiry) = granted.map_err(|failure| match failure.cause {
            Cause::NotFound => no_identity(format!("{account} does not exist: upgrade the chart, or create it")),
            Cause::Forbidden => {
                no_identity(format!("{account}: {failure}: run this as a user who may create its tokens"))
            }
            _ => explain(&account, Side::Provisioner, ("", "serviceaccounts/token"), &failure),
        })?;
        let claims = TokenClaims::of(token.expose_secret());
        if claims.issuer() == Some(self.audience.as_str()) || self.audience.contains("kubernetes.default") {
            return Err(invalid("auth.oidc.audience is one that the provisioner accepts too: choose another"));
        }
        // Both times are the provisioner's, so this machine's clock does not count.
        let granted = claims.issued().and_then(|issued| Duration::try_from(expiry.duration_since(issued)).ok());
        Ok(Issued::lasting(token.expose_secret().into(), granted.unwrap_or(LIFE)))
    }
}

pub(super) fn locate(auth: &OidcAuth) -> Located {
    let encoded = |ca: &String| if ca.contains("-----BEGIN") { BASE64_STANDARD.encode(ca) } else { ca.clone() };
    Located { server: auth.server.clone(), ca: auth.ca_bundle.as_ref().map(encoded) }
}
