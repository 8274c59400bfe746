//! A reconciler's report: how far each owner has got.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{MAX_PROBLEMS, Name, Reason};
use jiff::Timestamp;

use super::{
    Deletion, Reconciler, kinds, renewal_time,
    scan::ClusterScan,
    tracked::{Phase, TrackedObject},
};
use crate::{
    health::{Health, STALE, Synced},
    object::{CachedObject, Class, Completion, Digest, ExclusiveRoles, Journal, Key, Kind, Owner, Problem, Record},
    plan::{Body, Claim, Hold},
    secrets::SourceSecretState,
};

/// For each owner on each cluster, so that a report's size does not grow with the failures.
const PROBLEMS_KEPT: usize = 3;

#[derive(Debug, Default, PartialEq)]
pub struct SyncReport {
    /// By owner, and on the provisioner also by the one cluster that the objects are for.
    pub owner_progress: BTreeMap<(Owner, Option<Name>), OwnerProgress>,
    /// Watches that fail. While there are any, objects may exist that this report does not show.
    pub watch_errors: Vec<Problem>,
    pub needs: BTreeSet<Deletion>,
    pub orphans: Vec<Key>,
    pub orphan_count: u32,
    /// The kinds that have to be recorded.
    pub kinds: BTreeSet<Kind>,
    /// The service whose Gateway serves each host.
    pub hosts: BTreeMap<Digest, Name>,
    /// The journal that has to be stored.
    pub journal: Arc<Journal>,
    /// For each release with generated values, a digest that changes with the Secrets that hold them.
    pub generated: BTreeMap<Digest, Digest>,
    pub queued: usize,
    /// Some copy's source has not been read, so `needs` may lack its deletion.
    pub awaits_source_secrets: bool,
    /// Since when the oldest stale copy has been so.
    pub stale_since: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OwnerProgress {
    /// Some object is not as desired, or not healthy.
    pub unready: bool,
    /// The same, of the resources alone.
    pub resources_unready: bool,
    pub problems: Vec<Problem>,
    /// The exclusive roles that the objects there were written for.
    pub holds: ExclusiveRoles,
    /// Some store, copy or Certificate is known to work; some has no report yet.
    pub synced: bool,
    pub silent: bool,
    pub unsynced: Option<Box<Problem>>,
    pub tokens: Option<Box<TokenSummary>>,
    /// The worst of the resources that are applied and not healthy.
    pub health_problem: Option<Box<HealthProblem>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HealthProblem {
    pub problem: Problem,
    /// Its owner waits for it to be healthy.
    pub is_awaited: bool,
    /// It has failed, or was healthy and has not been changed since.
    pub is_relapse: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TokenSummary {
    pub count: u32,
    pub earliest_expiry: Timestamp,
    /// `None` while suspended.
    pub next_renewal: Option<Timestamp>,
}

impl TokenSummary {
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            earliest_expiry: self.earliest_expiry.min(other.earliest_expiry),
            next_renewal: self.next_renewal.into_iter().chain(other.next_renewal).min(),
        }
    }
}

impl SyncReport {
    pub fn of(&self, owner: &Owner, cluster: Option<&Name>) -> Option<&OwnerProgress> {
        self.owner_progress.get(&(owner.clone(), cluster.cloned()))
    }

    /// For something that is amiss with an owner's resources, and with no object in particular.
    pub(super) fn fail(&mut self, owner: &Owner, problem: Option<&Problem>) {
        self.entry(owner, [].iter()).fail(Class::Resource, problem);
    }

    fn entry<'c>(
        &mut self,
        owner: &Owner,
        mut clusters: impl ExactSizeIterator<Item = &'c Name>,
    ) -> &mut OwnerProgress {
        let cluster = if clusters.len() == 1 { clusters.next().cloned() } else { None };
        self.owner_progress.entry((owner.clone(), cluster)).or_default()
    }
}

