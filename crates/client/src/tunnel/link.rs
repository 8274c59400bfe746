//! Bytes over a WebSocket. Each side speaks now and then, so that proxies keep the link and silence shows a dead one.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    time::{Instant, Sleep, sleep},
};
use tokio_websockets::{ClientBuilder, Config, Limits, Message, ServerBuilder, WebSocketStream};

/// A read buffer keeps the size that it once needed. With messages this small, a link at rest keeps its first 8 KiB.
const MESSAGE_BYTES: usize = 4 << 10;
/// What may wait here for a slow reader.
const UNSENT_BYTES: usize = 32 << 10;
/// What an empty message counts as.
const MESSAGE_COST: usize = 16;

/// How many more bytes a link takes in.
#[derive(Clone)]
pub struct Allowance(Arc<AtomicUsize>);

impl Allowance {
    const UNLIMITED: usize = usize::MAX;

    pub fn of(bytes: usize) -> Self {
        Self(Arc::new(bytes.into()))
    }

    pub fn lift(&self) {
        self.0.store(Self::UNLIMITED, Ordering::Relaxed);
    }

    /// Only the link's own task calls this and `lift`.
    fn spend(&self, bytes: usize) -> io::Result<()> {
        let left = self.0.load(Ordering::Relaxed);
        if left != Self::UNLIMITED {
            let left = left.checked_sub(bytes).ok_or_else(|| io::Error::other("too much was sent before the login"))?;
            self.0.store(left, Ordering::Relaxed);
        }
        Ok(())
    }
}

pub struct Link {
    socket: WebSocketStream<TokioIo<Upgraded>>,
    allowance: Allowance,
    unread: Bytes,
    /// Nothing more is read until the answer to a ping has gone out, or answers would pile up.
    owes_pong: bool,
    timeout: Duration,
    heard: Instant,
    spoke: Instant,
    clock: Pin<Box<Sleep>>,
}

impl Link {
    pub fn of_relay(upgraded: Upgraded, timeout: Duration) -> Self {
        let socket = ClientBuilder::new().config(config()).limits(limits()).take_over(TokioIo::new(upgraded));
        Self::new(socket, timeout, Allowance::of(Allowance::UNLIMITED))
    }

    pub fn of_operator(upgraded: Upgraded, timeout: Duration, allowance: Allowance) -> Self {
        let socket = ServerBuilder::new().config(config()).limits(limits()).serve(TokioIo::new(upgraded));
        Self::new(socket, timeout, allowance)
    }

    fn new(socket: WebSocketStream<TokioIo<Upgraded>>, timeout: Duration, allowance: Allowance) -> Self {
        let (now, clock) = (Instant::now(), Box::pin(sleep(timeout / 3)));
        Self { socket, allowance, unread: Bytes::new(), owes_pong: false, timeout, heard: now, spoke: now, clock }
    }

    pub fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
        self.clock.as_mut().reset(Instant::now());
    }

    /// Passes on what the socket gave. While that waits, this sends the heartbeats and minds the silence.
    fn timed<T>(
        &mut self,
        cx: &mut Context<'_>,
        polled: Poll<Result<T, tokio_websockets::Error>>,
    ) -> Poll<io::Result<T>> {
        if let Poll::Ready(outcome) = polled {
            return Poll::Ready(outcome.map_err(io::Error::other));
        }
        loop {
            ready!(self.clock.as_mut().poll(cx));
            let (now, beat) = (Instant::now(), self.timeout / 3);
            if now >= self.heard + self.timeout {
                let silence = format!("nothing came for {} s", self.timeout.as_secs());
                return Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, silence)));
            }
            if now >= self.spoke + beat {
                // Unlike a ping, which a proxy may answer, an empty message goes all the way.
                self.send(&[])?;
                if let Poll::Ready(Err(error)) = self.socket.poll_flush_unpin(cx) {
                    return Poll::Ready(Err(io::Error::other(error)));
                }
            }
            let next = (self.heard + self.timeout).min(self.spoke + beat);
            self.clock.as_mut().reset(next);
        }
    }

    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.spoke = Instant::now();
        self.socket.start_send_unpin(Message::binary(bytes.to_vec())).map_err(io::Error::other)
    }

    fn flushed(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let polled = self.socket.poll_flush_unpin(cx);
        self.timed(cx, polled)
    }
}

fn config() -> Config {
    Config::default().flush_threshold(UNSENT_BYTES)
}

fn limits() -> Limits {
    Limits::default().max_payload_len(Some(MESSAGE_BYTES))
}

impl AsyncRead for Link {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        while this.unread.is_empty() {
            if this.owes_pong {
                ready!(this.flushed(cx))?;
            }
            this.owes_pong = false;
            let polled = this.socket.poll_next_unpin(cx).map(Option::transpose);
            let Some(message) = ready!(this.timed(cx, polled))? else { return Poll::Ready(Ok(())) };
            this.allowance.spend(message.as_payload().len() + MESSAGE_COST)?;
            this.owes_pong = message.is_ping();
            if message.is_binary() {
                this.heard = Instant::now();
                if !message.as_payload().is_empty() {
                    this.unread = message.into_payload().into();
                }
            }
        }
        // Taking all of it lets go of the socket's buffer, which is then used again.
        let taken = this.unread.split_to(buffer.remaining().min(this.unread.len()));
        buffer.put_slice(&taken);
        if this.unread.is_empty() {
            this.unread = Bytes::new();
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Link {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        let polled = this.socket.poll_ready_unpin(cx);
        ready!(this.timed(cx, polled))?;
        let count = bytes.len().min(MESSAGE_BYTES);
        Poll::Ready(this.send(&bytes[..count]).map(|()| count))
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_mut().flushed(cx)
    }

    /// The layer above says goodbye, and dropping the link closes it.
    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_mut().flushed(cx)
    }
}
