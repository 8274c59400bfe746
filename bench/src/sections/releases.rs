//! Releases on real clusters: their speed beside Helm's, a restart, and the memory of many.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use serde_json::{Value, json};
use testbed::{Fleet, Manifests, Operator, scratch_dir, tools::Tool};
use tokio::process::Command;

use super::start_fleet;
use crate::{
    api::JSON,
    counters::Counters,
    kind::Kind,
    machine,
    options::Options,
    report::{Report, Target},
    repository::Repository,
    rig::{PLATFORM, Rig, names, reset},
    timing::{Meter, Runs, Timing},
    watch::{Watch, is_ready},
};

const CLUSTERS: usize = 3;
const HELMS_AT_ONCE: usize = 4;
const TEMPLATE: &str = include_str!("../../charts/application.yaml");
/// The template has this many objects of each of five kinds.
const COMPONENTS: usize = 8;

struct Step {
    name: &'static str,
    version: &'static str,
    tag: &'static str,
    times_faster: f64,
}

/// The new tag changes the Deployments, and the new version a label of every object.
const STEPS: [Step; 3] = [
    Step { name: "Install", version: "1.0.0", tag: "a", times_faster: 2.5 },
    Step { name: "Upgrade the image of", version: "1.0.0", tag: "b", times_faster: 5.0 },
    Step { name: "Upgrade the chart of", version: "1.1.0", tag: "c", times_faster: 5.0 },
];

/// Each has a chart of its own name.
struct Releases {
    names: Vec<String>,
    repository: Repository,
    /// For each step, the services.
    services: Vec<Vec<Value>>,
}

impl Releases {
    async fn publish(count: usize, folder: &Path) -> Result<Self> {
        let (names, mut repository, mut services) = (names("app", count), Repository::start().await, Vec::new());
        for step in &STEPS {
            let service = |name: &String| {
                let (archive, mut source) = repository.publish(name, step.version, TEMPLATE);
                fs::write(folder.join(format!("{name}-{}.tgz", step.version)), archive)?;
                source["helm"]["values"] = json!({ "cluster": "${{ cluster.name }}", "tag": step.tag });
                Ok(json!({ "spec": { "platform": PLATFORM, "enabled": true, "wait": false, "sources": [source] } }))
            };
            services.push(names.iter().map(service).collect::<Result<_>>()?);
        }
        Ok(Self { names, repository, services })
    }

    async fn with_operator(&self, rig: &Rig, options: &Options, step: usize) -> Result<Timing> {
        let mut watch = Watch::open([(&rig.provisioner, Kind::SERVICE)]).await?;
        machine::settle(options.settle).await?;
        let (meter, started) = (Meter::read()?, Instant::now());
        let services = self.names.iter().zip(&self.services[step]);
        try_join_all(services.map(|(name, it)| Kind::SERVICE.apply(&rig.provisioner, "", name, it.clone()))).await?;
        let is_done = |it: &Value| it["metadata"]["generation"] == step + 1 && is_ready(it, CLUSTERS);
        let ready = watch.until(self.names.len(), options.limit(), |_, service| is_done(service)).await?;
        let timing = meter.timing(started, ready)?;
        self.verify(rig, &STEPS[step]).await.map(|()| timing)
    }

    /// Helm is handed the archives, and keeps its cache of each cluster's APIs.
    async fn with_helm(&self, fleet: &Fleet, options: &Options, step: &Step, folder: &Path) -> Result<Timing> {
        let helm = Tool::Helm.path().await;
        machine::settle(options.settle).await?;
        let (meter, started) = (Meter::read()?, Instant::now());
        let all = self.names.iter().flat_map(|name| fleet.workloads.iter().map(move |cluster| (name, cluster)));
        let runs = stream::iter(all).map(async |(name, cluster)| {
            let mut command = Command::new(&helm);
            command.args(["upgrade", "--install", name, &format!("./{name}-{}.tgz", step.version)]);
            command.arg(format!("--set=cluster={},tag={}", cluster.name, step.tag)).current_dir(folder);
            let output =
                command.env_clear().env("HOME", folder).env("KUBECONFIG", cluster.kubeconfig_path()).output().await?;
            ensure!(output.status.success(), "helm: {}", String::from_utf8_lossy(&output.stderr));
            Ok(())
        });
        runs.buffer_unordered(HELMS_AT_ONCE).try_collect::<()>().await?;
        let timing = meter.timing(started, Instant::now())?;
        self.verify(&Rig::real(fleet, CLUSTERS, 0), step).await.map(|()| timing)
    }

    async fn verify(&self, rig: &Rig, step: &Step) -> Result<()> {
        for member in &rig.members {
            let mut current = 0;
            let count = |deployment: &Value| {
                let container = &deployment["spec"]["template"]["spec"]["containers"][0];
                let has_tag = container["image"].as_str().is_some_and(|it| it.ends_with(&format!(":{}", step.tag)));
                current += usize::from(has_tag && container["args"][1] == member.name());
            };
            member.each(&Kind::DEPLOYMENT.path("default", ""), JSON, count).await?;
            ensure!(current == COMPONENTS * self.names.len(), "{} has {current} current Deployments", member.name());
        }
        Ok(())
    }

