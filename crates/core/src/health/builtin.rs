//! The rules for Kubernetes' own kinds, which have no `Ready` condition to go by.

use k8s_openapi::api::{
    apps::v1::{DaemonSetStatus, DeploymentStatus, ReplicaSetStatus, StatefulSetStatus, StatefulSetUpdateStrategy},
    core::v1::{PersistentVolumeClaimStatus, PodStatus, ServiceSpec},
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Health,
    conditions::{condition, explain},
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
        // A budget that allows no disruption is still doing its job.
        ("policy", "PodDisruptionBudget") => None,
        _ => return None,
    };
    Some(objection.unwrap_or(Health::Healthy))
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

fn deployment(object: &Value) -> Option<Health> {
    let (spec, status): (WorkloadSpec, DeploymentStatus) = (object.spec_as(), object.status_as());
    let progress = condition(object, "Progressing");
    if let Some(overdue) = progress.filter(|c| c.reason == "ProgressDeadlineExceeded") {
        return Some(Health::failed(explain(overdue, "the rollout failed")));
    }
    // Without a deadline the controller writes no Progressing condition.
    let has_deadline = spec.progress_deadline_seconds.is_some_and(|limit| limit != i32::MAX);
    let rolled_out = !has_deadline || progress.is_some_and(|c| c.is_true() && c.reason == "NewReplicaSetAvailable");
    let available = condition(object, "Available").is_some_and(|c| c.is_true());
    let desired = spec.replicas.unwrap_or(1);
    shortfall(desired, &[(status.replicas, "created"), (status.updated_replicas, "updated")])
        .or_else(|| surplus(desired, status.replicas))
        .or_else(|| shortfall(desired, &[(status.available_replicas, "available"), (status.ready_replicas, "ready")]))
        .or_else(|| (!rolled_out).then(|| Health::progressing("the new ReplicaSet is not available yet")))
        .or_else(|| (!available).then(|| Health::progressing("is not available yet")))
}

fn stateful_set(object: &Value) -> Option<Health> {
    let (spec, status): (WorkloadSpec, StatefulSetStatus) = (object.spec_as(), object.status_as());
    if spec.update_strategy.type_.as_deref() == Some("OnDelete") {
        return None;
    }
    let desired = spec.replicas.unwrap_or(1);
    let rollout = || match spec.update_strategy.rolling_update.and_then(|it| it.partition) {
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
    let counters = [
        (Some(status.current_number_scheduled), "scheduled"),
        (status.updated_number_scheduled, "updated"),
        (status.number_available, "available"),
        (Some(status.number_ready), "ready"),
    ];
    shortfall(status.desired_number_scheduled, &counters)
}

fn replica_set(object: &Value) -> Option<Health> {
    if let Some(failure) = condition(object, "ReplicaFailure").filter(|c| c.is_true()) {
        return Some(Health::progressing(explain(failure, "cannot create its pods")));
    }
    let (spec, status): (WorkloadSpec, ReplicaSetStatus) = (object.spec_as(), object.status_as());
    let counters = [
        (status.fully_labeled_replicas, "created"),
        (status.available_replicas, "available"),
        (status.ready_replicas, "ready"),
    ];
    let desired = spec.replicas.unwrap_or(1);
    shortfall(desired, &counters).or_else(|| surplus(desired, Some(status.replicas)))
}

fn job(object: &Value) -> Option<Health> {
    if let Some(failed) = condition(object, "Failed").filter(|c| c.is_true()) {
        Some(Health::failed(explain(failed, "the Job failed")))
    } else if condition(object, "Complete").is_some_and(|c| c.is_true()) {
        None
    } else if object.spec_as::<WorkloadSpec>().suspend == Some(true) {
        Some(Health::progressing("the Job is suspended"))
    } else {
        Some(Health::progressing("the Job has not finished"))
    }
}

fn pod(object: &Value) -> Option<Health> {
    let status: PodStatus = object.status_as();
    let phase = status.phase.as_deref().unwrap_or("Pending");
    let crashing =
        status.init_container_statuses.iter().chain(&status.container_statuses).flatten().find(|container| {
            let waiting = container.state.as_ref().and_then(|state| state.waiting.as_ref());
            waiting.is_some_and(|it| it.reason.as_deref() == Some("CrashLoopBackOff"))
        });
    let unscheduled = condition(object, "PodScheduled").filter(|c| c.is_false());
    Some(match (phase, crashing, unscheduled) {
        ("Succeeded", ..) => return None,
        ("Running", ..) if condition(object, "Ready").is_some_and(|c| c.is_true()) => return None,
        ("Failed", ..) => Health::failed("the Pod failed"),
        (_, Some(container), _) => Health::failed(format!("container {} is in CrashLoopBackOff", container.name)),
        (_, _, Some(condition)) => Health::progressing(explain(condition, "is not scheduled")),
        _ => Health::progressing(format!("is {phase} and not ready")),
    })
}

fn claim(object: &Value) -> Option<Health> {
    let phase = object.status_as::<PersistentVolumeClaimStatus>().phase.unwrap_or_else(|| "Pending".to_owned());
    (phase != "Bound").then(|| Health::progressing(format!("is {phase}, not Bound")))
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
