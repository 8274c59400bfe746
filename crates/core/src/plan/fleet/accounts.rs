//! The ServiceAccounts of the provisioner, and whose namespaces they are in, as facts for the plan.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Name, Pairs, Side, keys};
use internment::ArcIntern;
use serde_json::Value;

use crate::{
    json::ObjectExt,
    object::{CachedObject, Category, Digest, Key, Kind, Live, Owner, Provenance, Record, annotation, short},
    plan::{ClaimGroupId, Fleet, Plan},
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
    /// Its record has a valid seal.
    pub sealed: bool,
    /// If it has a stamp, what the provisioner's worker needs to know of it.
    pub live: Option<Box<CachedObject>>,
}

impl Account {
    /// Nothing for an account that is being deleted.
    pub fn read(key: &Key, object: &Value) -> Option<Self> {
        Self::of(object, &Live::read(key, object))
    }

    pub fn of(object: &Value, live: &Live) -> Option<Self> {
        let stamp = live.stamp.as_ref().filter(|stamp| stamp.side == Side::Provisioner);
        (!live.terminating).then(|| Self {
            uid: live.uid.clone(),
            sealed: stamp.is_some_and(|stamp| stamp.provenance == Provenance::Sealed),
            live: stamp.map(|_| Box::new(live.clone().into())),
            labels: ArcIntern::new(object.labels()),
            secret_name: annotation(object, keys::SECRET_NAME).map(short),
            applied: stamp.is_some() || live.cluster_uid.is_some(),
            record: stamp.map(|stamp| stamp.record.clone()).filter(|record| record.class == Category::Access),
            cluster_uid: live.cluster_uid.clone(),
        })
    }

    /// About the memory that it takes.
    pub fn size(&self) -> usize {
        let labels = self.labels.iter().map(|(key, value)| 64 + key.len() + value.len());
        let stamped = |live: &CachedObject| {
            let record = live.stamp.as_ref().map_or(0, |stamp| stamp.record.to_json().len());
            400 + 2 * record + 100 * live.fields.as_ref().map_or(0, |fields| fields.count())
        };
        400 + labels.sum::<usize>() + self.live.as_deref().map_or(0, stamped)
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
    version: u64,
    /// When one of a cluster's `eso-*` accounts last changed. Anyone can make up a cluster, so they share buckets.
    cluster_versions: BTreeMap<u16, u64>,
    /// The records of sealed accounts that were deleted while they may still be desired.
    former: BTreeMap<Key, ArcIntern<Record>>,
    /// The Namespaces that exist, and that Chandler did not create.
    foreign: BTreeSet<Name>,
}

#[derive(Debug, Default)]
struct Namespace {
    /// Boxed, so that the vacant places of the map are small.
    accounts: BTreeMap<Name, Box<Account>>,
    /// When any account last changed.
    version: u64,
    /// When somebody else's account with a name like ours last changed.
    impostor_version: u64,
}

impl Accounts {
    /// Takes note of a Namespace of the provisioner, or that it is gone. Returns whether that is news.
    pub fn see_namespace(&mut self, name: &Name, object: Option<&Value>) -> bool {
        match object.is_some_and(|object| annotation(object, keys::CREATED) != Some("true")) {
            true => self.foreign.insert(name.clone()),
            false => self.foreign.remove(name),
        }
    }

    /// With what is known of the Namespaces, and no account.
    #[must_use]
    pub fn emptied(&self) -> Self {
        Self { foreign: self.foreign.clone(), ..Self::default() }
    }

    pub fn is_foreign(&self, namespace: &str) -> bool {
        self.foreign.contains(namespace)
    }

    /// Stores or removes an account, and returns what it was before.
    pub fn set(&mut self, namespace: &Name, name: &Name, account: Option<Account>) -> Option<Account> {
        if self.get(namespace, name) == account.as_ref() {
            return account;
        }
        self.version += 1;
        let (name, account) = self.sharing(namespace, name, account);
        let entry = self.namespaces.entry(namespace.clone()).or_default();
        entry.version = self.version;
        let both = || account.iter().chain(entry.accounts.get(&name).map(|it| &**it));
        for (_, cluster) in both().filter_map(Account::made_for) {
            self.cluster_versions.insert(bucket(cluster), self.version);
        }
        if name.starts_with("eso-") && both().any(|account| !account.applied) {
            entry.impostor_version = self.version;
        }
        let is_gone = account.is_none();
        let before = match account {
            Some(account) => entry.accounts.insert(name.clone(), account.into()),
            None => entry.accounts.remove(&name),
        };
        let (key, before) = (Key::new(Kind::ServiceAccount, namespace, name), before.map(|it| *it));
        match before.as_ref().filter(|it| it.sealed && is_gone).and_then(|it| it.record.clone()) {
            Some(record) => self.former.insert(key, record),
            None => self.former.remove(&key),
        };
        if entry.accounts.is_empty() {
            self.namespaces.remove(namespace);
        }
        before
    }

