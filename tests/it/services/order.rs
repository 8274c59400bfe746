//! `dependsOn`, `wait`, and the order within one service.

use testbed::Crds;

use super::*;

#[tokio::test]
async fn a_service_is_applied_on_each_cluster_once_its_dependency_is_ready_there() {
    let bench = Bench::start().await;
    let cores = json!(["core1", "core2"]);
    let app = json!({ "clusterNames": cores, "dependsOn": ["schema"], "resources": [config_entry("app", json!({}))] });
    bench.provisioner.apply(service("app", app)).await;
    let message = unready(&bench, SERVICE, "app", "DependencyNotPlaced").await;
    assert_mentions(&message, &["spec.dependsOn", "schema is not a service"]);

    let schema = json!({ "clusterNames": ["core1"], "resources": [job("migrate", "schema:1")] });
    bench.provisioner.apply(service("schema", schema)).await;
    lists_problem(&bench, "app", &["DependencyNotPlaced", "core2"]).await;
    bench.edit(SERVICE, "schema", json!({ "clusterNames": cores, "dependsOn": ["app"] })).await;
    wait_for(&bench, SERVICE, "app", "Stalled", "True", Some("DependencyCycle")).await;
    assert_mentions(&unready(&bench, SERVICE, "schema", "DependencyCycle").await, &["schema -> app -> schema"]);

    bench.edit(SERVICE, "schema", json!({ "dependsOn": null })).await;
    finish_job(bench.core2(), "migrate", true).await;
    becomes(&bench.provisioner, [SERVICE, "", "app"], "/status/clusters", "1/2").await;
    assert!(exists(bench.core2(), "ConfigMap", "default", "app").await);
    lists_problem(&bench, "app", &["core1", "DependencyNotReady", "OptionalService/schema"]).await;
    assert!(writes_to(&bench, "core1", "/configmaps/app").is_empty());

    finish_job(bench.core1(), "migrate", true).await;
    ready(&bench, SERVICE, "app").await;
    assert!(exists(bench.core1(), "ConfigMap", "default", "app").await);
}

#[tokio::test]
async fn wait_says_which_object_is_stale_failed_or_suspended() {
    let bench = Bench::start().await;
    let core1 = bench.core1();
    core1.install(Crds::Flux).await;
    let spec = |suspend: bool| {
        let source = json!({ "kind": "GitRepository", "name": "fleet" });
        let manifest = json!({
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
            "kind": "Kustomization",
            "metadata": { "name": "apps", "namespace": "default" },
            "spec": { "interval": "10m", "prune": true, "sourceRef": source, "suspend": suspend },
        });
        json!({ "clusterNames": ["core1"], "resources": [{ "manifest": manifest }, job("seed", "seed:1")] })
    };
    let reconcile = async |generation: i64| {
        let ready = json!({
            "type": "Ready", "status": "True", "reason": "Applied", "message": "",
            "lastTransitionTime": "2025-01-01T00:00:00Z",
        });
        let status = json!({ "observedGeneration": generation, "conditions": [ready] });
        core1.patch_status("Kustomization", "default", "apps", status).await;
    };

    bench.provisioner.apply(service("apps", spec(true))).await;
    present(core1, "Kustomization", "default", "apps").await;
    reconcile(1).await;
    lists_problem(&bench, "apps", &["core1", "Kustomization/default/apps", "is suspended"]).await;
    bench.edit(SERVICE, "apps", spec(false)).await;
    lists_problem(&bench, "apps", &["core1", "Kustomization/default/apps", "observedGeneration is 1"]).await;
    reconcile(2).await;
    finish_job(core1, "seed", false).await;
    let message = unready(&bench, SERVICE, "apps", "Unhealthy").await;
    assert_mentions(&message, &["core1", "Job/default/seed", "BackoffLimitExceeded"]);

    bench.edit(SERVICE, "apps", json!({ "wait": false })).await;
    ready(&bench, SERVICE, "apps").await;
    bench.edit(SERVICE, "apps", json!({ "wait": true })).await;
    unready(&bench, SERVICE, "apps", "Unhealthy").await;
    core1.delete("Job", "default", "seed").await;
    finish_job(core1, "seed", true).await;
    ready(&bench, SERVICE, "apps").await;
}

const OBJECT_BEFORE_ITS_NEEDS: &str = "
apiVersion: chandler.dev/v1alpha1
kind: OptionalService
metadata: {name: widgets}
spec:
  platform: acme
  enabled: true
  clusterNames: [core1]
  resources:
    - manifest:
        apiVersion: example.com/v1
        kind: Widget
        metadata: {name: first, namespace: workshop}
    - manifest:
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: widgets.example.com}
        spec:
          group: example.com
          scope: Namespaced
          names: {kind: Widget, plural: widgets}
          versions:
            - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
    - manifest:
        apiVersion: v1
        kind: Namespace
        metadata: {name: workshop}
";

#[tokio::test]
async fn crds_and_namespaces_go_before_the_objects_that_need_them_and_outlive_the_service() {
    let bench = Bench::start().await;
    bench.provisioner.apply(OBJECT_BEFORE_ITS_NEEDS).await;
    ready(&bench, SERVICE, "widgets").await;
    let attempts = writes_to(&bench, "core1", "/widgets/first");
    assert_eq!(attempts.iter().map(|write| write.status).collect::<Vec<_>>(), [Some(201)]);

    bench.edit(SERVICE, "widgets", json!({ "enabled": false })).await;
    ready(&bench, SERVICE, "widgets").await;
    assert!(!exists(bench.core1(), "Widget", "workshop", "first").await);
    assert!(exists(bench.core1(), "CustomResourceDefinition", "", "widgets.example.com").await);
    assert!(exists(bench.core1(), "Namespace", "", "workshop").await);
}

#[tokio::test]
async fn a_service_says_that_it_lacks_a_holder_or_a_namespace_and_goes_on_once_it_has_them() {
    let bench = Bench::start().await;
    let resources = resources(&[config_map("later", "settings", json!({}))]);
    let spec = json!({ "mode": "Primary", "clusterNames": ["edge1"], "resources": resources });
    bench.provisioner.apply(service("app", spec)).await;
    assert_mentions(&unready(&bench, SERVICE, "app", "NoHolder").await, &["primaryCluster"]);

    bench.edit(SERVICE, "app", json!({ "clusterNames": ["core1", "edge1"] })).await;
    assert_mentions(&unready(&bench, SERVICE, "app", "NamespaceMissing").await, &["core1", "Namespace/later"]);
    assert!(writes_to(&bench, "core1", "/later").is_empty());

    bench.core1().create_namespace("later").await;
    assert_eq!(ready(&bench, SERVICE, "app").await["status"]["holder"], "core1");
    assert!(exists(bench.core1(), "ConfigMap", "later", "settings").await);
}
