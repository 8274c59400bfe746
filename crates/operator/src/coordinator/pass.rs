//! One pass of a coordinator, step by step. The decisions are [`chandler_core::decide`]'s; the steps around them read
//! and write.

use std::sync::Arc;

use chandler_core::{
    decide::{self, Caller, Decision, PlanInputs, Planned, SourceContent, Watched},
    ledger::{self, Findings, Reports, SpecLoss},
    object::Problem,
    plan::Plan,
    reconcile::{DesiredState, SyncReport},
};
use jiff::Timestamp;
use tokio::sync::watch;

use super::{
    Coordinator, Next, RETRY,
    observe::{LedgerRead, Observation},
};
use crate::provisioner::cache::Urgency;

/// What a pass has planned.
struct Outcome {
    plan: Arc<Plan>,
    findings: Findings,
    is_new_plan: bool,
    is_new_ledger: bool,
}

impl Coordinator {
    /// The ledger is stored before any worker hears of it, so a restart takes no decision twice. `changed` ticks for what
    /// users have changed since the pass began.
    pub(super) async fn pass(&mut self, mut changed: watch::Receiver<()>) -> Next {
        self.publisher.reap();
        let retry_at = Timestamp::now() + RETRY;
        let seen = match self.observe().await {
            Ok(seen) => seen,
            Err(next) => return next,
        };
        let (decision, mut last_error) = self.decide_and_store(&seen).await;
        let mut outcome = self.make_plan(decision, &seen);
        self.hand_out(&outcome, &seen);
        if outcome.plan.fleet().is_deleted() {
            return self.tear_down(&outcome.plan, &seen.reports).await;
        }
        // An edit may be a revocation, so it does not wait for the serials. The next pass takes their save over.
        let raised = tokio::select! {
            biased;
            raised = self.end_raising_serials() => raised,
            _ = changed.changed() => return Next::Wait(Some(Timestamp::now())),
        };
        match raised {
            Ok(is_raised) => outcome.is_new_ledger |= is_raised,
            Err(problem) => outcome.findings.problems.push(last_error.insert(problem).clone()),
        }
        let is_serial_due = self.send_notes(&outcome.plan, &seen.reports);
        outcome.findings.rollouts = self.rollouts.advance(&seen.snapshot, &outcome.plan, &seen.reports);
        if let Some(platform) = &seen.snapshot.platform {
            self.rotations.advance(&platform.uid, &outcome.plan, &seen.reports, &mut outcome.findings);
        }
        self.resolver.report(&seen.snapshot, &mut outcome.findings.rollouts);
        let upstreams = self.rotations.upstreams(&outcome.plan);
        let (secrets, next_generation) =
            self.upkeep.advance((&outcome.plan, upstreams), &self.ledger.secrets, &seen.reports, &self.workers);
        outcome.findings.secrets = secrets;
        self.versions.follow(&seen.snapshot, &outcome.plan, &seen.reports);
        let known = (&*outcome.plan, &self.ledger, &seen.reports);
        self.notifier.advance(&self.shared, &seen.snapshot, known, &mut outcome.findings);
        self.owner_metrics.set(&seen.reports, &mut outcome.findings);
        let has_moved = outcome.is_new_plan || outcome.is_new_ledger || is_serial_due;
        let next_statuses = self.report(&outcome, &seen, has_moved);

        let retry = (last_error.is_some() || seen.doubt.is_some() || self.model.is_behind()).then_some(retry_at);
        let next_steps = outcome.findings.rollouts.values().map(|rollout| rollout.next_time);
        let due = [retry, seen.next_overdue, outcome.findings.next_time, next_statuses, has_moved.then(Timestamp::now)];
        Next::Wait(due.into_iter().chain([self.resolver.retry_at(), next_generation]).chain(next_steps).flatten().min())
    }

    /// All that comes before a plan. None of it reads the accounts. Also returns what could not be stored or read.
    pub(super) async fn decide_and_store(&mut self, seen: &Observation) -> (Decision, Option<Problem>) {
        // The first plan has to know which copies have versions.
        let listed = self.rollouts.load(&mut self.rotations).await;
        let staged = self.note_rotations(&seen.reports);
        let mut decision = self.decide(seen);
        decision.ledger.staged = staged;
        self.upkeep.take_notes(&mut decision.ledger.secrets);
        let stored = self.store_ledger(&mut decision, seen).await;
        // A restore has them listed again.
        let listed = if listed.is_ok() { self.rollouts.load(&mut self.rotations).await } else { listed };
        let last_error = stored.and(listed).err();
        decision.findings.problems.extend(last_error.clone());
        self.rollouts.catch_up();
        self.resolver.follow(&self.shared, &seen.snapshot, &self.rollouts, || decision.fleet(&seen.reports));
        (decision, last_error)
    }

    fn decide(&self, seen: &Observation) -> Decision {
        let tombstones: Vec<_> = seen.tombstones.iter().map(|it| (&it.owner, &*it.spec)).collect();
        decide::decide(&decide::Inputs {
            snapshot: &seen.snapshot,
            model: seen.model.clone(),
            own_ca: seen.own_ca.as_deref(),
            provisioner: &self.shared.identity,
            ledger: &self.ledger,
            reports: &seen.reports,
            caller: Caller::Operator(Watched {
                listings: &seen.listings,
                definitions: &seen.definitions,
                doubt: seen.doubt.as_ref(),
                requested: &seen.requested,
                tombstones: &tombstones,
                has_gained: &|member| self.gains.has_gained(member, &seen.reports),
                last_plan: self.plan.as_deref(),
                signing_key: &self.shared.signing_key,
            }),
            now: Timestamp::now(),
        })
    }

