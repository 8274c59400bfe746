//! Runs one Platform: reports in; ledger, plan, desired state and statuses out.

mod copies;
mod definitions;
mod discovery;
mod events;
mod fetch_task;
mod ledger_store;
mod model;
mod notes;
pub mod publisher;
mod render_caches;
mod renders;
mod rest;
mod rollouts;
mod statuses;
mod stored_renders;

use std::{sync::Arc, time::Duration};

use chandler_api::{API_VERSION, Name, Reason};
use chandler_client::request;
use chandler_core::{
    inputs::Snapshot,
    ledger::{self, Evidence, Findings, Ledger, LedgerInputs, Reports, SpecLoss},
    object::is_terminating,
    plan::{Fleet, Inputs, Plan, Planner},
    reconcile::{DesiredState, SyncReport},
};
use jiff::Timestamp;

use crate::{
    process::sleep_until,
    provisioner::{Shared, cache::Urgency, source_secrets::SourceSecretSubscription},
    worker::Workers,
};
use copies::Recorder;
use definitions::Definitions;
use discovery::Searches;
use ledger_store::LedgerStore;
use model::ModelLoader;
use notes::Gains;
use publisher::Publisher;
use render_caches::RenderCaches;
use rollouts::Rollouts;

const RETRY: Duration = Duration::from_secs(1);

