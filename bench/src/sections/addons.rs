//! kube-prometheus as one service on real clusters.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use testbed::{Manifests, Page, Site, scratch_dir, sha256};
use tokio::{process::Command, try_join};

use super::start_fleet;
use crate::{
    api::{Api, JSON},
    kind::Kind,
    machine,
    options::Options,
    report::{Report, Target},
    rig::{PLATFORM, Rig, platform},
    timing::{Meter, Runs, Timing},
    watch::{Watch, is_ready},
};

const SERVICE: &str = "addon";
const DEFINITION: &str = "CustomResourceDefinition";

fn service(source: &Value) -> Value {
    Kind::SERVICE.object(
        SERVICE,
        json!({ "spec": { "platform": PLATFORM, "enabled": true, "wait": false, "sources": [source] } }),
    )
}

/// Each run gets new servers, since one that has known a definition is quicker to take it again.
pub async fn kube_prometheus(options: &Options, report: &Report) -> Result<()> {
    let (site, content) = (Site::http().await, testbed::kube_prometheus());
    let (digest, url) = (sha256(&content), site.put("/stack.tar.gz", Page::Content(content)));
    let service = &service(&json!({ "name": SERVICE, "url": url, "digest": digest, "path": "manifests" }));
    let objects = &rendered(options, service).await?;

    let (mut ours, mut floors, mut peak) = (Runs::default(), Runs::default(), 0.0_f64);
    for run in 0..options.runs.max(options.concurrency.len()) {
        if let Some(concurrency) = options.concurrency.get(run) {
            let fleet = start_fleet(options.clusters).await;
            let rig = Rig::real(&fleet, options.clusters, 0);
            let members: Vec<_> = rig.members.iter().map(|member| member.reconnect(*concurrency)).collect();
            machine::settle(options.settle).await?;
            let (meter, started) = (Meter::read()?, Instant::now());
            try_join_all(members.iter().map(|member| install(member, objects))).await?;
            floors.0.push(meter.timing(started, Instant::now())?);
        }
        if run < options.runs {
            let fleet = start_fleet(options.clusters).await;
            let rig = Rig::real(&fleet, options.clusters, 0);
            let (operator, _) = rig.cold_start(&fleet, options).await?;
            ours.0.push(time_to_ready(&rig, options, service).await?);
            peak = peak.max(machine::peak_mib(operator.pid())?);
            let last = rig.members.last().context("there are clusters")?;
            try_join_all(objects.iter().map(async |object| last.send("GET", &path(object), JSON, None).await)).await?;
        }
    }
    let is_real = testbed::upstream_manifests("kube-prometheus-0.18.0.tar.gz").is_some();
    let what = if is_real { "kube-prometheus" } else { "A stand-in for kube-prometheus" };
    let name = format!("{what}, {} objects, to {} clusters", objects.len(), options.clusters);
    let note = format!("{}\n    floor: {}", ours.describe()?, floors.describe()?);
    report.row(&name, (ours.best()?.seconds, "s"), Target::Within(1.3, "floor", floors.best()?.seconds), &note);
    report.row("Its peak memory", (peak, "MiB"), Target::AtMost(96.0), "");
    Ok(())
}

pub async fn time_to_ready(rig: &Rig, options: &Options, service: &Value) -> Result<Timing> {
    let mut watch = Watch::open([(&rig.provisioner, Kind::SERVICE)]).await?;
    machine::settle(options.settle).await?;
    let (meter, started) = (Meter::read()?, Instant::now());
    let name = service["metadata"]["name"].as_str().context("a service has a name")?;
    Kind::SERVICE.apply(&rig.provisioner, "", name, service.clone()).await?;
    let ready = watch
        .until(1, options.limit(), |_, it| it["metadata"]["name"] == name && is_ready(it, rig.members.len()))
        .await?;
    meter.timing(started, ready)
}

/// The floor is handed the objects, so it neither fetches nor parses.
async fn rendered(options: &Options, service: &Value) -> Result<Vec<Value>> {
    let dir = scratch_dir("addon");
    let platform = Kind::PLATFORM.object(PLATFORM, platform("https://provisioner.example.com", ["one"].into_iter()));
    std::fs::write(dir.path().join("specs.yaml"), format!("{platform}\n---\n{service}\n"))?;
    let mut command = Command::new(options.operator.canonicalize()?);
    command.args(["render", "-f", "specs.yaml", "--out", "out"]);
    let output = command.env_clear().env("HOME", dir.path()).current_dir(dir.path()).output().await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let read =
        |name| std::fs::read_to_string(dir.path().join(format!("out/clusters/one/components/{name}/{name}.gen.yaml")));
    Ok([read("namespaces")?, read(SERVICE)?].iter().flat_map(|text| text.as_str().objects()).collect())
}

fn path(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let (api, kind) = (text("/apiVersion"), text("/kind").to_lowercase());
    let plural = match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None => format!("{kind}{}", if kind.ends_with('s') { "es" } else { "s" }),
    };
    let namespace = Some(text("/metadata/namespace")).filter(|it| !it.is_empty() && !kind.starts_with("cluster"));
    let within = namespace.map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
    format!("/{}/{api}{within}/{plural}/{}", if api == "v1" { "api" } else { "apis" }, text("/metadata/name"))
}

/// The Namespace first, and custom resources as soon as their definitions are served.
async fn install(member: &Api, objects: &[Value]) -> Result<()> {
    let is_custom = |object: &Value| {
        objects.iter().any(|it| it["kind"] == DEFINITION && it["spec"]["names"]["kind"] == object["kind"])
    };
    let all = async |which: &dyn Fn(&Value) -> bool| {
        try_join_all(objects.iter().filter(|it| which(it)).map(async |object| {
            let deadline = Instant::now() + Duration::from_secs(60);
            while let Err(error) = member.apply(&path(object), object).await {
                ensure!(is_custom(object) && Instant::now() < deadline, error);
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            Ok(())
        }))
        .await
    };
    all(&|it| it["kind"] == "Namespace").await?;
    let custom = async {
        all(&|it| it["kind"] == DEFINITION).await?;
        all(&is_custom).await
    };
    let is_built_in = |it: &Value| it["kind"] != "Namespace" && it["kind"] != DEFINITION && !is_custom(it);
    try_join!(custom, all(&is_built_in)).map(drop)
}
