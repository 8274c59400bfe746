//! All that a reconciler holds about one object.

use std::{num::NonZeroU32, sync::Arc};

use chandler_api::{Name, Reason};
use internment::ArcIntern;
use jiff::{SignedDuration, Timestamp};

use super::{
    Action, Deletion, Done,
    backoff::{Retry, Writes},
    claim_list::ClaimList,
    decision::{Decision, Step},
    follow_up::FollowUp,
    queue::{Priority, Queue, Wake},
};
use crate::{
    health::Synced,
    object::{
        CachedMetadata, CachedObject, Category, Delivered, Digest, ExclusiveRoles, Fields, Key, Live, Owner, Problem,
        Provenance, Record,
    },
    plan::{ChartRole, Claim, ReleasePlan},
};

/// How long a CRD is taken to be someone else's.
const LOOK_AGAIN: SignedDuration = SignedDuration::from_mins(1);

/// A large fleet has hundreds of thousands, so what few of them have is boxed.
#[derive(Default)]
pub struct TrackedObject {
    claims: ClaimList,
    live: Option<Box<CachedObject>>,

    phase: Phase,
    /// It is pending, nothing is wrong, and it needs no report to get on.
    under_way: bool,
    notes: Option<Box<ObjectProblems>>,

    verified: Option<Verified>,
    running: Option<Box<RunningOp>>,
    retry: Option<Box<Retry>>,
    writes: Writes,
    /// When it is to be decided again.
    alarm: Option<Alarm>,
    history: Option<Box<History>>,
}

const _: () = assert!(size_of::<TrackedObject>() <= 96, "the allocator's next size costs 3 MiB on 1,000 clusters");

/// The content and the managed fields that were last found to agree.
#[derive(PartialEq)]
struct Verified {
    content: Digest,
    fields: ArcIntern<Fields>,
}

impl Verified {
    fn new(content: Digest, fields: Option<&ArcIntern<Fields>>) -> Self {
        Self { content, fields: fields.cloned().unwrap_or_default() }
    }
}

/// A time, rounded down to its second. An object that is woken early sets its alarm again.
#[derive(Clone, Copy)]
struct Alarm(NonZeroU32);

impl Alarm {
    fn new(time: Timestamp) -> Self {
        let second = time.as_second().max(0).try_into().unwrap_or(u32::MAX);
        Self(NonZeroU32::new(second).unwrap_or(NonZeroU32::MIN))
    }

    fn time(self) -> Timestamp {
        Timestamp::from_second(self.0.get().into()).unwrap_or_default()
    }
}

/// What only copies, and objects that have gone, have.
#[derive(Default)]
struct History {
    /// The UID that it had when its stamp was last seen.
    former_uid: Option<Name>,
    /// What the object carried before it was deleted.
    former: Option<Box<Delivered>>,
    follow_up: Option<FollowUp>,
    /// Since when the copy has not been of its source's current version.
    stale_since: Option<Timestamp>,
    /// When the copy was last written for being stale.
    rewritten_at: Option<Timestamp>,
    /// For a CRD of a chart that is someone else's: until when that is believed, and what to say of it.
    left_to_others: Option<(Timestamp, Problem)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Phase {
    /// There is nothing to do, and nothing to report.
    #[default]
    Idle,
    Right,
    /// It is not as desired yet. Its notes may say why.
    Pending,
    /// Its deletion has no permit yet, or cannot be judged yet.
    Held,
    /// It is left as it is because its owners are frozen.
    Frozen,
    Orphan,
}

#[derive(Debug, Default, PartialEq)]
pub struct ObjectProblems {
    pub problem: Option<Problem>,
    pub losers: Vec<(Owner, Problem)>,
    pub needs: Vec<Deletion>,
    /// Why a copy is not of its source, where that is no fault of the cluster.
    pub unsynced: Option<Problem>,
}

/// An operation under way.
pub struct RunningOp {
    pub priority: Priority,
    digest: Option<Digest>,
    pub roles: ExclusiveRoles,
    routine: bool,
    /// The version of the object that it was decided on.
    started_at: u64,
    /// The newest version that the watch has reported meanwhile, which the answer must not overwrite.
    newest_event: u64,
    /// The claims changed meanwhile.
    outdated: bool,
}

impl RunningOp {
    pub fn new(priority: Priority, step: &Step, tracked: &TrackedObject) -> Self {
        let write = if let Step::Apply(write) = step { Some(write) } else { None };
        Self {
            priority,
            digest: write.map(|write| write.digest),
            roles: write.map(|write| write.desired.record.seats).unwrap_or_default(),
            routine: write.is_some_and(|write| write.routine),
            started_at: tracked.live().map_or(0, |live| live.version),
            newest_event: 0,
            outdated: false,
        }
    }
}

/// What the end of an operation means for the other parts.
pub enum Outcome {
    Unchanged,
    DeleteHooks(Arc<ReleasePlan>),
    /// The operation succeeded, and left the object like this.
    Live {
        live: Option<Box<Live>>,
        /// Why the operation before it had failed.
        recovered_from: Option<Reason>,
    },
}

/// An object that this Platform is known to have written there. To delete or release anything takes one.
#[derive(Clone, Copy)]
pub struct Owned<'a>(&'a CachedObject, &'a Record);

impl<'a> Owned<'a> {
    pub fn live(self) -> &'a CachedObject {
        self.0
    }

