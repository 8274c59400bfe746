//! What pruning has to wait for where a release is concerned: its delete hooks, a hook that runs, or its next owner.

use chandler_api::Reason;

use super::{awaiting, leftovers};
use crate::{
    object::{CachedObject, Category, Key, Operation, Problem, Record, ReleasePhase},
    plan::DeleteHooks,
    reconcile::{
        Action,
        cluster::ClusterContext,
        decision::Decision,
        queue::{Priority, Wake},
        rules,
        tracked::{Phase, TrackedObject},
        view::{ObjectContext, View},
    },
};

/// The record of a Secret with delete hooks that are to run. A handover runs none, since the release lives on.
pub(super) fn leaving_hooks<'s>(cluster: &ClusterContext, key: &Key, tracked: &'s TrackedObject) -> Option<&'s Record> {
    let owned = tracked.owned().filter(|it| it.record().hooks.is_some() && tracked.claims().is_empty())?;
    let id = DeleteHooks::release_of(key)?;
    let is_wanted = cluster.plan().releases(cluster.target()).any(|(_, plan)| plan.id == id);
    let stays = owned.live().keep || owned.live().terminating || tracked.phase() == Phase::Orphan;
    Some(owned.record()).filter(|record| !is_wanted && !stays && !cluster.is_demotion(record))
}

/// For each such Secret, its record and how far the uninstall has got.
pub fn uninstalls(view: View) -> Vec<(Record, ReleasePhase)> {
    let each = |(key, tracked)| Some((leaving_hooks(view.cluster, key, tracked)?.clone(), uninstall_phase(view, key)));
    view.objects.iter().filter_map(each).collect()
}

fn uninstall_phase(view: View, secret: &Key) -> ReleasePhase {
    let state = DeleteHooks::release_of(secret).and_then(|id| view.journals.stored().releases.get(&id));
    state.filter(|it| it.operation == Operation::Delete).map_or(ReleasePhase::Pre, |it| it.phase)
}

pub(super) fn goes_between_delete_hooks(view: View, key: &Key) -> bool {
    DeleteHooks::release_of(key).is_none() && view.objects.get(key).is_some_and(|it| it.phase() != Phase::Orphan)
}

/// For an object that nobody claims, before its withdrawal is asked for.
pub fn kept_by_release(ctx: &ObjectContext, live: &CachedObject, record: &Record) -> Option<Decision> {
    let states =
        ctx.view.journals.current().releases.iter().filter(|(_, state)| !state.owners.is_disjoint(&record.owners));
    for (id, state) in states.filter(|_| record.class == Category::Resource) {
        let active = ctx.view.releases.get(id).filter(|it| it.leaving.is_none());
        if let Some(next) = awaiting(ctx.view, *id).filter(|_| active.is_none() && !ctx.cluster().is_demotion(record)) {
            let message = format!("{} stays until {next}, which has its release now, is rendered", ctx.key);
            let problem = Problem::new(Reason::Progressing, message);
            return Some(Decision { phase: Phase::Frozen, ..Decision::waiting(Wake::Sweep, Some(problem)) });
        }
        // Once it was let go, no watch would show its end.
        if active.is_some() && state.running.is_some_and(|it| it.object == ctx.key.digest()) {
            return Some(Decision::new(Phase::Frozen, Wake::Sweep));
        }
    }
    let of_owner =
        ctx.view.releases.values().filter(|it| it.leaving.is_none() && !it.owners.is_disjoint(&record.owners));
    let mut with_hook =
        of_owner.filter(|it| it.plan.hooks.iter().any(|hook| ctx.view.kinds.as_served(&hook.key) == *ctx.key));
    let is_begun = ctx.view.journals.stored().releases.contains_key(&with_hook.next()?.plan.id);
    let is_running = matches!(ctx.key.kind.name(), "Job" | "Pod") && live.completion.is_none() && !live.keep;
    Some(if is_begun && !is_running { rules::release(ctx) } else { Decision::new(Phase::Frozen, Wake::Sweep) })
}

/// For an object that may be deleted.
pub fn awaits_delete_hooks(ctx: &ObjectContext, live: &CachedObject, record: &Record) -> Option<Decision> {
    let waiting = Some(Decision::waiting(Wake::Sweep, None));
    if ctx.cluster().is_dry_run()
        || !matches!(record.class, Category::Resource | Category::Namespace)
        || ctx.cluster().is_demotion(record)
    {
        return None;
    }
    if let Some(checksum) = leaving_hooks(ctx.cluster(), ctx.key, ctx.tracked).and_then(|it| it.hooks.clone()) {
        if !ctx.view.releases.has_delete_hooks(ctx.key) {
            let read = Action::ReadDeleteHooks { uid: live.uid(), checksum };
            return Some(Decision::act(Priority::Ordinary, read));
        }
        // While it is there, the withdrawal that was paid for is not over.
        let has_leftovers = || leftovers(ctx.view, &record.owners).any(|key| goes_between_delete_hooks(ctx.view, key));
        return waiting.filter(|_| uninstall_phase(ctx.view, ctx.key) != ReleasePhase::Done || has_leftovers());
    }
    let Some(scan) = ctx.view.scans.latest() else { return waiting };
    let is_before = |phase: &ReleasePhase| *phase == ReleasePhase::Pre || record.class == Category::Namespace;
    let mut uninstalls = scan.uninstalls.iter().filter(|(other, _)| !other.owners.is_disjoint(&record.owners));
    waiting.filter(|_| uninstalls.any(|(_, phase)| is_before(phase)))
}
