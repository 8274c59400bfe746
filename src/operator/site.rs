//! Connects a board to a cluster: starts the watches that it needs and the operations that it asks for.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use tokio::{sync::mpsc, task::JoinSet};
use tokio_util::task::AbortOnDropHandle;

use super::{kind_watch, sleep_until, spawn, when, workers::Post};
use crate::{
    api::{Name, Reason, keys},
    apply::{Action, Board, Done, Observation, Op, Orders, Work, Writer},
    connect::{Connection, client},
    object::{Key, Kind},
    plan::Target,
    watch::Signals,
};

/// Operations under way on one cluster, and on all of a Platform's together.
const OPS_PER_CLUSTER: usize = 16;
const OPS_PER_PLATFORM: usize = 1024;
/// An API server allows 100 requests on a connection, and operations need some of them.
const WATCHES_PER_CONNECTION: usize = 60;
const SHORTEST_REPORT_GAP: Duration = Duration::from_millis(5);

pub enum Turn {
    /// The board's report, and the revision of the plan that it is for.
    Report(Arc<Work>, u64),
    /// Something failed in a way that may mean that the cluster is gone.
    Suspect,
}

pub struct Site {
    post: Post,
    board: Board,
    writer: Writer,
    config: kube::Config,
    connection: Connection,
    watches_on_connection: usize,
    definitions: Signals<Name>,
    watches: BTreeMap<Kind, AbortOnDropHandle<()>>,
    observer: mpsc::Sender<(Kind, Observation)>,
    observations: mpsc::Receiver<(Kind, Observation)>,
    ops: JoinSet<(Key, Done)>,
    reported: Option<(Arc<Work>, u64)>,
    report_at: Instant,
}

impl Site {
    pub fn new(
        post: &Post,
        (config, connection): (&kube::Config, Connection),
        definitions: Signals<Name>,
        identity: Name,
        orders: Arc<Orders>,
        recorded: &BTreeSet<Kind>,
    ) -> Self {
        let (observer, observations) = mpsc::channel(32);
        Self {
            post: post.clone(),
            board: Board::new(post.target.clone(), identity, post.shared.accounts.clone(), orders, recorded),
            writer: Writer {
                client: connection.client.clone(),
                minter: post.shared.minter.clone(),
                side: post.target.side(),
            },
            config: config.clone(),
            connection,
            watches_on_connection: 0,
            definitions,
            watches: BTreeMap::new(),
            observer,
            observations,
            ops: JoinSet::new(),
            reported: None,
            report_at: Instant::now(),
        }
    }

    pub fn board(&mut self) -> &mut Board {
        &mut self.board
    }

    /// Works until there is something to tell. Cancelling this loses nothing.
    pub async fn turn(&mut self) -> Turn {
        loop {
            self.watch_kinds();
            self.start_ops();
            let revision = self.board.orders().plan.revision;
            if self.board.has_news() && Instant::now() >= self.report_at {
                let started = Instant::now();
                let work = self.board.report(Timestamp::now());
                // A report reads the whole board, so reports get a twentieth of the time at most.
                self.report_at = Instant::now() + (started.elapsed() * 20).max(SHORTEST_REPORT_GAP);
                self.post.metrics.queue_depth.set(work.queued.try_into().unwrap_or(i64::MAX));
                let (work, _) = self.reported.insert((Arc::new(work), revision));
                return Turn::Report(work.clone(), revision);
            }
            if let Some((work, reported)) =
                self.reported.as_mut().filter(|(_, at)| *at != revision && !self.board.has_news())
            {
                *reported = revision;
                return Turn::Report(work.clone(), revision);
            }
            let report = self.board.has_news().then(|| tokio::time::sleep_until(self.report_at.into()));
            let suspect = tokio::select! {
                biased;
                Some((kind, observation)) = self.observations.recv() => {
                    let failed = matches!(observation, Observation::Failed(_));
                    self.board.observe(&kind, observation);
                    failed
                }
                Some(joined) = self.ops.join_next() => {
                    let (key, done) = joined.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)));
                    let lost = matches!(&done, Done::Failed(it) if matches!(it.reason, Reason::Unreachable | Reason::Unauthorized));
                    self.board.finish(&key, done, Timestamp::now());
                    lost
                }
                () = sleep_until(self.board.next_time()) => false,
                () = when(report) => false,
            };
            if suspect {
                return Turn::Suspect;
            }
        }
    }

    fn watch_kinds(&mut self) {
        if self.board.kinds().eq(self.watches.keys()) {
            return;
        }
        let kinds: BTreeSet<_> = self.board.kinds().cloned().collect();
        self.watches.retain(|kind, _| kinds.contains(kind));
        let selector =
            format!("{}={},{}={}", keys::PLATFORM, self.post.platform, keys::SIDE, self.post.target.side().label());
        for kind in kinds {
            if self.watches.contains_key(&kind) {
                continue;
            }
            self.watches_on_connection += 1;
            if self.watches_on_connection > WATCHES_PER_CONNECTION
                && let Ok(another) = client::build(&self.config, self.post.shared.settings.fence.clone())
            {
                (self.connection, self.watches_on_connection) = (another, 1);
            }
            let changes = self.definitions.listen(kind.group().into());
            let watch = kind_watch::follow(
                self.connection.clone(),
                kind.clone(),
                selector.clone(),
                changes,
                self.observer.clone(),
            );
            self.watches.insert(kind, spawn(watch));
        }
    }

    fn start_ops(&mut self) {
        let now = Timestamp::now();
        self.board.settle(now);
        let limit = match self.post.target {
            Target::Provisioner => OPS_PER_CLUSTER,
            Target::Member(_) => {
                (OPS_PER_PLATFORM / self.board.orders().plan.fleet().members.len().max(1)).clamp(2, OPS_PER_CLUSTER)
            }
        };
        while self.ops.len() < limit
            && let Some(op) = self.board.next_op(now)
        {
            self.ops.spawn(carry_out(self.post.clone(), self.writer.clone(), op));
        }
    }
}

/// One line of log for each real change.
async fn carry_out(post: Post, writer: Writer, op: Op) -> (Key, Done) {
    let (key, metrics, started) = (op.key.clone(), &post.metrics, Instant::now());
    let (minted, repair) = match &op.action {
        Action::Apply(apply) => (apply.mint.is_some(), apply.repair),
        _ => (false, false),
    };
    let (verb, counter) = match &op.action {
        Action::Apply(_) if repair => ("repaired", Some(&metrics.applies)),
        Action::Apply(_) if minted => ("delivered a token", Some(&metrics.applies)),
        Action::Apply(_) => ("applied", Some(&metrics.applies)),
        Action::Nudge { .. } => ("asked ESO to retry", None),
        Action::Release { .. } => ("let go", None),
        Action::Delete { .. } => ("deleted", None),
    };
    let done = writer.run(op).await;
    metrics.duration.observe(started.elapsed().as_secs_f64());
    let (platform, cluster) = (&post.platform, post.target.name());
    match &done {
        Done::Written(_) => {
            let counters = [counter, minted.then_some(&metrics.mints), repair.then_some(&metrics.repairs)];
            counters.into_iter().flatten().for_each(|counter| _ = counter.inc());
            tracing::info!(%platform, %cluster, object = %key, "{verb}");
        }
        Done::Deleted(_) => {
            metrics.deletes.inc();
            tracing::info!(%platform, %cluster, object = %key, "deleted");
        }
        Done::Failed(problem) => {
            metrics.errors.inc();
            tracing::debug!(%platform, %cluster, reason = %problem.reason, "{problem}");
        }
        Done::Found(_) => {}
    }
    (key, done)
}
