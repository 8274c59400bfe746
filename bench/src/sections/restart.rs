//! Restarts and a failover on the simulated fleet.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{Fleet, NAMESPACE, Operator};
use tokio::try_join;

use super::latency::{self, PATIENCE};
use crate::{
    api::JSON,
    counters::Counters,
    kind::Kind,
    machine,
    options::Options,
    report::{Report, Target},
    rig::{PLATFORM, Rig, TOKEN_SECRET, start_operator},
    verify,
    watch::{Watch, is_ready},
};

/// Leaves `operator` as the replica that leads.
pub async fn run(fleet: &Fleet, rig: &Rig, operator: &mut Operator, options: &Options, report: &Report) -> Result<()> {
    let name = format!("Restart, {} simulated", rig.size());
    let (provisioner, last) = (&rig.provisioner, rig.members.last().context("there is no cluster")?);
    let alone = Rig { members: Vec::new(), ..rig.clone() };
    let on_members = async || last.json("GET", "/writes", JSON, None).await?.as_f64().context("no count");

    // A Platform's new generation is Ready only once every cluster has been read and found right.
    let (before, before_on_members) = (Counters::when_quiet(&alone).await?, on_members().await?);
    operator.terminate().await;
    provisioner.merge(&Kind::PLATFORM.path("", PLATFORM), &json!({ "spec": { "deletionBudget": 7 } })).await?;
    let mut watch = Watch::open([(provisioner, Kind::PLATFORM)]).await?;
    machine::settle(options.settle).await?;
    let started = Instant::now();
    operator.restart();
    let verified = watch.until(1, options.limit(), |_, platform| is_ready(platform, rig.members.len())).await?;
    let writes = Counters::when_quiet(&alone).await?.since(&before);
    let (mints, writes) = (writes.mints(), writes.writes().without("platforms").without("platforms/status"));
    report.row(
        &format!("{name}: until all is verified"),
        ((verified - started).as_secs_f64(), "s"),
        Target::AtMost(15.0),
        "",
    );
    // The new generation may have one Event.
    let others = writes.without("events").total();
    let written =
        (others + (writes.total() - others).saturating_sub(1) + mints) as f64 + on_members().await? - before_on_members;
    report.row(&format!("{name}: writes"), (written, "writes"), Target::AtMost(0.0), &writes.describe());
    report.row(&format!("{name}: peak memory"), (machine::peak_mib(operator.pid())?, "MiB"), Target::AtMost(350.0), "");

    operator.terminate().await;
    let restart = async {
        machine::settle(options.settle).await?;
        operator.restart();
        Ok(Instant::now())
    };
    catch_up(rig, options, report, &name, restart).await?;

    // Nobody leads until the Lease of the killed replica runs out.
    let mut standby = start_operator(fleet, options).await;
    standby.ready().await;
    std::mem::replace(operator, standby).kill();
    let takeover = async {
        let lease = format!("/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/chandler");
        let (killed, holder) = (Instant::now(), format!("{}_", operator.name));
        let has_it = |lease: Value| lease["spec"]["holderIdentity"].as_str().is_some_and(|it| it.starts_with(&holder));
        while !has_it(provisioner.json("GET", &lease, JSON, None).await?) {
            ensure!(killed.elapsed() < PATIENCE, "the other replica does not take the Lease");
            tokio::time::sleep(latency::GAP).await;
        }
        Ok(Instant::now())
    };
    catch_up(rig, options, report, &format!("Failover, {} simulated, with the Lease", rig.size()), takeover).await
}

/// While nobody leads, the last cluster loses one namespace, and the token of another. `lead` returns when someone began to.
async fn catch_up(
    rig: &Rig,
    options: &Options,
    report: &Report,
    name: &str,
    lead: impl Future<Output = Result<Instant>>,
) -> Result<()> {
    let (provisioner, last) = (&rig.provisioner, rig.members.last().context("there is no cluster")?);
    let [revoked, renewed, ..] = &rig.namespaces[..] else { anyhow::bail!("two namespaces are needed") };
    let reader = verify::reader(rig, last, revoked).await?;
    let others: Vec<_> = rig.members.iter().map(|it| it.name()).filter(|it| *it != last.name()).collect();
    provisioner.merge(&Kind::MANAGED.path("", revoked), &latency::placement(others.into())).await?;
    let token = Kind::SECRET.path(renewed, TOKEN_SECRET);
    last.json("DELETE", &token, JSON, None).await?;
    let started = lead.await?;
    let renewal = async {
        while last.status_of(&token).await? != 200 {
            ensure!(started.elapsed() < PATIENCE, "{} gets no token", last.name());
            tokio::time::sleep(latency::GAP).await;
        }
        Ok(Instant::now())
    };
    let (revocation, renewal) = try_join!(latency::refusal(&reader, revoked, latency::GAP), renewal)?;
    for (what, at) in [("revokes", revocation), ("renews", renewal)] {
        report.row(&format!("{name}: until it {what}"), ((at - started).as_secs_f64(), "s"), Target::AtMost(5.0), "");
    }
    let mut watch = Watch::open([(provisioner, Kind::MANAGED)]).await?;
    provisioner.merge(&Kind::MANAGED.path("", revoked), &latency::placement(Value::Null)).await?;
    watch
        .until(1, options.limit(), |_, it| it["metadata"]["name"] == *revoked && is_ready(it, rig.members.len()))
        .await
        .map(drop)
}
