//! What takes effect at once in the middle of a rollout.

use super::*;
use crate::secrets::support::{has_password, set_password};

#[tokio::test]
async fn a_rotation_a_revocation_and_a_change_of_placement_do_not_wait() {
    let bench = Bench::start().await;
    let spec = |version: &str, secrets: &[&str], rollout: Value| {
        let mut secrets: Vec<_> = secrets.iter().map(|name| json!({ "name": name })).collect();
        secrets.push(json!({ "name": "db", "delivery": "Direct" }));
        let mut service = web(version, &rollout);
        service["spec"]["managedNamespaces"] =
            json!([{ "name": "shop", "secretStore": { "access": "Declared" }, "secrets": secrets }]);
        service
    };
    bench.provisioner.create_namespace("shop").await;
    for source in ["db", "kept", "dropped", "added"] {
        set_password(&bench, source, "first").await;
    }
    supply(&bench, spec("1", &["kept", "dropped"], json!({}))).await;
    let (core1, core2) =
        (store_client(bench.core1(), "shop", "default").await, store_client(bench.core2(), "shop", "default").await);
    assert_eq!(read_status(&core1, "shop", "dropped").await, 200);

    bench.provisioner.apply(spec("2", &["kept", "added"], with_approval())).await;
    reaches(&bench, "Waiting", "prod").await;
    cut_off(&core1, "shop", "dropped").await;
    assert_eq!([read_status(&core1, "shop", "kept").await, read_status(&core1, "shop", "added").await], [200, 403]);
    assert!(exists(bench.core1(), "ExternalSecret", "shop", "dropped").await);
    assert!(!exists(bench.core1(), "ExternalSecret", "shop", "added").await);
    present(bench.edge1(), "ExternalSecret", "shop", "added").await;

    set_password(&bench, "db", "second").await;
    join_all(bench.workloads.iter().map(|cluster| has_password(cluster, "db", "second"))).await;
    bench.core1().delete("Secret", "shop", "eso-reader").await;
    present(bench.core1(), "Secret", "shop", "eso-reader").await;

    bench.edit(SERVICE, "web", json!({ "clusterNames": ["core1", "edge1"] })).await;
    cut_off(&core2, "shop", "kept").await;
    have(&bench, ["1", "", "2"]).await;
    reaches(&bench, "Waiting", "prod").await;

    rollout(&bench, 0, "undo service/web").await;
    eventually("an undo gives the access back", async || read_status(&core1, "shop", "dropped").await == 200).await;
}

#[tokio::test]
async fn a_handover_and_a_clusters_own_values_do_not_wait() {
    let bench = Bench::start().await;
    let spec = |version: &str, rollout: Value| {
        let mut service = web(&format!("{version} ${{{{ cluster.values.?note.orValue('-') }}}}"), &rollout);
        service["spec"]["mode"] = "Primary".into();
        service
    };
    supply(&bench, spec("1", json!({}))).await;
    bench.provisioner.apply(spec("2", with_approval())).await;
    reaches(&bench, "Waiting", "prod").await;
    let mut platform = platform(&bench);
    platform["spec"]["clusters"][1]["values"] = json!({ "note": "own" });
    for (primary, expected) in [("core2", ["", "1 own", ""]), ("edge1", ["", "", "2 -"]), ("core1", ["1 -", "", ""])] {
        platform["spec"]["primaryCluster"] = primary.into();
        bench.provisioner.apply(&platform).await;
        have(&bench, expected).await;
    }
    rollout(&bench, 0, "promote service/web").await;
    ready(&bench, SERVICE, "web").await;
    have(&bench, ["2 -", "", ""]).await;
}

#[tokio::test]
async fn a_dependent_goes_ahead_where_its_dependency_is_healthy_on_whichever_revision() {
    let bench = Bench::start().await;
    let _pods = run_pods(&bench).await;
    supply(&bench, web_with_pods("1", &json!({}))).await;
    bench.provisioner.apply(web_with_pods(BAD_IMAGE, &with_approval())).await;
    becomes(bench.edge1(), ["Deployment", "default", "web"], "/status/unavailableReplicas", 1).await;
    crate::services::lists_problem(&bench, "web", &["edge1", "is not healthy"]).await;

    let client = resources(&[config_map("default", "client", json!({}))]);
    bench.provisioner.apply(service("client", json!({ "dependsOn": ["web"], "resources": client }))).await;
    present(bench.core1(), "ConfigMap", "default", "client").await;
    assert_mentions(&unready(&bench, SERVICE, "client", "DependencyNotReady").await, &["edge1"]);
    assert!(!exists(bench.edge1(), "ConfigMap", "default", "client").await);
    rollout(&bench, 0, "undo service/web").await;
    ready(&bench, SERVICE, "client").await;
}
