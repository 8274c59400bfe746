//! Which version of each source each member runs.
//!
//! A plan says only what a member is to have. A version counts once the member's worker reports all its objects
//! written, and goes on counting while the member is away, frozen or refuses the next. The service's status
//! carries that across a restart.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Name, SourceVersion, VersionStatus};

use super::Status;
use crate::{
    inputs::Snapshot,
    ledger::Reports,
    object::Owner,
    plan::{OwnerPlan, Plan},
    reconcile::{Backlog, OwnerProgress},
};

/// By service, with its UID.
#[derive(Default)]
pub struct RunningVersions(BTreeMap<Owner, (Name, ServiceVersions)>);

/// By the member's index.
#[derive(Debug, Default, PartialEq)]
struct ServiceVersions(BTreeMap<u32, MemberVersions>);

/// Each has at most one version of a source.
#[derive(Debug, Default, PartialEq)]
struct MemberVersions {
    applied: Vec<Arc<SourceVersion>>,
    updating: Vec<Arc<SourceVersion>>,
}

/// What a worker says of one service, by the current plan.
#[derive(Clone, Copy)]
struct Evidence<'a> {
    progress: Option<&'a OwnerProgress>,
    /// No watch fails, so no object is overlooked.
    is_complete: bool,
}

impl RunningVersions {
    /// Call it for each plan that the workers get, and whenever they report.
    pub fn follow(&mut self, snapshot: &Snapshot, plan: &Plan, reports: &Reports) {
        self.0.retain(|owner, (uid, _)| snapshot.resource(owner).is_some_and(|it| it.uid == *uid));
        for (owner, planned) in plan.owners.iter().filter(|(owner, _)| matches!(owner, Owner::Service(_))) {
            let Some(resource) = snapshot.resource(owner) else { continue };
            let (_, versions) = self.0.entry(owner.clone()).or_insert_with(|| match resource.status.as_deref() {
                Some(Status::Service(status)) => (resource.uid.clone(), ServiceVersions::read(&status.versions)),
                _ => (resource.uid.clone(), ServiceVersions::default()),
            });
            if planned.sources.is_some() || !versions.0.is_empty() {
                versions.follow((owner, planned), plan, reports);
            }
        }
    }

    pub(super) fn status(&self, owner: &Owner) -> Vec<VersionStatus> {
        self.0.get(owner).map(|(_, versions)| versions.status()).unwrap_or_default()
    }
}

impl ServiceVersions {
    fn read(stored: &[VersionStatus]) -> Self {
        /// Whoever may write a status can name any range.
        const MAX_MEMBERS: usize = 100_000;
        let mut members = BTreeMap::<_, MemberVersions>::new();
        for entry in stored {
            let version = Arc::new(entry.version.clone());
            for index in entry.clusters.iter().take(MAX_MEMBERS) {
                put(&mut members.entry(index).or_default().applied, &version);
            }
            for index in entry.updating.iter().take(MAX_MEMBERS) {
                put(&mut members.entry(index).or_default().updating, &version);
            }
        }
        Self(members)
    }

    fn status(&self) -> Vec<VersionStatus> {
        let mut all = BTreeMap::<&SourceVersion, [Vec<u32>; 2]>::new();
        for (index, member) in &self.0 {
            for (at, versions) in [&member.applied, &member.updating].into_iter().enumerate() {
                versions.iter().for_each(|version| all.entry(version).or_default()[at].push(*index));
            }
        }
        let entry = |(version, indexes): (&SourceVersion, [Vec<u32>; 2])| {
            let [clusters, updating] = indexes.map(FromIterator::from_iter);
            VersionStatus { version: version.clone(), clusters, updating }
        };
        all.into_iter().map(entry).collect()
    }

    fn follow(&mut self, (owner, planned): (&Owner, &OwnerPlan), plan: &Plan, reports: &Reports) {
        let versions = planned.sources.iter().flat_map(|it| &it.versions);
        let versions: Vec<_> = versions.map(|(version, clusters)| (Arc::new(version.clone()), clusters)).collect();
        let mut indexes = BTreeSet::new();
        for (name, index) in plan.fleet().members.iter().filter_map(|(name, member)| Some((name, member.index?))) {
            indexes.insert(index);
            let report = reports.of(name);
            if report.cluster_info().is_none() {
                continue;
            }
            let wanted: Vec<_> = versions.iter().filter(|(_, on)| on.contains(name)).map(|(it, _)| it).collect();
            let evidence = report
                .sync_report_at(planned.changed_at)
                .map(|it| Evidence { progress: it.of(owner, None), is_complete: it.watch_errors.is_empty() });
            self.0.entry(index).or_default().follow(&wanted, plan.constraints.freezes(owner, Some(name)), evidence);
        }
        // A Platform that cannot be read, or whose members are still being found, may have more.
        let may_return = plan.fleet().probing || plan.fleet().is_frozen();
        self.0.retain(|index, it| (may_return || indexes.contains(index)) && *it != MemberVersions::default());
    }
}

