//! The roles that move from cluster to cluster.

use chandler_api::Name;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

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

    pub fn is_replaced(&self, cluster: &Name) -> bool {
        self.replaced.is_some() && self.holder.as_ref() == Some(cluster)
    }
}
