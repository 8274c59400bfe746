//! What the plan and the reports say of each member of a rotation.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Indexes, Name, Omission};

use super::{Offer, Offers, Rotation};
use crate::{
    health::Severity,
    ledger::{
        Reports,
        rollout::{
            FleetHealth, RolloutSummary,
            health::{ClusterHealth, ClusterView, SkipReason, is_suspended},
        },
    },
    object::Owner,
    plan::{Member, Plan, RolloutStrategy, StagedCopy},
    reconcile::StagedProgress,
    secrets::Pins,
};

#[derive(Debug, Default)]
pub struct RotationHealth {
    pub(in crate::ledger::rollout) fleet: FleetHealth,
    pub(in crate::ledger::rollout) members: Indexes,
    /// Of each of those members.
    pub(in crate::ledger::rollout) indexes: BTreeMap<Name, u32>,
    /// The members that keep a value which is not their guarded pin's.
    pub(in crate::ledger::rollout) has_other: BTreeSet<Name>,
    /// The members that have their version, with no restart due.
    pub(in crate::ledger::rollout) written: BTreeSet<Name>,
    /// The members on which no workload of `restart` exists.
    pub(in crate::ledger::rollout) unused: Vec<Omission>,
}

impl RotationHealth {
    /// `pins` are those of `rotation`, and `rollouts` those of the services and classes.
    /// The reports are read only if they can matter.
    pub fn new(
        copy: &StagedCopy,
        (rotation, pins, offers): (&Rotation, &Pins, &Offers),
        (plan, reports, rollouts): (&Plan, &Reports, &BTreeMap<Owner, RolloutSummary>),
        renamed: &BTreeMap<Name, Name>,
    ) -> Self {
        let (fleet, owners, is_settled) = (plan.fleet(), copy.owners(), rotation.is_settled());
        let stages = if let RolloutStrategy::Staged(stages) = plan.strategy_of(copy) { Some(stages) } else { None };
        let changed_at = owners.iter().filter_map(|it| Some(plan.owners.get(it)?.changed_at)).max().unwrap_or(0);
        let is_frozen = |member: &Name| owners.iter().any(|owner| plan.constraints.freezes(owner, Some(member)));
        let is_changing = |owner: &Owner| {
            let classes = plan.owners.get(owner).into_iter().flat_map(|it| &it.classes).cloned().map(Owner::Class);
            classes.chain([owner.clone()]).any(|it| rollouts.get(&it).is_some_and(|it| !it.behind.is_empty()))
        };
        let is_changing = owners.iter().copied().any(is_changing);
        // One whose entries are not known, or are of another revision, may be the canary. Its stage must not look empty.
        let may_have_it = |member: &Name| {
            (is_changing || is_frozen(member))
                && owners.iter().any(|it| plan.owners.get(it).is_some_and(|it| it.placed.contains(member)))
        };
        let index_of = |name: &Name| Some((name.clone(), fleet.members.get(name)?.index?));
        let indexes: BTreeMap<_, _> = copy.entries.keys().filter_map(index_of).collect();
        let mut this = Self { members: indexes.values().copied().collect(), indexes, ..Self::default() };
        let mut judge = |member: &Member| {
            let (name, report) = (&member.name, reports.of(&member.name));
            let entry = copy.entries.get(name).filter(|it| it.flaw.is_none());
            let has_value = || {
                let version = rotation.given_to(name)?;
                version.values.get(version.source_of(member.index?)?)
            };
            // An undo goes back to a stored value, and so needs no source.
            let is_offered = entry.is_some_and(|it| match rotation.rollout.reversal {
                Some(_) => has_value().is_some(),
                None => matches!(offers.named.get(&it.source), Some(Offer::Value(_))),
            });
            let progress = report.sync_report_at(changed_at).and_then(|it| it.staged.get(&copy.key));
            let progress = progress.filter(|(pin, _)| pins.of(name) == Some(*pin)).map(|(_, progress)| progress);
            if progress == Some(&StagedProgress::HasOther) {
                this.has_other.insert(name.clone());
            }
            if !is_settled
                && progress.is_some_and(|it| {
                    !matches!(it, StagedProgress::HasOther | StagedProgress::Unfinished(_) | StagedProgress::Undeclared)
                })
            {
                this.written.insert(name.clone());
            }
            match progress {
                _ if owners.iter().all(|it| is_suspended(plan, it, member)) => {
                    ClusterHealth::Absent(SkipReason::Suspended)
                }
                _ if member.identity().is_none() => ClusterHealth::Absent(SkipReason::Unreachable),
                _ if !is_offered => ClusterHealth::Absent(SkipReason::Undeliverable),
                _ if is_settled => ClusterHealth::Unreported,
                _ if report.is_down() => ClusterHealth::Absent(SkipReason::Unreachable),
                None => ClusterHealth::Unreported,
                Some(StagedProgress::Unfinished(_)) if is_frozen(name) => {
                    ClusterHealth::Rendering("its owner is held there: see that owner's status".to_owned())
                }
                Some(StagedProgress::Unused(problem)) => {
                    this.unused.push(Omission { name: name.clone(), message: problem.message.clone() });
                    ClusterHealth::Healthy
                }
                Some(progress) => health(progress),
            }
        };
        let former: BTreeMap<_, _> = renamed.iter().map(|(from, to)| (to, from)).collect();
        let members = fleet.members.values().filter(|it| copy.entries.contains_key(&it.name) || may_have_it(&it.name));
        let views = members.map(|member| {
            let listed = former.get(&member.name).copied().filter(|it| rotation.rollout.clusters.contains_key(*it));
            let view = ClusterView {
                stage: stages.map_or(0, |stages| stages.of(member)),
                // Without an index no member is spared by an undo: every version is for every member.
                index: None,
                revision: rotation.rollout.revision_of(listed.unwrap_or(&member.name)),
                health: judge(member),
                is_holder: false,
                is_vacant: false,
            };
            (member.name.clone(), view)
        });
        let mut clusters: BTreeMap<_, _> = views.collect();
        // The last stage has no other to protect.
        let last = clusters.values().map(|view| view.stage).max();
        for Omission { name, .. } in &this.unused {
            clusters.entry(name.clone()).and_modify(|view| view.is_vacant = Some(view.stage) != last);
        }
        let unmatched = stages.filter(|_| !is_settled && !fleet.probing).map(|stages| stages.unmatched(fleet));
        this.fleet = FleetHealth {
            clusters,
            is_partial: fleet.probing,
            unmatched_stages: unmatched.unwrap_or_default(),
            renamed: renamed.clone(),
            is_of_a_secret: true,
            ..FleetHealth::default()
        };
        this
    }

