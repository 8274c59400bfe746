//! What the tasks have in common.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use chandler_api::Name;
use chandler_client::{Connection, apply::Minter, auth::MemberAccount, request, watch::ChangeNotifier};
use chandler_core::{
    object::{Failure, Key, SigningKey},
    plan::{Accounts, Plan},
};
use parking_lot::{Mutex, RwLock};
use serde_json::Value;
use tokio::sync::{Semaphore, broadcast, mpsc, watch};

use super::{
    account_events::{AccountEvent, AccountWatchState},
    cache::{Cache, Urgency},
    source_secret_table::SourceSecretWatches,
};
use crate::process::Settings;

/// Fixed for one term as leader.
pub struct Shared {
    pub settings: Arc<Settings>,
    /// For reads, ledgers and statuses.
    pub provisioner: Connection,
    pub identity: Name,
    /// The provisioner's CA, as base64 PEM.
    pub own_ca: Mutex<Option<String>>,
    /// The UIDs of the stored Secrets that the operator is deleting itself.
    pub discarded: Mutex<HashSet<Name>>,
    pub minter: Minter,
    pub member_account: MemberAccount,
    pub cache: RwLock<Cache>,
    pub accounts: Arc<RwLock<Accounts>>,
    /// Until this is true, `accounts` lacks some, and no worker may be given a plan.
    pub are_accounts_listed: watch::Sender<bool>,
    pub account_watch: Mutex<AccountWatchState>,
    pub account_events: broadcast::Sender<AccountEvent>,
    /// Ticks when something that a user wrote changes, which should be acted on at once.
    pub changed: watch::Sender<()>,
    /// Ticks when a status or an account changes, which mostly echoes the operator's own writes.
    pub minor_change: watch::Sender<()>,
    /// The current plan of each Platform that is this operator's.
    pub plans: watch::Sender<BTreeMap<Name, Arc<Plan>>>,
    /// For a Platform and a cluster, where to send the namespaces in which its accounts change.
    pub account_listeners: Mutex<HashMap<(Name, Name), mpsc::UnboundedSender<Name>>>,
    pub secrets: ChangeNotifier<Key>,
    pub config_maps: ChangeNotifier<Key>,
    pub signing_key: Arc<SigningKey>,
    pub source_secrets: SourceSecretWatches,
    pub secret_reads: Semaphore,
    /// The provisioner's CRDs, by API group.
    pub definitions: ChangeNotifier<Name>,
}

impl Shared {
    pub fn announce(&self, urgency: Urgency) {
        match urgency {
            Urgency::Nothing => {}
            Urgency::Minor => self.minor_change.send_replace(()),
            Urgency::Change => self.changed.send_replace(()),
        }
    }

    pub async fn read_secret(&self, path: &str) -> Result<Option<Value>, Failure> {
        let _permit = self.secret_reads.acquire().await;
        request::get_optional(&self.provisioner.client, path).await
    }

    pub fn operator_namespace(&self) -> &Name {
        &self.settings.options.namespace
    }

    pub fn listen_for_accounts(&self, platform: &Name, cluster: &Name) -> mpsc::UnboundedReceiver<Name> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.account_listeners.lock().insert((platform.clone(), cluster.clone()), sender);
        receiver
    }
}
