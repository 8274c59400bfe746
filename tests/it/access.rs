//! What each cluster's identity on the provisioner may do, and how it ends.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use testbed::{Page, Site, eventually};

use crate::support::*;

#[tokio::test]
async fn a_cluster_that_leaves_a_placement_is_cut_off_and_the_other_is_not() {
    let bench = Bench::supplied().await;
    bench.provisioner.put_secret("payments", "database", &[("password", "x")]).await;
    let kept = store_client(bench.core1(), "payments", "default").await;
    let dropped = store_client(bench.core2(), "payments", "default").await;
    assert_eq!(read_status(&dropped, "payments", "database").await, 200);

    bench.edit("ManagedNamespace", "payments", json!({ "clusterNames": ["core1"] })).await;
    assert_eq!(ready(&bench, "ManagedNamespace", "payments").await["status"]["totalClusters"], 1);

    cut_off(&dropped, "payments", "database").await;
    assert_eq!(read_status(&kept, "payments", "database").await, 200);
    assert!(!exists(&bench.provisioner, "ServiceAccount", "payments", "eso-reader-core2").await);
    for (kind, name) in [("SecretStore", "default"), ("ExternalSecret", "database"), ("Secret", "eso-reader")] {
        absent(bench.core2(), kind, "payments", name).await;
    }
    assert!(exists(bench.core2(), "Namespace", "", "payments").await);
}

#[tokio::test]
async fn a_revocation_passes_writes_that_hang_in_a_webhook() {
    let (mut bench, webhook) = (Bench::supplied().await, Site::https().await);
    bench.provisioner.put_secret("payments", "database", &[("password", "x")]).await;
    let dropped = store_client(bench.core2(), "payments", "default").await;
    assert_eq!(read_status(&dropped, "payments", "database").await, 200);
    let hook = json!({
        "clientConfig": { "url": format!("{}/review", webhook.url), "caBundle": BASE64_STANDARD.encode(&webhook.ca_pem) },
        "rules": [{ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["namespaces"] }],
        "matchConditions": [{ "name": "slow", "expression": "object.metadata.name.startsWith('slow-')" }],
        "timeoutSeconds": 30,
    });
    install_webhook(&bench.provisioner, "slow", hook).await;
    let probe = json!({ "metadata": { "name": "slow-probe" } });
    eventually("the webhook is in force", async || {
        let answer = bench.provisioner.request("POST", "/api/v1/namespaces?dryRun=All", Some(&probe)).await;
        answer.is_err_and(|error| error.message.contains("slow.example.com"))
    })
    .await;
    webhook.put("/review", Page::Stall);
    let namespace = |at| object("ManagedNamespace", &format!("slow-{at}"), json!({ "clusterNames": [] }));
    // The webhook times out after 30 s, so they must all begin together.
    bench.operator.kill();
    bench.provisioner.apply((0..40).map(namespace).collect::<Value>()).await;
    bench.operator.restart();
    let creates = || {
        let writes = bench.traffic.writes().into_iter().filter(|it| it.path.starts_with("/api/v1/namespaces/slow-"));
        writes.map(|it| it.status).collect::<Vec<_>>()
    };
    eventually("as many writes hang as may be under way", async || creates().len() >= 32).await;

    bench.edit("ManagedNamespace", "payments", json!({ "clusterNames": ["core1"] })).await;

    cut_off(&dropped, "payments", "database").await;
    assert_eq!(creates(), [None; 32]);
}

#[tokio::test]
async fn declared_access_reaches_only_the_listed_secrets_and_none_when_none_is_listed() {
    let bench = Bench::supplied().await;
    for name in ["database", "other"] {
        bench.provisioner.put_secret("payments", name, &[("key", "x")]).await;
    }
    let client = store_client(bench.core1(), "payments", "default").await;

    bench.edit("ManagedNamespace", "payments", json!({ "secretStore": { "access": "Declared" } })).await;
    ready(&bench, "ManagedNamespace", "payments").await;
    cut_off(&client, "payments", "other").await;
    eventually("the listed one is read", async || read_status(&client, "payments", "database").await == 200).await;
    let list = client.request("GET", "/api/v1/namespaces/payments/secrets", None).await;
    assert_eq!(list.unwrap_err().code, Some(403));

    bench.edit("ManagedNamespace", "payments", json!({ "secrets": null })).await;
    cut_off(&client, "payments", "database").await;
    assert_eq!(read_status(&client, "payments", "other").await, 403);
}

