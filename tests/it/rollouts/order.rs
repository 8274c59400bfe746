//! Stages, approvals, soaks and windows.

use super::*;

#[tokio::test]
async fn a_first_revision_and_a_change_go_stage_by_stage_and_one_cluster_at_a_time() {
    let bench = Bench::start().await;
    let pods = run_pods(&bench).await;
    let policy = stages(json!({}), json!({ "approval": true, "maxConcurrent": "50%" }));
    bench.edit("Platform", "acme", json!({ "rollout": policy })).await;
    ready(&bench, "Platform", "acme").await;
    bench.provisioner.apply(web_with_pods("1", &Value::Null)).await;
    reaches(&bench, "Waiting", "prod").await;
    have(&bench, ["", "", "1"]).await;
    assert_mentions(&unready(&bench, SERVICE, "web", "RolloutWaiting").await, &["prod", "chandler rollout promote"]);
    assert_mentions(
        &bench.provisioner.kubectl(&["get", "osvc"]).await.success(),
        &["ROLLOUT", "Waiting", "prod", "1/3"],
    );
    assert_mentions(&rollout(&bench, 2, "status service/web").await, &["Waiting", "canary  1/1", "Passed", "0/2"]);
    assert_mentions(
        &rollout(&bench, 2, "status service/web --watch --timeout 1s").await,
        &["timed out", "needs approval"],
    );
    event(&bench, "web", "RolloutWaiting").await;
    rollout(&bench, 0, "promote service/web").await;
    assert_mentions(&rollout(&bench, 0, "status service/web --watch").await, &["Complete"]);
    ready(&bench, SERVICE, "web").await;
    event(&bench, "web", "RolloutComplete").await;

    let folder = testbed::scratch_dir("rollout");
    let file = folder.path().join("web.json");
    std::fs::write(&file, web_with_pods("2", &Value::Null).to_string()).unwrap();
    let said = command(&bench, &format!("diff -f {}", file.display())).await.stdout;
    assert_mentions(
        &said,
        &["in this order", "1. canary: edge1\n", "2. prod: core1, core2; after approval; 50% at a time"],
    );

    pods[0].set_sick(true);
    bench.provisioner.apply(web_with_pods("2", &Value::Null)).await;
    let waiting = reaches(&bench, "Waiting", "prod").await;
    assert_mentions(&said, &[waiting["revision"].as_str().unwrap()]);
    assert_mentions(&rollout(&bench, 2, "promote service/web --revision none").await, &["nothing was approved"]);
    annotate(&bench, "promote", waiting["promotion"].clone()).await;
    let status = rollout_of(&bench, SERVICE, "web", json!({ "phase": "Progressing", "updatedClusters": 2 })).await;
    let (healthy, total) = (&status["stages"][1]["healthyClusters"], &status["stages"][1]["totalClusters"]);
    assert_eq!([healthy, total], [0, 2]);

    have(&bench, ["2", "1", "2"]).await;
    catch_up(&bench).await;
    have(&bench, ["2", "1", "2"]).await;
    pods[0].set_sick(false);
    let steps = rollout(&bench, 0, "status service/web --watch -o json").await;
    let status: Value = serde_json::Deserializer::from_str(&steps).into_iter().last().unwrap().unwrap();
    assert_eq!([&status["name"], &status["phase"]], ["web", "Complete"]);
    have(&bench, ["2", "2", "2"]).await;
}

#[tokio::test]
async fn clusters_that_wait_keep_their_revision_and_its_model_values_and_are_repaired_also_after_a_restart() {
    let mut bench = Bench::start().await;
    let spec = |name: &str, rollout: Value| {
        let cert = |name: String, host: &str| json!({ "name": name, "dnsNames": [format!("{host}.example.com")], "issuerRef": { "name": "letsencrypt" } });
        let certs = [cert(format!("{name}-${{{{ cluster.name }}}}"), name), cert("shared".into(), name)];
        let manifests = [settings("${{ model.images.login }}"), config_map("default", name, json!({}))];
        service("web", json!({ "rollout": rollout, "certs": certs, "resources": resources(&manifests) }))
    };
    supply(&bench, spec("old", json!({}))).await;
    supply(&bench, spec("old", with_approval())).await;
    bench.edit("Platform", "acme", json!({ "model": { "other": 1 } })).await;
    catch_up(&bench).await;
    assert_eq!(reaches(&bench, "Complete", "").await["history"].as_array().unwrap().len(), 1);

    bench.edit("Platform", "acme", json!({ "model": { "images": { "login": "2.5.0" } } })).await;
    reaches(&bench, "Waiting", "prod").await;
    have(&bench, ["2.4.0", "2.4.0", "2.5.0"]).await;
    bench.traffic.clear();
    bench.provisioner.apply(spec("new", with_approval())).await;
    let waiting = reaches(&bench, "Waiting", "prod").await;
    absent(bench.edge1(), "ConfigMap", "default", "old").await;
    absent(&bench.provisioner, "Certificate", "istio-ingress", "old-edge1").await;
    assert!(
        writes_to_members(&bench).iter().all(|write| write.starts_with("edge1")),
        "{:?}",
        writes_to_members(&bench)
    );
    let shared = ["Certificate", "istio-ingress", "shared"];
    becomes(&bench.provisioner, shared, "/spec/dnsNames/0", "old.example.com").await;

    at_rest(&bench).await;
    bench.operator.kill();
    bench.traffic.clear();
    bench.operator.restart();
    changes_until_next_probe(&bench, &["core1", "core2", "edge1"]).await;
    assert_eq!(bench.traffic.writes().into_iter().map(|it| it.path).collect::<Vec<_>>(), [""; 0]);
    bench.core1().delete("ConfigMap", "default", "web").await;
    bench.provisioner.delete("Certificate", "istio-ingress", "old-core2").await;
    have(&bench, ["2.4.0", "2.4.0", "2.5.0"]).await;
    present(&bench.provisioner, "Certificate", "istio-ingress", "old-core2").await;

    annotate(&bench, "promote", waiting["promotion"].clone()).await;
    ready(&bench, SERVICE, "web").await;
    have(&bench, ["2.5.0"; 3]).await;
    becomes(&bench.provisioner, shared, "/spec/dnsNames/0", "new.example.com").await;
    absent(&bench.provisioner, "Certificate", "istio-ingress", "old-core1").await;
}