impl OwnerProgress {
    fn fail(&mut self, class: Class, problem: Option<&Problem>) {
        self.unready = true;
        self.resources_unready |= class == Class::Resource;
        problem.into_iter().for_each(|problem| self.note(problem));
    }

    fn note(&mut self, problem: &Problem) {
        if let Err(at) = self.problems.binary_search(problem)
            && at < PROBLEMS_KEPT
        {
            self.problems.insert(at, problem.clone());
            self.problems.truncate(PROBLEMS_KEPT);
        }
    }

    /// Causes come before their effects.
    fn fail_sync(&mut self, problem: Problem) {
        if self.unsynced.as_ref().is_none_or(|kept| problem.reason < kept.reason) {
            self.unsynced = Some(problem.into());
        }
    }
}

impl Reconciler {
    pub fn has_news(&self) -> bool {
        self.is_warm() && (self.changed || !self.queue.dirty.is_empty())
    }

    /// Decides what depends on the cluster as a whole, and reports.
    pub fn report(&mut self, now: Timestamp) -> SyncReport {
        self.settle(now);
        self.keep_journal();
        // What is queued is decided once more when its turn comes, and would be parked again without a new look.
        if std::mem::take(&mut self.has_lost_scan) || !self.queue.parked.is_empty() {
            self.scan = Some(ClusterScan {
                uninstalls: self.uninstalls(),
                remains: self.remains(),
                emptied: self.emptied(),
                undelivered: self.undelivered(),
            });
            let lagging = self
                .objects
                .iter()
                .map(|(_, tracked)| tracked)
                .filter(|tracked| tracked.phase == Phase::Pending)
                .flat_map(|tracked| &*tracked.claims);
            let resources = lagging.filter(|claim| claim.body.class() >= Class::Certificate);
            self.unapplied =
                Some(resources.map(|claim| &claim.owner).chain(self.owners_before_their_objects()).cloned().collect());
            self.queue.dirty.append(&mut self.queue.parked);
            self.settle(now);
        } else if self.queue.count_ready() == 0 {
            self.scan = None;
        }
        self.advance_releases(now);
        self.changed = false;
        self.note_finished();

        let mut sync_report =
            SyncReport { queued: self.queue.count_ready(), journal: self.journal.clone(), ..SyncReport::default() };
        let mut in_use = BTreeSet::new();
        for (key, tracked) in self.objects.iter() {
            if !in_use.contains(&key.kind) {
                in_use.insert(key.kind.clone());
            }
            self.count(&mut sync_report, key, tracked);
        }
        self.report_releases(&mut sync_report);
        // Collecting fills the map's nodes, which insertion in order leaves half empty.
        sync_report.owner_progress = sync_report.owner_progress.into_iter().collect();
        sync_report.watch_errors.extend(self.record_error.clone().into_iter().chain(self.excess()));
        let builtin = kinds::builtin(self.target.side());
        // A source that is still being read may turn out to need a kind that has no object now.
        let is_unsure =
            self.desired_state.plan.constraints.holds.values().any(|hold| matches!(hold, Hold::UnknownOn(_)));
        let is_in_use = |kind| in_use.contains(kind) || (is_unsure && self.recorded.contains(kind));
        for (kind, state) in &self.kinds {
            let may_have_some = self.recorded.contains(kind) && !state.listed && !state.is_gone;
            if builtin.contains(kind) || may_have_some || (is_in_use(kind) && state.listed) {
                sync_report.watch_errors.extend(state.last_error.clone());
                sync_report.kinds.extend((!builtin.contains(kind)).then(|| kind.clone()));
            }
        }
        self.kinds.retain(|kind, _| builtin.contains(kind) || in_use.contains(kind) || self.recorded.contains(kind));
        sync_report
    }

