//! A mark is believed only where the ledger has nothing to say.

use super::*;

fn clusters(names: &[&str]) -> Value {
    names
        .iter()
        .map(|name| json!({ "name": name, "kubeconfigSecretRef": { "name": format!("{name}-kubeconfig") } }))
        .collect()
}

async fn mark(cluster: &Cluster, data: Value) {
    cluster.apply(config_map("kube-system", "chandler", data)).await;
}

#[tokio::test]
async fn a_cluster_that_takes_the_old_primarys_name_inherits_nothing() {
    let mut bench = Bench::empty().await;
    let mut two = platform(&bench);
    two["spec"]["clusters"] = clusters(&["core1", "core2"]);
    supply(&bench, two).await;
    supply(&bench, database()).await;

    // One lies as a member, and the other as it joins.
    bench.operator.kill();
    let lie = json!({ "platform": "acme", "cluster": "core1", "identity": "", "index": "1", "lastIndex": "999999999" });
    mark(bench.edge1(), lie.clone()).await;
    bench
        .core2()
        .patch("ConfigMap", "kube-system", "chandler", json!({ "data": { "cluster": "core1", "identity": null } }))
        .await;
    bench
        .edit("Platform", "acme", json!({ "clusters": clusters(&["core2", "edge1"]), "primaryCluster": "edge1" }))
        .await;
    bench.operator.restart();

    assert_eq!(approval(&bench, 1).await["waiting"], json!(["promote edge1 although core1 has not stepped down"]));
    catch_up(&bench).await;
    for (cluster, index) in [(bench.core2(), 2), (bench.edge1(), 3)] {
        assert!(!exists(cluster, "ConfigMap", "default", "writer").await, "{}", cluster.name);
        assert_eq!(ledger(&bench).await["members"][&cluster.name]["index"], index);
    }
}

#[tokio::test]
async fn one_members_last_index_spoils_no_later_index() {
    let mut bench = Bench::empty().await;
    let mut two = platform(&bench);
    two["spec"]["clusters"] = clusters(&["core1", "core2"]);
    supply(&bench, two).await;
    bench.operator.kill();
    bench.core2().patch("ConfigMap", "kube-system", "chandler", json!({ "data": { "lastIndex": "999999999" } })).await;
    bench.operator.restart();
    supply(&bench, platform(&bench)).await;
    assert_eq!(ready(&bench, "WorkloadCluster", "acme.edge1").await["status"]["index"], 3);
}

#[tokio::test]
async fn a_kind_whose_crd_is_gone_leaves_the_mark() {
    let bench = Bench::start().await;
    let has_widgets = async || {
        present(bench.core1(), "ConfigMap", "kube-system", "chandler").await["data"]["kinds"]
            .to_string()
            .contains("Widget")
    };
    bench.core1().apply(definition("Widget", "Cluster")).await;
    let widget = json!({ "apiVersion": "example.com/v1", "kind": "Widget", "metadata": { "name": "one" } });
    supply(&bench, service("widgets", json!({ "clusterNames": ["core1"], "resources": resources(&[widget]) }))).await;
    assert!(has_widgets().await);

    bench.core1().delete("CustomResourceDefinition", "", "widgets.example.com").await;
    unready(&bench, "OptionalService", "widgets", "KindMissing").await;
    bench.provisioner.delete("OptionalService", "", "widgets").await;
    eventually("the mark has forgotten the kind", async || !has_widgets().await).await;
}
