//! Runs one Platform: reports in; ledger, plan, orders and statuses out.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{
    discovery::Searches,
    ledger_store::LedgerStore,
    model::ModelLoader,
    publisher::{Draft, Publisher},
    shared::Shared,
    sleep_until,
    workers::Workers,
    world::{Entry, Parsed, Snapshot, Table},
};
use crate::{
    api::{API_VERSION, Name, PlatformSpec, Reason, row_name},
    apply::Orders,
    ledger::{self, Facts, Findings, Ledger, Reports},
    object::{Kind, Owner, Problem, is_terminating},
    plan::{Fleet, Inputs, Plan, Planner},
    status::{Assessment, Status, View},
    watch::Document,
};

const RETRY: Duration = Duration::from_secs(1);
/// After a pass the coordinator rests as long as it worked. Unless a user changes something it rests longer, within
/// these bounds, so that reports are taken in batches and the workers keep most of the processor.
const REST_FACTOR: u32 = 20;
const SHORTEST_REST: Duration = Duration::from_millis(10);
const LONGEST_REST: Duration = Duration::from_millis(500);
const LONGEST_REST_PER_MEMBER: Duration = Duration::from_millis(3);

struct Coordinator {
    shared: Arc<Shared>,
    name: Name,
    own_ca: Option<String>,
    store: LedgerStore,
    /// As it is stored.
    ledger: Ledger,
    had_ledger: bool,
    searches: Searches,
    model: ModelLoader,
    planner: Planner,
    plan: Option<Arc<Plan>>,
    workers: Workers,
    publisher: Publisher,
    statuses_at: Timestamp,
    /// The API server itself has said that the Platform does not exist.
    deletion_confirmed: bool,
    /// The part of the last pass that went into statuses, which are paced by themselves.
    publishing: Duration,
}

enum Next {
    Wait(Option<Timestamp>),
    Stop,
}

/// Returns once the Platform is deleted and its access is revoked.
pub async fn run(shared: Arc<Shared>, name: Name) {
    let (mut changed, mut stirred) = (shared.changed.subscribe(), shared.stirred.subscribe());
    let mut coordinator = Coordinator {
        own_ca: shared.settings.own_ca(),
        store: LedgerStore::new(&shared.provisioner.client, shared.home(), &name),
        ledger: Ledger::default(),
        had_ledger: false,
        searches: Searches::default(),
        model: ModelLoader::default(),
        planner: Planner::default(),
        plan: None,
        workers: Workers::new(&shared, &name),
        publisher: Publisher::new(&shared),
        statuses_at: Timestamp::MIN,
        deletion_confirmed: false,
        publishing: Duration::ZERO,
        shared,
        name,
    };
    loop {
        changed.mark_unchanged();
        stirred.mark_unchanged();
        let (Next::Wait(until), busy) = with_busy_time(coordinator.pass()).await else { return };
        let busy = busy.saturating_sub(std::mem::take(&mut coordinator.publishing));
        tokio::time::sleep(busy).await;
        let anything_else = async {
            tokio::time::sleep(coordinator.rest_after(busy)).await;
            tokio::select! {
                _ = stirred.changed() => {}
                () = coordinator.workers.reported() => {}
                () = sleep_until(until) => {}
            }
        };
        tokio::select! {
            _ = changed.changed() => {}
            () = anything_else => {}
        }
    }
}

/// The time that `work` spends running, without its waits.
async fn with_busy_time<T>(work: impl Future<Output = T>) -> (T, Duration) {
    let (mut work, mut busy) = (std::pin::pin!(work), Duration::ZERO);
    let outcome = std::future::poll_fn(|context| {
        let started = Instant::now();
        let poll = work.as_mut().poll(context);
        busy += started.elapsed();
        poll
    });
    (outcome.await, busy)
}

impl Coordinator {
    fn rest_after(&self, work: Duration) -> Duration {
        let members = self.plan.as_ref().map_or(0, |plan| plan.fleet().members.len());
        let longest = LONGEST_REST.max(LONGEST_REST_PER_MEMBER * members.try_into().unwrap_or(u32::MAX));
        (work * REST_FACTOR).clamp(SHORTEST_REST, longest)
    }

