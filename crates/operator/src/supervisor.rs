//! Keeps one coordinator running for each Platform, and for each deleted one that is not cleaned up yet.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use chandler_api::{Name, Reason};
use chandler_client::{apply::Minter, auth::MemberAccount};
use chandler_core::{
    object::Problem,
    status::{Assessment, Status},
};
use jiff::Timestamp;
use tokio::sync::{Semaphore, broadcast};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    coordinator::{
        self,
        publisher::{Publisher, StatusUpdate},
    },
    joined,
    process::{Settings, sleep_until, spawn},
    provisioner::{Shared, cache::Cache, key_store, watches},
    requests, tunnels,
};

/// The shortest time between two passes, and between two starts of one coordinator.
const PASS: Duration = Duration::from_millis(20);
const RESTART: Duration = Duration::from_secs(1);

/// Anyone can label an account with a Platform that never was, and each takes a coordinator to clean up after.
const LEFTOVERS_AT_ONCE: usize = 8;
/// How many Secrets are read from the provisioner at once. Each may hold 1 MiB.
const SECRET_READS: usize = 32;
/// A worker that falls further behind reads the whole table of accounts again.
const ACCOUNT_EVENTS: usize = 2048;

/// Returns if all has to start again.
pub async fn lead(settings: Arc<Settings>) -> anyhow::Result<()> {
    let (provisioner, identity) = settings.check_in().await?;
    let shared = Arc::new(Shared {
        signing_key: key_store::load(&provisioner.client, &settings.options.namespace).await.into(),
        source_secrets: Default::default(),
        secret_reads: Semaphore::new(SECRET_READS),
        minter: Minter::new(settings.connect()?.client),
        member_account: MemberAccount::new(&provisioner.client, &settings.options.namespace),
        own_ca: settings.own_ca().into(),
        discarded: Default::default(),
        settings,
        provisioner,
        identity,
        cache: Default::default(),
        accounts: Default::default(),
        are_accounts_listed: Default::default(),
        account_watch: Default::default(),
        account_events: broadcast::Sender::new(ACCOUNT_EVENTS),
        changed: Default::default(),
        minor_change: Default::default(),
        plans: Default::default(),
        account_listeners: Default::default(),
        secrets: Default::default(),
        config_maps: Default::default(),
        definitions: Default::default(),
    });
    let mut changed = shared.changed.subscribe();
    let mut watches = watches::start(&shared).await;
    let mut requests = spawn(requests::run(shared.clone()));
    let mut joined = spawn(joined::run(shared.clone()));
    let mut tunnels = spawn(tunnels::run(shared.clone()));
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "watching the provisioner");

    // Accounts can outlive both their Platform and its ledger, if the operator's namespace was lost.
    let (mut leftovers, mut has_accounts) = (BTreeSet::<Name>::new(), false);
    let mut running: BTreeMap<Name, AbortOnDropHandle<()>> = BTreeMap::new();
    let mut publisher = Publisher::new(&shared);
    let mut key_replaced = std::pin::pin!(key_store::keep(&shared));
    loop {
        changed.mark_unchanged();
        publisher.reap();
        if !has_accounts && *shared.are_accounts_listed.borrow() {
            leftovers = shared.accounts.read().iter().filter_map(|(.., it)| Some(it.made_for()?.0.into())).collect();
            has_accounts = true;
        }
        let updates = {
            let cache = shared.cache.read();
            let is_ours = |name: &Name| cache.answers_for(name);
            running.retain(|name, task| is_ours(name) && !task.is_finished());
            shared.plans.send_if_modified(|plans| plans.extract_if(.., |name, _| !cache.serves(name)).count() > 0);
            leftovers.retain(|name| !cache.has_platform(name));
            let winding_up = running.keys().filter(|name| !cache.has_platform(name)).count();
            let leftovers: Vec<_> = (winding_up..LEFTOVERS_AT_ONCE).map_while(|_| leftovers.pop_first()).collect();
            let names = cache.platforms().cloned().chain(cache.open_ledgers.values()).chain(leftovers);
            for name in names.filter(is_ours) {
                running.entry(name).or_insert_with_key(|name| spawn(coordinate(shared.clone(), name.clone())));
            }
            without_platform(&cache)
        };
        let next = publisher.offer(updates, false);
        tokio::time::sleep(PASS).await;
        tokio::select! {
            _ = changed.changed() => {}
            () = sleep_until(next) => {}
            () = tokio::time::sleep(RESTART) => {}
            () = &mut key_replaced => {
                tracing::warn!("the signing key was replaced; starting again with it");
                return Ok(());
            }
            _ = &mut requests => anyhow::bail!("the controller of NamespaceRequests stopped"),
            _ = &mut joined => anyhow::bail!("the watch of joined clusters stopped"),
            outcome = &mut tunnels => return outcome?,
            _ = watches.join_next() => anyhow::bail!("a watch of the provisioner stopped"),
        }
    }
}

async fn coordinate(shared: Arc<Shared>, name: Name) {
    if let Err(error) = spawn(coordinator::run(shared, name.clone())).await {
        tracing::error!(platform = %name, %error, "the coordinator failed, and is started again");
    }
    tokio::time::sleep(RESTART).await;
}

/// The statuses of objects whose Platform does not exist.
fn without_platform(cache: &Cache) -> Vec<StatusUpdate> {
    let now = Timestamp::now();
    let objects = cache.resources.iter().filter(|(_, resource)| !cache.has_platform(&resource.platform));
    let updates = objects.filter_map(|(id, resource)| {
        let message = format!("there is no Platform {}: create it", resource.platform);
        let (summary, pace) = Assessment::stalled(Problem::at(Reason::PlatformNotFound, "spec.platform", message))
            .finish(resource.stored(now));
        StatusUpdate::new(id, resource, Status::bare(&id.0.owner(&id.1)?, summary), pace)
    });
    updates.collect()
}
