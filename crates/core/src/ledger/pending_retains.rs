//! Remembers a change from `Delete` to `Retain` until every cluster has it.
//!
//! A Namespace's policy is in its record. A cluster that is down keeps the old one, and the owner may be gone by the
//! time that it returns.

use std::collections::BTreeSet;

use chandler_api::Name;
use serde::{Deserialize, Serialize};

use super::Reports;
use crate::{
    object::Owner,
    plan::{Hold, Plan},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PendingRetains {
    /// The namespaces that some owner says to delete. Of no other can a record say so.
    deletable: BTreeSet<Name>,
    retained: BTreeSet<(Owner, Name)>,
}

impl PendingRetains {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn retained(&self) -> BTreeSet<(Owner, Name)> {
        self.retained.clone()
    }

    pub fn retain<'a>(&mut self, owner: &Owner, namespaces: impl IntoIterator<Item = &'a Name>) {
        let at_risk = namespaces.into_iter().filter(|name| self.deletable.contains(*name));
        self.retained.extend(at_risk.map(|name| (owner.clone(), name.clone())));
    }

    pub fn advance(&mut self, plan: &Plan, reports: &Reports) {
        for (owner, declared) in &plan.owners {
            self.retain(owner, &declared.retains);
        }
        // A spec that cannot be read may still say Delete.
        if !plan.constraints.holds.values().any(|hold| *hold == Hold::Doubt) {
            self.deletable.clear();
        }
        self.deletable.extend(plan.owners.values().flat_map(|declared| declared.deletes.iter().cloned()));
        self.retained.retain(|entry @ (owner, name)| {
            let is_undone = plan.owners.get(owner).is_some_and(|declared| declared.deletes.contains(name));
            let is_delivered = || plan.fleet().retained.contains(entry) && is_everywhere(owner, plan, reports);
            !is_undone && (self.deletable.contains(name) || !is_delivered())
        });
    }
}

/// Whether every member has all that the plan says for this owner.
fn is_everywhere(owner: &Owner, plan: &Plan, reports: &Reports) -> bool {
    plan.fleet().members.keys().all(|cluster| {
        let sync_report = reports
            .of(cluster)
            .complete_sync_report_at(plan.version)
            .filter(|_| !plan.constraints.freezes(owner, Some(cluster)));
        sync_report.is_some_and(|sync_report| sync_report.of(owner, None).is_none_or(|progress| !progress.unready))
    })
}
