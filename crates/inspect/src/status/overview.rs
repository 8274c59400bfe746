//! One Platform, from the statuses that the operator wrote. Pure.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use chandler_api::{
    Approval, ClusterStates, ClusterStatus, Indexes, Name, Pairs, PlatformStatus, ProblemEntry, Reason, RolloutStatus,
    Summary, VersionStatus, workload_cluster_name,
};
use chandler_core::{
    inputs::{SharedFields, Snapshot},
    json::ObjectExt,
    ledger::Ledger,
    object::Owner,
    plan::{Fleet, Planner, RolloutStrategy},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::counts::{Counts, Tally};
use crate::{
    live::{OwnObjects, current_condition, is_suspended},
    rollout::rollout_of,
    text::count,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub name: Name,
    /// Of the Platform's own status.
    #[serde(flatten)]
    pub state: Readiness,
    pub health: Headline,
    pub counts: Counts,
    pub primary: Option<Name>,
    pub clusters: Vec<ClusterOverview>,
    pub objects: Vec<Column>,
    pub approval: Option<Approval>,
    pub orphan_count: u32,
    pub orphans: Vec<String>,
    #[serde(skip)]
    pub fleet: Arc<Fleet>,
}

/// The worst of a Platform, its clusters and all its objects.
#[derive(Serialize)]
pub struct Headline {
    #[serde(serialize_with = "as_word")]
    pub state: Cell,
    pub summary: String,
    #[serde(skip)]
    pub is_flawless: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Readiness {
    pub ready: bool,
    pub reason: String,
    /// By its own spec.
    pub suspended: bool,
    /// It is a service that is switched off.
    pub disabled: bool,
    /// The status of `SecretsSynced`.
    pub synced: Option<String>,
    pub problems: Vec<ProblemEntry>,
    pub more_problems: bool,
    #[serde(skip)]
    is_platform_suspended: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterOverview {
    pub name: Name,
    #[serde(flatten)]
    pub state: Readiness,
    pub reachable: bool,
    /// Only the operator can reach it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tunnel: bool,
    pub version: Option<Name>,
    pub token_expiry: Option<Timestamp>,
    pub credential_expiry: Option<Timestamp>,
    pub labels: Pairs,
    #[serde(skip)]
    pub index: Option<u32>,
}

/// A ManagedNamespace, an OptionalService, a NamespaceClass or a ClusterSecretRefresh.
#[derive(Serialize)]
pub struct Column {
    pub kind: &'static str,
    pub name: Name,
    #[serde(flatten)]
    pub state: Readiness,
    /// For the clusters of its placement.
    pub clusters: BTreeMap<Name, Cell>,
    /// Of those clusters.
    #[serde(rename = "counts")]
    pub tally: Tally,
    /// The names in its spec's `sources`.
    #[serde(skip)]
    pub(super) sources: Vec<Name>,
    #[serde(skip)]
    pub(super) versions: Vec<VersionStatus>,
    #[serde(skip)]
    pub owner: Owner,
    #[serde(skip)]
    pub rollout: Option<RolloutStatus>,
    /// The clusters of each stage.
    #[serde(skip)]
    pub stages: BTreeMap<Name, Vec<Name>>,
    #[serde(skip)]
    pub classes: BTreeSet<Name>,
}

/// The worst comes first.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, strum::EnumString, strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Cell {
    Failing,
    /// Ready, but a store, a copy or a Certificate does not work. Programs know that as `ready`, and read `synced`.
    #[serde(rename = "ready")]
    Unsynced,
    /// The operator has not said, or has not got there yet.
    Pending,
    /// It is healthy on an earlier revision, since an undo or a rollback has withdrawn the spec's.
    Undone,
    Suspended,
    /// It is a service that is switched off.
    Disabled,
    Standby,
    Ready,
}

fn as_word<S: serde::Serializer>(state: &Cell, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(state)
}

impl Readiness {
    /// Of an object of any of Chandler's kinds.
    pub fn of(object: &Value) -> Self {
        let (ready, synced) = (current_condition(object, "Ready"), current_condition(object, "SecretsSynced"));
        let Summary { mut problems, sync_problem, more_problems, .. } =
            ready.map(|_| object.status_as()).unwrap_or_default();
        let sync_problem = synced.filter(|it| it.is_false()).map(|it| {
            // A request does not list every problem that its conditions give.
            sync_problem.unwrap_or_else(|| ProblemEntry {
                reason: it.reason.into(),
                message: it.message.into(),
                ..ProblemEntry::default()
            })
        });
        problems.extend(sync_problem.filter(|it| !problems.contains(it)));
        Self {
            ready: ready.is_some_and(|it| it.is_true()),
            reason: ready.map_or("NotObserved", |it| it.reason).to_owned(),
            suspended: is_suspended(object),
            disabled: false,
            synced: synced.map(|it| it.status.to_owned()),
            problems,
            more_problems,
            is_platform_suspended: false,
        }
    }

    fn within(object: &Value, fleet: &Fleet) -> Self {
        Self { is_platform_suspended: fleet.suspended, ..Self::of(object) }
    }

    /// Whether it is suspended, by its own spec or by its Platform's.
    pub fn is_frozen(&self) -> bool {
        self.suspended || self.is_platform_suspended
    }

    pub fn faults(&self) -> impl Iterator<Item = &ProblemEntry> {
        self.problems.iter().filter(|problem| problem.is_fault())
    }

    pub fn standing(&self) -> Cell {
        match self {
            Self { suspended: true, .. } => Cell::Suspended,
            Self { ready: false, .. } if self.reason.parse().is_ok_and(Reason::is_fault) => Cell::Failing,
            _ if self.synced.as_deref() == Some("False") => Cell::Unsynced,
            _ if self.is_platform_suspended || self.reason == "Suspended" => Cell::Suspended,
            Self { ready: false, .. } => Cell::Pending,
            Self { disabled: true, .. } => Cell::Disabled,
            _ => Cell::Ready,
        }
    }
}

impl ClusterOverview {
    pub fn is_down(&self) -> bool {
        !self.reachable && self.state.reason.parse().is_ok_and(Reason::is_fault)
    }
}

impl Column {
    fn new(owner: &Owner, object: &Value, mut state: Readiness, placed: &[&ClusterOverview]) -> Self {
        state.disabled = matches!(owner, Owner::Service(_)) && object.spec()["enabled"] != true;
        let status: Spread = object.status_as();
        let clusters = cells(object, &status, &state, placed);
        let (ready, total) = match current_condition(object, "Ready") {
            Some(_) => (status.ready_clusters, status.total_clusters),
            None => (0, placed.len()),
        };
        let sources = object.spec()["sources"].as_array().into_iter().flatten();
        Self {
            kind: owner.kind(),
            name: owner.name().clone(),
            tally: Tally::of_cells(ready, total, clusters.values()),
            clusters,
            sources: sources.filter_map(|it| it["name"].as_str().map(Name::new)).collect(),
            versions: status.versions,
            state,
            owner: owner.clone(),
            rollout: rollout_of(object),
            stages: BTreeMap::new(),
            classes: BTreeSet::new(),
        }
    }

    /// With `minReadyClusters` or a holder, it may be ready although it fails somewhere.
    pub fn standing(&self) -> Cell {
        self.clusters.values().copied().filter(|cell| *cell < Cell::Pending).fold(self.state.standing(), Cell::min)
    }

    pub fn clusters_worst_first(&self) -> Vec<(&Name, Cell)> {
        let mut all: Vec<_> = self.clusters.iter().map(|(name, cell)| (name, *cell)).collect();
        all.sort_by_key(|(_, cell)| *cell);
        all
    }
}

impl Overview {
    pub fn new<'a>(
        own: &OwnObjects,
        snapshot: &Snapshot,
        ledger: &Ledger,
        workload_clusters: impl Iterator<Item = &'a Value>,
    ) -> Self {
        let fleet = Arc::new(snapshot.fleet(ledger, &[], None));
        let name = fleet.name.clone();
        let platform = own.platform(&name);
        let status: PlatformStatus = platform.status_as();
        let by_name: HashMap<_, _> = workload_clusters.map(|object| (object.name(), object)).collect();
        let cluster = |member: &chandler_core::plan::Member| {
            let object = by_name.get(workload_cluster_name(&name, &member.name).as_str()).copied();
            let object = object.unwrap_or(&Value::Null);
            let status: ClusterStatus = object.status_as();
            ClusterOverview {
                name: member.name.clone(),
                state: Readiness { suspended: member.suspended, ..Readiness::within(object, &fleet) },
                reachable: status.reachable,
                tunnel: status.tunnel,
                version: status.version,
                token_expiry: status.earliest_token_expiry,
                credential_expiry: status.credential_expiry,
                labels: member.labels.clone(),
                index: status.index,
            }
        };
        let clusters: Vec<_> = fleet.members.values().map(cluster).collect();
        let plan = Planner::outline(&fleet, &snapshot.owner_inputs());
        let column = |(owner, object): (&Owner, &Value)| {
            let (planned, members) = (plan.owners.get(owner)?, plan.clusters_of(owner).collect::<Vec<_>>());
            let placed = members.iter().filter_map(|it| clusters.binary_search_by_key(&&it.name, |it| &it.name).ok());
            let placed: Vec<_> = placed.map(|at| &clusters[at]).collect();
            let mut stages = BTreeMap::<_, Vec<_>>::new();
            if let RolloutStrategy::Staged(all) = &planned.strategy {
                for member in members {
                    stages.entry(all.all[all.of(member)].spec.name.clone()).or_default().push(member.name.clone());
                }
            }
            let classes = planned.classes.iter().cloned().collect();
            Some(Column { stages, classes, ..Column::new(owner, object, Readiness::within(object, &fleet), &placed) })
        };
        let (objects, state) = (own.owned_by(&name).filter_map(column).collect::<Vec<_>>(), Readiness::of(platform));
        Self {
            health: Headline::of(&state, &clusters, &objects, status.approval.as_ref()),
            counts: Counts::new(status.summary.ready_clusters as usize, &clusters, &objects),
            objects,
            state,
            primary: status.primary_cluster,
            approval: status.approval,
            orphan_count: status.orphan_count,
            orphans: status.orphans,
            clusters,
            name,
            fleet,
        }
    }

    /// The namespaces and services that list a class.
    pub fn users_of<'a>(&'a self, class: &'a Owner) -> impl Iterator<Item = &'a Column> {
        self.objects.iter().filter(move |it| matches!(class, Owner::Class(name) if it.classes.contains(name)))
    }
}

/// The objects whose `spec.platform` names no Platform, and that are therefore in no [`Overview`].
pub fn strays(own: &OwnObjects) -> Vec<Column> {
    let is_stray = |(_, object): &(&Owner, &Value)| {
        object.spec_as::<SharedFields>().platform.is_some_and(|name| own.platform(&name.into()).is_null())
    };
    let column = |(owner, object)| Column::new(owner, object, Readiness::of(object), &[]);
    own.objects.iter().filter(is_stray).map(column).collect()
}

impl Headline {
    fn of(platform: &Readiness, clusters: &[ClusterOverview], objects: &[Column], approval: Option<&Approval>) -> Self {
        let of_kind = |kind| objects.iter().filter(|it| it.kind == kind).map(Column::standing).collect::<Vec<_>>();
        let groups = [
            ("clusters", clusters.iter().map(|it| it.state.standing()).collect()),
            ("namespaces", of_kind("ManagedNamespace")),
            ("services", of_kind("OptionalService")),
            ("classes", of_kind("NamespaceClass")),
            ("refreshes", of_kind("ClusterSecretRefresh")),
        ];
        let parts = groups.iter().flat_map(|(_, states)| states).copied().filter(|state| *state <= Cell::Pending);
        let state = parts.fold(platform.standing(), Cell::min);
        let share = |(noun, states): &(&str, Vec<Cell>)| {
            let affected = states.iter().filter(|it| **it == state).count();
            (affected > 0 && state <= Cell::Pending).then(|| format!("{affected} of {} {noun}", states.len()))
        };
        let shares: Vec<_> = groups.iter().filter_map(share).collect();
        let suspended = groups.iter().flat_map(|(_, states)| states).filter(|it| **it == Cell::Suspended).count();
        let mut summary = match state {
            Cell::Ready | Cell::Standby if suspended > 0 => "all that is not suspended".to_owned(),
            Cell::Ready | Cell::Standby => "all of it".to_owned(),
            Cell::Suspended => "only tokens are renewed, and access is revoked".to_owned(),
            _ if shares.is_empty() => format!("the Platform reports {}", platform.reason),
            _ => shares.join(", "),
        };
        summary.extend(match platform.suspended {
            true => (state != Cell::Suspended).then(|| "; the Platform is suspended".to_owned()),
            false => (suspended > 0).then(|| format!("; {suspended} suspended")),
        });
        summary.extend(approval.map(|it| format!("; {} held for approval", count(it.count as usize, "step"))));
        Self { state, summary, is_flawless: state >= Cell::Standby && suspended == 0 && approval.is_none() }
    }
}

/// What the statuses of all kinds say of their clusters.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spread<'a> {
    ready_clusters: usize,
    total_clusters: usize,
    cluster_states: Option<ClusterStates>,
    holder: Option<&'a str>,
    versions: Vec<VersionStatus>,
}

