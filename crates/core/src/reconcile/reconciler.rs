//! One cluster's claims and live objects. `observe` keeps the objects current, and `dispatch` hands out the work.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::Name;
use parking_lot::{Mutex, RwLock};

use super::{
    DesiredState, Subject,
    kinds::{self, KindState},
    objects::TrackedObjects,
    queue::Queue,
    scan::ClusterScan,
    tracked::TrackedObject,
    tracked_release::Releases,
};
use crate::{
    object::{Allowance, CachedObject, Digest, Journal, Key, Kind, KnownStamp, Owner, Problem, Seal, SigningKey},
    plan::{Accounts, Body, Claim, Claims, Role, Target, Unit, UnitId},
    secrets::SourceSecrets,
};

const NAMESPACE_BYTES: usize = 1 << 20;
pub(super) const MEMBER_BYTES: usize = 32 << 20;

/// The deletions that are over on one member. It outlives the member's connections.
pub type FinishedDeletions = Arc<Mutex<Deletions>>;

#[derive(Default)]
pub struct Deletions {
    pub(super) subjects: BTreeSet<Subject>,
    /// By the digests of their keys, the objects that went under the budget while their owners stayed placed.
    pub(super) objects: BTreeSet<Digest>,
}

pub struct Reconciler {
    pub(super) target: Target,
    /// The cluster that the connection really reaches.
    pub(super) identity: Name,
    pub(super) accounts: Arc<RwLock<Accounts>>,
    pub(super) source_secrets: Arc<RwLock<SourceSecrets>>,
    pub(super) seal: Seal,
    pub(super) allowance: Allowance,
    pub(super) unclaimed_fields: usize,
    pub(super) finished: FinishedDeletions,
    pub(super) desired_state: Arc<DesiredState>,

    pub(super) objects: TrackedObjects,
    /// How many objects are under way.
    pub(super) under_way: usize,
    pub(super) kinds: BTreeMap<Kind, KindState>,
    /// The kinds that may be written, because a restart would look for them.
    pub(super) recorded: BTreeSet<Kind>,
    /// Why no further kind can be recorded.
    pub(super) record_error: Option<Problem>,
    /// The owners with a resource that is not applied yet; `None` until that is counted for these desired state.
    pub(super) unapplied: Option<BTreeSet<Owner>>,
    /// `None` until it is taken for these desired state.
    pub(super) scan: Option<ClusterScan>,
    pub(super) has_lost_scan: bool,
    pub(super) journal: Arc<Journal>,
    pub(super) stored_journal: Arc<Journal>,
    pub(super) releases: Releases,
    /// Nothing that it writes will really run, so nothing waits for a hook.
    pub(super) is_dry_run: bool,
    pub(super) queue: Queue,
    /// Every kind that an earlier run may have written has answered.
    pub(super) warm: bool,
    /// Something that a report shows may have changed.
    pub(super) changed: bool,
}

impl Reconciler {
    /// `signing_key` seals the records that the reconciler writes. Only a record with that seal counts as the Platform's
    /// own.
    pub fn new(
        target: Target,
        identity: Name,
        signing_key: Arc<SigningKey>,
        accounts: Arc<RwLock<Accounts>>,
        desired_state: Arc<DesiredState>,
        recorded: &BTreeSet<Kind>,
    ) -> Self {
        let kinds = kinds::builtin(target.side()).iter().chain(recorded);
        let mut reconciler = Self {
            kinds: kinds.map(|kind| (kind.clone(), KindState::default())).collect(),
            seal: Seal {
                key: signing_key,
                platform: desired_state.plan.fleet().name.clone(),
                side: target.side(),
                cluster: identity.clone(),
            },
            allowance: allowance(&target),
            unclaimed_fields: 0,
            finished: FinishedDeletions::default(),
            target,
            identity,
            accounts,
            source_secrets: Arc::default(),
            desired_state: desired_state.clone(),

            objects: TrackedObjects::default(),
            under_way: 0,
            recorded: recorded.clone(),
            record_error: None,
            unapplied: None,
            scan: None,
            has_lost_scan: false,
            journal: Arc::default(),
            stored_journal: Arc::default(),
            releases: Releases::default(),
            is_dry_run: false,
            queue: Queue::default(),
            warm: false,
            changed: true,
        };
        reconciler.replace_units(&BTreeMap::new(), &desired_state.plan.units);
        reconciler
    }

    /// Without these, no copy is written.
    #[must_use]
    pub fn with_source_secrets(self, source_secrets: Arc<RwLock<SourceSecrets>>) -> Self {
        Self { source_secrets, ..self }
    }

    /// `finished` is kept from one reconciler of a member to the next.
    #[must_use]
    pub fn with_finished_deletions(self, finished: FinishedDeletions) -> Self {
        let reconciler = Self { finished, ..self };
        reconciler.forget_finished();
        reconciler
    }

    #[must_use]
    pub fn dry_run(self) -> Self {
        Self { is_dry_run: true, ..self }
    }

    pub fn desired_state(&self) -> &Arc<DesiredState> {
        &self.desired_state
    }

