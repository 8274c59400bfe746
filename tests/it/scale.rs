//! A change costs the same however much else there is, and installations can share out the Platforms.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use testbed::{Fleet, NAMESPACE, RequestKind, chart, eventually};

use crate::support::*;

#[tokio::test]
async fn changing_one_namespace_takes_the_same_requests_among_three_as_among_thirty() {
    let bench = Bench::start().await;
    add_namespaces(&bench, 0..3).await;
    let among_three = requests_for_a_label(&bench, "first").await;
    add_namespaces(&bench, 3..30).await;
    let among_thirty = requests_for_a_label(&bench, "second").await;

    assert!(among_three.contains(&"edge1 PATCH /api/v1/namespaces/team-0".to_owned()), "{among_three:#?}");
    assert_eq!(among_three, among_thirty);
}

async fn add_namespaces(fleet: &Fleet, range: std::ops::Range<usize>) {
    let names: Vec<_> = range.map(|index| format!("team-{index}")).collect();
    fleet
        .provisioner
        .apply(names.iter().map(|name| object("ManagedNamespace", name, json!({}))).collect::<Value>())
        .await;
    for name in &names {
        ready(fleet, "ManagedNamespace", name).await;
    }
    catch_up(fleet).await;
}

/// Labels `team-0`, and returns the requests that follow, sorted. Left out is what follows the clock: probes, watches,
/// Events, the statuses that sum up the fleet, and how often one namespace's status is written.
async fn requests_for_a_label(bench: &Bench, value: &str) -> Vec<String> {
    let from = bench.traffic.requests().last().unwrap().sequence;
    bench.edit("ManagedNamespace", "team-0", json!({ "labels": { "round": value } })).await;
    ready(bench, "ManagedNamespace", "team-0").await;
    catch_up(bench).await;

    let mut lines = Vec::new();
    for request in bench.traffic.requests().into_iter().filter(|request| request.sequence > from) {
        let (path, line) = (&request.path, format!("{} {} {}", request.cluster, request.method, request.path));
        let timed = request.kind() == RequestKind::Watch
            || ["/namespaces/kube-system", "/version", "/events"].iter().any(|end| path.ends_with(end))
            || (path.ends_with("/status") && (!path.contains("/managednamespaces/") || lines.contains(&line)));
        if !timed && !path.contains("/sentinel-") {
            lines.push(line);
        }
    }
    lines.sort();
    lines
}

#[tokio::test]
async fn two_installations_each_hold_a_lease_and_serve_only_their_own_platform() {
    let fleet = Fleet::lease().await;
    fleet.store_kubeconfigs().await;
    let settings = ["--set", "crds.install=false", "--set", "platformSelector=shard=edge"];
    let install = [&["install", "edge", chart(), "--namespace", NAMESPACE][..], &settings].concat();
    fleet.provisioner.helm(&install).await.success();
    let start = async |account, selector| {
        let operator = fleet.operator(BINARY).service_account(account).leader_election();
        operator.args(&["--platform-selector", selector]).start().await
    };
    let (core, edge) = (start("chandler", "shard=core").await, start("edge-chandler", "shard=edge").await);

    for (shard, cluster) in [("core", "core1"), ("edge", "edge1")] {
        let mut platform = platform(&fleet);
        platform["metadata"] = json!({ "name": shard, "labels": { "shard": shard } });
        platform["spec"]["primaryCluster"] = cluster.into();
        platform["spec"]["clusters"].as_array_mut().unwrap().retain(|entry| entry["name"] == cluster);
        let namespace = object("ManagedNamespace", &format!("{shard}-team"), json!({ "platform": shard }));
        fleet.provisioner.apply(json!([platform, namespace])).await;
    }
    for shard in ["core", "edge"] {
        ready(&fleet, "Platform", shard).await;
        ready(&fleet, "ManagedNamespace", &format!("{shard}-team")).await;
    }
    for (cluster, own, other) in [(fleet.core1(), "core-team", "edge-team"), (fleet.edge1(), "edge-team", "core-team")]
    {
        assert_eq!(read_status(&store_client(cluster, own, "default").await, own, "absent").await, 404);
        assert!(!exists(cluster, "Namespace", "", other).await);
    }

    let leases = fleet.provisioner.list("Lease", NAMESPACE).await;
    let holders: BTreeSet<_> =
        leases.iter().filter_map(|lease| Some(lease["spec"]["holderIdentity"].as_str()?.split_once('_')?.0)).collect();
    assert_eq!((leases.len(), holders), (2, BTreeSet::from([core.name.as_str(), edge.name.as_str()])));

    // A renewal of each Lease gives both installations time to meddle.
    let renewed = fleet.traffic.requests().last().unwrap().sequence;
    for (operator, own, other) in [(&core, "core", "edge"), (&edge, "edge", "core")] {
        let requests = eventually("the Lease is renewed", async || {
            let mut requests = fleet.traffic.requests();
            requests.retain(|request| request.bearer.as_ref() == Some(&operator.token));
            requests.iter().any(|it| it.kind() == RequestKind::LeaseWrite && it.sequence > renewed).then_some(requests)
        })
        .await;
        let changes = || requests.iter().filter(|it| matches!(it.kind(), RequestKind::Write | RequestKind::Mint));
        assert!(changes().any(|request| request.path.contains(&format!("{own}-team"))));
        let strays: Vec<_> =
            changes().filter(|request| request.path.split(['/', '-', '.']).any(|word| word == other)).collect();
        assert!(strays.is_empty(), "the installation for {own} wrote {strays:#?}");
    }
}
