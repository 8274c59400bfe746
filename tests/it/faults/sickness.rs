//! A sick cluster says why, costs little, holds up no other, and catches up. Most tests give core1 and core2
//! different faults at once, while edge1 stays well.

use std::time::{Duration, Instant};

use anyhow::ensure;
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::join_all;
use serde_json::json;
use testbed::{Cluster, Crds, Page, RequestKind, Site, eventually, eventually_within};

use super::*;

const TO_SHOW: Duration = Duration::from_secs(30);
const TO_CATCH_UP: Duration = Duration::from_secs(15);
/// Less than any wait for a cluster's answer.
const UNDELAYED: Duration = Duration::from_secs(7);

/// Waits until the row gives this reason, and returns the message.
async fn shows(bench: &Bench, cluster: &Cluster, reason: &str, since: Instant) -> String {
    let what = format!("{}'s row says {reason}", cluster.name);
    eventually_within(TO_SHOW.saturating_sub(since.elapsed()), &what, async || {
        let row = bench.provisioner.try_get("WorkloadCluster", "", &format!("acme.{}", cluster.name)).await?;
        let ready = condition(&row, "Ready")?;
        ensure!(ready["status"] == "False" && ready["reason"] == reason, "{ready}");
        Ok(ready["message"].as_str().unwrap().to_owned())
    })
    .await
}

/// Waits until the operator has ended its session with the cluster, and only tries to connect again.
async fn is_given_up(bench: &Bench, cluster: &Cluster) {
    eventually(&format!("{}'s row says that it is not reachable", cluster.name), async || {
        let row = bench.provisioner.try_get("WorkloadCluster", "", &format!("acme.{}", cluster.name)).await?;
        ensure!(row["status"]["reachable"] == false, "{}", row["status"]);
        Ok(())
    })
    .await;
}

/// Changes `monitoring`, and sees the change reach edge1 at once.
async fn relabel(bench: &Bench, value: &str) {
    bench.edit("ManagedNamespace", "monitoring", json!({ "labels": { "round": value } })).await;
    catches_up(bench, bench.edge1(), value, UNDELAYED).await;
}

/// Waits until `monitoring` has that label and its store, and the row is ready.
async fn catches_up(bench: &Bench, cluster: &Cluster, value: &str, limit: Duration) {
    eventually_within(limit, &format!("{} has caught up", cluster.name), async || {
        let namespace = cluster.try_get("Namespace", "", "monitoring").await?;
        ensure!(namespace["metadata"]["labels"]["round"] == value, "{}", namespace["metadata"]["labels"]);
        cluster.try_get("SecretStore", "monitoring", "default").await?;
        cluster.try_get("Secret", "monitoring", "eso-reader").await?;
        let row = bench.provisioner.try_get("WorkloadCluster", "", &format!("acme.{}", cluster.name)).await?;
        ensure!(condition(&row, "Ready")?["status"] == "True", "{}", row["status"]);
        Ok(())
    })
    .await;
}

/// How long the operator takes to send a cluster this many more of these requests.
async fn time_for(bench: &Bench, cluster: &Cluster, count: usize, which: impl Fn(&Request) -> bool) -> Duration {
    let sent = || bench.traffic.requests().iter().filter(|it| it.cluster == cluster.name && which(it)).count();
    let (started, before) = (Instant::now(), sent());
    eventually("the operator retries", async || sent() >= before + count).await;
    started.elapsed()
}

/// The operator's resident memory in KiB, and its open files.
fn footprint(bench: &Bench) -> (usize, usize) {
    let process = format!("/proc/{}", bench.operator.pid());
    let status = std::fs::read_to_string(format!("{process}/status")).unwrap();
    let memory = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok());
    (memory.unwrap(), std::fs::read_dir(format!("{process}/fd")).unwrap().count())
}

