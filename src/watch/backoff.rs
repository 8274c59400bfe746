//! The pause between attempts to reach a server.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(200);
/// A server that comes back is noticed within this time.
const LONGEST: Duration = Duration::from_secs(5);

/// The pause after this many earlier failures.
pub fn doubling(first: Duration, failures: u32, longest: Duration) -> Duration {
    first.saturating_mul(1 << failures.min(16)).min(longest)
}

#[derive(Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    /// Counts a failure. The pause is a little short at random, so that many clients do not return together.
    pub fn pause(&mut self) -> Duration {
        let pause = doubling(FIRST, self.failures, LONGEST);
        self.failures = self.failures.saturating_add(1);
        pause.mul_f64(1.0 - fastrand::f64() / 4.0)
    }

    pub fn failures(&self) -> u32 {
        self.failures
    }

    pub fn reset(&mut self) {
        self.failures = 0;
    }
}
