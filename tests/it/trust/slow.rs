//! A member that answers but does not finish delays nobody else, and keeps its tokens.

use testbed::RequestKind;

use super::*;

#[tokio::test]
async fn a_list_that_never_ends_holds_up_no_deletion_approval_or_promotion() {
    let mut bench = Bench::supplied().await;
    bench.edit("Platform", "acme", json!({ "deletionBudget": 1 })).await;
    for object in [database(), brief("one", &["core2"]), brief("two", &["core2"])] {
        supply(&bench, object).await;
    }
    let page = json!({ "items": [], "metadata": { "continue": "more", "resourceVersion": "1" } });
    bench.core1().proxy.pretend(page, lists("/api/v1/configmaps"));
    bench.operator.restart();

    assert_mentions(
        &unready(&bench, "WorkloadCluster", "acme.core1", "NotResponding").await,
        &["ConfigMap", "does not end"],
    );
    bench.provisioner.delete("ManagedNamespace", "", "one").await;
    absent(bench.core2(), "Namespace", "", "one").await;
    bench.provisioner.delete("ManagedNamespace", "", "two").await;
    bench.edit("Platform", "acme", json!({ "primaryCluster": "core2" })).await;
    approve(&bench, &approval(&bench, 2).await["digest"]).await;
    absent(bench.core2(), "Namespace", "", "two").await;
    present(bench.core2(), "ConfigMap", "default", "writer").await;
    mints_on(bench.core1()).await;

    bench.core1().proxy.heal().await;
    absent(bench.core1(), "ConfigMap", "default", "writer").await;
    ready(&bench, "Platform", "acme").await;
}

#[tokio::test]
async fn a_list_that_trickles_is_given_up_after_thirty_seconds() {
    let mut bench = Bench::supplied().await;
    supply(&bench, brief("one", &["core2"])).await;
    let item = json!({ "metadata": { "name": "again", "namespace": "default" } });
    let page = json!({ "items": [item], "metadata": { "continue": "more", "resourceVersion": "1" } });
    bench.edge1().proxy.pretend(page, lists("/externalsecrets"));
    bench.operator.restart();
    bench.provisioner.delete("ManagedNamespace", "", "one").await;

    absent(bench.core2(), "Namespace", "", "one").await;
    assert_mentions(&unready(&bench, "WorkloadCluster", "acme.edge1", "NotResponding").await, &["30 s"]);
    mints_on(bench.edge1()).await;
}

#[tokio::test]
async fn a_retry_after_for_one_kind_holds_no_other_back() {
    let mut bench = Bench::supplied().await;
    bench.core1().proxy.throttle_when(8, lists("/externalsecrets"));
    bench.operator.restart();
    unready(&bench, "WorkloadCluster", "acme.core1", "Throttled").await;

    let throttled = || bench.traffic.of_kind(RequestKind::Read).iter().filter(|it| it.status == Some(429)).count();
    let before = throttled();
    for _ in 0..5 {
        mints_on(bench.core1()).await;
    }
    assert!(throttled() - before < 4, "each token waited for a retry, or the server's wish was not obeyed");
}
