//! The six rules of deletion.

use anyhow::ensure;
use serde_json::json;
use testbed::{RequestKind, eventually};

use super::*;

/// A service that costs two units of the budget on each cluster: its withdrawal, and its namespace.
fn with_namespace(name: &str, clusters: &[&str]) -> Value {
    let namespaces = json!([{ "name": name, "deletionPolicy": "Delete" }]);
    let resources = resources(&[config_map(name, "settings", json!({}))]);
    service(name, json!({ "clusterNames": clusters, "managedNamespaces": namespaces, "resources": resources }))
}

#[tokio::test]
async fn access_goes_first_although_the_cluster_is_unreachable_and_its_owner_suspended_or_invalid() {
    let bench = Bench::supplied().await;
    let payments = store_client(bench.core2(), "payments", "default").await;
    let monitoring = store_client(bench.core2(), "monitoring", "default").await;
    let staying = store_client(bench.core1(), "payments", "default").await;
    bench.core2().proxy.refuse().await;

    let broken = resources(&[config_map("monitoring", "broken", json!({ "a": "${{ 1 + }}" }))]);
    bench.edit("ManagedNamespace", "monitoring", json!({ "clusterNames": ["core1"], "resources": broken })).await;
    cut_off(&monitoring, "monitoring", "any").await;
    assert_eq!(read_status(&payments, "payments", "any").await, 404);

    bench.edit("Platform", "acme", json!({ "suspend": true })).await;
    bench.edit("ManagedNamespace", "payments", json!({ "suspend": true, "clusterNames": ["core1"] })).await;
    cut_off(&payments, "payments", "any").await;
    for namespace in ["payments", "monitoring"] {
        absent(&bench.provisioner, "ServiceAccount", namespace, "eso-reader-core2").await;
    }
    assert_eq!(read_status(&staying, "payments", "any").await, 404);
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));
}

#[tokio::test]
async fn what_is_unwanted_is_pruned_but_never_a_volume_claim_a_crd_or_what_asks_to_stay() {
    let bench = Bench::start().await;
    let claim = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": { "name": "data", "namespace": "default" },
        "spec": { "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } },
    });
    let crd = definition("Widget", "Namespaced");
    let widget = json!({ "apiVersion": "example.com/v1", "kind": "Widget", "metadata": { "name": "one", "namespace": "default" } });
    let mut kept = config_map("default", "kept", json!({}));
    kept["metadata"]["annotations"] = json!({ "chandler.dev/prune": "disabled" });
    let all = resources(&[claim, crd, widget, kept, config_map("default", "plain", json!({}))]);
    supply(&bench, service("store", json!({ "clusterNames": ["core1"], "wait": false, "resources": all }))).await;

    let core1 = bench.core1();
    let mut uids = Vec::new();
    for (kind, name) in [("ConfigMap", "plain"), ("Widget", "one")] {
        uids.push((name, present(core1, kind, "default", name).await["metadata"]["uid"].take()));
    }

    bench.edit("OptionalService", "store", json!({ "enabled": false })).await;
    ready(&bench, "OptionalService", "store").await;
    assert!(!exists(core1, "ConfigMap", "default", "plain").await && !exists(core1, "Widget", "default", "one").await);
    for (kind, namespace, name) in [
        ("PersistentVolumeClaim", "default", "data"),
        ("CustomResourceDefinition", "", "widgets.example.com"),
        ("ConfigMap", "default", "kept"),
    ] {
        assert!(exists(core1, kind, namespace, name).await, "{kind}/{name} was deleted");
    }
    assert_eq!(deletes(&bench).len(), 2, "{:?}", deletes(&bench));
    for (name, uid) in uids {
        let delete = deletes(&bench).into_iter().find(|delete| delete.path.ends_with(name)).unwrap();
        assert_eq!(delete.json()["preconditions"]["uid"], uid, "a successor of {name} would be deleted too");
    }

    // What was let go is taken back without a conflict.
    bench.edit("OptionalService", "store", json!({ "enabled": true })).await;
    ready(&bench, "OptionalService", "store").await;
}

