use serde_json::{Value, json};

use super::*;

const HELM: &str = "helm.toolkit.fluxcd.io";

fn with(mut object: Value, change: Value) -> Value {
    json_patch::merge(&mut object, &change);
    object
}

fn saying(kind: &str, status: &str, reason: &str) -> Value {
    json!({"status": {"conditions": [{"type": kind, "status": status, "reason": reason, "message": "why"}]}})
}

fn waits(message: &str) -> Health {
    Health::Progressing(message.into())
}

fn fails(message: &str) -> Health {
    Health::Failed(message.into())
}

fn rolled_out(change: Value) -> Health {
    let deployment = json!({
        "metadata": {"generation": 2},
        "spec": {"replicas": 2, "progressDeadlineSeconds": 600},
        "status": {
            "observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "availableReplicas": 2, "readyReplicas": 2,
            "conditions": [
                {"type": "Available", "status": "True"},
                {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
            ],
        },
    });
    kstatus("apps", "Deployment", &with(deployment, change))
}

#[test]
fn an_object_with_no_status_is_healthy_until_it_is_being_deleted() {
    assert_eq!(kstatus("", "ConfigMap", &json!({})), Health::Healthy);
    let leaving = json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}});
    assert_eq!(kstatus("", "ConfigMap", &leaving), waits("is being deleted"));
}

#[test]
fn a_stale_observed_generation_is_named_whether_in_the_status_or_the_condition() {
    let stale = waits("its controller has not seen generation 3 yet (observedGeneration is 2)");
    assert_eq!(rolled_out(json!({"metadata": {"generation": 3}})), stale);
    let conditions = json!([
        {"type": "Ready", "status": "True", "observedGeneration": 2},
        {"type": "Stalled", "status": "True", "observedGeneration": 2},
    ]);
    let widget = json!({"metadata": {"generation": 3}, "status": {"conditions": conditions}});
    assert_eq!(kstatus("example.com", "Widget", &widget), stale);
}

#[test]
fn the_standard_conditions_decide_for_a_custom_kind() {
    let judge = |kind, status| kstatus("example.com", "Deployment", &saying(kind, status, "R"));
    assert_eq!(judge("Ready", "True"), Health::Healthy);
    assert_eq!(judge("Ready", "False"), waits("is not ready: R: why"));
    assert_eq!(judge("Ready", "Unknown"), waits("is not ready: R: why"));
    assert_eq!(judge("Reconciling", "True"), waits("is reconciling: R: why"));
    assert_eq!(judge("Stalled", "True"), fails("is stalled: R: why"));
    assert_eq!(judge("Stalled", "False"), Health::Healthy);
}

#[test]
fn a_custom_resource_that_says_it_is_unwell_in_any_common_way_is_not_healthy() {
    let condition = |type_: &str, status: &str| json!({"type": type_, "status": status});
    let (ready, old_failure) =
        (condition("Ready", "True"), with(condition("Failed", "True"), json!({"observedGeneration": 1})));
    for (status, expected) in [
        (json!({"conditions": [ready, condition("Programmed", "Unknown")]}), waits("is not programmed")),
        (json!({"conditions": [ready, condition("Synced", "False")]}), waits("reports Synced=False")),
        (json!({"conditions": [condition("Degraded", "True")]}), waits("reports Degraded=True")),
        (json!({"conditions": [condition("Ready", "Unknown"), ready]}), Health::Healthy),
        (json!({"conditions": [ready, condition("Ready", "False")]}), waits("is not ready")),
        (json!({"conditions": [old_failure, ready]}), Health::Healthy),
        (json!({"parents": [{"conditions": [condition("Accepted", "False")]}]}), waits("is not accepted")),
        (json!({"conditions": [condition("PodsHealthy", "False")]}), waits("reports PodsHealthy=False")),
        (json!({"conditions": [ready, condition("BackupAvailable", "False")]}), Health::Healthy),
        (json!({"conditions": [condition("NotReady", "False")]}), Health::Healthy),
        (json!({"readyToUse": false}), waits("its status.readyToUse is false")),
        (json!({"phase": "Failed"}), waits("its status.phase is Failed")),
        (json!({"health": {"status": "Progressing"}}), waits("its status.health.status is Progressing")),
        (json!({"phase": "Running"}), Health::Healthy),
    ] {
        let object = json!({"metadata": {"generation": 2}, "status": status});
        assert_eq!(kstatus("example.com", "Widget", &object), expected, "{status}");
    }
}

