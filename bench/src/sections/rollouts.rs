//! The step from one stage of a rollout to the next, and a rollout over many simulated clusters.

use std::time::Instant;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use serde_json::{Value, json};
use testbed::NAMESPACE;

use super::{
    Run,
    latency::{GAP, PATIENCE},
    start_fleet,
};
use crate::{
    api::JSON,
    kind::{self, Kind},
    machine,
    options::Options,
    report::{Report, Samples, Target},
    rig::{PLATFORM, Rig, reset},
    simulator::Simulator,
    watch::{Watch, is_ready},
};

const SERVICE: &str = "staged";
/// The most that a ConfigMap holds, in KiB.
const CONFIG_MAP: f64 = 1024.0;

fn stamped(kind: Kind, version: usize, mut content: Value) -> Value {
    content["metadata"] = json!({ "namespace": "default", "labels": { "version": version.to_string() } });
    json!({ "manifest": kind.object(SERVICE, content) })
}

fn has(object: &Value, version: usize) -> bool {
    object["metadata"]["labels"]["version"].as_str() == Some(&version.to_string())
}

/// Labels the first clusters as canaries, and returns their stage.
pub async fn canaries(rig: &Rig, count: usize) -> Result<Value> {
    let path = Kind::PLATFORM.path("", PLATFORM);
    let mut clusters = rig.provisioner.json("GET", &path, JSON, None).await?["spec"]["clusters"].take();
    for cluster in clusters.as_array_mut().context("the Platform has clusters")?.iter_mut().take(count) {
        cluster["labels"] = json!({ "canary": "yes" });
    }
    let mut watch = Watch::open([(&rig.provisioner, Kind::PLATFORM)]).await?;
    rig.provisioner.merge(&path, &json!({ "spec": { "clusters": clusters } })).await?;
    watch.until(1, PATIENCE, |_, platform| is_ready(platform, rig.members.len())).await?;
    Ok(json!({ "name": "canary", "clusterSelector": { "matchLabels": { "canary": "yes" } } }))
}

/// The canary alone has a Deployment, whose status the benchmark writes. The time runs from sending that until every
/// other cluster has the revision.
pub async fn next_stage(Run { fleet, options, report }: Run<'_>) -> Result<()> {
    let rig = &Rig::real(fleet, options.clusters, options.namespaces);
    reset(fleet).await?;
    let (_operator, _) = rig.cold_start(fleet, options).await?;
    let stages = json!([canaries(rig, 1).await?, { "name": "prod" }]);
    let (canary, others) = rig.members.split_first().context("there are clusters")?;
    let mut deployments = Watch::open([(canary, Kind::DEPLOYMENT)]).await?;
    let mut contents = Watch::open(others.iter().map(|member| (member, Kind::CONFIG_MAP))).await?;
    let mut services = Watch::open([(&rig.provisioner, Kind::SERVICE)]).await?;
    let (mut samples, path) = (Samples::default(), Kind::DEPLOYMENT.path("default", SERVICE));
    machine::settle(options.settle).await?;
    for version in 0..options.samples {
        let mut deployment = stamped(Kind::DEPLOYMENT, version, kind::deployment(SERVICE, &format!("app:{version}")));
        deployment["when"] = "'canary' in cluster.labels".into();
        let resources = [deployment, stamped(Kind::CONFIG_MAP, version, json!({}))];
        let spec =
            json!({ "platform": PLATFORM, "enabled": true, "rollout": { "stages": stages }, "resources": resources });
        Kind::SERVICE.apply(&rig.provisioner, "", SERVICE, json!({ "spec": spec })).await?;
        deployments.until(1, PATIENCE, |_, it| has(it, version)).await?;
        let generation = canary.json("GET", &path, JSON, None).await?["metadata"]["generation"].take();
        tokio::time::sleep(GAP).await;

        let started = Instant::now();
        canary.merge(&format!("{path}/status"), &kind::rolled_out(&generation)).await?;
        samples.add(started, contents.until(others.len(), PATIENCE, |_, it| has(it, version)).await?);
        services.until(1, PATIENCE, |_, it| is_ready(it, rig.members.len())).await?;
    }
    let name = format!("A healthy stage to the next on {} clusters, p99", others.len());
    report.row(&name, (samples.percentile(99), "ms"), Target::AtMost(250.0), &samples.summary());
    Ok(())
}

/// The last stage soaks, so the state is measured while it lists every cluster.
pub async fn simulated(options: &Options, report: &Report) -> Result<()> {
    let clusters = options.simulated_clusters;
    let (fleet, simulator) = (start_fleet(0).await, Simulator::start(clusters).await?);
    let rig = &Rig::new(&fleet, simulator.endpoints.clone(), 0);
    let (operator, _) = rig.cold_start(&fleet, options).await?;
    let canary = canaries(rig, clusters.div_ceil(100)).await?;
    let mut watch = Watch::open([(&rig.provisioner, Kind::SERVICE)]).await?;
    let apply = async |version, stages: Value| {
        let resources = [stamped(Kind::CONFIG_MAP, version, json!({}))];
        let spec =
            json!({ "platform": PLATFORM, "enabled": true, "rollout": { "stages": stages }, "resources": resources });
        Kind::SERVICE.apply(&rig.provisioner, "", SERVICE, json!({ "spec": spec })).await
    };
    apply(1, json!([])).await?;
    watch.until(1, options.limit(), |_, it| is_ready(it, clusters)).await?;

    let (started, status) = (Instant::now(), std::cell::Cell::new(0));
    apply(2, json!([canary, { "name": "prod", "maxConcurrent": "10%", "soak": "1h" }])).await?;
    let is_soaking = |_, service: &Value| {
        status.set(status.get().max(service["status"].to_string().len()));
        service["status"]["rollout"]["phase"] == "Soaking"
    };
    let seconds = (watch.until(1, options.limit(), is_soaking).await? - started).as_secs_f64();
    let path = Kind::CONFIG_MAP.path("default", SERVICE);
    let found = try_join_all(rig.members.iter().map(|it| it.json("GET", &path, JSON, None))).await?;
    anyhow::ensure!(found.iter().all(|it| has(it, 2)), "a cluster lacks the revision");

    let name = format!("A rollout over {clusters} simulated clusters");
    let note = format!("a tenth at a time, in {seconds:.1} s and {:.0} MiB", machine::peak_mib(operator.pid())?);
    report.row(&format!("{name}: largest status"), (status.get() as f64 / 1024.0, "KiB"), Target::Under(256.0), &note);
    let maps = fleet.provisioner.list("ConfigMap", NAMESPACE).await;
    for (what, prefix) in [("ledger", "chandler-ledger-"), ("state", "chandler-rollout-")] {
        let map = maps.iter().find(|map| map["metadata"]["name"].as_str().is_some_and(|it| it.starts_with(prefix)));
        let size = map.with_context(|| format!("there is no {what}"))?.to_string().len() as f64 / 1024.0;
        report.row(&format!("{name}: {what}"), (size, "KiB"), Target::Under(CONFIG_MAP), "");
    }
    Ok(())
}
