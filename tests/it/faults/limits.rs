//! Input past a limit is refused quickly, and one object that cannot be read stops nothing else.

use std::time::{Duration, Instant};

use serde_json::json;
use testbed::eventually;

use super::*;

const QUICKLY: Duration = Duration::from_secs(10);

#[tokio::test]
async fn the_api_server_takes_lists_up_to_their_limits_and_refuses_longer_ones() {
    let fleet = Fleet::lease().await;
    let with_clusters = |count: usize| {
        let mut platform = platform(&fleet);
        let entry = |n| json!({ "name": format!("c{n}"), "kubeconfigSecretRef": { "name": format!("c{n}") } });
        platform["spec"]["clusters"] = (0..count).map(entry).collect();
        platform
    };
    let with_resources = |count: usize| {
        let manifests: Vec<_> = (0..count).map(|n| config_map("default", &format!("c{n}"), json!({}))).collect();
        service("many", json!({ "resources": resources(&manifests) }))
    };
    let with_secrets = |count: usize| {
        let secrets: Value = (0..count).map(|n| json!({ "name": format!("s{n}") })).collect();
        object("ManagedNamespace", "many", json!({ "secrets": secrets }))
    };
    let cases: [(&dyn Fn(usize) -> Value, usize); 3] =
        [(&with_clusters, 2000), (&with_resources, 500), (&with_secrets, 256)];
    for (build, limit) in cases {
        let started = Instant::now();
        let refusal = fleet.provisioner.try_apply(build(limit + 1)).await.unwrap_err();
        assert_mentions(&refusal.message, &[&format!("at most {limit} items")]);
        assert!(started.elapsed() < QUICKLY);
        fleet.provisioner.apply(build(limit)).await;
    }
}

#[tokio::test]
async fn a_manifest_nested_200_deep_is_refused_and_stops_nothing_else() {
    let mut bench = Bench::supplied().await;
    let mut deep = config_map("default", "deep", json!({}));
    deep["spec"] = (0..200).fold(json!(1), |inner, _| json!({ "a": inner }));
    let started = Instant::now();
    let path = "/apis/chandler.dev/v1alpha1/optionalservices";
    let body = service("deep", json!({ "resources": resources(&[deep]) }));
    bench.provisioner.request("POST", path, Some(&body)).await.unwrap();

    // The test's own JSON reader cannot read the object, and kubectl can.
    let stalled = r#"jsonpath={.status.conditions[?(@.type=="Stalled")].message}"#;
    let message = eventually("it is refused", async || {
        let message = bench.provisioner.kubectl(&["get", "optionalservice", "deep", "-o", stalled]).await.success();
        (!message.is_empty()).then_some(message)
    })
    .await;
    assert!(started.elapsed() < QUICKLY);
    assert_mentions(&message, &["spec.resources[0]", "deep"]);

    // After a restart it arrives in a list with the others.
    bench.operator.restart();
    supply(&bench, service("fine", json!({ "resources": resources(&[config_map("default", "fine", json!({}))]) })))
        .await;
    assert!(!exists(bench.core1(), "ConfigMap", "default", "deep").await);
}

/// Lets a field of the spec hold any word, as the CRD of a later release might, and sets it.
async fn store_unknown_word(bench: &Bench, kind: &str, name: &str, path: &[&str], word: &str) {
    let (definition, plural) = ("CustomResourceDefinition", format!("{}s.chandler.dev", kind.to_lowercase()));
    let mut versions = bench.provisioner.get(definition, "", &plural).await.unwrap()["spec"]["versions"].take();
    let (mut schema, mut patch) = (&mut versions[0]["schema"]["openAPIV3Schema"], Value::Null);
    let mut value = &mut patch;
    for field in ["spec"].iter().chain(path) {
        (schema, value) = (&mut schema["properties"][field], &mut value[field]);
    }
    (schema["enum"], *value) = (Value::Null, word.into());
    bench.provisioner.patch(definition, "", &plural, json!({ "spec": { "versions": versions } })).await;
    eventually("the looser schema is in force", async || {
        bench.provisioner.try_patch(kind, "", name, patch.clone()).await
    })
    .await;
}

#[tokio::test]
async fn a_platform_with_unknown_words_is_frozen_but_mints_and_revokes_after_a_restart() {
    let mut bench = Bench::supplied().await;
    let reader = store_client(bench.core2(), "payments", "default").await;
    bench.operator.kill();
    store_unknown_word(&bench, "Platform", "acme", &["ingress", "provider"], "FromALaterRelease").await;
    store_unknown_word(&bench, "Platform", "acme", &["secretDelivery"], "ByCourier").await;
    bench.core1().delete("Secret", "payments", "eso-reader").await;
    bench.provisioner.apply(object("ManagedNamespace", "later", json!({}))).await;
    bench.operator.restart();

    assert_mentions(&unready(&bench, "Platform", "acme", "InvalidSpec").await, &["spec.ingress.provider"]);
    let repaired = store_client(bench.core1(), "payments", "default").await;
    assert_eq!(read_status(&repaired, "payments", "absent").await, 404);
    bench.edit("ManagedNamespace", "payments", json!({ "clusterNames": ["core1"] })).await;
    cut_off(&reader, "payments", "absent").await;

    changes_until_next_probe(&bench, &["core1", "core2"]).await;
    assert!(exists(bench.core2(), "SecretStore", "payments", "default").await);
    assert!(!exists(bench.core1(), "Namespace", "", "later").await);
    assert_eq!(read_status(&repaired, "payments", "absent").await, 404);
}

#[tokio::test]
async fn an_object_that_cannot_be_decoded_keeps_what_it_has_and_stops_nothing_else() {
    let mut bench = Bench::supplied().await;
    let reader = store_client(bench.core1(), "payments", "default").await;
    store_unknown_word(&bench, "ManagedNamespace", "payments", &["deletionPolicy"], "Shred").await;
    assert_mentions(
        &unready(&bench, "ManagedNamespace", "payments", "InvalidSpec").await,
        &["cannot be read", "Shred"],
    );

    // On a cluster, a record that is garbage is written again.
    let garbage = json!({ "metadata": { "annotations": { "chandler.dev/record": "[{" } } });
    bench.operator.kill();
    bench.edge1().patch("SecretStore", "monitoring", "default", garbage).await;
    bench.operator.restart();
    bench.edit("ManagedNamespace", "monitoring", json!({ "secrets": [{ "name": "pager" }] })).await;
    ready(&bench, "ManagedNamespace", "monitoring").await;
    assert!(bench.traffic.writes().iter().all(|write| write.method != "DELETE"), "{:?}", bench.traffic.writes());
    assert_eq!(read_status(&reader, "payments", "database").await, 200);
}
