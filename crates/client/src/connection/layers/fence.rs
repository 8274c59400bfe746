//! Stops the writes of a replica that does not lead.

use std::{
    pin::Pin,
    sync::{Arc, Weak},
    task::{Context, Poll},
};

use bytes::Bytes;
use chandler_core::object::{Cause, Failure};
use futures::FutureExt;
use http::{Method, Request, Response};
use hyper::body::{Frame, Incoming, SizeHint};
use hyper_util::client::legacy;
use kube::client::Body;
use tower::BoxError;

use super::{Answer, Guard, RequestInfo};
use crate::{Fence, connection::Connector};

#[derive(Clone)]
pub struct WriteFence(pub Fence);

impl<B: Send> Guard<B> for WriteFence {
    type Body = B;

    async fn around(self, request: RequestInfo, answer: impl Future<Output = Answer<B>> + Send) -> Answer<B> {
        // A write that is still dialling when the fence lapses must not go out afterwards.
        tokio::select! {
            biased;
            () = self.0.lapsed(), if request.is_write => Err(fenced()),
            answer = answer => answer,
        }
    }
}

fn fenced() -> BoxError {
    Failure::new(Cause::Fenced, "this replica does not lead, so it may not write").into()
}

/// hyper sends a request that waits for a free stream even if its caller has given up. An API server does nothing with a
/// write until it has the body, so the body is withheld.
pub fn send_fenced(
    pool: &legacy::Client<Connector, FencedBody>,
    fence: &Fence,
    request: Request<Body>,
) -> impl Future<Output = Result<Response<Incoming>, legacy::Error>> + use<> {
    let fence = (request.method() != Method::GET).then(|| Arc::new(fence.clone()));
    let request = request.map(|inner| FencedBody { inner, fence: fence.as_ref().map(Arc::downgrade) });
    pool.request(request).inspect(move |_| drop(fence))
}

pub struct FencedBody {
    inner: Body,
    /// `None` for a read. It dangles once nobody waits for the answer.
    fence: Option<Weak<Fence>>,
}

impl hyper::body::Body for FencedBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        match &self.fence {
            Some(fence) if !fence.upgrade().is_some_and(|it| it.allows_writes()) => Poll::Ready(Some(Err(fenced()))),
            _ => Pin::new(&mut self.inner).poll_frame(cx).map_err(BoxError::from),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }
}
