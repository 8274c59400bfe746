//! The main job: namespaces, stores and tokens reach the clusters that they are placed on.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn the_scenario_becomes_ready_and_payments_is_only_on_the_core_clusters() {
    let bench = Bench::empty().await;
    bench.provisioner.apply(platform(&bench)).await;
    bench.provisioner.apply(scenario("namespaces")).await;

    let objects = ["platform/acme", "managednamespace/monitoring", "managednamespace/payments"];
    let wait = [&["wait", "--for=condition=Ready", "--timeout=60s"][..], &objects].concat();
    bench.provisioner.kubectl(&wait).await.success();

    for cluster in bench.clusters() {
        let monitoring = cluster.get("Namespace", "", "monitoring").await.unwrap();
        assert_eq!(monitoring["metadata"]["labels"]["pod-security.kubernetes.io/enforce"], "restricted");
        assert_eq!(monitoring["metadata"]["labels"]["app.kubernetes.io/managed-by"], "chandler");
        assert_eq!(exists(cluster, "Namespace", "", "payments").await, cluster.name != "edge1", "{}", cluster.name);
    }
    put_sources(&bench, "payments", &["database"]).await;
    let copy = present(bench.core2(), "ExternalSecret", "payments", "database").await;
    assert_eq!(copy["spec"]["dataFrom"][0]["extract"]["key"], "database");
    assert_eq!(copy["spec"]["secretStoreRef"]["name"], "default");
    assert!(!exists(&bench.provisioner, "ServiceAccount", "payments", "eso-reader-edge1").await);

    for (cluster, index, namespaces) in [("core1", 1, 2), ("core2", 2, 2), ("edge1", 3, 1)] {
        testbed::eventually("the row counts its namespaces", async || {
            let row = ready(&bench, "WorkloadCluster", &format!("acme.{cluster}")).await["status"].take();
            (row["namespaces"] == namespaces && row["earliestTokenExpiry"].is_string()).then(|| {
                assert_eq!((&row["index"], &row["primary"]), (&json!(index), &json!(cluster == "core1")));
                assert_eq!(row["reachable"], true);
                assert!(row["version"].as_str().unwrap().starts_with("v1."));
            })
        })
        .await;
    }
    ready(&bench, "ClusterSecretRefresh", "acme").await;
    let table = bench.provisioner.kubectl(&["get", "chandler"]).await.success();
    assert_mentions(&table, &["SYNCED", "TOKEN-EXPIRY", "acme.edge1", "payments", "2/2", "3/3"]);
    let event = event(&bench, "payments", "Reconciled").await;
    assert_eq!(event["metadata"]["labels"]["app.kubernetes.io/managed-by"], "chandler");
    assert_eq!(event["metadata"]["managedFields"][0]["manager"], "chandler");
}

#[tokio::test]
async fn a_store_reads_its_own_namespace_for_twelve_hours_and_can_do_nothing_else() {
    let bench = Bench::supplied().await;
    bench.provisioner.put_secret("payments", "database", &[("password", "hunter2")]).await;
    bench.provisioner.put_secret("monitoring", "pager", &[("key", "1234")]).await;

    let client = store_client(bench.core1(), "payments", "default").await;
    let path = "/api/v1/namespaces/payments/secrets";
    let secret = client.request("GET", &format!("{path}/database"), None).await.unwrap();
    assert_eq!(secret["data"]["password"], "aHVudGVyMg==");
    assert_eq!(read_status(&client, "monitoring", "pager").await, 403);
    assert_eq!(read_status(&client, "chandler-system", "core2-kubeconfig").await, 403);
    let new = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "new" } });
    for (method, path, body) in [
        ("POST", path.to_owned(), Some(&new)),
        ("PUT", format!("{path}/database"), Some(&secret)),
        ("DELETE", format!("{path}/database"), None),
        ("GET", "/api/v1/namespaces/payments/configmaps".to_owned(), None),
    ] {
        assert_eq!(client.request(method, &path, body).await.unwrap_err().code, Some(403), "{method} {path}");
    }

    let token = bench.core1().secret_value("payments", "eso-reader", "token").await.unwrap();
    let payload = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap()).unwrap();
    let claims: Value = serde_json::from_slice(&payload).unwrap();
    let expires = claims["exp"].as_i64().unwrap();
    assert_eq!(expires - claims["iat"].as_i64().unwrap(), 12 * 3600);
    assert_eq!(claims["sub"], "system:serviceaccount:payments:eso-reader-core1");
    let stored = bench.core1().get("Secret", "payments", "eso-reader").await.unwrap();
    let noted: jiff::Timestamp =
        stored["metadata"]["annotations"]["chandler.dev/expires-at"].as_str().unwrap().parse().unwrap();
    assert!((noted.as_second() - expires).abs() <= 1);
    assert!(!bench.operator.logs().contains(&token) && !bench.operator.logs().contains(bench.core1().admin_token()));
}
