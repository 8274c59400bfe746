//! The roles that move from cluster to cluster.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Fleet, blueprint::Blueprint};
use crate::{
    api::{Mode, Name, Reason},
    object::Problem,
};

/// A role that one cluster has at a time: being the primary, or holding a `Single` service.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Assignment {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<Name>,
    /// When the holder was told to give the role up. Nobody else is told until it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leaving_since: Option<Timestamp>,
    /// The holder's name leads to another cluster than the one that was given the role, which may still run it. This is
    /// that one's identity, and when the change was seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced: Option<(Name, Timestamp)>,
    /// The ledger is new or was restored, and the members have not confirmed that the holder has the role.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unconfirmed: bool,
    /// While it is unconfirmed, the cluster that a member says has the role instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rival: Option<Name>,
}

impl Assignment {
    pub fn held_by(holder: Option<Name>) -> Self {
        Self { holder, ..Self::default() }
    }

    /// The holder, unless it is giving the role up.
    pub fn active(&self) -> Option<&Name> {
        self.holder.as_ref().filter(|_| self.leaving_since.is_none())
    }

    pub fn is_leaving(&self, cluster: &Name) -> bool {
        self.leaving_since.is_some() && self.holder.as_ref() == Some(cluster)
    }

    fn is_replaced(&self, cluster: &Name) -> bool {
        self.replaced.is_some() && self.holder.as_ref() == Some(cluster)
    }
}

/// The clusters on which an owner is left as it is, because a write there could have a role held twice. The ledger says
/// what is wrong with the primary, so only a `Single` service's own role comes with a problem.
pub(super) fn held_back(
    blueprint: &Blueprint,
    single: Option<&Assignment>,
    fleet: &Fleet,
    placed: &BTreeSet<Name>,
) -> Vec<(Name, Option<Problem>)> {
    let waits = |cluster: &Name, message| Some(Problem::new(Reason::HandingOver, message).on(cluster));
    let check = |cluster: &Name| {
        let problem = match single {
            _ if blueprint.follows_primary() && (fleet.primary.unconfirmed || fleet.primary.is_replaced(cluster)) => {
                None
            }
            Some(single) if blueprint.mode != Mode::All && single.is_replaced(cluster) => {
                waits(cluster, "the cluster that had this name may still run it: waiting for failoverAfter".to_owned())
            }
            Some(single @ Assignment { holder: Some(holder), .. }) if blueprint.mode == Mode::Primary => {
                if (fleet.primary.active() == Some(cluster)) == (single.active() == Some(cluster)) {
                    return None;
                }
                waits(cluster, format!("{holder}, which held it under mode Single, is stepping down"))
            }
            _ => return None,
        };
        Some((cluster.clone(), problem))
    };
    placed.iter().filter_map(check).collect()
}
