//! A fleet with a class, requests, both deliveries, a chart and a staged rollout: from nothing, at rest, and for hours.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::try_join_all;
use serde_json::{Value, json};
use testbed::{Fleet, Operator};
use tokio::{time::sleep, try_join};

use super::{Run, charts, rest};
use crate::{
    api::Api,
    floor::Floor,
    kind::{Kind, quota},
    machine,
    options::Options,
    report::Target,
    repository::Repository,
    rig::{PLATFORM, Rig, STORE, names, platform, reset, start_operator},
    timing::{Meter, Runs, Timing},
    verify,
    watch::{Watch, is_ready},
};

const CLASS: &str = "team";
const TENANT: &str = "shop";
const SOURCE: &str = "database";
const SERVICES: [&str; 2] = ["chart", "staged"];
const STAGED_PARTS: usize = 10;
const CHART_PART_KIB: usize = 20;
/// A soak's memory may grow until then.
const WARM_UP: Duration = Duration::from_mins(10);
const EDIT_GAP: Duration = Duration::from_millis(500);

struct Mix {
    /// With the namespaces that have a spec of their own.
    rig: Rig,
    requested: Vec<String>,
    chart: Value,
    _repository: Repository,
}

fn password(version: usize) -> Value {
    json!({ "data": { "password": BASE64_STANDARD.encode(version.to_string()) } })
}

fn staged_part(version: usize) -> Value {
    json!({ "metadata": { "namespace": "default" }, "data": { "version": version.to_string() } })
}

/// Every other namespace has its Secret delivered through ESO.
fn is_direct(at: usize) -> bool {
    at.is_multiple_of(2)
}

impl Mix {
    async fn new(fleet: &Fleet, clusters: usize, namespaces: usize) -> Self {
        let (mut repository, requests) = (Repository::start().await, namespaces.div_ceil(10));
        let (rig, chart) =
            (Rig::real(fleet, clusters, namespaces - requests), charts::publish_plain(&mut repository, CHART_PART_KIB));
        Self { rig, requested: names(TENANT, requests), chart, _repository: repository }
    }

    fn whole(&self) -> Rig {
        Rig { namespaces: [&self.rig.namespaces[..], &self.requested].concat(), ..self.rig.clone() }
    }

    async fn declare(&self) -> Result<()> {
        let provisioner = &self.rig.provisioner;
        self.rig.store_kubeconfigs().await?;
        let mut spec = platform(&provisioner.endpoint.url, self.rig.members.iter().map(Api::name));
        spec["spec"]["clusters"][0]["labels"] = json!({ "canary": "yes" });
        Kind::PLATFORM.apply(provisioner, "", PLATFORM, spec).await?;
        let resources = [json!({ "manifest": Kind::QUOTA.object(CLASS, quota("${{ string(ns.values.pods) }}")) })];
        let offer = json!({ "namespaceSelector": {}, "maxPerNamespace": 100 });
        let class = json!({ "platform": PLATFORM, "values": { "pods": 1 }, "resources": resources, "requests": offer });
        Kind::CLASS.apply(provisioner, "", CLASS, json!({ "spec": class })).await?;
        Kind::NAMESPACE.apply(provisioner, "", TENANT, json!({})).await?;
        try_join_all(self.requested.iter().map(|name| self.request(name, 1))).await?;
        try_join_all(self.rig.namespaces.iter().enumerate().map(async |(at, name)| {
            Kind::NAMESPACE.apply(provisioner, "", name, json!({})).await?;
            Kind::SECRET.apply(provisioner, name, SOURCE, password(0)).await?;
            self.declare_namespace(at, 1).await
        }))
        .await?;
        let chart = json!({ "platform": PLATFORM, "enabled": true, "sources": [self.chart] });
        Kind::SERVICE.apply(provisioner, "", SERVICES[0], json!({ "spec": chart })).await?;
        self.stage(0).await
    }

