//! Per-cluster values on the provisioner, indexes, and the permission that they need.

use super::*;

async fn mesh_id(fleet: &Fleet, cluster: &str) -> Value {
    let release = present(&fleet.provisioner, "HelmRelease", NAMESPACE, &format!("cilium-{cluster}")).await;
    release["spec"]["values"]["cluster"]["id"].clone()
}

#[tokio::test]
async fn cilium_names_the_rule_that_it_needs_and_then_gets_a_release_with_integers_for_each_cluster() {
    let bench = Bench::start().await;
    bench.provisioner.apply(scenario("cilium")).await;
    let message = unready(&bench, SERVICE, "cilium", "Forbidden").await;
    assert_mentions(&message, &["rbac.extraRules", "helm.toolkit.fluxcd.io", "helmreleases"]);

    allow(&bench, &[HELM_RELEASES]).await;
    assert_eq!(ready(&bench, SERVICE, "cilium").await["status"]["problems"], Value::Null);
    for (cluster, index) in bench.workloads.iter().zip(1..) {
        let name = &cluster.name;
        let release = bench.provisioner.get("HelmRelease", NAMESPACE, &format!("cilium-{name}")).await.unwrap();
        let port: u16 = cluster.proxy.url().rsplit(':').next().unwrap().parse().unwrap();
        let values =
            json!({ "cluster": { "name": name, "id": index }, "k8sServiceHost": "127.0.0.1", "k8sServicePort": port });
        assert_eq!(release["spec"]["values"], values);
        let secret = json!({ "name": format!("{name}-kubeconfig"), "key": "value" });
        assert_eq!(release["spec"]["kubeConfig"]["secretRef"], secret);
    }
}

#[tokio::test]
async fn indexes_survive_a_restart_the_removal_of_another_cluster_and_a_rebuilt_provisioner() {
    let mut bench = Bench::start().await;
    allow(&bench, &[HELM_RELEASES]).await;
    bench.provisioner.apply(scenario("cilium")).await;
    ready(&bench, SERVICE, "cilium").await;

    // Counting afresh would now give edge1 the index 1.
    let mut smaller = platform(&bench);
    let clusters = smaller["spec"]["clusters"].take();
    smaller["spec"]["clusters"] = json!([clusters[2], clusters[1]]);
    smaller["spec"]["primaryCluster"] = "core2".into();
    bench.operator.kill();
    bench.provisioner.apply(&smaller).await;
    bench.traffic.clear();
    bench.operator.restart();
    becomes(&bench.provisioner, [SERVICE, "", "cilium"], "/status/clusters", "2/2").await;
    assert_eq!([mesh_id(&bench, "core2").await, mesh_id(&bench, "edge1").await], [2, 3]);
    // Deleting the release of a cluster that has left would uninstall its network.
    assert!(exists(&bench.provisioner, "HelmRelease", NAMESPACE, "cilium-core1").await);
    assert!(bench.traffic.writes().iter().all(|write| !write.path.contains("/helmreleases/")));

    bench.operator.kill();
    bench.provisioner.rebuild().await;
    assert!(bench.provisioner.list("HelmRelease", "").await.is_empty());
    bench.store_kubeconfigs().await;
    allow(&bench, &[HELM_RELEASES]).await;
    bench.provisioner.apply(&smaller).await;
    bench.provisioner.apply(scenario("cilium")).await;
    bench.operator = bench.operator(BINARY).start().await;
    assert_eq!([mesh_id(&bench, "core2").await, mesh_id(&bench, "edge1").await], [2, 3]);
    ready(&bench, SERVICE, "cilium").await;
}
