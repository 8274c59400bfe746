//! News of members: lost, back, near the end of a credential, or with a stale copy.
//!
//! A fault that many members share is not noticed on all of them at once. So each kind of news is gathered until no
//! further member joins it, and is then one message.

use std::collections::BTreeMap;

use chandler_api::{Indexes, Name, NotificationEvent as Event, workload_cluster_name};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{News, NotificationInputs, Occurrence};
use crate::{
    inputs::OwnKind,
    ledger::{ConnectionState, Report},
    object::{Owner, Problem},
    plan::Plan,
    reconcile::TokenSummary,
    status::Status,
};

/// How long something must last to be news.
const GRACE: SignedDuration = SignedDuration::from_secs(10);
const STALE_GRACE: SignedDuration = SignedDuration::from_secs(30);
/// How much longer the first member's news waits for others.
const LONGEST_GATHERING: SignedDuration = SignedDuration::from_secs(50);
/// No credential is near its end before this. These are the defaults of the chart's alerts.
const KUBECONFIG_NOTICE: SignedDuration = SignedDuration::from_hours(7 * 24);
const TOKEN_NOTICE: SignedDuration = SignedDuration::from_hours(3);
/// A renewal that fails is tried again, and a member may be away for a moment.
const RENEWAL_GRACE: SignedDuration = SignedDuration::from_mins(1);

/// The members of which each fault has been told, by index.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ToldOfMembers {
    lost: Indexes,
    kubeconfigs: Indexes,
    tokens: Indexes,
    stale: BTreeMap<Owner, Indexes>,
}

/// Since when this process has seen each piece of news that is not told yet. A restart begins it again.
#[derive(Default)]
pub struct Gathering(BTreeMap<(Topic, Name), Timestamp>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Lost,
    Back,
    Kubeconfig,
    Token,
    Stale(Owner),
}

impl Topic {
    fn event(&self) -> Event {
        match self {
            Self::Lost => Event::MemberLost,
            Self::Back => Event::MemberBack,
            Self::Kubeconfig | Self::Token => Event::CredentialExpiring,
            Self::Stale(_) => Event::CopyStale,
        }
    }
}

/// One piece of news of one member.
struct Item<'a> {
    topic: Topic,
    member: &'a Name,
    index: u32,
    cause: String,
    since: Timestamp,
}

impl ToldOfMembers {
    fn of(&mut self, topic: &Topic) -> &mut Indexes {
        match topic {
            Topic::Lost | Topic::Back => &mut self.lost,
            Topic::Kubeconfig => &mut self.kubeconfigs,
            Topic::Token => &mut self.tokens,
            Topic::Stale(owner) => self.stale.entry(owner.clone()).or_default(),
        }
    }

    fn set(&mut self, topic: &Topic, mut indexes: Vec<u32>, is_told: bool) {
        let told = self.of(topic);
        indexes.sort_unstable();
        let others = told.iter().filter(|index| indexes.binary_search(index).is_err());
        *told = others.chain(indexes.iter().copied().filter(|_| is_told)).collect();
        self.stale.retain(|_, indexes| !indexes.is_empty());
    }

    pub(super) fn forget_the_gone(&mut self, plan: &Plan) {
        let present: Indexes = plan.fleet().members.values().filter_map(|member| member.index).collect();
        for told in [&mut self.lost, &mut self.kubeconfigs, &mut self.tokens].into_iter().chain(self.stale.values_mut())
        {
            *told = told.iter().filter(|index| present.contains(*index)).collect();
        }
        self.stale.retain(|_, indexes| !indexes.is_empty());
    }
}

/// One look at all members.
struct Scan<'a> {
    gathering: &'a Gathering,
    now: Timestamp,
    items: Vec<Item<'a>>,
    /// The faults that were told and have ended.
    over: BTreeMap<Topic, Vec<u32>>,
    next_time: Option<Timestamp>,
}

