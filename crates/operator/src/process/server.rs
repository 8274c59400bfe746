//! `/healthz`, `/readyz` and `/metrics`. No workload cluster has a say in the first two.

use std::{
    convert::Infallible,
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use http::{Response, StatusCode, header};
use http_body_util::Full;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use socket2::SockRef;
use tokio::net::{TcpListener, TcpSocket};

use super::metrics::Metrics;

const TEXT: &str = "text/plain; charset=utf-8";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// `[::]` stands for every address of both families, or of the one that the host has.
pub async fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    listen_with(address, TcpSocket::new_v6).await
}

async fn listen_with(address: SocketAddr, new_v6: fn() -> io::Result<TcpSocket>) -> io::Result<TcpListener> {
    if address.ip() != Ipv6Addr::UNSPECIFIED {
        return TcpListener::bind(address).await;
    }
    let both = new_v6().and_then(|socket| {
        // The host's own default may be either.
        SockRef::from(&socket).set_only_v6(false)?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(128)
    });
    match both {
        Err(error) if error.kind() != io::ErrorKind::AddrInUse => {
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, address.port())).await
        }
        outcome => outcome,
    }
}

pub async fn serve(listener: TcpListener, metrics: Arc<Metrics>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Most likely there are no file descriptors left for the moment.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let metrics = metrics.clone();
        let service = service_fn(move |request: http::Request<_>| {
            std::future::ready(Ok::<_, Infallible>(answer(request.uri().path(), &metrics)))
        });
        tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
    }
}

fn answer(path: &str, metrics: &Metrics) -> Response<Full<Bytes>> {
    let (status, content_type, body) = match path {
        "/readyz" if !metrics.is_ready() => {
            (StatusCode::SERVICE_UNAVAILABLE, TEXT, "the provisioner has not answered yet\n".to_owned())
        }
        "/healthz" | "/readyz" => (StatusCode::OK, TEXT, "ok\n".to_owned()),
        "/metrics" => (StatusCode::OK, OPEN_METRICS, metrics.encode()),
        _ => (StatusCode::NOT_FOUND, TEXT, "there are /healthz, /readyz and /metrics\n".to_owned()),
    };
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(content_type));
    response
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpStream;

    use super::*;

    #[tokio::test]
    async fn a_kernel_without_ipv6_is_listened_on_over_ipv4() {
        let no_ipv6 = || Err(io::ErrorKind::Unsupported.into());
        let listener = listen_with((Ipv6Addr::UNSPECIFIED, 0).into(), no_ipv6).await.unwrap();
        let address = listener.local_addr().unwrap();
        assert_eq!(address.ip(), Ipv4Addr::UNSPECIFIED);
        TcpStream::connect((Ipv4Addr::LOCALHOST, address.port())).await.unwrap();
    }

    #[tokio::test]
    async fn a_port_that_is_taken_for_ipv6_is_an_error_and_not_half_served() {
        let taken = listen((Ipv6Addr::LOCALHOST, 0).into()).await.unwrap();
        let outcome = listen((Ipv6Addr::UNSPECIFIED, taken.local_addr().unwrap().port()).into()).await;
        assert_eq!(outcome.unwrap_err().kind(), io::ErrorKind::AddrInUse);
    }
}
