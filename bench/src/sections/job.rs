//! The job that any fleet tool can do: namespaces with a quota and a binding, and no secrets.
//!
//! The time runs from the first write of a spec until the last object is seen on a member. The floor writes the same
//! specs, and each object as soon as its spec is stored.

use std::time::Instant;

use anyhow::Result;
use futures::future::try_join_all;
use serde_json::{Value, json};
use tokio::{time::sleep, try_join};

use super::{Run, latency::GAP};
use crate::{
    kind::{Kind, quota},
    machine,
    options::Options,
    report::{Samples, Target},
    rig::{PLATFORM, Rig, reset},
    timing::{Meter, Runs, Timing},
    verify,
    watch::Watch,
};

const NAME: &str = "team";
const SINGLE_CHANGES: usize = 40;

#[derive(Default)]
struct Results {
    supply: Runs,
    change_all: Runs,
    change_one: Samples,
}

/// Who turns a spec into objects.
#[derive(Clone, Copy, PartialEq)]
enum Doer {
    Operator,
    Floor,
}

fn binding(group: &str) -> Value {
    let role = json!({ "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view" });
    json!({ "roleRef": role, "subjects": [{ "apiGroup": "rbac.authorization.k8s.io", "kind": "Group", "name": group }] })
}

pub async fn run(Run { fleet, options, report }: Run<'_>) -> Result<()> {
    let rig = &Rig::real(fleet, options.clusters.min(3), options.namespaces);
    let empty = Rig { namespaces: Vec::new(), ..rig.clone() };
    let manifests = [
        Kind::QUOTA.object(NAME, quota("${{ string(ns.values.pods) }}")),
        Kind::BINDING.object(NAME, binding("${{ ns.name }}")),
    ];
    let resources = manifests.map(|manifest| json!({ "manifest": manifest }));
    let class = json!({ "spec": { "platform": PLATFORM, "values": { "pods": 0 }, "resources": resources } });

    let (mut ours, mut floor, mut peak) = (Results::default(), Results::default(), 0.0_f64);
    for concurrency in options.concurrency.iter().cycle().take(options.runs.max(options.concurrency.len())) {
        reset(fleet).await?;
        let members = rig.members.iter().map(|member| member.reconnect(*concurrency)).collect();
        measure(&Rig { members, ..rig.clone() }, options, Doer::Floor, &mut floor).await?;
        reset(fleet).await?;
        Kind::CLASS.apply(&rig.provisioner, "", NAME, class.clone()).await?;
        let (operator, _) = empty.cold_start(fleet, options).await?;
        measure(rig, options, Doer::Operator, &mut ours).await?;
        peak = peak.max(machine::peak_mib(operator.pid())?);
    }

    let name = format!("Quotas and bindings, {}", rig.size());
    for (what, ours, floor) in
        [("supply", &ours.supply, &floor.supply), ("change all", &ours.change_all, &floor.change_all)]
    {
        let note = format!("{}\n    floor: {}", ours.describe()?, floor.describe()?);
        let target = Target::Within(1.1, "floor", floor.best()?.seconds);
        report.row(&format!("{name}: {what}"), (ours.best()?.seconds, "s"), target, &note);
    }
    let (ours, floor) = (ours.change_one, floor.change_one);
    let note = format!("{}; floor: {}", ours.summary(), floor.summary());
    let target = Target::Within(1.5, "floor", floor.percentile(50));
    report.row(&format!("{name}: change one, median"), (ours.percentile(50), "ms"), target, &note);
    report.row(&format!("{name}: peak memory"), (peak, "MiB"), Target::AtMost(29.0), "");
    Ok(())
}

async fn measure(rig: &Rig, options: &Options, doer: Doer, results: &mut Results) -> Result<()> {
    results.supply.0.push(set_all(rig, options, doer, 1).await?);
    results.change_all.0.push(set_all(rig, options, doer, 2).await?);
    let mut watch = Watch::open(rig.on_members(&[Kind::QUOTA])).await?;
    machine::settle(options.settle).await?;
    for name in rig.namespaces.iter().take(SINGLE_CHANGES) {
        let started = Instant::now();
        let seen = watch.until(rig.members.len(), options.limit(), |_, it| it["metadata"]["namespace"] == *name);
        results.change_one.add(started, try_join!(set(rig, doer, name, 3), seen)?.1);
        sleep(GAP).await;
    }
    Ok(())
}

/// With one pod, the namespaces are new.
async fn set_all(rig: &Rig, options: &Options, doer: Doer, pods: usize) -> Result<Timing> {
    let kinds: &[Kind] = if pods == 1 { &[Kind::QUOTA, Kind::BINDING] } else { &[Kind::QUOTA] };
    let mut watch = Watch::open(rig.on_members(kinds)).await?;
    machine::settle(options.settle).await?;
    let (meter, started) = (Meter::read()?, Instant::now());
    let seen = watch.until(kinds.len() * rig.tokens(), options.limit(), |_, it| it["metadata"]["name"] == NAME);
    let (_, done) = try_join!(try_join_all(rig.namespaces.iter().map(|name| set(rig, doer, name, pods))), seen)?;
    let timing = meter.timing(started, done)?;
    verify::quotas(rig, pods).await?;
    Ok(timing)
}

async fn set(rig: &Rig, doer: Doer, name: &str, pods: usize) -> Result<()> {
    let spec = json!({ "platform": PLATFORM, "classes": [NAME], "values": { "pods": pods }, "secretStore": { "enabled": false } });
    Kind::MANAGED.apply(&rig.provisioner, "", name, json!({ "spec": spec })).await?;
    let writes = rig.members.iter().filter(|_| doer == Doer::Floor).map(async |member| {
        let quota = Kind::QUOTA.apply(member, name, NAME, quota(&pods.to_string()));
        if pods > 1 {
            return quota.await;
        }
        Kind::NAMESPACE.apply(member, "", name, json!({})).await?;
        try_join!(quota, Kind::BINDING.apply(member, name, NAME, binding(name))).map(drop)
    });
    try_join_all(writes).await.map(drop)
}
