//! What health means for a stage. edge1 is the canary, and the timeout is never reached.

use super::*;
use crate::{
    rollouts::{have, reaches, rollout_of},
    secrets::support::set_password,
};

const WEB: [&str; 3] = ["Deployment", "default", "web"];

fn canary_first(soak: &str, on_failure: &str) -> Value {
    let canary = json!({ "name": "canary", "clusterSelector": { "matchLabels": { "tier": "edge" } }, "soak": soak });
    json!({ "stages": [canary], "timeout": "1h", "onFailure": on_failure })
}

fn overdue() -> Value {
    let mut status = rolled_out(false);
    status["conditions"] = json!([{ "type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded" }]);
    status
}

fn web(version: &str, image: &str, rollout: Value) -> Value {
    let mut deployment = workload("Deployment", "web", json!({}));
    deployment["spec"]["template"]["spec"]["containers"][0]["image"] = image.into();
    let manifests = [config_map("default", "web", json!({ "version": version })), deployment];
    service("web", json!({ "rollout": rollout, "resources": resources(&manifests) }))
}

#[tokio::test]
async fn a_declared_failure_halts_at_once_unless_it_is_older_than_the_revision_that_may_mend_it() {
    let bench = Bench::start().await;
    bench.provisioner.apply(web("1", "web:1", json!({}))).await;
    for cluster in &bench.workloads {
        report(cluster, WEB, rolled_out(true)).await;
    }
    ready(&bench, SERVICE, "web").await;

    bench.provisioner.apply(web("2", "web:2", canary_first("0s", "Halt"))).await;
    crate::services::becomes(bench.edge1(), WEB, "/metadata/generation", 2).await;
    report(bench.edge1(), WEB, overdue()).await;
    let halted = reaches(&bench, "Halted", "canary").await;
    assert_mentions(halted["message"].as_str().unwrap(), &["edge1", "ProgressDeadlineExceeded"]);
    have(&bench, ["1", "1", "2"]).await;

    // This mends only the settings, so the Deployment says the same until its Pod has started.
    bench.provisioner.apply(web("3", "web:2", canary_first("0s", "Rollback"))).await;
    have(&bench, ["1", "1", "3"]).await;
    catch_up(&bench).await;
    reaches(&bench, "Progressing", "canary").await;
    report(bench.edge1(), WEB, rolled_out(true)).await;
    have(&bench, ["3"; 3]).await;
}

#[tokio::test]
async fn a_container_without_a_probe_passes_only_once_it_has_run_for_a_while() {
    let mut bench = Bench::start().await;
    bench.provisioner.apply(web("1", "web:1", canary_first("0s", "Halt"))).await;
    let start = async |bench: &Bench| {
        let running = json!({ "running": { "startedAt": format!("{:.0}", jiff::Timestamp::now()) } });
        let container = json!({ "name": "app", "image": "web:1", "imageID": "", "ready": true, "restartCount": 0, "state": running });
        put_pod(bench.edge1(), "web", "web-1", json!({ "containerStatuses": [container] })).await;
        report(bench.edge1(), WEB, rolled_out(true)).await;
    };
    start(&bench).await;
    eventually("its Pods are looked at", async || {
        bench.traffic.reads().iter().any(|it| it.path.ends_with("/default/pods"))
    })
    .await;
    catch_up(&bench).await;
    report(bench.edge1(), WEB, rolled_out(false)).await;
    says(&bench, "web", &[]).await;
    have(&bench, ["", "", "1"]).await;

    // A new leader finds it up again, and has not seen it start.
    bench.operator.kill();
    let started = std::time::Instant::now();
    start(&bench).await;
    bench.operator.restart();
    have(&bench, ["1"; 3]).await;
    assert!(started.elapsed().as_secs() >= 9, "{:?}", started.elapsed());
}

