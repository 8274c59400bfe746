//! hyper's connector: TCP and the proxy if there is one, or else a tunnel; then TLS.

use std::{sync::Arc, time::Duration};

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
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::{TlsConnector, client::TlsStream};
use tower::{BoxError, ServiceExt, timeout, util::BoxCloneSyncService};

use super::{Route, tls, wire::Wire};
use crate::{ClientError, failure};

const KEEPALIVE_IDLE: Duration = Duration::from_secs(10);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(5);
const KEEPALIVE_PROBES: u32 = 2;
const SOCKS_PORT: u16 = 1080;

/// A byte stream to the server, which is inside TLS already when the proxy is an HTTPS one.
type Routed = MaybeHttpsStream<TokioIo<Wire>>;
type Dialler<Stream> = BoxCloneSyncService<Uri, Stream, BoxError>;
pub(super) type Connector = Dialler<MaybeHttpsStream<Routed>>;

pub(super) fn build(config: &kube::Config, route: &Route, limit: Duration) -> Result<Connector, ClientError> {
    let settings = tls::settings(config)?;
    let route = along(route, probed_tcp(), &settings)?;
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

fn along(route: &Route, tcp: HttpConnector, settings: &ClientConfig) -> Result<Dialler<Routed>, ClientError> {
    let wire = |stream: TokioIo<TcpStream>| TokioIo::new(Wire::Tcp(stream.into_inner()));
    let tcp = Dialler::new(tcp.map_response(wire).map_err(BoxError::from));
    Ok(match route {
        Route::Direct => Dialler::new(tcp.map_response(MaybeHttpsStream::Http)),
        Route::Proxy(proxy) => through(proxy, tcp, settings.clone())?,
        Route::Tunnel(passage) => {
            let passage = passage.clone();
            Dialler::new(tower::service_fn(move |_: Uri| {
                let passage = passage.clone();
                async move {
                    let stream = Wire::Tunnel(Box::new(passage.open().await?));
                    Ok::<Routed, BoxError>(MaybeHttpsStream::Http(TokioIo::new(stream)))
                }
            }))
        }
    })
}

/// A relay's way to the operator, for HTTP/1.1. The certificate at `url` is not verified, since it may be that of any
/// Ingress or inspecting proxy: what passes here has to be inside TLS of its own. `limit` is for TCP alone.
pub(crate) async fn dial_unverified(
    url: &Uri,
    proxy: Option<&Uri>,
    limit: Duration,
) -> Result<MaybeHttpsStream<Routed>, Failure> {
    let connector =
        unverified(url, proxy, limit).map_err(|error| Failure::new(Cause::Unreachable, error.to_string()))?;
    connector.oneshot(url.clone()).await.map_err(|error| failure::transport(&*error))
}

fn unverified(url: &Uri, proxy: Option<&Uri>, limit: Duration) -> Result<Connector, ClientError> {
    let mut config = kube::Config::new(url.clone());
    (config.proxy_url, config.accept_invalid_certs) = (proxy.cloned(), true);
    let (route, unverified) = (Route::for_server(&config)?, tls::settings(&config)?);
    let for_proxy = match &route {
        // It may be told a password, so it is verified, against the system's roots.
        Route::Proxy(proxy) => tls::settings(&kube::Config::new(proxy.uri().clone()))?,
        _ => unverified.clone(),
    };
    let mut tcp = tcp();
    tcp.set_connect_timeout(Some(limit));
    let builder = HttpsConnectorBuilder::new().with_tls_config(unverified).https_or_http();
    Ok(Dialler::new(builder.enable_http1().wrap_connector(along(&route, tcp, &for_proxy)?)))
}

/// TLS with the server of `config`, over a stream that is open already.
pub(crate) async fn secure<T: AsyncRead + AsyncWrite + Unpin>(
    config: &kube::Config,
    stream: T,
) -> Result<TlsStream<T>, Failure> {
    let unusable = |error: ClientError| Failure::new(Cause::Tls, error.to_string());
    let name = ServerName::try_from(server_name(config)).map_err(|_| unusable(ClientError::ServerName))?;
    let connector = TlsConnector::from(Arc::new(tls::settings(config).map_err(unusable)?));
    connector.connect(name, stream).await.map_err(|error| failure::transport(&error))
}

/// What the server's certificate has to be for.
pub fn server_name(config: &kube::Config) -> String {
    let host = config.cluster_url.host().unwrap_or_default().trim_matches(['[', ']']);
    config.tls_server_name.clone().unwrap_or_else(|| host.to_owned())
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
    tcp
}

fn probed_tcp() -> HttpConnector {
    let mut tcp = tcp();
    tcp.set_keepalive(Some(KEEPALIVE_IDLE));
    tcp.set_keepalive_interval(Some(KEEPALIVE_INTERVAL));
    tcp.set_keepalive_retries(Some(KEEPALIVE_PROBES));
    tcp
}

/// As in kubectl, an HTTPS proxy is verified against the cluster's CA.
fn through(
    proxy: &Intercept,
    tcp: Dialler<TokioIo<Wire>>,
    settings: ClientConfig,
) -> Result<Dialler<Routed>, ClientError> {
    let to_proxy = HttpsConnector::from((tcp, settings));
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