fn cells(object: &Value, status: &Spread, state: &Readiness, placed: &[&ClusterOverview]) -> BTreeMap<Name, Cell> {
    let is_current = current_condition(object, "Ready").is_some();
    // An older operator lists no indexes, and a status may be of the time before a cluster came.
    let is_whole = status.total_clusters == placed.len()
        && (status.cluster_states.is_some() || status.ready_clusters == status.total_clusters);
    let named: BTreeSet<_> = state.faults().filter_map(|problem| problem.cluster.as_ref()).collect();
    let is_stalled = current_condition(object, "Stalled").is_some_and(|it| it.is_true());
    let ClusterStates { failing, pending, undone, unsynced } = status.cluster_states.clone().unwrap_or_default();
    let cell = |cluster: &ClusterOverview| {
        let is = |listed: &Indexes| cluster.index.is_some_and(|index| listed.contains(index));
        let is_known = is_whole && cluster.index.is_some();
        match () {
            () if state.is_frozen() || cluster.state.suspended => Cell::Suspended,
            () if !is_current => Cell::Pending,
            () if is(&failing) || cluster.is_down() => Cell::Failing,
            () if !is_known && (named.contains(&cluster.name) || (is_stalled && status.ready_clusters == 0)) => {
                Cell::Failing
            }
            () if is(&undone) => Cell::Undone,
            () if is(&pending) || !(is_known || (status.ready_clusters > 0 && cluster.state.ready)) => Cell::Pending,
            () if is(&unsynced) => Cell::Unsynced,
            () if status.holder.is_some_and(|holder| holder != cluster.name) => Cell::Standby,
            () => Cell::Ready,
        }
    };
    placed.iter().map(|cluster| (cluster.name.clone(), cell(cluster))).collect()
}
