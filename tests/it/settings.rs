//! The settings that the scenarios leave at their defaults.

use serde_json::{Value, json};
use testbed::{Auth, Fleet, Manifests, NAMESPACE, Route, chart, eventually};

use crate::support::*;

#[tokio::test]
async fn an_installation_in_another_namespace_keeps_its_state_there_and_guards_it() {
    let fleet = Fleet::lease().await;
    let home = &fleet.provisioner;
    home.helm(&[
        "install",
        "keys",
        chart(),
        "--namespace",
        "keys",
        "--create-namespace",
        "--set",
        "crds.install=false",
    ])
    .await
    .success();
    let kubeconfig = fleet.core1().kubeconfig(Route::Proxied, Auth::AdminToken);
    home.put_secret("keys", "core1-kubeconfig", &[("value", &kubeconfig)]).await;
    let _operator =
        fleet.operator(BINARY).namespace("keys").service_account("keys-chandler").leader_election().start().await;
    let mut platform = platform(&fleet);
    platform["spec"]["clusters"].as_array_mut().unwrap().truncate(1);
    let open = json!({ "secretStore": { "access": "Namespace" } });
    let namespaces = ["web", "keys"].map(|name| object("ManagedNamespace", name, open.clone()));
    home.apply(json!([platform, namespaces[0], namespaces[1]])).await;

    assert_eq!(ready(&fleet, "ManagedNamespace", "web").await["status"]["clusters"], "1/1");
    unready(&fleet, "ManagedNamespace", "keys", "StoreRefused").await;
    assert!(exists(home, "ConfigMap", "keys", "chandler-ledger-acme").await);
    assert_eq!(home.list("Lease", "keys").await.len(), 1);
    let default = format!("/namespaces/{NAMESPACE}/");
    assert!(fleet.traffic.requests().iter().all(|it| it.cluster != "provisioner" || !it.path.contains(&default)));
}

#[tokio::test]
async fn a_kubeconfig_is_taken_from_the_given_namespace_key_and_context() {
    let bench = Bench::empty().await;
    let kubeconfigs = [bench.core1(), bench.core2()].map(|it| it.kubeconfig(Route::Proxied, Auth::AdminToken));
    let [mut both, mut second] = kubeconfigs.each_ref().map(|text| text.objects().remove(0));
    for list in ["clusters", "users", "contexts"] {
        both[list].as_array_mut().unwrap().push(second[list][0].take());
    }
    bench.provisioner.create_namespace("keys").await;
    bench.provisioner.put_secret("keys", "fleet", &[("value", &kubeconfigs[0]), ("all", &both.to_string())]).await;
    let choose = async |key: &str, context: &str| {
        let source = json!({ "namespace": "keys", "name": "fleet", "key": key, "context": context });
        let mut platform = platform(&bench);
        platform["spec"]["clusters"] = json!([{ "name": "chosen", "kubeconfigSecretRef": source }]);
        platform["spec"]["primaryCluster"] = "chosen".into();
        bench.provisioner.apply(platform).await;
    };

    for (key, context, words) in [("al", "core2", "no key `al`"), ("all", "core3", "core3")] {
        choose(key, context).await;
        eventually("the mistake is named", async || {
            unready(&bench, "WorkloadCluster", "acme.chosen", "KubeconfigInvalid").await.contains(words)
        })
        .await;
    }
    choose("all", "core2").await;
    ready(&bench, "WorkloadCluster", "acme.chosen").await;
    assert_eq!(present(bench.core2(), "ConfigMap", "kube-system", "chandler").await["data"]["cluster"], "chosen");
    assert!(!exists(bench.core1(), "ConfigMap", "kube-system", "chandler").await);
}

#[tokio::test]
async fn a_given_index_is_used_once_and_never_changes() {
    let bench = Bench::empty().await;
    let give = async |indexes: [Value; 3]| {
        let mut platform = platform(&bench);
        for (at, index) in indexes.into_iter().enumerate().filter(|(_, index)| !index.is_null()) {
            platform["spec"]["clusters"][at]["index"] = index;
        }
        bench.provisioner.apply(platform).await;
    };
    let index = async |name| ready(&bench, "WorkloadCluster", &format!("acme.{name}")).await["status"]["index"].take();

    give([Value::Null, json!(1), json!(7)]).await;
    ready(&bench, "Platform", "acme").await;
    assert_eq!([index("core1").await, index("core2").await, index("edge1").await], [2, 1, 7]);

    give([Value::Null, json!(1), json!(8)]).await;
    assert_mentions(&unready(&bench, "Platform", "acme", "IndexConflict").await, &["edge1", "is 7", "cannot become 8"]);
    assert_eq!(present(bench.edge1(), "ConfigMap", "kube-system", "chandler").await["data"]["index"], "7");

    give([const { Value::Null }; 3]).await;
    ready(&bench, "Platform", "acme").await;
    assert_eq!(index("edge1").await, 7);
}

#[tokio::test]
async fn a_suspended_cluster_is_not_pruned_and_stays_the_primary_while_its_tokens_are_renewed() {
    let bench = Bench::supplied().await;
    let (core1, core2) = (bench.core1(), bench.core2());
    let resources = resources(&[config_map("default", "writer", json!({}))]);
    bench.provisioner.apply(service("database", json!({ "mode": "Primary", "resources": resources }))).await;
    ready(&bench, "OptionalService", "database").await;
    let token = async || core1.secret_value("payments", "eso-reader", "token").await.unwrap();
    let first = token().await;

    let mut clusters = platform(&bench)["spec"]["clusters"].take();
    clusters[0]["suspend"] = true.into();
    let change = json!({ "clusters": clusters, "primaryCluster": "core2", "tokens": { "ttl": "24h" } });
    bench.edit("Platform", "acme", change).await;
    unready(&bench, "Platform", "acme", "HandoverHeld").await;
    bench.edit("ManagedNamespace", "payments", json!({ "secrets": [] })).await;
    absent(core2, "ExternalSecret", "payments", "database").await;
    assert_mentions(&unready(&bench, "ManagedNamespace", "payments", "Suspended").await, &["core1"]);
    eventually("the token is renewed", async || token().await != first).await;
    assert!(exists(core1, "ExternalSecret", "payments", "database").await);
    assert!(exists(core1, "ConfigMap", "default", "writer").await);
    assert!(!exists(core2, "ConfigMap", "default", "writer").await);

    clusters[0]["suspend"] = false.into();
    bench.edit("Platform", "acme", json!({ "clusters": clusters })).await;
    absent(core1, "ExternalSecret", "payments", "database").await;
    present(core2, "ConfigMap", "default", "writer").await;
    assert!(!exists(core1, "ConfigMap", "default", "writer").await);
}
