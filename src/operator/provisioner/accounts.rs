//! Keeps the table of the provisioner's ServiceAccounts in step with their watch.

use std::collections::HashSet;

use serde_json::Value;

use super::{Shared, cache::Urgency};
use crate::{
    api::{Name, Side},
    client::watch::Event,
    object::{Allowance, Key, Kind, Provenance, Seal, Stamp},
    plan::Account,
};

/// For the accounts of one namespace that have no seal. Those of 2,000 clusters fit, as after an upgrade.
const NAMESPACE_BYTES: usize = 8 << 20;

pub struct AccountWatch {
    /// What the list under way has not shown yet.
    unlisted: HashSet<Key>,
    allowance: Allowance,
}

impl Default for AccountWatch {
    fn default() -> Self {
        Self { unlisted: HashSet::new(), allowance: Allowance::new(NAMESPACE_BYTES, usize::MAX / 2) }
    }
}

impl AccountWatch {
    pub fn observe(&mut self, shared: &Shared, event: &Event) -> Urgency {
        match event {
            Event::Listing => {
                let accounts = shared.accounts.read();
                self.unlisted = accounts
                    .iter()
                    .map(|(namespace, name, _)| Key::new(Kind::ServiceAccount, namespace, name.clone()))
                    .collect();
                Urgency::Nothing
            }
            Event::Seen(object) | Event::Gone(object) => {
                let key = Key::of(&Kind::ServiceAccount, object);
                let account = Account::read(&key, object).filter(|_| matches!(event, Event::Seen(_)));
                self.unlisted.remove(&key);
                self.set(
                    shared,
                    &key,
                    account.map(|account| Account { sealed: is_sealed(shared, &key, object), ..account }),
                )
            }
            Event::Listed => std::mem::take(&mut self.unlisted)
                .iter()
                .map(|key| self.set(shared, key, None))
                .fold(Urgency::Nothing, Urgency::max),
            Event::Failed(_) | Event::Recovered => Urgency::Nothing,
        }
    }

    /// A new `eso-*` account goes straight to its cluster's worker, which is waiting to mint for it.
    fn set(&mut self, shared: &Shared, key: &Key, account: Option<Account>) -> Urgency {
        let fits = self.allowance.charge(key, account.as_ref().filter(|it| !it.sealed).map_or(0, Account::size));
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
        Urgency::Stir
    }
}

fn is_sealed(shared: &Shared, key: &Key, account: &Value) -> bool {
    Stamp::read(key, account).is_some_and(|stamp| {
        let (platform, cluster) = (stamp.platform.clone(), shared.identity.clone());
        let seal = Seal { key: shared.signing_key.clone(), platform, side: Side::Provisioner, cluster };
        seal.check(key, &stamp, false) == Provenance::Sealed
    })
}
