//! Hands out a reconciler's operations, and takes their results back.

use chandler_api::Reason;
use jiff::{SignedDuration, Timestamp};

use super::{
    Action, Done, Op, Reconciler,
    decide::ObjectContext,
    decision::{Decision, Step},
    follow_up::FollowUp,
    kinds::KindState,
    queue::{Priority, Wake},
    tracked::{Alarm, Notes, Phase, Retry, RunningOp, TrackedObject, Verified},
};
use crate::{
    object::{Class, Key, Live, Problem},
    plan::{ChartRole, Claim},
};

/// How long a CRD is taken to be someone else's.
const LOOK_AGAIN: SignedDuration = SignedDuration::from_mins(1);

fn is_from_crds(claim: &Claim) -> bool {
    matches!(claim.body.object().and_then(|object| object.role()), Some(ChartRole::Definition(_)))
}

impl Reconciler {
    /// When [`Self::next_op`] could next have something new, without any event.
    pub fn next_time(&self) -> Option<Timestamp> {
        self.kinds
            .values()
            .filter_map(KindState::deadline)
            .chain(self.queue.next_time())
            .chain(self.releases.alarm)
            .min()
    }

    /// Decides all that has changed or fallen due.
    pub fn settle(&mut self, now: Timestamp) {
        self.keep_time(now);
        if !self.warm {
            return self.wait_until_warm();
        }
        self.changed |= self.releases.alarm.take_if(|at| *at <= now).is_some();
        if self.queue.first_alarm.is_some_and(|at| at <= now) {
            self.ring_alarms(now);
        }
        if let Some(key) = self.queue.pop_retry(now) {
            self.retry(key);
        }
        while let Some(key) = self.queue.dirty.pop_first() {
            if let Some((priority, _)) = self.review(&key, now) {
                self.enqueue(priority, key);
            }
        }
    }

    fn enqueue(&mut self, priority: Priority, key: Key) {
        self.queue.push_ready(priority, self.objects.get(&key).and_then(TrackedObject::rewritten_at), key);
    }

    fn ring_alarms(&mut self, now: Timestamp) {
        let alarms = || self.objects.iter().filter_map(|(key, tracked)| Some((key, tracked.alarm?.time())));
        self.queue.first_alarm = alarms().map(|(_, at)| at).filter(|at| now < *at).min();
        self.queue.dirty.extend(alarms().filter(|(_, at)| *at <= now).map(|(key, _)| key.clone()));
    }

    fn retry(&mut self, key: Key) {
        if let Some(retry) = self.objects.get_mut(&key).and_then(|tracked| tracked.retry.as_mut()) {
            retry.retry_at = None;
        }
        self.queue.dirty.insert(key);
    }

    /// Decides one object, notes the verdict, and returns its step if that may be taken now.
    fn review(&mut self, key: &Key, now: Timestamp) -> Option<(Priority, Step)> {
        let mut decision = ObjectContext { reconciler: self, key, tracked: self.objects.get(key)?, now }.decide();
        // A step may only be put off until the next look at the whole cluster.
        if decision.step.is_none() && (decision.wake != Wake::Sweep || self.scan.is_some()) {
            self.reset_backoff(key);
        }
        decision.notes.needs.extend(self.volume_need(key, self.objects.get(key)?));
        if decision.verified.is_some() || matches!(decision.step, Some((_, Step::Apply(_)))) {
            self.forget_deleted(key);
        }
        let tracked = self.objects.get_mut(key)?;
        restrain(&mut decision, key, tracked, now);
        let Decision { phase, notes, wake, step, verified } = decision;
        if let Some(digest) = verified {
            tracked.verified = Some(Verified::new(digest, tracked.live.as_ref().and_then(|live| live.fields.as_ref())));
        }
        let notes = (notes != Notes::default()).then(|| Box::new(notes));
        let under_way = phase == Phase::Pending && notes.is_none() && wake != Wake::Sweep;
        self.under_way += usize::from(under_way);
        self.under_way -= usize::from(std::mem::replace(&mut tracked.under_way, under_way));
        // The later objects of a chart also wait for one that is merely undecided.
        let is_in_chart = || tracked.claims.iter().any(|claim| claim.body.object().is_some_and(|it| it.step.is_some()));
        if (tracked.phase, &tracked.notes) != (phase, &notes)
            || ((phase != Phase::Pending || notes.is_some()) && is_in_chart())
        {
            tracked.phase = phase;
            tracked.notes = notes;
            self.queue.wake_dependents(key);
        }
        if tracked.is_stale() {
            tracked.history.get_or_insert_default().stale_since.get_or_insert(now);
        } else if let Some(history) = &mut tracked.history {
            history.stale_since = None;
        }
        self.changed = true;
        self.queue.parked.remove(key);
        tracked.alarm = None;
        match wake {
            Wake::Change => {}
            Wake::Object(other) => {
                self.queue.waiting_on.insert((other, key.clone()));
            }
            Wake::Sweep => {
                self.queue.parked.insert(key.clone());
            }
            Wake::At(at) => {
                tracked.alarm = Some(Alarm::new(at));
                self.queue.first_alarm = self.queue.first_alarm.into_iter().chain([at]).min();
            }
        }
        let step = step.filter(|_| tracked.running.is_none());
        if tracked.is_empty() {
            self.objects.remove(key);
        }
        step
    }

