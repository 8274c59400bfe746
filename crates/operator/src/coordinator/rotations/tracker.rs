//! One rotation: what is stored of it, what the workers follow, and what has to be stored next.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use chandler_api::{Name, Reason, RolloutStatus};
use chandler_client::Backoff;
use chandler_core::{
    ledger::{
        Reports,
        rollout::{ENDED, Offer, Offers, RolloutSummary, Rotation, RotationHealth, RotationInputs, StoredRotation},
    },
    object::{Key, Owner, Problem},
    plan::{Plan, StagedCopy},
    secrets::{Pins, SourceSecretState},
};
use jiff::Timestamp;
use tokio::sync::watch;

use super::store::{NewValue, Outcome, RotationStore, Step};

/// For the watches to show what a step that changed no state has found or done.
const CATCH_UP: Duration = Duration::from_millis(200);

pub struct RotationTracker {
    /// The ConfigMap, if there is one.
    stored: Option<StoredRotation>,
    /// What it holds. If someone deletes it, this is put back.
    pub state: Result<Rotation, Problem>,
    /// The ConfigMap's versions, as the provisioner's watch sees them.
    changes: watch::Receiver<u64>,
    must_reread: bool,
    /// Someone else has replaced the state, as a restore does, and the stored state has not taken that in.
    is_replaced: bool,
    pub pins: Arc<Pins>,
    /// The versions, and the sources that they are of.
    pub followed: BTreeSet<Key>,
    last_error: Option<Problem>,
    not_before: Timestamp,
    backoff: Backoff,
}

/// What all rotations of one pass are decided on.
pub struct Pass<'a> {
    pub store: &'a RotationStore,
    pub plan: &'a Plan,
    pub reports: &'a Reports,
    /// Of the services and classes.
    pub rollouts: &'a BTreeMap<Owner, RolloutSummary>,
    pub renamed: &'a BTreeMap<Name, Name>,
    pub started: Timestamp,
    pub now: Timestamp,
    /// A batch is under way, whose writes the watch may have shown already.
    pub is_busy: bool,
}

impl RotationTracker {
    pub fn new(stored: Option<StoredRotation>, changes: watch::Receiver<u64>) -> Self {
        Self {
            state: stored.as_ref().map_or(Ok(Rotation::default()), |it| it.state.clone()),
            // It may have been annotated between the list and now.
            must_reread: stored.is_some(),
            is_replaced: false,
            followed: BTreeSet::new(),
            stored,
            changes,
            pins: Arc::default(),
            last_error: None,
            not_before: Timestamp::MIN,
            backoff: Backoff::default(),
        }
    }

    /// Whether the stored state may differ from `state`.
    pub fn is_uncertain(&self) -> bool {
        self.must_reread || self.state.is_err()
    }

    pub fn is_stored_by(&self, platform: &Name) -> bool {
        self.stored.as_ref().is_some_and(|it| it.platform == *platform)
    }

    /// Returns whether some stored value may be needed no longer.
    pub fn finish(&mut self, outcome: Outcome, store: &RotationStore) -> bool {
        let is_written = matches!(outcome, Outcome::Written(_));
        self.is_replaced &= !is_written;
        let stored = match outcome {
            Outcome::Written(stored) => Some(stored),
            Outcome::Read(stored) => stored,
            Outcome::Unchanged => {
                self.not_before = Timestamp::now() + CATCH_UP;
                return true;
            }
            Outcome::Failed(problem) => {
                (self.last_error, self.not_before) = (Some(problem), Timestamp::now() + self.backoff.pause());
                // The write may have been made all the same.
                self.must_reread = true;
                return false;
            }
        };
        let values =
            |state: &Result<Rotation, Problem>| Some(state.as_ref().ok()?.stored(store.shared.operator_namespace()));
        let before = values(&self.state);
        (self.stored, self.must_reread) = (stored.map(|it| *it), false);
        match &self.stored {
            Some(stored) if stored.platform != store.platform => {
                let message = format!("Platform {} still rotates it: take it out of that Platform", stored.platform);
                self.state = Err(Problem::new(Reason::Conflict, message));
            }
            Some(stored) => {
                // After a failure, it may be this operator's own write.
                self.is_replaced |= !is_written && self.last_error.is_none() && stored.state != self.state;
                self.state.clone_from(&stored.state);
            }
            None if self.state.is_err() => self.state = Ok(Rotation::default()),
            None => {}
        }
        let both = before.zip(values(&self.state)).filter(|_| is_written);
        both.is_none_or(|(before, now)| before.keys().any(|key| !now.contains_key(key)))
    }

    /// A read, if one is due. Nothing is written before that.
    fn reread(&mut self, pass: &Pass) -> Option<Step> {
        if !pass.is_busy && self.changes.has_changed().unwrap_or(false) {
            let known = self.stored.as_ref().map_or("0", |it| &it.version);
            self.must_reread |= self.changes.borrow_and_update().to_string() != known;
        }
        (self.must_reread && self.not_before <= pass.now).then_some(Step::Read)
    }

