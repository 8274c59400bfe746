//! A worker's first lists and writes take several times the memory that it keeps, so only a few workers start at once.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use chandler_api::Name;
use chandler_core::ledger::Report;
use futures::{FutureExt, future::BoxFuture};
use jiff::Timestamp;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, watch},
    time::{Instant, sleep, timeout},
};

use crate::process::when;

pub const WARM_UP_PERMITS: usize = 32;
/// Members that hang must not hold up the others, and no member may come to count as down by waiting.
const MAX_HOLD: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(15);
const LONGEST_LEAD: Duration = Duration::from_secs(3);

/// Revocations are the provisioner's work, so in a fleet that takes turns the members connect only after its first report.
pub async fn after_provisioner(mut report: watch::Receiver<Arc<Report>>, members: usize) {
    if members > WARM_UP_PERMITS {
        let _ = timeout(LONGEST_LEAD, report.wait_for(|report| report.sync_report.is_some())).await;
    }
}

/// The members that do not wait for that, and so have the first turns: of those with a token that expires before `soon`,
/// the ones whose tokens end first.
pub fn most_urgent<'a>(expiries: impl Iterator<Item = (Timestamp, &'a Name)>, soon: Timestamp) -> BTreeSet<Name> {
    let due: BTreeSet<_> = expiries.filter(|(expiry, _)| *expiry < soon).collect();
    due.into_iter().take(WARM_UP_PERMITS).map(|(_, member)| member.clone()).collect()
}

pub struct WarmUp {
    waits_since: Option<Instant>,
    /// The wait for a turn, and then the turn.
    step: Option<BoxFuture<'static, Option<OwnedSemaphorePermit>>>,
}

impl WarmUp {
    pub fn queued(permits: &Arc<Semaphore>) -> Self {
        let permit = timeout(LONGEST_WAIT, permits.clone().acquire_owned());
        Self { waits_since: Some(Instant::now()), step: Some(permit.map(|permit| permit.ok()?.ok()).boxed()) }
    }

    pub fn has_begun(&self) -> bool {
        self.waits_since.is_none()
    }

    /// Returns when the turn comes, with how long that took, and when it is over. Cancelling this loses nothing.
    pub async fn changed(&mut self) -> Option<Duration> {
        let permit = when(self.step.as_mut()).await;
        self.step = (!self.has_begun()).then(|| hold(permit).boxed());
        self.waits_since.take().map(|since| since.elapsed())
    }

    pub fn end(&mut self) {
        *self = Self { waits_since: None, step: None };
    }
}

async fn hold(_permit: Option<OwnedSemaphorePermit>) -> Option<OwnedSemaphorePermit> {
    sleep(MAX_HOLD).await;
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn begins(warm_up: &mut WarmUp) -> bool {
        warm_up.changed().now_or_never();
        warm_up.has_begun()
    }

    #[tokio::test]
    async fn a_worker_that_never_gets_warm_holds_up_the_next_only_for_a_while() {
        let permits = Arc::new(Semaphore::new(1));
        let [mut hanging, mut next] = [(); 2].map(|()| WarmUp::queued(&permits));
        assert!(begins(&mut hanging) && !begins(&mut next));
        hanging.changed().await;
        assert!(begins(&mut next));
    }

    #[test]
    fn the_first_turns_go_to_the_members_whose_tokens_end_first() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let members: Vec<Name> = (100..200).map(|number| format!("c{number}").into()).collect();
        let urgent = |soon| most_urgent((0..).map(at).zip(members.iter().rev()), at(soon));
        assert_eq!(urgent(0), BTreeSet::new());
        assert_eq!(urgent(2), members[98..].iter().cloned().collect::<BTreeSet<_>>());
        assert_eq!(urgent(90), members[100 - WARM_UP_PERMITS..].iter().cloned().collect::<BTreeSet<_>>());
    }

    #[tokio::test]
    async fn the_members_of_a_large_fleet_wait_for_the_provisioners_first_report() {
        let report = watch::Sender::default();
        let may_connect = |members| after_provisioner(report.subscribe(), members).now_or_never().is_some();
        assert!(may_connect(WARM_UP_PERMITS) && !may_connect(WARM_UP_PERMITS + 1));
        report.send_replace(Arc::new(Report { sync_report: Some(Arc::default()), ..Report::default() }));
        assert!(may_connect(WARM_UP_PERMITS + 1));
    }
}
