//! The rotation of a staged secret: a rollout whose revisions are the values that its sources have had.
//!
//! [`super::advance`] decides the order, as for a service. This module turns the sources into revisions before that,
//! and afterwards forgets the versions that nothing needs.

mod findings;
mod location;
mod observe;
mod versions;

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Indexes, MAX_PROBLEMS, Name, RolloutPhase};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    RolloutControls, RolloutInputs, RolloutState, RolloutSummary, SpecRevision,
    health::{ClusterHealth, ClusterView, SkipReason},
    state::ClusterRollout,
};
use crate::{
    ledger::Reports,
    object::{Digest, Key, Owner},
    plan::{Hold, Plan, RolloutStrategy},
    secrets::{Pin, Pins},
};
use versions::{SourceHistory, Values};

pub use findings::RotationFindings;
pub use location::{StoredRotation, version_manifest};
pub use observe::RotationHealth;
pub use versions::{Offer, Offers};

/// This is a stored format: fields may be added, never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rotation {
    pub(super) rollout: RolloutState,
    versions: BTreeMap<Digest, Values>,
    /// A first value counts as complete without any stage. These members are to have one, and have not shown yet that
    /// it replaces no other, as it would after a restore or an edit of `from`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    unconfirmed: BTreeSet<Name>,
    /// By `namespace/name`.
    sources: BTreeMap<Name, SourceHistory>,
    owners: BTreeSet<Owner>,
    /// The members that are to have the copy.
    members: Indexes,
    /// Those of them that have not been seen with another value since the last leak.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    exposed: BTreeSet<Name>,
}

pub struct RotationInputs<'a> {
    pub offers: &'a Offers,
    /// The source that a member's entry names, if that is known.
    pub source_of: &'a dyn Fn(&Name) -> Option<Key>,
    pub owners: BTreeSet<Owner>,
    /// The provisioner has gone back in time, so members may have newer values than this rotation knows of.
    pub is_restored: bool,
    /// Some owner's entries are not all known, so a source that none names now may still be in use.
    pub is_in_doubt: bool,
    pub controls: &'a RolloutControls,
    pub strategy: &'a RolloutStrategy,
    /// By the pins of the rotation that is advanced.
    pub observed: &'a RotationHealth,
    pub started: Timestamp,
    pub now: Timestamp,
}

impl Rotation {
    pub fn advance(mut self, inputs: RotationInputs) -> (Self, RolloutSummary) {
        let RotationInputs { offers, controls, strategy, observed, started, now, .. } = inputs;
        let stored = self.rollout.standing();
        self.owners.retain(|_| inputs.is_in_doubt);
        self.owners.extend(inputs.owners.iter().cloned());
        self.members.clone_from(&observed.members);
        self.hear_members(observed, now);
        self.unconfirmed.extend(observed.fleet.clusters.keys().filter(|_| inputs.is_restored).cloned());
        self.forget_refused(offers);
        self.take_leaks(&inputs);
        let revision = self.take_values(&inputs);
        self.forget_unnamed(&inputs);
        let spec_revision = revision.map(|revision| SpecRevision { revision, ..SpecRevision::default() });
        let spec_revision = spec_revision.as_ref();
        let inputs = RolloutInputs { spec_revision, controls, strategy, observed: &observed.fleet, started, now };
        let mut summary;
        (self.rollout, summary) = super::advance(std::mem::take(&mut self.rollout), &inputs);
        self.forget_versions();
        self.qualify(&mut summary, observed);
        summary.standing = summary.standing.filter(|it| *it == stored);
        summary.unfinished_since = self.unfinished_since();
        (self, summary)
    }

