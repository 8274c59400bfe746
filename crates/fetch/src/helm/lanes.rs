//! Which runs of Helm go on at once.
//!
//! Two quick runs and one slow one share the memory. A run that lasts makes way for the quick ones, so a chart that loops
//! or a member that hangs holds up only other slow runs. A run that needs more memory has all of it, alone.

use std::{
    pin::pin,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

use tokio::{
    sync::{RwLock, Semaphore},
    time::timeout,
};

use super::process::{Exit, MOST_MEMORY_MIB};
use crate::FetchError;

const QUICK: Duration = Duration::from_secs(2);
const QUICK_RUNS: usize = 2;
const SHARE_MIB: u64 = MOST_MEMORY_MIB / (QUICK_RUNS as u64 + 1);

static QUICK_LANE: Semaphore = Semaphore::const_new(QUICK_RUNS);
static SLOW_LANE: Semaphore = Semaphore::const_new(1);
static MEMORY: RwLock<()> = RwLock::const_new(());

/// What the last runs of one chart have needed.
#[derive(Default)]
pub struct ResourceUsage {
    is_slow: AtomicBool,
    is_large: AtomicBool,
}

/// `attempt` is given its memory in MiB. Dropping it ends its process.
pub async fn run<T, F: Future<Output = Result<(Exit, T), FetchError>>>(
    resource_usage: &ResourceUsage,
    attempt: impl Fn(u64) -> F,
) -> Result<(Exit, T), FetchError> {
    if !resource_usage.is_large.load(Relaxed) {
        match run_beside_others(resource_usage, &attempt).await? {
            (Exit::OutOfMemory, _) => {}
            outcome => return Ok(outcome),
        }
    }
    // With the slow lane first, it waits for the memory only as long as a quick run takes.
    let _permit = SLOW_LANE.acquire().await;
    let _all = MEMORY.write().await;
    let outcome = attempt(MOST_MEMORY_MIB).await;
    resource_usage.is_large.store(matches!(outcome, Ok((Exit::Success, _))), Relaxed);
    outcome
}

async fn run_beside_others<T, F: Future<Output = T>>(resource_usage: &ResourceUsage, attempt: &impl Fn(u64) -> F) -> T {
    let quick = QUICK_LANE.acquire().await;
    if resource_usage.is_slow.load(Relaxed) {
        drop(quick);
    } else {
        let _share = MEMORY.read().await;
        let mut running = pin!(attempt(SHARE_MIB));
        if let Ok(outcome) = timeout(QUICK, running.as_mut()).await {
            return outcome;
        }
        resource_usage.is_slow.store(true, Relaxed);
        let slow = SLOW_LANE.try_acquire();
        drop(quick);
        if slow.is_ok() {
            return running.await;
        }
    }
    let (_permit, _share, started) = (SLOW_LANE.acquire().await, MEMORY.read().await, Instant::now());
    let outcome = attempt(SHARE_MIB).await;
    resource_usage.is_slow.store(started.elapsed() > QUICK, Relaxed);
    outcome
}
