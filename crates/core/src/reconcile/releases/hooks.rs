//! Runs the hooks of one phase, one after another, and deletes them by their policies.

use chandler_api::Reason;
use jiff::{SignedDuration, Timestamp};

use super::ActiveRelease;
use crate::{
    object::{Completion, Digest, Key, Operation, Problem, ReleasePhase, ReleaseState, RunningHook},
    plan::{Body, ChartRole, ChartStep, Claim, Hook, HookTask, Rank},
    reconcile::{Reconciler, decide::ObjectContext, how_to_approve, tracked::Phase},
};

/// As Helm's `--timeout`.
const DELETE_HOOK_TIMEOUT: SignedDuration = SignedDuration::from_mins(5);
/// A hook that is deleted when it fails leaves nothing that a person could delete to have it tried again.
const RETRY_AFTER: SignedDuration = SignedDuration::from_mins(10);

type Step = (Option<ReleaseState>, Option<Problem>);

impl Reconciler {
    /// The next state of an operation that has begun, and what it waits for.
    pub(super) fn proceed(&mut self, release: &ActiveRelease, mut state: ReleaseState, now: Timestamp) -> Step {
        let (plan, is_skipped) =
            (&release.plan, self.skip_need(release).is_some_and(|it| self.desired_state.permitted.contains(&it)));
        let hooks = plan.hooks_of(state.phase, state.operation);
        let next = if state.phase == ReleasePhase::Pre { ReleasePhase::Main } else { ReleasePhase::Done };
        match (state.phase, hooks.get(state.succeeded)) {
            (ReleasePhase::Done, _) => {}
            _ if self.is_dry_run => {}
            (ReleasePhase::Main, _) if self.has_objects_settled(release) => state.enter(ReleasePhase::Post, plan, now),
            (ReleasePhase::Main, _) => {}
            _ if is_skipped => state.enter(next, plan, now),
            (_, None) if hooks.iter().all(|hook| self.is_at_rest(&hook.key, now)) => state.enter(next, plan, now),
            (_, None) => {}
            (_, Some(hook)) => return self.run(release, (hook, &hooks), state, now),
        }
        (Some(state), None)
    }

    fn run(
        &mut self,
        release: &ActiveRelease,
        (hook, all): (&Hook, &[&Hook]),
        mut state: ReleaseState,
        now: Timestamp,
    ) -> Step {
        let digest = Digest::of([hook.object.digest, run_of(&state)].map(Digest::bytes));
        let live = self.objects.get(&self.as_served(&hook.key)).and_then(|tracked| self.ours(tracked));
        let live = live.filter(|(_, stamp)| stamp.digest == digest).map(|(live, _)| live.completion);
        let has_succeeded = match hook.object.is_run {
            true => release.owners.iter().any(|owner| self.journal.done(owner, hook.key.digest()) == Some(digest)),
            false => live.is_some(),
        };
        if has_succeeded {
            state.succeeded += 1;
            (state.running, state.started_at) = (None, state.started_at.map(|_| now));
            note_running(&mut state, all);
            return (Some(state), None);
        }
        note_running(&mut state, all);
        let has_failed = live == Some(Some(Completion::Failed)) || state.failed_at.is_some();
        if has_failed && hook.settings.deletes_on_failure {
            state.failed_at.get_or_insert(now);
        }
        let name = format!(
            "the {}-{} hook {} of the release {}",
            state.phase,
            state.operation,
            hook.key,
            release.plan.title()
        );
        let deadline = state.started_at.and_then(|it| it.checked_add(DELETE_HOOK_TIMEOUT).ok());
        let retry_at = state.failed_at.and_then(|it| it.checked_add(RETRY_AFTER).ok());
        let alarms = [self.releases.alarm, deadline, retry_at].into_iter().flatten();
        self.releases.alarm = alarms.filter(|at| now < *at).min();
        let problem = if retry_at.is_some_and(|at| at <= now) {
            (state.serial, state.succeeded, state.failed_at) = (state.serial.wrapping_add(1), 0, None);
            None
        } else if state.operation == Operation::Delete && (has_failed || deadline.is_some_and(|at| at <= now)) {
            let cause = if has_failed { "has failed" } else { "has not finished within 5 minutes" };
            let remedy = how_to_approve(&self.desired_state.plan.fleet().name);
            Some(Problem::new(Reason::DeletionHeld, format!("{name} {cause}: to go on without it, {remedy}")))
        } else if state.failed_at.is_some() {
            let remedy = "it is tried again after 10 minutes, or at the next edit";
            Some(Problem::new(Reason::Unhealthy, format!("{name} has failed, and is deleted by its policy: {remedy}")))
        } else if has_failed {
            Some(Problem::new(
                Reason::Unhealthy,
                format!("{name} has failed: mend the cause, or delete it to try again"),
            ))
        } else {
            let awaited = if hook.object.is_run { "has succeeded" } else { "is applied" };
            Some(Problem::new(Reason::Progressing, format!("the rest of its chart waits until {} {awaited}", hook.key)))
        };
        (Some(state), problem)
    }