    /// A member that turns out to have another value keeps that, and its new one has to pass the stages.
    fn hear_members(&mut self, observed: &RotationHealth, now: Timestamp) {
        let members = &observed.fleet.clusters;
        let others: Vec<_> = self.unconfirmed.extract_if(.., |it| observed.has_other.contains(it)).collect();
        for awaited in [&mut self.unconfirmed, &mut self.exposed] {
            awaited.retain(|it| members.contains_key(it) && !observed.written.contains(it));
        }
        let rollout = &mut self.rollout;
        let is_only_behind = |member| rollout.is_proved() && rollout.revision_of(member) != rollout.target();
        // An undo stands, so there the member waits for the next value.
        let spared = rollout.reversal.is_some();
        if !spared && !others.iter().all(is_only_behind) {
            // Every version has the new value for that member, so none is one to go back to.
            let revision = rollout.complete.take();
            rollout.history.iter_mut().for_each(|entry| entry.complete = false);
            for member in members.keys() {
                rollout.clusters.entry(member.clone()).or_insert(ClusterRollout { revision, ..Default::default() });
            }
            rollout.begin(now);
        }
        rollout.clusters.extend(others.into_iter().map(|it| (it, ClusterRollout { spared, ..Default::default() })));
    }

    /// Keeps what a member has or may be given, and what an undo would go back to.
    fn forget_versions(&mut self) {
        let rollout = &mut self.rollout;
        if !rollout.is_proved() {
            rollout.entry(rollout.complete).into_iter().for_each(|entry| entry.complete = true);
        }
        let earlier = rollout.history.iter().skip_while(|it| Some(it.revision) != rollout.target()).skip(1);
        let last_good = earlier.filter(|it| it.complete).map(|it| it.revision).next();
        let kept: BTreeSet<_> = rollout.in_use().into_iter().chain(rollout.wanted).chain(last_good).collect();
        rollout.history.retain(|entry| kept.contains(&entry.revision));
        self.versions.retain(|id, _| kept.contains(id));
    }

    /// A version that goes out at once is not complete for that alone.
    fn qualify(&self, summary: &mut RolloutSummary, observed: &RotationHealth) {
        let (status, history) = (&mut summary.status, &self.rollout.history);
        status.history = super::summary::history(&self.rollout);
        status.ignored = observed.unused.iter().take(MAX_PROBLEMS).cloned().collect();
        let Some(newest) = history.first() else {
            "its source has given no value yet: see the owner's condition SecretsSynced"
                .clone_into(&mut status.message);
            return summary.problems.clear();
        };
        if status.phase == RolloutPhase::Complete && !newest.complete {
            let mut lagging = observed.fleet.clusters.iter().filter(|(_, it)| it.health != ClusterHealth::Healthy);
            let first = lagging.next().map(|(name, it)| format!(" ({name}: {})", it.health.describe()));
            status.phase = RolloutPhase::Progressing;
            status.message = format!("it is being delivered{}", first.unwrap_or_default());
        }
        let is_stuck = |view: &ClusterView| view.health == ClusterHealth::Absent(SkipReason::Undeliverable);
        let stuck = observed.fleet.clusters.iter().find(|(_, view)| is_stuck(view));
        if let Some((name, view)) = stuck.filter(|_| self.rollout.reversal.is_some()) {
            let remedy = "if the source is missing, create it again with a value that works";
            status.message = format!("the undo does not reach {name} ({}): {remedy}", view.health.describe());
        }
        let exposed = self.exposed.iter().find_map(|name| observed.fleet.clusters.get_key_value(name));
        if let Some((name, view)) = exposed.filter(|_| status.phase == RolloutPhase::Complete) {
            status.phase = RolloutPhase::Waiting;
            status.message = format!("{name} may still use the leaked value: {}", view.health.describe());
        }
    }

    pub fn owners(&self) -> &BTreeSet<Owner> {
        &self.owners
    }

    pub fn has_member(&self, index: u32) -> bool {
        self.members.contains(index)
    }

    /// `None` for a member that keeps what it has, which is no version, until its stage.
    pub fn version_of(&self, member: &Name) -> Option<Digest> {
        self.rollout.revision_of(member)
    }

    /// Those of which it keeps a value.
    pub fn sources(&self) -> BTreeSet<Key> {
        self.versions.values().flatten().map(|(source, _)| versions::source_key(source)).collect()
    }

    /// Whether no report could change it.
    pub fn is_settled(&self) -> bool {
        self.rollout.wanted.is_none()
            || (self.unconfirmed.is_empty() && self.exposed.is_empty() && self.rollout.is_settled())
    }

