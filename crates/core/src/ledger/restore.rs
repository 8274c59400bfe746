//! Finds out that the provisioner has lost specs that the members still have objects of.
//!
//! That happens in two ways while the Platform keeps its UID. One of Chandler's CRDs is deleted, with all its objects. Or etcd
//! is restored from a snapshot, ledger and all. To tell the second, the ledger gives a member a higher *serial* whenever that
//! member gains an object or a role, and the member keeps it, signed, in its membership. A serial that the ledger has not given
//! yet shows that the ledger has gone back in time.
//!
//! Either way, records get another Platform UID from then on. So what no spec declares is an orphan, just as if the Platform had
//! been created again.

use std::collections::BTreeMap;

use chandler_api::Name;
use jiff::Timestamp;

use super::{ClusterInfo, Ledger, Reports, Serial};
use crate::{
    object::SigningKey,
    plan::{EditHistory, Fleet},
};

/// What shows that specs were lost.
#[derive(Debug, PartialEq)]
pub enum SpecLoss {
    /// The CRD of this kind was deleted, and installed again.
    Definition(Name),
    /// This member has a serial that the ledger has not given.
    Snapshot(Name),
}

pub struct Evidence<'a> {
    pub listed: &'a Fleet,
    pub reports: &'a Reports,
    /// By kind, the UID of its CRD and whether the Platform has objects of it. A kind that is not known is left out.
    pub definitions: &'a BTreeMap<Name, (Name, bool)>,
    pub key: &'a SigningKey,
    pub now: Timestamp,
}

impl Ledger {
    /// The Platform UID that records are to carry, if the Platform's own is `uid`.
    pub(super) fn record_uid(&self, uid: &Name) -> Name {
        match self.restored.filter(|_| self.platform_uid == *uid) {
            Some(serial) => format!("{uid}.{serial}").into(),
            None => uid.clone(),
        }
    }

    /// Nothing that was permitted to an earlier Platform of this name is permitted to this one. Returns whether it is new.
    pub(super) fn begin(&mut self, uid: &Name) -> bool {
        if self.platform_uid.is_empty() {
            self.edits = EditHistory::empty();
        }
        let is_new = self.platform_uid != *uid;
        if is_new {
            (self.platform_uid, self.budget) = (uid.clone(), Default::default());
            (self.restored, self.definitions) = Default::default();
        }
        is_new
    }

    /// Call it before [`super::advance`]. No plan may delete anything until a loss that it returns is stored.
    pub fn check_for_loss(&mut self, evidence: &Evidence) -> Option<SpecLoss> {
        let listed = evidence.listed;
        if listed.is_deleted() {
            return None;
        }
        if self.begin(&listed.uid) {
            self.outdate_serials(evidence.now);
            let wanted = listed.primary.holder.clone().filter(|name| listed.members.contains_key(name));
            (self.primary.holder, self.primary.unconfirmed) = (self.primary.holder.take().or(wanted), true);
        }
        let mut loss = None;
        for (kind, (uid, is_in_use)) in evidence.definitions {
            if self.definitions.remove(kind).is_some_and(|known| known != *uid) {
                loss = Some(SpecLoss::Definition(kind.clone()));
            }
            self.definitions.extend(is_in_use.then(|| (kind.clone(), uid.clone())));
        }
        let mut cluster_infos =
            listed.members.keys().filter_map(|name| Some((name, evidence.reports.of(name).cluster_info()?)));
        if let Some((name, _)) = cluster_infos.find(|(name, it)| self.is_behind(name, it, &listed.name, evidence.key)) {
            loss = Some(SpecLoss::Snapshot(name.clone()));
            self.primary.unconfirmed = true;
            // Each stays where it is found to run.
            self.singles.clear();
        }
        if loss.is_some() {
            self.outdate_serials(evidence.now);
            (self.restored, self.budget) = (Some(self.serial), Default::default());
        }
        loss
    }

    /// Whether the cluster under this name has a genuine serial that this ledger has not given.
    pub fn is_behind(&self, name: &Name, cluster_info: &ClusterInfo, platform: &Name, key: &SigningKey) -> bool {
        let member_entry = self.members.get(name).filter(|it| it.identity == cluster_info.identity);
        let given = member_entry.map_or(self.serial, |it| it.serial);
        let found = cluster_info.membership.as_ref().and_then(|membership| membership.notes.serial);
        found.is_some_and(|it| it.number > given && it == Serial::new(it.number, platform, &cluster_info.identity, key))
    }

    /// Goes past every serial that a lost ledger can have given, since those count up by one from an earlier time.
    fn outdate_serials(&mut self, now: Timestamp) {
        self.serial = self.serial.saturating_add(1).max(now.as_microsecond().unsigned_abs());
        self.members.values_mut().for_each(|member_entry| member_entry.serial = self.serial);
    }

    /// Whether the two differ in nothing but serials, which no plan reads.
    pub fn is_same_but_for_serials(&self, other: &Self) -> bool {
        let without_serials = |ledger: &Self| {
            let mut ledger = Self { serial: 0, ..ledger.clone() };
            ledger.members.values_mut().for_each(|member_entry| member_entry.serial = 0);
            ledger
        };
        without_serials(self) == without_serials(other)
    }

    /// Gives a higher serial to each member that has `gained` something, or whose roles differ from those in `before`.
    pub fn raise_serials(&mut self, before: &Self, gained: impl Fn(&Name) -> bool) {
        let holder = |ledger: &Self, service: &Name| ledger.singles.get(service).and_then(|it| it.holder.clone());
        let moved = self.singles.keys().filter(|service| holder(self, service) != holder(before, service));
        let moved: Vec<_> =
            moved.flat_map(|service| [holder(self, service), holder(before, service)]).flatten().collect();
        let (is_new_primary, next) = (self.primary.holder != before.primary.holder, self.serial.saturating_add(1));
        for (name, member_entry) in &mut self.members {
            if is_new_primary || moved.contains(name) || gained(name) {
                (member_entry.serial, self.serial) = (next, next);
            }
        }
    }
}
