//! One request to a server that is no API server, over a connection of its own.

use std::time::Duration;

use chandler_core::object::{Cause, Failure};
use http::{Request, Response, header};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::{
    client::{legacy, proxy::matcher::Intercept},
    rt::{TokioExecutor, TokioTimer},
};
use kube::client::Body;
use tower::ServiceExt;

use super::{Route, connector};
use crate::{ClientError, failure};

const CONNECT: Duration = Duration::from_secs(30);
/// What a server can have buffered here before it is read.
const BUFFER_BYTES: u32 = 256 << 10;

/// `roots` count beside the system's.
pub async fn send_once(request: Request<Vec<u8>>, roots: &[Vec<u8>]) -> Result<Response<Incoming>, Failure> {
    let mut config = kube::Config::new(request.uri().clone());
    if !roots.is_empty() {
        let system = rustls_native_certs::load_native_certs().certs.into_iter().map(|it| it.to_vec());
        config.root_cert = Some(roots.iter().cloned().chain(system).collect());
    }
    let request = request.map(Body::from);
    match Route::for_server(&config).map_err(unusable)? {
        Route::Proxy(proxy)
            if request.uri().scheme_str() == Some("http") && proxy.uri().scheme_str() == Some("http") =>
        {
            forward(request, &config, &proxy).await
        }
        route => send_along(request, &config, &route).await,
    }
}

/// To a server of Chandler's own in this cluster: past any proxy, and trusting only `roots`, for this name.
pub async fn send_pinned(
    request: Request<Vec<u8>>,
    roots: Vec<Vec<u8>>,
    server_name: &str,
) -> Result<Response<Incoming>, Failure> {
    let mut config = kube::Config::new(request.uri().clone());
    (config.root_cert, config.tls_server_name) = (Some(roots), Some(server_name.to_owned()));
    send_along(request.map(Body::from), &config, &Route::Direct).await
}

async fn send_along(
    request: Request<Body>,
    config: &kube::Config,
    route: &Route,
) -> Result<Response<Incoming>, Failure> {
    let http: legacy::Client<_, Body> = legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .http1_max_buf_size(BUFFER_BYTES as usize)
        .http2_initial_stream_window_size(BUFFER_BYTES)
        .build(connector::build(config, route, CONNECT).map_err(unusable)?);
    http.request(request).await.map_err(|error| failure::transport(&error))
}

/// Most proxies tunnel only to port 443, so plain HTTP is handed to them with its whole URL.
async fn forward(
    mut request: Request<Body>,
    config: &kube::Config,
    proxy: &Intercept,
) -> Result<Response<Incoming>, Failure> {
    let host = request.uri().authority().and_then(|it| it.as_str().parse().ok());
    request.headers_mut().extend(host.map(|it| (header::HOST, it)));
    request.headers_mut().extend(proxy.basic_auth().map(|it| (header::PROXY_AUTHORIZATION, it.clone())));
    let stream =
        connector::build(config, &Route::Direct, CONNECT).map_err(unusable)?.oneshot(proxy.uri().clone()).await;
    let stream = stream.map_err(|error| connector::at_proxy(&*error))?;
    let handshake = http1::Builder::new().max_buf_size(BUFFER_BYTES as usize).handshake(stream).await;
    let (mut sender, connection) = handshake.map_err(|error| connector::at_proxy(&error))?;
    // It ends once the answer is read or dropped.
    tokio::spawn(connection);
    sender.send_request(request).await.map_err(|error| connector::at_proxy(&error))
}

fn unusable(error: ClientError) -> Failure {
    Failure::new(if error == ClientError::Proxy { Cause::Unreachable } else { Cause::Tls }, error.to_string())
}
