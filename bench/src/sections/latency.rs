//! How long one change takes on a supplied fleet. Samples are taken one at a time, each on another object.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::Run;
use crate::{
    api::{Api, JSON, key},
    kind::Kind,
    machine,
    options::Options,
    report::{Report, Samples, Target},
    rig::{Rig, STORE, TOKEN_SECRET, names},
    verify,
    watch::{Watch, is_ready, version},
};

/// The target for a revocation on a quiet fleet, in milliseconds.
pub const REVOCATION: f64 = 50.0;
/// The most that one sample may take.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// Between samples, so that what follows one change is not charged to the next.
pub const GAP: Duration = Duration::from_millis(50);
/// Between the reads that wait for a refusal.
const POLL: Duration = Duration::from_millis(2);

/// `start` brings a namespace about, and returns the moment from which it is timed. Beside its store and token, it has
/// one object of each kind in `more`.
pub async fn new_namespaces(
    rig: &Rig,
    options: &Options,
    more: &[Kind],
    start: impl AsyncFn(&str) -> Result<Instant>,
) -> Result<Samples> {
    let access = [Kind::ROLE, Kind::BINDING].map(|kind| (&rig.provisioner, kind));
    let kinds = [&[Kind::SECRET, Kind::STORE], more].concat();
    let mut watch = Watch::open(rig.on_members(&kinds).chain(access)).await?;
    let (mut samples, namespaces) = (Samples::default(), names("new", options.samples));
    machine::settle(options.settle).await?;
    for (name, member) in namespaces.iter().zip(rig.members.iter().cycle()) {
        let started = start(name).await?;
        let objects = kinds.len() * rig.members.len() + access.len();
        let usable = watch.until(objects, PATIENCE, |_, object| object["metadata"]["namespace"] == *name).await?;
        samples.add(started, usable);
        sleep(GAP).await;
        verify::reader(rig, member, name).await?;
    }
    verify::supplied(&Rig { namespaces, ..rig.clone() }).await?;
    Ok(samples)
}

/// Half of the samples delete a token's Secret, and half point a store elsewhere.
pub async fn drift(Run { options, report, .. }: Run<'_>, rig: &Rig) -> Result<()> {
    let mut watch = Watch::open(rig.on_members(&[Kind::SECRET, Kind::STORE])).await?;
    let (mut samples, sources) = (Samples::default(), 2 * rig.members.len());
    machine::settle(options.settle).await?;
    for sample in 0..options.samples {
        let (source, namespace) = (sample % sources, &rig.namespaces[sample / sources % rig.namespaces.len()]);
        let member = &rig.members[source / 2];
        let (disturbed, repaired) = match source % 2 {
            0 => delete_token(member, namespace, &mut watch, source).await?,
            _ => redirect_store(member, namespace, &mut watch, source).await?,
        };
        samples.add(disturbed, repaired);
        sleep(GAP).await;
    }
    verify::supplied(rig).await?;
    report.row("Drift repair, p99", (samples.percentile(99), "ms"), Target::AtMost(100.0), &samples.summary());
    Ok(())
}

/// Returns when the Secret was gone, and when `source` showed its successor.
pub async fn delete_token(
    member: &Api,
    namespace: &str,
    watch: &mut Watch,
    source: usize,
) -> Result<(Instant, Instant)> {
    let answer = member.json("DELETE", &Kind::SECRET.path(namespace, TOKEN_SECRET), JSON, None).await?;
    let (disturbed, wanted) = (Instant::now(), format!("{namespace}/{TOKEN_SECRET}"));
    let uid = answer["details"]["uid"].as_str().context("a deletion names the UID")?;
    let successor = |from, secret: &Value| from == source && key(secret) == wanted && secret["metadata"]["uid"] != uid;
    Ok((disturbed, watch.until(1, PATIENCE, successor).await?))
}