#[tokio::test]
async fn a_namespace_goes_only_under_delete_only_if_chandler_made_it_and_never_on_the_provisioner() {
    let bench = Bench::start().await;
    bench.core2().create_namespace("scratch").await;
    supply(&bench, object("ManagedNamespace", "scratch", json!({ "deletionPolicy": "Delete" }))).await;
    supply(&bench, object("ManagedNamespace", "precious", json!({}))).await;
    let retaining = json!({ "clusterNames": ["edge1"], "managedNamespaces": [{ "name": "scratch" }] });
    supply(&bench, service("tenant", retaining)).await;

    for name in ["scratch", "precious"] {
        bench.provisioner.delete("ManagedNamespace", "", name).await;
    }
    absent(bench.core1(), "Namespace", "", "scratch").await;
    absent(bench.core2(), "Secret", "scratch", "eso-reader").await;
    bench.provisioner.delete("OptionalService", "", "tenant").await;
    absent(bench.edge1(), "Secret", "scratch", "eso-reader").await;
    catch_up(&bench).await;
    for cluster in bench.clusters() {
        assert!(exists(cluster, "Namespace", "", "precious").await, "{}", cluster.name);
        assert_eq!(exists(cluster, "Namespace", "", "scratch").await, cluster.name != "core1", "{}", cluster.name);
    }
    absent(bench.core1(), "SecretStore", "precious", "default").await;
}

#[tokio::test]
async fn retain_holds_from_the_very_edit_that_takes_the_namespace_off_its_clusters() {
    let bench = Bench::start().await;
    supply(&bench, object("ManagedNamespace", "scratch", json!({ "deletionPolicy": "Delete" }))).await;
    supply(&bench, object("ManagedNamespace", "scratch", json!({ "deletionPolicy": "Retain", "clusterNames": [] })))
        .await;
    for cluster in &bench.workloads {
        absent(cluster, "SecretStore", "scratch", "default").await;
        assert!(exists(cluster, "Namespace", "", "scratch").await, "{}", cluster.name);
    }
}

#[tokio::test]
async fn an_owner_in_doubt_keeps_all_that_it_had_while_the_others_carry_on() {
    let mut bench = Bench::start().await;
    let [own, other, shared] = ["own", "other", "shared"].map(|name| config_map("default", name, json!({})));
    let namespaces = json!([{ "name": "lab", "deletionPolicy": "Delete", "labels": { "team": "a" } }]);
    let spec = json!({ "managedNamespaces": namespaces, "resources": resources(&[own, shared.clone()]) });
    supply(&bench, service("doubtful", spec)).await;
    let namespaces = json!([{ "name": "lab", "deletionPolicy": "Delete" }]);
    supply(
        &bench,
        service("sound", json!({ "managedNamespaces": namespaces, "resources": resources(&[other, shared]) })),
    )
    .await;
    supply(
        &bench,
        object("ManagedNamespace", "typo", json!({ "clusterNames": ["core1"], "deletionPolicy": "Delete" })),
    )
    .await;

    let broken = resources(&[config_map("default", "new", json!({ "a": "${{ model.missing }}" }))]);
    bench.edit("OptionalService", "doubtful", json!({ "resources": broken, "managedNamespaces": null })).await;
    bench.edit("ManagedNamespace", "typo", json!({ "clusterNames": ["croe1"] })).await;
    unready(&bench, "OptionalService", "doubtful", "InvalidExpression").await;
    unready(&bench, "ManagedNamespace", "typo", "UnknownCluster").await;
    // What it had is known from the objects themselves, not from memory.
    bench.operator.restart();
    bench.provisioner.delete("OptionalService", "", "sound").await;

    for cluster in &bench.workloads {
        absent(cluster, "ConfigMap", "default", "other").await;
    }
    catch_up(&bench).await;
    assert!(deletes(&bench).iter().all(|delete| delete.path.ends_with("/other")), "{:?}", deletes(&bench));
    assert_eq!(bench.core1().get("Namespace", "", "lab").await.unwrap()["metadata"]["labels"]["team"], "a");
}

