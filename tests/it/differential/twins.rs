//! Takes one release through the same steps twice: with Chandler on core1, and with Helm on core2.

use std::{collections::BTreeSet, fs, path::Path, pin::pin, time::Duration};

use anyhow::{Result, bail, ensure};
use futures::FutureExt;
use serde_json::{Value, json};
use tempfile::TempDir;
use testbed::{Cluster, Page, Site, eventually_within, scratch_dir, sha256, tar_gz, tools::Tool};

use super::snapshot::{Aliases, RELEASE, Snapshot, differences};
use crate::{addons, services::SERVICE, support::*};

pub const VERSIONS: [&str; 2] = ["1.0.0", "2.0.0"];
const PATIENCE: Duration = Duration::from_secs(180);

/// One cluster's part in a step.
#[derive(Default)]
struct Side {
    aliases: Aliases,
    /// The Jobs in the order in which they ran, each with the objects that it found.
    jobs: Vec<(String, Snapshot)>,
}

impl Side {
    /// Has each new Job succeed. A hook waits for that, so the cluster stands still while it is looked at.
    async fn run_jobs(&mut self, cluster: &Cluster) {
        for job in cluster.list("Job", RELEASE).await.iter().filter(|it| it["status"]["conditions"].is_null()) {
            let (name, time) = (job["metadata"]["name"].as_str().unwrap(), "2025-01-01T00:00:00Z");
            self.jobs.push((name.to_owned(), self.aliases.snapshot(cluster).await));
            let conditions = ["SuccessCriteriaMet", "Complete"].map(|it| json!({ "type": it, "status": "True" }));
            let status = json!({ "startTime": time, "completionTime": time, "succeeded": 1, "conditions": conditions });
            cluster.patch_status("Job", RELEASE, name, status).await;
        }
    }

    async fn helm(&mut self, cluster: &Cluster, args: &[&str]) -> String {
        self.run(cluster, Tool::Helm.path().await, &[args, &["--namespace", RELEASE]].concat()).await
    }

    async fn run(&mut self, cluster: &Cluster, program: impl AsRef<Path>, args: &[&str]) -> String {
        let mut running = pin!(cluster.run(program, args));
        let ended = eventually_within(PATIENCE, "the program has ended", async || {
            self.run_jobs(cluster).await;
            running.as_mut().now_or_never()
        });
        ended.await.success()
    }

    fn names(&self) -> Vec<String> {
        self.jobs.iter().map(|(name, _)| name.clone()).collect()
    }
}

pub struct Twins {
    pub bench: Bench,
    /// The objects in which the manual says that Chandler differs by now. Each must differ, and no other.
    pub stated: BTreeSet<&'static str>,
    /// The name of the service, and of its source.
    pub service: &'static str,
    /// How many writes the operator gets before it is killed, in turn.
    lives: Option<std::iter::Cycle<std::ops::RangeInclusive<usize>>>,
    pub kills: usize,
    chart: &'static str,
    ours: Side,
    helms: Side,
    site: Site,
    folder: TempDir,
}

impl Twins {
    pub async fn start(chart: &'static str) -> Self {
        let (bench, site, folder) = (addons::start().await, Site::http().await, scratch_dir("twins"));
        let entries = VERSIONS.map(|version| {
            let archive = package(chart, version);
            fs::write(folder.path().join(format!("{version}.tgz")), &archive).unwrap();
            json!({ "name": chart, "version": version, "urls": [site.put(&format!("/{version}.tgz"), Page::Content(archive))] })
        });
        site.put(
            "/index.yaml",
            Page::Content(json!({ "apiVersion": "v1", "entries": { chart: entries } }).to_string().into()),
        );
        for cluster in [bench.core1(), bench.core2()] {
            cluster.create_namespace(RELEASE).await;
        }
        let (stated, ours, helms) = Default::default();
        Self { bench, stated, service: RELEASE, lives: None, kills: 0, chart, ours, helms, site, folder }
    }

    pub fn both(&self) -> [&Cluster; 2] {
        [self.bench.core1(), self.bench.core2()]
    }

    /// From now on the operator is killed after one write, then after two more, and so on up to `most`.
    pub fn crash_after_up_to(&mut self, most: usize) {
        self.lives = Some((1..=most).cycle());
        self.bench.traffic.hold_writes_after(0);
    }

    pub fn repository(&self) -> &str {
        &self.site.url
    }

    pub fn spec(&self, version: &str, values: &Value) -> Value {
        let helm = json!({
            "repository": self.site.url, "chart": self.chart, "version": version,
            "releaseName": RELEASE, "namespace": RELEASE, "values": values,
        });
        let source = json!({ "name": self.service, "digest": sha256(&package(self.chart, version)), "helm": helm });
        service(self.service, json!({ "clusterNames": ["core1"], "wait": false, "sources": [source] }))
    }

    /// Each step returns the names of the Jobs that it ran, in order.
    pub async fn upgrade(&mut self, version: &str, values: Value) -> Vec<String> {
        let spec = self.spec(version, &values);
        self.twin_upgrades(version, &values).await;
        self.bench.provisioner.apply(spec).await;
        self.compare_once_ready().await
    }

    pub async fn rollback(&mut self) -> Vec<String> {
        self.helms.helm(self.bench.core2(), &["rollback", RELEASE]).await;
        let mut command = tokio::process::Command::new(BINARY);
        command.args(["rollout", "undo", &format!("service/{}", self.service)]);
        let mut undo = pin!(command.env_clear().env("KUBECONFIG", self.bench.provisioner.kubeconfig_path()).output());
        let undone = eventually_within(PATIENCE, "the undo is taken", async || {
            self.crash_if_due();
            undo.as_mut().now_or_never()
        });
        let output = undone.await.unwrap();
        assert!(output.status.success(), "{output:?}");
        self.compare_soon().await
    }

