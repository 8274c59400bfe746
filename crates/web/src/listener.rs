//! Serves routes on a port that strangers can reach. A connection is bounded in its buffer and in the time that a
//! request's head may take, and past their limit the oldest gives way, so that a probe is always answered.

use std::{collections::VecDeque, sync::Arc, time::Duration};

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
    let mut open: VecDeque<AbortHandle> = VecDeque::new();
    loop {
        let accepted = listener.accept().await;
        open.retain(|it| !it.is_finished());
        // An error most likely says that there are no file descriptors left.
        if (open.len() >= max_connections || accepted.is_err())
            && let Some(oldest) = open.pop_front()
        {
            oldest.abort();
        }
        let Ok((stream, _)) = accepted else {
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let acceptor = tls.as_ref().map(|it| TlsAcceptor::from(it.borrow().clone()));
        open.push_back(tokio::spawn(connection(stream, routes.clone(), acceptor)).abort_handle());
    }
}

async fn connection(stream: TcpStream, routes: Router, acceptor: Option<TlsAcceptor>) {
    let _ = stream.set_nodelay(true);
    let Some(acceptor) = acceptor else { return answer(stream, routes).await };
    if let Ok(Ok(secured)) = timeout(PATIENCE, acceptor.accept(stream)).await {
        answer(secured, routes).await;
    }
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, routes: Router) {
    let service = service_fn(move |request: Request<Incoming>| routes.clone().oneshot(request));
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
        let mut all = Vec::new();
        for _ in 0..3 {
            all.push(TcpStream::connect(address).await.unwrap());
        }
        all[2].write_all(b"GET / HTTP/1.1\r\nhost: a\r\nconnection: close\r\n\r\n").await.unwrap();
        let mut answer = String::new();
        all[2].read_to_string(&mut answer).await.unwrap();
        assert!(answer.ends_with("fine"), "{answer}");
        assert!(timeout(PATIENCE / 3, all[0].read_u8()).await.is_ok_and(|read| read.is_err()));
    }
}
