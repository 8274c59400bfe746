//! One cluster's claims and live objects, and the work that follows from them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use jiff::Timestamp;
use parking_lot::RwLock;

use super::{
    Done, Observation, Op, Orders,
    decide::{Case, Step, Verdict},
    kinds::{self, KindState},
    queue::{Priority, Queue, Wake},
    slot::{Flight, Notes, Setback, Slot, Standing},
};
use crate::{
    api::{Name, Reason},
    object::{Key, Kind, Live, Owner, Problem, Stamp},
    plan::{Accounts, Claim, Claims, Role, Target, UnitId},
};

pub struct Board {
    pub(super) target: Target,
    /// The cluster that the connection really reaches.
    pub(super) identity: Name,
    pub(super) accounts: Arc<RwLock<Accounts>>,
    pub(super) orders: Arc<Orders>,
    units: HashMap<UnitId, Claims>,
    pub(super) slots: BTreeMap<Key, Slot>,
    pub(super) kinds: BTreeMap<Kind, KindState>,
    /// The kinds that may be written, because a restart would look for them.
    pub(super) recorded: BTreeSet<Kind>,
    /// The owners with a resource that is not applied yet; `None` until that is counted for these orders.
    pub(super) unapplied: Option<BTreeSet<Owner>>,
    pub(super) queue: Queue,
    /// Every kind that an earlier run may have written has answered.
    warm: bool,
    /// Something that a report shows may have changed.
    pub(super) changed: bool,
}

impl Board {
    pub fn new(
        target: Target,
        identity: Name,
        accounts: Arc<RwLock<Accounts>>,
        orders: Arc<Orders>,
        recorded: &BTreeSet<Kind>,
    ) -> Self {
        let kinds = kinds::builtin(target.side()).iter().chain(recorded);
        let mut board = Self {
            kinds: kinds.map(|kind| (kind.clone(), KindState::default())).collect(),
            target,
            identity,
            accounts,
            orders: orders.clone(),
            units: HashMap::new(),
            slots: BTreeMap::new(),
            recorded: recorded.clone(),
            unapplied: None,
            queue: Queue::default(),
            warm: false,
            changed: true,
        };
        board.follow(orders);
        board
    }

    pub fn orders(&self) -> &Arc<Orders> {
        &self.orders
    }

