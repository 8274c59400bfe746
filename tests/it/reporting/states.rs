//! The phase of a rollout, the state of each cluster, and the summary.

use super::*;

#[tokio::test]
async fn a_revision_that_no_cluster_could_get_is_not_applied_and_one_that_is_unhealthy_is_not_complete() {
    let (bench, site) = (Bench::start().await, Site::http().await);
    let is_not_applied = async |kind, name, reason: &str| {
        unready(&bench, kind, name, reason).await;
        let found = rollout_of(&bench, kind, name, json!({ "phase": "NotApplied", "updatedClusters": 0 })).await;
        found["message"].as_str().unwrap().to_owned()
    };
    supply(&bench, web("1", &json!({}))).await;
    bench.provisioner.apply(web("${{ cluster.values.missing }}", &json!({}))).await;
    assert_mentions(
        &is_not_applied(SERVICE, "web", "InvalidExpression").await,
        &["no cluster could get it", "missing"],
    );
    assert_mentions(&kubectl(&bench, "get osvc web").await, &["False 0/3", "NotApplied"]);
    assert_mentions(&rollout(&bench, 1, "status service/web").await, &["web: NotApplied"]);
    let metrics = bench.operator.http_get("/metrics").await.unwrap();
    assert_mentions(&metrics, &[r#"phase="NotApplied"} 1"#, r#"phase="Complete"} 0"#]);

    let settings = |name| resources(&[config_map("default", name, json!({}))]);
    bench.workloads.iter().for_each(|cluster| refuse_writes(cluster, "/refused"));
    let cases = [
        ("unfetched", "FetchFailed", json!({ "sources": [missing(&site)] })),
        ("refused", "Forbidden", json!({ "resources": settings("refused") })),
        ("primary", "FetchFailed", json!({ "mode": "Primary", "sources": [missing(&site)] })),
        ("unplaced", "NoClustersMatch", json!({ "clusterSelector": { "matchLabels": { "tier": "egde" } } })),
        ("frozen", "Suspended", json!({ "suspend": true, "resources": settings("frozen") })),
    ];
    bench.provisioner.apply(cases.iter().map(|(name, _, spec)| service(name, spec.clone())).collect::<Value>()).await;
    for (name, reason, _) in cases {
        is_not_applied(SERVICE, name, reason).await;
    }
    assert_mentions(&rollout(&bench, 2, "status service/unfetched").await, &["NotApplied", "404"]);

    bench.provisioner.apply(object("NamespaceClass", "team", json!({ "resources": settings("refused") }))).await;
    bench.provisioner.apply(object("ManagedNamespace", "shop", json!({ "classes": ["team"] }))).await;
    is_not_applied("NamespaceClass", "team", "Forbidden").await;

    bench.provisioner.apply(service("web", json!({ "resources": resources(&[deployment("web", "web")]) }))).await;
    eventually("it says what it waits for", async || {
        let found = rollout_of(&bench, SERVICE, "web", json!({ "phase": "Progressing" })).await;
        found["message"].to_string().contains("Deployment/default/web is not healthy")
    })
    .await;
    supply(&bench, web("2", &json!({}))).await;
    reaches(&bench, "Complete", "").await;
}

#[tokio::test]
async fn a_cluster_is_failing_where_it_halts_a_rollout_undone_after_an_undo_and_not_ready_while_it_is_left_out() {
    let bench = Bench::start().await;
    supply(&bench, web("1", &json!({}))).await;
    bench.provisioner.apply(halting()).await;
    reaches(&bench, "Halted", "canary").await;
    prints(
        &bench,
        "status",
        &["core1 pending\ncore2 pending\nedge1 FAILING", "edge1 RolloutHalted", "2/3 ready, 3/3 reached"],
    )
    .await;
    assert_mentions(&unready(&bench, "WorkloadCluster", "acme.edge1", "RolloutHalted").await, &["OptionalService/web"]);

    rollout(&bench, 0, "undo service/web").await;
    prints(&bench, "status", &["core1 undone\ncore2 undone\nedge1 undone", "Clusters: 3/3 ready, primary"]).await;

    let at_once = json!({ "stages": [{ "name": "all" }] });
    command(&bench, "suspend cluster core2").await.success();
    bench.provisioner.apply(web("3", &at_once)).await;
    reaches(&bench, "Complete", "").await;
    assert_mentions(&unready(&bench, SERVICE, "web", "Suspended").await, &["core2"]);
    assert_mentions(&kubectl(&bench, "get osvc web").await, &["False 2/3"]);
    command(&bench, "resume cluster core2").await.success();
    ready(&bench, SERVICE, "web").await;

    command(&bench, "suspend service web").await.success();
    bench.provisioner.apply(web("4", &at_once)).await;
    assert_mentions(&unready(&bench, SERVICE, "web", "Suspended").await, &["none is updated"]);

    let class = |spec| object("NamespaceClass", "team", spec);
    supply(&bench, class(json!({}))).await;
    supply(&bench, object("ManagedNamespace", "shop", json!({ "classes": ["team"] }))).await;
    let spec = &halting()["spec"];
    bench.provisioner.apply(class(json!({ "rollout": spec["rollout"], "resources": spec["resources"] }))).await;
    rollout_of(&bench, "NamespaceClass", "team", json!({ "phase": "Halted" })).await;
    for (kind, name) in [("NamespaceClass", "team"), ("ManagedNamespace", "shop")] {
        let status = present(&bench.provisioner, "WorkloadCluster", "", "acme.edge1").await["status"].take();
        becomes(&bench.provisioner, [kind, "", name], "/status/clusterStates/failing", status["index"].to_string())
            .await;
    }
}

#[tokio::test]
async fn the_summary_has_kubectls_counts_says_what_is_suspended_or_off_and_lists_each_problem_once() {
    let bench = Bench::start().await;
    bench.provisioner.create_namespace("vault").await;
    bench.provisioner.put_secret("vault", "db", &[("password", "one")]).await;
    let secrets = json!([{ "name": "db", "from": { "namespace": "vault" }, "delivery": "Direct" }]);
    bench.provisioner.apply(object("NamespaceClass", "team", json!({ "secrets": secrets }))).await;
    bench.provisioner.apply(object("ManagedNamespace", "shop", json!({ "classes": ["team"] }))).await;
    bench.provisioner.apply(object("ManagedNamespace", "lost", json!({ "platform": "acne" }))).await;
    supply(&bench, object(SERVICE, "off", json!({ "enabled": false }))).await;
    let counts = "Namespaces: 0/1 ready\nServices: 1/1 ready, 1 disabled\nClasses: 0/1 ready\n";
    let words =
        [counts, "ManagedNamespace/shop on core1, core2, edge1: NotShared", "no Platform:\nManagedNamespace/lost"];
    let text = prints(&bench, "status", &words).await;
    assert_eq!(text.matches("is not shared with").count(), 1, "{text}");
    assert!(!text.contains("more problems"), "{text}");
    let objects = printed(&bench, "status").await["platforms"][0]["objects"].take();
    let shop = objects.as_array().unwrap().iter().find(|it| it["name"] == "shop").unwrap();
    assert_eq!(shop["problems"].as_array().unwrap().len(), 3, "{shop}");
    assert_eq!([&shop["counts"]["ready"], &shop["counts"]["total"]], [0, 3]);
    assert_mentions(&kubectl(&bench, "get mns shop").await, &["False 0/3"]);

    let many: Vec<_> = (0..5).map(|at| config_map("nowhere", &format!("c{at}"), json!({}))).collect();
    bench.core1().proxy.answer_when(403, |it| {
        it.method != "GET" && it.path.contains("/configmaps/c") && it.path.contains("/nowhere/")
    });
    bench.core1().create_namespace("nowhere").await;
    bench.provisioner.apply(service("many", json!({ "clusterNames": ["core1"], "resources": resources(&many) }))).await;
    becomes(&bench.provisioner, [SERVICE, "", "many"], "/status/moreProblems", true).await;
    prints(&bench, "status", &["There are more problems than the statuses hold"]).await;

    supply(&bench, object("NamespaceClass", "idle", json!({}))).await;
    bench.edit("Platform", "acme", json!({ "suspend": true })).await;
    let text =
        prints(&bench, "status", &["Failing: ", "; the Platform is suspended\n", "3 suspended", "core2 Suspended"])
            .await;
    assert!(!text.contains(" Ready"), "{text}");
    wait_for(&bench, "NamespaceClass", "idle", "Ready", "True", Some("Suspended")).await;
}
