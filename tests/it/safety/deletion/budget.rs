//! What empties an owner on a member is a withdrawal, and a service without a holder loses nothing.

use super::*;

#[tokio::test]
async fn an_owner_that_is_left_without_resources_workloads_or_copies_is_withdrawn() {
    let bench = Bench::start().await;
    bench.edit("Platform", "acme", json!({ "deletionBudget": 0 })).await;
    let [settings, extra] = ["settings", "extra"].map(|name| config_map("default", name, json!({})));
    let api = |when: &str, others: &[Value]| {
        let mut resources = resources(others);
        let deployment = json!({ "when": when, "manifest": workload_in("default", "Deployment", "api") });
        resources.as_array_mut().unwrap().push(deployment);
        service("api", json!({ "clusterNames": ["core1"], "wait": false, "resources": resources }))
    };
    let class = |resources| object("NamespaceClass", "team", json!({ "resources": resources }));
    supply(&bench, api("true", &[settings.clone(), extra])).await;
    bench.provisioner.apply(class(resources(&[config_map("lab", "quota", json!({}))]))).await;
    supply(&bench, object("ManagedNamespace", "lab", json!({ "clusterNames": ["core1"], "classes": ["team"] }))).await;
    shop(&bench, json!({ "secrets": [{ "name": "db", "delivery": "Direct" }] })).await;
    set_password(&bench, "db", "one").await;
    has_password(bench.core1(), "db", "one").await;

    supply(&bench, api("true", std::slice::from_ref(&settings))).await;
    assert_eq!(deletes(&bench).len(), 1, "an edit that leaves some is free");

    bench.provisioner.apply(json!([api("cluster.name == 'Core1'", &[settings]), class(json!([]))])).await;
    bench.edit("ManagedNamespace", "shop", json!({ "secrets": [] })).await;
    let waiting = approval(&bench, 3).await;
    let owners = ["OptionalService/api", "ManagedNamespace/lab", "ManagedNamespace/shop"];
    assert_eq!(waiting["waiting"], json!(owners.map(|owner| format!("withdraw {owner} on core1"))));
    assert_eq!(deletes(&bench).len(), 1, "{:?}", deletes(&bench));

    approve(&bench, &waiting["digest"]).await;
    absent(bench.core1(), "Deployment", "default", "api").await;
    absent(bench.core1(), "ConfigMap", "lab", "quota").await;
    absent(bench.core1(), "Secret", "shop", "db").await;
    ready(&bench, "Platform", "acme").await;
}

#[tokio::test]
async fn a_service_keeps_all_that_it_has_while_no_cluster_is_to_run_it() {
    let bench = Bench::start().await;
    let spec = json!({ "mode": "Primary", "resources": resources(&[config_map("default", "ledger", json!({}))]) });
    supply(&bench, service("ledger", spec)).await;

    bench.edit("OptionalService", "ledger", json!({ "clusterNames": ["edge1"] })).await;
    unready(&bench, "OptionalService", "ledger", "NoHolder").await;
    bench.edit("OptionalService", "ledger", json!({ "clusterNames": ["core1", "edge1"] })).await;
    ready(&bench, "OptionalService", "ledger").await;

    bench.edit("Platform", "acme", json!({ "primaryCluster": null })).await;
    approve(&bench, &approval(&bench, 1).await["digest"]).await;
    unready(&bench, "OptionalService", "ledger", "NoHolder").await;
    catch_up(&bench).await;
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));
}