    async fn declare_namespace(&self, at: usize, pods: usize) -> Result<()> {
        let secrets = [json!({ "name": SOURCE, "delivery": if is_direct(at) { "Direct" } else { "ExternalSecrets" } })];
        let (values, store) = (json!({ "pods": pods }), json!({ "access": "Namespace" }));
        let spec = json!({ "platform": PLATFORM, "classes": [CLASS], "values": values, "secretStore": store, "secrets": secrets });
        Kind::MANAGED.apply(&self.rig.provisioner, "", &self.rig.namespaces[at], json!({ "spec": spec })).await
    }

    async fn request(&self, name: &str, pods: usize) -> Result<()> {
        let spec = json!({ "spec": { "class": CLASS, "values": { "pods": pods } } });
        Kind::REQUEST.apply(&self.rig.provisioner, TENANT, name, spec).await
    }

    async fn stage(&self, version: usize) -> Result<()> {
        let part = |name: &String| json!({ "manifest": Kind::CONFIG_MAP.object(name, staged_part(version)) });
        let stages = json!([{ "name": "canary", "clusterSelector": { "matchLabels": { "canary": "yes" } } }, { "name": "prod" }]);
        let resources: Vec<_> = names("staged", STAGED_PARTS).iter().map(part).collect();
        let spec =
            json!({ "platform": PLATFORM, "enabled": true, "rollout": { "stages": stages }, "resources": resources });
        Kind::SERVICE.apply(&self.rig.provisioner, "", SERVICES[1], json!({ "spec": spec })).await
    }

    /// `start` returns the moment at which the work began.
    async fn time_to_ready(&self, options: &Options, start: impl Future<Output = Result<Instant>>) -> Result<Timing> {
        self.declare().await?;
        let whole = self.whole();
        let kinds = [Kind::PLATFORM, Kind::MANAGED, Kind::ROW, Kind::SERVICE];
        let mut watch = Watch::open(kinds.map(|kind| (&whole.provisioner, kind))).await?;
        machine::settle(options.settle).await?;
        let objects = 1 + whole.namespaces.len() + whole.members.len() + SERVICES.len();
        let meter = Meter::read()?;
        let (started, ready) =
            try_join!(start, watch.until(objects, options.limit(), |_, it| is_ready(it, whole.members.len())))?;
        let timing = meter.timing(started, ready)?;
        verify::supplied(&whole).await?;
        Ok(timing)
    }

    async fn by_operator(&self, fleet: &Fleet, options: &Options) -> Result<(Operator, Timing)> {
        let mut operator = None;
        let start = async {
            operator = Some(start_operator(fleet, options).await);
            Ok(Instant::now())
        };
        let timing = self.time_to_ready(options, start).await?;
        Ok((operator.context("the operator was not started")?, timing))
    }

    /// It is handed the chart's objects, and has no stages.
    async fn by_floor(&self, concurrency: usize) -> Result<Instant> {
        let (started, floor) =
            (Instant::now(), Floor::new(&self.whole(), concurrency).with(Kind::QUOTA, CLASS, quota("1")));
        let Rig { provisioner, members, .. } = floor.rig();
        let grant = async |name: &String| {
            Kind::MANAGED.apply(provisioner, "", name, json!({ "spec": { "platform": PLATFORM } })).await
        };
        try_join_all(self.requested.iter().map(grant)).await?;
        let text = json!({ "data": { "text": "x".repeat(CHART_PART_KIB << 10) } });
        let (chart, staged) = (names("part", charts::PARTS), names("staged", STAGED_PARTS));
        let parts =
            chart.iter().map(|name| (name, text.clone())).chain(staged.iter().map(|name| (name, staged_part(0))));
        let services = parts.flat_map(|(name, content)| {
            members.iter().map(move |it| Kind::CONFIG_MAP.apply(it, "default", name, content.clone()))
        });
        let external =
            json!({ "spec": { "secretStoreRef": { "name": STORE }, "dataFrom": [{ "extract": { "key": SOURCE } }] } });
        let copy = async |(at, name): (usize, &String), member| match is_direct(at) {
            true => Kind::SECRET.apply(member, name, SOURCE, password(0)).await,
            false => Kind::EXTERNAL_SECRET.apply(member, name, SOURCE, external.clone()).await,
        };
        try_join!(floor.cold_start(), try_join_all(services))?;
        try_join_all(
            self.rig
                .namespaces
                .iter()
                .enumerate()
                .flat_map(|it| members.iter().map(move |member| (it, member)))
                .map(|(it, member)| copy(it, member)),
        )
        .await?;
        try_join_all(SERVICES.map(|name| floor.report_ready(Kind::SERVICE, name))).await?;
        Ok(started)
    }
}

