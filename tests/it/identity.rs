//! Which cluster is which: duplicates, rivals, rebuilds, renames, and the provisioner as a member.

use serde_json::{Value, json};
use testbed::{Auth, Cluster, Fleet, Route, eventually};

use crate::support::*;

fn entry(name: &str, reaches: &str) -> Value {
    json!({ "name": name, "kubeconfigSecretRef": { "name": format!("{reaches}-kubeconfig") } })
}

async fn mark(cluster: &Cluster) -> Value {
    present(cluster, "ConfigMap", "kube-system", "chandler").await["data"].take()
}

async fn uid(cluster: &Cluster, kind: &str, namespace: &str, name: &str) -> Value {
    present(cluster, kind, namespace, name).await["metadata"]["uid"].take()
}

fn rival(fleet: &Fleet, clusters: Value) -> Value {
    let mut platform = platform(fleet);
    platform["metadata"]["name"] = "rival".into();
    json_patch::merge(&mut platform["spec"], &json!({ "clusters": clusters, "primaryCluster": null }));
    platform
}

#[tokio::test]
async fn of_two_names_for_one_cluster_the_later_is_not_served() {
    let bench = Bench::empty().await;
    let mut platform = platform(&bench);
    platform["spec"]["clusters"] = json!([entry("core1", "core1"), entry("alias", "core1")]);
    bench.provisioner.apply(platform).await;
    bench.provisioner.apply(object("ManagedNamespace", "web", json!({}))).await;

    assert_mentions(&unready(&bench, "WorkloadCluster", "acme.alias", "DuplicateCluster").await, &["core1"]);
    present(bench.core1(), "SecretStore", "web", "default").await;
    assert_eq!(mark(bench.core1()).await["cluster"], "core1");
    assert!(!exists(&bench.provisioner, "ServiceAccount", "web", "eso-reader-alias").await);
}

#[tokio::test]
async fn a_cluster_that_another_platform_marked_is_a_conflict_until_it_is_adopted() {
    let bench = Bench::supplied().await;
    let old_token = store_client(bench.edge1(), "monitoring", "default").await;
    bench.provisioner.apply(rival(&bench, json!([entry("far", "edge1")]))).await;
    bench.provisioner.apply(object("ManagedNamespace", "theirs", json!({ "platform": "rival" }))).await;
    assert_mentions(&unready(&bench, "WorkloadCluster", "rival.far", "Conflict").await, &["acme", "adoptExisting"]);
    assert!(!exists(bench.edge1(), "Namespace", "", "theirs").await);

    // Both may adopt, and still the cluster changes hands only once.
    bench.edit("Platform", "acme", json!({ "adoptExisting": true })).await;
    ready(&bench, "Platform", "acme").await;
    bench.edit("Platform", "rival", json!({ "adoptExisting": true })).await;
    ready(&bench, "ManagedNamespace", "theirs").await;
    assert_mentions(&unready(&bench, "WorkloadCluster", "acme.edge1", "Conflict").await, &["rival"]);
    cut_off(&old_token, "monitoring", "any").await;
    assert_eq!(mark(bench.edge1()).await["platform"], "rival");

    bench.provisioner.delete("Platform", "", "rival").await;
    absent(&bench.provisioner, "ServiceAccount", "theirs", "eso-reader-far").await;
    bench.edge1().delete("ConfigMap", "kube-system", "chandler").await;
    assert_eq!(ready(&bench, "WorkloadCluster", "acme.edge1").await["status"]["index"], 3);
}

#[tokio::test]
async fn adopt_existing_does_not_take_another_platforms_namespace_of_the_provisioner() {
    let bench = Bench::supplied().await;
    bench.edit("Platform", "acme", json!({ "clusters": [entry("core1", "core1"), entry("core2", "core2")] })).await;
    let mut rival = rival(&bench, json!([entry("far", "edge1")]));
    rival["spec"]["adoptExisting"] = true.into();
    bench.provisioner.apply(rival).await;
    let service = json!({ "platform": "rival", "enabled": true, "managedNamespaces": [{ "name": "payments" }] });
    bench.provisioner.apply(object("OptionalService", "snoop", service)).await;

    assert_mentions(&unready(&bench, "OptionalService", "snoop", "Conflict").await, &["Namespace/payments", "acme"]);
    assert!(!exists(&bench.provisioner, "ServiceAccount", "payments", "eso-reader-far").await);
    assert!(!exists(bench.edge1(), "Secret", "payments", "eso-reader").await);
    ready(&bench, "ManagedNamespace", "payments").await;
    assert_eq!(read_status(&store_client(bench.core1(), "payments", "default").await, "payments", "any").await, 404);
}