pub(super) fn find(told: &mut ToldOfMembers, gathering: &mut Gathering, inputs: &NotificationInputs, news: &mut News) {
    let NotificationInputs { plan, reports, now, .. } = *inputs;
    let before = std::mem::take(gathering);
    let mut scan = Scan { gathering: &before, now, items: Vec::new(), over: BTreeMap::new(), next_time: None };
    let mut is_connecting = false;
    // A cluster that was never reached cannot be lost.
    for member in plan.fleet().members.values().filter(|member| member.identity().is_some()) {
        let (Some(index), report) = (member.index, reports.of(&member.name)) else { continue };
        is_connecting |= report.is_connecting();
        scan.connection(told, (&member.name, index), report);
        scan.credentials(told, (&member.name, index), report, inputs);
        scan.copies(told, (&member.name, index), report);
    }
    let Scan { items, over, next_time, .. } = scan;
    news.defers(next_time, now);
    over.into_iter().for_each(|(topic, indexes)| told.set(&topic, indexes, false));

    let mut spans: BTreeMap<Event, (Timestamp, Timestamp)> = BTreeMap::new();
    for item in &items {
        let (first, last) = spans.entry(item.topic.event()).or_insert((item.since, item.since));
        (*first, *last) = (item.since.min(*first), item.since.max(*last));
    }
    let mut due: BTreeMap<Topic, Vec<Item>> = BTreeMap::new();
    for item in items {
        let event = item.topic.event();
        let (grace, (first, last)) = (if event == Event::CopyStale { STALE_GRACE } else { GRACE }, spans[&event]);
        let latest = first + LONGEST_GATHERING;
        let due_at = item.since.max(if is_connecting { latest } else { last.min(latest) }) + grace;
        if !news.defers(Some(due_at), now) {
            due.entry(item.topic.clone()).or_default().push(item);
        } else {
            gathering.0.insert((item.topic, item.member.clone()), item.since);
        }
    }
    let tell = |(topic, items): (Topic, Vec<Item>)| {
        told.set(&topic, items.iter().map(|item| item.index).collect(), topic != Topic::Back);
        describe(topic, items, &plan.fleet().name)
    };
    news.occurrences.extend(due.into_iter().map(tell));
}

fn describe(topic: Topic, items: Vec<Item>, platform: &Name) -> Occurrence {
    let (event, of_platform) = (topic.event(), Owner::Platform(platform.clone()));
    let (owner, command) = match topic {
        Topic::Stale(owner) => (owner, "check"),
        _ => (of_platform, "status"),
    };
    let clusters = items.into_iter().map(|item| (item.member.clone(), Some(item.cause))).collect();
    Occurrence { clusters, ..Occurrence::of(event, owner, format!("{command} --platform {platform}")) }
}

/// When a credential is near its end: half of the time from its renewal to its expiry has passed, and at most `notice`
/// is left. So a short-lived one that is renewed in time never is.
fn near_end(expiry: Timestamp, renewal: Option<Timestamp>, notice: SignedDuration) -> Timestamp {
    let left = renewal.map_or(notice, |due| notice.min(expiry.duration_since(due) / 2));
    expiry.checked_sub(left).unwrap_or(expiry)
}

/// For a member that has been down since this process began. Its status still says when its first token ends.
fn last_known_token(member: &Name, inputs: &NotificationInputs) -> Option<(Timestamp, Timestamp)> {
    let fleet = inputs.plan.fleet();
    let resource = inputs.snapshot.objects.get(&(OwnKind::Clusters, workload_cluster_name(&fleet.name, member)))?;
    let Status::Cluster(status) = resource.status.as_deref()? else { return None };
    let expiry = status.earliest_token_expiry?;
    // No token is renewed later than after two thirds of its life.
    Some((expiry, near_end(expiry, expiry.checked_sub(fleet.tokens.ttl.get() / 3).ok(), TOKEN_NOTICE)))
}