#[tokio::test]
async fn a_writer_pushes_secrets_but_cannot_obtain_a_token_that_never_expires() {
    let bench = Bench::start().await;
    bench.provisioner.apply(object("ManagedNamespace", "vault", json!({ "secretStore": { "writer": true } }))).await;
    ready(&bench, "ManagedNamespace", "vault").await;
    let writer = store_client(bench.core1(), "vault", "writer").await;
    let path = "/api/v1/namespaces/vault/secrets";

    let plain = json!({ "metadata": { "name": "pushed" }, "stringData": { "key": "x" } });
    let pushed = writer.request("POST", path, Some(&plain)).await.unwrap();
    writer.request("PUT", &format!("{path}/pushed"), Some(&pushed)).await.unwrap();
    writer.request("DELETE", &format!("{path}/pushed"), None).await.unwrap();

    let metadata = json!({ "name": "forever", "annotations": { "kubernetes.io/service-account.name": "default" } });
    let forever = json!({ "metadata": metadata, "type": "kubernetes.io/service-account-token" });
    let refusal = writer.request("POST", path, Some(&forever)).await.unwrap_err();
    assert_mentions(&refusal.message, &["may not write service-account-token"]);
    let mint = writer.request("POST", "/api/v1/namespaces/vault/serviceaccounts/default/token", Some(&json!({}))).await;
    assert_eq!(mint.unwrap_err().code, Some(403));

    bench.edit("ManagedNamespace", "vault", json!({ "secretStore": { "writer": false } })).await;
    cut_off(&writer, "vault", "pushed").await;
    absent(bench.core1(), "SecretStore", "vault", "writer").await;
}

#[tokio::test]
async fn a_guarded_namespace_gets_only_a_declared_reader_that_names_no_kubeconfig() {
    let bench = Bench::start().await;
    let (kind, name) = ("ManagedNamespace", "chandler-system");
    bench.provisioner.put_secret(name, "registry", &[("key", "x")]).await;
    bench.provisioner.apply(object(kind, name, json!({ "secretStore": { "access": "Namespace" } }))).await;
    assert_mentions(&unready(&bench, kind, name, "StoreRefused").await, &["guarded", "Declared"]);
    present(bench.core1(), "Namespace", "", name).await;
    assert!(bench.traffic.mints().is_empty());

    let declared =
        json!({ "secretStore": { "access": "Declared", "writer": true }, "secrets": [{ "name": "registry" }] });
    bench.edit(kind, name, declared).await;
    assert_mentions(&unready(&bench, kind, name, "StoreRefused").await, &["writer"]);
    let reader = store_client(bench.core1(), name, "default").await;
    assert_eq!(read_status(&reader, name, "registry").await, 200);
    assert_eq!(read_status(&reader, name, "core2-kubeconfig").await, 403);
    assert!(!exists(&bench.provisioner, "ServiceAccount", name, "eso-writer-core1").await);

    let greedy = json!({ "secretStore": { "writer": false }, "secrets": [{ "name": "registry" }, { "name": "core2-kubeconfig" }] });
    bench.edit(kind, name, greedy).await;
    assert_mentions(&unready(&bench, kind, name, "StoreRefused").await, &["core2-kubeconfig"]);
    cut_off(&reader, name, "registry").await;
    cut_off(&reader, name, "core2-kubeconfig").await;
    assert!(!exists(bench.core1(), "ExternalSecret", name, "core2-kubeconfig").await);

    let metadata = json!({ "name": "forever", "annotations": { "kubernetes.io/service-account.name": "chandler" } });
    let token = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "kubernetes.io/service-account-token" });
    bench.edit(kind, name, json!({ "secrets": [{ "name": "forever" }], "resources": [{ "target": "Provisioner", "manifest": token }] })).await;
    assert_mentions(&unready(&bench, kind, name, "StoreRefused").await, &["spec.resources[0]"]);
    assert!(!exists(&bench.provisioner, "Secret", name, "forever").await);
}

