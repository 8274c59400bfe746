//! `diff --plan` names what `diff` names, for a converged fleet.

use super::*;
use crate::{
    requests::{class, offering, request},
    rollouts::with_approval,
    secrets::support::workload,
};

fn settings(name: &str, text: &str) -> Value {
    config_map("app", name, json!({ "text": text }))
}

fn manifest(api_version: &str, kind: &str, name: &str, mut fields: Value) -> Value {
    let metadata = json!({ "name": name, "namespace": "app" });
    json_patch::merge(&mut fields, &json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata }));
    fields
}

/// What has to stay when it is withdrawn, each for another reason.
fn lasting() -> [Value; 3] {
    let storage = json!({ "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } });
    let kept = json!({ "metadata": { "annotations": { "helm.sh/resource-policy": "keep" } } });
    [
        manifest("v1", "PersistentVolumeClaim", "data", json!({ "spec": storage })),
        manifest("v1", "ConfigMap", "kept", kept),
        manifest("networking.k8s.io/v1", "NetworkPolicy", "closed", json!({ "spec": { "podSelector": {} } })),
    ]
}

fn app(more: &[Value]) -> Value {
    let facts = settings("facts", "${{ string(cluster.index) + cluster.apiServer.url + model.images.login }}");
    let manifests: Vec<_> = [facts].into_iter().chain(lasting()).chain(more.iter().cloned()).collect();
    let namespaces = json!([{ "name": "app", "secrets": [{ "name": "token" }] }]);
    let spec = json!({ "clusterNames": ["core1", "edge1"], "wait": false, "managedNamespaces": namespaces, "resources": resources(&manifests) });
    service("app", spec)
}

#[tokio::test]
async fn a_plan_names_the_same_objects_as_a_dry_run_and_asks_no_member_and_no_secret() {
    let mut bench = Bench::supplied().await;
    let (monitoring, payments) = (scenario("namespaces")[0].take(), scenario("namespaces")[1].take());
    let live = app(&[settings("own", "one")]);
    let scratch = object(MANAGED, "scratch", json!({ "clusterNames": ["core1", "core2"], "deletionPolicy": "Delete" }));
    let leader = service(
        "leader",
        json!({ "mode": "Primary", "resources": resources(&[config_map("default", "leader", json!({}))]) }),
    );
    let restart = json!([{ "kind": "Deployment", "name": "api" }]);
    let entry =
        |source: &str| json!([{ "name": "db", "from": { "name": source }, "delivery": "Direct", "restart": restart }]);
    let shop = object(MANAGED, "shop", json!({ "clusterNames": ["core1"], "secrets": entry("db") }));
    // Its access has been Declared, and so stays that.
    let narrow =
        object(MANAGED, "narrow", json!({ "clusterNames": ["core2"], "secretStore": { "access": "Declared" } }));
    bench.provisioner.apply(json!([live, scratch, leader, shop, narrow])).await;
    put_sources(&bench, "app", &["token"]).await;
    put_sources(&bench, "shop", &["db"]).await;
    put_sources(&bench, "narrow", &["more"]).await;
    put_sources(&bench, "payments", &["more"]).await;
    bench.provisioner.put_secret("shop", "other", &[("password", "two")]).await;
    present(bench.core1(), "Secret", "shop", "db").await;
    bench.core1().apply(workload("Deployment", "api")).await;
    ready(&bench, MANAGED, "narrow").await;
    let narrow = edited(&narrow, json!({ "secretStore": null }));
    supply(&bench, narrow.clone()).await;
    for cluster in [bench.core1(), bench.edge1()] {
        present(cluster, "ExternalSecret", "app", "token").await;
    }
    for (kind, name) in
        [(SERVICE, "app"), (SERVICE, "leader"), (MANAGED, "scratch"), (MANAGED, "shop"), ("Platform", "acme")]
    {
        ready(&bench, kind, name).await;
    }
    at_rest(&bench).await;
    bench.operator.kill();

    let (viewer, acme) = (Viewer::new(&bench).await, platform(&bench));
    let all = [&acme, &monitoring, &payments, &live, &scratch, &leader, &shop, &narrow].map(Value::clone);
    let without = |name: &str| all.iter().filter(|it| it["metadata"]["name"] != name).cloned().collect::<Vec<_>>();
    let mut smaller = acme.clone();
    smaller["spec"]["clusters"].as_array_mut().unwrap().remove(1);
    let more = json!({ "secrets": [{ "name": "more" }] });
    let generated = json!([{ "name": "database" }, { "name": "session", "generate": { "keys": [{ "name": "key" }] } }]);
    let one = |object: &Value, spec: Value| vec![edited(object, spec)];
    let cases = [
        (all.to_vec(), "--prune", ""),
        (vec![app(&[settings("own", "two")])], "", "update ConfigMap/app/own on edge1"),
        (vec![app(&[settings("renamed", "one")])], "--cluster core1", "delete ConfigMap/app/own on core1"),
        (
            one(&app(&[settings("own", "two")]), json!({ "rollout": with_approval() })),
            "",
            "update ConfigMap/app/own on core1",
        ),
        (
            one(&live, json!({ "clusterNames": ["core1", "core2"] })),
            "",
            "release PersistentVolumeClaim/app/data on edge1",
        ),
        (without("app"), "--prune", "release NetworkPolicy/app/closed on core1"),
        (one(&scratch, json!({ "clusterNames": ["core1"] })), "", "delete Namespace/scratch on core2"),
        (
            one(&payments, json!({ "secretStore": { "access": "Declared" } })),
            "",
            "revoke Role/payments/chandler:eso-reader on provisioner",
        ),
        (
            one(&payments, json!({ "clusterNames": ["core1"], "suspend": true })),
            "",
            "revoke ServiceAccount/payments/eso-reader-core2 on provisioner",
        ),
        (one(&payments, json!({ "secrets": generated })), "", "create Secret/payments/session on provisioner"),
        (one(&monitoring, json!({ "labels": { "team": "a" } })), "", "update Namespace/monitoring on core2"),
        (one(&narrow, more), "", "update Role/narrow/chandler:eso-reader-core2 on provisioner"),
        (
            one(&narrow, json!({ "secretStore": { "access": "Namespace" } })),
            "",
            "create Role/narrow/chandler:eso-reader on provisioner",
        ),
        (one(&shop, json!({ "secrets": entry("other") })), "", "restart Deployment/shop/api on core1"),
        (
            vec![object(MANAGED, "default", json!({ "clusterNames": ["edge1"] }))],
            "--cluster provisioner",
            "adopt Namespace/default on provisioner",
        ),
        (one(&acme, json!({ "primaryCluster": "core2" })), "", "delete ConfigMap/default/leader on core1"),
        (one(&acme, json!({ "model": { "images": { "login": "3" } } })), "", "update ConfigMap/app/facts on edge1"),
        (one(&leader, json!({ "mode": "All" })), "", "create ConfigMap/default/leader on edge1"),
        (vec![smaller], "", "revoke ServiceAccount/monitoring/eso-reader-core2 on provisioner"),
    ];
    let mut faults = Vec::new();
    for (objects, flags, expected) in &cases {
        faults.extend(viewer.disagreement(objects, flags, expected).await);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));

    // An administrator could reach both, and the operator is not there to make requests of its own.
    std::fs::write(viewer.desk.0.path().join("admin"), bench.provisioner.kubeconfig(Route::Proxied, Auth::AdminToken))
        .unwrap();
    viewer.desk.write("in.yaml", &without("app"));
    bench.traffic.clear();
    assert_eq!(viewer.desk.run("diff --plan --prune -f in.yaml --kubeconfig admin").await.status.code(), Some(1));
    let requests = bench.traffic.requests();
    let is_harmless =
        |it: &testbed::Request| it.cluster == "provisioner" && it.method == "GET" && !it.path.contains("/secrets");
    assert!(!requests.is_empty() && requests.iter().all(is_harmless), "{requests:?}");

    let (_, opened) = viewer.plan(&one(&narrow, json!({ "secretStore": { "access": "Namespace" } })), "").await;
    let access = "may read every Secret of namespace narrow on the provisioner";
    assert_eq!(opened["widened"], json!([{ "access": access, "clusters": ["core2"] }]));
    let (_, closed) = viewer.plan(&one(&payments, json!({ "secretStore": { "access": "Declared" } })), "").await;
    assert_eq!(closed["widened"], json!([]));
}

#[tokio::test]
async fn a_plan_follows_classes_and_requests_as_a_dry_run_does() {
    let (bench, shop) = offering(json!({})).await;
    shop.gets("shop-cart", json!({})).await;
    let viewer = Viewer::new(&bench).await;
    let others = json!({ "requests": { "namespaceSelector": { "matchLabels": { "tenant": "gold" } } } });
    let mut faults = Vec::new();
    for (object, expected) in [
        (request("shop", "shop-cart", json!({})), ""),
        (request("shop", "shop-new", json!({})), "create ResourceQuota/shop-new/quota on core2"),
        (class(json!({ "values": { "pods": 20 } })), "update ResourceQuota/shop-cart/quota on core1"),
        (class(others), "revoke ServiceAccount/shop-cart/eso-reader-core1 on provisioner"),
    ] {
        faults.extend(viewer.disagreement(&[object], "", expected).await);
    }
    let team = |name: &str, labels: Value| json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name, "labels": labels } });
    faults.extend(
        viewer
            .disagreement(
                &[team("shop", json!({}))],
                "",
                "revoke ServiceAccount/shop-cart/eso-reader-core2 on provisioner",
            )
            .await,
    );
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    let (code, plan) = viewer.plan(&[team("blog", json!({ "tenant": "true" }))], "").await;
    assert_eq!(
        (code, &plan["widened"]),
        (1, &json!([{ "access": "the team blog may ask for 5 of NamespaceClass/team" }]))
    );

    // It is held on core1 for having lost the class that placed it.
    supply(&bench, object("NamespaceClass", "core", json!({ "clusterNames": ["core1"] }))).await;
    supply(&bench, object(MANAGED, "held", json!({ "classes": ["core"] }))).await;
    bench.provisioner.apply(object(MANAGED, "held", json!({}))).await;
    unready(&bench, MANAGED, "held", "InvalidSpec").await;
    let (code, plan) = viewer.plan(&[object(MANAGED, "held", json!({ "clusterSelector": {} }))], "").await;
    let access = "may read every Secret of namespace held on the provisioner";
    assert_eq!((code, &plan["widened"]), (1, &json!([{ "access": access, "clusters": ["core2", "edge1"] }])), "{plan}");
    assert!(named(&plan).contains("create Namespace/held on edge1"), "{plan}");
}
