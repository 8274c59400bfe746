//! The chart's Pods: their probes, and failover.

use super::*;

/// Less than the Lease lasts.
const HANDOVER: Duration = Duration::from_secs(12);

async fn replicas(fleet: &Fleet) -> Vec<Value> {
    pods(&fleet.provisioner, NAMESPACE, ["app.kubernetes.io/name", "chandler"]).await
}

pub async fn both_replicas_are_ready(fleet: &Fleet) -> Vec<Value> {
    eventually_within(PATIENCE, "both replicas pass their readiness probe", async || {
        let all = replicas(fleet).await;
        let statuses: Value = all.iter().map(|pod| pod["status"].clone()).collect();
        ensure!(all.len() == 2 && all.iter().all(|pod| container(pod)["ready"] == true), "{statuses}");
        Ok(all)
    })
    .await
}

async fn holder(fleet: &Fleet) -> Option<Value> {
    let lease = fleet.provisioner.get("Lease", NAMESPACE, "chandler").await?;
    let (name, _) = lease["spec"]["holderIdentity"].as_str()?.split_once('_')?;
    fleet.provisioner.get("Pod", NAMESPACE, name).await
}

pub async fn leader(fleet: &Fleet) -> Value {
    eventually("a replica leads", async || holder(fleet).await).await
}

/// Waits until another Pod leads, and has it supply a namespace.
async fn is_succeeded(fleet: &Fleet, former: &Value, limit: Duration, namespace: &str) {
    let is_another = async || holder(fleet).await.is_some_and(|pod| name_of(&pod) != name_of(former));
    eventually_within(limit, "another replica leads", is_another).await;
    supply(fleet, object("ManagedNamespace", namespace, json!({ "secretStore": { "enabled": false } }))).await;
    assert!(exists(fleet.edge1(), "Namespace", "", namespace).await);
}

pub async fn a_hung_leader_is_succeeded_and_its_probes_restart_it(rig: &Rig) {
    for pod in both_replicas_are_ready(rig).await {
        assert_eq!(container(&pod)["restartCount"], 0, "{}", pod["status"]);
    }
    let hung = leader(rig).await;
    let now = async || rig.provisioner.get("Pod", NAMESPACE, name_of(&hung)).await.unwrap();
    rig.provisioners_node.signal(&hung, "STOP").await;
    is_succeeded(rig, &hung, PATIENCE, "after-hang").await;
    eventually_within(PATIENCE, "its readiness probe fails", async || container(&now().await)["ready"] == false).await;

    eventually_within(PATIENCE, "its liveness probe fails", async || {
        let events = rig.provisioner.list("Event", NAMESPACE).await;
        events.iter().any(|it| it["involvedObject"]["name"] == name_of(&hung) && it["reason"] == "Killing")
    })
    .await;
    // This spares the test the kubelet's 30 s of grace.
    rig.provisioners_node.signal(&hung, "KILL").await;
    eventually_within(PATIENCE, "it is restarted", async || container(&now().await)["restartCount"] == 1).await;
    both_replicas_are_ready(rig).await;
}

pub async fn a_deleted_leader_hands_over_at_once(rig: &Rig) {
    let deleted = leader(rig).await;
    rig.provisioner.delete("Pod", NAMESPACE, name_of(&deleted)).await;
    is_succeeded(rig, &deleted, HANDOVER, "after-deletion").await;
    both_replicas_are_ready(rig).await;
}
