//! What the commands that speak to a provisioner share: its objects, its members, and its plan.

pub mod requests;
mod survey;
mod world;

use std::time::Duration;

use kube::Client;
use tokio::time::Instant;

pub use survey::{Reached, Survey};
pub use world::{World, current_condition, own_request};

use super::{args::Home, target::KubeArgs};
use crate::{
    api::{Interval, Name},
    connect::Policy,
};

/// How many clusters, or requests to one cluster, are dealt with at once.
pub const AT_ONCE: usize = 16;

#[derive(clap::Args)]
pub struct Connect {
    #[command(flatten)]
    kube: KubeArgs,

    #[command(flatten)]
    home: Home,
}

/// For a command that also speaks to the members, through the kubeconfigs that the provisioner has for them.
#[derive(clap::Args)]
pub struct ConnectFleet {
    #[command(flatten)]
    connect: Connect,

    /// Accept members' kubeconfigs with insecure-skip-tls-verify or an http:// server
    #[arg(long)]
    allow_insecure_kubeconfigs: bool,
}

pub struct Provisioner {
    pub client: Client,
    pub config: kube::Config,
    /// The operator's namespace.
    pub home: Name,
    policy: Policy,
}

impl Connect {
    pub async fn open(&self) -> anyhow::Result<Provisioner> {
        let (config, client) = (self.kube.config().await?, self.kube.client().await?);
        Ok(Provisioner { client, config, home: self.home.operator_namespace.clone(), policy: Policy::default() })
    }
}

impl ConnectFleet {
    pub async fn open(&self) -> anyhow::Result<Provisioner> {
        let policy = Policy { allow_insecure: self.allow_insecure_kubeconfigs };
        Ok(Provisioner { policy, ..self.connect.open().await? })
    }
}

#[derive(clap::Args)]
pub struct Timeout {
    /// How long to wait for the operator
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = |text: &str| Interval::try_from(text.to_owned()))]
    timeout: Interval,
}

#[derive(Clone, Copy)]
pub struct Deadline(Instant);

impl Timeout {
    pub fn start(&self) -> Deadline {
        Deadline(Instant::now() + self.timeout.get().min(Duration::from_hours(24 * 365)))
    }
}

impl Deadline {
    /// Repeats `check` until it succeeds, and at least once. Else returns what it last waited for.
    pub async fn wait<T>(self, mut check: impl AsyncFnMut() -> Result<T, String>) -> Result<T, String> {
        let mut pause = Duration::from_millis(50);
        loop {
            let limit = self.0.max(Instant::now() + Duration::from_secs(10));
            let outcome = tokio::time::timeout_at(limit, check()).await;
            let outcome = outcome.unwrap_or_else(|_| Err("the API server does not answer".to_owned()));
            if outcome.is_ok() || Instant::now() >= self.0 {
                return outcome;
            }
            tokio::time::sleep_until(self.0.min(Instant::now() + pause)).await;
            pause = (pause * 3 / 2).min(Duration::from_secs(1));
        }
    }
}