    pub async fn uninstall(&mut self) -> Vec<String> {
        self.helms.helm(self.bench.core2(), &["uninstall", RELEASE]).await;
        self.bench.provisioner.delete(SERVICE, "", self.service).await;
        self.compare_soon().await
    }

    pub async fn run_on_ours(&mut self, program: &str, args: &[&str]) -> String {
        self.ours.run(self.bench.core1(), program, args).await
    }

    /// Has Helm do the same on both, as when Chandler is not in charge.
    pub async fn helm_on_both(&mut self, args: &[&str]) -> Vec<String> {
        self.helms.helm(self.bench.core2(), args).await;
        self.ours.helm(self.bench.core1(), args).await;
        self.compare_soon().await
    }

    pub async fn helm_upgrades_both(&mut self, version: &str, values: &Value, flags: &[&str]) -> Vec<String> {
        let [archive, values] = self.inputs(version, values);
        self.helm_on_both(&[&["upgrade", RELEASE, &archive, "--values", &values], flags].concat()).await
    }

    pub async fn twin_upgrades(&mut self, version: &str, values: &Value) {
        let [archive, values] = self.inputs(version, values);
        self.helms.helm(self.bench.core2(), &["upgrade", "--install", RELEASE, &archive, "--values", &values]).await;
    }

    fn inputs(&self, version: &str, values: &Value) -> [String; 2] {
        fs::write(self.folder.path().join("values.json"), values.to_string()).unwrap();
        [&format!("{version}.tgz"), "values.json"].map(|it| self.folder.path().join(it).display().to_string())
    }

    /// A service that says Ready has no more time to catch up.
    pub async fn compare_once_ready(&mut self) -> Vec<String> {
        self.compare(true).await
    }

    pub async fn compare_soon(&mut self) -> Vec<String> {
        self.compare(false).await
    }

    /// Shows that the operator has nothing more to do.
    pub async fn compare_at_rest(&mut self) {
        self.lives = None;
        self.bench.traffic.drop_held_writes();
        at_rest(&self.bench).await;
        self.ours.run_jobs(self.bench.core1()).await;
        let expected = self.helms.aliases.snapshot(self.bench.core2()).await;
        self.check(&expected).await.unwrap_or_else(|error| panic!("at rest: {error}"));
    }

    async fn compare(&mut self, awaits_ready: bool) -> Vec<String> {
        let expected = self.helms.aliases.snapshot(self.bench.core2()).await;
        eventually_within(PATIENCE, "Chandler has done the step", async || {
            self.crash_if_due();
            self.ours.run_jobs(self.bench.core1()).await;
            if !awaits_ready {
                return self.check(&expected).await;
            }
            let service = self.bench.provisioner.try_get(SERVICE, "", self.service).await?;
            ensure!(condition(&service, "Ready")?["status"] == "True", "{}", service["status"]);
            self.check(&expected).await.unwrap_or_else(|error| panic!("it is Ready, but {error}"));
            Ok(())
        })
        .await;
        let names = self.helms.names();
        for ((job, ours), (_, helms)) in self.ours.jobs.drain(..).zip(self.helms.jobs.drain(..)) {
            let unstated = differences(&ours, &helms).into_iter().filter(|it| !self.stated.contains(it));
            let shown = show(unstated, &ours, &helms);
            assert!(shown.is_empty(), "of {names:?}, {job} finds other objects than under Helm:{shown}");
        }
        names
    }

    async fn check(&mut self, expected: &Snapshot) -> Result<()> {
        let (ours, helms) = (self.ours.names(), self.helms.names());
        ensure!(ours == helms, "it ran {ours:?}, and Helm ran {helms:?}");
        let found = self.ours.aliases.snapshot(self.bench.core1()).await;
        let differing = differences(&found, expected);
        if differing != self.stated {
            let shown = show(differing.symmetric_difference(&self.stated).copied(), &found, expected);
            bail!("{differing:?} differ, and not {:?}:{shown}", self.stated);
        }
        Ok(())
    }

    fn crash_if_due(&mut self) {
        if let Some(lives) = &mut self.lives
            && self.bench.traffic.held_write().is_some()
        {
            self.bench.operator.kill();
            self.bench.traffic.hold_writes_after(lives.next().unwrap());
            self.bench.operator.restart();
            self.kills += 1;
        }
    }
}

fn show<'a>(keys: impl Iterator<Item = &'a str>, ours: &Snapshot, helms: &Snapshot) -> String {
    keys.map(|key| format!("\n{key}\n  Chandler: {}\n  Helm:     {}", json!(ours.get(key)), json!(helms.get(key))))
        .collect()
}

/// Helm does not render `crds/`, so the version is written in here.
fn package(chart: &str, version: &str) -> Vec<u8> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/differential/charts");
    let folders = ["", "crds/", "templates/"].map(|folder| format!("{chart}/{folder}"));
    let mut files = Vec::new();
    for folder in &folders {
        for file in fs::read_dir(root.join(folder)).into_iter().flatten().flatten().filter(|it| it.path().is_file()) {
            let text = fs::read_to_string(file.path()).unwrap().replace("CHART_VERSION", version);
            let text = if file.file_name() == "Chart.yaml" { text.replace(VERSIONS[0], version) } else { text };
            files.push((format!("{folder}{}", file.file_name().display()), text));
        }
    }
    files.sort();
    tar_gz(&files.iter().map(|(path, text)| (path.as_str(), text)).collect::<Vec<_>>())
}
