//! What a report says of a staged copy: whether it has its version, and how the restarted workloads do.

use std::{sync::Arc, time::Duration};

use chandler_api::{Name, Reason};

use super::{
    cluster::ClusterContext,
    health::{self, HealthProblem, Wanted},
    tracked::{Phase, TrackedObject},
    view::View,
};
use crate::{
    object::{Digest, Key, Kind, Problem},
    plan::SecretCopy,
    secrets::{CopyContent, Pin, SourceSecretState},
};

#[derive(Clone, Debug, PartialEq)]
pub enum StagedProgress {
    /// Its pin is guarded, and it keeps other content.
    HasOther,
    /// It has still to be written, or its workloads to be restarted.
    Unfinished(Option<Problem>),
    Unhealthy(Box<HealthProblem>),
    /// None of its workloads exists, so it proves nothing.
    Unused(Problem),
    Done,
    /// No entry names the copy any more, and it is still there. It has no pin, and need not have been staged.
    Undeclared,
}

/// Whether a copy that is there was made from other values than `version` has, under either delivery. One that has all
/// of them is not held back by an entry that takes keys away.
pub fn has_other_content(view: View, key: &Key, copy: &SecretCopy, version: &SourceSecretState) -> bool {
    let carriers = [key.clone(), Key { kind: Kind::ExternalSecret, ..key.clone() }];
    let old = carriers.iter().find_map(|key| Some(view.objects.get(key)?.ours()?.0.delivered.as_ref()?.version));
    let Some((old, new)) = old.zip(CopyContent::of(key, copy, version).ok()) else { return false };
    let whole = CopyContent::of(key, &SecretCopy { keys: Vec::new(), type_: None, ..copy.clone() }, version).ok();
    !whole.into_iter().chain([new]).any(|it| (it.version.key, it.version.content) == (old.key, old.content))
}

/// Whether it is a staged copy that has what it is to have. A step of its rollout on another member is no news to it.
pub fn is_current(cluster: &ClusterContext, key: &Key, tracked: &TrackedObject) -> bool {
    let Some((copy, member)) = entry(tracked).zip(member(cluster)) else { return false };
    let supply = cluster.source_secrets().staged_supply(key, copy, member).ok();
    let wanted = supply.and_then(|it| CopyContent::of(key, it.entry(copy), &it.state).ok()).map(|it| it.version);
    let delivered = tracked.live().and_then(|live| live.delivered.as_ref()).map(|it| it.version);
    tracked.phase() == Phase::Right && wanted.is_some() && wanted == delivered
}

/// The cluster's name and index.
pub fn member(cluster: &ClusterContext) -> Option<(&Name, Option<u32>)> {
    let name = cluster.member()?;
    Some((name, cluster.fleet().members.get(name).and_then(|it| it.index)))
}

/// If any of its owners asks for stages, it has them.
pub fn entry(tracked: &TrackedObject) -> Option<&Arc<SecretCopy>> {
    tracked.claims().iter().filter_map(|claim| claim.body.copy()).find(|copy| copy.staged)
}

/// With the pin that it is about. The content is compared, since the pin may be newer than the last decision.
pub fn progress(view: View, key: &Key, tracked: &TrackedObject, wanted: &mut Wanted) -> Option<(Pin, StagedProgress)> {
    if tracked.claims().is_empty() {
        let delivered = tracked.ours()?.0.delivered.as_ref().filter(|_| key.kind == Kind::Secret);
        return delivered.map(|_| (Pin::default(), StagedProgress::Undeclared));
    }
    let (copy, member, sources) = (entry(tracked)?, member(view.cluster)?, view.cluster.source_secrets());
    let pin = sources.pins.get(key)?.of(member.0)?;
    let supply = sources.staged_supply(key, copy, member);
    drop(sources);
    let content = match supply {
        Ok(supply)
            if pin.is_guarded
                && supply.pin.is_some()
                && has_other_content(view, key, supply.entry(copy), &supply.state) =>
        {
            return Some((pin, StagedProgress::HasOther));
        }
        Ok(supply) => CopyContent::of(key, supply.entry(copy), &supply.state).ok(),
        Err(problem) => return Some((pin, StagedProgress::Unfinished(Some(problem?)))),
    };
    let delivered = tracked.ours().and_then(|(live, _)| live.delivered.as_deref());
    let fault = tracked.problem().filter(|it| !it.reason.is_remark());
    let progress = match content.map(|it| it.version) {
        Some(new)
            if delivered.is_some_and(|it| it.version == new && it.restart.is_none())
                && tracked.phase() == Phase::Right
                && fault.is_none() =>
        {
            match pin.soak {
                Some(soak) => of_workloads(view, (key, tracked), (new.content, soak), wanted),
                None => StagedProgress::Done,
            }
        }
        _ => {
            let unsynced = tracked.unsynced().filter(|it| it.reason != Reason::CopyStale);
            StagedProgress::Unfinished(fault.or(unsynced).cloned())
        }
    };
    Some((pin, progress))
}

fn of_workloads(
    view: View,
    (key, tracked): (&Key, &TrackedObject),
    version: (Digest, Duration),
    wanted: &mut Wanted,
) -> StagedProgress {
    let copies = tracked.claims().iter().filter_map(|claim| claim.body.copy());
    let workloads: Vec<_> = copies.flat_map(|copy| &copy.restart).map(|it| health::workload_key(key, it)).collect();
    let found = workloads.iter().filter_map(|workload| health::of_rotation(view, workload, version, wanted));
    if let Some(worst) = found.max_by_key(|it| it.severity) {
        return StagedProgress::Unhealthy(worst.into());
    }
    if workloads.is_empty() || workloads.iter().any(|workload| view.health.was_restarted(workload, version)) {
        return StagedProgress::Done;
    }
    match tracked.follow_up().map(|it| it.problem.as_ref()) {
        Some(Some(missing)) => StagedProgress::Unused(missing.clone()),
        Some(None) => StagedProgress::Done,
        None => StagedProgress::Unfinished(None),
    }
}
