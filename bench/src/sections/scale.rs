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
    options::Options,
    report::Target,
    rig::{Rig, reset, start_operator},
    timing::{Meter, Runs, Timing},
    verify,
    watch::{Watch, is_ready},
};

pub async fn frozen(run: Run<'_>) -> Result<()> {
    let all = run.options.clusters;
    let live = all - (all * 3 / 10).max(1);
    let (mut alone, mut beside) = (Runs::default(), Runs::default());
    for _ in 0..run.options.runs {
        alone.0.push(supply_beside_frozen(run, live, live).await?);
        beside.0.push(supply_beside_frozen(run, live, all).await?);
    }
    let name = format!("With {} of {all} frozen, the other {live}", all - live);
    let note =
        format!("until every token and store is there: {}\n    alone: {}", beside.describe()?, alone.describe()?);
    let target = Target::Within(1.1, "alone", alone.best()?.seconds);
    run.report.row(&name, (beside.best()?.seconds, "s"), target, &note);
    Ok(())
}

/// The other servers are stopped whether or not the Platform lists them, so that both runs have the same CPU.
async fn supply_beside_frozen(Run { fleet, options, .. }: Run<'_>, live: usize, listed: usize) -> Result<Timing> {
    reset(fleet).await?;
    Rig::real(fleet, listed, options.namespaces).declare().await?;
    let rig = Rig::real(fleet, live, options.namespaces);
    let mut watch = Watch::open(rig.on_members(&[Kind::SECRET, Kind::STORE])).await?;
    fleet.workloads[live..].iter().for_each(Cluster::pause);
    machine::settle(options.settle).await?;
    let meter = Meter::read()?;
    let _operator = start_operator(fleet, options).await;
    let started = Instant::now();
    let done = watch.until(2 * rig.tokens(), options.limit(), |_, _| true).await?;
    let timing = meter.timing(started, done)?;
    verify::supplied(&rig).await?;
    Ok(timing)
}

pub async fn growth(run: Run<'_>) -> Result<()> {
    let Run { fleet, options, .. } = run;
    // With fewer, the start of the process and one slow second decide the ratio.
    let (clusters, few) = (options.clusters.min(3), 2 * options.namespaces);
    let mut sizes =
        [few, 10 * few].map(|size| (Rig::real(fleet, clusters, size), Runs::default(), Counters::default()));
    for round in 0..options.runs {
        for (rig, runs, change) in &mut sizes {
            reset(fleet).await?;
            let (_operator, timing) = rig.cold_start(fleet, options).await?;
            runs.0.push(timing);
            if round == 0 {
                *change = count_change(rig, options).await?;
            }
        }
    }
    let [(_, smaller, small), (_, larger, large)] = sizes;
    let name = format!("Cold start, {clusters} x {} against {clusters} x {few}", 10 * few);
    let note = format!("{}\n    smaller: {}", larger.describe()?, smaller.describe()?);
    let target = Target::Within(11.0, "smaller", smaller.best()?.seconds);
    run.report.row(&name, (larger.best()?.seconds, "s"), target, &note);
    let note = format!("the median of three changes: {}; smaller: {}", large.describe(), small.describe());
    let name = format!("Changing one of {} namespaces", 10 * few);
    run.report.row(&name, (large.total() as f64, "requests"), Target::Same("smaller", small.total() as f64), &note);
    Ok(())
}

/// The requests that follow a new label on one namespace.
async fn count_change(rig: &Rig, options: &Options) -> Result<Counters> {
    let clusters = rig.members.len();
    let mut watch = Watch::open([(&rig.provisioner, Kind::MANAGED)]).await?;
    let (mut before, mut changes) = (Counters::when_quiet(rig).await?, Vec::new());
    for (round, name) in rig.namespaces.iter().cycle().take(3).enumerate() {
        let patch = json!({ "spec": { "labels": { "round": round.to_string() } } });
        rig.provisioner.merge(&Kind::MANAGED.path("", name), &patch).await?;
        watch.until(1, options.limit(), |_, it| it["metadata"]["name"] == *name && is_ready(it, clusters)).await?;
        let after = Counters::when_quiet(rig).await?;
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

pub async fn fill(api: &Api, namespaces: [&str; 2], count: usize) -> Result<()> {
    let content = json!({ "data": { "value": BASE64_STANDARD.encode([b'x'; 1024]) } });
    let writes = (0..count).map(async |index| {
        Kind::SECRET.apply(api, namespaces[index % 2], &format!("foreign-{index}"), content.clone()).await
    });
    stream::iter(writes).buffer_unordered(32).try_collect().await
}
