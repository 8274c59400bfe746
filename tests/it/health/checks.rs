//! `healthChecks`.

use super::*;
use crate::services::lists_problem;

const DATABASE: [&str; 3] = ["Database", "default", "one"];

fn checks(kind: &str, healthy: &str) -> Value {
    let target = json!({ "group": "example.com", "kind": kind });
    json!({ "healthChecks": [{ "target": target, "healthy": healthy, "failed": "object.status.step == 'Broken'" }] })
}

#[tokio::test]
async fn the_first_check_that_matches_takes_the_place_of_the_built_in_rule() {
    let mut bench = Bench::start().await;
    let manifests = [reporting_kind("Database", json!({}), false), custom("Database", json!({}))];
    declare(&bench, "db", &manifests, json!({})).await;
    ready(&bench, SERVICE, "db").await;

    // A check counts at once, although the object does not change.
    bench.edit("Platform", "acme", checks("Database", "object.status.step == 'Running'")).await;
    says(&bench, "db", &["Platform/acme: spec.healthChecks[0].healthy: no such key: status"]).await;
    report(bench.core1(), DATABASE, json!({ "step": "Broken" })).await;
    assert_mentions(&unready(&bench, SERVICE, "db", "Unhealthy").await, &["spec.healthChecks[0].failed holds"]);
    let mut running = saying("Ready", "False");
    running["step"] = "Running".into();
    report(bench.core1(), DATABASE, running).await;
    ready(&bench, SERVICE, "db").await;

    declare(&bench, "db", &manifests, checks("Database", "object.status.step == 'Serving'")).await;
    says(&bench, "db", &["healthy does not hold: `object.status.step == 'Serving'`"]).await;
    report(bench.core1(), DATABASE, json!({ "step": "Serving" })).await;
    let before = ready(&bench, SERVICE, "db").await;
    bench.operator.kill();
    bench.operator.restart();
    catch_up(&bench).await;
    assert_eq!(ready(&bench, SERVICE, "db").await["status"], before["status"]);

    let edited = [manifests[0].clone(), custom("Database", json!({ "size": 2 }))];
    declare(&bench, "db", &edited, checks("Database", "object.status.step == 'Serving'")).await;
    says(&bench, "db", &["its controller has not seen generation 2 yet"]).await;
    report(bench.core1(), DATABASE, json!({})).await;
    ready(&bench, SERVICE, "db").await;

    bench.edit("Platform", "acme", json!({ "healthChecks": null })).await;
    declare(&bench, "db", &edited, checks("Databse", "true")).await;
    says(&bench, "db", &["is not ready: Because"]).await;
    lists_problem(&bench, "db", &["spec.healthChecks[0].target matches nothing"]).await;
}

#[tokio::test]
async fn a_check_sees_no_secret_value_and_one_that_is_invalid_passes_nothing() {
    let bench = Bench::start().await;
    let secret = crate::secrets::support::typed_secret("default", "one", "Opaque", &[("password", "hunter2")]);
    let manifests = [config_map("default", "one", json!({ "state": "on" })), secret];
    let check = |kind: &str, healthy: &str| json!({ "target": { "kind": kind }, "healthy": healthy });
    let both = [check("ConfigMap", "object.data.state == 'on'"), check("Secret", "!has(object.data)")];
    declare(&bench, "app", &manifests, json!({ "healthChecks": both })).await;
    ready(&bench, SERVICE, "app").await;

    declare(&bench, "app", &manifests, json!({ "healthChecks": [check("Secret", "cluster.primary")] })).await;
    let refusal = unready(&bench, SERVICE, "app", "InvalidExpression").await;
    assert_mentions(&refusal, &["spec.healthChecks[0].healthy: unknown variable `cluster`; there is only object"]);

    declare(&bench, "app", &manifests, json!({})).await;
    bench.edit("Platform", "acme", json!({ "healthChecks": [check("ConfigMap", "object.data ==")] })).await;
    assert_mentions(&unready(&bench, "Platform", "acme", "InvalidExpression").await, &["healthChecks[0].healthy"]);
    says(&bench, "app", &["its health check is invalid"]).await;
}
