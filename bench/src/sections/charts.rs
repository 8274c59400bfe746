//! One chart on many simulated clusters: what they share, and what each adds.

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use testbed::{Fleet, NAMESPACE};

use super::{addons::time_to_ready, releases::helm_runs, start_fleet};
use crate::{
    api::JSON,
    kind::Kind,
    machine,
    options::Options,
    report::{Report, Target},
    repository::Repository,
    rig::{PLATFORM, Rig},
    simulator::Simulator,
    timing::Timing,
};

/// The plain chart is this many ConfigMaps of this size.
pub const PARTS: usize = 10;
const PART_KIB: usize = 200;

/// A chart of [`PARTS`] ConfigMaps of this size. Returns its entry for `sources`.
pub fn publish_plain(repository: &mut Repository, kib: usize) -> Value {
    let template = format!(
        "{{{{ range until {PARTS} }}}}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: part-{{{{ . }}}}}}\n\
         data: {{text: {{{{ repeat {} $.Values.letter }}}}}}\n{{{{ end }}}}\n",
        kib << 10
    );
    let (_, mut source) = repository.publish("parts", "1.0.0", &template);
    source["helm"]["values"] = json!({ "letter": "x" });
    source
}

pub async fn run(options: &Options, report: &Report) -> Result<()> {
    let clusters = options.simulated_clusters.div_ceil(10).max(2);
    let (fleet, simulator) = (start_fleet(0).await, Simulator::start(clusters).await?);
    let (rig, mut repository) = (Rig::new(&fleet, simulator.endpoints.clone(), 0), Repository::start().await);
    let (operator, _) = rig.cold_start(&fleet, options).await?;
    let before = machine::peak_mib(operator.pid())?;
    let source = publish_plain(&mut repository, PART_KIB);
    let (timing, [one, all]) = spread(&fleet, &rig, options, &source, "configmaps/part-0").await?;
    let added = machine::peak_mib(operator.pid())? - before;

    let (name, note) = (format!("One chart on {clusters} simulated clusters"), format!("{:.1} s", timing.seconds));
    let fetches = repository.visits("/parts-1.0.0.tgz") as f64;
    report.row(&format!("{name}: fetches"), (fetches, "times"), Target::Same("once", 1.0), &note);
    report.row(&format!("{name}: runs of Helm"), (helm_runs(&operator) as f64, "times"), Target::Same("once", 1.0), "");
    report.row(&format!("{name}: stored"), (all.renders, "KiB"), Target::Same("on one", one.renders), "");
    let copies = (clusters * PARTS * PART_KIB) as f64 / 1024.0;
    report.row(&format!("{name}: memory added"), (added, "MiB"), Target::Within(0.25, "a copy for each", copies), "");

    let (_, source) = repository.publish("generating", "1.0.0", include_str!("../../charts/generating.yaml"));
    let (timing, [one, all]) = spread(&fleet, &rig, options, &source, "secrets/login").await?;
    let each = (all.everything - one.everything) / (clusters - 1) as f64;
    let note = format!("a password, a certificate and 40 ConfigMaps; {:.1} s", timing.seconds);
    report.row("With randomness and lookup: stored for each", (each, "KiB"), Target::Under(20.0), &note);
    Ok(())
}

/// KiB of the objects in the operator's namespace, as JSON.
struct Stored {
    renders: f64,
    everything: f64,
}

/// Puts the source on one cluster, and then on all. Returns how long the second took, and what is stored after each.
async fn spread(
    fleet: &Fleet,
    rig: &Rig,
    options: &Options,
    source: &Value,
    object: &str,
) -> Result<(Timing, [Stored; 2])> {
    let name = source["name"].as_str().unwrap_or_default();
    let spec = json!({ "platform": PLATFORM, "enabled": true, "wait": false, "sources": [source] });
    let mut service = Kind::SERVICE.object(name, json!({ "spec": spec }));
    service["spec"]["clusterNames"] = json!([rig.members[0].name()]);
    time_to_ready(&Rig { members: rig.members[..1].to_vec(), ..rig.clone() }, options, &service).await?;
    let one = stored(fleet).await?;
    service["spec"]["clusterNames"] = rig.members.iter().map(|it| it.name()).collect();
    let timing = time_to_ready(rig, options, &service).await?;
    let path = format!("/api/v1/namespaces/default/{object}");
    try_join_all(rig.members.iter().map(|it| it.send("GET", &path, JSON, None))).await?;
    Ok((timing, [one, stored(fleet).await?]))
}

async fn stored(fleet: &Fleet) -> Result<Stored> {
    let mut all = fleet.provisioner.list("Secret", NAMESPACE).await;
    all.extend(fleet.provisioner.list("ConfigMap", NAMESPACE).await);
    let kib = |object: &Value| object.to_string().len() as f64 / 1024.0;
    let renders = all.iter().filter(|it| it["metadata"]["labels"]["chandler.dev/renders"].is_string()).map(kib).sum();
    ensure!(renders > 0.0, "no stored render was found");
    Ok(Stored { renders, everything: all.iter().map(kib).sum() })
}