impl<'a> Scan<'a> {
    /// `begun` is when it began anew, if the report says.
    fn add(&mut self, topic: Topic, (member, index): (&'a Name, u32), cause: String, begun: Option<Timestamp>) {
        let seen = self.gathering.0.get(&(topic.clone(), member.clone())).copied().unwrap_or(self.now);
        let since = begun.map_or(seen, |begun| begun.max(seen)).min(self.now);
        self.items.push(Item { topic, member, index, cause, since });
    }

    fn connection(&mut self, told: &ToldOfMembers, member: (&'a Name, u32), report: &Report) {
        match (told.lost.contains(member.1), report.is_down()) {
            (false, true) => {
                let unfinished = report.sync_report.as_deref().and_then(|it| it.watch_errors.first());
                let cause = match (&report.connection, unfinished) {
                    (ConnectionState::Down { problem, .. }, _) | (_, Some(problem)) => problem.message.clone(),
                    _ => "it does not finish answering: check its API server and any proxy".to_owned(),
                };
                self.add(Topic::Lost, member, cause, None);
            }
            (true, false) if report.cluster_info().is_some() && report.sync_report_at(1).is_some() => {
                self.add(Topic::Back, member, "it answers again, and is caught up by itself".to_owned(), None);
            }
            _ => {}
        }
    }

    fn credentials(
        &mut self,
        told: &ToldOfMembers,
        member: (&'a Name, u32),
        report: &Report,
        inputs: &NotificationInputs,
    ) {
        let failure: Option<&Problem> = report.renewal_failure.as_ref();
        let kubeconfig = report.credential_expiry.map(|expiry| {
            let failing = failure.and(report.renewal_due).and_then(|due| due.checked_add(RENEWAL_GRACE).ok());
            let usual = near_end(expiry, report.renewal_due, KUBECONFIG_NOTICE);
            (expiry, failing.map_or(usual, |at| usual.min(at.max(near_end(expiry, None, KUBECONFIG_NOTICE)))))
        });
        // That a renewal fails is forgotten in a restart, so only a new credential ends what was told.
        let is_renewed = match report.credential_expiry {
            Some(_) => report.renewal_due.is_none_or(|due| self.now < due),
            None => report.cluster_info().is_some(),
        };
        self.expiring(Topic::Kubeconfig, member, kubeconfig, (told.kubeconfigs.contains(member.1), is_renewed), |at| {
            let remedy = failure.map_or("store a new one, or run `chandler join`", |it| it.message.as_str());
            format!("the credential of its kubeconfig ends at {at:.0}: {remedy}")
        });

        let progress = report.sync_report.iter().flat_map(|it| it.owner_progress.values());
        let end = |it: &TokenSummary| (it.earliest_expiry, near_end(it.earliest_expiry, it.next_renewal, TOKEN_NOTICE));
        let token = progress.filter_map(|it| it.tokens.as_deref()).map(end).min_by_key(|(_, near)| *near);
        let is_unheard = report.is_down() && report.sync_report.is_none();
        let token = if is_unheard { last_known_token(member.0, inputs) } else { token };
        let is_known = report.complete_sync_report_at(1).is_some();
        self.expiring(Topic::Token, member, token, (told.tokens.contains(member.1), is_known), |at| {
            let remedy = "bring the member back, or resume the refresh";
            format!("a token of its stores ends at {at:.0}, and then copies stop following their sources: {remedy}")
        });
    }

    /// `times` are when a credential ends, and from when that is near.
    fn expiring(
        &mut self,
        topic: Topic,
        member: (&'a Name, u32),
        times: Option<(Timestamp, Timestamp)>,
        (is_told, may_be_over): (bool, bool),
        cause: impl FnOnce(Timestamp) -> String,
    ) {
        match times {
            Some((expiry, near)) if near <= self.now => {
                if !is_told {
                    self.add(topic, member, cause(expiry), None);
                }
            }
            _ => {
                self.next_time = self.next_time.into_iter().chain(times.map(|(_, near)| near)).min();
                if is_told && may_be_over {
                    self.over.entry(topic).or_default().push(member.1);
                }
            }
        }
    }

    fn copies(&mut self, told: &ToldOfMembers, member: (&'a Name, u32), report: &Report) {
        let Some(sync_report) = report.sync_report_at(1) else { return };
        for (owner, (since, copy)) in &sync_report.stale {
            if !told.stale.get(owner).is_some_and(|told| told.contains(member.1)) {
                let problem = sync_report.of(owner, None).and_then(|it| it.unsynced.as_deref());
                let cause = match problem.filter(|it| it.object() == Some(copy)) {
                    Some(problem) => problem.message.clone(),
                    None => format!("{copy} does not have its source's current version"),
                };
                self.add(Topic::Stale(owner.clone()), member, cause, Some(*since));
            }
        }
        // A worker that has just begun has not looked at every copy.
        let has_looked = report.served_since.is_some_and(|since| self.now.duration_since(since) >= STALE_GRACE);
        for (owner, _) in told.stale.iter().filter(|(_, told)| told.contains(member.1)) {
            let is_synced =
                sync_report.of(owner, None).is_some_and(|it| it.synced && !it.silent && it.unsynced.is_none());
            if !sync_report.stale.contains_key(owner) && !sync_report.awaits_source_secrets && (is_synced || has_looked)
            {
                self.over.entry(Topic::Stale(owner.clone())).or_default().push(member.1);
            }
        }
    }
}