impl MemberVersions {
    fn follow(&mut self, wanted: &[&Arc<SourceVersion>], is_frozen: bool, evidence: Option<Evidence>) {
        let (none, progress) = (Backlog::default(), evidence.and_then(|it| it.progress));
        let backlog = evidence.map(|_| progress.and_then(|it| it.backlog.as_deref()).unwrap_or(&none));
        for version in wanted {
            let source = &version.source;
            let lack = backlog.map(|it| (it.sources.get(source).copied(), it.has_leftovers));
            // Nothing is written where it is frozen, so there the objects may only happen to be those of this version.
            let is_credible = !is_frozen
                || self.updating.contains(version)
                || (lack.is_some_and(|(_, has_leftovers)| !has_leftovers)
                    && (self.applied.iter().all(|it| it.source != *source)
                        || progress.is_none_or(|it| !it.resources_unready)));
            match lack {
                Some((None, _)) if is_credible => {
                    put(&mut self.applied, version);
                    self.updating.retain(|it| it.source != *source);
                    continue;
                }
                // None of its objects is there, as on a cluster that was rebuilt.
                Some((Some(false), false)) if evidence.is_some_and(|it| it.is_complete) => {
                    self.applied.retain(|it| it.source != *source);
                    self.updating.retain(|it| it.source != *source);
                }
                _ => {}
            }
            // On the way back from a version that was applied in part, that part is still there.
            if !is_frozen && !self.applied.contains(version) {
                put(&mut self.updating, version);
            }
        }
        let is_clear = backlog.is_some_and(|it| !it.has_leftovers && it.sources.is_empty());
        if !is_frozen && is_clear && evidence.is_some_and(|it| it.is_complete) {
            self.applied.retain(|it| wanted.contains(&it));
            self.updating.clear();
        }
    }
}

/// In place of any other version of its source.
fn put(versions: &mut Vec<Arc<SourceVersion>>, version: &Arc<SourceVersion>) {
    if !versions.contains(version) {
        versions.retain(|it| it.source != version.source);
        versions.push(version.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(version: &str) -> Arc<SourceVersion> {
        let (source, version) = ("app".into(), Some(version.into()));
        Arc::new(SourceVersion { source, version, address: String::new(), digest: String::new() })
    }

    #[derive(Clone, Copy)]
    enum Seen {
        Nothing,
        Whole,
        Partly,
        Empty,
        Leftovers,
    }

    /// The member runs version 1 at first. Returns what it runs, and what it is being given.
    fn after(steps: &[(Option<&str>, bool, Seen)]) -> [String; 2] {
        let mut member = MemberVersions { applied: vec![version("1")], updating: Vec::new() };
        for &(wanted, is_frozen, seen) in steps {
            let lacking = |is_present| Backlog { sources: [("app".into(), is_present)].into(), ..Backlog::default() };
            let backlog = match seen {
                Seen::Nothing | Seen::Whole => None,
                Seen::Partly => Some(lacking(true)),
                Seen::Empty => Some(lacking(false)),
                Seen::Leftovers => Some(Backlog { has_leftovers: true, ..Backlog::default() }),
            };
            let progress = OwnerProgress { backlog: backlog.map(Box::new), ..OwnerProgress::default() };
            let evidence = Evidence { progress: Some(&progress), is_complete: true };
            let wanted = wanted.map(version);
            member.follow(&Vec::from_iter(&wanted), is_frozen, (!matches!(seen, Seen::Nothing)).then_some(evidence));
        }
        [member.applied, member.updating].map(|all| all.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn a_version_counts_only_once_all_its_objects_are_reported_written() {
        let (two, three) = (Some("2"), Some("3"));
        assert_eq!(after(&[(two, false, Seen::Nothing)]), ["1", "2"]);
        assert_eq!(after(&[(two, false, Seen::Partly)]), ["1", "2"]);
        assert_eq!(after(&[(two, false, Seen::Partly), (two, false, Seen::Leftovers)]), ["2", ""]);
        assert_eq!(after(&[(two, false, Seen::Whole), (three, false, Seen::Partly)]), ["2", "3"]);
        assert_eq!(after(&[(two, false, Seen::Partly), (Some("1"), false, Seen::Partly)]), ["1", "2"]);
        assert_eq!(after(&[(two, false, Seen::Partly), (Some("1"), false, Seen::Whole)]), ["1", ""]);
        assert_eq!(after(&[(Some("1"), false, Seen::Empty)]), ["", "1"]);
    }

    #[test]
    fn a_frozen_member_keeps_its_version_and_a_withdrawn_one_until_its_objects_are_gone() {
        for seen in [Seen::Nothing, Seen::Partly, Seen::Leftovers] {
            assert_eq!(after(&[(Some("2"), true, seen)]), ["1", ""]);
        }
        assert_eq!(after(&[(None, true, Seen::Whole)]), ["1", ""]);
        assert_eq!(after(&[(None, false, Seen::Nothing), (None, false, Seen::Leftovers)]), ["1", ""]);
        assert_eq!(after(&[(None, false, Seen::Whole)]), ["", ""]);
    }

    #[test]
    fn a_status_is_read_back_as_it_was_written() {
        let member = |updating| MemberVersions { applied: vec![version("1")], updating };
        let versions = ServiceVersions([(1, member(Vec::new())), (2, member(vec![version("2")]))].into());
        assert_eq!(ServiceVersions::read(&versions.status()), versions);
    }
}
