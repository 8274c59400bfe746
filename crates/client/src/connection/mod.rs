//! Builds a `kube::Client` that a slow, dead or hostile API server cannot hold up.
//!
//! kube's own client speaks HTTP/1.1, so each watch takes a connection and a dead one goes
//! unnoticed; it also retries for minutes and reads answers of any size. This one shares a single
//! pinged HTTP/2 connection, gives each step a deadline, and leaves retries to its caller.

mod body;
mod dial;
mod gate;
mod http2;
mod lean;
mod once;
mod pool;
mod proxy;
#[cfg(test)]
mod tests;
mod tls;
mod verifier;

use std::{fmt, time::Duration};

pub use crate::fence::Fence;
pub use lean::LeanClient;
pub use once::send_once;
pub use tls::prefer_x25519;

/// The bounds on one client. `docs/kubeconfigs.md` lists the same numbers.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For the name lookup, the proxy, TCP and TLS together.
    pub connect: Duration,
    /// From the start of a request until the headers of its answer.
    pub headers: Duration,
    /// From the headers until the end of an answer that is not a watch.
    pub body: Duration,
    pub body_bytes: usize,
    /// For one event of a watch, and for an error's body.
    pub line_bytes: usize,
    pub ping_interval: Duration,
    pub ping_timeout: Duration,
    /// The longest that a `Retry-After` is obeyed.
    pub hold: Duration,
}

pub const LIMITS: Limits = Limits {
    connect: Duration::from_secs(5),
    headers: Duration::from_secs(15),
    body: Duration::from_secs(60),
    body_bytes: 64 << 20,
    line_bytes: 8 << 20,
    ping_interval: Duration::from_secs(7),
    ping_timeout: Duration::from_secs(5),
    hold: Duration::from_secs(8),
};

/// Why no client could be built. The sources are left out, since they may quote a credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClientError {
    #[error("the server's URL must start with https:// or http://")]
    Server,
    #[error("the credential could not be loaded; check the token, the token file or the exec plugin")]
    Credential,
    #[error(
        "the client certificate or its key cannot be used; use RSA, ECDSA P-256, P-384 or P-521, or Ed25519, in PEM"
    )]
    Identity,
    #[error("the CA or the client certificate could not be loaded; check that each is readable PEM")]
    Certificates,
    #[error("the kubeconfig has no CA and the system has no roots; add certificate-authority-data")]
    NoSystemRoots,
    #[error("tls-server-name must be a host name or an IP address")]
    ServerName,
    #[error("the proxy in proxy-url, HTTPS_PROXY or HTTP_PROXY must be an http://, https:// or socks5:// URL")]
    Proxy,
}

/// A client for one API server. Clones share its connections.
#[derive(Clone)]
pub struct Connection {
    pub client: kube::Client,
    /// The same without kube's queue.
    pub lean: LeanClient,
}

impl Connection {
    /// Whether the last answer came over HTTP/2. If so, watches share one connection, and pings
    /// find out when it dies; over HTTP/1.1 only a request can tell.
    pub fn multiplexed(&self) -> bool {
        self.lean.multiplexed()
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").field("multiplexed", &self.multiplexed()).finish_non_exhaustive()
    }
}

/// Must be called within a Tokio runtime. Nothing is dialled until the first request.
///
/// `config` is trusted: its files are read and its commands are run. A member's must therefore
/// come from [`RestConfig::config`](super::RestConfig::config).
pub fn build(config: &kube::Config, fence: Fence) -> Result<Connection, ClientError> {
    build_with(config, fence, LIMITS)
}

/// As [`build`], with other limits.
pub fn build_with(config: &kube::Config, fence: Fence, limits: Limits) -> Result<Connection, ClientError> {
    let lean = LeanClient::with_limits(config, fence, limits)?;
    let inner = lean.clone();
    let service = tower::service_fn(move |request| {
        let lean = inner.clone();
        async move { lean.send(request).await }
    });
    Ok(Connection { client: kube::Client::new(service, &config.default_namespace), lean })
}
