//! The record of what went through a fleet's proxies, and the gate that stops writes for crash tests.

use std::{fmt, sync::Arc};

use bytes::Bytes;
use http::{Method, Version};
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::eventually;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestKind {
    /// Changes nothing: a get, a list, a dry run or an access review.
    Read,
    Watch,
    /// A TokenRequest.
    Mint,
    /// A write to a Lease.
    LeaseWrite,
    /// Any other write, Events and statuses included.
    Write,
}

/// A request that reached a proxy.
#[derive(Clone)]
pub struct Request {
    /// The order of arrival across the fleet.
    pub sequence: u64,
    pub cluster: String,
    pub method: Method,
    /// Without the proxy's path prefix.
    pub path: String,
    pub query: String,
    pub version: Version,
    pub bearer: Option<String>,
    pub user_agent: Option<String>,
    pub body: Bytes,
    /// `None` while it is unanswered, and for ever if it was held or the API server was down.
    pub status: Option<u16>,
}

impl Request {
    pub fn kind(&self) -> RequestKind {
        if self.method == Method::GET {
            let watch = matches!(self.parameter("watch"), Some("true" | "1"));
            if watch { RequestKind::Watch } else { RequestKind::Read }
        } else if self.parameter("dryRun").is_some()
            || ["/apis/authorization.k8s.io/", "/apis/authentication.k8s.io/"]
                .iter()
                .any(|api| self.path.starts_with(api))
        {
            RequestKind::Read
        } else if self.method == Method::POST && self.path.ends_with("/token") {
            RequestKind::Mint
        } else if self.path.starts_with("/apis/coordination.k8s.io/") {
            RequestKind::LeaseWrite
        } else {
            RequestKind::Write
        }
    }

    /// A query parameter, still percent-encoded.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    /// The body, or `null` if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

/// One line, so that a failed assertion on a list of requests can be read.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{} {} {} {}?{} -> ", self.sequence, self.cluster, self.method, self.path, self.query)?;
        match self.status {
            Some(status) => write!(f, "{status}"),
            None => f.write_str("unanswered"),
        }
    }
}

/// Every request to a fleet's proxies, in order of arrival.
#[derive(Clone, Default)]
pub struct Traffic(Arc<Mutex<Journal>>);

#[derive(Default)]
struct Journal {
    requests: Vec<Request>,
    last_sequence: u64,
    gate: Option<Gate>,
}

struct Gate {
    allowed: usize,
    /// Writes that were let through and are not yet answered.
    unanswered: Vec<u64>,
    first_held: Option<Request>,
    lifted: CancellationToken,
}

impl Traffic {
    pub fn requests(&self) -> Vec<Request> {
        self.0.lock().requests.clone()
    }

    pub fn of_kind(&self, kind: RequestKind) -> Vec<Request> {
        self.0.lock().requests.iter().filter(|request| request.kind() == kind).cloned().collect()
    }

    /// Attempted writes, other than mints and writes to Leases.
    pub fn writes(&self) -> Vec<Request> {
        self.of_kind(RequestKind::Write)
    }

    pub fn mints(&self) -> Vec<Request> {
        self.of_kind(RequestKind::Mint)
    }

    pub fn reads(&self) -> Vec<Request> {
        self.of_kind(RequestKind::Read)
    }

    pub fn watches(&self) -> Vec<Request> {
        self.of_kind(RequestKind::Watch)
    }

    /// Forgets the requests so far.
    pub fn clear(&self) {
        self.0.lock().requests.clear();
    }

    /// Lets `count` more of [`Traffic::writes`] through, to whichever clusters, and holds every later one.
    pub fn hold_writes_after(&self, count: usize) {
        let gate = Gate { allowed: count, unanswered: Vec::new(), first_held: None, lifted: CancellationToken::new() };
        if let Some(old) = self.0.lock().gate.replace(gate) {
            old.lifted.cancel();
        }
    }

    /// The first held write, once there is one and the writes that were let through have been answered.
    pub fn held_write(&self) -> Option<Request> {
        self.0.lock().gate.as_ref().filter(|gate| gate.unanswered.is_empty())?.first_held.clone()
    }

    /// Waits for [`Traffic::held_write`].
    pub async fn wait_for_held_write(&self) -> Request {
        eventually("a write is held", async || self.held_write()).await
    }

    /// Lets writes through again. Those that were held fail, and never reach an API server.
    pub fn drop_held_writes(&self) {
        if let Some(gate) = self.0.lock().gate.take() {
            gate.lifted.cancel();
        }
    }

    /// Numbers and records a request. If it is to be held, returns the signal for dropping it.
    pub(super) fn arrive(&self, request: &mut Request) -> Option<CancellationToken> {
        let mut journal = self.0.lock();
        journal.last_sequence += 1;
        request.sequence = journal.last_sequence;
        journal.requests.push(request.clone());

        let gate = journal.gate.as_mut().filter(|_| request.kind() == RequestKind::Write)?;
        if gate.allowed == 0 {
            gate.first_held.get_or_insert_with(|| request.clone());
            return Some(gate.lifted.clone());
        }
        gate.allowed -= 1;
        gate.unanswered.push(request.sequence);
        None
    }

    pub(super) fn finish(&self, sequence: u64, status: Option<u16>) {
        let mut journal = self.0.lock();
        if let Ok(index) = journal.requests.binary_search_by_key(&sequence, |request| request.sequence) {
            journal.requests[index].status = status;
        }
        if let Some(gate) = &mut journal.gate {
            gate.unanswered.retain(|other| *other != sequence);
        }
    }
}
