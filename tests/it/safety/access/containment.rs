//! What fails for one member holds back that member alone.

use super::*;

#[tokio::test]
async fn a_missing_value_or_dependency_on_one_member_leaves_the_others_served_and_repaired() {
    let bench = Bench::start().await;
    supply(&bench, service("base", json!({ "clusterNames": ["core1", "edge1"] }))).await;
    let spec = |version: &str, value: &str| json!({ "resources": resources(&[config_map("default", "role", json!({ "v": version, "arn": value }))]) });
    supply(&bench, service("role", spec("1", "plain"))).await;

    let mut next = spec("2", "${{ {'core1': 'a', 'core2': 'b'}[cluster.name] }}");
    next["dependsOn"] = json!(["base"]);
    bench.edit("OptionalService", "role", next).await;
    assert_mentions(&unready(&bench, "OptionalService", "role", "InvalidExpression").await, &["edge1"]);
    assert_mentions(&problem(&bench, "OptionalService", "role", "DependencyNotPlaced").await, &["core2"]);
    for _ in ["served", "repaired"] {
        eventually("core1 has the edit", async || {
            bench.core1().get("ConfigMap", "default", "role").await.is_some_and(|it| it["data"]["v"] == "2")
        })
        .await;
        bench.core1().delete("ConfigMap", "default", "role").await;
    }
    eventually("one cluster is ready", async || {
        bench.provisioner.get("OptionalService", "", "role").await.unwrap()["status"]["clusters"] == "1/3"
    })
    .await;
    for held in [bench.core2(), bench.edge1()] {
        assert_eq!(present(held, "ConfigMap", "default", "role").await["data"]["v"], "1");
    }
}
