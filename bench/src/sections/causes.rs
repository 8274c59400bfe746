//! How soon a failing Pod's cause is in the status, and that no Pod is looked at once it has recovered.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{BAD_IMAGE, pod_status};

use super::{Run, latency::PATIENCE};
use crate::{
    api::JSON,
    counters::{Counters, open_watches},
    kind::{self, Kind},
    machine,
    report::{Samples, Target},
    rig::{PLATFORM, Rig, reset},
    watch::{Watch, is_ready},
};

const SERVICE: &str = "failing";
const MOST_SAMPLES: usize = 40;
const MOST_REST: u64 = 30;

/// Each cluster has a Deployment, and the benchmark writes what its controllers and the kubelet would.
pub async fn run(Run { fleet, options, report }: Run<'_>) -> Result<()> {
    let rig = &Rig::real(fleet, options.clusters, options.namespaces);
    reset(fleet).await?;
    let (_operator, _) = rig.cold_start(fleet, options).await?;
    let (pods, path) = (Kind::POD.plural, Kind::DEPLOYMENT.path("default", SERVICE));
    let own_watches = open_watches(rig, pods).await?;
    let mut deployments = Watch::open(rig.on_members(&[Kind::DEPLOYMENT])).await?;
    let mut services = Watch::open([(&rig.provisioner, Kind::SERVICE)]).await?;
    let mut images = vec![String::from("app:1"); rig.members.len()];

    declare(rig, &images).await?;
    deployments.until(rig.members.len(), PATIENCE, |_, _| true).await?;
    for member in &rig.members {
        member.merge(&format!("{path}/status"), &kind::rolled_out(&1.into())).await?;
    }
    services.until(1, PATIENCE, |_, it| is_ready(it, rig.members.len())).await?;
    machine::settle(options.settle).await?;

    let mut samples = Samples::default();
    for (sample, (index, member)) in
        rig.members.iter().enumerate().cycle().take(options.samples.min(MOST_SAMPLES)).enumerate()
    {
        let (name, image) = (format!("{SERVICE}-{sample}"), format!("app:{sample}-{BAD_IMAGE}"));
        let generation =
            member.json("GET", &path, JSON, None).await?["metadata"]["generation"].as_u64().unwrap_or(0) + 1;
        images[index].clone_from(&image);
        declare(rig, &images).await?;
        deployments
            .until(1, PATIENCE, |source, it| source == index && it["metadata"]["generation"] == generation)
            .await?;
        let pod = kind::deployment(SERVICE, &image)["spec"]["template"].take();
        let (pod_path, status) = (Kind::POD.path("default", &name), json!({ "status": pod_status(&pod, false) }));
        Kind::POD.apply(member, "default", &name, pod).await?;

        let started = Instant::now();
        member.merge(&format!("{pod_path}/status"), &status).await?;
        samples.add(started, services.until(1, PATIENCE, |_, it| has_cause(it, &image)).await?);
        // A count of none means something only if the servers would have shown a watch.
        ensure!(sample > 0 || open_watches(rig, pods).await? > own_watches, "the API servers show no watch of Pods");

        member.json("DELETE", &pod_path, JSON, None).await?;
        member.merge(&format!("{path}/status"), &kind::rolled_out(&generation.into())).await?;
        services.until(1, PATIENCE, |_, it| is_ready(it, rig.members.len())).await?;
    }
    let worst = (samples.percentile(100), "ms");
    report.row("A failing Pod's cause in the status, worst", worst, Target::AtMost(2000.0), &samples.summary());

    let (before, seconds) = (Counters::when_quiet(rig).await?, options.rest.min(MOST_REST));
    let at_first = open_watches(rig, pods).await?;
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    let watches = at_first.max(open_watches(rig, pods).await?).saturating_sub(own_watches);
    let reads = Counters::read(rig).await?.since(&before).reads_of(pods);
    let (name, figure) = (format!("Ready again for {seconds} s: reads and watches of Pods"), (reads + watches) as f64);
    report.row(&name, (figure, "requests"), Target::AtMost(0.0), &format!("{reads} reads, {watches} open watches"));
    Ok(())
}

/// Gives each member the image at its position.
async fn declare(rig: &Rig, images: &[String]) -> Result<()> {
    let resources = rig.members.iter().zip(images).map(|(member, image)| {
        let mut deployment = Kind::DEPLOYMENT.object(SERVICE, kind::deployment(SERVICE, image));
        deployment["metadata"]["namespace"] = "default".into();
        json!({ "when": format!("cluster.name == '{}'", member.name()), "manifest": deployment })
    });
    let spec = json!({ "platform": PLATFORM, "enabled": true, "resources": resources.collect::<Value>() });
    Kind::SERVICE.apply(&rig.provisioner, "", SERVICE, json!({ "spec": spec })).await
}

fn has_cause(service: &Value, image: &str) -> bool {
    let problems = service["status"]["problems"].as_array().into_iter().flatten();
    problems.filter_map(|it| it["message"].as_str()).any(|it| it.contains("ImagePullBackOff") && it.contains(image))
}