    pub fn record(self) -> &'a Record {
        self.1
    }
}

/// What the rules and the report read.
impl TrackedObject {
    pub fn claims(&self) -> &[Claim] {
        &self.claims
    }

    pub fn live(&self) -> Option<&CachedObject> {
        self.live.as_deref()
    }

    /// The object, if it says that it is this Platform's. Only [`Self::owned`] knows that it is.
    pub fn ours(&self) -> Option<(&CachedObject, &CachedMetadata)> {
        let live = self.live()?;
        Some((live, live.stamp.as_ref()?))
    }

    pub fn owned(&self) -> Option<Owned<'_>> {
        let (live, stamp) = self.ours()?;
        (stamp.provenance == Provenance::Sealed).then_some(Owned(live, &stamp.record))
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn is_under_way(&self) -> bool {
        self.under_way
    }

    pub fn is_empty(&self) -> bool {
        self.claims.is_empty() && self.live.is_none() && self.running.is_none()
    }

    pub fn is_newer_than(&self, version: u64) -> bool {
        self.live().is_some_and(|known| version != 0 && version < known.version)
    }

    /// Whether the object was found to have this content, and its managed fields have not changed since.
    pub fn is_verified(&self, content: Digest) -> bool {
        self.verified == Some(Verified::new(content, self.live().and_then(|live| live.fields.as_ref())))
    }

    /// The content that the object was last found to have.
    pub fn last_verified(&self) -> Option<Digest> {
        Some(self.verified.as_ref()?.content)
    }

    pub fn running(&self) -> Option<&RunningOp> {
        self.running.as_deref()
    }

    pub fn last_failure(&self) -> Option<&Problem> {
        Some(&self.retry.as_ref()?.problem)
    }

    pub fn alarm(&self) -> Option<Timestamp> {
        self.alarm.map(Alarm::time)
    }

    pub fn needs(&self) -> &[Deletion] {
        self.notes.as_ref().map_or(&[], |notes| &notes.needs)
    }

    pub fn losers(&self) -> &[(Owner, Problem)] {
        self.notes.as_ref().map_or(&[], |notes| &notes.losers)
    }

    pub fn unsynced(&self) -> Option<&Problem> {
        self.notes.as_ref()?.unsynced.as_ref()
    }

    pub fn formerly_delivered(&self) -> Option<&Delivered> {
        self.history.as_ref()?.former.as_deref()
    }

    pub fn follow_up(&self) -> Option<&FollowUp> {
        self.history.as_ref()?.follow_up.as_ref()
    }

    pub fn stale_since(&self) -> Option<Timestamp> {
        self.history.as_ref()?.stale_since
    }

