//! One cluster, from being given a revision to having proved it.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::health::{ClusterHealth, SkipReason};

/// Each time is when that state began.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ClusterProgress {
    Open(Timestamp),
    /// The rollout has reached it, and its time begins once its content is there.
    Rendering,
    /// It stopped answering while open since then. The revision may be why, so it stays open until the timeout.
    Silent(Timestamp),
    /// It is passed over, and opens again when it is back.
    Skipped,
    Healthy(Timestamp),
    Failed,
}

pub struct Clock {
    pub timeout: SignedDuration,
    pub started: Timestamp,
    pub now: Timestamp,
}

/// A time that is too far off never comes.
pub fn after(time: Timestamp, length: SignedDuration) -> Timestamp {
    time.checked_add(length).unwrap_or(Timestamp::MAX)
}

impl ClusterProgress {
    /// Whether it counts against `maxConcurrent`.
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Open(_) | Self::Rendering | Self::Silent(_) | Self::Failed)
    }

    pub fn deadline(self, clock: &Clock) -> Option<Timestamp> {
        let (Self::Open(since) | Self::Silent(since)) = self else { return None };
        Some(after(since.max(clock.started), clock.timeout))
    }

    /// A workload that is unready after a write, as for a handover or a rotated secret, gets time again. One that
    /// relapses by itself during a soak has failed, and so has one whose controller gives up.
    pub fn next(self, health: &ClusterHealth, has_soak: bool, clock: &Clock) -> Self {
        let is_overdue = self.deadline(clock).is_some_and(|deadline| deadline <= clock.now);
        match (self, health) {
            (_, ClusterHealth::Unreported) | (Self::Failed, ClusterHealth::Absent(SkipReason::Unreachable)) => self,
            (Self::Open(since) | Self::Silent(since), ClusterHealth::Absent(SkipReason::Unreachable))
                if !is_overdue =>
            {
                Self::Silent(since)
            }
            (_, ClusterHealth::Absent(_)) => Self::Skipped,
            (Self::Healthy(_) | Self::Failed, ClusterHealth::Rendering(_)) => self,
            (_, ClusterHealth::Rendering(_)) => Self::Rendering,
            (
                Self::Healthy(_),
                ClusterHealth::Healthy | ClusterHealth::Vacant | ClusterHealth::Lagging(..) | ClusterHealth::Pending(_),
            ) => self,
            (_, ClusterHealth::Healthy | ClusterHealth::Vacant) => Self::Healthy(clock.now),
            (_, ClusterHealth::Failed(_)) => Self::Failed,
            (Self::Healthy(_), ClusterHealth::Relapsed(_)) if has_soak => Self::Failed,
            (Self::Healthy(_) | Self::Rendering | Self::Silent(_) | Self::Skipped, _) => Self::Open(clock.now),
            (Self::Failed, ClusterHealth::Lagging(..)) => Self::Healthy(clock.now),
            (Self::Open(_), ClusterHealth::Lagging(..)) if is_overdue => Self::Healthy(clock.now),
            (Self::Open(_), _) if is_overdue => Self::Failed,
            (Self::Open(_) | Self::Failed, _) => self,
        }
    }
}
