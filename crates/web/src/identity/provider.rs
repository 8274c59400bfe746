//! The OpenID provider: its addresses and keys, the exchange of a code, and the check of an ID token.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chandler_client::connection::send_once;
use chandler_core::{
    clip::one_line,
    object::{Cause, Failure},
};
use futures::future::BoxFuture;
use jiff::Timestamp;
use openidconnect::{
    AsyncHttpClient, AuthType, AuthorizationCode, ClaimsVerificationError, ClientId, ClientSecret, CsrfToken,
    DiscoveryError, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce,
    PkceCodeChallenge, PkceCodeVerifier, ProviderMetadataWithLogout, RedirectUrl, RequestTokenError, Scope,
    TokenResponse,
    core::{
        CoreAuthPrompt, CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreIdToken, CoreIdTokenVerifier,
        CoreJwsSigningAlgorithm as Algorithm,
    },
};
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};

use super::{ClaimMapping, Person};
use crate::call;

/// The view knows the client's secret, so a token that is signed with that proves nothing to the operator.
const ALGORITHMS: [Algorithm; 9] = [
    Algorithm::RsaSsaPkcs1V15Sha256,
    Algorithm::RsaSsaPkcs1V15Sha384,
    Algorithm::RsaSsaPkcs1V15Sha512,
    Algorithm::RsaSsaPssSha256,
    Algorithm::RsaSsaPssSha384,
    Algorithm::RsaSsaPssSha512,
    Algorithm::EcdsaP256Sha256,
    Algorithm::EcdsaP384Sha384,
    Algorithm::EdDsa,
];
/// How long the provider's keys are believed.
const KEPT: Duration = Duration::from_secs(600);
/// A stranger can send a token with an unknown key, so the provider is asked no more often than this.
const PAUSE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1 << 20;
const MAX_TOKEN_BYTES: usize = 32 << 10;

type Metadata = Arc<ProviderMetadataWithLogout>;
type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

#[derive(Clone)]
pub struct OidcOptions {
    pub issuer_url: String,
    pub client_id: String,
    /// As DER. They count beside the system's.
    pub roots: Vec<Vec<u8>>,
    pub mapping: ClaimMapping,
}

pub struct Provider {
    issuer: IssuerUrl,
    client_id: ClientId,
    mapping: ClaimMapping,
    https: Https,
    discovered: Mutex<Option<(Instant, Result<Metadata, String>)>>,
}

/// What ties the provider's answer to one sign-in.
pub struct Challenge {
    pub redirect_url: String,
    pub state: String,
    pub nonce: String,
    /// For PKCE, of 43 to 128 characters.
    pub verifier: String,
}

pub struct Verified {
    pub person: Person,
    pub expires: Timestamp,
}

/// It follows no redirect.
struct Https(Vec<Vec<u8>>);

impl<'c> AsyncHttpClient<'c> for Https {
    type Error = Failure;
    type Future = BoxFuture<'c, Result<HttpResponse, Failure>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            if request.uri().scheme_str() != Some("https") {
                return Err(Failure::new(Cause::Invalid, "it names an address that is not https://"));
            }
            call::whole(send_once(request, &self.0), PATIENCE, MAX_ANSWER_BYTES).await
        })
    }
}

impl Provider {
    /// Nothing is asked until it is needed, so a provider that is down keeps no Pod from starting.
    pub fn new(OidcOptions { issuer_url, client_id, roots, mapping }: OidcOptions) -> anyhow::Result<Self> {
        let issuer = IssuerUrl::new(issuer_url).ok().filter(|it| it.url().scheme() == "https");
        let issuer = issuer.context("--oidc-issuer-url must be an https:// URL, as the provider writes it in `iss`")?;
        Ok(Self {
            issuer,
            client_id: ClientId::new(client_id),
            mapping,
            https: Https(roots),
            discovered: Mutex::default(),
        })
    }

    async fn metadata(&self, max_age: Duration) -> anyhow::Result<Metadata> {
        let mut discovered = self.discovered.lock().await;
        let found = match discovered.clone() {
            Some((at, found)) if at.elapsed() < if found.is_ok() { max_age } else { PAUSE } => found,
            _ => {
                let found = ProviderMetadataWithLogout::discover_async(self.issuer.clone(), &self.https).await;
                let found = found.map(Arc::new).map_err(|error| match error {
                    DiscoveryError::Request(failure) => failure.to_string(),
                    other => one_line(&other.to_string(), 300),
                });
                *discovered = Some((Instant::now(), found.clone()));
                found
            }
        };
        found.map_err(|cause| {
            let remedy = "check the provider, ui.oidc.issuerURL and ui.oidc.caBundle";
            anyhow!("the provider {} cannot be asked: {cause}: {remedy}", self.issuer.as_str())
        })
    }

