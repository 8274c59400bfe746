//! Losing the key that seals the records loses no object.

use super::*;

async fn supply_all(bench: &Bench) {
    let tool = resources(&[config_map("default", "tool", json!({}))]);
    for object in [platform(bench), brief("lab", &["core1"]), service("tools", json!({ "resources": tool }))] {
        supply(bench, object).await;
    }
}

/// What is wanted is sealed anew and can be pruned, but for a Namespace. What is not wanted stays.
async fn carries_on(bench: &mut Bench, before: &state::State) {
    bench.operator.restart();
    supply_all(bench).await;
    orphaned(bench, "core2: Namespace/forgotten").await;
    catch_up(bench).await;
    state::compare(before, &state::workload_uids(bench).await).unwrap();
    assert!(deletes(bench).is_empty(), "{:?}", deletes(bench));
    assert_eq!(read_status(&store_client(bench.core1(), "lab", "default").await, "lab", "none").await, 404);
    assert!(!exists(&bench.provisioner, "ServiceAccount", "forgotten", "eso-reader-core2").await);

    bench.provisioner.delete("OptionalService", "", "tools").await;
    bench.provisioner.delete("ManagedNamespace", "", "lab").await;
    absent(bench.edge1(), "ConfigMap", "default", "tool").await;
    absent(bench.core1(), "Secret", "lab", "eso-reader").await;
    catch_up(bench).await;
    assert!(exists(bench.core1(), "Namespace", "", "lab").await);
}

async fn stopped() -> (Bench, state::State) {
    let mut bench = Bench::empty().await;
    supply_all(&bench).await;
    supply(&bench, brief("forgotten", &["core2"])).await;
    bench.operator.kill();
    let before = state::workload_uids(&bench).await;
    (bench, before)
}

#[tokio::test]
async fn a_key_that_is_deleted_while_the_operator_is_down_is_replaced() {
    let (mut bench, before) = stopped().await;
    bench.provisioner.delete("Secret", NAMESPACE, "chandler-key").await;
    bench.provisioner.delete("ManagedNamespace", "", "forgotten").await;
    carries_on(&mut bench, &before).await;
}

#[tokio::test]
async fn a_provisioner_that_is_restored_from_git_has_a_new_key() {
    let (mut bench, before) = stopped().await;
    bench.provisioner.rebuild().await;
    bench.store_kubeconfigs().await;
    carries_on(&mut bench, &before).await;
}

#[tokio::test]
async fn with_its_key_a_restored_provisioner_still_knows_the_namespaces_that_it_created() {
    let (mut bench, _) = stopped().await;
    let key = present(&bench.provisioner, "Secret", NAMESPACE, "chandler-key").await;
    bench.provisioner.rebuild().await;
    bench.store_kubeconfigs().await;
    bench.provisioner.apply(backup(key)).await;
    bench.operator.restart();
    supply_all(&bench).await;
    bench.provisioner.delete("ManagedNamespace", "", "lab").await;
    absent(bench.core1(), "Namespace", "", "lab").await;
}
