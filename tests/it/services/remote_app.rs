//! One service with parts on both sides, and services that want the same object.

use super::*;

const ROUTE: [&str; 3] = ["Service", "shop", "shop-route"];
const HOST: &str = "shop-example-com.edge1.cluster.internal";

#[tokio::test]
async fn the_ingress_is_on_edge1_and_its_route_is_shared_only_with_a_service_that_agrees() {
    let bench = Bench::start().await;
    allow(&bench, &[("", "services")]).await;
    let shop = scenario("remote-app")[0].take();
    bench.provisioner.apply(&shop).await;
    assert_eq!(ready(&bench, SERVICE, "shop").await["status"]["clusters"], "1/1");
    let ingress = bench.edge1().get("Ingress", "shop", "shop").await.unwrap();
    assert_eq!(ingress["spec"]["ingressClassName"], "edge");
    assert_eq!(ingress["spec"]["rules"][0]["host"], HOST);
    let route = becomes(&bench.provisioner, ROUTE, "/spec/externalName", HOST).await;
    assert!(!exists(&bench.provisioner, "Ingress", "shop", "shop").await);
    assert!(!exists(bench.edge1(), "Service", "shop", "shop-route").await);
    assert!(!exists(bench.core1(), "Namespace", "", "shop").await);

    let spec = json!({ "clusterNames": ["edge1"], "resources": [shop["spec"]["resources"][1]] });
    bench.provisioner.apply(service("checkout", spec)).await;
    ready(&bench, SERVICE, "checkout").await;

    bench.edit(SERVICE, "checkout", json!({ "clusterNames": ["edge1", "core1"] })).await;
    for name in ["shop", "checkout"] {
        let words = ["Service/shop/shop-route", "OptionalService/shop", "OptionalService/checkout"];
        lists_problem(&bench, name, &words).await;
        wait_for(&bench, SERVICE, name, "Stalled", "True", Some("Conflict")).await;
    }
    assert_eq!(bench.provisioner.get("Service", "shop", "shop-route").await.unwrap()["spec"], route["spec"]);

    bench.edit(SERVICE, "checkout", json!({ "clusterNames": ["edge1"] })).await;
    ready(&bench, SERVICE, "shop").await;
    bench.edit(SERVICE, "shop", json!({ "enabled": false })).await;
    ready(&bench, SERVICE, "shop").await;
    assert!(!exists(bench.edge1(), "Ingress", "shop", "shop").await);
    let kept = bench.provisioner.get("Service", "shop", "shop-route").await.unwrap();
    assert_eq!(kept["metadata"]["uid"], route["metadata"]["uid"]);

    bench.provisioner.delete(SERVICE, "", "checkout").await;
    absent(&bench.provisioner, "Service", "shop", "shop-route").await;
}
