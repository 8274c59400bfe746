//! A refresh's tokens end with the member's place in it.

use testbed::{Client, Cluster};

use super::*;

/// Waits until the cluster has a token that the provisioner accepts.
async fn working_token(bench: &Bench, cluster: &Cluster) -> Client {
    eventually("a token that works arrives", async || {
        let client = bench.provisioner.client_with(&cluster.secret_value("default", "runner", "token").await?);
        (read_status(&client, "default", "any").await == 403).then_some(client)
    })
    .await
}

async fn stops_working(client: &Client) {
    eventually("the token is unknown", async || read_status(client, "default", "any").await == 401).await;
}

#[tokio::test]
async fn the_tokens_of_a_member_that_leaves_or_is_taken_off_stop_working_although_it_is_down() {
    let bench = Bench::start().await;
    let metadata = json!({ "namespace": "default", "name": "runner", "labels": { "deliver": "yes" } });
    bench.provisioner.apply(json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata })).await;
    let spec = json!({ "serviceAccountSelector": { "matchLabels": { "deliver": "yes" } } });
    supply(&bench, object("ClusterSecretRefresh", "ci", spec)).await;
    let staying = working_token(&bench, bench.core1()).await;
    let taken_off = working_token(&bench, bench.core2()).await;
    let leaving = working_token(&bench, bench.edge1()).await;

    bench.core2().proxy.refuse().await;
    let mut smaller = platform(&bench);
    smaller["spec"]["clusters"].as_array_mut().unwrap().pop();
    bench.provisioner.apply(smaller).await;
    stops_working(&leaving).await;
    bench.edit("ClusterSecretRefresh", "ci", json!({ "suspend": true, "clusterNames": ["core1"] })).await;
    stops_working(&taken_off).await;
    assert_eq!(read_status(&staying, "default", "any").await, 403);

    // The dead token on core2 is not due for hours.
    bench.edit("ClusterSecretRefresh", "ci", json!({ "suspend": false, "clusterNames": ["core1", "core2"] })).await;
    bench.core2().proxy.heal().await;
    working_token(&bench, bench.core2()).await;
    assert_eq!(bench.traffic.mints().len(), 4, "{:?}", bench.traffic.mints());
}