    async fn pass(&mut self) -> Next {
        self.publisher.reap();
        let snapshot = self.shared.world.read().snapshot(&self.name, self.shared.home());
        let retry = Timestamp::now() + RETRY;
        let (mut listed, spec) = match self.listed(&snapshot).await {
            Ok(listed) => listed,
            Err(problem) => return self.give_up(&snapshot, problem, retry),
        };
        if std::mem::replace(&mut self.had_ledger, snapshot.has_ledger) && !snapshot.has_ledger {
            self.store.forget();
        }
        let mut unreadable = false;
        let mut trouble = match self.store.load(&self.ledger).await {
            Ok(stored) => {
                self.ledger.clone_from(stored);
                None
            }
            // Tokens and revocations need only what the marks can tell again. All else is frozen.
            Err(problem) if problem.reason == Reason::InvalidSpec => {
                (listed.server, unreadable) = (Err(problem.clone()), true);
                Some(problem)
            }
            Err(problem) if self.plan.is_none() => return self.give_up(&snapshot, Some(problem), retry),
            Err(problem) => Some(problem),
        };
        let reports = self.workers.reports();
        let mut next = self.ledger.clone();
        let undiscovered = self.discover(&mut next, &mut listed, spec.as_deref());
        let order = member_order(&listed, spec.as_deref());
        let facts = Facts {
            listed: &listed,
            order: &order,
            generation: snapshot.platform.as_ref().map_or(0, |entry| entry.generation),
            deletion_budget: spec.as_ref().map_or(0, |spec| spec.deletion_budget),
            approved: snapshot.platform.as_ref().and_then(|entry| entry.approve.as_deref()),
            reports: &reports,
            plan: self.plan.as_deref(),
            now: Timestamp::now(),
        };
        let (next, mut findings) = ledger::advance(next, &facts);
        // If the ledger cannot be stored, the plan goes ahead on the old one: revocations must not wait for it.
        if trouble.is_none() && !listed.is_deleted() {
            trouble = self.store.save(&next, false).await.err();
        }
        let mut moved = (trouble.is_none() || unreadable) && std::mem::replace(&mut self.ledger, next) != self.ledger;
        let retry = (trouble.is_some() || self.model.is_behind()).then_some(retry);
        findings.problems.extend(trouble.into_iter().chain(undiscovered));

        let plan = self.command(listed, &snapshot, &reports, &findings);
        moved |= self.plan.replace(plan.clone()).is_none_or(|before| !Arc::ptr_eq(&before, &plan));
        if plan.fleet().is_deleted() {
            return self.wind_up(&plan, &reports).await;
        }
        // The findings were made for the plan before, so a change needs one more pass before anything is said.
        let statuses = if moved && Timestamp::now() < self.statuses_at + RETRY {
            Some(Timestamp::now())
        } else {
            self.publish(&snapshot, &plan, &reports, &findings)
        };
        Next::Wait([retry, findings.next_time, statuses, moved.then(Timestamp::now)].into_iter().flatten().min())
    }

    /// The Platform as its spec lists it; else why nothing can be planned.
    async fn listed(&mut self, snapshot: &Snapshot) -> Result<(Fleet, Option<Arc<PlatformSpec>>), Option<Problem>> {
        let (mut fleet, spec) = match &snapshot.platform {
            Some(Entry { uid, parsed: Parsed::Platform(spec, unreadable), .. }) => {
                self.deletion_confirmed = false;
                let error = unreadable.as_ref().map(|it| Problem::new(Reason::InvalidSpec, &it.error));
                let spec = spec.as_ref().ok_or_else(|| error.clone())?;
                let mut fleet = Fleet::from_spec(&self.name, uid, spec, self.shared.home(), self.own_ca.as_deref());
                fleet.model = self.model.load(&self.shared, spec).await;
                fleet.server = error.map_or(fleet.server, Err);
                (fleet, Some(spec.clone()))
            }
            _ => {
                if !self.deletion_confirmed {
                    let path = format!("/apis/{API_VERSION}/platforms/{}", self.name);
                    let found = Document::get_optional(&self.shared.provisioner.client, &path).await.or(Err(None))?;
                    self.deletion_confirmed = found.is_none_or(|object| is_terminating(&object));
                }
                self.deletion_confirmed.then(|| (Fleet::deleted(&self.name), None)).ok_or(None)?
            }
        };
        (fleet.guards, fleet.rivals) = (Arc::new(snapshot.guards.clone()), snapshot.rivals.clone());
        Ok((fleet, spec))
    }

    /// Adds the discovered members, and guards their kubeconfigs.
    fn discover(&mut self, ledger: &mut Ledger, fleet: &mut Fleet, spec: Option<&PlatformSpec>) -> Vec<Problem> {
        let listings = self.searches.listings(&self.shared, spec.map_or(&[], |spec| &spec.discovery));
        let Some(spec) = spec else { return Vec::new() };
        let problems = ledger.discover(spec, &listings, self.shared.home());
        ledger.add_discovered(fleet, spec);
        fleet.probing = listings.iter().any(|listing| !listing.complete && listing.trouble.is_none());
        let found = listings.iter().flat_map(|listing| listing.found.values()).map(|found| &found.cluster);
        for cluster in found.chain(ledger.discovered.values()) {
            Arc::make_mut(&mut fleet.guards).add_kubeconfig(&cluster.kubeconfig);
        }
        problems
    }