#[tokio::test]
async fn nothing_is_pruned_while_a_list_fails_or_before_the_caches_are_filled() {
    let mut bench = Bench::supplied().await;
    supply(&bench, with_namespace("lab", &["core1"])).await;

    let is_refused = |request: &Request| request.path.ends_with("/managednamespaces");
    bench.operator.kill();
    bench.traffic.clear();
    bench.provisioner.proxy.answer_when(500, is_refused);
    bench.operator.restart();
    eventually("the list has failed four times", async || {
        bench.traffic.reads().iter().filter(|request| is_refused(request)).count() >= 4
    })
    .await;
    // A last request of the killed process may have arrived late, but not after the new one began to list.
    let first_list = bench.traffic.reads().iter().find(|request| is_refused(request)).unwrap().sequence;
    assert!(bench.traffic.writes().iter().all(|write| write.sequence < first_list), "{:?}", bench.traffic.writes());
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));

    // The namespace may hold ConfigMaps that must stay, and nobody can tell.
    bench.core1().proxy.answer_when(500, |it| it.kind() == RequestKind::Read && it.path == "/api/v1/configmaps");
    bench.provisioner.delete("OptionalService", "", "lab").await;
    bench.provisioner.proxy.heal().await;
    assert_mentions(&unready(&bench, "WorkloadCluster", "acme.core1", "ServerError").await, &["ConfigMap"]);
    absent(&bench.provisioner, "ServiceAccount", "lab", "eso-reader-core1").await;
    put_sources(&bench, "payments", &["new"]).await;
    bench.edit("ManagedNamespace", "payments", json!({ "secrets": [{ "name": "database" }, { "name": "new" }] })).await;
    present(bench.core1(), "ExternalSecret", "payments", "new").await;
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));

    bench.core1().proxy.heal().await;
    absent(bench.core1(), "Namespace", "", "lab").await;
}

#[tokio::test]
async fn what_would_pass_the_budget_waits_whole_until_exactly_that_list_is_approved() {
    let mut bench = Bench::start().await;
    let everywhere = ["core1", "core2", "edge1"];
    supply(&bench, with_namespace("lab", &everywhere)).await;
    let reader = store_client(bench.core1(), "lab", "default").await;

    bench.edit("OptionalService", "lab", json!({ "enabled": false })).await;
    let first = approval(&bench, 6).await;
    let lines = ["delete Namespace/lab on core1, core2, edge1", "withdraw OptionalService/lab on core1, core2, edge1"];
    assert_eq!(first["waiting"], json!(lines));
    assert_mentions(&unready(&bench, "OptionalService", "lab", "DeletionHeld").await, &["chandler.dev/approve"]);
    unready(&bench, "Platform", "acme", "DeletionHeld").await;
    cut_off(&reader, "lab", "any").await;

    // Neither a restart nor the digest of another list releases it.
    bench.operator.restart();
    bench.edit("OptionalService", "lab", json!({ "enabled": true, "clusterNames": ["core1"] })).await;
    let second = approval(&bench, 4).await;
    approve(&bench, &first["digest"]).await;
    catch_up(&bench).await;
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));

    approve(&bench, &second["digest"]).await;
    for cluster in [bench.core2(), bench.edge1()] {
        absent(cluster, "Namespace", "", "lab").await;
    }
    assert!(ready(&bench, "Platform", "acme").await["status"]["approval"].is_null());
    assert!(exists(bench.core1(), "ConfigMap", "lab", "settings").await);
}

