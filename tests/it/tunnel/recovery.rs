//! A joined cluster after an outage that outlasts its token.

use super::*;

/// Puts in the token that the operator would have after 31 days without a renewal.
async fn age(fleet: &Fleet, cluster: &Cluster) -> String {
    let secret = stored(fleet, &cluster.name).await;
    let token = token_in(&secret);
    let status = async |token: &str| read_status(&cluster.client_with(token), "default", "none").await;
    let expired = cluster.backdate(&token, 31);
    assert_eq!((status(&cluster.backdate(&token, 0)).await, status(&expired).await), (404, 401));
    let patch = json!({ "stringData": { "value": value_of(&secret, "value").replace(&token, &expired) } });
    fleet.provisioner.patch("Secret", NAMESPACE, secret["metadata"]["name"].as_str().unwrap(), patch).await;
    expired
}

#[tokio::test]
async fn a_site_that_was_off_for_a_month_and_a_cluster_that_caps_its_tokens_come_back_by_themselves() {
    let port = TunnelPort::reserve();
    let mut user = user_of(&port, &format!("https://{}", port.address())).await;
    let (core1, core2, edge1) = (user.bench.core1(), user.bench.core2(), user.bench.edge1());
    core1.restart_with(&["--service-account-max-token-expiration=24h"]).await;
    let _controller = core1.run_controllers(&["serviceaccount-token"]).await;
    let mut running = join(&user, edge1, "", |secret| relay(secret, address_of(edge1))).await;
    user.chandler(&format!("join core1 --context core1 --server {}", core1.proxy.url())).await.success();
    // A cluster that grants the whole month gets no lasting token unasked.
    user.chandler("join core2 --context core2").await.success();
    assert!(!exists(core2, "Secret", "kube-system", "chandler-member-token").await);
    let recovery = value_of(&stored(&user.bench, "core1").await, "recovery-token");
    let is_used = |bench: &Bench| bench.traffic.requests().iter().any(|it| it.bearer.as_ref() == Some(&recovery));
    assert!(!is_used(&user.bench));

    running.kill();
    user.bench.operator.terminate().await;
    let mut expired = Vec::new();
    for cluster in &user.bench.workloads {
        expired.push(age(&user.bench, cluster).await);
    }
    user.bench.operator.restart();
    let bench = &user.bench;
    member_says(bench, "edge1", NOT_CONNECTED).await;
    running.restart();
    supply(bench, object("ManagedNamespace", "web", json!({ "clusterNames": ["core1", "edge1"] }))).await;
    for name in ["core1", "edge1"] {
        assert!(!expired.contains(&token_in(&stored(bench, name).await)));
        ready(bench, "WorkloadCluster", &format!("acme.{name}")).await;
    }
    assert!(is_used(bench));
    unready(bench, "WorkloadCluster", "acme.core2", "Unauthorized").await;

    user.chandler("join core1 --context core1 --recovery=false").await.success();
    cut_off(&bench.core1().client_with(&recovery), "default", "none").await;
    user.chandler("join core1 --context core1").await.success();
    assert_eq!(value_of(&stored(bench, "core1").await, "recovery-token"), "");
}
