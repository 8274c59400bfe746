//! A command blames what is to blame, and names it.

use testbed::{Auth, Route};

use super::*;
use crate::{
    addons::{Workstation, app},
    requests::offering,
};

#[tokio::test]
async fn a_time_out_is_not_called_a_missing_right_and_a_refusal_is() {
    let (bench, desk) = (Bench::supplied().await, Workstation::new());
    std::fs::write(desk.0.path().join("config"), bench.provisioner.kubeconfig(Route::Proxied, Auth::AdminToken))
        .unwrap();
    for status in [504, 403] {
        bench.provisioner.proxy.answer_when(status, |it| it.path.ends_with("/secrets/edge1-kubeconfig"));
        bench.core2().proxy.answer_when(status, |it| it.path.ends_with("/secretstores/default"));
        let output = desk.run("check --kubeconfig config -o json").await;
        let chains = serde_json::from_str::<Value>(&output.stdout).expect(&output.stderr)["chains"].take();
        for (cluster, of_rights) in [("edge1", "a user who may read it"), ("core2", "that right")] {
            let mut broken = chains.as_array().unwrap().iter().filter(|it| it["cluster"] == cluster);
            let said = broken.next().unwrap()["broken"].to_string();
            assert_mentions(&said, &[if status == 403 { of_rights } else { "try again" }]);
            assert_eq!(said.contains(of_rights), status == 403, "{said}");
        }
        tokio::join!(bench.provisioner.proxy.heal(), bench.core2().proxy.heal());
    }
}

#[tokio::test]
async fn a_requests_row_names_its_missing_source_and_a_class_does_not_fail_for_a_services_own_fault() {
    let (bench, shop) = offering(json!({ "secretStore": { "enabled": false }, "labels": null })).await;
    let broken = resources(&[config_map("default", "web", json!({ "a": "${{ cluster.values.missing }}" }))]);
    let namespaces = json!([{ "name": "web", "classes": ["team"] }]);
    bench.provisioner.apply(service("web", json!({ "managedNamespaces": namespaces, "resources": broken }))).await;
    bench.edit("NamespaceClass", "team", json!({ "annotations": { "changed": "yes" } })).await;
    assert_mentions(&unready(&bench, "NamespaceClass", "team", "InvalidExpression").await, &["OptionalService/web"]);
    rollout(&bench, 1, "status service/web").await;
    assert_mentions(&rollout(&bench, 2, "status class/team").await, &["Progressing", "OptionalService/web"]);

    shop.gets("shop-cart", json!({ "secrets": [{ "name": "db" }] })).await;
    rollout(&bench, 0, "status class/team --watch --timeout 1m").await;
    shop.sees("shop-cart", ["SecretsSynced", "SourceMissing"], &[]).await;
    for args in ["get nsr --namespace shop", "get mns shop-cart -o wide"] {
        assert_mentions(&kubectl(&bench, args).await, &["SYNC-PROBLEM", "the provisioner has no Secret/shop/db"]);
    }

    bench.edit("NamespaceClass", "team", json!({ "labels": { "own": "${{ ns.values.missing }}" } })).await;
    assert_mentions(&rollout(&bench, 1, "status class/team --watch --timeout 1m").await, &["InvalidExpression"]);
}

#[tokio::test]
async fn a_conflict_between_two_sources_names_both() {
    let (bench, desk) = (crate::addons::start().await, Workstation::new());
    let (charts, repository) = crate::addons::publish(&bench, &["1.0.0"]).await;
    let site = Site::http().await;
    let settings = |name: &str| file(&site, name, config_map("default", "web", json!({ "of": name })).to_string());
    let namespace = |name: &str| {
        let metadata = json!({ "name": "web", "labels": { "of": name } });
        file(&site, name, json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata }).to_string())
    };
    let release = |name: &str| {
        let mut source = crate::addons::chart(&repository, "1.0.0", json!({ "greeting": name }));
        (source["name"], source["helm"]["releaseName"]) = (name.into(), "shop".into());
        source
    };
    let both = ["OptionalService/app (source first) and OptionalService/app (source second)"];
    for sources in [["first", "second"].map(settings), ["first", "second"].map(namespace)] {
        let service = app(json!({ "sources": sources }));
        bench.provisioner.apply(&service).await;
        assert_mentions(&unready(&bench, SERVICE, "app", "Conflict").await, &both);
        assert_mentions(&desk.validate(&[service]).await.1, &both);
    }
    bench.provisioner.apply(app(json!({ "sources": (["first", "second"].map(release)) }))).await;
    assert_mentions(&unready(&bench, SERVICE, "app", "InvalidSpec").await, &["the sources first and second"]);
    drop(charts);
}
