//! The operator's tunnel port. Whoever connects is a stranger until it has shown a relay's credential, and then a candidate
//! until it has shown that member's API server. Both are bounded in number, in time and in bytes, and cause no line in the log.

use std::{
    future::poll_fn,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use chandler_core::object::{Cause, Failure};
use hyper_util::rt::TokioIo;
use rustls::ServerConfig;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::{mpsc, oneshot, watch},
    task::{AbortHandle, JoinSet},
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use super::{
    Fingerprint, Hub, Refusal,
    hub::{Opener, open_on},
    link::{Allowance, Link},
    protocol::{self, Answer, CONNECTION, Hello, Multiplexer, VERDICT},
    upgrade,
};
use crate::{RestConfig, connection};

pub(super) const MAX_STRANGERS: usize = 256;
/// While there are that many, one that has had this long makes room, and others wait in the kernel's queue. A relay
/// needs four round trips.
const GRACE: Duration = Duration::from_secs(5);
/// The same for one that has sent nothing. A relay's first bytes come with its connection.
const SILENT_GRACE: Duration = Duration::from_millis(100);
/// A new leader reads its members' Secrets while their relays dial in. For this long, one that is not known yet is kept
/// waiting, which saves it a second login.
pub(super) const STARTING: Duration = Duration::from_secs(10);
/// Enough for the handshakes and the largest `Hello`.
const STRANGERS_BYTES: usize = 96 << 10;
/// The first byte of a TLS handshake, with which no HTTP request starts.
const TLS_RECORD: u8 = 0x16;

const ANOTHER_CLUSTER: &str = "a relay with its credential leads to an API server that the cluster's CA does not vouch \
    for: stop that relay if it runs on another cluster, or else run `chandler join --tunnel` again";

/// One relay's link, as the operator drives it.
struct Session {
    multiplexer: Multiplexer<TlsStream<Link>>,
    requests: mpsc::Receiver<oneshot::Sender<yamux::Stream>>,
}

struct Stranger {
    since: Instant,
    has_spoken: Arc<AtomicBool>,
    login: AbortHandle,
}

impl Stranger {
    /// From when on it has to make room.
    fn due(&self) -> Instant {
        self.since + if self.has_spoken.load(Ordering::Relaxed) { GRACE } else { SILENT_GRACE }
    }
}

/// It has shown a member's credential.
struct Candidate {
    secured: TlsStream<Link>,
    allowance: Allowance,
    fingerprint: Fingerprint,
    server: RestConfig,
    dismissed: oneshot::Receiver<()>,
}

/// Never returns, and dropping it closes every link. `tls` follows the CA.
pub async fn serve(listener: TcpListener, hub: Hub, tls: watch::Receiver<Arc<ServerConfig>>) {
    let (mut logins, mut sessions) = (JoinSet::new(), JoinSet::new());
    let (mut strangers, started_by) = (Vec::<Stranger>::new(), Instant::now() + STARTING);
    loop {
        strangers.retain(|it| !it.login.is_finished());
        let first_due =
            strangers.iter().map(Stranger::due).zip(0usize..).min().filter(|_| strangers.len() >= MAX_STRANGERS);
        if let Some((_, at)) = first_due.filter(|(due, _)| *due <= Instant::now()) {
            strangers.swap_remove(at).login.abort();
            continue;
        }
        tokio::select! {
            accepted = listener.accept(), if first_due.is_none() => match accepted {
                Ok((stream, _)) => {
                    let (has_spoken, tls) = (Arc::<AtomicBool>::default(), TlsAcceptor::from(tls.borrow().clone()));
                    let login = logins.spawn(timeout(hub.timeout(), log_in(stream, has_spoken.clone(), hub.clone(), tls, started_by)));
                    strangers.push(Stranger { since: Instant::now(), has_spoken, login });
                }
                // Most likely there are no file descriptors left for the moment.
                Err(_) => sleep(Duration::from_millis(100)).await,
            },
            () = sleep_until(first_due.map_or_else(Instant::now, |(due, _)| due)), if first_due.is_some() => {}
            Some(ended) = logins.join_next() => if let Ok(Ok(Some(candidate))) = ended {
                sessions.spawn(attend(candidate, hub.clone()));
            },
            Some(_) = sessions.join_next() => {}
        }
    }
}

async fn log_in(
    stream: TcpStream,
    has_spoken: Arc<AtomicBool>,
    hub: Hub,
    tls: TlsAcceptor,
    started_by: Instant,
) -> Option<Box<Candidate>> {
    stream.set_nodelay(true).ok()?;
    let mut first = [0];
    stream.peek(&mut first).await.ok()?;
    has_spoken.store(true, Ordering::Relaxed);
    // A load balancer passes the relay's TLS on, and an Ingress ends it.
    let upgraded = match first {
        [TLS_RECORD] => upgrade::accept(TokioIo::new(tls.accept(stream).await.ok()?)).await?,
        _ => upgrade::accept(TokioIo::new(stream)).await?,
    };
    let allowance = Allowance::of(STRANGERS_BYTES);
    let mut secured = tls.accept(Link::of_operator(upgraded, hub.timeout(), allowance.clone())).await.ok()?;
    let verdict = match protocol::receive::<Hello>(&mut secured).await.ok()? {
        Hello::Enrol { ticket, enrolment } => hub.redeem(&Fingerprint::of(&ticket), enrolment).await?,
        Hello::Relay { credential } => {
            let fingerprint = Fingerprint::of(&credential);
            if let Some(slot) = hub.slot_by(&fingerprint, started_by).await {
                let (server, dismissed) = (slot.server.lock().clone(), slot.candidate());
                return Some(Box::new(Candidate { secured, allowance, fingerprint, server, dismissed }));
            }
            Err(Refusal::UnknownCredential)
        }
    };
    conclude(secured, verdict).await;
    None
}

async fn attend(candidate: Box<Candidate>, hub: Hub) {
    // Boxed, so that a link at rest keeps no room for its handshakes.
    let admitted = Box::pin(async move {
        let Candidate { secured, allowance, fingerprint, server, dismissed } = *candidate;
        tokio::select! {
            admitted = timeout(hub.timeout(), admit(secured, &hub, &fingerprint, &server)) => {
                admitted.ok().flatten().inspect(|_| allowance.lift())
            }
            _ = dismissed => None,
        }
    });
    if let Some(mut session) = admitted.await {
        session.drive().await;
    }
}

async fn admit(
    mut secured: TlsStream<Link>,
    hub: &Hub,
    fingerprint: &Fingerprint,
    server: &RestConfig,
) -> Option<Box<Session>> {
    let timeout = hub.timeout().as_secs().try_into().unwrap_or(u32::MAX);
    protocol::send(&mut secured, &Answer::Proceed { timeout }).await.ok()?;
    let (link, requests) = mpsc::channel(1);
    let mut session = Box::new(Session { multiplexer: protocol::multiplex(secured, yamux::Mode::Client), requests });
    let proof = tokio::select! {
        proof = prove(&link, server) => proof,
        () = session.drive() => Err(no_api_server()),
    };
    let verdict = match proof {
        Ok(()) => Ok(()),
        Err(fault) => {
            let is_another = fault.cause == Cause::Tls;
            hub.slot(fingerprint)?.note(fault);
            Err(is_another.then_some(Refusal::AnotherMember)?)
        }
    };
    tokio::select! {
        told = async { conclude(open_on(&link, VERDICT).await?, verdict).await } => told?,
        () = session.drive() => return None,
    }
    verdict.ok()?;
    hub.slot(fingerprint)?.add(link);
    Some(session)
}

/// Only the member's own API server can finish this handshake. No token is sent.
async fn prove(link: &Opener, server: &RestConfig) -> Result<(), Failure> {
    let stream = open_on(link, CONNECTION).await.ok_or_else(no_api_server)?;
    // The words of the failure would be the relay's choice.
    connection::secure(&server.config(), stream).await.map(drop).map_err(|failure| match failure.cause {
        Cause::Tls => Failure::new(Cause::Tls, ANOTHER_CLUSTER),
        _ => no_api_server(),
    })
}

fn no_api_server() -> Failure {
    Failure::new(Cause::Unreachable, "its relay has dialled in, but does not get through to the API server")
}

/// Waits until the other side hangs up, since closing first could lose the answer.
async fn conclude(mut stream: impl AsyncRead + AsyncWrite + Unpin, verdict: Result<(), Refusal>) -> Option<()> {
    protocol::send(&mut stream, &verdict.map_or_else(Answer::Refused, |()| Answer::Accepted)).await.ok()?;
    let _ = stream.read_u8().await;
    Some(())
}

impl Session {
    /// Returns when the link ends, nobody wants it any more, or the relay opens a stream, which it has no reason to.
    async fn drive(&mut self) {
        let Self { multiplexer, requests } = self;
        loop {
            let request = tokio::select! {
                request = requests.recv() => request,
                _ = poll_fn(|cx| multiplexer.poll_next_inbound(cx)) => None,
            };
            let Some(request) = request else { return };
            // This waits only for a backlog larger than the limit of streams.
            let Ok(stream) = poll_fn(|cx| multiplexer.poll_new_outbound(cx)).await else { return };
            let _ = request.send(stream);
        }
    }
}
