//! Connects a reconciler to a cluster: starts the watches that it needs and the operations that it asks for.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use chandler_api::{Name, Reason, keys};
use chandler_client::{
    ClientError, Connection,
    apply::{Mode, Writer},
    watch::ChangeNotifier,
};
use chandler_core::{
    object::{Cause, Journal, Key, Kind},
    plan::Target,
    reconcile::{DesiredState, Done, Observation, Priority, Reconciler, SyncReport},
};
use jiff::Timestamp;
use tokio::{
    sync::{broadcast, mpsc},
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    context::WorkerContext, health_queries::HealthQueries, kind_watch, large_writes::BulkyPermit, operation::execute,
    warm_up::WarmUp,
};
use crate::process::{sleep_until, spawn, when};

/// The operations that one member is assured of, and the most that it has under way. Beyond the assured ones it needs the
/// Platform's spare turns, so a large fleet has a bounded number under way, and members that hang cannot stop the others.
const OPS_PER_MEMBER: (usize, usize) = (2, 16);
/// An operation takes 15 KiB, and a connection keeps the room for the most requests that it ever had at once.
const OPS_IN_LARGE_FLEET: (usize, usize) = (1, 4);
const LARGE_FLEET: usize = 256;
/// The provisioner has a share of every member's work.
const OPS_ON_PROVISIONER: usize = 32;
/// Beyond those, so that writes which hang hold up no revocation.
const OPS_FOR_REVOCATIONS: usize = 8;
/// An API server allows 100 requests on a connection, and operations and health queries need some of them.
const WATCHES_PER_CONNECTION: usize = 60;
const SHORTEST_REPORT_GAP: Duration = Duration::from_millis(5);
/// While work is under way a report is out of date at once, so a Platform gets about a hundred a second at most.
const BUSY_REPORT_GAP: Duration = Duration::from_millis(250);
const BUSY_REPORT_GAP_PER_MEMBER: Duration = Duration::from_millis(10);
/// How long a report waits for the answers to its health queries, so that a restart does not make an owner unready.
const ANSWERS_AWAITED: Duration = Duration::from_secs(3);
const PROVISIONAL_REPORT_GAP: Duration = Duration::from_millis(20);

pub enum DriverEvent {
    /// The reconciler's report, and the revision of the plan that it is for.
    Report(Arc<SyncReport>, u64),
    /// Something failed in a way that may mean that the cluster is gone.
    Suspect { connection_lost: bool },
}

pub struct Driver {
    context: WorkerContext,
    reconciler: Reconciler,
    writer: Writer,
    /// Makes a further connection.
    connect: Box<dyn Fn() -> Result<Connection, ClientError> + Send>,
    /// For the next watch.
    connection: Connection,
    watches_on_connection: usize,
    definitions: ChangeNotifier<Name>,
    /// Each with the reconciler's `content_version` when it was started.
    watches: BTreeMap<Kind, (Option<u32>, AbortOnDropHandle<()>)>,
    health_queries: HealthQueries,
    /// A channel keeps room for 64 messages, so they are boxed.
    observer: mpsc::Sender<Box<(Kind, Observation)>>,
    observations: mpsc::Receiver<Box<(Kind, Observation)>>,
    source_changes: broadcast::Receiver<Arc<[Key]>>,
    ops: JoinSet<(Key, Done)>,
    bulky: BulkyPermit,
    warm_up: WarmUp,
    reported: Option<(Arc<SyncReport>, u64)>,
    report_at: Instant,
    provisional_since: Option<Instant>,
    paused: bool,
}

