//! The first step of a pass: reads all that the decision needs.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::{API_VERSION, Name, Reason};
use chandler_client::request;
use chandler_core::{
    inputs::Snapshot,
    ledger::{self, Listing, Reports},
    object::{Problem, is_terminating},
};
use jiff::Timestamp;
use serde_json::Value;

use super::{Coordinator, Next};
use crate::provisioner::cache::{SpecLossCounter, Tombstone};

/// The provisioner and the workers' reports at one moment.
pub struct Observation {
    pub snapshot: Snapshot,
    pub tombstones: Vec<Tombstone>,
    /// The namespaces whose requests were deleted, each with the namespace that had asked.
    pub requested: BTreeMap<Name, Name>,
    pub model: Result<Arc<Value>, Problem>,
    pub own_ca: Option<String>,
    pub ledger: LedgerRead,
    /// By kind, the UID of its CRD and whether the Platform has objects of it.
    pub definitions: BTreeMap<Name, (Name, bool)>,
    /// Why the Platform has to be frozen.
    pub doubt: Option<Problem>,
    pub listings: Vec<Listing>,
    pub reports: Reports,
    /// When the next slow member counts as down.
    pub next_overdue: Option<Timestamp>,
}

/// How the coordinator's copy of the ledger stands to the stored one.
pub enum LedgerRead {
    Current,
    /// The read failed, so the copy may be behind.
    Failed(Problem),
    /// The stored one cannot be decoded. Tokens and revocations need only what the memberships can tell again, and all
    /// else is frozen.
    Damaged(Problem),
}

impl Coordinator {
    /// Fails with what to do next if too little is known for any plan. The Platform's status then says why.
    pub(super) async fn observe(&mut self) -> Result<Observation, Next> {
        let (snapshot, has_ledger, tombstones, requested, disruptions) = {
            let (cache, operator_namespace) = (self.shared.cache.read(), self.shared.operator_namespace());
            (
                cache.snapshot(&self.name, operator_namespace),
                cache.open_ledgers.has(operator_namespace, &ledger::config_map_name(&self.name)),
                cache.tombstones.iter().filter(|it| it.platform == self.name).cloned().collect(),
                cache.requested(),
                cache.disruptions.clone(),
            )
        };
        let spec = snapshot.spec();
        self.deletion_confirmed &= snapshot.platform.is_none();
        let model = match spec {
            Some(spec) => self.model.load(&self.shared, spec).await,
            None if snapshot.platform.is_none() && self.confirm_deletion().await => Ok(Arc::default()),
            None => return Err(self.give_up(&snapshot, snapshot.unreadable())),
        };
        // What no watch has shown may come from a restore of etcd, which takes the ledger back too.
        let may_be_restored = self.unwatched != disruptions.unwatched;
        if (std::mem::replace(&mut self.had_ledger, has_ledger) && !has_ledger) || may_be_restored {
            self.store.forget();
        }
        let ledger = match self.read_ledger(&disruptions).await {
            LedgerRead::Failed(problem) if self.plan.is_none() => return Err(self.give_up(&snapshot, Some(problem))),
            read => read,
        };
        let (definitions, lost_definition) = match spec {
            Some(_) => self.definitions.read(&self.shared, (&snapshot, &disruptions.removals), &self.ledger).await,
            None => Default::default(),
        };
        let doubt = match &ledger {
            LedgerRead::Damaged(problem) => Some(problem.clone()),
            LedgerRead::Failed(problem) if may_be_restored => lost_definition.or(Some(problem.clone())),
            LedgerRead::Current | LedgerRead::Failed(_) => lost_definition,
        };
        let mut reports = self.workers.reports();
        let next_overdue = reports.give_up_on_the_slow(Timestamp::now());
        let listings = self.searches.listings(&self.shared, spec.map_or(&[], |spec| &spec.discovery));
        let own_ca = self.shared.own_ca.lock().clone();
        Ok(Observation {
            snapshot,
            tombstones,
            requested,
            model,
            own_ca,
            ledger,
            definitions,
            doubt,
            listings,
            reports,
            next_overdue,
        })
    }

    async fn read_ledger(&mut self, disruptions: &SpecLossCounter) -> LedgerRead {
        match self.store.load(&self.ledger).await {
            Ok(stored) => {
                self.ledger.clone_from(stored);
                self.unwatched = disruptions.unwatched;
                LedgerRead::Current
            }
            Err(problem) if problem.reason == Reason::InvalidSpec => LedgerRead::Damaged(problem),
            Err(problem) => LedgerRead::Failed(problem),
        }
    }

    /// A cache can lack a Platform that exists, and revoking its access by mistake would cut off the whole fleet.
    async fn confirm_deletion(&mut self) -> bool {
        if !self.deletion_confirmed {
            let path = format!("/apis/{API_VERSION}/platforms/{}", self.name);
            let found = request::get_optional(&self.shared.provisioner.client, &path).await;
            self.deletion_confirmed = found.is_ok_and(|found| found.is_none_or(|object| is_terminating(&object)));
        }
        self.deletion_confirmed
    }
}
