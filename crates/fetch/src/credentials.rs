//! What a source's Secret gives.

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Cloud, Reason};
use chandler_client::auth::registry_login;
use chandler_core::{document, json::ObjectExt, object::secret_data};
use http::HeaderValue;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::Value;

use crate::{FetchError, git::SshLogin};

/// The first serves the API.
pub(super) const DOCKER_HUB: [&str; 3] = ["registry-1.docker.io", "index.docker.io", "docker.io"];

/// It is not `Debug`, so it cannot reach a log.
#[derive(Default)]
pub struct SourceCredentials {
    authorization: Option<HeaderValue>,
    /// The `auths` of a `.dockerconfigjson`.
    registries: Value,
    pub(super) roots: Vec<Vec<u8>>,
    pub(super) ssh: Option<SshLogin>,
    /// Its registries get a password that comes from this process's identity.
    pub(super) cloud: Option<Cloud>,
}

impl SourceCredentials {
    pub fn read(secret: &Value) -> Result<Self, FetchError> {
        let fault = |cause: &str| FetchError::unfetched(format!("secretRef: Secret {} {cause}", secret.name()));
        // `echo` and editors end a value with a line break.
        let text = |key| {
            Some(String::from_utf8_lossy(&secret_data(secret, key)).trim_end_matches(['\r', '\n']).to_owned())
                .filter(|it| !it.is_empty())
        };
        let ssh = match (text("identity"), text("known_hosts")) {
            (Some(identity), Some(known_hosts)) => {
                let [identity, known_hosts] = [identity, known_hosts].map(|it| document::without_marks(&it));
                Some(SshLogin {
                    identity: identity.trim().replace('\r', ""),
                    passphrase: text("password"),
                    known_hosts,
                })
            }
            (Some(_), None) => return Err(fault("has an identity, but no known_hosts to check the server by: add it")),
            (None, _) => None,
        };
        let authorization = match (text("username"), text("password"), text("bearerToken")) {
            (Some(user), Some(password), _) => Some(basic(&user, &password)),
            (None, None, token) => token.map(|token| format!("Bearer {token}")),
            (None, Some(_), _) if ssh.is_some() => None,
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
        if authorization.is_none() && config.is_null() && roots.is_empty() && ssh.is_none() {
            return Err(fault(
                "has none of username and password, bearerToken, .dockerconfigjson, ca.crt and identity: add one",
            ));
        }
        Ok(Self {
            authorization: authorization.transpose()?,
            registries: config["auths"].clone(),
            roots,
            ssh,
            cloud: None,
        })
    }

    /// Equal only for the same question under the same credentials, so that no caller gets what another may read.
    pub(super) fn key(&self, question: &[&str]) -> Vec<u8> {
        let ssh = self.ssh.as_ref().map(|it| (&it.identity, &it.passphrase, &it.known_hosts));
        let authorization = self.authorization.as_ref().map(HeaderValue::as_bytes);
        let all =
            serde_json::to_vec(&(question, authorization, &self.registries, &self.roots, ssh)).unwrap_or_default();
        ring::digest::digest(&ring::digest::SHA256, &all).as_ref().to_vec()
    }

    pub(super) fn anonymous(&self) -> Self {
        Self { roots: self.roots.clone(), ..Self::default() }
    }

    /// For the host, with any port, that the source names.
    pub(super) fn authorization(&self, host: &str) -> Option<HeaderValue> {
        let of_registry = || {
            let entry = self.entry(host)?;
            let plain = entry["username"].as_str().zip(filled(entry, "password"));
            let token = filled(entry, "registrytoken").map(|it| format!("Bearer {it}"));
            let encoded = filled(entry, "auth").map(|it| format!("Basic {it}"));
            header(&token.or(plain.map(|(user, password)| basic(user, password))).or(encoded)?)
        };
        self.authorization.clone().or_else(of_registry)
    }

    /// As [`Self::authorization`], for a registry that has asked for credentials.
    pub(super) async fn registry_authorization(&self, host: &str) -> Result<Option<HeaderValue>, FetchError> {
        let Some(cloud) = self.cloud else { return Ok(self.authorization(host)) };
        let (user, password) = registry_login(cloud, host).await.map_err(|it| it.with_reason(Reason::FetchFailed))?;
        Ok(header(&basic(&user, &password)))
    }

    /// What `az acr login` stores. A registry's token service gives an access token for it.
    pub(super) fn identity_token(&self, host: &str) -> Option<&str> {
        filled(self.entry(host).filter(|_| self.authorization.is_none() && self.cloud.is_none())?, "identitytoken")
    }

    /// Docker keeps other tokens below the address of a login, so the shortest counts.
    fn entry(&self, host: &str) -> Option<&Value> {
        let registry = |server: &str| {
            let host = server.rsplit("://").next().and_then(|it| it.split('/').next()).unwrap_or_default();
            let host = host.to_ascii_lowercase();
            if DOCKER_HUB.contains(&&*host) { DOCKER_HUB[0].to_owned() } else { host }
        };
        let is_login = |entry: &Value| {
            ["auth", "password", "identitytoken", "registrytoken"].iter().any(|key| filled(entry, key).is_some())
        };
        let logins = self.registries.as_object()?.iter().filter(|(_, entry)| is_login(entry));
        let own = logins.filter(|(server, _)| registry(server) == registry(host));
        own.min_by_key(|(server, _)| server.len()).map(|(_, entry)| entry)
    }
}

fn filled<'a>(entry: &'a Value, key: &str) -> Option<&'a str> {
    entry[key].as_str().filter(|it| !it.is_empty())
}

fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

pub(super) fn header(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn docker_hubs_login_counts_under_each_of_its_names_and_for_no_other_host() {
        let auths = json!({
            "docker.io": {},
            "https://index.docker.io/v1/": { "auth": "bG9naW4=", "username": "", "password": "" },
            "https://index.docker.io/v1/access-token": { "auth": "b3RoZXI=" },
        });
        let config = BASE64_STANDARD.encode(json!({ "auths": auths }).to_string());
        let credentials = SourceCredentials::read(&json!({ "data": { ".dockerconfigjson": config } })).unwrap();
        for host in ["docker.io", "registry-1.docker.io", "index.docker.io"] {
            assert_eq!(credentials.authorization(host).unwrap(), "Basic bG9naW4=", "{host}");
        }
        assert_eq!(credentials.authorization("docker.io.example.com"), None);
    }

    fn read(entries: &[(&str, &str)]) -> Result<SourceCredentials, FetchError> {
        let data: Value = entries.iter().map(|(key, value)| (*key, BASE64_STANDARD.encode(value))).collect();
        SourceCredentials::read(&json!({ "metadata": { "name": "login" }, "data": data }))
    }

    #[test]
    fn a_secret_gives_one_sensitive_header() {
        let config = |entry: Value| json!({ "auths": { "https://A.test/v2": entry } }).to_string();
        let (plain, token) =
            (json!({ "username": "u", "password": "p" }), json!({ "auth": "x", "registrytoken": "r" }));
        let cases: [(&[(&str, &str)], _); 7] = [
            (&[("username", "u\n"), ("password", "p\r\n")], Some("Basic dTpw")),
            (&[("username", "u"), ("password", "p"), ("bearerToken", "t")], Some("Basic dTpw")),
            (&[("username", ""), ("bearerToken", "t\n")], Some("Bearer t")),
            (&[(".dockerconfigjson", &config(plain.clone()))], Some("Basic dTpw")),
            (&[(".dockerconfigjson", &config(token))], Some("Bearer r")),
            (&[(".dockerconfigjson", &config(plain)), ("bearerToken", "t")], Some("Bearer t")),
            (&[(".dockerconfigjson", &config(json!({})))], None),
        ];
        for (entries, expected) in cases {
            let credentials = read(entries).unwrap();
            let found = credentials.authorization("a.test");
            assert_eq!(found.as_ref().map(|it| it.to_str().unwrap()), expected, "{entries:?}");
            assert!(
                found.is_none_or(|it| it.is_sensitive()) && credentials.anonymous().authorization("a.test").is_none()
            );
        }
    }

    #[test]
    fn a_secret_that_cannot_work_is_named_and_not_quoted() {
        for (key, value, expected) in [
            ("password", "hunter", "only one of"),
            ("bearerToken", "hunter\nmore", "not one line"),
            (".dockerconfigjson", "{hunter", "not JSON"),
            ("ca.crt", "hunter", "no PEM certificate"),
            ("identity", "hunter", "no known_hosts"),
            ("token", "hunter", "has none of"),
        ] {
            let error = read(&[(key, value)]).err().unwrap().problem.to_string();
            assert!(error.contains("Secret login") && error.contains(expected) && !error.contains("hunter"), "{error}");
        }
    }
}
