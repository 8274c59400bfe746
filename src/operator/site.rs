//! Connects a board to a cluster: starts the watches that it needs and the operations that it asks for.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use tokio::{
    sync::{broadcast, mpsc},
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

use super::{kind_watch, operation::carry_out, post::Post, sleep_until, spawn, when};
use crate::{
    api::{Name, Reason, keys},
    apply::{Board, Done, Observation, Orders, Work, Writer},
    connect::{Cause, Connection, client},
    object::{Key, Kind},
    plan::Target,
    watch::Signals,
};

/// Operations under way on one member. Beyond the assured ones it needs the Platform's spare turns, so a large fleet
/// has a bounded number under way, and members that hang cannot stop the others.
const OPS_PER_MEMBER: usize = 16;
const ASSURED_OPS_PER_MEMBER: usize = 2;
/// The provisioner has a share of every member's work.
const OPS_ON_PROVISIONER: usize = 32;
/// An API server allows 100 requests on a connection, and operations need some of them.
const WATCHES_PER_CONNECTION: usize = 60;
const SHORTEST_REPORT_GAP: Duration = Duration::from_millis(5);
/// While work is under way a report is out of date at once, so a Platform gets about a hundred a second at most.
const BUSY_REPORT_GAP: Duration = Duration::from_millis(250);
const BUSY_REPORT_GAP_PER_MEMBER: Duration = Duration::from_millis(10);

pub enum Turn {
    /// The board's report, and the revision of the plan that it is for.
    Report(Arc<Work>, u64),
    /// Something failed in a way that may mean that the cluster is gone.
    Suspect { connection_lost: bool },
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
    source_changes: broadcast::Receiver<Arc<[Key]>>,
    ops: JoinSet<(Key, Done)>,
    reported: Option<(Arc<Work>, u64)>,
    report_at: Instant,
    paused: bool,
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
            board: Board::new(post.target.clone(), identity, post.shared.accounts.clone(), orders, recorded)
                .with_sources(post.shared.sources.table.clone())
                .sealing(post.shared.signing_key.clone(), post.finished.clone()),
            source_changes: post.shared.sources.subscribe(),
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
            paused: false,
        }
    }

    pub fn board(&mut self) -> &mut Board {
        &mut self.board
    }

    /// While it is paused it watches and reports, but starts no operation.
    pub fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
    }

    /// Works until there is something to tell. Cancelling this loses nothing.
    pub async fn turn(&mut self) -> Turn {
        loop {
            self.watch_kinds();
            self.start_ops();
            if let Some(report) = self.report() {
                return report;
            }
            let report = self.board.has_news().then(|| tokio::time::sleep_until(self.report_due().into()));
            let suspicion = tokio::select! {
                biased;
                copies = self.source_changes.recv() => {
                    self.board.sources_changed(copies.as_deref().ok());
                    None
                }
                Some((kind, observation)) = self.observations.recv() => self.observe(&kind, observation),
                Some(joined) = self.ops.join_next() => {
                    let (key, done) = joined.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)));
                    self.finish(&key, done)
                }
                () = sleep_until(self.board.next_time()) => None,
                () = when(report) => None,
            };
            if let Some(turn) = suspicion {
                return turn;
            }
        }
    }

    /// The first report on a plan, and the one that says that the work is done, do not wait.
    fn report_due(&self) -> Instant {
        let plan = &self.board.orders().plan;
        let is_busy = !self.ops.is_empty() || self.board.is_under_way();
        let is_interim = is_busy && self.reported.as_ref().is_some_and(|(_, at)| *at == plan.revision);
        let members = plan.fleet().members.len().try_into().unwrap_or(u32::MAX);
        let gap = BUSY_REPORT_GAP.max(BUSY_REPORT_GAP_PER_MEMBER * members);
        if is_interim { self.report_at + gap } else { self.report_at }
    }

    /// A new report if one is due; else the last one again, if it holds for a newer plan too.
    fn report(&mut self) -> Option<Turn> {
        let revision = self.board.orders().plan.revision;
        if !self.board.has_news() {
            let (work, reported) = self.reported.as_mut().filter(|(_, reported)| *reported != revision)?;
            *reported = revision;
            return Some(Turn::Report(work.clone(), revision));
        }
        let started = Instant::now();
        if started < self.report_due() {
            return None;
        }
        let work = Arc::new(self.board.report(Timestamp::now()));
        // A report reads the whole board, so reports get a twentieth of the time at most.
        self.report_at = Instant::now() + (started.elapsed() * 20).max(SHORTEST_REPORT_GAP);
        // It also forgets unused kinds. Their watches must end now, so that one that is wanted again is listed again.
        self.watch_kinds();
        self.post.metrics.set_stale_since(work.stale_since);
        self.post.metrics.queue_depth.set(work.queued.try_into().unwrap_or(i64::MAX));
        self.reported = Some((work.clone(), revision));
        Some(Turn::Report(work, revision))
    }

    fn observe(&mut self, kind: &Kind, observation: Observation) -> Option<Turn> {
        let suspicion = match &observation {
            Observation::Failed(failure) => {
                Some(Turn::Suspect { connection_lost: failure.cause == Cause::Unreachable })
            }
            _ => None,
        };
        self.board.observe(kind, observation);
        suspicion
    }

    fn finish(&mut self, key: &Key, done: Done) -> Option<Turn> {
        let suspicion = match &done {
            Done::Failed(problem) if matches!(problem.reason, Reason::Unreachable | Reason::Unauthorized) => {
                Some(Turn::Suspect { connection_lost: problem.reason == Reason::Unreachable })
            }
            _ => None,
        };
        self.board.finish(key, done, Timestamp::now());
        suspicion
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
                self.connection = another;
                self.watches_on_connection = 1;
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
        let (assured, most) = match self.post.target {
            Target::Provisioner => (OPS_ON_PROVISIONER, OPS_ON_PROVISIONER),
            Target::Member(_) => (ASSURED_OPS_PER_MEMBER, OPS_PER_MEMBER),
        };
        while !self.paused && self.ops.len() < most {
            let spare = (self.ops.len() >= assured).then(|| self.post.spare_turns.clone().try_acquire_owned());
            let Ok(spare) = spare.transpose() else { return };
            let Some(op) = self.board.next_op(now) else { return };
            self.ops.spawn(carry_out(self.post.clone(), self.writer.clone(), op, spare));
        }
    }
}
