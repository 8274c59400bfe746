//! What is known of each kind on one cluster.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Reason, Side};
use jiff::{SignedDuration, Timestamp};

use super::SyncReport;
use crate::object::{CHECK_THE_SERVER, Failure, Key, Kind, Live, Problem, Served};

/// How long a member may take over anything before the fleet goes on without it.
pub const PATIENCE: SignedDuration = SignedDuration::from_secs(30);
const GONE_AFTER: SignedDuration = SignedDuration::from_secs(20);

/// One event from the watch of one kind.
pub enum Observation {
    /// The cluster serves the kind like this, or not at all.
    Served(Option<Arc<Served>>),
    /// Every object is about to be listed.
    Init,
    /// The object was listed, added or changed.
    Apply(Key, Box<Live>),
    /// It was deleted, or lost its labels, at this resource version.
    Delete(Key, u64),
    /// The list is complete.
    InitDone,
    Failed(Failure),
    /// The watch has held since it last failed.
    Recovered,
}

/// Where word of an object comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// A list overrules resource versions, which go backwards when a cluster is restored.
    List,
    Watch,
}

/// The kinds that are watched, and those that are recorded.
pub struct Kinds {
    side: Side,
    states: BTreeMap<Kind, KindState>,
    /// The kinds that may be written, because a restart would look for them.
    recorded: BTreeSet<Kind>,
    /// Why no further kind can be recorded.
    record_error: Option<Problem>,
    /// Every kind that an earlier run may have written has answered.
    is_warm: bool,
}

impl Kinds {
    pub fn new(side: Side, recorded: &BTreeSet<Kind>) -> Self {
        let states = builtin(side).iter().chain(recorded).map(|kind| (kind.clone(), KindState::default())).collect();
        Self { side, states, recorded: recorded.clone(), record_error: None, is_warm: false }
    }

    pub fn get(&self, kind: &Kind) -> Option<&KindState> {
        self.states.get(kind)
    }

    pub fn get_mut(&mut self, kind: &Kind) -> Option<&mut KindState> {
        self.states.get_mut(kind)
    }

    pub fn watched(&self) -> impl Iterator<Item = &Kind> {
        self.states.keys()
    }

    pub fn watch(&mut self, kind: &Kind) {
        self.states.entry(kind.clone()).or_default();
    }

    pub fn stop_watching_unused(&mut self, in_use: &BTreeSet<Kind>) {
        let builtin = builtin(self.side);
        self.states.retain(|kind, _| builtin.contains(kind) || in_use.contains(kind) || self.recorded.contains(kind));
    }

    pub fn recorded(&self) -> impl Iterator<Item = &Kind> {
        self.recorded.iter()
    }

    /// Returns the kinds that were added, unless nothing has changed.
    pub fn record(&mut self, kinds: &BTreeSet<Kind>) -> Option<BTreeSet<Kind>> {
        if self.recorded == *kinds {
            return None;
        }
        let added = kinds - &std::mem::replace(&mut self.recorded, kinds.clone());
        added.iter().for_each(|kind| self.watch(kind));
        Some(added)
    }

    pub fn record_error(&self) -> Option<&Problem> {
        self.record_error.as_ref()
    }

    pub fn set_record_error(&mut self, error: Option<Problem>) {
        self.record_error = error;
    }

    /// Whether objects of this kind may be written, and so may exist.
    pub fn is_writable(&self, kind: &Kind) -> bool {
        builtin(self.side).contains(kind) || self.recorded.contains(kind)
    }

    /// The first kind of which Chandler may have written objects that the reconciler does not have.
    pub fn first_in_doubt(&self) -> Option<&KindState> {
        self.states.iter().find(|(kind, state)| self.is_writable(kind) && !state.is_current()).map(|(_, state)| state)
    }

    pub fn are_all_current(&self) -> bool {
        self.states.values().all(KindState::is_current)
    }

    pub fn is_warm(&self) -> bool {
        self.is_warm
    }

    /// Returns whether the last kind has just answered.
    pub fn warm_up(&mut self) -> bool {
        let has_warmed_up = !self.is_warm && self.states.values().all(KindState::has_answered);
        self.is_warm |= has_warmed_up;
        has_warmed_up
    }

    /// The key without its namespace, if its kind has turned out to have none.
    pub fn as_served(&self, key: &Key) -> Key {
        match self.get(&key.kind).and_then(KindState::served) {
            Some(served) if !served.namespaced => Key::cluster_scoped(key.kind.clone(), key.name.clone()),
            _ => key.clone(),
        }
    }

    /// When [`Self::tick`] next has something to do.
    pub fn next_time(&self) -> Option<Timestamp> {
        self.states.values().filter_map(KindState::deadline).min()
    }

