//! Bad input is refused at `kubectl apply` where the schema can tell, and reported in status where it cannot.

use serde_json::{Value, json};
use testbed::Fleet;

use crate::support::*;

#[tokio::test]
async fn a_bad_spec_is_refused_with_a_message_that_names_the_field() {
    let fleet = Fleet::lease().await;
    let with = |change: Value| {
        let mut platform = platform(&fleet);
        json_patch::merge(&mut platform["spec"], &change);
        platform
    };
    let cluster = |name| json!({ "name": name, "kubeconfigSecretRef": { "name": "k" } });
    let namespace = |spec| object("ManagedNamespace", "a", spec);
    let refresh = |spec| object("ClusterSecretRefresh", "a", spec);
    let selector = json!({ "matchLabels": { "a": "b" } });
    let lone_in = json!({ "matchExpressions": [{ "key": "a", "operator": "In" }] });
    for (bad, words) in [
        (with(json!({ "provisioner": { "url": "http://x" } })), ["spec.provisioner.url", "https://"]),
        (with(json!({ "tokens": { "ttl": "5m" } })), ["spec.tokens.ttl", "10m"]),
        (with(json!({ "tokens": { "refreshInterval": "1d" } })), ["spec.tokens.refreshInterval", "such as 12h"]),
        (with(json!({ "clusters": [cluster("No_Good")] })), ["spec.clusters[0].name", "DNS label"]),
        (with(json!({ "clusters": [cluster("provisioner")] })), ["spec.clusters[0].name", "reserved"]),
        (with(json!({ "clusters": [cluster("a"), cluster("a")] })), ["clusters", "uplicate"]),
        (with(json!({ "ingress": { "provider": "GatewayAPI" } })), ["spec.ingress", "gatewayClassName"]),
        (object("ManagedNamespace", "a.b", json!({})), ["metadata.name", "DNS label"]),
        (namespace(json!({ "deletionPolicy": "delete" })), ["spec.deletionPolicy", "Retain"]),
        (namespace(json!({ "labels": { "a b": "c" } })), ["spec.labels", "each key"]),
        (
            namespace(json!({ "secretStore": { "enabled": false, "writer": true } })),
            ["spec.secretStore", "needs enabled"],
        ),
        (namespace(json!({ "clusterSelector": lone_in })), ["spec.clusterSelector.matchExpressions[0]", "values"]),
        (namespace(json!({ "clusterName": ["core1"] })), ["clusterName", "not declared"]),
        (refresh(json!({ "serviceAccountSelector": {} })), ["spec.serviceAccountSelector", "must not be empty"]),
        (
            refresh(json!({ "serviceAccountSelector": selector, "refreshInterval": "9s" })),
            ["spec.refreshInterval", "10s"],
        ),
    ] {
        assert_mentions(&fleet.provisioner.try_apply(bad).await.unwrap_err().message, &words);
    }

    fleet.provisioner.apply(namespace(json!({}))).await;
    let patch = ["patch", "mns", "a", "--type=merge", "-p", r#"{"spec":{"platform":"other"}}"#];
    assert_mentions(&fleet.provisioner.kubectl(&patch).await.stderr, &["spec.platform", "immutable"]);
}

#[test]
fn every_field_of_a_spec_has_a_description() {
    fn check(schema: &Value, path: &str) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            assert!(field["description"].is_string(), "{path}.{name}");
            check(field.get("items").unwrap_or(field), &format!("{path}.{name}"));
        }
    }
    for crd in chandler_api::crds() {
        let crd = serde_json::to_value(crd).unwrap();
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        check(&schema["properties"]["spec"], crd["spec"]["names"]["kind"].as_str().unwrap());
    }
}

#[tokio::test]
async fn an_unknown_platform_or_cluster_is_reported_and_the_known_ones_are_served() {
    let bench = Bench::empty().await;
    let names = json!({ "clusterNames": ["CORE1", "provisioner", "cor2"] });
    bench.provisioner.apply(object("ManagedNamespace", "web", names)).await;
    bench.provisioner.apply(object("ManagedNamespace", "nowhere", json!({ "clusterNames": [] }))).await;
    assert_mentions(&unready(&bench, "ManagedNamespace", "web", "PlatformNotFound").await, &["spec.platform", "acme"]);

    bench.provisioner.apply(platform(&bench)).await;
    assert_mentions(
        &unready(&bench, "ManagedNamespace", "web", "UnknownCluster").await,
        &["spec.clusterNames", "cor2"],
    );
    present(bench.core1(), "SecretStore", "web", "default").await;
    assert_eq!(ready(&bench, "ManagedNamespace", "nowhere").await["status"]["totalClusters"], 0);
    assert!(exists(&bench.provisioner, "Namespace", "", "nowhere").await);
    assert!(
        !exists(bench.core1(), "Namespace", "", "nowhere").await
            && !exists(bench.core2(), "Namespace", "", "web").await
    );
}

#[tokio::test]
async fn a_ca_bundle_that_is_no_certificate_stalls_the_platform_and_leaves_the_stores() {
    let bench = Bench::supplied().await;
    let store = present(bench.core1(), "SecretStore", "payments", "default").await;

    bench.edit("Platform", "acme", json!({ "provisioner": { "caBundle": "aGVsbG8=" } })).await;
    assert_mentions(
        &unready(&bench, "Platform", "acme", "InvalidSpec").await,
        &["spec.provisioner.caBundle", "base64"],
    );
    unready(&bench, "ManagedNamespace", "payments", "InvalidSpec").await;
    assert_eq!(present(bench.core1(), "SecretStore", "payments", "default").await, store);
    assert_eq!(read_status(&store_client(bench.core1(), "payments", "default").await, "payments", "none").await, 404);
}