    /// Sets the pins by what is stored, and decides what is to be stored next.
    pub fn advance(&mut self, copy: &StagedCopy, pass: &Pass) -> (RolloutSummary, Option<Step>) {
        let offers = self.state.as_ref().ok().and_then(|state| offers(state, copy, pass));
        let (mut summary, write) = match (&self.state, offers) {
            (Err(problem), _) => {
                self.pins = Arc::default();
                (RolloutSummary { problems: vec![problem.clone()], ..RolloutSummary::default() }, None)
            }
            (Ok(_), None) => Default::default(),
            (Ok(state), Some(offers)) => {
                let operator_namespace = pass.store.shared.operator_namespace();
                let pins = state.pins(&offers, pass.plan.strategy_of(copy), pass.renamed, operator_namespace);
                let pins = if self.is_restored(state, pass) { Pins::default() } else { pins };
                if *self.pins != pins {
                    self.pins = pins.into();
                }
                self.decide(copy, state, &offers, pass)
            }
        };
        let sources = self.state.iter().flat_map(Rotation::sources);
        self.followed = sources.chain(self.pins.stored.values().cloned()).collect();
        let read = self.reread(pass);
        if write.is_none() && !self.must_reread && self.last_error.take().is_some() {
            self.backoff = Backoff::default();
        }
        summary.problems.extend(self.last_error.clone());
        if (write.is_some() || self.must_reread) && pass.now < self.not_before {
            summary.next_time = summary.next_time.into_iter().chain([self.not_before]).min();
            return (summary, None);
        }
        (summary, read.or(write))
    }

    /// Until the stored state has taken that in, no copy is written.
    fn is_restored(&self, state: &Rotation, pass: &Pass) -> bool {
        self.is_replaced || state.predates(&pass.plan.fleet().uid)
    }

    /// For a rotation that has ended. `None` if nothing of it is to be kept, and else the step that is due for that.
    pub fn retire(&mut self, copy: &Key, pass: &Pass) -> Option<Option<Step>> {
        let (remains, store) = (self.state.as_ref().ok()?.remains()?, pass.store);
        let status = RolloutStatus { message: ENDED.to_owned(), ..RolloutStatus::default() };
        let (place, platform) = ((store.shared.operator_namespace(), copy), (&store.platform, &store.platform_uid));
        let is_due = self.state.as_ref() != Ok(&remains) && self.not_before <= pass.now;
        let manifest =
            is_due.then(|| StoredRotation::manifest(place, platform, (&remains, &status), self.stored.as_ref()));
        Some(self.reread(pass).or(manifest.map(|it| Step::Write { values: BTreeMap::new(), config_map: Some(it) })))
    }

    fn decide(
        &self,
        copy: &StagedCopy,
        state: &Rotation,
        offers: &Offers,
        pass: &Pass,
    ) -> (RolloutSummary, Option<Step>) {
        let Pass { store, plan, reports, renamed, started, now, .. } = *pass;
        let (stored, operator_namespace) = (self.stored.as_ref(), store.shared.operator_namespace());
        let observed = RotationHealth::new(copy, (state, &self.pins, offers), (plan, reports, pass.rollouts), renamed);
        let is_restored = self.is_restored(state, pass);
        let (next, summary) = state.clone().advance(RotationInputs {
            offers,
            source_of: &|member| Some(copy.entries.get(member)?.source.clone()),
            is_restored,
            platform_uid: &plan.fleet().uid,
            is_asked: !copy.asked_by.is_empty(),
            owners: copy.owners().into_iter().cloned().collect(),
            is_in_doubt: state.is_in_doubt(plan),
            controls: &stored.map(|it| it.controls.clone()).unwrap_or_default(),
            strategy: plan.strategy_of(copy),
            observed: &observed,
            started,
            now,
        });
        let is_new = next != *state
            || is_restored
            || stored.is_none_or(|it| it.owner_uid != store.platform_uid)
            || (stored.is_some_and(|it| it.status.as_ref() != Some(&summary.status))
                && (state.is_settled() || !observed.awaits_reports()));
        let (known, table) = (state.stored(operator_namespace), store.shared.source_secrets.table.read());
        let is_lost = |key: &Key| table.secrets.get(key).is_some_and(|it| **it == SourceSecretState::Missing);
        let due =
            next.stored(operator_namespace).into_iter().filter(|(key, _)| !known.contains_key(key) || is_lost(key));
        let values = due.filter_map(|(key, (id, source))| {
            let offer = offers.former.get(&source).or(offers.named.get(&source)).and_then(Offer::value);
            let withheld = offer.filter(|it| it.value == id)?.withheld_keys();
            Some((key, NewValue { id, source, withheld }))
        });
        let values: BTreeMap<_, _> = values.collect();
        let platform = (&store.platform, &store.platform_uid);
        let manifest =
            || StoredRotation::manifest((operator_namespace, &copy.key), platform, (&next, &summary.status), stored);
        let write = (is_new || !values.is_empty()).then(|| Step::Write { values, config_map: is_new.then(manifest) });
        (summary, write)
    }
}

/// `None` while a source has not been read, or the provisioner's namespace does not serve this Platform.
fn offers(state: &Rotation, copy: &StagedCopy, pass: &Pass) -> Option<Offers> {
    let table = pass.store.shared.source_secrets.table.read();
    state.offers(copy, &table).filter(|_| table.platforms.get(&copy.key.namespace) == Some(&pass.store.platform))
}
