//! The sections that share one supplied fleet: the floor goes first, then a reset, then the operator.

use std::time::Instant;

use anyhow::Result;

use super::{MEMORY, Run, latency, renewal, rest};
use crate::{
    floor::Floor,
    machine,
    options::Section::{self, *},
    report::{Samples, Target},
    rig::{Rig, reset},
};

pub const SECTIONS: [Section; 4] = [Drift, Revoke, Rest, NewNamespace];

pub async fn run(run: Run<'_>) -> Option<()> {
    let Run { fleet, options, report } = run;
    let rig = &Rig::real(fleet, options.clusters, options.namespaces);
    let mut floor = None;
    if options.wants(NewNamespace) {
        floor = report.attempt("the floor's new namespaces", floor_samples(run, rig)).await;
    }

    let supply = async {
        reset(fleet).await?;
        let (operator, _) = rig.cold_start(fleet, options).await?;
        // So that the peak of memory covers one.
        renewal::by_operator(rig, options, 24).await?;
        Ok(operator)
    };
    let mut operator = report.attempt("the operator supplies the fleet", supply).await?;
    if options.wants(Drift) {
        report.attempt("drift repair", latency::drift(run, rig)).await;
    }
    if options.wants(Revoke) {
        report.attempt("revocation", latency::revocation(run, rig)).await;
    }
    if options.wants(Rest) {
        report.attempt("at rest", rest::at_rest(run, rig, &operator, "At rest")).await;
    }
    let memory = async {
        let (name, peak) = (format!("Peak memory, {}", rig.size()), machine::peak_mib(operator.pid())?);
        report.row(&name, (peak, "MiB"), Target::AtMost(MEMORY), "over a cold start, a renewal and the sections since");
        Ok(())
    };
    report.attempt("peak memory", memory).await;
    if options.wants(Rest) {
        report.attempt("restart", rest::restart(run, rig, &mut operator)).await;
    }
    // Last, because it leaves the fleet larger.
    if let Some(floor) = floor {
        let declare = async |name: &str| rig.declare_namespace(name).await.map(|()| Instant::now());
        let samples = report.attempt("new namespaces", latency::new_namespaces(rig, options, &[], declare)).await?;
        let name = format!("One new namespace usable on all {}, p99", rig.members.len());
        let note = format!("{}; floor: {}", samples.summary(), floor.summary());
        report.row(&name, (samples.percentile(99), "ms"), Target::Within(2.0, "floor", floor.percentile(99)), &note);
    }
    Some(())
}

async fn floor_samples(Run { fleet, options, .. }: Run<'_>, rig: &Rig) -> Result<Samples> {
    reset(fleet).await?;
    Floor::new(rig, 16).supply_all().await?;
    // Enough that no write of one namespace waits for a turn.
    let floor = Floor::new(rig, rig.members.len() + 2);
    let supply = async |name: &str| {
        let started = Instant::now();
        floor.supply(name).await.map(|()| started)
    };
    latency::new_namespaces(rig, options, &[], supply).await
}