    /// Whether a status would only say that some member has not reported yet.
    pub fn awaits_reports(&self) -> bool {
        self.fleet.clusters.values().any(|view| view.health == ClusterHealth::Unreported)
    }
}

fn health(progress: &StagedProgress) -> ClusterHealth {
    match progress {
        StagedProgress::Done | StagedProgress::Unused(_) => ClusterHealth::Healthy,
        StagedProgress::Undeclared => ClusterHealth::Unreported,
        StagedProgress::HasOther => ClusterHealth::Pending("it keeps an earlier value".to_owned()),
        StagedProgress::Unfinished(None) => {
            ClusterHealth::Pending("the copy is being written, and its workloads restarted".to_owned())
        }
        StagedProgress::Unfinished(Some(problem)) if problem.reason.is_progress() => {
            ClusterHealth::Pending(problem.message.clone())
        }
        StagedProgress::Unfinished(Some(problem)) => ClusterHealth::Unready(problem.message.clone()),
        StagedProgress::Unhealthy(found) => {
            let health = match found.severity {
                Severity::Unknown => ClusterHealth::Pending,
                Severity::Unready => ClusterHealth::Unready,
                Severity::Relapsed => ClusterHealth::Relapsed,
                Severity::Failed => ClusterHealth::Failed,
            };
            health(found.problem.message.clone())
        }
    }
}
