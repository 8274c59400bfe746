//! Prometheus metrics. The labels of these name a Platform and a cluster, and a series goes with its cluster.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use chandler_api::{ClusterStatus, Name, RolloutPhase};
use chandler_core::ledger::PendingApproval;
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::{
    encoding::{EncodeLabelSet, text},
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};
use strum::VariantArray;

use super::named_metrics::NamedMetrics;

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ByPlatform {
    platform: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ByCluster {
    platform: String,
    cluster: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ByPhase {
    platform: String,
    phase: String,
}

pub struct Metrics {
    registry: Registry,
    pub named: NamedMetrics,
    ready: AtomicBool,
    leader: Gauge,
    held_deletions: Family<ByPlatform, Gauge>,
    approvals: Family<ByPlatform, Gauge>,
    overdue_generations: Family<ByPlatform, Gauge>,
    rollouts: Family<ByPhase, Gauge>,
    rotations: Family<ByPhase, Gauge>,
    rotation_start: Family<ByPlatform, Gauge>,
    duration: Family<ByPlatform, Histogram>,
    reachable: Family<ByCluster, Gauge>,
    cluster_ready: Family<ByCluster, Gauge>,
    synced: Family<ByCluster, Gauge>,
    token_expiry: Family<ByCluster, Gauge>,
    credential_expiry: Family<ByCluster, Gauge>,
    renewal_due: Family<ByCluster, Gauge>,
    queue_depth: Family<ByCluster, Gauge>,
    stale_age: Family<ByCluster, Gauge>,
    /// For the clusters that have a stale copy. Its age is worked out at each scrape.
    stale_since: Mutex<HashMap<ByCluster, Timestamp>>,
    deliveries: Family<ByCluster, Counter>,
    restarts: Family<ByCluster, Counter>,
    mints: Family<ByCluster, Counter>,
    applies: Family<ByCluster, Counter>,
    repairs: Family<ByCluster, Counter>,
    deletes: Family<ByCluster, Counter>,
    errors: Family<ByCluster, Counter>,
}

pub(super) fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("chandler");
        let duration = Family::<_, _>::new_with_constructor(|| Histogram::new(exponential_buckets(0.005, 2.5, 9)));
        registry.register("reconcile_duration_seconds", "How long one write took, minting included", duration.clone());
        let r = &mut registry;
        Self {
            leader: add(r, "leader", "1 if this replica leads"),
            held_deletions: add(r, "held_deletions", "Deletions that wait for approval"),
            approvals: add(r, "approvals_waiting", "Deletions, promotions and renames that wait for approval"),
            overdue_generations: add(r, "generations_overdue", "Generated secrets whose rotation is due, and not made"),
            rollouts: add(r, "rollouts", "Services and classes whose rollout is in this phase"),
            rotations: add(r, "secret_rotations", "Staged secrets whose rotation is in this phase"),
            rotation_start: add(
                r,
                "secret_rotation_start_timestamp_seconds",
                "When the oldest unfinished rotation of a staged secret began; absent with none",
            ),
            reachable: add(r, "cluster_reachable", "1 if the cluster answers"),
            cluster_ready: add(r, "cluster_ready", "1 if the cluster has all that is placed on it"),
            synced: add(r, "secrets_synced", "1 if SecretsSynced is True, 0 if False; absent while Unknown"),
            token_expiry: add(r, "token_expiry_timestamp_seconds", "When the cluster's first token expires"),
            credential_expiry: add(r, "credential_expiry_timestamp_seconds", "When the cluster's kubeconfig expires"),
            renewal_due: add(
                r,
                "credential_renewal_timestamp_seconds",
                "When the cluster's kubeconfig is due for renewal",
            ),
            queue_depth: add(r, "queue_depth", "Writes that wait for their turn"),
            stale_age: add(
                r,
                "stale_copy_age_seconds",
                "How long the cluster's oldest stale copy has been so; 0 with none",
            ),
            stale_since: Mutex::default(),
            deliveries: add(r, "secret_deliveries", "New versions of a source written to a copy, or announced to ESO"),
            restarts: add(r, "workload_restarts", "Workloads restarted because a copy changed"),
            mints: add(r, "tokens_minted", "Tokens minted and delivered"),
            applies: add(r, "applies", "Objects applied"),
            repairs: add(r, "drift_repairs", "Objects put back after someone changed them"),
            deletes: add(r, "deletes", "Objects deleted"),
            errors: add(r, "reconcile_errors", "Writes, connections and renewals that failed"),
            named: NamedMetrics::new(r),
            duration,
            ready: AtomicBool::new(false),
            registry,
        }
    }

    pub fn encode(&self) -> String {
        for (labels, since) in self.stale_since.lock().iter() {
            self.stale_age.get_or_create(labels).set(Timestamp::now().duration_since(*since).as_secs().max(0));
        }
        let mut out = String::new();
        let _ = text::encode(&mut out, &self.registry);
        out
    }

    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Relaxed);
    }

    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Relaxed)
    }

    pub fn set_leader(&self, leads: bool) {
        self.leader.set(leads.into());
    }

    pub fn platform(self: &Arc<Self>, platform: &Name) -> PlatformMetrics {
        PlatformMetrics { all: self.clone(), labels: ByPlatform { platform: platform.to_string() } }
    }

    pub fn rotations(self: &Arc<Self>, platform: &Name) -> RotationMetrics {
        RotationMetrics { all: self.clone(), labels: ByPlatform { platform: platform.to_string() }, is_set: false }
    }
}

impl ByPlatform {
    fn phases(&self) -> impl Iterator<Item = (RolloutPhase, ByPhase)> {
        let labels = |phase: &RolloutPhase| ByPhase { platform: self.platform.clone(), phase: phase.to_string() };
        RolloutPhase::VARIANTS.iter().map(move |phase| (*phase, labels(phase)))
    }
}