    /// If the ledger cannot be stored, the plan goes ahead on the old one: revocations wait for one attempt only.
    async fn store_ledger(&mut self, decision: &mut Decision, seen: &Observation) -> Result<(), Problem> {
        let stored = match &seen.ledger {
            LedgerRead::Current if decision.listed.is_deleted() => Ok(()),
            LedgerRead::Current => match self.begin_raising_serials(decision, &seen.reports) {
                true => {
                    self.forget_tombstones(seen);
                    return Ok(());
                }
                false => self.store.save(&decision.ledger, false).await,
            },
            LedgerRead::Failed(problem) | LedgerRead::Damaged(problem) => Err(problem.clone()),
        };
        match &stored {
            Ok(()) => self.settle(decision, seen),
            // A damaged ledger leaves no old one to go by, and has frozen the Platform already.
            Err(_) if matches!(seen.ledger, LedgerRead::Damaged(_)) => {}
            Err(problem) => decision.fall_back(&self.ledger, problem),
        }
        stored
    }

    /// Forgets what the stored ledger has taken in.
    fn settle(&mut self, decision: &Decision, seen: &Observation) {
        self.gains.settle(&decision.ledger, &seen.reports);
        let (platform, effect) = (&self.name, "what no spec declares stays on the members, as orphans");
        match &decision.loss {
            None => {}
            Some(SpecLoss::Definition(kind)) => {
                tracing::warn!(%platform, %kind, "its CRD was installed anew; {effect}")
            }
            Some(SpecLoss::Snapshot(cluster)) => {
                tracing::warn!(%platform, %cluster, "the member is newer than the provisioner's state; {effect}");
                self.rollouts.forget();
            }
        }
        self.forget_tombstones(seen);
    }

    fn forget_tombstones(&self, seen: &Observation) {
        if !seen.tombstones.is_empty() {
            self.shared.cache.write().tombstones.retain(|tombstone| !seen.tombstones.contains(tombstone));
        }
    }

    fn make_plan(&mut self, decision: Decision, seen: &Observation) -> Outcome {
        let (snapshot, reports) = (&seen.snapshot, &seen.reports);
        let resolved = self.resolver.resolved();
        let rollouts = self.rollouts.follow(snapshot, seen.model.as_ref().ok(), self.model.last_writer(), resolved);
        let (render_caches, accounts) = (self.render_caches.current(), self.shared.accounts.read());
        let inputs = PlanInputs {
            snapshot,
            reports,
            accounts: &accounts,
            content: SourceContent::Rendered(&render_caches, resolved),
        };
        let Planned { plan, ledger, findings } = decision.plan(&mut self.planner, rollouts, &inputs);
        if self.plan.is_none() {
            self.announce_narrowed(plan.narrowed(&accounts), snapshot);
        }
        let is_new_ledger = std::mem::replace(&mut self.ledger, ledger) != self.ledger;
        let is_new_plan = self.plan.replace(plan.clone()).is_none_or(|before| !Arc::ptr_eq(&before, &plan));
        Outcome { plan, findings, is_new_plan, is_new_ledger }
    }

    /// Tells the workers, and every other task that follows the plan.
    fn hand_out(&mut self, Outcome { plan, is_new_plan, .. }: &Outcome, seen: &Observation) {
        self.shared.accounts.write().forget_revoked(plan);
        self.render_caches.follow(&self.shared, plan, &seen.snapshot, &self.rollouts);
        if *is_new_plan {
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
            gates: ledger::gates(plan, &seen.reports),
            permitted: self.ledger.permitted(),
            held,
            provisioner_kinds: self.ledger.kinds.clone(),
            provisioner_journal: self.ledger.journal.clone(),
            plan: plan.clone(),
        };
        self.render_caches.hear(&self.shared, &desired_state, &seen.reports, &self.workers);
        self.workers.command(desired_state);
        self.copies.follow(plan, &seen.reports);
    }

    /// Returns when statuses are to be looked at again.
    fn report(&mut self, outcome: &Outcome, seen: &Observation, has_moved: bool) -> Option<Timestamp> {
        // The findings were made for the plan before, so a change needs one more pass before anything is said.
        if has_moved && Timestamp::now() < self.statuses_at + RETRY {
            return Some(Timestamp::now());
        }
        self.publish(&seen.snapshot, &outcome.plan, &seen.reports, &outcome.findings)
    }

    /// Once a deleted Platform's access is revoked its ledger goes too, unless a later Platform of the same
    /// name would need it to find the orphans.
    async fn tear_down(&mut self, plan: &Plan, reports: &Reports) -> Next {
        let is_done = |report: &&SyncReport| {
            report.watch_errors.is_empty() && report.owner_progress.values().all(|progress| !progress.unready)
        };
        let Some(report) = reports.provisioner.sync_report_at(plan.version).filter(is_done) else {
            return Next::Wait(None);
        };
        let closed = match report.kinds.is_empty() {
            true => self.store.delete().await,
            false => self.store.save(&self.ledger, true).await,
        };
        if closed.is_err() {
            return Next::Wait(Some(Timestamp::now() + RETRY));
        }
        self.announce_deletion(report).await;
        Next::Stop
    }
}
