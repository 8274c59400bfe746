//! What the commands that speak to a provisioner share: its objects, its members, and its plan.

mod amendment;
pub mod copies;
mod departed;
mod liveness;
mod member_objects;
pub mod requests;
mod resources;
mod survey;

use kube::Client;

use super::{args::OperatorNamespace, target::KubeArgs};
use crate::{api::Name, client::Policy};

pub use amendment::Amendment;
pub use liveness::Liveness;
pub use member_objects::{MemberObject, objects_on};
pub use resources::{OwnObjects, current_condition, is_suspended, own_request};
pub use survey::{Reached, Survey};

/// How many clusters, or requests to one cluster, are dealt with at once.
pub const AT_ONCE: usize = 16;

#[derive(clap::Args)]
pub struct Connect {
    #[command(flatten)]
    kube: KubeArgs,

    #[command(flatten)]
    home: OperatorNamespace,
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

pub struct ProvisionerClient {
    pub client: Client,
    pub config: kube::Config,
    /// The operator's namespace.
    pub home: Name,
    policy: Policy,
}

impl ProvisionerClient {
    pub async fn open(kube: &KubeArgs, home: &Name) -> anyhow::Result<Self> {
        let (config, client) = kube.config_and_client().await?;
        Ok(Self { client, config, home: home.clone(), policy: Policy::default() })
    }
}

impl Connect {
    pub async fn open(&self) -> anyhow::Result<ProvisionerClient> {
        ProvisionerClient::open(&self.kube, &self.home.operator_namespace).await
    }
}

impl ConnectFleet {
    pub async fn open(&self) -> anyhow::Result<ProvisionerClient> {
        let policy = Policy { allow_insecure: self.allow_insecure_kubeconfigs };
        Ok(ProvisionerClient { policy, ..self.connect.open().await? })
    }
}
