//! The pause between attempts to reach a server.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

/// Pauses that double. Each is up to half shorter at random, so that many clients do not return together.
pub struct Backoff {
    builder: ExponentialBuilder,
    pauses: ExponentialBackoff,
    failures: u32,
}

impl Default for Backoff {
    /// A server that comes back is noticed within 5 s.
    fn default() -> Self {
        Self::between(Duration::from_millis(200), Duration::from_secs(5))
    }
}

impl Backoff {
    pub fn between(first: Duration, longest: Duration) -> Self {
        // The jitter adds up to a whole pause.
        let builder = ExponentialBuilder::new().with_min_delay(first / 2).with_max_delay(longest / 2);
        let builder = builder.with_jitter().without_max_times();
        Self { builder, pauses: builder.build(), failures: 0 }
    }

    /// Counts a failure.
    pub fn pause(&mut self) -> Duration {
        self.failures = self.failures.saturating_add(1);
        self.pauses.next().unwrap_or_default()
    }

    pub fn failures(&self) -> u32 {
        self.failures
    }

    pub fn reset(&mut self) {
        (self.pauses, self.failures) = (self.builder.build(), 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_to_the_longest_and_start_again_after_a_reset() {
        let mut backoff = Backoff::default();
        let pauses: Vec<_> = (0..100).map(|_| backoff.pause().as_millis()).collect();
        assert!((100..=200).contains(&pauses[0]), "{pauses:?}");
        assert!(pauses[6..].iter().all(|pause| (2500..=5000).contains(pause)), "{pauses:?}");
        backoff.reset();
        assert!(backoff.pause().as_millis() <= 200 && backoff.failures() == 1);
    }
}
