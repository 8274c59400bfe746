//! Waiting for the operator, for no longer than `--timeout`.

use std::{pin::pin, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use chandler_api::Interval;
use futures::{Stream, StreamExt, stream};
use tokio::time::{Instant, sleep, timeout_at};

use super::args::interval;

const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Timeout {
    /// How long to wait for the operator
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = interval)]
    timeout: Interval,
}

#[derive(Clone, Copy)]
pub struct Deadline(Instant);

impl Timeout {
    pub fn start(&self) -> Deadline {
        Deadline::after(self.timeout.get())
    }
}

impl Deadline {
    /// At most a year from now, since the clock cannot hold every length that can be typed.
    pub fn after(length: Duration) -> Self {
        Self(Instant::now() + length.min(Duration::from_hours(24 * 365)))
    }

    /// Repeats `check` until it succeeds, and at least once. Else returns what it last waited for.
    ///
    /// It checks at each of the `changes`, and each second besides, since the user may lack the right to watch.
    pub async fn wait_on<T>(
        self,
        changes: impl Stream<Item = ()>,
        mut check: impl AsyncFnMut() -> Result<T, String>,
    ) -> Result<T, String> {
        let mut changes = pin!(changes.chain(stream::pending()));
        loop {
            let limit = self.0.max(Instant::now() + Duration::from_secs(10));
            let outcome = timeout_at(limit, check()).await;
            let outcome = outcome.unwrap_or_else(|_| Err("the API server does not answer".to_owned()));
            if outcome.is_ok() || Instant::now() >= self.0 {
                return outcome;
            }
            let _ = timeout_at(self.0.min(Instant::now() + LONGEST_PAUSE), changes.next()).await;
        }
    }

    /// For what no watch shows, such as whether a token works.
    pub async fn poll<T>(self, check: impl AsyncFnMut() -> Result<T, String>) -> Result<T, String> {
        let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(50)).with_factor(1.5);
        let pauses = pauses.with_max_delay(LONGEST_PAUSE).without_max_times().build();
        self.wait_on(stream::iter(pauses).then(sleep), check).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_longest_timeout_waits_until_the_check_succeeds() {
        let mut answers = [Err("not yet".to_owned()), Ok(7)].into_iter();
        assert_eq!(Deadline::after(Duration::MAX).poll(async || answers.next().unwrap()).await, Ok(7));
    }

    #[tokio::test]
    async fn a_deadline_that_has_passed_checks_once_and_says_what_was_awaited() {
        let mut answers = [Err("not yet".to_owned()), Ok(7)].into_iter();
        let outcome = Deadline::after(Duration::ZERO).poll(async || answers.next().unwrap()).await;
        assert_eq!(outcome, Err("not yet".to_owned()));
    }
}
