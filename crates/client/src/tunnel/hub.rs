//! Which relays and tickets the operator expects, and the links that it has. A member's worker makes and ends its entries.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Weak},
    time::Duration,
};

use chandler_core::object::{Cause, Failure};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    io::AsyncWriteExt,
    sync::{Notify, mpsc, oneshot, watch},
    time::{Instant, timeout, timeout_at},
};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt};

use super::{AUTHORITY_KEY, Enrolment, Fingerprint, Refusal, protocol::CONNECTION};
use crate::{RestConfig, Timeouts};

/// The one that serves, and a spare for while the relay's Pod is replaced.
const LINKS_PER_MEMBER: usize = 2;
/// Those that have shown the credential, and not yet the API server.
const CANDIDATES_PER_MEMBER: usize = 4;
/// How long a connection waits for a relay, so that a member does not count as down while its relay dials again.
const WAIT_FOR_RELAY: Duration = Duration::from_secs(5);
/// A relay that fails tries again sooner than this, so an older fault is no longer the cause.
const FAULT_LASTS: Duration = Duration::from_secs(60);

pub(crate) const ONLY_THE_OPERATOR: &str = "only the operator can reach this cluster, through its tunnel";

const ANOTHER_CA: &str = "its relay is not connected, and was given another CA than the Secret chandler-tunnel-ca has \
    now: restore that Secret, or run `chandler join --tunnel` again";

/// Asks a link for a stream. The link ends when the last of these is dropped.
pub(super) type Opener = mpsc::Sender<oneshot::Sender<yamux::Stream>>;

/// It is cheap to clone.
#[derive(Clone)]
pub struct Hub(Arc<Entries>);

struct Entries {
    timeout: Duration,
    authority: Mutex<Option<Fingerprint>>,
    relays: Mutex<HashMap<Fingerprint, Weak<Slot>>>,
    admitted: Notify,
    tickets: Mutex<HashMap<Fingerprint, mpsc::Sender<Redemption>>>,
}

pub(super) struct Slot {
    hub: Hub,
    fingerprint: Fingerprint,
    /// The API server that a relay has to lead to.
    pub server: Mutex<RestConfig>,
    /// The oldest first.
    links: watch::Sender<Vec<Opener>>,
    candidates: Mutex<VecDeque<oneshot::Sender<()>>>,
    fault: Mutex<Option<(Failure, Instant)>>,
}