#[test]
fn a_definition_says_how_surely_its_objects_get_a_status() {
    let reporting = |column: &str, field: &str| {
        let schema = json!({"openAPIV3Schema": {"properties": {"status": {"properties": {field: {}}}}}});
        let version = json!({"served": true, "additionalPrinterColumns": [{"jsonPath": column}], "schema": schema});
        StatusReporting::of(&json!({"spec": {"versions": [version]}}))
    };
    assert_eq!(reporting(".status.conditions[?(@.type==\"Ready\")].status", "x"), StatusReporting::Always);
    assert_eq!(reporting(".status.phase", "phase"), StatusReporting::Always);
    assert_eq!(reporting(".spec.hosts", "conditions"), StatusReporting::Perhaps);
    assert_eq!(reporting(".status.users", "users"), StatusReporting::Never);
}

#[test]
fn the_newest_unready_pod_gives_the_cause_and_a_flood_of_pods_or_events_is_bounded() {
    let pod = |n: i64, status: Value| {
        let created = jiff::Timestamp::from_second(n).unwrap();
        json!({"metadata": {"name": format!("p{n}"), "uid": format!("u{n}"), "creationTimestamp": created}, "status": status})
    };
    let ended = |restarts: u32| {
        let state = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled", "message": "hunter2"}});
        json!({"containerStatuses": [{"name": "app", "restartCount": restarts, "state": state}]})
    };
    let mut causes = PodCauses::default();
    (0..1000).rev().for_each(|n| causes.note_pod(&pod(n, ended(2))));
    assert_eq!(
        causes.cause(None).as_deref(),
        Some("Pod p999: container app: CrashLoopBackOff: exit code 137 (OOMKilled)")
    );
    causes.note_pod(&pod(999, saying("Ready", "True", "")["status"].take()));
    causes.note_pod(&pod(998, saying("PodScheduled", "False", "Unschedulable")["status"].take()));
    assert_eq!(causes.cause(None).as_deref(), Some("Pod p998: is not scheduled: Unschedulable: why"));
    causes.note_pod(&pod(1000, json!({})));
    assert_eq!(causes.cause(None), None);
    for (n, reason) in
        [(1000, "FailedMount"), (1000, "Unhealthy")].into_iter().chain((2000..3000).map(|n| (n, "FailedMount")))
    {
        causes.note_event(&json!({"involvedObject": {"uid": format!("u{n}")}, "reason": reason, "message": "why"}));
    }
    assert_eq!(causes.cause(None).as_deref(), Some("Pod p1000: FailedMount"));
    (500..=1000).for_each(|n| causes.forget_pod(&pod(n, Value::Null)));
    assert_eq!(causes.cause(None), None);
}

#[test]
fn a_deployment_is_healthy_only_when_its_rollout_is_over() {
    assert_eq!(rolled_out(json!({})), Health::Healthy);
    assert_eq!(rolled_out(json!({"status": null})), waits("0 of 2 pods are created"));
    assert_eq!(rolled_out(json!({"status": {"updatedReplicas": 1}})), waits("1 of 2 pods are updated"));
    let stuck = json!({"status": {"replicas": 3, "updatedReplicas": 1}});
    assert_eq!(rolled_out(stuck.clone()), waits("its new pods are not available yet (1 of 2 are updated)"));
    let paused = waits("is paused, so its pods are not updated: set spec.paused to false");
    assert_eq!(rolled_out(with(stuck.clone(), json!({"spec": {"paused": true}}))), paused);
    assert_eq!(rolled_out(with(saying("Available", "True", ""), json!({"spec": {"paused": true}}))), Health::Healthy);
    let refused = with(stuck, saying("ReplicaFailure", "True", "FailedCreate"));
    assert_eq!(rolled_out(refused), waits("cannot create its pods: FailedCreate: why"));
    let draining = json!({"status": {"replicas": 3, "availableReplicas": 3}});
    assert_eq!(rolled_out(draining), waits("pods still to terminate: 1"));
    assert_eq!(rolled_out(json!({"status": {"availableReplicas": 1}})), waits("1 of 2 pods are available"));
    assert_eq!(rolled_out(saying("Available", "True", "")), waits("the new ReplicaSet is not available yet"));
    assert_eq!(rolled_out(saying("Progressing", "True", "NewReplicaSetAvailable")), waits("is not available yet"));
    assert_eq!(
        rolled_out(saying("Progressing", "False", "ProgressDeadlineExceeded")),
        fails("the rollout failed: ProgressDeadlineExceeded: why")
    );
}

