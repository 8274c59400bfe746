//! `chandler diff --plan` of one service on a simulated fleet, by a user who has only `chandler-viewer`.

use std::{fs, time::Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{Auth, Fleet, Operator, Route};

use crate::{
    api::JSON,
    kind::Kind,
    machine,
    options::Options,
    report::{Report, Samples, Target},
    rig::{PLATFORM, Rig},
    watch::{Watch, is_ready},
};

const SAMPLES: usize = 5;
const OBJECTS: usize = 5;

/// Stops the operator, so that no request is counted but the command's.
pub async fn run(fleet: &Fleet, rig: &Rig, operator: &mut Operator, options: &Options, report: &Report) -> Result<()> {
    let (clusters, dir) = (rig.members.len(), testbed::scratch_dir("plan"));
    let mut watch = Watch::open([(&rig.provisioner, Kind::SERVICE)]).await?;
    Kind::SERVICE.apply(&rig.provisioner, "", "web", service("1")).await?;
    watch.until(1, options.limit(), |_, object| is_ready(object, clusters)).await?;
    operator.kill();

    for line in [
        "create serviceaccount plan --namespace default",
        "create clusterrolebinding plan --clusterrole=chandler-viewer --serviceaccount=default:plan",
    ] {
        fleet.provisioner.kubectl(&line.split(' ').collect::<Vec<_>>()).await.success();
    }
    let token = fleet.provisioner.mint("default", "plan").await;
    fs::write(dir.path().join("viewer"), fleet.provisioner.kubeconfig(Route::Direct, Auth::Token(&token)))?;
    fs::write(dir.path().join("web.json"), Kind::SERVICE.object("web", service("2")).to_string())?;

    machine::settle(options.settle).await?;
    let requests = async || rig.members[0].json("GET", "/requests", JSON, None).await?.as_f64().context("no count");
    let (before, mut times) = (requests().await?, Samples::default());
    for _ in 0..SAMPLES {
        let mut command = tokio::process::Command::new(std::path::absolute(&options.operator)?);
        command.args("diff --plan -f web.json -o markdown --kubeconfig viewer".split(' '));
        let started = Instant::now();
        let output = command.env_clear().current_dir(dir.path()).kill_on_drop(true).output();
        let output = tokio::time::timeout(options.limit(), output).await??;
        times.add(started, Instant::now());
        let comment = String::from_utf8_lossy(&output.stdout);
        let is_whole = comment.contains(&format!("**{} changes on {clusters} cluster", OBJECTS * clusters));
        ensure!(
            output.status.code() == Some(1) && is_whole,
            "{comment:.300}{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    let label = format!("{} simulated", rig.size());
    let worst = (times.percentile(100) / 1000.0, "s");
    report.row(&format!("diff --plan of one service, worst, {label}"), worst, Target::Under(2.0), &times.summary());
    report.row("Requests to members for it", (requests().await? - before, ""), Target::AtMost(0.0), "");
    Ok(())
}

/// A namespace with ConfigMaps, of which one differs for each cluster. Each has the version in it.
fn service(version: &str) -> Value {
    let manifest = |at: usize| {
        let data = json!({ "version": version, "cluster": if at == 0 { "${{ cluster.name }}" } else { "any" } });
        json!({ "manifest": Kind::CONFIG_MAP.object(&format!("web-{at}"), json!({ "metadata": { "namespace": "web" }, "data": data })) })
    };
    let resources: Vec<_> = (0..OBJECTS).map(manifest).collect();
    json!({ "spec": { "platform": PLATFORM, "enabled": true, "managedNamespaces": [{ "name": "web" }], "resources": resources } })
}
