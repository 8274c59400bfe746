//! What is remembered of one service's or class's rollouts. This is a stored format: fields may be added, never changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Indexes, KEPT_REVISIONS, Name, SourceStatus};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    FleetHealth,
    health::ClusterHealth,
    inputs::{InputDigests, RevisionInputs},
    pauses_and_undos::{PauseOrUndo, renew},
    progress::ClusterProgress,
};
use crate::{
    object::Digest,
    plan::{Revision, RevisionMap},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutState {
    /// Newest first.
    pub(super) history: Vec<HistoryEntry>,
    /// What the spec last came to.
    pub(super) wanted: Option<Digest>,
    /// What every cluster has that is not listed, and so what one that joins gets.
    pub(super) complete: Option<Digest>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) clusters: BTreeMap<Name, ClusterRollout>,
    pub(super) attempt: Attempt,
    /// While there is one, clusters are to have `complete` although the spec says otherwise.
    pub(super) reversal: Option<RevertCause>,
    pub(super) paused: bool,
    /// The annotation `chandler.dev/undo` that was last acted on, and whether it named no revision that is kept.
    pub(super) undo: Option<(Name, bool)>,
    /// Where the last undo or rollback went, for as long as clusters have that and the spec does not say it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) gone_back_to: Option<Digest>,
    /// It knows of every undo and rollback up to this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) undone_at: Option<Timestamp>,
    /// It knows of every pause up to this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) paused_at: Option<Timestamp>,
    /// The inputs of which a new result ends the undo or the rollback.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) withdrawn_inputs: InputDigests,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct HistoryEntry {
    pub revision: Digest,
    pub time: Timestamp,
    pub manager: Option<Name>,
    pub complete: bool,
    /// Under these ids its sources' content is stored.
    pub locations: BTreeSet<Digest>,
    pub sources: Vec<SourceStatus>,
    /// The members that were placed while it was the target, if that was recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placed: Option<Indexes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<RevisionInputs>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ClusterRollout {
    pub revision: Option<Digest>,
    /// `None` until this attempt has reached the cluster.
    #[serde(rename = "trial", default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<ClusterProgress>,
    /// An undo or a rollback leaves it alone, since the earlier revision was not written for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spared: bool,
    /// Something had failed there before it got the revision. The revision may mend that, so it gets the whole timeout.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub had_failed: bool,
}

/// One way of one revision through the stages. Nothing of it counts for the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Attempt {
    /// Part of each promotion.
    pub id: Digest,
    pub passed: BTreeSet<Name>,
    pub approved: BTreeSet<Name>,
    /// The cluster that ran the service when it failed. Giving up that role is no recovery.
    pub failed_holder: Option<Name>,
    /// The clusters whose failure had it rolled back.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub failed: BTreeSet<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum RevertCause {
    Undo,
    /// With what failed.
    Rollback(String),
}

impl RolloutState {
    /// What the clusters are to have in the end.
    pub(super) fn target(&self) -> Option<Digest> {
        if self.reversal.is_some() { self.complete } else { self.wanted }
    }

    /// What the cluster is given. One that is suspended or down may still have another.
    pub fn revision_of(&self, cluster: &Name) -> Option<Digest> {
        self.clusters.get(cluster).map_or(self.complete, |it| it.revision)
    }

    pub(super) fn progress_of(&self, cluster: &Name) -> Option<ClusterProgress> {
        self.clusters.get(cluster)?.progress
    }

    pub(super) fn is_spared(&self, cluster: &Name) -> bool {
        self.clusters.get(cluster).is_some_and(|it| it.spared)
    }

    /// Whether the target has passed every stage.
    pub(super) fn is_proved(&self) -> bool {
        self.target() == self.complete
    }

    /// Whether the rollout has still to reach the cluster.
    pub(super) fn is_due(&self, cluster: &Name) -> bool {
        let has_it = self.is_proved() && self.revision_of(cluster) == self.complete;
        self.progress_of(cluster).is_none() && !has_it && !self.is_spared(cluster)
    }

