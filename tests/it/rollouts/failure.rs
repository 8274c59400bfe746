//! A revision that fails, and what people do about it.

use super::*;

fn with(mut policy: Value, more: Value) -> Value {
    json_patch::merge(&mut policy, &more);
    policy
}

#[tokio::test]
async fn a_halt_updates_no_more_clusters_and_ends_when_the_cluster_recovers() {
    let bench = Bench::start().await;
    let pods = run_pods(&bench).await;
    supply(&bench, web_with_pods("1", &json!({}))).await;
    pods[2].set_sick(true);
    bench.provisioner.apply(web_with_pods("2", &with(stages(json!({}), json!({})), json!({ "timeout": "1s" })))).await;
    assert_mentions(&rollout(&bench, 1, "status service/web --watch").await, &["Halted", "stage canary", "edge1: "]);
    wait_for(&bench, SERVICE, "web", "Stalled", "True", Some("RolloutHalted")).await;
    assert_eq!(event(&bench, "web", "RolloutHalted").await["type"], "Warning");
    let metrics = bench.operator.http_get("/metrics").await.unwrap();
    assert_mentions(&metrics, &[r#"chandler_rollouts{platform="acme",phase="Halted"} 1"#]);
    have(&bench, ["1", "1", "2"]).await;
    pods[2].set_sick(false);
    ready(&bench, SERVICE, "web").await;
    have(&bench, ["2"; 3]).await;
}

#[tokio::test]
async fn a_rollback_follows_a_timeout_or_a_relapse_in_the_soak_and_is_not_tried_again_by_itself() {
    let mut bench = Bench::start().await;
    let pods = run_pods(&bench).await;
    supply(&bench, web_with_pods("1", &json!({}))).await;
    let policy = with(stages(json!({ "soak": "1h" }), json!({})), json!({ "onFailure": "Rollback" }));
    bench.provisioner.apply(web_with_pods(BAD_IMAGE, &with(policy.clone(), json!({ "timeout": "1s" })))).await;
    wait_for(&bench, SERVICE, "web", "Stalled", "True", Some("RolledBack")).await;
    have(&bench, ["1"; 3]).await;

    bench.provisioner.apply(web_with_pods("2", &policy)).await;
    let soaking = reaches(&bench, "Soaking", "canary").await;
    pods[2].set_sick(true);
    let rolled_back = reaches(&bench, "RolledBack", "").await;
    assert_eq!(rolled_back["withdrawnRevision"], soaking["revision"]);
    assert_mentions(&rolled_back["message"].to_string(), &["edge1: Deployment/default/web is not healthy"]);
    pods[2].set_sick(false);
    bench.operator.kill();
    bench.operator.restart();
    catch_up(&bench).await;
    have(&bench, ["1"; 3]).await;

    rollout(&bench, 0, &format!("undo service/web --to {}", soaking["revision"].as_str().unwrap())).await;
    reaches(&bench, "Soaking", "canary").await;
    have(&bench, ["1", "1", "2"]).await;
}

#[tokio::test]
async fn applying_the_same_file_again_lifts_neither_an_undo_nor_a_pause() {
    let mut bench = Bench::start().await;
    // As a tool does that also takes away the annotations which its file lacks.
    let sync = async |bench: &mut Bench, service: Value| {
        bench.provisioner.patch(SERVICE, "", "web", json!({ "metadata": { "annotations": null } })).await;
        bench.provisioner.apply(service).await;
        catch_up(bench).await;
        bench.operator.kill();
        bench.operator.restart();
        catch_up(bench).await;
    };
    for (policy, first, second) in [(json!({}), "1", "2"), (stages(json!({}), json!({})), "3", "4")] {
        supply(&bench, web(first, &policy)).await;
        supply(&bench, web(second, &policy)).await;
        assert_mentions(&rollout(&bench, 0, "undo service/web").await, &["RolledBack"]);
        have(&bench, [first; 3]).await;
        sync(&mut bench, web(second, &policy)).await;
        bench.edit(SERVICE, "web", json!({ "minReadyClusters": 2 })).await;
        unready(&bench, SERVICE, "web", "RolledBack").await;
        have(&bench, [first; 3]).await;

        rollout(&bench, 0, "pause service/web").await;
        sync(&mut bench, web("paused", &policy)).await;
        reaches(&bench, "Paused", if policy["stages"].is_null() { "" } else { "canary" }).await;
        bench.core1().delete("ConfigMap", "default", "web").await;
        have(&bench, [first; 3]).await;
        rollout(&bench, 0, "resume service/web").await;
        have(&bench, ["paused"; 3]).await;
    }
}

#[tokio::test]
async fn a_revision_that_cannot_be_rendered_or_a_state_that_cannot_be_stored_reaches_no_cluster() {
    let bench = Bench::start().await;
    let policy = stages(json!({}), json!({}));
    supply(&bench, web("1", &policy)).await;
    bench.provisioner.apply(web("${{ cluster.values.missing }}", &policy)).await;
    assert_mentions(&unready(&bench, SERVICE, "web", "InvalidExpression").await, &["edge1"]);
    bench.core1().delete("ConfigMap", "default", "web").await;
    have(&bench, ["1"; 3]).await;

    let is_state = |it: &testbed::Request| it.method == "PUT" && it.path.contains("chandler-rollout-");
    bench.provisioner.proxy.answer_when(500, is_state);
    bench.provisioner.apply(web("2", &policy)).await;
    crate::services::lists_problem(&bench, "web", &["chandler-rollout-service.web"]).await;
    catch_up(&bench).await;
    have(&bench, ["1"; 3]).await;
    bench.provisioner.proxy.heal().await;
    ready(&bench, SERVICE, "web").await;
    have(&bench, ["2"; 3]).await;
}