    fn count(&self, sync_report: &mut SyncReport, key: &Key, tracked: &TrackedObject) {
        let (remark, problem) = match tracked.problem() {
            Some(remark) if remark.reason.is_remark() => (Some(remark), None),
            problem => (None, problem),
        };
        let stale_since = tracked.history.as_ref().and_then(|history| history.stale_since);
        sync_report.stale_since = sync_report.stale_since.into_iter().chain(stale_since).min();
        let unready = problem.is_some() || matches!(tracked.phase, Phase::Pending | Phase::Held);
        let losers = tracked.notes.as_ref().map_or(&[][..], |notes| &notes.losers);
        for claim in tracked.claims.iter().filter(|_| tracked.phase != Phase::Idle) {
            match losers.iter().find(|(owner, _)| *owner == claim.owner) {
                Some((_, lost)) => {
                    sync_report.entry(&claim.owner, claim.clusters.iter()).fail(claim.body.class(), Some(lost))
                }
                None if unready => {
                    sync_report.entry(&claim.owner, claim.clusters.iter()).fail(claim.body.class(), problem)
                }
                None => {
                    remark.into_iter().for_each(|it| sync_report.entry(&claim.owner, claim.clusters.iter()).note(it))
                }
            }
            count_claim(sync_report, key, tracked, claim);
            let is_unread = |source| {
                self.source_secrets
                    .read()
                    .secrets
                    .get(source)
                    .is_none_or(|it| matches!(**it, SourceSecretState::Unreadable(_)))
            };
            let shared = claim.body.copy().filter(|it| it.source.namespace != key.namespace && it.flaw.is_none());
            sync_report.awaits_source_secrets |= shared.is_some_and(|copy| is_unread(&copy.source));
        }
        sync_report.needs.extend(tracked.notes.iter().flat_map(|notes| notes.needs.iter().cloned()));
        let token =
            tracked.claims.iter().filter(|claim| losers.iter().all(|(owner, _)| *owner != claim.owner)).find_map(
                |claim| {
                    let Body::Token(token) = &claim.body else { return None };
                    Some(&token.settings)
                },
            );
        if let Some(settings) = token.filter(|_| tracked.phase != Phase::Idle) {
            let progress = sync_report.entry(&Owner::Refresh(settings.refresh.clone()), [].iter());
            if unready {
                progress.fail(Class::Token, problem);
            }
            if let Some(lifetime) = self.ours(tracked).and_then(|(live, _)| live.lifetime()) {
                let due = || renewal_time(&self.target.name(), key, lifetime, settings.refresh_interval);
                let one = TokenSummary {
                    count: 1,
                    earliest_expiry: lifetime.expires,
                    next_renewal: (!settings.suspended).then(due),
                };
                progress.tokens = Some(progress.tokens.take().map_or(one, |sum| sum.plus(one)).into());
            }
        }
        if let Some(roles) =
            tracked.running.as_ref().map(|running| running.roles).filter(|roles| *roles != ExclusiveRoles::default())
        {
            // The claims that this write was for may be gone, so it counts against the Platform, which stands for all.
            let platform = Owner::Platform(self.desired_state.plan.fleet().name.clone());
            let progress = sync_report.entry(&platform, [].iter());
            progress.holds = progress.holds.union(roles);
        }
        let Some((_, stamp)) = self.ours(tracked) else { return };
        let record = &stamp.record;
        if tracked.phase == Phase::Orphan {
            sync_report.orphan_count += 1;
            sync_report.orphans.extend((sync_report.orphans.len() < MAX_PROBLEMS).then(|| key.clone()));
        }
        if let Some((service, hosts)) = self.served_hosts(key, tracked) {
            sync_report.hosts.extend(hosts.iter().map(|host| (*host, service.clone())));
        }
        for (owner, roles) in
            record.owners.iter().filter_map(|owner| Some((owner, self.credible_roles(tracked, owner, record)?)))
        {
            // A token that waits for its store to go is that store's owner's business.
            let is_leaving = !tracked.claims.iter().any(|claim| claim.owner == *owner);
            if unready && is_leaving && (record.class != Class::Token || problem.is_some()) {
                sync_report.entry(owner, record.clusters.iter()).fail(record.class, problem);
            }
            if roles != ExclusiveRoles::default() {
                let progress = sync_report.entry(owner, record.clusters.iter());
                progress.holds = progress.holds.union(roles);
            }
        }
    }

