//! The rotation of a staged secret: a rollout whose revisions are the values that its sources have had.
//!
//! [`super::advance`] decides the order, as for a service. This module turns the sources into revisions before that,
//! and afterwards forgets the versions that nothing needs.

mod findings;
mod leaks;
mod location;
mod observe;
mod offers;
mod status;
mod unstaged;
mod versions;

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Indexes, Name, Reason};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    RolloutControls, RolloutInputs, RolloutState, RolloutSummary, SpecRevision, Standing, health::ClusterHealth,
    progress::ClusterProgress, state::ClusterRollout,
};
use crate::{
    ledger::Reports,
    object::{Digest, Key, Owner, Problem},
    plan::{Hold, Plan, RolloutStrategy},
    secrets::{Pin, Pins},
};
use leaks::SourceHistory;
use versions::{Values, Version, source_key};

pub use findings::RotationFindings;
pub use location::{StoredRotation, version_manifest};
pub use observe::RotationHealth;
pub use offers::{Offer, Offered, Offers};

/// The status of a rotation of which at most its leaked values are remembered.
pub const ENDED: &str = "no entry stages it any more";

/// This is a stored format: fields may be added, never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rotation {
    pub(super) rollout: RolloutState,
    versions: BTreeMap<Digest, Version>,
    /// A first value counts as complete without any stage. These members are to have one, and have not shown yet that
    /// it replaces no other, as it would after a restore.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    unconfirmed: BTreeSet<Name>,
    /// By `namespace/name`.
    sources: BTreeMap<Name, SourceHistory>,
    owners: BTreeSet<Owner>,
    /// The members that are to have the copy.
    members: Indexes,
    /// Those of them that have not been seen healthy with another value since the last leak.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    exposed: BTreeSet<Name>,
    /// The members that have got their version outside the stages, and are not healthy with it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    unhealthy: BTreeMap<Name, ClusterProgress>,
    /// The values of single keys that were declared leaked, whichever source or key had them. The newest is last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    leaked_keys: Vec<Digest>,
    /// The Platform UID that records carried when it was stored. Every restore that is found changes that.
    platform_uid: Name,
    /// After a restore, the promotion without which no member gets another version.
    #[serde(skip_serializing_if = "Option::is_none")]
    lifted_by: Option<Digest>,
    /// Meanwhile, what the sources held then. Once each has another value, no promotion is needed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    restored: Values,
}

