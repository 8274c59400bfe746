//! A cluster as an OpenID issuer that another trusts.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Cluster;

impl Cluster {
    /// Restarts the API server with its own address as the issuer of its tokens, and lets anyone read its keys.
    pub async fn become_issuer(&self) {
        let url = self.url();
        let flags =
            [format!("--service-account-issuer={url}"), format!("--service-account-jwks-uri={url}/openid/v1/jwks")];
        self.restart_with(&[&flags[0], &flags[1]]).await;
        let role = "--clusterrole=system:service-account-issuer-discovery";
        self.kubectl(&["create", "clusterrolebinding", "issuer", role, "--group=system:unauthenticated"])
            .await
            .success();
    }

    /// Restarts the API server so that it accepts the issuer's tokens for this audience, as the users `hub:<subject>`.
    pub async fn trust(&self, issuer: &Self, audience: &str) {
        let jwt = json!({
            "issuer": { "url": issuer.url(), "audiences": [audience], "certificateAuthority": issuer.ca_pem() },
            "claimMappings": { "username": { "claim": "sub", "prefix": "hub:" } },
        });
        let config = json!({ "apiVersion": "apiserver.config.k8s.io/v1beta1", "kind": "AuthenticationConfiguration", "jwt": [jwt] });
        let file = self.file("authentication-config", &config.to_string());
        self.restart_with(&[&format!("--authentication-config={}", file.display())]).await;
    }

    /// The answer to a TokenRequest, signed with this issuer's own key. The API server grants no less than ten minutes.
    pub fn short_token(&self, subject: &str, audience: &str, life: Duration) -> Value {
        let now = Timestamp::now();
        let (issued, expires) = (now.as_second(), (now + life).as_second());
        let claims = json!({ "iss": self.url(), "sub": subject, "aud": [audience], "iat": issued, "exp": expires });
        let expiry = Timestamp::from_second(expires).expect("a time of this era").to_string();
        json!({ "status": { "token": self.sign(&claims), "expirationTimestamp": expiry } })
    }
}
