//! Objects that other controllers, people and defaults have a hand in too.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

fn workload(kind: &str, spec: Value) -> Value {
    let mut workload = crate::secrets::support::workload(kind, "api");
    workload["metadata"]["namespace"] = "default".into();
    json_patch::merge(&mut workload["spec"], &spec);
    workload
}

fn container(container: Value) -> Value {
    let mut whole = json!({ "name": "app", "image": "app" });
    json_patch::merge(&mut whole, &container);
    json!({ "template": { "spec": { "containers": [whole] } } })
}

/// Changes something else of each manifest, and waits until that is applied.
async fn declare_again(bench: &Bench, manifests: &[Value]) {
    let mut manifests = manifests.to_vec();
    let round = bench.traffic.requests().len().to_string();
    manifests.iter_mut().for_each(|it| it["metadata"]["labels"]["round"] = round.as_str().into());
    declare(bench, &manifests).await;
}

async fn field(bench: &Bench, [kind, name]: [&str; 2], pointer: &str) -> Value {
    present(bench.core1(), kind, "default", name).await.pointer(pointer).cloned().unwrap_or_default()
}

#[tokio::test]
async fn replicas_are_left_to_an_autoscaler_but_not_to_a_person() {
    let bench = start().await;
    let autoscaler = bench.core1().run_controllers(&["horizontal-pod-autoscaler"]).await;
    let kinds = ["Deployment", "StatefulSet"];
    let manifests = |replicas: u32| kinds.map(|kind| workload(kind, json!({ "replicas": replicas })));
    declare(&bench, &manifests(1)).await;
    for kind in kinds {
        let target = json!({ "apiVersion": "apps/v1", "kind": kind, "name": "api" });
        let spec = json!({ "scaleTargetRef": target, "minReplicas": 4, "maxReplicas": 8 });
        bench.core1().apply(json!({ "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": { "name": kind.to_lowercase() }, "spec": spec })).await;
        becomes(bench.core1(), [kind, "default", "api"], "/spec/replicas", 4).await;
    }
    drop(autoscaler);
    catch_up(&bench).await;
    assert_eq!(writes_to(&bench, "core1", "/api").len(), 2);
    declare_again(&bench, &manifests(2)).await;
    for kind in kinds {
        assert_eq!(field(&bench, [kind, "api"], "/spec/replicas").await, 4);
    }

    bench.core1().kubectl(&["scale", "deployment/api", "--replicas=9"]).await.success();
    becomes(bench.core1(), ["Deployment", "default", "api"], "/spec/replicas", 2).await;
    declare(&bench, &manifests(0)).await;
    assert_eq!(field(&bench, ["StatefulSet", "api"], "/spec/replicas").await, 0);
}

