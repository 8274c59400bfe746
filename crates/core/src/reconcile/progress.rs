//! A reconciler's report: how far each owner has got.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{MAX_PROBLEMS, Name, Reason};
use jiff::Timestamp;

use super::{
    Deletion,
    backlog::{Backlog, BacklogCounter},
    cluster::ClusterContext,
    health::{self, HealthProblem, Wanted},
    releases, renewal_time, rules,
    staged::{self, StagedProgress},
    tracked::{Phase, TrackedObject},
    view::View,
};
use crate::{
    health::{STALE, Synced},
    object::{Category, Digest, ExclusiveRoles, Journal, Key, Kind, Owner, Problem, Record},
    plan::{Body, Claim},
    secrets::{Holding, Pin, SourceSecretState},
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
    /// For each generated source Secret, what the cluster has of it.
    pub holdings: BTreeMap<Key, Holding>,
    pub queued: usize,
    /// Some copy's source has not been read, so `needs` may lack its deletion.
    pub awaits_source_secrets: bool,
    /// For each owner that has a stale copy, its oldest and since when that has been so.
    pub stale: BTreeMap<Owner, (Timestamp, Key)>,
    /// For each staged copy, with the pin that it is about.
    pub staged: BTreeMap<Key, (Pin, StagedProgress)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OwnerProgress {
    /// Some object is not as desired, or not healthy.
    pub unready: bool,
    /// The same, of the resources alone.
    pub resources_unready: bool,
    pub problems: Vec<Problem>,
    pub has_more_problems: bool,
    /// What has still to be written or removed, if anything.
    pub backlog: Option<Box<Backlog>>,
    /// The exclusive roles that the objects there were written for.
    pub holds: ExclusiveRoles,
    /// Some store, copy or Certificate is known to work; some has no report yet.
    pub synced: bool,
    pub silent: bool,
    pub unsynced: Option<Box<Problem>>,
    pub tokens: Option<Box<TokenSummary>>,
    /// The worst of the resources that are applied and not healthy, and of the workloads that its copies have restarted.
    pub health_problem: Option<Box<HealthProblem>>,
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
        self.entry(owner, [].iter()).fail(Category::Resource, problem);
    }

    pub(super) fn entry<'c>(
        &mut self,
        owner: &Owner,
        mut clusters: impl ExactSizeIterator<Item = &'c Name>,
    ) -> &mut OwnerProgress {
        let cluster = if clusters.len() == 1 { clusters.next().cloned() } else { None };
        self.owner_progress.entry((owner.clone(), cluster)).or_default()
    }
}

impl OwnerProgress {
    fn fail(&mut self, class: Category, problem: Option<&Problem>) {
        self.unready = true;
        self.resources_unready |= class == Category::Resource;
        problem.into_iter().for_each(|problem| self.note(problem));
    }

    fn note(&mut self, problem: &Problem) {
        let Err(at) = self.problems.binary_search(problem) else { return };
        self.has_more_problems |= self.problems.len() == PROBLEMS_KEPT;
        if at < PROBLEMS_KEPT {
            self.problems.insert(at, problem.clone());
            self.problems.truncate(PROBLEMS_KEPT);
        }
    }

    fn note_health(&mut self, found: HealthProblem) {
        let weight = |it: &HealthProblem| (it.is_awaited, !it.is_foreign, it.severity);
        if self.health_problem.as_ref().is_none_or(|kept| weight(kept) < weight(&found)) {
            self.health_problem = Some(found.into());
        }
    }

    /// Causes come before their effects.
    fn fail_sync(&mut self, problem: Problem) {
        if self.unsynced.as_ref().is_none_or(|kept| problem.reason < kept.reason) {
            self.unsynced = Some(problem.into());
        }
    }
}

