//! Has a chart's objects wait for its hooks, and its later hooks for them.

use std::collections::BTreeMap;

use super::{
    Reconciler,
    decide::Case,
    decision::Decision,
    lookout::{Front, Rank},
    queue::Wake,
    tracked::Phase,
};
use crate::{
    api::Reason,
    object::{Digest, Key, Owner, Problem},
    plan::{ChartStep, Desired, Object, Turn},
};

fn rank(key: &Key, object: &Object, step: &ChartStep, turn: Turn) -> Rank {
    // As in Helm, the Jobs of one weight run one after another, once all else of that weight is there.
    (turn.stage, step.timing.weight, (object.is_run && step.timing.is_hook).then(|| key.name.clone()))
}

impl Reconciler {
    /// `None` for a hook of the other occasion.
    pub(super) fn turn_of(&self, owner: &Owner, step: &ChartStep) -> Option<Turn> {
        let is_upgrade = self.journal.done(owner, step.release).is_some_and(|installed| installed != step.revision);
        if is_upgrade { step.timing.upgrade } else { step.timing.install }
    }

    /// Each claim on an object of a chart.
    pub(super) fn steps(&self) -> impl Iterator<Item = (&Key, Phase, &Owner, &Object, &ChartStep)> {
        self.objects.iter().flat_map(|(key, tracked)| {
            tracked.claims.iter().filter_map(move |claim| {
                let object = &**claim.body.object()?;
                Some((key, tracked.phase, &claim.owner, object, object.step.as_deref()?))
            })
        })
    }

    /// For each chart that is under way, the first object that it waits for.
    pub(super) fn fronts(&self) -> BTreeMap<Digest, Front> {
        let mut fronts: BTreeMap<Digest, Front> = BTreeMap::new();
        for (key, phase, owner, object, step) in self.steps().filter(|(.., object, _)| !object.ignored) {
            let Some(turn) = self.turn_of(owner, step) else { continue };
            let rank = rank(key, object, step, turn);
            let is_done = match rank.2 {
                Some(_) => self.journal.done(owner, key.digest()) == Some(object.digest),
                None => phase == Phase::Right,
            };
            if !is_done && fronts.get(&step.release).is_none_or(|front| rank < front.rank) {
                fronts.insert(step.release, Front { rank, key: key.clone() });
            }
        }
        fronts
    }
}

impl Case<'_> {
    pub fn awaits_turn(&self, desired: &Desired) -> Option<Decision> {
        let (object, owner) = desired.object().zip(desired.record.owners.first())?;
        let step = object.step.as_deref().filter(|step| step.is_ordered && !self.reconciler.is_rehearsal)?;
        let own = rank(self.key, object, step, self.reconciler.turn_of(owner, step)?);
        let Some(lookout) = &self.reconciler.lookout else { return Some(Decision::waiting(Wake::Sweep, None)) };
        let Front { rank, key } = lookout.fronts.get(&step.release).filter(|front| front.rank < own)?;
        let message = format!(
            "the rest of its chart waits until {key} {}",
            if rank.2.is_some() { "has succeeded" } else { "is applied" }
        );
        Some(Decision::waiting(Wake::Sweep, Some(Problem::new(Reason::Progressing, message))))
    }
}
