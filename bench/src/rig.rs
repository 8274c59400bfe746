//! The servers and namespaces of one run, its inputs, and the cold start that most sections begin with.

use std::{panic::AssertUnwindSafe, time::Instant};

use anyhow::{Context, Result, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{FutureExt, future::try_join_all};
use serde_json::{Value, json};
use testbed::{Fleet, NAMESPACE, Operator, Route};

use crate::{
    api::{Api, Endpoint},
    kind::Kind,
    machine,
    options::Options,
    timing::{Meter, Timing},
    verify,
    watch::{Watch, is_ready},
};

pub const PLATFORM: &str = "bench";
pub const TOKEN_SECRET: &str = "eso-reader";
pub const STORE: &str = "default";
/// The name of the Role and of its binding.
pub const ACCESS: &str = "chandler:eso-reader";

#[derive(Clone)]
pub struct Rig {
    pub provisioner: Api,
    pub members: Vec<Api>,
    pub namespaces: Vec<String>,
}

impl Rig {
    pub fn new(fleet: &Fleet, members: impl IntoIterator<Item = Endpoint>, namespaces: usize) -> Self {
        Self {
            provisioner: Api::new((&fleet.provisioner).into(), 32),
            members: members.into_iter().map(|endpoint| Api::new(endpoint, 32)).collect(),
            namespaces: names("team", namespaces),
        }
    }

    /// On the fleet's first clusters.
    pub fn real(fleet: &Fleet, clusters: usize, namespaces: usize) -> Self {
        Self::new(fleet, fleet.workloads.iter().take(clusters).map(Endpoint::from), namespaces)
    }

    pub fn tokens(&self) -> usize {
        self.members.len() * self.namespaces.len()
    }

    pub fn size(&self) -> String {
        format!("{} x {}", self.members.len(), self.namespaces.len())
    }

    /// These kinds on every member, member by member.
    pub fn on_members<'a>(&'a self, kinds: &'a [Kind]) -> impl Iterator<Item = (&'a Api, Kind)> {
        self.members.iter().flat_map(move |api| kinds.iter().map(move |kind| (api, *kind)))
    }

    pub async fn store_kubeconfigs(&self) -> Result<()> {
        try_join_all(self.members.iter().map(async |member| {
            let data = json!({ "data": { "value": BASE64_STANDARD.encode(kubeconfig(&member.endpoint).to_string()) } });
            Kind::SECRET.apply(&self.provisioner, NAMESPACE, &format!("{}-kubeconfig", member.name()), data).await
        }))
        .await
        .map(drop)
    }

    /// Stores what a user would: the kubeconfigs, the Platform and the ManagedNamespaces.
    pub async fn declare(&self) -> Result<()> {
        self.store_kubeconfigs().await?;
        let platform = platform(&self.provisioner.endpoint.url, self.members.iter().map(Api::name));
        Kind::PLATFORM.apply(&self.provisioner, "", PLATFORM, platform).await?;
        try_join_all(self.namespaces.iter().map(|name| self.declare_namespace(name))).await.map(drop)
    }

    pub async fn declare_namespace(&self, name: &str) -> Result<()> {
        Kind::MANAGED.apply(&self.provisioner, "", name, json!({ "spec": { "platform": PLATFORM } })).await
    }

    /// Declares everything, and returns the time from `start` until all of it is Ready. `start` returns the moment
    /// at which the work began.
    pub async fn time_to_ready(
        &self,
        options: &Options,
        start: impl Future<Output = Result<Instant>>,
    ) -> Result<Timing> {
        self.declare().await?;
        let mut watch =
            Watch::open([Kind::PLATFORM, Kind::MANAGED, Kind::ROW].map(|kind| (&self.provisioner, kind))).await?;
        machine::settle(options.settle).await?;
        let (clusters, objects) = (self.members.len(), 1 + self.namespaces.len() + self.members.len());
        let ready = watch.until(objects, options.limit(), |_, object| is_ready(object, clusters));
        let meter = Meter::read()?;
        let (started, ready) = tokio::try_join!(start, ready)?;
        let timing = meter.timing(started, ready)?;
        verify::supplied(self).await?;
        Ok(timing)
    }

    pub async fn cold_start(&self, fleet: &Fleet, options: &Options) -> Result<(Operator, Timing)> {
        let mut operator = None;
        let start = async {
            operator = Some(start_operator(fleet, options).await);
            Ok(Instant::now())
        };
        match self.time_to_ready(options, start).await {
            Ok(timing) => Ok((operator.context("the operator was not started")?, timing)),
            Err(error) => {
                let log = operator.map(|operator| operator.logs()).unwrap_or_default();
                let last: Vec<_> = log.lines().rev().take(10).collect();
                bail!("{error:#}; the operator's log, newest first:\n{}", last.join("\n"))
            }
        }
    }
}

/// As the chart runs it, and with no proxy in the way.
pub async fn start_operator(fleet: &Fleet, options: &Options) -> Operator {
    fleet
        .operator(&options.operator)
        .env("PATH", &testbed::path_with_helm().await)
        .route(Route::Direct)
        .leader_election()
        .start()
        .await
}

/// The testbed allows a reset one minute. Many objects need longer, and each attempt goes on from the last.
pub async fn reset(fleet: &Fleet) -> Result<()> {
    for _ in 0..5 {
        if AssertUnwindSafe(fleet.reset()).catch_unwind().await.is_ok() {
            return Ok(());
        }
    }
    bail!("the fleet could not be reset")
}

pub fn names(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{prefix}-{index:04}")).collect()
}

pub fn account(cluster: &str) -> String {
    format!("{TOKEN_SECRET}-{cluster}")
}

pub fn platform<'a>(url: &str, clusters: impl Iterator<Item = &'a str>) -> Value {
    let entry = |name| json!({ "name": name, "kubeconfigSecretRef": { "name": format!("{name}-kubeconfig") } });
    let clusters: Vec<_> = clusters.map(entry).collect();
    json!({ "spec": {
        "org": { "name": "bench", "domain": "example.com" },
        "provisioner": { "url": url },
        "primaryCluster": clusters[0]["name"],
        "clusters": clusters,
    } })
}

fn kubeconfig(Endpoint { name, url, ca, token }: &Endpoint) -> Value {
    let cluster = json!({ "server": url, "certificate-authority-data": BASE64_STANDARD.encode(ca) });
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": name,
        "clusters": [{ "name": name, "cluster": cluster }],
        "contexts": [{ "name": name, "context": { "cluster": name, "user": name } }],
        "users": [{ "name": name, "user": { "token": token } }],
    })
}
