//! A fleet that the released operator supplied is taken over as it is. `make test-upgrade` builds that and runs this.

use std::path::Path;

use serde_json::{Value, json};
use testbed::{Fleet, NAMESPACE, chart, eventually};

use crate::{faults::state, support::*};

async fn uids(fleet: &Fleet) -> state::State {
    state::read(fleet).await.into_iter().map(|(key, mut object)| (key, object["metadata"]["uid"].take())).collect()
}

/// Each cluster's index, and who is the primary and the holder.
async fn roles(fleet: &Fleet) -> Value {
    let ledger = ledger(fleet).await;
    let indexes = ["core1", "core2", "edge1"].map(|name| &ledger["members"][name]["index"]);
    json!([indexes, ledger["lastIndex"], ledger["primary"], ledger["singles"]])
}

#[tokio::test]
async fn the_released_operator_hands_its_fleet_over() {
    let released = Path::new(BINARY).parent().unwrap().with_file_name("released");
    assert!(released.join("chandler").exists(), "run `make test-upgrade`, which builds the released operator");
    let install = async |fleet: &Fleet, chart: &str| {
        fleet.provisioner.helm(&["upgrade", "chandler", chart, "--namespace", NAMESPACE]).await.success();
    };
    let fleet = Fleet::lease().await;
    install(&fleet, released.join("charts/chandler").to_str().unwrap()).await;
    let mut bench = Bench::with(fleet, |fleet| fleet.operator(released.join("chandler"))).await;

    let with_config_map = |name: &str, mode: &str| {
        service(name, json!({ "mode": mode, "resources": resources(&[config_map("default", name, json!({}))]) }))
    };
    let brief =
        |name| object("ManagedNamespace", name, json!({ "clusterNames": ["core2"], "deletionPolicy": "Delete" }));
    let mut owners =
        vec![platform(&bench), with_config_map("database", "Primary"), with_config_map("runner", "Single")];
    owners.extend(["lab", "frozen", "forgotten"].map(brief));
    owners.extend(["namespaces", "vault"].into_iter().flat_map(|name| scenario(name).as_array().unwrap().clone()));
    for owner in &owners {
        supply(&bench, owner.clone()).await;
    }
    bench.edit("ManagedNamespace", "frozen", json!({ "suspend": true })).await;
    wait_for(&bench, "ManagedNamespace", "frozen", "Ready", "True", Some("Suspended")).await;
    let mut readers = Vec::new();
    for (cluster, namespace) in
        [("core1", "payments"), ("edge1", "monitoring"), ("core2", "frozen"), ("core2", "prod-core-vault")]
    {
        readers.push((namespace, store_client(bench.cluster(cluster), namespace, "default").await));
    }

    assert!(bench.operator.terminate().await.success());
    let (mut objects, seats) = (uids(&bench).await, roles(&bench).await);
    bench.provisioner.delete("ManagedNamespace", "", "forgotten").await;
    install(&bench, chart()).await;
    // Not even stages that are there before the operator knows of them begin a rollout.
    let stages = json!({ "rollout": { "stages": [{ "name": "all", "approval": true }] } });
    eventually("the new CRD is served", async || {
        let patched = bench.provisioner.patch("Platform", "", "acme", json!({ "spec": stages })).await;
        patched["spec"]["rollout"].is_object()
    })
    .await;
    let contents = async |bench: &Bench| {
        let mut state = state::read(bench).await;
        state.retain(|key, _| key.ends_with("/database") || key.ends_with("/runner"));
        state
            .into_iter()
            .map(|(key, mut it)| (key, json!([it["data"].take(), it["spec"].take(), it["metadata"]["generation"]])))
            .collect::<state::State>()
    };
    let before = contents(&bench).await;
    bench.traffic.clear();
    bench.operator = bench.operator(BINARY).start().await;
    catch_up(&bench).await;
    changes_until_next_probe(&bench, &["core1", "core2", "edge1"]).await;

    // What lost its owner meanwhile has no seal, so it stays as an orphan. Only its access goes.
    let is_revoked = |key: &str| key.starts_with("provisioner") && key.contains("/forgotten/");
    objects.retain(|key, _| !is_revoked(key));
    let mut found = uids(&bench).await;
    found.retain(|key, _| !key.ends_with("/chandler-key"));
    state::compare(&before, &contents(&bench).await).unwrap();
    for name in ["database", "runner", "vault"] {
        let rollout = ready(&bench, "OptionalService", name).await["status"]["rollout"].take();
        assert_eq!(
            json!([rollout["phase"], rollout["history"].as_array().unwrap().len()]),
            json!(["Complete", 1]),
            "{name}"
        );
    }
    state::compare(&objects, &found).unwrap();
    assert_eq!(roles(&bench).await, seats);
    assert!(bench.traffic.mints().is_empty() && deletes(&bench).is_empty(), "{:?}", bench.traffic.mints());
    for (namespace, reader) in &readers {
        assert_eq!(read_status(reader, namespace, "unseal-key").await, 404, "{namespace}");
    }
    assert_mentions(
        &ready(&bench, "Platform", "acme").await["status"]["orphans"].to_string(),
        &["core2: Namespace/forgotten"],
    );

    bench.edit("Platform", "acme", json!({ "primaryCluster": "core2", "deletionBudget": 20 })).await;
    present(bench.core2(), "ConfigMap", "default", "database").await;
    assert!(!exists(bench.core1(), "ConfigMap", "default", "database").await);
    bench.provisioner.delete("OptionalService", "", "vault").await;
    absent(bench.core1(), "ExternalSecret", "prod-core-vault", "unseal-key").await;
    absent(&bench.provisioner, "Certificate", "istio-ingress", "vault-core").await;
    for name in ["lab", "frozen"] {
        bench.provisioner.delete("ManagedNamespace", "", name).await;
        absent(bench.core2(), "Namespace", "", name).await;
    }
}
