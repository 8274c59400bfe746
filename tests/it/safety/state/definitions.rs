//! Chandler's own CRDs are deleted.

use super::*;
use crate::faults::state;

const DEFINITION: &str = "CustomResourceDefinition";

/// Deletes the CRD, and returns what installs it again.
async fn uninstall(fleet: &Fleet, plural: &str) -> Value {
    let name = format!("{plural}.chandler.dev");
    let mut definition = present(&fleet.provisioner, DEFINITION, "", &name).await;
    fleet.provisioner.delete(DEFINITION, "", &name).await;
    eventually("the CRD is gone", async || fleet.provisioner.get(DEFINITION, "", &name).await.is_none()).await;
    (definition["metadata"], definition["status"]) = (json!({ "name": name }), Value::Null);
    definition
}

/// All of it is within the budget.
async fn supplied() -> Bench {
    let bench = Bench::start().await;
    let lab = json!({ "clusterNames": ["core1"], "deletionPolicy": "Delete" });
    supply(&bench, object("ManagedNamespace", "lab", lab)).await;
    supply(&bench, simple("tool", json!({ "clusterNames": ["core1"] }))).await;
    bench
}

#[tokio::test]
async fn an_uninstall_ends_access_and_takes_nothing_from_a_member() {
    let mut bench = supplied().await;
    let (before, reader) = (state::workload_uids(&bench).await, store_client(bench.core1(), "lab", "default").await);

    uninstall(&bench, "managednamespaces").await;
    cut_off(&reader, "lab", "any").await;
    assert_mentions(&unready(&bench, "Platform", "acme", "KindMissing").await, &["managednamespaces.chandler.dev"]);
    bench.operator.kill();
    for plural in ["optionalservices", "platforms"] {
        uninstall(&bench, plural).await;
    }
    bench.operator.restart();
    absent(&bench.provisioner, "ConfigMap", NAMESPACE, "chandler-ledger-acme").await;
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));
    state::compare(&before, &state::workload_uids(&bench).await).unwrap();
}

#[tokio::test]
async fn what_went_with_its_crd_is_an_orphan_until_it_is_declared_again() {
    let mut bench = supplied().await;
    let services = uninstall(&bench, "optionalservices").await;
    unready(&bench, "Platform", "acme", "KindMissing").await;
    bench.provisioner.apply(services).await;
    lists_orphans(&bench, &["core1: ConfigMap/default/tool"]).await;

    // No operator sees this one go.
    bench.operator.kill();
    bench.provisioner.apply(uninstall(&bench, "managednamespaces").await).await;
    bench.operator.restart();
    lists_orphans(&bench, &["core1: ConfigMap/default/tool", "core1: Namespace/lab"]).await;
    absent(&bench.provisioner, "ServiceAccount", "lab", "eso-reader-core1").await;
    ready(&bench, "Platform", "acme").await;
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));

    supply(&bench, simple("tool", json!({ "clusterNames": ["core1"] }))).await;
    bench.provisioner.delete(SERVICE, "", "tool").await;
    absent(bench.core1(), "ConfigMap", "default", "tool").await;
}
