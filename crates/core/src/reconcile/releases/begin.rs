//! Which operation a new revision of a release is, and when it may begin.

use chandler_api::{KEPT_REVISIONS, Reason};
use jiff::Timestamp;

use super::{ActiveRelease, inherit::inherited};
use crate::{
    object::{Completion, Digest, Key, Operation, Problem, ReleasePhase, ReleaseState, RenderMode},
    plan::ReleasePlan,
    reconcile::view::View,
};

/// The state in which the release has begun on its plan; else what it waits for, if that is worth telling.
pub(super) fn begun(
    view: View,
    release: &ActiveRelease,
    before: Option<&ReleaseState>,
    now: Timestamp,
) -> Result<ReleaseState, Option<Problem>> {
    let plan = &release.plan;
    let mut state = ReleaseState { owners: release.owners.clone(), ..before.cloned().unwrap_or_default() };
    let is_leaving = release.leaving.is_some();
    if before.is_some_and(|it| it.digest == plan.digest && (it.operation == Operation::Delete) == is_leaving) {
        return Ok(state);
    }
    if let Some((key, completion)) = running_hook(view, &state).filter(|_| !view.cluster.is_dry_run()) {
        let message =
            format!("the release {} waits until the hook {key} has finished: to go on now, delete that", plan.title());
        let has_succeeded = match completion {
            None if !is_leaving => return Err(Some(Problem::new(Reason::Progressing, message))),
            // An uninstall has a time limit, and so waits only for its own hooks.
            completion => completion == Some(Completion::Succeeded),
        };
        let is_last = has_succeeded && state.running.is_some_and(|it| it.is_last);
        state.installed |= is_last && (state.operation, state.phase) == (Operation::Install, ReleasePhase::Post);
        return Ok(ReleaseState { running: None, ..state });
    }
    let has_same_render = plan.render == state.render && state.input() == Some(plan.input);
    let operation = match plan.mode {
        _ if is_leaving => Operation::Delete,
        RenderMode::ClientOnly if before.is_none() => return inherited(view, release, state, now),
        RenderMode::Upgrade if before.is_none() => Operation::Upgrade,
        RenderMode::Install if !state.installed => Operation::Install,
        _ if !state.installed && has_same_render => Operation::Install,
        _ if !state.installed => return Err(None),
        _ if is_rollback(plan, &state) => Operation::Rollback,
        RenderMode::Upgrade => Operation::Upgrade,
        // Only its patches differ. Any other render is made again, as an upgrade.
        _ if has_same_render => Operation::Upgrade,
        _ => return Err(None),
    };
    let mut state = ReleaseState {
        digest: plan.digest,
        installed: state.installed || operation == Operation::Upgrade,
        operation,
        serial: state.serial.wrapping_add(1),
        ..state
    };
    if !is_leaving {
        take_render(&mut state, plan);
    }
    state.enter(ReleasePhase::Pre, plan, now);
    Ok(state)
}

/// The hook that the state waits for, if it is there, and how it has ended.
fn running_hook<'a>(view: View<'a>, state: &ReleaseState) -> Option<(&'a Key, Option<Completion>)> {
    let running = state.running?;
    let mut runs = view.objects.iter().filter(|(key, _)| matches!(key.kind.name(), "Job" | "Pod"));
    let (key, tracked) = runs.find(|(key, _)| key.digest() == running.object)?;
    Some((key, tracked.owned().filter(|it| !it.live().terminating)?.live().completion))
}

/// A member that an undo takes to a revision which it never had is upgraded to that.
fn is_rollback(plan: &ReleasePlan, state: &ReleaseState) -> bool {
    plan.is_rollback
        && state.mode_for(plan.input).is_some()
        && (state.input() != Some(plan.input) || state.render == plan.render)
}

pub(super) fn take_render(state: &mut ReleaseState, plan: &ReleasePlan) {
    state.render = plan.render;
    state.history.retain(|(input, _)| *input != plan.input);
    state.history.insert(0, (plan.input, plan.mode));
    state.history.truncate(KEPT_REVISIONS + 1);
}

impl ReleaseState {
    /// Goes on to this phase, or to the first after it that has something to wait for.
    pub(super) fn enter(&mut self, phase: ReleasePhase, plan: &ReleasePlan, now: Timestamp) {
        use ReleasePhase::*;
        let (is_install, is_delete) = (self.operation == Operation::Install, self.operation == Operation::Delete);
        let before = plan.hooks_of(Pre, self.operation);
        let preparation = Some(Digest::of(before.iter().map(|hook| hook.object.digest.bytes())));
        let has_post = !plan.hooks_of(Post, self.operation).is_empty();
        self.phase = match phase {
            // An install that is tried again does not repeat the same preparation.
            Pre if !(before.is_empty() || (is_install && self.prepared == preparation)) => Pre,
            Pre | Main if has_post || is_delete => Main,
            Post if has_post => Post,
            _ => Done,
        };
        (self.succeeded, self.running, self.failed_at) = (0, None, None);
        self.started_at = Some(now).filter(|_| is_delete);
        match self.phase {
            Pre => {}
            _ if is_delete => (self.installed, self.prepared, self.history) = (false, None, Vec::new()),
            Done => (self.installed, self.prepared) = (true, None),
            _ => self.prepared = preparation.filter(|_| is_install),
        }
    }
}