    /// A cluster's accounts are alike in every namespace, so they can share one allocation of their name, and of its UID.
    fn sharing(&self, namespace: &Name, name: &Name, mut account: Option<Account>) -> (Name, Option<Account>) {
        let mut neighbours = self.namespaces.range::<Name, _>(..=namespace).rev().take(16);
        let Some((name, alike)) = neighbours.find_map(|(_, it)| it.accounts.get_key_value(name)) else {
            return (name.clone(), account);
        };
        if let Some(account) = account.as_mut().filter(|it| it.cluster_uid == alike.cluster_uid) {
            account.cluster_uid.clone_from(&alike.cluster_uid);
        }
        (name.clone(), account)
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&Account> {
        self.namespaces.get(namespace)?.accounts.get(name).map(|it| &**it)
    }

    /// The account, if it is one that `platform` made.
    pub fn own(&self, platform: &str, namespace: &str, name: &str) -> Option<&Account> {
        self.get(namespace, name).filter(|account| account.made_for().is_some_and(|(made_by, _)| made_by == platform))
    }

    /// What one of this Platform's accounts was last given, even if someone has deleted it since. A frozen owner gets
    /// back that much and no more.
    pub(crate) fn last_record(&self, fleet: &Fleet, namespace: &Name, name: &Name) -> Option<&Record> {
        let former = || self.former.get(&Key::new(Kind::ServiceAccount, namespace, name.clone()));
        let live = self.own(&fleet.name, namespace, name).and_then(|account| account.record.as_ref());
        live.or_else(|| former().filter(|record| record.platform_uid == fleet.uid)).map(|record| &**record)
    }

    /// Forgets the deleted accounts that this plan does not want: those were revoked.
    pub fn forget_revoked(&mut self, plan: &Plan) {
        self.former.retain(|key, record| {
            let claims = plan.units.get(&ClaimGroupId::Namespace(key.namespace.clone())).map(|unit| &*unit.provisioner);
            let is_anothers = record.platform_uid != plan.fleet().uid && !plan.fleet().is_deleted();
            is_anothers || claims.unwrap_or_default().iter().any(|(wanted, _)| wanted == key)
        });
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Name, &Account)> {
        let namespaces = self.namespaces.iter();
        namespaces
            .flat_map(|(namespace, entry)| entry.accounts.iter().map(move |(name, found)| (namespace, name, &**found)))
    }

    /// The Platform whose accounts are in `namespace`.
    pub(crate) fn served_platform(&self, namespace: &str) -> Option<&str> {
        self.namespaces.get(namespace)?.accounts.values().find_map(|account| Some(account.made_for()?.0))
    }

    /// The namespaces in which `owner` has granted something.
    pub(crate) fn granted_by(&self, owner: &Owner) -> Vec<Name> {
        let grants =
            |account: &Account| account.record.as_ref().is_some_and(|record| record.grants.contains_key(owner));
        let namespaces = self.namespaces.iter().filter(|(_, entry)| entry.accounts.values().any(|it| grants(it)));
        namespaces.map(|(name, _)| name.clone()).collect()
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    pub(crate) fn version_for(&self, cluster: &str) -> u64 {
        self.cluster_versions.get(&bucket(cluster)).copied().unwrap_or(0)
    }

    /// Changes when what a namespace's plan reads changes. It reads records only for frozen owners.
    pub fn version_of(&self, namespace: &str, with_records: bool) -> u64 {
        let entry = self.namespaces.get(namespace);
        entry.map_or(0, |entry| if with_records { entry.version } else { entry.impostor_version })
    }
}

fn bucket(cluster: &str) -> u16 {
    let [high, low, ..] = Digest::of([cluster]).bytes();
    u16::from_be_bytes([high, low])
}
