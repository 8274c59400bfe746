//! Builds a `kube::Client` that a slow, dead or hostile API server cannot hold up.
//!
//! kube's default stack speaks HTTP/1.1, so each watch takes a connection and a dead one goes unnoticed. It also retries
//! for minutes, and reads answers of any size. This stack shares one pinged HTTP/2 connection from hyper's pool, and
//! passes each request through the guards in [`layers`].

mod connector;
mod executor;
mod layers;
mod once;
mod route;
#[cfg(test)]
mod tests;
mod tls;
mod verifier;
mod wire;

use std::{
    fmt,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
};

use http::{HeaderValue, Request, Response, Version, header};
use hyper::body::Incoming;
use hyper_util::{client::legacy, rt::TokioTimer};
use kube::client::{Body, ConfigExt, retry::RetryPolicy};
use secrecy::ExposeSecret;
use tower::{BoxError, ServiceBuilder, retry::RetryLayer};

use crate::{Fence, Timeouts, tunnel::Passage};
use connector::Connector;
use executor::Executor;
use layers::{BodyLimit, Deadline, FencedBody, ListLimit, Refusals, Unprocessed, WriteFence, layer, send_fenced};
use route::Route;

pub use connector::server_name;
pub(crate) use connector::{dial_unverified, secure};
pub use once::{send_once, send_pinned};
pub use route::load_config;
pub use tls::prefer_x25519;
pub(crate) use tls::server_builder;

const PRODUCT: &str = concat!("chandler/", env!("CARGO_PKG_VERSION"));
/// It names the Pod, so that a cluster's audit log tells the replicas apart.
static USER_AGENT: LazyLock<HeaderValue> = LazyLock::new(|| {
    let with_pod = std::env::var("POD_NAME").ok().and_then(|pod| format!("{PRODUCT} ({pod})").try_into().ok());
    with_pod.unwrap_or(HeaderValue::from_static(PRODUCT))
});

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub timeouts: Timeouts,
    /// For an answer that is not a watch.
    pub body_bytes: usize,
    /// For one page of a list: more than one object can come to, and less than a page of large ones would cost.
    pub page_bytes: usize,
    /// For one event of a watch, and for an error's body.
    pub line_bytes: usize,
    /// Whether a request that gets 429, 503 or 504 is sent again, for up to some minutes.
    pub retries_when_busy: bool,
}

impl Options {
    pub const DEFAULT: Self = Self {
        timeouts: Timeouts::DEFAULT,
        body_bytes: 64 << 20,
        page_bytes: 12 << 20,
        line_bytes: 8 << 20,
        retries_when_busy: false,
    };

    /// For a command's own cluster.
    pub const PATIENT: Self = Self { timeouts: Timeouts::PATIENT, retries_when_busy: true, ..Self::DEFAULT };
}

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

/// A client for one API server. Clones share its pool.
#[derive(Clone)]
pub struct Connection {
    pub client: kube::Client,
    multiplexed: Arc<AtomicBool>,
}

impl Connection {
    /// Whether the last answer came over HTTP/2. If so, watches share one connection, and pings
    /// find out when it dies; over HTTP/1.1 only a request can tell.
    pub fn multiplexed(&self) -> bool {
        self.multiplexed.load(Ordering::Relaxed)
    }

    /// Whether one is a clone of the other.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.multiplexed, &other.multiplexed)
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").field("multiplexed", &self.multiplexed()).finish_non_exhaustive()
    }
}

/// Must be called within a Tokio runtime. Nothing is dialled until the first request.
///
/// `config` is trusted: its files are read and its commands are run. A member is therefore
/// reached through its [`ClusterAccessor`](crate::ClusterAccessor).
pub fn build(config: &kube::Config, fence: Fence) -> Result<Connection, ClientError> {
    build_with(config, fence, Options::DEFAULT)
}

/// As [`build`], with other options.
pub fn build_with(config: &kube::Config, fence: Fence, options: Options) -> Result<Connection, ClientError> {
    if !matches!(config.cluster_url.scheme_str(), Some("https" | "http")) {
        return Err(ClientError::Server);
    }
    assemble(config, &Route::for_server(config)?, fence, options)
}

/// As [`build`], for a member behind a tunnel.
pub(crate) fn build_through(config: &kube::Config, passage: &Passage, fence: Fence) -> Result<Connection, ClientError> {
    let options = Options { timeouts: passage.timeouts(), ..Options::DEFAULT };
    assemble(config, &Route::Tunnel(passage.clone()), fence, options)
}

fn assemble(config: &kube::Config, route: &Route, fence: Fence, options: Options) -> Result<Connection, ClientError> {
    let token = config.auth_info.token.as_ref();
    // kube panics on a token that is no header value.
    if token.is_some_and(|token| HeaderValue::from_str(token.expose_secret()).is_err()) {
        return Err(ClientError::Credential);
    }
    let (timeouts, secret) = (options.timeouts, token.or(config.auth_info.password.as_ref()));
    let authorization = config.auth_layer().map_err(|_| ClientError::Credential)?;
    let connector = connector::build(config, route, timeouts.connect)?;
    let multiplexed = Arc::new(AtomicBool::new(false));
    let last_was_http2 = multiplexed.clone();
    let (executor, tasks) = Executor::new();
    let pool = pool(connector, executor, timeouts);
    // A request goes down this list, and its answer comes up.
    let service = ServiceBuilder::new()
        .layer(layer(WriteFence(fence.clone())))
        .layer(layer(ListLimit))
        .layer(layer(Refusals::new(secret, timeouts.retry_after)))
        .layer(layer(BodyLimit { options: Arc::new(options), tasks }))
        .option_layer(options.retries_when_busy.then(|| RetryLayer::new(RetryPolicy::server_retry())))
        .layer(layer(Deadline { read: timeouts.read, write: timeouts.write, probe: timeouts.probe }))
        .map_response(move |response: Response<Incoming>| {
            last_was_http2.store(response.version() == Version::HTTP_2, Ordering::Relaxed);
            response
        })
        .map_request(|mut request: Request<Body>| {
            request.headers_mut().insert(header::USER_AGENT, USER_AGENT.clone());
            request
        })
        .layer(config.base_uri_layer())
        .option_layer(authorization)
        .layer(config.extra_headers_layer().map_err(|_| ClientError::Credential)?)
        .map_err(BoxError::from)
        .retry(Unprocessed::default())
        .service_fn(move |request| send_fenced(&pool, &fence, request));
    Ok(Connection { client: kube::Client::new(service, &config.default_namespace), multiplexed })
}

/// The sizes bound what a server can have buffered here before it is read.
fn pool(connector: Connector, executor: Executor, timeouts: Timeouts) -> legacy::Client<Connector, FencedBody> {
    legacy::Client::builder(executor)
        .timer(TokioTimer::new())
        // The pool takes a connection that carries only watches for idle, and would dial a second.
        .pool_idle_timeout(None)
        .pool_max_idle_per_host(8)
        .http1_max_buf_size(64 << 10)
        .http2_initial_stream_window_size(128 << 10)
        .http2_initial_connection_window_size(1 << 20)
        // Remembering the answers' headers would take 7 KiB, mostly for audit IDs that never come again.
        .http2_header_table_size(0)
        .http2_keep_alive_interval(timeouts.ping_interval)
        .http2_keep_alive_timeout(timeouts.ping)
        .http2_keep_alive_while_idle(true)
        .build(connector)
}
