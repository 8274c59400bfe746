//! From nothing to all Ready. The floor and the operator take turns, so that a slow minute slows both.

use anyhow::Result;

use super::Run;
use crate::{
    counters::Counters,
    floor::Floor,
    report::Target,
    rig::{Rig, reset},
    timing::Runs,
};

pub async fn run(Run { fleet, options, report }: Run<'_>) -> Result<()> {
    let rig = &Rig::real(fleet, options.clusters, options.namespaces);
    let concurrency = Floor::best_concurrency(rig, rig.namespaces.len().div_ceil(5), options).await?;
    let (mut floor, mut operator, mut sent) = (Runs::default(), Runs::default(), Counters::default());
    for _ in 0..options.runs {
        reset(fleet).await?;
        floor.0.push(rig.time_to_ready(options, Floor::new(rig, concurrency).cold_start()).await?);
        reset(fleet).await?;
        let before = Counters::read(rig).await?;
        let (_running, timing) = rig.cold_start(fleet, options).await?;
        operator.0.push(timing);
        sent = Counters::read(rig).await?.since(&before);
    }
    let note = format!(
        "operator: {}\n    floor, at concurrency {concurrency}: {}\n    \
         by everyone in the operator's last run, set-up included: {} mints, {}",
        operator.describe()?,
        floor.describe()?,
        sent.mints(),
        sent.writes().describe()
    );
    let target = Target::Within(1.15, "floor", floor.best()?.seconds);
    report.row(&format!("Cold start to all Ready, {}", rig.size()), (operator.best()?.seconds, "s"), target, &note);
    Ok(())
}
