//! The provisioner's ServiceAccounts have one watch. Neither a tenant nor a fault of that watch keeps access alive.

use super::*;

/// Uses up what is kept of other accounts in `payments`, to the last kilobyte. They are listed before Chandler's own.
async fn crowd(provisioner: &Cluster) {
    let sizes = [(1000, 45), (100, 12), (10, 12), (0, 8)];
    for (n, labels) in sizes.into_iter().flat_map(|(labels, count)| std::iter::repeat_n(labels, count)).enumerate() {
        let labels: serde_json::Map<_, _> = (0..labels).map(|n| (format!("{n:063}"), "x".repeat(63).into())).collect();
        let account = json!({ "metadata": { "name": format!("a{n:03}"), "labels": labels } });
        provisioner.request("POST", "/api/v1/namespaces/payments/serviceaccounts", Some(&account)).await.unwrap();
    }
}

#[tokio::test]
async fn a_crowd_of_accounts_hides_none_that_is_to_be_revoked_even_when_the_key_is_lost() {
    let mut bench = Bench::supplied().await;
    bench.operator.kill();
    crowd(&bench.provisioner).await;
    bench.provisioner.delete("Secret", NAMESPACE, "chandler-key").await;
    bench.edit("ManagedNamespace", "payments", json!({ "clusterNames": ["core1"] })).await;
    bench.operator.restart();

    absent(&bench.provisioner, "ServiceAccount", "payments", "eso-reader-core2").await;
    ready(&bench, "ManagedNamespace", "payments").await;
    assert_eq!(read_status(&store_client(bench.core1(), "payments", "default").await, "payments", "none").await, 404);
}

#[tokio::test]
async fn a_failing_watch_of_the_accounts_is_told_and_what_it_missed_is_made_up_for() {
    let bench = Bench::supplied().await;
    let dropped = store_client(bench.core2(), "payments", "default").await;
    bench.provisioner.proxy.answer_when(403, lists("/api/v1/serviceaccounts"));
    bench.provisioner.proxy.expire_watches();
    assert_mentions(&unready(&bench, "Platform", "acme", "Forbidden").await, &["serviceaccounts"]);

    bench.provisioner.delete("ServiceAccount", "monitoring", "eso-reader-core1").await;
    bench.edit("ManagedNamespace", "payments", json!({ "clusterNames": ["core1"] })).await;
    cut_off(&dropped, "payments", "none").await;

    bench.provisioner.proxy.heal().await;
    absent(&bench.provisioner, "ServiceAccount", "payments", "eso-reader-core2").await;
    present(&bench.provisioner, "ServiceAccount", "monitoring", "eso-reader-core1").await;
    ready(&bench, "Platform", "acme").await;
}
