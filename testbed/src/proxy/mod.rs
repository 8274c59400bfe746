//! A proxy in front of an API server that records requests and injects faults.

mod connection;
mod forward;
mod traffic;

use std::sync::Arc;

use http::StatusCode;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{net::TcpListener, sync::watch};
use tokio_util::{
    sync::CancellationToken,
    task::{AbortOnDropHandle, TaskTracker},
};

pub(crate) use connection::tls_config;
pub use traffic::{Request, RequestKind, Traffic};

use crate::{
    etcd::Revision,
    eventually,
    http::{Http, RUNTIME},
    pki::Pki,
    port::Port,
};

/// Terminates TLS with the cluster's own certificate and forwards the bearer token. The admin's client certificate
/// is forwarded as the admin's token. Faults last until [`Proxy::heal`] or the end of the lease.
pub struct Proxy {
    shared: Arc<Shared>,
    listener: Mutex<Option<AbortOnDropHandle<()>>>,
    port: Port,
}

/// What the connections need.
struct Shared {
    cluster: String,
    upstream_url: String,
    upstream: Http,
    admin_token: String,
    tls: rustls::ServerConfig,
    traffic: Traffic,
    link: watch::Sender<Link>,
    behaviour: Mutex<Behaviour>,
    writes_in_flight: TaskTracker,
}

/// Faults of the network. A connection compares the counters with those it was born under.
#[derive(Clone, Copy, Default)]
struct Link {
    frozen: bool,
    cuts: u64,
    silences: u64,
}

/// Faults and quirks of the server.
#[derive(Default)]
struct Behaviour {
    rules: Vec<Rule>,
    stalls: Vec<Matcher>,
    healed: CancellationToken,
    http1_only: bool,
    prefix: String,
    oldest_revision: Revision,
    watches_expired: CancellationToken,
}

struct Rule {
    status: StatusCode,
    retry_after: Option<u32>,
    /// In place of a `Status`.
    body: Option<Value>,
    matches: Matcher,
}

type Matcher = Box<dyn FnMut(&Request) -> bool + Send>;

impl Proxy {
    pub(crate) async fn start(cluster: &str, upstream_url: &str, pki: &Pki, traffic: Traffic) -> Self {
        let shared = Shared {
            cluster: cluster.into(),
            upstream_url: upstream_url.into(),
            upstream: Http::trusting(&pki.ca),
            admin_token: pki.admin_token.clone(),
            tls: connection::tls_config(pki).expect("configure TLS"),
            traffic,
            link: watch::Sender::default(),
            behaviour: Mutex::default(),
            writes_in_flight: TaskTracker::new(),
        };
        let proxy = Self { shared: Arc::new(shared), listener: Mutex::default(), port: Port::reserve() };
        proxy.listen().await;
        proxy
    }

    /// The address for a kubeconfig, with the path prefix if there is one.
    pub fn url(&self) -> String {
        format!("https://{}{}", self.port.address, self.shared.behaviour.lock().prefix)
    }

    /// Closes the port and every connection.
    pub async fn refuse(&self) {
        let listener = self.listener.lock().take();
        if let Some(listener) = listener {
            listener.abort();
            // The port is closed once the task has gone; it can only end by being aborted.
            let _ = listener.await;
        }
        self.cut();
    }

    /// Closes every open connection. New ones work.
    pub fn cut(&self) {
        self.shared.link.send_modify(|link| link.cuts += 1);
    }

    /// Moves no byte on any connection, old or new. They carry on when healed.
    pub fn freeze(&self) {
        self.shared.link.send_modify(|link| link.frozen = true);
    }

    /// Moves no byte on the open connections ever again, and does not close them, as when a NAT forgets them.
    /// New ones work.
    pub fn silence(&self) {
        self.shared.link.send_modify(|link| link.silences += 1);
    }

