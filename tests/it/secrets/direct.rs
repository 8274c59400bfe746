//! `Direct` delivery.

use testbed::{Crds, Fleet, eventually};

use super::*;

#[tokio::test]
async fn a_direct_cluster_without_eso_gets_its_own_value_and_no_account_token_or_store() {
    let fleet = Fleet::lease().await;
    fleet.edge1().uninstall(Crds::EsoV1).await;
    let bench = Bench::on(fleet).await;
    let mut platform = platform(&bench);
    platform["spec"]["secretDelivery"] = "Direct".into();
    platform["spec"]["clusters"][1]["secretDelivery"] = "ExternalSecrets".into();
    bench.provisioner.apply(platform).await;
    let db = json!({
        "name": "db",
        "from": { "name": "db-${{ cluster.labels.tier }}" },
        "keys": [{ "name": "password", "as": "DB_PASSWORD" }],
        "labels": { "example.com/cluster": "${{ cluster.name }}" },
        "annotations": { "example.com/note": "{{ .password }}" },
    });
    let store = json!({ "writer": true, "access": "Declared" });
    shop(&bench, json!({ "clusterNames": ["core1", "core2", "edge1"], "secretStore": store, "secrets": [db] })).await;
    ready(&bench, "ManagedNamespace", "shop").await;
    assert_mentions(&unsynced(&bench, "SourceMissing").await, &["spec.secrets[0]", "Secret/shop/db-core"]);

    bench.provisioner.put_secret("shop", "db-core", &[("password", "one"), ("user", "root")]).await;
    set_password(&bench, "db-edge", "two").await;
    arrives(bench.core1(), "shop", "db", &[("DB_PASSWORD", "one")]).await;
    let copy = arrives(bench.edge1(), "shop", "db", &[("DB_PASSWORD", "two")]).await;
    assert_eq!(
        (&copy["type"], &copy["metadata"]["labels"]["example.com/cluster"]),
        (&json!("Opaque"), &json!("edge1"))
    );
    assert_eq!(copy["metadata"]["annotations"]["example.com/note"], "{{ .password }}");
    wait_for(&bench, "WorkloadCluster", "acme.edge1", "SecretsSynced", "True", Some("Synced")).await;

    let accounts = bench.provisioner.list("ServiceAccount", "shop").await;
    let accounts: Vec<_> =
        accounts.iter().filter_map(|it| it["metadata"]["name"].as_str()?.strip_prefix("eso-")).collect();
    assert_eq!(accounts, ["reader-core2", "writer-core2"]);
    assert_eq!(bench.core1().list("Secret", "shop").await.len(), 1);
    assert!(bench.core1().list("SecretStore", "shop").await.is_empty());
    let reader = store_client(bench.core2(), "shop", "default").await;
    // An entry with keys grants nothing, also where the cluster has a store.
    arrives(bench.core2(), "shop", "db", &[("DB_PASSWORD", "one")]).await;
    assert_eq!(
        (read_status(&reader, "shop", "db-core").await, read_status(&reader, "shop", "db-edge").await),
        (403, 403)
    );
}

#[tokio::test]
async fn a_rotation_touches_only_the_copies_of_its_source_however_often_it_comes() {
    let bench = direct().await;
    shop(&bench, json!({ "clusterNames": ["core1", "core2"], "secrets": [{ "name": "db" }, { "name": "other" }] }))
        .await;
    set_password(&bench, "db", "0").await;
    set_password(&bench, "other", "still").await;
    synced(&bench).await;

    bench.traffic.clear();
    set_password(&bench, "undeclared", "nobody asks").await;
    for round in 1..=12 {
        set_password(&bench, "db", &round.to_string()).await;
        has_password(bench.core1(), "db", &round.to_string()).await;
        has_password(bench.core2(), "db", &round.to_string()).await;
    }
    let requests = [bench.traffic.reads(), bench.traffic.writes()].concat();
    let in_shop: Vec<_> = requests.iter().filter(|it| it.path.contains("/namespaces/shop/")).collect();
    assert!(in_shop.iter().all(|it| it.path.ends_with("/secrets/db")), "{in_shop:#?}");
    assert_eq!(in_shop.iter().filter(|it| it.cluster != "provisioner").count(), 24, "{in_shop:#?}");
    eventually("each is counted", async || metric(&bench, "secret_deliveries_total", "core1").await == Some(14)).await;
    assert_eq!(metric(&bench, "drift_repairs_total", "core1").await, Some(0));
    assert!(ready(&bench, "ManagedNamespace", "shop").await["status"]["problems"].is_null());
}