    /// The roles that the object holds for this owner; `None` if its record does not show that it is that owner's.
    fn credible_roles(&self, tracked: &TrackedObject, owner: &Owner, record: &Record) -> Option<ExclusiveRoles> {
        if self.owned(tracked).is_some() {
            return Some(record.seats);
        }
        if record.class == Class::Access {
            // Its revocation is waited for like any other, but it may name any number of owners.
            return (record.owners.first() == Some(owner)).then(ExclusiveRoles::default);
        }
        let plan = self.desired_state.plan.owners.get(owner);
        match tracked.phase {
            // Where a ledger is rebuilt, a service that has no holder yet stays where it runs.
            Phase::Orphan | Phase::Frozen if tracked.claims.is_empty() => {
                let is_vacant = plan?.single.is_none() && self.may_have_unsealed();
                Some(ExclusiveRoles { primary: false, single: is_vacant && record.seats.single })
            }
            _ => plan.map(|_| record.seats),
        }
    }
}

/// Adds what the object's own status says.
fn count_claim(sync_report: &mut SyncReport, key: &Key, tracked: &TrackedObject, claim: &Claim) {
    let Some(object) = claim.body.object() else { return };
    let live = tracked.live.as_deref();
    let is_heeded = |live: &&CachedObject| {
        (object.wait || object.class == Class::Resource)
            && tracked.phase == Phase::Right
            && live.completion != Some(Completion::Succeeded)
    };
    let health_problem = match live.filter(is_heeded).map(|live| (&live.health, live.has_relapsed)) {
        Some((Health::Progressing(message), has_relapsed)) => Some((Reason::Progressing, message, has_relapsed)),
        Some((Health::Failed(message), _)) => Some((Reason::Unhealthy, message, true)),
        Some((Health::Healthy, _)) | None => None,
    };
    if let Some((reason, message, is_relapse)) = health_problem {
        let problem = Problem::new(reason, format!("{key} is not healthy: {message}")).about(key);
        let progress = sync_report.entry(&claim.owner, claim.clusters.iter());
        if object.wait {
            progress.fail(object.class, Some(&problem));
        }
        if progress.health_problem.as_ref().is_none_or(|it| (it.is_awaited, it.is_relapse) < (object.wait, is_relapse))
        {
            progress.health_problem = Some(HealthProblem { problem, is_awaited: object.wait, is_relapse }.into());
        }
    }
    if matches!(object.class, Class::Store | Class::Certificate) {
        let progress = sync_report.entry(&claim.owner, claim.clusters.iter());
        let unsynced = tracked.notes.as_ref().and_then(|notes| notes.unsynced.as_ref());
        let is_copy = object.copy.is_some();
        let stuck = tracked.problem().filter(|it| is_copy && tracked.phase != Phase::Right && !it.reason.is_progress());
        if let Some(problem) = stuck.or(unsynced) {
            return progress.fail_sync(problem.clone());
        }
        match live.map(|live| &live.synced) {
            _ if is_copy && tracked.phase != Phase::Right => progress.silent = true,
            Some(_) if key.kind == Kind::Secret => progress.synced = true,
            Some(Synced::Yes) => progress.synced = true,
            Some(Synced::Silent) | None => progress.silent = true,
            Some(Synced::No { reason, message }) => progress.fail_sync(match &**reason {
                STALE => {
                    let message = format!("{key} has not copied its source's current version yet: check that ESO runs");
                    Problem::new(Reason::CopyStale, message).about(key)
                }
                "ValidationUnknown" => {
                    Problem::new(Reason::ValidationUnknown, format!("{key} reports {reason}: {message}")).about(key)
                }
                _ => Problem::new(Reason::SyncFailed, format!("{key} reports {reason}: {message}")).about(key),
            }),
        }
    }
}