impl Driver {
    pub fn new(
        context: &WorkerContext,
        (connection, connect): (Connection, impl Fn() -> Result<Connection, ClientError> + Send + 'static),
        definitions: ChangeNotifier<Name>,
        identity: Name,
        desired_state: Arc<DesiredState>,
        (recorded, journal): (&BTreeSet<Kind>, &Arc<Journal>),
    ) -> Self {
        let (observer, observations) = mpsc::channel(32);
        let mut warm_up = WarmUp::queued(&context.warm_up_permits);
        if context.target == Target::Provisioner {
            warm_up.end();
        }
        Self {
            context: context.clone(),
            reconciler: Reconciler::new(
                context.target.clone(),
                identity,
                context.shared.signing_key.clone(),
                context.shared.accounts.clone(),
                desired_state,
                recorded,
            )
            .remembering(journal)
            .with_source_secrets(context.shared.source_secrets.table.clone())
            .with_finished_deletions(context.finished.clone()),
            source_changes: context.shared.source_secrets.subscribe(),
            writer: Writer {
                client: connection.client.clone(),
                mode: Mode::Write(context.shared.minter.clone()),
                side: context.target.side(),
            },
            connect: Box::new(connect),
            connection,
            watches_on_connection: 0,
            definitions,
            watches: BTreeMap::new(),
            health_queries: HealthQueries::new(context.target.side()),
            observer,
            observations,
            ops: JoinSet::new(),
            bulky: BulkyPermit::new(&context.bulky_permits),
            warm_up,
            reported: None,
            report_at: Instant::now(),
            provisional_since: None,
            paused: false,
        }
    }

    pub fn reconciler(&mut self) -> &mut Reconciler {
        &mut self.reconciler
    }

    /// While it is paused it watches and reports, but starts no operation.
    pub fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
    }