    pub fn left_to_others(&self) -> Option<&(Timestamp, Problem)> {
        self.history.as_ref()?.left_to_others.as_ref()
    }

    /// Whether it is a copy whose source exists, and which does not have that source's current version.
    fn is_stale(&self) -> bool {
        let is_behind =
            self.live.as_ref().is_some_and(|live| live.delivered.is_some() && matches!(live.synced, Synced::No { .. }));
        let is_refused = self.live.is_some() && self.phase != Phase::Right && self.problem().is_some();
        self.claims.iter().any(|claim| claim.body.copy().is_some())
            && self.unsynced().map_or(is_behind || is_refused, |problem| problem.reason == Reason::CopyStale)
    }

    pub fn rewritten_at(&self) -> Option<Timestamp> {
        self.history.as_ref()?.rewritten_at
    }

    pub fn former_uid(&self) -> Option<&Name> {
        self.history.as_ref()?.former_uid.as_ref()
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.notes.as_ref()?.problem.as_ref()
    }
}

/// What the reconciler tells it. The methods that take the queue keep the object's place there in step.
impl TrackedObject {
    pub fn claims_mut(&mut self) -> &mut ClaimList {
        &mut self.claims
    }

    /// Forgets all that was learnt about what was desired before, and has the object decided again.
    pub fn start_afresh(&mut self, key: Key, queue: &mut Queue) {
        self.writes = Writes::default();
        if let Some(running) = &mut self.running {
            running.outdated = true;
        }
        if let Some(history) = &mut self.history {
            (history.follow_up, history.left_to_others) = (None, None);
        }
        self.reset_backoff(&key, queue);
        queue.mark_dirty(key);
    }

    /// Forgets a failure, so that the next attempt is made at once.
    pub fn reset_backoff(&mut self, key: &Key, queue: &mut Queue) {
        if let Some(at) = self.retry.take().and_then(|retry| retry.retry_at) {
            queue.cancel_retry(at, key.clone());
        }
    }

    /// Ends the wait after a failure. The failure is remembered, so the next wait is longer.
    pub fn allow_retry(&mut self) {
        if let Some(retry) = &mut self.retry {
            retry.retry_at = None;
        }
    }

    pub fn forget_verified(&mut self) {
        self.verified = None;
    }

    pub fn note_event(&mut self, version: u64) {
        if let Some(running) = &mut self.running {
            running.newest_event = running.newest_event.max(version);
        }
    }

    pub fn set_live(&mut self, live: Option<Box<CachedObject>>) {
        let before = std::mem::replace(&mut self.live, live);
        if let Some(gone) = before.filter(|_| self.live.is_none()) {
            let history = self.history.get_or_insert_default();
            history.former_uid = Some(gone.uid());
            history.former = gone.delivered.clone().or(history.former.take());
        } else if let Some(history) = &mut self.history {
            history.former_uid = None;
        }
    }

    /// Returns the decision's step if that may be taken now.
    pub fn note_decision(
        &mut self,
        key: &Key,
        mut decision: Decision,
        queue: &mut Queue,
        now: Timestamp,
    ) -> Option<(Priority, Step)> {
        self.back_off(&mut decision, key, now);
        let Decision { phase, notes, wake, step, verified } = decision;
        if let Some(digest) = verified {
            self.verified = Some(Verified::new(digest, self.live().and_then(|live| live.fields.as_ref())));
        }
        let notes = (notes != ObjectProblems::default()).then(|| Box::new(notes));
        self.under_way = phase == Phase::Pending && notes.is_none() && wake != Wake::Sweep;
        // The later objects of a chart also wait for one that is merely undecided.
        let is_in_chart = || self.claims.iter().any(|claim| claim.body.object().is_some_and(|it| it.step.is_some()));
        if (self.phase, &self.notes) != (phase, &notes)
            || ((phase != Phase::Pending || notes.is_some()) && is_in_chart())
        {
            (self.phase, self.notes) = (phase, notes);
            queue.wake_dependents(key);
        }
        if self.is_stale() {
            self.history.get_or_insert_default().stale_since.get_or_insert(now);
        } else if let Some(history) = &mut self.history {
            history.stale_since = None;
        }
        self.alarm = if let Wake::At(at) = wake { Some(Alarm::new(at)) } else { None };
        queue.schedule(key, wake);
        step.filter(|_| self.running.is_none())
    }

