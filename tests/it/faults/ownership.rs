//! What is other people's survives, and what is Chandler's follows the spec.

use std::time::{Duration, Instant};

use serde_json::json;
use testbed::eventually;

use super::*;

fn on_core1(name: &str, manifests: &[Value]) -> Value {
    service(name, json!({ "clusterNames": ["core1"], "wait": false, "resources": resources(manifests) }))
}

#[tokio::test]
async fn someone_elses_object_is_a_conflict_and_stays_untouched_until_it_is_handed_over() {
    let bench = Bench::empty().await;
    let core1 = bench.core1();
    let adopt = json!({ "metadata": { "annotations": { "chandler.dev/adopt": "true" } } });
    let in_the_way = core1.apply(config_map("kube-system", "chandler", json!({ "by": "them" }))).await;
    bench.provisioner.apply(platform(&bench)).await;
    let message = unready(&bench, "WorkloadCluster", "acme.core1", "Conflict").await;
    assert_mentions(&message, &["ConfigMap/kube-system/chandler", "chandler.dev/adopt"]);
    assert_eq!(core1.get("ConfigMap", "kube-system", "chandler").await, Some(in_the_way));
    core1.patch("ConfigMap", "kube-system", "chandler", adopt.clone()).await;
    ready(&bench, "Platform", "acme").await;

    let mut theirs = config_map("default", "settings", json!({ "by": "them" }));
    theirs["metadata"]["labels"] = json!({ "kustomize.toolkit.fluxcd.io/name": "apps" });
    let theirs = core1.apply(theirs).await;
    let ours = on_core1("app", &[config_map("default", "settings", json!({ "by": "us" }))]);

    bench.provisioner.apply(&ours).await;
    let message = unready(&bench, "OptionalService", "app", "Conflict").await;
    assert_mentions(&message, &["core1", "ConfigMap/default/settings", "testbed", "chandler.dev/adopt"]);
    bench.edit("OptionalService", "app", json!({ "enabled": false })).await;
    ready(&bench, "OptionalService", "app").await;
    assert_eq!(core1.get("ConfigMap", "default", "settings").await, Some(theirs.clone()));

    core1.patch("ConfigMap", "default", "settings", adopt).await;
    supply(&bench, ours).await;
    let adopted = core1.get("ConfigMap", "default", "settings").await.unwrap();
    assert_eq!((&adopted["data"]["by"], &adopted["metadata"]["uid"]), (&json!("us"), &theirs["metadata"]["uid"]));
    assert_eq!(adopted["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"], "disabled");

    core1.apply(config_map("default", "second", json!({ "by": "them" }))).await;
    bench.provisioner.apply(on_core1("second", &[config_map("default", "second", json!({ "by": "us" }))])).await;
    unready(&bench, "OptionalService", "second", "Conflict").await;
    bench.edit("Platform", "acme", json!({ "adoptExisting": true })).await;
    ready(&bench, "OptionalService", "second").await;
}

#[tokio::test]
async fn other_peoples_labels_and_fields_survive_and_what_leaves_the_spec_leaves_the_cluster() {
    let bench = Bench::start().await;
    let core1 = bench.core1();
    let annotations = json!({ "argocd.argoproj.io/tracking-id": "shop:/Namespace:/shop" });
    let metadata = json!({ "name": "shop", "labels": { "theirs": "1" }, "annotations": annotations });
    core1.apply(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata })).await;
    let spec = |labels: Value, secrets: Value, data: Value| {
        let resources = resources(&[config_map("shop", "settings", data)]);
        object("ManagedNamespace", "shop", json!({ "labels": labels, "secrets": secrets, "resources": resources }))
    };
    supply(&bench, spec(json!({ "a": "1", "b": "2" }), json!([{ "name": "db" }]), json!({ "a": "1", "b": "2" }))).await;
    core1.patch("ConfigMap", "shop", "settings", json!({ "data": { "theirs": "1" } })).await;
    // As ESO does, a controller copies all of one object's labels and annotations to another.
    put_sources(&bench, "shop", &["db"]).await;
    let source = &present(core1, "ExternalSecret", "shop", "db").await["metadata"];
    let metadata =
        json!({ "name": "db", "namespace": "shop", "labels": source["labels"], "annotations": source["annotations"] });
    let copy = core1.apply(json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata })).await;

    supply(&bench, spec(json!({ "a": "1" }), json!([]), json!({ "a": "1" }))).await;
    let namespace = core1.get("Namespace", "", "shop").await.unwrap()["metadata"].take();
    let labels = ["a", "b", "theirs", "app.kubernetes.io/managed-by"].map(|key| namespace["labels"][key].as_str());
    assert_eq!(labels, [Some("1"), None, Some("1"), None]);
    assert_eq!(namespace["annotations"]["argocd.argoproj.io/sync-options"], "Prune=false,Delete=false");
    assert_eq!(core1.get("ConfigMap", "shop", "settings").await.unwrap()["data"], json!({ "a": "1", "theirs": "1" }));
    assert!(!exists(core1, "ExternalSecret", "shop", "db").await);
    assert_eq!(core1.get("Secret", "shop", "db").await, Some(copy));
}

