//! What a member or an author sends fits in the chart's memory limit.

use futures::{StreamExt, stream};

use super::*;

const LIMIT_MIB: usize = 512;

async fn capped() -> Bench {
    let bench = Bench::with(Fleet::lease().await, |fleet| fleet.operator(BINARY).memory_limit(LIMIT_MIB)).await;
    supply(&bench, platform(&bench)).await;
    supply(&bench, object("ManagedNamespace", "monitoring", json!({}))).await;
    bench
}

/// Creates 200 Secrets in `tenant`. Unlike an apply, that records no field of theirs twice.
async fn flood(cluster: &Cluster, secret: impl Fn(&str) -> Value) {
    cluster.create_namespace("tenant").await;
    let create = async |n| {
        cluster.request("POST", "/api/v1/namespaces/tenant/secrets", Some(&secret(&format!("s{n}")))).await.unwrap();
    };
    stream::iter(0..200).for_each_concurrent(4, create).await;
}

#[tokio::test]
async fn large_records_are_kept_only_up_to_a_bound() {
    let bench = capped().await;
    let (uid, before) = (platform_uid(&bench).await, bench.operator.peak_memory());
    flood(bench.edge1(), |name| {
        let owners: Value = (0..2300).map(|n| format!("OptionalService/{name}-{n:075}")).collect();
        forged("Secret", "tenant", name, &json!({ "platformUid": uid, "class": "resource", "owners": owners }))
    })
    .await;
    // This token's event comes after all of theirs.
    mints_on(bench.edge1()).await;
    let grown = bench.operator.peak_memory() - before;
    assert!(grown < 32, "46 MB of records took {grown} MiB");
    ready(&bench, "WorkloadCluster", "acme.edge1").await;
}

#[tokio::test]
async fn objects_with_large_metadata_are_listed_in_smaller_pages() {
    let mut bench = capped().await;
    flood(bench.edge1(), |name| {
        let mut secret = forged("Secret", "tenant", name, &json!("x".repeat(250_000)));
        secret["metadata"]["finalizers"] = (0..500).map(|n| format!("example.com/{n:060}")).collect();
        secret
    })
    .await;
    bench.operator.restart();
    mints_on(bench.edge1()).await;
    catch_up(&bench).await;
    assert!(bench.operator.peak_memory() < LIMIT_MIB / 2, "{} MiB", bench.operator.peak_memory());
}

#[tokio::test]
async fn a_member_past_its_bound_says_so_delays_nobody_and_keeps_its_tokens() {
    let bench = capped().await;
    supply(&bench, brief("lab", &["core2"])).await;
    for n in 0..20 {
        let owners: Value = (0..2300).map(|owner| format!("ManagedNamespace/{owner:080}")).collect();
        let record = json!({ "platformUid": "any", "class": "namespace", "owners": owners });
        bench.edge1().apply(forged("Namespace", "", &format!("large-{n}"), &record)).await;
    }
    assert_mentions(&unready(&bench, "WorkloadCluster", "acme.edge1", "LimitExceeded").await, &["32 MiB", "delete"]);
    bench.provisioner.delete("ManagedNamespace", "", "lab").await;
    absent(bench.core2(), "Namespace", "", "lab").await;
    mints_on(bench.edge1()).await;

    for n in 0..20 {
        let patch = json!({ "metadata": { "annotations": null } });
        bench.edge1().patch("Namespace", "", &format!("large-{n}"), patch).await;
    }
    ready(&bench, "WorkloadCluster", "acme.edge1").await;
}

#[tokio::test]
async fn rendering_stops_at_its_limit() {
    let mut bench = capped().await;
    bench.edit("Platform", "acme", json!({ "model": { "blob": "x".repeat(900_000) } })).await;
    let one = |n| config_map("default", &format!("c{n}"), json!({ "blob": "${{ model.blob }}" }));
    let manifests: Vec<_> = (0..500).map(one).collect();
    bench.provisioner.apply(service("huge", json!({ "resources": resources(&manifests) }))).await;
    assert_mentions(&unready(&bench, "OptionalService", "huge", "InvalidSpec").await, &["128 MiB", "split it"]);
    assert!(bench.operator.peak_memory() < LIMIT_MIB / 2, "{} MiB", bench.operator.peak_memory());

    bench.operator.restart();
    catch_up(&bench).await;
    mints_on(bench.core1()).await;
}