    /// Holds a step back after a failure, or during a conflict with another controller.
    fn back_off(&self, decision: &mut Decision, key: &Key, now: Timestamp) {
        if let Some(retry) = &self.retry {
            decision.notes.problem = Some(retry.problem.clone());
            if retry.retry_at.is_some() {
                decision.step = None;
            }
        } else if let Some((backoff_ends, over)) = self.writes.conflict(now).filter(|_| decision.phase != Phase::Idle) {
            let other = self.live().and_then(|live| live.other_manager.as_deref()).unwrap_or("another controller");
            let message =
                format!("{key} keeps being changed by {other}, so it is repaired less often: stop one of the two");
            decision.notes.problem = Some(Problem::new(Reason::Contested, message).about(key));
            // Access that someone keeps widening must not stay wide for long.
            let is_access = self.claims.iter().any(|claim| claim.body.class() == Category::Access);
            let backoff_ends = if is_access { backoff_ends.min(self.writes.shortest_backoff()) } else { backoff_ends };
            let postponed = decision.step.take_if(|_| now < backoff_ends).is_some();
            let until = if postponed { backoff_ends } else { over };
            decision.wake = Wake::At(if let Wake::At(at) = decision.wake { at.min(until) } else { until });
        }
    }

    pub fn start(&mut self, running: RunningOp, action: &Action, now: Timestamp) {
        self.running = Some(running.into());
        if let Some(history) = self.history.as_mut().filter(|it| it.stale_since.is_some())
            && matches!(action, Action::Apply(_))
        {
            history.rewritten_at = Some(now);
        }
    }

    pub fn finish(&mut self, key: &Key, done: Done, queue: &mut Queue, now: Timestamp) -> Outcome {
        let Some(running) = self.running.take() else { return Outcome::Unchanged };
        queue.note_finished(running.priority, key.clone());
        if !running.routine && !running.outdated && matches!(done, Done::Written(_) | Done::Deleted(_) | Done::Found(_))
        {
            self.writes.add(now);
        }
        let live = match done {
            Done::Failed(problem) => {
                if !running.outdated {
                    self.note_failure(key, problem, queue, now);
                }
                return Outcome::Unchanged;
            }
            Done::Read(hooks) => {
                self.retry = None;
                return Outcome::DeleteHooks(hooks);
            }
            Done::Deleted(uid) => {
                self.known().map(|live| Live { terminating: live.terminating || live.uid == uid, ..*live }.into())
            }
            Done::Written(live) => {
                if let Some(digest) = running.digest {
                    self.verified = Some(Verified::new(digest, live.fields.as_ref()));
                }
                self.newer(live, &running)
            }
            Done::FollowedUp { live, problem, .. } => {
                let version = live.as_ref().map_or(running.started_at, |live| live.version);
                if !running.outdated {
                    let last = &mut self.history.get_or_insert_default().follow_up;
                    *last = Some(FollowUp::after(last.as_ref(), version, problem, now));
                }
                let Some(live) = live else {
                    self.reset_backoff(key, queue);
                    return Outcome::Unchanged;
                };
                self.newer(live, &running)
            }
            Done::Found(_) if running.newest_event != 0 => self.known(),
            Done::Found(live) => live,
        };
        Outcome::Live { live, recovered_from: self.retry.take().map(|retry| retry.problem.reason) }
    }

    fn note_failure(&mut self, key: &Key, problem: Problem, queue: &mut Queue, now: Timestamp) {
        if problem.reason == Reason::Conflict && !self.claims.is_empty() && self.claims.iter().all(is_from_crds) {
            let remark =
                Problem::new(Reason::NoEffect, format!("the chart's CRD is not applied, since {}", problem.message));
            self.history.get_or_insert_default().left_to_others =
                now.checked_add(LOOK_AGAIN).ok().map(|at| (at, remark));
            self.retry = None;
        } else {
            let retry = Retry::after(self.retry.as_deref(), problem, now);
            retry.retry_at.into_iter().for_each(|at| queue.push_retry(at, key.clone()));
            self.retry = Some(retry.into());
        }
    }

