//! One Platform, from the statuses that the operator wrote. Pure.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    api::{Approval, ClusterStatus, Name, PlatformStatus, ProblemEntry, Summary, workload_cluster_name},
    cli::live::{OwnObjects, current_condition, is_suspended},
    inputs::{Snapshot, plan_with_holders},
    json::ObjectExt,
    ledger::Ledger,
    object::Owner,
    plan::Accounts,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub name: Name,
    #[serde(flatten)]
    pub state: Readiness,
    pub primary: Option<Name>,
    pub clusters: Vec<ClusterOverview>,
    pub objects: Vec<Column>,
    pub approval: Option<Approval>,
    pub orphan_count: u32,
    pub orphans: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Readiness {
    pub ready: bool,
    pub reason: String,
    pub suspended: bool,
    /// The status of `SecretsSynced`.
    pub synced: Option<String>,
    pub problems: Vec<ProblemEntry>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterOverview {
    pub name: Name,
    #[serde(flatten)]
    pub state: Readiness,
    pub reachable: bool,
    pub version: Option<Name>,
    pub token_expiry: Option<Timestamp>,
}

/// A ManagedNamespace, an OptionalService or a ClusterSecretRefresh.
#[derive(Serialize)]
pub struct Column {
    pub kind: &'static str,
    pub name: Name,
    #[serde(flatten)]
    pub state: Readiness,
    /// For the clusters of its placement.
    pub clusters: BTreeMap<Name, Cell>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cell {
    Failing,
    /// The operator has not said, or has not got there yet.
    Pending,
    Suspended,
    Standby,
    Ready,
}

impl Readiness {
    fn of(object: &Value) -> Self {
        let (ready, synced) = (current_condition(object, "Ready"), current_condition(object, "SecretsSynced"));
        let mut problems = ready.map(|_| object.status_as::<Summary>().problems).unwrap_or_default();
        problems.extend(synced.filter(|it| it.is_false()).map(|it| ProblemEntry {
            cluster: None,
            reason: it.reason.into(),
            message: it.message.into(),
        }));
        Self {
            ready: ready.is_some_and(|it| it.is_true()),
            reason: ready.map_or("NotObserved", |it| it.reason).to_owned(),
            suspended: is_suspended(object),
            synced: synced.map(|it| it.status.to_owned()),
            problems,
        }
    }
}

impl Overview {
    pub fn new(own: &OwnObjects, snapshot: &Snapshot, ledger: &Ledger, workload_clusters: &[Value]) -> Self {
        let fleet = snapshot.fleet(ledger, &[], None);
        let name = fleet.name.clone();
        let platform = own.platform(&name);
        let status: PlatformStatus = platform.status_as();
        let by_name: HashMap<_, _> = workload_clusters.iter().map(|object| (object.name(), object)).collect();
        let cluster = |member: &crate::plan::Member| {
            let object = by_name.get(workload_cluster_name(&name, &member.name).as_str()).copied();
            let object = object.unwrap_or(&Value::Null);
            let status: ClusterStatus = object.status_as();
            ClusterOverview {
                name: member.name.clone(),
                state: Readiness { suspended: member.suspended, ..Readiness::of(object) },
                reachable: status.reachable,
                version: status.version,
                token_expiry: status.earliest_token_expiry,
            }
        };
        let clusters: Vec<_> = fleet.members.values().map(cluster).collect();
        let (plan, _) = plan_with_holders(fleet, &snapshot.sources(), BTreeMap::new(), &Accounts::default());
        let column = |(owner, object): (&Owner, &Value)| {
            let placed = &plan.owners.get(owner)?.placed;
            let placed: Vec<_> = clusters.iter().filter(|cluster| placed.contains(&cluster.name)).collect();
            let state = Readiness::of(object);
            let clusters = cells(object, &state, &placed, plan.fleet().suspended);
            Some(Column { kind: owner.kind(), name: owner.name().clone(), state, clusters })
        };
        Self {
            objects: own.owned_by(&name).filter_map(column).collect(),
            state: Readiness::of(platform),
            primary: status.primary_cluster,
            approval: status.approval,
            orphan_count: status.orphan_count,
            orphans: status.orphans,
            clusters,
            name,
        }
    }
}

/// What the statuses of all three kinds say of their clusters.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spread<'a> {
    ready_clusters: usize,
    holder: Option<&'a str>,
}

/// A status names at most 20 problems, so in a large fleet the rest is inferred from its counts and the
/// WorkloadClusters.
fn cells(object: &Value, state: &Readiness, placed: &[&ClusterOverview], all_suspended: bool) -> BTreeMap<Name, Cell> {
    let status: Spread = object.status_as();
    let is_current = current_condition(object, "Ready").is_some();
    let is_fault = |problem: &&ProblemEntry| {
        !matches!(problem.reason.as_str(), "Progressing" | "DependencyNotReady" | "HandingOver" | "Suspended")
    };
    let faults = state.problems.iter().filter(is_fault);
    let named: BTreeSet<_> = faults.filter_map(|problem| problem.cluster.as_ref()).collect();
    let is_failing =
        |it: &ClusterOverview| named.contains(&it.name) || (!it.reachable && it.state.reason != "NotObserved");
    let ready = status.ready_clusters;
    let rest_is_ready = ready + placed.iter().filter(|cluster| is_failing(cluster)).count() >= placed.len();
    let is_stalled = current_condition(object, "Stalled").is_some_and(|it| it.is_true());
    let cell = |cluster: &ClusterOverview| match () {
        () if all_suspended || state.suspended || cluster.state.suspended => Cell::Suspended,
        () if !is_current => Cell::Pending,
        () if is_failing(cluster) || (is_stalled && ready == 0) => Cell::Failing,
        () if !(rest_is_ready || (ready > 0 && cluster.state.ready)) => Cell::Pending,
        () if status.holder.is_some_and(|holder| holder != cluster.name) => Cell::Standby,
        () => Cell::Ready,
    };
    placed.iter().map(|cluster| (cluster.name.clone(), cell(cluster))).collect()
}
