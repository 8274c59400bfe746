//! What the pages say of a rollout is what the clusters have, and their numbers are those of the commands.

use super::*;
use crate::{
    addons::{self, chart, publish},
    secrets::support::command,
    services::SERVICE,
};

#[tokio::test]
async fn after_an_undo_a_page_shows_what_the_clusters_run_and_the_spec_as_withdrawn() {
    let bench = addons::start().await;
    let (_site, repository) = publish(&bench, &["1.0.0", "1.1.0"]).await;
    let shop = |version, rollout: Value| {
        let sources = [chart(&repository, version, json!({}))];
        service(
            "web",
            json!({ "clusterNames": ["core1", "edge1"], "wait": false, "sources": sources, "rollout": rollout }),
        )
    };
    supply(&bench, shop("1.0.0", json!({}))).await;
    let first = reaches(&bench, "Complete", "").await;
    bench.provisioner.apply(shop("1.1.0", with_approval())).await;
    let second = reaches(&bench, "Waiting", "prod").await;
    let digest = |rollout: &Value| rollout["history"][0]["sources"][0]["digest"].as_str().unwrap().to_owned();
    let [good, withdrawn] = [&first, &second].map(|it| it["revision"].as_str().unwrap());

    let (view, browser) = open(&bench).await;
    browser.open(&view.page("/service/web")).await;
    browser.shows("#sources tbody tr:nth-child(1)", &["1.0.0", "core1", &digest(&first)]).await;
    browser.shows("#sources tbody tr:nth-child(2)", &["1.1.0", "edge1", &digest(&second)]).await;
    act(&browser, "Undo", &["Getting it edge1", "already core1"]).await;

    shows_but(&browser, "#sources table", &["1.0.0", "core1 edge1", &digest(&first)], &["1.1.0", &digest(&second)])
        .await;
    browser.shows("#sources", &["The spec states ✕withdrawn shop: shop 1.1.0"]).await;
    browser.shows("#withdrawn", &[&format!("It states revision {withdrawn}, and clusters are given {good}")]).await;
    browser.shows("#facts", &[&format!("{good} on 2 of 2 clusters")]).await;
    shows_but(&browser, "#running", &["chart: shop", "1.0.0"], &["1.1.0"]).await;
    let wanted = ["The next change goes through canary, then prod", "core1 ↶undone edge1 ↶undone"];
    shows_but(&browser, "main", &wanted, &["It has no stages", "0 of 2"]).await;
}

#[tokio::test]
async fn a_revision_that_no_cluster_got_is_not_applied_and_the_cluster_that_halts_one_is_failing() {
    let bench = Bench::start().await;
    supply(&bench, web("1", &json!({}))).await;
    let (view, browser) = open(&bench).await;
    bench.provisioner.apply(web("${{ cluster.labels.typo }}", &json!({}))).await;
    shows_but(&browser, "#catalogue-acme", &["✕failing InvalidExpression ✕Not applied"], &["Complete"]).await;
    browser.open(&view.page("/service/web")).await;
    shows_but(&browser, "#rollout", &["✕Not applied"], &["Complete"]).await;
    assert_eq!(browser.shows("main", &[]).await.matches("no such key: typo").count(), 1);
    assert_mentions(&bench.provisioner.kubectl(&["get", "osvc"]).await.success(), &["NotApplied"]);
    have(&bench, ["1"; 3]).await;

    // No controller makes its Deployment ready.
    let mut deployment = crate::secrets::support::workload("Deployment", "web");
    deployment["metadata"]["namespace"] = "default".into();
    supply(&bench, web("1", &json!({}))).await;
    let mut stuck = web("2", &with_approval());
    stuck["spec"]["rollout"]["timeout"] = "1s".into();
    stuck["spec"]["resources"].as_array_mut().unwrap().push(json!({ "manifest": deployment }));
    bench.provisioner.apply(stuck).await;
    browser.shows("#rollout", &["canary ✕Halted"]).await;
    browser.shows("#clusters", &["edge1 ✕failing core1 ◔pending"]).await;
    browser.open(&view.page("/?state=failing")).await;
    assert_eq!(browser.shows("table.grid", &[]).await, "Cluster svc web edge1 ✕failing");
}

#[tokio::test]
async fn the_counts_are_those_of_the_commands_and_nothing_is_doubled_or_hidden() {
    let bench = Bench::supplied().await;
    let home = &bench.provisioner;
    supply(&bench, web("1", &json!({}))).await;
    supply(&bench, object(SERVICE, "off", json!({}))).await;
    bench.edit("ManagedNamespace", "monitoring", json!({ "suspend": true })).await;
    let secrets = json!([{ "name": "db", "from": { "name": "${{ cluster.labels.typo }}" } }]);
    let unknown: Vec<_> = (0..30).map(|at| format!("typo-{at}")).collect();
    for name in ["one", "two"] {
        home.apply(object("ManagedNamespace", name, json!({ "secrets": secrets }))).await;
    }
    home.apply(object("ManagedNamespace", "many", json!({ "clusterNames": unknown }))).await;
    unready(&bench, "ManagedNamespace", "many", "UnknownCluster").await;

    let (view, browser) = open(&bench).await;
    browser.shows(".tiles", &["Namespaces 2 of 5 ready 1 suspended", "Services 2 of 2 ready 1 disabled"]).await;
    eventually("the view, status and kubectl agree", async || {
        let (tiles, status) = (browser.shows(".tiles", &[]).await, command(&bench, "status").await.stdout);
        let status = status.split_whitespace().collect::<Vec<_>>().join(" ");
        for (title, kind) in [("Clusters", "wlc"), ("Namespaces", "mns"), ("Services", "osvc")] {
            let column = r#"-o=jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}"#;
            let column = home.kubectl(&["get", kind, column]).await.success();
            let (ready, total) = (column.matches("True").count(), column.split_whitespace().count());
            anyhow::ensure!(tiles.contains(&format!("{title} {ready} of {total} ready")), "{column}: {tiles}");
            anyhow::ensure!(status.contains(&format!("{title}: {ready}/{total} ready")), "{column}: {status}");
        }
        Ok(())
    })
    .await;
    assert_eq!(browser.shows("#attention-acme", &["one, two"]).await.matches("no such key: typo").count(), 1);

    browser.open(&view.page("/namespace/one")).await;
    shows_but(&browser, "#problems", &["core1, core2", "edge1"], &["There are more"]).await;
    assert_eq!(texts(&browser, "#problems li").await.as_array().unwrap().len(), 1);
    browser.open(&view.page("/namespace/many")).await;
    browser.shows("#problems", &["typo-0", "There are more problems"]).await;
    browser.open(&view.page("/service/off")).await;
    shows_but(&browser, "main", &["off –disabled", "This service is switched off"], &["✓"]).await;

    bench.edit("Platform", "acme", json!({ "suspend": true })).await;
    for path in ["/", "/service/web", "/namespace/one", "/cluster/acme.core1"] {
        browser.open(&view.page(path)).await;
        browser.shows("main", &["Platform acme is suspended"]).await;
    }
}
