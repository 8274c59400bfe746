//! Gives a release that Chandler 0.1.0 installed its first state, from its objects and from what 0.1.0 noted in the journal.

use jiff::Timestamp;

use super::{ActiveRelease, begin::take_render};
use crate::{
    object::{CachedObject, Completion, Digest, Key, Kind, Operation, Owner, Problem, ReleasePhase, ReleaseState},
    plan::Hook,
    reconcile::view::View,
};

/// It is an upgrade only if the spec has changed since. An operation that 0.1.0 did not finish goes on.
pub(super) fn inherited(
    view: View,
    release: &ActiveRelease,
    state: ReleaseState,
    now: Timestamp,
) -> Result<ReleaseState, Option<Problem>> {
    let plan = &release.plan;
    if !plan.objects.iter().all(|(_, key)| view.kinds.get(&key.kind).is_some_and(|it| it.has_answered())) {
        return Err(None);
    }
    let is_upgrade = noted(view, release, plan.former_id) == Some(Digest::default());
    let operation = if is_upgrade { Operation::Upgrade } else { Operation::Install };
    let mut state = ReleaseState { installed: true, operation, ..state };
    let is_unsuccessful = |hook: &&Hook| hook.object.is_run && !has_finished(view, release, hook);
    let is_preparing = is_upgrade
        && plan.hooks_of(ReleasePhase::Pre, operation).iter().any(|it| is_unsuccessful(it) && is_there(view, it));
    // The CRDs and the Secrets have gained an annotation.
    let is_edited = |key: &Key| key.kind != Kind::Definition && !plan.secrets.contains(key) && is_edited(view, key);
    if is_preparing || plan.objects.iter().any(|(_, key)| is_edited(key)) {
        return Ok(ReleaseState { operation: Operation::Upgrade, ..state });
    }
    state.digest = plan.digest;
    take_render(&mut state, plan);

    let hooks = plan.hooks_of(ReleasePhase::Post, operation);
    let Some(at) = hooks.iter().position(|hook| !has_finished(view, release, hook)) else { return Ok(state) };
    // A hook that the watch cannot show may have succeeded.
    if let Some(kind) = view.kinds.get(&hooks[at].key.kind).filter(|it| !it.is_current()) {
        return Err(kind.last_error().cloned());
    }
    state.installed = is_upgrade;
    state.enter(ReleasePhase::Main, plan, now);
    // 0.1.0 ran a hook of both phases only before the objects, so that one shows nothing.
    let is_only_post = |hook: &Hook| !hook.settings.events.contains(&(ReleasePhase::Pre, operation));
    if is_there(view, hooks[at]) || hooks[..at].iter().any(|hook| hook.object.is_run && is_only_post(hook)) {
        // What the hook needs is deleted by its policy only after the hook, so that is still there.
        (state.phase, state.succeeded) = (ReleasePhase::Post, at);
    }
    Ok(state)
}

/// Whether [`inherited`] may still need the journal's entry of this owner and id.
pub fn is_needed_to_inherit(view: View, owner: &Owner, id: Digest) -> bool {
    let unbegun = view.releases.values().filter(|it| !view.journals.current().releases.contains_key(&it.plan.id));
    let mut former =
        unbegun.map(|it| &it.plan).filter(|plan| view.journals.current().done(owner, plan.former_id).is_some());
    former.any(|plan| {
        plan.former_id == id || plan.hooks.iter().any(|hook| view.kinds.as_served(&hook.key).digest() == id)
    })
}

fn noted(view: View, release: &ActiveRelease, id: Digest) -> Option<Digest> {
    release.owners.iter().find_map(|owner| view.journals.current().done(owner, id))
}

/// 0.1.0 noted each Job that succeeded and each hook that it deleted by its policy. It kept all other hooks.
fn has_finished(view: View, release: &ActiveRelease, hook: &Hook) -> bool {
    match live_hook(view, hook) {
        Some(live) => !hook.object.is_run || live.completion == Some(Completion::Succeeded),
        None => noted(view, release, view.kinds.as_served(&hook.key).digest()).is_some(),
    }
}

fn is_there(view: View, hook: &Hook) -> bool {
    live_hook(view, hook).is_some()
}

fn live_hook<'a>(view: View<'a>, hook: &Hook) -> Option<&'a CachedObject> {
    Some(view.objects.get(&view.kinds.as_served(&hook.key))?.ours()?.0)
}

fn is_edited(view: View, key: &Key) -> bool {
    let Some(tracked) = view.objects.get(&view.kinds.as_served(key)) else { return false };
    let mut objects = tracked.claims().iter().filter_map(|claim| claim.body.object());
    tracked.ours().is_some_and(|(_, stamp)| !objects.any(|object| object.digest == stamp.digest))
}
