//! A web server on loopback, for the sources that a service fetches and the receivers of notifications.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{HeaderMap, Request, Response, header};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{net::TcpListener, task::JoinSet};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

use crate::{git::Backend, pki::Pki, port::Port, proxy::tls_config};

#[derive(Clone)]
pub enum Page {
    Content(Vec<u8>),
    /// A `Link` header, and the content.
    Linked(String, Vec<u8>),
    /// A status, and one header.
    Status(u16, &'static str, String),
    /// The content for a request with this `Authorization`, and else a 401 with that challenge.
    Private {
        authorization: String,
        challenge: String,
        content: Vec<u8>,
    },
    /// The content, after a silence.
    Late(Duration, Vec<u8>),
    Stall,
}

/// A request that the site has got.
#[derive(Clone, Debug, PartialEq)]
pub struct Visit {
    pub path: String,
    /// With its query, and as a whole URL if the site was taken for a proxy.
    pub target: String,
    pub authorization: Option<String>,
    pub proxy_authorization: Option<String>,
    pub headers: HeaderMap,
    pub body: String,
    pub at: Instant,
}

#[derive(Default)]
struct State {
    pages: BTreeMap<String, Page>,
    visits: Vec<Visit>,
    /// It answers for the paths that have no page.
    git: Option<Backend>,
}

/// It stops on drop, or with the runtime that started it.
pub struct Site {
    pub url: String,
    pub ca_pem: String,
    state: Arc<Mutex<State>>,
    _port: Port,
    _task: AbortOnDropHandle<()>,
}

impl Site {
    pub async fn http() -> Self {
        Self::start("http").await
    }

    /// With a CA of its own.
    pub async fn https() -> Self {
        Self::start("https").await
    }

    async fn start(scheme: &str) -> Self {
        let (port, pki, state) =
            (Port::reserve(), Pki::generate("site").expect("generate certificates"), Arc::default());
        let tls = (scheme == "https").then(|| TlsAcceptor::from(Arc::new(tls_config(&pki).expect("configure TLS"))));
        let listener = TcpListener::bind(port.address).await.expect("listen on a reserved port");
        let task = AbortOnDropHandle::new(tokio::spawn(serve(listener, tls, Arc::clone(&state))));
        Self { url: format!("{scheme}://{}", port.address), ca_pem: pki.ca, state, _port: port, _task: task }
    }

    /// Returns the page's URL.
    pub fn put(&self, path: &str, page: Page) -> String {
        self.state.lock().pages.insert(path.to_owned(), page);
        format!("{}{path}", self.url)
    }

    pub fn remove(&self, path: &str) {
        self.state.lock().pages.remove(path);
    }

    pub(crate) fn with_git(&self, change: impl FnOnce(&mut Option<Backend>)) {
        change(&mut self.state.lock().git);
    }

    pub fn visits(&self) -> Vec<Visit> {
        self.state.lock().visits.clone()
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    let sum = ring::digest::digest(&ring::digest::SHA256, bytes);
    format!("sha256:{}", hex(sum.as_ref()))
}

/// As a webhook's receiver expects it in `X-Signature`.
pub fn hmac_sha256(key: &str, body: &str) -> String {
    let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, key.as_bytes());
    format!("sha256={}", hex(ring::hmac::sign(&key, body.as_bytes()).as_ref()))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

async fn serve(listener: TcpListener, tls: Option<TlsAcceptor>, state: Arc<Mutex<State>>) {
    let mut connections = JoinSet::new();
    while let Ok((socket, _)) = listener.accept().await {
        let (tls, state) = (tls.clone(), state.clone());
        connections.spawn(async move {
            let (server, service) = (http1::Builder::new(), service_fn(|request| answer(&state, request)));
            match tls {
                Some(tls) => server.serve_connection(TokioIo::new(tls.accept(socket).await.ok()?), service).await.ok(),
                None => server.serve_connection(TokioIo::new(socket), service).await.ok(),
            }
        });
    }
}

async fn answer(state: &Mutex<State>, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
    let (request, body) = request.into_parts();
    let [given, proxy_authorization] = [header::AUTHORIZATION, header::PROXY_AUTHORIZATION]
        .map(|name| request.headers.get(name).and_then(|it| it.to_str().ok()).map(str::to_owned));
    let bytes = body.collect().await.unwrap_or_default().to_bytes();
    let body = String::from_utf8_lossy(&bytes).into_owned();
    let (path, target) = (request.uri.path().to_owned(), request.uri.to_string());
    let page = [&target, &path].into_iter().find_map(|it| state.lock().pages.get(it).cloned());
    let (authorization, headers, at) = (given.clone(), request.headers.clone(), Instant::now());
    state.lock().visits.push(Visit { path, target, authorization, proxy_authorization, headers, body, at });
    let git = state.lock().git.clone().filter(|_| page.is_none());
    if let Some(git) = git {
        return Ok(git.answer(&request, &bytes).await);
    }
    let (head, body) = match page {
        Some(Page::Content(content)) => (Response::builder(), content),
        Some(Page::Linked(link, content)) => (Response::builder().header(header::LINK, link), content),
        Some(Page::Private { authorization, content, .. }) if given.as_ref() == Some(&authorization) => {
            (Response::builder(), content)
        }
        Some(Page::Private { challenge, .. }) => {
            (Response::builder().status(401).header(header::WWW_AUTHENTICATE, challenge), Vec::new())
        }
        Some(Page::Status(status, name, value)) => (Response::builder().status(status).header(name, value), Vec::new()),
        Some(Page::Late(silence, content)) => {
            tokio::time::sleep(silence).await;
            (Response::builder(), content)
        }
        Some(Page::Stall) => std::future::pending().await,
        None => (Response::builder().status(404), Vec::new()),
    };
    Ok(head.body(body.into()).expect("a valid head"))
}
