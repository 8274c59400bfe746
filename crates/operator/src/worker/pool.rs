//! One Platform's workers: one for the provisioner and one for each member.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use chandler_api::{Name, RolloutPhase, workload_cluster_name};
use chandler_client::Connection;
use chandler_core::{
    inputs::OwnKind,
    ledger::{ConnectionState, Findings, RecoveryState, Reports},
    plan::{CredentialSource, Fleet, Target},
    reconcile::DesiredState,
    status::{Pace, Status},
};
use futures::{FutureExt, future::OptionFuture};
use jiff::Timestamp;
use tokio::sync::{Notify, Semaphore, watch};
use tokio_util::task::AbortOnDropHandle;

use super::{
    context::WorkerContext,
    large_writes::BULKY_PERMITS,
    member, provisioner,
    warm_up::{WARM_UP_PERMITS, after_provisioner, most_urgent},
};
use crate::{
    process::{metrics::PlatformMetrics, spawn},
    provisioner::Shared,
};

/// The operations that a Platform's members may have under way together, beyond those that each is assured of.
const SPARE_PERMITS: usize = 256;
const RESTART: Duration = Duration::from_secs(5);

struct Worker {
    credential: Option<CredentialSource>,
    context: WorkerContext,
    _task: AbortOnDropHandle<()>,
}

pub struct Workers {
    shared: Arc<Shared>,
    platform: Name,
    metrics: PlatformMetrics,
    desired_state: Option<watch::Sender<Arc<DesiredState>>>,
    running: BTreeMap<Target, Worker>,
    spare_permits: Arc<Semaphore>,
    bulky_permits: Arc<Semaphore>,
    warm_up_permits: Arc<Semaphore>,
    reported: Arc<Notify>,
}

impl Workers {
    pub fn new(shared: &Arc<Shared>, platform: &Name) -> Self {
        Self {
            shared: shared.clone(),
            platform: platform.clone(),
            metrics: shared.settings.metrics.platform(platform),
            desired_state: None,
            running: BTreeMap::new(),
            spare_permits: Arc::new(Semaphore::new(SPARE_PERMITS)),
            bulky_permits: Arc::new(Semaphore::new(BULKY_PERMITS)),
            warm_up_permits: Arc::new(Semaphore::new(WARM_UP_PERMITS)),
            reported: Arc::default(),
        }
    }

    pub async fn reported(&self) {
        self.reported.notified().await;
    }

    /// Whether some member has more writes under way than it is assured of.
    pub fn are_busy(&self) -> bool {
        self.spare_permits.available_permits() < SPARE_PERMITS
    }

    pub fn reports(&self) -> Reports {
        let mut reports = Reports::default();
        for (target, worker) in &self.running {
            let report = worker.context.report.borrow().clone();
            match target {
                Target::Provisioner => reports.provisioner = report,
                Target::Member(name) => drop(reports.members.insert(name.clone(), report)),
            }
        }
        reports
    }

    /// Sends the desired state if they differ, and starts and stops workers to match their members.
    pub fn command(&mut self, desired_state: DesiredState) {
        if self.desired_state.as_ref().is_some_and(|sender| **sender.borrow() == desired_state) {
            return;
        }
        let desired_state = Arc::new(desired_state);
        let members = &desired_state.plan.fleet().members;
        let urgent = if self.running.is_empty() { self.urgent(desired_state.plan.fleet()) } else { BTreeSet::new() };
        self.running.retain(|target, _| target.member().is_none_or(|name| members.contains_key(name)));
        let sender = self.desired_state.get_or_insert_with(|| watch::Sender::new(desired_state.clone()));
        sender.send_replace(desired_state.clone());

        let wanted = members.values().map(|member| (Target::Member(member.name.clone()), Some(&member.credential)));
        for (target, credential) in [(Target::Provisioner, None)].into_iter().chain(wanted) {
            if self.running.get(&target).is_some_and(|worker| worker.credential.as_ref() == credential) {
                continue;
            }
            let metrics = self.running.remove(&target).map(|worker| worker.context.metrics);
            let context = WorkerContext {
                shared: self.shared.clone(),
                platform: self.platform.clone(),
                metrics: metrics.unwrap_or_else(|| self.metrics.cluster(&target.name())),
                target: target.clone(),
                spare_permits: self.spare_permits.clone(),
                bulky_permits: self.bulky_permits.clone(),
                warm_up_permits: self.warm_up_permits.clone(),
                desired_state: sender.subscribe(),
                notes: watch::Sender::default(),
                client: watch::Sender::default(),
                report: watch::Sender::default(),
                reported: self.reported.clone(),
                finished: Default::default(),
            };
            let provisioner = self.running.get(&Target::Provisioner).map(|worker| worker.context.report.subscribe());
            let provisioner = provisioner.filter(|_| !urgent.contains(&target.name()));
            let start = OptionFuture::from(provisioner.map(|report| after_provisioner(report, members.len()).boxed()));
            let (own, own_credential) = (context.clone(), credential.cloned());
            let task = spawn(start.then(|_| keep_running(own, own_credential)));
            self.running.insert(target, Worker { credential: credential.cloned(), context, _task: task });
        }
    }

