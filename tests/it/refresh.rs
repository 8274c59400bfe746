//! ClusterSecretRefresh: where tokens go, and when they are renewed.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use testbed::{Cluster, eventually};

use crate::support::*;

fn account(namespace: &str, name: &str, labels: Value, annotations: Value) -> Value {
    let metadata = json!({ "namespace": namespace, "name": name, "labels": labels, "annotations": annotations });
    json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata })
}

fn refresh(name: &str, mut spec: Value) -> Value {
    spec["serviceAccountSelector"] = json!({ "matchLabels": { "deliver": "yes" } });
    object("ClusterSecretRefresh", name, spec)
}

async fn token(cluster: &Cluster, namespace: &str, name: &str) -> String {
    eventually("the token arrives", async || cluster.secret_value(namespace, name, "token").await).await
}

/// Who the provisioner takes the token for, if it accepts it.
async fn user(bench: &Bench, token: &str) -> Option<String> {
    let review = json!({ "spec": { "token": token } });
    let answer = bench.provisioner.request("POST", "/apis/authentication.k8s.io/v1/tokenreviews", Some(&review)).await;
    answer.unwrap()["status"]["user"]["username"].as_str().map(str::to_owned)
}

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_token_is_minted_only_where_its_namespace_exists_and_as_soon_as_it_does() {
    let bench = Bench::start().await;
    bench.provisioner.create_namespace("ci").await;
    bench.core1().create_namespace("ci").await;
    bench.provisioner.apply(account("ci", "builder", json!({ "deliver": "yes" }), json!({}))).await;
    bench.provisioner.apply(account("ci", "unlabelled", json!({}), json!({}))).await;
    bench.provisioner.apply(refresh("ci", json!({}))).await;

    let status = ready(&bench, "ClusterSecretRefresh", "ci").await["status"].take();
    assert_eq!(status["tokens"], 1);
    let hours_left = |field: &str| time(&status[field]).duration_since(Timestamp::now()).as_secs_f64() / 3600.0;
    assert!((11.9..=12.0).contains(&hours_left("earliestExpiry")) && (7.1..=8.0).contains(&hours_left("nextRenewal")));
    let first = token(bench.core1(), "ci", "builder").await;
    assert_eq!(user(&bench, &first).await.unwrap(), "system:serviceaccount:ci:builder");
    assert_eq!(bench.traffic.mints().len(), 1, "{:?}", bench.traffic.mints());
    assert!(!exists(bench.core2(), "Namespace", "", "ci").await);

    bench.edge1().create_namespace("ci").await;
    assert_ne!(token(bench.edge1(), "ci", "builder").await, first);
    assert_eq!(bench.traffic.mints().len(), 2);

    let pin = json!({ "deliver": "yes", "chandler.dev/cluster": "Edge1" });
    bench.provisioner.apply(account("ci", "builder", pin, json!({ "chandler.dev/secret-name": "renamed" }))).await;
    token(bench.edge1(), "ci", "renamed").await;
    absent(bench.edge1(), "Secret", "ci", "builder").await;
    absent(bench.core1(), "Secret", "ci", "builder").await;
    assert!(!exists(bench.core1(), "Secret", "ci", "renamed").await);

    bench.provisioner.delete("ClusterSecretRefresh", "", "ci").await;
    absent(bench.edge1(), "Secret", "ci", "renamed").await;
}

#[tokio::test]
async fn tokens_are_renewed_on_time_with_no_moment_without_one_even_while_suspended() {
    let bench = Bench::supplied().await;
    bench.edit("ManagedNamespace", "payments", json!({ "suspend": true })).await;
    bench.edit("Platform", "acme", json!({ "tokens": { "refreshInterval": "10s" } })).await;
    let store = bench.core1().get("SecretStore", "payments", "default").await.unwrap();

    let mut issued = Vec::new();
    eventually("the token is renewed twice", async || {
        let secret = bench.core1().get("Secret", "payments", "eso-reader").await.expect("the Secret is always there");
        let token = bench.core1().secret_value("payments", "eso-reader", "token").await.unwrap();
        assert_eq!(read_status(&bench.provisioner.client_with(&token), "payments", "none").await, 404);
        issued.push(time(&secret["metadata"]["annotations"]["chandler.dev/issued-at"]));
        issued.dedup();
        issued.len() == 3
    })
    .await;
    let gap = issued[2].duration_since(issued[1]).unsigned_abs();
    assert!((Duration::from_secs(9)..=Duration::from_secs(13)).contains(&gap), "{issued:?}");

    bench.edit("Platform", "acme", json!({ "tokens": { "ttl": "48h", "refreshInterval": "10s" } })).await;
    eventually("a new ttl takes effect", async || {
        let secret = present(bench.core1(), "Secret", "payments", "eso-reader").await;
        time(&secret["metadata"]["annotations"]["chandler.dev/expires-at"]).duration_since(Timestamp::now()).as_hours()
            == 47
    })
    .await;
    catch_up(&bench).await;
    assert_eq!(bench.core1().get("SecretStore", "payments", "default").await.unwrap(), store, "ESO need not retry");
    assert_eq!(present(&bench.provisioner, "ClusterSecretRefresh", "", "acme").await["spec"]["refreshInterval"], "10s");
}