    fn give_up(&mut self, snapshot: &Snapshot, problem: Option<Problem>, retry: Timestamp) -> Next {
        let draft = snapshot.platform.as_ref().zip(problem).and_then(|(entry, problem)| {
            let (summary, pace) = Assessment::hopeless(problem).finish(entry.stored(Timestamp::now()));
            let status = Status::bare(&Owner::Platform(self.name.clone()), summary);
            Draft::new(&(Table::Platforms, self.name.clone()), entry, status, pace)
        });
        self.publisher.offer(draft.into_iter().collect());
        Next::Wait(Some(retry))
    }

    /// Plans, and tells the workers.
    fn command(&mut self, listed: Fleet, snapshot: &Snapshot, reports: &Reports, findings: &Findings) -> Arc<Plan> {
        let fleet = self.ledger.enrol(listed, reports, &findings.refused, &self.shared.identity);
        let unchanged = self.plan.as_ref().map(|plan| &plan.terms.fleet).filter(|before| ***before == fleet).cloned();
        let fleet = unchanged.unwrap_or_else(|| Arc::new(fleet));
        let sources = if fleet.is_deleted() { Vec::new() } else { snapshot.sources() };
        let accounts = self.shared.accounts.read();
        let plan = self.planner.plan(&Inputs {
            fleet: &fleet,
            sources: &sources,
            singles: &self.ledger.singles,
            accounts: &accounts,
        });
        drop(accounts);
        self.workers.command(Orders {
            gates: ledger::gates(&plan, reports),
            permitted: self.ledger.permitted(),
            held: self.ledger.held(),
            provisioner_kinds: self.ledger.kinds.clone(),
            plan: plan.clone(),
        });
        plan
    }

    /// Returns when statuses are to be looked at again.
    fn publish(
        &mut self,
        snapshot: &Snapshot,
        plan: &Plan,
        reports: &Reports,
        findings: &Findings,
    ) -> Option<Timestamp> {
        let (started, now) = (Instant::now(), Timestamp::now());
        if now < self.statuses_at {
            return Some(self.statuses_at);
        }
        let view = View { plan, reports, ledger: &self.ledger, findings };
        let row = |cluster: &Name| snapshot.objects.get_key_value(&(Table::Rows, row_name(&self.name, cluster)));
        let rows = view.rows(|cluster| Some(row(cluster)?.1.stored(now)));
        self.workers.gauge(&rows, reports, findings);
        let mut drafts = Vec::new();
        for (cluster, status, pace) in rows {
            drafts.extend(row(&cluster).and_then(|(id, entry)| Draft::new(id, entry, status, pace)));
        }
        for (id @ (table, name), entry) in &snapshot.objects {
            let status = table.owner(name).and_then(|owner| view.owner(&owner, entry.stored(now)));
            drafts.extend(status.and_then(|(status, pace)| Draft::new(id, entry, status, pace)));
        }
        let shows_index = |cluster| {
            let status = row(cluster).and_then(|(_, entry)| entry.status.as_deref());
            matches!(status, Some(Status::Cluster(row)) if row.index.is_some())
        };
        if let Some(entry) = &snapshot.platform {
            let (status, pace) = view.platform(entry.stored(now), plan.fleet().members.keys().all(shows_index));
            drafts.extend(Draft::new(&(Table::Platforms, self.name.clone()), entry, status, pace));
        }
        let next = self.publisher.offer(drafts);
        self.publishing = started.elapsed();
        self.statuses_at = now + self.rest_after(self.publishing);
        next
    }

    /// Once a deleted Platform's access is revoked its ledger goes too, unless a later Platform of the same
    /// name would need it to find the orphans.
    async fn wind_up(&mut self, plan: &Plan, reports: &Reports) -> Next {
        let is_done =
            |work: &&crate::apply::Work| work.trouble.is_empty() && work.tallies.values().all(|tally| !tally.unready);
        let Some(work) = reports.provisioner.work_at(plan.revision).filter(is_done) else { return Next::Wait(None) };
        let closed = match work.kinds.is_empty() {
            true => self.store.delete().await,
            false => self.store.save(&self.ledger, true).await,
        };
        if closed.is_err() {
            return Next::Wait(Some(Timestamp::now() + RETRY));
        }
        let kinds: Vec<_> = work.kinds.iter().map(Kind::to_string).collect();
        let some: Vec<_> = work.orphans.iter().map(ToString::to_string).collect();
        tracing::info!(platform = %self.name, orphans = work.orphan_count, ?kinds, ?some, "the Platform is deleted, and its access revoked");
        Next::Stop
    }
}

fn member_order(fleet: &Fleet, spec: Option<&PlatformSpec>) -> Vec<Name> {
    let places: HashMap<_, _> = spec.iter().flat_map(|spec| &spec.clusters).map(|entry| &entry.name).zip(0..).collect();
    let mut order: Vec<_> = fleet.members.keys().cloned().collect();
    order.sort_by_key(|name| places.get(name).copied().unwrap_or(usize::MAX));
    order
}
