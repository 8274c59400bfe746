//! The connections to one server: a single HTTP/2 one, dialled again when it is lost, or else hyper's pool of HTTP/1.1 ones.

use chandler_core::object::Failure;
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use http::{Request, Response, Uri};
use http_body_util::Either;
use hyper::body::Incoming;
use hyper_util::{
    client::legacy::{self, connect::Connection},
    rt::{TokioExecutor, TokioIo, TokioTimer},
};
use kube::client::Body;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;
use tower::{BoxError, ServiceExt};

use super::{
    Limits,
    dial::Connector,
    http2::{CONNECTION_WINDOW, Http2, Http2Body, STREAM_WINDOW},
};
use crate::failure;

pub(super) type RawBody = Either<Http2Body, Incoming>;
type Attempt = Shared<BoxFuture<'static, Result<Protocol, Failure>>>;

pub(super) struct ConnectionPool {
    connector: Connector,
    server: Uri,
    limits: Limits,
    /// The last one. Requests that come while it is under way share its outcome.
    attempt: Mutex<Option<Attempt>>,
}

#[derive(Clone)]
enum Protocol {
    Http2(Http2),
    Http1(Box<legacy::Client<Connector, Body>>),
}

impl ConnectionPool {
    pub fn new(connector: Connector, server: Uri, limits: Limits) -> Self {
        Self { connector, server, limits, attempt: Mutex::default() }
    }

    pub async fn send(&self, request: Request<Body>) -> Result<Response<RawBody>, BoxError> {
        Ok(match self.attempt().await? {
            Protocol::Http2(connection) => {
                let (head, body) = request.into_parts();
                connection.send(Request::from_parts(head, body.collect_bytes().await?)).await?.map(Either::Left)
            }
            Protocol::Http1(client) => client.request(request).await?.map(Either::Right),
        })
    }

    fn attempt(&self) -> Attempt {
        let mut attempt = self.attempt.lock();
        attempt.take_if(|last| match last.clone().now_or_never() {
            Some(Ok(Protocol::Http2(mut connection))) => !connection.is_open(),
            Some(Ok(Protocol::Http1(_))) | None => false,
            Some(Err(_)) => true,
        });
        let start = || {
            // In a task of its own, it keeps its deadline even if the request that began it is given up.
            let task = tokio::spawn(connect(self.connector.clone(), self.server.clone(), self.limits));
            let outcome = AbortOnDropHandle::new(task).map(|outcome| outcome.unwrap_or_else(|error| Err(error.into())));
            outcome.map(|outcome| outcome.map_err(|error| failure::transport(&*error))).boxed().shared()
        };
        attempt.get_or_insert_with(start).clone()
    }
}

async fn connect(connector: Connector, server: Uri, limits: Limits) -> Result<Protocol, BoxError> {
    if server.scheme_str() == Some("https") {
        let stream = connector.clone().oneshot(server).await?;
        if stream.connected().is_negotiated_h2() {
            return Ok(Protocol::Http2(Http2::open(TokioIo::new(stream), limits).await?));
        }
    }
    // The server may learn HTTP/2 later.
    let client = legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        // The pool takes a connection that carries only watches for idle, and would dial a second.
        .pool_idle_timeout(None)
        .pool_max_idle_per_host(8)
        .http1_max_buf_size(64 << 10)
        .http2_keep_alive_interval(limits.ping_interval)
        .http2_keep_alive_timeout(limits.ping_timeout)
        .http2_keep_alive_while_idle(true)
        .http2_initial_stream_window_size(STREAM_WINDOW)
        .http2_initial_connection_window_size(CONNECTION_WINDOW)
        .build(connector);
    Ok(Protocol::Http1(client.into()))
}
