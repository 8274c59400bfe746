//! Clusters that are offline, join, leave or are relabelled during a rollout.

use super::*;

async fn relist(bench: &Bench, tiers: &[(&str, &str)]) {
    let entry = |(name, tier): &(&str, &str)| json!({ "name": name, "kubeconfigSecretRef": { "name": format!("{name}-kubeconfig") }, "labels": { "tier": tier } });
    let mut platform = platform(bench);
    platform["spec"]["clusters"] = tiers.iter().map(entry).collect();
    supply(bench, platform).await;
}

#[tokio::test]
async fn an_offline_cluster_is_skipped_and_caught_up_but_an_offline_canary_holds_prod() {
    let bench = Bench::start().await;
    let policy = stages(json!({}), json!({ "maxConcurrent": 1 }));
    supply(&bench, web("1", &policy)).await;
    for cluster in [bench.core1(), bench.edge1()] {
        cluster.proxy.refuse().await;
        becomes(
            &bench.provisioner,
            ["WorkloadCluster", "", &format!("acme.{}", cluster.name)],
            "/status/reachable",
            false,
        )
        .await;
    }
    bench.provisioner.apply(web("2", &policy)).await;
    assert_mentions(
        &reaches(&bench, "Waiting", "canary").await["message"].to_string(),
        &["no cluster of stage canary"],
    );
    have(&bench, ["1"; 3]).await;

    bench.edge1().proxy.heal().await;
    let complete = reaches(&bench, "Complete", "").await;
    assert_eq!(complete["skipped"], json!([{ "name": "core1", "message": "it cannot be reached" }]));
    assert_mentions(&rollout(&bench, 0, "status service/web --watch").await, &["skipped core1"]);
    have(&bench, ["1", "2", "2"]).await;

    command(&bench, "suspend cluster core2").await.success();
    bench.provisioner.apply(web("3", &policy)).await;
    assert_eq!(reaches(&bench, "Waiting", "prod").await["skipped"][1]["message"], "it is suspended");
    bench.core1().proxy.heal().await;
    reaches(&bench, "Complete", "").await;
    have(&bench, ["3", "2", "3"]).await;
    command(&bench, "resume cluster core2").await.success();
    have(&bench, ["3"; 3]).await;
    ready(&bench, SERVICE, "web").await;
}

#[tokio::test]
async fn a_cluster_that_joins_gets_the_last_complete_revision_and_no_move_passes_max_concurrent_or_hangs_the_rollout() {
    let bench = Bench::empty().await;
    relist(&bench, &[("core1", "core"), ("edge1", "edge")]).await;
    let pods = run_pods(&bench).await;
    supply(&bench, web_with_pods("1", &json!({}))).await;
    pods[2].set_sick(true);
    let one = json!({ "maxConcurrent": 1 });
    bench.provisioner.apply(web_with_pods("2", &stages(one.clone(), one))).await;
    have(&bench, ["1", "", "2"]).await;

    relist(&bench, &[("core1", "core"), ("core2", "edge"), ("edge1", "edge")]).await;
    have(&bench, ["1", "1", "2"]).await;
    // It is in prod now, and still the one cluster that is under way.
    relist(&bench, &[("core1", "core"), ("core2", "edge"), ("edge1", "core")]).await;
    catch_up(&bench).await;
    reaches(&bench, "Progressing", "canary").await;
    have(&bench, ["1", "1", "2"]).await;

    relist(&bench, &[("core1", "core"), ("core2", "edge")]).await;
    ready(&bench, SERVICE, "web").await;
    have(&bench, ["2"; 3]).await;
}
