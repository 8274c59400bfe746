//! The health checks that Chandler ships for Argo CD, and the manual's for Flux, in those tools' own interpreters.

use std::process::Stdio;

use chandler_api::Reason;
use strum::VariantArray;
use testbed::Manifests;
use tokio::io::AsyncWriteExt;

use super::*;
use crate::{
    manual::blocks,
    requests::{offering, storeless},
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Patches an `argocd-cm` as the manual does, and returns its data.
async fn settings(fleet: &Fleet) -> Value {
    fleet.provisioner.create_namespace("argocd").await;
    fleet.provisioner.apply(config_map("argocd", "argocd-cm", json!({ "resource.customizations": "mine" }))).await;
    let patch = format!("{ROOT}/config/argocd/health.yaml");
    let args = ["--namespace", "argocd", "patch", "configmap", "argocd-cm", "--patch-file", &patch];
    fleet.provisioner.kubectl(&args).await.success();
    let data = present(&fleet.provisioner, "ConfigMap", "argocd", "argocd-cm").await["data"].take();
    assert_eq!(data["resource.customizations"], "mine");
    data
}

async fn judge(settings: Value, objects: Vec<&Value>) -> Vec<Value> {
    let example = blocks("docs/guides/gitops.md").into_iter().find(|it| it.text.contains("healthCheckExprs")).unwrap();
    let expressions = example.text.objects()[0]["spec"]["healthCheckExprs"][0].take();
    let mut go = tokio::process::Command::new(testbed::tools::go().await);
    go.args(["run", "-trimpath", "."]).current_dir(format!("{ROOT}/testbed/gitops")).env("CGO_ENABLED", "0");
    let mut go = go.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let request = json!({ "settings": settings, "expressions": expressions, "objects": objects }).to_string();
    // If it ends early, its own message says why.
    let _ = go.stdin.take().unwrap().write_all(request.as_bytes()).await;
    let output = go.wait_with_output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// An object, what Argo CD and Flux are to make of it, and a part of Argo CD's message.
type Case = (Value, [&'static str; 3]);

async fn written_by_the_operator(bench: &mut Bench) -> Vec<Case> {
    let has = async |status, reason| wait_for(bench, SERVICE, "web", "Ready", status, Some(reason)).await;
    let mut cases = Vec::new();
    supply(bench, web("1", &json!({}))).await;
    for crd in chandler_api::crds() {
        let kind = &crd.spec.names.kind;
        let object = eventually(&format!("a {kind} is ready"), async || {
            let mut all = bench.provisioner.list(kind, "").await.into_iter();
            all.find(|it| condition(it, "Ready").is_ok_and(|it| it["status"] == "True"))
        })
        .await;
        cases.push((object, ["Healthy", "current", ""]));
    }
    let unsynced = wait_for(bench, "ManagedNamespace", "shop-cart", "SecretsSynced", "False", None).await;
    cases.push((unsynced, ["Healthy", "current", "Secret/shop/db"]));

    bench.provisioner.apply(web("2", &with_approval())).await;
    cases.push((has("False", "RolloutWaiting").await, ["Suspended", "current", "stage prod needs approval"]));
    rollout(bench, 0, "pause service/web").await;
    cases.push((has("False", "RolloutPaused").await, ["Suspended", "inProgress", "rollout resume"]));
    rollout(bench, 0, "resume service/web").await;
    let mut slow = halting();
    slow["spec"]["rollout"]["timeout"] = "1h".into();
    bench.provisioner.apply(slow).await;
    cases.push((has("False", "RollingOut").await, ["Progressing", "inProgress", "stage canary"]));
    bench.provisioner.apply(halting()).await;
    cases.push((has("False", "RolloutHalted").await, ["Degraded", "failed", "edge1"]));
    rollout(bench, 0, "undo service/web").await;
    cases.push((has("False", "RolledBack").await, ["Degraded", "failed", "was undone"]));
    let site = Site::http().await;
    bench.provisioner.apply(service("web", json!({ "sources": [missing(&site)] }))).await;
    cases.push((has("False", "FetchFailed").await, ["Degraded", "inProgress", "404"]));
    supply(bench, web("1", &json!({}))).await;
    bench.edit(SERVICE, "web", json!({ "suspend": true })).await;
    cases.push((has("True", "Suspended").await, ["Suspended", "current", "suspended"]));

    bench.operator.kill();
    bench.edit(SERVICE, "web", json!({ "suspend": false })).await;
    bench.provisioner.apply(service("unseen", json!({}))).await;
    for name in ["web", "unseen"] {
        cases.push((
            present(&bench.provisioner, SERVICE, "", name).await,
            ["Progressing", "inProgress", "has not seen"],
        ));
    }
    cases
}

#[tokio::test]
async fn argo_cd_and_flux_tell_healthy_progressing_waiting_and_failed_apart_for_every_kind() {
    let (mut bench, shop) = offering(storeless()).await;
    shop.gets("shop-cart", json!({ "secrets": [{ "name": "db" }] })).await;
    let (cases, settings) = (written_by_the_operator(&mut bench).await, settings(&bench).await);
    drop(bench);
    let verdicts = judge(settings.clone(), cases.iter().map(|(object, _)| object).collect()).await;
    assert_eq!(verdicts.len(), cases.len());
    for ((object, [argo_cd, flux, message]), verdict) in cases.iter().zip(verdicts) {
        assert_eq!([&verdict["argoCD"], &verdict["flux"]], [argo_cd, flux], "{}", object["status"]);
        assert_mentions(verdict["message"].as_str().unwrap(), &[message]);
    }

    // The script has its own list of reasons, which must keep up with the operator's.
    let reasons: Vec<_> = Reason::VARIANTS.iter().filter(|it| !it.is_remark()).collect();
    let unready_for = |reason: &&Reason| {
        let mut object = cases[0].0.clone();
        let ready = json!({ "type": "Ready", "status": "False", "reason": reason.to_string(), "message": "" });
        object["status"]["conditions"] = json!([ready]);
        object
    };
    let objects: Vec<_> = reasons.iter().map(unready_for).collect();
    for (reason, verdict) in reasons.iter().zip(judge(settings, objects.iter().collect()).await) {
        let is_fault = reason.is_fault() && !reason.to_string().ends_with("Held");
        assert_eq!(verdict["argoCD"] == "Degraded", is_fault, "{reason}");
    }
}
