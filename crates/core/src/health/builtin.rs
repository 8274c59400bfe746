//! The rules for Kubernetes' own kinds, which have no `Ready` condition to go by.

use k8s_openapi::api::{
    apps::v1::{DaemonSetStatus, DeploymentStatus, ReplicaSetStatus, StatefulSetStatus, StatefulSetUpdateStrategy},
    core::v1::{PersistentVolumeClaimStatus, ServiceSpec},
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Health,
    conditions::{condition, explain, overdue},
    pods,
};
use crate::json::ObjectExt;

/// The few fields that matter in the specs of workloads. Their whole types would decode a Pod template each time.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WorkloadSpec {
    replicas: Option<i32>,
    progress_deadline_seconds: Option<i32>,
    update_strategy: StatefulSetUpdateStrategy,
    suspend: Option<bool>,
    paused: Option<bool>,
}

impl WorkloadSpec {
    fn desired(&self) -> i32 {
        self.replicas.unwrap_or(1)
    }

    /// Kubernetes replaces no Pod until someone deletes it, so old Pods are a steady state.
    fn updates_on_delete(&self) -> bool {
        self.update_strategy.type_.as_deref() == Some("OnDelete")
    }
}

/// `None` for a kind with no rule of its own.
pub(super) fn judge(group: &str, kind: &str, object: &Value) -> Option<Health> {
    let objection = match (group, kind) {
        ("apps", "Deployment") => deployment(object),
        ("apps", "StatefulSet") => stateful_set(object),
        ("apps", "DaemonSet") => daemon_set(object),
        ("apps", "ReplicaSet") => replica_set(object),
        ("batch", "Job") => job(object),
        ("", "Pod") => pod(object),
        ("", "PersistentVolumeClaim") => claim(object),
        ("", "Service") => service(object),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => definition(object),
        ("apiregistration.k8s.io", "APIService") if condition(object, "Available").is_none() => {
            Some(Health::progressing("is not available yet"))
        }
        // A budget that allows no disruption is still doing its job.
        ("policy", "PodDisruptionBudget") => None,
        _ => return None,
    };
    Some(objection.unwrap_or(Health::Healthy))
}

/// Whether a workload has fewer Pods than it wants, and only an Event would say why. `None` for a kind without Pods.
pub(super) fn lacks_pods(group: &str, kind: &str, object: &Value) -> Option<bool> {
    let count = |field: &str| object.status()[field].as_i64().unwrap_or(0);
    Some(match (group, kind) {
        ("apps", "Deployment" | "ReplicaSet") => false,
        ("apps", "StatefulSet") => count("replicas") < object.spec_as::<WorkloadSpec>().desired().into(),
        ("apps", "DaemonSet") => count("currentNumberScheduled") < count("desiredNumberScheduled"),
        ("batch", "Job") => count("active") == 0,
        _ => return None,
    })
}

/// The first of the counters, each with its adjective, that is below `desired`.
fn shortfall(desired: i32, counters: &[(Option<i32>, &str)]) -> Option<Health> {
    counters.iter().find_map(|(count, state)| {
        let count = count.unwrap_or(0);
        (count < desired).then(|| Health::progressing(format!("{count} of {desired} pods are {state}")))
    })
}

fn surplus(desired: i32, replicas: Option<i32>) -> Option<Health> {
    let extra = replicas?.saturating_sub(desired);
    (extra > 0).then(|| Health::progressing(format!("pods still to terminate: {extra}")))
}

/// A quota or a policy has refused a Pod.
fn refusal(object: &Value) -> Option<String> {
    condition(object, "ReplicaFailure").filter(|c| c.is_true()).map(|c| explain(c, "cannot create its pods"))
}

fn deployment(object: &Value) -> Option<Health> {
    let (spec, status): (WorkloadSpec, DeploymentStatus) = (object.spec_as(), object.status_as());
    let progress = condition(object, "Progressing");
    if let Some(overdue) = overdue(object) {
        return Some(Health::failed(refusal(object).map(|why| format!("{why}; {overdue}")).unwrap_or(overdue)));
    }
    // Without a deadline the controller writes no Progressing condition.
    let has_deadline = spec.progress_deadline_seconds.is_some_and(|limit| limit != i32::MAX);
    let rolled_out = !has_deadline || progress.is_some_and(|c| c.is_true() && c.reason == "NewReplicaSetAvailable");
    let available = condition(object, "Available").is_some_and(|c| c.is_true());
    let (desired, is_paused) = (spec.desired(), spec.paused == Some(true));
    // The old Pods stay for as long as the new ones are not available.
    let (all, updated) = (status.replicas.unwrap_or(0), status.updated_replicas.unwrap_or(0));
    let awaits_new_pods = (updated < all && status.available_replicas.unwrap_or(0) < all).then(|| {
        Health::progressing(format!("its new pods are not available yet ({updated} of {desired} are updated)"))
    });
    let paused = (is_paused && updated < desired)
        .then(|| Health::progressing("is paused, so its pods are not updated: set spec.paused to false"));
    let counted = awaits_new_pods
        .or_else(|| shortfall(desired, &[(status.replicas, "created"), (status.updated_replicas, "updated")]))
        .or_else(|| surplus(desired, status.replicas))
        .or_else(|| shortfall(desired, &[(status.available_replicas, "available"), (status.ready_replicas, "ready")]));
    paused
        .or(counted.map(|health| refusal(object).map_or(health, Health::progressing)))
        .or_else(|| (!rolled_out && !is_paused).then(|| Health::progressing("the new ReplicaSet is not available yet")))
        .or_else(|| (!available).then(|| Health::progressing("is not available yet")))
}