#[tokio::test]
async fn owners_share_an_identical_object_until_the_last_lets_go_and_different_content_is_a_conflict() {
    let bench = Bench::start().await;
    let shared = |value: &str| [config_map("default", "shared", json!({ "a": value }))];
    let value = async || bench.core1().get("ConfigMap", "default", "shared").await.map(|mut it| it["data"]["a"].take());
    for name in ["one", "two"] {
        supply(&bench, on_core1(name, &shared("1"))).await;
    }
    bench.provisioner.apply(on_core1("two", &shared("2"))).await;
    for name in ["one", "two"] {
        let message = unready(&bench, "OptionalService", name, "Conflict").await;
        assert_mentions(&message, &["OptionalService/one", "OptionalService/two"]);
    }
    assert_eq!(value().await, Some("1".into()));

    supply(&bench, on_core1("two", &shared("1"))).await;
    supply(&bench, on_core1("one", &[])).await;
    assert_eq!(value().await, Some("1".into()));
    supply(&bench, on_core1("two", &[])).await;
    assert_eq!(value().await, None);
}

#[tokio::test]
async fn defaults_and_normalised_values_cause_no_rewrite_even_after_a_restart() {
    let mut bench = Bench::start().await;
    let manifests = testbed::Manifests::objects(
        r#"
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default, creationTimestamp: null, labels: {}}
spec:
  selector: {matchLabels: {app: web}}
  strategy: {}
  template:
    metadata: {labels: {app: web}, creationTimestamp: null}
    spec:
      hostNetwork: false
      tolerations: []
      securityContext: {}
      volumes: [{name: tmp, emptyDir: {}}]
      containers:
        - name: web
          image: example.com/web:1
          args: []
          env: [{name: EMPTY, value: ""}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
          ports: [{containerPort: 80}]
          resources: {requests: {cpu: 1000m, memory: 0.5Gi}, limits: {cpu: 2}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec: {selector: {app: web}, ports: [{port: 80}], clusterIP: ""}
---
apiVersion: v1
kind: Secret
metadata: {name: web, namespace: default}
stringData: {greeting: hello}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web, namespace: default}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: User, name: viewer}]
"#,
    );
    supply(&bench, on_core1("web", &manifests)).await;
    let written = |bench: &Bench| -> Vec<_> {
        bench.traffic.writes().into_iter().filter(|it| it.cluster == "core1" && it.path.ends_with("/web")).collect()
    };
    assert_eq!(written(&bench).len(), manifests.len(), "{:?}", written(&bench));

    bench.traffic.clear();
    bench.core1().patch("Deployment", "default", "web", json!({ "spec": { "replicas": 3 } })).await;
    bench.operator.restart();
    catch_up(&bench).await;
    assert!(written(&bench).is_empty(), "{:?}", written(&bench));

    // A real change is still seen.
    bench.core1().patch("Service", "default", "web", json!({ "spec": { "selector": { "app": "other" } } })).await;
    eventually("the selector is repaired", async || {
        bench.core1().get("Service", "default", "web").await.unwrap()["spec"]["selector"]["app"] == "web"
    })
    .await;
}

#[tokio::test]
async fn a_fight_with_another_controller_backs_off_and_is_reported() {
    let bench = Bench::start().await;
    supply(&bench, on_core1("app", &[config_map("default", "prize", json!({ "holder": "chandler" }))])).await;
    let core1 = bench.core1();

    let mut repair = Duration::ZERO;
    for _ in 0..12 {
        let started = Instant::now();
        core1.patch("ConfigMap", "default", "prize", json!({ "data": { "holder": "rival" } })).await;
        eventually("it is repaired", async || {
            core1.get("ConfigMap", "default", "prize").await.unwrap()["data"]["holder"] == "chandler"
        })
        .await;
        repair = started.elapsed();
    }
    assert!(repair > Duration::from_secs(2), "the last repair took only {repair:?}");
    core1.patch("ConfigMap", "default", "prize", json!({ "data": { "holder": "rival" } })).await;
    eventually("the rival is named", async || {
        unready(&bench, "OptionalService", "app", "Contested").await.contains("prize keeps being changed by testbed")
    })
    .await;
}
