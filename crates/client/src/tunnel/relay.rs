//! The member's side: dials the operator for ever, and joins each stream to one fixed address.

use std::{future::poll_fn, io, time::Duration};

use chandler_core::object::{Cause, Failure};
use http::Uri;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio::{
    io::{AsyncReadExt, copy},
    net::TcpStream,
    task::JoinSet,
    time::{Instant, sleep, timeout},
};
use tokio_rustls::client::TlsStream;
use tokio_util::compat::FuturesAsyncReadCompatExt;

use super::{
    DEFAULT_TIMEOUT, Enrolment, Refusal,
    authority::SERVER_NAME,
    link::Link,
    protocol::{self, Answer, CONNECTION, Hello, VERDICT},
    upgrade,
};
use crate::{connection, failure};

/// For TCP alone. It is short, so that an address that has gone does not delay the next attempt.
const CONNECT: Duration = Duration::from_secs(10);
/// A link that lasted this long was not part of the same fault as the one before.
const LASTING: Duration = Duration::from_secs(5);

/// Where the operator is. It is not `Debug`, since the proxy's URL may hold a password.
pub struct RelaySettings {
    url: Uri,
    roots: Vec<Vec<u8>>,
    proxy: Option<Uri>,
}

#[derive(Debug, thiserror::Error)]
pub enum RelayError {
    #[error("{0}")]
    Settings(String),
    #[error("cannot reach {0}: {1}: check spec.tunnel.url, the way out of this site, and that an operator leads")]
    Unreachable(String, Failure),
    #[error("{0} answers {1} to a request for a WebSocket: have the Ingress pass those to the operator's tunnel port")]
    NoWebSocket(String, Failure),
    #[error(
        "{0} is not the operator that ca.crt vouches for: check spec.tunnel.url, and if the Secret chandler-tunnel-ca \
         was replaced, restore it or run `chandler join --tunnel` again"
    )]
    WrongCa(String),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("the link to the operator ended: {0}: it is dialled again")]
    Ended(Failure),
    #[error("cannot reach the API server at {0}: {1}: check that server, and --upstream")]
    Upstream(String, Failure),
}

impl From<io::Error> for RelayError {
    fn from(error: io::Error) -> Self {
        Self::Ended(failure::transport(&error))
    }
}

impl RelaySettings {
    /// An empty `proxy` leaves the choice to `HTTPS_PROXY` and `NO_PROXY`.
    pub fn new(url: &str, ca: &str, proxy: &str) -> Result<Self, &'static str> {
        let with_scheme = |text: &str, schemes: &[&str]| {
            text.trim().parse::<Uri>().ok().filter(|url| url.scheme_str().is_some_and(|it| schemes.contains(&it)))
        };
        let url = with_scheme(url, &["https", "http"]).ok_or("url must be like https://tunnel.example.com")?;
        let roots: Result<Vec<_>, _> =
            CertificateDer::pem_slice_iter(ca.as_bytes()).map(|it| it.map(|der| der.to_vec())).collect();
        let roots = roots.ok().filter(|it| !it.is_empty()).ok_or("ca.crt must hold a certificate in PEM")?;
        let proxy = Some(proxy).filter(|it| !it.trim().is_empty()).map(|proxy| {
            with_scheme(proxy, &["http", "https", "socks5", "socks5h"])
                .ok_or("the proxy must be an http://, https:// or socks5:// URL")
        });
        Ok(Self { url, roots, proxy: proxy.transpose()? })
    }

    /// Says nothing until the operator has proved itself.
    pub(super) async fn dial(&self) -> Result<TlsStream<Link>, RelayError> {
        let url = || self.url.to_string();
        let stream = connection::dial_unverified(&self.url, self.proxy.as_ref(), CONNECT).await;
        let stream = stream.map_err(|failure| RelayError::Unreachable(url(), failure))?;
        let upgraded = upgrade::request(stream, &self.url).await.map_err(|failure| match failure.cause {
            Cause::Invalid => RelayError::NoWebSocket(url(), failure),
            _ => RelayError::Unreachable(url(), failure),
        })?;
        let mut operator = kube::Config::new(Uri::from_static("https://operator.invalid"));
        (operator.root_cert, operator.tls_server_name) = (Some(self.roots.clone()), Some(SERVER_NAME.to_owned()));
        connection::secure(&operator, Link::of_relay(upgraded, DEFAULT_TIMEOUT)).await.map_err(|failure| {
            if failure.cause == Cause::Tls { RelayError::WrongCa(url()) } else { RelayError::Ended(failure) }
        })
    }

    pub(super) async fn greet(&self, hello: &Hello) -> Result<(TlsStream<Link>, Answer), RelayError> {
        let exchange = async {
            let mut secured = self.dial().await?;
            protocol::send(&mut secured, hello).await?;
            match protocol::receive::<Answer>(&mut secured).await? {
                Answer::Refused(refusal) => Err(RelayError::Refused(refusal)),
                answer => Ok((secured, answer)),
            }
        };
        timeout(DEFAULT_TIMEOUT, exchange).await.unwrap_or_else(|_| {
            let late = format!("no answer within {} s", DEFAULT_TIMEOUT.as_secs());
            Err(RelayError::Unreachable(self.url.to_string(), Failure::new(Cause::Unreachable, late)))
        })
    }
}

