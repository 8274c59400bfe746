//! A new value goes stage by stage, and the commands know who rightly has which.

use super::*;

async fn gauge(bench: &Bench, series: &str, value: Option<&str>) {
    eventually(&format!("{series} is {value:?}"), async || {
        let metrics = bench.operator.http_get("/metrics").await.unwrap();
        let found = metrics.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        found.is_some() == value.is_some() && found.zip(value).is_none_or(|(found, value)| found.starts_with(value))
    })
    .await;
}

#[tokio::test]
async fn a_wrong_value_halts_at_the_canary_and_is_undone_and_the_right_one_reaches_all() {
    let mut bench = Bench::start().await;
    declare(&bench, json!({ "name": "db", "staged": true, "restart": [{ "kind": "Deployment", "name": "api" }] }))
        .await;
    // The first delivery waits for no approval.
    set_password(&bench, "db", "one").await;
    have(&bench, ["one"; 3]).await;
    rollout(&bench, 0, "status secret/shop/db --watch").await;
    let mut api = workload("Deployment", "api");
    api["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] = json!({ "tcpSocket": { "port": 80 } });
    join_all(bench.workloads.iter().map(|cluster| cluster.apply(&api))).await;

    bench.traffic.clear();
    set_password(&bench, "db", "wrong").await;
    comes_up(bench.edge1(), 1, false).await;
    let said = rollout(&bench, 1, "status secret/shop/db --watch").await;
    assert_mentions(
        &said,
        &["secret/shop/db: Halted", "stage canary", "edge1: Deployment/shop/api", "correct the source"],
    );
    assert_mentions(&unready(&bench, "ManagedNamespace", "shop", "RolloutHalted").await, &["secret/shop/db"]);
    wait_for(&bench, "ManagedNamespace", "shop", "SecretsSynced", "False", Some("RolloutHalted")).await;
    gauge(&bench, r#"chandler_secret_rotations{platform="acme",phase="Halted"}"#, Some("1")).await;
    let start = r#"chandler_secret_rotation_start_timestamp_seconds{platform="acme"}"#;
    gauge(&bench, start, Some("")).await;

    // The old value is repaired, also by another process, and also if its Secret was deleted.
    let old = kept(&bench, &["one", "wrong"]).await.into_iter().find(|it| password_in(it) == "one").unwrap();
    bench.provisioner.delete("Secret", NAMESPACE, old["metadata"]["name"].as_str().unwrap()).await;
    kept(&bench, &["one", "wrong"]).await;
    bench.operator.kill();
    bench.core1().delete("Secret", "shop", "db").await;
    bench.core2().put_secret("shop", "db", &[("password", "edited")]).await;
    let check = command(&bench, "check").await;
    assert_mentions(&check.stdout, &["core2/shop (copy db)", "differs from the version that it is to have"]);
    bench.operator.restart();
    have(&bench, ["one", "one", "wrong"]).await;
    assert_mentions(&command(&bench, "check").await.success(), &["keeps some members on an earlier value"]);
    let readers: Value =
        serde_json::from_str(&command(&bench, "who-can-read shop/db -o json").await.success()).unwrap();
    let has = |it: &Value| json!([it["cluster"], it["grants"], it["copies"][0]["state"]]);
    let expected = json!([["core1", [], "Earlier"], ["core2", [], "Earlier"], ["edge1", [], "Current"]]);
    assert_eq!(readers["clusters"].as_array().unwrap().iter().map(has).collect::<Value>(), expected);
    let (folder, live) =
        (testbed::scratch_dir("diff"), present(&bench.provisioner, "ManagedNamespace", "", "shop").await);
    let file = folder.path().join("shop.json");
    std::fs::write(&file, object("ManagedNamespace", "shop", live["spec"].clone()).to_string()).unwrap();
    assert!(!command(&bench, &format!("diff -f {}", file.display())).await.success().contains("Secret/shop/db"));

    assert_mentions(&rollout(&bench, 0, "undo secret/shop/db").await, &["until the source changes", "RolledBack"]);
    have(&bench, ["one"; 3]).await;
    comes_up(bench.edge1(), 2, true).await;
    unready(&bench, "ManagedNamespace", "shop", "RolledBack").await;
    let refused = command(&bench, "rotate shop/db --leaked").await;
    assert_mentions(&refused.stderr, &["has failed or been undone", "correct the source first"]);
    let source = present(&bench.provisioner, "Secret", "shop", "db").await;
    assert!(!refused.status.success() && source["metadata"]["annotations"]["chandler.dev/leaked"].is_null());
    assert_mentions(&rollout(&bench, 0, "history secret/shop/db").await, &["withdrawn", "current, complete"]);
    assert_mentions(&rollout(&bench, 2, "history secret/shop/db --diff").await, &["never shown"]);

    rollout(&bench, 0, "pause secret/shop/db").await;
    set_password(&bench, "db", "two").await;
    assert_mentions(&rollout(&bench, 2, "status secret/shop/db").await, &["Paused"]);
    have(&bench, ["one"; 3]).await;
    rollout(&bench, 0, "resume secret/shop/db").await;
    comes_up(bench.edge1(), 3, true).await;
    reaches(&bench, "Waiting").await;
    assert_eq!(sent_to_prod(&bench), ["one".to_owned()].into());
    rollout(&bench, 0, "promote secret shop/db").await;
    tokio::join!(comes_up(bench.core1(), 1, true), comes_up(bench.core2(), 1, true));
    rollout(&bench, 0, "status secret/shop/db --watch").await;
    have(&bench, ["two"; 3]).await;
    kept(&bench, &["one", "two"]).await;
    ready(&bench, "ManagedNamespace", "shop").await;
    gauge(&bench, start, None).await;

    at_rest(&bench).await;
    bench.operator.kill();
    bench.traffic.clear();
    bench.operator.restart();
    assert_eq!(
        changes_until_next_probe(&bench, &["core1"]).await.iter().map(|it| &it.path).collect::<Vec<_>>(),
        [""; 0]
    );

    // A leak skips the stages, and its workloads' health still counts.
    bench.operator.kill();
    set_password(&bench, "db", "three").await;
    command(&bench, "rotate shop/db --leaked").await.success();
    bench.operator.restart();
    have(&bench, ["three"; 3]).await;
    tokio::join!(comes_up(bench.core1(), 2, false), comes_up(bench.core2(), 2, true), comes_up(bench.edge1(), 4, true));
    let said = rollout(&bench, 1, "status secret/shop/db --watch").await;
    assert_mentions(&said, &["secret/shop/db: Halted", "core1: Deployment/shop/api"]);
    unready(&bench, "ManagedNamespace", "shop", "RolloutHalted").await;
    kept(&bench, &["three"]).await;
    comes_up(bench.core1(), 2, true).await;
    reaches(&bench, "Complete").await;
    ready(&bench, "ManagedNamespace", "shop").await;
}

#[tokio::test]
async fn production_is_protected_after_an_edit_of_from_a_lost_state_and_a_canary_without_the_workload() {
    let mut bench = Bench::start().await;
    staged(&bench, "one").await;
    bench.traffic.clear();

    set_password(&bench, "db-2", "other").await;
    declare(&bench, json!({ "name": "db", "staged": true, "from": { "name": "db-2" } })).await;
    reaches(&bench, "Waiting").await;
    have(&bench, ["one", "one", "other"]).await;
    kept(&bench, &["one", "other"]).await;

    // As after a restore from Git.
    bench.operator.kill();
    bench.provisioner.delete("ConfigMap", NAMESPACE, STATE).await;
    for version in kept(&bench, &["one", "other"]).await {
        bench.provisioner.delete("Secret", NAMESPACE, version["metadata"]["name"].as_str().unwrap()).await;
    }
    declare(&bench, json!({ "name": "db", "staged": true, "from": { "name": "db-2" }, "labels": { "new": "yes" } }))
        .await;
    bench.operator.restart();
    reaches(&bench, "Waiting").await;
    assert_mentions(&command(&bench, "check").await.success(), &["keeps some members on an earlier value"]);
    assert!(!sent_to_prod(&bench).contains("other"));
    rollout(&bench, 0, "promote secret/shop/db").await;
    have(&bench, ["other"; 3]).await;
    reaches(&bench, "Complete").await;

    let restart = json!([{ "kind": "Deployment", "name": "mistyped" }]);
    declare(&bench, json!({ "name": "db", "staged": true, "from": { "name": "db-2" }, "restart": restart })).await;
    ready(&bench, "ManagedNamespace", "shop").await;
    set_password(&bench, "db-2", "unproved").await;
    let status = reaches(&bench, "Waiting").await;
    assert_mentions(
        &status.to_string(),
        &["no cluster of stage canary can prove", "Deployment/shop/mistyped does not exist"],
    );
    have(&bench, ["other", "other", "unproved"]).await;
}

#[tokio::test]
async fn the_stages_are_a_services_a_classes_or_the_platforms_and_an_unstaged_source_is_read_once() {
    let bench = Bench::start().await;
    let secrets = json!([{ "name": "db", "staged": true }, { "name": "plain", "delivery": "Direct" }]);
    let namespaces = json!([{ "name": "shop", "secretStore": { "enabled": false }, "secrets": secrets }]);
    bench.provisioner.apply(service("web", json!({ "managedNamespaces": namespaces }))).await;
    put_sources(&bench, "shop", &["db", "plain"]).await;
    reaches(&bench, "Complete").await;
    assert_mentions(&ready(&bench, "OptionalService", "web").await["status"].to_string(), &["there are no stages"]);
    let rotate = async |password: &str, before: &str| {
        set_password(&bench, "db", password).await;
        have(&bench, [before, before, password]).await;
        reaches(&bench, "Waiting").await;
        rollout(&bench, 0, "promote secret/shop/db").await;
        rollout(&bench, 0, "status secret/shop/db --watch").await;
    };

    bench.edit("Platform", "acme", json!({ "rollout": with_approval() })).await;
    ready(&bench, "Platform", "acme").await;
    bench.traffic.clear();
    set_password(&bench, "plain", "at once").await;
    join_all(bench.workloads.iter().map(|cluster| has_password(cluster, "plain", "at once"))).await;
    assert_eq!(
        bench
            .traffic
            .reads()
            .iter()
            .filter(|it| it.path.ends_with("/shop/secrets/plain") && it.cluster == "provisioner")
            .count(),
        1
    );
    rotate("by the Platform", "one").await;

    bench.edit("OptionalService", "web", json!({ "rollout": with_approval() })).await;
    bench.edit("Platform", "acme", json!({ "rollout": null })).await;
    ready(&bench, "Platform", "acme").await;
    rotate("by the service", "by the Platform").await;

    let class = json!({ "secrets": [{ "name": "db", "staged": true }], "rollout": {} });
    supply(&bench, object("NamespaceClass", "team", class)).await;
    supply(&bench, object("ManagedNamespace", "shop", json!({ "classes": ["team"], "clusterNames": ALL }))).await;
    bench.edit("NamespaceClass", "team", json!({ "rollout": with_approval() })).await;
    bench.edit("OptionalService", "web", json!({ "rollout": {} })).await;
    ready(&bench, "OptionalService", "web").await;
    rotate("by the class", "by the service").await;
}