    /// The kinds that have to be watched.
    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.kinds.keys()
    }

    pub fn is_warm(&self) -> bool {
        self.warm
    }

    /// Takes new orders. Only the objects whose claims differ are decided again, unless the terms changed.
    pub fn follow(&mut self, orders: Arc<Orders>) {
        let before = std::mem::replace(&mut self.orders, orders.clone());
        if !Arc::ptr_eq(&before.plan.terms, &orders.plan.terms) {
            self.touch(|_| true);
        }
        self.changed |= !self.queue.parked.is_empty();
        self.unapplied = None;
        let mut old = std::mem::take(&mut self.units);
        for (id, unit) in &orders.plan.units {
            let Some(claims) = unit.claims(&self.target).filter(|claims| !claims.is_empty()) else { continue };
            match old.remove(id) {
                Some(same) if Arc::ptr_eq(&same, claims) || same == *claims => {}
                other => self.exchange(other.as_deref().unwrap_or_default(), claims),
            }
            self.units.insert(id.clone(), claims.clone());
        }
        for gone in old.values() {
            self.exchange(gone, &[]);
        }
    }

    fn exchange(&mut self, old: &[(Key, Claim)], new: &[(Key, Claim)]) {
        let mut changes: BTreeMap<&Key, [Vec<&Claim>; 2]> = BTreeMap::new();
        for (side, claims) in [old, new].into_iter().enumerate() {
            for (key, claim) in claims {
                changes.entry(key).or_default()[side].push(claim);
            }
        }
        for (key, [old, new]) in changes.into_iter().filter(|(_, [old, new])| old != new) {
            let state = self.kinds.entry(key.kind.clone()).or_default();
            let key = match &state.served {
                Some(served) if !served.namespaced => Key::cluster_scoped(key.kind.clone(), key.name.clone()),
                _ => key.clone(),
            };
            let slot = self.slots.entry(key.clone()).or_default();
            for claim in old {
                if let Some(at) = slot.claims.iter().position(|held| held == claim) {
                    slot.claims.remove(at);
                }
            }
            slot.claims.reserve_exact(new.len());
            slot.claims.extend(new.into_iter().cloned());
            slot.writes = Default::default();
            slot.flight.iter_mut().for_each(|flight| flight.outdated = true);
            self.forgive(&key);
            self.queue.dirty.insert(key);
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

    /// One of this cluster's `eso-*` accounts changed in that namespace.
    pub fn account_changed(&mut self, namespace: &Name) {
        self.queue.dirty.extend(Role::ALL.map(|role| Key::new(Kind::Secret, namespace, role.secret())));
    }

    pub fn observe(&mut self, kind: &Kind, observation: Observation) {
        let keys = |slots: &BTreeMap<Key, Slot>| -> BTreeSet<Key> {
            slots
                .iter()
                .filter(|(key, slot)| key.kind == *kind && slot.live.is_some())
                .map(|(key, _)| key.clone())
                .collect()
        };
        let Some(state) = self.kinds.get_mut(kind) else { return };
        match observation {
            Observation::Seen(key, live) => {
                // A list overrules versions, which go backwards when a cluster is restored.
                let listed = state.unconfirmed.as_mut().is_some_and(|keys| keys.remove(&key));
                return self.see(key, live.version, Some(live), listed);
            }
            Observation::Gone(key, version) => return self.see(key, version, None, false),
            Observation::Listing => return state.unconfirmed = Some(keys(&self.slots)),
            Observation::Listed => {
                state.listed = true;
                for key in state.unconfirmed.take().into_iter().flatten() {
                    self.set_live(&key, None);
                }
            }
            Observation::Served(None) => {
                *state = KindState { missing: true, ..KindState::default() };
                keys(&self.slots).iter().for_each(|key| self.set_live(key, None));
            }
            Observation::Served(Some(served)) => {
                let cluster_scoped = !served.namespaced;
                // The watch starts afresh, and will report its own failures.
                (state.served, state.missing, state.trouble) = (Some(served), false, None);
                if cluster_scoped {
                    self.lift(kind);
                }
            }
            Observation::Failed(failure) => {
                let plural = state.served.as_ref().map_or("", |served| &served.plural);
                let subject = format!("cannot list and watch {kind}");
                state.trouble = Some(kinds::explain(&subject, self.target.side(), (kind.group(), plural), &failure));
            }
            Observation::Recovered => state.trouble = None,
        }
        self.changed = true;
        self.warm |= self.kinds.values().all(KindState::has_answered);
        self.touch(|key| key.kind == *kind);
    }

    /// Takes the namespace off the claims on a kind that turned out to have none.
    fn lift(&mut self, kind: &Kind) {
        let misplaced = self.slots.extract_if(.., |key, _| key.kind == *kind && !key.namespace.is_empty());
        for (key, slot) in misplaced.collect::<Vec<_>>() {
            self.slots.entry(Key::cluster_scoped(key.kind, key.name)).or_default().claims.extend(slot.claims);
        }
    }

    fn see(&mut self, key: Key, version: u64, live: Option<Box<Live>>, overrule: bool) {
        if let Some(slot) = self.slots.get_mut(&key) {
            slot.flight.iter_mut().for_each(|flight| flight.newest_event = flight.newest_event.max(version));
            if !overrule && slot.live.as_ref().is_some_and(|known| version != 0 && version < known.version) {
                return;
            }
        }
        self.set_live(&key, live);
    }

    fn set_live(&mut self, key: &Key, live: Option<Box<Live>>) {
        // Every Namespace is remembered, since tokens follow them; of other kinds, only what is stamped.
        let live = live.filter(|live| live.stamp.is_some() || key.kind == Kind::Namespace);
        if self.slots.get(key).and_then(|slot| slot.live.as_ref()) == live.as_ref() {
            return;
        }
        let slot = self.slots.entry(key.clone()).or_default();
        let before = std::mem::replace(&mut slot.live, live);
        // What the other objects of a namespace depend on.
        let gist = |live: &Option<Box<Live>>| {
            live.as_ref().map(|it| {
                (it.terminating, it.stamp.as_ref().map(|stamp| stamp.platform.clone()), it.token_epoch.clone())
            })
        };
        let affected = match key.kind {
            Kind::Namespace => Some(&key.name),
            Kind::Secret => Some(&key.namespace).filter(|_| Role::ALL.iter().any(|role| role.secret() == key.name)),
            _ => None,
        };
        let affected = affected.filter(|_| gist(&before) != gist(&slot.live));
        slot.former_uid = before.filter(|_| slot.live.is_none()).map(|before| before.uid);
        let neighbours: Vec<_> =
            affected.iter().flat_map(|name| self.in_namespace(name)).map(|(key, _)| key.clone()).collect();
        self.queue.dirty.extend(neighbours.into_iter().chain([key.clone()]));
    }

    fn touch(&mut self, which: impl Fn(&Key) -> bool) {
        self.queue.dirty.extend(self.slots.keys().filter(|key| which(key)).cloned());
    }

    /// Forgets a failure, so that the next attempt is made at once.
    fn forgive(&mut self, key: &Key) {
        let setback = self.slots.get_mut(key).and_then(|slot| slot.setback.take());
        if let Some(at) = setback.and_then(|setback| setback.retry_at) {
            self.queue.retries.remove(&(at, key.clone()));
        }
    }

    /// When [`Self::next_op`] could next have something new, without any event.
    pub fn next_time(&self) -> Option<Timestamp> {
        self.queue.next_time()
    }

    /// Decides all that has changed or fallen due.
    pub fn settle(&mut self, now: Timestamp) {
        while let Some(key) = self.queue.pop_alarm(now) {
            self.queue.dirty.insert(key);
        }
        if let Some(key) = self.queue.pop_retry(now) {
            self.retry(key);
        }
        while self.warm
            && let Some(key) = self.queue.dirty.pop_first()
        {
            if let Some((priority, _)) = self.review(&key, now) {
                self.queue.ready.insert((priority, key));
            }
        }
    }

    fn retry(&mut self, key: Key) {
        if let Some(setback) = self.slots.get_mut(&key).and_then(|slot| slot.setback.as_mut()) {
            setback.retry_at = None;
        }
        self.queue.dirty.insert(key);
    }

    /// Decides one object, notes the verdict, and returns its step if that may be taken now.
    pub(super) fn review(&mut self, key: &Key, now: Timestamp) -> Option<(Priority, Step)> {
        let mut verdict = Case { board: self, key, slot: self.slots.get(key)?, now }.decide();
        if verdict.step.is_none() {
            self.forgive(key);
        }
        let slot = self.slots.get_mut(key)?;
        restrain(&mut verdict, key, slot, now);
        let Verdict { standing, notes, wake, step, verified } = verdict;
        if let Some(digest) = verified {
            slot.verified = Some((digest, slot.live.as_ref().and_then(|live| live.fields.clone())));
        }
        let notes = (notes != Notes::default()).then(|| Box::new(notes));
        if (slot.standing, &slot.notes) != (standing, &notes) {
            (slot.standing, slot.notes) = (standing, notes);
            self.queue.wake_dependents(key);
        }
        self.changed = true;
        self.queue.parked.remove(key);
        if let Some(at) = slot.alarm.take() {
            self.queue.alarms.remove(&(at, key.clone()));
        }
        match wake {
            Wake::Change => false,
            Wake::Object(other) => self.queue.waiting_on.entry(other).or_default().insert(key.clone()),
            Wake::Sweep => self.queue.parked.insert(key.clone()),
            Wake::At(at) => self.queue.alarms.insert((*slot.alarm.insert(at), key.clone())),
        };
        let step = step.filter(|_| slot.flight.is_none());
        if slot.is_empty() {
            self.slots.remove(key);
        }
        step
    }

    /// The next operation to start. Its result must come back through [`Self::finish`].
    pub fn next_op(&mut self, now: Timestamp) -> Option<Op> {
        loop {
            self.settle(now);
            let (queued_as, key) = self.queue.pop_ready()?;
            let Some((priority, step)) = self.review(&key, now) else { continue };
            if priority > queued_as {
                self.queue.ready.insert((priority, key));
                continue;
            }
            let Some(served) = self.kinds.get(&key.kind).and_then(|state| state.served.clone()) else { continue };
            let mut flight = Flight {
                priority,
                digest: None,
                seats: Default::default(),
                routine: false,
                newest_event: 0,
                outdated: false,
            };
            let action = match step {
                Step::Other(action) => action,
                Step::Apply(write) => {
                    (flight.digest, flight.seats, flight.routine) =
                        (Some(write.digest), write.want.record.seats, write.routine);
                    Case { board: self, key: &key, slot: self.slots.get(&key)?, now }.spell_out(*write)
                }
            };
            self.queue.demotions += usize::from(priority == Priority::Demotion);
            self.slots.get_mut(&key)?.flight = Some(flight.into());
            return Some(Op { key, served, action });
        }
    }

    pub fn finish(&mut self, key: &Key, done: Done, now: Timestamp) {
        let Some(slot) = self.slots.get_mut(key) else { return };
        let Some(flight) = slot.flight.take() else { return };
        self.queue.demotions -= usize::from(flight.priority == Priority::Demotion);
        self.queue.dirty.insert(key.clone());
        if !flight.routine && !flight.outdated && !matches!(done, Done::Failed(_)) {
            slot.writes.add(now);
        }
        let live = match done {
            Done::Failed(_) if flight.outdated => return,
            Done::Failed(problem) => {
                let setback = Setback::after(slot.setback.as_deref(), problem, now);
                self.queue.retries.extend(setback.retry_at.map(|at| (at, key.clone())));
                return slot.setback = Some(setback.into());
            }
            Done::Deleted(uid) => {
                slot.live.clone().map(|live| Live { terminating: live.terminating || live.uid == uid, ..*live }.into())
            }
            Done::Written(live) => {
                slot.verified = flight.digest.map(|digest| (digest, live.fields.clone())).or(slot.verified.take());
                if live.version != 0 && live.version <= flight.newest_event { slot.live.clone() } else { Some(live) }
            }
            Done::Found(live) => {
                if flight.newest_event == 0 {
                    live
                } else {
                    slot.live.clone()
                }
            }
        };
        if let Some(Setback { problem, .. }) = slot.setback.take().map(|setback| *setback) {
            self.retry_all(problem.reason);
        }
        if let Some(unconfirmed) = self.kinds.get_mut(&key.kind).and_then(|state| state.unconfirmed.as_mut()) {
            unconfirmed.remove(key);
        }
        self.set_live(key, live);
    }

    /// One success after a failure suggests that the cause is gone for all that failed in the same way.
    fn retry_all(&mut self, reason: Reason) {
        let slots = &self.slots;
        let alike = |key: &Key| {
            slots.get(key).and_then(|slot| slot.setback.as_ref()).is_some_and(|it| it.problem.reason == reason)
        };
        let due: Vec<_> = self.queue.retries.extract_if(.., |(_, key)| alike(key)).collect();
        due.into_iter().for_each(|(_, key)| self.retry(key));
    }

    pub(super) fn ours<'s>(&self, slot: &'s Slot) -> Option<(&'s Live, &'s Stamp)> {
        let live = slot.live.as_deref()?;
        let stamp = live.stamp.as_ref()?;
        (stamp.platform == self.orders.plan.fleet().name && stamp.side == self.target.side()).then_some((live, stamp))
    }

    pub(super) fn namespace_of(&self, key: &Key) -> Option<&Live> {
        self.slots.get(&key.parent()?)?.live.as_deref()
    }

    pub(super) fn in_namespace<'s>(&'s self, namespace: &'s Name) -> impl Iterator<Item = (&'s Key, &'s Slot)> {
        let first = Key::new(Kind::Namespace, namespace, "");
        self.slots.range(first..).take_while(move |(key, _)| key.namespace == *namespace)
    }
}

/// Holds a step back after a failure, or during a fight with another controller.
fn restrain(verdict: &mut Verdict, key: &Key, slot: &Slot, now: Timestamp) {
    if let Some(setback) = &slot.setback {
        verdict.notes.problem = Some(setback.problem.clone());
        if setback.retry_at.is_some() {
            verdict.step = None;
        }
    } else if let Some((truce_ends, over)) = slot.writes.fight(now).filter(|_| verdict.standing != Standing::Idle) {
        let rival = slot.live.as_ref().and_then(|live| live.other_manager.as_deref()).unwrap_or("another controller");
        let message =
            format!("{key} keeps being changed by {rival}, so it is repaired less often: stop one of the two");
        verdict.notes.problem = Some(Problem::new(Reason::Contested, message));
        let until = if verdict.step.take_if(|_| now < truce_ends).is_some() { truce_ends } else { over };
        verdict.wake = Wake::At(if let Wake::At(at) = verdict.wake { at.min(until) } else { until });
    }
}