    /// Whether no report could change it.
    pub fn is_settled(&self) -> bool {
        let is_noted = self.history.iter().any(|it| Some(it.revision) == self.complete && it.complete);
        self.is_proved() && self.clusters.is_empty() && is_noted
    }

    pub fn wanted(&self) -> Option<Digest> {
        self.wanted
    }

    /// The revisions that some cluster has, or may be given.
    pub fn in_use(&self) -> BTreeSet<Digest> {
        self.clusters.values().map(|it| it.revision).chain([self.complete, self.target()]).flatten().collect()
    }

    /// Those that a plan needs: the ones in use, and the ones that lend values to them.
    pub fn needed(&self) -> BTreeSet<Digest> {
        let in_use = self.in_use();
        &self.lenders_of(&in_use) | &in_use
    }

    pub fn kept(&self) -> impl Iterator<Item = Digest> {
        self.history.iter().map(|entry| entry.revision)
    }

    /// The sources' content that going back may need.
    pub fn locations(&self) -> impl Iterator<Item = Digest> {
        self.history.iter().flat_map(|entry| entry.locations.iter().copied())
    }

    /// For the planner, while the spec comes to `wanted`. `None` if every cluster is to have that.
    pub fn revision_map(
        &self,
        wanted: Option<Digest>,
        renamed: &BTreeMap<Name, Name>,
        content: impl Fn(Digest) -> Option<Arc<Revision>>,
    ) -> Option<RevisionMap> {
        let others = self.clusters.iter().filter(|(_, it)| it.revision != self.complete);
        let exceptions: BTreeMap<_, _> =
            others.map(|(name, it)| (renamed.get(name).unwrap_or(name).clone(), it.revision)).collect();
        let in_use = self.in_use();
        let earlier =
            self.history.iter().rev().map(|it| it.revision).filter(|it| in_use.contains(it) && Some(*it) != wanted);
        let (mut read, mut supplements) = (Vec::new(), BTreeMap::new());
        for id in earlier {
            if let Some((revision, supplement)) = content(id).zip(self.supplement_of(id, &content)) {
                read.push(revision);
                supplements.extend((!supplement.is_empty()).then_some((id, supplement)));
            }
        }
        (wanted.is_none() || wanted != self.complete || !exceptions.is_empty()).then(|| RevisionMap {
            wanted,
            usual: self.complete,
            exceptions,
            stopped: BTreeSet::new(),
            supplements,
            earlier: read,
            is_undone: self.reversal == Some(RevertCause::Undo) && (wanted.is_none() || wanted == self.wanted),
            gone_back_to: self.reversal.as_ref().and(self.complete).or(self.gone_back_to),
        })
    }

    pub(super) fn follow_renames(&mut self, renamed: &BTreeMap<Name, Name>) {
        for (from, to) in renamed {
            if let Some(cluster) = self.clusters.remove(from) {
                self.clusters.insert(to.clone(), cluster);
            }
        }
    }

    /// Gives it at once to all clusters that are not spared.
    pub(super) fn put_everywhere(&mut self, revision: Option<Digest>) {
        self.complete = revision;
        self.clusters.retain(|_, it| it.spared);
    }

    /// Whether a return to this revision leaves a member as it is, because it was not placed in the revision's time.
    pub fn spares(&self, to: Option<Digest>, cluster: &Name, index: u32) -> bool {
        self.was_not_placed(to, index) && self.given_to(cluster, index) != to
    }

    fn was_not_placed(&self, revision: Option<Digest>, index: u32) -> bool {
        let entry = self.history.iter().find(|entry| Some(entry.revision) == revision);
        entry.and_then(|it| it.placed.as_ref()).is_some_and(|it| !it.contains(index))
    }

    /// A member that is placed just now counts as having `complete`, but has not been given it.
    fn given_to(&self, cluster: &Name, index: u32) -> Option<Digest> {
        let is_new = self.history.iter().all(|it| self.was_not_placed(Some(it.revision), index));
        self.revision_of(cluster).filter(|_| !is_new)
    }

