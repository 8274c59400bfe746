//! Fleet size: a real provisioner and simulated workload API servers.

use anyhow::{Result, ensure};
use testbed::NAMESPACE;

use super::{restart, start_fleet, view};
use crate::{
    api::JSON,
    counters::Counters,
    floor::Floor,
    kind::Kind,
    machine,
    options::Options,
    report::{Report, Target},
    rig::Rig,
    simulator::Simulator,
};

pub async fn run(options: &Options, report: &Report) -> Result<()> {
    let (clusters, namespaces) = (options.simulated_clusters, options.simulated_namespaces);
    let files = 3 * clusters + 256;
    ensure!(machine::open_file_limit()? >= files, "too few open files are allowed: run ulimit -n {files}");
    // Each run gets new servers, which is quicker than removing this many objects, and a trial to warm them.
    let prepare = async || {
        let (fleet, simulator) = (start_fleet(0).await, Simulator::start(clusters + TRIAL_CLUSTERS).await?);
        let (members, trial) = simulator.endpoints.split_at(clusters);
        let trial = Rig::new(&fleet, trial.iter().take(clusters).cloned(), 0);
        let concurrency = Floor::best_concurrency(&trial, namespaces.div_ceil(10), options).await?;
        anyhow::Ok((Rig::new(&fleet, members.to_vec(), namespaces), concurrency, fleet, simulator))
    };

    let (floor, concurrency) = {
        let (rig, concurrency, _fleet, _simulator) = prepare().await?;
        (rig.time_to_ready(options, Floor::new(&rig, concurrency).cold_start()).await?, concurrency)
    };
    report.progress(&format!("the floor took {:.1} s on simulated clusters; now the operator", floor.seconds));
    let (rig, _, fleet, _simulator) = prepare().await?;
    let alone = Rig { members: Vec::new(), ..rig.clone() };
    let before = Counters::read(&alone).await?;
    let (mut operator, timing) = rig.cold_start(&fleet, options).await?;

    let label = format!("{} simulated", rig.size());
    let note = format!(
        "operator: CPU: {}\n    floor, at concurrency {concurrency}: CPU: {}\n    the provisioner's requests, set-up included: {}",
        timing.describe_cpu(),
        floor.describe_cpu(),
        Counters::read(&alone).await?.since(&before).describe()
    );
    let target = Target::Within(1.3, "floor", floor.seconds);
    report.row(&format!("Cold start to all Ready, {label}"), (timing.seconds, "s"), target, &note);
    let peak = machine::peak_mib(operator.pid())?;
    report.row(&format!("Peak memory, {label}"), (peak, "MiB"), Target::AtMost(350.0), "");

    let mut largest = (0, String::new());
    for kind in [Kind::PLATFORM, Kind::MANAGED, Kind::ROW, Kind::REFRESH] {
        let measure = |object: &serde_json::Value| {
            let (status, whole) = (object["status"].to_string().len(), object.to_string().len());
            if status > largest.0 {
                let name = &object["metadata"]["name"];
                largest = (status, format!("{} {name}, which is {} KiB in all", kind.name, whole / 1024));
            }
        };
        rig.provisioner.each(&kind.path("", ""), JSON, measure).await?;
    }
    let maps = fleet.provisioner.list("ConfigMap", NAMESPACE).await;
    let ledger = maps.iter().map(|map| map.to_string().len()).max().unwrap_or(0);
    let note = format!("{}; the operator's largest ConfigMap is {} KiB", largest.1, ledger / 1024);
    report.row(&format!("Largest status, {label}"), (largest.0 as f64 / 1024.0, "KiB"), Target::Under(256.0), &note);
    report.attempt("restarts", restart::run(&fleet, &rig, &mut operator, options, report)).await;
    view::run(&fleet, &rig, &mut operator, options, report).await
}

/// Further simulated clusters, on which the floor tries each concurrency.
const TRIAL_CLUSTERS: usize = 100;