/// The course of two faults that have just begun, on core1 and core2. `answering` says that requests still arrive.
async fn endure(bench: &Bench, reasons: [&str; 2], answering: bool) {
    let (since, sick, before) = (Instant::now(), [bench.core1(), bench.core2()], footprint(bench));
    for cluster in sick {
        cluster.delete("SecretStore", "monitoring", "default").await;
    }
    relabel(bench, "first").await;
    for (cluster, reason) in sick.into_iter().zip(reasons) {
        assert_mentions(&shows(bench, cluster, reason, since).await, &[&cluster.name]);
    }
    if answering {
        // Writes are tried until a probe has failed too.
        join_all(sick.map(|cluster| is_given_up(bench, cluster))).await;
    }
    let sent = |cluster: &Cluster| bench.traffic.requests().iter().filter(|it| it.cluster == cluster.name).count();
    let (reported, sent_before) = (Instant::now(), sick.map(sent));
    for round in 0..20 {
        relabel(bench, &round.to_string()).await;
    }
    if answering {
        join_all(sick.map(|cluster| time_for(bench, cluster, 2, |_| true))).await;
        // The changes cost nothing. The first few attempts to connect come quickly, and then less than one a second.
        for (cluster, before) in sick.into_iter().zip(sent_before) {
            let (count, time) = (sent(cluster) - before, reported.elapsed());
            assert!(count as u64 <= 8 + time.as_secs(), "{count} requests within {time:?}");
        }
    }
    // Attempts to connect hold files until they time out.
    eventually("the operator has not grown", async || {
        let after = footprint(bench);
        ensure!(after.0 < before.0 + 16 * 1024 && after.1 <= before.1 + 4, "grew from {before:?} to {after:?}");
        Ok(())
    })
    .await;

    join_all(sick.map(|cluster| cluster.proxy.heal())).await;
    join_all(sick.map(|cluster| catches_up(bench, cluster, "19", TO_CATCH_UP))).await;
    assert!(deletes(bench).is_empty(), "{:?}", deletes(bench));
}

#[tokio::test]
async fn clusters_that_refuse_or_freeze_are_reported_delay_no_other_and_catch_up() {
    let bench = Bench::supplied().await;
    bench.core1().proxy.refuse().await;
    bench.core2().proxy.freeze();
    endure(&bench, ["Unreachable", "Unreachable"], false).await;
}

#[tokio::test]
async fn clusters_that_answer_401_or_403_are_reported_delay_no_other_and_catch_up() {
    let bench = Bench::supplied().await;
    bench.core1().proxy.answer(401);
    bench.core2().proxy.answer(403);
    endure(&bench, ["Unauthorized", "Forbidden"], true).await;
}

#[tokio::test]
async fn clusters_that_answer_429_or_503_are_reported_delay_no_other_and_catch_up() {
    let bench = Bench::supplied().await;
    bench.core1().proxy.throttle(32);
    bench.core2().proxy.answer(503);
    endure(&bench, ["Throttled", "ServerError"], true).await;
}

#[tokio::test]
async fn connections_that_silently_stop_are_replaced_and_what_they_missed_is_repaired() {
    let fleet = Fleet::lease().await;
    fleet.core2().proxy.http1_only();
    let bench = Bench::on(fleet).await;
    bench.provisioner.apply(platform(&bench)).await;
    supply(&bench, object("ManagedNamespace", "monitoring", json!({ "labels": { "round": "0" } }))).await;

    // Nothing is written meanwhile, so no failed request gives the fault away.
    for cluster in [bench.core1(), bench.core2()] {
        cluster.proxy.silence();
        cluster.delete("SecretStore", "monitoring", "default").await;
    }
    tokio::join!(catches_up(&bench, bench.core1(), "0", TO_CATCH_UP), catches_up(&bench, bench.core2(), "0", TO_SHOW));

    bench.provisioner.proxy.silence();
    bench.edit("ManagedNamespace", "monitoring", json!({ "labels": { "round": "1" } })).await;
    catches_up(&bench, bench.edge1(), "1", TO_CATCH_UP).await;
}