pub async fn run(run @ Run { fleet, options, report }: Run<'_>) -> Result<()> {
    let mix = Mix::new(fleet, options.clusters, options.namespaces).await;
    let (mut ours, mut floors, mut running, mut peak) = (Runs::default(), Runs::default(), None, 0.0_f64);
    for concurrency in &options.concurrency {
        drop(running.take());
        reset(fleet).await?;
        floors.0.push(mix.time_to_ready(options, mix.by_floor(*concurrency)).await?);
        reset(fleet).await?;
        let (operator, timing) = mix.by_operator(fleet, options).await?;
        peak = peak.max(machine::peak_mib(operator.pid())?);
        ours.0.push(timing);
        running = Some(operator);
    }
    let name = format!("A mixed fleet, {}", mix.whole().size());
    let note = format!("{}\n    floor: {}", ours.describe()?, floors.describe()?);
    report.row(
        &format!("{name}: cold start"),
        (ours.best()?.seconds, "s"),
        Target::Within(1.3, "floor", floors.best()?.seconds),
        &note,
    );
    report.row(&format!("{name}: peak memory"), (peak, "MiB"), Target::AtMost(96.0), "");
    rest::at_rest(run, &mix.rig, &running.context("nothing was run")?, &format!("{name}, at rest")).await
}

/// Edits, rotations, rollouts and renewals, with no value used twice.
pub async fn soak(Run { fleet, options, report }: Run<'_>) -> Result<()> {
    let mix = Mix::new(fleet, options.clusters.min(3), options.namespaces).await;
    reset(fleet).await?;
    let (operator, _) = mix.by_operator(fleet, options).await?;
    let (Rig { provisioner, namespaces, .. }, started) = (&mix.rig, Instant::now());
    let (length, mut minutes) = (Duration::from_mins(options.soak), Vec::<f64>::new());
    let mut steps = 2..;
    while let Some(step) = steps.next().filter(|_| started.elapsed() < length) {
        let at = step / 4 % namespaces.len();
        match (step % 4, step % 40) {
            (_, 3) => mix.stage(step).await?,
            (_, 23) => {
                let tokens = json!({ "spec": { "tokens": { "ttl": format!("{}m", 720 + step / 4000) } } });
                provisioner.merge(&Kind::PLATFORM.path("", PLATFORM), &tokens).await.map(drop)?;
            }
            (0, _) => mix.declare_namespace(at, step).await?,
            (1, _) => mix.request(&mix.requested[at % mix.requested.len()], step).await?,
            _ => Kind::SECRET.apply(provisioner, &namespaces[at], SOURCE, password(step)).await?,
        }
        sleep(EDIT_GAP).await;
        let (minute, resident) = (started.elapsed().as_secs() as usize / 60, machine::resident_mib(operator.pid())?);
        minutes.resize(minutes.len().max(minute + 1), 0.0);
        minutes[minute] = resident.max(minutes[minute]);
    }
    verify::supplied(&mix.whole()).await?;
    let warm = (WARM_UP.min(length / 2).as_secs() / 60).max(1) as usize;
    let most = |minutes: &[f64]| minutes.iter().copied().fold(0.0, f64::max);
    let name = format!("Memory after {warm} of {} minutes of edits", options.soak);
    let note = format!("{} edits; the most in each minute: {minutes:.1?}", steps.start - 3);
    report.row(
        &name,
        (most(&minutes[warm..]), "MiB"),
        Target::Within(1.05, "until then", most(&minutes[..warm])),
        &note,
    );
    Ok(())
}