    fn known(&self) -> Option<Box<Live>> {
        self.live().map(CachedObject::to_live)
    }

    /// The answer to an operation, unless the watch has reported something at least as new meanwhile.
    fn newer(&self, answer: Box<Live>, running: &RunningOp) -> Option<Box<Live>> {
        if answer.version != 0 && answer.version <= running.newest_event { self.known() } else { Some(answer) }
    }
}

fn is_from_crds(claim: &Claim) -> bool {
    matches!(claim.body.object().and_then(|object| object.role()), Some(ChartRole::Definition(_)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::Kind;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn key() -> Key {
        Key::cluster_scoped(Kind::Namespace, "lab")
    }

    fn live(version: u64) -> Box<Live> {
        Live::read(&key(), &json!({ "metadata": { "uid": "a", "resourceVersion": version.to_string() } })).into()
    }

    /// It is known at version 5.
    fn running() -> TrackedObject {
        let mut tracked = TrackedObject::default();
        tracked.set_live(Some(CachedObject::from(*live(5)).into()));
        let running = RunningOp::new(Priority::Ordinary, &Step::Other(Action::FreePushSecrets), &tracked);
        tracked.start(running, &Action::FreePushSecrets, NOW);
        tracked
    }

    #[test]
    fn an_answer_counts_unless_the_watch_has_said_something_as_new() {
        for (name, event, done, expected) in [
            ("written", 0, Done::Written(live(6)), Some((6, false))),
            ("written after an event", 5, Done::Written(live(6)), Some((6, false))),
            ("written before an event", 5, Done::Written(live(4)), Some((5, false))),
            ("written on a server without numbers", 5, Done::Written(live(0)), Some((0, false))),
            ("found gone", 0, Done::Found(None), None),
            ("found gone, but seen meanwhile", 5, Done::Found(None), Some((5, false))),
            ("deleted", 0, Done::Deleted("a".into()), Some((5, true))),
            ("another of that name was deleted", 0, Done::Deleted("b".into()), Some((5, false))),
        ] {
            let (mut tracked, mut queue) = (running(), Queue::default());
            tracked.note_event(event);
            let Outcome::Live { live, .. } = tracked.finish(&key(), done, &mut queue, NOW) else { panic!("{name}") };
            assert_eq!(live.map(|live| (live.version, live.terminating)), expected, "{name}");
            assert!(queue.is_dirty(&key()) && tracked.running().is_none(), "{name}");
        }
    }

    #[test]
    fn a_failure_holds_the_next_step_back_until_its_retry_or_a_change_of_the_claims() {
        type Event = fn(&mut TrackedObject, &mut Queue);
        let (nothing, edit): (Event, Event) = (|_, _| {}, |tracked, queue| tracked.start_afresh(key(), queue));
        let cases: [(&str, Event, Event, _); 4] = [
            ("waiting", nothing, nothing, (false, true)),
            ("retried", nothing, |tracked, _| tracked.allow_retry(), (true, true)),
            ("edited afterwards", nothing, edit, (true, false)),
            ("edited meanwhile", edit, nothing, (true, false)),
        ];
        for (name, meanwhile, afterwards, expected) in cases {
            let (mut tracked, mut queue) = (running(), Queue::default());
            meanwhile(&mut tracked, &mut queue);
            tracked.finish(&key(), Done::Failed(Problem::new(Reason::ServerError, "no")), &mut queue, NOW);
            afterwards(&mut tracked, &mut queue);
            let decision = Decision::act(Priority::Ordinary, Action::FreePushSecrets);
            let step = tracked.note_decision(&key(), decision, &mut queue, NOW);
            assert_eq!((step.is_some(), tracked.problem().is_some()), expected, "{name}");
        }
    }
}
