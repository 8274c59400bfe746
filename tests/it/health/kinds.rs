//! Nothing is healthy without evidence, and a steady state is.

use super::*;

#[tokio::test]
async fn a_custom_resource_is_healthy_only_once_its_controller_has_said_so() {
    let mut bench = Bench::start().await;
    let phase = json!({ "phase": { "type": "string" } });
    for (name, kind, fields, shows_ready) in [
        ("shown", "Gadget", json!({}), true),
        ("perhaps", "Gizmo", phase, false),
        ("data", "Setting", json!({}), false),
    ] {
        declare(&bench, name, &[reporting_kind(kind, fields, shows_ready), custom(kind, json!({}))], json!({})).await;
    }
    says(&bench, "perhaps", &["Gizmo/default/one is not healthy: has no status from its controller yet"]).await;
    says(&bench, "shown", &["has no status", "give the kind a health check"]).await;
    let plain = ready(&bench, SERVICE, "data").await;

    for type_ in ["Ready", "Available", "Accepted", "Programmed"] {
        report(bench.core1(), ["Gadget", "default", "one"], saying(type_, "False")).await;
        says(&bench, "shown", &[&format!("is not {}: Because", type_.to_lowercase())]).await;
    }
    report(bench.core1(), ["Gadget", "default", "one"], saying("Ready", "True")).await;
    ready(&bench, SERVICE, "shown").await;

    // A new operator has to look at the CRD again, and says nothing before it has.
    bench.operator.kill();
    bench.operator.restart();
    catch_up(&bench).await;
    ready(&bench, SERVICE, "perhaps").await;
    let after = ready(&bench, SERVICE, "data").await;
    assert_eq!(after["metadata"]["resourceVersion"], plain["metadata"]["resourceVersion"]);
}

#[tokio::test]
async fn a_workload_that_updates_on_delete_needs_ready_pods_and_no_new_ones() {
    let bench = Bench::start().await;
    let on_delete = json!({ "updateStrategy": { "type": "OnDelete" } });
    let workloads = ["StatefulSet", "DaemonSet"].map(|kind| workload(kind, "app", on_delete.clone()));
    declare(&bench, "app", &workloads, json!({})).await;
    let old_but_ready = json!({
        "desiredNumberScheduled": 2, "currentNumberScheduled": 2, "numberMisscheduled": 0, "numberReady": 2,
        "numberAvailable": 2, "updatedNumberScheduled": 0,
    });
    report(bench.core1(), ["DaemonSet", "default", "app"], old_but_ready).await;
    report(bench.core1(), ["StatefulSet", "default", "app"], json!({ "replicas": 1, "readyReplicas": 0 })).await;
    says(&bench, "app", &["StatefulSet/default/app is not healthy: 0 of 1 pods are ready"]).await;
    report(bench.core1(), ["StatefulSet", "default", "app"], json!({ "readyReplicas": 1, "updateRevision": "b" }))
        .await;
    ready(&bench, SERVICE, "app").await;
}

fn claim(class: &str, size: &str) -> Value {
    let spec = json!({ "storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": size } } });
    json!({ "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": { "namespace": "default", "name": "data" }, "spec": spec })
}

#[tokio::test]
async fn a_suspended_job_and_a_claim_that_awaits_its_first_pod_or_was_grown_are_steady() {
    const CLAIM: &str = "PersistentVolumeClaim";
    let bench = Bench::start().await;
    let mut job = crate::services::job("restore", "task")["manifest"].take();
    job["spec"]["suspend"] = true.into();
    let with_size = async |size| declare(&bench, "app", &[job.clone(), claim("late", size)], json!({})).await;
    with_size("1Gi").await;
    says(&bench, "app", &["is Pending, not Bound; there is no StorageClass late"]).await;
    let class = json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": { "name": "late" },
        "provisioner": "example.com/none", "volumeBindingMode": "WaitForFirstConsumer", "allowVolumeExpansion": true,
    });
    bench.core1().apply(class).await;
    ready(&bench, SERVICE, "app").await;

    let needed = json!({ "metadata": { "annotations": { "volume.kubernetes.io/selected-node": "one" } } });
    bench.core1().patch(CLAIM, "default", "data", needed).await;
    says(&bench, "app", &["is Pending, not Bound"]).await;
    bench.core1().patch(CLAIM, "default", "data", json!({ "spec": { "volumeName": "pv" } })).await;
    bench
        .core1()
        .patch_status(CLAIM, "default", "data", json!({ "phase": "Bound", "capacity": { "storage": "5Gi" } }))
        .await;
    ready(&bench, SERVICE, "app").await;

    bench.core1().patch(CLAIM, "default", "data", json!({ "spec": claim("late", "5Gi")["spec"] })).await;
    for (declared, expected) in [("2Gi", "5Gi"), ("6Gi", "6Gi")] {
        with_size(declared).await;
        ready(&bench, SERVICE, "app").await;
        let found = present(bench.core1(), CLAIM, "default", "data").await;
        assert_eq!(found["spec"]["resources"]["requests"]["storage"], expected);
    }
}
