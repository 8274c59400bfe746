//! hyper's connector: TCP, then the proxy if there is one, then TLS.

use std::time::Duration;

use chandler_core::object::{Cause, Failure};
use http::Uri;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::{
    client::{
        legacy::connect::{
            HttpConnector,
            proxy::{SocksV5, Tunnel},
        },
        proxy::matcher::Intercept,
    },
    rt::TokioIo,
};
use rustls::{ClientConfig, pki_types::ServerName};
use tokio::net::TcpStream;
use tower::{BoxError, ServiceExt, timeout, util::BoxCloneSyncService};

use super::{Route, tls};
use crate::{ClientError, failure};

const KEEPALIVE_IDLE: Duration = Duration::from_secs(10);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(5);
const KEEPALIVE_PROBES: u32 = 2;
const SOCKS_PORT: u16 = 1080;

/// A byte stream to the server, which is inside TLS already when the proxy is an HTTPS one.
type Routed = MaybeHttpsStream<TokioIo<TcpStream>>;
type Dialler<Stream> = BoxCloneSyncService<Uri, Stream, BoxError>;
pub(super) type Connector = Dialler<MaybeHttpsStream<Routed>>;

pub(super) fn build(config: &kube::Config, route: &Route, limit: Duration) -> Result<Connector, ClientError> {
    let settings = tls::settings(config)?;
    let route = match route {
        Route::Direct => Dialler::new(tcp().map_response(MaybeHttpsStream::Http).map_err(BoxError::from)),
        Route::Proxy(proxy) => through(proxy, settings.clone())?,
    };
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(settings).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = ServerName::try_from(name).map_err(|_| ClientError::ServerName)?;
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let secured = builder.enable_http1().enable_http2().wrap_connector(route);
    Ok(Dialler::new(timeout::Timeout::new(secured, limit).map_err(move |error| {
        if error.is::<timeout::error::Elapsed>() {
            Failure::new(Cause::Unreachable, format!("no connection within {limit:?}")).into()
        } else {
            error
        }
    })))
}

pub(super) fn port(url: &Uri) -> u16 {
    url.port_u16().unwrap_or(match url.scheme_str() {
        Some("https") => 443,
        Some("http") => 80,
        _ => SOCKS_PORT,
    })
}

fn tcp() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEPALIVE_IDLE));
    tcp.set_keepalive_interval(Some(KEEPALIVE_INTERVAL));
    tcp.set_keepalive_retries(Some(KEEPALIVE_PROBES));
    tcp
}

/// As in kubectl, an HTTPS proxy is verified against the cluster's CA.
fn through(proxy: &Intercept, settings: ClientConfig) -> Result<Dialler<Routed>, ClientError> {
    let to_proxy = HttpsConnector::from((tcp(), settings));
    let route = if matches!(proxy.uri().scheme_str(), Some("http" | "https")) {
        let mut tunnel = Tunnel::new(proxy.uri().clone(), to_proxy);
        if let Some(login) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(login.clone());
        }
        Dialler::new(tunnel.map_err(BoxError::from))
    } else {
        let mut socks = SocksV5::new(with_port("http", proxy.uri()).ok_or(ClientError::Proxy)?, to_proxy);
        if let Some((name, password)) = proxy.raw_auth() {
            socks = socks.with_auth(name.into(), password.into());
        }
        Dialler::new(socks.map_err(BoxError::from))
    };
    // Both kinds of proxy would take a missing port for 443, whatever the scheme.
    let route = route.map_request(|server: Uri| with_port("https", &server).unwrap_or(server));
    Ok(Dialler::new(route.map_err(|error| BoxError::from(at_proxy(&*error)))))
}

pub(super) fn at_proxy(error: &(dyn std::error::Error + 'static)) -> Failure {
    let Failure { cause, detail } = failure::transport(error);
    Failure::new(cause, format!("at the proxy: {detail}"))
}

fn with_port(scheme: &str, url: &Uri) -> Option<Uri> {
    format!("{scheme}://{}:{}", url.host()?, port(url)).parse().ok()
}
