//! A worker's first lists and writes take several times the memory that it keeps, so only a few workers start at once.

use std::{sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{sleep, timeout},
};

use crate::operator::process::when;

pub const WARM_UP_TURNS: u32 = 32;
/// Members that hang must not hold up the others, and no member may come to count as down by waiting.
const LONGEST_TURN: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(15);
const LONGEST_LEAD: Duration = Duration::from_secs(3);

pub struct WarmUp {
    has_begun: bool,
    /// The wait for a turn, and then the turn.
    step: Option<BoxFuture<'static, Option<OwnedSemaphorePermit>>>,
}

impl WarmUp {
    pub fn in_turn(turns: &Arc<Semaphore>) -> Self {
        let turn = timeout(LONGEST_WAIT, turns.clone().acquire_owned());
        Self { has_begun: false, step: Some(turn.map(|turn| turn.ok()?.ok()).boxed()) }
    }

    /// Begins at once, and has all others wait. Revocations are the provisioner's work, so it goes first.
    pub fn ahead_of_all(turns: &Arc<Semaphore>) -> Self {
        let all = turns.clone().acquire_many_owned(WARM_UP_TURNS);
        Self { has_begun: true, step: Some(async { hold(all.await.ok(), LONGEST_LEAD).await }.boxed()) }
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    /// Returns when the turn comes, and when it is over. Cancelling this loses nothing.
    pub async fn changed(&mut self) {
        let turn = when(self.step.as_mut()).await;
        self.step = (!self.has_begun).then(|| hold(turn, LONGEST_TURN).boxed());
        self.has_begun = true;
    }

    pub fn end(&mut self) {
        *self = Self { has_begun: true, step: None };
    }
}

async fn hold(_turn: Option<OwnedSemaphorePermit>, time: Duration) -> Option<OwnedSemaphorePermit> {
    sleep(time).await;
    None
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;

    async fn seconds_until_begun(turns: &Arc<Semaphore>) -> u64 {
        let (started, mut warm_up) = (Instant::now(), WarmUp::in_turn(turns));
        warm_up.changed().await;
        assert!(warm_up.has_begun());
        started.elapsed().as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn a_worker_that_never_gets_warm_holds_up_the_next_only_for_a_while() {
        let turns = Arc::new(Semaphore::new(1));
        let mut hanging = WarmUp::in_turn(&turns);
        hanging.changed().await;
        assert_eq!(tokio::join!(hanging.changed(), seconds_until_begun(&turns)).1, LONGEST_TURN.as_secs());
        assert_eq!(seconds_until_begun(&Arc::new(Semaphore::new(0))).await, LONGEST_WAIT.as_secs());
    }

    #[tokio::test(start_paused = true)]
    async fn members_wait_until_the_provisioner_is_warm() {
        let turns = Arc::new(Semaphore::new(WARM_UP_TURNS as usize));
        let mut provisioner = WarmUp::ahead_of_all(&turns);
        let warm = async {
            assert!(timeout(Duration::from_secs(2), provisioner.changed()).await.is_err());
            provisioner.end();
        };
        assert_eq!(tokio::join!(biased; warm, seconds_until_begun(&turns)).1, 2);
    }
}