struct Coordinator {
    shared: Arc<Shared>,
    name: Name,
    store: LedgerStore,
    /// As it is stored.
    ledger: Ledger,
    had_ledger: bool,
    /// How many changes had been found by lists when the ledger was last read.
    unwatched: u64,
    definitions: Definitions,
    gains: Gains,
    copies: Recorder,
    searches: Searches,
    model: ModelLoader,
    render_caches: RenderCaches,
    rollouts: Rollouts,
    planner: Planner,
    plan: Option<Arc<Plan>>,
    source_secrets: SourceSecretSubscription,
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
    let (mut changed, mut minor_change) = (shared.changed.subscribe(), shared.minor_change.subscribe());
    let mut coordinator = Coordinator {
        store: LedgerStore::new(&shared.provisioner.client, shared.operator_namespace(), &name),
        ledger: Ledger::default(),
        had_ledger: false,
        unwatched: 0,
        definitions: Definitions::default(),
        gains: Gains::default(),
        copies: Recorder::new(&shared, &name),
        searches: Searches::default(),
        model: ModelLoader::default(),
        render_caches: RenderCaches::default(),
        rollouts: Rollouts::new(&shared, &name),
        planner: Planner::default(),
        plan: None,
        source_secrets: SourceSecretSubscription::new(&shared, &name),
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
        minor_change.mark_unchanged();
        let (Next::Wait(until), busy) = rest::with_busy_time(coordinator.pass()).await else { return };
        let busy = busy.saturating_sub(std::mem::take(&mut coordinator.publishing));
        let members = coordinator.plan.as_ref().map_or(0, |plan| plan.fleet().members.len());
        tokio::time::sleep(busy.min(rest::after(busy, members))).await;
        let anything_else = async {
            tokio::time::sleep(rest::after(busy, members)).await;
            tokio::select! {
                _ = minor_change.changed() => {}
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

impl Coordinator {
    async fn pass(&mut self) -> Next {
        self.publisher.reap();
        let (snapshot, has_ledger, tombstones, requested, disruptions) = {
            let (cache, operator_namespace) = (self.shared.cache.read(), self.shared.operator_namespace());
            let tombstones: Vec<_> = cache.tombstones.iter().filter(|it| it.platform == self.name).cloned().collect();
            let has_ledger = cache.open_ledgers.has(operator_namespace, &ledger::config_map_name(&self.name));
            (
                cache.snapshot(&self.name, operator_namespace),
                has_ledger,
                tombstones,
                cache.requested(),
                cache.disruptions.clone(),
            )
        };
        let (retry, spec) = (Timestamp::now() + RETRY, snapshot.spec());
        self.deletion_confirmed &= snapshot.platform.is_none();
        let model = match spec {
            Some(spec) => self.model.load(&self.shared, spec).await,
            None if snapshot.platform.is_none() && self.confirm_deletion().await => Ok(Arc::default()),
            None => return self.give_up(&snapshot, snapshot.unreadable(), retry),
        };
        // What no watch has shown may come from a restore of etcd, which takes the ledger back too.
        let may_be_restored = self.unwatched != disruptions.unwatched;
        if (std::mem::replace(&mut self.had_ledger, has_ledger) && !has_ledger) || may_be_restored {
            self.store.forget();
        }
        let mut unreadable = None;
        let mut last_error = match self.store.load(&self.ledger).await {
            Ok(stored) => {
                self.ledger.clone_from(stored);
                self.unwatched = disruptions.unwatched;
                None
            }
            // Tokens and revocations need only what the memberships can tell again. All else is frozen.
            Err(problem) if problem.reason == Reason::InvalidSpec => {
                unreadable = Some(problem.clone());
                Some(problem)
            }
            Err(problem) if self.plan.is_none() => return self.give_up(&snapshot, Some(problem), retry),
            Err(problem) => Some(problem),
        };
        let (definitions, doubt) = match spec {
            Some(_) => self.definitions.read(&self.shared, (&snapshot, &disruptions.removals), &self.ledger).await,
            None => Default::default(),
        };
        let doubt = doubt.or(last_error.clone().filter(|_| may_be_restored));
        let mut reports = self.workers.reports();
        let next_overdue = reports.give_up_on_the_slow(Timestamp::now());
        let mut next = self.ledger.clone();
        let listings = self.searches.listings(&self.shared, spec.map_or(&[], |spec| &spec.discovery));
        let undiscovered =
            spec.map(|spec| next.discover(spec, &listings, self.shared.operator_namespace())).unwrap_or_default();
        let own_ca = self.shared.own_ca.lock().clone();
        let mut listed = Fleet { model, ..snapshot.fleet(&next, &listings, own_ca.as_deref()) };
        listed.server = unreadable.clone().or(doubt.clone()).map_or(listed.server, Err);
        let (key, now) = (&*self.shared.signing_key, Timestamp::now());
        let loss =
            next.check_for_loss(&Evidence { listed: &listed, reports: &reports, definitions: &definitions, key, now });
        let order = listed.member_order(spec.map_or(&[], |spec| &spec.clusters));
        let inputs = LedgerInputs {
            listed: &listed,
            order: &order,
            generation: snapshot.platform.as_ref().map_or(0, |platform| platform.generation),
            deletion_budget: spec.map_or(0, |spec| spec.deletion_budget),
            approved: snapshot.platform.as_ref().and_then(|platform| platform.approve.as_deref()),
            requested: &requested,
            reports: &reports,
            plan: self.plan.as_deref(),
            now,
        };
        let (mut next, mut findings) = ledger::advance(next, &inputs);
        for words in &tombstones {
            next.retain(&words.owner, &words.spec.retains(&words.owner, |class| snapshot.class_retains(class)));
        }
        next.raise_serials(&self.ledger, |member| self.gains.has_gained(member, &reports));
        // If the ledger cannot be stored, the plan goes ahead on the old one: revocations wait for one attempt only.
        if last_error.is_none() && !listed.is_deleted() {
            last_error = self.store.save(&next, false).await.err();
        }
        match (&last_error, loss) {
            (None, loss) => {
                self.gains.settle(&next, &reports);
                loss.into_iter().for_each(|loss| self.take_in(&loss));
            }
            (Some(problem), Some(_)) => listed.server = Err(problem.clone()),
            (Some(_), None) => {}
        }
        if last_error.is_none() && !tombstones.is_empty() {
            self.shared.cache.write().tombstones.retain(|words| !tombstones.contains(words));
        }
        let mut moved =
            (last_error.is_none() || unreadable.is_some()) && std::mem::replace(&mut self.ledger, next) != self.ledger;
        let last_error = last_error.or(self.rollouts.load().await.err());
        let retry = (last_error.is_some() || doubt.is_some() || self.model.is_behind()).then_some(retry);
        findings.problems.extend(last_error.into_iter().chain(undiscovered));

        let plan = self.command(listed, &snapshot, &reports, &findings);
        moved |= self.plan.replace(plan.clone()).is_none_or(|before| !Arc::ptr_eq(&before, &plan));
        self.copies.follow(&plan, &reports);
        if plan.fleet().is_deleted() {
            return self.tear_down(&plan, &reports).await;
        }
        moved |= self.send_notes(&plan, &reports);
        findings.rollouts = self.rollouts.advance(&snapshot, &plan, &reports);
        let next_step = findings.rollouts.values().filter_map(|rollout_summary| rollout_summary.next_time).min();
        // The findings were made for the plan before, so a change needs one more pass before anything is said.
        let statuses = if moved && Timestamp::now() < self.statuses_at + RETRY {
            Some(Timestamp::now())
        } else {
            self.publish(&snapshot, &plan, &reports, &findings)
        };
        Next::Wait(
            [retry, next_overdue, findings.next_time, next_step, statuses, moved.then(Timestamp::now)]
                .into_iter()
                .flatten()
                .min(),
        )
    }

    fn take_in(&mut self, loss: &SpecLoss) {
        let (platform, effect) = (&self.name, "what no spec declares stays on the members, as orphans");
        match loss {
            SpecLoss::Definition(kind) => tracing::warn!(%platform, %kind, "its CRD was installed anew; {effect}"),
            SpecLoss::Snapshot(cluster) => {
                tracing::warn!(%platform, %cluster, "the member is newer than the provisioner's state; {effect}");
                self.rollouts.forget();
            }
        }
    }

    /// A cache can lack a Platform that exists, and revoking its access by mistake would cut off the whole fleet.
    async fn confirm_deletion(&mut self) -> bool {
        if !self.deletion_confirmed {
            let path = format!("/apis/{API_VERSION}/platforms/{}", self.name);
            let found = request::get_optional(&self.shared.provisioner.client, &path).await;
            self.deletion_confirmed = found.is_ok_and(|found| found.is_none_or(|object| is_terminating(&object)));
        }
        self.deletion_confirmed
    }

    /// Plans, and tells the workers.
    fn command(&mut self, listed: Fleet, snapshot: &Snapshot, reports: &Reports, findings: &Findings) -> Arc<Plan> {
        let fleet = self.ledger.enrol(listed, reports, &findings.refused, &self.shared.identity);
        let unchanged =
            self.plan.as_ref().map(|plan| &plan.constraints.fleet).filter(|before| ***before == fleet).cloned();
        let fleet = unchanged.unwrap_or_else(|| Arc::new(fleet));
        let mut owner_inputs = if fleet.is_deleted() { Vec::new() } else { snapshot.owner_inputs() };
        self.ledger.restrictions.attach_to(&mut owner_inputs);
        self.render_caches.attach_to(&mut owner_inputs);
        self.rollouts.hear(reports);
        self.rollouts.attach_to(&mut owner_inputs, snapshot, &fleet, self.model.last_writer());
        let accounts = self.shared.accounts.read();
        let serving = |cluster: &Name, host| reports.of(cluster).sync_report.as_ref()?.hosts.get(&host).cloned();
        let inputs =
            Inputs { fleet: &fleet, owner_inputs: &owner_inputs, singles: &self.ledger.singles, accounts: &accounts };
        let plan = self.planner.plan_with(&inputs, &serving);
        if self.plan.is_none() {
            self.announce_narrowed(plan.narrowed(&accounts), snapshot);
        }
        drop(accounts);
        self.shared.accounts.write().forget_revoked(&plan);
        self.render_caches.follow(&self.shared, &plan, snapshot, &self.rollouts);
        if self.plan.as_ref().is_none_or(|before| !Arc::ptr_eq(before, &plan)) {
            self.source_secrets.follow(plan.source_secrets());
            self.shared.plans.send_modify(|plans| match plan.fleet().is_deleted() {
                true => drop(plans.remove(&self.name)),
                false => drop(plans.insert(self.name.clone(), plan.clone())),
            });
        }
        let held = self.ledger.held();
        let withheld = held.iter().filter_map(|deletion| deletion.subject.namespace().cloned()).collect();
        if self.shared.cache.write().set_held(&self.name, withheld) {
            self.shared.announce(Urgency::Minor);
        }
        let desired_state = DesiredState {
            gates: ledger::gates(&plan, reports),
            permitted: self.ledger.permitted(),
            held,
            provisioner_kinds: self.ledger.kinds.clone(),
            provisioner_journal: self.ledger.journal.clone(),
            plan: plan.clone(),
        };
        self.render_caches.hear(&self.shared, &desired_state, reports, &self.workers);
        self.workers.command(desired_state);
        plan
    }

    /// Once a deleted Platform's access is revoked its ledger goes too, unless a later Platform of the same
    /// name would need it to find the orphans.
    async fn tear_down(&mut self, plan: &Plan, reports: &Reports) -> Next {
        let is_done = |sync_report: &&SyncReport| {
            sync_report.watch_errors.is_empty() && sync_report.owner_progress.values().all(|progress| !progress.unready)
        };
        let Some(sync_report) = reports.provisioner.sync_report_at(plan.version).filter(is_done) else {
            return Next::Wait(None);
        };
        let closed = match sync_report.kinds.is_empty() {
            true => self.store.delete().await,
            false => self.store.save(&self.ledger, true).await,
        };
        if closed.is_err() {
            return Next::Wait(Some(Timestamp::now() + RETRY));
        }
        self.announce_deletion(sync_report).await;
        Next::Stop
    }
}