#[tokio::test]
async fn a_copy_is_repaired_outlives_its_source_and_follows_its_type() {
    let bench = direct().await;
    shop(&bench, json!({ "secrets": [{ "name": "db" }] })).await;
    set_password(&bench, "db", "one").await;
    let core1 = bench.core1();
    has_password(core1, "db", "one").await;

    for damage in [json!({ "password": "eA==" }), json!({ "extra": "eA==" }), json!({ "password": null })] {
        core1.patch("Secret", "shop", "db", json!({ "data": damage })).await;
        has_password(core1, "db", "one").await;
    }
    core1.delete("Secret", "shop", "db").await;
    let copy = has_password(core1, "db", "one").await;

    bench.provisioner.delete("Secret", "shop", "db").await;
    unsynced(&bench, "SourceMissing").await;
    assert_eq!(core1.get("Secret", "shop", "db").await.unwrap(), copy);

    let (type_, data) = ("kubernetes.io/dockerconfigjson", [(".dockerconfigjson", "{}")]);
    bench.provisioner.apply(typed_secret("shop", "db", type_, &data)).await;
    assert_eq!(arrives(core1, "shop", "db", &data).await["type"], type_);
    synced(&bench).await;

    bench.provisioner.delete("Secret", "shop", "db").await;
    let data = [("token-id", "abcdef"), ("token-secret", "0123456789abcdef")];
    bench.provisioner.apply(typed_secret("shop", "db", "bootstrap.kubernetes.io/token", &data)).await;
    assert_eq!(arrives(core1, "shop", "db", &data).await["type"], "Opaque");

    bench.edit("ManagedNamespace", "shop", json!({ "secrets": null })).await;
    absent(core1, "Secret", "shop", "db").await;
}

#[tokio::test]
async fn someone_elses_secret_is_a_conflict_until_it_is_adopted() {
    let bench = direct().await;
    let core1 = bench.core1();
    core1.create_namespace("shop").await;
    let theirs = core1.put_secret("shop", "db", &[("own", "theirs")]).await;
    shop(&bench, json!({ "secrets": [{ "name": "db" }] })).await;
    set_password(&bench, "db", "one").await;
    assert_mentions(&unready(&bench, "ManagedNamespace", "shop", "Conflict").await, &["Secret/shop/db", "adopt"]);
    assert_eq!(core1.get("Secret", "shop", "db").await.unwrap(), theirs);

    core1
        .patch("Secret", "shop", "db", json!({ "metadata": { "annotations": { "chandler.dev/adopt": "true" } } }))
        .await;
    assert_eq!(has_password(core1, "db", "one").await["metadata"]["uid"], theirs["metadata"]["uid"]);
}

