//! One HTTP/2 connection, on the `h2` crate.
//!
//! hyper's client would add a task for each request, and a queue that takes 16 KiB however idle it is.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use h2::{Ping, PingPong, RecvStream, client::SendRequest};
use http::{Method, Request, Response, header};
use hyper::body::{Body, Frame};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    time::{Instant, sleep_until, timeout},
};

use super::Limits;

pub(super) const STREAM_WINDOW: u32 = 128 << 10;
pub(super) const CONNECTION_WINDOW: u32 = 1 << 20;
const MAX_HEADER_BYTES: u32 = 16 << 10;
/// Until the server says how many it allows.
const FIRST_STREAMS: usize = 100;

/// It is closed once all its clones and answers are gone.
#[derive(Clone)]
pub(super) struct Http2 {
    sender: SendRequest<Bytes>,
    heard_at: Arc<Mutex<Instant>>,
}

pub(super) struct Http2Body {
    stream: RecvStream,
    heard_at: Arc<Mutex<Instant>>,
}

impl Http2 {
    pub async fn open(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        limits: Limits,
    ) -> Result<Self, h2::Error> {
        let (sender, mut connection) = h2::client::Builder::new()
            .initial_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_header_list_size(MAX_HEADER_BYTES)
            .initial_max_send_streams(FIRST_STREAMS)
            .enable_push(false)
            // Remembering the answers' headers would take 7 KiB, mostly for audit IDs that never come again.
            .header_table_size(0)
            .handshake(stream)
            .await?;
        let heard_at = Arc::new(Mutex::new(Instant::now()));
        let silence = connection.ping_pong().map(|pings| silence(pings, heard_at.clone(), limits));
        // Dropping the connection fails all that is under way on it.
        tokio::spawn(futures::future::select(
            Box::pin(connection),
            Box::pin(futures::future::OptionFuture::from(silence)),
        ));
        Ok(Self { sender, heard_at })
    }

    /// Not once it has failed, or the server has said that it takes no more requests.
    pub fn is_open(&mut self) -> bool {
        !matches!(self.sender.poll_ready(&mut Context::from_waker(std::task::Waker::noop())), Poll::Ready(Err(_)))
    }

    pub async fn send(mut self, request: Request<Bytes>) -> Result<Response<Http2Body>, h2::Error> {
        let answer = {
            let (mut head, body) = request.into_parts();
            if head.method != Method::GET {
                head.headers.insert(header::CONTENT_LENGTH, body.len().into());
            }
            let (answer, mut stream) = self.sender.send_request(Request::from_parts(head, ()), body.is_empty())?;
            if !body.is_empty() {
                // If the server has refused already, its answer says why.
                let _ = stream.send_data(body, true);
            }
            answer
        };
        let answer = answer.await?;
        *self.heard_at.lock() = Instant::now();
        Ok(answer.map(|stream| Http2Body { stream, heard_at: self.heard_at }))
    }
}

/// Returns once the server has been quiet, and then has not answered a ping either.
async fn silence(mut pings: PingPong, heard_at: Arc<Mutex<Instant>>, limits: Limits) {
    let last = || *heard_at.lock();
    loop {
        let quiet_since = last();
        sleep_until(quiet_since + limits.ping_interval).await;
        if last() != quiet_since {
            continue;
        }
        match timeout(limits.ping_timeout, pings.ping(Ping::opaque())).await {
            Ok(Ok(_)) => *heard_at.lock() = Instant::now(),
            _ => return,
        }
    }
}

impl Body for Http2Body {
    type Data = Bytes;
    type Error = h2::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, h2::Error>>> {
        Poll::Ready(match ready!(self.stream.poll_data(cx)) {
            Some(Ok(data)) => {
                *self.heard_at.lock() = Instant::now();
                Some(self.stream.flow_control().release_capacity(data.len()).map(|()| Frame::data(data)))
            }
            other => other.map(|error| error.map(Frame::data)),
        })
    }
}
