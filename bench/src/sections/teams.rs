//! A change of a class that many namespaces use, and a team's request.

use std::time::Instant;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::{Run, latency};
use crate::{
    counters::Counters,
    floor::Floor,
    kind::{Kind, quota},
    machine,
    options::Options,
    report::Target,
    rig::{PLATFORM, Rig, reset},
    timing::{Meter, Runs, Timing},
    verify,
    watch::{Watch, is_ready},
};

const CLASS: &str = "team";
/// The namespace from which the names of [`latency::new_namespaces`] may be asked for.
const TENANT: &str = "new";
/// The most requests that one class grants to one namespace.
const PER_CLASS: usize = 100;

/// A quota that reads the value `pods`, and a LimitRange that reads none.
fn class(pods: usize) -> Value {
    let limits = json!({ "spec": { "limits": [{ "type": "Container", "default": { "memory": "512Mi" } }] } });
    let manifests =
        [Kind::QUOTA.object(CLASS, quota("${{ string(ns.values.pods) }}")), Kind::LIMITS.object(CLASS, limits)];
    let resources = manifests.map(|manifest| json!({ "manifest": manifest }));
    json!({ "spec": { "platform": PLATFORM, "values": { "pods": pods }, "resources": resources } })
}

/// The floor changes the quotas of the same fleet, while no operator runs.
pub async fn class_change(Run { fleet, options, report }: Run<'_>) -> Result<()> {
    let rig = &Rig::real(fleet, options.clusters.min(3), 10 * options.namespaces);
    let count = rig.namespaces.len();
    reset(fleet).await?;
    let (mut operator, _) = rig.cold_start(fleet, options).await?;
    let mut watch = Watch::open([(&rig.provisioner, Kind::CLASS)]).await?;
    Kind::CLASS.apply(&rig.provisioner, "", CLASS, class(1)).await?;
    let member = json!({ "spec": { "platform": PLATFORM, "classes": [CLASS] } });
    try_join_all(rig.namespaces.iter().map(|name| Kind::MANAGED.apply(&rig.provisioner, "", name, member.clone())))
        .await?;
    watch.until(1, options.limit(), |_, class| class["status"]["readyNamespaces"] == count).await?;

    let (mut ours, mut floors, mut writes) = (Runs::default(), Runs::default(), Counters::default());
    for pods in (2..).take(options.runs) {
        let before = Counters::when_quiet(rig).await?;
        ours.0
            .push(time_change(rig, options, pods, Kind::CLASS.apply(&rig.provisioner, "", CLASS, class(pods))).await?);
        writes = Counters::when_quiet(rig).await?.since(&before).writes();
    }
    let peak = machine::peak_mib(operator.pid())?;
    operator.terminate().await;
    for (pods, concurrency) in (100..).zip(&options.concurrency) {
        let members: Vec<_> = rig.members.iter().map(|member| member.reconnect(*concurrency)).collect();
        let quotas = members.iter().flat_map(|member| rig.namespaces.iter().map(move |name| (member, name)));
        let change = async {
            let applies = quotas.map(|(member, name)| Kind::QUOTA.apply(member, name, CLASS, quota(&pods.to_string())));
            try_join_all(applies).await.map(drop)
        };
        floors.0.push(time_change(rig, options, pods, change).await?);
    }

    let name = format!("One value of a class, {}", rig.size());
    let note = format!("{}; {peak:.0} MiB\n    floor: {}", ours.describe()?, floors.describe()?);
    report.row(&name, (ours.best()?.seconds, "s"), Target::Within(1.3, "floor", floors.best()?.seconds), &note);
    let others = ["namespaceclasses", "namespaceclasses/status", "managednamespaces/status", "workloadclusters/status"];
    // The class's revision is a Secret, and its history a ConfigMap.
    let contents = others
        .iter()
        .chain(&["secrets", "configmaps"])
        .fold(writes.without("events"), |rest, other| rest.without(other));
    let (written, readers) = (contents.total() as f64, rig.tokens() as f64);
    report.row(
        "Its writes, but for statuses and the history",
        (written, "writes"),
        Target::Same("readers", readers),
        &writes.describe(),
    );
    Ok(())
}

/// From the start of `change` until every quota has changed.
async fn time_change(
    rig: &Rig,
    options: &Options,
    pods: usize,
    change: impl Future<Output = Result<()>>,
) -> Result<Timing> {
    let mut watch = Watch::open(rig.on_members(&[Kind::QUOTA])).await?;
    machine::settle(options.settle).await?;
    let (meter, started) = (Meter::read()?, Instant::now());
    let ((), done) = tokio::try_join!(change, watch.until(rig.tokens(), options.limit(), |_, _| true))?;
    let timing = meter.timing(started, done)?;
    verify::quotas(rig, pods).await?;
    Ok(timing)
}

/// Each request gets a store and a quota, on a fleet that is supplied already.
pub async fn requests(Run { fleet, options, report }: Run<'_>) -> Result<()> {
    let rig = &Rig::real(fleet, options.clusters, options.namespaces);
    reset(fleet).await?;
    Floor::new(rig, 16).supply_all().await?;
    let floor = Floor::new(rig, rig.members.len() + 2).with(Kind::QUOTA, CLASS, quota("20"));
    let supply = async |name: &str| {
        let started = Instant::now();
        floor.supply(name).await.map(|()| started)
    };
    let floor = latency::new_namespaces(rig, options, &[Kind::QUOTA], supply).await?;

    reset(fleet).await?;
    let _operator = rig.cold_start(fleet, options).await?;
    Kind::NAMESPACE.apply(&rig.provisioner, "", TENANT, json!({})).await?;
    let mut offer = class(10);
    offer["spec"]["resources"].as_array_mut().context("a class has resources")?.truncate(1);
    offer["spec"]["requests"] = json!({ "namespaceSelector": {}, "maxPerNamespace": PER_CLASS });
    let class_of = |sample: usize| format!("{CLASS}-{}", sample / PER_CLASS);
    for sample in (0..options.samples).step_by(PER_CLASS) {
        Kind::CLASS.apply(&rig.provisioner, "", &class_of(sample), offer.clone()).await?;
    }
    let mut watch = Watch::open([(&rig.provisioner, Kind::REQUEST)]).await?;
    let ask = async |name: &str| {
        let sample = name.rsplit('-').next().unwrap_or_default().parse()?;
        let spec = json!({ "spec": { "class": class_of(sample), "values": { "pods": 20 } } });
        Kind::REQUEST.apply(&rig.provisioner, TENANT, name, spec).await.map(|()| Instant::now())
    };
    let samples = latency::new_namespaces(rig, options, &[Kind::QUOTA], ask).await?;
    watch.until(options.samples, options.limit(), |_, request| is_ready(request, rig.members.len())).await?;

    let name = format!("One request usable on all {}, p99", rig.members.len());
    let note = format!("{}; floor: {}", samples.summary(), floor.summary());
    report.row(&name, (samples.percentile(99), "ms"), Target::Within(2.0, "floor", floor.percentile(99)), &note);
    Ok(())
}
