//! Values that are slow to come, that come with a member, and that go.

use super::*;
use crate::rollouts::{rollout_of, with_approval};

#[tokio::test]
async fn a_revocation_lands_while_a_read_of_values_hangs_and_an_optional_file_is_not_lost_by_a_slip() {
    let (mut bench, site, desk) = (start().await, Site::http().await, Workstation::new());
    let source = inline_chart(&site, "1.0.0", MARK, &[("app/values.yaml", "v: default")]);
    let from = json!({ "valuesFrom": [{ "configMapRef": { "name": "a" }, "optional": true }] });
    let service = app(json!({ "sources": [with(&source, from)] }));
    bench.provisioner.apply(values_file("default", "a", "v: one")).await;
    supply(&bench, service.clone()).await;
    supply(&bench, object("ManagedNamespace", "shop", json!({ "clusterNames": ["core1", "core2"] }))).await;
    let reader = store_client(bench.core2(), "shop", "default").await;

    at_rest(&bench).await;
    bench.traffic.clear();
    bench.operator.restart();
    assert_eq!(changes_until_next_probe(&bench, &["core1"]).await.len(), 0, "{:#?}", bench.traffic.writes());

    let is_read = |path: &str| path.ends_with("/default/configmaps/a");
    let reads = |bench: &Bench| {
        bench.traffic.reads().iter().filter(|it| is_read(&it.path)).map(|it| it.status).collect::<Vec<_>>()
    };
    bench.traffic.clear();
    bench.provisioner.proxy.stall_when(move |request| is_read(&request.path));
    bench.provisioner.apply(values_file("default", "a", "v: two")).await;
    eventually("the read has begun", async || !reads(&bench).is_empty()).await;
    bench.edit("ManagedNamespace", "shop", json!({ "clusterNames": ["core1"] })).await;
    cut_off(&reader, "shop", "db").await;
    // A read that had timed out would be reported as FetchFailed.
    assert_mentions(&unready(&bench, SERVICE, "app", "Progressing").await, &["reading ConfigMap/default/a"]);
    assert_eq!(reads(&bench), [None]);
    bench.provisioner.proxy.heal().await;
    has_mark(bench.core1(), "two").await;
    ready(&bench, SERVICE, "app").await;

    bench.provisioner.delete("ConfigMap", "default", "a").await;
    let message = unready(&bench, SERVICE, "app", "FetchFailed").await;
    assert_mentions(&message, &["valuesFrom[0]", "ConfigMap/default/a is gone", "put it back empty"]);
    at_rest(&bench).await;
    bench.operator.restart();
    catch_up(&bench).await;
    unready(&bench, SERVICE, "app", "FetchFailed").await;
    has_mark(bench.core1(), "two").await;
    desk.write("in.yaml", &[service]);
    let (_, said) = run(&desk, &bench, "diff -f in.yaml").await;
    assert!(said.contains("is gone") && !said.contains("v: default"), "{said}");

    bench.provisioner.apply(values_file("default", "a", "")).await;
    has_mark(bench.core1(), "default").await;
    let emptied = ready(&bench, SERVICE, "app").await["status"]["rollout"]["revision"].take();
    bench.provisioner.delete("ConfigMap", "default", "a").await;
    eventually("the deletion is a revision like any other", async || {
        ready(&bench, SERVICE, "app").await["status"]["rollout"]["revision"] != emptied
    })
    .await;
}

#[tokio::test]
async fn a_member_that_comes_during_a_rollout_keeps_its_first_values_until_its_stage_and_is_known_to_have_them() {
    let (mut bench, site, desk) = (start().await, Site::http().await, Workstation::new());
    let source = inline_chart(&site, "1.0.0", MARK, &[]);
    let own = json!({ "secretRef": { "name": "${{ cluster.name }}", "key": "v" }, "targetPath": "v" });
    let put = async |bench: &Bench, cluster: &str, value: &str| {
        bench.provisioner.put_secret("default", cluster, &[("v", value)]).await;
    };
    for cluster in ["core1", "core2", "edge1"] {
        put(&bench, cluster, "one").await;
    }
    let sources = [with(&source, json!({ "valuesFrom": [own] }))];
    supply(&bench, app(json!({ "clusterNames": ["core1", "edge1"], "sources": sources }))).await;
    bench.edit(SERVICE, "app", json!({ "rollout": with_approval() })).await;
    ready(&bench, SERVICE, "app").await;
    put(&bench, "edge1", "two").await;
    rollout_of(&bench, SERVICE, "app", json!({ "phase": "Waiting" })).await;

    bench.edit(SERVICE, "app", json!({ "clusterNames": ["core1", "core2", "edge1"] })).await;
    has_mark(bench.core2(), "one").await;
    at_rest(&bench).await;
    put(&bench, "core2", "two").await;
    put(&bench, "edge1", "three").await;
    has_mark(bench.edge1(), "three").await;
    at_rest(&bench).await;
    bench.operator.kill();
    bench.core2().delete("ConfigMap", "default", "mark").await;
    bench.operator.restart();
    assert_eq!(present(bench.core2(), "ConfigMap", "default", "mark").await["data"]["v"], "one");
    rollout_of(&bench, SERVICE, "app", json!({ "phase": "Waiting" })).await;
    assert_eq!(run(&desk, &bench, "rollout promote service/app").await.0, 0);
    has_mark(bench.core2(), "two").await;
    ready(&bench, SERVICE, "app").await;

    let (_, said) = run(&desk, &bench, "who-can-read default/core2").await;
    assert_mentions(&said, &["acme.core2", "read (Values)", "release default/app", "OptionalService/app", "1 cluster"]);
    at_rest(&bench).await;
    assert_mentions(&run(&desk, &bench, "leave core2 --gone").await.1, &["with values of Secret/default/core2"]);
    assert_mentions(&run(&desk, &bench, "who-can-read default/core2").await.1, &["acme.core2", "NotUpdated (Left)"]);
}

#[tokio::test]
async fn a_revocation_lands_while_a_read_of_the_model_hangs() {
    let bench = Bench::start().await;
    let model = |value: &str| config_map(testbed::NAMESPACE, "model", json!({ "model.yaml": format!("v: {value}") }));
    bench.provisioner.apply(model("one")).await;
    bench.edit("Platform", "acme", json!({ "modelFrom": [{ "configMapRef": { "name": "model" } }] })).await;
    let mark = config_map("default", "mark", json!({ "v": "${{ model.v }}" }));
    supply(&bench, app(json!({ "resources": resources(&[mark]) }))).await;
    supply(&bench, object("ManagedNamespace", "shop", json!({ "clusterNames": ["core1", "core2"] }))).await;
    let reader = store_client(bench.core2(), "shop", "default").await;

    let is_read = |path: &str| path.ends_with("/configmaps/model");
    let reads = || bench.traffic.reads().iter().filter(|it| is_read(&it.path)).count();
    bench.traffic.clear();
    bench.provisioner.proxy.stall_when(move |request| is_read(&request.path));
    bench.provisioner.apply(model("two")).await;
    eventually("the read has begun", async || reads() == 1).await;
    bench.edit("ManagedNamespace", "shop", json!({ "clusterNames": ["core1"] })).await;
    cut_off(&reader, "shop", "db").await;
    bench.provisioner.proxy.heal().await;
    has_mark(bench.core1(), "two").await;
    assert_eq!(reads(), 1, "the revocation has waited until the read timed out");
}