    /// The kinds that have to be watched.
    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.kinds.keys()
    }

    pub fn is_warm(&self) -> bool {
        self.warm
    }

    /// Whether some object is about to be written, or waits for one that is.
    pub fn is_under_way(&self) -> bool {
        self.under_way > 0
    }

    /// Takes new desired state. Only the objects whose claims differ are decided again, unless the constraints changed.
    pub fn follow(&mut self, desired_state: Arc<DesiredState>) {
        let before = std::mem::replace(&mut self.desired_state, desired_state.clone());
        if !Arc::ptr_eq(&before.plan.constraints, &desired_state.plan.constraints) {
            self.touch(|_| true);
        }
        self.changed |= !self.queue.parked.is_empty();
        self.has_lost_scan |= self.scan.take().is_some();
        self.unapplied = None;
        self.replace_units(&before.plan.units, &desired_state.plan.units);
        self.forget_finished();
    }

    fn replace_units(&mut self, old: &BTreeMap<UnitId, Arc<Unit>>, new: &BTreeMap<UnitId, Arc<Unit>>) {
        let target = self.target.clone();
        let is_kept = |id, unit| old.get(id).is_some_and(|before| Arc::ptr_eq(before, unit));
        let changed = new.iter().filter(|(id, unit)| !is_kept(*id, *unit)).map(|(id, _)| id);
        for id in changed.chain(old.keys().filter(|id| !new.contains_key(id))) {
            let [old, new] = [old, new].map(|units| units.get(id)?.claims(&target));
            if old != new {
                self.exchange(old.map_or(&[], |it| it), new.map_or(&[], |it| it));
            }
            new.into_iter().for_each(|claims| self.share(claims));
        }
        self.gather_releases();
        self.claim_hooks();
        self.wait_until_warm();
    }

    pub(super) fn exchange(&mut self, old: &[(Key, Claim)], new: &[(Key, Claim)]) {
        let mut changes: BTreeMap<&Key, [Vec<&Claim>; 2]> = BTreeMap::new();
        for (side, claims) in [old, new].into_iter().enumerate() {
            for (key, claim) in claims {
                changes.entry(key).or_default()[side].push(claim);
            }
        }
        for (key, [old, new]) in changes.into_iter().filter(|(_, [old, new])| old != new) {
            self.kinds.entry(key.kind.clone()).or_default();
            let key = self.as_served(key);
            let tracked = self.objects.get_or_add(&key);
            tracked.claims.exchange(&old, new);
            tracked.start_afresh();
            self.reset_backoff(&key);
            self.queue.dirty.insert(key);
        }
    }

    /// Also lets go of the lists of earlier plans.
    fn share(&mut self, claims: &Claims) {
        for (index, (key, _)) in (0..).zip(claims.iter()) {
            if let Some(tracked) = self.objects.get_mut(&self.as_served(key)) {
                tracked.claims.share(claims, index);
            }
        }
    }

    /// Without its namespace, if its kind has turned out to have none.
    pub(super) fn as_served(&self, key: &Key) -> Key {
        match self.kinds.get(&key.kind).and_then(|state| state.served.as_ref()) {
            Some(served) if !served.namespaced => Key::cluster_scoped(key.kind.clone(), key.name.clone()),
            _ => key.clone(),
        }
    }

    pub fn record(&mut self, kinds: &BTreeSet<Kind>) {
        if self.recorded != *kinds {
            let added = kinds - &std::mem::replace(&mut self.recorded, kinds.clone());
            self.touch(|key| added.contains(&key.kind));
            for kind in added {
                self.kinds.entry(kind).or_default();
            }
        }
    }

    pub fn set_record_error(&mut self, last_error: Option<Problem>) {
        if self.record_error != last_error {
            self.record_error = last_error;
            self.changed = true;
            self.touch(|_| true);
        }
    }

    /// One of this cluster's `eso-*` accounts changed in that namespace.
    pub fn account_changed(&mut self, namespace: &Name) {
        self.queue.dirty.extend(Role::ALL.map(|role| Key::new(Kind::Secret, namespace, role.secret())));
    }

    /// The source of these copies changed, or the Secret that these tokens are bound to; with `None`, any may have.
    pub fn source_secrets_changed(&mut self, copies: Option<&[Key]>) {
        let carriers = |copy: &Key| [copy.clone(), Key { kind: Kind::ExternalSecret, ..copy.clone() }];
        let keys: Vec<_> = match copies {
            Some(copies) => copies.iter().flat_map(carriers).collect(),
            None => self.objects.keys().cloned().collect(),
        };
        for key in keys {
            let Some(tracked) = self.objects.get_mut(&key) else { continue };
            if tracked.claims.iter().any(|claim| claim.body.copy().is_some() || matches!(claim.body, Body::Token(_))) {
                tracked.start_afresh();
                self.reset_backoff(&key);
                self.queue.dirty.insert(key);
            }
        }
    }

    /// Has these objects decided again.
    pub(super) fn touch(&mut self, which: impl Fn(&Key) -> bool) {
        self.queue.dirty.extend(self.objects.keys().filter(|key| which(key)).cloned());
    }

    /// Forgets a failure, so that the next attempt is made at once.
    pub(super) fn reset_backoff(&mut self, key: &Key) {
        let retry = self.objects.get_mut(key).and_then(|tracked| tracked.retry.take());
        if let Some(at) = retry.and_then(|retry| retry.retry_at) {
            self.queue.retries.remove(&(at, key.clone()));
        }
    }

    /// The object, if it says that it is this Platform's. Only [`Self::owned`] knows that it is.
    pub(super) fn ours<'s>(&self, tracked: &'s TrackedObject) -> Option<(&'s CachedObject, &'s KnownStamp)> {
        let live = tracked.live.as_deref()?;
        Some((live, live.stamp.as_ref()?))
    }

    pub(super) fn namespace_of(&self, key: &Key) -> Option<&CachedObject> {
        self.objects.get(&key.parent()?)?.live.as_deref()
    }
}

/// The provisioner has no limit for all namespaces together: to pass it would let one tenant stop the fleet.
fn allowance(target: &Target) -> Allowance {
    Allowance::new(NAMESPACE_BYTES, if *target == Target::Provisioner { usize::MAX / 2 } else { MEMBER_BYTES })
}
