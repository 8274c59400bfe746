//! The ServiceAccounts of the provisioner, as facts for the plan.

use std::collections::BTreeMap;

use internment::ArcIntern;
use serde_json::Value;

use crate::{
    api::{Name, Pairs, Side, keys},
    object::{Class, Key, Owner, Record, Stamp, annotation, is_terminating},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Account {
    pub uid: Name,
    pub labels: ArcIntern<Pairs>,
    pub secret_name: Option<Name>,
    /// For one of Chandler's `eso-*` accounts, its record.
    pub record: Option<ArcIntern<Record>>,
    pub cluster_uid: Option<Name>,
    /// Chandler applied it, even if its labels have been taken off since.
    pub applied: bool,
}

impl Account {
    /// Nothing for an account that is being deleted.
    pub fn read(key: &Key, object: &Value) -> Option<Self> {
        let metadata = &object["metadata"];
        let stamp = Stamp::read(key, object).filter(|stamp| stamp.side == Side::Provisioner);
        (!is_terminating(object)).then(|| Self {
            uid: metadata["uid"].as_str().unwrap_or_default().into(),
            labels: ArcIntern::new(serde_json::from_value(metadata["labels"].clone()).unwrap_or_default()),
            secret_name: annotation(object, keys::SECRET_NAME).map(Name::new),
            applied: stamp.is_some() || annotation(object, keys::CLUSTER_UID).is_some(),
            record: stamp.map(|stamp| stamp.record).filter(|record| record.class == Class::Access),
            cluster_uid: annotation(object, keys::CLUSTER_UID).map(Name::new),
        })
    }

    /// The Platform and cluster of one of Chandler's `eso-*` accounts.
    pub fn made_for(&self) -> Option<(&str, &str)> {
        self.record.as_ref()?;
        Some((self.labels.get(keys::PLATFORM)?, self.labels.get(keys::CLUSTER)?))
    }
}

/// Every account, with counters that tell the planner which namespaces changed.
#[derive(Debug, Default)]
pub struct Accounts {
    namespaces: BTreeMap<Name, Namespace>,
    revision: u64,
    /// For each cluster, when one of its `eso-*` accounts last changed.
    cluster_revisions: BTreeMap<Name, u64>,
}

#[derive(Debug, Default)]
struct Namespace {
    accounts: BTreeMap<Name, Account>,
    /// When any account last changed.
    revision: u64,
    /// When somebody else's account with a name like ours last changed.
    impostor_revision: u64,
}

impl Accounts {
    /// Stores or removes an account, and returns what it was before.
    pub fn set(&mut self, namespace: &Name, name: &Name, account: Option<Account>) -> Option<Account> {
        if self.get(namespace, name) == account.as_ref() {
            return account;
        }
        self.revision += 1;
        let entry = self.namespaces.entry(namespace.clone()).or_default();
        entry.revision = self.revision;
        let is_foreign = |account: &Account| !account.applied;
        if name.starts_with("eso-") && account.iter().chain(entry.accounts.get(name)).any(is_foreign) {
            entry.impostor_revision = self.revision;
        }
        for (_, cluster) in account.iter().chain(entry.accounts.get(name)).filter_map(Account::made_for) {
            self.cluster_revisions.insert(cluster.into(), self.revision);
        }
        let before = match account {
            Some(account) => entry.accounts.insert(name.clone(), account),
            None => entry.accounts.remove(name),
        };
        if entry.accounts.is_empty() {
            self.namespaces.remove(namespace);
        }
        before
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&Account> {
        self.namespaces.get(namespace)?.accounts.get(name)
    }

    /// The account, if it is one that `platform` made.
    pub fn own(&self, platform: &str, namespace: &str, name: &str) -> Option<&Account> {
        self.get(namespace, name).filter(|account| account.made_for().is_some_and(|(made_by, _)| made_by == platform))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Name, &Account)> {
        let namespaces = self.namespaces.iter();
        namespaces
            .flat_map(|(namespace, entry)| entry.accounts.iter().map(move |(name, found)| (namespace, name, found)))
    }

    /// The Platform whose accounts are in `namespace`.
    pub(super) fn served_platform(&self, namespace: &str) -> Option<&str> {
        self.namespaces.get(namespace)?.accounts.values().find_map(|account| Some(account.made_for()?.0))
    }

    /// The namespaces in which `owner` has granted something.
    pub(super) fn granted_by(&self, owner: &Owner) -> Vec<Name> {
        let grants =
            |account: &Account| account.record.as_ref().is_some_and(|record| record.grants.contains_key(owner));
        let namespaces = self.namespaces.iter().filter(|(_, entry)| entry.accounts.values().any(grants));
        namespaces.map(|(name, _)| name.clone()).collect()
    }

    pub(super) fn revision(&self) -> u64 {
        self.revision
    }

    pub(super) fn revision_for(&self, cluster: &str) -> u64 {
        self.cluster_revisions.get(cluster).copied().unwrap_or(0)
    }

    /// Changes when what a namespace's plan reads changes. It reads records only for frozen owners.
    pub(super) fn revision_of(&self, namespace: &str, with_records: bool) -> u64 {
        let entry = self.namespaces.get(namespace);
        entry.map_or(0, |entry| if with_records { entry.revision } else { entry.impostor_revision })
    }
}