#[tokio::test]
async fn a_namespace_that_comes_to_hold_a_kubeconfig_is_revoked_even_while_suspended() {
    let bench = Bench::supplied().await;
    let client = store_client(bench.core1(), "payments", "default").await;
    bench.edit("ManagedNamespace", "payments", json!({ "suspend": true })).await;

    let mut platform = platform(&bench);
    platform["spec"]["clusters"][2]["kubeconfigSecretRef"]["namespace"] = "payments".into();
    bench.provisioner.apply(platform).await;
    unready(&bench, "ManagedNamespace", "payments", "StoreRefused").await;
    cut_off(&client, "payments", "edge1-kubeconfig").await;

    bench.edit("ManagedNamespace", "payments", json!({ "suspend": false })).await;
    absent(bench.core1(), "Secret", "payments", "eso-reader").await;
    assert!(exists(bench.core1(), "ExternalSecret", "payments", "database").await, "workloads keep their copy");
}

#[tokio::test]
async fn a_suspended_namespace_changes_nothing_on_clusters_and_its_access_only_shrinks() {
    let bench = Bench::supplied().await;
    let dropped = store_client(bench.core2(), "payments", "default").await;
    let changes = json!({
        "suspend": true,
        "clusterNames": ["core1", "edge1"],
        "labels": { "new": "label" },
        "secretStore": { "writer": true },
    });
    bench.edit("ManagedNamespace", "payments", changes).await;
    unready(&bench, "ManagedNamespace", "payments", "Suspended").await;
    cut_off(&dropped, "payments", "database").await;
    catch_up(&bench).await;

    assert!(exists(bench.core2(), "SecretStore", "payments", "default").await);
    assert!(!exists(bench.edge1(), "Namespace", "", "payments").await);
    assert!(bench.core1().get("Namespace", "", "payments").await.unwrap()["metadata"]["labels"]["new"].is_null());
    let accounts = bench.provisioner.list("ServiceAccount", "payments").await;
    let ours: Vec<_> =
        accounts.iter().filter_map(|it| it["metadata"]["name"].as_str()).filter(|it| *it != "default").collect();
    assert_eq!(ours, ["eso-reader-core1"]);

    bench.edit("ManagedNamespace", "payments", json!({ "suspend": false })).await;
    ready(&bench, "ManagedNamespace", "payments").await;
    assert!(exists(bench.edge1(), "SecretStore", "payments", "writer").await);
    assert!(!exists(bench.core2(), "SecretStore", "payments", "default").await);
}

#[tokio::test]
async fn a_declared_secret_is_revoked_even_while_the_model_is_broken() {
    let bench = Bench::start().await;
    let data = json!({ "model": "${{ toJson(model) }}" });
    let settings = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "settings" }, "data": data });
    let spec = json!({ "secretStore": { "access": "Declared" }, "secrets": [{ "name": "a" }, { "name": "b" }], "resources": [{ "manifest": settings }] });
    supply(&bench, object("ManagedNamespace", "web", spec)).await;
    put_sources(&bench, "web", &["b"]).await;
    present(bench.core1(), "ExternalSecret", "web", "b").await;
    let client = store_client(bench.core1(), "web", "default").await;

    bench.edit("Platform", "acme", json!({ "modelFrom": [{ "configMapRef": { "name": "missing" } }] })).await;
    unready(&bench, "ManagedNamespace", "web", "InvalidModel").await;
    bench.edit("ManagedNamespace", "web", json!({ "secrets": [{ "name": "a" }] })).await;
    cut_off(&client, "web", "b").await;
    assert_eq!(read_status(&client, "web", "a").await, 404);
    assert!(exists(bench.core1(), "ExternalSecret", "web", "b").await);
}
