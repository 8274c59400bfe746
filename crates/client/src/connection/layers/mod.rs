//! The tower layers that guard each request.

mod body;
mod deadline;
mod fence;
mod line;
mod list;
mod refusals;
mod unprocessed;

use std::task::{Context, Poll};

use futures::future::BoxFuture;
use http::{Method, Request, Response, Uri};
use kube::client::Body;
use tower::{BoxError, Layer, Service};

pub use body::BodyLimit;
pub use deadline::Deadline;
pub use fence::{FencedBody, WriteFence, send_fenced};
pub use list::ListLimit;
pub use refusals::Refusals;
pub use unprocessed::Unprocessed;

type Answer<B> = Result<Response<B>, BoxError>;

/// What a guard knows of a request.
pub struct RequestInfo {
    is_write: bool,
    uri: Uri,
}

impl RequestInfo {
    fn has(&self, parameter: fn(&str) -> bool) -> bool {
        self.uri.query().unwrap_or_default().split('&').any(parameter)
    }

    fn is_watch(&self) -> bool {
        self.has(|it| matches!(it, "watch=true" | "watch=1"))
    }

    fn is_page(&self) -> bool {
        self.has(|it| it.starts_with("limit="))
    }
}

/// A layer as one asynchronous function. `B` is the body of the answers from below.
pub trait Guard<B>: Clone + Send + 'static {
    type Body;

    /// The request is not sent until `answer` is awaited. This runs in the task that made the request.
    fn around(
        self,
        request: RequestInfo,
        answer: impl Future<Output = Answer<B>> + Send,
    ) -> impl Future<Output = Answer<Self::Body>> + Send;
}

pub fn layer<G: Clone, S>(guard: G) -> impl Layer<S, Service = Guarded<G, S>> {
    tower::layer::layer_fn(move |inner| Guarded { guard: guard.clone(), inner })
}

#[derive(Clone)]
pub struct Guarded<G, S> {
    guard: G,
    inner: S,
}

impl<G, S, B> Service<Request<Body>> for Guarded<G, S>
where
    G: Guard<B>,
    S: Service<Request<Body>, Response = Response<B>, Error = BoxError, Future: Send + 'static>,
    B: 'static,
{
    type Response = Response<G::Body>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Answer<G::Body>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let info = RequestInfo { is_write: request.method() != Method::GET, uri: request.uri().clone() };
        // A guard that nests the answer in futures of its own then keeps room for a pointer only.
        Box::pin(self.guard.clone().around(info, Box::pin(self.inner.call(request))))
    }
}
