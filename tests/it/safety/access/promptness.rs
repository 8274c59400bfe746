//! A revocation waits for no other work.

use std::time::Duration;

use testbed::{Client, Request, RequestKind, eventually_within};

use super::*;

/// Shorter than any request's time limit, so that no end of a hang is taken for a way around it.
async fn refused_at_once(client: &Client) {
    eventually_within(Duration::from_secs(14), "the token is refused", async || {
        matches!(read_status(client, "shop", "any").await, 401 | 403)
    })
    .await;
}

fn hanging(fleet: &Fleet, which: fn(&Request) -> bool) -> usize {
    fleet.traffic.requests().iter().filter(|it| it.cluster == "provisioner" && it.status.is_none() && which(it)).count()
}

#[tokio::test]
async fn a_revocation_lands_while_the_save_of_serials_and_the_writes_of_a_supply_hang() {
    let saves_ledger: fn(&Request) -> bool = |it| it.method == "PUT" && it.path.ends_with("/chandler-ledger-acme");
    let supplies: fn(&Request) -> bool = |it| it.kind() == RequestKind::Write && it.path.contains("/namespaces/stuck-");
    let bench = Bench::start().await;
    supply(&bench, namespace("shop", json!({ "clusterNames": ["core1", "core2"] }))).await;
    let client = store_client(bench.core2(), "shop", "default").await;
    assert_eq!(read_status(&client, "shop", "any").await, 404);
    catch_up(&bench).await;
    let serial = async || {
        let membership = present(bench.core1(), "ConfigMap", "kube-system", "chandler").await;
        membership["data"]["serial"].as_str().unwrap().split('.').next().unwrap().parse::<u64>().unwrap()
    };

    bench.provisioner.proxy.stall_when(saves_ledger);
    bench.provisioner.proxy.stall_when(supplies);
    bench.provisioner.apply(namespace("new", json!({}))).await;
    eventually("the ledger's save hangs", async || hanging(&bench, saves_ledger) == 1).await;
    let stored = ledger(&bench).await["members"]["core1"]["serial"].as_u64().unwrap();
    let stuck: Value = (0..40).map(|number| namespace(&format!("stuck-{number}"), json!({}))).collect();
    bench.provisioner.apply(stuck).await;
    eventually("the supply has all its turns", async || hanging(&bench, supplies) >= 32).await;
    bench.edit("ManagedNamespace", "shop", json!({ "clusterNames": ["core1"] })).await;
    refused_at_once(&client).await;
    assert_eq!(hanging(&bench, saves_ledger), 1, "the first save is still under way");
    assert!(serial().await <= stored, "no member is told a serial that is not stored");

    bench.provisioner.proxy.heal().await;
    eventually("core1 gets a higher serial", async || serial().await > stored).await;
    ready(&bench, "ManagedNamespace", "new").await;
    assert!(ledger(&bench).await["restored"].is_null());
}

#[tokio::test]
async fn after_a_restart_a_revocation_lands_while_the_list_of_accounts_hangs() {
    let lists_accounts: fn(&Request) -> bool =
        |it| it.kind() == RequestKind::Read && it.path == "/api/v1/serviceaccounts";
    let mut bench = Bench::start().await;
    let (one, both) = (json!({ "clusterNames": ["core1"] }), json!({ "clusterNames": ["core1", "core2"] }));
    for (name, spec) in [("shop", &both), ("frozen", &both), ("lab", &one), ("same", &both)] {
        supply(&bench, namespace(name, spec.clone())).await;
    }
    supply(&bench, namespace("grown", json!({ "secretStore": { "access": "Declared" } }))).await;
    let client = store_client(bench.core2(), "shop", "default").await;
    assert_eq!(read_status(&client, "shop", "any").await, 404);
    bench.operator.terminate().await;
    bench.edit("ManagedNamespace", "grown", json!({ "secretStore": { "access": "Namespace" } })).await;

    // Without their accounts, `frozen` would seem to grant nothing, and someone else's account in `lab` would be bound.
    bench.edit("ManagedNamespace", "frozen", json!({ "suspend": true })).await;
    let metadata = json!({ "namespace": "lab", "name": "eso-reader-core2" });
    bench.provisioner.apply(json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata })).await;
    bench.edit("ManagedNamespace", "lab", both).await;
    bench.edit("ManagedNamespace", "shop", one).await;
    bench.provisioner.proxy.stall_when(lists_accounts);
    bench.traffic.clear();
    bench.operator.restart();
    eventually("the list of accounts hangs", async || hanging(&bench, lists_accounts) > 0).await;
    cut_off(&client, "shop", "any").await;
    assert!(bench.traffic.reads().iter().all(|it| !lists_accounts(it) || it.status.is_none()));
    reads_only(bench.core1(), "shop", &["any"], &["any"]).await;
    let widens = |it: &Request| it.path.contains("/namespaces/grown/");
    assert!(!bench.traffic.writes().iter().any(widens));

    bench.provisioner.proxy.heal().await;
    reads_only(bench.core1(), "grown", &["any"], &["any"]).await;
    absent(&bench.provisioner, "ServiceAccount", "shop", "eso-reader-core2").await;
    ready(&bench, "ManagedNamespace", "shop").await;
    let mut to_rbac = bench.traffic.writes();
    to_rbac.retain(|it| it.path.starts_with("/apis/rbac.authorization.k8s.io/") && !widens(it));
    assert!(to_rbac.len() == 1 && to_rbac[0].path.contains("/namespaces/shop/rolebindings/"), "{to_rbac:#?}");
}
