//! What the tests of copies share, with either delivery.

use std::time::Duration;

use anyhow::ensure;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use testbed::{Cluster, Fleet, Output, eventually_within};

use crate::support::*;

/// Far shorter than any interval of ESO's, and long enough for a busy machine.
pub const AT_ONCE: Duration = Duration::from_secs(15);

/// Applies the ManagedNamespace `shop`, on core1 unless `spec` places it, and waits for its provisioner's Namespace.
pub async fn shop(fleet: &Fleet, mut spec: Value) {
    if spec["clusterNames"].is_null() {
        spec["clusterNames"] = json!(["core1"]);
    }
    fleet.provisioner.apply(object("ManagedNamespace", "shop", spec)).await;
    present(&fleet.provisioner, "Namespace", "", "shop").await;
}

/// Sets the one key, `password`, of a source in `shop`.
pub async fn set_password(fleet: &Fleet, source: &str, password: &str) {
    fleet.provisioner.put_secret("shop", source, &[("password", password)]).await;
}

pub fn typed_secret(namespace: &str, name: &str, type_: &str, data: &[(&str, &str)]) -> Value {
    let data: Value = data.iter().map(|(key, value)| (*key, BASE64_STANDARD.encode(value))).collect();
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "namespace": namespace, "name": name }, "type": type_, "data": data })
}

/// Waits until a copy has exactly this data, and returns it.
pub async fn arrives(cluster: &Cluster, namespace: &str, name: &str, data: &[(&str, &str)]) -> Value {
    let wanted = typed_secret(namespace, name, "", data)["data"].take();
    eventually_within(AT_ONCE, &format!("{} has {namespace}/{name} with {data:?}", cluster.name), async || {
        let copy = cluster.try_get("Secret", namespace, name).await?;
        ensure!(copy["data"] == wanted, "it has {}", copy["data"]);
        Ok(copy)
    })
    .await
}

pub async fn has_password(cluster: &Cluster, name: &str, password: &str) -> Value {
    arrives(cluster, "shop", name, &[("password", password)]).await
}

pub async fn synced(fleet: &Fleet) {
    wait_for(fleet, "ManagedNamespace", "shop", "SecretsSynced", "True", None).await;
}

/// Waits until `shop` is not synced for this reason, and returns the message.
pub async fn unsynced(fleet: &Fleet, reason: &str) -> String {
    let object = wait_for(fleet, "ManagedNamespace", "shop", "SecretsSynced", "False", Some(reason)).await;
    condition(&object, "SecretsSynced").unwrap()["message"].as_str().unwrap().to_owned()
}

/// A Deployment, StatefulSet or DaemonSet in `shop`.
pub fn workload(kind: &str, name: &str) -> Value {
    let labels = json!({ "app": name });
    let template =
        json!({ "metadata": { "labels": labels }, "spec": { "containers": [{ "name": "app", "image": "app" }] } });
    let spec = json!({ "selector": { "matchLabels": labels }, "template": template });
    json!({ "apiVersion": "apps/v1", "kind": kind, "metadata": { "namespace": "shop", "name": name }, "spec": spec })
}

/// How often a workload's Pod template has changed.
pub async fn restarts(cluster: &Cluster, kind: &str, name: &str) -> u64 {
    let workload = cluster.get(kind, "shop", name).await.unwrap();
    let count = workload["metadata"]["generation"].as_u64().unwrap() - 1;
    assert_eq!(
        workload["spec"]["template"]["metadata"]["annotations"]["chandler.dev/secrets-checksum"].is_string(),
        count > 0
    );
    count
}

/// Waits until the Deployment `api` has been restarted this often, and no restart is due on the object `carrier`.
pub async fn restarted(cluster: &Cluster, [carrier, name]: [&str; 2], count: u64) {
    eventually_within(AT_ONCE, &format!("api is restarted {count} times"), async || {
        let due =
            cluster.try_get(carrier, "shop", name).await?["metadata"]["annotations"]["chandler.dev/restart-due"].take();
        let restarts = restarts(cluster, "Deployment", "api").await;
        ensure!(restarts == count && due.is_null(), "{restarts} restarts, and {due} is due");
        Ok(())
    })
    .await;
}

/// Kills the operator after each write of a rotation in turn. `db` is at `start`, and restarts `api`.
pub async fn rotate_with_crashes(bench: &mut Bench, carrier: &str) {
    let before = restarts(bench.core1(), "Deployment", "api").await;
    // The content, the workload, and the note that it is restarted.
    for writes in 0..3 {
        synced(bench).await;
        let password = format!("after-{writes}-writes");
        let (mut seen, proxy) = (0, &bench.core1().proxy);
        bench.traffic.clear();
        proxy.answer_when(500, move |request| {
            seen += usize::from(request.kind() == testbed::RequestKind::Write);
            seen > writes
        });
        set_password(bench, "db", &password).await;
        testbed::eventually("a write is stopped", async || {
            bench.traffic.writes().iter().any(|it| it.status == Some(500))
        })
        .await;
        bench.operator.kill();
        bench.core1().proxy.heal().await;
        bench.operator.restart();
        has_password(bench.core1(), "db", &password).await;
        restarted(bench.core1(), [carrier, "db"], before + writes as u64 + 1).await;
    }
}

/// Runs a command against the provisioner. The arguments are split at spaces.
pub async fn command(fleet: &Fleet, args: &str) -> Output {
    fleet.provisioner.run(BINARY, &args.split_whitespace().collect::<Vec<_>>()).await
}

pub async fn metric(bench: &Bench, name: &str, cluster: &str) -> Option<u64> {
    let series = format!("chandler_{name}{{platform=\"acme\",cluster=\"{cluster}\"}} ");
    bench.operator.http_get("/metrics").await.ok()?.lines().find_map(|line| line.strip_prefix(&series)?.parse().ok())
}
