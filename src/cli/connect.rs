//! The flags by which a command finds the provisioner.

use chandler_api::Name;
use chandler_client::Policy;
use chandler_inspect::live::ProvisionerClient;

use super::{args::OperatorNamespace, target::KubeArgs};

#[derive(clap::Args)]
pub struct Connect {
    #[command(flatten)]
    kube: KubeArgs,

    #[command(flatten)]
    installation: OperatorNamespace,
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

pub async fn open_provisioner(kube: &KubeArgs, operator_namespace: &Name) -> anyhow::Result<ProvisionerClient> {
    let (config, client) = kube.config_and_client().await?;
    Ok(ProvisionerClient { client, config, operator_namespace: operator_namespace.clone(), policy: Policy::default() })
}

impl Connect {
    pub async fn open(&self) -> anyhow::Result<ProvisionerClient> {
        open_provisioner(&self.kube, &self.installation.operator_namespace).await
    }
}

impl ConnectFleet {
    pub async fn open(&self) -> anyhow::Result<ProvisionerClient> {
        let policy = Policy { allow_insecure: self.allow_insecure_kubeconfigs };
        Ok(ProvisionerClient { policy, ..self.connect.open().await? })
    }
}