#[test]
fn a_deployment_scaled_to_zero_is_healthy_once_its_pods_are_gone() {
    assert_eq!(rolled_out(json!({"spec": {"replicas": 0}})), waits("pods still to terminate: 2"));
    assert_eq!(rolled_out(json!({"spec": {"replicas": 0}, "status": {"replicas": null}})), Health::Healthy);
}

#[test]
fn a_stateful_set_follows_its_update_strategy() {
    let set = json!({
        "spec": {"replicas": 3},
        "status": {"replicas": 3, "readyReplicas": 3, "currentReplicas": 3, "updatedReplicas": 1,
                   "currentRevision": "a", "updateRevision": "b"},
    });
    let judge = |change| kstatus("apps", "StatefulSet", &with(set.clone(), change));
    let partition = |n: i64| json!({"spec": {"updateStrategy": {"rollingUpdate": {"partition": n}}}});
    assert_eq!(judge(json!({})), waits("the new revision is still rolling out"));
    assert_eq!(judge(json!({"status": {"currentRevision": "b"}})), Health::Healthy);
    assert_eq!(judge(json!({"status": {"readyReplicas": 2}})), waits("2 of 3 pods are ready"));
    assert_eq!(judge(partition(2)), Health::Healthy);
    assert_eq!(judge(partition(0)), waits("1 of 3 pods are updated"));
    let on_delete = json!({"spec": {"updateStrategy": {"type": "OnDelete"}}});
    assert_eq!(judge(on_delete.clone()), Health::Healthy);
    assert_eq!(judge(with(on_delete, json!({"status": {"readyReplicas": 0}}))), waits("0 of 3 pods are ready"));
}

#[test]
fn a_daemon_set_waits_for_its_controller_and_then_for_every_node() {
    let judge = |status| kstatus("apps", "DaemonSet", &json!({"status": status}));
    let status = json!({"observedGeneration": 1, "desiredNumberScheduled": 2, "currentNumberScheduled": 2,
                        "updatedNumberScheduled": 2, "numberAvailable": 2, "numberReady": 2});
    assert_eq!(judge(json!({"desiredNumberScheduled": 0})), waits("has no status from its controller yet"));
    assert_eq!(judge(with(status.clone(), json!({"numberAvailable": 1}))), waits("1 of 2 pods are available"));
    assert_eq!(judge(status), Health::Healthy);
}

#[test]
fn a_replica_set_says_why_it_has_no_pods() {
    let full =
        json!({"status": {"replicas": 1, "fullyLabeledReplicas": 1, "availableReplicas": 1, "readyReplicas": 1}});
    assert_eq!(kstatus("apps", "ReplicaSet", &full), Health::Healthy);
    let refused = saying("ReplicaFailure", "True", "FailedCreate");
    assert_eq!(kstatus("apps", "ReplicaSet", &refused), waits("cannot create its pods: FailedCreate: why"));
}

#[test]
fn a_job_is_healthy_only_when_complete_or_suspended() {
    let judge = |job| kstatus("batch", "Job", &job);
    assert_eq!(judge(json!({"status": {"active": 1}})), waits("the Job has not finished"));
    assert_eq!(judge(json!({"spec": {"suspend": true}})), Health::Healthy);
    assert_eq!(judge(saying("Complete", "True", "")), Health::Healthy);
    assert_eq!(judge(saying("Failed", "True", "DeadlineExceeded")), fails("the Job failed: DeadlineExceeded: why"));
}

