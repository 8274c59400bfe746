//! An answer of a cloud that serves all who ask at about the same time.

use std::time::Duration;

use chandler_core::object::Problem;
use tokio::{sync::Mutex, time::Instant};

/// So those who waited for an attempt do not each repeat it.
const FAILURE_STANDS: Duration = Duration::from_secs(2);

/// With the time until which it stands.
pub(super) struct Recent<T>(Mutex<Option<(Result<T, Problem>, Instant)>>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> Recent<T> {
    pub async fn get(&self, stands: Duration, ask: impl Future<Output = Result<T, Problem>>) -> Result<T, Problem> {
        let mut known = self.0.lock().await;
        if let Some((answer, _)) = known.as_ref().filter(|(_, until)| Instant::now() < *until) {
            return answer.clone();
        }
        let answer = ask.await;
        *known = Some((answer.clone(), Instant::now() + if answer.is_ok() { stands } else { FAILURE_STANDS }));
        answer
    }
}
