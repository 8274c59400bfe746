//! Follows a cluster's version and APIs, while a chart is placed on it.

use std::time::Duration;

use chandler_client::{
    Backoff,
    capabilities::{MAX_APIS, capabilities},
};
use internment::ArcIntern;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use crate::worker::context::WorkerContext;

/// Discovery lags a CRD's change, and CRDs come in crowds.
const AFTER_CHANGE: Duration = Duration::from_secs(1);
const SECOND_LOOK: Duration = Duration::from_secs(5);
/// An API server that is starting hides some APIs, and a chart that loses one would have objects pruned.
const GONE_AFTER: Duration = Duration::from_secs(30);
/// An aggregated API comes and goes with no CRD event.
const AT_REST: Duration = Duration::from_mins(5);

pub async fn follow(context: WorkerContext, client: kube::Client, mut definitions: watch::Receiver<u64>) {
    let (mut backoff, mut missing_since, mut next_look) = (Backoff::default(), None, AT_REST);
    loop {
        definitions.mark_unchanged();
        let Ok(mut found) = capabilities(&client).await else {
            sleep(backoff.pause()).await;
            continue;
        };
        backoff.reset();
        let before = context.report.borrow().capabilities.clone().unwrap_or_default();
        let missing = &before.apis - &found.apis;
        missing_since =
            missing_since.or(Some(Instant::now())).filter(|it| !missing.is_empty() && it.elapsed() < GONE_AFTER);
        if missing_since.is_some() {
            found.apis.extend(missing.into_iter().take(MAX_APIS.saturating_sub(found.apis.len())));
            next_look = SECOND_LOOK;
        }
        context.report(|report| report.capabilities = Some(ArcIntern::new(found)));
        if let Ok(Ok(())) = timeout(std::mem::replace(&mut next_look, AT_REST), definitions.changed()).await {
            next_look = SECOND_LOOK;
        }
        sleep(AFTER_CHANGE).await;
    }
}
