//! Requests as the API servers themselves count them, in `apiserver_request_total`.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, bail};
use futures::future::try_join_all;

use crate::rig::Rig;

/// By verb and resource, summed over the servers. Leases, watches and discovery are left out.
#[derive(Default, PartialEq)]
pub struct Counters(BTreeMap<(String, String), u64>);

impl Counters {
    pub async fn read(rig: &Rig) -> Result<Self> {
        let mut counters = Self::default();
        for series in Series::read(rig, "apiserver_request_total").await? {
            let (verb, resource) = (series.label("verb"), series.label("resource"));
            // Each cluster is probed on a timer, by reading its kube-system.
            let probe = (verb, resource) == ("GET", "namespaces");
            // An API server lists Services on a timer of its own.
            let housekeeping = (verb, resource) == ("LIST", "services");
            if !probe && !housekeeping && verb != "WATCH" && !matches!(resource, "" | "leases") {
                let resource = format!("{resource}/{}", series.label("subresource")).trim_end_matches('/').into();
                *counters.0.entry((verb.into(), resource)).or_default() += series.value;
            }
        }
        Ok(counters)
    }

    /// Reads once nothing has been written for a while.
    pub async fn when_quiet(rig: &Rig) -> Result<Self> {
        let mut before = Self::read(rig).await?;
        for _ in 0..20 {
            tokio::time::sleep(Duration::from_secs(3)).await;
            let now = Self::read(rig).await?;
            if now.since(&before).only(|verb, _| is_write(verb)).total() == 0 {
                return Ok(now);
            }
            before = now;
        }
        bail!("writes did not stop within a minute: {}", Self::read(rig).await?.since(&before).describe())
    }

    pub fn since(&self, earlier: &Self) -> Self {
        let added = |(key, count): (&(String, String), &u64)| {
            (key.clone(), count.saturating_sub(earlier.0.get(key).copied().unwrap_or(0)))
        };
        Self(self.0.iter().map(added).filter(|(_, count)| *count > 0).collect())
    }

    pub fn writes(&self) -> Self {
        self.only(|verb, resource| is_write(verb) && resource != MINT)
    }

    /// ESO rations its Events, so their number says nothing.
    pub fn without(&self, resource: &str) -> Self {
        self.only(|_, other| other != resource)
    }

    pub fn reads_of(&self, resource: &str) -> u64 {
        self.only(|verb, other| !is_write(verb) && other == resource).total()
    }

    pub fn mints(&self) -> u64 {
        self.only(|_, resource| resource == MINT).total()
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn describe(&self) -> String {
        let parts: Vec<_> =
            self.0.iter().map(|((verb, resource), count)| format!("{count} {verb} {resource}")).collect();
        parts.join(", ")
    }

    fn only(&self, keep: impl Fn(&str, &str) -> bool) -> Self {
        let kept = self.0.iter().filter(|((verb, resource), _)| keep(verb, resource));
        Self(kept.map(|(key, count)| (key.clone(), *count)).collect())
    }
}

/// The watches of a resource that are open now, summed over the servers. The control planes' own are among them.
pub async fn open_watches(rig: &Rig, resource: &str) -> Result<u64> {
    let all = Series::read(rig, "apiserver_longrunning_requests").await?.into_iter();
    Ok(all.filter(|it| it.label("verb") == "WATCH" && it.label("resource") == resource).map(|it| it.value).sum())
}

/// One line of one server's metrics.
struct Series {
    labels: String,
    value: u64,
}

impl Series {
    async fn read(rig: &Rig, metric: &str) -> Result<Vec<Self>> {
        let (servers, mut all) = (rig.members.iter().chain([&rig.provisioner]), Vec::new());
        for page in try_join_all(servers.map(|api| api.send("GET", "/metrics", "text/plain", None))).await? {
            let page = String::from_utf8_lossy(&page);
            let lines = page.lines().filter_map(|line| line.strip_prefix(metric)?.strip_prefix('{')?.split_once("} "));
            for (labels, value) in lines {
                all.push(Self { labels: labels.into(), value: value.parse::<f64>()? as u64 });
            }
        }
        Ok(all)
    }

    fn label(&self, name: &str) -> &str {
        let value = self.labels.split(',').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        value.unwrap_or_default().trim_matches('"')
    }
}

const MINT: &str = "serviceaccounts/token";

fn is_write(verb: &str) -> bool {
    !matches!(verb, "GET" | "LIST")
}
