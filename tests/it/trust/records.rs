//! Records that Chandler did not write decide nothing.

use super::*;

#[tokio::test]
async fn no_made_up_record_has_a_namespace_deleted() {
    let bench = Bench::start().await;
    let uid = platform_uid(&bench).await;
    for class in ["access", "bookkeeping", "token", "store", "certificate", "resource", "namespace"] {
        for (name, uid) in [(format!("{class}-any"), json!("any")), (format!("{class}-real"), uid.clone())] {
            let shares = json!({ "ManagedNamespace/gone": { "delete": true } });
            let record =
                json!({ "platformUid": uid, "class": class, "owners": ["ManagedNamespace/gone"], "shares": shares });
            bench.core1().apply(forged("Namespace", "", &name, &record)).await;
        }
    }
    assert!(orphaned(&bench, "core1: Namespace/namespace-real").await["approval"].is_null());
    catch_up(&bench).await;
    let touched: Vec<_> = bench
        .traffic
        .writes()
        .into_iter()
        .filter(|it| it.path.ends_with("-any") || it.path.ends_with("-real"))
        .collect();
    assert!(touched.is_empty(), "{touched:?}");
}

#[tokio::test]
async fn a_tenants_made_up_owners_reach_neither_the_budget_nor_the_ledger() {
    let bench = Bench::start().await;
    supply(&bench, database()).await;
    supply(&bench, brief("lab", &["core2"])).await;
    at_rest(&bench).await;
    // `catch_up` adds a namespace to these.
    let but_restrictions =
        |mut ledger: Value| ledger.as_object_mut().map(|it| it.remove("restrictions")).and(Some(ledger));
    let (uid, before) = (platform_uid(&bench).await, but_restrictions(ledger(&bench).await));

    bench.edge1().create_namespace("tenant").await;
    for (secret, owners) in [10, 2300, 2300, 2300, 2300, 2300].into_iter().enumerate() {
        let owners: Value = (0..owners).map(|n| format!("OptionalService/made-up-{secret}-{n:070}")).collect();
        let record = json!({ "platformUid": uid, "class": "resource", "owners": owners });
        bench.edge1().apply(forged("Secret", "tenant", &format!("s{secret}"), &record)).await;
    }
    orphaned(&bench, "edge1: Secret/tenant/s0").await;
    catch_up(&bench).await;
    assert_eq!(but_restrictions(ledger(&bench).await), before);

    bench.provisioner.delete("ManagedNamespace", "", "lab").await;
    absent(bench.core2(), "Namespace", "", "lab").await;
    bench.edit("Platform", "acme", json!({ "primaryCluster": "core2" })).await;
    present(bench.core2(), "ConfigMap", "default", "writer").await;
    let status = ready(&bench, "Platform", "acme").await["status"].to_string();
    assert!(!status.contains("made-up"), "{status}");
    assert_eq!(bench.edge1().list("Secret", "tenant").await.len(), 6);
}

#[tokio::test]
async fn a_namespace_that_is_restored_to_another_cluster_is_not_one_that_chandler_created() {
    let bench = Bench::start().await;
    supply(&bench, brief("lab", &["core1"])).await;
    bench.core2().apply(backup(present(bench.core1(), "Namespace", "", "lab").await)).await;
    orphaned(&bench, "core2: Namespace/lab").await;

    supply(&bench, brief("lab", &["core1", "core2"])).await;
    bench.provisioner.delete("ManagedNamespace", "", "lab").await;
    absent(bench.core1(), "Namespace", "", "lab").await;
    absent(bench.core2(), "SecretStore", "lab", "default").await;
    catch_up(&bench).await;
    assert!(exists(bench.core2(), "Namespace", "", "lab").await);
}

#[tokio::test]
async fn an_object_that_is_brought_back_with_its_seal_is_not_paid_for_again() {
    let bench = Bench::start().await;
    let tool = resources(&[config_map("default", "tool", json!({}))]);
    supply(&bench, service("tools", json!({ "clusterNames": ["edge1"], "resources": tool }))).await;
    let copy = backup(present(bench.edge1(), "ConfigMap", "default", "tool").await);
    bench.provisioner.delete("OptionalService", "", "tools").await;
    absent(bench.edge1(), "ConfigMap", "default", "tool").await;
    let budget = eventually("the permit has lapsed", async || {
        Some(ledger(&bench).await["budget"].take()).filter(|budget| budget["permitted"] == json!([]))
    })
    .await;

    bench.edge1().apply(copy).await;
    orphaned(&bench, "edge1: ConfigMap/default/tool").await;
    assert_eq!(ledger(&bench).await["budget"], budget);
}

#[tokio::test]
async fn a_config_map_that_looks_like_a_ledger_revokes_nothing() {
    let mut bench = Bench::supplied().await;
    let reader = store_client(bench.core1(), "payments", "default").await;
    for platform in ["acme", "blue"] {
        let mut lookalike = config_map("payments", &format!("chandler-ledger-{platform}"), json!({}));
        lookalike["metadata"]["labels"] = json!({ "chandler.dev/ledger": "active", "chandler.dev/platform": platform });
        bench.provisioner.apply(lookalike).await;
    }
    bench.operator.restart();
    catch_up(&bench).await;
    ready(&bench, "ManagedNamespace", "payments").await;
    assert!(bench.traffic.writes().iter().all(|it| it.method != "DELETE"), "{:?}", bench.traffic.writes());
    assert_eq!(read_status(&reader, "payments", "none").await, 404);

    // The guard of a real installation ends with it.
    bench.provisioner.apply(installation_in("payments")).await;
    cut_off(&reader, "payments", "none").await;
    bench.provisioner.delete("ClusterRoleBinding", "", "payments").await;
    ready(&bench, "ManagedNamespace", "payments").await;
}