#[tokio::test]
async fn small_deletions_add_up_against_the_budget_across_a_restart() {
    let mut bench = Bench::start().await;
    for name in ["one", "two"] {
        supply(&bench, object("ManagedNamespace", name, json!({ "deletionPolicy": "Delete" }))).await;
    }
    bench.provisioner.delete("ManagedNamespace", "", "one").await;
    for cluster in &bench.workloads {
        absent(cluster, "Namespace", "", "one").await;
    }
    bench.operator.restart();
    bench.provisioner.delete("ManagedNamespace", "", "two").await;
    approval(&bench, 3).await;
    assert!(deletes(&bench).iter().all(|delete| !delete.path.contains("/two")), "{:?}", deletes(&bench));

    // Taking the change back ends the wait.
    supply(&bench, object("ManagedNamespace", "two", json!({ "deletionPolicy": "Delete" }))).await;
    assert!(ready(&bench, "Platform", "acme").await["status"]["approval"].is_null());
}

#[tokio::test]
async fn a_cluster_that_leaves_or_whose_platform_is_deleted_loses_only_its_identities_and_certificates() {
    let bench = Bench::start().await;
    let mut vault = scenario("vault")[0].take();
    vault["spec"]["managedNamespaces"][0]["deletionPolicy"] = "Delete".into();
    // The chart lets the operator write Roles, so one serves as a resource that is made for each cluster.
    let metadata = json!({ "name": "for-${{ cluster.name }}", "namespace": "default" });
    let role = json!({ "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": metadata });
    vault["spec"]["resources"] = json!([{ "manifest": role, "target": "Provisioner" }]);
    vault["spec"]["clusterNames"].take();
    supply(&bench, vault).await;
    let (provisioner, namespace) = (&bench.provisioner, "prod-core-vault");
    let core1 = store_client(bench.core1(), namespace, "default").await;
    let core2 = store_client(bench.core2(), namespace, "default").await;
    let before = state::workload_uids(&bench).await;

    let mut smaller = platform(&bench);
    smaller["spec"]["clusters"].as_array_mut().unwrap().remove(1);
    provisioner.apply(smaller).await;
    cut_off(&core2, namespace, "unseal-key").await;
    absent(provisioner, "Certificate", "istio-ingress", "core2-vault-core").await;
    absent(provisioner, "WorkloadCluster", "", "acme.core2").await;
    eventually("what was made for core2 is listed", async || {
        let status = &provisioner.try_get("Platform", "", "acme").await?["status"];
        ensure!(status["orphans"] == json!(["provisioner: Role/default/for-core2"]), "{status}");
        Ok(())
    })
    .await;
    assert_eq!(read_status(&core1, namespace, "unseal-key").await, 404);

    provisioner.delete("Platform", "", "acme").await;
    cut_off(&core1, namespace, "unseal-key").await;
    eventually("the Platform is wound up", async || bench.operator.logs().contains("its access revoked")).await;
    let note = event(&bench, "acme", "Deleted").await["note"].to_string();
    assert_mentions(&note, &["chandler.dev/platform=acme", "Role/default/for-core2", "Namespace/prod-core-vault"]);
    let left: Vec<_> = state::read(&bench).await.into_keys().filter(|key| key.starts_with("provisioner ")).collect();
    let expected = [
        "Certificate/istio-ingress/vault-core",
        "ConfigMap/chandler-system/chandler-ledger-acme",
        "Namespace//istio-ingress",
        "Namespace//prod-core-vault",
        "Role/default/for-core1",
        "Role/default/for-core2",
        "Role/default/for-edge1",
    ];
    assert_eq!(left, expected.map(|object| format!("provisioner {object}")));
    state::compare(&before, &state::workload_uids(&bench).await).unwrap();
}

#[tokio::test]
async fn kubectl_delete_returns_while_a_cluster_is_unreachable_and_that_is_cleaned_when_it_returns() {
    let mut bench = Bench::start().await;
    supply(&bench, with_namespace("lab", &["core1", "core2"])).await;
    bench.core2().proxy.refuse().await;

    bench.provisioner.kubectl(&["delete", "optionalservice", "lab", "--wait", "--timeout=20s"]).await.success();
    absent(bench.core1(), "Namespace", "", "lab").await;
    assert!(exists(bench.core2(), "ConfigMap", "lab", "settings").await);

    bench.operator.restart();
    bench.core2().proxy.heal().await;
    absent(bench.core2(), "Namespace", "", "lab").await;
}
