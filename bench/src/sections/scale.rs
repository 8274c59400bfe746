//! The operator against itself: with dead clusters, more namespaces, and other people's Secrets.

use std::time::Instant;

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use testbed::{Cluster, NAMESPACE};

use super::{MEMORY, Run};
use crate::{
    api::Api,
    counters::Counters,
    kind::Kind,
    machine,
    report::Target,
    rig::{Rig, reset, start_operator},
    timing::Runs,
    verify,
    watch::{Watch, is_ready},
};

pub async fn frozen(run: Run<'_>) -> Result<()> {
    let all = run.options.clusters;
    let live = all - (all * 3 / 10).max(1);
    let (mut alone, mut beside) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..2 {
        alone = alone.min(supply_beside_frozen(run, live, live).await?);
        beside = beside.min(supply_beside_frozen(run, live, all).await?);
    }
    let name = format!("With {} of {all} frozen, the other {live}", all - live);
    let note = "cold start until every token and store is there; each figure is the better of two runs";
    run.report.row(&name, (beside, "s"), Target::Within(1.1, "alone", alone), note);
    Ok(())
}

/// The other servers are stopped whether or not the Platform lists them, so that both runs have the same CPU.
async fn supply_beside_frozen(Run { fleet, options, .. }: Run<'_>, live: usize, listed: usize) -> Result<f64> {
    reset(fleet).await?;
    Rig::real(fleet, listed, options.namespaces).declare().await?;
    let rig = Rig::real(fleet, live, options.namespaces);
    let mut watch = Watch::open(rig.on_members(&[Kind::SECRET, Kind::STORE])).await?;
    fleet.workloads[live..].iter().for_each(Cluster::pause);
    machine::settle(options.settle).await?;
    let _operator = start_operator(fleet, options).await;
    let started = Instant::now();
    let done = watch.until(2 * rig.tokens(), options.limit(), |_, _| true).await?;
    verify::supplied(&rig).await?;
    Ok((done - started).as_secs_f64())
}

pub async fn growth(run: Run<'_>) -> Result<()> {
    let (clusters, few) = (run.options.clusters.min(3), run.options.namespaces);
    let (mut smaller, mut larger) = (Runs::default(), Runs::default());
    let (mut small, mut large) = (Counters::default(), Counters::default());
    for _ in 0..run.options.runs {
        small = start_and_change(run, clusters, few, &mut smaller).await?;
        large = start_and_change(run, clusters, 10 * few, &mut larger).await?;
    }
    let name = format!("Cold start, {clusters} x {} against {clusters} x {few}", 10 * few);
    let note = format!("{}\n    smaller: {}", larger.describe()?, smaller.describe()?);
    let target = Target::Within(12.0, "smaller", smaller.best()?.seconds);
    run.report.row(&name, (larger.best()?.seconds, "s"), target, &note);
    let note = format!("the median of three changes: {}; smaller: {}", large.describe(), small.describe());
    let name = format!("Changing one of {} namespaces", 10 * few);
    run.report.row(&name, (large.total() as f64, "requests"), Target::Same("smaller", small.total() as f64), &note);
    Ok(())
}

/// Adds a cold start to `runs`, and returns the requests that then follow a new label on one namespace.
async fn start_and_change(
    Run { fleet, options, .. }: Run<'_>,
    clusters: usize,
    size: usize,
    runs: &mut Runs,
) -> Result<Counters> {
    reset(fleet).await?;
    let rig = Rig::real(fleet, clusters, size);
    let (_operator, timing) = rig.cold_start(fleet, options).await?;
    runs.0.push(timing);
    let mut watch = Watch::open([(&rig.provisioner, Kind::MANAGED)]).await?;
    let (mut before, mut changes) = (Counters::when_quiet(&rig).await?, Vec::new());
    for (round, name) in rig.namespaces.iter().cycle().take(3).enumerate() {
        let patch = json!({ "spec": { "labels": { "round": round.to_string() } } });
        rig.provisioner.merge(&Kind::MANAGED.path("", name), &patch).await?;
        watch.until(1, options.limit(), |_, it| it["metadata"]["name"] == *name && is_ready(it, clusters)).await?;
        let after = Counters::when_quiet(&rig).await?;
        changes.push(after.since(&before));
        before = after;
    }
    changes.sort_by_key(Counters::total);
    changes.into_iter().nth(1).context("three changes were made")
}

pub async fn foreign(Run { fleet, options, report }: Run<'_>) -> Result<()> {
    let rig = Rig::real(fleet, options.clusters, options.namespaces);
    let peak = async |count| {
        reset(fleet).await?;
        let here = fill(&rig.provisioner, [NAMESPACE, "default"], count);
        tokio::try_join!(here, fill(&rig.members[0], ["kube-system", "default"], count))?;
        machine::peak_mib(rig.cold_start(fleet, options).await?.0.pid())
    };
    let (without, with) = (peak(0).await?, peak(options.foreign_secrets).await?);
    let name = format!("Peak memory, {} foreign Secrets on each side", options.foreign_secrets);
    let note = "1 KiB each: on the provisioner, half of them in the operator's namespace, and on one workload cluster";
    report.row(&name, (with, "MiB"), Target::AtMost(MEMORY), note);
    report.row(
        "The same, against a cold start without them",
        (with, "MiB"),
        Target::Within(1.1, "without", without),
        "",
    );
    Ok(())
}

async fn fill(api: &Api, namespaces: [&str; 2], count: usize) -> Result<()> {
    let content = json!({ "data": { "value": BASE64_STANDARD.encode([b'x'; 1024]) } });
    let writes = (0..count).map(async |index| {
        Kind::SECRET.apply(api, namespaces[index % 2], &format!("foreign-{index}"), content.clone()).await
    });
    stream::iter(writes).buffer_unordered(32).try_collect().await
}
