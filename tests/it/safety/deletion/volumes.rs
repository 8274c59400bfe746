//! No deletion takes a volume along. The garbage collector and the StatefulSet controller are the real ones.

use testbed::Cluster;

use super::*;
use crate::join::User;

const CLAIM: &str = "PersistentVolumeClaim";

fn claim(name: &str) -> Value {
    let spec = json!({ "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } });
    json!({ "apiVersion": "v1", "kind": CLAIM, "metadata": { "name": name, "namespace": "default" }, "spec": spec })
}

fn volume(name: &str) -> Value {
    let csi = json!({ "driver": "disk.example.com", "volumeHandle": name });
    let spec = json!({ "accessModes": ["ReadWriteOnce"], "capacity": { "storage": "1Gi" }, "csi": csi });
    json!({ "apiVersion": "v1", "kind": "PersistentVolume", "metadata": { "name": name }, "spec": spec })
}

/// Its claim, `data-<name>-0`, goes when it is deleted or scaled down.
fn stateful_set(name: &str) -> Value {
    let mut set = workload_in("default", "StatefulSet", name);
    set["spec"]["volumeClaimTemplates"] = json!([{ "metadata": { "name": "data" }, "spec": claim("")["spec"] }]);
    set["spec"]["persistentVolumeClaimRetentionPolicy"] = json!({ "whenDeleted": "Delete", "whenScaled": "Delete" });
    set
}

/// Of a kind that the garbage collector knows from the start.
fn custom_resource(name: &str) -> Value {
    let metadata = json!({ "name": name, "namespace": "default" });
    json!({ "apiVersion": "networking.istio.io/v1", "kind": "VirtualService", "metadata": metadata, "spec": {} })
}

fn owned_by(owner: &Value, mut object: Value) -> Value {
    let Value::Object(metadata) = &owner["metadata"] else { panic!("{owner}") };
    object["metadata"]["ownerReferences"] = json!([{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"],
        "controller": true, "blockOwnerDeletion": true,
    }]);
    object
}

async fn owner_kinds(cluster: &Cluster, kind: &str, namespace: &str, name: &str) -> Vec<String> {
    let object = present(cluster, kind, namespace, name).await;
    assert!(object["metadata"]["deletionTimestamp"].is_null(), "{kind}/{name} is being deleted");
    let owners = object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
    owners.map(|owner| owner["kind"].as_str().unwrap().to_owned()).collect()
}

/// Waits until the claim is owned by objects of exactly these kinds.
async fn is_owned_by(cluster: &Cluster, name: &str, kinds: &[&str]) {
    let what = format!("the claim {name} is owned by {kinds:?}");
    eventually(&what, async || owner_kinds(cluster, CLAIM, "default", name).await == kinds).await;
}

#[tokio::test]
async fn a_rename_keeps_the_claims_of_a_custom_resource_and_of_its_stateful_set() {
    let bench = Bench::start().await;
    let core1 = bench.core1();
    let _controllers = core1.run_controllers(&["statefulset"]).await;
    let orders = |name| {
        let resources = resources(&[custom_resource(name)]);
        service("orders", json!({ "clusterNames": ["core1"], "wait": false, "resources": resources }))
    };
    supply(&bench, orders("orders")).await;
    let database = present(core1, "VirtualService", "default", "orders").await;
    let mut set = stateful_set("orders");
    let scratch = json!({ "volumeClaimTemplate": { "spec": claim("")["spec"] } });
    set["spec"]["template"]["spec"]["volumes"] = json!([{ "name": "tmp", "ephemeral": scratch }]);
    core1.apply(json!([owned_by(&database, claim("wal")), owned_by(&database, set), stateful_set("other")])).await;
    core1.apply(owned_by(&present(core1, "Pod", "default", "orders-0").await, claim("orders-0-tmp"))).await;
    for name in ["data-orders-0", "data-other-0"] {
        is_owned_by(core1, name, &["StatefulSet"]).await;
    }

    supply(&bench, orders("ordres")).await;
    absent(core1, "Pod", "default", "orders-0").await;
    absent(core1, CLAIM, "default", "orders-0-tmp").await;
    for name in ["wal", "data-orders-0"] {
        is_owned_by(core1, name, &["Namespace"]).await;
    }
    is_owned_by(core1, "data-other-0", &["StatefulSet"]).await;
}

#[tokio::test]
async fn a_forced_replacement_and_a_handover_keep_a_stateful_sets_claims() {
    let bench = Bench::start().await;
    let core1 = bench.core1();
    let _controllers = core1.run_controllers(&["statefulset"]).await;
    let mut forced = stateful_set("forced");
    forced["metadata"]["annotations"] = json!({ "chandler.dev/force": "enabled" });
    let mut scaled = stateful_set("scaled");
    scaled["spec"]["replicas"] = "${{ platform.primaryCluster == cluster.name ? 1 : 0 }}".into();
    let runs = |name, mode, set: &Value| {
        service(name, json!({ "mode": mode, "wait": false, "resources": resources(std::slice::from_ref(set)) }))
    };
    let moved = stateful_set("moved");
    for (name, mode, set) in [("forced", "All", &forced), ("scaled", "All", &scaled), ("moved", "Primary", &moved)] {
        supply(&bench, runs(name, mode, set)).await;
        is_owned_by(core1, &format!("data-{name}-0"), &["StatefulSet"]).await;
    }
    let uid = async |kind, name| present(core1, kind, "default", name).await["metadata"]["uid"].take();
    let (pod, data) = (uid("Pod", "forced-0").await, uid(CLAIM, "data-forced-0").await);

    forced["spec"]["serviceName"] = "immutable".into();
    supply(&bench, runs("forced", "All", &forced)).await;
    eventually("the Pod is replaced", async || uid("Pod", "forced-0").await != pod).await;
    assert_eq!(uid(CLAIM, "data-forced-0").await, data);
    assert!(owner_kinds(core1, CLAIM, "default", "data-forced-0").await.contains(&"Namespace".to_owned()));

    bench.edit("Platform", "acme", json!({ "primaryCluster": "core2" })).await;
    present(bench.core2(), "StatefulSet", "default", "moved").await;
    absent(core1, "Pod", "default", "scaled-0").await;
    for name in ["data-moved-0", "data-scaled-0"] {
        is_owned_by(core1, name, &["Namespace"]).await;
    }
}

#[tokio::test]
async fn an_edit_that_scales_a_stateful_set_down_keeps_its_claims_and_any_other_leaves_them_alone() {
    let bench = Bench::start().await;
    let core1 = bench.core1();
    let _controllers = core1.run_controllers(&["statefulset"]).await;
    let with = |replicas: Value| {
        let mut set = stateful_set("db");
        json_patch::merge(&mut set["spec"], &json!({ "replicas": replicas, "podManagementPolicy": "Parallel" }));
        service("db", json!({ "clusterNames": ["core1"], "wait": false, "resources": resources(&[set]) }))
    };
    supply(&bench, with(json!(1))).await;
    is_owned_by(core1, "data-db-0", &["StatefulSet"]).await;
    supply(&bench, with(json!(2))).await;
    present(core1, "Pod", "default", "db-1").await;
    assert_eq!(owner_kinds(core1, CLAIM, "default", "data-db-0").await, ["StatefulSet"]);

    supply(&bench, with(Value::Null)).await;
    absent(core1, "Pod", "default", "db-1").await;
    is_owned_by(core1, "data-db-1", &["Namespace"]).await;
}

#[tokio::test]
async fn a_persistent_volume_stays_whether_it_is_declared_or_owned_and_so_does_an_owned_namespace() {
    let bench = Bench::start().await;
    let core1 = bench.core1();
    let metadata = json!({ "name": "tenant" });
    let tenant =
        json!({ "apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": metadata, "value": 1 });
    let spec =
        json!({ "clusterNames": ["core1"], "wait": false, "resources": resources(&[tenant, volume("declared")]) });
    supply(&bench, service("disks", spec)).await;
    let tenant = present(core1, "PriorityClass", "", "tenant").await;
    let namespace = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "tenant" } });
    let dependents = [volume("owned"), namespace, config_map("default", "witness", json!({}))];
    core1.apply(json!(dependents.map(|object| owned_by(&tenant, object)))).await;
    let mut inside = claim("inside");
    inside["metadata"]["namespace"] = "tenant".into();
    core1.apply(inside).await;

    bench.edit("OptionalService", "disks", json!({ "enabled": false })).await;
    absent(core1, "ConfigMap", "default", "witness").await;
    ready(&bench, "OptionalService", "disks").await;
    assert!(exists(core1, "PersistentVolume", "", "declared").await);
    assert_eq!(owner_kinds(core1, "PersistentVolume", "", "owned").await, ["Namespace"]);
    assert_eq!(owner_kinds(core1, "Namespace", "", "tenant").await, ["Namespace"]);
}

