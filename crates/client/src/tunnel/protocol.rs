//! What a relay and the operator say to each other, inside the operator's TLS.
//!
//! The relay sends a [`Hello`], and gets an [`Answer`]. After `Proceed` the link carries yamux, on which only the operator
//! opens streams. Each stream's first byte says what it is for, and none names an address. A site's relay may be much
//! older than the operator, so these messages only ever gain fields.

use std::io;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_util::compat::{Compat, TokioAsyncReadCompatExt};

use super::Enrolment;

/// A member takes one stream, and a few more while it has hundreds of watches or its token is renewed.
const MAX_STREAMS: usize = 64;
/// Each stream may have 256 KiB in flight. On a fast link with a long delay, the busy ones share this much more.
const SPARE_WINDOW_BYTES: usize = 1 << 20;

/// The stream is a connection to the relay's API server.
pub const CONNECTION: u8 = 0;
/// The stream holds the [`Answer`] that ends the login.
pub const VERDICT: u8 = 1;

/// It is not `Debug`, since it holds credentials.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Hello {
    Relay { credential: String },
    Enrol { ticket: String, enrolment: Enrolment },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    /// The credential is known. The operator now tries the API server behind the relay.
    Proceed {
        timeout: u32,
    },
    Accepted,
    Refused(Refusal),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
pub enum Refusal {
    #[error(
        "the operator does not know this relay's credential: unless the operator has just started, the cluster has \
         left its Platform or has a newer credential; run `chandler join --tunnel` again, or delete the relay"
    )]
    UnknownCredential,
    #[error(
        "this relay's credential is that of another member than the API server behind it: check --upstream, or run \
         `chandler join --tunnel` for this cluster under a name of its own"
    )]
    AnotherMember,
    #[error(
        "the operator does not know this ticket: it is tried again; check that the cluster is in its Platform, and that \
         this is the newest output of `chandler join --print --tunnel`"
    )]
    UnknownTicket,
    #[error(
        "this ticket has been used: print another with `chandler join --print --tunnel`; if someone else may have used \
         it, run `chandler leave` first"
    )]
    UsedTicket,
    #[error("this ticket has expired: print another with `chandler join --print --tunnel`, and apply that")]
    ExpiredTicket,
    #[error("the operator cannot use this cluster's CA or token: run `chandler join --tunnel` with --context")]
    UnusableEnrolment,
}

/// Sends JSON, after its length in two bytes.
pub async fn send(stream: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_vec(message)?;
    let length = u16::try_from(json.len()).map_err(|_| io::Error::other("the message is larger than 64 KiB"))?;
    stream.write_all(&[&length.to_be_bytes()[..], &json[..]].concat()).await?;
    stream.flush().await
}

pub async fn receive<T: DeserializeOwned>(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<T> {
    let mut json = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut json).await?;
    // The parser's own message may quote a credential.
    serde_json::from_slice(&json).map_err(|_| io::Error::other("the other side is of a version that is not understood"))
}

/// Boxed, since yamux moves its whole state at each poll.
pub type Multiplexer<T> = yamux::Connection<Compat<Box<T>>>;

pub fn multiplex<T: AsyncRead + AsyncWrite + Unpin>(secured: T, mode: yamux::Mode) -> Multiplexer<T> {
    let mut config = yamux::Config::default();
    config.set_max_num_streams(MAX_STREAMS);
    config.set_max_connection_receive_window(Some(MAX_STREAMS * yamux::DEFAULT_CREDIT as usize + SPARE_WINDOW_BYTES));
    yamux::Connection::new(Box::new(secured).compat(), config, mode)
}
