//! The panels: what they show, whom they ask, and that they follow what no status says.

use std::collections::BTreeSet;

use super::*;
use crate::secrets::{
    distribute::{label, regcred, source},
    support::{has_password, set_password, shop, unsynced},
};

#[tokio::test]
async fn each_panel_follows_what_it_shows_while_no_status_changes() {
    let mut bench = Bench::start().await;
    let secrets = ["cache", "db"].map(|name| json!({ "name": name, "delivery": "Direct" }));
    shop(&bench, json!({ "secrets": secrets, "secretStore": { "enabled": false } })).await;
    unsynced(&bench, "SourceMissing").await;
    supply(&bench, web("1", &json!({}))).await;
    let (view, browser) = open(&bench).await;
    bench.edit("Platform", "acme", json!({ "clusters": [{ "name": "core1", "kubeconfigSecretRef": { "name": "core1-kubeconfig" }, "labels": { "zone": "north" } }] })).await;
    let suggested = "return [...document.querySelector('[name=label]').list.options].map((it) => it.value)";
    eventually("the suggested labels follow", async || browser.eval(suggested).await == json!(["zone=north"])).await;

    browser.open(&view.page("/namespace/shop")).await;
    let db = "#secrets article:nth-of-type(2)";
    browser.shows(db, &["shop/db", "✕Source broken"]).await;
    set_password(&bench, "db", "one").await;
    shows_but(&browser, db, &["✓Source holds", "✓Copy holds"], &["broken"]).await;
    bench.operator.kill();
    bench.provisioner.delete("Secret", "shop", "db").await;
    browser.shows(db, &["✕Source broken"]).await;

    browser.open(&view.page("/service/web")).await;
    browser.shows("#objects", &["ConfigMap/default/web ✓healthy"]).await;
    bench.core1().delete("ConfigMap", "default", "web").await;
    browser.shows("#objects", &["It has no object on these clusters"]).await;

    browser.open(&view.page("/cluster/acme.core1")).await;
    browser.shows("#events", &["As of"]).await;
    let event = json!({
        "apiVersion": "events.k8s.io/v1", "kind": "Event", "metadata": { "name": "late", "namespace": "default" },
        "eventTime": format!("{:.6}", jiff::Timestamp::now()), "type": "Warning", "reason": "Late", "action": "Test",
        "reportingController": "example.com/test", "reportingInstance": "test", "note": "it came later",
        "regarding": { "kind": "WorkloadCluster", "name": "acme.core1" },
    });
    bench.provisioner.request("POST", "/apis/events.k8s.io/v1/namespaces/default/events", Some(&event)).await.unwrap();
    browser.shows("#events", &["Late it came later"]).await;
}

#[tokio::test]
async fn an_entry_that_cannot_be_evaluated_is_the_broken_link_and_every_reader_is_shown() {
    let bench = Bench::supplied().await;
    let (view, browser) = open(&bench).await;
    browser.open(&view.page("/namespace/monitoring")).await;
    let reader = |cluster| format!("acme.{cluster} read (Namespace) monitoring/eso-reader-{cluster}");
    browser
        .shows("#secrets", &["It copies no Secret", "every Secret in monitoring", &reader("core1"), &reader("edge1")])
        .await;

    let spec = |source: &str| {
        let secrets = json!([{ "name": "db", "from": { "name": source } }]);
        json!({ "clusterNames": ["core1", "edge1"], "secretStore": { "access": "Declared" }, "secrets": secrets })
    };
    shop(&bench, spec("db")).await;
    set_password(&bench, "db", "one").await;
    browser.open(&view.page("/namespace/shop")).await;
    browser.shows("#secrets", &["acme.edge1 read (Declared)", "every Secret in shop No cluster can"]).await;

    let only_on_core = "${{ {'core': 'db'}[cluster.labels.tier] }}";
    for (source, broken, cause) in [
        ("${{ cluster.labels.typo }}", "core1", "no such key: typo"),
        (only_on_core, "edge1", "no such key: edge"),
        ("${{ 1 + }}", "core1", "spec.secrets[0].from.name"),
    ] {
        shop(&bench, spec(source)).await;
        assert_mentions(&unsynced(&bench, "InvalidExpression").await, &[broken, "spec.secrets[0].from.name"]);
        let link = format!("To {broken} ✕Entry in secrets broken");
        shows_but(&browser, "#secrets", &[&link, cause, "acme.edge1 read (Declared)"], &["copies no Secret"]).await;
        browser.shows("#facts", &["Secrets synced !no"]).await;
        assert_eq!(browser.shows("#secrets", &[]).await.contains("To core1 as shop/db"), source == only_on_core);
    }

    bench.provisioner.apply(object("ManagedNamespace", "lost", json!({ "classes": ["typo"] }))).await;
    browser.open(&view.page("/namespace/lost")).await;
    browser.shows("main", &["Secrets synced !no", "✕Entry in secrets broken"]).await;
}

