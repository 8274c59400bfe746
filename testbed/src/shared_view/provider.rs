//! A real OpenID provider, over HTTPS with a CA of its own.

use std::path::Path;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Guest, Login};
use crate::{
    eventually,
    http::Http,
    node::HOST,
    pki::Pki,
    port::Port,
    process::{self, Process, scratch_dir},
    tools,
};

/// It is killed on drop.
pub struct OidcProvider {
    pub issuer: String,
    pub ca: String,
    /// The view that its clients are registered for.
    pub view_url: String,
    _process: (Process, Port, TempDir),
}

impl OidcProvider {
    pub const CLIENT: &str = "chandler";
    pub const OTHER_CLIENT: &str = "other";
    /// Of both clients.
    pub const SECRET: &str = "hunter-of-the-client";

    pub async fn start(view_url: &str) -> Self {
        Self::at("127.0.0.1", view_url).await
    }

    /// At the address that a real node's Pods reach.
    pub async fn for_pods(view_url: &str) -> Self {
        Self::at(HOST, view_url).await
    }

    async fn at(host: &str, view_url: &str) -> Self {
        let (dir, port, pki) = (scratch_dir("oidc"), Port::reserve(), Pki::generate("oidc").expect("make a CA"));
        let issuer = format!("https://{host}:{}", port.address.port());
        let settings = json!({
            "issuer": issuer,
            "cert": pki.server.certificate,
            "key": pki.server.key,
            "clients": [Self::CLIENT, Self::OTHER_CLIENT],
            "secret": Self::SECRET,
            "redirect": format!("{view_url}/signed-in"),
        });
        let mut command = process::command(Path::new("node"));
        command.arg(tools::oidc_provider().await);
        command.arg(process::write(dir.path().join("settings.json"), &settings.to_string()));
        let (mut process, http) = (Process::spawn(&mut command, dir.path().join("log")), Http::trusting(&pki.ca));
        eventually("the OpenID provider answers", async || {
            process.assert_running();
            http.send(http::Request::get(format!("{issuer}/jwks")).body(Default::default())?).await
        })
        .await;
        Self { issuer, ca: pki.ca, view_url: view_url.to_owned(), _process: (process, port, dir) }
    }

    /// The chart's values for a view that trusts it. The Secret `oidc` is to have [`Self::SECRET`].
    pub fn chart_values(&self) -> Value {
        let oidc = json!({
            "issuerURL": self.issuer,
            "clientID": Self::CLIENT,
            "clientSecretRef": { "name": "oidc" },
            "caBundle": self.ca,
        });
        json!({ "enabled": true, "url": self.view_url, "oidc": oidc })
    }

    /// What that client would be given for this person.
    pub async fn id_token(&self, client: &str, login: Login<'_>) -> String {
        let (guest, issuer, verifier) = (Guest::of(self), &self.issuer, "v".repeat(43));
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes()));
        let own = format!("client_id={client}&redirect_uri={}/signed-in", self.view_url);
        let asked = format!(
            "response_type=code&scope=openid+email+profile&code_challenge_method=S256&code_challenge={challenge}"
        );
        let back = guest.log_in(&format!("{issuer}/auth?{own}&{asked}"), login).await;
        let code =
            back.split(['?', '&']).find(|it| it.starts_with("code=")).unwrap_or_else(|| panic!("{back} has no code"));
        let form = format!(
            "{own}&{code}&grant_type=authorization_code&code_verifier={verifier}&client_secret={}",
            Self::SECRET
        );
        let answer = guest.send("POST", &format!("{issuer}/token"), &[], &form).await.into_body();
        let tokens: Value = serde_json::from_str(&answer).unwrap_or_default();
        tokens["id_token"].as_str().unwrap_or_else(|| panic!("there is no ID token in {answer}")).to_owned()
    }
}
