//! The decisions that span clusters, and the ledger that remembers them: which cluster has which name and
//! index, who is primary, and what may be deleted.
//!
//! [`advance`] is pure. The operator stores its result before it tells any worker, so a restart never
//! takes a decision twice.

mod annotations;
mod approval;
mod budget;
pub mod copies;
mod discovery;
mod found;
mod gates;
mod handover;
mod location;
mod member_identity;
mod membership;
mod pending_approval;
mod pending_retains;
mod published;
mod report;
mod restore;
mod restrictions;
pub mod rollout;
mod serial;
mod state;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::Name;
use jiff::Timestamp;

use crate::{
    notifications::Subject,
    object::{Key, Owner, Problem},
    plan::{Fleet, Plan, RolloutStrategy},
    secrets::UpkeepFindings,
};

pub use annotations::{AnnotationReads, readable_annotations};
pub use approval::digest;
pub use discovery::Listing;
pub use found::{Discovered, Found, kind_of};
pub use gates::gates;
pub(crate) use location::installations;
pub use location::{DATA_KEY, config_map_name, locate};
pub use location::{INSTALLATION_LABELS, bound_namespace, is_open};
pub use membership::{Membership, RecoveryState};
pub use pending_approval::PendingApproval;
pub use published::model_digest;
pub use report::{Address, ClusterInfo, ConnectionState, Report, Reports, StoreReaders};
pub use restore::{Evidence, SpecLoss};
pub use serial::Serial;
pub use state::{Ledger, MemberEntry};

pub struct LedgerInputs<'a> {
    /// The Platform as its spec lists it.
    pub listed: &'a Fleet,
    /// The members in the order of the spec, and then the discovered ones.
    pub order: &'a [Name],
    pub generation: i64,
    pub deletion_budget: u32,
    /// The Platform's annotation `chandler.dev/approve`.
    pub approved: Option<&'a str>,
    /// The namespaces whose requests were deleted, each with the namespace that had asked.
    pub requested: &'a BTreeMap<Name, Name>,
    pub reports: &'a Reports,
    /// The plan that the workers were last given.
    pub plan: Option<&'a Plan>,
    pub now: Timestamp,
}

/// What has to be said, beside what has to be stored.
#[derive(Debug, Default)]
pub struct Findings {
    /// The members that are not served, and why.
    pub refused: BTreeMap<Name, Problem>,
    pub problems: Vec<Problem>,
    pub waiting: BTreeSet<PendingApproval>,
    /// For each service and class. Rollouts are decided apart from the ledger, once the plan is made.
    pub rollouts: BTreeMap<Owner, rollout::RolloutSummary>,
    /// For each owner of a staged secret.
    pub rotations: BTreeMap<Owner, rollout::RotationFindings>,
    /// For each staged secret, by its copy.
    pub staged: Vec<(Key, rollout::RolloutSummary)>,
    /// Why some receiver gets no notifications.
    pub notifications: Vec<Problem>,
    /// Of the source Secrets that the operator writes, which are decided once the plan is made too.
    pub secrets: UpkeepFindings,
    /// The namespaces whose requests were deleted.
    pub given_back: BTreeSet<Name>,
    /// When time alone could change a decision.
    pub next_time: Option<Timestamp>,
}

impl Findings {
    /// Of services, classes and staged secrets.
    pub fn all_rollouts(&self) -> impl Iterator<Item = (Subject, &rollout::RolloutSummary)> {
        let of_objects = self.rollouts.iter().map(|(owner, it)| (Subject::Object(owner.clone()), it));
        of_objects.chain(self.staged.iter().map(|(copy, it)| (Subject::Secret(copy.clone()), it)))
    }

    pub fn wake_at(&mut self, time: Timestamp) {
        self.next_time = Some(self.next_time.map_or(time, |earlier| earlier.min(time)));
    }
}

pub fn advance(mut ledger: Ledger, inputs: &LedgerInputs) -> (Ledger, Findings) {
    let mut findings = Findings { given_back: inputs.requested.keys().cloned().collect(), ..Findings::default() };
    if inputs.listed.is_deleted() {
        return (ledger, findings);
    }
    ledger.begin(&inputs.listed.uid);
    member_identity::admit(&mut ledger, inputs, &mut findings);
    handover::follow_renames(&mut ledger);
    handover::primary(&mut ledger.primary, inputs, &mut findings);
    findings.problems.extend(RolloutStrategy::platform_fault(inputs.listed));
    let Some(plan) = inputs.plan.filter(|plan| plan.fleet().uid == ledger.record_uid(&inputs.listed.uid)) else {
        return (ledger, findings);
    };
    if let Some(sync_report) = inputs.reports.provisioner.sync_report_at(plan.version) {
        ledger.kinds.clone_from(&sync_report.kinds);
        ledger.journal = sync_report.journal.clone();
    }
    handover::follow_modes(&mut ledger, plan);
    handover::singles(&mut ledger.singles, plan, inputs, &mut findings);
    ledger.remember(plan);
    ledger.policies.advance(plan, inputs.reports);
    member_identity::renames(&mut ledger, plan, &mut findings);
    let settled = inputs.reports.are_settled(plan.version, &findings.refused);
    ledger.budget.advance(plan, inputs, settled, &mut findings);
    if settled && !findings.waiting.is_empty() && inputs.approved == Some(&digest(&ledger, &findings.waiting)) {
        approval::release(&mut ledger, std::mem::take(&mut findings.waiting), inputs);
    }
    (ledger, findings)
}