    /// The next operation to start. Its result must come back through [`Self::finish`].
    pub fn next_op(&mut self, now: Timestamp) -> Option<Op> {
        self.next_op_within(now, Priority::Bulky)
    }

    /// Whether only large objects are left to write.
    pub fn is_bulky_next(&self) -> bool {
        self.queue.is_bulky_next()
    }

    pub fn is_bulky(&self, key: &Key) -> bool {
        self.objects
            .get(key)
            .and_then(|tracked| tracked.running.as_ref())
            .is_some_and(|it| it.priority == Priority::Bulky)
    }

    /// The next operation, unless it comes after `last` in the order of priorities.
    pub fn next_op_within(&mut self, now: Timestamp, last: Priority) -> Option<Op> {
        loop {
            self.settle(now);
            let (queued_as, key) = self.queue.pop_ready(last)?;
            let Some((priority, step)) = self.review(&key, now) else { continue };
            if priority > queued_as {
                self.enqueue(priority, key);
                continue;
            }
            let Some(served) = self.kinds.get(&key.kind).and_then(|state| state.served.clone()) else { continue };
            let mut running = RunningOp {
                priority,
                digest: None,
                roles: Default::default(),
                routine: false,
                started_at: self.objects.get(&key)?.live.as_ref().map_or(0, |live| live.version),
                newest_event: 0,
                outdated: false,
            };
            let mut action = match step {
                Step::Other(action) => action,
                Step::Apply(write) => {
                    running.digest = Some(write.digest);
                    running.roles = write.desired.record.seats;
                    running.routine = write.routine;
                    ObjectContext { reconciler: self, key: &key, tracked: self.objects.get(&key)?, now }
                        .spell_out(*write)
                }
            };
            self.set_volume_check(&key, self.objects.get(&key)?, &mut action);
            self.queue.demotions += usize::from(priority == Priority::Demotion);
            let tracked = self.objects.get_mut(&key)?;
            tracked.running = Some(running.into());
            if let Some(history) = tracked.history.as_mut().filter(|it| it.stale_since.is_some()) {
                history.rewritten_at =
                    Some(now).filter(|_| matches!(action, Action::Apply(_))).or(history.rewritten_at);
            }
            return Some(Op { key, served, action });
        }
    }

