//! Takes each Helm release through its operations, as `helm upgrade --install`, `rollback` and `uninstall` do.
//!
//! ```text
//! crds/ ─> pre hooks ─> objects in order, pruning ─> post hooks
//! ```
//!
//! Each step is taken in the member's journal first, and acted on once that is stored. So the operator may be killed
//! anywhere, and no hook that has succeeded runs again. A hook is claimed only while its phase lasts.

mod begin;
mod hooks;
mod inherit;
mod order;
mod state;
#[cfg(test)]
mod tests;
mod uninstall;

use std::collections::BTreeSet;

use chandler_api::{Name, Reason};
use jiff::Timestamp;

use self::state::{ActiveRelease, Transition};
pub use self::{
    inherit::is_needed_to_inherit,
    order::{awaits_earlier_objects, chart_claims, left_by_chart},
    state::Releases,
    uninstall::{awaits_delete_hooks, kept_by_release, uninstalls},
};
use super::{
    Deletion, DeletionTarget, SyncReport,
    tracked::{Phase, TrackedObject},
    view::View,
};
use crate::{
    object::{Category, Digest, Journal, Key, Operation, Owner, Problem, ReleasePhase, ReleaseState},
    plan::Hold,
};

/// How far the release can go now; `None` while it is frozen, or its last step is not stored.
pub fn advance(view: View, id: Digest, now: Timestamp) -> Option<Transition> {
    let (release, before) = (view.releases.get(&id)?, view.journals.current().releases.get(&id));
    let is_frozen = release.owners.iter().all(|owner| view.cluster.is_frozen(owner));
    if is_frozen || before != view.journals.stored().releases.get(&id) {
        return None;
    }
    let mut transition = match begin::begun(view, release, before, now) {
        Ok(state) if Some(&state) != before => Transition::to(state),
        Ok(state) => hooks::proceed(view, release, state, now),
        Err(problem) => Transition { state: None, problem, alarm: None },
    };
    transition.state.take_if(|state| Some(&*state) == before);
    Some(transition)
}

/// The releases of which nothing is left. The next of such a name is an install.
pub fn ended(view: View) -> Vec<Digest> {
    let has_ended = |(id, state): &(&Digest, &ReleaseState)| {
        view.releases.get(id).is_none()
            && awaiting(view, **id).is_none()
            && !state.owners.iter().any(|owner| view.cluster.is_frozen(owner))
            && leftovers(view, &state.owners).next().is_none()
    };
    view.journals.current().releases.iter().filter(has_ended).map(|(id, _)| *id).collect()
}

/// Whether the objects of this revision may be written.
fn has_reached_objects(stored: &Journal, release: Digest, digest: Digest) -> bool {
    stored.releases.get(&release).is_some_and(|state| {
        state.digest == digest && state.operation != Operation::Delete && state.phase >= ReleasePhase::Main
    })
}

/// An owner that names the release, and of which it is not known yet what it wants here.
fn awaiting(view: View<'_>, id: Digest) -> Option<&Owner> {
    let mut naming = view.cluster.plan().owners.iter().filter(|(_, plan)| {
        plan.sources.as_ref().is_some_and(|it| it.release_ids.contains(&id))
            && view.cluster.member().is_some_and(|member| plan.placed.contains(member))
    });
    naming.find(|(owner, _)| view.cluster.is_frozen(owner)).map(|(owner, _)| owner)
}

/// The resources that these owners have here and no longer claim.
fn leftovers<'s>(view: View<'s>, owners: &'s BTreeSet<Owner>) -> impl Iterator<Item = &'s Key> {
    let is_left = |tracked: &TrackedObject| {
        tracked.claims().is_empty()
            && tracked.ours().is_some_and(|(live, stamp)| {
                !live.terminating
                    && stamp.record.class == Category::Resource
                    && !stamp.record.owners.is_disjoint(owners)
            })
    };
    view.objects.iter().filter(move |(_, tracked)| is_left(tracked)).map(|(key, _)| key)
}

pub fn report(view: View, report: &mut SyncReport) {
    for (id, release) in view.releases.iter() {
        let (plan, state) = (&release.plan, view.journals.stored().releases.get(id));
        let is_done = state.is_some_and(|it| it.digest == plan.digest && it.phase == ReleasePhase::Done);
        for owner in release.owners.iter().filter(|_| !is_done && !view.cluster.is_dry_run()) {
            let is_in_doubt =
                view.cluster.plan().constraints.holds.get(owner).is_some_and(|hold| *hold != Hold::Suspended);
            let suspended = (view.cluster.is_frozen(owner) && !is_in_doubt).then(|| {
                let message = format!(
                    "the release {} is behind the spec, which is suspended: set suspend to false",
                    plan.title()
                );
                Problem::new(Reason::Suspended, message)
            });
            report.fail(owner, suspended.as_ref().or(release.problem.as_ref()));
        }
        for other in &release.conflicting {
            let owner = release.owners.first().map(Owner::to_string).unwrap_or_default();
            let cause = format!("{owner} has the release {} with another chart, values or patches", plan.title());
            let problem = Problem::new(Reason::Conflict, format!("{cause}: remove one, or make them agree"));
            report.fail(other, Some(&problem));
        }
        report.needs.extend(skip_need(view, release).filter(|_| release.problem.as_ref().is_some_and(is_held)));
        let secrets =
            plan.secrets.iter().filter_map(|key| view.objects.get(key).filter(|it| it.phase() != Phase::Idle));
        let versions: Vec<_> = secrets.filter_map(|it| Some(it.live()?.version.to_be_bytes())).collect();
        report.generated.extend((!versions.is_empty()).then(|| (*id, Digest::of(versions))));
    }
    let need = |service: &Name| view.cluster.deletion(DeletionTarget::GeneratedValues(service.clone()));
    report.needs.extend(view.releases.held().iter().map(need));
}

fn skip_need(view: View, release: &ActiveRelease) -> Option<Deletion> {
    let cluster = view.cluster.member().filter(|_| release.leaving.is_some())?.clone();
    Some(Deletion { subject: DeletionTarget::DeleteHooks(release.plan.title()), cluster })
}

fn is_held(problem: &Problem) -> bool {
    problem.reason == Reason::DeletionHeld
}