    /// By their statuses, the members whose tokens have fallen due while nobody led.
    fn urgent(&self, fleet: &Fleet) -> BTreeSet<Name> {
        let cache = self.shared.cache.read();
        let expiries = fleet.members.keys().filter_map(|member| {
            let resource = cache.resources.get(&(OwnKind::Clusters, workload_cluster_name(&self.platform, member)))?;
            let Status::Cluster(status) = resource.status.as_deref()? else { return None };
            Some((status.earliest_token_expiry?, member))
        });
        let ttl = fleet.tokens.ttl.get();
        let left_when_due = ttl.saturating_sub(fleet.tokens.refresh_interval.get()).max(ttl / 3);
        most_urgent(expiries, Timestamp::now().checked_add(left_when_due).unwrap_or(Timestamp::MAX))
    }

    /// The client with which a member is served.
    pub fn client(&self, member: &Name) -> Option<Connection> {
        self.running.get(&Target::Member(member.clone()))?.context.client.borrow().clone()
    }

    /// Follows [`Self::client`], until the member's worker ends.
    pub fn clients(&self, member: &Name) -> Option<watch::Receiver<Option<Connection>>> {
        Some(self.running.get(&Target::Member(member.clone()))?.context.client.subscribe())
    }

    /// Returns the notes that the member had before, if these differ.
    pub fn set_notes(&self, member: &Name, notes: RecoveryState) -> Option<RecoveryState> {
        let sender = &self.running.get(&Target::Member(member.clone()))?.context.notes;
        let differs = sender.borrow().as_ref() != Some(&notes);
        differs.then(|| sender.send_replace(Some(notes)))?
    }

    pub fn gauge(&self, statuses: &[(Name, Status, Pace)], reports: &Reports, findings: &Findings) {
        self.metrics.set_waiting(&findings.waiting);
        self.metrics.set_overdue_generations(findings.secrets.overdue);
        for (name, status, _) in
            statuses.iter().filter(|(name, ..)| reports.of(name).connection != ConnectionState::Connecting)
        {
            if let Some((worker, Status::Cluster(status))) =
                self.running.get(&Target::Member(name.clone())).map(|it| (it, status))
            {
                worker.context.metrics.set_status(status, reports.of(name).renewal_due);
            }
        }
    }

    pub fn gauge_rollouts(&self, phases: &[RolloutPhase]) {
        self.metrics.set_rollouts(|phase| phases.iter().filter(|it| **it == phase).count());
    }
}

/// A worker that panics takes no other with it, and is started again.
async fn keep_running(context: WorkerContext, credential: Option<CredentialSource>) {
    loop {
        let outcome = match &credential {
            Some(credential) => {
                spawn(member::run(context.clone(), credential.clone())).await.map_err(anyhow::Error::from)
            }
            None => spawn(provisioner::run(context.clone())).await.unwrap_or_else(|panic| Err(panic.into())),
        };
        if let Err(error) = outcome {
            tracing::error!(platform = %context.platform, cluster = %context.target.name(), %error, "the worker failed, and is started again");
        }
        context.report(|report| report.plan_version = 0);
        tokio::time::sleep(RESTART).await;
    }
}
