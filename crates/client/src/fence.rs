//! The permission to write, which ends by itself unless it is renewed.

use std::time::Instant;

use tokio::sync::watch;

/// Shared by the leader election, which extends it, and the clients, which stop writing when it
/// lapses. Clones are the same fence.
#[derive(Clone, Debug)]
pub struct Fence(watch::Sender<Permit>);

/// In order of how much each allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Permit {
    Closed,
    Until(Instant),
    Open,
}

impl Fence {
    /// Allows writes with no deadline.
    pub fn open() -> Self {
        Self(watch::Sender::new(Permit::Open))
    }

    /// Allows no write until it is extended.
    pub fn closed() -> Self {
        Self(watch::Sender::new(Permit::Closed))
    }

    /// Allows writes until `until` at least, also after [`close`](Self::close).
    pub fn extend(&self, until: Instant) {
        self.0.send_modify(|state| *state = Permit::Until(until).max(*state));
    }

    pub fn close(&self) {
        self.0.send_replace(Permit::Closed);
    }

    pub fn allows_writes(&self) -> bool {
        *self.0.borrow() > Permit::Until(Instant::now())
    }

    /// Completes as soon as writes are not allowed.
    pub async fn lapsed(&self) {
        let mut changes = self.0.subscribe();
        while self.allows_writes() {
            let state = *changes.borrow_and_update();
            match state {
                Permit::Closed => return,
                Permit::Until(deadline) => tokio::select! {
                    _ = changes.changed() => {}
                    () = tokio::time::sleep_until(deadline.into()) => {}
                },
                Permit::Open => changes.changed().await.unwrap_or_default(),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn a_closed_fence_allows_writes_only_while_it_is_extended() {
        let fence = Fence::closed();
        let elector = fence.clone();
        assert!(!fence.allows_writes());
        elector.extend(Instant::now());
        assert!(!fence.allows_writes());
        elector.extend(Instant::now() + HOUR);
        assert!(fence.allows_writes());
        elector.close();
        assert!(!fence.allows_writes());
    }

    #[test]
    fn extending_never_shortens() {
        let timed = Fence::closed();
        timed.extend(Instant::now() + HOUR);
        for fence in [timed, Fence::open()] {
            fence.extend(Instant::now());
            assert!(fence.allows_writes());
        }
    }

    #[tokio::test]
    async fn a_fence_lapses_at_its_deadline_with_no_one_closing_it() {
        let (fence, deadline) = (Fence::closed(), Instant::now() + Duration::from_millis(20));
        fence.extend(deadline);
        fence.lapsed().await;
        assert!(Instant::now() >= deadline && !fence.allows_writes());
    }
}
