//! Hands out a board's operations, and takes their results back.

use jiff::Timestamp;

use super::{
    Board, Done, Op,
    decide::Case,
    follow_up::FollowUp,
    kinds::KindState,
    queue::{Priority, Wake},
    slot::{Flight, Notes, Setback, Slot, Standing},
    verdict::{Step, Verdict},
};
use crate::{
    api::Reason,
    object::{Class, Key, Live, Problem},
};

impl Board {
    /// When [`Self::next_op`] could next have something new, without any event.
    pub fn next_time(&self) -> Option<Timestamp> {
        self.kinds.values().filter_map(KindState::deadline).chain(self.queue.next_time()).min()
    }

    /// Decides all that has changed or fallen due.
    pub fn settle(&mut self, now: Timestamp) {
        self.keep_time(now);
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
                self.queue.push_ready(priority, key);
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
    fn review(&mut self, key: &Key, now: Timestamp) -> Option<(Priority, Step)> {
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
        let under_way = standing == Standing::Pending && notes.is_none() && wake != Wake::Sweep;
        self.under_way += usize::from(under_way);
        self.under_way -= usize::from(std::mem::replace(&mut slot.under_way, under_way));
        if (slot.standing, &slot.notes) != (standing, &notes) {
            slot.standing = standing;
            slot.notes = notes;
            self.queue.wake_dependents(key);
        }
        if slot.is_stale() {
            slot.history.get_or_insert_default().stale_since.get_or_insert(now);
        } else if let Some(history) = &mut slot.history {
            history.stale_since = None;
        }
        self.changed = true;
        self.queue.parked.remove(key);
        if let Some(at) = slot.alarm.take() {
            self.queue.alarms.remove(&(at, key.clone()));
        }
        match wake {
            Wake::Change => {}
            Wake::Object(other) => {
                self.queue.waiting_on.insert((other, key.clone()));
            }
            Wake::Sweep => {
                self.queue.parked.insert(key.clone());
            }
            Wake::At(at) => {
                slot.alarm = Some(at);
                self.queue.alarms.insert((at, key.clone()));
            }
        }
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
                self.queue.push_ready(priority, key);
                continue;
            }
            let Some(served) = self.kinds.get(&key.kind).and_then(|state| state.served.clone()) else { continue };
            let mut flight = Flight {
                priority,
                digest: None,
                seats: Default::default(),
                routine: false,
                started_at: self.slots.get(&key)?.live.as_ref().map_or(0, |live| live.version),
                newest_event: 0,
                outdated: false,
            };
            let action = match step {
                Step::Other(action) => action,
                Step::Apply(write) => {
                    flight.digest = Some(write.digest);
                    flight.seats = write.want.record.seats;
                    flight.routine = write.routine;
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
        if !flight.routine && !flight.outdated && !matches!(done, Done::Failed(_) | Done::FollowedUp { .. }) {
            slot.writes.add(now);
        }
        let newer = |live: Box<Live>, slot: &Slot| {
            if live.version != 0 && live.version <= flight.newest_event { slot.live.clone() } else { Some(live) }
        };
        let live = match done {
            Done::Failed(_) if flight.outdated => return,
            Done::Failed(problem) => {
                let setback = Setback::after(slot.setback.as_deref(), problem, now);
                self.queue.retries.extend(setback.retry_at.map(|at| (at, key.clone())));
                slot.setback = Some(setback.into());
                return;
            }
            Done::Deleted(uid) => {
                slot.live.clone().map(|live| Live { terminating: live.terminating || live.uid == uid, ..*live }.into())
            }
            Done::Written(live) => {
                slot.verified = flight.digest.map(|digest| (digest, live.fields.clone())).or(slot.verified.take());
                newer(live, slot)
            }
            Done::FollowedUp { live, problem, .. } => {
                let version = live.as_ref().map_or(flight.started_at, |live| live.version);
                if !flight.outdated {
                    let last = &mut slot.history.get_or_insert_default().follow_up;
                    *last = Some(FollowUp::after(last.as_ref(), version, problem, now));
                }
                let Some(live) = live else { return self.forgive(key) };
                newer(live, slot)
            }
            Done::Found(_) if flight.newest_event != 0 => slot.live.clone(),
            Done::Found(live) => live,
        };
        if let Some(setback) = slot.setback.take() {
            self.retry_all(setback.problem.reason);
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
        for (_, key) in due {
            self.retry(key);
        }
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
        // Access that someone keeps widening must not stay wide for long.
        let is_access = slot.claims.iter().any(|claim| claim.body.class() == Class::Access);
        let truce_ends = if is_access { truce_ends.min(slot.writes.shortest_truce()) } else { truce_ends };
        let postponed = verdict.step.take_if(|_| now < truce_ends).is_some();
        let until = if postponed { truce_ends } else { over };
        verdict.wake = Wake::At(if let Wake::At(at) = verdict.wake { at.min(until) } else { until });
    }
}
