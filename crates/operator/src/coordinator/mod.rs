//! Runs one Platform: reports in; ledger, plan, desired state and statuses out. `pass` has the steps.

mod copies;
mod definitions;
mod discovery;
mod events;
mod fetch_task;
mod head_start;
mod ledger_store;
mod look_ups;
mod model;
mod notifier;
mod observe;
mod pass;
mod pass_interval;
pub mod publisher;
mod recovery_state;
mod render_caches;
mod renders;
mod resolver;
mod rollouts;
mod rotations;
mod statuses;
mod stored_renders;
mod upkeep;
mod values;
mod verified;

use std::{sync::Arc, time::Duration};

use chandler_api::Name;
use chandler_core::{
    ledger::Ledger,
    plan::{Plan, Planner},
    status::RunningVersions,
};
use jiff::Timestamp;

use crate::{
    process::{named_metrics::OwnerMetrics, sleep_until},
    provisioner::{Shared, source_secrets::SourceSecretSubscription},
    worker::Workers,
};
use copies::Recorder;
use definitions::Definitions;
use discovery::Searches;
use ledger_store::LedgerStore;
use model::ModelLoader;
use notifier::Notifier;
use publisher::Publisher;
use recovery_state::PendingSerials;
use render_caches::RenderCaches;
use resolver::Resolver;
use rollouts::Rollouts;
use rotations::Rotations;
use upkeep::SourceUpkeep;

const RETRY: Duration = Duration::from_secs(1);

struct Coordinator {
    shared: Arc<Shared>,
    name: Name,
    store: LedgerStore,
    /// As it is stored.
    ledger: Ledger,
    had_ledger: bool,
    /// How many changes had been found by lists when the ledger was last read.
    unwatched: u64,
    definitions: Definitions,
    gains: PendingSerials,
    copies: Recorder,
    searches: Searches,
    model: ModelLoader,
    resolver: Resolver,
    render_caches: RenderCaches,
    rollouts: Rollouts,
    rotations: Rotations,
    planner: Planner,
    plan: Option<Arc<Plan>>,
    source_secrets: SourceSecretSubscription,
    upkeep: SourceUpkeep,
    workers: Workers,
    versions: RunningVersions,
    notifier: Notifier,
    owner_metrics: OwnerMetrics,
    publisher: Publisher,
    statuses_at: Timestamp,
    /// The API server itself has said that the Platform does not exist.
    deletion_confirmed: bool,
    /// The part of the last pass that went into statuses, which are paced by themselves.
    publishing: Duration,
}

enum Next {
    Wait(Option<Timestamp>),
    Stop,
}

/// Returns once the Platform is deleted and its access is revoked.
pub async fn run(shared: Arc<Shared>, name: Name) {
    let (mut changed, mut minor_change) = (shared.changed.subscribe(), shared.minor_change.subscribe());
    let mut coordinator = Coordinator {
        store: LedgerStore::new(&shared.provisioner.client, shared.operator_namespace(), &name),
        ledger: Ledger::default(),
        had_ledger: false,
        unwatched: 0,
        definitions: Definitions::default(),
        gains: PendingSerials::default(),
        copies: Recorder::new(&shared, &name),
        searches: Searches::default(),
        model: ModelLoader::default(),
        resolver: Resolver::default(),
        render_caches: RenderCaches::default(),
        rollouts: Rollouts::new(&shared, &name),
        rotations: Rotations::new(&shared, &name),
        planner: Planner::default(),
        plan: None,
        source_secrets: SourceSecretSubscription::new(&shared, &name),
        upkeep: SourceUpkeep::new(&shared),
        workers: Workers::new(&shared, &name),
        versions: RunningVersions::default(),
        notifier: Notifier::default(),
        owner_metrics: shared.settings.metrics.named.owners(&name),
        publisher: Publisher::new(&shared),
        statuses_at: Timestamp::MIN,
        deletion_confirmed: false,
        publishing: Duration::ZERO,
        shared,
        name,
    };
    coordinator.await_accounts().await;
    coordinator.rollouts.start_clock();
    coordinator.rotations.start_clock();
    loop {
        changed.mark_unchanged();
        minor_change.mark_unchanged();
        let timed = pass_interval::with_busy_time(coordinator.pass(changed.clone())).await;
        let (Next::Wait(until), busy) = timed else { return };
        let busy = busy.saturating_sub(std::mem::take(&mut coordinator.publishing));
        let members = coordinator.plan.as_ref().map_or(0, |plan| plan.fleet().members.len());
        tokio::time::sleep(busy.min(pass_interval::after(busy, members))).await;
        let anything_else = async {
            tokio::time::sleep(pass_interval::after(busy, members)).await;
            tokio::select! {
                _ = minor_change.changed() => {}
                () = coordinator.workers.reported() => {}
                () = sleep_until(until) => {}
            }
        };
        tokio::select! {
            _ = changed.changed() => {}
            () = anything_else => {}
        }
    }
}
