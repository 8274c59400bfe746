//! The order of a rollout: which stage has passed, and which clusters are next.

use chandler_api::{Name, OnFailure};
use jiff::Timestamp;

use super::{
    RolloutInputs, RolloutState,
    health::{ClusterHealth, ClusterView},
    progress::{Clock, ClusterProgress, after},
    state::{ClusterRollout, RevertCause},
};
use crate::{
    object::Digest,
    plan::{CheckedStage, Stages},
};

/// Where a rollout stands.
#[derive(Default)]
pub struct RolloutPosition {
    /// The first stage that is not done, and why.
    pub stage: Option<(Name, Wait)>,
    /// A cluster that has failed, with its stage and what it says.
    pub failure: Option<(Name, String)>,
    pub next_time: Option<Timestamp>,
}

#[derive(Debug, PartialEq)]
pub enum Wait {
    /// With the promotion that ends it.
    Approval(Digest),
    Window(Timestamp),
    /// For clusters to report or to become healthy.
    Clusters,
    /// No cluster that could prove the revision is there.
    Witness,
    Soak(Timestamp),
}

type Members<'a> = [(&'a Name, &'a ClusterView)];

struct Run<'a> {
    state: &'a mut RolloutState,
    inputs: &'a RolloutInputs<'a>,
    clock: Clock,
    front: RolloutPosition,
}

pub fn proceed(state: &mut RolloutState, stages: &Stages, inputs: &RolloutInputs) -> RolloutPosition {
    let observed = inputs.observed;
    let clock = Clock { timeout: stages.timeout, started: inputs.started, now: inputs.now };
    let mut run = Run { state, inputs, clock, front: RolloutPosition::default() };
    run.state.clusters.retain(|name, _| observed.is_partial || observed.clusters.contains_key(name));
    run.judge(stages);
    if let Some((_, failure)) = &run.front.failure
        && stages.on_failure == OnFailure::Rollback
        && run.state.complete.is_some()
        && !run.state.is_proved()
    {
        run.state.attempt.failed = run.state.failed().cloned().collect();
        run.state.reverse(run.state.complete, RevertCause::Rollback(failure.clone()), observed, inputs.now);
        return RolloutPosition::default();
    }
    let mut has_passed = !observed.is_partial && !observed.clusters.is_empty();
    for (at, stage) in stages.all.iter().enumerate() {
        let members: Vec<_> = observed.clusters.iter().filter(|(_, view)| view.stage == at).collect();
        let goes_on = match members.is_empty() {
            true => !observed.unmatched_stages.contains(&at) || run.pass_over(stage),
            false => run.work_on(stage, &members),
        };
        if !goes_on {
            has_passed = false;
            break;
        }
    }
    run.finish(has_passed)
}