    /// What the workers are to follow. `renamed` has each renamed member by its former name.
    /// A source that declares a leak stands for itself in every version, so that nothing has to be stored first.
    pub fn pins(
        &self,
        offers: &Offers,
        strategy: &RolloutStrategy,
        renamed: &BTreeMap<Name, Name>,
        operator_namespace: &Name,
    ) -> Pins {
        let (rollout, leaks) = (&self.rollout, self.new_leaks(offers));
        let leaking: &BTreeSet<_> = &leaks.iter().map(|(source, ..)| source).collect();
        let Some(wanted) = rollout.wanted else { return Pins::default() };
        let stages = if let RolloutStrategy::Staged(stages) = strategy { &stages.all[..] } else { &[] };
        let soak = stages.iter().map(|stage| stage.soak.unsigned_abs()).max().unwrap_or_default();
        let is_first = rollout.history.len() == 1 && rollout.complete.is_some();
        let is_released = !leaking.is_empty() && offers.len() == 1;
        let contents: BTreeMap<_, _> =
            self.versions.iter().map(|(id, values)| (id, Digest::of(values.values().map(|it| it.bytes())))).collect();
        let pin = |revision: Option<Digest>, is_unconfirmed: bool| {
            let version = revision.unwrap_or(wanted);
            Pin {
                version,
                content: contents.get(&version).copied().unwrap_or_default(),
                is_guarded: is_unconfirmed && !is_released,
                is_held: revision.is_none() && !is_released,
                soak: (revision == rollout.target() && !is_first && !rollout.is_settled()).then_some(soak),
            }
        };
        let others = rollout.clusters.iter().filter(|(_, it)| it.revision != rollout.complete).map(|(name, _)| name);
        let exceptions = others.chain(&self.unconfirmed).map(|name| {
            (renamed.get(name).unwrap_or(name).clone(), pin(rollout.revision_of(name), self.unconfirmed.contains(name)))
        });
        let stored = self.versions.iter().flat_map(|(version, values)| {
            values.iter().map(move |(source, value)| {
                let (key, kept) = (versions::source_key(source), location::version_key(operator_namespace, *value));
                ((*version, key.clone()), if leaking.contains(source) { key } else { kept })
            })
        });
        Pins { usual: Some(pin(rollout.complete, false)), exceptions: exceptions.collect(), stored: stored.collect() }
    }

    /// The Secrets that keep its values, each with its value's name and its source.
    pub fn stored(&self, operator_namespace: &Name) -> BTreeMap<Key, (Digest, Key)> {
        let each = |(source, value): (&Name, &Digest)| {
            (location::version_key(operator_namespace, *value), (*value, versions::source_key(source)))
        };
        self.versions.values().flatten().map(each).collect()
    }

    /// Since when some member has lacked the newest value, unless that was undone.
    pub fn unfinished_since(&self) -> Option<Timestamp> {
        let rollout = &self.rollout;
        let is_unfinished = !self.exposed.is_empty() || (rollout.reversal.is_none() && !rollout.is_settled());
        rollout.history.first().filter(|_| is_unfinished).map(|entry| entry.time)
    }

    /// For a copy that no entry stages any more: whether some member may still have it.
    pub fn is_left_on_a_member(&self, copy: &Key, plan: &Plan, reports: &Reports) -> bool {
        plan.fleet().members.values().any(|member| {
            match reports.of(&member.name).complete_sync_report_at(plan.version) {
                Some(report) => report.staged.contains_key(copy),
                None => member.index.is_some_and(|index| self.members.contains(index)),
            }
        })
    }

    /// What is remembered once it has ended: which values have leaked, if any has.
    pub fn remains(&self) -> Option<Self> {
        let sources = self.sources.iter().filter(|(_, it)| it.has_leaked());
        let sources: BTreeMap<_, _> = sources.map(|(name, it)| (name.clone(), it.clone())).collect();
        (!sources.is_empty()).then(|| Self { sources, ..Self::default() })
    }

    /// Whether the plan may lack some of its entries only because a spec or a member is not known just now.
    pub fn is_in_doubt(&self, plan: &Plan) -> bool {
        let is_unknown = |owner| plan.constraints.holds.get(owner).is_some_and(|hold| *hold != Hold::Suspended);
        plan.fleet().server.is_err() || plan.fleet().probing || self.owners.iter().any(is_unknown)
    }
}
