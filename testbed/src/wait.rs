//! Waiting for a condition.

use std::{fmt::Display, time::Duration};

use tokio::time::{Instant, sleep, timeout_at};

/// Long enough for a loaded machine; only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(60);

/// Several fleets may start at once, on a machine that is also compiling.
pub(crate) const STARTUP: Duration = Duration::from_secs(240);

/// What a check may return: `bool`, `Option` or `Result`.
pub trait Outcome {
    type Value;

    /// The value, or why there is none yet.
    fn into_result(self) -> Result<Self::Value, String>;
}

impl Outcome for bool {
    type Value = ();

    fn into_result(self) -> Result<(), String> {
        if self { Ok(()) } else { Err("it was false".into()) }
    }
}

impl<T> Outcome for Option<T> {
    type Value = T;

    fn into_result(self) -> Result<T, String> {
        self.ok_or_else(|| "there was none".into())
    }
}

impl<T, E: Display> Outcome for Result<T, E> {
    type Value = T;

    fn into_result(self) -> Result<T, String> {
        self.map_err(|error| format!("{error:#}"))
    }
}

/// Repeats `check` until it succeeds and returns its value. Panics after a minute, showing the last failure.
pub async fn eventually<O: Outcome>(description: &str, check: impl AsyncFnMut() -> O) -> O::Value {
    eventually_within(DEADLINE, description, check).await
}

/// [`eventually`] with a deadline of the caller's, for promises that name a time.
pub async fn eventually_within<O: Outcome>(
    limit: Duration,
    description: &str,
    mut check: impl AsyncFnMut() -> O,
) -> O::Value {
    let deadline = Instant::now() + limit;
    let mut pause = Duration::from_millis(5);
    let mut last = String::from("the check never returned");
    while Instant::now() < deadline {
        match timeout_at(deadline, check()).await.map(Outcome::into_result) {
            Ok(Ok(value)) => return value,
            Ok(Err(failure)) => last = failure,
            Err(_) => break,
        }
        sleep(pause).await;
        pause = (pause * 3 / 2).min(Duration::from_millis(150));
    }
    panic!("waited {limit:?} until {description}; last: {last}");
}