fn stateful_set(object: &Value) -> Option<Health> {
    let (spec, status): (WorkloadSpec, StatefulSetStatus) = (object.spec_as(), object.status_as());
    let desired = spec.desired();
    let rollout = || match spec.update_strategy.rolling_update.as_ref().and_then(|it| it.partition) {
        _ if spec.updates_on_delete() => None,
        Some(partition) => shortfall(desired.saturating_sub(partition), &[(status.updated_replicas, "updated")]),
        None => shortfall(desired, &[(status.current_replicas, "current")]).or_else(|| {
            (status.current_revision != status.update_revision)
                .then(|| Health::progressing("the new revision is still rolling out"))
        }),
    };
    shortfall(desired, &[(Some(status.replicas), "created"), (status.ready_replicas, "ready")])
        .or_else(|| surplus(desired, Some(status.replicas)))
        .or_else(rollout)
}

fn daemon_set(object: &Value) -> Option<Health> {
    let status: DaemonSetStatus = object.status_as();
    // A new DaemonSet wants zero pods until its controller has counted the nodes.
    if status.observed_generation.is_none() {
        return Some(Health::progressing("has no status from its controller yet"));
    }
    let on_delete = object.spec_as::<WorkloadSpec>().updates_on_delete();
    let counters = [
        (Some(status.current_number_scheduled), "scheduled"),
        (if on_delete { Some(i32::MAX) } else { status.updated_number_scheduled }, "updated"),
        (status.number_available, "available"),
        (Some(status.number_ready), "ready"),
    ];
    shortfall(status.desired_number_scheduled, &counters)
}

fn replica_set(object: &Value) -> Option<Health> {
    if let Some(why) = refusal(object) {
        return Some(Health::progressing(why));
    }
    let (spec, status): (WorkloadSpec, ReplicaSetStatus) = (object.spec_as(), object.status_as());
    let counters = [
        (status.fully_labeled_replicas, "created"),
        (status.available_replicas, "available"),
        (status.ready_replicas, "ready"),
    ];
    let desired = spec.desired();
    shortfall(desired, &counters).or_else(|| surplus(desired, Some(status.replicas)))
}

fn job(object: &Value) -> Option<Health> {
    if let Some(failed) = condition(object, "Failed").filter(|c| c.is_true()) {
        Some(Health::failed(explain(failed, "the Job failed")))
    } else if condition(object, "Complete").is_some_and(|c| c.is_true())
        || object.spec_as::<WorkloadSpec>().suspend == Some(true)
    {
        None
    } else {
        Some(Health::progressing("the Job has not finished"))
    }
}

fn pod(object: &Value) -> Option<Health> {
    let phase = object.status()["phase"].as_str().unwrap_or("Pending");
    Some(match (phase, pods::cause(object)) {
        ("Succeeded", _) => return None,
        ("Running", _) if condition(object, "Ready").is_some_and(|c| c.is_true()) => return None,
        ("Failed", Some(cause)) => Health::failed(format!("the Pod failed: {cause}")),
        ("Failed", None) => Health::failed("the Pod failed"),
        (_, cause) => Health::progressing(cause.unwrap_or_else(|| format!("is {phase} and not ready"))),
    })
}

fn claim(object: &Value) -> Option<Health> {
    match object.status_as::<PersistentVolumeClaimStatus>().phase.as_deref().unwrap_or("Pending") {
        "Bound" => None,
        "Lost" => Some(Health::failed("has lost its volume")),
        phase => Some(Health::progressing(format!("is {phase}, not Bound"))),
    }
}

fn service(object: &Value) -> Option<Health> {
    let spec: ServiceSpec = object.spec_as();
    (spec.type_.as_deref() == Some("LoadBalancer") && spec.cluster_ip.is_none_or(|ip| ip.is_empty()))
        .then(|| Health::progressing("has no cluster IP yet"))
}

fn definition(object: &Value) -> Option<Health> {
    if let Some(refused) = condition(object, "NamesAccepted").filter(|c| c.is_false()) {
        return Some(Health::failed(explain(refused, "its names were refused")));
    }
    match condition(object, "Established") {
        Some(c) if c.is_true() => None,
        Some(c) if c.is_false() && c.reason != "Installing" => Some(Health::failed(explain(c, "is not established"))),
        _ => Some(Health::progressing("is not established yet")),
    }
}
