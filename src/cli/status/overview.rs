//! One Platform, from the statuses that the operator wrote. Pure.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    api::{Approval, ClusterStatus, Name, PlatformStatus, ProblemEntry, Summary, workload_cluster_name},
    cli::live::{World, current_condition},
    object::Owner,
    offline::plan_with_holders,
    plan::{Accounts, Fleet},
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
        let text = |type_, field: &str| current_condition(object, type_).and_then(|it| it[field].as_str());
        let mut problems = Summary::deserialize(&object["status"]).unwrap_or_default().problems;
        problems.retain(|_| text("Ready", "status").is_some());
        let unsynced = current_condition(object, "SecretsSynced").filter(|it| it["status"] == "False");
        problems.extend(unsynced.and_then(|it| ProblemEntry::deserialize(it).ok()));
        Self {
            ready: text("Ready", "status") == Some("True"),
            reason: text("Ready", "reason").unwrap_or("NotObserved").to_owned(),
            suspended: object["spec"]["suspend"] == true,
            synced: text("SecretsSynced", "status").map(str::to_owned),
            problems,
        }
    }
}

impl Overview {
    pub fn new(world: &World, fleet: Fleet, rows: &[Value]) -> Self {
        let name = fleet.name.clone();
        let platform = world.platform(&name);
        let status = PlatformStatus::deserialize(&platform["status"]).unwrap_or_default();
        let rows: HashMap<_, _> =
            rows.iter().filter_map(|row| Some((row["metadata"]["name"].as_str()?, row))).collect();
        let cluster = |member: &crate::plan::Member| {
            let row = rows.get(workload_cluster_name(&name, &member.name).as_str()).copied().unwrap_or(&Value::Null);
            let status = ClusterStatus::deserialize(&row["status"]).unwrap_or_default();
            ClusterOverview {
                name: member.name.clone(),
                state: Readiness { suspended: member.suspended, ..Readiness::of(row) },
                reachable: status.reachable,
                version: status.version,
                token_expiry: status.earliest_token_expiry,
            }
        };
        let clusters: Vec<_> = fleet.members.values().map(cluster).collect();
        let (plan, _) = plan_with_holders(fleet, &world.sources(&name), BTreeMap::new(), &Accounts::default());
        let column = |(owner, object): (&Owner, &Value)| {
            let placed = &plan.owners.get(owner)?.placed;
            let placed: Vec<_> = clusters.iter().filter(|cluster| placed.contains(&cluster.name)).collect();
            let state = Readiness::of(object);
            let clusters = cells(object, &state, &placed, plan.fleet().suspended);
            Some(Column { kind: owner.kind(), name: owner.name().clone(), state, clusters })
        };
        Self {
            objects: world.owned_by(&name).filter_map(column).collect(),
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

/// A status names at most 20 problems, so in a large fleet the rest is inferred from its counts and the rows.
fn cells(object: &Value, state: &Readiness, placed: &[&ClusterOverview], all_suspended: bool) -> BTreeMap<Name, Cell> {
    let status = &object["status"];
    let is_current = current_condition(object, "Ready").is_some();
    let is_fault = |problem: &&ProblemEntry| {
        !matches!(problem.reason.as_str(), "Progressing" | "DependencyNotReady" | "HandingOver" | "Suspended")
    };
    let faults = state.problems.iter().filter(is_fault);
    let named: BTreeSet<_> = faults.filter_map(|problem| problem.cluster.as_ref()).collect();
    let is_failing =
        |it: &ClusterOverview| named.contains(&it.name) || (!it.reachable && it.state.reason != "NotObserved");
    let ready = status["readyClusters"].as_u64().unwrap_or_default() as usize;
    let rest_is_ready = ready + placed.iter().filter(|cluster| is_failing(cluster)).count() >= placed.len();
    let is_stalled = current_condition(object, "Stalled").is_some_and(|it| it["status"] == "True");
    let cell = |cluster: &ClusterOverview| match () {
        () if all_suspended || state.suspended || cluster.state.suspended => Cell::Suspended,
        () if !is_current => Cell::Pending,
        () if is_failing(cluster) || (is_stalled && ready == 0) => Cell::Failing,
        () if !(rest_is_ready || (ready > 0 && cluster.state.ready)) => Cell::Pending,
        () if status["holder"].as_str().is_some_and(|holder| holder != cluster.name) => Cell::Standby,
        () => Cell::Ready,
    };
    placed.iter().map(|cluster| (cluster.name.clone(), cell(cluster))).collect()
}
