//! How soon a halt is at a receiver, while another receiver never answers.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use testbed::{NAMESPACE, Page, Site, eventually_within};

use super::{
    Run,
    latency::{GAP, PATIENCE},
    rollouts::canaries,
};
use crate::{
    api::JSON,
    kind::{self, Kind},
    machine,
    report::{Samples, Target},
    rig::{PLATFORM, Rig, reset},
    watch::Watch,
};

const SERVICE: &str = "halting";
const MOST_SAMPLES: usize = 40;
const MOST_NAMESPACES: usize = 20;

/// The time runs from sending the canary's failed status until the receiver has the request.
pub async fn run(Run { fleet, options, report }: Run<'_>) -> Result<()> {
    let rig = &Rig::real(fleet, options.clusters, options.namespaces.min(MOST_NAMESPACES));
    reset(fleet).await?;
    let (_operator, _) = rig.cold_start(fleet, options).await?;
    let stages = json!([canaries(rig, 1).await?, { "name": "prod", "approval": true }]);
    let (site, mut receivers) = (Site::https().await, Vec::new());
    for (name, page) in [("silent", Page::Stall), ("timed", Page::Content(Vec::new()))] {
        let url = site.put(&format!("/{name}"), page);
        let data = [("url", url.as_str()), ("ca.crt", site.ca_pem.as_str()), ("signingKey", "bench")];
        fleet.provisioner.put_secret(NAMESPACE, name, &data).await;
        receivers.push(
            json!({ "name": name, "type": "Webhook", "secretRef": { "name": name }, "events": ["RolloutHalted"] }),
        );
    }
    rig.provisioner
        .merge(&Kind::PLATFORM.path("", PLATFORM), &json!({ "spec": { "notifications": receivers } }))
        .await?;
    let canary = rig.members.first().context("there are clusters")?;
    let mut deployments = Watch::open([(canary, Kind::DEPLOYMENT)]).await?;
    let mut services = Watch::open([(&rig.provisioner, Kind::SERVICE)]).await?;
    let (mut samples, path) = (Samples::default(), Kind::DEPLOYMENT.path("default", SERVICE));
    machine::settle(options.settle).await?;

    for sample in 0..options.samples.min(MOST_SAMPLES) {
        let image = format!("app:{sample}");
        let mut deployment = Kind::DEPLOYMENT.object(SERVICE, kind::deployment(SERVICE, &image));
        deployment["metadata"]["namespace"] = "default".into();
        let resources = [json!({ "manifest": deployment })];
        let spec =
            json!({ "platform": PLATFORM, "enabled": true, "rollout": { "stages": stages }, "resources": resources });
        Kind::SERVICE.apply(&rig.provisioner, "", SERVICE, json!({ "spec": spec })).await?;
        deployments
            .until(1, PATIENCE, |_, it| it["spec"]["template"]["spec"]["containers"][0]["image"] == image)
            .await?;
        let generation = canary.json("GET", &path, JSON, None).await?["metadata"]["generation"].take();
        tokio::time::sleep(GAP).await;

        let cause = format!("sample {sample} has failed");
        let failure =
            json!({ "type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded", "message": cause });
        let status =
            json!({ "observedGeneration": generation, "replicas": 1, "updatedReplicas": 1, "conditions": [failure] });
        let started = Instant::now();
        canary.merge(&format!("{path}/status"), &json!({ "status": status })).await?;
        let arrival = async || site.visits().into_iter().filter(|it| it.path == "/timed").nth(sample);
        let visit = eventually_within(PATIENCE, "the halt is at the receiver", arrival).await;
        ensure!(visit.body.contains("RolloutHalted") && visit.body.contains(&cause), "it got {}", visit.body);
        samples.add(started, visit.at);

        services.until(1, PATIENCE, |_, it| it["status"]["rollout"]["phase"] == "Halted").await?;
        // A cluster that has failed before a revision gets the whole timeout for it.
        canary.merge(&format!("{path}/status"), &kind::rolled_out(&generation)).await?;
        services.until(1, PATIENCE, |_, it| it["status"]["rollout"]["phase"] == "Waiting").await?;
    }
    let worst = (samples.percentile(100), "ms");
    report.row("A halt at the receiver, worst", worst, Target::AtMost(1000.0), &samples.summary());
    Ok(())
}
