//! The rules for Kubernetes' own kinds, which have no `Ready` condition to go by.

use super::{Health, object::AnyObject};

/// `None` for a kind with no rule of its own.
pub(super) fn judge(group: &str, kind: &str, object: AnyObject<'_>) -> Option<Health> {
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

fn wanted_replicas(object: AnyObject<'_>) -> i64 {
    object.number("/spec/replicas").unwrap_or(1)
}

/// The first of the status counters, given as (field, adjective), that is below `wanted`.
fn shortfall(object: AnyObject<'_>, wanted: i64, counters: &[(&str, &str)]) -> Option<Health> {
    counters.iter().find_map(|(field, state)| {
        let count = object.number(&format!("/status/{field}")).unwrap_or(0);
        (count < wanted).then(|| Health::progressing(format!("{count} of {wanted} pods are {state}")))
    })
}

fn surplus(object: AnyObject<'_>) -> Option<Health> {
    let extra = object.number("/status/replicas")?.saturating_sub(wanted_replicas(object));
    (extra > 0).then(|| Health::progressing(format!("pods still to terminate: {extra}")))
}

fn deployment(object: AnyObject<'_>) -> Option<Health> {
    let progress = object.condition("Progressing");
    if let Some(overdue) = progress.as_ref().filter(|c| c.reason == "ProgressDeadlineExceeded") {
        return Some(Health::failed(overdue.explain("the rollout failed")));
    }
    // Without a deadline the controller writes no Progressing condition.
    let has_deadline = object.number("/spec/progressDeadlineSeconds").is_some_and(|limit| limit != i64::from(i32::MAX));
    let rolled_out = !has_deadline || progress.is_some_and(|c| c.is_true() && c.reason == "NewReplicaSetAvailable");
    let available = object.condition("Available").is_some_and(|c| c.is_true());
    let wanted = wanted_replicas(object);
    shortfall(object, wanted, &[("replicas", "created"), ("updatedReplicas", "updated")])
        .or_else(|| surplus(object))
        .or_else(|| shortfall(object, wanted, &[("availableReplicas", "available"), ("readyReplicas", "ready")]))
        .or_else(|| (!rolled_out).then(|| Health::progressing("the new ReplicaSet is not available yet")))
        .or_else(|| (!available).then(|| Health::progressing("is not available yet")))
}

fn stateful_set(object: AnyObject<'_>) -> Option<Health> {
    if object.text("/spec/updateStrategy/type") == Some("OnDelete") {
        return None;
    }
    let wanted = wanted_replicas(object);
    let rollout = || match object.number("/spec/updateStrategy/rollingUpdate/partition") {
        Some(partition) => shortfall(object, wanted.saturating_sub(partition), &[("updatedReplicas", "updated")]),
        None => shortfall(object, wanted, &[("currentReplicas", "current")]).or_else(|| {
            (object.text("/status/currentRevision") != object.text("/status/updateRevision"))
                .then(|| Health::progressing("the new revision is still rolling out"))
        }),
    };
    shortfall(object, wanted, &[("replicas", "created"), ("readyReplicas", "ready")])
        .or_else(|| surplus(object))
        .or_else(rollout)
}

fn daemon_set(object: AnyObject<'_>) -> Option<Health> {
    // A new DaemonSet wants zero pods until its controller has counted the nodes.
    let counted = object.number("/status/observedGeneration").and(object.number("/status/desiredNumberScheduled"));
    let Some(wanted) = counted else { return Some(Health::progressing("has no status from its controller yet")) };
    let counters = [
        ("currentNumberScheduled", "scheduled"),
        ("updatedNumberScheduled", "updated"),
        ("numberAvailable", "available"),
        ("numberReady", "ready"),
    ];
    shortfall(object, wanted, &counters)
}

fn replica_set(object: AnyObject<'_>) -> Option<Health> {
    if let Some(failure) = object.condition("ReplicaFailure").filter(|c| c.is_true()) {
        return Some(Health::progressing(failure.explain("cannot create its pods")));
    }
    let counters =
        [("fullyLabeledReplicas", "created"), ("availableReplicas", "available"), ("readyReplicas", "ready")];
    shortfall(object, wanted_replicas(object), &counters).or_else(|| surplus(object))
}

fn job(object: AnyObject<'_>) -> Option<Health> {
    if let Some(failed) = object.condition("Failed").filter(|c| c.is_true()) {
        Some(Health::failed(failed.explain("the Job failed")))
    } else if object.condition("Complete").is_some_and(|c| c.is_true()) {
        None
    } else if object.flag("/spec/suspend") {
        Some(Health::progressing("the Job is suspended"))
    } else {
        Some(Health::progressing("the Job has not finished"))
    }
}

fn pod(object: AnyObject<'_>) -> Option<Health> {
    let phase = object.text("/status/phase").unwrap_or("Pending");
    let crashing = object
        .items("/status/initContainerStatuses")
        .chain(object.items("/status/containerStatuses"))
        .find(|container| container.text("/state/waiting/reason") == Some("CrashLoopBackOff"));
    let unscheduled = object.condition("PodScheduled").filter(|c| c.is_false());
    Some(match (phase, crashing, unscheduled) {
        ("Succeeded", ..) => return None,
        ("Running", ..) if object.condition("Ready").is_some_and(|c| c.is_true()) => return None,
        ("Failed", ..) => Health::failed("the Pod failed"),
        (_, Some(container), _) => {
            Health::failed(format!("container {} is in CrashLoopBackOff", container.text("/name").unwrap_or("?")))
        }
        (_, _, Some(condition)) => Health::progressing(condition.explain("is not scheduled")),
        _ => Health::progressing(format!("is {phase} and not ready")),
    })
}

fn claim(object: AnyObject<'_>) -> Option<Health> {
    let phase = object.text("/status/phase").unwrap_or("Pending");
    (phase != "Bound").then(|| Health::progressing(format!("is {phase}, not Bound")))
}

fn service(object: AnyObject<'_>) -> Option<Health> {
    (object.text("/spec/type") == Some("LoadBalancer") && object.text("/spec/clusterIP").is_none())
        .then(|| Health::progressing("has no cluster IP yet"))
}

fn definition(object: AnyObject<'_>) -> Option<Health> {
    if let Some(refused) = object.condition("NamesAccepted").filter(|c| c.is_false()) {
        return Some(Health::failed(refused.explain("its names were refused")));
    }
    match object.condition("Established") {
        Some(c) if c.is_true() => None,
        Some(c) if c.is_false() && c.reason != "Installing" => Some(Health::failed(c.explain("is not established"))),
        _ => Some(Health::progressing("is not established yet")),
    }
}