#[tokio::test]
async fn a_rebuilt_cluster_keeps_its_index_loses_its_old_accounts_and_is_supplied_afresh() {
    let bench = Bench::supplied().await;
    let old_token = store_client(bench.core2(), "payments", "default").await;
    let old_account = uid(&bench.provisioner, "ServiceAccount", "payments", "eso-reader-core2").await;

    bench.core2().proxy.refuse().await;
    unready(&bench, "WorkloadCluster", "acme.core2", "Unreachable").await;
    bench.core2().rebuild().await;
    bench.core2().proxy.heal().await;

    let row = ready(&bench, "WorkloadCluster", "acme.core2").await["status"].take();
    assert_eq!(
        (&row["index"], &row["identity"]),
        (&json!(2), &uid(bench.core2(), "Namespace", "", "kube-system").await)
    );
    let mark = mark(bench.core2()).await;
    assert_eq!((&mark["index"], &mark["identity"]), (&json!("2"), &row["identity"]));
    assert_ne!(uid(&bench.provisioner, "ServiceAccount", "payments", "eso-reader-core2").await, old_account);
    assert_eq!(read_status(&store_client(bench.core2(), "payments", "default").await, "payments", "none").await, 404);
    cut_off(&old_token, "payments", "none").await;
}

#[tokio::test]
async fn a_renamed_cluster_keeps_its_index_and_objects_and_its_provisioner_objects_wait_for_approval() {
    let bench = Bench::supplied().await;
    let name = "${{ cluster.name }}";
    let certs = json!([{ "name": name, "dnsNames": ["example.com"], "issuerRef": { "name": "ca" } }]);
    bench.provisioner.apply(object("OptionalService", "web", json!({ "enabled": true, "certs": certs }))).await;
    ready(&bench, "OptionalService", "web").await;
    let store = uid(bench.edge1(), "SecretStore", "monitoring", "default").await;
    let old_token = store_client(bench.edge1(), "monitoring", "default").await;

    let clusters = json!([entry("core1", "core1"), entry("core2", "core2"), entry("rim", "edge1")]);
    bench.edit("Platform", "acme", json!({ "clusters": clusters })).await;
    assert_mentions(&unready(&bench, "Platform", "acme", "RenameHeld").await, &["edge1", "rim"]);
    assert_eq!(ready(&bench, "WorkloadCluster", "acme.rim").await["status"]["index"], 3);
    absent(&bench.provisioner, "WorkloadCluster", "", "acme.edge1").await;
    cut_off(&old_token, "monitoring", "none").await;
    assert_eq!(
        read_status(&store_client(bench.edge1(), "monitoring", "default").await, "monitoring", "none").await,
        404
    );
    assert_eq!(uid(bench.edge1(), "SecretStore", "monitoring", "default").await, store);
    assert!(exists(&bench.provisioner, "Certificate", "istio-ingress", "edge1").await);
    assert!(!exists(&bench.provisioner, "Certificate", "istio-ingress", "rim").await);

    let digest = present(&bench.provisioner, "Platform", "", "acme").await["status"]["approval"]["digest"].take();
    approve(&bench, &digest).await;
    present(&bench.provisioner, "Certificate", "istio-ingress", "rim").await;
    absent(&bench.provisioner, "Certificate", "istio-ingress", "edge1").await;
    ready(&bench, "Platform", "acme").await;
}

#[tokio::test]
async fn the_provisioner_as_a_member_gets_namespaces_and_resources_but_no_stores_or_tokens() {
    let bench = Bench::empty().await;
    bench.store_kubeconfig("hub", &bench.provisioner.kubeconfig(Route::Proxied, Auth::AdminToken)).await;
    let mut platform = platform(&bench);
    platform["spec"]["clusters"] = json!([entry("core1", "core1"), entry("hub", "hub")]);
    bench.provisioner.apply(platform).await;
    let settings = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "settings" } });
    let spec = json!({ "secrets": [{ "name": "database" }], "resources": [{ "manifest": settings }], "deletionPolicy": "Delete" });
    bench.provisioner.apply(object("ManagedNamespace", "web", spec)).await;

    assert_eq!(ready(&bench, "ManagedNamespace", "web").await["status"]["readyClusters"], 2);
    assert!(exists(&bench.provisioner, "ConfigMap", "web", "settings").await);
    assert!(bench.provisioner.list("Secret", "web").await.is_empty());
    assert!(!exists(&bench.provisioner, "ServiceAccount", "web", "eso-reader-hub").await);
    assert!(
        bench.traffic.writes().iter().all(|it| it.cluster != "provisioner" || !it.path.contains("external-secrets"))
    );

    bench.provisioner.delete("ManagedNamespace", "", "web").await;
    absent(bench.core1(), "Namespace", "", "web").await;
    absent(&bench.provisioner, "ConfigMap", "web", "settings").await;
    catch_up(&bench).await;
    assert!(exists(&bench.provisioner, "Namespace", "", "web").await);
}

