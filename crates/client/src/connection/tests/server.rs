//! A small HTTPS server and proxy on loopback, to misbehave in ways that an API server will not.

use std::{
    convert::Infallible,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{Request, Response, request::Parts};
use http_body_util::{BodyExt, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::{Frame, Incoming};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use parking_lot::Mutex;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

pub type Answer = Response<UnsyncBoxBody<Bytes, Infallible>>;

pub fn answer(code: u16, body: impl Into<Bytes>) -> Answer {
    Response::builder().status(code).body(http_body_util::Full::new(body.into()).boxed_unsync()).unwrap()
}

/// Sends `chunks`, and then neither more nor an end.
pub fn unfinished(chunks: Vec<String>) -> Answer {
    let frames = stream::iter(chunks).map(|chunk| Ok(Frame::data(chunk.into()))).chain(stream::pending());
    Response::new(StreamBody::new(frames).boxed_unsync())
}

#[allow(deprecated, reason = "ring is what the operator is built with")]
pub fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn tls(certificate: &CertificateDer<'static>, key: &rcgen::KeyPair) -> ServerConfig {
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.clone()], key)
        .unwrap();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    config
}

pub async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// It stops with the test's runtime.
pub struct Server {
    pub address: SocketAddr,
    pub requests: Arc<Mutex<Vec<Parts>>>,
    pub connections: Arc<AtomicUsize>,
    /// Each is the only answer that one of the next connections gets.
    pub goaways: Arc<Mutex<Vec<GoAway>>>,
}

#[derive(Clone, Copy)]
pub struct GoAway {
    pub last_stream: u32,
    pub reason: h2::Reason,
}

impl GoAway {
    /// hyper's server would wait for the requests that are on their way, so the frames are written by hand.
    async fn send_after_a_request(self, mut stream: TlsStream<TcpStream>) -> std::io::Result<()> {
        const SETTINGS: [u8; 9] = [0, 0, 0, 4, 0, 0, 0, 0, 0];
        const GOAWAY: [u8; 9] = [0, 0, 8, 7, 0, 0, 0, 0, 0];
        const HEADERS: u8 = 1;
        stream.write_all(&SETTINGS).await?;
        let (mut preface, mut head) = ([0; 24], [0; 9]);
        stream.read_exact(&mut preface).await?;
        while head[3] != HEADERS {
            stream.read_exact(&mut head).await?;
            stream.read_exact(&mut vec![0; u16::from_be_bytes([head[1], head[2]]).into()]).await?;
        }
        let payload = [self.last_stream, self.reason.into()].map(u32::to_be_bytes);
        stream.write_all(&[&GOAWAY, payload.as_flattened()].concat()).await?;
        stream.shutdown().await?;
        stream.read_to_end(&mut Vec::new()).await.map(drop)
    }
}

impl Server {
    /// `respond` returns `None` to leave a request unanswered.
    pub async fn start(
        config: ServerConfig,
        respond: impl Fn(&Parts) -> Option<Answer> + Clone + Send + Sync + 'static,
    ) -> Self {
        let (listener, address) = listen().await;
        let server = Self { address, requests: Arc::default(), connections: Arc::default(), goaways: Arc::default() };
        let (requests, connections) = (server.requests.clone(), server.connections.clone());
        let service = hyper::service::service_fn(move |request: Request<Incoming>| {
            let (head, _) = request.into_parts();
            let answer = respond(&head);
            requests.lock().push(head);
            async move {
                match answer {
                    Some(answer) => Ok::<_, Infallible>(answer),
                    None => std::future::pending().await,
                }
            }
        });
        let goaways = server.goaways.clone();
        let acceptor = TlsAcceptor::from(Arc::new(config));
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                connections.fetch_add(1, SeqCst);
                let (handshake, service) = (acceptor.accept(stream), service.clone());
                let goaway = goaways.lock().pop();
                tokio::spawn(async move {
                    let stream = handshake.await.ok()?;
                    if let Some(goaway) = goaway {
                        return goaway.send_after_a_request(stream).await.ok();
                    }
                    auto::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service).await.ok()
                });
            }
        });
        server
    }
}

/// An HTTP CONNECT and SOCKS5 proxy that leads to `upstream`, whatever it is asked for.
pub struct Proxy {
    pub address: SocketAddr,
    /// What clients sent before the tunnel opened.
    pub greetings: Arc<Mutex<Vec<u8>>>,
    /// When set, the server's bytes are dropped and the connection stays open.
    pub silent: Arc<AtomicBool>,
}

impl Proxy {
    pub async fn start(upstream: SocketAddr) -> Self {
        let (listener, address) = listen().await;
        let proxy = Self { address, greetings: Arc::default(), silent: Arc::default() };
        let (greetings, silent) = (proxy.greetings.clone(), proxy.silent.clone());
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let greeting = greet(&mut client).await.unwrap();
                greetings.lock().extend(greeting);
                let (mut from_client, mut to_client) = client.into_split();
                let (mut from_server, mut to_server) = TcpStream::connect(upstream).await.unwrap().into_split();
                tokio::spawn(async move { tokio::io::copy(&mut from_client, &mut to_server).await });
                let silent = silent.clone();
                tokio::spawn(async move {
                    let mut buffer = [0; 4096];
                    while let Ok(length @ 1..) = from_server.read(&mut buffer).await {
                        if !silent.load(SeqCst) && to_client.write_all(&buffer[..length]).await.is_err() {
                            break;
                        }
                    }
                });
            }
        });
        proxy
    }
}

async fn greet(client: &mut TcpStream) -> std::io::Result<Vec<u8>> {
    let mut greeting = vec![client.read_u8().await?];
    if greeting == [5] {
        client.read_exact(&mut [0; 2]).await?;
        client.write_all(&[5, 0]).await?;
        let mut head = [0; 5];
        client.read_exact(&mut head).await?;
        greeting = vec![0; usize::from(head[4]) + 2];
        client.read_exact(&mut greeting).await?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    } else {
        while !greeting.ends_with(b"\r\n\r\n") {
            greeting.push(client.read_u8().await?);
        }
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    }
    Ok(greeting)
}
