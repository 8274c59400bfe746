//! The sections that share one supplied fleet: the baselines go first, then a reset, then the operator.

use std::time::Instant;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{MEMORY, Run, latency, rest};
use crate::{
    counters::Counters,
    floor::{EXPIRES_AT, Floor},
    kind::Kind,
    machine,
    options::{
        Options,
        Section::{self, *},
    },
    report::{Samples, Target},
    rig::{PLATFORM, Rig, reset},
    script, verify,
    watch::Watch,
};

pub const SECTIONS: [Section; 6] = [Cold, Renew, Drift, Revoke, Rest, NewNamespace];

/// Seconds, with the concurrency that gave them.
type Best = (f64, usize);

#[derive(Default)]
struct Baselines {
    cold: Option<Best>,
    renew: Option<Best>,
    script: Option<f64>,
    new_namespace: Option<Samples>,
}

pub async fn run(run: Run<'_>) -> Option<()> {
    let Run { fleet, options, report } = run;
    let rig = &Rig::real(fleet, options.clusters, options.namespaces);
    let baselines = baselines(run, rig).await.unwrap_or_default();

    let cold = async {
        reset(fleet).await?;
        let before = Counters::read(rig).await?;
        let (operator, seconds) = rig.cold_start(fleet, options).await?;
        if let Some((floor, concurrency)) = baselines.cold {
            let (sent, cpu) = (Counters::read(rig).await?.since(&before), machine::cpu_seconds(operator.pid())?);
            let note = format!(
                "floor at concurrency {concurrency}; the operator used {cpu:.1} s of CPU\n    \
                 by everyone, set-up included: {} mints, {}",
                sent.mints(),
                sent.writes().describe()
            );
            let name = format!("Cold start to all Ready, {}", rig.size());
            report.row(&name, (seconds, "s"), Target::Within(1.3, "floor", floor), &note);
        }
        Ok(operator)
    };
    let mut operator = report.attempt("the operator's cold start", cold).await?;

    if let Some((floor, concurrency)) = baselines.renew {
        let renew = async {
            let ttl = json!({ "spec": { "tokens": { "ttl": "24h" } } });
            let change = async { rig.provisioner.merge(&Kind::PLATFORM.path("", PLATFORM), &ttl).await.map(drop) };
            let figure = (time_renewal(rig, options, 24, change).await?, "s");
            let name = format!("Renewing all {} tokens", rig.tokens());
            report.row(
                &name,
                figure,
                Target::Within(1.3, "floor", floor),
                &format!("floor at concurrency {concurrency}"),
            );
            if let Some(script) = baselines.script {
                let note = format!("the script was timed on one cluster's {} tokens, and scaled", rig.namespaces.len());
                let target = Target::Faster(30.0, "script", script * rig.members.len() as f64);
                report.row(&format!("{name}, against the script"), figure, target, &note);
            }
            Ok(())
        };
        report.attempt("renewal", renew).await;
    }
    if options.wants(Drift) {
        report.attempt("drift repair", latency::drift(run, rig)).await;
    }
    if options.wants(Revoke) {
        report.attempt("revocation", latency::revocation(run, rig)).await;
    }
    if options.wants(Rest) {
        report.attempt("at rest", rest::at_rest(run, rig, &operator)).await;
    }
    let memory = async {
        let (name, peak) = (format!("Peak memory, {}", rig.size()), machine::peak_mib(operator.pid())?);
        report.row(&name, (peak, "MiB"), Target::AtMost(MEMORY), "over the cold start and the sections since");
        Ok(())
    };
    report.attempt("peak memory", memory).await;
    if options.wants(Rest) {
        report.attempt("restart", rest::restart(run, rig, &mut operator)).await;
    }
    // Last, because it leaves the fleet larger.
    if let Some(floor) = baselines.new_namespace {
        let declare = async |name: &str| rig.declare_namespace(name).await.map(|()| Instant::now());
        let samples = report.attempt("new namespaces", latency::new_namespaces(rig, options, declare)).await?;
        let name = format!("One new namespace usable on all {}, p99", rig.members.len());
        let note = format!("{}; floor: {}", samples.summary(), floor.summary());
        report.row(&name, (samples.percentile(99), "ms"), Target::Within(2.0, "floor", floor.percentile(99)), &note);
    }
    Some(())
}

async fn baselines(Run { fleet, options, report }: Run<'_>, rig: &Rig) -> Option<Baselines> {
    if !options.wants_any(&[Cold, Renew, NewNamespace]) {
        return None;
    }
    let cold = async {
        let concurrency = Floor::best_concurrency(rig, rig.namespaces.len().div_ceil(5), options).await?;
        reset(fleet).await?;
        Ok((rig.time_to_ready(options, Floor::new(rig, concurrency).cold_start()).await?, concurrency))
    };
    let cold = Some(report.attempt("the floor's cold start", cold).await?).filter(|_| options.wants(Cold));
    let mut baselines = Baselines { cold, ..Baselines::default() };
    if options.wants(Renew) {
        let renew = async {
            let mut times = Vec::new();
            for (hours, concurrency) in (24..).step_by(2).zip(&options.concurrency) {
                let floor = Floor::new(rig, *concurrency);
                times.push((time_renewal(rig, options, hours, floor.renew(hours)).await?, *concurrency));
            }
            times.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).context("no concurrency to try")
        };
        baselines.renew = report.attempt("the floor's renewal", renew).await;
        baselines.script = report.attempt("the script", script::renew_one_cluster(fleet, rig, options)).await;
    }
    if options.wants(NewNamespace) {
        // Enough that no write of one namespace waits for a turn.
        let floor = Floor::new(rig, rig.members.len() + 2);
        let supply = async |name: &str| {
            let started = Instant::now();
            floor.supply(name).await.map(|()| started)
        };
        let samples = latency::new_namespaces(rig, options, supply);
        baselines.new_namespace = report.attempt("the floor's new namespaces", samples).await;
    }
    Some(baselines)
}

/// The seconds from the start of `renew` until every token lasts about `hours`, which none did before.
async fn time_renewal(
    rig: &Rig,
    options: &Options,
    hours: u64,
    renew: impl Future<Output = Result<()>>,
) -> Result<f64> {
    let mut watch = Watch::open(rig.on_members(&[Kind::SECRET])).await?;
    machine::settle(options.settle).await?;
    let (started, least) = (Instant::now(), Timestamp::now() + SignedDuration::from_hours(i64::try_from(hours)? - 1));
    let renewed = watch.until(rig.tokens(), options.limit(), |_, secret| {
        let expires = secret["metadata"]["annotations"][EXPIRES_AT].as_str();
        expires.and_then(|time| time.parse::<Timestamp>().ok()).is_some_and(|time| time > least)
    });
    let ((), renewed) = tokio::try_join!(renew, renewed)?;
    verify::supplied(rig).await?;
    Ok((renewed - started).as_secs_f64())
}
