//! What the workers say.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use super::Mark;
use crate::{api::Name, apply::Work, object::Problem, plan::Endpoint};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub link: Link,
    pub address: Option<Address>,
    pub credential_expiry: Option<Timestamp>,
    pub renewal_failure: Option<Problem>,
    /// The last report of the board, which is kept while the cluster is down.
    pub work: Option<Arc<Work>>,
    /// The revision of the plan that `work` describes; 0 while the cluster is not being served.
    pub revision: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Link {
    /// The first attempt is under way.
    #[default]
    Connecting,
    Down {
        problem: Problem,
        since: Timestamp,
    },
    Up(Sighting),
}

/// Where a member's kubeconfig points.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub endpoint: Endpoint,
    pub ca: Option<u64>,
}

/// What a connection really reaches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sighting {
    pub identity: Name,
    pub version: Name,
    pub mark: Option<Mark>,
}

impl Report {
    pub fn sighting(&self) -> Option<&Sighting> {
        match &self.link {
            Link::Up(sighting) => Some(sighting),
            Link::Connecting | Link::Down { .. } => None,
        }
    }

    pub fn is_down(&self) -> bool {
        matches!(self.link, Link::Down { .. })
    }

    /// The board's report, if it is of this revision or a later one.
    pub fn work_at(&self, revision: u64) -> Option<&Work> {
        self.work.as_deref().filter(|_| self.revision >= revision.max(1))
    }
}

#[derive(Debug, Default)]
pub struct Reports {
    pub provisioner: Arc<Report>,
    pub members: BTreeMap<Name, Arc<Report>>,
}

impl Reports {
    pub fn of(&self, member: &str) -> &Report {
        static SILENT: Report = Report {
            link: Link::Connecting,
            address: None,
            credential_expiry: None,
            renewal_failure: None,
            work: None,
            revision: 0,
        };
        self.members.get(member).map_or(&SILENT, |report| report)
    }

    /// Whether every worker that can has reported on this revision.
    pub fn are_settled<T>(&self, revision: u64, refused: &BTreeMap<Name, T>) -> bool {
        let is_settled = |(name, report): (&Name, &Arc<Report>)| {
            report.is_down() || refused.contains_key(name) || report.work_at(revision).is_some()
        };
        self.provisioner.work_at(revision).is_some() && self.members.iter().all(is_settled)
    }
}