    /// Answers every new request with `status`. Open watches carry on, as on a real server, unless [`Proxy::cut`].
    pub fn answer(&self, status: u16) {
        self.answer_when(status, |_| true);
    }

    /// Answers the new requests that match with `status`. A 429 says `Retry-After: 1`.
    pub fn answer_when(&self, status: u16, matches: impl FnMut(&Request) -> bool + Send + 'static) {
        let status = StatusCode::from_u16(status).expect("an HTTP status");
        let retry_after = (status == StatusCode::TOO_MANY_REQUESTS).then_some(1);
        self.shared.behaviour.lock().rules.push(Rule { status, retry_after, body: None, matches: Box::new(matches) });
    }

    /// Leaves the new requests that match unanswered. They carry on when healed.
    pub fn stall_when(&self, matches: impl FnMut(&Request) -> bool + Send + 'static) {
        self.shared.behaviour.lock().stalls.push(Box::new(matches));
    }

    /// Answers the new requests that match with 200 and this body.
    pub fn pretend(&self, body: Value, matches: impl FnMut(&Request) -> bool + Send + 'static) {
        let rule = Rule { status: StatusCode::OK, retry_after: None, body: Some(body), matches: Box::new(matches) };
        self.shared.behaviour.lock().rules.push(rule);
    }

    /// Answers every new request with 429 and this `Retry-After`.
    pub fn throttle(&self, seconds: u32) {
        self.throttle_when(seconds, |_| true);
    }

    pub fn throttle_when(&self, seconds: u32, matches: impl FnMut(&Request) -> bool + Send + 'static) {
        let status = StatusCode::TOO_MANY_REQUESTS;
        let rule = Rule { status, retry_after: Some(seconds), body: None, matches: Box::new(matches) };
        self.shared.behaviour.lock().rules.push(rule);
    }

    /// Ends every open watch with a 410 `ERROR` event.
    pub fn expire_watches(&self) {
        std::mem::take(&mut self.shared.behaviour.lock().watches_expired).cancel();
    }

    /// Offers new connections no HTTP/2. Not undone by [`Proxy::heal`].
    pub fn http1_only(&self) {
        self.shared.behaviour.lock().http1_only = true;
    }

    /// Serves the API only under a path such as Rancher's `/k8s/clusters/c-1`. Not undone by [`Proxy::heal`].
    pub fn serve_under(&self, prefix: &str) {
        self.shared.behaviour.lock().prefix = prefix.trim_end_matches('/').into();
    }

    /// Ends refusing, freezing, stalling and made-up answers.
    pub async fn heal(&self) {
        self.shared.behaviour.lock().rules.clear();
        self.shared.behaviour.lock().stalls.clear();
        std::mem::take(&mut self.shared.behaviour.lock().healed).cancel();
        self.shared.link.send_modify(|link| link.frozen = false);
        self.listen().await;
    }

    pub(crate) async fn listen(&self) {
        if self.listener.lock().is_some() {
            return;
        }
        let address = self.port.address;
        let listener = eventually("the proxy's port is free", async || {
            RUNTIME.spawn(TcpListener::bind(address)).await.expect("bind does not panic")
        })
        .await;
        let task = RUNTIME.spawn(connection::accept(listener, self.shared.clone()));
        *self.listener.lock() = Some(AbortOnDropHandle::new(task));
    }

    /// Answers 410 to watches that resume from before `revision`.
    pub(crate) fn forget_history_before(&self, revision: Revision) {
        self.shared.behaviour.lock().oldest_revision = revision;
    }

    /// Waits until the API server has answered every write that was forwarded.
    pub(crate) async fn drained(&self) {
        eventually("forwarded writes are answered", async || self.shared.writes_in_flight.is_empty()).await;
    }

    pub(crate) async fn reset(&self) {
        self.cut();
        self.drained().await;
        *self.shared.behaviour.lock() = Behaviour::default();
        self.heal().await;
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.cut();
    }
}