/// How far each owner has got, and the kinds of which there are objects or claims.
pub fn count(view: View, wanted: &mut Wanted) -> (SyncReport, BTreeSet<Kind>) {
    let (queued, journal) = (view.queue.count_ready(), view.journals.current().clone());
    let (mut report, mut in_use) = (SyncReport { queued, journal, ..SyncReport::default() }, BTreeSet::new());
    let mut backlogs = BacklogCounter::default();
    for (key, tracked) in view.objects.iter() {
        if !in_use.contains(&key.kind) {
            in_use.insert(key.kind.clone());
        }
        let object = ObjectProgress::new(view.cluster, key, tracked);
        object.count_claims(&mut report);
        object.count_health(view, &mut report, wanted);
        object.count_token(&mut report);
        object.count_running_write(&mut report);
        object.count_record(&mut report);
        report.staged.extend(staged::progress(view, key, tracked, wanted).map(|it| (key.clone(), it)));
        backlogs.count(tracked, &mut report);
        report.needs.extend(tracked.needs().iter().cloned());
        object.count_staleness(&mut report);
    }
    releases::report(view, &mut report);
    backlogs.finish(&mut report);
    // Collecting fills the map's nodes, which insertion in order leaves half empty.
    report.owner_progress = report.owner_progress.into_iter().collect();
    (report, in_use)
}

/// One object's part in a report.
struct ObjectProgress<'a> {
    cluster: &'a ClusterContext,
    key: &'a Key,
    tracked: &'a TrackedObject,
    problem: Option<&'a Problem>,
    remark: Option<&'a Problem>,
}

impl<'a> ObjectProgress<'a> {
    fn new(cluster: &'a ClusterContext, key: &'a Key, tracked: &'a TrackedObject) -> Self {
        let (remark, problem) = match tracked.problem() {
            Some(remark) if remark.reason.is_remark() => (Some(remark), None),
            problem => (None, problem),
        };
        Self { cluster, key, tracked, problem, remark }
    }

    fn is_unready(&self) -> bool {
        self.problem.is_some() || matches!(self.tracked.phase(), Phase::Pending | Phase::Held)
    }

    /// Why this claim lost to another, if it did.
    fn loss_of(&self, claim: &Claim) -> Option<&Problem> {
        self.tracked.losers().iter().find(|(owner, _)| *owner == claim.owner).map(|(_, problem)| problem)
    }

