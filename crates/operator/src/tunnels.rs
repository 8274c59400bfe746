//! The tunnel port, and the CA that it serves under. Only the leader listens, so a load balancer finds it by its open
//! port, and a relay that is sent to a standby dials again.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use chandler_client::{
    Backoff, params, request,
    tunnel::{self, AUTHORITY, Authority, Hub},
};
use chandler_core::object::{Cause, Key, Kind};
use kube::core::Request;
use rustls::ServerConfig;
use tokio::{net::TcpListener, sync::watch, time::sleep};

use crate::{
    process::server,
    provisioner::{Shared, secret_watch::SecretWatch},
};

/// What `--tunnel-listen` switches on.
pub struct Tunnels {
    pub listen: SocketAddr,
    pub hub: Hub,
}

impl Tunnels {
    /// A link that is silent for `timeout` is closed.
    pub fn new(listen: SocketAddr, timeout: Duration) -> Self {
        Self { listen, hub: Hub::new(timeout) }
    }

    pub(crate) async fn bind(&self) -> anyhow::Result<TcpListener> {
        let bound = server::listen(self.listen).await;
        bound.with_context(|| format!("cannot listen on {}: choose another --tunnel-listen", self.listen))
    }
}

/// Returns only if the port cannot be had.
pub async fn run(shared: Arc<Shared>) -> anyhow::Result<()> {
    let Some(tunnels) = &shared.settings.options.tunnels else { return std::future::pending().await };
    let mut keeper = Keeper::new(&shared, &tunnels.hub);
    let (sender, tls) = watch::channel(keeper.next().await);
    let listener = tunnels.bind().await?;
    tracing::info!(address = %tunnels.listen, "listening for relays");
    let follow = async {
        loop {
            sender.send_replace(keeper.next().await);
        }
    };
    tokio::select! {
        () = tunnel::serve(listener, tunnels.hub.clone(), tls) => Ok(()),
        () = follow => Ok(()),
    }
}

/// Follows the CA's Secret. It makes one if there is none, and puts back one that is deleted.
struct Keeper<'a> {
    shared: &'a Shared,
    hub: &'a Hub,
    key: Key,
    watch: SecretWatch<'a>,
    serving: Option<Authority>,
}

impl<'a> Keeper<'a> {
    fn new(shared: &'a Shared, hub: &'a Hub) -> Self {
        let key = Key::new(Kind::Secret, shared.operator_namespace(), AUTHORITY);
        Self { shared, hub, watch: SecretWatch::new(shared, &key), key, serving: None }
    }

    /// Waits for a stored CA that can be used, and differs from the last.
    async fn next(&mut self) -> Arc<ServerConfig> {
        let mut backoff = Backoff::default();
        loop {
            let Some(secret) = self.watch.read(|_| {}).await else {
                if let Err(error) = self.store().await {
                    tracing::warn!(object = %self.key, %error, "cannot store the tunnel's CA; retrying");
                }
                sleep(backoff.pause()).await;
                continue;
            };
            let stored = Authority::read(&secret);
            if self.serving.as_ref() != Some(&stored) {
                match stored.server() {
                    Ok(tls) => {
                        self.hub.serves_under(stored.certificate());
                        self.serving = Some(stored);
                        return tls;
                    }
                    Err(error) => tracing::error!(object = %self.key, %error, "cannot use the tunnel's CA"),
                }
            }
            backoff.reset();
            self.watch.changed().await;
        }
    }

    async fn store(&self) -> anyhow::Result<()> {
        let manifest = self.serving.clone().map_or_else(Authority::generate, Ok)?.manifest();
        let secrets = Request::new(format!("/api/v1/namespaces/{}/secrets", self.key.namespace));
        let create = secrets.create(&params::post(), manifest.to_string().into());
        match request::fetch(&self.shared.provisioner.client, create).await {
            Err(failure) if failure.cause != Cause::Conflict => {
                // An admission check may quote what it refuses.
                anyhow::bail!(chandler_client::apply::without_values(&failure.detail, &manifest))
            }
            Ok(_) if self.serving.is_none() => {
                tracing::info!(object = %self.key, "made a new CA for tunnels; back it up, since no relay trusts another");
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
