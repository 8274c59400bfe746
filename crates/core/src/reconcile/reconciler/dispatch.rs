//! Hands out a reconciler's operations, and takes their results back.

use chandler_api::Reason;
use jiff::Timestamp;

use super::Reconciler;
use crate::{
    object::Key,
    reconcile::{
        Done, Op,
        decision::Step,
        queue::{Priority, Wake},
        rules,
        tracked::{Outcome, RunningOp, TrackedObject},
    },
};

impl Reconciler {
    /// When [`Self::next_op`] could next have something new, without any event.
    pub fn next_time(&self) -> Option<Timestamp> {
        [
            self.kinds.next_time(),
            self.queue.next_time(),
            self.releases.next_time(),
            self.health.next_time().filter(|_| self.is_warm()),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// Decides all that has changed or fallen due.
    pub fn settle(&mut self, now: Timestamp) {
        self.expire_kinds(now);
        if !self.is_warm() {
            return self.wait_until_warm();
        }
        self.wake_due(now);
        self.decide_dirty(now);
    }

    /// The next operation to start. Its result must come back through [`Self::finish`].
    pub fn next_op(&mut self, now: Timestamp) -> Option<Op> {
        self.next_op_within(now, Priority::Bulky)
    }

    /// The next operation, unless it comes after `last` in the order of priorities.
    pub fn next_op_within(&mut self, now: Timestamp, last: Priority) -> Option<Op> {
        loop {
            self.settle(now);
            let (queued_as, key) = self.queue.pop_ready(last)?;
            let Some((priority, step)) = self.decide(&key, now) else { continue };
            if priority > queued_as {
                self.enqueue(priority, key);
            } else if let Some(op) = self.start(key, priority, step, now) {
                return Some(op);
            }
        }
    }

    /// Whether only large objects are left to write.
    pub fn is_bulky_next(&self) -> bool {
        self.queue.is_bulky_next()
    }

    pub fn is_bulky(&self, key: &Key) -> bool {
        self.objects.get(key).and_then(TrackedObject::running).is_some_and(|it| it.priority == Priority::Bulky)
    }

    pub fn finish(&mut self, key: &Key, done: Done, now: Timestamp) {
        if matches!(done, Done::Deleted(_)) {
            self.finished.note_object(&self.cluster, &self.objects, key);
        }
        let Some(tracked) = self.objects.get_mut(key) else { return };
        match tracked.finish(key, done, &mut self.queue, now) {
            Outcome::Unchanged => {}
            Outcome::DeleteHooks(hooks) => {
                self.releases.set_delete_hooks(key, hooks);
                self.changed = true;
            }
            Outcome::Live { live, recovered_from } => {
                recovered_from.into_iter().for_each(|reason| self.retry_all(reason));
                if let Some(state) = self.kinds.get_mut(&key.kind) {
                    state.confirm(key);
                }
                self.set_live(key, live);
            }
        }
    }

    fn wake_due(&mut self, now: Timestamp) {
        self.changed |= self.releases.take_alarm(now) | self.health.tick(now);
        self.queue.ring_alarms(now, || self.objects.iter().filter_map(|(key, tracked)| Some((key, tracked.alarm()?))));
        if let Some(key) = self.queue.pop_retry(now) {
            self.retry(key);
        }
    }

    fn decide_dirty(&mut self, now: Timestamp) {
        while let Some(key) = self.queue.pop_dirty() {
            if let Some((priority, _)) = self.decide(&key, now) {
                self.enqueue(priority, key);
            }
        }
    }

    /// Decides one object, notes the decision, and returns its step if that may be taken now.
    fn decide(&mut self, key: &Key, now: Timestamp) -> Option<(Priority, Step)> {
        let ctx = self.view().object(key, now)?;
        let mut decision = rules::decide(&ctx);
        // A step may only be put off until the next scan.
        if decision.step.is_none() && (decision.wake != Wake::Sweep || self.scans.latest().is_some()) {
            self.objects.get_mut(key)?.reset_backoff(key, &mut self.queue);
        } else {
            decision.notes.needs.extend(rules::volume_need(&ctx));
        }
        if decision.verified.is_some() || matches!(decision.step, Some((_, Step::Apply(_)))) {
            self.finished.forget_object(key);
        }
        self.changed = true;
        self.objects.note_decision(key, decision, &mut self.queue, now)
    }

    fn enqueue(&mut self, priority: Priority, key: Key) {
        self.queue.push_ready(priority, self.objects.get(&key).and_then(TrackedObject::rewritten_at), key);
    }

    fn start(&mut self, key: Key, priority: Priority, step: Step, now: Timestamp) -> Option<Op> {
        let served = self.kinds.get(&key.kind)?.served()?.clone();
        let ctx = self.view().object(&key, now)?;
        let running = RunningOp::new(priority, &step, ctx.tracked);
        let action = rules::action(&ctx, step);
        self.queue.note_started(priority);
        self.objects.get_mut(&key)?.start(running, &action, now);
        Some(Op { key, served, action })
    }

    fn retry(&mut self, key: Key) {
        if let Some(tracked) = self.objects.get_mut(&key) {
            tracked.allow_retry();
        }
        self.queue.mark_dirty(key);
    }

    /// One success after a failure suggests that the cause is gone for all that failed in the same way.
    fn retry_all(&mut self, reason: Reason) {
        let failure = |key: &Key| Some(self.objects.get(key)?.last_failure()?.reason);
        for key in self.queue.take_retries(|key| failure(key) == Some(reason)) {
            self.retry(key);
        }
    }
}