pub struct RotationInputs<'a> {
    pub offers: &'a Offers,
    /// The source that a member's entry names, if that is known.
    pub source_of: &'a dyn Fn(&Name) -> Option<Key>,
    pub owners: BTreeSet<Owner>,
    /// The provisioner has gone back in time, so members may have newer values than this rotation knows of.
    pub is_restored: bool,
    /// As records carry it.
    pub platform_uid: &'a Name,
    /// Some entry says `staged`. Otherwise the copy is staged only until its rotation is over.
    pub is_asked: bool,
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
        let RotationInputs { offers, controls, observed, started, now, .. } = inputs;
        if !inputs.is_asked && self.versions.is_empty() {
            return self.end();
        }
        let stored = self.rollout.standing();
        self.owners.retain(|_| inputs.is_in_doubt);
        self.owners.extend(inputs.owners.iter().cloned());
        self.members.clone_from(&observed.members);
        self.platform_uid.clone_from(inputs.platform_uid);
        self.hear_members(observed, now);
        if inputs.is_restored && !self.versions.is_empty() {
            self.unconfirmed.extend(observed.fleet.clusters.keys().cloned());
            self.lifted_by = Some(Digest::of([self.rollout.attempt.id.to_string(), now.to_string()]));
        }
        let wishes = versions::wishes(&inputs);
        self.forget_refused(offers);
        let has_leaked = self.take_leaks(&inputs, &wishes);
        let revision = self.take_values(&inputs, &wishes);
        self.forget_unnamed(&inputs);
        let newest = revision.and_then(|id| self.versions.get(&id)).map(|it| &it.values);
        if inputs.is_restored {
            self.restored = newest.cloned().unwrap_or_default();
        }
        // What a source gets after the restore is newer than all that its members have.
        let is_new = |(source, value): (&Name, &Digest)| self.restored.get(source) != Some(value);
        let is_newer = newest.is_some_and(|it| !it.is_empty() && it.iter().all(is_new));
        self.lifted_by.take_if(|it| is_newer || controls.promote.as_deref() == Some(it.to_string().as_str()));
        let held = RolloutStrategy::Invalid(Problem::new(Reason::RolloutWaiting, ""));
        let strategy = if self.lifted_by.is_some() { &held } else { inputs.strategy };
        let spec_revision = revision.map(|revision| SpecRevision { revision, ..SpecRevision::default() });
        let spec_revision = spec_revision.as_ref();
        let of_rollout = RolloutInputs { spec_revision, controls, strategy, observed: &observed.fleet, started, now };
        let mut summary;
        (self.rollout, summary) = super::advance(std::mem::take(&mut self.rollout), &of_rollout);
        if self.is_level() && self.unconfirmed.is_empty() {
            self.lifted_by = None;
        }
        self.restored.retain(|_, _| self.lifted_by.is_some());
        self.forget_versions();
        if !inputs.is_asked && self.is_over(&inputs) && !self.rollout.paused && self.barred(offers).is_none() {
            return self.end();
        }
        let is_outdated =
            has_leaked || (self.rollout.wanted, self.rollout.complete) != (stored.wanted, stored.complete);
        let is_news = self.judge_unstaged(&inputs, is_outdated);
        self.qualify(&mut summary, &inputs);
        let has_failure = stored.has_failure || self.failed_unstaged().next().is_some();
        let standing = summary.standing.filter(|it| *it == stored && !is_news);
        summary.standing = standing.map(|it| Standing { has_failure, ..it });
        summary.unfinished_since = self.unfinished_since();
        (self, summary)
    }

    /// For a copy that is to follow its source from now on.
    fn end(self) -> (Self, RolloutSummary) {
        let mut summary = RolloutSummary::default();
        ENDED.clone_into(&mut summary.status.message);
        (self.remains().unwrap_or_default(), summary)
    }

    /// Whether every member is given what the sources come to.
    fn is_level(&self) -> bool {
        self.rollout.wanted == self.rollout.complete && self.rollout.clusters.is_empty()
    }

    /// A member that turns out to have another value keeps that, and its new one has to pass the stages.
    fn hear_members(&mut self, observed: &RotationHealth, now: Timestamp) {
        let members = &observed.fleet.clusters;
        for (from, to) in &observed.fleet.renamed {
            for awaited in [&mut self.unconfirmed, &mut self.exposed] {
                if !members.contains_key(from) && awaited.remove(from) {
                    awaited.insert(to.clone());
                }
            }
        }
        let others: Vec<_> = self.unconfirmed.extract_if(.., |it| observed.has_other.contains(it)).collect();
        self.unconfirmed.retain(|it| members.contains_key(it) && !observed.written.contains(it));
        // Until its new Pods are healthy, a workload may keep its old ones.
        self.exposed.retain(|it| {
            let is_well = |health: &ClusterHealth| matches!(health, ClusterHealth::Healthy | ClusterHealth::Absent(_));
            members.get(it).is_some_and(|view| !(observed.written.contains(it) && is_well(&view.health)))
        });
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
        let has_value = |id: &Digest| self.versions.get(id).is_some_and(|it| !it.values.is_empty());
        let earlier = rollout.history.iter().skip_while(|it| Some(it.revision) != rollout.target()).skip(1);
        let last_good = earlier.filter(|it| it.complete).map(|it| it.revision).find(has_value);
        let kept: BTreeSet<_> = rollout.in_use().into_iter().chain(rollout.wanted).chain(last_good).collect();
        rollout.history.retain(|entry| kept.contains(&entry.revision));
        self.versions.retain(|id, _| kept.contains(id));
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

    /// Those that a version has, or whose copies may have still to be deleted.
    pub fn sources(&self) -> BTreeSet<Key> {
        self.sources_in_versions().into_iter().map(|source| source_key(source)).collect()
    }

    /// Whether it was stored before the provisioner was last found to be restored.
    pub fn predates(&self, platform_uid: &Name) -> bool {
        !self.versions.is_empty() && self.platform_uid != *platform_uid
    }

    /// Changes with each step that a restore of the provisioner must not take back unseen. `None` with no version.
    pub fn milestone(&self) -> Option<Digest> {
        let RolloutState { wanted, complete, undone_at, paused_at, .. } = &self.rollout;
        let newest = &self.versions.get(&(*wanted)?)?.values;
        let steps = serde_json::json!([newest, complete, undone_at, paused_at, self.leaked_keys.last()]);
        Some(Digest::of([steps.to_string()]))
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
        let (rollout, [leaks, former_leaks]) = (&self.rollout, self.new_leaks(offers));
        let Some(wanted) = rollout.wanted else { return Pins { is_known: true, ..Pins::default() } };
        let stages = if let RolloutStrategy::Staged(stages) = strategy { &stages.all[..] } else { &[] };
        let soak = stages.iter().map(|stage| stage.soak.unsigned_abs()).max().unwrap_or_default();
        let is_released = !leaks.is_empty() && offers.named.len() == 1;
        let content = |version: &Version| Digest::of(version.values.values().map(|it| it.bytes()));
        let contents: BTreeMap<_, _> = self.versions.iter().map(|(id, version)| (id, content(version))).collect();
        let pin = |revision: Option<Digest>, is_unconfirmed: bool| {
            let version = revision.unwrap_or(wanted);
            Pin {
                version,
                content: contents.get(&version).copied().unwrap_or_default(),
                is_guarded: is_unconfirmed && !is_released,
                is_held: revision.is_none() && !is_released,
                soak: (!self.exposed.is_empty() || (revision == rollout.target() && !rollout.is_settled()))
                    .then_some(soak),
            }
        };
        let others = rollout.clusters.iter().filter(|(_, it)| it.revision != rollout.complete).map(|(name, _)| name);
        let exceptions = others.chain(&self.unconfirmed).map(|name| {
            (renamed.get(name).unwrap_or(name).clone(), pin(rollout.revision_of(name), self.unconfirmed.contains(name)))
        });
        let (mut stored, mut members) = (BTreeMap::new(), BTreeMap::new());
        for (id, version) in &self.versions {
            for (source, value) in version.values.iter().filter(|(source, _)| !former_leaks.contains_key(*source)) {
                stored.insert((*id, source_key(source)), location::version_key(operator_namespace, *value));
            }
            stored.extend(leaks.keys().map(|source| ((*id, source_key(source)), source_key(source))));
            members
                .insert(*id, version.members.iter().map(|(it, members)| (source_key(it), members.clone())).collect());
        }
        Pins {
            usual: Some(pin(rollout.complete, false)),
            exceptions: exceptions.collect(),
            stored,
            members,
            origins: self.origins(),
            withheld: leaks.iter().map(|(source, offer)| (source_key(source), offer.withheld_keys())).collect(),
            is_known: true,
        }
    }

    /// The Secrets that keep its values, each with its value's name and its source.
    pub fn stored(&self, operator_namespace: &Name) -> BTreeMap<Key, (Digest, Key)> {
        let each = |(source, value): (&Name, &Digest)| {
            (location::version_key(operator_namespace, *value), (*value, source_key(source)))
        };
        self.versions.values().flat_map(|it| &it.values).map(each).collect()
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

    /// Whether the plan may lack some of its entries only because a spec or a member is not known just now.
    pub fn is_in_doubt(&self, plan: &Plan) -> bool {
        let is_unknown = |owner| plan.constraints.holds.get(owner).is_some_and(|hold| *hold != Hold::Suspended);
        plan.fleet().server.is_err() || plan.fleet().probing || self.owners.iter().any(is_unknown)
    }
}
