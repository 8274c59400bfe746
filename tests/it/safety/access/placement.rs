//! No dropped line places anything on more clusters.

use super::*;

#[tokio::test]
async fn the_api_server_refuses_an_edit_that_takes_a_placement_out() {
    let fleet = Fleet::lease().await;
    let refusal = async |kind: &str, spec: Value| {
        let answer = fleet.provisioner.try_patch(kind, "", "placed", json!({ "spec": spec })).await;
        answer.expect_err(&format!("{kind} accepts {spec}")).to_string()
    };
    for (kind, mut spec) in [
        ("ManagedNamespace", json!({})),
        ("NamespaceClass", json!({})),
        ("OptionalService", json!({})),
        ("ClusterSecretRefresh", json!({ "serviceAccountSelector": { "matchLabels": { "deliver": "yes" } } })),
    ] {
        let edit = async |spec: Value| fleet.provisioner.patch(kind, "", "placed", json!({ "spec": spec })).await;
        spec["clusterNames"] = json!(["core1"]);
        fleet.provisioner.apply(object(kind, "placed", spec)).await;
        assert_mentions(&refusal(kind, json!({ "clusterNames": null })).await, &["clusterSelector: {}"]);
        let path = format!("/apis/chandler.dev/v1alpha1/{}/placed", plural(kind));
        let mut stored = fleet.provisioner.get(kind, "", "placed").await.unwrap();
        stored["spec"]["clusterNames"] = Value::Null;
        assert!(fleet.provisioner.request("PUT", &path, Some(&stored)).await.is_err(), "{kind} accepts a null");

        edit(json!({ "clusterNames": null, "clusterSelector": { "matchLabels": { "tier": "core" } } })).await;
        let emptied = json!({ "clusterSelector": { "matchLabels": { "tier": null } } });
        assert_mentions(&refusal(kind, emptied).await, &["empties clusterSelector"]);
        edit(json!({ "clusterSelector": { "matchLabels": null } })).await;
    }
    let store = json!({ "writer": true, "writerPlacement": { "clusterNames": ["core1"] } });
    fleet.provisioner.patch("ManagedNamespace", "", "placed", json!({ "spec": { "secretStore": store } })).await;
    for dropped in [Value::Null, json!({ "clusterNames": null })] {
        let said = refusal("ManagedNamespace", json!({ "secretStore": { "writerPlacement": dropped } })).await;
        assert_mentions(&said, &["every placed cluster write"]);
    }
}

#[tokio::test]
async fn the_api_server_refuses_an_edit_that_takes_the_selector_out_of_a_discovery() {
    let fleet = Fleet::lease().await;
    let edit = async |entries: Value| {
        fleet.provisioner.try_patch("Platform", "", "acme", json!({ "spec": { "discovery": entries } })).await
    };
    fleet.provisioner.apply(platform(&fleet)).await;
    let with = |selector: Value| json!({ "argoCD": { "namespaces": ["argocd"], "selector": selector } });
    let prod = with(json!({ "matchLabels": { "env": "prod" } }));
    edit(json!([prod])).await.unwrap();
    for dropped in [Value::Null, json!({ "matchLabels": null }), json!({ "matchLabels": {} })] {
        assert_mentions(&edit(json!([with(dropped)])).await.unwrap_err().to_string(), &["takes out a selector"]);
    }
    edit(json!([prod, with(Value::Null)])).await.unwrap();
    edit(json!([with(Value::Null)])).await.unwrap();
}

fn plural(kind: &str) -> String {
    kind.to_lowercase() + if kind.ends_with(['s', 'h']) { "es" } else { "s" }
}

#[tokio::test]
async fn dropping_or_changing_the_class_that_places_a_namespace_widens_nothing() {
    let mut bench = Bench::start().await;
    let class = |name, clusters: &[&str]| object("NamespaceClass", name, json!({ "clusterNames": clusters }));
    bench.provisioner.apply(json!([class("prod", &["core1"]), class("both", &["core1", "edge1"])])).await;
    let secrets = json!([{ "name": "db", "delivery": "Direct" }]);
    bench.provisioner.apply(namespace("shop", json!({ "classes": ["prod"], "secrets": secrets }))).await;
    present(&bench.provisioner, "Namespace", "", "shop").await;
    set_password(&bench, "db", "prod").await;
    has_password(bench.core1(), "db", "prod").await;
    ready(&bench, "ManagedNamespace", "shop").await;

    for (classes, reach) in [(Value::Null, "every cluster"), (json!(["both"]), "edge1 too")] {
        bench.operator.kill();
        bench.edit("ManagedNamespace", "shop", json!({ "classes": classes })).await;
        bench.operator.restart();
        let said = unready(&bench, "ManagedNamespace", "shop", "InvalidSpec").await;
        assert_mentions(&said, &["NamespaceClass/prod", reach, "clusterSelector: {}"]);
        catch_up(&bench).await;
        assert!(!exists(bench.edge1(), "Namespace", "", "shop").await);
        has_password(bench.core1(), "db", "prod").await;
    }
    bench.edit("ManagedNamespace", "shop", json!({ "clusterSelector": {} })).await;
    has_password(bench.edge1(), "db", "prod").await;
}

#[tokio::test]
async fn a_plain_host_takes_routes_only_from_the_services_own_namespaces() {
    let bench = Bench::start().await;
    bench
        .edit("Platform", "acme", json!({ "ingress": { "provider": "GatewayAPI", "gatewayClassName": "istio" } }))
        .await;
    let servers =
        json!([{ "name": "https", "hosts": ["login.example.com", "*/www.example.com"], "credentialName": "login" }]);
    bench
        .provisioner
        .apply(service("sso", json!({ "managedNamespaces": [{ "name": "sso" }], "servers": servers })))
        .await;
    let gateway = present(bench.core1(), "Gateway.gateway.networking.k8s.io", "istio-ingress", "sso").await;
    let allowed = |at: usize| gateway["spec"]["listeners"][at]["allowedRoutes"]["namespaces"].clone();
    assert_eq!(allowed(0)["selector"]["matchExpressions"][0]["values"], json!(["sso"]));
    assert_eq!((&allowed(0)["from"], &allowed(1)["from"]), (&json!("Selector"), &json!("All")));
}
