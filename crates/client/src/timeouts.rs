//! How long Chandler waits for an API server. `docs/reference/limits.md` lists the same numbers.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// For the name lookup, the proxy, TCP and TLS together.
    pub connect: Duration,
    /// From the start of a read until the headers of its answer.
    pub read: Duration,
    /// The same for a write. An API server gives a write 34 s, which a hung webhook that fails open may use up.
    pub write: Duration,
    /// From the headers until the end of an answer that is not a watch.
    pub body: Duration,
    /// How long an HTTP/2 connection may be quiet before it is pinged.
    pub ping_interval: Duration,
    /// A connection that leaves a ping unanswered for this long is closed.
    pub ping: Duration,
    /// The longest that a `Retry-After` is obeyed.
    pub retry_after: Duration,
    /// The least that one watch lasts over HTTP/2. Each lasts up to half as long again, so that they do not end together.
    pub watch: Duration,
    /// How long one watch lasts over HTTP/1.1, which has no pings: only a watch that outlasts its time shows a dead connection.
    pub http1_watch: Duration,
    /// Between two health probes of a member.
    pub probe_interval: Duration,
    /// For a health probe, and for other small reads that something waits on.
    pub probe: Duration,
}

impl Timeouts {
    pub const DEFAULT: Self = Self {
        connect: Duration::from_secs(5),
        read: Duration::from_secs(15),
        write: Duration::from_secs(40),
        body: Duration::from_secs(60),
        ping_interval: Duration::from_secs(7),
        ping: Duration::from_secs(5),
        retry_after: Duration::from_secs(8),
        watch: Duration::from_secs(60),
        http1_watch: Duration::from_secs(8),
        probe_interval: Duration::from_secs(10),
        probe: Duration::from_secs(8),
    };

    /// For a command's own cluster. The user may be far from it, and a command does not come back to a failed request.
    pub const PATIENT: Self = Self {
        connect: Duration::from_secs(10),
        read: Duration::from_secs(60),
        write: Duration::from_secs(60),
        ping: Duration::from_secs(30),
        ..Self::DEFAULT
    };
}
