//! Every token of a supplied fleet is replaced, each time by one that lasts longer.

use std::time::Instant;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::Run;
use crate::{
    counters::Counters,
    floor::{EXPIRES_AT, Floor},
    kind::Kind,
    machine,
    options::Options,
    report::Target,
    rig::{PLATFORM, Rig, names, reset},
    script,
    timing::{Meter, Runs, Timing},
    verify,
    watch::Watch,
};

/// The floor has namespaces of its own, and takes turns with the operator, which is stopped meanwhile.
pub async fn run(Run { fleet, options, report }: Run<'_>) -> Result<()> {
    reset(fleet).await?;
    let rig = &Rig::real(fleet, options.clusters, options.namespaces);
    let bare = &Rig { namespaces: names("floor", options.namespaces), ..rig.clone() };
    Floor::new(bare, 16).supply_all().await?;
    let (mut process, _) = rig.cold_start(fleet, options).await?;

    let (mut floor, mut operator) = (Runs::default(), Runs::default());
    // Far enough apart to tell one run's tokens from the last's.
    let lifetimes = (14..).step_by(2);
    for (concurrency, hours) in options.concurrency.iter().zip(lifetimes) {
        process.terminate().await;
        floor.0.push(time(bare, options, hours, Floor::new(bare, *concurrency).renew(hours)).await?);
        process.restart();
        process.ready().await;
        Counters::when_quiet(rig).await?;
        operator.0.push(by_operator(rig, options, hours).await?);
    }
    drop(process);

    let (name, figure) = (format!("Renewing all {} tokens", rig.tokens()), (operator.best()?.seconds, "s"));
    let note = format!(
        "operator: {}\n    floor, at concurrency {:?}: {}",
        operator.describe()?,
        options.concurrency,
        floor.describe()?
    );
    report.row(&name, figure, Target::Within(1.3, "floor", floor.best()?.seconds), &note);

    let script = script::renew_one_cluster(fleet, bare, options).await? * rig.members.len() as f64;
    let note = format!("the script was timed on one cluster's {} tokens, and scaled", rig.namespaces.len());
    report.row(&format!("{name}, against the script"), figure, Target::Faster(30.0, "script", script), &note);
    Ok(())
}

pub async fn by_operator(rig: &Rig, options: &Options, hours: u64) -> Result<Timing> {
    let ttl = json!({ "spec": { "tokens": { "ttl": format!("{hours}h") } } });
    let change = async { rig.provisioner.merge(&Kind::PLATFORM.path("", PLATFORM), &ttl).await.map(drop) };
    time(rig, options, hours, change).await
}

/// From the start of `renew` until every token lasts about `hours`, which none did before.
async fn time(rig: &Rig, options: &Options, hours: u64, renew: impl Future<Output = Result<()>>) -> Result<Timing> {
    let mut watch = Watch::open(rig.on_members(&[Kind::SECRET])).await?;
    machine::settle(options.settle).await?;
    let least = Timestamp::now() + SignedDuration::from_hours(i64::try_from(hours)? - 1);
    let (meter, started) = (Meter::read()?, Instant::now());
    let renewed = watch.until(rig.tokens(), options.limit(), |_, secret| {
        let expires = secret["metadata"]["annotations"][EXPIRES_AT].as_str();
        expires.and_then(|time| time.parse::<Timestamp>().ok()).is_some_and(|time| time > least)
    });
    let ((), renewed) = tokio::try_join!(renew, renewed)?;
    let timing = meter.timing(started, renewed)?;
    verify::supplied(rig).await?;
    Ok(timing)
}
