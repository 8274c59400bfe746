//! A token that a task of its own keeps fresh, for all who share its identity.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::Duration,
};

use chandler_api::Reason;
use chandler_core::object::Problem;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::refusal::{PATIENCE, silence};
use crate::Backoff;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
const LONGEST_LIFE: Duration = Duration::from_secs(24 * 3600);
/// So a member that refuses every token cannot have the token service throttle the others.
const BETWEEN_DOUBTS: Duration = Duration::from_secs(60);

pub(super) struct Issued<T> {
    pub token: T,
    pub lasts: Duration,
    pub renew_after: Duration,
}

impl<T> Issued<T> {
    /// It is renewed when half of its life is over, and a little early at random.
    pub fn lasting(token: T, lasts: Duration) -> Self {
        let lasts = lasts.min(LONGEST_LIFE);
        Self { token, lasts, renew_after: lasts.mul_f64(0.45 + fastrand::f64() / 20.0).max(FIRST_RETRY) }
    }
}

pub(super) trait Issuer: Send + 'static {
    type Token: Clone + Send + Sync + 'static;

    /// Who is asked, for a message.
    const SERVICE: &'static str;

    fn issue(&mut self) -> impl Future<Output = Result<Issued<Self::Token>, Problem>> + Send;
}

struct State<T> {
    /// With its expiry.
    token: Option<(T, Instant)>,
    /// Why there is no token, or less than a quarter of its life. One failed renewal is no news.
    failure: Option<Problem>,
}

impl<T> State<T> {
    fn valid(&self) -> Option<&T> {
        self.token.as_ref().filter(|(_, expiry)| Instant::now() < *expiry).map(|(token, _)| token)
    }
}

pub(super) struct Renewed<T> {
    state: watch::Receiver<State<T>>,
    doubted: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

impl<T: Clone + Send + Sync + 'static> Renewed<T> {
    pub fn start(issuer: impl Issuer<Token = T>) -> Self {
        let (sender, state) = watch::channel(State { token: None, failure: None });
        let doubted = Arc::new(Notify::new());
        let task = tokio::spawn(renew(issuer, sender, doubted.clone()));
        Self { state, doubted, _task: AbortOnDropHandle::new(task) }
    }

    /// It waits only while there is no valid token and no attempt has failed yet.
    pub async fn get(&self) -> Result<T, Problem> {
        let mut receiver = self.state.clone();
        loop {
            {
                let state = receiver.borrow_and_update();
                if let Some(outcome) = state.valid().cloned().map(Ok).or_else(|| state.failure.clone().map(Err)) {
                    return outcome;
                }
            }
            if receiver.changed().await.is_err() {
                let message = "the renewal of tokens has stopped: restart Chandler, and report this with its log";
                return Err(Problem::new(Reason::Unauthorized, message));
            }
        }
    }
}

/// What does not depend on the type of the token.
pub(super) trait Renewing: Send + Sync {
    fn failure(&self) -> Option<Problem>;

    /// Waits until [`Self::failure`] is other than `known`.
    fn failure_changed(&self, known: Option<Problem>) -> futures::future::BoxFuture<'static, ()>;

    /// A server has refused the token, so it is renewed early.
    fn doubt(&self);
}

impl<T: Send + Sync + 'static> Renewing for Renewed<T> {
    fn failure(&self) -> Option<Problem> {
        self.state.borrow().failure.clone()
    }

    fn failure_changed(&self, known: Option<Problem>) -> futures::future::BoxFuture<'static, ()> {
        let mut receiver = self.state.clone();
        Box::pin(async move {
            let has_ended = receiver.wait_for(|state| state.failure != known).await.is_err();
            if has_ended {
                std::future::pending::<()>().await;
            }
        })
    }

    fn doubt(&self) {
        self.doubted.notify_waiters();
    }
}

async fn renew<I: Issuer>(mut issuer: I, sender: watch::Sender<State<I::Token>>, doubted: Arc<Notify>) {
    let mut backoff = Backoff::between(FIRST_RETRY, LONGEST_RETRY);
    let (mut alarm, mut next_doubt) = (Instant::now(), Instant::now());
    loop {
        let asked = Instant::now();
        let issued = timeout(2 * PATIENCE, Box::pin(issuer.issue())).await;
        match issued.unwrap_or_else(|_| Err(silence(I::SERVICE))) {
            Ok(Issued { token, lasts, renew_after }) => {
                backoff.reset();
                alarm = asked + lasts.mul_f64(0.75);
                // Only those who wait for a token or report a failure are woken.
                sender.send_if_modified(|state| {
                    let is_news = state.failure.take().is_some() || state.valid().is_none();
                    state.token = Some((token, asked + lasts));
                    is_news
                });
                let doubt = async {
                    sleep_until(next_doubt).await;
                    doubted.notified().await;
                };
                let is_doubted = timeout(renew_after, doubt).await.is_ok();
                if is_doubted {
                    next_doubt = Instant::now() + BETWEEN_DOUBTS;
                }
            }
            Err(problem) => {
                if alarm <= Instant::now() {
                    sender.send_if_modified(|state| state.failure.replace(problem.clone()) != Some(problem));
                }
                sleep(backoff.pause()).await;
            }
        }
    }
}

/// One value for each key, for as long as someone holds it.
pub(super) struct Pool<V>(Mutex<BTreeMap<String, Weak<V>>>);

impl<V> Pool<V> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// `make` must not use this pool.
    pub fn get(&self, key: impl std::fmt::Debug, make: impl FnOnce() -> V) -> Arc<V> {
        let (key, mut values) = (format!("{key:?}"), self.0.lock());
        if let Some(value) = values.get(&key).and_then(Weak::upgrade) {
            return value;
        }
        let value = Arc::new(make());
        // Now and then, so that filling the pool is not quadratic.
        if values.len().is_power_of_two() {
            values.retain(|_, it| it.strong_count() > 0);
        }
        values.insert(key, Arc::downgrade(&value));
        value
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    /// Gives the number of each attempt as a token that lasts an hour.
    struct Counter(Arc<AtomicU32>);

    impl Issuer for Counter {
        type Token = u32;
        const SERVICE: &'static str = "the counter";

        async fn issue(&mut self) -> Result<Issued<u32>, Problem> {
            Ok(Issued::lasting(self.0.fetch_add(1, Ordering::Relaxed), Duration::from_secs(3600)))
        }
    }

    #[tokio::test]
    async fn an_identity_is_shared_and_a_thousand_refusals_cost_one_renewal() {
        let (pool, count) = (Pool::new(), Arc::new(AtomicU32::new(0)));
        let all: Vec<_> = (0..1000).map(|_| pool.get("one", || Renewed::start(Counter(count.clone())))).collect();
        assert_eq!(all[0].get().await, Ok(0));
        while all[0].get().await == Ok(0) {
            all[0].doubt();
            tokio::task::yield_now().await;
        }
        for renewed in &all {
            renewed.doubt();
            tokio::task::yield_now().await;
            assert_eq!(renewed.get().await, Ok(1));
        }
        assert_eq!(count.load(Ordering::Relaxed), 2);
    }
}