#[tokio::test]
async fn a_deletion_waits_for_approval_while_its_claims_cannot_be_seen_or_protected() {
    let bench = Bench::start().await;
    let core1 = bench.core1();
    let app = |names: &[&str]| {
        let maps: Vec<_> = names.iter().map(|name| config_map("default", name, json!({}))).collect();
        service("app", json!({ "clusterNames": ["core1"], "resources": resources(&maps) }))
    };
    supply(&bench, app(&["stays", "unseen", "unprotected"])).await;
    core1.apply(owned_by(&present(core1, "ConfigMap", "default", "unprotected").await, claim("data"))).await;

    core1.proxy.answer_when(403, |request| request.path.contains("/persistentvolumeclaims"));
    bench.provisioner.apply(app(&["stays", "unprotected"])).await;
    let waiting = approval(&bench, 1).await;
    assert_eq!(waiting["waiting"], json!(["risk the volumes of OptionalService/app on core1"]));
    let message = unready(&bench, "OptionalService", "app", "DeletionHeld").await;
    assert_mentions(&message, &["ConfigMap/default/unseen", "chandler join", "persistentvolumeclaims"]);
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));
    approve(&bench, &waiting["digest"]).await;
    absent(core1, "ConfigMap", "default", "unseen").await;
    ready(&bench, "Platform", "acme").await;

    core1.proxy.heal().await;
    core1.proxy.answer_when(403, |it| it.method == "PATCH" && it.path.contains("/persistentvolumeclaims"));
    bench.provisioner.apply(app(&["stays"])).await;
    approval(&bench, 1).await;
    assert!(exists(core1, "ConfigMap", "default", "unprotected").await);
    // With the right, it needs no approval.
    core1.proxy.heal().await;
    absent(core1, "ConfigMap", "default", "unprotected").await;
    is_owned_by(core1, "data", &["Namespace"]).await;
}

#[tokio::test]
async fn a_joined_account_may_protect_claims_but_not_delete_them() {
    let user = User::new().await;
    let (bench, core1) = (&user.bench, user.bench.core1());
    user.chandler("join core1 --context core1 --allow configmaps").await.success();
    supply(bench, service("app", json!({ "resources": resources(&[config_map("default", "root", json!({}))]) }))).await;
    let root = present(core1, "ConfigMap", "default", "root").await;
    let between = core1.apply(owned_by(&root, workload_in("default", "Deployment", "between"))).await;
    core1.apply(owned_by(&between, claim("data"))).await;

    bench.provisioner.delete("OptionalService", "", "app").await;
    absent(core1, "Deployment", "default", "between").await;
    is_owned_by(core1, "data", &["Namespace"]).await;
    assert!(!crate::join::may(core1, &user.stored_token().await, "delete", "", "persistentvolumeclaims").await);
}