    pub fn finish(&mut self, key: &Key, done: Done, now: Timestamp) {
        if matches!(done, Done::Deleted(_)) {
            self.note_deleted(key);
        }
        let Some(tracked) = self.objects.get_mut(key) else { return };
        let Some(running) = tracked.running.take() else { return };
        self.queue.demotions -= usize::from(running.priority == Priority::Demotion);
        self.queue.dirty.insert(key.clone());
        if !running.routine
            && !running.outdated
            && !matches!(done, Done::Failed(_) | Done::FollowedUp { .. } | Done::Read(_))
        {
            tracked.writes.add(now);
        }
        let unchanged = |tracked: &TrackedObject| tracked.live.as_ref().map(|known| known.to_live());
        let newer = |live: Box<Live>, tracked: &TrackedObject| {
            if live.version != 0 && live.version <= running.newest_event { unchanged(tracked) } else { Some(live) }
        };
        let live = match done {
            Done::Failed(_) if running.outdated => return,
            Done::Read(hooks) => {
                tracked.retry = None;
                return self.take_delete_hooks(key, hooks);
            }
            Done::Failed(problem)
                if problem.reason == Reason::Conflict
                    && tracked.claims.iter().all(is_from_crds)
                    && !tracked.claims.is_empty() =>
            {
                let remark = Problem::new(
                    Reason::NoEffect,
                    format!("the chart's CRD is not applied, since {}", problem.message),
                );
                tracked.history.get_or_insert_default().left_to_others =
                    now.checked_add(LOOK_AGAIN).ok().map(|at| (at, remark));
                tracked.retry = None;
                return;
            }
            Done::Failed(problem) => {
                let retry = Retry::after(tracked.retry.as_deref(), problem, now);
                self.queue.retries.extend(retry.retry_at.map(|at| (at, key.clone())));
                tracked.retry = Some(retry.into());
                return;
            }
            Done::Deleted(uid) => {
                unchanged(tracked).map(|live| Live { terminating: live.terminating || live.uid == uid, ..*live }.into())
            }
            Done::Written(live) => {
                tracked.verified = running
                    .digest
                    .map(|digest| Verified::new(digest, live.fields.as_ref()))
                    .or(tracked.verified.take());
                newer(live, tracked)
            }
            Done::FollowedUp { live, problem, .. } => {
                let version = live.as_ref().map_or(running.started_at, |live| live.version);
                if !running.outdated {
                    let last = &mut tracked.history.get_or_insert_default().follow_up;
                    *last = Some(FollowUp::after(last.as_ref(), version, problem, now));
                }
                let Some(live) = live else { return self.reset_backoff(key) };
                newer(live, tracked)
            }
            Done::Found(_) if running.newest_event != 0 => unchanged(tracked),
            Done::Found(live) => live,
        };
        if let Some(retry) = tracked.retry.take() {
            self.retry_all(retry.problem.reason);
        }
        if let Some(unconfirmed) = self.kinds.get_mut(&key.kind).and_then(|state| state.unconfirmed.as_mut()) {
            unconfirmed.remove(key);
        }
        self.set_live(key, live);
    }

    /// One success after a failure suggests that the cause is gone for all that failed in the same way.
    fn retry_all(&mut self, reason: Reason) {
        let objects = &self.objects;
        let alike = |key: &Key| {
            objects.get(key).and_then(|tracked| tracked.retry.as_ref()).is_some_and(|it| it.problem.reason == reason)
        };
        let due: Vec<_> = self.queue.retries.extract_if(.., |(_, key)| alike(key)).collect();
        for (_, key) in due {
            self.retry(key);
        }
    }
}

/// Holds a step back after a failure, or during a conflict with another controller.
fn restrain(decision: &mut Decision, key: &Key, tracked: &TrackedObject, now: Timestamp) {
    if let Some(retry) = &tracked.retry {
        decision.notes.problem = Some(retry.problem.clone());
        if retry.retry_at.is_some() {
            decision.step = None;
        }
    } else if let Some((backoff_ends, over)) = tracked.writes.conflict(now).filter(|_| decision.phase != Phase::Idle) {
        let rival =
            tracked.live.as_ref().and_then(|live| live.other_manager.as_deref()).unwrap_or("another controller");
        let message =
            format!("{key} keeps being changed by {rival}, so it is repaired less often: stop one of the two");
        decision.notes.problem = Some(Problem::new(Reason::Contested, message).about(key));
        // Access that someone keeps widening must not stay wide for long.
        let is_access = tracked.claims.iter().any(|claim| claim.body.class() == Class::Access);
        let backoff_ends = if is_access { backoff_ends.min(tracked.writes.shortest_backoff()) } else { backoff_ends };
        let postponed = decision.step.take_if(|_| now < backoff_ends).is_some();
        let until = if postponed { backoff_ends } else { over };
        decision.wake = Wake::At(if let Wake::At(at) = decision.wake { at.min(until) } else { until });
    }
}