#[tokio::test]
async fn what_a_controller_puts_in_a_placeholder_stays_and_a_stated_ca_is_repaired() {
    let bench = start().await;
    let aggregator = bench.core1().run_controllers(&["clusterrole-aggregation"]).await;
    let [injected, stated] = [bench.core1(), bench.core2()].map(|it| BASE64_STANDARD.encode(it.ca_pem()));
    let webhook = |kind: &str, name: &str, ca: &str| {
        let hook = json!({ "name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": { "url": "https://127.0.0.1:1", "caBundle": ca } });
        json!({ "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": { "name": name }, "webhooks": [hook] })
    };
    let mut converted = definition("Gadget", "Cluster");
    let client = json!({ "url": "https://127.0.0.1:1", "caBundle": "" });
    converted["spec"]["conversion"] =
        json!({ "strategy": "Webhook", "webhook": { "conversionReviewVersions": ["v1"], "clientConfig": client } });
    let in_hook = "/webhooks/0/clientConfig/caBundle";
    let cases = [
        (webhook("ValidatingWebhookConfiguration", "empty", "Cg=="), in_hook, &injected),
        (webhook("MutatingWebhookConfiguration", "empty", "Cg=="), in_hook, &injected),
        (webhook("ValidatingWebhookConfiguration", "stated", &stated), in_hook, &stated),
        (converted, "/spec/conversion/webhook/clientConfig/caBundle", &injected),
        (
            typed_secret("default", "serving", "kubernetes.io/tls", &[("tls.crt", ""), ("tls.key", "")]),
            "/data/tls.crt",
            &injected,
        ),
    ];
    let role = yaml("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: sum}, rules: [],
        aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}]}}");
    let manifests: Vec<_> = cases.iter().map(|case| case.0.clone()).chain([role]).collect();
    declare(&bench, &manifests).await;
    let id =
        |manifest: &Value| [&manifest["kind"], &manifest["metadata"]["name"]].map(|it| it.as_str().unwrap().to_owned());
    for (manifest, pointer, _) in &cases {
        let patch = json!([{ "op": "add", "path": pointer, "value": injected }]).to_string();
        bench
            .core1()
            .kubectl(&[
                "patch",
                &id(manifest).join("/"),
                "--type=json",
                "--field-manager=cainjector",
                "--patch",
                &patch,
            ])
            .await
            .success();
    }
    eventually("the role is filled", async || field(&bench, ["ClusterRole", "sum"], "/rules/0").await.is_object())
        .await;
    catch_up(&bench).await;
    assert_eq!(writes_to(&bench, "core1", "/empty").len(), 2);
    drop(aggregator);
    declare_again(&bench, &manifests).await;
    for (manifest, pointer, expected) in &cases {
        assert_eq!(field(&bench, id(manifest).each_ref().map(String::as_str), pointer).await, **expected, "{manifest}");
    }
    assert!(field(&bench, ["ClusterRole", "sum"], "/rules/0").await.is_object());
}

#[tokio::test]
async fn an_edit_that_an_apply_alone_cannot_undo_is_repaired() {
    let bench = start().await;
    let service = |name: &str, ports: Value| json!({ "apiVersion": "v1", "kind": "Service", "metadata": { "name": name, "namespace": "default" }, "spec": { "type": "NodePort", "ports": ports } });
    let probe = json!({ "httpGet": { "port": 80 } });
    let deployment = workload(
        "Deployment",
        container(
            json!({ "ports": [{ "name": "http", "containerPort": 80 }], "env": [{ "name": "MODE", "value": "live" }], "livenessProbe": probe }),
        ),
    );
    let named =
        service("named", json!([{ "name": "http", "port": 80, "nodePort": 30_080 }, { "name": "https", "port": 443 }]));
    declare(&bench, &[named, service("unnamed", json!([{ "port": 80 }])), deployment]).await;
    let sidecar = json!([{ "op": "add", "path": "/spec/template/spec/containers/-", "value": { "name": "proxy", "image": "proxy", "ports": [{ "containerPort": 9 }] } }]);
    bench
        .core1()
        .kubectl(&["patch", "deployment/api", "--type=json", "--field-manager=mesh", "--patch", &sidecar.to_string()])
        .await
        .success();

    let of_app = |rest: &str| format!("/spec/template/spec/containers/0/{rest}");
    let from_field = json!({ "name": "MODE", "valueFrom": { "fieldRef": { "fieldPath": "metadata.name" } } });
    for ([kind, name], pointer, edited) in [
        (["Service", "named"], "/spec/ports/0/port".to_owned(), json!(8080)),
        (["Service", "unnamed"], "/spec/ports/0/port".to_owned(), json!(8080)),
        (["Deployment", "api"], of_app("ports/0/containerPort"), json!(8080)),
        (["Deployment", "api"], of_app("env/0"), from_field),
        (["Deployment", "api"], of_app("livenessProbe"), json!({ "exec": { "command": ["true"] } })),
    ] {
        let before = field(&bench, [kind, name], &pointer).await;
        let patch = json!([{ "op": "replace", "path": pointer, "value": edited }]).to_string();
        bench
            .core1()
            .kubectl(&["patch", kind, name, "--type=json", "--field-manager=kubectl-edit", "--patch", &patch])
            .await
            .success();
        becomes(bench.core1(), [kind, "default", name], &pointer, before).await;
    }
    assert_eq!(field(&bench, ["Service", "named"], "/spec/ports").await.as_array().unwrap().len(), 2);
    assert_eq!(field(&bench, ["Deployment", "api"], "/spec/template/spec/containers/1/ports/0/containerPort").await, 9);
    assert_eq!(deletes(&bench).len(), 0);
}

