//! What the commands that speak to a provisioner share: its objects, its members, and its plan.

pub mod copies;
pub mod requests;
mod survey;
mod world;

use kube::Client;

pub use survey::{Reached, Survey};
pub use world::{World, current_condition, own_request};

use super::{args::Home, target::KubeArgs};
use crate::{api::Name, connect::Policy};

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
        let (config, client) = self.kube.config_and_client().await?;
        Ok(Provisioner { client, config, home: self.home.operator_namespace.clone(), policy: Policy::default() })
    }
}

impl ConnectFleet {
    pub async fn open(&self) -> anyhow::Result<Provisioner> {
        let policy = Policy { allow_insecure: self.allow_insecure_kubeconfigs };
        Ok(Provisioner { policy, ..self.connect.open().await? })
    }
}
