//! What a source's Secret gives.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::HeaderValue;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::Value;

use super::Setback;
use crate::{json::ObjectExt, object::secret_data};

/// It is not `Debug`, so it cannot reach a log.
#[derive(Default)]
pub struct SourceCredentials {
    authorization: Option<HeaderValue>,
    /// The `auths` of a `.dockerconfigjson`.
    registries: Value,
    pub(super) roots: Vec<Vec<u8>>,
}

impl SourceCredentials {
    pub fn read(secret: &Value) -> Result<Self, Setback> {
        let fault = |cause: &str| Setback::unfetched(format!("secretRef: Secret {} {cause}", secret.name()));
        // `echo` and editors end a value with a line break.
        let text = |key| {
            Some(String::from_utf8_lossy(&secret_data(secret, key)).trim_end_matches(['\r', '\n']).to_owned())
                .filter(|it| !it.is_empty())
        };
        let authorization = match (text("username"), text("password"), text("bearerToken")) {
            (Some(user), Some(password), _) => Some(basic(&user, &password)),
            (None, None, token) => token.map(|token| format!("Bearer {token}")),
            _ => return Err(fault("has only one of username and password: add the other")),
        };
        let authorization = authorization
            .map(|it| header(&it).ok_or_else(|| fault("has a bearerToken that is not one line of text: correct it")));
        let config = text(".dockerconfigjson").map(|it| serde_json::from_str::<Value>(&it)).transpose();
        let config =
            config.map_err(|_| fault("has a .dockerconfigjson that is not JSON: correct it"))?.unwrap_or_default();
        let pem = secret_data(secret, "ca.crt");
        let roots: Vec<_> = CertificateDer::pem_slice_iter(&pem).flatten().map(|it| it.to_vec()).collect();
        if roots.is_empty() && !pem.is_empty() {
            return Err(fault("has a ca.crt that is no PEM certificate: correct it"));
        }
        if authorization.is_none() && config.is_null() && roots.is_empty() {
            return Err(fault("has none of username and password, bearerToken, .dockerconfigjson and ca.crt: add one"));
        }
        Ok(Self { authorization: authorization.transpose()?, registries: config["auths"].clone(), roots })
    }

    pub(super) fn anonymous(&self) -> Self {
        Self { roots: self.roots.clone(), ..Self::default() }
    }

    /// For the host, with any port, that the source names.
    pub(super) fn authorization(&self, host: &str) -> Option<HeaderValue> {
        let is_for_host = |server: &str| {
            let server = server.rsplit("://").next().and_then(|it| it.split('/').next()).unwrap_or_default();
            server.strip_prefix("index.").filter(|it| *it == "docker.io").unwrap_or(server) == host
        };
        let of_registry = || {
            let (_, entry) = self.registries.as_object()?.iter().find(|(server, _)| is_for_host(server))?;
            let plain = entry["username"]
                .as_str()
                .zip(entry["password"].as_str())
                .map(|(user, password)| basic(user, password));
            header(&plain.or_else(|| Some(format!("Basic {}", entry["auth"].as_str()?)))?)
        };
        self.authorization.clone().or_else(of_registry)
    }
}

fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

pub(super) fn header(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}