    /// Returns the kinds whose deadlines have just passed.
    pub fn tick(&mut self, now: Timestamp) -> Vec<Kind> {
        self.states
            .iter_mut()
            .filter_map(|(kind, state)| state.tick(kind, self.side, now).then(|| kind.clone()))
            .collect()
    }

    /// Adds the kinds that have to be recorded, and the errors of the watches that matter.
    pub fn report(&self, in_use: &BTreeSet<Kind>, report: &mut SyncReport) {
        let builtin = builtin(self.side);
        for (kind, state) in &self.states {
            let may_have_some = self.recorded.contains(kind) && !state.is_listed && !matches!(state.api, Api::Gone);
            if builtin.contains(kind) || may_have_some || (in_use.contains(kind) && state.is_listed) {
                report.watch_errors.extend(state.last_error.clone());
                report.kinds.extend((!builtin.contains(kind)).then(|| kind.clone()));
            }
        }
    }
}

/// What discovery says of a kind.
#[derive(Default)]
enum Api {
    #[default]
    Unknown,
    Served(Arc<Served>),
    Missing,
    /// It has been missing for longer than a server that is starting would hide it.
    Gone,
}

#[derive(Default)]
pub struct KindState {
    api: Api,
    /// There has been a complete list.
    is_listed: bool,
    /// While a list runs, the objects that it has not confirmed yet.
    unconfirmed: Option<BTreeSet<Key>>,
    last_error: Option<Problem>,
    /// Since when the kind has been missing, or its list has been awaited.
    since: Option<Timestamp>,
}

impl KindState {
    pub fn served(&self) -> Option<&Arc<Served>> {
        if let Api::Served(served) = &self.api { Some(served) } else { None }
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.api, Api::Missing | Api::Gone)
    }

    pub fn is_listed(&self) -> bool {
        self.is_listed
    }

    pub fn last_error(&self) -> Option<&Problem> {
        self.last_error.as_ref()
    }

    pub fn has_answered(&self) -> bool {
        self.is_listed || self.is_missing() || self.last_error.is_some()
    }

    /// Whether the reconciler has every object of this kind, as it is now.
    pub fn is_current(&self) -> bool {
        self.last_error.is_none() && (self.is_missing() || (self.is_listed && self.unconfirmed.is_none()))
    }

    /// The watch starts afresh, and will report its own failures.
    pub fn set_served(&mut self, served: Arc<Served>) {
        (self.api, self.since, self.last_error) = (Api::Served(served), None, None);
    }

    pub fn set_missing(&mut self) {
        *self = Self { api: Api::Missing, ..Self::default() };
    }

    pub fn set_error(&mut self, error: Option<Problem>) {
        self.last_error = error;
    }

    pub fn begin_list(&mut self, known: BTreeSet<Key>) {
        self.unconfirmed = Some(known);
    }

    /// Notes that there is word of this object, so that the end of a list does not remove it.
    pub fn confirm(&mut self, key: &Key) -> Origin {
        if self.unconfirmed.as_mut().is_some_and(|keys| keys.remove(key)) { Origin::List } else { Origin::Watch }
    }

    /// Returns the objects that the list did not have.
    pub fn end_list(&mut self) -> BTreeSet<Key> {
        self.is_listed = true;
        self.last_error.take_if(|error| error.reason == Reason::NotResponding);
        self.unconfirmed.take().unwrap_or_default()
    }

    fn deadline(&self) -> Option<Timestamp> {
        self.since?.checked_add(if self.is_missing() { GONE_AFTER } else { PATIENCE }).ok()
    }

    /// Returns whether a deadline has just passed. The provisioner's lists are waited for as long as they take.
    fn tick(&mut self, kind: &Kind, side: Side, now: Timestamp) -> bool {
        let is_awaited = match self.api {
            Api::Missing => true,
            Api::Gone => false,
            Api::Unknown | Api::Served(_) => side == Side::Workload && self.last_error.is_none() && !self.is_current(),
        };
        self.since = self.since.or(Some(now)).filter(|_| is_awaited);
        if self.deadline().is_none_or(|deadline| now < deadline) {
            return false;
        }
        self.since = None;
        if self.is_missing() {
            (self.api, self.last_error) = (Api::Gone, None);
        } else {
            let cause = format!("the list of {kind} has not finished in {} s", PATIENCE.as_secs());
            self.last_error = Some(Problem::new(Reason::NotResponding, format!("{cause}: {CHECK_THE_SERVER}")));
        }
        true
    }
}

/// The kinds that are always watched, and so need no record.
pub fn builtin(side: Side) -> &'static [Kind] {
    match side {
        Side::Workload => &[Kind::Namespace, Kind::Secret, Kind::SecretStore, Kind::ExternalSecret],
        Side::Provisioner => &[
            Kind::Namespace,
            Kind::Role,
            Kind::RoleBinding,
            Kind::ServiceAccount,
            Kind::WorkloadCluster,
            Kind::Refresh,
        ],
    }
}