    /// Returns the seconds until an object of each release is back, and the runs of Helm until all is Ready.
    async fn restart(&self, rig: &Rig, options: &Options, operator: &mut Operator) -> Result<(f64, usize)> {
        ensure!(helm_runs(operator) > 0, "the operator's log does not show Helm's runs");
        operator.terminate().await;
        let before = helm_runs(operator);
        for (member, name) in rig.members.iter().flat_map(|member| self.names.iter().map(move |name| (member, name))) {
            member.send("DELETE", &Kind::CONFIG_MAP.path("default", &format!("{name}-0")), JSON, None).await?;
        }
        let (mut watch, started) = (Watch::open(rig.on_members(&[Kind::CONFIG_MAP])).await?, Instant::now());
        operator.restart();
        let is_repair = |it: &Value| it["metadata"]["name"].as_str().is_some_and(|it| it.ends_with("-0"));
        let repaired = watch.until(CLUSTERS * self.names.len(), options.limit(), |_, it| is_repair(it)).await?;
        Counters::when_quiet(rig).await?;
        Ok(((repaired - started).as_secs_f64(), helm_runs(operator) - before))
    }
}

pub fn helm_runs(operator: &Operator) -> usize {
    operator.logs().lines().filter(|line| line.contains("ran helm")).count()
}

pub async fn speed(options: &Options, report: &Report) -> Result<()> {
    let (fleet, folder) = (start_fleet(CLUSTERS).await, scratch_dir("releases"));
    let (rig, releases) = (Rig::real(&fleet, CLUSTERS, 0), Releases::publish(options.releases, folder.path()).await?);
    let (mut ours, mut helms): ([Runs; 3], [Runs; 3]) = Default::default();
    let (mut repair, mut runs) = (f64::MAX, 0);
    for _ in 0..options.runs {
        for (step, runs) in STEPS.iter().zip(&mut helms) {
            runs.0.push(releases.with_helm(&fleet, options, step, folder.path()).await?);
        }
        reset(&fleet).await?;
        let (mut operator, _) = rig.cold_start(&fleet, options).await?;
        for (step, runs) in ours.iter_mut().enumerate() {
            runs.0.push(releases.with_operator(&rig, options, step).await?);
        }
        let restart = releases.restart(&rig, options, &mut operator).await?;
        (repair, runs) = (repair.min(restart.0), runs + restart.1);
        drop(operator);
        reset(&fleet).await?;
    }
    let what = format!("{} releases of {} objects on {CLUSTERS}", options.releases, 5 * COMPONENTS);
    for ((step, ours), helms) in STEPS.iter().zip(&ours).zip(&helms) {
        let note = format!("{}\n    Helm, {HELMS_AT_ONCE} at a time: {}", ours.describe()?, helms.describe()?);
        let target = Target::Faster(step.times_faster, "Helm", helms.best()?.seconds);
        report.row(&format!("{} {what}", step.name), (ours.best()?.seconds, "s"), target, &note);
    }
    let note = format!("all were repaired {repair:.1} s after the start");
    report.row("Runs of Helm to repair them after a restart", (runs as f64, "runs"), Target::AtMost(0.0), &note);
    Ok(())
}

pub async fn memory(options: &Options, report: &Report) -> Result<()> {
    let (fleet, folder, count) = (start_fleet(CLUSTERS).await, scratch_dir("releases"), 4 * options.releases);
    let (rig, releases) = (Rig::real(&fleet, CLUSTERS, 0), Releases::publish(count, folder.path()).await?);
    releases.repository.pad_index(options.index);
    let (operator, _) = rig.cold_start(&fleet, options).await?;
    let (mut together, mut of_helm) = (0.0_f64, 0.0_f64);
    let sample = async {
        loop {
            let helm = machine::helm_mib(operator.pid())?;
            (together, of_helm) = (together.max(machine::resident_mib(operator.pid())? + helm), of_helm.max(helm));
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    let supply = async {
        releases.with_operator(&rig, options, 0).await?;
        releases.with_operator(&rig, options, 1).await
    };
    tokio::select! { done = supply => done?, failed = sample => return failed };
    ensure!(of_helm > 0.0, "no run of Helm was seen");
    let alone = machine::peak_mib(operator.pid())?;
    let name = format!("{count} releases and an index of {} MiB", options.index);
    let note = format!("at their own peaks, the operator took {alone:.0} MiB and Helm {of_helm:.0} MiB");
    report.row(
        &format!("{name}: memory with Helm"),
        (together.max(alone), "MiB"),
        Target::Under(memory_limit()?),
        &note,
    );
    let readings = releases.repository.visits("/index.yaml") as f64;
    report.row(&format!("{name}: readings"), (readings, "times"), Target::Same("once", 1.0), "");
    Ok(())
}

/// The chart's default, in MiB.
fn memory_limit() -> Result<f64> {
    let values = fs::read_to_string(Path::new(testbed::chart()).join("values.yaml"))?.objects();
    let limit = values[0]["resources"]["limits"]["memory"].as_str().and_then(|it| it.strip_suffix("Mi"));
    Ok(limit.context("the chart has no memory limit in Mi")?.parse()?)
}
