//! Standbys, the change of primary, and the model.

use super::*;

const LOGIN: [&str; 3] = ["Deployment", "prod-iam", "login"];
const PLATFORM: [&str; 3] = ["Platform", "", "acme"];
const IMAGE: &str = "/spec/template/spec/containers/0/image";

async fn with_login() -> Bench {
    let bench = Bench::start().await;
    bench.provisioner.apply(scenario("login")).await;
    ready(&bench, SERVICE, "login").await;
    bench
}

async fn replicas(cluster: &Cluster) -> u64 {
    cluster.get("Deployment", "prod-iam", "login").await.unwrap()["spec"]["replicas"].as_u64().unwrap()
}

async fn make_primary(bench: &Bench, cluster: &str) {
    bench.edit("Platform", "acme", json!({ "primaryCluster": cluster })).await;
}

/// Waits until this step waits for approval, and returns the digest that releases it.
async fn awaited(bench: &Bench, step: &str) -> Value {
    eventually("a step waits for approval", async || {
        let mut approval = bench.provisioner.get("Platform", "", "acme").await?["status"]["approval"].take();
        approval.to_string().contains(step).then(|| approval["digest"].take())
    })
    .await
}

#[tokio::test]
async fn the_standby_is_patched_and_a_new_tag_in_a_config_map_reaches_both_clusters() {
    let bench = with_login().await;
    for (cluster, replicas) in [(bench.core1(), 2), (bench.core2(), 0)] {
        let login = cluster.get("Deployment", "prod-iam", "login").await.unwrap();
        assert_eq!(login["spec"]["replicas"], replicas);
        assert_eq!(login["spec"]["template"]["metadata"]["labels"]["sidecar.istio.io/inject"], "true");
        assert_eq!(login.pointer(IMAGE).unwrap(), "registry.example.com/login:2.4.0");
        let model = cluster.get("ConfigMap", "prod-iam", "platform").await.unwrap();
        let model: Value = serde_saphyr::from_str(model["data"]["model"].as_str().unwrap()).unwrap();
        assert_eq!(model, json!({ "images": { "login": "2.4.0" } }));
    }

    let publish = async |text: &str| {
        let metadata = json!({ "name": "images", "namespace": NAMESPACE });
        let data = json!({ "images.yaml": text });
        let images = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data });
        bench.provisioner.apply(images).await;
    };
    bench.edit("Platform", "acme", json!({ "modelFrom": [{ "configMapRef": { "name": "images" } }] })).await;
    lists_problem(&bench, "login", &["InvalidModel", "ConfigMap/chandler-system/images does not exist"]).await;
    bench.provisioner.apply(service("other", json!({ "resources": [config_entry("other", json!({}))] }))).await;
    ready(&bench, SERVICE, "other").await;
    publish("images: [").await;
    lists_problem(&bench, "login", &["InvalidModel", "key images.yaml"]).await;
    publish("images: {login: '2.5.0'}").await;
    lists_problem(&bench, "login", &["InvalidModel", "images.login", "spec.model", "key images.yaml"]).await;
    unready(&bench, "Platform", "acme", "InvalidModel").await;
    assert_nothing_was_deleted(&bench);

    bench.edit("Platform", "acme", json!({ "model": null })).await;
    becomes(bench.core1(), LOGIN, IMAGE, "registry.example.com/login:2.5.0").await;
    publish("images: {login: '2.6.0'}").await;
    for cluster in [bench.core1(), bench.core2()] {
        becomes(cluster, LOGIN, IMAGE, "registry.example.com/login:2.6.0").await;
    }
    ready(&bench, SERVICE, "login").await;
}

#[tokio::test]
async fn the_old_primary_is_demoted_first_wherever_the_operator_is_killed() {
    let mut bench = with_login().await;
    let (mut old, mut new) = ("core1", "core2");
    let (mut allowed, mut killed_between) = (0, false);
    // Each round lets one more write through, until the whole handover gets through. Writes of statuses come at
    // no fixed place, so the count starts again if it has skipped the moment with no primary.
    for _ in 0..60 {
        bench.traffic.clear();
        bench.traffic.hold_writes_after(allowed);
        make_primary(&bench, new).await;
        let promoted = async || replicas(bench.cluster(new)).await == 2;
        eventually("a write is held", async || bench.traffic.held_write().is_some() || promoted().await).await;
        bench.operator.kill();
        bench.traffic.drop_held_writes();
        let state = (replicas(bench.cluster(old)).await, replicas(bench.cluster(new)).await);
        assert_ne!(state, (2, 2), "two primaries after {allowed} writes");
        killed_between |= state == (0, 0);

        bench.operator.restart();
        becomes(bench.cluster(new), LOGIN, "/spec/replicas", 2).await;
        let scaling = |cluster, replicas: u64| {
            let writes = writes_to(&bench, cluster, "/deployments/login").into_iter();
            writes.filter(move |write| write.json()["spec"]["replicas"] == replicas)
        };
        let demotion = scaling(old, 0).find(|write| write.status == Some(200)).expect("the old primary is demoted");
        assert!(scaling(new, 2).all(|promotion| promotion.sequence > demotion.sequence), "after {allowed} writes");
        assert_eq!(scaling(old, 2).count(), 0, "the old primary was promoted again after {allowed} writes");
        allowed = match state {
            (0, 2) if killed_between => return,
            (0, 2) => 0,
            _ => allowed + 1,
        };
        (old, new) = (new, old);
    }
    panic!("no round stopped between the demotion and the promotion, or none got through");
}