/// Lets a member's relay in. Dropping it closes that relay's links.
pub struct Admission(#[allow(dead_code, reason = "it keeps the slot")] Arc<Slot>);

/// A site that shows its ticket. Dropping `answer` has it try again.
pub struct Redemption {
    pub enrolment: Enrolment,
    pub answer: oneshot::Sender<Result<(), Refusal>>,
}

/// Hears of each use of one ticket, until it is dropped.
pub struct TicketDesk {
    hub: Hub,
    fingerprint: Fingerprint,
    redemptions: mpsc::Receiver<Redemption>,
}

impl Hub {
    /// A link that is silent for `timeout` is closed.
    pub fn new(timeout: Duration) -> Self {
        Self(Arc::new(Entries {
            timeout,
            authority: Mutex::default(),
            relays: Mutex::default(),
            admitted: Notify::new(),
            tickets: Mutex::default(),
        }))
    }

    pub(super) fn timeout(&self) -> Duration {
        self.0.timeout
    }

    /// Notes the CA that the listener serves under, to say why a relay stays away.
    pub fn serves_under(&self, certificate: &str) {
        *self.0.authority.lock() = Some(Fingerprint::of(certificate));
    }

    /// The links stay if the credential has an admission already.
    pub fn admit(&self, fingerprint: &Fingerprint, server: &RestConfig) -> Admission {
        let mut relays = self.0.relays.lock();
        if let Some(slot) = relays.get(fingerprint).and_then(Weak::upgrade) {
            *slot.server.lock() = server.clone();
            return Admission(slot);
        }
        let slot = Arc::new(Slot {
            hub: self.clone(),
            fingerprint: fingerprint.clone(),
            server: Mutex::new(server.clone()),
            links: watch::Sender::default(),
            candidates: Mutex::default(),
            fault: Mutex::default(),
        });
        relays.insert(fingerprint.clone(), Arc::downgrade(&slot));
        self.0.admitted.notify_waiters();
        Admission(slot)
    }

    pub(super) fn slot(&self, fingerprint: &Fingerprint) -> Option<Arc<Slot>> {
        self.0.relays.lock().get(fingerprint)?.upgrade()
    }

    /// As `slot`, for a credential that may yet be admitted by then.
    pub(super) async fn slot_by(&self, fingerprint: &Fingerprint, deadline: Instant) -> Option<Arc<Slot>> {
        loop {
            let admitted = self.0.admitted.notified();
            if let Some(slot) = self.slot(fingerprint) {
                return Some(slot);
            }
            timeout_at(deadline, admitted).await.ok()?;
        }
    }

    pub fn expect(&self, ticket: &Fingerprint) -> TicketDesk {
        let (sender, redemptions) = mpsc::channel(1);
        self.0.tickets.lock().insert(ticket.clone(), sender);
        TicketDesk { hub: self.clone(), fingerprint: ticket.clone(), redemptions }
    }

    /// `None` if it is not decided.
    pub(super) async fn redeem(&self, ticket: &Fingerprint, enrolment: Enrolment) -> Option<Result<(), Refusal>> {
        let desk = self.0.tickets.lock().get(ticket).cloned();
        let Some(desk) = desk else { return Some(Err(Refusal::UnknownTicket)) };
        let (answer, answered) = oneshot::channel();
        desk.send(Redemption { enrolment, answer }).await.ok()?;
        answered.await.ok()
    }
}

impl Slot {
    /// Counts a candidate for as long as it keeps the receiver. That ends when it has to make room for newer ones.
    pub fn candidate(&self) -> oneshot::Receiver<()> {
        let ((sender, dismissed), mut candidates) = (oneshot::channel(), self.candidates.lock());
        candidates.retain(|it| !it.is_closed());
        if candidates.len() == CANDIDATES_PER_MEMBER {
            candidates.pop_front();
        }
        candidates.push_back(sender);
        dismissed
    }

    /// A newcomer never displaces the link that serves, so a copy of the credential cannot cut the member off.
    pub fn add(&self, link: Opener) {
        self.fault.lock().take();
        self.links.send_modify(|links| {
            links.retain(|it| !it.is_closed());
            links.truncate(LINKS_PER_MEMBER - 1);
            links.push(link);
        });
    }

    /// Why a relay with the right credential was not let in.
    pub fn note(&self, fault: Failure) {
        *self.fault.lock() = Some((fault, Instant::now()));
    }

    fn recent_fault(&self) -> Option<Failure> {
        self.fault.lock().clone().filter(|(_, at)| at.elapsed() < FAULT_LASTS).map(|(fault, _)| fault)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut relays = self.hub.0.relays.lock();
        if relays.get(&self.fingerprint).is_some_and(|it| it.strong_count() == 0) {
            relays.remove(&self.fingerprint);
        }
    }
}

impl TicketDesk {
    pub async fn next(&mut self) -> Option<Redemption> {
        self.redemptions.recv().await
    }
}

impl Drop for TicketDesk {
    fn drop(&mut self) {
        self.redemptions.close();
        let mut tickets = self.hub.0.tickets.lock();
        if tickets.get(&self.fingerprint).is_some_and(mpsc::Sender::is_closed) {
            tickets.remove(&self.fingerprint);
        }
    }
}

/// The way to one member through its tunnel. Only the operator has a hub.
#[derive(Clone)]
pub struct Passage {
    pub(crate) fingerprint: Fingerprint,
    /// The CA that its relay was given.
    pub(crate) authority: Option<Fingerprint>,
    pub(crate) hub: Option<Hub>,
}

impl Passage {
    /// That of the member with this Secret, if it has a relay.
    pub(crate) fn of(secret: &Value) -> Option<Self> {
        let fingerprint = Fingerprint::stored(secret)?;
        Some(Self { fingerprint, authority: Fingerprint::under(AUTHORITY_KEY, secret), hub: None })
    }

    /// A link that may stall for its timeout must not lose the connections on it sooner.
    pub(crate) fn timeouts(&self) -> Timeouts {
        let (usual, patience) = (Timeouts::DEFAULT, self.hub.as_ref().map_or(Duration::ZERO, Hub::timeout));
        Timeouts {
            connect: patience.max(WAIT_FOR_RELAY + usual.connect),
            read: patience.max(usual.read),
            write: usual.write + patience,
            body: (4 * patience).max(usual.body),
            ping_interval: (patience / 2).max(usual.ping_interval),
            ping: patience.max(usual.ping),
            probe: patience.max(WAIT_FOR_RELAY + usual.probe),
            ..usual
        }
    }

    /// A connection to the API server, on which nothing is encrypted yet.
    pub(crate) async fn open(&self) -> Result<Compat<yamux::Stream>, Failure> {
        let hub = self.hub.as_ref().ok_or_else(|| Failure::new(Cause::Unreachable, ONLY_THE_OPERATOR))?;
        let through_a_link = async {
            let mut links = hub.slot(&self.fingerprint)?.links.subscribe();
            loop {
                let serving = links.borrow_and_update().iter().find(|it| !it.is_closed()).cloned();
                match serving {
                    Some(link) => match open_on(&link, CONNECTION).await {
                        Some(stream) => return Some(stream),
                        None => link.closed().await,
                    },
                    None => links.changed().await.ok()?,
                }
            }
        };
        timeout(WAIT_FOR_RELAY, through_a_link).await.ok().flatten().ok_or_else(|| {
            let fault = hub.slot(&self.fingerprint).and_then(|slot| slot.recent_fault());
            fault.unwrap_or_else(|| match (&self.authority, &*hub.0.authority.lock()) {
                (Some(given), Some(present)) if given != present => Failure::new(Cause::Tls, ANOTHER_CA),
                _ => Failure::new(Cause::Unreachable, "its relay is not connected"),
            })
        })
    }
}

/// `None` if the link has ended.
pub(super) async fn open_on(link: &Opener, purpose: u8) -> Option<Compat<yamux::Stream>> {
    let (sender, opened) = oneshot::channel();
    link.send(sender).await.ok()?;
    let mut stream = opened.await.ok()?.compat();
    stream.write_u8(purpose).await.ok()?;
    Some(stream)
}
