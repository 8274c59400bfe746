//! Has each object of a release wait for those that come before it.

use chandler_api::Reason;

use super::{ActiveRelease, has_reached_objects, leftovers, uninstall::goes_between_delete_hooks};
use crate::{
    object::{Key, Kind, Problem},
    plan::{ChartRole, Claim, Desired, HookTask, Rank, preferred_claims},
    reconcile::{
        decision::Decision,
        queue::{Priority, Wake},
        tracked::Phase,
        view::{ObjectContext, View},
    },
};

/// Why an object is not applied yet.
#[derive(Clone, Copy, PartialEq)]
enum Lag {
    Waiting,
    Failing,
}

fn lag(view: View, key: &Key) -> Option<Lag> {
    let tracked = view.objects.get(key)?;
    match tracked.phase() {
        _ if view.queue.is_dirty(key) => Some(Lag::Waiting),
        Phase::Pending if tracked.problem().is_some() => Some(Lag::Failing),
        Phase::Pending => Some(Lag::Waiting),
        _ => None,
    }
}

/// Whether the phase between the hooks is over.
pub(super) fn has_objects_settled(view: View, release: &ActiveRelease) -> bool {
    if release.leaving.is_some() {
        return !leftovers(view, &release.owners).any(|key| goes_between_delete_hooks(view, key));
    }
    let is_being_pruned = |key| view.objects.get(key).is_some_and(|it| it.is_under_way());
    release.plan.objects.iter().all(|(_, key)| lag(view, &view.kinds.as_served(key)).is_none())
        && !leftovers(view, &release.owners).any(is_being_pruned)
}

/// The claims that count, if not all do. A hook has its object while it runs, and of several `crds/` one has a CRD.
pub fn chart_claims(ctx: &ObjectContext) -> Option<Vec<Claim>> {
    let claims = ctx.tracked.claims();
    let hook = claims.iter().find(|claim| claim.body.object().is_some_and(|it| it.hook_task().is_some()));
    let chart = ctx.tracked.live().and_then(|live| live.chart.as_deref());
    match hook {
        _ if claims.len() < 2 => None,
        Some(hook) => Some(vec![hook.clone()]),
        None if ctx.key.kind != Kind::Definition => None,
        None => Some(preferred_claims(claims.iter().collect(), chart).into_iter().cloned().collect()),
    }
}

pub fn awaits_earlier_objects(ctx: &ObjectContext, desired: &Desired) -> Option<Decision> {
    let step = desired.object()?.step.as_deref().filter(|step| step.rank != Rank::Definition)?;
    if step.rank != Rank::Hook
        && !ctx.cluster().is_dry_run()
        && !has_reached_objects(ctx.view.journals.stored(), step.release, step.digest)
    {
        return Some(Decision::waiting(Wake::Sweep, None));
    }
    let objects = &ctx.view.releases.get(&step.release).filter(|_| !ctx.cluster().is_dry_run())?.plan.objects;
    let mut earlier = objects[..objects.partition_point(|(rank, _)| *rank < step.rank)].iter().rev();
    earlier.find_map(|(rank, key)| {
        let key = ctx.view.kinds.as_served(key);
        let lag = lag(ctx.view, &key).filter(|lag| *lag == Lag::Waiting || step.rank.depends_on(*rank))?;
        let problem = (lag == Lag::Failing)
            .then(|| Problem::new(Reason::Progressing, format!("the rest of its chart waits until {key} is applied")));
        Some(Decision::waiting(Wake::Object(key), problem))
    })
}

/// For a hook that has served, and for a CRD that is not this chart's to write.
pub fn left_by_chart(ctx: &ObjectContext, desired: &Desired) -> Option<Decision> {
    let (object, right) = (desired.object()?, Decision::new(Phase::Right, Wake::Change));
    let ours = ctx.ours().filter(|(live, _)| !live.terminating);
    let of_this_run = ours.filter(|(_, stamp)| stamp.digest == object.digest).map(|(live, _)| live);
    match (object.role()?, of_this_run) {
        (ChartRole::Hook(HookTask::Delete), Some(live)) => Some(Decision::delete(Priority::Ordinary, live)),
        // A Job still needs its `ttlSecondsAfterFinished`.
        (ChartRole::Hook(HookTask::Leave), Some(_)) if object.is_run => None,
        (ChartRole::Hook(HookTask::Leave | HookTask::Delete), _) => Some(right),
        (ChartRole::Definition(chart), _) => {
            let live = ours.and_then(|(live, _)| live.chart.as_deref());
            let is_newer = live.is_some_and(|live| live.name == chart.name && live.compare_versions(chart).is_gt());
            is_newer.then_some(right).or_else(|| left_to_others(ctx))
        }
        _ => None,
    }
}

/// Someone else's CRD is in no watch, so it is looked at again now and then.
fn left_to_others(ctx: &ObjectContext) -> Option<Decision> {
    let (until, remark) = ctx.tracked.left_to_others().cloned().filter(|_| ctx.ours().is_none())?;
    (ctx.now < until).then(|| Decision { phase: Phase::Right, ..Decision::waiting(Wake::At(until), Some(remark)) })
}
