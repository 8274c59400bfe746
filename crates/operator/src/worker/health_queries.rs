//! Runs a task for each of a reconciler's health queries, for as long as it is wanted.

use std::{collections::BTreeMap, pin::pin, sync::Arc, time::Duration};

use chandler_api::Side;
use chandler_client::{Backoff, Connection, health};
use chandler_core::{
    health::{Answer, Health, PodQuery, Query, STARTING, STARTUP, Severity},
    object::Key,
};
use futures::StreamExt;
use tokio::{
    sync::{Semaphore, mpsc},
    time::{Instant, interval_at, sleep},
};
use tokio_util::task::AbortOnDropHandle;

use crate::process::spawn;

/// How many workloads of one cluster have their Pods watched at once. With more, they take turns.
const WATCHED_WORKLOADS: usize = 8;
const TURN: Duration = Duration::from_secs(3);
const READS_AT_ONCE: usize = 4;
/// Pods that are ready by then are never looked at.
const FIRST_LOOK: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const STARTUP_LOOKS: usize = 4;
const RESTART_POLL: Duration = Duration::from_secs(5);

type Answered = Box<(Query, Answer)>;

pub struct HealthQueries {
    side: Side,
    tasks: BTreeMap<Query, AbortOnDropHandle<()>>,
    /// Only while there are tasks, so that a cluster at rest pays nothing.
    running: Option<(Arc<Shared>, mpsc::Receiver<Answered>)>,
}

struct Shared {
    connection: Connection,
    side: Side,
    watches: Semaphore,
    reads: Semaphore,
    answers: mpsc::Sender<Answered>,
}

impl HealthQueries {
    pub fn new(side: Side) -> Self {
        Self { side, tasks: BTreeMap::new(), running: None }
    }

    pub fn follow<'q>(&mut self, wanted: impl Iterator<Item = &'q Query>, connection: &Connection) {
        let mut before = std::mem::take(&mut self.tasks);
        for query in wanted {
            let (query, task) = before.remove_entry(query).unwrap_or_else(|| {
                let (shared, _) = self.running.get_or_insert_with(|| Shared::new(connection, self.side));
                (query.clone(), spawn(shared.clone().run(query.clone())))
            });
            self.tasks.insert(query, task);
        }
        self.running.take_if(|_| self.tasks.is_empty());
    }

    /// Cancelling this loses nothing.
    pub async fn next_answer(&mut self) -> Option<Answered> {
        self.running.as_mut()?.1.recv().await
    }
}

impl Shared {
    fn new(connection: &Connection, side: Side) -> (Arc<Self>, mpsc::Receiver<Answered>) {
        let (answers, receiver) = mpsc::channel(32);
        let (watches, reads) = (Semaphore::new(WATCHED_WORKLOADS), Semaphore::new(READS_AT_ONCE));
        (Self { connection: connection.clone(), side, watches, reads, answers }.into(), receiver)
    }

    async fn run(self: Arc<Self>, query: Query) {
        match &query {
            Query::Pods(pods) => self.follow_pods(&query, pods).await,
            Query::Startup(pods) => self.await_startup(&query, pods).await,
            Query::Restarted { workload, soak, .. } => self.follow_restart(&query, workload, *soak).await,
            Query::StorageClass(_) | Query::Definition(_) => self.ask_until_known(&query).await,
        }
    }

    async fn tell(&self, query: &Query, answer: Answer) {
        // Sending fails only once the tasks are being ended.
        self.answers.send((query.clone(), answer).into()).await.unwrap_or_default();
    }

    async fn read<T>(&self, request: impl Future<Output = T>) -> T {
        let _permit = self.reads.acquire().await;
        request.await
    }

    async fn ask_until_known(&self, query: &Query) {
        let mut backoff = Backoff::between(FIRST_LOOK, LONGEST_PAUSE / 2);
        while let Some(answer) = self.read(Box::pin(health::ask(&self.connection.client, self.side, query))).await {
            let is_known = !matches!(answer, Answer::Unknown(_));
            self.tell(query, answer).await;
            if is_known {
                return;
            }
            sleep(backoff.pause()).await;
        }
    }