/// A Platform without staged secrets has none of these series.
pub struct RotationMetrics {
    all: Arc<Metrics>,
    labels: ByPlatform,
    is_set: bool,
}

impl RotationMetrics {
    pub fn set(&mut self, phases: &[RolloutPhase], oldest_start: Option<Timestamp>) {
        self.is_set = true;
        for (phase, labels) in self.labels.phases() {
            let count = phases.iter().filter(|it| **it == phase).count();
            self.all.rotations.get_or_create(&labels).set(count.try_into().unwrap_or(i64::MAX));
        }
        match oldest_start {
            Some(start) => drop(self.all.rotation_start.get_or_create(&self.labels).set(start.as_second())),
            None => drop(self.all.rotation_start.remove(&self.labels)),
        }
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.is_set) {
            self.all.rotation_start.remove(&self.labels);
            for (_, labels) in self.labels.phases() {
                self.all.rotations.remove(&labels);
            }
        }
    }
}

impl Drop for RotationMetrics {
    fn drop(&mut self) {
        self.clear();
    }
}

pub struct PlatformMetrics {
    all: Arc<Metrics>,
    labels: ByPlatform,
}

impl PlatformMetrics {
    pub fn set_waiting(&self, waiting: &BTreeSet<PendingApproval>) {
        let (deletions, others) = PendingApproval::count(waiting);
        for (family, count) in [(&self.all.approvals, deletions + others), (&self.all.held_deletions, deletions)] {
            family.get_or_create(&self.labels).set(count.try_into().unwrap_or(i64::MAX));
        }
    }

    pub fn set_overdue_generations(&self, count: usize) {
        self.all.overdue_generations.get_or_create(&self.labels).set(count.try_into().unwrap_or(i64::MAX));
    }

    pub fn set_rollouts(&self, count: impl Fn(RolloutPhase) -> usize) {
        for (phase, labels) in self.labels.phases() {
            self.all.rollouts.get_or_create(&labels).set(count(phase).try_into().unwrap_or(i64::MAX));
        }
    }

    pub fn cluster(&self, cluster: &Name) -> Arc<ClusterMetrics> {
        let all = &self.all;
        let labels = ByCluster { platform: self.labels.platform.clone(), cluster: cluster.to_string() };
        Arc::new(ClusterMetrics {
            duration: all.duration.get_or_create_owned(&self.labels),
            queue_depth: all.queue_depth.get_or_create_owned(&labels),
            deliveries: all.deliveries.get_or_create_owned(&labels),
            restarts: all.restarts.get_or_create_owned(&labels),
            mints: all.mints.get_or_create_owned(&labels),
            applies: all.applies.get_or_create_owned(&labels),
            repairs: all.repairs.get_or_create_owned(&labels),
            deletes: all.deletes.get_or_create_owned(&labels),
            errors: all.errors.get_or_create_owned(&labels),
            all: all.clone(),
            labels,
        })
    }
}

impl Drop for PlatformMetrics {
    fn drop(&mut self) {
        self.all.approvals.remove(&self.labels);
        self.all.held_deletions.remove(&self.labels);
        self.all.overdue_generations.remove(&self.labels);
        self.all.duration.remove(&self.labels);
        for (_, labels) in self.labels.phases() {
            self.all.rollouts.remove(&labels);
        }
    }
}

pub struct ClusterMetrics {
    all: Arc<Metrics>,
    labels: ByCluster,
    pub duration: Histogram,
    pub queue_depth: Gauge,
    pub deliveries: Counter,
    pub restarts: Counter,
    pub mints: Counter,
    pub applies: Counter,
    pub repairs: Counter,
    pub deletes: Counter,
    pub errors: Counter,
}

impl ClusterMetrics {
    pub fn set_stale_since(&self, since: Option<Timestamp>) {
        let mut stale = self.all.stale_since.lock();
        match since {
            Some(since) => drop(stale.insert(self.labels.clone(), since)),
            None => {
                stale.remove(&self.labels);
                self.all.stale_age.get_or_create(&self.labels).set(0);
            }
        }
    }

    pub fn set_status(&self, status: &ClusterStatus, renewal_due: Option<Timestamp>) {
        let is = |type_| Some(status.summary.condition(type_).filter(|it| it.status != "Unknown")?.status == "True");
        for (family, value) in [
            (&self.all.reachable, Some(status.reachable.into())),
            (&self.all.cluster_ready, is("Ready").map(i64::from)),
            (&self.all.synced, is("SecretsSynced").map(i64::from)),
            (&self.all.token_expiry, status.earliest_token_expiry.map(|time| time.as_second())),
            (&self.all.renewal_due, renewal_due.map(|time| time.as_second())),
            (&self.all.credential_expiry, status.credential_expiry.map(|time| time.as_second())),
        ] {
            match value {
                Some(value) => drop(family.get_or_create(&self.labels).set(value)),
                None => drop(family.remove(&self.labels)),
            }
        }
    }
}

impl Drop for ClusterMetrics {
    fn drop(&mut self) {
        let all = &self.all;
        all.stale_since.lock().remove(&self.labels);
        for family in [
            &all.stale_age,
            &all.reachable,
            &all.cluster_ready,
            &all.synced,
            &all.token_expiry,
            &all.credential_expiry,
            &all.renewal_due,
            &all.queue_depth,
        ] {
            family.remove(&self.labels);
        }
        for family in
            [&all.deliveries, &all.restarts, &all.mints, &all.applies, &all.repairs, &all.deletes, &all.errors]
        {
            family.remove(&self.labels);
        }
    }
}
