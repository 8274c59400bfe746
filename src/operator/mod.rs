//! The running operator: tasks, and the channels between them. Decisions are made elsewhere.
//!
//! ```text
//! leader ─ supervisor ─ world watches
//!              └─ a coordinator for each Platform ── orders ──> a worker for each cluster ─ site ─ kind watches
//!                                                 <─ reports ──
//! ```
//!
//! Each task owns the ones below it, so dropping the supervisor stops everything. Orders and reports pass
//! through channels that keep only the latest value: a slow cluster can neither block the coordinator nor
//! fill a queue.

mod account_watch;
mod coordinator;
mod credentials;
mod discovery;
mod events;
mod key_store;
mod kind_watch;
mod leader;
mod ledger_store;
mod member;
mod metrics;
mod model;
mod operation;
mod post;
mod probe;
mod provisioner;
mod publisher;
mod renewal;
mod secret_watch;
mod server;
mod session;
mod settings;
mod shared;
mod site;
mod sources;
mod supervisor;
mod workers;
mod world;
mod world_watch;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::task::AbortOnDropHandle;

pub use self::probe::identity;
use self::settings::Settings;
use crate::{
    api::Name,
    connect::{Fence, Policy, client},
};

pub struct Options {
    /// Where the Lease, the ledgers and, by default, the kubeconfigs are.
    pub namespace: Name,
    pub listen: SocketAddr,
    pub leader_elect: bool,
    pub platform_selector: Option<String>,
    pub policy: Policy,
}

/// Runs until SIGTERM or SIGINT.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // The library's own errors may quote the kubeconfig.
    let config = kube::Config::infer().await.ok().context(
        "cannot find the provisioner: run in a cluster, or set KUBECONFIG to a readable kubeconfig with a current context",
    )?;
    let metrics = Arc::new(metrics::Metrics::new());
    let listener = server::listen(options.listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {}: choose another --listen", options.listen))?;
    let _server = spawn(server::serve(listener, metrics.clone()));

    let fence = if options.leader_elect { Fence::closed() } else { Fence::open() };
    let mut elector = leader::Elector::new(client::build(&config, Fence::open())?.client, &options, fence.clone());
    let settings = Arc::new(Settings { options, config, fence, metrics });
    let outcome = tokio::select! {
        outcome = campaign(&settings, &mut elector) => outcome,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    settings.fence.close();
    tracing::info!("stopping");
    let _ = tokio::time::timeout(Duration::from_secs(2), elector.resign()).await;
    outcome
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

/// Starts a task that ends when its handle is dropped.
fn spawn<T: Send + 'static>(task: impl Future<Output = T> + Send + 'static) -> AbortOnDropHandle<T> {
    AbortOnDropHandle::new(tokio::spawn(task))
}

/// Sleeps until a time of the wall clock, or for ever. The clock may be set meanwhile, so a long sleep ends early.
async fn sleep_until(time: Option<jiff::Timestamp>) {
    let Some(time) = time else { return std::future::pending().await };
    let left = Duration::try_from(time.duration_since(jiff::Timestamp::now())).unwrap_or_default();
    tokio::time::sleep(left.min(Duration::from_secs(60))).await;
}

/// Awaits a future that may be absent, for `select!`.
async fn when<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}
