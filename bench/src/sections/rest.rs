//! What the operator does when there is nothing to do.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use testbed::Operator;
use tokio::time::sleep;

use super::{Run, latency};
use crate::{counters::Counters, kind::Kind, machine, report::Target, rig::Rig, watch::Watch};

/// How long a restarted operator is observed: several of its probes of each cluster.
const AFTER_RESTART: u64 = 30;

pub async fn at_rest(run: Run<'_>, rig: &Rig, operator: &Operator, name: &str) -> Result<()> {
    let before = Counters::when_quiet(rig).await?;
    let (started, cpu) = (Instant::now(), machine::cpu_seconds(operator.pid())?);
    sleep(Duration::from_secs(run.options.rest)).await;
    let share = 100.0 * (machine::cpu_seconds(operator.pid())? - cpu) / started.elapsed().as_secs_f64();
    let name = format!("{name} for {} s", run.options.rest);
    silence(run, rig, &name, &before).await?;
    run.report.row(&format!("{name}: CPU"), (share, "% core"), Target::Under(1.0), "");
    Ok(())
}

pub async fn restart(run: Run<'_>, rig: &Rig, operator: &mut Operator) -> Result<()> {
    let before = Counters::when_quiet(rig).await?;
    operator.terminate().await;
    operator.restart();
    operator.ready().await;
    sleep(Duration::from_secs(run.options.rest.min(AFTER_RESTART))).await;
    silence(run, rig, "Across a restart", &before).await
}

async fn silence(Run { report, .. }: Run<'_>, rig: &Rig, name: &str, before: &Counters) -> Result<()> {
    let after = Counters::read(rig).await?;

    // Silence means something only if the operator is at work, and the counters would have shown it.
    let mut watch = Watch::open([(&rig.members[0], Kind::SECRET)]).await?;
    latency::delete_token(&rig.members[0], &rig.namespaces[0], &mut watch, 0).await?;
    let repair = Counters::when_quiet(rig).await?.since(&after);
    ensure!(repair.mints() > 0 && repair.writes().total() > 0, "the API servers did not count a repair");

    let sent = after.since(before);
    let writes = sent.writes();
    let figure = (writes.total() as f64, "writes");
    report.row(&format!("{name}: writes but the Lease"), figure, Target::AtMost(0.0), &writes.describe());
    report.row(&format!("{name}: tokens minted"), (sent.mints() as f64, "tokens"), Target::AtMost(0.0), "");
    Ok(())
}
