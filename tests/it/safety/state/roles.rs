//! A role belongs to a cluster, whatever name or mode leads to it.

use super::*;

#[tokio::test]
async fn another_cluster_under_the_holders_name_is_a_handover() {
    let bench = Bench::start().await;
    supply(&bench, simple("db", json!({ "mode": "Primary" }))).await;
    supply(&bench, simple("runner", json!({ "mode": "Single", "failoverAfter": "1h" }))).await;
    assert_eq!(runners(&bench, "runner").await, ["core1"]);

    bench.core1().rebuild().await;
    let waiting = approval(&bench, 1).await;
    assert_mentions(&waiting.to_string(), &["promote core1 although the cluster that had its name"]);
    unready(&bench, SERVICE, "runner", "HandingOver").await;
    catch_up(&bench).await;
    assert_eq!([runners(&bench, "db").await, runners(&bench, "runner").await], [[""; 0]; 2]);

    approve(&bench, &waiting["digest"]).await;
    present(bench.core1(), "ConfigMap", "default", "db").await;
    bench.edit(SERVICE, "runner", json!({ "failoverAfter": "1s" })).await;
    ready(&bench, SERVICE, "runner").await;
    assert_eq!(runners(&bench, "runner").await, ["core1"]);
}

#[tokio::test]
async fn a_change_of_mode_never_has_two_clusters_run_a_service() {
    let bench = Bench::start().await;
    bench.edit("Platform", "acme", json!({ "primaryCluster": "core2" })).await;
    supply(&bench, simple("db", json!({ "mode": "Single" }))).await;
    assert_eq!(runners(&bench, "db").await, ["core1"]);

    bench.core1().proxy.answer_when(500, |request| request.method == "DELETE");
    bench.provisioner.apply(simple("db", json!({ "mode": "Primary" }))).await;
    eventually("core1 is told to step down", async || !deletes(&bench).is_empty()).await;
    catch_up(&bench).await;
    assert_eq!(runners(&bench, "db").await, ["core1"]);
    bench.core1().proxy.heal().await;
    ready(&bench, SERVICE, "db").await;
    assert_eq!(runners(&bench, "db").await, ["core2"]);

    // A first holder would be core1.
    supply(&bench, simple("db", json!({ "mode": "Single" }))).await;
    assert_eq!(runners(&bench, "db").await, ["core2"]);
}