#[tokio::test]
async fn a_bad_entry_names_its_field_keeps_its_copy_and_stops_no_other() {
    let bench = direct().await;
    shop(&bench, json!({ "secrets": [{ "name": "other" }, { "name": "db" }] })).await;
    bench.provisioner.put_secret("shop", "db", &[("password", "one"), ("user", "root")]).await;
    let copy = arrives(bench.core1(), "shop", "db", &[("password", "one"), ("user", "root")]).await;

    for (mut entry, reason, field) in [
        (json!({ "keys": [{ "name": "user" }, { "name": "pasword" }] }), "KeyMissing", "spec.secrets[1].keys[1].name"),
        (
            json!({ "keys": [{ "name": "user" }, { "name": "password", "as": "user" }] }),
            "InvalidSpec",
            "spec.secrets[1].keys[1].as",
        ),
        (
            json!({ "from": { "namespace": "chandler-system", "name": "core2-kubeconfig" } }),
            "NotShared",
            "spec.secrets[1].from.namespace",
        ),
        (json!({ "type": "kubernetes.io/tls" }), "KeyMissing", "spec.secrets[1].type"),
        (json!({ "type": "kubernetes.io/service-account-token" }), "InvalidSpec", "spec.secrets[1].type"),
        (json!({ "labels": { "a": "not a value" } }), "InvalidSpec", "spec.secrets[1].labels"),
    ] {
        entry["name"] = "db".into();
        bench.edit("ManagedNamespace", "shop", json!({ "secrets": [{ "name": "other" }, entry] })).await;
        assert_mentions(&unsynced(&bench, reason).await, &["core1", field]);
        set_password(&bench, "other", field).await;
        has_password(bench.core1(), "other", field).await;
        assert_eq!(bench.core1().get("Secret", "shop", "db").await.unwrap(), copy, "{field}");
    }
}

#[tokio::test]
async fn a_copy_that_cannot_be_written_is_stale_in_the_status_and_the_metrics() {
    let bench = direct().await;
    shop(&bench, json!({ "secrets": [{ "name": "db" }] })).await;
    set_password(&bench, "db", "one").await;
    synced(&bench).await;
    assert_eq!(metric(&bench, "stale_copy_age_seconds", "core1").await, Some(0));

    bench.core1().proxy.answer_when(500, |request| request.path.ends_with("/secrets/db"));
    set_password(&bench, "db", "two").await;
    unsynced(&bench, "ServerError").await;
    eventually("the copy ages", async || metric(&bench, "stale_copy_age_seconds", "core1").await >= Some(2)).await;

    bench.core1().proxy.heal().await;
    has_password(bench.core1(), "db", "two").await;
    synced(&bench).await;
    assert_eq!(metric(&bench, "stale_copy_age_seconds", "core1").await, Some(0));
}

#[tokio::test]
async fn a_withdrawal_counts_one_for_all_clusters_and_also_for_one_that_was_down() {
    let bench = direct().await;
    bench.edit("Platform", "acme", json!({ "deletionBudget": 1 })).await;
    shop(&bench, json!({ "clusterNames": ["core1", "core2", "edge1"], "secrets": [{ "name": "db" }] })).await;
    set_password(&bench, "db", "one").await;
    let settings = resources(&[config_map("web", "settings", json!({}))]);
    bench.provisioner.apply(object("ManagedNamespace", "web", json!({ "resources": settings }))).await;
    bench.provisioner.apply(object("ManagedNamespace", "bare", json!({}))).await;
    synced(&bench).await;
    ready(&bench, "ManagedNamespace", "web").await;

    bench.edge1().proxy.refuse().await;
    unready(&bench, "WorkloadCluster", "acme.edge1", "Unreachable").await;
    bench.provisioner.delete("ManagedNamespace", "", "bare").await;
    bench.provisioner.delete("ManagedNamespace", "", "shop").await;
    absent(bench.core1(), "Secret", "shop", "db").await;
    absent(bench.core2(), "Secret", "shop", "db").await;
    bench.edge1().proxy.heal().await;
    absent(bench.edge1(), "Secret", "shop", "db").await;

    bench.edit("ManagedNamespace", "web", json!({ "clusterNames": ["edge1"] })).await;
    let held = wait_for(&bench, "Platform", "acme", "Ready", "False", Some("DeletionHeld")).await;
    let approval = &held["status"]["approval"];
    assert_eq!(
        (&approval["count"], &approval["waiting"]),
        (&json!(1), &json!(["withdraw ManagedNamespace/web on core1, core2"]))
    );
    assert!(exists(bench.core1(), "ConfigMap", "web", "settings").await);
    approve(&bench, &approval["digest"]).await;
    absent(bench.core1(), "ConfigMap", "web", "settings").await;
}
