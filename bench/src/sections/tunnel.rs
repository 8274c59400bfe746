//! Members behind tunnels, against the same members reached directly. Each relay is a process of its own.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::try_join_all;
use serde_json::json;
use testbed::{Fleet, NAMESPACE, Operator, RelayProcess, Route, TunnelPort, Wire, sha256};
use tokio::net::TcpStream;

use super::{Run, start_fleet};
use crate::{
    kind::Kind,
    machine,
    options::Options,
    report::{Report, Target},
    rig::{PLATFORM, Rig, platform, reset},
    simulator::Simulator,
    timing::{Meter, Runs},
    verify,
    watch::{Watch, is_ready},
};

/// Long enough for a heartbeat on every link, and for the allocator to give back what the start took.
const REST: Duration = Duration::from_secs(15);

/// Both are timed from the moment that the namespaces are declared to an operator whose members are connected.
pub async fn cold_supply(Run { fleet, options, report }: Run<'_>) -> Result<()> {
    let rig = &Rig::real(fleet, options.clusters, options.namespaces);
    let (mut direct, mut tunnelled) = (Runs::default(), Runs::default());
    for _ in 0..options.runs.min(2) {
        for (runs, has_tunnels) in [(&mut direct, false), (&mut tunnelled, true)] {
            reset(fleet).await?;
            let port = TunnelPort::reserve();
            let url = has_tunnels.then(|| format!("https://{}", port.address()));
            let _running = connect(fleet, rig, options, &port, url.as_deref()).await?;
            let mut watch = Watch::open([(&rig.provisioner, Kind::MANAGED)]).await?;
            machine::settle(options.settle.min(5)).await?;
            let (meter, started) = (Meter::read()?, Instant::now());
            try_join_all(rig.namespaces.iter().map(|name| rig.declare_namespace(name))).await?;
            let ready = watch.until(rig.namespaces.len(), options.limit(), |_, it| is_ready(it, rig.members.len()));
            runs.0.push(meter.timing(started, ready.await?)?);
            verify::supplied(rig).await?;
        }
    }
    let note = format!("through tunnels: {}\n    direct: {}", tunnelled.describe()?, direct.describe()?);
    let (name, target) =
        (format!("Cold supply through tunnels, {}", rig.size()), Target::Within(1.2, "direct", direct.best()?.seconds));
    report.row(&name, (tunnelled.best()?.seconds, "s"), target, &note);
    Ok(())
}

pub async fn idle(options: &Options, report: &Report) -> Result<()> {
    let (clusters, files) = (options.simulated_clusters, 3 * options.simulated_clusters + 256);
    ensure!(machine::open_file_limit()? >= files, "too few open files are allowed: run ulimit -n {files}");
    let prepare = async || {
        let (fleet, simulator) = (start_fleet(0).await, Simulator::start(clusters).await?);
        anyhow::Ok((Rig::new(&fleet, simulator.endpoints.clone(), 0), fleet, simulator))
    };
    let at_rest = async |operator: &Operator| {
        tokio::time::sleep(REST).await;
        machine::resident_mib(operator.pid())
    };
    let ports = [TunnelPort::reserve(), TunnelPort::reserve()];
    let direct = {
        let (rig, fleet, _simulator) = prepare().await?;
        let (operator, _) = connect(&fleet, &rig, options, &ports[0], None).await?;
        at_rest(&operator).await?
    };

    let (rig, fleet, _simulator) = prepare().await?;
    let balancer = Wire::to(&ports.each_ref().map(TunnelPort::address)).await;
    let url = format!("https://{}", balancer.address);
    let (mut leader, _relays) = connect(&fleet, &rig, options, &ports[0], Some(&url)).await?;
    let tunnelled = at_rest(&leader).await?;
    let note = format!("resident: {tunnelled:.0} MiB, against {direct:.0} MiB with the same members reached directly");
    report.row(&format!("What {clusters} idle tunnels add"), (tunnelled - direct, "MiB"), Target::AtMost(64.0), &note);

    let mut standby = start_operator(&fleet, options, &ports[1]).await;
    standby.ready().await;
    let mut watch = Watch::open([(&rig.provisioner, Kind::PLATFORM)]).await?;
    let killed = Instant::now();
    leader.kill();
    // A Platform's new generation is Ready only once every cluster has been read and found right.
    let edit = json!({ "spec": { "deletionBudget": 7 } });
    rig.provisioner.merge(&Kind::PLATFORM.path("", PLATFORM), &edit).await?;
    let is_back = |_, it: &serde_json::Value| it["spec"]["deletionBudget"] == 7 && is_ready(it, clusters);
    let listens = async {
        while TcpStream::connect(ports[1].address()).await.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        anyhow::Ok(killed.elapsed().as_secs_f64())
    };
    let (back, listens) = tokio::try_join!(watch.until(1, options.limit(), is_back), listens)?;
    let name = format!("From a killed leader until all {clusters} tunnelled members are verified");
    let note = format!(
        "the standby had the Lease and listened after {listens:.1} s; a balancer sends every other attempt to the dead replica"
    );
    report.row(&name, ((back - killed).as_secs_f64(), "s"), Target::AtMost(30.0), &note);
    Ok(())
}