    async fn client(&self, secret: Option<&str>, challenge: &Challenge) -> anyhow::Result<Client> {
        let metadata = self.metadata(KEPT).await?;
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic = methods.is_none_or(|it| it.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let secret = secret.map(|it| ClientSecret::new(it.to_owned()));
        Ok(CoreClient::from_provider_metadata(Arc::unwrap_or_clone(metadata), self.client_id.clone(), secret)
            .set_redirect_uri(RedirectUrl::new(challenge.redirect_url.clone())?)
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody }))
    }

    /// Where the browser goes to sign in. With `asks_again`, the provider's own session does not suffice.
    pub async fn sign_in_url(
        &self,
        challenge: &Challenge,
        scopes: &[String],
        asks_again: bool,
    ) -> anyhow::Result<String> {
        let client = self.client(None, challenge).await?;
        let (state, nonce) = (CsrfToken::new(challenge.state.clone()), Nonce::new(challenge.nonce.clone()));
        let pkce = PkceCodeChallenge::from_code_verifier_sha256(&PkceCodeVerifier::new(challenge.verifier.clone()));
        let mut request = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, move || state, move || nonce)
            .set_pkce_challenge(pkce)
            .add_scopes(scopes.iter().filter(|it| it.as_str() != "openid").cloned().map(Scope::new));
        if asks_again {
            request = request.add_prompt(CoreAuthPrompt::Login);
        }
        let (url, ..) = request.url();
        ensure!(url.scheme() == "https", "the provider's address for signing in is not https://: check the provider");
        Ok(url.into())
    }

    /// Where a person ends the provider's own session, if it says.
    pub async fn sign_out_url(&self) -> Option<String> {
        let metadata = self.metadata(KEPT).await.ok()?;
        let mut url = metadata.additional_metadata().end_session_endpoint.as_ref()?.url().clone();
        url.query_pairs_mut().append_pair("client_id", self.client_id.as_str());
        (url.scheme() == "https").then(|| url.into())
    }

    /// The ID token, which is still to be verified.
    pub async fn redeem(&self, code: &str, secret: Option<&str>, challenge: &Challenge) -> anyhow::Result<String> {
        let client = self.client(secret, challenge).await?;
        let request = client.exchange_code(AuthorizationCode::new(code.to_owned()))?;
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(challenge.verifier.clone()));
        match request.request_async(&self.https).await {
            Ok(tokens) => Ok(tokens.id_token().context("the provider gave no ID token")?.to_string()),
            Err(RequestTokenError::ServerResponse(refusal)) => {
                bail!("the provider refused the code: {}", one_line(refusal.error().as_ref(), 100))
            }
            Err(RequestTokenError::Request(failure)) => bail!("the provider cannot be asked: {failure}"),
            // The answer may hold a token.
            Err(_) => bail!("the provider's answer cannot be read"),
        }
    }

    /// `nonce` is that of the sign-in, for whoever began it.
    pub async fn verify(&self, id_token: &str, nonce: Option<&str>) -> anyhow::Result<Verified> {
        ensure!(id_token.len() <= MAX_TOKEN_BYTES, "the ID token passes 32 KiB: have the provider list fewer groups");
        let metadata = self.metadata(KEPT).await?;
        let mut checked = self.check(&metadata, id_token, nonce);
        if matches!(checked, Err(ClaimsVerificationError::SignatureVerification(_))) {
            // The provider may have a new key.
            let metadata = self.metadata(PAUSE).await?;
            checked = self.check(&metadata, id_token, nonce);
        }
        let expires = checked.map_err(|error| {
            anyhow!(match error {
                ClaimsVerificationError::Expired(_) => "the ID token has expired",
                ClaimsVerificationError::InvalidAudience(_) => "the ID token is for another client",
                ClaimsVerificationError::InvalidIssuer(_) => "the ID token is of another issuer",
                ClaimsVerificationError::InvalidNonce(_) => "the ID token is of another sign-in",
                ClaimsVerificationError::SignatureVerification(_) =>
                    "the ID token is not signed with the provider's key",
                _ => "the ID token cannot be read",
            })
        })?;
        let payload = BASE64_URL_SAFE_NO_PAD.decode(id_token.split('.').nth(1).unwrap_or_default()).unwrap_or_default();
        let claims: Value = serde_json::from_slice(&payload).unwrap_or_default();
        let expires = Timestamp::from_second(expires).unwrap_or(Timestamp::MAX);
        Ok(Verified { person: self.mapping.person(&claims)?, expires })
    }

    /// Returns when it expires.
    fn check(&self, metadata: &Metadata, id_token: &str, nonce: Option<&str>) -> Result<i64, ClaimsVerificationError> {
        let token: CoreIdToken = id_token.parse().map_err(|_| ClaimsVerificationError::Other(String::new()))?;
        let verifier = CoreIdTokenVerifier::new_public_client(
            self.client_id.clone(),
            self.issuer.clone(),
            metadata.jwks().clone(),
        )
        .set_allowed_algs(ALGORITHMS)
        .set_other_audience_verifier_fn(|_| true);
        let claims = match nonce {
            Some(nonce) => token.claims(&verifier, &Nonce::new(nonce.to_owned()))?,
            None => token.claims(&verifier, |_: Option<&Nonce>| Ok::<(), String>(()))?,
        };
        // A token may name further audiences only if it was issued to this client.
        match claims.authorized_party().map_or(claims.audiences().len() == 1, |party| *party == self.client_id) {
            true => Ok(claims.expiration().timestamp()),
            false => Err(ClaimsVerificationError::InvalidAudience(String::new())),
        }
    }
}
