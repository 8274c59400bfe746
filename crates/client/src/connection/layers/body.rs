//! Cuts an answer's body off when it takes too much memory or time.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use chandler_core::object::{Cause, Failure};
use hyper::body::{Body, Frame, Incoming};
use tokio::time::Sleep;
use tower::BoxError;

use super::{Answer, Guard, RequestInfo};
use crate::{connection::Options, failure};

#[derive(Clone)]
pub struct BodyLimit(pub Arc<Options>);

impl Guard<Incoming> for BodyLimit {
    type Body = BoundedBody;

    async fn around(
        self,
        request: RequestInfo,
        answer: impl Future<Output = Answer<Incoming>> + Send,
    ) -> Answer<BoundedBody> {
        let response = answer.await?;
        let Options { timeouts, body_bytes, page_bytes, line_bytes, .. } = *self.0;
        let is_success = response.status().is_success();
        Ok(response.map(|body| match is_success {
            true if request.is_watch() => BoundedBody::lines(body, line_bytes),
            true if request.is_page() => BoundedBody::whole(body, page_bytes, timeouts.body),
            true => BoundedBody::whole(body, body_bytes, timeouts.body),
            false => BoundedBody::whole(body, line_bytes, timeouts.read),
        }))
    }
}

pub struct BoundedBody {
    /// `None` once it has failed.
    inner: Option<Incoming>,
    max_bytes: usize,
    /// Since the start of the body, or of a watch's line.
    bytes: usize,
    /// `None` for a watch, which may rightly be quiet for minutes.
    deadline: Option<(Pin<Box<Sleep>>, Duration)>,
}

impl BoundedBody {
    fn whole(inner: Incoming, max_bytes: usize, time: Duration) -> Self {
        Self { inner: Some(inner), max_bytes, bytes: 0, deadline: Some((Box::pin(tokio::time::sleep(time)), time)) }
    }

    fn lines(inner: Incoming, max_bytes: usize) -> Self {
        Self { inner: Some(inner), max_bytes, bytes: 0, deadline: None }
    }

    fn count(&mut self, data: &[u8]) -> Result<(), Failure> {
        let is_watch = self.deadline.is_none();
        let line_ends = memchr::memchr_iter(b'\n', if is_watch { data } else { &[] });
        let mut start = 0;
        for end in line_ends.chain([data.len()]) {
            self.bytes = end - start + if start == 0 { self.bytes } else { 0 };
            start = end + 1;
            if self.bytes > self.max_bytes {
                let what = if is_watch { "an event of a watch" } else { "the answer" };
                return Err(Failure::too_large(what, self.max_bytes));
            }
        }
        Ok(())
    }

    fn next(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Frame<Bytes>>, BoxError>> {
        let Some(inner) = &mut self.inner else { return Poll::Ready(Ok(None)) };
        if let Some((timer, time)) = &mut self.deadline
            && timer.as_mut().poll(cx).is_ready()
        {
            let late = Failure::new(Cause::Unreachable, format!("the answer did not finish within {time:?}"));
            return Poll::Ready(Err(late.into()));
        }
        Pin::new(inner).poll_frame(cx).map(|frame| {
            // kube's watcher would take a bare I/O error for the end of the watch, and resume.
            let frame = frame.transpose().map_err(|error| failure::transport(&error))?;
            if let Some(data) = frame.as_ref().and_then(Frame::data_ref) {
                self.count(data)?;
            }
            Ok(frame)
        })
    }
}

impl Body for BoundedBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let next = self.next(cx);
        if matches!(next, Poll::Ready(Err(_))) {
            self.inner = None;
        }
        next.map(Result::transpose)
    }
}