#[tokio::test]
async fn health_that_was_reported_for_the_revision_before_passes_no_stage() {
    let bench = Bench::start().await;
    let (policy, pods) = (stages(json!({}), json!({})), run_pods(&bench).await);
    supply(&bench, web_with_pods("1", &policy)).await;
    // Without its controller, the Deployment goes on saying that it is available.
    drop(pods);
    bench.provisioner.apply(web_with_pods("2", &policy)).await;
    have(&bench, ["1", "1", "2"]).await;
    catch_up(&bench).await;
    reaches(&bench, "Progressing", "canary").await;
    have(&bench, ["1", "1", "2"]).await;
    let _pods = bench.edge1().run_pods().await;
    have(&bench, ["2"; 3]).await;
}

#[tokio::test]
async fn a_second_change_begins_at_the_first_stage_with_neither_the_soak_nor_the_approval_of_the_first() {
    let bench = Bench::start().await;
    supply(&bench, web("1", &json!({}))).await;
    let policy = |canary: &str| stages(json!({ "soak": canary }), json!({ "approval": true, "soak": "1h" }));
    bench.provisioner.apply(web("2", &policy("1s"))).await;
    reaches(&bench, "Waiting", "prod").await;
    rollout(&bench, 0, "promote service/web").await;
    reaches(&bench, "Soaking", "prod").await;

    bench.provisioner.apply(web("3", &policy("1h"))).await;
    reaches(&bench, "Soaking", "canary").await;
    have(&bench, ["2", "2", "3"]).await;
    // Not even the same revision inherits the approval, although the annotation is still there.
    bench.provisioner.apply(web("2", &policy("1s"))).await;
    reaches(&bench, "Waiting", "prod").await;
    bench.provisioner.apply(web("1", &policy("1h"))).await;
    ready(&bench, SERVICE, "web").await;
    have(&bench, ["1"; 3]).await;
}

#[tokio::test]
async fn a_closed_window_holds_a_stage_and_a_rollout_that_is_invalid_changes_nothing() {
    let bench = Bench::start().await;
    supply(&bench, web("1", &json!({}))).await;
    let hour = |offset: i64| {
        (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(offset + 9)).strftime("%H:00").to_string()
    };
    let window =
        |from: i64, to: i64, zone: &str| json!({ "window": { "from": hour(from), "to": hour(to), "timeZone": zone } });
    let never = json!({ "window": { "from": "09:00", "to": "09:00" } });
    for (prod, words) in [
        (window(-1, 2, "Asia/Tokio"), "spec.rollout.stages[1].window.timeZone: \"Asia/Tokio\" is not a time zone"),
        (never, "spec.rollout.stages[1].window.from: the window never opens"),
        (json!({ "maxConcurrent": "two" }), "spec.rollout.stages[1].maxConcurrent: give a number"),
    ] {
        bench.provisioner.apply(web("2", &stages(json!({}), prod))).await;
        assert_mentions(&unready(&bench, SERVICE, "web", "InvalidSpec").await, &[words]);
    }
    rollout(&bench, 1, "status service/web --watch").await;
    catch_up(&bench).await;
    have(&bench, ["1"; 3]).await;

    bench.provisioner.apply(web("2", &stages(json!({}), window(2, 4, "Asia/Tokyo")))).await;
    assert_mentions(&reaches(&bench, "Waiting", "prod").await["message"].to_string(), &["window", "opens at"]);
    have(&bench, ["1", "1", "2"]).await;
    assert_mentions(&rollout(&bench, 2, "promote service/web").await, &["no stage waits for approval"]);
    let mut policy = stages(json!({}), window(-1, 2, "Asia/Tokyo"));
    policy["stages"][0]["clusterSelector"]["matchLabels"]["tier"] = "egde".into();
    bench.provisioner.apply(web("3", &policy)).await;
    reaches(&bench, "Waiting", "canary").await;
    rollout(&bench, 0, "promote service/web").await;
    wait_for(&bench, SERVICE, "web", "Ready", "True", Some("StageEmpty")).await;
    have(&bench, ["3"; 3]).await;

    policy["stages"][1]["name"] = "canary".into();
    let refused = bench.provisioner.try_patch(SERVICE, "", "web", json!({ "spec": { "rollout": policy } })).await;
    assert_mentions(&refused.unwrap_err().message, &["each stage needs a name of its own"]);
}
