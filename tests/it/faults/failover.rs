//! Of two replicas, one writes.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use serde_json::json;
use testbed::{NAMESPACE, Operator, eventually, eventually_within};

use super::*;

const AFTER_KILL: Duration = Duration::from_secs(20);
const AFTER_SIGTERM: Duration = Duration::from_secs(3);

/// A leader that serves the scenarios' Platform, and a replica that waits.
async fn two_replicas(fleet: &Fleet) -> [Operator; 2] {
    fleet.store_kubeconfigs().await;
    let leader = fleet.operator(BINARY).leader_election().start().await;
    leads(fleet, &leader, Duration::from_secs(60)).await;
    let standby = fleet.operator(BINARY).leader_election().start().await;
    is_waiting(fleet, &standby).await;
    supply(fleet, platform(fleet)).await;
    [leader, standby]
}

fn is_from(request: &Request, pod: &str) -> bool {
    request.user_agent.as_ref().is_some_and(|agent| agent.ends_with(&format!("({pod})")))
}

async fn leads(fleet: &Fleet, operator: &Operator, limit: Duration) {
    eventually_within(limit, &format!("{} holds the Lease", operator.name), async || {
        let lease = fleet.provisioner.get("Lease", NAMESPACE, "chandler").await.unwrap_or_default();
        lease["spec"]["holderIdentity"].as_str().is_some_and(|it| it.starts_with(&format!("{}_", operator.name)))
    })
    .await;
}

/// Waits until it has looked at the Lease twice more.
async fn is_waiting(fleet: &Fleet, operator: &Operator) {
    let looks = || {
        let reads = fleet.traffic.reads();
        reads.iter().filter(|read| is_from(read, &operator.name) && read.path.ends_with("/leases/chandler")).count()
    };
    let before = looks();
    eventually("the replica looks at the Lease", async || looks() >= before + 2).await;
}

/// Has a new namespace supplied, and checks that every write and mint since the traffic was cleared is `operator`'s.
async fn only_writer_is(fleet: &Fleet, operator: &Operator, namespace: &str) {
    supply(fleet, object("ManagedNamespace", namespace, json!({}))).await;
    let changes = [fleet.traffic.writes(), fleet.traffic.mints()].concat();
    let others: Vec<_> = changes.iter().filter(|change| !is_from(change, &operator.name)).collect();
    assert!(others.is_empty(), "{others:?}");
    assert_eq!(changes.iter().map(|change| &change.cluster).collect::<BTreeSet<_>>().len(), 4);
}

#[tokio::test]
async fn only_the_leader_writes_and_the_other_leads_within_20_seconds_of_a_kill_and_3_of_sigterm() {
    let fleet = Fleet::lease().await;
    let [mut first, mut second] = two_replicas(&fleet).await;
    only_writer_is(&fleet, &first, "one").await;

    first.kill();
    leads(&fleet, &second, AFTER_KILL).await;
    fleet.traffic.clear();
    first.restart();
    is_waiting(&fleet, &first).await;
    only_writer_is(&fleet, &second, "two").await;

    let signalled = Instant::now();
    assert!(second.terminate().await.success());
    leads(&fleet, &first, AFTER_SIGTERM.saturating_sub(signalled.elapsed())).await;
    fleet.traffic.clear();
    only_writer_is(&fleet, &first, "three").await;
}

#[tokio::test]
async fn a_leader_that_cannot_renew_has_stopped_writing_before_the_other_leads() {
    let fleet = Fleet::lease().await;
    let [first, second] = two_replicas(&fleet).await;

    // It still reaches everything else, so nothing but its own deadline stops it.
    let pod = first.name.clone();
    fleet.provisioner.proxy.answer_when(503, move |request| is_from(request, &pod) && request.path.contains("/leases"));
    eventually("the leader gives up", async || first.logs().contains("lost the Lease")).await;
    leads(&fleet, &first, Duration::from_secs(2)).await;
    fleet.traffic.clear();
    only_writer_is(&fleet, &second, "one").await;
}

#[tokio::test]
async fn a_leader_that_was_paused_writes_nothing_when_it_wakes() {
    let fleet = Fleet::lease().await;
    let [mut first, second] = two_replicas(&fleet).await;

    first.pause();
    // This waits in its watch.
    fleet.provisioner.apply(object("ManagedNamespace", "one", json!({}))).await;
    leads(&fleet, &second, AFTER_KILL).await;
    fleet.traffic.clear();
    first.resume();
    is_waiting(&fleet, &first).await;
    only_writer_is(&fleet, &second, "two").await;
}

#[tokio::test]
async fn deleting_the_lease_does_not_make_a_second_leader() {
    let fleet = Fleet::lease().await;
    let [first, second] = two_replicas(&fleet).await;
    fleet.provisioner.delete("Lease", NAMESPACE, "chandler").await;
    leads(&fleet, &first, AFTER_KILL).await;
    is_waiting(&fleet, &second).await;
    only_writer_is(&fleet, &first, "one").await;
}