impl Run<'_> {
    /// What a cluster says counts only if it is about the revision that it is to have.
    fn health<'v>(&self, view: &'v ClusterView) -> &'v ClusterHealth {
        let is_about_it = view.revision == self.state.target() || matches!(view.health, ClusterHealth::Absent(_));
        if is_about_it { &view.health } else { &ClusterHealth::Unreported }
    }

    fn has_passed(&self, stage: &CheckedStage) -> bool {
        self.state.is_proved() || self.state.attempt.passed.contains(&stage.spec.name)
    }

    /// One that was skipped and is back counts again before it has reported.
    fn is_under_way(&self, cluster: &Name) -> bool {
        let is_back = || {
            self.inputs.observed.clusters.get(cluster).is_some_and(|it| !matches!(it.health, ClusterHealth::Absent(_)))
        };
        self.state
            .progress_of(cluster)
            .is_some_and(|progress| progress.is_under_way() || (progress == ClusterProgress::Skipped && is_back()))
    }

    fn under_way(&self) -> usize {
        self.state.clusters.keys().filter(|cluster| self.is_under_way(cluster)).count()
    }

    fn wake_at(&mut self, time: Timestamp) {
        self.front.next_time = self.front.next_time.into_iter().chain([time]).filter(|it| self.clock.now < *it).min();
    }

    fn judge(&mut self, stages: &Stages) {
        for (name, view) in &self.inputs.observed.clusters {
            let Some((stage, progress)) = stages.all.get(view.stage).zip(self.state.progress_of(name)) else {
                continue;
            };
            if matches!(progress, ClusterProgress::Healthy(_)) && self.has_passed(stage) {
                continue;
            }
            let deposed = ClusterHealth::Unready("it failed while it ran the service".to_owned());
            let is_deposed = progress == ClusterProgress::Failed
                && !view.is_holder
                && self.state.attempt.failed_holder.as_ref() == Some(name);
            let health = if is_deposed { self.health(view).max(&deposed) } else { self.health(view) };
            let had_failed = self.state.clusters.get(name).is_some_and(|it| it.had_failed);
            let health = if had_failed { health.clone().given_time() } else { health.clone() };
            let progress = progress.next(&health, !stage.soak.is_zero() && !self.has_passed(stage), &self.clock);
            if progress == ClusterProgress::Failed && view.is_holder {
                self.state.attempt.failed_holder = Some(name.clone());
            }
            if progress == ClusterProgress::Failed && self.front.failure.is_none() {
                self.front.failure = Some((stage.spec.name.clone(), format!("{name}: {}", health.describe())));
            }
            self.state.clusters.entry(name.clone()).and_modify(|cluster| cluster.progress = Some(progress));
        }
    }

    /// Returns whether later stages may go ahead. One that has passed only catches up with the clusters that it missed.
    fn work_on(&mut self, stage: &CheckedStage, members: &Members) -> bool {
        let name = &stage.spec.name;
        let wait =
            stage.spec.approval.then(|| self.approval(stage)).flatten().or_else(|| self.start_clusters(stage, members));
        let wait = if self.has_passed(stage) { wait } else { wait.or_else(|| self.proof(stage, members)) };
        let goes_on = self.has_passed(stage) || wait.is_none();
        if let Some(Wait::Window(time) | Wait::Soak(time)) = wait {
            self.wake_at(time);
        }
        match wait {
            None if !self.has_passed(stage) => drop(self.state.attempt.passed.insert(name.clone())),
            Some(wait) if !goes_on || self.front.stage.is_none() => self.front.stage = Some((name.clone(), wait)),
            _ => {}
        }
        goes_on
    }

    /// For a stage whose selector matches no member, which is most often a slip. Returns whether later stages may go ahead.
    fn pass_over(&mut self, stage: &CheckedStage) -> bool {
        let Some(wait) = self.approval(stage) else { return true };
        self.front.stage = Some((stage.spec.name.clone(), wait));
        false
    }

    fn approval(&mut self, stage: &CheckedStage) -> Option<Wait> {
        let name = &stage.spec.name;
        if self.has_passed(stage) || self.state.attempt.approved.contains(name) {
            return None;
        }
        let promotion = Digest::of([&self.state.attempt.id.bytes()[..], name.as_bytes()]);
        if self.inputs.controls.promote.as_deref() != Some(&promotion.to_string()) {
            return Some(Wait::Approval(promotion));
        }
        self.state.attempt.approved.insert(name.clone());
        None
    }

    /// Every cluster that is under way counts against the limit, in whichever stage it is by now.
    fn start_clusters(&mut self, stage: &CheckedStage, members: &Members) -> Option<Wait> {
        let is_due = |(name, view): &&(&Name, &ClusterView)| {
            self.state.is_due(name) && !matches!(view.health, ClusterHealth::Absent(_))
        };
        let due: Vec<_> = members.iter().filter(is_due).collect();
        let closed = stage.window.as_ref().filter(|_| !due.is_empty()).and_then(|it| it.opens(self.clock.now));
        let is_held = self.state.paused || self.front.failure.is_some() || self.inputs.observed.is_partial;
        if closed.is_none() && !is_held {
            let vacant = stage.max_concurrent(members.len()).saturating_sub(self.under_way());
            let opened = ClusterRollout {
                revision: self.state.target(),
                progress: Some(ClusterProgress::Open(self.clock.now)),
                ..Default::default()
            };
            for (name, view) in due.iter().filter(|(_, view)| view.health != ClusterHealth::Unreported).take(vacant) {
                let had_failed = matches!(view.health, ClusterHealth::Failed(_));
                self.state.clusters.insert((*name).clone(), ClusterRollout { had_failed, ..opened });
            }
        }
        let is_busy = members.iter().any(|(name, _)| self.is_under_way(name));
        if is_busy {
            Some(Wait::Clusters)
        } else {
            closed.map(Wait::Window).or((!due.is_empty()).then_some(Wait::Clusters))
        }
    }

    /// Where the stage has the one cluster that runs the service, its standbys prove nothing.
    fn proof(&self, stage: &CheckedStage, members: &Members) -> Option<Wait> {
        let has_holder = members.iter().any(|(_, view)| view.is_holder);
        let (mut soaked, mut is_witnessed, mut is_current) = (Timestamp::MIN, false, !self.inputs.observed.is_partial);
        for (name, view) in members {
            let health = self.health(view);
            let Some(ClusterProgress::Healthy(since)) = self.state.progress_of(name) else { continue };
            soaked = soaked.max(after(since, stage.soak));
            is_witnessed |= !view.is_vacant && (view.is_holder || !has_holder);
            is_current &= matches!(health, ClusterHealth::Healthy | ClusterHealth::Lagging(..) | ClusterHealth::Vacant);
        }
        if !is_witnessed {
            return Some(Wait::Witness);
        }
        if self.clock.now < soaked { Some(Wait::Soak(soaked)) } else { (!is_current).then_some(Wait::Clusters) }
    }

    /// The clusters that were skipped keep what they have, and are caught up later.
    fn finish(mut self, has_passed: bool) -> RolloutPosition {
        let target = self.state.target();
        if has_passed && !self.state.is_proved() && self.under_way() == 0 {
            for name in self.inputs.observed.clusters.keys() {
                let revision = self.state.complete;
                self.state.clusters.entry(name.clone()).or_insert(ClusterRollout { revision, ..Default::default() });
            }
            self.state.complete = target;
            self.state.entry(target).into_iter().for_each(|entry| entry.complete = true);
        }
        if self.state.is_proved() {
            self.state
                .clusters
                .retain(|_, it| it.revision != target || it.progress.is_some_and(ClusterProgress::is_under_way));
        }
        let deadlines = self.state.clusters.values().filter_map(|it| it.progress?.deadline(&self.clock));
        deadlines.collect::<Vec<_>>().into_iter().for_each(|deadline| self.wake_at(deadline));
        self.front
    }
}
