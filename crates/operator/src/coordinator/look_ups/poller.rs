//! The task that asks one server, with one Secret, for all the branches and ranges that are followed there.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use chandler_api::{Cloud, Name};
use chandler_core::{
    object::{Key, Kind, Problem},
    plan::{Found, LookUp},
};
use chandler_fetch::{ClusterArtifactStore, credentials, look_up_all};
use tokio::{
    sync::watch,
    time::{Instant, sleep_until},
};

use crate::{
    coordinator::fetch_task::pause_after,
    process::when,
    provisioner::{Shared, cache::Urgency},
};

#[derive(Clone, Default, PartialEq)]
pub struct PollRequest {
    /// Each with its shortest interval.
    pub look_ups: BTreeMap<LookUp, Duration>,
    /// A higher one has the server asked at once.
    pub serial: u64,
}

#[derive(Default, PartialEq)]
pub struct PollResults {
    pub found: BTreeMap<LookUp, Result<Found, Problem>>,
    /// That of the request before the server was asked.
    pub serial: u64,
}

/// `store` reads the Secret.
pub async fn poll(
    shared: Arc<Shared>,
    (store, secret, cloud): (ClusterArtifactStore, Option<Name>, Option<Cloud>),
    mut request: watch::Receiver<PollRequest>,
    results: watch::Sender<PollResults>,
) {
    let key = secret.clone().map(|name| Key::new(Kind::Secret, shared.operator_namespace(), name));
    let (mut secret_changes, mut failures) = (key.map(|key| shared.secrets.listen(key)), 0_u32);
    loop {
        let (PollRequest { look_ups, serial }, asked) = (request.borrow_and_update().clone(), Instant::now());
        let ask = async { look_up_all(look_ups.into_keys(), credentials(&store, secret.as_ref(), cloud).await).await };
        // A corrected Secret does not wait for a server that stalls.
        let found = tokio::select! {
            found = ask => found,
            Ok(()) = when(secret_changes.as_mut().map(watch::Receiver::changed)) => continue,
        };
        let errors = || found.values().filter_map(|it| it.as_ref().err());
        // A ref or a version that the server does not have waits for its interval.
        let retry_at =
            errors().filter(|error| error.is_general).map(|error| Instant::now() + pause_after(error, failures)).min();
        let not_before = Instant::now() + errors().filter_map(|error| error.retry_after).max().unwrap_or_default();
        failures = retry_at.map_or(0, |_| failures.saturating_add(1));

        let found = found.into_iter().map(|(look_up, it)| (look_up, it.map_err(|error| error.problem))).collect();
        let now = PollResults { found, serial };
        if *results.borrow() != now {
            results.send_replace(now);
            shared.announce(Urgency::Change);
        }
        while request.borrow().serial <= serial {
            let next = request.borrow().look_ups.values().min().and_then(|interval| asked.checked_add(*interval));
            tokio::select! {
                changed = request.changed() => if changed.is_err() { return },
                Ok(()) = when(secret_changes.as_mut().map(watch::Receiver::changed)) => break,
                () = when(next.into_iter().chain(retry_at).min().map(|at| sleep_until(at.max(not_before)))) => break,
            }
        }
    }
}
