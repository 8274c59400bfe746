//! Serves routes on a port that strangers can reach. A connection is bounded in its buffer and in the time that a
//! request's head may take, and past their limit the oldest gives way, of those that have asked nothing first.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::Router;
use http::Request;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::ServerConfig;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::watch,
    task::AbortHandle,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tower::ServiceExt;

/// For the TLS handshake, and for each request's head.
const PATIENCE: Duration = Duration::from_secs(30);
/// Enough for an ID token.
const BUFFER_BYTES: usize = 48 << 10;

/// It follows the CA.
pub type Tls = watch::Receiver<Arc<ServerConfig>>;

/// Never returns.
pub async fn serve(listener: TcpListener, routes: Router, tls: Option<Tls>, max_connections: usize) {
    // Oldest first, each with whether it has sent a request.
    let mut open: Vec<(AbortHandle, Arc<AtomicBool>)> = Vec::new();
    loop {
        let accepted = listener.accept().await;
        open.retain(|(it, _)| !it.is_finished());
        // An error most likely says that there are no file descriptors left.
        if open.len() >= max_connections || (accepted.is_err() && !open.is_empty()) {
            let silent = open.iter().position(|(_, has_asked)| !has_asked.load(Ordering::Relaxed));
            open.remove(silent.unwrap_or(0)).0.abort();
        }
        let Ok((stream, _)) = accepted else {
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let acceptor = tls.as_ref().map(|it| TlsAcceptor::from(it.borrow().clone()));
        let has_asked = Arc::new(AtomicBool::new(false));
        let task = tokio::spawn(connection(stream, routes.clone(), acceptor, has_asked.clone()));
        open.push((task.abort_handle(), has_asked));
    }
}

async fn connection(stream: TcpStream, routes: Router, acceptor: Option<TlsAcceptor>, has_asked: Arc<AtomicBool>) {
    let _ = stream.set_nodelay(true);
    let Some(acceptor) = acceptor else { return answer(stream, routes, has_asked).await };
    if let Ok(Ok(secured)) = timeout(PATIENCE, acceptor.accept(stream)).await {
        answer(secured, routes, has_asked).await;
    }
}

async fn answer(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: Router,
    has_asked: Arc<AtomicBool>,
) {
    let service = service_fn(move |request: Request<Incoming>| {
        has_asked.store(true, Ordering::Relaxed);
        routes.clone().oneshot(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(BUFFER_BYTES);
    let _ = builder.serve_connection(TokioIo::new(stream), service).await;
}

#[cfg(test)]
mod tests {
    use axum::routing::get;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn silent_connections_give_way_to_one_that_asks() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(serve(listener, Router::new().route("/", get(async || "fine")), None, 2));
        let ask = async |stream: &mut TcpStream| {
            stream.write_all(b"GET / HTTP/1.1\r\nhost: a\r\n\r\n").await.unwrap();
            let mut answer = Vec::new();
            while !answer.ends_with(b"fine") {
                answer.push(stream.read_u8().await.unwrap());
            }
        };
        let mut oldest = TcpStream::connect(address).await.unwrap();
        ask(&mut oldest).await;
        let mut silent = TcpStream::connect(address).await.unwrap();
        let mut newest = TcpStream::connect(address).await.unwrap();
        ask(&mut newest).await;
        ask(&mut oldest).await;
        assert!(timeout(PATIENCE / 3, silent.read_u8()).await.is_ok_and(|read| read.is_err()));
    }
}