pub fn missing(key: &Key, versions: &[&str]) -> Problem {
    if matches!(key.kind, Kind::SecretStore | Kind::ExternalSecret) {
        let message = format!("{key} waits for the External Secrets Operator, whose CRDs are missing: install it");
        return Problem::new(Reason::ExternalSecretsMissing, message).about(key);
    }
    let (kind, versions) = (&key.kind, versions.join(" or "));
    let message =
        format!("{key}: {kind} is not served in version {versions}: install its CRD, or correct apiVersion and kind");
    Problem::new(Reason::KindMissing, message).about(key)
}

#[cfg(test)]
mod tests {
    use super::*;

    type Event = fn(&mut KindState);

    const SERVED: Event = |state| state.set_served(Served::fixed(&Kind::ConfigMap).unwrap().into());
    const MISSING: Event = KindState::set_missing;
    const BEGIN: Event = |state| state.begin_list(BTreeSet::new());
    const END: Event = |state| drop(state.end_list());
    const FAILED: Event = |state| state.set_error(Some(Problem::new(Reason::ServerError, "no")));
    const RECOVERED: Event = |state| state.set_error(None);

    /// ConfigMap is recorded, and has had these events.
    fn after(side: Side, events: &[Event]) -> Kinds {
        let mut kinds = Kinds::new(side, &[Kind::ConfigMap].into());
        builtin(side).iter().for_each(|kind| END(kinds.get_mut(kind).unwrap()));
        events.iter().for_each(|event| event(kinds.get_mut(&Kind::ConfigMap).unwrap()));
        kinds
    }

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn any_answer_warms_up_but_only_a_whole_list_or_a_missing_kind_ends_doubt() {
        let cases: [(&str, &[Event], bool, bool); 9] = [
            ("no answer", &[SERVED, BEGIN], false, false),
            ("listed", &[SERVED, BEGIN, END], true, true),
            ("missing", &[MISSING], true, true),
            ("failed", &[SERVED, FAILED], true, false),
            ("failed after a list", &[SERVED, END, FAILED], true, false),
            ("a list does not end a failure", &[SERVED, FAILED, BEGIN, END], true, false),
            ("recovered", &[SERVED, END, FAILED, RECOVERED], true, true),
            ("being listed again", &[SERVED, END, BEGIN], true, false),
            ("served again", &[SERVED, END, MISSING, SERVED], false, false),
        ];
        for (name, events, is_warm, is_current) in cases {
            let mut kinds = after(Side::Workload, events);
            assert_eq!((kinds.warm_up(), kinds.first_in_doubt().is_none()), (is_warm, is_current), "{name}");
            assert!(!kinds.warm_up(), "{name}");
        }
    }

    #[test]
    fn a_members_list_and_a_missing_kind_are_each_given_up_once() {
        let cases: [(Side, &[Event], Option<i64>); 6] = [
            (Side::Workload, &[SERVED, BEGIN], Some(30)),
            (Side::Provisioner, &[SERVED, BEGIN], None),
            (Side::Workload, &[MISSING], Some(20)),
            (Side::Provisioner, &[MISSING], Some(20)),
            (Side::Workload, &[SERVED, FAILED], None),
            (Side::Workload, &[SERVED, END], None),
        ];
        for (row, (side, events, expected)) in cases.into_iter().enumerate() {
            let mut kinds = after(side, events);
            kinds.tick(at(0));
            assert_eq!(kinds.next_time(), expected.map(at), "row {row}");
            let late: Vec<_> = (1..100).filter(|second| !kinds.tick(at(*second)).is_empty()).collect();
            assert_eq!(late, expected.as_slice(), "row {row}");
        }
    }

    #[test]
    fn a_kind_stays_recorded_until_it_is_known_to_have_no_objects() {
        let cases: [(&str, &[Event], i64, bool, bool); 5] = [
            ("in use", &[SERVED, END], 0, true, true),
            ("listed and unused", &[SERVED, END], 0, false, false),
            ("never listed", &[SERVED, FAILED], 60, false, true),
            ("missing for a moment", &[MISSING], 19, false, true),
            ("gone", &[MISSING], 20, false, false),
        ];
        for (name, events, second, is_in_use, stays) in cases {
            let (mut kinds, mut report) = (after(Side::Workload, events), SyncReport::default());
            kinds.tick(at(0));
            kinds.tick(at(second));
            kinds.report(&is_in_use.then_some(Kind::ConfigMap).into_iter().collect(), &mut report);
            assert_eq!(report.kinds.contains(&Kind::ConfigMap), stays, "{name}");
        }
    }
}
