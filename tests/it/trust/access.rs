//! Access is as wide as it should be, and no wider.

use std::time::{Duration, Instant};

use testbed::{Auth, Route};

use super::*;

#[tokio::test]
async fn a_token_reads_only_its_namespace_and_cannot_write_or_renew_itself() {
    let bench = Bench::supplied().await;
    let reader = store_client(bench.core1(), "payments", "default").await;
    assert_eq!(read_status(&reader, "payments", "none").await, 404);
    let body = json!({ "metadata": { "name": "mine" }, "spec": {} });
    for (method, path) in [
        ("GET", "monitoring/secrets"),
        ("GET", "chandler-system/secrets/core2-kubeconfig"),
        ("GET", "chandler-system/secrets/chandler-key"),
        ("POST", "payments/secrets"),
        ("POST", "payments/serviceaccounts/eso-reader-core1/token"),
    ] {
        let answer = reader
            .request(method, &format!("/api/v1/namespaces/{path}"), Some(&body).filter(|_| method == "POST"))
            .await;
        assert_eq!(answer.unwrap_err().code, Some(403), "{method} {path}");
    }
}

#[tokio::test]
async fn the_operators_account_cannot_delete_a_namespace_of_the_provisioner() {
    let bench = Bench::supplied().await;
    let operator = bench.provisioner.client_with(&bench.operator.token);
    assert_eq!(operator.request("DELETE", "/api/v1/namespaces/payments", None).await.unwrap_err().code, Some(403));
}

#[tokio::test]
async fn where_tokens_are_kept_in_secrets_a_cluster_reads_only_what_is_declared() {
    let bench = Bench::supplied().await;
    let reader = store_client(bench.core1(), "payments", "default").await;
    let annotations = json!({ "openshift.io/internal-registry-auth-token.service-account": "eso-reader-core2" });
    let metadata =
        json!({ "namespace": "payments", "name": "eso-reader-core2-dockercfg-x", "annotations": annotations });
    bench.provisioner.apply(json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata })).await;

    assert_mentions(&unready(&bench, "ManagedNamespace", "payments", "StoreRefused").await, &["OpenShift", "Declared"]);
    cut_off(&reader, "payments", "eso-reader-core2-dockercfg-x").await;
    // The narrow grant may come after the wide one has gone.
    eventually("the declared one may be read", async || read_status(&reader, "payments", "database").await == 200)
        .await;
    assert_eq!(read_status(&reader, "payments", "eso-reader-core2-dockercfg-x").await, 403);
    bench.edit("ManagedNamespace", "payments", json!({ "secretStore": { "access": "Declared" } })).await;
    ready(&bench, "ManagedNamespace", "payments").await;
}

#[tokio::test]
async fn a_deleted_account_of_a_suspended_owner_comes_back() {
    let bench = Bench::supplied().await;
    bench.edit("ManagedNamespace", "payments", json!({ "suspend": true })).await;
    wait_for(&bench, "ManagedNamespace", "payments", "Ready", "True", Some("Suspended")).await;
    let old = bench.core1().secret_value("payments", "eso-reader", "token").await;
    bench.provisioner.delete("ServiceAccount", "payments", "eso-reader-core1").await;
    eventually("a new token works", async || {
        bench.core1().secret_value("payments", "eso-reader", "token").await != old
            && read_status(&store_client(bench.core1(), "payments", "default").await, "payments", "none").await == 404
    })
    .await;
}

#[tokio::test]
async fn a_role_that_someone_keeps_widening_is_narrowed_at_once_every_time() {
    let bench = Bench::supplied().await;
    let role = bench.provisioner.list("Role", "payments").await.remove(0);
    let (name, started) = (role["metadata"]["name"].as_str().unwrap(), Instant::now());
    for _ in 0..17 {
        let rules = json!({ "rules": [{ "apiGroups": [""], "resources": ["secrets"], "verbs": ["*"] }] });
        bench.provisioner.patch("Role", "payments", name, rules).await;
        eventually("it is narrowed", async || {
            present(&bench.provisioner, "Role", "payments", name).await["rules"] == role["rules"]
        })
        .await;
    }
    // For another object, the last pause alone would be a minute.
    assert!(started.elapsed() < Duration::from_secs(30), "{:?}", started.elapsed());
}

#[tokio::test]
async fn nothing_is_granted_among_clusters_that_have_not_been_listed() {
    let bench = Bench::empty().await;
    let core1 = platform(&bench)["spec"]["clusters"][0].take();
    let is_search = |request: &testbed::Request| request.path.ends_with("/namespaces/fleet/secrets");
    bench.provisioner.proxy.answer_when(500, is_search);
    discovering(
        &bench,
        json!([{ "secrets": { "namespaces": ["fleet"], "selector": { "matchLabels": { "member": "yes" } } } }]),
        json!([core1]),
    )
    .await;
    let kubeconfig = bench.core2().kubeconfig(Route::Proxied, Auth::AdminToken);
    bench.provisioner.put_secret("fleet", "blue", &[("value", &kubeconfig)]).await;
    let label = json!({ "metadata": { "labels": { "member": "yes" } } });
    bench.provisioner.patch("Secret", "fleet", "blue", label).await;

    let spec = json!({ "secretStore": { "access": "Declared" }, "secrets": [{ "name": "blue" }] });
    bench.provisioner.apply(object("ManagedNamespace", "fleet", spec)).await;
    assert_mentions(&unready(&bench, "ManagedNamespace", "fleet", "NotDiscovered").await, &["not listed yet"]);
    bench.provisioner.proxy.heal().await;
    unready(&bench, "ManagedNamespace", "fleet", "StoreRefused").await;
    let mut roles = bench.traffic.writes().into_iter().filter(|it| it.path.contains("/fleet/roles"));
    assert!(roles.all(|write| !write.json()["rules"].to_string().contains("blue")));
}