async fn redirect_store(member: &Api, namespace: &str, watch: &mut Watch, source: usize) -> Result<(Instant, Instant)> {
    let patch = json!({ "spec": { "provider": { "kubernetes": { "remoteNamespace": "elsewhere" } } } });
    let answer = member.merge(&Kind::STORE.path(namespace, STORE), &patch).await?;
    let disturbed = Instant::now();
    let restored = |from, store: &Value| {
        let later = from == source && key(store) == key(&answer) && version(store) > version(&answer);
        later && store["spec"]["provider"]["kubernetes"]["remoteNamespace"] == namespace
    };
    Ok((disturbed, watch.until(1, PATIENCE, restored).await?))
}

/// Returns when the reader was first refused.
pub async fn refusal(reader: &Api, namespace: &str, poll: Duration) -> Result<Instant> {
    let started = Instant::now();
    while verify::may_read(reader, namespace).await? {
        ensure!(started.elapsed() < PATIENCE, "a revoked token still reads {namespace}");
        sleep(poll).await;
    }
    Ok(Instant::now())
}

pub async fn revocation(Run { options, report, .. }: Run<'_>, rig: &Rig) -> Result<()> {
    machine::settle(options.settle).await?;
    revocations(rig, options, std::future::pending()).await?.report(report, "Revocation", REVOCATION);
    Ok(())
}

#[derive(Default)]
pub struct Revocations {
    refusals: Samples,
    /// The edits of the placement. They show what one write to the provisioner took at the time.
    edits: Samples,
}

impl Revocations {
    pub fn report(&self, report: &Report, name: &str, most: f64) {
        let note = format!("{}; the edit alone: {}", self.refusals.summary(), self.edits.summary());
        report.row(&format!("{name}, p99"), (self.refusals.percentile(99), "ms"), Target::AtMost(most), &note);
    }
}

/// The patch that places a namespace on the named clusters, or for null on all. The API server refuses a patch that
/// merely takes the names out.
pub fn placement(names: Value) -> Value {
    let selector = names.is_null().then(|| json!({}));
    json!({ "spec": { "clusterNames": names, "clusterSelector": selector } })
}

/// Each sample takes one cluster out of one namespace's placement, until `work` is done. All are put back afterwards.
pub async fn revocations(rig: &Rig, options: &Options, work: impl Future<Output = Result<()>>) -> Result<Revocations> {
    let (clusters, count) = (rig.members.len(), options.samples.min(rig.tokens()));
    let place = async |namespace: &str, names: Value| {
        rig.provisioner.merge(&Kind::MANAGED.path("", namespace), &placement(names)).await
    };
    let (mut samples, mut touched) = (Revocations::default(), BTreeSet::new());
    let sampling = async {
        for sample in 0..count {
            let (round, index) = (sample / rig.namespaces.len(), sample % rig.namespaces.len());
            let (namespace, member) =
                (&rig.namespaces[index], |offset: usize| &rig.members[(index + offset) % clusters]);
            let reader = verify::reader(rig, member(round), namespace).await?;
            touched.insert(namespace);
            let sent = Instant::now();
            place(namespace, (round + 1..clusters).map(|offset| member(offset).name()).collect()).await?;
            let answered = Instant::now();
            samples.refusals.add(answered, refusal(&reader, namespace, POLL).await?);
            samples.edits.add(sent, answered);
            sleep(GAP).await;
        }
        Ok(())
    };
    tokio::select! {
        done = sampling => done,
        done = work => done,
    }?;

    // Naming all first makes this a change also for a namespace whose revocation was cut short.
    let mut watch = Watch::open([(&rig.provisioner, Kind::MANAGED)]).await?;
    let all: Value = rig.members.iter().map(Api::name).collect();
    for names in [all, Value::Null] {
        try_join_all(touched.iter().map(|namespace| place(namespace, names.clone()))).await?;
    }
    let is_back = |_, it: &Value| {
        touched.iter().any(|name| it["metadata"]["name"] == **name)
            && it["spec"]["clusterNames"].is_null()
            && is_ready(it, clusters)
    };
    watch.until(touched.len(), options.limit(), is_back).await?;
    verify::supplied(rig).await?;
    Ok(samples)
}