#[tokio::test]
async fn a_change_that_the_servers_own_defaults_contradict_is_applied() {
    let bench = start().await;
    declare(&bench, &[workload("Deployment", json!({})), workload("StatefulSet", json!({}))]).await;
    let changed = [
        workload("Deployment", json!({ "strategy": { "type": "Recreate" } })),
        workload("StatefulSet", json!({ "updateStrategy": { "type": "OnDelete" } })),
    ];
    let said = Workstation::new().diff(&bench, &[app(json!({ "resources": resources(&changed) }))]).await;
    assert_mentions(&said, &["update Deployment/default/api", "Recreate"]);
    declare(&bench, &changed).await;
    assert_eq!(field(&bench, ["Deployment", "api"], "/spec/strategy").await, json!({ "type": "Recreate" }));
    assert_eq!(field(&bench, ["StatefulSet", "api"], "/spec/updateStrategy").await, json!({ "type": "OnDelete" }));
    assert_eq!(deletes(&bench).len(), 0);
}

#[tokio::test]
async fn what_leaves_the_manifest_of_an_adopted_object_goes_and_what_was_never_in_it_stays() {
    let bench = start().await;
    bench.edit("Platform", "acme", json!({ "adoptExisting": true })).await;
    let desk = Workstation::new();
    let probed =
        container(json!({ "livenessProbe": { "httpGet": { "port": 80 } }, "ports": [{ "containerPort": 80 }] }));
    let settings = |name, keys: &[&str]| config_map("default", name, keys.iter().map(|key| (*key, "1")).collect());
    for (flag, objects) in [
        ("false", vec![settings("client", &["a", "b", "c"]), workload("Deployment", probed.clone())]),
        ("true", vec![settings("server", &["a", "b", "c"])]),
    ] {
        desk.write("old.yaml", &objects);
        let file = desk.0.path().join("old.yaml");
        bench
            .core1()
            .kubectl(&["apply", &format!("--server-side={flag}"), "--filename", file.to_str().unwrap()])
            .await
            .success();
    }
    declare(
        &bench,
        &[settings("client", &["a", "b"]), settings("server", &["a", "b"]), workload("Deployment", probed)],
    )
    .await;
    declare(&bench, &[settings("client", &["a"]), settings("server", &["a"]), workload("Deployment", json!({}))]).await;
    for name in ["client", "server"] {
        assert_eq!(field(&bench, ["ConfigMap", name], "/data").await, json!({ "a": "1", "c": "1" }));
    }
    let left = field(&bench, ["Deployment", "api"], "/spec/template/spec/containers/0").await;
    assert!(left["livenessProbe"].is_null() && left["ports"].is_null(), "{left}");
}

#[tokio::test]
async fn a_list_is_its_items() {
    let bench = start().await;
    let typed = json!({ "apiVersion": "v1", "kind": "ConfigMapList", "items": [{ "metadata": { "name": "b", "namespace": "default" } }] });
    declare(
        &bench,
        &[json!({ "apiVersion": "v1", "kind": "List", "items": [config_map("default", "a", json!({})), typed] })],
    )
    .await;
    assert!(
        exists(bench.core1(), "ConfigMap", "default", "a").await
            && exists(bench.core1(), "ConfigMap", "default", "b").await
    );
    let nameless =
        json!({ "apiVersion": "v1", "kind": "List", "items": [{ "apiVersion": "v1", "kind": "ConfigMap" }] });
    bench.provisioner.apply(app(json!({ "resources": resources(&[nameless]) }))).await;
    assert_mentions(
        &unready(&bench, SERVICE, "app", "InvalidSpec").await,
        &["spec.resources[0].manifest.items[0].metadata.name"],
    );
}

