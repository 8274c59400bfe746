//! Starting tasks, and waiting in them.

use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

/// Starts a task that ends when its handle is dropped.
pub fn spawn<T: Send + 'static>(task: impl Future<Output = T> + Send + 'static) -> AbortOnDropHandle<T> {
    AbortOnDropHandle::new(tokio::spawn(task))
}

/// Sleeps until a time of the wall clock, or for ever. The clock may be set meanwhile, so a long sleep ends early.
pub async fn sleep_until(time: Option<jiff::Timestamp>) {
    let Some(time) = time else { return std::future::pending().await };
    let left = Duration::try_from(time.duration_since(jiff::Timestamp::now())).unwrap_or_default();
    tokio::time::sleep(left.min(Duration::from_secs(60))).await;
}

/// Awaits a future that may be absent, for `select!`.
pub async fn when<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}
