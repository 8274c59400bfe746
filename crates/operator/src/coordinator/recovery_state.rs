//! Tells each member's worker what its membership is to remember for a provisioner that is restored.
//!
//! A worker serves its member only once it has been told. By then the plan heeds what that membership said before.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::Name;
use chandler_core::{
    decide::Decision,
    ledger::{Ledger, RecoveryState, Reports, Serial},
    object::Problem,
    plan::{Plan, StagedNotes},
};

use super::Coordinator;

/// What members have gained since their serials were last raised.
#[derive(Default)]
pub struct PendingSerials {
    /// Each report's count of additions at that time.
    counted: BTreeMap<Name, u64>,
    /// The same, for the serials whose save is under way.
    saving: BTreeMap<Name, u64>,
    /// The members whose undos, pauses or rotations have changed.
    stopped: BTreeSet<Name>,
}

impl PendingSerials {
    /// A member that is being filled is raised once for all that was queued.
    pub fn has_gained(&self, member: &Name, reports: &Reports) -> bool {
        let report = reports.of(member);
        let is_busy = report.sync_report_at(1).is_some_and(|sync_report| sync_report.queued > 0);
        self.stopped.contains(member)
            || (!is_busy && report.additions != self.counted.get(member).copied().unwrap_or(0))
    }

    /// Call it once the raised serials are stored.
    pub fn settle(&mut self, ledger: &Ledger, reports: &Reports) {
        self.counted.retain(|member, _| ledger.members.contains_key(member));
        let counts = self.counts(ledger, reports);
        self.counted.extend(counts);
        self.stopped.clear();
    }

    /// Of the members that have gained.
    fn counts(&self, ledger: &Ledger, reports: &Reports) -> BTreeMap<Name, u64> {
        let gained = ledger.members.keys().filter(|member| self.has_gained(member, reports));
        gained.map(|member| (member.clone(), reports.of(member).additions)).collect()
    }
}

impl Coordinator {
    /// While members are filled, most saves only raise serials for what they have gained already. The plan need not wait
    /// for such a save, so it is only begun. Returns whether the decision is of that kind. It then has the stored ledger.
    pub(super) fn begin_raising_serials(&mut self, decision: &mut Decision, reports: &Reports) -> bool {
        let is_routine = (self.store.is_saving() || decision.ledger.serial != self.ledger.serial)
            && self.store.is_open()
            && self.gains.stopped.is_empty()
            && decision.loss.is_none()
            && decision.ledger.is_same_but_for_serials(&self.ledger);
        if is_routine {
            let raised = std::mem::replace(&mut decision.ledger, self.ledger.clone());
            if !self.store.is_saving() {
                self.gains.saving = self.gains.counts(&raised, reports);
                self.store.begin_save(raised);
            }
        }
        is_routine
    }

    /// Waits for that save, and returns whether there was one. Cancelling this loses nothing.
    pub(super) async fn end_raising_serials(&mut self) -> Result<bool, Problem> {
        let Some(ledger) = self.store.end_save().await? else { return Ok(false) };
        self.gains.counted.append(&mut self.gains.saving);
        self.ledger = ledger;
        Ok(true)
    }

    /// What the next ledger is to say of the rotations. The members of one that has moved get their serials in the same
    /// write. One that has not been reached gets none, which could hide that it has a higher one already.
    pub(super) fn note_rotations(&mut self, reports: &Reports) -> StagedNotes {
        let is_probing = self.plan.as_ref().is_none_or(|plan| plan.fleet().probing);
        let (notes, moved) = self.rotations.notes(&self.ledger.staged, is_probing);
        for (name, entry) in &self.ledger.members {
            let has_it = entry.index.is_some_and(|index| moved.iter().any(|it| it.has_member(index)));
            if has_it && reports.of(name).cluster_info().is_some() {
                self.gains.stopped.insert(name.clone());
            }
        }
        notes
    }

    /// Call it after the workers have got `plan`, which was made from these reports. Returns whether a serial is due.
    pub(super) fn send_notes(&mut self, plan: &Plan, reports: &Reports) -> bool {
        let (ledger, key) = (&self.ledger, &self.shared.signing_key);
        let (stops, mut is_due) = (self.rollouts.stops(plan, reports), false);
        for (name, entry) in &ledger.members {
            let Some(cluster_info) = reports.of(name).cluster_info().filter(|it| it.identity == entry.identity) else {
                continue;
            };
            if ledger.is_behind(name, cluster_info, &self.name, key) {
                continue;
            }
            let remembered =
                || cluster_info.membership.as_ref().and_then(|membership| membership.notes.primary.clone());
            let notes = RecoveryState {
                serial: Some(Serial::new(entry.serial, &self.name, &entry.identity, key)),
                primary: if ledger.primary.unconfirmed { remembered() } else { ledger.primary.holder.clone() },
                stops: stops.get(name).cloned().unwrap_or_default(),
            };
            let stops = notes.stops.clone();
            if self.workers.set_notes(name, notes).is_some_and(|before| before.stops != stops) {
                is_due |= self.gains.stopped.insert(name.clone());
            }
        }
        is_due
    }
}