#[tokio::test]
async fn a_suspended_refresh_mints_nothing_until_it_is_resumed() {
    let bench = Bench::supplied().await;
    bench.edit("ClusterSecretRefresh", "acme", json!({ "suspend": true })).await;
    wait_for(&bench, "ClusterSecretRefresh", "acme", "Ready", "True", Some("Suspended")).await;
    bench.traffic.clear();

    bench.core1().delete("Secret", "payments", "eso-reader").await;
    assert_mentions(
        &unready(&bench, "ManagedNamespace", "payments", "Suspended").await,
        &["core1", "ClusterSecretRefresh/acme"],
    );
    assert!(bench.traffic.mints().is_empty());

    bench.edit("ClusterSecretRefresh", "acme", json!({ "suspend": false })).await;
    token(bench.core1(), "payments", "eso-reader").await;
}

#[tokio::test]
async fn of_two_refreshes_that_want_one_secret_the_first_keeps_it() {
    let bench = Bench::supplied().await;
    bench.provisioner.apply(account("payments", "batch", json!({ "deliver": "yes" }), json!({}))).await;
    bench.provisioner.apply(refresh("zebra", json!({}))).await;
    ready(&bench, "ClusterSecretRefresh", "zebra").await;
    let first = token(bench.core1(), "payments", "batch").await;

    bench.provisioner.apply(refresh("aardvark", json!({ "tokenTTL": "1h", "audiences": ["vault"] }))).await;
    let message = unready(&bench, "ClusterSecretRefresh", "aardvark", "Conflict").await;
    assert_mentions(&message, &["Secret/payments/batch", "zebra", "aardvark"]);
    ready(&bench, "ClusterSecretRefresh", "zebra").await;
    assert_eq!(token(bench.core1(), "payments", "batch").await, first);

    bench.provisioner.delete("ClusterSecretRefresh", "", "zebra").await;
    ready(&bench, "ClusterSecretRefresh", "aardvark").await;
    let second = token(bench.core1(), "payments", "batch").await;
    assert_ne!(second, first);
    assert_eq!(bench.traffic.mints().pop().unwrap().json()["spec"]["audiences"], json!(["vault"]));
    assert_eq!(user(&bench, &second).await, None, "it is for another audience than the provisioner");
}

#[tokio::test]
async fn no_token_is_minted_for_an_account_in_a_guarded_namespace() {
    let bench = Bench::start().await;
    let admin = |n| account("kube-system", &format!("admin-{n}"), json!({ "deliver": "yes" }), json!({}));
    bench.provisioner.apply((0..25).map(admin).collect::<Value>()).await;
    bench.provisioner.apply(refresh("greedy", json!({ "clusterNames": ["core1", "unknown"] }))).await;

    let message = unready(&bench, "ClusterSecretRefresh", "greedy", "StoreRefused").await;
    assert_mentions(&message, &["ServiceAccount/kube-system/admin", "guarded"]);
    eventually("of its 26 problems, 20 are listed", async || {
        let refresh = wait_for(&bench, "ClusterSecretRefresh", "greedy", "Stalled", "True", None).await;
        refresh["status"]["problems"].as_array().is_some_and(|problems| problems.len() == 20)
    })
    .await;
    assert!(bench.traffic.mints().is_empty());

    // A namespace becomes guarded when another operator is installed in it.
    bench.provisioner.apply(object("ManagedNamespace", "blue-system", json!({ "clusterNames": ["core1"] }))).await;
    let reader = store_client(bench.core1(), "blue-system", "default").await;
    bench.provisioner.apply(installation_in("blue-system")).await;
    assert_mentions(&unready(&bench, "ManagedNamespace", "blue-system", "StoreRefused").await, &["its operator"]);
    cut_off(&reader, "blue-system", "any").await;
}

#[tokio::test]
async fn a_token_that_the_server_shortens_is_renewed_within_what_was_granted() {
    let fleet = testbed::Fleet::lease().await;
    fleet.provisioner.restart_with(&["--service-account-max-token-expiration=1h"]).await;
    let bench = Bench::on(fleet).await;
    bench.provisioner.apply(platform(&bench)).await;
    bench.provisioner.apply(object("ManagedNamespace", "short", json!({}))).await;

    let status = eventually("the refresh counts its tokens", async || {
        Some(ready(&bench, "ClusterSecretRefresh", "acme").await["status"].take())
            .filter(|status| status["tokens"] == 3)
    })
    .await;
    let minutes_left = |field: &str| time(&status[field]).duration_since(Timestamp::now()).as_mins();
    assert!((58..=60).contains(&minutes_left("earliestExpiry")), "{status}");
    assert!((34..=40).contains(&minutes_left("nextRenewal")), "{status}");
}

#[tokio::test]
async fn a_failed_renewal_is_reported_and_leaves_the_old_token_until_it_succeeds() {
    let bench = Bench::supplied().await;
    let first = token(bench.core1(), "payments", "eso-reader").await;
    bench.provisioner.proxy.answer_when(500, |request| request.path.ends_with("/eso-reader-core1/token"));
    bench.edit("Platform", "acme", json!({ "tokens": { "ttl": "24h" } })).await;

    let message = unready(&bench, "ClusterSecretRefresh", "acme", "MintFailed").await;
    assert_mentions(&message, &["core1", "eso-reader-core1", "retried"]);
    assert_eq!(token(bench.core1(), "payments", "eso-reader").await, first);

    bench.provisioner.proxy.heal().await;
    ready(&bench, "ClusterSecretRefresh", "acme").await;
    assert_ne!(token(bench.core1(), "payments", "eso-reader").await, first);
}
