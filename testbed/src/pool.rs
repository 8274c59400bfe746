//! The fleets that a test process shares.

use std::{ops::Deref, sync::LazyLock};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{Fleet, FleetOptions, tools::setting};

static IDLE: Mutex<Vec<Fleet>> = Mutex::new(Vec::new());

static PERMITS: LazyLock<Semaphore> = LazyLock::new(|| {
    let size = setting("CHANDLER_FLEETS").map_or(Some(3), |size| size.parse().ok().filter(|size| *size > 0));
    Semaphore::new(size.expect("CHANDLER_FLEETS must be a number from 1"))
});

/// The sole use of a [`Fleet`], until dropped.
pub struct Lease {
    fleet: Option<Fleet>,
    _permit: SemaphorePermit<'static>,
}

impl Fleet {
    /// Waits for one of the process's fleets (three, or `CHANDLER_FLEETS`), as good as new. Its workload clusters are
    /// `core1`, `core2` and `edge1`. A test must not hold two leases at once.
    pub async fn lease() -> Lease {
        let permit = PERMITS.acquire().await.expect("the pool is never closed");
        let idle = IDLE.lock().pop();
        // If a reset panics, that fleet is dropped and the next test starts another.
        let fleet = match idle {
            Some(fleet) => {
                Box::pin(fleet.reset()).await;
                fleet
            }
            None => Box::pin(Self::start(FleetOptions::default())).await,
        };
        Lease { fleet: Some(fleet), _permit: permit }
    }
}

impl Deref for Lease {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        self.fleet.as_ref().expect("a lease holds its fleet until dropped")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        IDLE.lock().extend(self.fleet.take());
    }
}
