//! Keeps the table of the provisioner's ServiceAccounts in step with their watch, and passes its events on to the workers.

use std::collections::HashSet;

use chandler_api::{Name, Side};
use chandler_client::watch::Event;
use chandler_core::{
    object::{Key, Kind, Live, MemoryQuota, Seal, resource_version},
    plan::Account,
};
use serde_json::Value;

use super::{
    Shared,
    account_events::{AccountEvent, AccountWatchState},
    cache::Urgency,
};

/// For the accounts of one namespace that have no seal.
const NAMESPACE_BYTES: usize = 8 << 20;
/// Apart from that, for those that look like Chandler's, so that no others keep one from being revoked. Those of 2,000
/// clusters fit, as after an upgrade.
const LOOKALIKE_BYTES: usize = 16 << 20;
/// A seal says nothing of an account's managed fields. One that has more is applied again.
const MOST_FIELDS: usize = 256;

pub struct AccountWatch {
    /// What the list under way has not shown yet.
    unlisted: Option<HashSet<Key>>,
    quota: MemoryQuota,
    lookalikes: MemoryQuota,
}

impl Default for AccountWatch {
    fn default() -> Self {
        let [quota, lookalikes] = [NAMESPACE_BYTES, LOOKALIKE_BYTES].map(|it| MemoryQuota::new(it, usize::MAX / 2));
        Self { unlisted: None, quota, lookalikes }
    }
}

impl AccountWatch {
    pub fn observe(&mut self, shared: &Shared, event: &Event) -> Urgency {
        let note = |change: &dyn Fn(&mut AccountWatchState)| {
            change(&mut shared.account_watch.lock());
            AccountEvent::Changed
        };
        let ends_list = matches!(event, Event::InitDone);
        let (urgency, event) = match event {
            Event::Init => {
                let accounts = shared.accounts.read();
                let keys =
                    accounts.iter().map(|(namespace, name, _)| Key::new(Kind::ServiceAccount, namespace, name.clone()));
                self.unlisted = Some(keys.collect());
                (Urgency::Nothing, note(&|state| state.is_listing = true))
            }
            Event::InitApply(object) | Event::Apply(object) => {
                let key = Key::of(&Kind::ServiceAccount, object);
                let live = authenticated(shared, &key, object);
                let urgency = self.set(shared, &key, Account::of(object, &live));
                if let Some(unlisted) = &mut self.unlisted {
                    unlisted.remove(&key);
                    return urgency;
                }
                (urgency, AccountEvent::Seen((key, live).into()))
            }
            Event::Delete(object) => {
                let key = Key::of(&Kind::ServiceAccount, object);
                (self.set(shared, &key, None), AccountEvent::Gone((key, resource_version(object)).into()))
            }
            Event::InitDone => {
                let gone = self.unlisted.take().into_iter().flatten();
                let urgency = gone.map(|key| self.set(shared, &key, None)).fold(Urgency::Nothing, Urgency::max);
                (urgency, note(&|state| state.is_listing = false))
            }
            Event::Failed(failure) => (Urgency::Nothing, note(&|state| state.failure = Some(failure.clone().into()))),
            Event::Recovered => (Urgency::Nothing, note(&|state| state.failure = None)),
        };
        // It fails while there is no worker.
        let _ = shared.account_events.send(event);
        let is_first_list = ends_list && !shared.are_accounts_listed.send_replace(true);
        urgency.max(Urgency::change_if(is_first_list))
    }

    /// A new `eso-*` account goes straight to its cluster's worker, which is waiting to mint for it.
    fn set(&mut self, shared: &Shared, key: &Key, account: Option<Account>) -> Urgency {
        let bytes = account.as_ref().filter(|it| !it.sealed).map_or(0, Account::size);
        let lookalike = if account.as_ref().is_some_and(|it| it.record.is_some()) { bytes } else { 0 };
        let fits = self.lookalikes.charge(key, lookalike) & self.quota.charge(key, bytes - lookalike);
        let account = account.filter(|_| fits);
        let before = shared.accounts.write().set(&key.namespace, &key.name, account.clone());
        if before == account {
            return Urgency::Nothing;
        }
        if let Some((platform, cluster)) = account.iter().chain(&before).find_map(Account::made_for) {
            let worker = (Name::new(platform), Name::new(cluster));
            let mut listeners = shared.account_listeners.lock();
            if listeners.get(&worker).is_some_and(|listener| listener.send(key.namespace.clone()).is_err()) {
                listeners.remove(&worker);
            }
        }
        Urgency::Minor
    }
}

/// As the table would have it.
pub fn read_account(shared: &Shared, key: &Key, account: &Value) -> Option<Account> {
    Account::of(account, &authenticated(shared, key, account))
}

/// With its seal checked.
fn authenticated(shared: &Shared, key: &Key, account: &Value) -> Live {
    let mut live = Live { delivered: None, ..Live::read(key, account) };
    live.fields.take_if(|fields| fields.count() > MOST_FIELDS);
    if let Some(stamp) = &mut live.stamp {
        let (platform, cluster) = (stamp.platform.clone(), shared.identity.clone());
        let seal = Seal { key: shared.signing_key.clone(), platform, side: Side::Provisioner, cluster };
        stamp.provenance = seal.check(key, stamp, live.created);
    }
    live
}