async fn start_operator(fleet: &Fleet, options: &Options, port: &TunnelPort) -> Operator {
    let operator = fleet.operator(&options.operator).args(&["--tunnel-listen", &port.address().to_string()]);
    operator.route(Route::Direct).leader_election().start().await
}

/// Starts an operator, and waits until its members are Ready: through relays that dial `url`, if there is one.
async fn connect(
    fleet: &Fleet,
    rig: &Rig,
    options: &Options,
    port: &TunnelPort,
    url: Option<&str>,
) -> Result<(Operator, Vec<RelayProcess>)> {
    rig.store_kubeconfigs().await?;
    let operator = start_operator(fleet, options, port).await;
    let mut relays = Vec::new();
    if let Some(url) = url {
        let made = async || fleet.provisioner.secret_value(NAMESPACE, "chandler-tunnel-ca", "tls.crt").await;
        let ca = testbed::eventually("the operator has made its CA", made).await;
        for member in &rig.members {
            let (name, credential) = (member.name(), format!("the credential of {}", member.name()));
            let digest = sha256(credential.as_bytes());
            let patch = json!({ "stringData": { "tunnel.relay": digest.trim_start_matches("sha256:") } });
            rig.provisioner.merge(&Kind::SECRET.path(NAMESPACE, &format!("{name}-kubeconfig")), &patch).await?;
            let [url, ca, credential] = [url, &ca, &credential].map(|it| BASE64_STANDARD.encode(it));
            let secret = json!({ "data": { "url": url, "ca.crt": ca, "credential": credential } });
            let upstream = member.endpoint.url.split('/').nth(2).context("a member's URL has a host")?;
            relays.push(RelayProcess::start(&options.operator, &secret, &["--upstream", upstream], &[]));
        }
    }
    let mut declared = platform(&rig.provisioner.endpoint.url, rig.members.iter().map(|it| it.name()));
    for entry in declared["spec"]["clusters"].as_array_mut().into_iter().flatten() {
        // Behind a tunnel the default is Direct, which would be less work.
        entry["secretDelivery"] = "ExternalSecrets".into();
    }
    let mut watch = Watch::open([(&rig.provisioner, Kind::ROW)]).await?;
    Kind::PLATFORM.apply(&rig.provisioner, "", PLATFORM, declared).await?;
    let is_connected =
        |_, row: &serde_json::Value| is_ready(row, 1) && (row["status"]["tunnel"] == true) == url.is_some();
    watch.until(rig.members.len(), options.limit(), is_connected).await?;
    Ok((operator, relays))
}
