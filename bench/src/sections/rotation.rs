//! How long a changed source Secret takes to reach every copy, and what that costs beside many other Secrets.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::{join_all, try_join_all};
use serde_json::{Value, json};
use testbed::NAMESPACE;
use tokio::time::sleep;

use super::{
    MEMORY, Run,
    latency::{GAP, PATIENCE},
    scale::fill,
};
use crate::{
    api::JSON,
    counters::Counters,
    kind::Kind,
    machine,
    options::Options,
    report::{Samples, Target},
    rig::{Rig, reset},
    watch::Watch,
};

const SECRET: &str = "database";
/// How many of the fleet's namespaces have a secret, for each delivery.
const NAMESPACES: usize = 5;

pub async fn run(Run { fleet, options, report }: Run<'_>) -> Result<()> {
    reset(fleet).await?;
    let rig = &Rig::real(fleet, options.clusters, options.namespaces);
    ensure!(rig.namespaces.len() >= 2, "--namespaces must be at least 2");
    let (operator, _) = rig.cold_start(fleet, options).await?;
    let mut shares = rig.namespaces.chunks(NAMESPACES.min(rig.namespaces.len() / 2));
    let with_eso = options.eso_clusters.min(rig.members.len());
    let (mut rotators, mut costs, mut running) = (Vec::new(), Vec::new(), Vec::new());
    // Direct goes first, since a fleet that uses it has no ESO to share the cores with.
    for (delivery, clusters, target) in [("Direct", rig.members.len(), 100.0), ("ExternalSecrets", with_eso, 250.0)] {
        let (namespaces, workloads) = (shares.next().context("two shares")?, &fleet.workloads[..clusters]);
        if delivery != "Direct" {
            running = join_all(workloads.iter().map(|cluster| cluster.start_eso())).await;
        }
        let mut rotator = Rotator { rig, delivery, namespaces, clusters, count: 0 };
        rotator.declare(workloads.iter().map(|cluster| cluster.name.as_str()).collect(), options).await?;
        let (mut samples, mut watch) = (Samples::default(), Watch::open(rig.on_members(&[Kind::SECRET])).await?);
        machine::settle(options.settle).await?;
        for namespace in namespaces.iter().cycle().take(options.samples) {
            let (changed, current) = rotator.rotate(namespace, &mut watch).await?;
            samples.add(changed, current);
            sleep(GAP).await;
        }
        let name = format!("Rotation to {clusters} clusters, {delivery}, p99");
        report.row(&name, (samples.percentile(99), "ms"), Target::AtMost(target), &samples.summary());
        rotators.push(rotator);
    }
    for rotator in &mut rotators {
        costs.push(rotator.cost().await?);
    }

    fill(&rig.provisioner, [NAMESPACE, &rig.namespaces[0]], options.foreign_secrets).await?;
    for (mut rotator, without) in rotators.into_iter().zip(costs) {
        let (with, delivery) = (rotator.cost().await?, rotator.delivery);
        let name = format!("One rotation, {delivery}, {} other Secrets", options.foreign_secrets);
        let note = format!(
            "the median of three, ESO's requests included: {}; without: {}",
            with.describe(),
            without.describe()
        );
        report.row(&name, (with.total() as f64, "requests"), Target::Same("without", without.total() as f64), &note);
    }
    drop(running);
    let (name, peak) = ("Peak memory over those rotations", machine::peak_mib(operator.pid())?);
    report.row(name, (peak, "MiB"), Target::AtMost(MEMORY), &format!("{}, with the other Secrets", rig.size()));
    Ok(())
}

struct Rotator<'a> {
    rig: &'a Rig,
    delivery: &'a str,
    namespaces: &'a [String],
    /// The namespaces are placed on this many of the members.
    clusters: usize,
    /// Makes each value a new one.
    count: usize,
}

impl Rotator<'_> {
    async fn declare(&mut self, placement: Value, options: &Options) -> Result<()> {
        let (provisioner, namespaces) = (&self.rig.provisioner, self.namespaces);
        let mut watch = Watch::open([(provisioner, Kind::MANAGED)]).await?;
        for namespace in namespaces {
            self.write(namespace).await?;
            // Without ESO, a store would never be reported as synced.
            let store = json!({ "enabled": self.delivery != "Direct" });
            let secrets = json!([{ "name": SECRET, "delivery": self.delivery }]);
            let mut patch = super::latency::placement(placement.clone());
            (patch["spec"]["secretStore"], patch["spec"]["secrets"]) = (store, secrets);
            provisioner.merge(&Kind::MANAGED.path("", namespace), &patch).await?;
        }
        let is_synced = |_, it: &Value| {
            let mut conditions = it["status"]["conditions"].as_array().into_iter().flatten();
            namespaces.iter().any(|name| it["metadata"]["name"] == *name)
                && it["status"]["observedGeneration"] == it["metadata"]["generation"]
                && conditions.any(|condition| condition["type"] == "SecretsSynced" && condition["status"] == "True")
        };
        watch.until(namespaces.len(), options.limit(), is_synced).await.map(drop)
    }

    /// Returns the new data.
    async fn write(&mut self, namespace: &str) -> Result<Value> {
        self.count += 1;
        let data = json!({ "password": BASE64_STANDARD.encode(format!("password-{}", self.count)) });
        Kind::SECRET.apply(&self.rig.provisioner, namespace, SECRET, json!({ "data": data })).await?;
        Ok(data)
    }

    /// Returns when the source Secret had changed, and when the last copy was written. Each is then read, to be sure.
    async fn rotate(&mut self, namespace: &str, watch: &mut Watch) -> Result<(Instant, Instant)> {
        let data = self.write(namespace).await?;
        let (changed, members) = (Instant::now(), &self.rig.members[..self.clusters]);
        let is_copy = |_, it: &Value| it["metadata"]["namespace"] == namespace && it["metadata"]["name"] == SECRET;
        let current = watch.until(members.len(), PATIENCE, is_copy).await?;
        let path = Kind::SECRET.path(namespace, SECRET);
        for copy in try_join_all(members.iter().map(|member| member.json("GET", &path, JSON, None))).await? {
            ensure!(copy["data"] == data, "a copy in {namespace} was written, but is not current");
        }
        Ok((changed, current))
    }

    async fn cost(&mut self) -> Result<Counters> {
        let (mut before, mut costs) = (Counters::when_quiet(self.rig).await?, Vec::new());
        for _ in 0..3 {
            self.write(&self.namespaces[0]).await?;
            let after = Counters::when_quiet(self.rig).await?.without("events");
            costs.push(after.since(&before));
            before = after;
        }
        costs.sort_by_key(Counters::total);
        costs.into_iter().nth(1).context("three rotations were made")
    }
}