#[tokio::test]
async fn a_kubeconfig_that_is_repointed_at_another_member_changes_nothing_there() {
    let bench = Bench::supplied().await;
    bench.store_kubeconfig("core2", &bench.edge1().kubeconfig(Route::Proxied, Auth::AdminToken)).await;
    assert_mentions(&unready(&bench, "WorkloadCluster", "acme.core2", "DuplicateCluster").await, &["edge1"]);
    assert!(!exists(bench.edge1(), "Namespace", "", "payments").await);
    assert_eq!(mark(bench.edge1()).await["cluster"], "edge1");
    ready(&bench, "WorkloadCluster", "acme.edge1").await;

    bench.store_kubeconfigs().await;
    assert_eq!(ready(&bench, "WorkloadCluster", "acme.core2").await["status"]["index"], 2);
    assert_eq!(bench.traffic.mints().len(), 5);
}

#[tokio::test]
async fn a_kubeconfig_that_is_repointed_at_a_new_cluster_cuts_the_old_one_off_and_leaves_it_as_it_is() {
    let bench = Bench::empty().await;
    let mut platform = platform(&bench);
    platform["spec"]["clusters"] = json!([entry("core1", "core1")]);
    bench.provisioner.apply(platform).await;
    bench.provisioner.apply(object("ManagedNamespace", "web", json!({ "deletionPolicy": "Delete" }))).await;
    let old_token = store_client(bench.core1(), "web", "default").await;
    ready(&bench, "Platform", "acme").await;

    bench.store_kubeconfig("core1", &bench.core2().kubeconfig(Route::Proxied, Auth::AdminToken)).await;
    assert_eq!(read_status(&store_client(bench.core2(), "web", "default").await, "web", "none").await, 404);
    eventually("the new cluster has the index", async || mark(bench.core2()).await["index"] == "1").await;
    cut_off(&old_token, "web", "none").await;
    assert!(exists(bench.core1(), "SecretStore", "web", "default").await);
}

#[tokio::test]
async fn the_index_of_a_cluster_that_left_is_not_given_to_another() {
    let bench = Bench::empty().await;
    let mut platform = platform(&bench);
    platform["spec"]["clusters"] = json!([entry("core1", "core1"), entry("core2", "core2")]);
    bench.provisioner.apply(platform).await;
    ready(&bench, "Platform", "acme").await;

    let mut newcomer = entry("edge1", "edge1");
    newcomer["index"] = 2.into();
    bench.edit("Platform", "acme", json!({ "clusters": [entry("core1", "core1"), newcomer] })).await;
    assert_mentions(&unready(&bench, "WorkloadCluster", "acme.edge1", "IndexConflict").await, &["was core2's"]);
    bench.edit("Platform", "acme", json!({ "clusters": [entry("core1", "core1"), entry("edge1", "edge1")] })).await;
    assert_eq!(ready(&bench, "WorkloadCluster", "acme.edge1").await["status"]["index"], 3);
}

#[tokio::test]
async fn an_unreadable_ledger_freezes_the_fleet_but_not_its_tokens_and_is_rebuilt_once_deleted() {
    let mut bench = Bench::supplied().await;
    let (namespace, ledger) = (testbed::NAMESPACE, "chandler-ledger-acme");
    bench.operator.kill();
    bench.provisioner.patch("ConfigMap", namespace, ledger, json!({ "data": { "ledger.v1.json": "{" } })).await;
    bench.core1().delete("Secret", "payments", "eso-reader").await;
    bench.provisioner.delete("ManagedNamespace", "", "monitoring").await;
    bench.operator.restart();

    assert_mentions(&unready(&bench, "Platform", "acme", "InvalidSpec").await, &[ledger, "delete it"]);
    present(bench.core1(), "Secret", "payments", "eso-reader").await;
    absent(&bench.provisioner, "ServiceAccount", "monitoring", "eso-reader-core1").await;
    assert!(exists(bench.core1(), "SecretStore", "monitoring", "default").await);

    for _ in 0..2 {
        bench.provisioner.delete("ConfigMap", namespace, ledger).await;
        present(&bench.provisioner, "ConfigMap", namespace, ledger).await;
        ready(&bench, "Platform", "acme").await;
    }
    assert_eq!(ready(&bench, "WorkloadCluster", "acme.edge1").await["status"]["index"], 3);
    absent(bench.core1(), "SecretStore", "monitoring", "default").await;
}
