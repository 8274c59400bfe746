//! What is fixed for the life of the process, and the connections to the provisioner that it gives.

use std::{net::SocketAddr, sync::Arc};

use chandler_api::Name;
use chandler_client::{
    Backoff, ClientError, Connection, Fence, Policy, connection, kubeconfig::ca_bundle, probe, request,
};
use chandler_core::{inputs::OwnKind, object::Cause};
use kube::api::ListParams;

use super::metrics::Metrics;
use crate::Tunnels;

pub struct Options {
    /// Where the Lease, the ledgers and, by default, the kubeconfigs are.
    pub namespace: Name,
    pub listen: SocketAddr,
    pub leader_elect: bool,
    pub platform_selector: Option<String>,
    pub policy: Policy,
    pub tunnels: Option<Tunnels>,
}

pub struct Settings {
    pub options: Options,
    pub config: kube::Config,
    pub fence: Fence,
    pub metrics: Arc<Metrics>,
    /// Held for reading from the sending of a notification until that is stored. The process takes it before it stops.
    pub exchanges: tokio::sync::RwLock<()>,
}

impl Settings {
    /// A new connection to the provisioner. A server allows only so many requests on each.
    pub fn connect(&self) -> Result<Connection, ClientError> {
        connection::build(&self.config, self.fence.clone())
    }

    /// The CA that the operator itself trusts for the provisioner, as base64 PEM.
    pub fn own_ca(&self) -> Option<String> {
        self.config.root_cert.as_deref().map(ca_bundle)
    }

    /// Waits until the provisioner answers, and returns a connection and its identity.
    pub async fn check_in(&self) -> anyhow::Result<(Connection, Name)> {
        let connection = self.connect()?;
        let mut backoff = Backoff::default();
        let identity = loop {
            match probe::identity(&connection.client).await {
                Ok(identity) => break identity,
                Err(failure) => tracing::warn!(error = %failure, "cannot reach the provisioner; retrying"),
            }
            tokio::time::sleep(backoff.pause()).await;
        };
        if let Some(selector) = &self.options.platform_selector {
            let (kind, served) = OwnKind::Platforms.served();
            let request = served.objects(&kind, "").list_metadata(&ListParams::default().labels(selector).limit(1));
            if let Some(failure) =
                request::fetch(&connection.client, request).await.err().filter(|it| it.cause == Cause::Invalid)
            {
                anyhow::bail!("--platform-selector is not a label selector such as shard=a: {failure}");
            }
        }
        Ok((connection, identity))
    }
}