#[tokio::test]
async fn a_workload_that_was_restarted_for_a_secret_counts_towards_the_stage_and_its_soak() {
    const API: [&str; 3] = ["Deployment", "shop", "api"];
    let bench = Bench::start().await;
    bench.edit("Platform", "acme", json!({ "secretDelivery": "Direct" })).await;
    let copying = |source: &str, rollout: Value| {
        let secret =
            json!({ "name": "db", "from": { "name": source }, "restart": [{ "kind": "Deployment", "name": "api" }] });
        let settings = config_map("default", "web", json!({ "version": source }));
        let namespaces = json!([{ "name": "shop", "secrets": [secret] }]);
        service(
            "web",
            json!({ "rollout": rollout, "managedNamespaces": namespaces, "resources": resources(&[settings]) }),
        )
    };
    bench.provisioner.apply(copying("old", json!({}))).await;
    present(&bench.provisioner, "Namespace", "", "shop").await;
    for source in ["old", "new"] {
        set_password(&bench, source, source).await;
    }
    for cluster in &bench.workloads {
        present(cluster, "Secret", "shop", "db").await;
        cluster.apply(crate::secrets::support::workload("Deployment", "api")).await;
    }
    ready(&bench, SERVICE, "web").await;

    bench.provisioner.apply(copying("new", canary_first("1h", "Halt"))).await;
    crate::services::becomes(bench.edge1(), API, "/metadata/generation", 2).await;
    report(bench.edge1(), API, rolled_out(false)).await;
    catch_up(&bench).await;
    reaches(&bench, "Progressing", "canary").await;
    report(bench.edge1(), API, rolled_out(true)).await;
    let soaking = reaches(&bench, "Soaking", "canary").await;

    // A look that fails does not start the soak over.
    bench.edge1().proxy.answer_when(500, |it| it.path.ends_with("/deployments/api"));
    eventually("a look has failed", async || bench.traffic.reads().iter().any(|it| it.status == Some(500))).await;
    catch_up(&bench).await;
    bench.edge1().proxy.heal().await;
    assert_eq!(reaches(&bench, "Soaking", "canary").await["message"], soaking["message"]);
    report(bench.edge1(), API, rolled_out(false)).await;
    let halted = reaches(&bench, "Halted", "canary").await;
    assert_mentions(halted["message"].as_str().unwrap(), &["edge1: Deployment/shop/api is not healthy"]);
    have(&bench, ["old", "old", "new"]).await;
}

#[tokio::test]
async fn a_class_rolls_out_by_its_own_health_check() {
    let bench = Bench::start().await;
    let class = |version: &str, rollout: Value| {
        let check = json!({ "target": { "name": "web" }, "healthy": "true", "failed": "object.data.version == 'bad'" });
        let resources = resources(&[config_map("default", "web", json!({ "version": version }))]);
        object("NamespaceClass", "team", json!({ "rollout": rollout, "resources": resources, "healthChecks": [check] }))
    };
    bench.provisioner.apply(class("1", json!({}))).await;
    supply(
        &bench,
        object("ManagedNamespace", "shop", json!({ "classes": ["team"], "secretStore": { "enabled": false } })),
    )
    .await;
    bench.provisioner.apply(class("bad", canary_first("0s", "Halt"))).await;
    let halted = rollout_of(&bench, "NamespaceClass", "team", json!({ "phase": "Halted" })).await;
    assert_mentions(halted["message"].as_str().unwrap(), &["NamespaceClass/team: spec.healthChecks[0].failed holds"]);
    have(&bench, ["1", "1", "bad"]).await;
}

#[tokio::test]
async fn a_teams_own_workload_that_fails_after_a_restart_does_not_halt_its_class() {
    const API: [&str; 3] = ["Deployment", "shop", "api"];
    let bench = Bench::start().await;
    bench.edit("Platform", "acme", json!({ "secretDelivery": "Direct" })).await;
    let class = |version: &str| {
        let secret = json!({ "name": "db", "restart": [{ "kind": "Deployment", "name": "api" }] });
        let resources = resources(&[config_map("default", "web", json!({ "version": version }))]);
        let spec = json!({ "rollout": canary_first("0s", "Halt"), "resources": resources, "secrets": [secret] });
        object("NamespaceClass", "team", spec)
    };
    bench.provisioner.apply(class("1")).await;
    for name in ["shop", "search"] {
        bench.provisioner.apply(object("ManagedNamespace", name, json!({ "classes": ["team"] }))).await;
    }
    have(&bench, ["1"; 3]).await;
    set_password(&bench, "db", "old").await;
    present(bench.edge1(), "Secret", "shop", "db").await;
    bench.edge1().apply(crate::secrets::support::workload("Deployment", "api")).await;
    set_password(&bench, "db", "new").await;
    crate::services::becomes(bench.edge1(), API, "/metadata/generation", 2).await;
    report(bench.edge1(), API, overdue()).await;

    bench.provisioner.apply(class("2")).await;
    have(&bench, ["2"; 3]).await;
}
