//! What happens around each request: the fence, the pause after a 429, and the deadlines.

use std::{
    collections::HashMap,
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use chandler_core::object::{Cause, Failure, failure::status_line};
use futures::future::BoxFuture;
use http::{HeaderValue, Method, Request, Response, StatusCode, Version, header};
use http_body_util::BodyExt;
use kube::{client::Body, core::Status};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use tower::BoxError;

use super::{Limits, body::BoundedBody, pool::RawBody};
use crate::Fence;

const PRODUCT: &str = concat!("chandler/", env!("CARGO_PKG_VERSION"));
/// It names the Pod, so that a cluster's audit log tells the replicas apart.
static USER_AGENT: LazyLock<HeaderValue> = LazyLock::new(|| {
    let with_pod = std::env::var("POD_NAME").ok().and_then(|pod| format!("{PRODUCT} ({pod})").try_into().ok());
    with_pod.unwrap_or(HeaderValue::from_static(PRODUCT))
});
const DEFAULT_RETRY_AFTER_SECONDS: u64 = 1;
/// Hiding a shorter secret would garble ordinary words, and give it away by doing so.
const SHORTEST_HIDDEN_SECRET: usize = 8;

/// For one page of a list: more than one object can come to, and less than a page of large ones would cost.
const MAX_PAGE_BYTES: usize = 12 << 20;

type Sent = BoxFuture<'static, Result<Response<RawBody>, BoxError>>;

pub(super) struct Gate {
    fence: Fence,
    limits: Limits,
    /// Our token or password, in case the server quotes it back.
    secret: Option<SecretString>,
    /// For each resource, the last 429 and until when it stands. One kind can be refused while the server is well.
    holds: Mutex<HashMap<String, (Instant, Box<Status>)>>,
    multiplexed: AtomicBool,
}

impl Gate {
    pub fn new(fence: Fence, limits: Limits, secret: Option<SecretString>) -> Self {
        let secret = secret.filter(|secret| secret.expose_secret().len() >= SHORTEST_HIDDEN_SECRET);
        Self { fence, limits, secret, holds: Mutex::default(), multiplexed: AtomicBool::new(false) }
    }

    pub fn multiplexed(&self) -> bool {
        self.multiplexed.load(Ordering::Relaxed)
    }

    pub async fn pass(
        &self,
        mut request: Request<Body>,
        send: impl FnOnce(Request<Body>) -> Sent,
    ) -> Result<Response<BoundedBody>, BoxError> {
        let is_write = request.method() != Method::GET;
        request.headers_mut().insert(header::USER_AGENT, USER_AGENT.clone());
        let uri = request.uri().clone();
        let parameters = || uri.query().unwrap_or_default().split('&');
        let is_watch = parameters().any(|it| it == "watch=true" || it == "watch=1");
        let is_page = parameters().any(|it| it.starts_with("limit="));
        let exchange = async {
            if let Some(status) = self.hold(uri.path()) {
                return Err(kube::Error::Api(status).into());
            }
            let limit = self.limits.headers;
            let late = |_| Failure::new(Cause::Unreachable, format!("no answer within {limit:?}"));
            tokio::time::timeout(limit, send(request)).await.map_err(late)?
        };
        // A write that is still dialling when the fence lapses must not go out afterwards.
        let response = tokio::select! {
            biased;
            () = self.fence.lapsed(), if is_write => {
                return Err(Failure::new(Cause::Fenced, "this replica does not lead, so it may not write").into());
            }
            response = exchange => response?,
        };
        self.multiplexed.store(response.version() == Version::HTTP_2, Ordering::Relaxed);

        let Limits { body: time, body_bytes, line_bytes, .. } = self.limits;
        let body_bytes = if is_page { body_bytes.min(MAX_PAGE_BYTES) } else { body_bytes };
        match response.status().as_u16() {
            200..300 if is_watch => Ok(response.map(|body| BoundedBody::lines(body, line_bytes))),
            200..300 => Ok(response.map(|body| BoundedBody::whole(body, body_bytes, time))),
            400.. => Err(kube::Error::Api(self.refusal(uri.path(), response).await).into()),
            code => {
                let detail = format!("the server answered {}; give the API server's own URL", status_line(code));
                Err(Failure::new(Cause::Undecodable, detail).into())
            }
        }
    }

    fn hold(&self, path: &str) -> Option<Box<Status>> {
        let mut holds = self.holds.lock();
        holds.retain(|_, (until, _)| Instant::now() < *until);
        holds.iter().find(|(held, _)| **held == resource(path)).map(|(_, (_, status))| status.clone())
    }

    /// The Status of an error answer. It is read here because kube would log the raw body.
    async fn refusal(&self, path: &str, response: Response<RawBody>) -> Box<Status> {
        let (head, body) = response.into_parts();
        let body = BoundedBody::whole(body, self.limits.line_bytes, self.limits.headers).collect().await;
        let said = body.ok().and_then(|body| serde_json::from_slice::<Status>(&body.to_bytes()).ok());
        let mut status = said.filter(Status::is_failure).unwrap_or_else(|| Status::failure("", "")).boxed();
        status.code = head.status.as_u16();
        if status.message.is_empty() {
            status.message = status_line(status.code);
        }
        if let Some(secret) = &self.secret {
            status.message = status.message.replace(secret.expose_secret(), "<redacted>");
        }
        if head.status == StatusCode::TOO_MANY_REQUESTS {
            let asked = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            let pause = Duration::from_secs(asked.unwrap_or(DEFAULT_RETRY_AFTER_SECONDS)).min(self.limits.hold);
            // What is kept must be small, whatever the server sent.
            let kept = Status::failure(&Failure::from(&*status).detail, "TooManyRequests").with_code(status.code);
            self.holds.lock().insert(resource(path), (Instant::now() + pause, kept.boxed()));
        }
        status
    }
}

/// The API group and plural that a path is for; empty if it is for none.
fn resource(path: &str) -> String {
    let mut parts = path.split('/').skip_while(|part| !matches!(*part, "api" | "apis"));
    let group = if parts.next() == Some("apis") { parts.next() } else { None };
    let plural = match parts.skip(1).collect::<Vec<_>>()[..] {
        ["namespaces", _, plural, ..] | [plural, ..] => plural,
        [] => "",
    };
    format!("{}{plural}", group.map(|group| format!("{group}/")).unwrap_or_default())
}
