//! Shows the provisioner's worker its accounts. They are most of what it writes, so it has no watch of its own for them.

use std::sync::Arc;

use chandler_api::Name;
use chandler_core::{
    object::{CachedObject, Key, Kind, Served},
    reconcile::{Observation, Reconciler},
};
use tokio::sync::broadcast;

use crate::provisioner::{AccountEvent, AccountWatchState, Shared};

pub struct AccountFeed {
    shared: Arc<Shared>,
    platform: Name,
    events: broadcast::Receiver<AccountEvent>,
    is_listing: bool,
}

impl AccountFeed {
    /// Shows all that there are now.
    pub fn open(shared: &Arc<Shared>, platform: &Name, reconciler: &mut Reconciler) -> Self {
        let events = shared.account_events.subscribe();
        let mut feed = Self { shared: shared.clone(), platform: platform.clone(), events, is_listing: false };
        show(reconciler, Observation::Served(Served::fixed(&Kind::ServiceAccount).map(Arc::new)));
        feed.catch_up(reconciler);
        feed
    }

    /// The table makes up for any that were missed. Cancelling this loses nothing.
    pub async fn next(&mut self) -> AccountEvent {
        let event = self.events.recv().await.unwrap_or(AccountEvent::Changed);
        if matches!(event, AccountEvent::Changed) {
            // What is queued is in the table already.
            self.events = self.events.resubscribe();
        }
        event
    }

    pub fn pass_on(&mut self, event: AccountEvent, reconciler: &mut Reconciler) {
        match event {
            AccountEvent::Changed => self.catch_up(reconciler),
            AccountEvent::Seen(seen) => show(reconciler, Observation::Apply(seen.0.clone(), seen.1.clone().into())),
            AccountEvent::Gone(gone) => show(reconciler, Observation::Delete(gone.0.clone(), gone.1)),
        }
    }

    /// Shows the table as a list, which stays unfinished for as long as the watch's own does.
    fn catch_up(&mut self, reconciler: &mut Reconciler) {
        let AccountWatchState { is_listing, failure } = self.shared.account_watch.lock().clone();
        if !std::mem::replace(&mut self.is_listing, is_listing) {
            show(reconciler, Observation::Init);
        }
        if !is_listing {
            for (key, live) in self.table() {
                show(reconciler, Observation::Apply(key, live.to_live()));
            }
            show(reconciler, Observation::InitDone);
        }
        show(reconciler, failure.map_or(Observation::Recovered, |it| Observation::Failed(Arc::unwrap_or_clone(it))));
    }

    /// A copy, so that the table is locked only briefly.
    fn table(&self) -> Vec<(Key, CachedObject)> {
        let accounts = self.shared.accounts.read();
        let ours = accounts.iter().filter_map(|(namespace, name, account)| {
            let live = account.live.as_deref()?;
            (live.stamp.as_ref()?.platform == self.platform)
                .then(|| (Key::new(Kind::ServiceAccount, namespace, name.clone()), live.clone()))
        });
        ours.collect()
    }
}

fn show(reconciler: &mut Reconciler, observation: Observation) {
    reconciler.observe(&Kind::ServiceAccount, observation);
}