/// Attempts that fail, one after another.
struct Outage {
    since: Instant,
    said: Vec<String>,
}

impl Outage {
    fn new() -> Self {
        Self { since: Instant::now(), said: Vec::new() }
    }

    /// Logs each cause once, and waits.
    async fn sit_out(&mut self, error: &RelayError) {
        const CAUSES_KEPT: usize = 16;
        let words = error.to_string();
        if !self.said.contains(&words) {
            tracing::warn!("{words}");
            self.said.insert(0, words);
            self.said.truncate(CAUSES_KEPT);
        }
        sleep(pause(self.since.elapsed()).mul_f64(0.5 + fastrand::f64())).await;
    }
}

/// Only the leader listens, so behind a load balancer an attempt may fail by chance, and a failover needs many quick
/// ones. A long outage gets few, which spares a metered link.
fn pause(failing_for: Duration) -> Duration {
    (failing_for / 30).clamp(Duration::from_millis(500), Duration::from_secs(15))
}

/// Never returns. `read` gives the settings and the credential for each attempt, so a change needs no restart.
pub async fn relay(read: impl Fn() -> Result<(RelaySettings, String), String>, upstream: &str) {
    let mut outage = Outage::new();
    loop {
        let mut accepted = None;
        let error = match read() {
            Ok((settings, credential)) => serve(&settings, credential, upstream, &mut accepted).await,
            Err(cause) => RelayError::Settings(cause),
        };
        if let Some(since) = accepted {
            outage.said.clear();
            if since.elapsed() > LASTING {
                outage = Outage::new();
            }
        }
        outage.sit_out(&error).await;
    }
}

/// Returns why the link ended.
async fn serve(
    settings: &RelaySettings,
    credential: String,
    upstream: &str,
    accepted: &mut Option<Instant>,
) -> RelayError {
    let (mut secured, answer) = match settings.greet(&Hello::Relay { credential }).await {
        Ok(greeted) => greeted,
        Err(error) => return error,
    };
    if let Answer::Proceed { timeout } = answer {
        secured.get_mut().0.set_timeout(Duration::from_secs(timeout.max(1).into()));
    }
    let mut multiplexer = protocol::multiplex(secured, yamux::Mode::Server);
    let mut streams = JoinSet::new();
    loop {
        tokio::select! {
            inbound = poll_fn(|cx| multiplexer.poll_next_inbound(cx)) => match inbound {
                Some(Ok(stream)) => drop(streams.spawn(take(stream, upstream.to_owned()))),
                Some(Err(error)) => return RelayError::Ended(failure::transport(&error)),
                None => return RelayError::Ended(Failure::new(Cause::Unreachable, "the other side closed it")),
            },
            Some(ended) = streams.join_next() => match ended {
                Ok(Ok(Some(Answer::Refused(refusal)))) => return refusal.into(),
                Ok(Ok(Some(_))) => {
                    tracing::info!(url = %settings.url, "connected to the operator");
                    *accepted = Some(Instant::now());
                }
                // A spare link may do better, and the next login tells the operator of the fault.
                Ok(Err(failure)) if streams.is_empty() => return RelayError::Upstream(upstream.to_owned(), failure),
                _ => {}
            },
        }
    }
}

/// Serves one stream. Fails only if the API server cannot be reached.
async fn take(stream: yamux::Stream, upstream: String) -> Result<Option<Answer>, Failure> {
    let mut stream = stream.compat();
    match stream.read_u8().await {
        Ok(CONNECTION) => {}
        Ok(VERDICT) => return Ok(protocol::receive(&mut stream).await.ok()),
        _ => return Ok(None),
    }
    let server = timeout(CONNECT, TcpStream::connect(upstream)).await.unwrap_or_else(|late| Err(late.into()));
    let mut server = server.and_then(|it| it.set_nodelay(true).map(|()| it)).map_err(|it| failure::transport(&it))?;
    let ((mut from_operator, mut to_operator), (mut from_server, mut to_server)) =
        (tokio::io::split(stream), server.split());
    // TLS has no use for half a connection, and waiting for the other half could keep the stream for ever.
    tokio::select! {
        _ = copy(&mut from_operator, &mut to_server) => {}
        _ = copy(&mut from_server, &mut to_operator) => {}
    }
    Ok(None)
}

/// Redeems a ticket. It tries until the operator has decided. A ticket that is unknown now may be known later, once the
/// member's entry has reached the Platform.
pub async fn enrol(settings: &RelaySettings, ticket: &str, enrolment: Enrolment) -> Result<(), Refusal> {
    let (hello, mut outage) = (Hello::Enrol { ticket: ticket.to_owned(), enrolment }, Outage::new());
    loop {
        match settings.greet(&hello).await.map(drop) {
            Ok(()) => return Ok(()),
            Err(RelayError::Refused(refusal)) if refusal != Refusal::UnknownTicket => return Err(refusal),
            Err(error) => outage.sit_out(&error).await,
        }
    }
}