#[tokio::test]
async fn a_secrets_panel_connects_only_to_the_clusters_on_its_page() {
    let mut bench = Bench::empty().await;
    let (mut acme, mut other) = (platform(&bench), platform(&bench));
    // The other Platform's member has the name of the one on the page.
    let mut namesake = acme["spec"]["clusters"].as_array_mut().unwrap().pop().unwrap();
    namesake["name"] = "core1".into();
    (other["metadata"]["name"], other["spec"]["clusters"]) = (json!("other"), json!([namesake]));
    for platform in [acme, other] {
        supply(&bench, platform).await;
    }
    let secrets = json!([{ "name": "db", "delivery": "Direct" }]);
    shop(&bench, json!({ "clusterNames": ["core1", "core2"], "secrets": secrets })).await;
    set_password(&bench, "db", "one").await;
    has_password(bench.core2(), "db", "one").await;
    eventually("the operator has noted the copy", async || {
        bench.provisioner.get("ConfigMap", NAMESPACE, "chandler-copies-acme").await
    })
    .await;
    at_rest(&bench).await;
    bench.operator.kill();
    bench.edit("ManagedNamespace", "shop", json!({ "clusterNames": ["core1"] })).await;

    let (view, browser) = open(&bench).await;
    bench.traffic.clear();
    browser.open(&view.page("/namespace/shop")).await;
    // What the provisioner knows of a cluster that is not asked is still shown.
    let core2 = "acme.core2 copy shop/db - - Unknown (NotDeclared)";
    browser
        .shows("#secrets", &["✓Copy holds", "acme.core2 read", core2, "Only the clusters on this page were asked"])
        .await;
    let asked: BTreeSet<_> = bench.traffic.requests().into_iter().map(|it| it.cluster).collect();
    assert_eq!(Vec::from_iter(asked), ["core1", "provisioner"]);
}

#[tokio::test]
async fn a_secrets_panel_shows_distributed_copies_and_calls_a_members_secret_by_its_own_name() {
    let mut bench = Bench::start().await;
    source(&bench.provisioner, "shared", "regcred", &[("password", "one")], "*").await;
    source(bench.core2(), "shop", "db-app", &[("password", "theirs")], "shop").await;
    label(bench.core1(), "team-a", Some("true")).await;
    let secrets = json!([{ "name": "login", "from": { "cluster": "core2", "name": "db-app" } }]);
    shop(&bench, json!({ "labels": { "team": "true" }, "secrets": secrets, "secretStore": { "enabled": false } }))
        .await;
    has_password(bench.core1(), "login", "theirs").await;
    supply(&bench, service("basics", json!({ "clusterNames": ["core1"], "distribute": [regcred("true")] }))).await;
    has_password(bench.core1(), "regcred", "one").await;

    let (view, browser) = open(&bench).await;
    browser.open(&view.page("/namespace/shop")).await;
    let shown = ["shop/db-app on core2", "To core1 as shop/login", "as shop/regcred, from OptionalService/basics"];
    shows_but(&browser, "#secrets", &shown, &["chandler-member-", "broken"]).await;
    browser.open(&view.page("/service/basics")).await;
    let shown = ["shared/regcred", "To core1 as */regcred, in 2 namespaces", "✓Copy holds", "copy team-a/regcred"];
    shows_but(&browser, "#secrets", &shown, &["broken"]).await;
    bench.operator.kill();
    bench.core1().delete("Secret", "team-a", "regcred").await;
    browser.shows("#secrets", &["✕Copy broken", "Secret/team-a/regcred does not exist"]).await;
}
