//! Has each object of a release wait for its turn.

use chandler_api::Reason;

use super::ActiveRelease;
use crate::{
    object::{Key, Kind, Problem},
    plan::{ChartRole, Claim, Desired, HookTask, Rank, preferred_claims},
    reconcile::{
        Reconciler,
        decide::ObjectContext,
        decision::Decision,
        queue::{Priority, Wake},
        tracked::Phase,
    },
};

impl Reconciler {
    /// Whether it is yet to be written, and if so whether that fails.
    fn lag(&self, key: &Key) -> Option<bool> {
        let tracked = self.objects.get(key)?;
        let is_undecided = self.queue.dirty.contains(key);
        (is_undecided || tracked.phase == Phase::Pending).then(|| !is_undecided && tracked.problem().is_some())
    }

    /// Whether the phase between the hooks is over.
    pub(super) fn has_objects_settled(&self, release: &ActiveRelease) -> bool {
        if release.leaving.is_some() {
            return !self.leftovers(&release.owners).any(|key| self.goes_between_delete_hooks(key));
        }
        let is_being_pruned = |key| self.objects.get(key).is_some_and(|it| it.under_way);
        release.plan.objects.iter().all(|(_, key)| self.lag(&self.as_served(key)).is_none())
            && !self.leftovers(&release.owners).any(is_being_pruned)
    }
}

impl ObjectContext<'_> {
    /// The claims that count, if not all do. A hook has its object while it runs, and of several `crds/` one has a CRD.
    pub fn chart_claims(&self) -> Option<Vec<Claim>> {
        let claims = &*self.tracked.claims;
        let hook = claims.iter().find(|claim| claim.body.object().is_some_and(|it| it.hook_task().is_some()));
        let chart = self.tracked.live.as_ref().and_then(|live| live.chart.as_deref());
        match hook {
            _ if claims.len() < 2 => None,
            Some(hook) => Some(vec![hook.clone()]),
            None if self.key.kind != Kind::Definition => None,
            None => Some(preferred_claims(claims.iter().collect(), chart).into_iter().cloned().collect()),
        }
    }

    pub fn awaits_turn(&self, desired: &Desired) -> Option<Decision> {
        let reconciler = self.reconciler;
        let step = desired.object()?.step.as_deref().filter(|step| step.rank != Rank::Definition)?;
        if step.rank != Rank::Hook
            && !reconciler.is_dry_run
            && !reconciler.has_reached_objects(step.release, step.digest)
        {
            return Some(Decision::waiting(Wake::Sweep, None));
        }
        let objects = &reconciler.releases.active.get(&step.release).filter(|_| !reconciler.is_dry_run)?.plan.objects;
        let mut earlier = objects[..objects.partition_point(|(rank, _)| *rank < step.rank)].iter().rev();
        earlier.find_map(|(rank, key)| {
            let key = reconciler.as_served(key);
            let fails = reconciler.lag(&key).filter(|fails| !fails || step.rank.depends_on(*rank))?;
            let problem = fails.then(|| {
                Problem::new(Reason::Progressing, format!("the rest of its chart waits until {key} is applied"))
            });
            Some(Decision::waiting(Wake::Object(key), problem))
        })
    }

    /// For a hook that has served, and for a CRD that is not this chart's to write.
    pub fn left_by_chart(&self, desired: &Desired) -> Option<Decision> {
        let (object, right) = (desired.object()?, Decision::new(Phase::Right, Wake::Change));
        let ours = self.ours().filter(|(live, _)| !live.terminating);
        let of_this_run = ours.filter(|(_, stamp)| stamp.digest == object.digest).map(|(live, _)| live);
        match (object.role()?, of_this_run) {
            (ChartRole::Hook(HookTask::Delete), Some(live)) => Some(Decision::delete(Priority::Ordinary, live, false)),
            // A Job still needs its `ttlSecondsAfterFinished`.
            (ChartRole::Hook(HookTask::Leave), Some(_)) if object.is_run => None,
            (ChartRole::Hook(HookTask::Leave | HookTask::Delete), _) => Some(right),
            (ChartRole::Definition(chart), _) => {
                let live = ours.and_then(|(live, _)| live.chart.as_deref());
                let is_newer = live.is_some_and(|live| live.name == chart.name && live.compare_versions(chart).is_gt());
                is_newer.then_some(right).or_else(|| self.left_to_others())
            }
            _ => None,
        }
    }

    /// Someone else's CRD is in no watch, so it is looked at again now and then.
    fn left_to_others(&self) -> Option<Decision> {
        let (until, remark) =
            self.tracked.history.as_ref()?.left_to_others.clone().filter(|_| self.ours().is_none())?;
        (self.now < until).then(|| Decision { phase: Phase::Right, ..Decision::waiting(Wake::At(until), Some(remark)) })
    }
}