    /// Whether nothing is left to write or delete of a hook.
    fn is_at_rest(&self, key: &Key, now: Timestamp) -> bool {
        let key = self.as_served(key);
        self.objects.get(&key).is_none_or(|tracked| {
            let decision = ObjectContext { reconciler: self, key: &key, tracked, now }.decide();
            decision.phase == Phase::Right && decision.step.is_none()
        })
    }

    /// Claims the hooks that the stored state of each release calls for.
    pub(in crate::reconcile) fn claim_hooks(&mut self) {
        let mut claims: Vec<(Key, Claim)> = Vec::new();
        for (id, release) in &self.releases.active {
            let state = self.stored_journal.releases.get(id).filter(|state| state.digest == release.plan.digest);
            let Some((state, owner)) = state.zip(release.owners.first()) else { continue };
            for (hook, task) in tasks(release, state, self.is_dry_run) {
                let step =
                    ChartStep { release: *id, digest: state.digest, rank: Rank::Hook, role: ChartRole::Hook(task) };
                let body = Body::Object(hook.object.as_hook(run_of(state), step).into());
                // Of two hooks with one key, the later has it.
                claims.retain(|(key, _)| *key != hook.key);
                claims.push((hook.key.clone(), Claim::new(owner, body)));
            }
        }
        let before = std::mem::replace(&mut self.releases.hook_claims, claims.clone());
        self.exchange(&before, &claims);
    }
}

/// Tells one run of a phase's hooks from every other.
fn run_of(state: &ReleaseState) -> Digest {
    Digest::of([format!("{} {} {}-{}", state.digest, state.serial, state.phase, state.operation)])
}

fn note_running(state: &mut ReleaseState, hooks: &[&Hook]) {
    let is_last = !hooks.iter().skip(state.succeeded + 1).any(|hook| hook.object.is_run);
    let hook = hooks.get(state.succeeded).filter(|hook| hook.object.is_run);
    state.running = hook.map(|hook| RunningHook { object: hook.key.digest(), is_last });
}

/// A dry run shows every hook of the operation.
fn tasks<'r>(release: &'r ActiveRelease, state: &ReleaseState, is_dry_run: bool) -> Vec<(&'r Hook, HookTask)> {
    let start = |hook: &Hook| {
        // A Job cannot be changed, and what holds data is never deleted.
        let is_recreated = (hook.settings.deletes_before || hook.object.is_run) && !hook.key.kind.is_precious();
        if is_recreated { HookTask::Recreate } else { HookTask::Apply }
    };
    if is_dry_run {
        let hooks = release.plan.hooks.iter().filter(|it| it.settings.runs_on(state.operation));
        return hooks.filter(|_| state.phase != ReleasePhase::Done).map(|hook| (hook, start(hook))).collect();
    }
    let hooks = release.plan.hooks_of(state.phase, state.operation);
    let is_over = state.succeeded >= hooks.len() || state.failed_at.is_some();
    let task = |(at, hook): (usize, &'r Hook)| {
        let is_deleted =
            if at < state.succeeded { hook.settings.deletes_on_success } else { state.failed_at.is_some() };
        match at < state.succeeded {
            _ if is_over && is_deleted && !hook.key.kind.is_precious() => (hook, HookTask::Delete),
            true => (hook, HookTask::Leave),
            false => (hook, start(hook)),
        }
    };
    hooks.into_iter().enumerate().take(state.succeeded.saturating_add(1)).map(task).collect()
}
