//! What is kept of a kubeconfig.

use std::{fmt, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use ring::digest;
use serde_json::json;

use super::{
    KubeconfigError, Policy,
    cluster::{self, ApiServer},
    section::Section,
    user::{Credentials, Login},
};

/// An API server and the credentials for it; cheap to clone. Names, comments and layout do not
/// count in equality, so a Secret that is merely rewritten needs no new client.
#[derive(Clone, PartialEq, Eq)]
pub struct RestConfig(Arc<(ApiServer, Credentials)>);

impl RestConfig {
    pub(super) fn new(endpoint: ApiServer, credentials: Credentials) -> Self {
        Self(Arc::new((endpoint, credentials)))
    }

    /// For a server whose tokens come with each request. `ca` is base64 of PEM.
    pub(crate) fn without_credentials(server: &str, ca: Option<&str>) -> Result<Self, KubeconfigError> {
        let entry = json!({ "cluster": { "server": server, "certificate-authority-data": ca } });
        let (endpoint, _) = cluster::read(Section::within(&entry, "cluster")?, Policy::default())?;
        Ok(Self::new(endpoint, Credentials { login: None, identity: None }))
    }

    /// The server's URL, with no userinfo and no trailing slash.
    pub fn url(&self) -> &str {
        &self.0.0.url
    }

    /// A digest of the set of CA certificates that is the same in every process. `None` when the
    /// kubeconfig has none.
    pub fn ca_fingerprint(&self) -> Option<u64> {
        let digest = digest::digest(&digest::SHA256, &self.0.0.roots.as_ref()?.concat());
        digest.as_ref().first_chunk().copied().map(u64::from_be_bytes)
    }

    /// Settings for [`connection::build`](crate::connection::build). They name no file and no command.
    pub(crate) fn config(&self) -> kube::Config {
        let (endpoint, credentials) = &*self.0;
        let mut config = kube::Config::new(endpoint.uri.clone());
        config.root_cert = endpoint.roots.clone();
        config.tls_server_name = endpoint.server_name.clone();
        config.accept_invalid_certs = endpoint.skip_verification;
        config.proxy_url = endpoint.proxy.clone();
        config.default_retry = false;
        let auth = &mut config.auth_info;
        match &credentials.login {
            Some(Login::Token(token)) => auth.token = Some(token.as_str().into()),
            Some(Login::Basic { name, password }) => {
                auth.username = Some(name.clone());
                auth.password = Some(password.as_str().into());
            }
            None => {}
        }
        if let Some(identity) = &credentials.identity {
            auth.client_certificate_data = Some(STANDARD.encode(&identity.chain));
            auth.client_key_data = Some(STANDARD.encode(&identity.key).into());
        }
        config
    }
}

impl fmt::Debug for RestConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RestConfig").field("url", &self.url()).finish_non_exhaustive()
    }
}