    /// Works until there is something to tell. Cancelling this loses nothing.
    pub async fn next_event(&mut self) -> DriverEvent {
        loop {
            self.watch_kinds();
            self.start_ops();
            if self.reconciler.is_warm() && self.ops.is_empty() {
                self.warm_up.end();
            }
            self.bulky.set_wanted(!self.paused && self.reconciler.is_bulky_next());
            if let Some(report) = self.report() {
                return report;
            }
            let report = self.reconciler.has_news().then(|| tokio::time::sleep_until(self.report_due().into()));
            let suspicion = tokio::select! {
                biased;
                copies = self.source_changes.recv() => {
                    self.reconciler.source_secrets_changed(copies.as_deref().ok());
                    None
                }
                Some(seen) = self.observations.recv() => self.observe(&seen.0, seen.1),
                Some(joined) = self.ops.join_next() => {
                    let (key, done) = joined.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)));
                    self.finish(&key, done)
                }
                Some(answered) = self.health_queries.next_answer() => {
                    self.reconciler.answer(&answered.0, answered.1);
                    None
                }
                () = sleep_until(self.reconciler.next_time()) => None,
                () = self.bulky.arrival() => None,
                waited = self.warm_up.changed() => {
                    waited.into_iter().for_each(|waited| self.context.report(|report| report.excuse(waited)));
                    None
                }
                () = when(report) => None,
            };
            if let Some(event) = suspicion {
                return event;
            }
        }
    }

    /// The first report on a plan, and the one that says that the work is done, do not wait.
    fn report_due(&self) -> Instant {
        let plan = &self.reconciler.desired_state().plan;
        let is_busy = !self.ops.is_empty() || self.reconciler.is_under_way();
        let is_interim = is_busy && self.reported.as_ref().is_some_and(|(_, at)| *at == plan.version);
        let members = plan.fleet().members.len().try_into().unwrap_or(u32::MAX);
        let gap = BUSY_REPORT_GAP.max(BUSY_REPORT_GAP_PER_MEMBER * members);
        if is_interim { self.report_at + gap } else { self.report_at }
    }

    /// A new report if one is due; else the last one again, if it holds for a newer plan too.
    fn report(&mut self) -> Option<DriverEvent> {
        let plan_version = self.reconciler.desired_state().plan.version;
        if !self.reconciler.has_news() {
            let (sync_report, reported) = self.reported.as_mut().filter(|(_, reported)| *reported != plan_version)?;
            *reported = plan_version;
            return Some(DriverEvent::Report(sync_report.clone(), plan_version));
        }
        let started = Instant::now();
        if started < self.report_due() {
            return None;
        }
        let sync_report = Arc::new(self.reconciler.report(Timestamp::now()));
        // A report reads every object, so reports get a twentieth of the time at most.
        self.report_at = Instant::now() + (started.elapsed() * 20).max(SHORTEST_REPORT_GAP);
        // It also forgets unused kinds. Their watches must end now, so that one that is desired again is listed again.
        self.watch_kinds();
        self.health_queries.follow(self.reconciler.queries(), &self.connection);
        self.provisional_since =
            self.provisional_since.or(Some(started)).filter(|_| self.reconciler.is_report_provisional());
        if self.provisional_since.is_some_and(|since| since.elapsed() < ANSWERS_AWAITED) {
            self.reconciler.discard_report();
            self.report_at += PROVISIONAL_REPORT_GAP;
            return None;
        }
        self.context.metrics.set_stale_since(sync_report.stale.values().map(|(since, _)| *since).min());
        self.context.metrics.queue_depth.set(sync_report.queued.try_into().unwrap_or(i64::MAX));
        self.reported = Some((sync_report.clone(), plan_version));
        Some(DriverEvent::Report(sync_report, plan_version))
    }

    fn observe(&mut self, kind: &Kind, observation: Observation) -> Option<DriverEvent> {
        let suspicion = match &observation {
            Observation::Failed(failure) => {
                Some(DriverEvent::Suspect { connection_lost: failure.cause == Cause::Unreachable })
            }
            _ => None,
        };
        self.reconciler.observe(kind, observation);
        suspicion
    }

    fn finish(&mut self, key: &Key, done: Done) -> Option<DriverEvent> {
        let suspicion = match &done {
            Done::Failed(problem) if matches!(problem.reason, Reason::Unreachable | Reason::Unauthorized) => {
                Some(DriverEvent::Suspect { connection_lost: problem.reason == Reason::Unreachable })
            }
            _ => None,
        };
        self.bulky.finish(key);
        self.reconciler.finish(key, done, Timestamp::now());
        suspicion
    }

    fn watch_kinds(&mut self) {
        // The provisioner's accounts come from its `AccountFeed`.
        let is_member = self.context.target.member().is_some();
        let kinds = || self.reconciler.kinds().filter(|kind| is_member || **kind != Kind::ServiceAccount);
        let wanted = || kinds().map(|kind| (kind, self.reconciler.content_version(kind)));
        if !self.warm_up.has_begun() || wanted().eq(self.watches.iter().map(|(kind, (version, _))| (kind, *version))) {
            return;
        }
        let kinds: BTreeMap<_, _> = wanted().map(|(kind, version)| (kind.clone(), version)).collect();
        self.watches.retain(|kind, (version, _)| kinds.get(kind) == Some(version));
        let selector = format!(
            "{}={},{}={}",
            keys::PLATFORM,
            self.context.platform,
            keys::SIDE,
            self.context.target.side().label()
        );
        for (kind, version) in kinds {
            if self.watches.contains_key(&kind) {
                continue;
            }
            self.watches_on_connection += 1;
            if self.watches_on_connection > WATCHES_PER_CONNECTION
                && let Ok(another) = (self.connect)()
            {
                self.connection = another;
                self.watches_on_connection = 1;
            }
            let changes = self.definitions.listen(kind.group().into());
            let watch = kind_watch::follow(
                self.connection.clone(),
                kind.clone(),
                (selector.clone(), version.is_some()),
                changes,
                self.observer.clone(),
            );
            self.watches.insert(kind, (version, spawn(watch)));
        }
    }

    fn start_ops(&mut self) {
        // Settling would start the time that the lists may take.
        if !self.warm_up.has_begun() {
            return;
        }
        let now = Timestamp::now();
        self.reconciler.settle(now);
        let (assured, most) = match self.context.target {
            Target::Provisioner => (OPS_ON_PROVISIONER + OPS_FOR_REVOCATIONS, OPS_ON_PROVISIONER + OPS_FOR_REVOCATIONS),
            Target::Member(_) if self.reconciler.desired_state().plan.fleet().members.len() > LARGE_FLEET => {
                OPS_IN_LARGE_FLEET
            }
            Target::Member(_) => OPS_PER_MEMBER,
        };
        while !self.paused && self.ops.len() < most {
            let spare = (self.ops.len() >= assured).then(|| self.context.spare_permits.clone().try_acquire_owned());
            let Ok(spare) = spare.transpose() else { return };
            let last = match self.context.target {
                Target::Provisioner if self.ops.len() >= OPS_ON_PROVISIONER => Priority::Revocation,
                _ if self.bulky.is_free() => Priority::Bulky,
                _ => Priority::Ordinary,
            };
            let Some(op) = self.reconciler.next_op_within(now, last) else { return };
            if self.reconciler.is_bulky(&op.key) {
                self.bulky.start(&op.key);
            }
            self.ops.spawn(execute(self.context.clone(), self.writer.clone(), op, spare));
        }
    }
}
