//! Each question is answered once, however often its form is sent, and its outcome can be looked up afterwards.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use serde::{Deserialize, Serialize};

const KEPT: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub enum Outcome {
    /// With what follows from it.
    Done(String),
    /// What was asked for is so already.
    Needless(String),
    Refused {
        cause: String,
        is_forbidden: bool,
    },
    /// The patch was sent, and its answer was lost.
    Unknown(String),
}

type Attempt = Shared<BoxFuture<'static, Outcome>>;

#[derive(Default)]
pub struct Journal {
    last_id: AtomicU64,
    attempts: Mutex<BTreeMap<u64, Attempt>>,
}

impl Journal {
    pub fn counting_from(id: u64) -> Self {
        Self { last_id: id.into(), attempts: Mutex::default() }
    }

    /// For a new question.
    pub fn next_id(&self) -> u64 {
        self.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Runs `work`, unless this question has been answered. A second click drops the first request, so the work is a
    /// task of its own.
    pub async fn once(&self, id: u64, work: impl Future<Output = Outcome> + Send + 'static) -> Outcome {
        let attempt = {
            let mut attempts = self.attempts();
            if attempts.get(&id).is_some_and(|it| it.clone().now_or_never().is_some_and(|it| !it.stands())) {
                attempts.remove(&id);
            }
            let start = || {
                let task = tokio::spawn(work);
                task.map(|ended| ended.unwrap_or_else(|error| Outcome::Unknown(error.to_string()))).boxed().shared()
            };
            let attempt = attempts.entry(id).or_insert_with(start).clone();
            if attempts.len() > KEPT {
                attempts.pop_first();
            }
            attempt
        };
        attempt.await
    }

    /// `None` while the question is open.
    pub async fn outcome(&self, id: u64) -> Option<Outcome> {
        let attempt = self.attempts().get(&id)?.clone();
        Some(attempt.await).filter(Outcome::stands)
    }

    fn attempts(&self) -> MutexGuard<'_, BTreeMap<u64, Attempt>> {
        self.attempts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Outcome {
    pub fn forbidden_to(person: &str) -> Self {
        Self::Refused { cause: format!("{person} may not patch it"), is_forbidden: true }
    }

    /// What has changed nothing may be tried again.
    fn stands(&self) -> bool {
        matches!(self, Self::Done(_) | Self::Unknown(_))
    }
}
