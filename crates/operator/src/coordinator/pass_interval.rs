//! How long the coordinator rests between two passes.
//!
//! After a pass it rests as long as it worked, up to a limit. Unless a user changes something it rests longer, so that reports are
//! taken in batches and the workers keep most of the processor.

use std::time::{Duration, Instant};

const FACTOR: u32 = 20;
const SHORTEST: Duration = Duration::from_millis(10);
const LONGEST: Duration = Duration::from_millis(500);
const LONGEST_PER_MEMBER: Duration = Duration::from_millis(3);

pub fn after(busy: Duration, members: usize) -> Duration {
    let longest = LONGEST.max(LONGEST_PER_MEMBER * members.try_into().unwrap_or(u32::MAX));
    (busy * FACTOR).clamp(SHORTEST, longest)
}

/// The time that `work` spends running, without its waits.
pub async fn with_busy_time<T>(work: impl Future<Output = T>) -> (T, Duration) {
    let (mut work, mut busy) = (std::pin::pin!(work), Duration::ZERO);
    let outcome = std::future::poll_fn(|context| {
        let started = Instant::now();
        let poll = work.as_mut().poll(context);
        busy += started.elapsed();
        poll
    });
    (outcome.await, busy)
}
