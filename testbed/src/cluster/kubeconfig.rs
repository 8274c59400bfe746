//! Kubeconfigs for a cluster.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::Cluster;

#[derive(Clone, Copy, Debug)]
pub enum Route {
    Direct,
    /// Through the cluster's [`Proxy`](crate::Proxy), under its path prefix if it has one.
    Proxied,
}

#[derive(Clone, Copy, Debug)]
pub enum Auth<'a> {
    AdminToken,
    AdminCertificate,
    Token(&'a str),
}

impl Cluster {
    /// A kubeconfig in YAML, whose cluster, user and context all have the cluster's name.
    pub fn kubeconfig(&self, route: Route, auth: Auth<'_>) -> String {
        let server = match route {
            Route::Direct => self.url(),
            Route::Proxied => self.proxy.url(),
        };
        let credentials = match auth {
            Auth::AdminToken => format!("token: \"{}\"", self.admin_token()),
            Auth::Token(token) => format!("token: \"{token}\""),
            Auth::AdminCertificate => format!(
                "client-certificate-data: {}\n    client-key-data: {}",
                BASE64_STANDARD.encode(&self.pki.admin.certificate),
                BASE64_STANDARD.encode(&self.pki.admin.key),
            ),
        };
        let (name, ca) = (&self.name, BASE64_STANDARD.encode(self.ca_pem()));
        format!(
            "\
apiVersion: v1
kind: Config
current-context: {name}
clusters:
- name: {name}
  cluster:
    server: {server}
    certificate-authority-data: {ca}
contexts:
- name: {name}
  context:
    cluster: {name}
    user: {name}
users:
- name: {name}
  user:
    {credentials}
"
        )
    }
}