#[tokio::test]
async fn a_watch_that_expires_is_listed_again_and_one_that_keeps_expiring_is_reported() {
    let bench = Bench::supplied().await;
    let since = Instant::now();
    bench.core2().proxy.answer_when(410, |request| request.kind() == RequestKind::Watch);
    for cluster in [bench.core1(), bench.core2()] {
        cluster.proxy.expire_watches();
        cluster.delete("SecretStore", "monitoring", "default").await;
    }
    relabel(&bench, "1").await;
    catches_up(&bench, bench.core1(), "1", TO_CATCH_UP).await;
    assert_mentions(&shows(&bench, bench.core2(), "ServerError", since).await, &["cannot list and watch"]);
    let time = time_for(&bench, bench.core2(), 4, |request| request.path == "/api/v1/secrets").await;
    assert!(time > Duration::from_secs(1), "two lists and watches within {time:?}");

    bench.core2().delete("Secret", "monitoring", "eso-reader").await;
    bench.core2().proxy.heal().await;
    catches_up(&bench, bench.core2(), "1", TO_CATCH_UP).await;
}

#[tokio::test]
async fn a_failing_webhook_is_named_and_holds_up_only_what_it_guards() {
    let bench = Bench::supplied().await;
    let (core1, deaf) = (bench.core1(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let rule = json!({
        "apiGroups": ["*"],
        "apiVersions": ["*"],
        "operations": ["*"],
        "resources": ["externalsecrets", "configmaps"],
    });
    let webhook = json!({
        "timeoutSeconds": 1,
        "clientConfig": { "url": format!("https://{}", deaf.local_addr().unwrap()) },
        "rules": [rule],
    });
    install_webhook(core1, "deaf", webhook).await;
    eventually("the webhook is in force", async || {
        let canary = config_map("default", "canary", json!({}));
        core1.request("POST", "/api/v1/namespaces/default/configmaps?dryRun=All", Some(&canary)).await.is_err()
    })
    .await;

    put_sources(&bench, "monitoring", &["pager"]).await;
    // A new kind has to be recorded on the mark, which is a ConfigMap.
    let since = Instant::now();
    let account = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": "agent" } });
    let spec = json!({ "secrets": [{ "name": "pager" }], "resources": resources(&[account]) });
    bench.edit("ManagedNamespace", "monitoring", spec).await;
    relabel(&bench, "1").await;
    assert_mentions(&shows(&bench, core1, "ApplyFailed", since).await, &["deaf.example.com"]);
    core1.delete("Secret", "monitoring", "eso-reader").await;
    present(core1, "Secret", "monitoring", "eso-reader").await;
    let is_retry = |request: &Request| request.method == "PATCH" && request.path.ends_with("/pager");
    let time = time_for(&bench, core1, 2, is_retry).await;
    assert!(time > Duration::from_secs(1), "two retries within {time:?}");
    assert!(
        !exists(core1, "ServiceAccount", "monitoring", "agent").await,
        "it was written before its kind was recorded"
    );
    assert_eq!(bench.provisioner.get("WorkloadCluster", "", "acme.core1").await.unwrap()["status"]["reachable"], true);

    core1.delete("ValidatingWebhookConfiguration", "", "deaf").await;
    catches_up(&bench, core1, "1", TO_CATCH_UP).await;
    assert!(exists(core1, "ExternalSecret", "monitoring", "pager").await);
    assert!(exists(core1, "ServiceAccount", "monitoring", "agent").await);
}

#[tokio::test]
async fn a_write_that_waits_twenty_seconds_for_a_webhook_that_fails_open_lands_at_its_first_attempt() {
    let (bench, webhook) = (Bench::supplied().await, Site::https().await);
    let (core1, url) = (bench.core1(), webhook.put("/review", Page::Content(Vec::new())));
    let hook = json!({
        "clientConfig": { "url": url, "caBundle": BASE64_STANDARD.encode(&webhook.ca_pem) },
        "rules": [{ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["namespaces"] }],
        "failurePolicy": "Ignore",
        "timeoutSeconds": 20,
    });
    install_webhook(core1, "hung", hook).await;
    eventually("the webhook is in force", async || {
        let canary = json!({ "metadata": { "name": "canary" } });
        core1.request("POST", "/api/v1/namespaces?dryRun=All", Some(&canary)).await.unwrap();
        !webhook.visits().is_empty()
    })
    .await;
    webhook.put("/review", Page::Stall);

    let since = Instant::now();
    bench.provisioner.apply(object("ManagedNamespace", "slow", json!({ "clusterNames": ["core1"] }))).await;
    eventually_within(2 * TO_SHOW, "the write lands", async || exists(core1, "Namespace", "", "slow").await).await;
    assert!(since.elapsed() >= Duration::from_secs(20), "the webhook did not hold it");
    ready(&bench, "ManagedNamespace", "slow").await;
    let writes = bench.traffic.writes().into_iter();
    let first = writes.filter(|it| it.cluster == "core1").find(|it| it.path == "/api/v1/namespaces/slow");
    assert_eq!(first.unwrap().status, Some(201));
}

#[tokio::test]
async fn a_terminating_namespace_is_reported_left_alone_and_made_again_once_it_is_gone() {
    let bench = Bench::supplied().await;
    let (core1, since) = (bench.core1(), Instant::now());
    core1.patch("Namespace", "", "monitoring", json!({ "metadata": { "finalizers": ["example.com/slow"] } })).await;
    core1.delete("Namespace", "", "monitoring").await;
    assert_mentions(
        &shows(&bench, core1, "NamespaceTerminating", since).await,
        &["Namespace/monitoring", "finalizers"],
    );
    bench.traffic.clear();
    relabel(&bench, "1").await;
    eventually("the namespace is emptied", async || {
        core1.get("Namespace", "", "monitoring").await.unwrap()["spec"]["finalizers"].is_null()
    })
    .await;
    assert!(bench.traffic.writes().iter().all(|write| write.cluster != "core1"), "{:?}", bench.traffic.writes());

    core1.patch("Namespace", "", "monitoring", json!({ "metadata": { "finalizers": null } })).await;
    catches_up(&bench, core1, "1", TO_CATCH_UP).await;
}

#[tokio::test]
async fn clusters_are_still_repaired_while_the_provisioner_restarts_and_catch_up_after_it() {
    let bench = Bench::supplied().await;
    bench.provisioner.stop().await;
    bench.core1().delete("SecretStore", "monitoring", "default").await;
    bench.core2().delete("Secret", "monitoring", "eso-reader").await;
    present(bench.core1(), "SecretStore", "monitoring", "default").await;

    bench.provisioner.start().await;
    bench.edit("ManagedNamespace", "monitoring", json!({ "labels": { "round": "1" } })).await;
    join_all(bench.workloads.iter().map(|cluster| catches_up(&bench, cluster, "1", TO_CATCH_UP))).await;
    assert!(bench.traffic.writes().iter().all(|write| write.method != "DELETE"), "{:?}", bench.traffic.writes());
}

#[tokio::test]
async fn the_stores_follow_the_api_version_that_a_cluster_serves() {
    let bench = Bench::supplied().await;
    let core1 = bench.core1();
    core1.uninstall(Crds::EsoV1).await;
    shows(&bench, core1, "ExternalSecretsMissing", Instant::now()).await;
    relabel(&bench, "1").await;
    core1.install(Crds::EsoV1beta1).await;
    catches_up(&bench, core1, "1", TO_CATCH_UP).await;
    let store = core1.get("SecretStore", "monitoring", "default").await.unwrap();
    assert_eq!(store["apiVersion"], "external-secrets.io/v1beta1");

    // An upgrade in place: the objects stay, and only v1 is served.
    let (kind, name) = ("CustomResourceDefinition", "secretstores.external-secrets.io");
    let mut crd = core1.get(kind, "", name).await.unwrap();
    let versions = crd["spec"]["versions"].as_array_mut().unwrap();
    let mut v1 = versions.iter().find(|version| version["name"] == "v1beta1").unwrap().clone();
    (v1["name"], v1["storage"]) = ("v1".into(), false.into());
    versions.retain(|version| version["name"] != "v1");
    versions.iter_mut().for_each(|version| version["served"] = false.into());
    versions.push(v1);
    core1.patch(kind, "", name, json!({ "spec": { "versions": versions } })).await;
    let path = "/apis/external-secrets.io/v1/namespaces/monitoring/secretstores/default";
    eventually("v1 is served", async || core1.request("DELETE", path, None).await).await;
    eventually_within(TO_CATCH_UP, "the store is made again", async || core1.request("GET", path, None).await).await;
    ready(&bench, "WorkloadCluster", "acme.core1").await;
}
