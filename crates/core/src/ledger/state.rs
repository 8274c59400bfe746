//! The ledger. This is a stored format: fields may be added, never changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::Name;
use serde::{Deserialize, Serialize};

use super::{Discovered, Reports, budget::Budget, pending_retains::PendingRetains, restrictions::RestrictedNamespaces};
use crate::{
    object::{Journal, Kind, Owner},
    plan::{AdmissionState, Assignment, EditHistory, Endpoint, Fleet, StagedNotes},
    reconcile::Deletion,
    secrets::UpkeepNotes,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ledger {
    pub platform_uid: Name,
    /// The highest [serial](super::Serial) that was given.
    pub serial: u64,
    /// The serial at which specs were last found to be lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restored: Option<u64>,
    /// For each of Chandler's kinds of which the Platform has objects, the UID of its CRD.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub definitions: BTreeMap<Name, Name>,
    pub members: BTreeMap<Name, MemberEntry>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub discovered: BTreeMap<Name, Discovered>,
    /// The highest index ever given, so that none is used twice.
    pub last_index: u32,
    /// The indexes of members that have left, and their names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub departed: BTreeMap<u32, Name>,
    /// The identities of members that have left, by name. Only that cluster can be the same one renamed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub departed_identities: BTreeMap<Name, Name>,
    #[serde(skip_serializing_if = "PendingRetains::is_empty")]
    pub(super) policies: PendingRetains,
    #[serde(skip_serializing_if = "RestrictedNamespaces::is_empty")]
    pub restrictions: RestrictedNamespaces,
    #[serde(skip_serializing_if = "EditHistory::is_absent")]
    pub edits: EditHistory,
    #[serde(skip_serializing_if = "UpkeepNotes::is_empty")]
    pub secrets: UpkeepNotes,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub staged: StagedNotes,
    pub primary: Assignment,
    pub singles: BTreeMap<Name, Assignment>,
    /// The services that have mode `Primary`. One that changes to `Single` begins on the primary.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) on_primary: BTreeSet<Name>,
    pub(super) budget: Budget,
    /// Part of every digest, so that an old approval cannot release the same list again.
    pub approvals: u32,
    /// The kinds written to the provisioner, beside those that are always watched.
    pub kinds: BTreeSet<Kind>,
    /// The provisioner's. Each member has its own in its membership.
    #[serde(skip_serializing_if = "Journal::is_empty")]
    pub journal: Arc<Journal>,
}

/// What is known of a member that has been reached.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MemberEntry {
    pub identity: Name,
    pub serial: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<Endpoint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retired: Option<Name>,
    /// The Platform whose membership is being replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub taken_from: Option<Name>,
    /// The generation of this Platform when another took the cluster. Only a later one takes it back, so
    /// two Platforms with `adoptExisting` do not take it from each other again and again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost_at: Option<i64>,
    /// It joined with nothing of this Platform's on it, so a record without a seal is not from an earlier release.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_sealed: bool,
}

impl Ledger {
    pub fn permitted(&self) -> BTreeSet<Deletion> {
        self.budget.permitted.0.clone()
    }

    pub fn held(&self) -> BTreeSet<Deletion> {
        self.budget.held.0.clone()
    }

    /// Takes note of what an owner said as it was deleted, which no plan may have seen.
    pub fn retain(&mut self, owner: &Owner, namespaces: &[Name]) {
        self.policies.retain(owner, namespaces);
    }

    /// Fills in what the ledger knows of the listed members.
    pub fn enrol<T>(
        &self,
        mut fleet: Fleet,
        reports: &Reports,
        refused: &BTreeMap<Name, T>,
        provisioner: &Name,
    ) -> Fleet {
        (fleet.primary, fleet.last_index) = (self.primary.clone(), self.last_index);
        fleet.uid = self.record_uid(&fleet.uid);
        fleet.edits = self.edits.clone();
        fleet.retained = self.policies.retained();
        for member in fleet.members.values_mut() {
            let member_entry = self.members.get(&member.name);
            member.admission_state = match member_entry {
                Some(MemberEntry { lost_at: None, identity, taken_from, .. }) => AdmissionState::Admitted {
                    identity: identity.clone(),
                    is_provisioner: identity == provisioner,
                    taken_from: taken_from.clone(),
                },
                Some(_) => AdmissionState::Refused,
                None if refused.contains_key(&member.name) => AdmissionState::Refused,
                None => AdmissionState::Unknown,
            };
            fleet.probing |= member.admission_state == AdmissionState::Unknown && !reports.of(&member.name).is_down();
            let Some(member_entry) = member_entry.cloned() else { continue };
            (member.index, member.endpoint) = (member_entry.index, member_entry.endpoint);
            (member.former, member.retired, member.only_sealed) =
                (member_entry.former, member_entry.retired, member_entry.only_sealed);
        }
        fleet
    }
}