    /// Every undo and rollback.
    pub(super) fn reverse(
        &mut self,
        to: Option<Digest>,
        reversal: RevertCause,
        observed: &FleetHealth,
        now: Timestamp,
    ) {
        let spare = |(name, index): (&Name, u32)| {
            let cluster = ClusterRollout { revision: self.given_to(name, index), spared: true, ..Default::default() };
            self.spares(to, name, index).then(|| (name.clone(), cluster))
        };
        let indexes = observed.clusters.iter().filter_map(|(name, view)| Some((name, view.index?)));
        self.clusters = indexes.filter_map(spare).collect();
        self.withdrawn_inputs = self.inputs_to_blame(to);
        (self.complete, self.gone_back_to, self.reversal) = (to, to, Some(reversal));
        renew(&mut self.undone_at, now);
    }

    /// Adds the members that are placed to those that the target was written for.
    pub(super) fn note_placement(&mut self, observed: &FleetHealth) {
        let placed = observed.clusters.iter().filter(|(name, _)| !self.is_spared(name));
        let placed: Vec<_> = placed.filter_map(|(_, view)| view.index).collect();
        let Some(known) = self.entry(self.target()).map(|entry| entry.placed.get_or_insert_default()) else { return };
        if !placed.iter().all(|index| known.contains(*index)) {
            *known = (1..=observed.last_index).filter(|index| known.contains(*index)).chain(placed).collect();
        }
    }

    pub(super) fn entry(&mut self, revision: Option<Digest>) -> Option<&mut HistoryEntry> {
        self.history.iter_mut().find(|entry| Some(entry.revision) == revision)
    }

    /// Brings the history up to date.
    pub(super) fn take_note(&mut self, observed: &FleetHealth) {
        let complete = self.complete;
        self.gone_back_to = self.gone_back_to.filter(|it| Some(*it) != self.wanted && self.in_use().contains(it));
        let present = || observed.clusters.values().filter(|it| !matches!(it.health, ClusterHealth::Absent(_)));
        // A cluster on which a class has only namespaces that fail by themselves proves nothing, and disproves nothing.
        let witnesses = || present().filter(|it| it.health != ClusterHealth::Vacant);
        let is_well = witnesses().all(|it| it.revision == complete && it.health == ClusterHealth::Healthy);
        if let Some(entry) = self.entry(complete).filter(|_| is_well && witnesses().next().is_some()) {
            entry.complete = true;
        }
        if let Some(entry) = self.entry(self.wanted).filter(|_| !observed.sources.is_empty()) {
            entry.sources.clone_from(&observed.sources);
        }
        if self.history.len() > KEPT_REVISIONS {
            let (mut needed, mut count) = (self.in_use(), 0..);
            needed.extend(self.history.iter().find(|entry| entry.complete).map(|entry| entry.revision));
            let lenders = self.lenders_of(&needed);
            needed.extend(self.kept().filter(|id| lenders.contains(id)).take(KEPT_REVISIONS));
            self.history.retain(|entry| count.next() < Some(KEPT_REVISIONS) || needed.contains(&entry.revision));
        }
    }
}

impl RolloutState {
    /// What its members are to remember.
    pub fn stop(&self) -> Option<PauseOrUndo> {
        let undone = self.undone_at.zip(self.complete).filter(|_| self.reversal.is_some());
        Some(PauseOrUndo { undone, paused: self.paused_at.filter(|_| self.paused) })
            .filter(|it| *it != PauseOrUndo::default())
    }

    /// Whether the stop is newer than all that this state has heard of. An undo is over once the spec, which comes to
    /// `wanted`, has gone back too.
    pub fn has_missed(&self, stop: &PauseOrUndo, wanted: Option<Digest>) -> bool {
        stop.paused > self.paused_at
            || stop.undone.is_some_and(|(at, to)| Some(at) > self.undone_at && Some(to) != wanted)
    }

    /// The value of `chandler.dev/promote` that lifts the stops which it has missed.
    pub fn lifting_promotion(&self) -> Digest {
        let time = |at: Option<Timestamp>| at.map(|it| it.to_string()).unwrap_or_default();
        Digest::of([self.attempt.id.to_string(), time(self.undone_at), time(self.paused_at)])
    }
}
