//! Runs the hooks of one phase, one after another, and deletes them by their policies.

use chandler_api::Reason;
use jiff::{SignedDuration, Timestamp};

use super::{ActiveRelease, Releases, Transition, order::has_objects_settled, skip_need};
use crate::{
    object::{Completion, Digest, Journal, Key, Operation, Problem, ReleasePhase, ReleaseState, RunningHook},
    plan::{Body, ChartRole, ChartStep, Claim, Hook, HookTask, Rank},
    reconcile::{cluster::RunMode, how_to_approve, rules, tracked::Phase, view::View},
};

/// As Helm's `--timeout`.
const DELETE_HOOK_TIMEOUT: SignedDuration = SignedDuration::from_mins(5);
/// A hook that is deleted when it fails leaves nothing that a person could delete to have it tried again.
const RETRY_AFTER: SignedDuration = SignedDuration::from_mins(10);

/// The next state of an operation that has begun, and what it waits for.
pub(super) fn proceed(view: View, release: &ActiveRelease, mut state: ReleaseState, now: Timestamp) -> Transition {
    let (plan, is_skipped) = (&release.plan, skip_need(view, release).is_some_and(|it| view.cluster.is_permitted(&it)));
    let hooks = plan.hooks_of(state.phase, state.operation);
    let next = if state.phase == ReleasePhase::Pre { ReleasePhase::Main } else { ReleasePhase::Done };
    match (state.phase, hooks.get(state.succeeded)) {
        (ReleasePhase::Done, _) => {}
        _ if view.cluster.is_dry_run() => {}
        (ReleasePhase::Main, _) if has_objects_settled(view, release) => state.enter(ReleasePhase::Post, plan, now),
        (ReleasePhase::Main, _) => {}
        _ if is_skipped => state.enter(next, plan, now),
        (_, None) if hooks.iter().all(|hook| is_at_rest(view, &hook.key, now)) => state.enter(next, plan, now),
        (_, None) => {}
        (_, Some(hook)) => return run(view, release, (hook, &hooks), state, now),
    }
    Transition::to(state)
}

fn run(
    view: View,
    release: &ActiveRelease,
    (hook, all): (&Hook, &[&Hook]),
    mut state: ReleaseState,
    now: Timestamp,
) -> Transition {
    let digest = Digest::of([hook.object.digest, run_of(&state)].map(Digest::bytes));
    let live = view.objects.get(&view.kinds.as_served(&hook.key)).and_then(|tracked| tracked.ours());
    let live = live.filter(|(_, stamp)| stamp.digest == digest).map(|(live, _)| live.completion);
    let has_succeeded = match hook.object.is_run {
        true => {
            release.owners.iter().any(|owner| view.journals.current().done(owner, hook.key.digest()) == Some(digest))
        }
        false => live.is_some(),
    };
    if has_succeeded {
        state.succeeded += 1;
        (state.running, state.started_at) = (None, state.started_at.map(|_| now));
        note_running(&mut state, all);
        return Transition::to(state);
    }
    note_running(&mut state, all);
    let has_failed = live == Some(Some(Completion::Failed)) || state.failed_at.is_some();
    if has_failed && hook.settings.deletes_on_failure {
        state.failed_at.get_or_insert(now);
    }
    let name =
        format!("the {}-{} hook {} of the release {}", state.phase, state.operation, hook.key, release.plan.title());
    let deadline = state.started_at.and_then(|it| it.checked_add(DELETE_HOOK_TIMEOUT).ok());
    let retry_at = state.failed_at.and_then(|it| it.checked_add(RETRY_AFTER).ok());
    let alarm = [deadline, retry_at].into_iter().flatten().filter(|at| now < *at).min();
    let problem = if retry_at.is_some_and(|at| at <= now) {
        (state.serial, state.succeeded, state.failed_at) = (state.serial.wrapping_add(1), 0, None);
        None
    } else if state.operation == Operation::Delete && (has_failed || deadline.is_some_and(|at| at <= now)) {
        let cause = if has_failed { "has failed" } else { "has not finished within 5 minutes" };
        let remedy = how_to_approve(&view.cluster.fleet().name);
        Some(Problem::new(Reason::DeletionHeld, format!("{name} {cause}: to go on without it, {remedy}")))
    } else if state.failed_at.is_some() {
        let remedy = "it is tried again after 10 minutes, or at the next edit";
        Some(Problem::new(Reason::Unhealthy, format!("{name} has failed, and is deleted by its policy: {remedy}")))
    } else if has_failed {
        Some(Problem::new(Reason::Unhealthy, format!("{name} has failed: mend the cause, or delete it to try again")))
    } else {
        let awaited = if hook.object.is_run { "has succeeded" } else { "is applied" };
        Some(Problem::new(Reason::Progressing, format!("the rest of its chart waits until {} {awaited}", hook.key)))
    };
    Transition { state: Some(state), problem, alarm }
}

/// Whether nothing is left to write or delete of a hook.
fn is_at_rest(view: View, key: &Key, now: Timestamp) -> bool {
    view.object(&view.kinds.as_served(key), now).is_none_or(|ctx| {
        let decision = rules::decide(&ctx);
        decision.phase == Phase::Right && decision.step.is_none()
    })
}

/// The claims on the hooks that the stored state of each release calls for.
pub(super) fn claims(releases: &Releases, stored: &Journal, mode: RunMode) -> Vec<(Key, Claim)> {
    let mut claims: Vec<(Key, Claim)> = Vec::new();
    for (id, release) in releases.iter() {
        let state = stored.releases.get(id).filter(|state| state.digest == release.plan.digest);
        let Some((state, owner)) = state.zip(release.owners.first()) else { continue };
        for (hook, task) in tasks(release, state, mode) {
            let step = ChartStep { release: *id, digest: state.digest, rank: Rank::Hook, role: ChartRole::Hook(task) };
            let body = Body::Object(hook.object.as_hook(run_of(state), step).into());
            // Of two hooks with one key, the later has it.
            claims.retain(|(key, _)| *key != hook.key);
            claims.push((hook.key.clone(), Claim::new(owner, body)));
        }
    }
    claims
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
fn tasks<'r>(release: &'r ActiveRelease, state: &ReleaseState, mode: RunMode) -> Vec<(&'r Hook, HookTask)> {
    let start = |hook: &Hook| {
        // A Job cannot be changed, and what holds data is never deleted.
        let is_recreated = (hook.settings.deletes_before || hook.object.is_run) && !hook.key.kind.is_precious();
        if is_recreated { HookTask::Recreate } else { HookTask::Apply }
    };
    if mode == RunMode::DryRun {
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