#[test]
fn a_pod_is_judged_by_its_phase_and_its_containers() {
    let judge = |phase: &str, rest| kstatus("", "Pod", &with(json!({"status": {"phase": phase}}), rest));
    let crashing = json!([{"name": "app", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]);
    assert_eq!(judge("Running", saying("Ready", "True", "")), Health::Healthy);
    assert_eq!(judge("Succeeded", saying("Ready", "False", "PodCompleted")), Health::Healthy);
    assert_eq!(judge("Running", json!({})), waits("is Running and not ready"));
    assert_eq!(judge("Failed", json!({})), fails("the Pod failed"));
    assert_eq!(judge("Pending", saying("PodScheduled", "False", "")), waits("is not scheduled: why"));
    assert_eq!(
        judge("Running", json!({"status": {"containerStatuses": crashing}})),
        waits("container app: CrashLoopBackOff")
    );
}

#[test]
fn claims_services_and_budgets_follow_kstatus() {
    assert_eq!(kstatus("", "PersistentVolumeClaim", &json!({})), waits("is Pending, not Bound"));
    assert_eq!(kstatus("", "PersistentVolumeClaim", &json!({"status": {"phase": "Bound"}})), Health::Healthy);
    assert_eq!(kstatus("", "Service", &json!({"spec": {"type": "LoadBalancer"}})), waits("has no cluster IP yet"));
    assert_eq!(kstatus("", "Service", &json!({"spec": {"type": "ExternalName"}})), Health::Healthy);
    assert_eq!(kstatus("policy", "PodDisruptionBudget", &saying("DisruptionAllowed", "False", "")), Health::Healthy);
}

#[test]
fn a_definition_is_healthy_once_established() {
    let judge = |crd| kstatus("apiextensions.k8s.io", "CustomResourceDefinition", &crd);
    assert_eq!(judge(saying("Established", "True", "")), Health::Healthy);
    assert_eq!(judge(saying("Established", "False", "Installing")), waits("is not established yet"));
    assert_eq!(judge(saying("NamesAccepted", "False", "")), fails("its names were refused: why"));
}

#[test]
fn a_flux_object_is_not_healthy_while_suspended_or_unreconciled() {
    let ready = saying("Ready", "True", "InstallSucceeded");
    assert_eq!(kstatus(HELM, "HelmRelease", &ready), Health::Healthy);
    assert_eq!(kstatus(HELM, "HelmRelease", &json!({})), waits("has no status from Flux yet"));
    let suspended = with(ready, json!({"spec": {"suspend": true}}));
    assert_eq!(kstatus(HELM, "HelmRelease", &suspended), waits("is suspended; set spec.suspend to false"));
    assert_eq!(kstatus("batch", "CronJob", &suspended), Health::Healthy);
}

#[test]
fn flux_kinds_that_never_get_a_status_are_not_awaited() {
    let registry = json!({"spec": {"type": "oci"}});
    assert_eq!(kstatus("source.toolkit.fluxcd.io", "HelmRepository", &registry), Health::Healthy);
    assert_eq!(kstatus("notification.toolkit.fluxcd.io", "Alert", &json!({})), Health::Healthy);
}

#[test]
fn a_long_message_becomes_one_bounded_line() {
    let Health::Failed(message) = kstatus("a.io", "B", &saying("Stalled", "True", &"é\n".repeat(9_000))) else {
        panic!("a stalled object has failed");
    };
    assert!(message.len() <= MAX_MESSAGE_BYTES && !message.contains('\n'));
}

#[test]
fn fields_of_the_wrong_type_or_size_do_no_harm() {
    assert_eq!(kstatus("a.io", "B", &json!({"metadata": 1, "status": {"conditions": [7, null]}})), Health::Healthy);
    let extreme = json!({"spec": {"replicas": i64::MIN}, "status": {"replicas": i64::MAX}});
    assert!(matches!(rolled_out(extreme), Health::Progressing(_)));
}

#[test]
fn a_store_is_synced_only_when_it_is_valid() {
    let reason = |store| match synced("SecretStore", &store) {
        Synced::No { reason, .. } => reason,
        other => panic!("expected No, got {other:?}"),
    };
    assert_eq!(synced("SecretStore", &json!({})), Synced::Silent);
    assert_eq!(synced("SecretStore", &saying("Ready", "True", "Valid")), Synced::Yes);
    assert_eq!(&*reason(saying("Ready", "True", "ValidationUnknown")), "ValidationUnknown");
    assert_eq!(&*reason(saying("Ready", "False", "InvalidProviderConfig")), "InvalidProviderConfig");
}

#[test]
fn secrets_and_certificates_are_silent_until_their_controllers_speak() {
    for kind in ["ExternalSecret", "Certificate"] {
        assert_eq!(synced(kind, &json!({"status": {}})), Synced::Silent);
        assert_eq!(synced(kind, &saying("Ready", "Unknown", "")), Synced::Silent);
        assert_eq!(synced(kind, &saying("Ready", "True", "Done")), Synced::Yes);
        let refused = Synced::No { reason: "Denied".into(), message: "why".into() };
        assert_eq!(synced(kind, &saying("Ready", "False", "Denied")), refused);
    }
}

#[test]
fn a_certificate_issued_for_an_earlier_spec_is_silent() {
    let ready = json!({"type": "Ready", "status": "True", "observedGeneration": 1});
    let certificate = json!({"metadata": {"generation": 2}, "status": {"conditions": [ready]}});
    assert_eq!(synced("Certificate", &certificate), Synced::Silent);
}