    async fn follow_pods(&self, query: &Query, pods: &PodQuery) {
        let mut backoff = Backoff::between(TURN, LONGEST_PAUSE);
        sleep(FIRST_LOOK).await;
        loop {
            Box::pin(self.take_turn(query, pods)).await;
            sleep(backoff.pause()).await;
        }
    }

    /// Watches until that fails, or until other workloads may be waiting.
    async fn take_turn(&self, query: &Query, pods: &PodQuery) {
        let _permit = self.watches.acquire().await;
        let mut causes = pin!(health::follow_pods(&self.connection, pods.clone()));
        let (mut turns, mut last) = (interval_at(Instant::now() + TURN, TURN), None);
        loop {
            tokio::select! {
                Some(cause) = causes.next() => match cause {
                    Ok(answer) if last.as_ref() == Some(&answer) => {}
                    Ok(answer) => self.tell(query, last.insert(answer).clone()).await,
                    Err(failure) => return self.tell(query, health::unknown(self.side, query, &failure)).await,
                },
                _ = turns.tick() => if last.is_some() && self.watches.available_permits() == 0 {
                    return;
                },
            }
        }
    }

    /// `None` if the Pods cannot be read.
    async fn time_to_start(&self, pods: &PodQuery) -> Option<Duration> {
        self.read(Box::pin(health::time_to_start(&self.connection.client, pods))).await.ok()
    }

    /// If a container crashes meanwhile, its workload stops being healthy, and that mostly ends this task. The looks are
    /// few, since the cluster's clock may be far ahead. Pods that cannot be read are taken to be new.
    async fn await_startup(&self, query: &Query, pods: &PodQuery) {
        for look in 0..STARTUP_LOOKS {
            let left = self.time_to_start(pods).await.or((look == 0).then_some(STARTUP));
            let Some(left) = left.filter(|left| !left.is_zero()) else { break };
            self.tell(query, Answer::HasStarted(false)).await;
            sleep(left).await;
        }
        self.tell(query, Answer::HasStarted(true)).await;
    }

    /// The account may only get a workload that is not Chandler's, so this polls.
    async fn follow_restart(&self, query: &Query, workload: &Key, soak: Duration) {
        let mut backoff = Backoff::between(FIRST_LOOK, RESTART_POLL);
        let mut history = RestartHistory::default();
        loop {
            match self.read(Box::pin(health::restarted(&self.connection.client, workload))).await {
                Ok(mut found) => {
                    let generation = found.generation;
                    if let Some(pods) = found.unprobed.as_ref().filter(|_| history.healthy_since.is_none())
                        && history.is_starting(self.time_to_start(pods).await)
                    {
                        found.health = Health::Progressing(STARTING.into());
                    } else {
                        history.starting_since = None;
                    }
                    found.severity = history.note(&found.health, generation);
                    self.tell(query, if generation.is_some() { found.answer() } else { Answer::NotRestarted }).await;
                    if generation.is_none() || history.healthy_since.is_some_and(|since| since.elapsed() >= soak) {
                        return;
                    }
                }
                Err(failure) => self.tell(query, health::unknown(self.side, query, &failure)).await,
            }
            sleep(backoff.pause()).await;
        }
    }
}

#[derive(Default)]
struct RestartHistory {
    healthy_since: Option<Instant>,
    starting_since: Option<Instant>,
    /// The last generation that was healthy.
    healthy_in: Option<i64>,
}

impl RestartHistory {
    /// Where the Pods cannot be read, the workload has to look healthy for as long as they would have to run.
    fn is_starting(&mut self, time_to_start: Option<Duration>) -> bool {
        let since = *self.starting_since.get_or_insert_with(Instant::now);
        time_to_start.map_or(since.elapsed() < STARTUP, |left| !left.is_zero())
    }

    fn note(&mut self, health: &Health, generation: Option<i64>) -> Severity {
        let is_healthy = *health == Health::Healthy;
        self.healthy_since = self.healthy_since.or(Some(Instant::now())).filter(|_| is_healthy);
        self.healthy_in = if is_healthy { generation } else { self.healthy_in };
        Severity::of(health, self.healthy_in == generation)
    }
}