#[tokio::test]
async fn with_the_old_primary_unreachable_the_change_waits_for_approval_even_after_a_restart() {
    let mut bench = with_login().await;
    bench.core1().proxy.refuse().await;
    make_primary(&bench, "core2").await;
    lists_problem(&bench, "login", &["HandoverHeld", "core1 cannot be reached"]).await;

    bench.operator.restart();
    bench.provisioner.apply(service("later", json!({ "clusterNames": ["core2"] }))).await;
    ready(&bench, SERVICE, "later").await;
    let digest = awaited(&bench, "promote core2 although core1 has not stepped down").await;
    assert_eq!(replicas(bench.core2()).await, 0);

    approve(&bench, &digest).await;
    becomes(bench.core2(), LOGIN, "/spec/replicas", 2).await;
    bench.core1().proxy.heal().await;
    becomes(bench.core1(), LOGIN, "/spec/replicas", 0).await;
    ready(&bench, SERVICE, "login").await;
    becomes(&bench.provisioner, PLATFORM, "/status/approval", Value::Null).await;
}

#[tokio::test]
async fn a_primary_service_moves_only_once_its_objects_are_gone_and_leaves_the_standby_warm() {
    let bench = Bench::start().await;
    let mut backup = job("backup", "backup:1");
    let schedule = json!({ "schedule": "@daily", "jobTemplate": { "spec": backup["manifest"]["spec"] } });
    (backup["manifest"]["kind"], backup["manifest"]["spec"]) = ("CronJob".into(), schedule);
    let spec = json!({
        "mode": "Primary",
        "clusterNames": ["core1", "core2"],
        "managedNamespaces": [{ "name": "db", "secrets": [{ "name": "password" }] }],
        "resources": [config_entry("writer", json!({})), backup],
    });
    bench.provisioner.apply(service("db", spec)).await;
    assert_eq!(ready(&bench, SERVICE, "db").await["status"]["holder"], "core1");
    put_sources(&bench, "db", &["password"]).await;
    present(bench.core2(), "ExternalSecret", "db", "password").await;

    bench.edit(SERVICE, "db", json!({ "suspend": true })).await;
    wait_for(&bench, SERVICE, "db", "Ready", "True", Some("Suspended")).await;
    make_primary(&bench, "core2").await;
    lists_problem(&bench, "db", &["HandoverHeld", "OptionalService/db, which is suspended"]).await;
    assert_nothing_was_deleted(&bench);

    let finalize = async |finalizers: Value| {
        let patch = json!({ "metadata": { "finalizers": finalizers } });
        bench.core1().patch("ConfigMap", "default", "writer", patch).await;
    };
    finalize(json!(["example.com/flush"])).await;
    bench.edit(SERVICE, "db", json!({ "suspend": false })).await;
    absent(bench.core1(), "ConfigMap", "default", "writer").await;
    catch_up(&bench).await;
    unready(&bench, SERVICE, "db", "HandingOver").await;
    assert!(writes_to(&bench, "core2", "/configmaps/writer").is_empty());

    finalize(Value::Null).await;
    assert_eq!(ready(&bench, SERVICE, "db").await["status"]["holder"], "core2");
    assert!(exists(bench.core2(), "ConfigMap", "default", "writer").await);
    let demotion = writes_to(&bench, "core1", "/cronjobs/backup").pop().unwrap();
    assert_eq!(demotion.json()["propagationPolicy"], "Foreground");
    assert!(exists(bench.core1(), "ExternalSecret", "db", "password").await);
}

#[tokio::test]
async fn a_renamed_cluster_stays_the_primary_and_the_holder() {
    let bench = Bench::start().await;
    let mut login = scenario("login")[0].take();
    login["spec"].as_object_mut().unwrap().remove("clusterNames");
    bench.provisioner.apply(login).await;
    bench.provisioner.apply(scenario("runner")).await;
    ready(&bench, SERVICE, "login").await;
    assert_eq!(ready(&bench, SERVICE, "runner").await["status"]["holder"], "core1");

    bench.traffic.clear();
    let mut renamed = platform(&bench);
    renamed["spec"]["clusters"][0]["name"] = "west".into();
    renamed["spec"]["primaryCluster"] = "west".into();
    bench.provisioner.apply(renamed).await;
    becomes(bench.core1(), ["ConfigMap", "arc-runner", "listener"], "/data/cluster", "west").await;
    assert_eq!(ready(&bench, "Platform", "acme").await["status"]["approval"], Value::Null);
    assert!(writes_to(&bench, "core1", "/deployments/login").is_empty());
    assert!(writes_to(&bench, "core1", "/configmaps/listener").iter().all(|write| write.method != "DELETE"));
}
