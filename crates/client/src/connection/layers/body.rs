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
use tokio_util::sync::DropGuard;
use tower::BoxError;

use super::{Answer, Guard, RequestInfo, line::Line};
use crate::{connection::Options, failure};

#[derive(Clone)]
pub struct BodyLimit {
    pub options: Arc<Options>,
    /// Keeps the pool's tasks running. Each body has a clone, since it may outlive the client.
    pub tasks: Arc<DropGuard>,
}

impl Guard<Incoming> for BodyLimit {
    type Body = BoundedBody;

    async fn around(
        self,
        request: RequestInfo,
        answer: impl Future<Output = Answer<Incoming>> + Send,
    ) -> Answer<BoundedBody> {
        let response = answer.await?;
        let Options { timeouts, body_bytes, page_bytes, line_bytes, .. } = *self.options;
        let whole = |time| Extent::Whole { bytes: 0, timer: Box::pin(tokio::time::sleep(time)), time };
        let (max_bytes, extent) = match response.status().is_success() {
            true if request.is_watch() => (line_bytes, Extent::Line(Line::default())),
            true if request.is_page() => (page_bytes, whole(timeouts.body)),
            true => (body_bytes, whole(timeouts.body)),
            false => (line_bytes, whole(timeouts.read)),
        };
        Ok(response.map(|body| BoundedBody {
            inner: Some(body),
            max_bytes,
            extent,
            has_lent: false,
            _tasks: self.tasks,
        }))
    }
}

pub struct BoundedBody {
    /// `None` once it has failed.
    inner: Option<Incoming>,
    max_bytes: usize,
    extent: Extent,
    /// Whether the reader of a watch holds a frame with data.
    has_lent: bool,
    _tasks: Arc<DropGuard>,
}

/// What the bound applies to.
enum Extent {
    Whole {
        bytes: usize,
        timer: Pin<Box<Sleep>>,
        time: Duration,
    },
    /// A watch has no deadline, since it may rightly be quiet for minutes.
    Line(Line),
}

impl BoundedBody {
    fn count(&mut self, data: &[u8]) -> Result<(), Failure> {
        match &mut self.extent {
            Extent::Line(line) => line.check(data, self.max_bytes),
            Extent::Whole { bytes, .. } => {
                *bytes += data.len();
                if *bytes > self.max_bytes { Err(Failure::too_large("the answer", self.max_bytes)) } else { Ok(()) }
            }
        }
    }

    fn next(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Frame<Bytes>>, BoxError>> {
        let Some(inner) = &mut self.inner else { return Poll::Ready(Ok(None)) };
        if let Extent::Whole { timer, time, .. } = &mut self.extent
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
        // kube keeps a watch's last frame until the next one comes, and that frame keeps a whole read buffer of the
        // connection. An empty frame frees it.
        let has_data = matches!((&next, &self.extent), (Poll::Ready(Ok(Some(_))), Extent::Line(_)));
        if std::mem::replace(&mut self.has_lent, has_data) && next.is_pending() {
            return Poll::Ready(Some(Ok(Frame::data(Bytes::new()))));
        }
        next.map(Result::transpose)
    }
}