#[tokio::test]
async fn what_the_cluster_made_or_added_to_an_account_stays() {
    let bench = start().await;
    let secrets = |names: &[&str]| names.iter().map(|name| json!({ "name": name })).collect::<Value>();
    let accounts = |names: &[&str]| {
        ["default", "builder"].map(|name| json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": name, "namespace": "default" }, "imagePullSecrets": secrets(names), "automountServiceAccountToken": false }))
    };
    let uid = field(&bench, ["ServiceAccount", "default"], "/metadata/uid").await;
    declare(&bench, &accounts(&["old"])).await;
    for name in ["default", "builder"] {
        bench
            .core1()
            .patch("ServiceAccount", "default", name, json!({ "imagePullSecrets": secrets(&["added"]) }))
            .await;
        becomes(bench.core1(), ["ServiceAccount", "default", name], "/imagePullSecrets", secrets(&["added", "old"]))
            .await;
    }
    declare(&bench, &accounts(&["new"])).await;
    assert_eq!(field(&bench, ["ServiceAccount", "builder"], "/imagePullSecrets").await, secrets(&["added", "new"]));
    let [default, mut builder] = accounts(&["new"]);
    builder.as_object_mut().unwrap().remove("imagePullSecrets");
    declare(&bench, &[default, builder]).await;
    assert_eq!(field(&bench, ["ServiceAccount", "builder"], "/imagePullSecrets").await, secrets(&["added"]));

    declare(&bench, &[]).await;
    let left = present(bench.core1(), "ServiceAccount", "default", "default").await;
    assert_eq!([&left["metadata"]["uid"], &left["imagePullSecrets"]], [&uid, &secrets(&["added"])]);
    assert!(left["automountServiceAccountToken"].is_null() && left["metadata"]["labels"].is_null(), "{left}");
    assert!(!exists(bench.core1(), "ServiceAccount", "default", "builder").await);
}

#[tokio::test]
async fn a_binding_is_replaced_when_its_role_changes_and_a_role_of_the_clusters_own_is_never_deleted() {
    let bench = start().await;
    let kinds = ["RoleBinding", "ClusterRoleBinding"];
    let bindings = |role: &str| {
        let (role, subjects) =
            (json!({ "kind": "ClusterRole", "name": role }), json!([{ "kind": "Group", "name": "team" }]));
        kinds.map(|kind| json!({ "apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": { "name": "team", "namespace": "default" }, "roleRef": role, "subjects": subjects }))
    };
    let view = yaml(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: view, annotations: {chandler.dev/adopt: 'true'}}}",
    );
    declare(&bench, &[&bindings("admin")[..], &[view]].concat()).await;
    let said = Workstation::new().diff(&bench, &[app(json!({ "resources": resources(&bindings("view")) }))]).await;
    assert_mentions(&said, &["replace RoleBinding/default/team", "release ClusterRole/view"]);
    declare(&bench, &bindings("view")).await;
    for kind in kinds {
        assert_eq!(field(&bench, [kind, "team"], "/roleRef/name").await, "view");
    }
    assert!(exists(bench.core1(), "ClusterRole", "", "view").await);
}

#[tokio::test]
async fn an_ignored_field_is_set_once_and_then_left_to_others() {
    let bench = start().await;
    let spec = |tag: &str, paths: &[&str]| {
        let deployment = workload("Deployment", container(json!({ "image": format!("app:{tag}"), "args": [tag] })));
        app(
            json!({ "resources": resources(&[deployment]), "ignore": [{ "target": { "kind": "Deployment" }, "paths": paths }] }),
        )
    };
    let (image, args) = ("/spec/template/spec/containers/app/image", "/spec/template/spec/containers/0/args/0");
    supply(&bench, spec("1", &[image])).await;
    bench.core1().kubectl(&["set", "image", "deployment/api", "app=app:promoted"]).await.success();
    catch_up(&bench).await;
    assert_eq!(writes_to(&bench, "core1", "/deployments/api").len(), 1);
    supply(&bench, spec("2", &[image])).await;
    assert_eq!(field(&bench, ["Deployment", "api"], &image.replace("app", "0")).await, "app:promoted");
    assert_eq!(field(&bench, ["Deployment", "api"], args).await, "2");

    bench.provisioner.apply(spec("2", &["/metadata/labels"])).await;
    assert_mentions(&unready(&bench, SERVICE, "app", "InvalidSpec").await, &["spec.ignore[0].paths[0]"]);
}