    fn claims(&self) -> &'a [Claim] {
        if self.tracked.phase() == Phase::Idle { &[] } else { self.tracked.claims() }
    }

    fn count_claims(&self, report: &mut SyncReport) {
        for claim in self.claims() {
            let lost = self.loss_of(claim);
            if lost.is_some() || self.is_unready() {
                report.entry(&claim.owner, claim.clusters.iter()).fail(claim.body.class(), lost.or(self.problem));
            } else if let Some(remark) = self.remark {
                report.entry(&claim.owner, claim.clusters.iter()).note(remark);
            }
            count_sync(report, self.key, self.tracked, claim);
            let is_unread = |source| {
                self.cluster
                    .source_secrets()
                    .secrets
                    .get(source)
                    .is_none_or(|it| matches!(**it, SourceSecretState::Unreadable(_)))
            };
            let shared = claim
                .body
                .copy()
                .filter(|it| (it.is_distributed || it.source.namespace != self.key.namespace) && it.flaw.is_none());
            report.awaits_source_secrets |= shared.is_some_and(|copy| is_unread(&copy.source));
        }
    }

    fn count_health(&self, view: View, report: &mut SyncReport, wanted: &mut Wanted) {
        for claim in self.claims() {
            let object = (self.key, self.tracked);
            if let Some(found) = health::of_object(view, object, claim, wanted) {
                let progress = report.entry(&claim.owner, claim.clusters.iter());
                if found.is_awaited {
                    progress.fail(claim.body.class(), Some(&found.problem));
                }
                progress.note_health(found);
            }
            let for_a_stage = health::of_startup(view, self.key, claim, wanted);
            if let Some(found) = for_a_stage.or_else(|| health::of_restarts(view, object, claim, wanted)) {
                report.entry(&claim.owner, claim.clusters.iter()).note_health(found);
            }
        }
    }

    fn count_staleness(&self, report: &mut SyncReport) {
        let Some(since) = self.tracked.stale_since() else { return };
        for claim in self.tracked.claims() {
            let this = (since, self.key.clone());
            let oldest = report.stale.entry(claim.owner.clone()).or_insert_with(|| this.clone());
            if this < *oldest {
                *oldest = this;
            }
        }
    }

    fn count_token(&self, report: &mut SyncReport) {
        let mut winners = self.claims().iter().filter(|claim| self.loss_of(claim).is_none());
        let token = winners.find_map(|claim| if let Body::Token(token) = &claim.body { Some(token) } else { None });
        let Some(settings) = token.map(|token| &token.settings) else { return };
        let progress = report.entry(&Owner::Refresh(settings.refresh.clone()), [].iter());
        if self.is_unready() {
            progress.fail(Category::Token, self.problem);
        }
        if let Some(lifetime) = self.tracked.ours().and_then(|(live, _)| live.lifetime()) {
            let due = || renewal_time(&self.cluster.target().name(), self.key, lifetime, settings.refresh_interval);
            let one = TokenSummary {
                count: 1,
                earliest_expiry: lifetime.expires,
                next_renewal: (!settings.suspended).then(due),
            };
            progress.tokens = Some(progress.tokens.take().map_or(one, |sum| sum.plus(one)).into());
        }
    }

    /// The claims that a write was for may be gone, so its roles count against the Platform, which stands for all.
    fn count_running_write(&self, report: &mut SyncReport) {
        if let Some(running) = self.tracked.running().filter(|running| running.roles != ExclusiveRoles::default()) {
            let progress = report.entry(&Owner::Platform(self.cluster.fleet().name.clone()), [].iter());
            progress.holds = progress.holds.union(running.roles);
        }
    }

    fn count_record(&self, report: &mut SyncReport) {
        let Some((_, stamp)) = self.tracked.ours() else { return };
        let record = &stamp.record;
        if self.tracked.phase() == Phase::Orphan {
            report.orphan_count += 1;
            report.orphans.extend((report.orphans.len() < MAX_PROBLEMS).then(|| self.key.clone()));
        }
        if let Some((service, hosts)) = rules::served_hosts(self.key, self.tracked) {
            report.hosts.extend(hosts.iter().map(|host| (*host, service.clone())));
        }
        for (owner, roles) in
            record.owners.iter().filter_map(|owner| Some((owner, self.credible_roles(owner, record)?)))
        {
            // A token that waits for its store to go is that store's owner's business.
            let is_leaving = !self.tracked.claims().iter().any(|claim| claim.owner == *owner);
            if self.is_unready() && is_leaving && (record.class != Category::Token || self.problem.is_some()) {
                report.entry(owner, record.clusters.iter()).fail(record.class, self.problem);
            }
            if roles != ExclusiveRoles::default() {
                let progress = report.entry(owner, record.clusters.iter());
                progress.holds = progress.holds.union(roles);
            }
        }
    }

    /// The roles that the object holds for this owner; `None` if its record does not show that it is that owner's.
    fn credible_roles(&self, owner: &Owner, record: &Record) -> Option<ExclusiveRoles> {
        if self.tracked.owned().is_some() {
            return Some(record.seats);
        }
        if record.class == Category::Access {
            // Its revocation is waited for like any other, but it may name any number of owners.
            return (record.owners.first() == Some(owner)).then(ExclusiveRoles::default);
        }
        let plan = self.cluster.plan().owners.get(owner);
        match self.tracked.phase() {
            // Where a ledger is rebuilt, a service that has no holder yet stays where it runs.
            Phase::Orphan | Phase::Frozen if self.tracked.claims().is_empty() => {
                let is_vacant = plan?.single.is_none() && self.cluster.may_have_unsealed();
                Some(ExclusiveRoles { primary: false, single: is_vacant && record.seats.single })
            }
            _ => plan.map(|_| record.seats),
        }
    }
}

/// Adds whether a store, a copy or a Certificate works.
fn count_sync(report: &mut SyncReport, key: &Key, tracked: &TrackedObject, claim: &Claim) {
    let Some(object) = claim.body.object() else { return };
    let live = tracked.live();
    if matches!(object.class, Category::Store | Category::Certificate) {
        let progress = report.entry(&claim.owner, claim.clusters.iter());
        let unsynced = tracked.unsynced();
        let is_copy = object.copy.is_some();
        let stuck =
            tracked.problem().filter(|it| is_copy && tracked.phase() != Phase::Right && !it.reason.is_progress());
        if let Some(problem) = stuck.or(unsynced) {
            return progress.fail_sync(problem.clone());
        }
        match live.map(|live| &live.synced) {
            _ if is_copy && tracked.phase() != Phase::Right => progress.silent = true,
            Some(_) if matches!(key.kind, Kind::Secret | Kind::ConfigMap) => progress.synced = true,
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
