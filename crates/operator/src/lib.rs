//! The running operator: tasks, and the channels between them. Decisions are made elsewhere.
//!
//! ```text
//! leader ─ supervisor ─ watches on the provisioner
//!              ├─ the controller of NamespaceRequests
//!              └─ a coordinator for each Platform ── orders ──> a worker for each cluster ─ its watches
//!                                                 <─ reports ──
//! ```
//!
//! Each task owns the ones below it, so dropping the supervisor stops everything. Orders and reports pass
//! through channels that keep only the latest value: a slow cluster can neither block the coordinator nor
//! fill a queue.

mod coordinator;
mod joined;
mod process;
mod provisioner;
mod requests;
mod supervisor;
mod tunnels;
mod worker;

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use chandler_client::{Fence, connection};
use tokio::signal::unix::{SignalKind, signal};

use process::{Settings, leader, metrics, server, spawn};

pub use process::{Options, server::listen};
pub use tunnels::Tunnels;

/// Runs until SIGTERM or SIGINT.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let config = own_config().await.context(
        "cannot find the provisioner: run in a cluster, or set KUBECONFIG to a readable kubeconfig with a current context",
    )?;
    let metrics = Arc::new(metrics::Metrics::new());
    let listener = server::listen(options.listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {}: choose another --listen", options.listen))?;
    let _server = spawn(server::serve(listener, metrics.clone()));
    if let Some(tunnels) = &options.tunnels {
        // A standby would otherwise find out only when it is needed.
        tunnels.bind().await?;
    }

    let fence = if options.leader_elect { Fence::closed() } else { Fence::open() };
    let mut elector = leader::Elector::new(connection::build(&config, Fence::open())?.client, &options, fence.clone());
    let settings = Arc::new(Settings { options, config, fence, metrics, exchanges: Default::default() });
    let stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        // The next leader would send a notification again whose receipt is not stored.
        let _ = tokio::time::timeout(Duration::from_secs(2), settings.exchanges.write()).await.map(std::mem::forget);
    };
    let outcome = tokio::select! {
        outcome = campaign(&settings, &mut elector) => outcome,
        () = stop => Ok(()),
    };
    settings.fence.close();
    tracing::info!("stopping");
    let _ = tokio::time::timeout(Duration::from_secs(2), elector.resign()).await;
    outcome
}

/// A kubeconfig's settings if there is one, else the Pod's. kube's errors are dropped, since they may quote the file.
async fn own_config() -> Option<kube::Config> {
    let from_file = async { connection::load_config(kube::config::Kubeconfig::read()?).await };
    from_file.await.ok().or_else(|| kube::Config::incluster().ok())
}

/// Leads whenever it can. Losing the Lease drops all state, so that each term starts as a restart would.
async fn campaign(settings: &Arc<Settings>, elector: &mut leader::Elector) -> anyhow::Result<()> {
    settings.check_in().await?;
    settings.metrics.set_ready();
    loop {
        let elect = settings.options.leader_elect;
        if elect {
            elector.acquire().await;
        }
        settings.metrics.set_leader(true);
        tokio::select! {
            outcome = spawn(supervisor::lead(settings.clone())) => outcome??,
            () = elector.hold(), if elect => tracing::warn!("lost the Lease; no longer writing"),
        }
        settings.metrics.set_leader(false);
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
