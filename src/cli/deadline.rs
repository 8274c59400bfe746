//! Waiting for the operator, for no longer than `--timeout`.

use std::time::Duration;

use tokio::time::Instant;

use super::args::interval;
use crate::api::Interval;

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
    pub async fn wait<T>(self, mut check: impl AsyncFnMut() -> Result<T, String>) -> Result<T, String> {
        let mut pause = Duration::from_millis(50);
        loop {
            let limit = self.0.max(Instant::now() + Duration::from_secs(10));
            let outcome = tokio::time::timeout_at(limit, check()).await;
            let outcome = outcome.unwrap_or_else(|_| Err("the API server does not answer".to_owned()));
            if outcome.is_ok() || Instant::now() >= self.0 {
                return outcome;
            }
            tokio::time::sleep_until(self.0.min(Instant::now() + pause)).await;
            pause = (pause * 3 / 2).min(Duration::from_secs(1));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_longest_timeout_waits_until_the_check_succeeds() {
        let mut answers = [Err("not yet".to_owned()), Ok(7)].into_iter();
        assert_eq!(Deadline::after(Duration::MAX).wait(async || answers.next().unwrap()).await, Ok(7));
    }

    #[tokio::test]
    async fn a_deadline_that_has_passed_checks_once_and_says_what_was_awaited() {
        let mut answers = [Err("not yet".to_owned()), Ok(7)].into_iter();
        let outcome = Deadline::after(Duration::ZERO).wait(async || answers.next().unwrap()).await;
        assert_eq!(outcome, Err("not yet".to_owned()));
    }
}
