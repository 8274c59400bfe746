//! The binary that the image has, against the one that all else measures. Simulated clusters give the operator its
//! largest share of the work.

use anyhow::{Context, Result};

use super::start_fleet;
use crate::{
    options::Options,
    report::{Report, Target},
    rig::Rig,
    simulator::Simulator,
    timing::Runs,
};

pub async fn run(options: &Options, report: &Report) -> Result<()> {
    let operator = options.musl_operator.clone().context("no binary for musl: set --musl-operator")?;
    let with_musl = Options { operator, ..options.clone() };
    let (clusters, namespaces) = (options.simulated_clusters.div_ceil(10), options.simulated_namespaces);
    let (mut glibc, mut musl) = (Runs::default(), Runs::default());
    for _ in 0..options.runs {
        for (options, runs) in [(options, &mut glibc), (&with_musl, &mut musl)] {
            let (fleet, simulator) = (start_fleet(0).await, Simulator::start(clusters).await?);
            let rig = Rig::new(&fleet, simulator.endpoints.iter().cloned(), namespaces);
            runs.0.push(rig.cold_start(&fleet, options).await?.1);
        }
    }
    let note = format!("musl: {}\n    glibc: {}", musl.describe()?, glibc.describe()?);
    let target = Target::Within(1.1, "glibc", glibc.best()?.seconds);
    report.row(
        &format!("Cold start with musl, {clusters} x {namespaces} simulated"),
        (musl.best()?.seconds, "s"),
        target,
        &note,
    );
    Ok(())
}
